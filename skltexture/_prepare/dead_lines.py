"""Finding a sensor's dead rows and columns."""

import numpy as np

from .._operators.jit import kernel
from .levels import Levels, Region

_N_PROBES = 48  # Pixels looked at along each line.
_MAX_MISSES = 3  # Of those, as where two dead lines cross.
_REACH = 3  # A line is compared with those this far off, so up to 3 may be dead side by side.
_MAX_LINES = 0.04  # Of all lines. More are a pattern.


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
