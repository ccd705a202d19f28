"""Splits that never part copies of one image, or the images of one physical sample."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from .._operators.sampling import spread

Split = tuple[np.ndarray, np.ndarray]

MIN_UNITS = 3  # Per class: one to hold out, and two for the search to compare.
_MAX_INNER_FOLDS = 5
_ATTEMPTS = 20
_FEW_UNITS = 10  # A third of so few says too little about their class.
_MAX_IMAGES_FOR_TWO_ROUNDS = 200


def units_per_class(target: np.ndarray, units: np.ndarray, n_classes: int = 0) -> np.ndarray:
    """Count each class's independent images or samples."""
    return np.bincount(np.unique([target, units], axis=1)[0], minlength=n_classes)


def outer_splits(target: np.ndarray, units: np.ndarray, random: Any) -> list[Split]:
    """Hold out a third of each class or, where a class is small, each third in turn."""
    splits = _thirds(target, units, random)
    if units_per_class(target, units).min() > _FEW_UNITS:
        return splits[:1]
    if len(target) <= _MAX_IMAGES_FOR_TWO_ROUNDS:
        splits += _thirds(target, units, random)
    return splits


def _thirds(target: np.ndarray, units: np.ndarray, random: Any) -> list[Split]:
    """Return those of three folds that test every class, and leave each at least two units."""
    n_classes = target.max() + 1
    best: list[Split] = []
    for _ in range(_ATTEMPTS):
        usable = [
            (train, test)
            for train, test in _folds(target, units, MIN_UNITS, random)
            if len(np.unique(target[test])) == n_classes
            and units_per_class(target[train], units[train], n_classes).min() >= 2
        ]
        best = max(best, usable, key=len)
        if len(best) == MIN_UNITS:
            break
    if not best:
        raise ValueError(
            "The classes share so many samples or identical images that no split has every class "
            "on both sides. Add images, or give unrelated samples different names."
        )
    return best


def inner_folds(target: np.ndarray, units: np.ndarray, random: Any) -> list[Split]:
    """Divide the training images for the search, so that each is tested once."""
    n_folds = min(units_per_class(target, units).min(), _MAX_INNER_FOLDS)
    return list(_folds(target, units, n_folds, random))


def thin_out(target: np.ndarray, units: np.ndarray, total: int) -> np.ndarray:
    """Choose about ``total`` images at most, evenly over the classes and over their units."""
    if len(target) <= total:
        return np.arange(len(target))
    n_classes = target.max() + 1
    chosen = []
    for label in range(n_classes):
        members = np.flatnonzero(target == label)
        members = members[np.argsort(units[members], kind="stable")]
        count = max(total // n_classes, _MAX_INNER_FOLDS)
        chosen.append(members[spread(len(members), count)])
    return np.sort(np.concatenate(chosen))


def _folds(target: np.ndarray, units: np.ndarray, n_folds: int, random: Any) -> Iterator[Split]:
    shuffled = random.permutation(units.max() + 1)[units]
    folds = list(StratifiedGroupKFold(n_folds).split(target, target, shuffled))
    return (folds[index] for index in random.permutation(n_folds) if len(folds[index][1]))
