"""Working through a large image in tiles that overlap by the reach of the work."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._input.images import Picture

Box = tuple[slice, slice]  # Rows and columns.

TILE_SIDE = 1024  # A few float planes of this size stay in the last-level cache.


class Tile(NamedTuple):
    """The pixels that a tile answers for, and those that it needs. Both are in the image."""

    inner: Box
    outer: Box

    @property
    def inner_of_outer(self) -> Box:
        """Where the inner pixels lie in an array of the outer ones."""
        rows, columns = (
            slice(inner.start - outer.start, inner.stop - outer.start)
            for inner, outer in zip(self.inner, self.outer, strict=True)
        )
        return rows, columns


def split(
    shape: tuple[int, ...], reach: int, alignment: int = 1, side: int = TILE_SIDE
) -> list[Tile]:
    """Cover an image with tiles of up to about ``side`` inner pixels a side, in reading order.

    Both boxes of a tile start at multiples of ``alignment``.
    """
    down, across = (_spans(length, reach, alignment, side) for length in shape)
    return [Tile(*zip(*pair, strict=True)) for pair in itertools.product(down, across)]


def tiles(
    picture: Picture, reach: int, alignment: int = 1, side: int = TILE_SIDE
) -> Iterator[tuple[Tile, Picture]]:
    """Yield the tiles that have data in their inner box, each with the pixels of its outer one."""
    for tile in split(picture.planes.shape[1:], reach, alignment, side):
        if not (picture.has_holes and np.isnan(picture.planes[:, *tile.inner]).any(axis=0).all()):
            yield tile, crop(picture, tile.outer)


def widen_at_holes(tile: Tile, picture: Picture, extra: int, alignment: int) -> Tile:
    """Give a tile more pixels around it if it needs some that have no data."""
    if not np.isnan(picture.planes[:, *tile.outer]).any():
        return tile
    rows, columns = (
        slice(max(span.start - extra, 0) // alignment * alignment, min(span.stop + extra, length))
        for span, length in zip(tile.outer, picture.planes.shape[1:], strict=True)
    )
    return Tile(tile.inner, (rows, columns))


def crop(picture: Picture, box: Box) -> Picture:
    """Return a part of a picture."""
    planes = picture.planes[..., *box]
    if planes.shape == picture.planes.shape:
        return picture
    planes = planes.copy()
    return picture._replace(
        planes=planes,
        rgb=None if picture.rgb is None else picture.rgb[box],
        has_holes=picture.has_holes and bool((planes != planes).any()),
    )


def central_part(picture: Picture, side: int) -> Picture:
    """Return about ``side`` pixels a side from the middle of a picture, or where it has most."""
    shape = picture.planes.shape[1:]
    starts = [max(length - side, 0) // 2 for length in shape]
    boxes = [(slice(starts[0], starts[0] + side), slice(starts[1], starts[1] + side))]
    if picture.has_holes:
        boxes += [tile.inner for tile in split(shape, 0, 1, side)]
    return crop(picture, max(boxes, key=lambda box: np.isfinite(picture.planes[0][box]).sum()))


def in_steps(box: Box, step: int) -> Box:
    """Return the cells, of ``step`` pixels a side, that a box of pixels touches."""
    rows, columns = (slice(span.start // step, -(-span.stop // step)) for span in box)
    return rows, columns


def _spans(length: int, reach: int, alignment: int, side: int) -> list[tuple[slice, slice]]:
    """Divide one axis evenly, so that no tile is a sliver."""
    count = -(-length // side) if length > side + 2 * reach else 1
    starts = sorted({length * index // count // alignment * alignment for index in range(count)})
    return [
        (
            slice(start, stop),
            slice(max(start - reach, 0) // alignment * alignment, min(stop + reach, length)),
        )
        for start, stop in itertools.pairwise([*starts, length])
    ]
