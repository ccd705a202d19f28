"""Which classifier to use on a set of images, and how well it will do."""

import tempfile
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.metrics import confusion_matrix
from sklearn.utils import Bunch, check_consistent_length, check_random_state
from tqdm import tqdm

from .._checks import check_present
from .._input.images import Picture
from .._input.limits import MIN_TEXTURE_SIDE
from .._operators.copies import link
from .._running.stream import Stream, start_stream
from ..classification import ChiSquareNN, SurfaceMasker, make_texture_classifier
from ..compose import Preprocessed
from ..descriptors import VarianceLBPHistogram
from ..pipeline import ImagePipeline
from ..preprocessing import ImagePreprocessor
from ..recipes import make_vsbemd_lbp
from ._candidates import configured
from ._copies import group_copies
from ._grids import recommended_grid
from ._holdout import MIN_UNITS, Split, inner_folds, outer_splits, thin_out, units_per_class
from ._scoring import balanced_accuracy
from ._search import CombinationSearchCV

RECOMMENDED = "recommended classifier"
WINNER = "search's winner"
BASELINE = "plain LBP"

# The choice is made on this many training images at most. Its scores are then good to 1.5 points.
_MAX_SEARCHED = 1000
_Z_95 = 1.96


def compare_classifiers(
    images: Any,
    y: Any,
    *,
    groups: Any = None,
    together: Any = None,
    crop: Any = None,
    scale: float = 1,
    network: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    memory: Any = None,
    verbose: int = 0,
) -> Bunch:
    """Choose a classifier on training images, and score it on held-out ones.

    This is what ``skltexture evaluate`` does. It holds out a third of each class, and searches
    `recommended_grid` on the rest. The winner is chosen if its score there is above the recommended
    classifier's 95% interval. Both, and plain LBP, are then scored on the held-out images. If a
    class has up to 10 images or groups, all of that is repeated with each third held out in turn.
    Copies of an image are never parted, and no method sees data bars, frames or captions.

    Parameters
    ----------
    images : collection of images
        An array with one image per row, or a list of arrays, Pillow images or paths.
    y : array-like of shape (n_images,)
        Class labels. Each class needs 3 different images, or 3 groups.
    groups : array-like of shape (n_images,), optional
        Physical samples. Each stays on one side of every split, and the recommended classifier
        is fitted with them.
    together : array-like of shape (n_images,), optional
        Further sets of images that stay on one side.
    crop, scale
        As in `ImagePreprocessor`. They become part of each model.
    network : bool, str or NetworkFeatures, optional
        A pretrained network to add to the recommended classifier.
    random_state : int, RandomState or None, default=0
        Decides the splits.
    n_jobs : int, optional
        Threads to spread the images over; -1 for all cores.
    memory : str, path or ImageCache, optional
        A folder in which to cache features. By default the recommended classifier, which is
        fitted several times, gets a temporary one.
    verbose : int, default=0
        Above 0, show progress bars.

    Returns
    -------
    Bunch
        chosen : str
            "recommended classifier" or "search's winner".
        methods : dict of Bunch
            Those two and "plain LBP". Each has an unfitted ``model``, its balanced accuracy in
            the training images' folds (``training_score``), and on the held-out images its
            ``score``, 95% ``interval``, ``confusion`` matrix and ``predicted`` labels.
        classes : ndarray of shape (n_classes,)
            The labels, in the order of ``confusion``.
        splits : list of (train, held_out)
            The images' indices on each side of each split.
        tested : ndarray of int
            The splits' held-out images end to end, in the order of ``predicted``.
        choices : list of str
            What each split's own training images chose.
        nested_score : float
            The held-out score of those choices.
        search : CombinationSearchCV
            Fitted in the folds of all the splits' training images.
        n_copies : int
            How many images are copies of another.

    Examples
    --------
    >>> from skltexture.datasets import load_textures
    >>> from skltexture.model_selection import compare_classifiers
    >>> images, labels = load_textures(return_X_y=True)
    >>> found = compare_classifiers(images[:32, :32, :32], labels[:32])
    >>> model = found.methods[found.chosen].model.fit(images[:32], labels[:32])
    """
    stream = start_stream(images, Bunch(n_jobs=n_jobs, memory=memory, verbose=verbose))
    check_consistent_length(stream.items, y, groups, together)
    check_present("groups", groups)
    check_present("together", together)
    labels = ChiSquareNN().fit(np.zeros((len(stream), 1)), y)  # It checks and numbers them.
    target = labels.targets_
    is_grouped = groups is not None or together is not None
    _check_classes(labels, link(range(len(target)), groups, together), is_grouped)
    copies = group_copies(stream if crop is None else ImagePreprocessor(crop)._queue(stream))
    units = link(copies, groups, together)
    _check_classes(labels, units, is_grouped)

    study = _Study(stream, target, units, groups, check_random_state(random_state))
    if crop is not None or scale != 1:
        study.preprocessing = {"crop": crop, "scale": scale}
    search = study.search()
    trials = {}
    try:
        trials[RECOMMENDED] = study.try_recommended(make_texture_classifier(network=network))
    except ValueError as error:  # It needs larger images than the search does.
        sides = ImagePreprocessor(crop, scale=scale)._queue(stream).map(_shorter_side)
        if np.median(sides) >= MIN_TEXTURE_SIDE:
            raise
        warnings.warn(f"The {RECOMMENDED} is left out. {error}", stacklevel=2)
    trials[WINNER] = study.try_winners(search)
    plain = _masked([("lbp", VarianceLBPHistogram(normalize="l1")), ("nn", ChiSquareNN())])
    trials[BASELINE] = _Trial(plain, [], [study.predict(plain, split) for split in study.splits])

    searched = [np.concatenate(folds[0]) for folds in study.folds]
    sizes = np.array([units_per_class(target[some], units[some]) for some in searched])
    rivals = {name: trial.training_scores for name, trial in trials.items() if name != BASELINE}
    means = {name: float(np.mean(scores)) for name, scores in rivals.items()}
    choices = [
        _choose({name: scores[split] for name, scores in rivals.items()}, size)
        for split, size in enumerate(sizes)
    ]
    tested = np.concatenate([test for _, test in study.splits])

    def scored(answers: Sequence[np.ndarray], **others: Any) -> Bunch:
        predicted = np.concatenate(answers)
        score = float(balanced_accuracy(target[tested], predicted[None])[0])
        return Bunch(
            score=score,
            interval=wilson_interval(score, units_per_class(target[tested], units[tested])),
            confusion=confusion_matrix(target[tested], predicted),
            predicted=labels.classes_[predicted],
            **others,
        )

    return Bunch(
        chosen=_choose(means, sizes.mean(axis=0)),
        methods={
            name: scored(answers, model=study.prepared(model), training_score=means.get(name))
            for name, (model, _, answers) in trials.items()
        },
        classes=labels.classes_,
        splits=study.splits,
        tested=tested,
        choices=choices,
        nested_score=scored([trials[name].answers[at] for at, name in enumerate(choices)]).score,
        search=search,
        n_copies=len(copies) - len(set(copies)),
    )


