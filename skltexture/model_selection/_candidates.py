"""Takes a grid's candidates apart, into the stages that they can share."""

import dataclasses
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import joblib
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from .._base import ImageTransformer
from .._running.keys import own_state
from ..pipeline import Batched, ImagePipeline

_METHODS = {"fit", "transform", "fit_transform"}


@dataclasses.dataclass(eq=False)
class Family:
    """Candidates that differ only in their descriptor's neighbourhoods. No step is fitted."""

    chain: list[ImageTransformer]  # Our steps from images to images.
    descriptor: ImageTransformer
    tail: list[Any]  # From the table of features to the answer.
    parameter: str  # What the descriptor's neighbourhoods are called in the grid.
    ends_in_one_step: bool  # Whether the tail is just the Pipeline's last step.
    # By position in the grid, what each candidate sets on the descriptor.
    members: dict[int, dict[str, Any]] = dataclasses.field(default_factory=dict)


def find_families(estimator: Any, candidates: Sequence[dict[str, Any]]) -> list[Family] | None:
    """Group the candidates. Return None unless each starts with our steps, up to a descriptor."""
    families: dict[Hashable, Family | None] = {}

    def family_of(parameters: dict[str, Any]) -> Family | None:
        # A grid hands out the same objects again and again, and cloning is slow.
        key = tuple((name, id(value)) for name, value in parameters.items())
        if key not in families:
            families[key] = _take_apart(configured(estimator, parameters))
        return families[key]

    for index, candidate in enumerate(candidates):
        rest = {name: value for name, value in candidate.items() if not _is_neighborhoods(name)}
        family = family_of(rest)
        if family is None:
            return None
        others = candidate.keys() - rest.keys()
        if others == {family.parameter}:
            family.members[index] = {"neighborhoods": candidate[family.parameter]}
        elif family := family_of(candidate):
            family.members[index] = {}
    return [family for family in families.values() if family and family.members]


def configured(estimator: Any, parameters: dict[str, Any]) -> Any:
    """Return an unfitted candidate that shares no object with the grid."""
    return clone(estimator).set_params(**clone(parameters, safe=False))


def _flat_steps(estimator: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the steps of nested pipelines in order, each after its parameters' prefix."""
    if type(estimator) in (Pipeline, ImagePipeline):
        for name, step in estimator.steps:
            yield from _flat_steps(step, f"{path}{name}__")
    elif type(estimator) is Batched:
        yield from _flat_steps(estimator.transformer, f"{path}transformer__")
    elif not (estimator is None or estimator == "passthrough"):
        yield path, estimator


def step_identity(step: Any) -> tuple[Any, Hashable]:
    """Return a key that two steps share only if they do the same to an image."""
    if isinstance(step, ImageTransformer) and _is_ours(type(step)):
        state = step._cache_state()
    else:
        state = dict(own_state(step))
    return type(step), id(step) if state is None else _digest(state)


def _digest(value: Any) -> Hashable:
    try:
        return joblib.hash(value)
    except Exception:  # What cannot be pickled, such as a lambda, equals only itself.
        if isinstance(value, dict):
            return tuple((name, _digest(part)) for name, part in value.items())
        return id(value)


def _is_neighborhoods(name: str) -> bool:
    return name.endswith("__neighborhoods")


def _take_apart(pipeline: Any) -> Family | None:
    paths = [path for path, _ in _flat_steps(pipeline)]
    steps = [step for _, step in _flat_steps(pipeline)]
    ends = (at for at, step in enumerate(steps) if not (_streams(step) and step._makes_images))
    end = next(ends, len(steps))
    if end >= len(steps) - 1 or not _streams(steps[end]):
        return None
    has_parameter = "neighborhoods" in steps[end].get_params(deep=False)
    parameter = f"{paths[end]}neighborhoods" if has_parameter else ""
    tail = steps[end + 1 :]
    return Family(steps[:end], steps[end], tail, parameter, pipeline[-1] is tail[0])


def _streams(step: Any) -> bool:
    """Say whether a step takes one image at a time. A subclass with its own ``fit`` may not."""
    return isinstance(step, ImageTransformer) and all(
        _is_ours(kind) or not _METHODS & vars(kind).keys()
        for kind in type(step).__mro__
        if issubclass(kind, ImageTransformer)
    )


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("skltexture.")
