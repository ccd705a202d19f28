"""Small operations on maps of cells. Cell ``[i, j]`` lies on pixel ``[4 i, 4 j]``."""

import math

import numpy as np

from .._operators.filters import gaussian


def blur(maps: np.ndarray, sigma: float) -> np.ndarray:
    """Smooth each of ``(d, h, w)`` maps, mirroring their borders."""
    depth, height, width = maps.shape
    radius = math.ceil(3 * sigma)
    rows = np.arange(-radius, height + radius) % (2 * height)
    tall = maps.take(np.minimum(rows, 2 * height - 1 - rows), axis=1).reshape(-1, width)
    smooth = gaussian(tall, sigma, 3, "symmetric")  # One call is quicker than one for each map.
    return smooth.reshape(depth, -1, width)[:, radius:-radius]


def sample_cells(counted: np.ndarray, count: int) -> np.ndarray:
    """Return the flat indices of up to ``count`` true cells, spread in step with no pattern."""
    cells = np.flatnonzero(counted)
    if len(cells) <= count:
        return cells
    jitter = np.arange(count) ** 2 * ((math.sqrt(5) - 1) / 2) % 1
    return cells[((np.arange(count) + jitter) * (len(cells) / count)).astype(int)]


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
