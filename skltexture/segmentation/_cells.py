"""A grid of small cells over an image, and each cell's histograms."""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy import ndimage
from sklearn.utils.extmath import randomized_svd

from .._operators.counting import LabelMap
from .._operators.jit import kernel
from ._windows import kernel_arrays

CELLS_PER_WINDOW = 4
MAX_FITTED_CELLS = 2**18
_CELLS_PER_SIDE = 64
_SMALLEST_CELL = 6
_LARGEST_CELL = 32
_MAX_NUMBERS = 2**28
_N_COMPONENTS = 24
_MIN_COVER = 0.6


class Layer(NamedTuple):
    """A label map, and its part in segmenting."""

    label_map: LabelMap
    importance: float = 1.0
    is_sharp: bool = True  # Whether its labels are local enough to place a boundary by.


def automatic_window(plane: np.ndarray) -> int:
    """Return the window that suits an image's area of data."""
    cell = round(math.sqrt(np.count_nonzero(plane == plane)) / _CELLS_PER_SIDE)
    smallest = max(_SMALLEST_CELL, math.ceil(math.sqrt(2 * plane.size / MAX_FITTED_CELLS)))
    return CELLS_PER_WINDOW * max(min(cell, _LARGEST_CELL), smallest)


class Grid:
    """Cells a quarter of a window wide. They tile the image, so their sides differ by a pixel."""

    def __init__(self, image_shape: tuple[int, ...], window: float) -> None:
        self.image_shape, self.window = (image_shape[0], image_shape[1]), window
        height, width = image_shape
        side = max(window / CELLS_PER_WINDOW, 2)
        self.shape = max(round(height / side), 1), max(round(width / side), 1)
        self.rows = np.arange(height) * self.shape[0] // height
        self.columns = np.arange(width) * self.shape[1] // width
        self.size = self.shape[0] * self.shape[1]

    def require(self, most_cells: int) -> Self:
        """Refuse a grid of more cells than this."""
        if self.size > most_cells:
            raise ValueError(
                f"A window of {self.window} cuts this image into {self.size:,} cells, past the "
                f"limit of {most_cells:,} for these features and segments. Fit with a larger "
                "window, or cut the image into tiles."
            )
        return self

    def count(self, label_map: LabelMap) -> tuple[np.ndarray, np.ndarray]:
        """Return each cell's sum of weights per label, and how many pixels it counts."""
        labels, weights = kernel_arrays(label_map)
        if labels.shape != self.image_shape:
            raise ValueError(f"A label map must have its image's shape, got {labels.shape}.")
        sums = np.zeros((*self.shape, label_map.n_labels), np.float32)
        _count_cells(labels, weights, self.rows, self.columns, sums)
        if weights.size:
            return sums, self.count(LabelMap(labels, label_map.n_labels))[1]
        return sums, sums @ np.ones(label_map.n_labels, np.float32)


def cell_features(
    grid: Grid, layers: list[Layer], projection: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the square roots of each cell's histograms, and which cells were measured.

    A cell that counts few pixels has a spiky histogram, and would pass for a texture of its own.
    It is left out, and takes the features of the nearest measured cell. A projection is applied
    one map at a time, which spares memory.
    """
    bins = [layer.label_map.n_labels for layer in layers]
    grid.require(_MAX_NUMBERS // (sum(bins) if projection is None else max(bins)))
    depth = sum(bins) if projection is None else projection.shape[1]
    features, measured = np.zeros((*grid.shape, depth), np.float32), np.ones(grid.shape, bool)
    for (label_map, importance, _), end in zip(layers, np.cumsum(bins), strict=True):
        sums, counts = grid.count(label_map)
        typical = np.median(counts[counts > 0]) if counts.any() else 1
        measured &= counts >= _MIN_COVER * typical
        sums *= (importance**2 / np.maximum(counts, 1))[..., None]
        roots, span = np.sqrt(np.abs(sums, out=sums), out=sums), slice(end - sums.shape[2], end)
        if projection is None:
            features[..., span] = roots
        else:
            features += roots @ projection[span]
    if not measured.any():
        raise ValueError(
            "Nothing is left to count: every pixel lies next to the border or to missing data. "
            "Pass a larger region, or features with a smaller neighbourhood."
        )
    return fill_cells(features, measured), measured


def fill_cells(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Give each other cell, in place, the value of the nearest known one."""
    if not known.all():
        ys, xs = ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True)
        values[~known] = values[ys[~known], xs[~known]]
    return values


def group_means(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the mean of each label's rows. Every label up to the highest must occur."""
    sizes = np.bincount(labels)
    sums = np.zeros((len(sizes), points.shape[1]))
    _sum_rows(np.ascontiguousarray(points, float), np.ascontiguousarray(labels, np.int64), sums)
    return sums / sizes[:, None]


def smooth(cells: np.ndarray, sigma: float) -> np.ndarray:
    """Average cells over a Gaussian window."""
    return ndimage.gaussian_filter(cells, sigma, truncate=2.5, axes=(0, 1))


def main_directions(features: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Return the principal axes of the windows' features, as columns."""
    # Neighbouring windows overlap, so one in four is enough.
    pairs = features[:-1:2] + features[1::2] if len(features) > 1 else features
    blocks = pairs[:, :-1:2] + pairs[:, 1::2] if pairs.shape[1] > 1 else pairs
    chosen = measured[::2, ::2][: blocks.shape[0], : blocks.shape[1]]
    windows = smooth(blocks, 0.7)[chosen] if np.count_nonzero(chosen) > 1 else features[measured]
    windows -= windows.mean(axis=0, dtype=float)
    n_components = min(_N_COMPONENTS, *windows.shape)
    return randomized_svd(windows, n_components, n_iter=2, random_state=0)[2].T


@kernel
def _count_cells(
    labels: np.ndarray, weights: np.ndarray, rows: np.ndarray, columns: np.ndarray, sums: np.ndarray
) -> None:
    n_labels = sums.shape[2]
    for y in range(len(labels)):
        row, cells = labels[y], sums[rows[y]]
        for x in range(len(row)):
            label = np.uint32(row[x])
            if label < n_labels:
                cells[np.uint64(columns[x]), label] += weights[y, x] if weights.size else 1


@kernel
def _sum_rows(points: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> None:
    for index in range(len(labels)):
        point, total = points[index], sums[labels[index]]
        for dimension in range(len(point)):
            total[dimension] += point[dimension]
