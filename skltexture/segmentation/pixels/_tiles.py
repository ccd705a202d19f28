"""The tiles of an image as `PixelClassifier` sees them: features, and edges to follow."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._description.description import Description
from ..._description.maps import FeatureMaps
from ..._input.images import Picture
from ..._operators.counting import FeatureMap
from ..._operators.filters import gaussian, moments
from ..._operators.guided import guided_filter
from ..._operators.lattices import halve_planes
from ..._operators.tiling import Tile
from ..._prepare.wild_pixels import tame
from ..._running.cache import Store
from ...descriptors import LocalFeatures

EDGE_VARIANCE = 0.04  # A guide that varies more has an edge. Tuned on micrographs.
_MARGIN = 44  # For smoothing the scores. With the default features' reach, it stays within 256.
_TILE_SIDE = 1280
_MAX_GUIDE_PIXELS = 2**22
_MANY_PIXELS = 2**26


class DescribedTile(NamedTuple):
    """All that is learnt or predicted from. It covers the tile's outer box."""

    tile: Tile
    maps: FeatureMaps  # With their holes filled.
    guide: np.ndarray  # The standardised brightness, whose edges the labels follow.
    counted: np.ndarray  # The pixels that have data and lie in the inner box.


def described_tiles(
    features: LocalFeatures, picture: Picture, store: Store | None
) -> Iterator[DescribedTile]:
    """Yield the tiles that have data. Drop each before asking for the next, to spare memory."""
    every = 1 + int((picture.planes[0].size / _MAX_GUIDE_PIXELS) ** 0.5)
    center, scale = moments(tame(picture.planes[:, ::every, ::every].mean(axis=0)))
    side = _TILE_SIDE // min(len(picture.planes), 3)  # Each band has maps of its own.
    if picture.has_holes and picture.planes[0].size > _MANY_PIXELS:
        side //= 2  # Tiles with holes have far wider margins, and memory is short.
    for description in features._describe(picture, features._store(store), _MARGIN, side):
        tile = description.tile
        grey = (picture.planes[:, *tile.outer].mean(axis=0) - center) / (scale or 1)
        holes = np.isnan(grey)
        counted = np.zeros(grey.shape, bool)
        counted[tile.inner_of_outer] = ~holes[tile.inner_of_outer]
        if counted.any():
            grey[holes] = 0
            guide = gaussian(grey.clip(-10, 10), 0.7, 2.5)
            yield DescribedTile(tile, _at_two_scales(description), guide, counted)


def follow_edges(shares: np.ndarray, guide: np.ndarray, step: int, sigma: float) -> np.ndarray:
    """Smooth the probabilities of every ``step``-th pixel, and enlarge them, along the edges."""
    smooth = np.empty((len(shares), *guide.shape), np.float32)
    smooth[1:] = guided_filter(shares[1:], guide, sigma, EDGE_VARIANCE, step)
    smooth[0] = 1 - smooth[1:].sum(axis=0)
    np.maximum(smooth, 0, out=smooth)
    smooth /= smooth.sum(axis=0)
    return smooth


def _at_two_scales(description: Description) -> FeatureMaps:
    """Return a tile's maps. If none is coarse, add their means over a wider area."""
    maps = description.maps().filled()
    if maps.steps.max() > description.stride:
        return maps
    wider = (FeatureMap(halve_planes(halve_planes(one.values)), 4 * one.step) for one in maps.maps)
    return maps.extended(list(wider))