def wilson_interval(accuracy: float, n_independent: np.ndarray) -> tuple[float, float]:
    """Return a 95% interval for a balanced accuracy, from each class's number of trials."""
    # A plain accuracy over this many trials has the variance of the mean over the classes.
    count = len(n_independent) ** 2 / (1 / n_independent).sum()
    pull = _Z_95**2 / count
    center = (accuracy + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * accuracy * (1 - accuracy) + pull**2 / 4) / (1 + pull)
    return float(max(center - reach, 0)), float(min(center + reach, 1))


class _Trial(NamedTuple):
    """An unfitted model, and for each split its score in training and its held-out answers."""

    model: Any
    training_scores: list[float]
    answers: list[np.ndarray]


class _Study:
    """The splits, the folds of each one's training images, and how to fit models on them."""

    def __init__(
        self, images: Stream, target: np.ndarray, units: np.ndarray, groups: Any, random: Any
    ) -> None:
        self.images = images
        self.target = target
        self.groups = None if groups is None else np.asarray(groups)
        self.preprocessing: dict[str, Any] = {}
        self.splits = outer_splits(target, units, random)
        self.folds: list[list[Split]] = []
        for train, _ in self.splits:
            some = train[thin_out(target[train], units[train], _MAX_SEARCHED)]
            folds = inner_folds(target[some], units[some], random)
            self.folds.append([(some[first], some[second]) for first, second in folds])

    def prepared(self, model: Any) -> Any:
        """Return a copy of a model that crops and rescales."""
        model = clone(model)
        return Preprocessed(model, **self.preprocessing) if self.preprocessing else model

    def predict(self, model: Any, split: Split, images: Stream | None = None, **params: Any) -> Any:
        """Fit a model on one side of a split, and return its answers on the other."""
        train, test = split
        images = images or self.images
        fitted = self.prepared(model).fit(images.take(train), self.target[train], **params)
        return fitted.predict(images.take(test))

    def search(self) -> CombinationSearchCV:
        """Search the folds of all the splits at once. It reads only the images that are in them."""
        folds = [fold for some in self.folds for fold in some]
        used = np.unique(np.concatenate([part for fold in folds for part in fold]))
        pipeline = _masked(make_vsbemd_lbp().steps)
        if self.preprocessing:
            pipeline.steps.insert(0, ("prepare", ImagePreprocessor(**self.preprocessing)))
        return CombinationSearchCV(
            pipeline,
            recommended_grid(),
            scoring="balanced_accuracy",
            cv=[[np.searchsorted(used, part) for part in fold] for fold in folds],
            refit=False,
            verbose=self.images.verbose,
            error_score="raise",
        ).fit(self.images.take(used), self.target[used])

    def try_winners(self, search: CombinationSearchCV) -> _Trial:
        """Score in each split the winner of that split's own folds."""
        results = search.cv_results_
        columns = (results[f"split{at}_test_score"] for at in range(search.n_splits_))
        tables = [np.stack([next(columns) for _ in folds], axis=1) for folds in self.folds]
        pipeline = _masked(make_vsbemd_lbp().steps)
        answers = [
            self.predict(
                configured(pipeline, results["params"][table.mean(axis=1).argmax()]), split
            )
            for table, split in zip(tables, self.splits, strict=True)
        ]
        return _Trial(
            configured(pipeline, search.best_params_), [*map(_unbiased_best, tables)], answers
        )

    def try_recommended(self, model: Any) -> _Trial:
        """Score the recommended classifier in the search's folds, and then in the splits."""
        n_fits = len(self.splits) + sum(map(len, self.folds))
        is_quiet = not self.images.verbose
        with (
            tempfile.TemporaryDirectory(prefix="skltexture-") as folder,
            tqdm(desc=RECOMMENDED, total=n_fits, unit="fit", leave=False, disable=is_quiet) as bar,
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings("ignore", "Held-out training")  # Our own scores say as much.
            images = start_stream(self.images.but(verbose=0), Bunch(memory=folder))

            def answer(split: Split) -> np.ndarray:
                params = {} if self.groups is None else {"groups": self.groups[split[0]]}
                predicted = self.predict(model, split, images, **params)
                bar.update()
                return predicted

            def score(fold: Split) -> float:
                return balanced_accuracy(self.target[fold[1]], answer(fold)[None])[0]

            scores = [float(np.mean([*map(score, folds)])) for folds in self.folds]
            return _Trial(model, scores, [*map(answer, self.splits)])


def _shorter_side(picture: Picture) -> int:
    return min(picture.planes.shape[1:])


def _masked(steps: list[tuple[str, Any]]) -> ImagePipeline:
    return ImagePipeline([("surface", SurfaceMasker()), *steps])


def _unbiased_best(scores: np.ndarray) -> float:
    """Score the search itself from ``(n_candidates, n_folds)``: in each fold, the others' winner.

    The best mean of a thousand candidates is partly luck.
    """
    others = [np.delete(scores, fold, axis=1).sum(axis=1) for fold in range(scores.shape[1])]
    return float(np.mean([scores[sums.argmax(), fold] for fold, sums in enumerate(others)]))


def _choose(scores: dict[str, float], n_independent: np.ndarray) -> str:
    """Keep to the recommended classifier, which is usually the better, unless it clearly loses.

    On eight small sets, asking for any lead cost 1.9 points, and for one standard error 0.6.
    """
    if RECOMMENDED not in scores:
        return WINNER
    _, bar = wilson_interval(scores[RECOMMENDED], n_independent)
    return WINNER if scores[WINNER] > bar + 1e-9 else RECOMMENDED


def _check_classes(labels: ChiSquareNN, units: np.ndarray, is_grouped: bool) -> None:
    names = labels.classes_.tolist()
    if len(names) < 2:
        raise ValueError(f"There is one class, {names[0]!r}. At least two are needed.")
    counts = units_per_class(labels.targets_, units)
    if counts.min() < MIN_UNITS:
        kind = "samples (groups) with no image in common" if is_grouped else "different images"
        raise ValueError(
            f"Each class needs {MIN_UNITS} {kind}, but {names[counts.argmin()]!r} has "
            f"{counts.min()}. Add more. To train a classifier without scoring it, one is enough."
        )
