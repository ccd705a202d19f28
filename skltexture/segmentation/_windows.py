"""The histogram of the window around every single pixel, as a plane for each bin.

`pool` gives the same numbers with the bins last. With that layout Zeng et al.'s method, which sorts
and compares a few bins at every pixel, takes 1.7 times as long.
"""

from typing import Any

import numpy as np

from .._checks import check_integer
from .._input.labels import as_labels
from .._input.limits import MAX_BINS
from .._operators.counting import LabelMap, kernel_arrays
from .._operators.jit import inline, kernel

_MAX_OUTPUT = 2**31


def window_histograms(labels: Any, n_labels: int, window: int) -> np.ndarray:
    """Count the labels in a square window around every pixel, at a cost that no size changes.

    Parameters
    ----------
    labels : array of shape (H, W)
        Integers from 0 to ``n_labels - 1``. Pixels that are -1 or masked are not counted.
    n_labels : int
        How many labels there can be, whether or not they occur.
    window : int
        The window's side. It starts ``window // 2`` pixels before its pixel, and is cut off at the
        image's border.

    Returns
    -------
    ndarray of shape (H, W, n_labels), float32
        Histograms that sum to 1, and NaN where a window holds nothing to count.

    Examples
    --------
    >>> from skltexture.segmentation import window_histograms
    >>> window_histograms([[0, 0, 1, -1, -1]], n_labels=2, window=3)[0, :, 1].round(2)
    array([0.  , 0.33, 0.5 , 1.  ,  nan], dtype=float32)
    """
    n_labels = check_integer("n_labels", n_labels, 1, MAX_BINS)
    window = check_integer("window", window, 1)
    labels = as_labels("labels", labels)
    if labels.max() >= n_labels:
        raise ValueError(
            f"labels go up to {labels.max()}, but n_labels={n_labels}. "
            f"Pass n_labels={int(labels.max()) + 1} or more."
        )
    if labels.size * n_labels > _MAX_OUTPUT:
        raise ValueError(
            f"{labels.size:,} histograms of {n_labels:,} bins are past the limit of "
            f"{_MAX_OUTPUT:,} numbers. Cut the map into tiles, or use fewer labels."
        )
    windows = SlidingWindows(LabelMap(labels, n_labels), window)
    histograms = np.empty((*labels.shape, n_labels), np.float32)
    row = np.empty((n_labels, labels.shape[1]), np.float32)
    for y in range(len(labels)):
        windows.fill(np.array([y]), row)
        histograms[y] = row.T
    return histograms


class SlidingWindows:
    """A band of rows, one window high, that moves down a label map and never back."""

    def __init__(self, label_map: LabelMap, window: int) -> None:
        self.labels, self.weights = kernel_arrays(label_map)
        self.window = min(window, 2 * max(self.labels.shape))
        self.band = np.zeros(2, np.int64)  # Its first row, and the one after its last.
        # Each column's histogram in the band, and last the number of pixels that it counts.
        shape = label_map.n_labels + 1, self.labels.shape[1]
        self.columns = np.zeros(shape, np.float64 if self.weights.size else np.int32)

    def fill(self, rows: np.ndarray, out: np.ndarray) -> None:
        """Write the histograms of ascending rows to ``out``, of shape (bins, rows * width)."""
        _slide(self.labels, self.weights, self.window, rows, self.band, self.columns, out)


@kernel
def _slide(
    labels: np.ndarray,
    weights: np.ndarray,
    window: int,
    rows: np.ndarray,
    band: np.ndarray,
    columns: np.ndarray,
    out: np.ndarray,
) -> None:
    height, width = labels.shape
    before = window // 2
    sums, totals = np.zeros(width + window, columns.dtype), np.empty(width, np.float32)
    ends = sums[window:]
    for position, y in enumerate(rows):
        while band[1] < min(y - before + window, height):
            _add_row(labels, weights, band[1], 1, columns)
            band[1] += 1
        while band[0] < y - before:
            _add_row(labels, weights, band[0], -1, columns)
            band[0] += 1

        _running_sums(columns[-1], sums[before + 1 :])
        for x in range(width):
            count = np.float32(ends[x] - sums[x])
            totals[x] = count if count > 0 else np.float32(np.nan)
        for label in range(len(out)):
            _running_sums(columns[label], sums[before + 1 :])
            shares = out[label, position * width :]
            for x in range(width):
                shares[x] = np.float32(ends[x] - sums[x]) / totals[x]


@inline
def _add_row(
    labels: np.ndarray, weights: np.ndarray, y: int, sign: int, columns: np.ndarray
) -> None:
    n_labels, row = len(columns) - 1, labels[y]
    for x in range(len(row)):
        label = np.uint32(row[x])
        if label < n_labels:
            columns[n_labels, x] += sign
            if weights.size:
                columns[label, x] += sign * weights[y, x]
            else:
                columns[label, x] += sign


@inline
def _running_sums(values: np.ndarray, sums: np.ndarray) -> None:
    """Accumulate the values, and repeat their total to the end of ``sums``."""
    total = values.dtype.type(0)
    for x in range(len(values)):
        total += values[x]
        sums[x] = total
    rest = sums[len(values) :]
    for x in range(len(rest)):
        rest[x] = total
