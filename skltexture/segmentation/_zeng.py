"""Zeng et al.'s method: k-means on the sorted histogram of the window around every pixel."""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from .._columns import Role
from .._description.branches import Layer
from .._operators.counting import NOTHING_COUNTS, LabelMap
from .._operators.jit import kernel, unmasked
from .._operators.kmeans import kmeans, nearest_centers
from .._operators.windows import feature_slices
from .._stored import record
from ._windows import SlidingWindows

_N_SAMPLES = 4096
_N_STARTS = 5
_N_STEPS = 50
_RUN = 512
_STRIP_NUMBERS = 2**17  # A strip of histograms stays in the second-level cache.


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
        chosen = np.zeros_like(has_data)
        chosen[lattice, lattice] = has_data[lattice, lattice]
        if np.count_nonzero(chosen) < _N_SAMPLES // 2:  # Thin data slips through the lattice.
            chosen.flat[np.flatnonzero(has_data)[:: step**2]] = True
        rows = np.flatnonzero(chosen.any(axis=1))
        strips = _histograms(layers, window, rows, has_data.shape[1], sort)
        points = np.hstack([values.compress(chosen[some].ravel(), 1) for some, values in strips])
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
        every_row = np.arange(shape[0])
        for rows, values in _histograms(layers, self.window, every_row, shape[1], self.sort):
            labels[rows] = nearest_centers(values, self.centers)[0].reshape(-1, shape[1])
        return labels


def _histograms(
    layers: list[Layer], window: int, rows: np.ndarray, width: int, sort: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield a few of the ascending rows at a time, and their histograms of shape (bins, pixels)."""
    sliders = []
    for source, _, descriptor in layers:
        if not isinstance(source, LabelMap):
            raise ValueError(
                f"method='kmeans' counts labels around every pixel, and {descriptor} makes none. "
                "Pass it with method='merge'."
            )
        sliders.append(SlidingWindows(source, window))
    spans = feature_slices(layer.source for layer in layers)
    depth = spans[-1].stop
    for batch in gen_batches(len(rows), max(_STRIP_NUMBERS // (depth * width), 1)):
        values = np.empty((depth, len(rows[batch]) * width), np.float32)
        for slider, layer, span in zip(sliders, layers, spans, strict=True):
            own = values[span]
            slider.fill(rows[batch], own)
            if sort and layer.column.role is Role.RANKS:
                _sort_columns(own, _sorting_network(len(own)))
        yield rows[batch], values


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
