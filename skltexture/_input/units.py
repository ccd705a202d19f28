"""The values that stand for white and for black."""

import numpy as np

from .images import Picture

WHITES = np.array([1, 255, 1023, 4095, 16383, 65535])  # Of floats, and of 8 to 16 bits.


def white_level(picture: Picture, data_range: float | None = None) -> float:
    """Return ``data_range`` if it is given, else 255 for 8 bits, 65535 for 16 and 1 otherwise."""
    return float(data_range or integer_white(picture.dtype) or 1)


def has_own_units(picture: Picture) -> bool:
    """Say whether `white_level` cannot be white, as for counts, heights or floats up to 255."""
    if integer_white(picture.dtype):
        return False
    return picture.dtype.kind in "iu" or np.fmax.reduce(picture.planes, axis=None) > 1


def integer_white(dtype: np.dtype) -> float | None:
    """Return white for integers of 8 or 16 bits, and None for any other dtype."""
    is_small_integer = dtype.kind in "iu" and dtype.itemsize <= 2
    return 256.0**dtype.itemsize - 1 if is_small_integer else None


def black_level(values: np.ndarray) -> float:
    """Return the value that stands for no light: 0, or the lowest value if that is negative."""
    return min(float(np.fmin.reduce(values, axis=None)), 0.0)
