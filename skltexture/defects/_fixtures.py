"""Frames, bars, captions and stuck pixels that the good images have too.

A defect can look like any of those, so a pixel is left out only if it does and, besides, most good
images have such pixels at the same place.
"""

import numpy as np

from .._input.images import Picture
from .._operators.surface import surface_only
from .._operators.tiling import Box, crop, split

_KINDS = ("frames", "lines", "pixels", "marks")
_N_PLACES = 64  # Along each side of a frame, whatever its size.


def find_fixtures(picture: Picture) -> np.ndarray:
    """Return ``(64, 64)``: the places in a good image where something is not the surface."""
    shape = picture.planes.shape[1:]
    found = np.zeros((_N_PLACES, _N_PLACES), bool)
    for tile in split(shape, 0):
        rows, columns = _places(tile.inner, shape)
        down, across = np.nonzero(_not_surface(crop(picture, tile.inner)))
        found[rows[down], columns[across]] = True
    return found


def without_fixtures(part: Picture, box: Box, shape: tuple[int, ...], usual: np.ndarray) -> Picture:
    """Put NaN on the fixtures in the part of an image that lies in ``box``."""
    if not usual.any():
        return part
    hidden = usual[np.ix_(*_places(box, shape))]
    hidden &= hidden.any() and _not_surface(part)
    if not hidden.any():
        return part
    return part._replace(planes=np.where(hidden, np.nan, part.planes), has_holes=True)


def _places(box: Box, shape: tuple[int, ...]) -> list[np.ndarray]:
    return [
        np.arange(span.start, span.stop) * _N_PLACES // length
        for span, length in zip(box, shape, strict=True)
    ]


def _not_surface(part: Picture) -> np.ndarray:
    has_data = ~np.isnan(part.planes[0])
    return has_data & np.isnan(surface_only(part, _KINDS).planes[0]) if has_data.any() else has_data
