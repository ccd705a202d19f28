"""A first look at the training images and their labels, which decides how to learn from them."""

from typing import NamedTuple

import numpy as np

from ..._input.images import Picture
from ..._operators.filters import moments
from ..._prepare.looks import look_of
from ..._prepare.preparation import Preparation, Seen
from ..._prepare.surface import Find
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
    n_contacts, n_ends : int
        How often a labelled pixel lies beside one of another class, and beside an unlabelled one.
    """

    counts: np.ndarray
    brightness: np.ndarray
    exposure: tuple[float, float]
    n_pixels: int
    n_contacts: int
    n_ends: int


def look_under_labels(
    picture: Picture, marks: np.ndarray, preparation: Preparation
) -> tuple[Seen, set[str]]:
    """Look at an image's surface, which takes in any find that is labelled, and give their kinds.

    Labels that only stray into the margin around a find do not count.
    """
    surface = preparation.surface(picture)
    kinds = set()

    def is_labelled(find: Find) -> bool:
        values = picture.grey[find.region.mask(marks.shape) & (marks >= 0)]
        level, grain = look_of(picture.grey, find.region) if len(values) else (0, 0)
        if 2 * np.count_nonzero(abs(values - level) <= 3 * grain) <= len(values):
            return False
        kinds.add(find.kind)
        return True

    return Seen.of(surface.keep(is_labelled).picture(), marks >= 0), kinds


def survey(picture: Picture, marks: np.ndarray, n_classes: int) -> Survey:
    """Look at one prepared image."""
    if picture.has_holes:
        marks = np.where(np.isnan(picture.planes).any(axis=0), np.int8(-1), marks)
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
    return Survey(counts, brightness, moments(grey), n_pixels, n_contacts, n_ends)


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
