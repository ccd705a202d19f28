"""Finding what lies over the surface: boxes and bars, ink, and glare."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from .._operators.holes import bounding_box
from .._operators.jit import inline, kernel
from .levels import Levels, Region

_MAX_MARKS = 8  # More than this many are the surface's own pattern.
_MAX_GLARES = 3
_MAX_COVER = 0.3  # Of the picture.
_MARGIN = 3  # Pixels left out around ink, for its soft edge, its outline and JPEG's ripples.
_MIN_RUN = 6  # The narrowest box.
_MIN_BOX = 48  # Pixels.
_MIN_INK = 8
_GROUND = 0.55  # Of the way from the median to the ink. A neighbour under this makes a cliff.
_PALER = 0.2  # Pixels within this share below the ink are its halo.
_STROKES = 40  # Squared perimeter over area. A square has 16 and a disc 20.
_ROUND = 150  # The same, for glare, whose rim the texture frays.
_HALO = 0.3  # The reach of soft glare beyond its saturated core, in the core's widths.
_GRID = 32  # Cells a side, in which ink is tallied. Letters in touching cells make one mark.
_TOUCHING = np.ones((3, 3), bool)


def find_boxes(plane: np.ndarray, levels: Levels) -> list[Region]:
    """Find upright rectangles, of any grey, whose outline is of one value and stands out."""
    if not levels.step > 0:
        return []
    boxes = np.empty((_MAX_MARKS + 1, 4), np.intp)
    boxes = boxes[: _boxes(plane, levels.step / 5, boxes)]
    area = ((boxes[:, 1] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 2])).sum()
    if len(boxes) > _MAX_MARKS or area > _MAX_COVER * plane.size:
        return []
    regions = [Region(*_widened(box, 2)) for box in boxes]
    for top, bottom, left, right in boxes:
        value = plane[top, left]
        if right - left >= 4 * (bottom - top) and not levels.low < value < levels.high:
            # A scale bar's length is written beside it, in the same ink.
            window = _widened(np.array([top, bottom, left, right]), (right - left) // 3)
            ink = abs(plane[window] - value) <= 0.1 * abs(value - levels.median)
            if ink.mean() <= _MAX_COVER:
                regions.append(Region(*window, _dilate(ink, _MARGIN)))
    return regions


def find_ink(plane: np.ndarray, levels: Levels, sign: int) -> Iterator[Region]:
    """Find text, rules and boxes among the brightest pixels (sign 1) or the darkest (sign -1).

    Ink is of one value, which the surface seldom reaches, and falls to the surface in one pixel.
    """
    extreme = _extreme(plane, sign)
    rise = extreme - levels.median
    if not abs(rise) > 1.5 * levels.step:
        return
    usual = ((levels.high if sign > 0 else levels.low) - levels.median) / rise
    # In the chroma of a grey picture there is nothing but ink, however far JPEG has smeared it.
    is_alone = levels.step == levels.spread == 0
    floor = _GROUND if is_alone else min(max((1 + usual) / 2, 0.75), 0.92)
    spots = _Spots(plane, levels.median, extreme, floor)
    is_sharp = spots.cliffs >= 0.5 * spots.edges
    # A thin scratch is as sharp as text, but it is neither of one value, nor black or white.
    is_pure = abs(extreme) <= 0.1 * abs(levels.median) or _is_white(extreme)
    is_sharp &= is_pure | (spots.exact >= 0.6 * spots.areas)
    # A real peak has many more pixels a little below its top than at it.
    most_halo = np.where(spots.cliffs >= 0.7 * spots.edges, 2.5, 1) * spots.areas
    is_sharp &= (spots.exact >= 0.25 * spots.areas) | (spots.halos.sum() <= most_halo)
    is_sharp = (is_sharp | is_alone) & (spots.areas >= _MIN_INK)
    if not 0 < is_sharp.sum() <= _MAX_MARKS:
        return
    is_rare = spots.areas[is_sharp].sum() >= 0.6 * spots.areas.sum()
    is_rare &= np.count_nonzero(spots.labels) <= _MAX_COVER * spots.labels.size
    for index in np.flatnonzero(is_sharp):
        window, shares, ink = spots.cut(index, spots.cell)
        area = spots.areas[index]
        edges = spots.edges[index]
        is_strokes = area <= max(1.5, spots.cell / 5) * edges and edges**2 >= _STROKES * area
        if (box := _as_box(ink)) is not None:
            yield Region(*window, _dilate(box, _MARGIN))
        elif is_rare and is_strokes and area >= 2 * _MIN_INK:
            # Thin strokes nearby never reach the ink's full value.
            palest = 0.05 if is_alone else max(_GROUND, min(usual, floor))
            ink |= _dilate(ink, spots.cell) & (shares > palest)
            yield Region(*window, _dilate(ink, _MARGIN))


def find_glare(plane: np.ndarray, levels: Levels) -> Iterator[Region]:
    """Find a few round spots that hold nearly all the saturated pixels, and their halos."""
    extreme = _extreme(plane, 1)
    if not extreme - levels.median > levels.step > 0:
        return
    spots = _Spots(plane, levels.median, extreme, 1)
    is_round = (spots.areas >= max(_MIN_BOX, 0.002 * plane.size)) & (
        spots.edges**2 <= _ROUND * spots.areas
    )
    burnt = spots.areas[is_round].sum()
    if not (0.7 * spots.areas.sum() <= burnt <= _MAX_COVER * plane.size):
        return
    for index in np.flatnonzero(is_round) if is_round.sum() <= _MAX_GLARES else ():
        is_sharp = spots.cliffs[index] >= 0.5 * spots.edges[index]
        margin = _MARGIN if is_sharp else int(_HALO * math.sqrt(spots.areas[index]))
        window, _, ink = spots.cut(index, margin)
        sides = [np.count_nonzero(ink.any(axis)) for axis in (0, 1)]
        if max(sides) <= 2.5 * min(sides) and spots.areas[index] >= 0.5 * math.prod(sides):
            yield Region(*window, _dilate(ink, margin))


class _Spots:
    """The pixels at least ``floor`` of the way from the median to an extreme, grouped by cells.

    Each tally has a number for each group. Only the grid of cells is labelled, so that a large
    picture costs no memory.
    """

    def __init__(self, plane: np.ndarray, median: float, extreme: float, floor: float) -> None:
        self.plane = plane
        self.median = median
        self.rise = extreme - median
        self.floor = floor
        self.cell = max(math.isqrt(plane.size) // _GRID, 8)
        tallies = _tally(plane, median, extreme, float(floor), self.cell)
        self.labels, _ = ndimage.label(tallies[0], _TOUCHING)
        sums = [np.bincount(self.labels.ravel(), tally.ravel()) for tally in tallies]
        self.areas, self.exact, self.edges, self.cliffs = (tally[1:] for tally in sums[:4])
        self.halos = sums[4]

    def cut(
        self, index: np.integer, margin: int
    ) -> tuple[tuple[slice, slice], np.ndarray, np.ndarray]:
        """Return a window around a group, its pixels as shares of the rise, and the group's own."""
        is_member = self.labels == index + 1
        rows, columns = bounding_box(is_member)
        box = self.cell * np.array([rows.start, rows.stop, columns.start, columns.stop])
        window = _widened(box, margin)
        shares = (self.plane[window] - self.median) / self.rise
        down = np.arange(self.plane.shape[0])[window[0]] // self.cell
        across = np.arange(self.plane.shape[1])[window[1]] // self.cell
        return window, shares, is_member[np.ix_(down, across)] & (shares >= self.floor - 1e-5)


