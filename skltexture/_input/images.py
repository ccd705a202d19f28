"""The one gate: any accepted input becomes checked planes."""

import os
import sys
from collections.abc import Iterable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from .alpha import check_alpha, has_alpha, hidden_pixels
from .declared import NOTHING, Declared, declared_in
from .files import from_pillow, read_image
from .limits import MAX_MAGNITUDE
from .pillow import source_of
from .shapes import check_shape, has_channels

_ITEMS = "Each image must be an array, a Pillow image or a path."
_BLOCK_PIXELS = 2**16  # Color is converted in blocks that stay in the processor's cache.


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
    n_bands : int
        B, if it came as ``(B, K, H, W)``, with a stack of planes for each band. ``planes`` then
        holds all B times K of them, band after band. Otherwise 1.
    origin : item, Declared or None
        What `declared_by` asks for its pixel size and its channels' names.
    """

    planes: np.ndarray
    rgb: np.ndarray | None
    dtype: np.dtype
    is_stack: bool
    has_holes: bool
    n_bands: int = 1
    origin: Any = None

    @property
    def channels(self) -> np.ndarray:
        """Red, green and blue as they were stored, or else the planes: ``(C, H, W)``."""
        return self.planes if self.rgb is None else np.moveaxis(self.rgb, 2, 0)

    @property
    def grey(self) -> np.ndarray:
        """The one plane, or the mean of several."""
        return self.planes[0] if len(self.planes) == 1 else self.planes.mean(axis=0)

    def stacks(self) -> list["Picture"]:
        """Return each band's stack of planes. For an image of up to three axes, that is itself."""
        if self.n_bands == 1:
            return [self]
        return [self._part(stack, True) for stack in np.split(self.planes, self.n_bands)]

    def each_plane(self) -> list["Picture"]:
        """Return each plane as a grey image. An image that is no stack stays itself."""
        if not self.is_stack:
            return [self]
        return [self._part(plane[None], False) for plane in self.planes]

    def _part(self, planes: np.ndarray, is_stack: bool) -> "Picture":
        has_holes = self.has_holes and _check_values(planes)
        return Picture(planes, None, self.dtype, is_stack, has_holes)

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


def as_items(X: Any, name: str = "X") -> list[Any]:
    """List a collection's images without reading any."""
    if is_path(X) or isinstance(X, Image.Image):
        raise ValueError(
            f"{name} must be a collection of images, got a single path or image. Pass [image] for "
            "one image, or the images of skltexture.datasets.load_folder(path) for a folder."
        )
    if not isinstance(X, Iterable) and hasattr(X, "__array__"):
        X = np.asarray(X)
    sparse = sys.modules.get("scipy.sparse")
    if sparse is not None and sparse.issparse(X):
        raise TypeError(f"{name} must be a collection of images, got a sparse matrix. {_ITEMS}")
    shape = getattr(X, "shape", None)
    if not isinstance(X, Iterable) or isinstance(X, Mapping | Set | bytes) or shape == ():
        raise ValueError(
            f"{name} must be a list or array of images, got {type(X).__name__}. {_ITEMS}"
        )
    if shape is not None and len(shape) == 2 and shape[1] == 1:
        X = np.asarray(X)[:, 0]  # A table's column of paths.
    elif shape is not None and (len(shape) == 2 or has_channels(shape)):
        raise ValueError(
            f"{name} has shape {tuple(shape)}, which is one image or a table of flattened ones. "
            "Pass [image] for one image. Reshape your data to (n_images, height, width) if it is "
            "flat."
        )
    items = list(X)
    if not items:
        raise ValueError(f"{name} holds 0 images. Pass at least one.")
    return items


def is_path(item: Any) -> bool:
    """Say whether an item names a file."""
    return isinstance(item, str | os.PathLike)


def file_of(item: Any) -> str:
    """Return the path of an item's file, or "". Lazy items give theirs as ``path``."""
    path = item if is_path(item) else getattr(item, "path", None)
    return os.fspath(path) if path else ""


def declared_by(item: Any) -> Declared:
    """Return the pixel size and the channels' names of an item's file, without its pixels."""
    item = item.origin if isinstance(item, Picture) else item
    if isinstance(declared := getattr(item, "declared", item), Declared):
        return declared
    path = source_of(item) if isinstance(item, Image.Image) else file_of(item)
    return declared_in(path) if path and isinstance(path, str) else NOTHING


