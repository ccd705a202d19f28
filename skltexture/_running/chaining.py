"""Takes a stream of images through a pipeline's steps, for as long as they are images."""

import sys
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import get_tags

from .stream import OwnStep, Stream, as_stream, gather_images

Steps = list[tuple[str, Any]]

_BATCH_BYTES = 32 * 2**20


def advance(steps: Steps, images: Stream, y: Any, *, fit: bool) -> tuple[Any, Steps]:
    """Queue the steps that make images and run the first that makes features, fitting if asked.

    Return the stream or the features, and the steps that are left.
    """
    data: Any = images
    for position, (_, step) in enumerate(steps):
        if step is None or isinstance(step, str):  # "passthrough"
            continue
        if not (isinstance(data, Stream) and hasattr(step, "transform")):
            return data, steps[position:]
        if isinstance(step, OwnStep):
            if fit:
                step._fit(data, y)
            data = step._queue(data) if step._makes_images else step.transform(data)
        elif isinstance(step, Pipeline):
            data, rest = advance(step.steps, data, y, fit=fit)
            if rest:
                data = (
                    Pipeline(rest).fit_transform(data, y) if fit else Pipeline(rest).transform(data)
                )
        else:
            data = _through_other(step, data, y, fit)
    return data, []


def collect(data: Any) -> Any:
    """Compute a stream's images. Anything else is returned as it is."""
    if not isinstance(data, Stream):
        return data
    outputs = data.outputs()
    return gather_images(outputs) if all(isinstance(o, np.ndarray) for o in outputs) else outputs


def _through_other(step: Any, images: Stream, y: Any, fit: bool) -> Any:
    """Apply a transformer that is not ours: a batch at a time if it makes features."""
    takes_streams = isinstance(step, FeatureUnion) and all(
        isinstance(branch, OwnStep | str) for _, branch in step.transformer_list
    )
    if fit and takes_streams:
        step.fit(images, y)
    elif fit and not get_tags(step).requires_fit:
        step.fit(collect(images.take([0])), None if y is None else np.asarray(y)[:1])
    elif fit:  # Nothing says that it can learn a batch at a time.
        return _as_next_input(step.fit_transform(collect(images), y), images)

    tables, start, size, largest = [], 0, 1, 1
    while start < len(images):
        batch = images.take(range(start, min(start + size, len(images))))
        outputs = batch.outputs()
        largest = max(largest, *(getattr(output, "nbytes", 0) for output in outputs))
        batch = batch.but(items=outputs, steps=())
        tables.append(step.transform(batch if takes_streams else collect(batch)))
        if not _is_table(tables[0]):
            return images.then(_OneAtATime(step))
        start += size
        size = min(max(_BATCH_BYTES // largest, effective_n_jobs(images.n_jobs)), images.task_size)
    if hasattr(tables[0], "iloc"):
        return sys.modules["pandas"].concat(tables, ignore_index=True)
    return np.concatenate(tables)


def _as_next_input(output: Any, images: Stream) -> Any:
    if _is_table(output):
        return output
    return images.but(items=as_stream(output).items, steps=(), n_planes=None)


def _is_table(output: Any) -> bool:
    return len(output.shape) == 2 if hasattr(output, "shape") else np.ndim(output[0]) == 1


class _OneAtATime:
    """Another library's image transformer, as a step of a stream."""

    _worth_caching = False

    def __init__(self, transformer: Any) -> None:
        self.transformer = transformer

    def _apply(self, item: Any) -> np.ndarray:
        return self.transformer.transform(item[None] if isinstance(item, np.ndarray) else [item])[0]

    def _cache_state(self) -> None:
        """What decides its output is unknown, so nothing after it is cached."""
