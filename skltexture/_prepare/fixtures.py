"""Frames, bars, captions and stuck pixels that the good images have too.

A defect can look like any of those, so a pixel is left out only if it does and, besides, most good
images have such pixels at the same place.
"""

import functools
from collections.abc import Collection

import numpy as np
from scipy import ndimage

from .._input.images import Picture
from .._operators.sampling import some_of
from .._operators.tiling import Box, tiles
from .._running.stream import Stream
from .surface import Surface

_N_PLACES = 64  # Along each side of a frame, whatever its size.
_MARGIN = 64  # Around a tile, so that a mark on its edge is seen whole.
_RIM = 32  # In pixels. What varies this near the border is learnt instead, and still inspected.


def learn_fixtures(images: Stream, kinds: Collection[str]) -> np.ndarray:
    """Return ``(64, 64)``: the places where what is not the surface may be left out."""
    find = functools.partial(_find_fixtures, kinds)
    found, shapes = zip(*some_of(images, 8).map(find), strict=True)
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


def without_fixtures(picture: Picture, kinds: Collection[str], usual: np.ndarray) -> Picture:
    """Put NaN on what is not the surface, where it lies in the usual places."""
    planes = picture.planes
    for tile, part in tiles(picture, _MARGIN, _MARGIN // 2) if usual.any() else ():
        hidden = usual[np.ix_(*_places(tile.inner, planes.shape[1:]))]
        hidden &= hidden.any() and _not_surface(part, kinds)[tile.inner_of_outer]
        if hidden.any():
            planes = planes.copy() if planes is picture.planes else planes
            np.copyto(planes[:, *tile.inner], np.nan, where=hidden)
    return picture if planes is picture.planes else picture._replace(planes=planes, has_holes=True)


def _find_fixtures(kinds: Collection[str], picture: Picture) -> tuple[np.ndarray, tuple[int, ...]]:
    """Return the places in a good image where something is not the surface, and its shape."""
    shape = picture.planes.shape[1:]
    found = np.zeros((_N_PLACES, _N_PLACES), bool)
    for tile, part in tiles(picture, 0):
        rows, columns = _places(tile.inner, shape)
        down, across = np.nonzero(_not_surface(part, kinds))
        found[rows[down], columns[across]] = True
    return found, shape


def _places(box: Box, shape: tuple[int, ...]) -> list[np.ndarray]:
    return [
        np.arange(span.start, span.stop) * _N_PLACES // length
        for span, length in zip(box, shape, strict=True)
    ]


def _not_surface(part: Picture, kinds: Collection[str]) -> np.ndarray:
    return np.isnan(Surface(part, kinds, 0).picture().planes[0]) & ~np.isnan(part.planes[0])