def _is_white(value: float) -> bool:
    """Say whether a value is at the top of some bit depth, or of floats up to 1."""
    return any(0.94 <= value / 2**bits <= 1.01 for bits in (0, 8, 10, 12, 14, 16))


def _extreme(plane: np.ndarray, sign: int) -> float:
    return float((np.fmax if sign > 0 else np.fmin).reduce(plane, axis=None))


def _widened(box: np.ndarray, margin: int) -> tuple[slice, slice]:
    top, bottom, left, right = box
    return slice(max(top - margin, 0), bottom + margin), slice(
        max(left - margin, 0), right + margin
    )


def _dilate(mask: np.ndarray, margin: int) -> np.ndarray:
    return ndimage.maximum_filter(mask, 2 * margin + 1)


def _as_box(ink: np.ndarray) -> np.ndarray | None:
    """Return the rectangle that some ink outlines, filled, or None if it outlines none."""
    row_counts, column_counts = ink.sum(axis=1), ink.sum(axis=0)
    rows = np.flatnonzero(row_counts >= 0.7 * row_counts.max())
    columns = np.flatnonzero(column_counts >= 0.7 * column_counts.max())
    box = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    inside = ink[box]
    outline = np.concatenate([inside[0], inside[-1], inside[:, 0], inside[:, -1]])
    if inside.size < _MIN_BOX or outline.mean() < 0.9 or inside.sum() < 0.93 * ink.sum():
        return None
    filled = ink.copy()
    filled[box] = True
    return filled


