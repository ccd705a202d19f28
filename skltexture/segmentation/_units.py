"""Comparing the grey levels of two images that may be stored differently."""

import numpy as np

from .._input.images import Picture
from .._input.units import integer_white
from .._operators.filters import moments


def full_scale(picture: Picture, data_range: float | None) -> float:
    """Return the value of white."""
    if data_range is not None:
        return float(data_range)
    return integer_white(picture.dtype) or 1.0


def check_units(picture: Picture, fitted_scale: float, fitted_moments: np.ndarray) -> None:
    """Refuse an image that is plainly in other units than the fit, of this mean and spread."""
    scale = full_scale(picture, None)
    level = np.hypot(*moments(picture.planes[0])) / scale
    fitted_level = np.hypot(*fitted_moments)
    if level == 0 or scale == fitted_scale != 1:
        return
    # An image that is brighter than white has units of its own, which the other may not share.
    has_own_units = max(level, fitted_level) > 1.5
    leeway = 1000 if not has_own_units else 32 if scale == fitted_scale else 8
    if not 1 / leeway < level / fitted_level < leeway:
        raise ValueError(
            f"This {picture.dtype} image is {level / fitted_level:.3g} times as bright as the one "
            f"in fit, taking white as {scale:g} here and {fitted_scale:g} there. Pass both in the "
            "same units, or set data_range to the value of white."
        )
