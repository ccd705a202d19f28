"""Scoring label maps against the truth, and measuring their classes' areas."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from PIL import Image
from scipy.optimize import linear_sum_assignment

from .._input.images import is_path
from .._input.labels import Labels, read_labels, read_predictions

Overlaps = dict[int, np.ndarray]  # Each class's numbers of true, of found and of shared pixels.

_MAX_PAIRS = 4096**2
_PIXELS_AT_ONCE = 2**20
_USUAL_BLANKS = {0, 255, 65535}


def segmentation_accuracy(truth: Any, labels: Any) -> float:
    """Return the share of pixels that are right after the best one-to-one matching of labels.

    Parameters
    ----------
    truth : array of shape (H, W), Pillow image or path
        Each pixel's true region, as any whole number. Pixels at -1 are left out.
    labels : array of shape (H, W), Pillow image or path
        The segmentation. Its -1 is wrong wherever the truth is known, and so is a segment that is
        left without a region to match.

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> from skltexture.segmentation import segmentation_accuracy
    >>> segmentation_accuracy([[0, 0, 1, 1]], [[5, 5, 5, 2]])
    0.75
    """
    (truth,) = read_labels([truth], unlabeled=-1, name="truth")
    (labels,) = read_predictions([labels])
    if truth.shape != labels.shape:
        raise ValueError(
            f"truth has shape {truth.shape} and labels {labels.shape}. Pass maps of the same image."
        )
    n_known = np.count_nonzero(truth >= 0)
    if n_known == 0:
        raise ValueError("truth is -1 everywhere, so there is nothing to score.")
    both = (truth >= 0) & (labels >= 0)
    truth, labels = truth[both], labels[both]
    regions, segments = np.unique(truth), np.unique(labels)
    shape = len(regions), len(segments)
    if shape[0] * shape[1] > _MAX_PAIRS:
        raise ValueError(
            f"{shape[0]:,} regions by {shape[1]:,} segments is past the limit of {_MAX_PAIRS:,} "
            "pairs. Pass maps of labels, not grey levels."
        )
    pairs = np.searchsorted(regions, truth) * shape[1] + np.searchsorted(segments, labels)
    overlaps = np.bincount(pairs, minlength=shape[0] * shape[1]).reshape(shape)
    return float(overlaps[linear_sum_assignment(overlaps, maximize=True)].sum() / n_known)


def mean_iou(truth: Any, labels: Any, *, unlabeled: Any = None) -> float:
    """Return the mean over the classes of their intersection over union.

    Pixels are counted over all images together, so a class may be missing from some. Labels are
    compared as they are: for segments that were found without labels, see `segmentation_accuracy`.

    Parameters
    ----------
    truth : label image, or a collection of them
        ``(H, W)`` arrays, Pillow images or paths. Pixels at -1 are left out.
    labels : label image, or a collection of them
        The predictions. Their -1 is wrong wherever the truth is known.
    unlabeled : int or color, optional
        One more value of ``truth`` to leave out.

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> from skltexture.segmentation import mean_iou
    >>> mean_iou([[0, 0, 1, 1, -1]], [[0, 0, 0, 0, 1]])
    0.25
    """
    return float(np.mean(list(class_iou(truth, labels, unlabeled=unlabeled).values())))


def class_iou(truth: Any, labels: Any, *, unlabeled: Any = None) -> dict[int, float]:
    """Return each class's intersection over union, of which `mean_iou` is the mean.

    Parameters
    ----------
    truth, labels, unlabeled
        As for `mean_iou`.

    Returns
    -------
    dict
        By class, for those that are true of a counted pixel or predicted for one.

    Examples
    --------
    >>> from skltexture.segmentation import class_iou
    >>> class_iou([[0, 0, 1, 1]], [[0, 0, 0, 0]])
    {0: 0.5, 1: 0.0}
    """
    found = read_predictions(label_images(labels))
    known = read_truth(
        label_images(truth), len(found), found.classes, unlabeled, found.colors, found.names
    )
    return overlaps_to_iou(map(count_overlaps, known, found))


def area_fractions(labels: Any, classes: Any = None) -> Any:
    """Return each class's share of the pixels that have data.

    Parameters
    ----------
    labels : label image, or a collection of them
        ``(H, W)`` arrays, Pillow images or paths. Pixels at -1 are left out.
    classes : list of int, optional
        Classes to report even if they do not occur, such as a classifier's ``classes_``.

    Returns
    -------
    dict, or for a collection a list of dicts with the same keys
        The shares by class. They add up to 1, or are NaN for an image with no data.

    Examples
    --------
    >>> from skltexture.segmentation import area_fractions
    >>> area_fractions([[0, 0, 0, 2, -1]], classes=[0, 1, 2])
    {0: 0.75, 1: 0.0, 2: 0.25}
    """
    labels = list(labels) if isinstance(labels, Iterator) else labels
    maps = read_predictions(label_images(labels))
    keys = np.union1d(maps.classes, [] if classes is None else classes).astype(int).tolist()
    rows = []
    for one in maps:
        counts = _count(one, one >= 0)
        total = sum(counts.values())
        rows.append({key: counts.get(key, 0) / total if total else math.nan for key in keys})
    return rows[0] if _is_one_image(labels) else rows


def label_images(labels: Any) -> list[Any]:
    """List a collection of label images, or wrap a lone one."""
    if not (is_path(labels) or isinstance(labels, Iterable | Image.Image)):
        raise ValueError(f"Pass label images as arrays or paths, got {type(labels).__name__}.")
    labels = list(labels) if isinstance(labels, Iterator) else labels
    return [labels] if _is_one_image(labels) else list(labels)


def _is_one_image(labels: Any) -> bool:
    if is_path(labels) or isinstance(labels, Image.Image):
        return True
    if len(getattr(labels, "shape", ())) == 3 and labels.shape[2] in (3, 4):
        return labels.shape[1] > 4  # Colours, since no image is that narrow.
    first: Any = next(iter(labels), None)
    is_listed = isinstance(first, list | tuple | np.ndarray)
    return is_listed and np.ndim(first) == 1 and np.asarray(first).dtype.kind in "biuf"


def read_truth(
    items: list[Any],
    n_images: int,
    classes: np.ndarray,
    unlabeled: Any,
    colors: Any,
    names: Any = None,
) -> Labels:
    """Read labels to compare with predictions. A value that is among ``classes`` is a class."""
    check_label_count(items, n_images)
    blank = -1 if unlabeled is None else unlabeled
    truth = read_labels(items, unlabeled=blank, colors=colors, names=names)
    strangers = set(np.setdiff1d(truth.classes, classes).tolist())
    if unlabeled is None and (strangers & _USUAL_BLANKS or (strangers and colors is not None)):
        # This asks, if it could mean "not labelled".
        return read_labels(items, colors=colors, names=names)
    return truth


def check_label_count(items: list[Any], n_images: int) -> None:
    """Refuse label images that are more or fewer than their images."""
    if len(items) != n_images:
        raise ValueError(
            f"There are {n_images} image(s) but {len(items)} label image(s). Pass one for each."
        )


def count_overlaps(truth: np.ndarray, labels: np.ndarray) -> Overlaps:
    """Count each class's pixels in one pair of label maps, where the truth is known."""
    if truth.shape != labels.shape:
        raise ValueError(
            f"truth has shape {truth.shape} and labels {labels.shape}. Pass maps of the same image."
        )
    is_known = truth >= 0
    true = _count(truth, is_known)
    found = _count(labels, is_known & (labels >= 0))
    shared = _count(truth, is_known & (truth == labels))
    return {
        key: np.array([one.get(key, 0) for one in (true, found, shared)]) for key in true | found
    }


def overlaps_to_iou(images: Iterable[Overlaps]) -> dict[int, float]:
    """Add up several images' counts, and return each class's intersection over union."""
    totals: Overlaps = {}
    for overlaps in images:
        for key, counts in overlaps.items():
            totals[key] = totals.get(key, 0) + counts
    if not totals:
        raise ValueError("truth is -1 everywhere, so there is nothing to score.")
    return {
        key: float(shared / (true + found - shared))
        for key, (true, found, shared) in sorted(totals.items())
    }


def _count(labels: np.ndarray, where: np.ndarray) -> dict[int, int]:
    counts: dict[int, int] = {}
    for start in range(0, labels.size, _PIXELS_AT_ONCE):
        part = slice(start, start + _PIXELS_AT_ONCE)
        keys, numbers = np.unique(labels.ravel()[part][where.ravel()[part]], return_counts=True)
        for key, number in zip(keys.tolist(), numbers.tolist(), strict=True):
            counts[key] = counts.get(key, 0) + number
    return counts
