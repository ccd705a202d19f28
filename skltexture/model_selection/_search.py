"""A grid search that shares the work of its candidates."""

import collections
import time
import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.utils import indexable
from sklearn.utils.metadata_routing import process_routing

from .._checks import check_flag, is_integer
from .._running.stream import Stream, start_stream
from .._stored import Stored
from ..pipeline import ImagePipeline
from ._candidates import configured, find_families
from ._scoring import Scoring
from ._trials import Trials, take

_N_FAILURES_SHOWN = 3


class CombinationSearchCV(Stored, GridSearchCV):
    """GridSearchCV for a Pipeline that ends in ChiSquareNN, with its scores in far less time.

    Each image is read once, and decomposed once for each setting. Each histogram is computed once,
    and so are its distances: chi-square adds up over histograms, so those of a candidate are a sum.
    A step that learns is fitted in each split, on the training images alone. Scores, ranks and
    best parameters are those of GridSearchCV, ties included.

    With other steps after the descriptor, the features are still shared. The work is left to
    GridSearchCV unless the Pipeline starts with this library's steps, up to a descriptor. So it is
    if ``scoring`` is a function of the model, or ``fit`` gets parameters besides ``groups``.

    Parameters
    ----------
    estimator : Pipeline
        Such as `make_vsbemd_lbp` returns.
    param_grid : dict or list of dict
        The values to try, such as `combination_grid` returns.
    scoring, refit, cv, pre_dispatch, error_score, return_train_score
        As in GridSearchCV.
    n_jobs : int, optional
        Threads to spread the work over; -1 for all cores. By default the Pipeline's. If
        ``joblib.parallel_config`` names another backend, such as Dask, that describes the images.
    memory : str, path or ImageCache, optional
        A folder in which to cache each image's histograms. By default the Pipeline's.
    verbose : int, default=0
        Above 0, show progress bars.

    Attributes
    ----------
    cv_results_ : dict
        As in GridSearchCV. Since the candidates share their work, each has the mean time.
    best_estimator_, best_score_, best_params_, best_index_, scorer_, n_splits_, refit_time_
        As in GridSearchCV.

    See Also
    --------
    combination_effects : What each plane and (P, R) adds to the score.

    Examples
    --------
    >>> from skltexture import CombinationSearchCV, combination_grid, make_vsbemd_lbp
    >>> from skltexture.datasets import load_textures
    >>> images, labels = load_textures(return_X_y=True)
    >>> grid = combination_grid(["image", 0], bemd__saddle_radius=[1, 2])
    >>> search = CombinationSearchCV(make_vsbemd_lbp(), grid, cv=2).fit(images[::4], labels[::4])
    >>> search.cv_results_["mean_test_score"].shape
    (30,)
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        memory: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: float | str = np.nan,
        return_train_score: bool = False,
    ) -> None:
        super().__init__(
            estimator,
            param_grid,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.memory = memory

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate in every split, and fit the best on all the images.

        Parameters
        ----------
        X : collection of images
            An array with one image per row, or a list of arrays, Pillow images or paths.
        y : array-like of shape (n_images,)
            Class labels.
        **params
            As in GridSearchCV: ``groups`` go to the splitter.

        Returns
        -------
        self
        """
        start = time.perf_counter()
        candidates = list(ParameterGrid(self.param_grid))
        families = find_families(self.estimator, candidates)
        split_params = self._split_params(params)
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        scoring = Scoring(self.estimator, self.scoring, self.error_score)
        if not (families and scoring.needs_answers_only) or split_params is None or y is None:
            return self._fit_plainly(X, y, params)

        self._check_params(scoring)
        X = X if hasattr(X, "__len__") else list(X)
        listed, y = indexable(X.items if isinstance(X, Stream) else X, y)
        X = X if isinstance(X, Stream) else listed
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        positions = np.arange(len(y))
        splits = [
            (positions[train], positions[test])
            for train, test in splitter.split(listed, y, **split_params)
        ]
        if not splits or not all(len(part) for split in splits for part in split):
            raise ValueError("cv must give at least one split, with images on both sides of each.")

        images = self._stream(X)
        trials = Trials(self, len(candidates), y, splits, scoring)
        trials.run(families, images)
        _report_failures(trials, len(candidates) * len(splits))
        self.cv_results_ = _results(trials, candidates, time.perf_counter() - start)
        self.n_splits_ = len(splits)
        self.multimetric_ = scoring.is_multiple
        self.scorer_ = scoring.scorers if scoring.is_multiple else scoring.scorers["score"]
        if self.refit or not self.multimetric_:
            self._choose()
        if self.refit:
            self._refit(X, y, images, trials.features(self.best_index_))
        return self

    def _split_params(self, params: dict[str, Any]) -> dict[str, Any] | None:
        """Return what the splitter is to get, or None if a step or a scorer is to get anything."""
        if not get_config()["enable_metadata_routing"]:
            return None if params.keys() - {"groups"} else {"groups": params.get("groups")}
        routed = process_routing(self, "fit", **params)
        return None if routed.estimator.fit or routed.scorer.score else dict(routed.splitter.split)

    def _fit_plainly(self, X: Any, y: Any, params: dict[str, Any]) -> Self:
        settings = self.get_params(deep=False)
        lent = _settings_to_lend(self.estimator, memory=settings.pop("memory"))
        settings["estimator"] = clone(self.estimator).set_params(**lent)
        search = GridSearchCV(**settings).fit(X, y, **params)
        for name, value in vars(search).items():
            if name.endswith("_"):
                setattr(self, name, value)
        return self

    def _check_params(self, scoring: Scoring) -> None:
        check_flag("return_train_score", self.return_train_score)
        if not (isinstance(self.refit, bool | np.bool_ | str) or callable(self.refit)):
            raise ValueError(
                f"refit must be True, False, a name or a function, got {self.refit!r}."
            )
        if not (
            isinstance(self.error_score, int | float | np.number) or self.error_score == "raise"
        ):
            raise ValueError(f"error_score must be a number or 'raise', got {self.error_score!r}.")
        metrics = scoring.scorers
        if scoring.is_multiple and not (
            self.refit is False or callable(self.refit) or self.refit in metrics
        ):
            raise ValueError(
                f"With several metrics, refit must be one of {', '.join(map(repr, metrics))}, a "
                f"function or False, got {self.refit!r}."
            )

    def _stream(self, X: Any) -> Stream:
        """Pass X through the gate, with our settings or else the first that the Pipeline has."""
        images = start_stream(X, self)
        for part in self.estimator, *self.estimator.get_params().values():
            if isinstance(part, Stored) or part is self.estimator:
                images = start_stream(images, part)
        return images.but(verbose=0)

    def _choose(self) -> None:
        if callable(self.refit):
            self.best_index_ = self.refit(self.cv_results_)
            if not is_integer(self.best_index_):
                raise TypeError(f"refit must return an integer, got {self.best_index_!r}.")
            if not 0 <= self.best_index_ < len(self.cv_results_["params"]):
                raise IndexError(f"refit returned {self.best_index_}, which is no candidate.")
        else:
            metric = self.refit if self.multimetric_ else "score"
            self.best_index_ = self.cv_results_[f"rank_test_{metric}"].argmin()
            self.best_score_ = self.cv_results_[f"mean_test_{metric}"][self.best_index_]
        self.best_params_ = self.cv_results_["params"][self.best_index_]

    def _refit(self, X: Any, y: Any, images: Stream, features: np.ndarray | None) -> None:
        start = time.perf_counter()
        best = configured(self.estimator, self.best_params_)
        if features is not None:
            # No image step learns, so one image fits them all, and the search has the features.
            front = best[:-1]
            row = front.fit_transform(take(X, np.arange(1)), take(y, np.arange(1)))
            best.steps[:-1] = front.steps
            features = features if isinstance(row, np.ndarray) else None  # Columns have names.
        if features is not None:
            best[-1].fit(features, y)
        else:
            lent = _settings_to_lend(best, n_jobs=images.n_jobs, memory=self.memory)
            best.set_params(**lent).fit(X, y).set_params(**dict.fromkeys(lent))
        self.best_estimator_ = best
        self.refit_time_ = time.perf_counter() - start


