"""Wild pixels: the few hot or dead ones that would otherwise decide an image's range.

A descriptor replaces them, with `tame`. A preparation leaves them out, with the two finders.
"""

import numpy as np

from .._input.images import Picture
from .._operators.jit import kernel
from .levels import Levels, Region

# A gap in the values makes the pixels past it wild if it is this share of the range of the rest.
# Optics blur real detail over several pixels, which fills such gaps in.
_GAP = 0.5
_MOST_WILD = 0.01  # More pixels than this share are part of the picture.
_FEWEST_LEVELS = 8  # A gap of fewer grey levels is chance in an image that has few.
# On four sets of photographs, these found about 9 in 10 planted pixels, and 1 in 300 clean images.
_STUCK_GAP = 0.08  # From all other pixels, as a share of the range.
_STUCK_JUMP = 0.25  # From the median neighbour, likewise.
_STUCK_NEAREST = 0.75  # From the nearest neighbour, as a share of that jump.
_N_SAMPLES = 256
_N_TRIMMED = 8  # At each end of the sample, to leave a core without wild pixels.
_N_BINS = 32

_MAX_WILD = 0.03  # Of all pixels.
_MAX_FAR = 0.002  # The same, for far values that differ from one another.
_FAR = 15  # In interquartile ranges.


