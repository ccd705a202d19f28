"""k-means on a few thousand points. scikit-learn's takes longer than all of Zeng's method."""

import math

import numpy as np

from .jit import inline, kernel, scratch, summing_kernel, unmasked

_RUN = 256  # Points at a time, so that they stay in the first-level cache.
_GROUP = 4  # Dimensions at a time, so that their sum stays in a register.
_ZERO = np.float32(0)


def kmeans(
    points: np.ndarray, n_clusters: int, random: np.random.RandomState, n_starts: int, n_steps: int
) -> np.ndarray:
    """Return the best centres of several starts, for float32 points of shape (dimensions, n).

    There are fewer than ``n_clusters`` if there are fewer distinct points.
    """
    points = np.ascontiguousarray(points, np.float32)
    best, lowest = points[:, :1].T, np.inf
    for _ in range(n_starts):
        centers = _spread_centers(points, n_clusters, random)
        inertia = _move_centers(points, centers, n_steps)
        if inertia < lowest:
            best, lowest = centers, inertia
    return best


def nearest_centers(points: np.ndarray, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each point's nearest centre, or -1 if it holds a NaN, and the squared distance."""
    labels, distances = np.empty(points.shape[1], np.int32), np.empty(points.shape[1], np.float32)
    _assign(
        np.ascontiguousarray(points, np.float32),
        np.require(centers, np.float32, ["C", "W"]),
        labels,
        distances,
    )
    return labels, distances


def _spread_centers(
    points: np.ndarray, n_clusters: int, random: np.random.RandomState
) -> np.ndarray:
    """Seed as k-means++ does: each centre is drawn by its squared distance from the others."""
    chosen = [random.randint(points.shape[1])]
    gaps = np.full(points.shape[1], np.inf)
    while len(chosen) < n_clusters:
        np.minimum(gaps, nearest_centers(points, points[:, chosen[-1:]].T)[1], out=gaps)
        odds = gaps.cumsum()
        if not 0 < odds[-1] < math.inf:
            break
        chosen.append(int(odds.searchsorted((1 - random.random_sample()) * odds[-1])))
    return np.ascontiguousarray(points[:, chosen].T)


@summing_kernel
def _assign(
    points: np.ndarray, centers: np.ndarray, labels: np.ndarray, distances: np.ndarray
) -> None:
    """Label points of shape (dimensions, n). Ties go to the first centre."""
    n_groups = -(-len(points) // _GROUP)
    padded = np.zeros((len(centers), n_groups * _GROUP), np.float32)
    for cluster in range(len(centers)):
        for dimension in range(len(points)):
            padded[cluster, dimension] = centers[cluster, dimension]
    block = scratch(n_groups * _GROUP * _RUN, points)
    squares = scratch(_RUN, points)
    records = scratch(_RUN, points)
    winners = scratch(_RUN, labels)
    for start in range(0, len(labels), _RUN):
        length = min(_RUN, len(labels) - start)
        for dimension in range(len(points)):
            source = points[dimension, start:]
            target = block[dimension * _RUN :]
            for x in range(length):
                target[x] = source[x]
        winners.fill(-1)
        records.fill(np.inf)
        for cluster in range(len(centers)):
            for group in range(n_groups):
                values = block[group * _GROUP * _RUN :]
                center = padded[cluster, group * _GROUP :]
                if group < n_groups - 1:
                    for x in range(_RUN):
                        squares[x] = _square(values, center, x) + (squares[x] if group else _ZERO)
                    continue
                for x in range(_RUN):
                    square = _square(values, center, x) + (squares[x] if group else _ZERO)
                    record = records[x]
                    records[x] = unmasked(square if square < record else record)
                    winners[x] = max(winners[x], np.int32(cluster if square < record else -1))
        for x in range(length):
            labels[np.uint64(start + x)] = winners[x]
            distances[np.uint64(start + x)] = records[x]


@inline
def _square(values: np.ndarray, center: np.ndarray, x: int) -> np.float32:
    """Return one group of dimensions' part of a squared distance."""
    total = _ZERO
    for dimension in range(_GROUP):
        gap = values[np.uint64(dimension * _RUN + x)] - center[dimension]
        total += gap * gap
    return total


@kernel
def _move_centers(points: np.ndarray, centers: np.ndarray, n_steps: int) -> float:
    """Run Lloyd's algorithm in place, and return the sum of squared distances."""
    n_dimensions, n_points = points.shape
    labels, previous = np.empty(n_points, np.int32), np.full(n_points, -1, np.int32)
    distances = np.empty(n_points, np.float32)
    sums, sizes = np.zeros(centers.shape), np.zeros(len(centers))
    for _ in range(n_steps):
        _assign(points, centers, labels, distances)
        n_moved = 0
        for point in range(n_points):  # Only the points that change cluster change the sums.
            if labels[point] != previous[point]:
                n_moved += 1
                for cluster, sign in (previous[point], -1), (labels[point], 1):
                    if cluster >= 0:
                        sizes[cluster] += sign
                        for dimension in range(n_dimensions):
                            sums[cluster, dimension] += sign * points[dimension, point]
                previous[point] = labels[point]
        if n_moved == 0:
            break
        for cluster in range(len(centers)):
            for dimension in range(n_dimensions if sizes[cluster] else 0):
                centers[cluster, dimension] = sums[cluster, dimension] / sizes[cluster]
    return float(distances.sum())