def _settings_to_lend(estimator: Any, **settings: Any) -> dict[str, Any]:
    """Return those of the search's settings that an ImagePipeline has none of its own for."""
    if not isinstance(estimator, ImagePipeline):
        return {}
    return {name: value for name, value in settings.items() if getattr(estimator, name) is None}


def _report_failures(trials: Trials, n_fits: int) -> None:
    commonest = collections.Counter(trials.failures.values()).most_common(_N_FAILURES_SHOWN)
    reasons = " ".join(reason for reason, _ in commonest)
    if len(trials.failures) == n_fits:
        raise ValueError(f"All the {n_fits} fits failed. {reasons}")
    if trials.failures:
        warnings.warn(
            f"{len(trials.failures)} fits failed out of a total of {n_fits}, and count as "
            f"{trials.scoring.error_score}. {reasons}",
            FitFailedWarning,
            stacklevel=3,
        )


def _results(trials: Trials, candidates: list[dict[str, Any]], seconds: float) -> dict[str, Any]:
    """Lay the scores out as GridSearchCV does."""
    n_fits = len(candidates) * len(trials.splits)
    results: dict[str, Any] = {}
    times = {"fit": seconds - trials.scoring_seconds, "score": trials.scoring_seconds}
    for name, total in times.items():
        results[f"mean_{name}_time"] = np.full(len(candidates), total / n_fits)
        results[f"std_{name}_time"] = np.zeros(len(candidates))
    for name in dict.fromkeys(name for candidate in candidates for name in candidate):
        results[f"param_{name}"] = _column(candidates, name)
    results["params"] = candidates

    for metric in trials.scoring.scorers:
        for part, scores in trials.scores.items():
            table = scores[metric]
            for split, column in enumerate(table.T):
                results[f"split{split}_{part}_{metric}"] = column
            means = results[f"mean_{part}_{metric}"] = table.mean(axis=1)
            results[f"std_{part}_{metric}"] = table.std(axis=1)
            if part == "test":
                ranks = rankdata(-np.where(np.isnan(means), -np.inf, means), method="min")
                results[f"rank_test_{metric}"] = ranks.astype(np.int32)
    return results


def _column(candidates: Sequence[dict[str, Any]], name: str) -> np.ma.MaskedArray:
    """Return one parameter's values, masked for the candidates that do not set it."""
    values = {index: one[name] for index, one in enumerate(candidates) if name in one}
    is_numeric = all(isinstance(value, int | float | np.number) for value in values.values())
    data = np.empty(len(candidates), np.array([*values.values()]).dtype if is_numeric else object)
    mask = np.ones(len(candidates), bool)
    for index, value in values.items():
        data[index] = value
        mask[index] = False
    return np.ma.MaskedArray(data, mask)
