"""Classes as Gaussians of one covariance, and the two models that follow from them."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from .._stored import record
from .filters import medians
from .jit import fused_kernel, kernel

_ROBUST_RIDGE = 1e-3  # Added to each variance, as a share of their mean.
_RUN = 256  # Points at a time, so that their distances to the centers stay in the cache.


@record
class Linear(NamedTuple):
    """Scores ``X @ weights + bias``, of shapes ``(d, K)`` and ``(K,)``."""

    weights: np.ndarray
    bias: np.ndarray

    def beside(self, other: "Linear") -> "Linear":
        """Return a model with the scores of this one, and then those of the other."""
        return Linear(np.hstack([self.weights, other.weights]), np.append(self.bias, other.bias))


@record
class Prototypes(NamedTuple):
    """Centers ``(K, d)`` in a whitened space, where a point x is ``whitening @ x - origin``."""

    whitening: np.ndarray
    origin: np.ndarray
    centers: np.ndarray

    def whiten(self, X: np.ndarray) -> np.ndarray:
        """Take ``(n, d)`` points to the centers' space."""
        return X @ self.whitening.T - self.origin

    def squared_distances(self, X: np.ndarray) -> np.ndarray:
        """Return ``(n, K)``: the squared Mahalanobis distance of each point from each center."""
        return cdist(self.whiten(X), self.centers, "sqeuclidean")

    def nearest_distances(self, planes: np.ndarray) -> np.ndarray:
        """Return the distance of each point from its nearest center, for points as ``(d, ...)``."""
        arrays = planes.reshape(len(planes), -1), *self
        found = _nearest_distances(*(np.require(one, np.float32, ["C", "W"]) for one in arrays))
        return found.reshape(planes.shape[1:])

    def take(self, indices: np.ndarray) -> "Prototypes":
        """Keep some of the centers."""
        return self._replace(centers=self.centers[indices])


class Gaussians(NamedTuple):
    """The classes' shares ``(K,)``, their means ``(K, d)``, and the covariance within them."""

    shares: np.ndarray
    means: np.ndarray
    covariance: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> "Gaussians":
        """Fit weighted float32 rows, whose classes count from 0."""
        shares = np.bincount(y, weights) + 1e-12
        members = (y == np.arange(len(shares))[:, None]) * weights / shares[:, None]
        means = members.astype(np.float32) @ X
        residuals = X - means[y]
        residuals *= np.sqrt(weights / weights.sum(), dtype=np.float32)[:, None]
        return cls(shares / shares.sum(), means, residuals.T @ residuals)

    @classmethod
    def from_means(cls, counts: np.ndarray, means: np.ndarray, products: np.ndarray) -> "Gaussians":
        """Fit points whose classes keep changing, from their ``products``: ``X.T @ X / len(X)``."""
        shares = counts / counts.sum()
        return cls(shares, means, products - (means.T * shares) @ means)

    @classmethod
    def fit_robustly(cls, planes: np.ndarray) -> "Gaussians":
        """Fit one class to ``(d, n)`` points. Far ones, such as a rim's, count for little."""
        weights = np.ones(planes.shape[1], np.float32)
        for rounds_left in 2, 1, 0:
            mean = planes @ weights / weights.sum()
            offsets = (planes - mean[:, None]) * weights**0.5
            fitted = cls(
                np.ones(1), mean[None], (offsets @ offsets.T / weights.sum()).astype(float)
            )
            if rounds_left:
                squares = fitted.prototypes(1e-12, _ROBUST_RIDGE).nearest_distances(planes) ** 2
                weights = np.minimum(1.5 * medians(squares + 1e-9) / (squares + 1e-9), 1) ** 2
        return fitted

    def discriminants(self, ridge: np.ndarray) -> Linear:
        """Return the linear discriminants. An infinite ridge leaves a feature out."""
        used = np.isfinite(ridge)
        weights = np.zeros(self.means.T.shape)
        covariance = self.covariance[used][:, used] + np.diag(ridge[used])
        weights[used] = np.linalg.solve(covariance, self.means.T[used])
        bias = np.log(self.shares) - (self.means.T * weights).sum(axis=0) / 2
        return Linear(weights.astype(np.float32), bias.astype(np.float32))

    def prototypes(self, ridge: float, shrinkage: float = 0) -> Prototypes:
        """Whiten the classes. Each variance gains ``ridge``, and ``shrinkage`` times their mean."""
        added = ridge + shrinkage * self.covariance.diagonal().mean()
        root = np.linalg.cholesky(self.covariance + added * np.eye(len(self.covariance)))
        whitening = np.linalg.inv(root)
        origin = whitening @ (self.shares @ self.means)
        return Prototypes(whitening, origin, self.means @ whitening.T - origin)


def group_means(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the mean of each label's rows. Every label up to the highest must occur."""
    sizes = np.bincount(labels)
    sums = np.zeros((len(sizes), points.shape[1]))
    _sum_rows(np.ascontiguousarray(points, float), np.ascontiguousarray(labels, np.int64), sums)
    return sums / sizes[:, None]


def pair_variances(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return ``(K, K)``: how the gap between two classes' scores ``(n, K)`` varies within both."""
    gaps = scores - scores[np.arange(len(labels)), labels][:, None]
    variances = group_means(gaps**2, labels) - group_means(gaps, labels) ** 2
    return (variances + variances.T) / 2


def renumber(labels: np.ndarray) -> np.ndarray:
    """Close the gaps that unused labels leave."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


@kernel
def _sum_rows(points: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> None:
    for index in range(len(labels)):
        point, total = points[index], sums[labels[index]]
        for dimension in range(len(point)):
            total[dimension] += point[dimension]


@fused_kernel
def _nearest_distances(
    points: np.ndarray, whitening: np.ndarray, origin: np.ndarray, centers: np.ndarray
) -> np.ndarray:
    """Use |p - e|^2 = |p|^2 + 2 (|e|^2 / 2 - e.p), in which all e.p are one matrix product."""
    depth, count = points.shape
    halves = np.zeros(len(centers), np.float32)
    for center in range(len(centers)):
        for value in centers[center]:
            halves[center] += value * value / 2
    found = np.zeros(count, np.float32)
    run = np.zeros((depth, _RUN), np.float32)
    white = np.empty_like(run)
    products = np.empty((len(centers), _RUN), np.float32)
    lowest = np.empty(_RUN, np.float32)
    for start in range(0, count, _RUN):
        squares = found[start : start + _RUN]
        for axis in range(depth):
            source = points[axis, start:]
            for x in range(len(squares)):
                run[axis, x] = source[x]
        np.dot(whitening, run, white)
        for axis in range(depth):
            row = white[axis]
            middle = origin[axis]
            for x in range(len(squares)):
                row[x] -= middle
                squares[x] += row[x] * row[x]
        np.dot(centers, white, products)
        lowest[:] = np.inf
        for center in range(len(centers)):
            row = products[center]
            half = halves[center]
            for x in range(_RUN):
                lowest[x] = min(lowest[x], half - row[x])
        for x in range(len(squares)):
            squares[x] = np.sqrt(max(squares[x] + lowest[x] + lowest[x], np.float32(0)))
    return found
