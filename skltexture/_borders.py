"""Mirroring a plane past its border."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._jit import inline, kernel


def mirror(plane: np.ndarray, margin: int, empty: Callable[..., Any] = np.empty) -> np.ndarray:
    """Pad like ``numpy.pad(plane, margin, "reflect")``, which is slow on small planes."""
    height, width = plane.shape
    padded = empty((height + 2 * margin, width + 2 * margin), plane.dtype)
    _mirror(plane, margin, padded)
    return padded


@inline
def reflect(index: int, length: int) -> int:
    """Fold an index into ``range(length)``, without repeating the edge."""
    if 0 <= index < length:
        return index
    period = max(2 * length - 2, 1)
    index %= period
    return min(index, period - index)


@kernel
def _mirror(plane: np.ndarray, margin: int, padded: np.ndarray) -> None:
    height, width = plane.shape
    outside = np.empty((margin, 2), np.uint64)
    for x in range(margin):
        outside[x, 0], outside[x, 1] = reflect(x - margin, width), reflect(width + x, width)
    for y in range(len(padded)):
        row, left = plane[reflect(y - margin, height)], padded[y]
        middle, right = left[margin:], left[margin + width :]
        for x in range(width):
            middle[x] = row[x]
        for x in range(margin):
            left[x], right[x] = row[outside[x, 0]], row[outside[x, 1]]
