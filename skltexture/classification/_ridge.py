"""Kernel ridge regression on one-hot labels, in time and memory linear in the rows."""

import functools
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import linalg, sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from .._checks import check_integer, check_present, check_real
from .._operators.folds import assign_folds, held_out
from .._operators.sampling import sample_evenly
from .._stored import Stored
from ._calibration import fit_sharpness
from ._labels import check_labels
from ._scaling import BATCH, check_weights, column_moments

MAX_LANDMARKS = 10_000
MAX_CLASSES = 4000  # Each needs a landmark.

_N_FOLDS = 5
_MAX_SCORES = 2**22  # Held-out scores per fold. One number is fitted to them, so this is plenty.
_WELL_COVERED = 200  # Rows in a class, past which more of them hardly raise its scores.
_GAIN_POWER = 0.65  # The lowest at which rare classes kept their recall, on four sets of images.
_JITTER = 1e-13  # Of the trace: above the sums' rounding, so that repeated rows are harmless.


class Trial(NamedTuple):
    """What a fit found by holding rows out."""

    rows: np.ndarray  # (n_held_out,): which were held out.
    scores: np.ndarray  # (n_held_out, n_classes)
    folds: np.ndarray  # (n_rows,)
    landmarks: np.ndarray  # (n_landmarks,): the rows that were kept.


