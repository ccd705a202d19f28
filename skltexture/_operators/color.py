"""Whether an image has colour, and its opponent colours."""

import numpy as np

from .._input.images import Picture


def has_color(picture: Picture) -> bool:
    """Say whether any pixel that has data is not grey."""
    if picture.rgb is None:
        return False
    for step in 64, 1:  # A few of the rows usually show a colour.
        red, green, blue = np.moveaxis(picture.rgb[::step], 2, 0)
        if (((red != green) | (green != blue)) & ~np.isnan(picture.planes[0, ::step])).any():
            return True
    return False


def opponent_colors(
    red: np.ndarray, green: np.ndarray, blue: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return red against green, and yellow against blue. Both are zero for grey."""
    return red - green, (red + green) / 2 - blue