def item_name(item: Any, position: int) -> str:
    """Name an image in a message. A lazy item may say which part of its file it is."""
    name = file_of(item) or f"Image {position}"
    return f"{name}, {item.part_name}" if getattr(item, "part_name", "") else name


def as_array(item: Any) -> np.ndarray:
    """Read one image as it is stored. Lazy items are read through ``__array__``."""
    if isinstance(item, np.ndarray):
        array = item
    elif is_path(item):
        array = read_image(item)
    elif isinstance(item, Image.Image):
        array = from_pillow(item)
    elif isinstance(item, Picture):
        array = as_image(item)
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
    check_shape(array.shape)
    if has_alpha(array.shape):
        check_alpha(array)
    hidden = hidden_pixels(array)
    values = np.asarray(array)
    stored = values.dtype
    real = np.float32 if stored.itemsize <= (4 if stored.kind == "f" else 2) else np.float64

    rgb = None
    if has_channels(array.shape) and array.shape[2] >= 3:
        rgb = values[..., :3]
        planes = _luma(rgb, real)
    else:
        values = values[..., 0] if has_channels(array.shape) else values
        must_copy = hidden is not None or not (values.flags.writeable and values.flags.aligned)
        planes = np.array(values, real, order="C", copy=must_copy or None)
    if hidden is not None:
        planes[hidden] = np.nan

    has_holes = (stored.kind == "f" or hidden is not None) and _check_values(planes)
    is_stack = planes.ndim > 2
    n_bands = len(planes) if planes.ndim == 4 else 1
    planes = planes.reshape(-1, *planes.shape[-2:])
    origin = None if isinstance(item, np.ndarray) else getattr(item, "declared", item)
    return Picture(planes, rgb, stored, is_stack, has_holes, n_bands, origin)


def as_image(picture: Picture) -> np.ndarray:
    """Undo the gate: return a new array of the picture's dtype, with NaN or a mask on its holes."""
    values = picture.channels
    holes = np.isnan(picture.planes) if picture.has_holes else np.ma.nomask
    if not holes.any():
        values = values.astype(picture.dtype)
    elif picture.dtype.kind == "f":
        values = np.where(holes, np.nan, values).astype(picture.dtype, copy=False)
    else:
        mask = np.broadcast_to(holes, values.shape).copy()
        values = np.ma.MaskedArray(np.where(mask, 0, values).astype(picture.dtype), mask)
    return laid_out(values, picture)


def laid_out(channels: np.ndarray, picture: Picture) -> np.ndarray:
    """Give values like a picture's `channels` the axes that the picture came with."""
    if picture.rgb is not None:
        return channels.transpose(1, 2, 0)
    return channels if picture.is_stack else channels[0]


def _luma(rgb: np.ndarray, real: type[np.floating]) -> np.ndarray:
    """Return 0.299 R + 0.587 G + 0.114 B, in the form that is exactly G where R = G = B."""
    luma = rgb[..., 1].astype(real, order="C")
    n_rows = max(_BLOCK_PIXELS // rgb.shape[1], 1)
    for top in range(0, len(rgb), n_rows):
        grey = luma[top : top + n_rows]
        red = rgb[top : top + n_rows, :, 0].astype(real, order="C")
        blue = rgb[top : top + n_rows, :, 2].astype(real, order="C")
        if rgb.dtype.kind == "f":  # inf - inf would be a hole.
            infinite = np.isinf(red) | np.isinf(grey) | np.isinf(blue)
            red[infinite] = np.inf
            grey[infinite] = blue[infinite] = 0
        for channel, weight in (red, 0.299), (blue, 0.114):
            channel -= grey
            channel *= weight
        red += blue
        grey += red
    return luma


def _check_values(planes: np.ndarray) -> bool:
    """Refuse infinity and empty images. Say whether there are holes."""
    low = planes.min()
    high = planes.max()
    has_holes = bool(low != low)
    if has_holes:
        low = np.fmin.reduce(planes, axis=None)
        high = np.fmax.reduce(planes, axis=None)
    if low != low:
        raise ValueError(
            "Every pixel of the image, or of one of its bands, is NaN, masked or transparent, so "
            "nothing is left to count."
        )
    if max(-low, high) > MAX_MAGNITUDE:
        raise ValueError(
            f"A pixel is infinite or beyond {MAX_MAGNITUDE:g}. Mark missing pixels with NaN."
        )
    return has_holes
