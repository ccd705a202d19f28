"""The nearest-neighbour classifier of Pan and Tang."""

from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from .._checks import check_choice, check_integer, check_n_jobs, check_present
from .._operators.chi2 import nearest, square_roots, vote
from .._running.workers import worker_count
from .._stored import Stored
from ._chi2 import as_histograms
from ._labels import check_labels

_PAIRS_AT_ONCE = 2**21
_MIN_QUERIES_AT_ONCE = 32  # Fewer would slow the matrix product.


class ChiSquareNN(Stored, ClassifierMixin, BaseEstimator):
    """Classify histograms by their nearest neighbours in chi-square distance.

    The search is exact, and equal distances go to the earlier training row. Memory grows with
    the queries plus the training rows, never with their product.

    `fit` takes no ``sample_weight``, as in scikit-learn's nearest neighbours: a weight moves no
    row nearer, so with one neighbour it would do nothing. `score` takes one.

    Parameters
    ----------
    n_neighbors : int, default=1
        How many neighbours vote.
    weights : {"uniform", "distance"}, default="uniform"
        Equal votes, or votes in inverse proportion to the distance.
    n_jobs : int, optional
        Threads to spread the queries over; -1 for all cores.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    histograms_ : ndarray of shape (n_samples, n_features)
        The training rows.
    targets_ : ndarray of shape (n_samples,)
        Their classes, as positions in `classes_`.

    See Also
    --------
    chi2_distances : The distance.

    Examples
    --------
    >>> from skltexture import ChiSquareNN
    >>> classifier = ChiSquareNN().fit([[9, 1], [1, 9]], ["rough", "smooth"])
    >>> print(classifier.predict([[7, 3]]))
    ['rough']
    """

    def __init__(
        self, n_neighbors: int = 1, *, weights: str = "uniform", n_jobs: int | None = None
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Store the training histograms X, of shape (n_samples, n_features), and their labels."""
        self._check_params()
        check_present("y", y)
        X, y = validate_data(self, X, y, dtype=float, order="C", copy=True)
        check_labels(y)
        self.histograms_ = as_histograms(X, "ChiSquareNN")
        self.classes_, self.targets_ = np.unique(y, return_inverse=True)
        self.scale_ = max(float(X.max()), 1e-300)
        self.roots_, self.totals_ = square_roots(self.histograms_, self.scale_)
        return self

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find the nearest training rows of each histogram, nearest first.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features), optional
            By default the training rows, none of which is then its own neighbour.
        n_neighbors : int, optional
            By default the estimator's.
        return_distance : bool, default=True
            If False, return only the indices.

        Returns
        -------
        distances, indices : ndarray of shape (n_queries, n_neighbors)
        """
        check_is_fitted(self)
        self._check_params()
        count = self.n_neighbors if n_neighbors is None else n_neighbors
        n_others = len(self.histograms_) - (X is None)
        if check_integer("n_neighbors", count, 1) > n_others:
            raise ValueError(
                f"n_neighbors={count} needs as many training rows, but n_samples = {n_others}."
            )
        if X is None:
            distances, indices = self._nearest(self.histograms_, int(count) + 1)
            is_other = indices != np.arange(len(indices))[:, None]
            is_other[is_other.all(axis=1), -1] = False  # Its earlier duplicates crowded it out.
            distances, indices = (
                part[is_other].reshape(-1, count) for part in (distances, indices)
            )
        else:
            queries = as_histograms(validate_data(self, X, reset=False), "ChiSquareNN")
            distances, indices = self._nearest(queries, int(count))
        return (distances, indices) if return_distance else indices

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's share of the votes, with shape (n_queries, n_classes)."""
        distances, indices = self.kneighbors(X)
        is_weighted = self.weights == "distance"
        return vote(self.targets_[indices], distances if is_weighted else None, len(self.classes_))

    def predict(self, X: Any) -> np.ndarray:
        """Return the class with the most votes for each histogram."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags

    def _check_params(self) -> None:
        check_integer("n_neighbors", self.n_neighbors, 1)
        check_choice("weights", self.weights, ("uniform", "distance"))
        check_n_jobs(self.n_jobs)

    def _nearest(self, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        index = self.histograms_, self.roots_, self.totals_, self.scale_
        workers = worker_count(self.n_jobs)
        size = min(_PAIRS_AT_ONCE // len(self.histograms_), -(-len(queries) // workers))
        parts = list(gen_batches(len(queries), max(size, _MIN_QUERIES_AT_ONCE)))
        if len(parts) == 1:
            return nearest(queries, *index, count)
        found = Parallel(workers, require="sharedmem")(
            delayed(nearest)(queries[part], *index, count) for part in parts
        )
        distances, indices = zip(*found, strict=True)
        return np.concatenate(distances), np.concatenate(indices)
