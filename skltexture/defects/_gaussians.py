"""Two models of good cells: one Gaussian, and exemplars in the space that it whitens.

Points are columns, ``(d, n)``. A model is a dict of plain arrays, so that it can be stored.
"""

import numpy as np

Model = dict[str, np.ndarray]

_RIDGE = 1e-3  # Added to each variance, as a share of their mean.
_POINTS_AT_ONCE = 1024  # Their distances to the exemplars stay in the second-level cache.


def robust_moments(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a mean and a covariance in which far points, such as a rim's, count for little."""
    weights = np.ones(points.shape[1], np.float32)
    for rounds_left in 2, 1, 0:
        mean = points @ weights / weights.sum()
        offsets = points - mean[:, None]
        covariance = ((offsets * weights) @ offsets.T / weights.sum()).astype(float)
        if rounds_left:
            squares = _squared_norms(_whitening(covariance, 1e-6) @ offsets) + np.float32(1e-9)
            weights = np.minimum(1.5 * np.median(squares) / squares, 1) ** 2
    return mean, covariance


def fit_gaussian(points: np.ndarray, floor: float) -> Model:
    """Fit a Gaussian whose deviation is at least ``floor`` in every direction."""
    mean, covariance = robust_moments(points)
    whitening = _whitening(covariance, floor)
    return {"whitening": whitening, "center": whitening @ mean}


def whiten(model: Model, points: np.ndarray) -> np.ndarray:
    """Return points in the coordinates in which the model's Gaussian is the standard one."""
    white = model["whitening"] @ points
    white -= model["center"][:, None]
    return white


def choose_exemplars(white: np.ndarray, n_common: int, n_rare: int) -> np.ndarray:
    """Return ``(k, d)``: evenly spaced points, then again and again the farthest from all those."""
    chosen = np.linspace(0, white.shape[1] - 1, n_common).astype(int).tolist()
    norms = _squared_norms(white)
    gaps = nearest_distances(white, white.T[chosen]) ** 2
    for _ in range(n_rare):
        chosen.append(gaps.argmax())
        np.minimum(gaps, norms + norms[chosen[-1]] - 2 * (white[:, chosen[-1]] @ white), out=gaps)
    return white.T[chosen]


def nearest_distances(white: np.ndarray, exemplars: np.ndarray | None = None) -> np.ndarray:
    """Return each point's distance to the nearest exemplar, or to the center if there are none."""
    squares = _squared_norms(white)
    if exemplars is not None:
        # |p - e|^2 = |p|^2 + (-2 e, |e|^2) . (p, 1), which is one matrix product.
        rows = np.column_stack([-2 * exemplars, _squared_norms(exemplars.T)])
        columns = np.vstack([white, np.ones_like(squares)])
        for start in range(0, len(squares), _POINTS_AT_ONCE):
            part = slice(start, start + _POINTS_AT_ONCE)
            squares[part] += (rows @ columns[:, part]).min(axis=0)
    return np.sqrt(np.maximum(squares, 0))


def _whitening(covariance: np.ndarray, floor: float) -> np.ndarray:
    variances, vectors = np.linalg.eigh(covariance)
    variances = variances.clip(0) + _RIDGE * variances.mean() + floor**2
    return np.ascontiguousarray((vectors / np.sqrt(variances)).T, np.float32)


def _squared_norms(points: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", points, points)
