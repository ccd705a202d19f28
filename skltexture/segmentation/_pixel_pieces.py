"""The tiles of an image as `PixelClassifier` sees them, and samples of their labelled pixels."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._input.images import Picture
from .._operators.counting import FeatureMap
from .._operators.filters import gaussian, moments
from .._operators.guided import guided_filter
from .._operators.holes import fill_holes, has_nan
from .._operators.lattices import halve_planes
from .._operators.outliers import tame
from .._operators.tiling import Tile
from ..descriptors import LocalFeatures

EDGE_VARIANCE = 0.04  # A guide that varies more has an edge. Tuned on micrographs.
_MARGIN = 44  # For smoothing the scores. With the default features' reach, it stays within 256.
_TILE_SIDE = 1280
_MAX_GUIDE_PIXELS = 2**22
_MANY_PIXELS = 2**26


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
    side = _TILE_SIDE // min(len(picture.planes), 3)  # Each band has maps of its own.
    if picture.has_holes and picture.planes[0].size > _MANY_PIXELS:
        side //= 2  # Tiles with holes have far wider margins, and memory is short.
    for tile, maps in features.map_tiles(picture, margin=_MARGIN, side=side):
        grey = (picture.planes[:, *tile.outer].mean(axis=0) - center) / (scale or 1)
        holes = np.isnan(grey)
        counted = np.zeros(grey.shape, bool)
        counted[tile.inner_of_outer] = ~holes[tile.inner_of_outer]
        if counted.any():
            grey[holes] = 0
            maps[:] = map(_filled, maps)
            if all(one.step <= features.stride_ for one in maps):
                maps += [_surroundings(one) for one in maps]
            yield Piece(tile, maps, gaussian(grey.clip(-10, 10), 0.7, 2.5), counted)
        maps.clear()


def _filled(source: FeatureMap) -> FeatureMap:
    """Give each sample without data the features of the nearest that has some."""
    values = np.require(source.values, np.float32, ["C", "W"])
    if has_nan(values[0].ravel()):  # A sample has all of its features or none.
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
    values = halve_planes(halve_planes(source.values))
    return FeatureMap(values, 4 * source.step, source.origin)


def follow_edges(shares: np.ndarray, guide: np.ndarray, step: int, sigma: float) -> np.ndarray:
    """Smooth the probabilities of every ``step``-th pixel, and enlarge them, along the edges."""
    smooth = np.empty((len(shares), *guide.shape), np.float32)
    smooth[1:] = guided_filter(shares[1:], guide, sigma, EDGE_VARIANCE, step)
    smooth[0] = 1 - smooth[1:].sum(axis=0)
    np.maximum(smooth, 0, out=smooth)
    smooth /= smooth.sum(axis=0)
    return smooth


def piece_marks(piece: Piece, marks: np.ndarray) -> np.ndarray:
    """Return the piece's part of an image's marks, with -1 on the pixels that it does not count."""
    return np.where(piece.counted, marks[piece.tile.outer], marks.dtype.type(-1))


def choose_pixels(
    marks: np.ndarray, rates: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Take an even share ``rates[k]`` of the pixels marked k: their rows, columns and weights."""
    chosen, weights = [], []
    for label, rate in enumerate(rates):
        pixels = np.flatnonzero(marks == label)
        count = int(np.ceil(len(pixels) * min(rate, 1)))
        weight = len(pixels) / max(count, 1)
        if count < len(pixels):
            pixels = pixels[((np.arange(count) + random.random(count)) * weight).astype(int)]
        chosen.append(pixels)
        weights.append(np.full(count, weight))
    return *np.divmod(np.concatenate(chosen), marks.shape[1]), np.concatenate(weights)


def count_places(maps: list[FeatureMap], rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return each feature's step, and how many of its samples lie near the pixels: (2, d)."""
    counts = {
        step: len(np.unique(rows // step * 2**20 + columns // step))
        for step in {one.step for one in maps}
    }
    pairs = [(one.step, counts[one.step]) for one in maps]
    return np.repeat(pairs, [len(one.values) for one in maps], axis=0).T.astype(float)
