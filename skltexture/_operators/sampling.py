"""Even samples of images, rows and pixels. None depends on a random state.

Most take steps of the golden ratio, which no texture or folder repeats in.
"""

import functools
import math

import numpy as np

from .._running.stream import Stream

_GOLDEN = (math.sqrt(5) - 1) / 2
_PLASTIC = 1.324717957  # Steps of its inverse powers cover a square evenly, in tune with no weave.


def spread(length: int, count: int) -> list[int]:
    """Return up to ``count`` positions, evenly spread from 0 to ``length - 1``."""
    count = min(length, count)
    return [index * (length - 1) // max(count - 1, 1) for index in range(count)]


def some_of(images: Stream, count: int) -> Stream:
    """Return up to ``count`` images, from the first to the last."""
    return images.take(spread(len(images), count))


def golden_positions(length: int, count: int) -> np.ndarray:
    """Return ``count`` positions below ``length``."""
    return (np.arange(count) * _GOLDEN % 1 * length).astype(int)


def golden_order(length: int) -> np.ndarray:
    """Return all positions below ``length``, in an order whose every run is evenly spread."""
    return np.argsort(np.arange(length) * _GOLDEN % 1)


def spread_points(shape: tuple[int, ...], count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and the columns of ``count`` points that cover a shape evenly."""
    return np.arange(count) * shape[0] // count, golden_positions(shape[1], count)


@functools.lru_cache(maxsize=64)
def scattered_points(height: int, width: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return rows and columns like `spread_points`, in an order whose every run is even."""
    turns = np.arange(count)
    rows = (turns / _PLASTIC % 1 * height).astype(np.intp)
    return rows, (turns / _PLASTIC**2 % 1 * width).astype(np.intp)


def sample_pixels(plane: np.ndarray, count: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of about so many pixels that have data."""
    ys, xs = spread_points(plane.shape, min(math.ceil(count), plane.size))
    has_data = ~np.isnan(plane[ys, xs])
    if has_data.mean() > 0.5:
        return ys[has_data], xs[has_data]
    ys, xs = np.nonzero(plane == plane)
    step = math.ceil(len(ys) / count)
    return ys[::step], xs[::step]


def sample_cells(counted: np.ndarray, count: int) -> np.ndarray:
    """Return the flat indices of up to ``count`` true cells, spread in step with no pattern."""
    if counted.all():
        return _jittered(counted.size, count)
    cells = np.flatnonzero(counted)
    return cells[_jittered(len(cells), count)]


def sample_maps(maps: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Return ``(d, n)``: the values of maps ``(d, h, w)`` at flat indices."""
    return maps.reshape(len(maps), -1).take(cells, axis=1)


def sample_evenly(classes: np.ndarray, count: int) -> np.ndarray:
    """Draw up to ``count`` rows, from each class in turn, so that rare classes keep all theirs."""
    shuffled = np.random.default_rng(0).permutation(len(classes))
    order = shuffled[np.argsort(classes[shuffled], kind="stable")]
    ranks = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return np.sort(order[np.argsort(ranks, kind="stable")[:count]])


@functools.lru_cache(maxsize=64)
def _jittered(length: int, count: int) -> np.ndarray:
    if length <= count:
        return np.arange(length)
    jitter = np.arange(count) ** 2 * _GOLDEN % 1
    return ((np.arange(count) + jitter) * (length / count)).astype(int)
