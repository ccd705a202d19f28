"""Principal components."""

import numpy as np
from sklearn.utils.extmath import randomized_svd


def principal_axes(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the variances along the principal axes, the largest first, and the axes as rows."""
    variances, axes = np.linalg.eigh(covariance)
    return variances[::-1].clip(0), axes.T[::-1]


def leading_axes(points: np.ndarray, count: int) -> np.ndarray:
    """Estimate up to ``count`` axes of ``(n, d)`` points, where d is too large to find them all."""
    centered = (points - points.mean(axis=0, dtype=float)).astype(points.dtype)
    return randomized_svd(centered, min(count, *points.shape), n_iter=2, random_state=0)[2]
