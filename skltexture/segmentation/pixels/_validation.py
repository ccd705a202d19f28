"""How well a pixel classifier does on labelled images that it has not seen."""

import math
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold, check_cv

from ..._input.labels import read_labels
from ..._running.stream import as_stream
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
        than five.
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
    n_units = len(images) if groups is None else len(np.unique(groups))
    if n_units < 2:
        raise ValueError("Holding images out takes at least two of them, or two groups.")
    if cv is None or isinstance(cv, int):
        cv = (KFold if groups is None else GroupKFold)(cv or min(n_units, _MAX_FOLDS))

    overlaps: list[Overlaps] = []
    for train, test in check_cv(cv).split(np.arange(len(images)), groups=groups):
        if len(labels.take(train).classes) > 1:
            fitted = clone(classifier).set_params(unlabeled=-1)
            fitted.fit(images.take(train), labels.take(train))
            overlaps += fitted._overlaps(images.take(test), labels.take(test))
    scores = overlaps_to_iou(overlaps) if any(overlaps) else {}
    return {label: scores.get(label, math.nan) for label in labels.classes.tolist()}
