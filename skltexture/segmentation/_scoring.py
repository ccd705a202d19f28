"""Scoring a segmentation against the truth."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._input.labels import as_labels

_MAX_PAIRS = 4096**2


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
    truth, labels = as_labels("truth", truth), as_labels("labels", labels)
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
