"""What ``evaluate`` finds out: a search on some images, and scores on the others."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import make_pipeline
from sklearn.utils import Bunch

from .._input.listing import plain_name
from ..classification import ChiSquareNN, make_texture_classifier
from ..descriptors import VarianceLBPHistogram
from ..recipes import make_vsbemd_lbp
from ._inputs import prepare
from ._search import Candidate, search
from ._splits import (
    MIN_UNITS,
    find_units,
    fingerprint,
    hold_out,
    inner_folds,
    thin_out,
    units_per_class,
)

WINNER, BASELINE, RECOMMENDED = "search's winner", "plain LBP", "recommended classifier"

_MAX_SEARCHED = 2000  # Nearest neighbours take quadratic time, for each of 180 candidates.
_Z_95 = 1.96


class Result(NamedTuple):
    """How one method did on the held-out images."""

    predicted: np.ndarray
    confusion: np.ndarray
    score: float
    interval: tuple[float, float]


class Study(NamedTuple):
    """Everything that ``evaluate`` reports. The arrays hold indices of images."""

    train: np.ndarray
    searched: np.ndarray
    held_out: np.ndarray
    n_folds: int
    n_copies: int
    candidates: list[Candidate]
    results: dict[str, Result]


def run_study(
    data: Bunch,
    *,
    use_groups: bool = False,
    crop: Any = None,
    scale: float = 1,
    seed: int = 0,
    n_jobs: int | None = None,
    announce: Callable[[str], Any] = str,
) -> Study:
    """Hold images out, search on the rest, and score three methods.

    ``announce`` is told of each step as it starts.
    """
    target = data.target
    images = prepare(data.images, crop, scale, n_jobs, unit_range=True)
    samples = [_samples(data)] if use_groups else []
    _check_classes(data, find_units(*samples) if samples else np.arange(len(target)), use_groups)

    announce("1/5: looking for copies")
    # Without masks, since two regions of one image are no more independent than two copies.
    unmasked = prepare(data.get("filenames", data.images), crop, 1, n_jobs, unit_range=True)
    fingerprints = unmasked.map(fingerprint)
    units = find_units(fingerprints, *samples)
    _check_classes(data, units, use_groups)

    random = np.random.default_rng(seed)
    train, held_out = hold_out(target, units, random)
    searched = train[thin_out(target[train], units[train], _MAX_SEARCHED)]
    folds = inner_folds(target[searched], units[searched], random)
    announce("2/5: searching")
    candidates = search(images.take(searched), target[searched], folds)

    methods = {
        WINNER: make_vsbemd_lbp().set_params(**candidates[0].parameters),
        BASELINE: make_pipeline(VarianceLBPHistogram(normalize="l1"), ChiSquareNN()),
        RECOMMENDED: make_texture_classifier(),
    }
    n_independent = units_per_class(target[held_out], units[held_out])
    results = {}
    for step, (name, method) in enumerate(methods.items(), start=3):
        announce(f"{step}/5: {name}")
        try:
            predicted = method.fit(images.take(train), target[train]).predict(images.take(held_out))
        except ValueError as error:
            if name != RECOMMENDED:  # It alone needs larger images than the search does.
                raise
            warnings.warn(f"The {name} is left out. {error}", stacklevel=2)
        else:
            results[name] = _score(target[held_out], predicted, n_independent)
    n_copies = len(fingerprints) - len(set(fingerprints))
    return Study(train, searched, held_out, len(folds), n_copies, candidates, results)


def wilson_interval(accuracy: float, n_independent: np.ndarray) -> tuple[float, float]:
    """Return a 95% interval for a balanced accuracy, from each class's number of trials."""
    # A plain accuracy over this many trials has the variance of the mean over the classes.
    count = len(n_independent) ** 2 / (1 / n_independent).sum()
    pull = _Z_95**2 / count
    centre = (accuracy + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * accuracy * (1 - accuracy) + pull**2 / 4) / (1 + pull)
    return max(centre - reach, 0), min(centre + reach, 1)


def _score(truth: np.ndarray, predicted: np.ndarray, n_independent: np.ndarray) -> Result:
    confusion = confusion_matrix(truth, predicted)
    accuracy = (confusion.diagonal() / confusion.sum(axis=1)).mean()
    return Result(predicted, confusion, accuracy, wilson_interval(accuracy, n_independent))


def _samples(data: Bunch) -> list[str]:
    """Name each image's physical sample. One patient or coil may appear under several classes."""
    return [
        group if group.endswith(f"/{plain_name(Path(file).name)}") else group.partition("/")[2]
        for group, file in zip(data.groups, data.filenames, strict=True)
    ]


def _check_classes(data: Bunch, units: np.ndarray, use_groups: bool) -> None:
    if len(data.target_names) < 2:
        raise ValueError(
            f"There is one class, '{data.target_names[0]}'. Pass the folder that holds a "
            "subfolder for each class."
        )
    counts = units_per_class(data.target, units)
    if counts.min() < MIN_UNITS:
        kind = "samples (subfolders) with no image in common" if use_groups else "different images"
        raise ValueError(
            f"Each class needs {MIN_UNITS} {kind}, but '{data.target_names[counts.argmin()]}' has "
            f"{counts.min()}. Add more, or use 'skltexture classify', which needs only one."
        )
