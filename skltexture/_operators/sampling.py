"""Even samples in steps of the golden ratio, which no texture or folder repeats in."""

import numpy as np

_GOLDEN = 0.6180339887498949


def golden_positions(length: int, count: int) -> np.ndarray:
    """Return ``count`` positions below ``length``."""
    return (np.arange(count) * _GOLDEN % 1 * length).astype(int)


def golden_order(length: int) -> np.ndarray:
    """Return all positions below ``length``, in an order whose every run is evenly spread."""
    return np.argsort(np.arange(length) * _GOLDEN % 1)


def spread_points(shape: tuple[int, ...], count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and the columns of ``count`` points that cover a shape evenly."""
    return np.arange(count) * shape[0] // count, golden_positions(shape[1], count)
