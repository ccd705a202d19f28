"""Order-statistics envelopes (Bhuiyan, Adhami and Khan, 2008), at any window's cost."""

import numpy as np

from .._operators.borders import reflect
from .._operators.jit import kernel, unmasked
from ._scratch import Scratch
from ._support import MAXIMUM, MINIMUM


def filter_envelope(plane: np.ndarray, window: int, sign: int, scratch: Scratch) -> np.ndarray:
    """Take the largest (``sign=1``) or smallest (-1) value of each window, and average those."""
    first, second = (scratch.array(name, (plane.size,)) for name in (f"envelope {sign}", "padded"))
    wide, tall = (buffer.reshape(plane.shape) for buffer in (first, second))
    _signed(plane, sign, wide)
    _maximum_down(wide, window, tall)
    across, spare = (buffer.reshape(plane.shape[::-1]) for buffer in (first, second))
    _transpose(tall, across)
    _maximum_down(across, window, spare)
    _mean_down(spare, window, 1, across)
    _transpose(across, tall)
    _mean_down(tall, window, sign, wide)
    return wide


def window_size(marks: np.ndarray, scratch: Scratch) -> int:
    """Return the odd size that spans one oscillation: twice the way from a maximum to a minimum."""
    distances = scratch.array("padded", (marks.shape[0] + 2, marks.shape[1] + 2), np.int32)
    return 2 * round(_mean_distance(marks, distances)) + 1


@kernel
def _mean_distance(marks: np.ndarray, distances: np.ndarray) -> float:
    """Find chessboard distances to the nearest minimum, in one pass down and one up."""
    height, width = marks.shape
    distances.fill(height + width)
    total = count = 0
    for step in (1, -1):
        for y in range(height) if step == 1 else range(height - 1, -1, -1):
            row = distances[y + 1, 1:]
            last = distances[y + 1 - step]
            for x in range(width):
                nearest = min(row[x], min(last[x], last[x + 1], last[x + 2]) + 1)
                row[x] = 0 if marks[y, x] == MINIMUM else nearest
            run = height + width
            for x in range(width) if step == 1 else range(width - 1, -1, -1):
                row[x] = run = min(row[x], run + 1)
    for y in range(height):
        for x in range(width):
            total += distances[y + 1, x + 1] * (marks[y, x] == MAXIMUM)
            count += marks[y, x] == MAXIMUM
    return total / count


@kernel
def _signed(plane: np.ndarray, sign: int, out: np.ndarray) -> None:
    for y in range(plane.shape[0]):
        for x in range(plane.shape[1]):
            out[y, x] = sign * plane[y, x] if plane[y, x] == plane[y, x] else -np.inf


@kernel
def _transpose(plane: np.ndarray, out: np.ndarray) -> None:
    height, width = plane.shape
    for top in range(0, height, 16):  # Sixteen rows at a time use each cache line whole.
        rows = plane[top : top + 16]
        for x in range(width):
            column = out[x, top:]
            for y in range(len(rows)):
                column[y] = rows[y, x]


@kernel
def _maximum_down(plane: np.ndarray, window: int, out: np.ndarray) -> None:
    """Slide a maximum down the columns. A window is the end of one block and the start of the next.

    This is van Herk's method, and takes three comparisons per pixel.
    """
    height, width = plane.shape
    running = np.empty(width)
    for top in range(0, height, window):
        split = top + window // 2  # The last row that every window of this block holds.
        running.fill(-np.inf)
        for y in range(top + window - 1, top - 1, -1):
            row = plane[min(max(y - window // 2, 0), height - 1)]
            target = out[min(y, height - 1)]
            for x in range(width):
                target[x] = running[x] = unmasked(max(running[x], row[x]))
        running.fill(-np.inf)
        for y in range(top + 1, min(top + window, height)):
            row = plane[min(split + y - top, height - 1)]
            target = out[y]
            for x in range(width):
                running[x] = highest = unmasked(max(running[x], row[x]))
                target[x] = unmasked(max(target[x], highest))


@kernel
def _mean_down(plane: np.ndarray, window: int, sign: int, out: np.ndarray) -> None:
    """Slide a mean down the mirrored columns. Infinities reach only pixels without data."""
    height, width = plane.shape
    sums = np.zeros(width)
    for y in range(1 - window, height):
        entering = plane[reflect(y + window // 2, height)]
        target = out[max(y, 0)]
        leaving = plane[reflect(y - window // 2, height)]
        for x in range(width):
            sums[x] += entering[x] if entering[x] > -np.inf else 0.0
        if y >= 0:
            for x in range(width):
                target[x] = sums[x] * (sign / window)
                sums[x] -= leaving[x] if leaving[x] > -np.inf else 0.0
