"""Two models of good cells: one Gaussian, and exemplars in the space that it whitens.

Points are columns, ``(d, n)``. A model is a dict of plain arrays, so that it can be stored.
"""

import numpy as np

from .._operators.jit import fused_kernel
from ._cells import medians

Model = dict[str, np.ndarray]

_RIDGE = 1e-3  # Added to each variance, as a share of their mean.
_RUN = 256  # Points at a time, so that their distances to the exemplars stay in the cache.


def robust_moments(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a mean and a covariance in which far points, such as a rim's, count for little."""
    weights = np.ones(points.shape[1], np.float32)
    for rounds_left in 2, 1, 0:
        mean = points @ weights / weights.sum()
        offsets = (points - mean[:, None]) * weights**0.5
        covariance = (offsets @ offsets.T / weights.sum()).astype(float)
        if rounds_left:
            squares = distances(_gaussian(mean, covariance, 1e-6), points) ** 2 + 1e-9
            weights = np.minimum(1.5 * medians(squares) / squares, 1) ** 2
    return mean, covariance


def fit_model(points: np.ndarray, floor: float, n_common: int, n_rare: int) -> Model:
    """Fit a Gaussian whose deviation is at least ``floor`` in every direction, and exemplars.

    The common ones are evenly spaced points. Each rare one is the farthest from all before it.
    """
    model = _gaussian(*robust_moments(points), floor)
    if not n_common:
        return model
    white = model["whitening"] @ points - model["center"][:, None]
    chosen = np.linspace(0, white.shape[1] - 1, n_common).astype(int).tolist()
    norms = np.einsum("ij,ij->j", white, white)
    gaps = distances(model | {"exemplars": white.T[chosen]}, points) ** 2
    for _ in range(n_rare):
        chosen.append(gaps.argmax())
        np.minimum(gaps, norms + norms[chosen[-1]] - 2 * white[:, chosen[-1]] @ white, out=gaps)
    return model | {"exemplars": white.T[chosen]}


def plain_model(points: np.ndarray) -> Model:
    """Return a model that whitens nothing, and has every point as an exemplar."""
    identity = np.eye(len(points), dtype=np.float32)
    return {"whitening": identity, "center": 0 * identity[0], "exemplars": points.T.copy()}


def distances(model: Model, points: np.ndarray) -> np.ndarray:
    """Return each point's whitened distance to the nearest exemplar."""
    arrays = points, model["whitening"], model["center"], model["exemplars"]
    return _distances(*(np.require(array, np.float32, ["C", "W"]) for array in arrays))


def _gaussian(mean: np.ndarray, covariance: np.ndarray, floor: float) -> Model:
    """Return a model whose one exemplar is the mean."""
    variances, vectors = np.linalg.eigh(covariance)
    variances = variances.clip(0) + _RIDGE * variances.mean() + floor**2
    whitening = np.ascontiguousarray((vectors / np.sqrt(variances)).T, np.float32)
    origin = np.zeros((1, len(mean)), np.float32)
    return {"whitening": whitening, "center": whitening @ mean, "exemplars": origin}


@fused_kernel
def _distances(
    points: np.ndarray, whitening: np.ndarray, center: np.ndarray, exemplars: np.ndarray
) -> np.ndarray:
    """Use |p - e|^2 = |p|^2 + 2 (|e|^2 / 2 - e.p), in which all e.p are one matrix product."""
    depth, count = points.shape
    halves = np.zeros(len(exemplars), np.float32)
    for exemplar in range(len(exemplars)):
        for value in exemplars[exemplar]:
            halves[exemplar] += value * value / 2
    found = np.zeros(count, np.float32)
    run = np.zeros((depth, _RUN), np.float32)
    white = np.empty_like(run)
    products = np.empty((len(exemplars), _RUN), np.float32)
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
            middle = center[axis]
            for x in range(len(squares)):
                row[x] -= middle
                squares[x] += row[x] * row[x]
        np.dot(exemplars, white, products)
        lowest[:] = np.inf
        for exemplar in range(len(exemplars)):
            row = products[exemplar]
            half = halves[exemplar]
            for x in range(_RUN):
                lowest[x] = min(lowest[x], half - row[x])
        for x in range(len(squares)):
            squares[x] = np.sqrt(max(squares[x] + lowest[x] + lowest[x], np.float32(0)))
    return found
