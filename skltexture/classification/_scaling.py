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
    sources : list of str, optional
        The descriptor that each column comes from. Their units differ, so a block fades only
        against those of its own source. By default all columns have one source.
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
        sources: Sequence[str] | None = None,
        squeeze: float = 0,
    ) -> None:
        self.blocks = blocks
        self.weights = weights
        self.sources = sources
        self.squeeze = squeeze

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Measure the columns of a table of shape (n_samples, n_features)."""
        check_real("squeeze", self.squeeze, 0, 1)
        X = validate_data(self, X, dtype=[np.float64, np.float32])
        row_weights = check_weights(sample_weight, len(X))
        names, block = _group("blocks", self.blocks, X.shape[1])
        source = np.zeros(len(names), np.intp)  # Each block's.
        source[block] = _group("sources", self.sources, X.shape[1])[1]
        weights = self._weights(names.tolist())

        self.mean_, variances = column_moments(X, row_weights)
        totals = np.bincount(block, variances)
        floors = _COLUMN_FLOOR * totals / np.bincount(block)
        squares = _ratio(np.ones(len(block)), variances + floors[block])
        largest = np.zeros(source.max() + 1)
        np.maximum.at(largest, source, totals)
        targets = weights * _ratio(totals, np.maximum(totals, _BLOCK_FLOOR * largest[source]))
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


def check_weights(sample_weight: Any, n_samples: int) -> np.ndarray:
    """Return a weight for each sample: 1, unless some are given."""
    if sample_weight is None:
        return np.ones(n_samples)
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (n_samples,):
        raise ValueError(
            f"sample_weight must have one value for each of the {n_samples} samples, got the "
            f"shape {weights.shape}."
        )
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        raise ValueError("sample_weight must be finite, and not negative.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero. At least one must be above zero.")
    return weights


def column_moments(X: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns' weighted means and variances, with no copy of X. Exact if constant."""
    origin = X[weights.argmax()].astype(np.float64)
    shares = weights / weights.sum()
    batches = list(gen_batches(len(X), BATCH))
    mean = origin + sum(shares[batch] @ (X[batch] - origin) for batch in batches)
    return mean, np.sum([shares[batch] @ (X[batch] - mean) ** 2 for batch in batches], axis=0)


def _group(name: str, labels: Any, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the different labels, and the position of each column's among them."""
    labels = [""] * n_columns if labels is None else labels
    if np.shape(labels) != (n_columns,):
        raise ValueError(f"{name} must have a name for each of the {n_columns} columns.")
    return np.unique(labels, return_inverse=True)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 0)
