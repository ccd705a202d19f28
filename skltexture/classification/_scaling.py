"""Giving each block of a feature table a chosen share of the distance between rows."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from .._checks import check_real
from .._stored import Stored

BATCH = 512  # Rows at a time, so that no large table is ever copied.

_COLUMN_FLOOR = 0.3  # Of the mean variance in the column's block.
_BLOCK_FLOOR = 0.01  # Of the largest block's variance.


class BlockScaler(Stored, OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Centre a table, and scale it so that each block of columns has the same total variance.

    Within a block, columns are standardised, except that those which vary much less than the
    others stay small. Likewise a block fades out if it has under a hundredth of the largest
    block's variance, as colour does in nearly grey images. A constant block becomes zero.

    Parameters
    ----------
    blocks : list of str, optional
        Each column's block. By default all columns are one block.
    weights : dict, optional
        Total variances, by block, in place of 1.
    squeeze : float, default=0
        Then divide each row by its length to this power, from 0 to 1. That draws unusual rows in,
        so that one kernel width suits them and the crowded middle alike.

    Attributes
    ----------
    mean_, gain_ : ndarray of shape (n_features,)
        Before the squeeze, the output is ``(X - mean_) * gain_``.

    Examples
    --------
    >>> from skltexture.classification import BlockScaler
    >>> scaler = BlockScaler(["a", "a", "b"], weights={"b": 4})
    >>> scaler.fit_transform([[0, 0, 0], [5, 5, 9]]).var(axis=0).round(1)
    array([0.5, 0.5, 4. ])
    """

    def __init__(
        self,
        blocks: Sequence[str] | None = None,
        *,
        weights: Mapping[str, float] | None = None,
        squeeze: float = 0,
    ) -> None:
        self.blocks = blocks
        self.weights = weights
        self.squeeze = squeeze

    def fit(self, X: Any, y: Any = None) -> Self:
        """Measure the columns of a table of shape (n_samples, n_features)."""
        check_real("squeeze", self.squeeze, 0, 1)
        X = validate_data(self, X, dtype=np.float64)
        labels = [""] * X.shape[1] if self.blocks is None else self.blocks
        if np.shape(labels) != X.shape[1:]:
            raise ValueError(f"blocks must name the block of each of the {X.shape[1]} columns.")
        names, block = np.unique(labels, return_inverse=True)
        weights = self._weights(names.tolist())

        self.mean_ = X.mean(axis=0)
        variances = np.where(np.ptp(X, axis=0) > 0, column_variances(X), 0)
        totals = np.bincount(block, variances)
        floors = _COLUMN_FLOOR * totals / np.bincount(block)
        squares = _ratio(np.ones(len(block)), variances + floors[block])
        targets = weights * _ratio(totals, np.maximum(totals, _BLOCK_FLOOR * totals.max()))
        self.gain_ = np.sqrt(
            squares * _ratio(targets, np.bincount(block, squares * variances))[block]
        )
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Centre and scale a table of shape (n_samples, n_features)."""
        check_is_fitted(self)
        scaled = validate_data(self, X, dtype=np.float64, reset=False) - self.mean_
        scaled *= self.gain_
        lengths = np.sqrt(np.einsum("ij,ij->i", scaled, scaled))
        scaled *= _ratio(np.ones(len(scaled)), lengths**self.squeeze)[:, None]
        return scaled

    def _weights(self, names: list[str]) -> np.ndarray:
        weights = {} if self.weights is None else self.weights
        if not (isinstance(weights, Mapping) and set(weights) <= set(names)):
            raise ValueError(
                f"Block weights must be a dict with keys among {names}, got {self.weights!r}."
            )
        return np.array(
            [check_real(f"The weight of {name!r}", weights.get(name, 1)) for name in names]
        )


def column_variances(X: np.ndarray) -> np.ndarray:
    """Return ``X.var(axis=0)`` without a copy of X."""
    mean = X.mean(axis=0)
    squares = [((X[batch] - mean) ** 2).sum(axis=0) for batch in gen_batches(len(X), BATCH)]
    return np.sum(squares, axis=0) / len(X)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 0)
