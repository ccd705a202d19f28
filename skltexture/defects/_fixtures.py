"""Frames, bars, captions and stuck pixels that the good images have too.

A defect can look like any of those, so a pixel is left out only if it does and, besides, most good
images have such pixels at the same place.
"""

import numpy as np
from scipy import ndimage

from .._input.images import Picture
from .._operators.surface import surface_only
from .._operators.tiling import Box, crop, split, spread
from .._running.stream import Stream

_KINDS = ("frames", "lines", "pixels", "marks")
_N_PLACES = 64  # Along each side of a frame, whatever its size.
_RIM = 32  # In pixels. What varies this near the border is learnt instead, and still inspected.


def learn_fixtures(images: Stream) -> np.ndarray:
    """Return ``(64, 64)``: the places where what is not the surface may be left out."""
    found, shapes = zip(*images.take(spread(len(images), 8)).map(_find_fixtures), strict=True)
    rates = np.mean(found, axis=0)
    down, across = np.ceil(_RIM * _N_PLACES / np.median(shapes, axis=0)).astype(int)
    usual = np.zeros_like(found[0])
    labels, count = ndimage.label(rates > 0)
    for patch in (labels == label for label in range(1, count + 1)):
        if rates[patch].max() <= 0.5:
            continue
        if rates[patch].mean() > 0.85:  # It is the same in every image, as a frame or a bar is.
            usual |= patch
        elif patch[down:-down, across:-across].any():  # A part's own rim is no fixture.
            usual |= ndimage.binary_dilation(patch, iterations=2)
    return usual


def _find_fixtures(picture: Picture) -> tuple[np.ndarray, tuple[int, ...]]:
    """Return the places in a good image where something is not the surface, and its shape."""
    shape = picture.planes.shape[1:]
    found = np.zeros((_N_PLACES, _N_PLACES), bool)
    for tile in split(shape, 0):
        rows, columns = _places(tile.inner, shape)
        down, across = np.nonzero(_not_surface(crop(picture, tile.inner)))
        found[rows[down], columns[across]] = True
    return found, shape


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
