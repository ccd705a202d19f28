"""Median filters, as sorting networks that run on many pixels at once.

Adjacent windows share columns. So each column is sorted once, each pair of columns is merged once,
then each pair of pairs, and a window reads those lists at an offset (A. Adams, "Fast median
filters using separable sorting networks", ACM Transactions on Graphics, 2021).
"""

import functools

import numpy as np

from .borders import mirror
from .jit import kernel, scratch

_RUN = 128  # Pixels at a time, so that all live wires stay in the first-level cache.
_SLOT = _RUN + 16  # A wire is read up to 16 pixels further on.
_UNUSED = 0  # The slot of a result that nothing reads. The median's is the next.
MAX_WINDOW = _SLOT - _RUN + 1

Wire = tuple[int, int]  # Which value, and how many pixels to the right it is taken.


def median(plane: np.ndarray, window: int) -> np.ndarray:
    """Filter a float32 plane without NaN over an odd window, mirroring it with its edge."""
    padded = mirror(plane, window // 2, with_edge=True)
    out = np.empty((len(plane), padded.shape[1]), np.float32)
    _run_network(padded.ravel(), padded.shape[1], *_program(window), out.ravel())
    return np.ascontiguousarray(out[:, : plane.shape[1]])


class _Network:
    """Records comparisons. Values 0 to window - 1 are the rows; each comparison adds two more."""

    def __init__(self, window: int) -> None:
        self.window = window
        self.steps: list[tuple[Wire, Wire]] = []
        self.blocks = {1: self.sort([(row, 0) for row in range(window)])}

    def compare(self, a: Wire, b: Wire) -> list[Wire]:
        low = self.window + 2 * len(self.steps)
        self.steps.append((a, b))
        return [(low, 0), (low + 1, 0)]

    def sort(self, wires: list[Wire]) -> list[Wire]:
        half = len(wires) // 2
        return self.merge(self.sort(wires[:half]), self.sort(wires[half:])) if half else wires

    def merge(self, a: list[Wire], b: list[Wire]) -> list[Wire]:
        """Merge two sorted lists by Batcher's odd-even rule."""
        if not (a and b):
            return a or b
        if len(a) == len(b) == 1:
            return self.compare(a[0], b[0])
        even, odd = self.merge(a[::2], b[::2]), self.merge(a[1::2], b[1::2])
        pairs = [wire for pair in zip(odd, even[1:], strict=False) for wire in self.compare(*pair)]
        return even[:1] + pairs + odd[len(even) - 1 :] + even[len(odd) + 1 :]

    def halves(self, n_columns: int) -> tuple[list[Wire], list[Wire]]:
        """Return the sorted pixels of so many adjacent columns, as a longer and a shorter list."""
        left = 2 ** ((n_columns - 1).bit_length() - 1)
        for size in left, n_columns - left:
            if size not in self.blocks:
                self.blocks[size] = self.merge(*self.halves(size))
        shifted = [(value, shift + left) for value, shift in self.blocks[n_columns - left]]
        return self.blocks[left], shifted

    def median(self) -> int:
        """Rank k of two sorted lists is the least of a[k] and all max(a[k - 1 - i], b[i])."""
        (a, b), rank = self.halves(self.window), self.window**2 // 2
        least = a[rank]
        for i, wire in enumerate(b):
            least = self.compare(least, self.compare(a[rank - 1 - i], wire)[1])[0]
        return least[0]


@functools.cache
def _program(window: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the addresses (a, b, low, high) of the comparisons that matter, and of the rows."""
    network = _Network(window)
    # Walking backwards, a value gets a slot at its last use and gives it up where it is made.
    slots, free, program = {network.median(): 1}, list(range(window**3, 1, -1)), []
    for step, inputs in reversed(list(enumerate(network.steps))):
        outputs = window + 2 * step, window + 2 * step + 1
        if slots.keys().isdisjoint(outputs):
            continue
        for value, _ in inputs:
            if value not in slots:
                slots[value] = free.pop()
        read = [slots[value] * _SLOT + shift for value, shift in inputs]
        program.append(read + [slots.get(value, _UNUSED) * _SLOT for value in outputs])
        free += [slots.pop(value) for value in outputs if value in slots]
    rows = [slots[row] * _SLOT for row in range(window)]
    return np.array(program[::-1], np.uint64), np.array(rows)


@kernel
def _run_network(
    pixels: np.ndarray, width: int, program: np.ndarray, rows: np.ndarray, out: np.ndarray
) -> None:
    wires = scratch(int(np.int64(program.max())) + _SLOT, pixels)
    n_valid = _RUN - len(rows) + 1
    for start in range(0, len(out), n_valid):
        for row in range(len(rows)):
            source, wire = pixels[start + row * width :], wires[rows[row] :]
            for x in range(min(_RUN, len(source))):
                wire[x] = source[x]
        for step in range(len(program)):
            a, b, low, high = program[step, 0], program[step, 1], program[step, 2], program[step, 3]
            if high == _UNUSED:
                for x in range(np.uint64(_RUN)):
                    wires[low + x] = min(wires[a + x], wires[b + x])
            elif low == _UNUSED:
                for x in range(np.uint64(_RUN)):
                    wires[high + x] = max(wires[a + x], wires[b + x])
            else:
                for x in range(np.uint64(_RUN)):
                    first, second = wires[a + x], wires[b + x]
                    wires[low + x] = first if first < second else second
                    wires[high + x] = first if first > second else second
        run = out[start : start + n_valid]
        for x in range(len(run)):
            run[x] = wires[_SLOT + x]
