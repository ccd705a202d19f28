"""Takes a stream of images through a Pipeline's steps, for as long as they are images.

A plain Pipeline does the work: it checks the steps, routes the parameters and calls each step. But
it is given stand-ins for the steps, which pass a stream along where the steps would pass images.
"""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any

from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from .batches import (
    NeedsAllImages,
    collect,
    is_batchable,
    may_be_images,
    through_foreign,
    through_union,
)
from .stream import OwnStep, Stream, start_stream

_TRANSFORMING = ("fit", "fit_transform", "transform")
_METHODS = (
    *_TRANSFORMING,
    *("fit_predict", "predict", "predict_proba", "predict_log_proba"),
    *("decision_function", "score", "score_samples"),
)


class OwnChain:
    """One of this library's estimators that hand a stream on to steps of their own."""


def run_streamed(
    step: Any, start: Callable[[Any], Stream], method: str, X: Any, *args: Any, **params: Any
) -> Any:
    """Return ``step.method(X, *args, **params)``, with few images in memory at a time.

    ``start`` turns a collection of images into a stream that has the caller's settings.
    """
    X = list(X) if isinstance(X, Iterator) else X  # It may be needed twice.
    try:
        return collect(_StandIn(step, start).call(method, X, *args, **params))
    except NeedsAllImages:
        return collect(_StandIn(step, start, may_batch=False).call(method, X, *args, **params))


def as_plain(pipeline: Pipeline) -> Pipeline:
    """Return a plain Pipeline with the same settings, which fits the same steps in place."""
    plain = Pipeline([])
    vars(plain).update(vars(pipeline))
    vars(plain).update(steps=list(pipeline.steps), memory=None, verbose=bool(pipeline.verbose))
    return plain


@dataclasses.dataclass(eq=False)
class _StandIn:
    """Looks like its step to a Pipeline, but takes a stream and may return one."""

    step: Any
    start: Callable[[Any], Stream]
    may_batch: bool = True  # Whether other libraries' steps may get a few images at a time.

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self.step, name)
        return functools.partial(self.call, name) if name in _METHODS else attribute

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.step)

    def __sklearn_is_fitted__(self) -> bool:
        check_is_fitted(self.step)
        return True

    def call(self, method: str, data: Any, *args: Any, **params: Any) -> Any:
        """Call one of the step's methods."""
        # With transform_input, a parameter has been through the earlier steps too.
        params = {name: _collect_parameter(value) for name, value in params.items()}
        output = self._output(method, data, args, params)
        return self if method == "fit" else output

    def _output(self, method: str, data: Any, args: tuple[Any, ...], params: dict[str, Any]) -> Any:
        step = self.step
        if _is_pipeline(step):
            return getattr(self._plain_pipeline(), method)(data, *args, **params)
        if method in _TRANSFORMING and not params:
            y = args[0] if args else None
            if _is_own_step(step) or _is_own_union(step):
                return _through_own(step, method, self.start(data), y)
            if self.may_batch and not _takes_streams(step) and is_batchable(step, method, data):
                return through_foreign(step, method, data, self.start, y)
        if _takes_streams(step) and may_be_images(data):
            images = self.start(data)
            # A classifier goes over its images many times, so costly steps are computed once.
            if isinstance(step, OwnChain) or all(map(_is_cheap, images.steps)):
                return getattr(step, method)(images, *args, **params)
        return getattr(step, method)(collect(data), *args, **params)

    def _plain_pipeline(self) -> Pipeline:
        """Return a Pipeline like the step, with stand-ins for its steps up to the features."""
        pipeline = self.step
        start = self.start
        if isinstance(pipeline, OwnChain):
            start = functools.partial(_start_nested, self.start, pipeline)
        plain = as_plain(pipeline)
        for position, (name, step) in enumerate(plain.steps):
            if hasattr(step, "fit") and not isinstance(step, type):
                plain.steps[position] = name, _StandIn(step, start, self.may_batch)
            if _is_own_step(step) and not step._makes_images:
                break
        return plain


def _start_nested(start: Callable[[Any], Stream], owner: Any, X: Any) -> Stream:
    return start_stream(start(X), owner)


def _through_own(step: Any, method: str, images: Stream, y: Any) -> Any:
    """Queue a step that makes images, or run one that makes features."""
    if method == "fit":
        return step.fit(images, y)
    is_union = isinstance(step, FeatureUnion)
    if not (is_union or step._makes_images):
        table = step.transform(images) if method == "transform" else step.fit_transform(images, y)
    else:
        if method == "fit_transform":
            step.fit(images, y)
        if not is_union:
            return step._queue(images)
        table = through_union(step, images)
    if images.index is not None and hasattr(table, "iloc"):
        table.index = images.index
    return table


def _collect_parameter(value: Any) -> Any:
    return tuple(map(collect, value)) if type(value) is tuple else collect(value)


def _is_pipeline(step: Any) -> bool:
    is_ours = isinstance(step, Pipeline) and isinstance(step, OwnChain)
    return type(step) is Pipeline or (is_ours and not _is_overridden(step))


def _is_own_step(step: Any) -> bool:
    return isinstance(step, OwnStep) and not _is_overridden(step)


def _is_own_union(step: Any) -> bool:
    if type(step) is not FeatureUnion:
        return False
    branches = [branch for _, branch in step.transformer_list if branch != "drop"]
    return bool(branches) and all(map(_is_own_step, branches))


def _takes_streams(step: Any) -> bool:
    """Say whether this is one of our estimators for a collection of images."""
    is_ours = type(step).__module__.startswith("skltexture.")
    return is_ours and get_tags(step).input_tags.three_d_array


def _is_overridden(step: Any) -> bool:
    """Say whether a user's subclass has its own methods, which expect a collection of images."""
    return any(
        name in vars(kind)
        for kind in type(step).__mro__
        if not kind.__module__.startswith(("skltexture.", "sklearn."))
        for name in _METHODS
    )


def _is_cheap(step: Any) -> bool:
    return isinstance(step, OwnStep) and not step._worth_caching  # type: ignore[attr-defined]