@kernel
def _tally(plane: np.ndarray, median: float, extreme: float, floor: float, cell: int) -> np.ndarray:
    """Count by cell: ink, ink at the very extreme, its edges, their cliffs, and paler pixels."""
    height, width = plane.shape
    tallies = np.zeros((5, -(-height // cell), -(-width // cell)), np.intp)
    gain = 1 / (extreme - median)
    floor -= 1e-6  # For rounding.
    for y in range(height):
        for x in range(width):
            share = (plane[y, x] - median) * gain
            if not share >= floor - _PALER:
                continue
            tally = tallies[:, y // cell, x // cell]
            if share < floor:
                tally[4] += 1
                continue
            tally[0] += 1
            tally[1] += plane[y, x] == extreme
            for down, across in (0, 1), (1, 0), (0, -1), (-1, 0):
                beside = (_at(plane, y + down, x + across) - median) * gain
                tally[2] += beside < floor
                tally[3] += beside < _GROUND
    return tallies


@inline
def _at(plane: np.ndarray, y: int, x: int) -> float:
    """Return a pixel, or NaN past the border."""
    return plane[y, x] if 0 <= y < plane.shape[0] and 0 <= x < plane.shape[1] else np.nan


@kernel
def _boxes(plane: np.ndarray, jump: float, boxes: np.ndarray) -> int:
    """List boxes as (top, bottom, left, right), until ``boxes`` is full. Return their number."""
    height, width = plane.shape
    count = 0
    for top in range(height - 1):
        left = 0
        for right in range(1, width + 1):
            # A run of one value, in this row and in the next, may be the top of a box.
            value = plane[top, left]
            is_tall = plane[top + 1, left] == value
            if is_tall and right < width and plane[top, right] == value == plane[top + 1, right]:
                continue
            if right - left >= _MIN_RUN and count < len(boxes):
                bottom = _box_bottom(plane, top, left, right, jump)
                if (bottom - top) * (right - left) >= _MIN_BOX:
                    boxes[count, 0] = top
                    boxes[count, 1] = bottom
                    boxes[count, 2] = left
                    boxes[count, 3] = right
                    count += 1
            left = right
    return count


@kernel
def _box_bottom(plane: np.ndarray, top: int, left: int, right: int, jump: float) -> int:
    """Return where the box under a run ends, or ``top`` if there is none."""
    value = plane[top, left]
    if _share_near(plane, top - 1, left, 0, 1, right - left, value, 0.0) > 0.5:
        return top
    bottom = top + 2
    while _at(plane, bottom, left) == value == _at(plane, bottom, right - 1):
        bottom += 1
    if _share_near(plane, bottom - 1, left, 0, 1, right - left, value, 0.0) < 1:
        return top
    # A clipped patch of the surface is ragged. A box stands out, past a ring that may be a blend.
    for out, gap, most in (1, 0.0, 0.15), (2, jump, 0.4):
        above = _share_near(plane, top - out, left, 0, 1, right - left, value, gap)
        below = _share_near(plane, bottom - 1 + out, left, 0, 1, right - left, value, gap)
        before = _share_near(plane, top, left - out, 1, 0, bottom - top, value, gap)
        after = _share_near(plane, top, right - 1 + out, 1, 0, bottom - top, value, gap)
        near = (above + below) * (right - left) + (before + after) * (bottom - top)
        if near > most * 2 * (right - left + bottom - top):
            return top
    return bottom


@kernel
def _share_near(
    plane: np.ndarray, y: int, x: int, down: int, across: int, length: int, value: float, gap: float
) -> float:
    """Return the share of a line's pixels that lie within a gap of a value."""
    count = 0
    for index in range(length):
        count += abs(_at(plane, y + index * down, x + index * across) - value) <= gap
    return count / length
