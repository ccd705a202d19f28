"""Splits that never part copies of one image, or the images of one physical sample."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import StratifiedGroupKFold

from .._input.images import Picture

Split = tuple[np.ndarray, np.ndarray]

MIN_UNITS = 3  # Per class: one to hold out, and two for the search to compare.
_MAX_INNER_FOLDS = 5
_ATTEMPTS = 20


def fingerprint(picture: Picture) -> str:
    """Digest where an image rises and falls, which no change of format or bit depth alters."""
    channels = picture.planes if picture.rgb is None else np.moveaxis(picture.rgb, 2, 0)
    digests = set()  # A set, so that grey stored as RGB is still the same image.
    for channel in channels:
        pixels = channel.ravel()
        steps = np.packbits([pixels[1:] > pixels[:-1], pixels[1:] < pixels[:-1]])
        digests.add(hashlib.sha256(steps.data).hexdigest()[:32])
    return f"{picture.planes.shape}{sorted(digests)}"


def find_units(*keys: Sequence[str]) -> np.ndarray:
    """Number the sets of images that are linked, through any chain, by an equal key."""
    n_images = len(keys[0])
    firsts = []
    for values in keys:
        _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
        firsts.append(first[inverse])
    links = np.tile(np.arange(n_images), len(keys)), np.concatenate(firsts)
    graph = coo_array((np.ones(len(links[0])), links), shape=(n_images, n_images))
    return connected_components(graph, directed=False)[1]


def units_per_class(target: np.ndarray, units: np.ndarray, n_classes: int = 0) -> np.ndarray:
    """Count each class's independent images or samples."""
    return np.bincount(np.unique([target, units], axis=1)[0], minlength=n_classes)


def hold_out(target: np.ndarray, units: np.ndarray, random: Any) -> Split:
    """Set about a third of each class aside, and leave each at least two units."""
    n_classes = target.max() + 1
    for _ in range(_ATTEMPTS):
        for train, test in _folds(target, units, MIN_UNITS, random):
            has_all = len(np.unique(target[test])) == n_classes
            if has_all and units_per_class(target[train], units[train], n_classes).min() >= 2:
                return train, test
    raise ValueError(
        "The classes share so many samples or identical images that no split has every class on "
        "both sides. Add images, or give unrelated samples different folder names."
    )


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
        count = min(max(total // n_classes, _MAX_INNER_FOLDS), len(members))
        chosen.append(members[np.linspace(0, len(members) - 1, count).round().astype(int)])
    return np.sort(np.concatenate(chosen))


def _folds(target: np.ndarray, units: np.ndarray, n_folds: int, random: Any) -> Iterator[Split]:
    shuffled = random.permutation(units.max() + 1)[units]
    folds = list(StratifiedGroupKFold(n_folds).split(target, target, shuffled))
    return (folds[index] for index in random.permutation(n_folds) if len(folds[index][1]))
