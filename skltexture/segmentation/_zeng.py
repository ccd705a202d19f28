"""Zeng et al.'s method: k-means on the sorted histogram of the window around every pixel."""

import dataclasses
import functools
import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from .._operators.counting import LabelMap
from .._operators.jit import kernel, unmasked
from .._operators.kmeans import kmeans, nearest_centers
from .._operators.windows import Map
from ..descriptors import PCAPatternMap
from ._cells import CHANGED_LABELS
from ._windows import SlidingWindows

_N_SAMPLES = 4096
_N_STARTS = 5
_N_STEPS = 50
_RUN = 512
_STRIP_NUMBERS = 2**17  # A strip of histograms stays in the second-level cache.


@dataclasses.dataclass
class WindowKMeans:
    """A fitted model: the centres of the windows' histograms."""

    window: int
    centers: np.ndarray

    @classmethod
    def fit(
        cls,
        maps: list[tuple[Any, Map]],
        grey: np.ndarray,
        window: int,
        n_segments: int,
        random: np.random.RandomState,
    ) -> tuple[Self, np.ndarray, float]:
        """Return the model, each pixel's centre, and the odds of regions, which it never doubts."""
        windows = WindowFeatures(_histogram_maps(maps), window)
        fitted = cls(window, _cluster_windows(windows, ~np.isnan(grey), n_segments, random))
        return fitted, fitted.predict(maps, grey.shape), math.inf

    def predict(self, maps: list[tuple[Any, Map]], shape: tuple[int, ...]) -> np.ndarray:
        """Return each pixel's nearest centre, or -1 if its window counts nothing."""
        windows = WindowFeatures(_histogram_maps(maps), self.window)
        if windows.n_bins != self.centers.shape[1]:
            raise ValueError(CHANGED_LABELS)
        labels = np.empty(shape, np.int32)
        for strip, features in windows.strips(np.arange(len(labels))):
            labels[strip] = nearest_centers(features, self.centers)[0].reshape(len(strip), -1)
        return labels


def _histogram_maps(maps: list[tuple[Any, Any]]) -> list[tuple[LabelMap, bool]]:
    """Pair each label map with whether its histograms are of the kind that the paper sorts."""
    for descriptor, source in maps:
        if not isinstance(source, LabelMap):
            raise ValueError(
                "method='kmeans' counts labels around every pixel, and "
                f"{type(descriptor).__name__} makes none. Pass it with method='merge'."
            )
    return [(source, isinstance(one, PCAPatternMap) and bool(one.sort)) for one, source in maps]


class WindowFeatures:
    """Every pixel's histograms, made a strip of rows at a time so that they are never all held."""

    def __init__(self, maps: list[tuple[LabelMap, bool]], window: int) -> None:
        self.maps, self.window = maps, window  # Each map, and whether to sort its histograms.
        self.shape = maps[0][0].labels.shape
        self.n_bins = sum(label_map.n_labels for label_map, _ in maps)

    def strips(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield some of the ascending rows, and their features of shape (bins, pixels)."""
        sliders = [SlidingWindows(label_map, self.window) for label_map, _ in self.maps]
        step = max(_STRIP_NUMBERS // (self.n_bins * self.shape[1]), 1)
        for start in range(0, len(rows), step):
            strip = rows[start : start + step]
            features = np.empty((self.n_bins, len(strip) * self.shape[1]), np.float32)
            rest = features
            for slider, (label_map, sort) in zip(sliders, self.maps, strict=True):
                histograms, rest = rest[: label_map.n_labels], rest[label_map.n_labels :]
                slider.fill(strip, histograms)
                if sort:
                    _sort_columns(histograms, _sorting_network(len(histograms)))
            yield strip, features

    def at(self, pixels: np.ndarray) -> np.ndarray:
        """Return the features of some pixels, given as ascending flat indices."""
        ys, xs = np.divmod(pixels, self.shape[1])
        picked = []
        for strip, features in self.strips(np.unique(ys)):
            inside = slice(*ys.searchsorted([strip[0], strip[-1] + 1]))
            picked.append(features[:, strip.searchsorted(ys[inside]) * self.shape[1] + xs[inside]])
        return np.concatenate(picked, axis=1)


def _cluster_windows(
    windows: WindowFeatures, has_data: np.ndarray, n_clusters: int, random: np.random.RandomState
) -> np.ndarray:
    """Return the k-means centres of a lattice of the pixels that have data."""
    step = max(math.isqrt(np.count_nonzero(has_data) // _N_SAMPLES), 1)
    ys, xs = np.nonzero(has_data[step // 2 :: step, step // 2 :: step])
    pixels = (ys * step + step // 2) * has_data.shape[1] + xs * step + step // 2
    if len(pixels) < _N_SAMPLES // 2:  # The data is thin, and slips through the lattice.
        pixels = np.flatnonzero(has_data)
        pixels = pixels[:: max(len(pixels) // _N_SAMPLES, 1)]
    return kmeans(_measured(windows.at(pixels)), n_clusters, random, _N_STARTS, _N_STEPS)


def _measured(features: np.ndarray) -> np.ndarray:
    features = features[:, np.isfinite(features).all(axis=0)]
    if features.size == 0:
        raise ValueError(
            "Nothing is left to count: every window lies next to the border or to missing data. "
            "Pass a larger region or window, or features with a smaller neighbourhood."
        )
    return features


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