def tame(plane: np.ndarray) -> np.ndarray:
    """Give wild pixels their neighbours' median. A plane that has none is returned as it is."""
    pixels = plane.ravel()
    low, high, may_have_gap = _screen(pixels)
    if not may_have_gap:
        return plane
    above = np.unique(np.append(pixels[pixels > high], high)).astype(float)
    below = -np.unique(np.append(pixels[pixels < low], low)).astype(float)[::-1]
    sample = np.unique(pixels[:: 1 + len(pixels) // 1024])
    level = np.fmin.reduce(np.diff(sample), initial=high - low)
    for _ in range(3):  # Each end that grows lets the other cross wider gaps.
        high = _last_before_gap(above, low, _FEWEST_LEVELS * level)
        low = -_last_before_gap(below, -high, _FEWEST_LEVELS * level)
    if high == above[-1] and low == -below[-1]:
        return plane
    wild = np.flatnonzero((pixels < low) | (pixels > high))
    if not _are_few(wild, pixels):
        return plane
    tamed = plane.clip(low, high)
    tamed.flat[wild] = np.nanmedian(_around(tamed, wild), axis=0)
    return tamed


def range_without_stuck_pixels(plane: np.ndarray) -> list[float]:
    """Return the lowest and the highest value, but for lone pixels that are stuck at either.

    Those may lie too near the rest for `tame`, and still move every one of a set of equal bins.
    """
    pixels = plane.ravel()
    low = np.fmin.reduce(pixels)
    high = np.fmax.reduce(pixels)
    span = float(high) - float(low)
    ends = [float(low), float(high)]
    gap = pixels.dtype.type(_STUCK_GAP * span)
    for index, n_near in enumerate(_count_near_ends(pixels, low, high, gap)):
        if n_near == 0 and span > 0 and _are_stuck(plane, ends[index], span):
            ends[index] = float((np.fmin, np.fmax)[index].reduce(pixels[pixels != ends[index]]))
    return ends


def tame_picture(picture: Picture) -> Picture:
    """Apply `tame` to each plane. A picture that has no wild pixels is returned as it is."""
    planes = picture.planes
    for index in range(len(planes)):
        plane = planes[index]
        if (tamed := tame(plane)) is not plane:
            planes = planes.copy() if planes is picture.planes else planes
            planes[index] = tamed
    return picture if planes is picture.planes else picture._replace(planes=planes)


def find_far_values(plane: np.ndarray, levels: Levels) -> list[Region]:
    """Find values far beyond a gap: a few of any kind, or any number of one code, such as -9999."""
    unit = max(levels.step, levels.spread)
    far = max(_FAR * unit, abs(levels.median))
    if not unit > 0:
        return []
    regions = []
    for sign, pick, is_past in (1, np.fmax, np.greater), (-1, np.fmin, np.less):
        extreme = float(pick.reduce(plane, axis=None))
        if not sign * (extreme - levels.median) > far:
            continue
        is_far = is_past(plane, levels.median + sign * far)
        count = np.count_nonzero(is_far)
        # A real spot has a skirt of values on the way up.
        n_between = np.count_nonzero(is_past(plane, levels.median + sign * far / 3)) - count
        is_code = np.count_nonzero(plane == extreme) == count
        if n_between <= count / 4 and (is_code or count <= _MAX_FAR * plane.size):
            regions.append(Region(slice(None), slice(None), is_far))
    return regions


def find_wild_pixels(plane: np.ndarray, levels: Levels) -> list[Region]:
    """Find pixels, alone or in pairs, that lie far from their neighbours and from the usual."""
    if not levels.step > 0:
        return []
    jump = max(4 * levels.step, 1.5 * levels.spread)
    places = np.empty(int(_MAX_WILD * plane.size) + 1, np.intp)
    count = _wild_pixels(plane, levels.median, jump, places)
    if not 0 < count < len(places):
        return []
    return [Region(*np.divmod(places[:count], plane.shape[1]))]


def _are_stuck(plane: np.ndarray, value: float, span: float) -> bool:
    """Say whether the pixels of one value are few and alone. A real glint lights its neighbours."""
    positions = np.flatnonzero(plane == value)
    if not _are_few(positions, plane):
        return False
    jumps = np.sort(abs(_around(plane, positions) - value), axis=0)  # The pixel itself comes first.
    is_alone = (jumps[5] > _STUCK_JUMP * span) & (jumps[1] > _STUCK_NEAREST * jumps[5])
    return bool(is_alone.mean() >= 0.5)


def _around(plane: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return the ``(9, n)`` pixels on and around flat positions, mirrored at the border."""
    rows, columns = np.divmod(positions, plane.shape[1])
    down, across = np.indices((3, 3)).reshape(2, 9, 1)
    mirrored = [np.pad(np.arange(length), 1, "reflect") for length in plane.shape]
    return plane[mirrored[0][rows + down], mirrored[1][columns + across]]


def _are_few(chosen: np.ndarray, pixels: np.ndarray) -> bool:
    return len(chosen) <= max(_MOST_WILD * int(np.count_nonzero(pixels == pixels)), 1)


@kernel
def _count_near_ends(pixels: np.ndarray, low: float, high: float, gap: float) -> tuple[int, int]:
    """Count the pixels that are within a gap of each end, and not on it."""
    n_low = n_high = 0
    for index in range(len(pixels)):
        n_low += (pixels[index] > low) & (pixels[index] < low + gap)
        n_high += (pixels[index] < high) & (pixels[index] > high - gap)
    return n_low, n_high


def _last_before_gap(tail: np.ndarray, other_end: float, smallest_gap: float) -> float:
    """Follow ascending values up to the first gap that is wide beside the range so far."""
    is_gap = np.diff(tail) > np.maximum(_GAP * (tail[:-1] - other_end), smallest_gap)
    return float(tail[is_gap.argmax()] if is_gap.any() else tail[-1])


@kernel
def _screen(pixels: np.ndarray) -> tuple[float, float, bool]:
    """Return the range of the core of the values, and whether any gap may lie outside it."""
    lowest = np.full(_N_TRIMMED, np.inf)
    highest = np.full(_N_TRIMMED, -np.inf)
    for index in range(_N_SAMPLES):  # No texture repeats in steps of the golden ratio.
        position = (index * 40503 & 0xFFFF) * len(pixels) >> 16
        small = large = np.float64(pixels[position])
        for rank in range(_N_TRIMMED if small < lowest[-1] or large > highest[-1] else 0):
            lowest[rank], small = min(lowest[rank], small), max(lowest[rank], small)
            highest[rank], large = max(highest[rank], large), min(highest[rank], large)
    low = lowest[-1]
    high = highest[-1]
    if not low < high:  # Nearly all pixels are equal, so the few others are the picture.
        return low, high, False

    # Bins of half the narrowest gap surround the core. Each has a bit, set if it holds a pixel.
    middle = pixels.dtype.type((low + high) / 2)
    gain = pixels.dtype.type(2 / (_GAP * (high - low)))
    edge = np.float32(_N_BINS / 2)
    filled = np.uint32(0)
    for index in range(len(pixels)):
        offset = np.float32((pixels[index] - middle) * gain) + edge
        offset = min(max(offset if offset == offset else edge, np.float32(0)), np.float32(31))
        filled |= np.uint32(np.uint32(1) << (np.uint32(np.int32(offset)) & np.uint32(31)))
    filled |= np.uint32(0xF << (_N_BINS // 2 - 2))  # Gaps inside the core do not matter.
    is_one_run = (filled + (filled & -np.int64(filled))) & filled == 0
    return low, high, not is_one_run or filled & 0x80000001 != 0


@kernel
def _wild_pixels(plane: np.ndarray, median: float, jump: float, places: np.ndarray) -> int:
    """List wild pixels, until ``places`` is full, and return their number.

    A lens spreads a real spot, so that its neighbours get a good part of its excess. And a glint
    lies among pixels that differ widely themselves.
    """
    height, width = plane.shape
    count = 0
    for y in range(height):
        for x in range(width):
            excess = plane[y, x] - median
            if not abs(excess) > jump:
                continue
            sign = np.sign(excess)
            drop = max(jump, 0.7 * abs(excess))
            n_near = 0  # The pixel itself is one.
            least = np.inf
            most = -np.inf
            for row in range(max(y - 1, 0), min(y + 2, height)):
                for column in range(max(x - 1, 0), min(x + 2, width)):
                    fall = sign * (plane[y, x] - plane[row, column])
                    n_near += fall < drop
                    if fall >= drop:
                        least = min(least, fall)
                        most = max(most, fall)
                    elif row != y or column != x:  # If a pair goes on, it is the end of a line.
                        beyond = plane[
                            min(max(2 * row - y, 0), height - 1),
                            min(max(2 * column - x, 0), width - 1),
                        ]
                        n_near += sign * (plane[y, x] - beyond) < drop
            if n_near <= 2 and most < 1.35 * least and count < len(places):
                places[count] = y * width + x
                count += 1
    return count
