"""Several images pasted into one, so that they can be segmented together."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._input.images import Picture, as_picture
from .._input.units import integer_white
from .._operators.color import has_color
from .._running.stream import as_stream

_MAX_IMAGES = 32
_MAX_PIXELS = 16_000_000
_MAX_WINDOWS = 2**13


def contact_sheet(
    images: Any, window_for: Callable[[Picture], int], data_range: float | None
) -> tuple[Picture, int]:
    """Stack crops of the images, with no data between them. Return that and the window to use."""
    stream = as_stream(images)
    count = min(len(stream), _MAX_IMAGES)
    stream = stream.take(np.arange(count) * len(stream) // count)
    (window,) = stream.take([0]).map(window_for)
    side = math.isqrt(min(_MAX_PIXELS, _MAX_WINDOWS * max(window, 8) ** 2) // count)
    crops = stream.map(functools.partial(_crop, side=side, data_range=data_range))

    gap = min(window // 2, side)
    height = sum(len(crop) + gap for crop in crops) - gap
    width, depth = np.max([crop.shape[1:] for crop in crops], axis=0)
    sheet, top = np.full((height, width, depth), np.nan, np.float32), 0
    for crop in crops:
        sheet[top : top + len(crop), : crop.shape[1]] = crop
        top += len(crop) + gap
    return as_picture(sheet), window


def _crop(picture: Picture, side: int, data_range: float | None) -> np.ndarray:
    """Return the square in the middle of the data, as ``(H, W, C)`` in the sheet's units."""
    grey = picture.only_plane()
    has_data = ~np.isnan(grey)
    middles = (int(np.median(np.flatnonzero(has_data.any(axis=axis)))) for axis in (1, 0))
    top, left = (
        max(min(middle - side // 2, length - side), 0)
        for middle, length in zip(middles, grey.shape, strict=True)
    )
    square = np.s_[top : top + side, left : left + side]
    pixels = picture.rgb if picture.rgb is not None and has_color(picture) else grey[..., None]
    unit = (integer_white(picture.dtype) or 1.0) if data_range is None else 1.0
    return np.where(has_data[square][..., None], pixels[square] / np.float32(unit), np.nan)
