"""Label maps and feature maps, which pixels of them count, and pooling those over the image."""

from typing import Any, NamedTuple

import numpy as np

from .holes import skip_holes
from .jit import brief_kernel, inline, kernel

NOTHING_COUNTS = (
    "Nothing is left to count: every pixel lies next to the border or to missing data. "
    "Pass a larger region, or use a smaller neighbourhood."
)

_NO_WEIGHTS = np.empty((0, 0), np.float32)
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


class FeatureMap(NamedTuple):
    """Real numbers that a descriptor gives to every pixel, or to a coarser lattice of them.

    Attributes
    ----------
    values : ndarray of shape (d, h, w)
        NaN where a pixel is not counted. An image's or a window's features are their means.
    step : float
        The distance in pixels between samples. Pixels between them are interpolated.
    origin : float
        The row and column of the first sample.
    """

    values: np.ndarray
    step: float = 1
    origin: float = 0


def kernel_arrays(label_map: LabelMap) -> tuple[np.ndarray, np.ndarray]:
    """Return a label map's labels and weights in the one form that kernels take."""
    labels, _, weights = label_map
    labels = np.require(labels, np.int32, ["C", "W", "E"])
    if weights is None:
        return labels, _NO_WEIGHTS
    if weights.shape != labels.shape:
        raise ValueError("A label map's weights must have the shape of its labels.")
    return labels, np.require(weights, np.float32, ["C", "W", "E"])


def average(source: LabelMap | FeatureMap) -> np.ndarray:
    """Pool a map over the whole image: into a histogram, or into means."""
    if isinstance(source, LabelMap):
        return histogram(source)
    has_data = ~np.isnan(source.values).any(axis=0)
    if not has_data.any():
        raise ValueError(NOTHING_COUNTS)
    return source.values.mean(axis=(1, 2), dtype=float, where=has_data)


def histogram(label_map: LabelMap) -> np.ndarray:
    """Sum each label's weights, and divide by the number of pixels counted."""
    labels, n_labels, weights = label_map
    labels = np.ascontiguousarray(labels, np.int32).ravel()
    counts = np.empty(n_labels)
    if weights is not None and weights.size != labels.size:
        raise ValueError("A label map's weights must have the shape of its labels.")
    flat_weights = None if weights is None else weights.ravel()
    n_counted = _count(labels, flat_weights, counts) if labels.size else 0
    if n_counted == 0:
        raise ValueError(NOTHING_COUNTS)
    counts /= n_counted
    return counts


def skip_margin(labels: np.ndarray, plane: np.ndarray, margin: int) -> np.ndarray:
    """Set to -1, in place, the labels within ``margin`` pixels of the border or of a NaN."""
    _skip_border(labels, margin)
    return skip_holes(labels, plane, margin)


@brief_kernel
def _skip_border(labels: np.ndarray, margin: int) -> None:
    height, width = labels.shape
    for y in range(height):
        for x in range(min(margin, width) if margin <= y < height - margin else width):
            labels[y, x] = labels[y, width - 1 - x] = -1


@inline
def _weight(weights: np.ndarray | None, index: np.uint64) -> Any:
    if weights is None:  # Decided at compile time.
        return np.uint32(1)
    return np.float64(weights[index])


@kernel
def _count(labels: np.ndarray, weights: np.ndarray | None, counts: np.ndarray) -> int:
    """Add up each label's weights, skipping labels out of range. Return how many pixels count."""
    skipped = np.uint32(len(counts))  # A spare bin, so that the loop has no branch.
    # Neighbours often share a label. In separate lanes, one addition need not wait for the last.
    stride = np.uint32(skipped + 1 if skipped <= _MAX_LABELS_FOR_LANES else 0)
    lanes = np.zeros(skipped + 1 + (_LANES - 1) * stride, type(_weight(weights, np.uint64(0))))
    n_groups = len(labels) // _LANES
    for group in range(n_groups):
        for lane in range(_LANES):
            at = np.uint64(group * _LANES + lane)
            lanes[np.uint64(lane * stride + min(np.uint32(labels[at]), skipped))] += _weight(
                weights, at
            )
    for index in range(n_groups * _LANES, len(labels)):
        lanes[min(np.uint32(labels[index]), skipped)] += _weight(weights, np.uint64(index))

    counts.fill(0)
    for lane in range(_LANES if stride else 1):
        tally = lanes[lane * stride :]
        for index in range(len(counts)):
            counts[index] += tally[index]
    if weights is None:
        return int(counts.sum())
    n_counted = 0
    for index in range(len(labels)):
        n_counted += bool(np.uint32(labels[index]) < skipped)
    return n_counted
