"""The one gate: any accepted input becomes checked planes."""

import os
import sys
from collections.abc import Iterable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from .files import from_pillow, read_image
from .limits import MAX_MAGNITUDE, MAX_PLANES, check_image_size

_ITEMS = "Each image must be an array, a Pillow image or a path."


class Picture(NamedTuple):
    """One checked image.

    Attributes
    ----------
    planes : ndarray of shape (K, H, W)
        Grey levels in the image's own units, NaN where there is no data. Always float32 or
        float64, C-contiguous and writable, so that a kernel compiles at most twice. It may be
        the caller's own memory: never write to it.
    rgb : ndarray of shape (H, W, 3) or None
        The colour channels as they were stored, or None for a grey image or a stack.
    dtype : dtype
        How the image was stored.
    is_stack : bool
        Whether it came as a stack of planes.
    has_holes : bool
        Whether ``planes`` holds a NaN.
    """

    planes: np.ndarray
    rgb: np.ndarray | None
    dtype: np.dtype
    is_stack: bool
    has_holes: bool

    def only_plane(self) -> np.ndarray:
        """Return the grey image, for methods that take no stacks."""
        if len(self.planes) > 1:
            raise ValueError(
                f"Shape {self.planes.shape} is a stack of {len(self.planes)} planes, but one "
                "image is needed here. Pass (height, width), or (height, width, 3) for colour."
            )
        return self.planes[0]

    def require_size(self, side: int) -> None:
        """Refuse an image that is too small for an operator."""
        _, height, width = self.planes.shape
        if min(height, width) < side:
            raise ValueError(
                f"{height} x {width} pixels is too small for these parameters. "
                f"Pass at least {side} x {side}."
            )


def as_items(X: Any) -> list[Any]:
    """List a collection's images without reading any."""
    if is_path(X) or isinstance(X, Image.Image):
        raise ValueError(
            "X must be a collection of images, got a single path or image. Pass [image] for one "
            "image, or the images of skltexture.datasets.load_folder(path) for a folder."
        )
    if not isinstance(X, Iterable) and hasattr(X, "__array__"):
        X = np.asarray(X)
    sparse = sys.modules.get("scipy.sparse")
    if sparse is not None and sparse.issparse(X):
        raise TypeError(f"X must be a collection of images, got a sparse matrix. {_ITEMS}")
    shape = getattr(X, "shape", None)
    if not isinstance(X, Iterable) or isinstance(X, Mapping | Set | bytes) or shape == ():
        raise ValueError(f"X must be a list or array of images, got {type(X).__name__}. {_ITEMS}")
    if shape is not None and len(shape) == 2 and shape[1] == 1:
        X = np.asarray(X)[:, 0]  # A table's column of paths.
    elif shape is not None and (len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)):
        raise ValueError(
            f"X has shape {tuple(shape)}, which is one image or a table of flattened ones. Pass "
            "[image] for one image. Reshape your data to (n_images, height, width) if it is flat."
        )
    items = list(X)
    if not items:
        raise ValueError("X holds 0 images. Pass at least one.")
    return items


def is_path(item: Any) -> bool:
    """Say whether an item names a file."""
    return isinstance(item, str | os.PathLike)


def file_of(item: Any) -> str:
    """Return the path of an item's file, or "". Lazy items give theirs as ``path``."""
    path = item if is_path(item) else getattr(item, "path", None)
    return os.fspath(path) if path else ""


def item_name(item: Any, position: int) -> str:
    """Name an image in a message."""
    return file_of(item) or f"Image {position}"


def as_array(item: Any) -> np.ndarray:
    """Read one image as it is stored. Lazy items are read through ``__array__``."""
    if isinstance(item, np.ndarray):
        array = item
    elif is_path(item):
        array = read_image(item)
    elif isinstance(item, Image.Image):
        array = from_pillow(item)
    else:
        array = np.asanyarray(item)
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported. Pass its magnitude or its real part.")
    if array.dtype.kind not in "buif":
        raise ValueError(f"Pixels must be real numbers, got dtype {array.dtype}. {_ITEMS}")
    return array


