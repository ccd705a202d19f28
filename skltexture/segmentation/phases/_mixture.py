"""Clustering a few thousand points of a few dimensions, for phases of very different shares."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from ..._operators.gaussians import Gaussians, Prototypes, group_means, pair_variances, renumber
from ..._operators.kmeans import nearest_centers
from ..._operators.pca import principal_axes
from ..._stored import record

# Chosen on micrographs and generated phases, for points whose variance is about 1.
# Each threshold's power of the parts' sizes, and the gap in deviations that it must leave. The
# first is Otsu's. That halves the noise rather than cut off a rare phase, which the second finds.
_THRESHOLDS = [(1.0, 0.0), (0.6, 5.5)]
_WIDE_GAP = 5.0
_SPECKS = 0.02  # A smaller share may be dust, and must be far plainer to become a phase.
_SMALLEST_GAP = 1e-3
_RIDGE = 1e-3
_N_STEPS = 2  # More let a broad cluster swallow its neighbours.


@record
class Mixture(NamedTuple):
    """Gaussians of one covariance, in the order of their first coordinate."""

    prototypes: Prototypes
    shares: np.ndarray

    @classmethod
    def fit(cls, points: np.ndarray, labels: np.ndarray) -> tuple["Mixture", float]:
        """Refine clusters of (n, d) points by EM. Also return the gap between the closest two."""
        members = np.eye(labels.max() + 1)[:, labels]  # (k, n)
        products = points.T @ points / len(points)
        for _ in range(_N_STEPS):
            counts = members.sum(axis=1) + 1e-9
            clusters = Gaussians.from_means(counts, members @ points / counts[:, None], products)
            prototypes = clusters.prototypes(_RIDGE)
            distances = cdist(prototypes.centers, prototypes.whiten(points), "sqeuclidean")
            scores = np.log(clusters.shares)[:, None] - distances / 2
            members = np.exp(scores - scores.max(axis=0))
            members /= members.sum(axis=0)
        labels = scores.argmax(axis=0)
        present = np.flatnonzero(np.bincount(labels))
        order = present[clusters.means[present, 0].argsort()]
        mixture = cls(prototypes.take(order), clusters.shares[order])
        return mixture, _separation(points, renumber(labels))

    def predict(self, points: np.ndarray) -> np.ndarray:
        """Return the likeliest cluster of each point, for points of shape (d, ...)."""
        whitening, origin, centers = self.prototypes
        # One more coordinate, which is 0 for every point, charges each cluster for being rare.
        centers = np.column_stack([centers + origin, np.sqrt(-2 * np.log(self.shares))])
        whitened = np.pad(whitening, [(0, 1), (0, 0)]).astype(np.float32) @ points.reshape(
            len(points), -1
        )
        return nearest_centers(whitened, centers)[0].reshape(points.shape[1:])


def divide(points: np.ndarray, n_clusters: int) -> list[np.ndarray]:
    """Cut (n, d) points in two, again and again. Return the labels for 1, 2, 3... clusters.

    Unlike k-means, this leaves a plain boundary where it is when more clusters are asked for.
    """
    found = [np.zeros(len(points), int)]
    n_specks = _SPECKS * len(points)
    cuts = [_best_cut(points, n_specks)]
    while len(found) < n_clusters:
        cluster = int(np.argmax([merit for merit, _ in cuts]))
        merit, is_above = cuts[cluster]
        if merit == 0:
            break
        labels = found[-1].copy()
        labels[np.flatnonzero(labels == cluster)[is_above]] = len(found)
        found.append(labels)
        if len(found) < n_clusters:
            cuts[cluster] = _best_cut(points[labels == cluster], n_specks)
            cuts.append(_best_cut(points[labels == len(cuts)], n_specks))
    return found


def _best_cut(points: np.ndarray, n_specks: float) -> tuple[float, np.ndarray]:
    """Try thresholds along the two main axes. Return the best one's merit, and who is above it."""
    best = 0.0, np.zeros(len(points), bool)
    centered = points - points.mean(axis=0)
    below = np.arange(1, len(points))
    above = below[::-1]
    weights = below * above / len(points)
    for axis in principal_axes(centered.T @ centered)[1][:2]:
        along = centered @ axis
        values = np.sort(along)
        if values[-1] - values[0] < _SMALLEST_GAP:
            continue
        sums = values.cumsum()[:-1]
        gaps = (sums / weights) ** 2  # Between the two sides' means, since all values add up to 0.
        for power, least in _THRESHOLDS:
            at = (weights**power * gaps).argmax()
            spread = (values[: at + 1].var() + values[at + 1 :].var()) / 2 + _RIDGE
            separation = math.sqrt(gaps[at] / spread)
            # The variance that the cut explains, and far more for a cut through a valley.
            merit = weights[at] * gaps[at] * min(separation, _WIDE_GAP) ** 6
            merit *= min(weights[at] / n_specks, 1) ** 2
            if merit > best[0] and separation > least and values[at] < values[-1]:
                best = merit, along > values[at]
    return best


def _separation(points: np.ndarray, labels: np.ndarray) -> float:
    """Return the smallest gap between two clusters, in their deviations along that gap."""
    means = group_means(points, labels)
    if len(means) == 1:
        return 0.0
    gaps = cdist(means, means, "sqeuclidean")
    ratios = gaps / np.sqrt(abs(pair_variances(points @ means.T, labels)) + 1e-9)
    np.fill_diagonal(ratios, np.inf)
    return float(ratios.min())
