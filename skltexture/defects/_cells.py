"""Small operations on maps of cells. Cell ``[i, j]`` lies on pixel ``[4 i, 4 j]``."""

import functools
import math

import numpy as np

from .._operators.filters import gaussian
from .._operators.holes import has_nan


def blur(maps: np.ndarray, sigma: float) -> np.ndarray:
    """Smooth a map ``(h, w)``, or each of ``(d, h, w)``, mirroring the borders."""
    if maps.ndim == 2:
        return gaussian(maps, sigma, 2.5, "symmetric")
    radius = math.ceil(2.5 * sigma)
    rows = np.arange(-radius, maps.shape[1] + radius) % (2 * maps.shape[1])
    tall = maps.take(np.minimum(rows, 2 * maps.shape[1] - 1 - rows), axis=1)
    smooth = blur(tall.reshape(-1, maps.shape[2]), sigma)  # Quicker than a call for each map.
    return smooth.reshape(tall.shape)[:, radius:-radius]


def fading_blur(values: np.ndarray, sigma: float) -> np.ndarray:
    """Smooth a map with zeros in its holes and around it. A mirror would double its noise."""
    radius = math.ceil(2.5 * sigma)
    padded = np.zeros(np.add(values.shape, 2 * radius), np.float32)
    padded[radius:-radius, radius:-radius] = values
    return blur(zero_holes(padded), sigma)[radius:-radius, radius:-radius]


def zero_holes(values: np.ndarray) -> np.ndarray:
    """Return an array with zeros for its NaN, or itself if it has none."""
    return np.nan_to_num(values) if has_nan(values.ravel()) else values


def sample_cells(counted: np.ndarray, count: int) -> np.ndarray:
    """Return the flat indices of up to ``count`` true cells, spread in step with no pattern."""
    if counted.all():
        return _jittered(counted.size, count)
    cells = np.flatnonzero(counted)
    return cells[_jittered(len(cells), count)]


def sample_maps(maps: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Return ``(d, n)``: the values of maps ``(d, h, w)`` at flat indices."""
    return maps.reshape(len(maps), -1).take(cells, axis=1)


@functools.lru_cache(maxsize=64)
def _jittered(length: int, count: int) -> np.ndarray:
    if length <= count:
        return np.arange(length)
    jitter = np.arange(count) ** 2 * ((math.sqrt(5) - 1) / 2) % 1
    return ((np.arange(count) + jitter) * (length / count)).astype(int)


def medians(rows: np.ndarray) -> np.ndarray:
    """Return the median along the last axis, or the upper of two. Quicker than NumPy's."""
    return np.sort(rows)[..., rows.shape[-1] // 2]


def interpolate(values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Read a map linearly at fractional rows and columns. Past its ends it stays level."""
    for axis, positions in (1, columns), (0, rows):
        last = values.shape[axis] - 1
        positions = positions.clip(0, last)
        before = positions.astype(int)
        shares = np.expand_dims((positions - before).astype(np.float32), 1 - axis)
        start = values.take(before, axis)
        values = values.take(np.minimum(before + 1, last), axis)
        values -= start
        values *= shares
        values += start
    return values
