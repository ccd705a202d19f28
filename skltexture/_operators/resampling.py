"""Rescaling planes without aliasing."""

import functools

import numpy as np

from .._input.limits import check_image_size
from .jit import kernel


def rescale(
    planes: np.ndarray, scale: float | tuple[float, float], *, gain: float = 1.0
) -> np.ndarray:
    """Resample contiguous float planes ``(..., H, W)``, and multiply their values by ``gain``.

    ``scale`` is one factor, or one for the height and one for the width.
    """
    *leading, height, width = planes.shape
    down, across = scale if isinstance(scale, tuple | list) else (scale, scale)
    new_height, new_width = max(round(height * down), 1), max(round(width * across), 1)
    check_image_size(new_height, new_width)
    rescaled = np.empty((*leading, new_height, new_width), planes.dtype)
    rows, columns = _tent_filters(height, new_height), _tent_filters(width, new_width)
    for index in np.ndindex(*leading):
        _resample(planes[index], *rows, *columns, float(gain), np.empty(width), rescaled[index])
    return rescaled


@functools.lru_cache(maxsize=64)
def _tent_filters(length: int, new_length: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each new pixel's range of old pixels, and their weights.

    The tent spans two pixels of whichever grid is coarser, so it interpolates when enlarging and
    removes the detail that would alias when shrinking.
    """
    ratio = length / new_length
    radius = max(ratio, 1)
    centers = (np.arange(new_length) + 0.5) * ratio - 0.5
    starts = np.maximum(np.floor(centers - radius) + 1, 0)
    stops = np.minimum(np.ceil(centers + radius), length)
    positions = starts[:, None] + np.arange((stops - starts).max())
    weights = (radius - abs(positions - centers[:, None])) * (positions < stops[:, None])
    spans = np.column_stack([starts, stops - starts]).astype(np.uint32)
    return spans, weights / weights.sum(axis=1, keepdims=True)


@kernel
def _resample(
    plane: np.ndarray,
    row_spans: np.ndarray,
    row_weights: np.ndarray,
    column_spans: np.ndarray,
    column_weights: np.ndarray,
    gain: float,
    blend: np.ndarray,
    rescaled: np.ndarray,
) -> None:
    """Filter down the columns, then along the row. Sums in float64 keep flat areas flat."""
    for y in range(len(rescaled)):
        for x in range(len(blend)):
            blend[x] = 0
        for tap in range(row_spans[y, 1]):
            row, weight = plane[row_spans[y, 0] + tap], gain * row_weights[y, tap]
            for x in range(len(blend)):
                blend[x] += weight * row[x]
        for x in range(rescaled.shape[1]):
            total = 0.0
            for tap in range(column_spans[x, 1]):
                total += column_weights[x, tap] * blend[column_spans[x, 0] + tap]
            rescaled[y, x] = total
