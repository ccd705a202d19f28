"""Which block each column of a table of features belongs to, and what each block weighs."""

import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import FeatureUnion, Pipeline

from .._checks import check_real
from ..descriptors import TextureFeatures
from ._scaling import BlockScaler


class Block(NamedTuple):
    """Columns that lie side by side."""

    name: str
    size: int
    weight: float = 1
    source: str = ""  # The member of a union that they come from.


def make_scaler(features: Any, weights: Mapping[str, float] | None, squeeze: float) -> BlockScaler:
    """Return a scaler for fitted features. A weight goes by a block's name, or by its source's."""
    blocks = _declared(features) or _by_name(features)
    given = {} if weights is None else weights
    known = {
        key for block in blocks for key in (block.name, block.source, _full_name(block)) if key
    }
    # A search may drop a part that has a weight.
    if not (isinstance(given, Mapping) and set(given) <= known.union(TextureFeatures().parts)):
        raise ValueError(
            f"block_weights must be a dict with keys among {sorted(known)}, got {weights!r}."
        )
    for key, weight in given.items():
        check_real(f"The weight of {key!r}", weight)

    totals = {}
    for block in blocks:
        weight = given.get(_full_name(block), given.get(block.name, block.weight))
        totals[_full_name(block)] = weight * (given.get(block.source, 1) if block.name else 1)
    sizes = [block.size for block in blocks]
    return BlockScaler(
        np.repeat(list(map(_full_name, blocks)), sizes).tolist(),
        weights=totals,
        sources=np.repeat([block.source for block in blocks], sizes).tolist(),
        squeeze=squeeze,
    ).set_output(transform="default")


def columns_of(scaler: BlockScaler, *names: str) -> np.ndarray:
    """Say which columns belong to blocks of these names, from whichever source."""
    blocks = np.asarray(scaler.blocks)
    wanted = [
        block for block in dict.fromkeys(scaler.blocks or ()) if block.split("__")[-1] in names
    ]
    return np.isin(blocks, wanted)


def _full_name(block: Block) -> str:
    return "__".join(filter(None, (block.source, block.name)))


def _declared(features: Any) -> list[Block] | None:
    """Return the blocks that a transformer declares, or those of the transformers that it holds."""
    if hasattr(features, "get_feature_blocks"):
        weights: dict[str, float] = getattr(features, "get_block_weights", dict)()
        runs = itertools.groupby(map(str, features.get_feature_blocks()))
        return [Block(name, len(list(run)), weights.get(name, 1)) for name, run in runs]
    if isinstance(features, FeatureUnion):
        return _of_union(features)
    if isinstance(features, Pipeline):
        names = list(features.get_feature_names_out())
        for _, step in reversed(features.steps):  # Steps such as scalers keep the columns.
            if (blocks := _declared(step)) is not None:
                is_kept = step is features[-1] or list(step.get_feature_names_out()) == names
                return blocks if is_kept else None
    return None


def _of_union(union: FeatureUnion) -> list[Block]:
    """A member that declares nothing is one block. A gain on a member scales its distances."""
    blocks = []
    for name, member in union.transformer_list:
        if not isinstance(member, str):
            gain = (union.transformer_weights or {}).get(name, 1)
            for block in _declared(member) or [Block("", len(member.get_feature_names_out()))]:
                source = "__".join(filter(None, (name, block.source)))
                blocks.append(block._replace(weight=gain**2 * block.weight, source=source))
    return blocks


def _by_name(features: Any) -> list[Block]:
    """Group columns by what comes before the first underscore, or all together if none has one."""
    names = [name.partition("_") for name in features.get_feature_names_out()]
    return [Block(start if underscore else "features", 1) for start, underscore, _ in names]
