"""Finding what a sensor gets wrong: dead rows and columns, and wild pixels."""

import numpy as np

from .jit import kernel
from .levels import Levels, Region

_N_PROBES = 48  # Pixels looked at along each line.
_MAX_MISSES = 3  # Of those, as where two dead lines cross.
_REACH = 3  # A line is compared with those this far off, so up to 3 may be dead side by side.
_MAX_LINES = 0.04  # Of all lines. More are a pattern.
_MAX_WILD = 0.03  # Of all pixels.
_MAX_FAR = 0.002  # The same, for far values that differ from one another.
_FAR = 15  # In interquartile ranges.


def find_dead_lines(plane: np.ndarray, levels: Levels) -> list[Region]:
    """Find rows and columns that are stuck, or that stand out from end to end."""
    if not levels.step > 0:
        return []
    regions = []
    height, width = plane.shape
    jump = max(2 * levels.step, 2 * levels.spread)
    rows = np.flatnonzero(_dead_lines(plane.ravel(), height, width, width, 1, jump))
    if 0 < len(rows) <= max(_MAX_LINES * height, _REACH):
        regions.append(Region(rows, slice(None)))
    columns = np.flatnonzero(_dead_lines(plane.ravel(), width, 1, height, width, jump))
    if 0 < len(columns) <= max(_MAX_LINES * width, _REACH):
        regions.append(Region(slice(None), columns))
    return regions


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


@kernel
def _dead_lines(
    pixels: np.ndarray, n_lines: int, across: int, length: int, along: int, jump: float
) -> np.ndarray:
    """Test the lines of a flat plane. They lie ``across`` apart, and their pixels ``along``."""
    is_dead = np.zeros(n_lines, np.bool_)
    for line in range(n_lines):
        before = line - _REACH if line >= _REACH else line + _REACH
        after = line + _REACH if line + _REACH < n_lines else line - _REACH
        previous = np.nan
        count = changes = echoes = not_above = not_below = 0
        for probe in range(_N_PROBES):
            offset = (length - 1) * probe // (_N_PROBES - 1) * along
            value = pixels[line * across + offset]
            first = pixels[before * across + offset]
            second = pixels[after * across + offset]
            if np.isnan(value + first + second):
                continue
            count += 1
            changes += count > 1 and value != previous
            echoes += value in (first, second)
            # A real line has soft sides, so the lines next to it take a good part of its step.
            left = pixels[(line - 1 if line else 1) * across + offset]
            right = pixels[(line + 1 if line + 1 < n_lines else line - 1) * across + offset]
            is_soft = max(abs(value - left), abs(value - right)) < 0.8 * min(
                abs(value - first), abs(value - second)
            )
            not_above += is_soft or value < max(first, second) + jump
            not_below += is_soft or value > min(first, second) - jump
            previous = value
            if min(changes, not_above, not_below) > _MAX_MISSES:
                break
        is_stuck = changes <= _MAX_MISSES and 4 * echoes < count
        stands_out = min(not_above, not_below) <= _MAX_MISSES
        is_dead[line] = 2 * count > _N_PROBES and (is_stuck or stands_out)
    return is_dead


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