class KernelRidgeClassifier(Stored, ClassifierMixin, BaseEstimator):
    """Kernel ridge classifier with a Gaussian kernel and calibrated probabilities.

    Each class's score is a ridge regression of its one-hot label. The kernel's width follows the
    training rows' spread, so the features' units do not matter. Up to ``max_landmarks`` rows the
    solution is exact. Past that, every row still enters the fit, but the kernel is centred on a
    sample of them (the Nystroem method).

    A class with few rows has its scores raised, so that larger classes do not swallow it.
    Probabilities are a softmax of the scores, as sharp as five-fold cross-validation on the
    training rows supports.

    Parameters
    ----------
    alpha : float, default=0.01
        The ridge penalty, above 0.
    gamma : float, default=1
        The kernel is ``exp(-gamma * d**2 / mean d**2)``, with the mean over pairs of training rows.
    max_landmarks : int, optional
        The most rows to keep, up to 10,000. Memory grows with its square. By default 25 per class,
        but from 1,500 to 4,000.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    center_ : ndarray of shape (n_features,)
    unit_ : float
        The kernel is ``exp(-d**2)`` between rows taken as ``(X - center_) / unit_``.
    landmarks_ : ndarray of shape (n_landmarks, n_features)
        The rows kept, taken that way.
    dual_coef_ : ndarray of shape (n_landmarks, n_classes)
    sharpness_ : float
        The factor on the scores inside the softmax.

    References
    ----------
    C. Williams and M. Seeger, "Using the Nystroem method to speed up kernel machines", NIPS 2000.
    C. Guo, G. Pleiss, Y. Sun and K. Weinberger, "On calibration of modern neural networks",
    ICML 2017.

    Examples
    --------
    >>> from skltexture.classification import KernelRidgeClassifier
    >>> model = KernelRidgeClassifier().fit([[0], [1], [8], [9]], ["a", "a", "b", "b"])
    >>> model.predict([[2], [7]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self, alpha: float = 0.01, *, gamma: float = 1, max_landmarks: int | None = None
    ) -> None:
        self.alpha = alpha
        self.gamma = gamma
        self.max_landmarks = max_landmarks

    def fit(
        self, X: Any, y: Any, groups: Any = None, is_copy: Any = None, sample_weight: Any = None
    ) -> Self:
        """Fit the scores, and calibrate them.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        groups : array-like of shape (n_samples,), optional
            Calibration holds out the rows of a group together. By default, identical rows.
        is_copy : array-like of bool, shape (n_samples,), optional
            Rows made up from others. They are trained on, but say nothing about calibration.
        sample_weight : array-like of shape (n_samples,), optional
            How many times each row counts. A weight of 0 leaves it out.

        Returns
        -------
        self
        """
        self._check_params()
        check_present("y", y)
        check_present("groups", groups)
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_consistent_length(X, groups, is_copy)
        weights = check_weights(sample_weight, len(X))
        is_real = np.ones(len(X), bool) if is_copy is None else ~np.asarray(is_copy, bool)
        rows: Any = np.flatnonzero(weights)
        if groups is None:
            rows, weights, groups = _merge_repeats(X, encode_labels(y)[1], weights, is_real)
        elif len(rows) < len(X):
            weights = weights[rows]
            groups = np.asarray(groups)[rows]
        else:
            rows = slice(None)  # Spares a copy.
        self._fit(X[rows], y[rows], np.asarray(groups), is_real[rows], weights)
        return self

    def _fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        groups: np.ndarray,
        is_real: np.ndarray,
        weights: np.ndarray,
    ) -> Trial:
        """Fit checked rows, and return what cross-validation found on the way."""
        self.n_features_in_ = X.shape[1]
        self.classes_, classes = encode_labels(y)
        folds = assign_folds(classes, groups, _N_FOLDS)
        self.center_, variances = column_moments(X, weights)
        self.unit_ = float(np.sqrt(2 * variances.sum() / self.gamma)) or 1.0
        enough = min(max(25 * len(self.classes_), 1500), MAX_CLASSES)
        kept = sample_evenly(classes, self.max_landmarks or enough)
        self.landmarks_ = (X[kept] - self.center_) / self.unit_
        self.__dict__.pop("_squared_lengths", None)  # Those of an earlier fit.

        gram = self.alpha * self._kernel(X[kept])
        targets = np.zeros((len(kept), len(self.classes_)))
        # The normal equations add up over rows, so leaving a fold out is a subtraction.
        parts = {
            fold: self._equations(X, classes, weights, folds == fold) for fold in np.unique(folds)
        }
        for fold_gram, fold_targets in parts.values():
            gram += fold_gram
            targets += fold_targets
        gram[np.diag_indices_from(gram)] += _JITTER * gram.trace()
        gains = _class_gains(np.bincount(classes, is_real))
        self.dual_coef_ = gains * _solve(gram, targets)

        scores = [np.empty((0, len(self.classes_)))]
        tested = [classes[:0]]
        for fold, is_held in held_out(folds):
            rows = np.flatnonzero(is_held & is_real & np.isin(classes, classes[~is_held]))
            if not len(rows):
                continue
            rows = rows[:: 1 + len(rows) * len(self.classes_) // _MAX_SCORES]
            fold_gram, fold_targets = parts.pop(fold)
            coefficients = gains * _solve(gram - fold_gram, targets - fold_targets)
            scores.append(self._scores(X[rows], coefficients))
            tested.append(rows)
        trial = Trial(np.concatenate(tested), np.concatenate(scores), folds, kept)
        self.sharpness_ = fit_sharpness(trial.scores, classes[trial.rows], weights[trial.rows])
        return trial

    def predict(self, X: Any) -> np.ndarray:
        """Return the likeliest class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each row's probabilities, in the order of ``classes_``."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return softmax(self.sharpness_ * self._scores(X, self.dual_coef_), axis=1)

    def _check_params(self) -> None:
        check_real("alpha", self.alpha, above=True)
        check_real("gamma", self.gamma, above=True)
        if self.max_landmarks is not None:
            check_integer("max_landmarks", self.max_landmarks, 1, MAX_LANDMARKS)

    @functools.cached_property
    def _squared_lengths(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self.landmarks_, self.landmarks_)

    def _kernel(self, X: np.ndarray) -> np.ndarray:
        rows = (X - self.center_) / self.unit_
        exponents = 2 * rows @ self.landmarks_.T
        exponents -= np.einsum("ij,ij->i", rows, rows)[:, None]
        exponents -= self._squared_lengths
        return np.exp(exponents, out=exponents)

    def _scores(self, X: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        scores = np.empty((len(X), len(self.classes_)))
        for batch in gen_batches(len(X), BATCH):
            scores[batch] = self._kernel(X[batch]) @ coefficients
        return scores

    def _equations(
        self, X: np.ndarray, classes: np.ndarray, weights: np.ndarray, is_member: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return K'K and K'Y over some rows, where K is their kernel and Y their one-hot labels."""
        members = np.flatnonzero(is_member)
        n_landmarks = len(self.landmarks_)
        gram = np.zeros((n_landmarks, n_landmarks))
        targets = np.zeros((len(self.classes_), n_landmarks))
        one_hot = sparse.eye_array(len(self.classes_), format="csr")
        for batch in gen_batches(len(members), BATCH):
            roots = np.sqrt(weights[members[batch], None])
            kernel = self._kernel(X[members[batch]]) * roots
            gram += kernel.T @ kernel
            targets += one_hot[classes[members[batch]]].T @ (kernel * roots)
        return gram, targets.T


def encode_labels(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Check labels. Return the classes, and each label's position among them."""
    check_labels(y)
    names, classes = np.unique(y, return_inverse=True)
    if len(names) < 2:
        raise ValueError(
            f"y has one class, {names.tolist()[0]!r}, and a classifier needs two or more. To find "
            "images that differ from good ones, use DefectDetector."
        )
    if len(names) > MAX_CLASSES:
        raise ValueError(
            f"y has {len(names):,} classes, past the limit of {MAX_CLASSES:,}. For retrieval, "
            "search for nearest neighbours among TextureFeatures."
        )
    return names, classes


def _merge_repeats(
    X: np.ndarray, classes: np.ndarray, weights: np.ndarray, is_real: np.ndarray
) -> tuple[Any, np.ndarray, np.ndarray]:
    """Return one of each repeated row, its total weight, and a group that equal features share."""
    rows = np.flatnonzero(weights)
    groups = np.unique(X[rows], axis=0, return_inverse=True)[1]
    keys = np.column_stack([groups, classes[rows], is_real[rows]])
    _, first, merged = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return rows[first], np.bincount(merged, weights[rows]), groups[first]


def _class_gains(counts: np.ndarray) -> np.ndarray:
    """Raise the scores of classes with few rows, whose new examples lie further from any row."""
    gains = (1 / np.maximum(counts, 1) + 1 / _WELL_COVERED) ** _GAIN_POWER
    return gains / gains.min()


def _solve(gram: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return linalg.cho_solve(linalg.cho_factor(gram, check_finite=False), targets)
