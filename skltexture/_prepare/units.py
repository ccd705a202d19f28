"""Comparing the grey levels of two images that may be stored differently."""

import math

import numpy as np

from .._input.images import Picture
from .._operators.filters import moments


def grey_level(picture: Picture, white: float) -> float:
    """Return the root mean square of the first plane, as a share of white."""
    return math.hypot(*moments(picture.planes[0])) / white


def check_units(picture: Picture, white: float, fitted_white: float, fitted_level: float) -> None:
    """Refuse an image that is plainly in other units than those of the fit."""
    if white == fitted_white != 1 or fitted_level == 0:
        return
    level = grey_level(picture, white)
    # An image that is brighter than white has units of its own, which the other may not share.
    has_own_units = max(level, fitted_level) > 1.5
    leeway = 1000 if not has_own_units else 32 if white == fitted_white else 8
    if level and not 1 / leeway < level / fitted_level < leeway:
        raise ValueError(
            f"This {picture.dtype} image is {level / fitted_level:.3g} times as bright as the one "
            f"in fit, taking white as {white:g} here and {fitted_white:g} there. Pass both in the "
            "same units, or set data_range to the value of white."
        )


def black_and_mean(planes: np.ndarray) -> list[float]:
    """Return the value that stands for no light, and how far above it the mean lies."""
    values = planes.ravel()
    sample = values[:: 2 * (len(values) // 8192) + 1]
    if np.isnan(sample).mean() > 0.9:
        sample = values
    sample = np.sort(sample[sample == sample]).astype(float)
    if not len(sample):
        return [0, 1]
    trim = len(sample) // 100
    black = 2 * min(sample[trim], 0)  # Heights and other signed data are lifted clear of zero.
    return [black, sample[trim : len(sample) - trim].mean() - black or abs(sample).max() or 1]
