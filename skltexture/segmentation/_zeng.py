"""Zeng et al.'s method: k-means on the sorted histogram of the window around every pixel."""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._checks import check_integer
from .._columns import Role
from .._description.branches import Layer
from .._input.labels import as_labels
from .._input.limits import MAX_BINS
from .._operators.counting import NOTHING_COUNTS, LabelMap, kernel_arrays
from .._operators.jit import kernel, unmasked
from .._operators.kmeans import kmeans, nearest_centers
from .._operators.windows import Windows, centered_spans, pool
from .._stored import record

_MAX_OUTPUT = 2**31
_N_SAMPLES = 4096
_N_STARTS = 5
_N_STEPS = 50
_RUN = 512
_STRIP_NUMBERS = 2**20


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
    histograms, counts = pool(LabelMap(labels, n_labels), _around_pixels(labels.shape, window))
    histograms[counts == 0] = np.nan
    return histograms


@record
class WindowKMeans(NamedTuple):
    """The centres of the windows' histograms."""

    window: int
    centers: np.ndarray
    sort: bool  # Whether to sort the histograms that their descriptor would.
    method: str = "kmeans"

    @classmethod
    def fit(
        cls,
        layers: list[Layer],
        has_data: np.ndarray,
        window: int,
        n_segments: int,
        sort: bool,
        random: np.random.RandomState,
    ) -> "WindowKMeans":
        """Cluster a lattice of the pixels that have data."""
        step = max(math.isqrt(np.count_nonzero(has_data) // _N_SAMPLES), 1)
        lattice = slice(step // 2, None, step)
        chosen = has_data[lattice, lattice]
        if chosen.sum() < _N_SAMPLES // 2:  # The data is thin, and slips through the lattice.
            lattice = slice(None)
            chosen = has_data & (has_data.cumsum().reshape(has_data.shape) % step**2 == 1 % step**2)
        windows = Windows(*(spans[lattice] for spans in _around_pixels(has_data.shape, window)))
        strips = _histograms(layers, windows, sort)
        points = np.hstack([values[:, chosen[rows].ravel()] for rows, values in strips])
        points = points[:, np.isfinite(points).all(axis=0)]
        if points.size == 0:
            raise ValueError(NOTHING_COUNTS)
        return cls(window, kmeans(points, n_segments, random, _N_STARTS, _N_STEPS), sort)

    @property
    def n_features(self) -> int:
        """How many bins the layers must have."""
        return self.centers.shape[1]

    def predict(self, layers: list[Layer], shape: tuple[int, ...]) -> np.ndarray:
        """Return each pixel's nearest centre, or -1 if its window counts nothing."""
        labels = np.empty(shape, np.int32)
        for rows, values in _histograms(layers, _around_pixels(shape, self.window), self.sort):
            labels[rows] = nearest_centers(values, self.centers)[0].reshape(-1, shape[1])
        return labels


def _around_pixels(shape: tuple[int, ...], window: int) -> Windows:
    return Windows(*(centered_spans(length, min(window, 2 * length), 1, 0) for length in shape))


def _histograms(
    layers: list[Layer], windows: Windows, sort: bool
) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield a few rows of windows at a time, and their histograms of shape (bins, windows)."""
    maps = []
    for source, _, descriptor in layers:
        if not isinstance(source, LabelMap):
            raise ValueError(
                f"method='kmeans' counts labels around every pixel, and {descriptor} makes none. "
                "Pass it with method='merge'."
            )
        maps.append(source._replace(labels=kernel_arrays(source)[0]))
    ends = np.cumsum([one.n_labels for one in maps])
    n_rows = max(_STRIP_NUMBERS // (ends[-1] * len(windows.columns)), 1)
    for top in range(0, len(windows.rows), n_rows):
        strip = Windows(windows.rows[top : top + n_rows], windows.columns)
        values = np.empty((ends[-1], math.prod(strip.shape)), np.float32)
        for source, layer, own in zip(maps, layers, np.split(values, ends[:-1]), strict=True):
            histograms, counts = pool(source, strip)
            own[...] = histograms.reshape(counts.size, -1).T
            own[:, counts.ravel() == 0] = np.nan
            if sort and layer.column.role is Role.RANKS:
                _sort_columns(own, _sorting_network(len(own)))
        yield slice(top, top + n_rows), values


@functools.cache
def _sorting_network(n_bins: int) -> np.ndarray:
    """List the pairs that Batcher's merge exchange compares, in order."""
    pairs = []
    bit = top = 2 ** (n_bins - 1).bit_length() // 2
    while bit > 0:
        span, wanted, gap = top, 0, bit
        while gap > 0:
            pairs += [(low, low + gap) for low in range(n_bins - gap) if low & bit == wanted]
            span, wanted, gap = span // 2, bit, span - bit
        bit //= 2
    return np.array(pairs, np.int64).reshape(-1, 2)


@kernel
def _sort_columns(histograms: np.ndarray, network: np.ndarray) -> None:
    """Put each column in descending order (equation 14), a run of columns at once."""
    for start in range(0, histograms.shape[1], _RUN):
        for pair in range(len(network)):
            upper = histograms[network[pair, 0], start : start + _RUN]
            lower = histograms[network[pair, 1], start : start + _RUN]
            for x in range(len(upper)):
                one, other = upper[x], lower[x]
                upper[x], lower[x] = unmasked(max(one, other)), unmasked(min(one, other))
