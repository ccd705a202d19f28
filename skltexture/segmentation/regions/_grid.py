"""A grid of small cells over an image, and each cell's histograms."""

import math
from typing import Self

import numpy as np
from scipy import ndimage

from ..._description.branches import Layer
from ..._operators.counting import NOTHING_COUNTS, LabelMap
from ..._operators.holes import fill_cells
from ..._operators.pca import leading_axes
from ..._operators.windows import (
    WindowFunction,
    Windows,
    automatic_window,
    depth_of,
    feature_slices,
    label_sums,
    pool,
)

CELLS_PER_WINDOW = 4
MAX_FITTED_CELLS = 2**18
_MAX_NUMBERS = 2**28
_N_COMPONENTS = 24
_MIN_COVER = 0.6
_HISTOGRAM_SPREAD = 0.7  # The roots of a histogram have length 1, and vary by somewhat less.


def window_for_cells(plane: np.ndarray) -> int:
    """Return the window that suits an image's area of data, within the limit on cells."""
    smallest_cell = math.ceil(math.sqrt(2 * plane.size / MAX_FITTED_CELLS))
    return max(automatic_window(plane), CELLS_PER_WINDOW * smallest_cell)


class Grid:
    """Cells a quarter of a window wide. They tile the image, so their sides differ by a pixel."""

    def __init__(self, image_shape: tuple[int, ...], window: float) -> None:
        height, width = image_shape
        side = max(window / CELLS_PER_WINDOW, 2)
        self.image_shape = height, width
        self.window = window
        self.shape = max(round(height / side), 1), max(round(width / side), 1)
        self.size = self.shape[0] * self.shape[1]
        self.rows = np.arange(height) * self.shape[0] // height  # Each pixel's cell.
        self.columns = np.arange(width) * self.shape[1] // width

    def require(self, most_cells: int) -> Self:
        """Refuse a grid of more cells than this."""
        if self.size > most_cells:
            raise ValueError(
                f"A window of {self.window} cuts this image into {self.size:,} cells, past the "
                f"limit of {most_cells:,} for these features and segments. Fit with a larger "
                "window, or cut the image into tiles."
            )
        return self

    def corners(self, plane: np.ndarray) -> np.ndarray:
        """Return the four pixels that lie a quarter of each cell from its sides: (h, w, 4)."""
        rows, columns = ((spans @ [[3, 1], [1, 3]] - 1) // 4 for spans in self._windows(0))
        return plane[rows[:, None, :, None], columns[:, None]].reshape(*self.shape, 4)

    def count(self, label_map: LabelMap) -> tuple[np.ndarray, np.ndarray]:
        """Return each cell's sum of weights per label, and how many pixels it counts."""
        return label_sums(label_map, self._windows(0))

    def describe(self, layer: Layer) -> tuple[np.ndarray, np.ndarray]:
        """Return each cell's features, and how many pixels they count."""
        source, weight = layer.source, layer.column.weight
        if isinstance(source, LabelMap):
            sums, counts = self.count(source)
            sums *= (weight**2 / np.maximum(counts, 1))[..., None]
            return np.sqrt(np.abs(sums, out=sums), out=sums), counts
        # A cell alone is too small to be described as an image.
        margin = round(self.window / 8) if isinstance(source, WindowFunction) else 0
        values, counts = pool(source, self._windows(margin))
        return weight * values, counts

    def _windows(self, margin: int) -> Windows:
        spans = []
        for cells in self.rows, self.columns:
            edges = cells.searchsorted(np.arange(cells[-1] + 2))
            spans.append(
                np.column_stack([edges[:-1] - margin, edges[1:] + margin]).clip(0, len(cells))
            )
        return Windows(*spans)


def cell_features(
    grid: Grid, layers: list[Layer], projection: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the cells' features, with histograms as square roots, and which cells were measured.

    A cell that counts few pixels has a spiky histogram, and would pass for a texture of its own.
    It is left out, and takes the features of the nearest measured cell. A projection is applied
    one map at a time, which spares memory.
    """
    depths = [depth_of(layer.source) for layer in layers]
    grid.require(_MAX_NUMBERS // (sum(depths) if projection is None else max(depths)))
    depth = sum(depths) if projection is None else projection.shape[1]
    features = np.zeros((*grid.shape, depth), np.float32)
    measured = np.ones(grid.shape, bool)
    spans = feature_slices(layer.source for layer in layers)
    for layer, span in zip(layers, spans, strict=True):
        values, counts = grid.describe(layer)
        typical = np.median(counts[counts > 0]) if counts.any() else 1
        measured &= counts >= _MIN_COVER * typical
        if projection is None:
            features[..., span] = values
        else:
            features += values @ projection[span]
    if not measured.any():
        raise ValueError(NOTHING_COUNTS)
    return fill_cells(features, measured), measured


def fit_projection(features: np.ndarray, measured: np.ndarray, layers: list[Layer]) -> np.ndarray:
    """Return the matrix that takes cells to their principal components.

    Features that are no histograms come in any units. They are first standardised, and scaled so
    that each map varies about as much as the square roots of a histogram do.
    """
    gains = np.ones(features.shape[2], np.float32)
    spans = feature_slices(layer.source for layer in layers)
    for layer, span in zip(layers, spans, strict=True):
        if not isinstance(layer.source, LabelMap):
            values = features[measured, span]
            spreads = values.std(axis=0) + 1e-3 * abs(values).mean(axis=0) + 1e-12
            gains[span] = _HISTOGRAM_SPREAD / spreads / math.sqrt(len(spreads))
    scaled = features if (gains == 1).all() else features * gains
    # Neighbouring windows overlap, so one in four is enough.
    pairs = scaled[:-1:2] + scaled[1::2] if len(scaled) > 1 else scaled
    blocks = pairs[:, :-1:2] + pairs[:, 1::2] if pairs.shape[1] > 1 else pairs
    chosen = measured[::2, ::2][: blocks.shape[0], : blocks.shape[1]]
    windows = smooth(blocks, 0.7)[chosen] if np.count_nonzero(chosen) > 1 else scaled[measured]
    return gains[:, None] * leading_axes(windows, _N_COMPONENTS).T


def smooth(cells: np.ndarray, sigma: float) -> np.ndarray:
    """Average cells over a Gaussian window."""
    return ndimage.gaussian_filter(cells, sigma, truncate=2.5, axes=(0, 1))
