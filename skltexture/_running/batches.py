"""Gives a few images at a time to transformers that are not steps of a stream.

Nothing says whether another library's transformer treats each image on its own: a function may
divide by the maximum of them all. So every batch starts with the very first image, whose output
must stay what it was alone. If it does not, the transformer needs all the images at once.
"""

import copy
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.utils import get_tags

from .stream import OwnStep, Stream, gather_images
from .workers import worker_count

_BATCH_BYTES = 32 * 2**20
_ROUNDING = 1e-6  # Sums in float32 differ by this much with the size of a batch.


class NeedsAllImages(Exception):
    """A transformer's output for an image depends on the others in its batch."""


def collect(data: Any) -> Any:
    """Compute a stream's images. Anything else is returned as it is."""
    if not isinstance(data, Stream):
        return data
    return _packer(data)(data.outputs())


def is_batchable(step: Any, method: str, data: Any) -> bool:
    """Say whether these are several images, and nothing is to be learnt from them."""
    if not (may_be_images(data) and len(data) > 1 and hasattr(step, "transform")):
        return False
    # A subclass of our steps inherits their tags, whatever its own fit does.
    has_tags = hasattr(step, "__sklearn_tags__") and not isinstance(step, OwnStep)
    return method == "transform" or (has_tags and not get_tags(step).requires_fit)


def through_union(union: Any, images: Stream) -> Any:
    """Apply a union of our own steps, computing what comes before it once for all of them."""
    tables = [union.transform(images.but(**batch, steps=())) for batch in _batches(images)]
    return _join(tables)


def through_foreign(
    step: Any, method: str, data: Any, start: Callable[[Any], Stream], y: Any
) -> Any:
    """Return another library's features, or a stream of its images."""
    images = start(data)
    pack = list if isinstance(data, list) else _packer(images)
    checked = _Checked(step, images.take([0]).outputs()[0], pack)
    checked.begin(method != "transform", y)
    if method == "fit":
        return None
    if isinstance(checked.alone, list) or np.ndim(checked.alone) > 2:
        return images.then(checked)
    return _join([checked.transform(batch["items"]) for batch in _batches(images)])


class _Checked:
    """Another library's transformer, held to treating each image on its own."""

    _worth_caching = False

    def __init__(self, transformer: Any, first: Any, pack: Callable[[list[Any]], Any]) -> None:
        self.transformer = transformer
        self.first = first
        self.pack = pack

    def begin(self, fit: bool, y: Any) -> None:
        """Note what the transformer makes of the first image alone."""
        try:
            if fit:
                self.transformer.fit(self._batch([]), None if y is None else np.asarray(y)[:1])
            self.alone = self.transformer.transform(self._batch([]))
        except Exception as error:  # If the images are not why, it comes again with all of them.
            raise NeedsAllImages from error
        is_array = type(self.alone) is np.ndarray and self.alone.ndim > 1
        is_table = _library(self.alone) in ("pandas", "polars", "scipy")
        if not (is_array or is_table or isinstance(self.alone, list)):
            raise NeedsAllImages

    def transform(self, items: list[Any]) -> Any:
        """Return the output for a batch."""
        try:
            output = self.transformer.transform(self._batch(items))
            if _length(output) == len(items) + 1 and _agree(output[:1], self.alone):
                return output[1:]
        except Exception as error:
            raise NeedsAllImages from error
        raise NeedsAllImages

    def _batch(self, items: list[Any]) -> Any:
        return self.pack(
            [copy.copy(item) for item in (self.first, *items)]
        )  # It may write to them.

    def _apply(self, item: Any) -> Any:
        return self.transform([item])[0]

    def _cache_state(self) -> None:
        """What decides its output is unknown, so nothing after it is cached."""


def may_be_images(data: Any) -> bool:
    """Tell a stream, or a list or array of images, from a table and from anything else."""
    if type(data) is np.ndarray:
        return data.ndim in (1, 4, 5) or (data.ndim == 3 and data.shape[2] > 4)
    if isinstance(data, list) and data:  # A table may come as a list of rows.
        return not isinstance(data[0], list | tuple) and getattr(data[0], "ndim", 2) > 1
    return isinstance(data, Stream)


def _packer(images: Stream) -> Callable[[list[Any]], Any]:
    """Return what puts a stream's outputs into the container that its last step would give."""
    last = images.steps[-1] if images.steps else None
    return list if isinstance(last, _Checked) and isinstance(last.alone, list) else _gather


def _gather(outputs: list[Any]) -> Any:
    is_arrays = all(isinstance(output, np.ndarray) for output in outputs)
    return gather_images(outputs) if is_arrays else outputs


def _batches(images: Stream) -> Iterator[dict[str, Any]]:
    """Compute the images, as many at a time as fit in a batch, and give them with positions."""
    start = 0
    size = 1
    largest = 1
    while start < len(images):
        batch = images.take(range(start, min(start + size, len(images))))
        outputs = batch.outputs()
        largest = max(largest, *(getattr(output, "nbytes", 0) for output in outputs))
        yield {"items": outputs, "positions": batch.positions}
        start += size
        size = min(max(_BATCH_BYTES // largest, worker_count(images.n_jobs)), images.task_size)


def _join(tables: list[Any]) -> Any:
    """Put the tables of the batches below one another."""
    library = _library(tables[0])
    if library == "pandas":
        pandas = sys.modules["pandas"]
        return pandas.concat(tables, ignore_index=isinstance(tables[0].index, pandas.RangeIndex))
    if library == "polars":
        return sys.modules["polars"].concat(tables, how="vertical_relaxed")
    if library == "scipy":
        return scipy.sparse.vstack(tables, format=tables[0].format)
    return np.concatenate(tables)


def _library(table: Any) -> str:
    return type(table).__module__.partition(".")[0]


def _length(output: Any) -> int:
    return output.shape[0] if hasattr(output, "shape") else len(output)


def _agree(output: Any, expected: Any) -> bool:
    """Compare two outputs for one image."""
    first, second = (
        table.toarray() if scipy.sparse.issparse(table) else np.asarray(table)
        for table in (output, expected)
    )
    if type(output) is not type(expected) or first.shape != second.shape:
        return False
    if first.dtype.kind != "f":
        return np.array_equal(first, second)
    return np.allclose(first, second, rtol=_ROUNDING, atol=0, equal_nan=True)
