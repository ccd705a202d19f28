"""Support points: the extrema and saddles that envelopes rest on (Pan and Tang, section III)."""

from typing import Any, NamedTuple

import numpy as np

from .._checks import check_choice, check_integer
from .._input.images import Picture, as_picture
from .._operators.borders import mirror
from .._operators.jit import inline, kernel
from .._prepare.wild_pixels import tame_picture
from ._scratch import Scratch

MIN_SIZE = 5  # A narrower stack of modes would read as a colour image.
MAX_WINDOW_RADIUS = 64

# What a pixel is. A flat top is below no neighbour and above at least one.
MAXIMUM, MINIMUM, _SADDLE, _FLAT_TOP, _FLAT_BOTTOM = 1, 2, 4, 8, 16

_MIN_EXTREMA = 2  # Of each kind and off the border, for there to be an oscillation.
_FLAT_PER_STRICT = 16  # Strict extrema are too few where flat ones outnumber them this much.
# Glints in photographs widened the range up to 2 times, which did no harm. Hot pixels that widened
# it 4 times cost 30 points of accuracy.
_WILD_RANGE = 2.5


class Rule(NamedTuple):
    """How support points are chosen."""

    saddles: str | None
    saddle_radius: int
    extrema_radius: int


def check_rule(saddles: Any, saddle_radius: Any, extrema_radius: Any) -> Rule:
    """Check the parameters that choose support points."""
    check_choice("saddles", saddles, ("hessian", "directional", None))
    return Rule(
        saddles,
        check_integer("saddle_radius", saddle_radius, 1, MAX_WINDOW_RADIUS),
        check_integer("extrema_radius", extrema_radius, 1, MAX_WINDOW_RADIUS),
    )


