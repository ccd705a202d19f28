"""The tiles of an image as `PixelClassifier` sees them, and samples of their labelled pixels."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._input.images import Picture
from .._operators.counting import FeatureMap
from .._operators.filters import gaussian, moments
from .._operators.holes import fill_holes, has_nan
from .._operators.lattices import values_at
from .._operators.outliers import tame
from .._operators.pyramid import halve
from .._operators.tiling import Tile
from ..descriptors import LocalFeatures
from ._pixel_models import Sample

_MARGIN = 56  # What the smoothing of the scores needs beyond the features' own reach.
_TILE_SIDE = 1280
_MAX_GUIDE_PIXELS = 2**22


class Piece(NamedTuple):
    """One tile. The arrays cover its outer box.

    Attributes
    ----------
    tile : Tile
    maps : list of FeatureMap
        The features, with their holes filled.
    guide : ndarray of shape (H, W)
        The standardised brightness, whose edges the labels follow.
    counted : ndarray of shape (H, W)
        The pixels that have data and lie in the inner box.
    """

    tile: Tile
    maps: list[FeatureMap]
    guide: np.ndarray
    counted: np.ndarray


def pieces(features: LocalFeatures, picture: Picture) -> Iterator[Piece]:
    """Yield an image's tiles. Each one's maps are dropped when the next is asked for."""
    every = 1 + int((picture.planes[0].size / _MAX_GUIDE_PIXELS) ** 0.5)
    center, scale = moments(tame(picture.planes[:, ::every, ::every].mean(axis=0)))
    for tile, maps in features.map_tiles(picture, margin=_MARGIN, side=_TILE_SIDE):
        grey = picture.planes[:, *tile.outer].mean(axis=0)
        counted = np.zeros(grey.shape, bool)
        counted[tile.inner_of_outer] = ~np.isnan(grey[tile.inner_of_outer])
        if counted.any():
            grey = np.nan_to_num((grey - center) / (scale or 1), copy=False).clip(-10, 10)
            maps[:] = map(_filled, maps)
            if all(one.step <= features.stride_ for one in maps):
                maps += [_surroundings(one) for one in maps]
            yield Piece(tile, maps, gaussian(grey, 0.7, 2.5), counted)
        maps.clear()


def _filled(source: FeatureMap) -> FeatureMap:
    """Give each sample without data the features of the nearest that has some."""
    values = np.require(source.values, np.float32, ["C", "W"])
    if has_nan(values.ravel()):
        holes = np.isnan(values).any(axis=0)
        flat = values.reshape(len(values), -1)
        if holes.all():
            flat[...] = 0
        else:
            positions = np.where(holes, np.nan, np.arange(holes.size).reshape(holes.shape))
            flat[:, holes.ravel()] = flat[:, fill_holes(positions)[holes].astype(int)]
    return source._replace(values=values)


def _surroundings(source: FeatureMap) -> FeatureMap:
    """Average a map over a wider area, for descriptors that have only one scale."""
    values = np.array([halve(halve(plane)) for plane in source.values])
    return FeatureMap(values, 4 * source.step, source.origin)


def piece_marks(piece: Piece, marks: np.ndarray) -> np.ndarray:
    """Return the piece's part of an image's marks, with -1 on the pixels that it does not count."""
    return np.where(piece.counted, marks[piece.tile.outer], marks.dtype.type(-1))


def sample_pixels(
    maps: list[FeatureMap], marks: np.ndarray, rates: np.ndarray, random: np.random.Generator
) -> Sample:
    """Take the features of an even share ``rates[k]`` of the pixels marked k, or at least one."""
    chosen, weights = [], []
    for label, rate in enumerate(rates):
        pixels = np.flatnonzero(marks == label)
        count = int(np.ceil(len(pixels) * min(rate, 1)))
        weight = len(pixels) / max(count, 1)
        if count < len(pixels):
            pixels = pixels[((np.arange(count) + random.random(count)) * weight).astype(int)]
        chosen.append(pixels)
        weights.append(np.full(count, weight))
    pixels = np.concatenate(chosen)
    features = values_at(maps, *np.divmod(pixels, marks.shape[1]))
    return Sample(features, marks.ravel()[pixels].astype(int), np.concatenate(weights))
