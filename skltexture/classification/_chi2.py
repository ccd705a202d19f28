"""The chi-square distance between histograms."""

from typing import Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import check_non_negative

from .._operators.chi2 import LARGEST, all_distances


def chi2_distances(X: Any, Y: Any = None) -> np.ndarray:
    """Return ``sum((x - y) ** 2 / (x + y))`` for every pair of rows, with 0 / 0 counted as 0.

    Parameters
    ----------
    X : array-like of shape (n, d)
        Histograms: finite and not negative.
    Y : array-like of shape (m, d), optional
        By default X.

    Returns
    -------
    ndarray of shape (n, m)

    Examples
    --------
    >>> from skltexture import chi2_distances
    >>> print(chi2_distances([[1, 0]], [[0.5, 0.5], [1, 0]]).round(3))
    [[0.667 0.   ]]
    """
    X = as_histograms(check_array(X, input_name="X"), "chi2_distances")
    Y = X if Y is None else as_histograms(check_array(Y, input_name="Y"), "chi2_distances")
    if X.shape[1] != Y.shape[1]:
        raise ValueError(f"X has {X.shape[1]} features but Y has {Y.shape[1]}. Pass equal lengths.")
    distances = np.empty((len(X), len(Y)))
    all_distances(X, Y, X is Y, distances)
    return distances


def as_histograms(table: np.ndarray, user: str) -> np.ndarray:
    """Refuse negative values, and settle a checked table's dtype and layout for the kernels."""
    if table.min() < 0:
        check_non_negative(table, f"{user}, whose distance compares histograms")
    if float(table.max()) > LARGEST:
        raise ValueError(f"Values above {LARGEST:g} are too large to square. Scale them down.")
    return np.require(table, float, ["C", "A", "W"])
