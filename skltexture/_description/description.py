"""What an estimator learns from: the description of one tile, and the tiler that makes those."""

import functools
import math
from typing import NamedTuple

import numpy as np

from .._columns import Column
from .._input.images import Picture
from .._operators.counting import FeatureMap
from .._operators.tiling import TILE_SIDE, Box, Tile, in_steps, split, widen_at_holes
from .._operators.windows import Windows, centered_spans
from .branches import Branch, Layer
from .maps import FeatureMaps

_NUMBERS_PER_TILE = 2**22


class Description(NamedTuple):
    """What some descriptors say of one tile of an image, in whichever form is asked for.

    Each method does its work anew, or reads the cache. What it returns holds no image, and can be
    kept for as many fits as are needed.
    """

    branches: list[Branch]
    columns: list[Column]
    shape: tuple[int, ...]  # Of the image.
    tile: Tile
    window: int
    stride: int

    @property
    def cells(self) -> Box:
        """Where `grid` lies in the grid of the whole image."""
        return in_steps(self.tile.inner, self.stride)

    def layers(self) -> list[Layer]:
        """Return the descriptors' maps of the whole image, before any pooling."""
        return [layer for branch in self.branches for layer in branch.layers()]

    def grid(self) -> np.ndarray:
        """Return the features ``(h, w, d)`` of the windows around the inner box's cells."""
        rows, columns = (
            centered_spans(length, self.window, self.stride, self.stride // 2)[cells]
            for length, cells in zip(self.shape, self.cells, strict=True)
        )
        maps = self._pooled(Windows(rows, columns), False)
        grids = [one.values.transpose(1, 2, 0) for one in maps]
        if len(grids) == 1:
            return grids[0]
        grid = np.concatenate(grids, axis=2)
        grid[functools.reduce(np.logical_or, [np.isnan(one[..., 0]) for one in grids])] = np.nan
        return grid

    def maps(self) -> FeatureMaps:
        """Return maps of the outer box, whose first samples lie on its first pixel.

        A descriptor's own feature maps come as they are. The rest is pooled in windows.
        """
        shape = tuple(span.stop - span.start for span in self.tile.outer)
        rows, columns = (
            span.start + centered_spans(length, self.window, self.stride, 0)
            for span, length in zip(self.tile.outer, shape, strict=True)
        )
        maps = self._pooled(Windows(rows, columns), True)
        maps = [one._replace(values=np.ascontiguousarray(one.values)) for one in maps]
        return FeatureMaps(maps, self.columns, shape)

    def _pooled(self, windows: Windows, keep_maps: bool) -> list[FeatureMap]:
        arguments = self.tile.outer, windows, self.stride, keep_maps
        return [one for branch in self.branches for one in branch.pooled(*arguments)]


def describe(
    branches: list[Branch],
    columns: list[Column],
    picture: Picture,
    window: int,
    stride: int,
    margin: int = 0,
    side: int | None = None,
) -> list[Description]:
    """Divide an image into tiles, which give the features that it would have in one piece.

    Those are also right for ``margin`` pixels around each inner box, which is up to about ``side``
    pixels a side.
    """
    shape = picture.planes.shape[1:]
    own_reach = max(branch.reach or 0 for branch in branches)
    reach = own_reach + margin + window // 2 + stride
    alignment = math.lcm(stride, *(branch.alignment for branch in branches))
    cells_per_side = math.isqrt(_NUMBERS_PER_TILE // len(columns))
    side = side or max(min(TILE_SIDE, cells_per_side * stride), 4 * reach)
    tiles = split(shape, reach, alignment, side)
    if picture.has_holes:  # A hole is filled from up to sqrt(2) reaches away.
        tiles = [widen_at_holes(tile, picture, own_reach * 3 // 2 + 1, alignment) for tile in tiles]
    for branch in branches:
        branch.is_tiled = len(tiles) > 1
    return [Description(branches, columns, shape, tile, window, stride) for tile in tiles]
