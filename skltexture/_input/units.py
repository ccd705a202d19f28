"""The values that stand for white and for black."""

import numpy as np

from .images import Picture


def integer_white(dtype: np.dtype) -> float | None:
    """Return white for integers of 8 or 16 bits, and None for any other dtype."""
    is_small_integer = dtype.kind in "iu" and dtype.itemsize <= 2
    return 256.0**dtype.itemsize - 1 if is_small_integer else None


def white_level(picture: Picture) -> float | None:
    """Return 255, 65535, 1 for floats that stay within 1, or None for data in units of its own."""
    if picture.dtype.kind in "bf":
        return 1.0 if np.fmax.reduce(picture.planes, axis=None) <= 1 else None
    return integer_white(picture.dtype)


def black_level(values: np.ndarray) -> float:
    """Return the value that stands for no light: 0, or the lowest value if that is negative."""
    return min(float(np.fmin.reduce(values, axis=None)), 0.0)
