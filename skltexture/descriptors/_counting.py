"""Label maps, which pixels of them count, and their histograms."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from .._jit import kernel

_LANES = 4
_MAX_LABELS_FOR_LANES = 1024


class LabelMap(NamedTuple):
    """What a descriptor says of every pixel of a plane.

    Attributes
    ----------
    labels : ndarray of shape (H, W)
        Integers from 0 to ``n_labels - 1``, and -1 where a pixel is not counted.
    n_labels : int
        How many labels there can be, whether or not they occur.
    weights : ndarray of shape (H, W), optional
        What each pixel adds to its bin. By default 1.
    """

    labels: np.ndarray
    n_labels: int
    weights: np.ndarray | None = None


def histogram(label_map: LabelMap) -> np.ndarray:
    """Sum each label's weights, and divide by the number of pixels counted."""
    labels, n_labels, weights = label_map
    labels = np.ascontiguousarray(labels, np.int32).ravel()
    counts = np.zeros(n_labels)
    n_counted = _count(labels, counts)
    if n_counted == 0:
        raise ValueError(
            "Nothing is left to count: every pixel lies next to the border or to missing data. "
            "Pass a larger region, or use a smaller neighbourhood."
        )
    if weights is not None:
        if weights.size != labels.size:
            raise ValueError("A label map's weights must have the shape of its labels.")
        _sum_weights(labels, weights.ravel(), counts)
    counts /= n_counted
    return counts


def skip_margin(labels: np.ndarray, plane: np.ndarray, margin: int) -> np.ndarray:
    """Set to -1, in place, the labels within ``margin`` pixels of the border or of a NaN."""
    _skip_border(labels, margin)
    return skip_holes(labels, plane, margin)


def skip_holes(labels: np.ndarray, plane: np.ndarray, margin: int) -> np.ndarray:
    """Set to -1, in place, the labels within ``margin`` pixels of a NaN."""
    if has_nan(plane.ravel()):
        labels[ndimage.maximum_filter(np.isnan(plane), 2 * margin + 1)] = -1
    return labels


@kernel
def has_nan(values: np.ndarray) -> bool:
    found = False
    for index in range(len(values)):
        found |= values[index] != values[index]
    return found


@kernel
def _skip_border(labels: np.ndarray, margin: int) -> None:
    height, width = labels.shape
    for y in range(height):
        for x in range(min(margin, width) if margin <= y < height - margin else width):
            labels[y, x] = labels[y, width - 1 - x] = -1


@kernel
def _count(labels: np.ndarray, counts: np.ndarray) -> int:
    """Count each label, skipping those out of range, and return the total."""
    skipped = np.uint32(len(counts))  # A spare bin, so that the loop has no branch.
    # Neighbours often share a label. In separate lanes, one increment need not wait for the last.
    stride = np.uint32(skipped + 1 if skipped <= _MAX_LABELS_FOR_LANES else 0)
    lanes = np.zeros(skipped + 1 + (_LANES - 1) * stride, np.uint32)
    n_groups = len(labels) // _LANES
    for group in range(n_groups):
        for lane in range(_LANES):
            label = np.uint32(labels[np.uint64(group * _LANES + lane)])
            lanes[np.uint64(lane * stride + min(label, skipped))] += 1
    for index in range(n_groups * _LANES, len(labels)):
        lanes[min(np.uint32(labels[index]), skipped)] += 1

    total = 0
    for lane in range(_LANES if stride else 1):
        tally = lanes[lane * stride :]
        for index in range(len(counts)):
            counts[index] += tally[index]
            total += tally[index]
    return total


@kernel
def _sum_weights(labels: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    sums.fill(0)
    for index in range(len(labels)):
        label = np.uint32(labels[index])
        if label < len(sums):
            sums[label] += weights[index]
