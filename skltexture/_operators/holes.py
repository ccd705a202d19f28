"""Missing data: finding it, filling it, and leaving out the pixels beside it."""

import math

import numpy as np
from scipy import ndimage

from .._input.images import Picture
from .jit import brief_kernel


@brief_kernel
def has_nan(values: np.ndarray) -> bool:
    """Say whether a flat array holds a NaN."""
    found = False
    for index in range(len(values)):
        found |= values[index] != values[index]
    return found


def skip_holes(labels: np.ndarray, plane: np.ndarray, margin: int) -> np.ndarray:
    """Set to -1, in place, the labels within ``margin`` pixels of a NaN."""
    if has_nan(plane.ravel()):
        labels[ndimage.maximum_filter(np.isnan(plane), 2 * margin + 1)] = -1
    return labels


def fill_holes(plane: np.ndarray) -> np.ndarray:
    """Give each NaN the nearest pixel's value, as if the holes' edges were the image's border.

    A plane with no NaN is returned as it is. Pass the original to `skip_holes` afterwards.
    """
    if not has_nan(plane.ravel()):
        return plane
    return plane[*nearest_known(np.isnan(plane))]


def zero_holes(values: np.ndarray) -> np.ndarray:
    """Return an array with zeros for its NaN, or itself if it has none."""
    return np.nan_to_num(values) if has_nan(values.ravel()) else values


def fill_cells(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Give each other cell of ``(h, w, ...)``, in place, the value of the nearest known one."""
    if not known.all():
        rows, columns = nearest_known(~known)[:, ~known]
        values[~known] = values[rows, columns]
    return values


def nearest_known(holes: np.ndarray) -> np.ndarray:
    """Return ``(2, H, W)``: the row and the column of the nearest pixel that is no hole."""
    return ndimage.distance_transform_edt(holes, return_distances=False, return_indices=True)


def data_side(picture: Picture) -> float:
    """Return the side of a square with as many pixels as have data."""
    return math.sqrt(np.count_nonzero(~np.isnan(picture.planes[0])))


def bounding_box(has_data: np.ndarray) -> tuple[slice, slice]:
    """Return the rows and the columns that hold all true pixels."""
    rows, columns = (np.flatnonzero(has_data.any(axis)) for axis in (1, 0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def counted_pixels(has_data: np.ndarray) -> np.ndarray:
    """Say which pixels have data in all eight neighbours too."""
    return ndimage.minimum_filter(has_data, 3, mode="constant")
