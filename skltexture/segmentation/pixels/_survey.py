"""A first look at the training images and their labels, which decides how to learn from them."""

from typing import NamedTuple

import numpy as np

from ..._input.images import Picture
from ..._operators.filters import moments
from ..._prepare.preparation import Preparation
from ..._prepare.wild_pixels import tame

_N_PIXELS = 4096  # Of each class, for its brightness.
# Exposure is taken as shared if that tells the classes apart this many times better.
_SHARED_GAIN = 1.5


class Survey(NamedTuple):
    """What one labelled image holds.

    Attributes
    ----------
    counts : ndarray of shape (n_classes,)
        Each class's labelled pixels that have data.
    brightness : ndarray of shape (n_classes, 2)
        Their mean and deviation.
    exposure : (float, float)
        The whole image's mean and deviation.
    n_pixels : int
        The pixels with data.
    n_left_out : int
        The labelled pixels that lie on what looks like a frame or a mark.
    n_contacts, n_ends : int
        How often a labelled pixel lies beside one of another class, and beside an unlabelled one.
    """

    counts: np.ndarray
    brightness: np.ndarray
    exposure: tuple[float, float]
    n_pixels: int
    n_left_out: int
    n_contacts: int
    n_ends: int


def survey(picture: Picture, marks: np.ndarray, n_classes: int, preparation: Preparation) -> Survey:
    """Look at one image, whose marks are -1 wherever it has no data."""
    picture = preparation.apply(picture)
    n_left_out = int(np.count_nonzero(np.isnan(picture.planes[0]) & (marks >= 0)))
    grey = tame(picture.grey)
    counts = np.zeros(n_classes, int)
    brightness = np.zeros((n_classes, 2))
    for label in range(n_classes):
        values = grey[marks == label]
        counts[label] = len(values)
        brightness[label] = moments(values[:: 1 + len(values) // _N_PIXELS].copy())
    n_contacts = n_edges = 0
    for first, second in (marks[1:], marks[:-1]), (marks[:, 1:], marks[:, :-1]):
        is_edge = first != second
        n_edges += int(np.count_nonzero(is_edge))
        n_contacts += int(np.count_nonzero(is_edge & (first >= 0) & (second >= 0)))
    n_pixels = int(np.count_nonzero(grey == grey))
    n_ends = n_edges - n_contacts
    return Survey(counts, brightness, moments(grey), n_pixels, n_left_out, n_contacts, n_ends)


def are_masks(surveys: list[Survey]) -> bool:
    """Say whether the labels show where the classes meet, or cover most of their images."""
    labelled = [one for one in surveys if one.counts.any()]
    if 2 * sum(one.counts.sum() for one in labelled) > sum(one.n_pixels for one in labelled):
        return True
    return sum(one.n_contacts for one in labelled) > sum(one.n_ends for one in labelled)


def is_exposure_shared(surveys: list[Survey]) -> bool:
    """Say whether standardising each image would blur the classes' differences in brightness.

    It does where images are exposed alike, and hold the classes in very different shares.
    """
    is_present = np.array([one.counts > 0 for one in surveys])
    weights = is_present / np.maximum(is_present.sum(axis=0), 1)
    means, deviations = np.array([one.brightness for one in surveys]).transpose(2, 0, 1)
    centers, scales = np.array([one.exposure for one in surveys]).T[..., None]
    if len(surveys) == 1 or not scales.all():
        return len(surveys) > 1

    def separation(means: np.ndarray, deviations: np.ndarray) -> float:
        class_means = (weights * means).sum(axis=0)
        within = (weights * (deviations**2 + (means - class_means) ** 2)).sum(axis=0).mean()
        return float(class_means.var() / max(within, 1e-9 * class_means.var(), 1e-300))

    own = separation((means - centers) / scales, deviations / scales)
    return separation(means, deviations) > _SHARED_GAIN * own + 0.05