def support_points(
    image: Any, *, saddles: str | None = "hessian", saddle_radius: int = 2, extrema_radius: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Find the pixels that the first sift's two envelopes pass through.

    An extremum is strictly beyond every other pixel of its window. Where those are scarce, as in
    stripes and in clipped or enlarged images, flat peaks and ridges count too.

    Parameters
    ----------
    image : array, Pillow image or path
        A grey or colour image.
    saddles, saddle_radius, extrema_radius
        As in `BEMDDecomposer`.

    Returns
    -------
    maxima, minima : ndarray of bool, shape (H, W)
        Each with the saddles that were voted into it.

    Examples
    --------
    >>> from skimage.data import gravel
    >>> from skltexture import support_points
    >>> maxima, minima = support_points(gravel())
    >>> strict_maxima, _ = support_points(gravel(), saddles=None)
    >>> print(maxima.sum() > strict_maxima.sum(), (maxima & minima).any())
    True False
    """
    rule = check_rule(saddles, saddle_radius, extrema_radius)
    picture = without_wild_pixels(as_picture(image))
    plane = picture.only_plane()
    picture.require_size(MIN_SIZE)
    marks, _ = mark_support(plane.astype(float), rule, tie_and_range(picture)[0], Scratch())
    return marks == MAXIMUM, marks == MINIMUM


def without_wild_pixels(picture: Picture) -> Picture:
    """Replace a few pixels by their neighbours' median, if they would swamp the envelopes."""
    tamed = tame_picture(picture)
    if tamed is picture or tie_and_range(picture)[1] <= _WILD_RANGE * tie_and_range(tamed)[1]:
        return picture
    return tamed


def tie_and_range(picture: Picture) -> tuple[float, float]:
    """Return the difference below which two values are equal, and the range of the values.

    The tie is wide enough that the same picture in another dtype has the same support points.
    """
    low, high = (float(end.reduce(picture.planes, axis=None)) for end in (np.fmin, np.fmax))
    precision = float(np.finfo(picture.planes.dtype).eps) if picture.dtype.kind == "f" else 0.0
    return max(32 * 2.0**-23 * (high - low), 4 * precision * max(-low, high)), high - low


def mark_support(
    plane: np.ndarray, rule: Rule, tie: float, scratch: Scratch
) -> tuple[np.ndarray, bool]:
    """Mark pixels as MAXIMUM, MINIMUM or 0, and say whether there are enough extrema to sift."""
    kinds = np.empty(plane.shape, np.uint8)
    _classify(mirror(plane, 1, scratch.named("padded")), tie, rule.saddles == "directional", kinds)
    for strict, flat, sign in (MAXIMUM, _FLAT_TOP, 1), (MINIMUM, _FLAT_BOTTOM, -1):
        if _count_inside(kinds, flat) > _FLAT_PER_STRICT * _count_inside(kinds, strict):
            _promote_flat_peaks(plane, sign, tie, flat, strict, kinds)
        if rule.extrema_radius > 1:
            _demote_lesser_peaks(plane, sign, tie, rule.extrema_radius, strict, kinds)
    is_enough = min(_count_inside(kinds, MAXIMUM), _count_inside(kinds, MINIMUM)) >= _MIN_EXTREMA
    marks = kinds & (MAXIMUM | MINIMUM)
    if rule.saddles is not None:
        _vote(kinds, rule.saddle_radius, marks)
    return marks, is_enough


@inline
def _flag(condition: bool, bit: int) -> np.uint8:
    return np.uint8(bit if condition else 0)


@kernel
def _classify(padded: np.ndarray, tie: float, directional: bool, kinds: np.ndarray) -> None:
    """Compare each pixel with its 3 x 3 window. One that touches a NaN is nothing."""
    for y in range(kinds.shape[0]):
        above, level, below, row = padded[y], padded[y + 1], padded[y + 2], kinds[y]
        for x in range(len(row)):
            center = level[x + 1]
            west = level[x] - center
            east = level[x + 2] - center
            north = above[x + 1] - center
            south = below[x + 1] - center
            northwest = above[x] - center
            southeast = below[x + 2] - center
            northeast = above[x + 2] - center
            southwest = below[x] - center

            # The higher and the lower neighbour on each of the four lines through the pixel.
            tops = (
                max(west, east),
                max(north, south),
                max(northwest, southeast),
                max(northeast, southwest),
            )
            bottoms = (
                min(west, east),
                min(north, south),
                min(northwest, southeast),
                min(northeast, southwest),
            )
            highest = max(max(tops[0], tops[1]), max(tops[2], tops[3]))
            lowest = min(min(bottoms[0], bottoms[1]), min(bottoms[2], bottoms[3]))

            uxx = west + east
            uyy = north + south
            uxy = (northwest + southeast - northeast - southwest) / 4
            determinant = uxx * uyy - uxy * uxy  # Equation 3.
            if directional:
                is_saddle = (min(min(tops[0], tops[1]), min(tops[2], tops[3])) < -tie) & (
                    max(max(bottoms[0], bottoms[1]), max(bottoms[2], bottoms[3])) > tie
                )
            else:
                is_saddle = determinant < -4 * tie * (abs(uxx) + abs(uyy) + abs(uxy) + tie)

            kind = (
                _flag(highest < -tie, MAXIMUM)
                | _flag(lowest > tie, MINIMUM)
                | _flag(is_saddle, _SADDLE)
                | _flag((abs(highest) <= tie) & (lowest < -tie), _FLAT_TOP)
                | _flag((abs(lowest) <= tie) & (highest > tie), _FLAT_BOTTOM)
            )
            row[x] = kind if determinant == determinant else np.uint8(0)


@kernel
def _count_inside(kinds: np.ndarray, kind: int) -> int:
    """Count the pixels of a kind, but not on the border, where even a ramp has extrema."""
    total = 0
    bit = np.uint8(kind)
    for y in range(1, kinds.shape[0] - 1):
        row = kinds[y, 1:]
        count = np.uint16(0)
        for x in range(len(row) - 1):
            count = np.uint16(count + np.uint16(np.uint8(row[x] & bit) != 0))
        total += int(count)
    return total


@kernel
def _promote_flat_peaks(
    plane: np.ndarray, sign: int, tie: float, flat: int, strict: int, kinds: np.ndarray
) -> None:
    """Make extrema of the flat pixels whose level falls away at both ends of a row or a column.

    The treads of a staircase, such as a ramp stored as integers, fall away at one end only.
    """
    height, width = plane.shape
    rose_at = np.full(width, -1)  # Where each column's current level began, if it began by rising.
    for y in range(height):
        rose_in_row_at = -1
        for x in range(width):
            across = sign * (plane[y, x] - plane[y, max(x - 1, 0)])
            if not abs(across) <= tie:
                if across < 0 and rose_in_row_at >= 0:
                    for inside in range(rose_in_row_at, x):
                        kinds[y, inside] |= _flag(kinds[y, inside] & flat, strict)
                rose_in_row_at = x if across > 0 else -1
            down = sign * (plane[y, x] - plane[max(y - 1, 0), x])
            if not abs(down) <= tie:
                if down < 0 and rose_at[x] >= 0:
                    for inside in range(rose_at[x], y):
                        kinds[inside, x] |= _flag(kinds[inside, x] & flat, strict)
                rose_at[x] = y if down > 0 else -1


@kernel
def _demote_lesser_peaks(
    plane: np.ndarray, sign: int, tie: float, radius: int, strict: int, kinds: np.ndarray
) -> None:
    """Unmark the 3 x 3 extrema that do not rule their whole window (equation 4)."""
    height, width = plane.shape
    for y in range(height):
        for x in range(width):
            if not kinds[y, x] & strict:
                continue
            lead = -tie if kinds[y, x] & (_FLAT_TOP | _FLAT_BOTTOM) else tie
            rivals = 0
            for row in range(max(y - radius, 0), min(y + radius + 1, height)):
                for column in range(max(x - radius, 0), min(x + radius + 1, width)):
                    is_beaten = sign * (plane[y, x] - plane[row, column]) > lead
                    rivals += (not is_beaten) & ((row != y) | (column != x))
                if rivals:
                    kinds[y, x] ^= strict
                    break


@inline
def _ballot(kind: np.uint8) -> np.int16:
    return np.int16((kind & MAXIMUM) - (kind & MINIMUM) // MINIMUM)


@kernel
def _vote(kinds: np.ndarray, radius: int, marks: np.ndarray) -> None:
    """Give each saddle to the kind of extremum that is commoner in its window (equation 5)."""
    height, width = kinds.shape
    padded = np.zeros(width + 2 * radius, np.int16)  # Maxima less minima, in the window's rows.
    columns = padded[radius:]
    votes = np.empty(width, np.int16)
    for y in range(-radius, height):
        if y + radius < height:
            for x in range(width):
                columns[x] += _ballot(kinds[y + radius, x])
        if y - radius > 0:
            for x in range(width):
                columns[x] -= _ballot(kinds[y - radius - 1, x])
        if y < 0:
            continue
        votes.fill(0)
        for shift in range(2 * radius + 1):
            shifted = padded[shift:]
            for x in range(width):
                votes[x] += shifted[x]
        for x in range(width):
            is_saddle = np.uint8(kinds[y, x] & (_SADDLE | MAXIMUM | MINIMUM)) == _SADDLE
            side = _flag(votes[x] > 0, MAXIMUM) | _flag(votes[x] < 0, MINIMUM)
            marks[y, x] |= side if is_saddle else np.uint8(0)
