"""How well a pixel classifier does on labelled images that it has not seen."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, check_cv

from ..._checks import check_present
from ..._input.labels import read_labels
from ..._operators.copies import find_copies, link
from ..._running.order import own_order
from ..._running.stream import Stream, as_stream
from .._scoring import Overlaps, check_label_count, label_images, overlaps_to_iou
from ._classifier import PixelClassifier

_MAX_FOLDS = 5


def cross_val_iou(
    classifier: PixelClassifier, images: Any, labels: Any, *, cv: Any = None, groups: Any = None
) -> dict[int, float]:
    """Return each class's intersection over union on held-out images.

    A class that scores low needs more labels. Scribbles are scored on their own pixels, which are
    easier than the boundaries between them, so whole images score lower.

    Parameters
    ----------
    classifier : PixelClassifier
        Copies of it are fitted.
    images, labels
        As for `PixelClassifier.fit`, and at least two.
    cv : int or splitter, optional
        By default each image or group is left out in turn, or a fifth of them if there are more
        than five. Copies of an image are left out with it, unless you pass a splitter.
    groups : array-like of shape (n_images,), optional
        Images of one group, such as a specimen, are left out together.

    Returns
    -------
    dict
        By class. One that is labelled in a single image scores 0, or NaN if the other images are
        left with fewer than two classes to learn.

    Examples
    --------
    >>> import numpy as np
    >>> from skltexture.segmentation import PixelClassifier, cross_val_iou
    >>> truth = np.indices((64, 64))[1] // 16 % 2
    >>> images = np.random.default_rng(0).normal(truth, 0.2, (2, 64, 64))
    >>> scores = cross_val_iou(PixelClassifier(), images, [truth, truth])
    >>> {label: round(score, 1) for label, score in scores.items()}
    {0: 1.0, 1: 1.0}
    """
    images = as_stream(images)
    items = label_images(labels)
    check_label_count(items, len(images))
    labels = read_labels(items, unlabeled=classifier.unlabeled)  # Numbers the colours just once.
    check_present("groups", groups)
    splits = check_cv(cv).split(np.arange(len(images)), groups=groups)
    if cv is None or isinstance(cv, int):
        splits = _own_splits(images, groups, cv)

    overlaps: list[Overlaps] = []
    for train, test in splits:
        if len(labels.take(train).classes) > 1:
            fitted = clone(classifier).set_params(unlabeled=-1)
            fitted.fit(images.take(train), labels.take(train))
            overlaps += fitted._overlaps(images.take(test), labels.take(test))
    scores = overlaps_to_iou(overlaps) if any(overlaps) else {}
    return {label: scores.get(label, math.nan) for label in labels.classes.tolist()}


def _own_splits(images: Stream, groups: Any, n_folds: int | None) -> Iterator[Any]:
    """Split so that copies stay together, in a way that the order of the images cannot change."""
    kept, places = own_order(images)
    units = link(link(find_copies(images.take(kept))[places], groups)[kept])[places]
    if not units.any():
        raise ValueError(
            "Holding images out takes at least two of them, or two groups, that are no copies."
        )
    return GroupKFold(n_folds or min(units.max() + 1, _MAX_FOLDS)).split(units, groups=units)
