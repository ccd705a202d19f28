"""Scores from answers that are already known, for any of scikit-learn's kinds of ``scoring``."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import check_scoring
from sklearn.utils import Tags, get_tags

_ANSWERS = "decision_function", "predict", "predict_log_proba", "predict_proba", "score"


class Scoring:
    """The scorers of a search, by name. A lone one is called "score"."""

    def __init__(self, estimator: Any, scoring: Any, error_score: Any) -> None:
        check_scoring(estimator, scoring)
        self.is_multiple = isinstance(scoring, list | tuple | set | dict)
        if not isinstance(scoring, dict):
            scoring = {name: name for name in scoring} if self.is_multiple else {"score": scoring}
        self.scorers = {name: check_scoring(estimator, one) for name, one in scoring.items()}
        self.error_score = error_score
        # scikit-learn takes a millisecond to check its input, and a search has many thousands.
        self.quick = {
            name: _QUICK[one]
            for name, one in scoring.items()
            if isinstance(one, str | None) and one in _QUICK
        }

    def __call__(self, model: Any, X: Any, y: Any) -> dict[str, float]:
        """Score a fitted model."""
        scores: dict[str, float] = {}
        for name, scorer in self.scorers.items():
            try:
                score = scorer(model, X, y)
            except Exception as error:
                if self.error_score == "raise":
                    raise
                warnings.warn(
                    f"Scoring failed, and counts as {self.error_score}: {error}", stacklevel=2
                )
                continue
            if isinstance(score, dict):
                self.is_multiple = True
                scores |= score
            else:
                scores[name] = score
        return scores


def _accuracy(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Score each row of ``predicted``, to the last bit as scikit-learn does."""
    return (predicted == truth).sum(axis=1) / len(truth)


def balanced_accuracy(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Return the mean recall of the classes in ``truth``, for each row of ``predicted``."""
    recalls = [_accuracy(truth[truth == c], predicted[:, truth == c]) for c in np.unique(truth)]
    return np.stack(recalls, axis=1).mean(axis=1)


_QUICK = {None: _accuracy, "accuracy": _accuracy, "balanced_accuracy": balanced_accuracy}


class Tally(ClassifierMixin, BaseEstimator):
    """Answers as ChiSquareNN does, from each class's share of the votes in place of features."""

    def __init__(self, classes: np.ndarray) -> None:
        self.classes = self.classes_ = classes

    def predict_proba(self, shares: np.ndarray) -> np.ndarray:
        """Return the shares."""
        return shares

    def predict(self, shares: np.ndarray) -> np.ndarray:
        """Return the class with the most votes."""
        return self.classes_[shares.argmax(axis=1)]


class StandIn:
    """What a scorer gets for a fitted candidate.

    Asked about ``images``, it puts the question to ``model`` about ``rows``. Only if a scorer asks
    for anything else is the candidate really fitted.
    """

    def __init__(self, images: Any, model: Any, rows: np.ndarray, fit: Callable[[], Any]) -> None:
        self._images = images
        self._model = model
        self._rows = rows
        self._fitted = functools.cache(fit)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self._model)

    def __getitem__(self, index: Any) -> Any:
        return self._fitted()[index]

    def __len__(self) -> int:
        return len(self._fitted())

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "classes_":
            return getattr(self._model, name)
        if name not in _ANSWERS:
            return getattr(self._fitted(), name)
        method = getattr(self._model, name)

        def answer(X: Any, *args: Any, **options: Any) -> Any:
            if X is self._images:
                return method(self._rows, *args, **options)
            return getattr(self._fitted(), name)(X, *args, **options)

        answer.__name__ = name
        return answer