def as_picture(item: Any) -> Picture:
    """Check one image and convert it to planes."""
    if isinstance(item, Picture):
        return item
    array = as_array(item)
    is_stack = _is_stack(array.shape)
    has_channels = array.ndim == 3 and not is_stack
    missing = np.ma.getmaskarray(array) if np.ma.is_masked(array) else None
    array = np.asarray(array)
    stored = array.dtype
    real = np.float32 if stored.itemsize <= (4 if stored.kind == "f" else 2) else np.float64

    rgb = None
    if has_channels:
        array, rgb, missing = _split_channels(array, missing, real)
    planes = np.asarray(array, dtype=real, order="C")
    if missing is not None:
        planes = np.ascontiguousarray(np.where(missing, real(np.nan), planes))
    elif not (planes.flags.writeable and planes.flags.aligned):
        planes = planes.copy()

    has_holes = (stored.kind == "f" or missing is not None) and _check_values(planes)
    return Picture(planes if is_stack else planes[None], rgb, stored, is_stack, has_holes)


def _is_stack(shape: tuple[int, ...]) -> bool:
    """Check a shape, and tell ``(K, H, W)`` from ``(H, W)`` and ``(H, W, C)``."""
    if len(shape) not in (2, 3) or 0 in shape:
        raise ValueError(
            f"Shape {shape} is no image. Pass (height, width), (height, width, channels) or "
            "(planes, height, width), and wrap a lone image in a list where several are expected."
        )
    is_stack = len(shape) == 3 and shape[2] > 4
    if is_stack and (shape[0] > MAX_PLANES or 2 * shape[2] <= min(shape[:2])):
        raise ValueError(
            f"Shape {shape} has its bands last, or more than {MAX_PLANES} planes. Only up to 4 "
            "colour channels go last: put bands first with numpy.moveaxis(image, -1, 0)."
        )
    check_image_size(*(shape[1:] if is_stack else shape[:2]))
    return is_stack


def _split_channels(
    array: np.ndarray, missing: np.ndarray | None, real: type[np.floating]
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    """Return an ``(H, W, C)`` image's grey levels, its colours and where it has no data."""
    if missing is not None:
        missing = np.logical_or.reduce(missing, axis=2)
    if array.shape[2] in (2, 4) and not array[..., -1].all():
        transparent = array[..., -1] == 0
        missing = transparent if missing is None else missing | transparent
    if array.shape[2] < 3:
        return array[..., 0], None, missing

    rgb = array[..., :3]
    red, grey, blue = (rgb[..., channel].astype(real, order="C") for channel in range(3))
    if array.dtype.kind == "f":
        infinite = np.isinf(red) | np.isinf(grey) | np.isinf(blue)
        red[infinite], grey[infinite], blue[infinite] = np.inf, 0, 0  # inf - inf would be a hole.
    # 0.299 R + 0.587 G + 0.114 B, in the form that is exactly G where R = G = B.
    for channel, weight in (red, 0.299), (blue, 0.114):
        channel -= grey
        channel *= weight
    red += blue
    grey += red
    return grey, rgb, missing


def _check_values(planes: np.ndarray) -> bool:
    """Refuse infinity and empty images. Say whether there are holes."""
    low, high = planes.min(), planes.max()
    has_holes = bool(low != low)
    if has_holes:
        low, high = np.fmin.reduce(planes, axis=None), np.fmax.reduce(planes, axis=None)
    if low != low:
        raise ValueError("Every pixel is NaN, masked or transparent, so nothing is left to count.")
    if max(-low, high) > MAX_MAGNITUDE:
        raise ValueError(
            f"A pixel is infinite or beyond {MAX_MAGNITUDE:g}. Mark missing pixels with NaN."
        )
    return has_holes
