"""The gate for images of labels: label maps, scribbles and ground truth."""

from typing import Any

import numpy as np
from PIL import Image

from .images import as_array, is_path
from .limits import check_image_size

_MAX_LABEL = 2**31 - 1


def as_labels(name: str, labels: Any) -> np.ndarray:
    """Return an int32 image of labels, with -1 where it is NaN, masked or transparent."""
    array = _palette_indices(labels)
    array = as_array(labels) if array is None else array
    missing, array = np.ma.getmaskarray(array), np.asarray(array)
    if array.ndim == 3 and 0 < array.shape[2] <= 4:
        missing = np.asarray(missing.any(axis=2))
        if array.shape[2] in (2, 4):
            missing, array = missing | (array[..., -1] == 0), array[..., :-1]
        if (array == array[..., :1])[~missing].all():
            array = array[..., 0]
    if array.ndim != 2 or array.size == 0:
        raise ValueError(
            f"{name} must be one integer per pixel, of shape (height, width), got shape "
            f"{array.shape}. If it is painted in colours, number them first."
        )
    check_image_size(*array.shape)
    if array.dtype.kind == "f":
        missing = missing | np.isnan(array)
    present = array[~missing] if missing.any() else array
    is_whole = array.dtype.kind != "f" or (present == np.floor(present)).all()
    if present.size and not (
        is_whole and -1 <= present.min() <= float(present.max()) <= _MAX_LABEL
    ):
        raise ValueError(
            f"{name} must hold whole numbers from 0 to {_MAX_LABEL:,}, and -1 for no label. Got "
            f"{array.dtype} values from {present.min()} to {present.max()}."
        )
    result = np.full(array.shape, -1, np.int32)
    np.copyto(result, array, casting="unsafe", where=~missing)
    return result


def _palette_indices(labels: Any) -> np.ndarray | None:
    """Read a palette image as annotation tools mean it: the index is the label."""
    if is_path(labels) and str(labels).lower().endswith((".png", ".gif")):
        with Image.open(labels) as image:
            return _palette_indices(image)
    if isinstance(labels, Image.Image) and labels.mode == "P":
        rgba = np.asarray(labels.convert("RGBA"))
        return np.ma.masked_where(rgba[..., 3] == 0, np.asarray(labels))
    return None
