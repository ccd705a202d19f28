"""Pooling what a descriptor says of each pixel in a grid of windows."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .counting import FeatureMap, LabelMap, kernel_arrays
from .jit import inline, kernel

_NUMBERS_AT_ONCE = 2**22


class Windows(NamedTuple):
    """A grid of windows. Each axis is ``(n, 2)``: their ascending starts and stops, in pixels."""

    rows: np.ndarray
    columns: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        """How many windows there are, down and across."""
        return len(self.rows), len(self.columns)

    @property
    def areas(self) -> np.ndarray:
        """Each window's number of pixels."""
        return np.outer(np.diff(self.rows), np.diff(self.columns))

    def strips(self, source: "Map") -> Iterator["Windows"]:
        """Yield a few rows at a time, so that pooling a map in them takes little memory."""
        count = max(_NUMBERS_AT_ONCE // (depth_of(source) * len(self.columns)), 1)
        for top in range(0, len(self.rows), count):
            yield Windows(self.rows[top : top + count], self.columns)


class WindowFunction(NamedTuple):
    """Features that are no mean over pixels, and so are computed for each window."""

    evaluate: Callable[[Windows], np.ndarray]  # Returns (h, w, depth), NaN if it cannot.
    depth: int
    has_data: np.ndarray  # (H, W)


Map = LabelMap | FeatureMap | WindowFunction


def depth_of(source: Map) -> int:
    """Return how many numbers a map gives each window."""
    if isinstance(source, FeatureMap):
        return len(source.values)
    return source.n_labels if isinstance(source, LabelMap) else source.depth


def feature_slices(maps: Iterable[Map]) -> list[slice]:
    """Return where each map's numbers lie among those of all."""
    ends = itertools.accumulate(map(depth_of, maps), initial=0)
    return [slice(*pair) for pair in itertools.pairwise(ends)]


def automatic_window(plane: np.ndarray) -> int:
    """Return a sixteenth of the side of a plane's area of data, from 24 to 128 in steps of 4."""
    side = math.sqrt(np.count_nonzero(plane == plane))
    return 4 * min(max(round(side / 64), 6), 32)


def centered_spans(length: int, window: int, stride: int, first: int) -> np.ndarray:
    """Return windows around pixel ``first`` of every ``stride``, cut off at the border."""
    starts = np.arange(0, length, stride) + first - window // 2
    # The middle of a last, partial cell may lie outside. Its window still holds a pixel.
    return np.column_stack([starts.clip(0, length - 1), (starts + window).clip(1, length)])


def pool(source: Map, windows: Windows) -> tuple[np.ndarray, np.ndarray]:
    """Return each window's float32 features ``(h, w, d)``, and how many pixels it counts.

    A label map gives histograms, and a feature map means. Where nothing counts they are zero.
    """
    if isinstance(source, LabelMap):
        return label_sums(source, windows, per_pixel=True)
    if isinstance(source, FeatureMap):
        return _means(source, windows)
    rows = source.evaluate(windows)
    _, counts = label_sums(LabelMap(source.has_data - np.int32(1), 1), windows)
    counts[np.isnan(rows).any(axis=2)] = 0
    return np.nan_to_num(rows).astype(np.float32, copy=False), counts


def label_sums(
    label_map: LabelMap, windows: Windows, *, per_pixel: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return each window's sum of weights per label, and how many pixels it counts.

    With ``per_pixel``, the first is divided by the second.
    """
    labels, weights = kernel_arrays(label_map)
    # The windows' edges cut each row into cells, so that a window is a run of whole cells.
    edges, runs = np.unique(windows.columns, return_inverse=True)
    histograms = np.empty((*windows.shape, label_map.n_labels), np.float32)
    counts = np.empty(windows.shape, np.float32)
    rows = np.ascontiguousarray(windows.rows)
    _slide(labels, weights, rows, edges, runs.reshape(-1, 2), per_pixel, histograms, counts)
    return histograms, counts


@kernel
def _slide(
    labels: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    edges: np.ndarray,
    runs: np.ndarray,
    per_pixel: bool,
    histograms: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Keep each cell's sums over a band of rows that moves down, and add up runs of cells."""
    n_labels = histograms.shape[2]
    cells = np.zeros((len(edges) - 1, n_labels + 1))  # The last sum is of the pixels counted.
    total = np.zeros(n_labels + 1)
    top = bottom = 0
    for i in range(len(rows)):
        if rows[i, 0] >= bottom:
            cells.fill(0)
            top = bottom = rows[i, 0]
        for y in range(top, rows[i, 0]):
            _add_row(labels, weights, y, -1.0, edges, cells)
        for y in range(bottom, rows[i, 1]):
            _add_row(labels, weights, y, 1.0, edges, cells)
        top = rows[i, 0]
        bottom = rows[i, 1]

        left = right = 0
        for j in range(len(runs)):
            if runs[j, 0] >= right:
                total.fill(0)
                left = right = runs[j, 0]
            for cell in range(left, runs[j, 0]):
                for label in range(n_labels + 1):
                    total[label] -= cells[cell, label]
            for cell in range(right, runs[j, 1]):
                for label in range(n_labels + 1):
                    total[label] += cells[cell, label]
            left = runs[j, 0]
            right = runs[j, 1]
            counts[i, j] = total[n_labels]
            gain = 1 / total[n_labels] if per_pixel and total[n_labels] else 1.0
            for label in range(n_labels):
                histograms[i, j, label] = total[label] * gain


@inline
def _add_row(
    labels: np.ndarray,
    weights: np.ndarray,
    y: int,
    sign: float,
    edges: np.ndarray,
    cells: np.ndarray,
) -> None:
    n_labels = np.uint64(cells.shape[1] - 1)
    for cell in range(len(cells)):
        n_counted = 0
        for x in range(np.uint64(edges[cell]), np.uint64(edges[cell + 1])):
            label = np.uint32(labels[y, x])
            if label < n_labels:
                n_counted += 1
                cells[cell, label] += sign * weights[y, x] if weights.size else sign
        cells[cell, n_labels] += sign * n_counted


def _means(feature_map: FeatureMap, windows: Windows) -> tuple[np.ndarray, np.ndarray]:
    values, step, origin = feature_map
    down = _averaging(windows.rows, values.shape[1], step, origin)
    across = _averaging(windows.columns, values.shape[2], step, origin)
    used = slice(down.indices.min(), down.indices.max() + 1)
    values = np.asarray(values[:, used], np.float32)
    down = down[:, used]

    has_data = ~np.isnan(values).any(axis=0)
    shares = (across @ (down @ has_data.astype(np.float32)).T).T
    if not has_data.all():
        values = np.where(has_data, values, np.float32(0))
    means = np.array([across @ (down @ plane).T for plane in values]).T
    return np.ascontiguousarray(means / np.maximum(shares, 1e-9)[..., None]), shares * windows.areas


def _averaging(spans: np.ndarray, n_samples: int, step: float, origin: float) -> sparse.csr_array:
    """Return the matrix that interpolates samples to pixels, and averages those of each span."""
    lengths = spans[:, 1] - spans[:, 0]
    owners = np.repeat(np.arange(len(spans)), lengths)
    pixels = np.arange(len(owners)) + (spans[:, 1] - lengths.cumsum())[owners]
    positions = ((pixels - origin) / step).clip(0, n_samples - 1)
    neighbors = np.concatenate([np.floor(positions), np.ceil(positions)]).astype(int)
    weights = np.concatenate([1 - positions % 1, positions % 1]) / np.tile(lengths[owners], 2)
    entries = weights.astype(np.float32), (np.tile(owners, 2), neighbors)
    return sparse.csr_array(entries, shape=(len(spans), n_samples))
