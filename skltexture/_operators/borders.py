"""Mirroring a plane past its border."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .jit import inline, kernel


def mirror(
    plane: np.ndarray, margin: int, empty: Callable[..., Any] = np.empty, *, with_edge: bool = False
) -> np.ndarray:
    """Pad like ``numpy.pad``, which is slow on small planes: "reflect", or else "symmetric"."""
    height, width = plane.shape
    padded = empty((height + 2 * margin, width + 2 * margin), plane.dtype)
    _mirror(plane, margin, with_edge, padded)
    return padded


@inline
def reflect(index: int, length: int, with_edge: bool = False) -> int:
    """Fold an index into ``range(length)``, repeating the edge only if asked."""
    if 0 <= index < length:
        return index
    period = max(2 * (length - 1 + with_edge), 1)
    index %= period
    return min(index, period - with_edge - index)


@kernel
def _mirror(plane: np.ndarray, margin: int, with_edge: bool, padded: np.ndarray) -> None:
    height, width = plane.shape
    outside = np.empty((margin, 2), np.uint64)
    for x in range(margin):
        outside[x, 0] = reflect(x - margin, width, with_edge)
        outside[x, 1] = reflect(width + x, width, with_edge)
    for y in range(len(padded)):
        row, left = plane[reflect(y - margin, height, with_edge)], padded[y]
        middle, right = left[margin:], left[margin + width :]
        for x in range(width):
            middle[x] = row[x]
        for x in range(margin):
            left[x], right[x] = row[outside[x, 0]], row[outside[x, 1]]
