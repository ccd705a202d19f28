"""Cropping and rescaling images before they are described."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._base import ImageTransformer
from ._checks import check_real, is_integer, is_sequence
from ._images import Picture
from ._jit import kernel
from ._limits import check_image_size
from ._stream import Stream

__all__ = ["ImagePreprocessor"]

_MAX_SCALE = 64


class ImagePreprocessor(ImageTransformer):
    """Cut margins off each image, then rescale it with anti-aliasing.

    Colour stays colour, and a stack stays a stack. A rescaled image is floating point, so that
    nothing is rounded, and NaN wherever missing data would have gone into a pixel.

    Parameters
    ----------
    crop : (top, bottom, left, right) or one number for all four, optional
        How much to cut off each side: an integer counts pixels, and a float below 1 is a share
        of the height or width. ``(0, 64, 0, 0)`` removes a micrograph's data bar.
    scale : float, default=1
        What to multiply the height and the width by, at most 64.
    n_jobs : int, optional
        Threads to spread the images over; -1 for all cores.
    verbose : int, default=0
        Above 0, show a progress bar.

    Attributes
    ----------
    white_ : float or None
        White in the first image seen in `fit`: 255, 65535, 1 for floats, or None for data in
        other units. Floats no longer say how an image was stored, so every image that is
        rescaled is brought to these units.
    n_planes_in_ : int
        Planes per image seen in `fit`.

    Examples
    --------
    >>> from skimage.data import brick
    >>> from skltexture import ImagePreprocessor
    >>> ImagePreprocessor(crop=(0, 112, 0, 0), scale=0.25).fit_transform([brick()]).shape
    (1, 100, 128)
    """

    _worth_caching = False

    def __init__(
        self,
        crop: float | Sequence[float] | None = None,
        *,
        scale: float = 1,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.crop = crop
        self.scale = scale
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_params(self) -> None:
        check_real("scale", self.scale, high=_MAX_SCALE, above=True)
        margins = self._margins()
        if len(margins) != 4 or not all(map(_is_margin, margins)):
            raise ValueError(
                "crop must be (top, bottom, left, right) or one number for all four, each a whole "
                f"number of pixels or a share from 0 to below 1. Got {self.crop!r}."
            )

    def _margins(self) -> list[Any]:
        crop: Any = 0 if self.crop is None else self.crop
        return list(crop) if is_sequence(crop) else [crop] * 4

    def _learn(self, images: Stream, y: Any) -> None:
        self.white_ = images.take([0]).map(_white)[0]

    def _transform_picture(self, picture: Picture) -> np.ndarray:
        rows, columns = self._window(*picture.planes.shape[1:])
        planes = picture.planes[:, rows, columns]
        holes = np.isnan(planes) if picture.has_holes else np.ma.nomask
        if picture.rgb is not None:
            planes = np.moveaxis(picture.rgb[rows, columns], 2, 0)

        if self.scale == 1 and not holes.any():
            planes = planes.astype(picture.dtype)
        elif self.scale == 1:
            mask = np.broadcast_to(holes, planes.shape).copy()
            planes = np.ma.MaskedArray(np.where(mask, 0, planes).astype(picture.dtype), mask)
            planes = planes.filled(np.nan) if picture.dtype.kind == "f" else planes
        else:
            planes = np.ascontiguousarray(planes, picture.planes.dtype)
            planes = np.where(holes, np.nan, planes) if holes.any() else planes
            planes = rescale(planes, self.scale, gain=self._gain(picture))

        if picture.rgb is not None:
            return planes.transpose(1, 2, 0)
        if picture.is_stack and planes.shape[2] <= 4:
            raise ValueError("A stack must stay over 4 pixels wide. Crop less, or raise scale.")
        return planes if picture.is_stack else planes[0]

    def _window(self, height: int, width: int) -> tuple[slice, slice]:
        top, bottom, left, right = (
            int(margin) if is_integer(margin) else round(margin * side)
            for margin, side in zip(self._margins(), (height, height, width, width), strict=True)
        )
        if top + bottom >= height or left + right >= width:
            raise ValueError(
                f"crop={self.crop!r} leaves nothing of {height} x {width} pixels. It says how much "
                "to cut off the top, bottom, left and right."
            )
        return slice(top, height - bottom), slice(left, width - right)

    def _gain(self, picture: Picture) -> float:
        fitted, own = getattr(self, "white_", None), _white(picture)
        return fitted / own if fitted and own else 1.0


def rescale(
    planes: np.ndarray, scale: float | tuple[float, float], *, gain: float = 1.0
) -> np.ndarray:
    """Resample contiguous float planes ``(..., H, W)``, and multiply their values by ``gain``.

    ``scale`` is one factor, or one for the height and one for the width.
    """
    *leading, height, width = planes.shape
    down, across = scale if isinstance(scale, tuple | list) else (scale, scale)
    new_height, new_width = max(round(height * down), 1), max(round(width * across), 1)
    check_image_size(new_height, new_width)
    rescaled = np.empty((*leading, new_height, new_width), planes.dtype)
    rows, columns = _tent_filters(height, new_height), _tent_filters(width, new_width)
    for index in np.ndindex(*leading):
        _resample(planes[index], *rows, *columns, float(gain), np.empty(width), rescaled[index])
    return rescaled


@functools.lru_cache(maxsize=64)
def _tent_filters(length: int, new_length: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each new pixel's range of old pixels, and their weights.

    The tent spans two pixels of whichever grid is coarser, so it interpolates when enlarging and
    removes the detail that would alias when shrinking.
    """
    ratio = length / new_length
    radius = max(ratio, 1)
    centres = (np.arange(new_length) + 0.5) * ratio - 0.5
    starts = np.maximum(np.floor(centres - radius) + 1, 0)
    stops = np.minimum(np.ceil(centres + radius), length)
    positions = starts[:, None] + np.arange((stops - starts).max())
    weights = (radius - abs(positions - centres[:, None])) * (positions < stops[:, None])
    spans = np.column_stack([starts, stops - starts]).astype(np.uint32)
    return spans, weights / weights.sum(axis=1, keepdims=True)


@kernel
def _resample(
    plane: np.ndarray,
    row_spans: np.ndarray,
    row_weights: np.ndarray,
    column_spans: np.ndarray,
    column_weights: np.ndarray,
    gain: float,
    blend: np.ndarray,
    rescaled: np.ndarray,
) -> None:
    """Filter down the columns, then along the row. Sums in float64 keep flat areas flat."""
    for y in range(len(rescaled)):
        for x in range(len(blend)):
            blend[x] = 0
        for tap in range(row_spans[y, 1]):
            row, weight = plane[row_spans[y, 0] + tap], gain * row_weights[y, tap]
            for x in range(len(blend)):
                blend[x] += weight * row[x]
        for x in range(rescaled.shape[1]):
            total = 0.0
            for tap in range(column_spans[x, 1]):
                total += column_weights[x, tap] * blend[column_spans[x, 0] + tap]
            rescaled[y, x] = total


def _is_margin(value: Any) -> bool:
    if is_integer(value):
        return value >= 0
    return isinstance(value, float | np.floating) and bool(0 <= value < 1)


def _white(picture: Picture) -> float | None:
    if picture.dtype.kind == "u" and picture.dtype.itemsize <= 2:
        return float(np.iinfo(picture.dtype).max)
    is_unit_range = picture.dtype.kind in "bf" and np.nanmax(picture.planes) <= 1
    return 1.0 if is_unit_range else None
