"""Which block each column of a table of features belongs to, and what each block weighs."""

from collections.abc import Mapping
from typing import Any

from sklearn.pipeline import FeatureUnion, Pipeline

from .._base import FeatureExtractor
from .._checks import check_real
from .._columns import Column
from ..descriptors import TextureFeatures
from ..pipeline import Batched
from ._scaling import BlockScaler


def table_columns(features: Any) -> list[Column]:
    """Return what a fitted transformer, or the transformers inside it, declare of its columns.

    If that is no blocks, columns go together whose names agree up to the first underscore.
    """
    columns = _declared(features)
    if any(column.block or column.source for column in columns):
        return columns
    starts = (name.partition("_") for name in features.get_feature_names_out())
    return [
        column._replace(block=start if underscore else "features")
        for column, (start, underscore, _) in zip(columns, starts, strict=True)
    ]


def make_scaler(
    columns: list[Column], weights: Mapping[str, float] | None, squeeze: float
) -> BlockScaler:
    """Return a scaler for some columns. A weight goes by a block's name, or by its source's."""
    names = [_joined(column.source, column.block) for column in columns]
    blocks = dict(zip(names, columns, strict=True))
    given = {} if weights is None else weights
    known = {key for name, one in blocks.items() for key in (name, one.block, one.source) if key}
    # A search may drop a part that has a weight.
    if not (isinstance(given, Mapping) and set(given) <= known.union(TextureFeatures().parts)):
        raise ValueError(
            f"block_weights must be a dict with keys among {sorted(known)}, got {weights!r}."
        )
    for key, weight in given.items():
        check_real(f"The weight of {key!r}", weight)
    totals = {
        name: given.get(name, given.get(one.block, one.weight))
        * (given.get(one.source, 1) if one.block else 1)
        for name, one in blocks.items()
    }
    sources = [column.source for column in columns]
    scaler = BlockScaler(names, weights=totals, sources=sources, squeeze=squeeze)
    return scaler.set_output(transform="default")


def _joined(*names: str) -> str:
    return "__".join(filter(None, names))


def _declared(step: Any) -> list[Column]:
    if isinstance(step, FeatureUnion):  # A gain on a member scales its distances.
        gains = step.transformer_weights or {}
        return [
            one._replace(
                weight=gains.get(name, 1) ** 2 * one.weight, source=_joined(name, one.source)
            )
            for name, member in step.transformer_list
            if not isinstance(member, str)
            for one in _declared(member)
        ]
    if isinstance(step, Batched):
        return _declared(step.transformer_)
    names = list(step.get_feature_names_out())
    columns = [Column()] * len(names)
    for _, inner in reversed(step.steps) if isinstance(step, Pipeline) else ():
        is_source = isinstance(inner, FeatureExtractor | FeatureUnion | Pipeline | Batched)
        if is_source or hasattr(inner, "get_feature_blocks"):  # Scalers and such keep its columns.
            is_kept = inner is step[-1] or list(inner.get_feature_names_out()) == names
            return _declared(inner) if is_kept else columns
    if isinstance(step, FeatureExtractor) and len(own := step._columns()) == len(names):
        columns = own
    blocks = step.get_feature_blocks() if hasattr(step, "get_feature_blocks") else [""] * len(names)
    weights: dict[str, float] = getattr(step, "get_block_weights", dict)()
    return [
        Column(column.role, column.planes, weights.get(block, 1), block)
        for column, block in zip(columns, map(str, blocks), strict=True)
    ]
