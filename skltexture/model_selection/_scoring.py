"""Scores from answers that are already known."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import check_scoring


class Scoring:
    """The scorers of a search, by name. A lone one is called "score"."""

    def __init__(self, estimator: Any, scoring: Any, error_score: Any) -> None:
        check_scoring(estimator, scoring)
        self.is_multiple = isinstance(scoring, list | tuple | set | dict)
        if not isinstance(scoring, dict):
            scoring = {name: name for name in scoring} if self.is_multiple else {"score": scoring}
        self.scorers = {name: check_scoring(estimator, one) for name, one in scoring.items()}
        self.error_score = error_score
        # A function of the user's may look inside the model, or ask about other images.
        self.needs_answers_only = all(
            type(scorer).__module__.startswith("sklearn.") for scorer in self.scorers.values()
        )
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
                scores[name] = scorer(model, X, y)
            except Exception as error:
                if self.error_score == "raise":
                    raise
                warnings.warn(
                    f"Scoring failed, and counts as {self.error_score}: {error}", stacklevel=2
                )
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
