"""Learning from scribbles on wide regions of texture, whose boundaries should be short.

A wide window tells textures apart but blurs their boundaries, so two linear models vote: one of
all features and one of the finest. The constants were tuned on Outex and Prague mosaics.
"""

from typing import Any

import numpy as np
from scipy import ndimage
from scipy.cluster import hierarchy

from .._operators.counting import FeatureMap
from .._operators.lattices import resample, values_at
from ._pixel_models import (
    Columns,
    Moments,
    Sample,
    best_classes,
    class_moments,
    discriminants,
    linear_error,
    linear_scores,
)
from ._pixel_pieces import follow_edges
from ._pixel_student import STEP, Student
from ._potts import potts_labels

# Regions are wide if heavy smoothing keeps this share of each class's strokes, and changes no more
# than this share of all pixels.
_KEPT_STROKES = 0.995
_CHANGED_PIXELS = 0.1
_HEAVY_SMOOTHNESS = 2.0
_SMOOTHNESS = 1.0
_MAX_TEXTURES = 16
_MAX_STROKES = 200  # More are not told apart.
_N_ROUNDS = 5
_SIGMA = 2.5  # Of the last smoothing, in samples of every other pixel.
_CONTEXT_WEIGHT = 0.4
_FINE_RIDGE = 0.02


def are_wide(student: Student, columns: Columns) -> bool:
    """Say whether the classes fill wide regions, which it takes smoothing to find."""
    sharp = np.where(columns.steps == 1, columns.ridge, np.inf)
    is_sample = len(student.strokes.classes) > 100  # Any few dots can be told apart.
    if is_sample and linear_error(student.strokes, student.marked, sharp) < 0.002:
        return False  # Single pixels tell the classes apart. Smoothing could only lose small ones.
    # A network's features tell any few places apart, however narrow the phases.
    ridge = np.where(columns.is_network, np.inf, columns.ridge)
    scores = student.scores(discriminants(*student.marked, ridge))
    for one, sketch in zip(scores, student.sketches, strict=True):
        labels = _potts(_capped_costs(one), _HEAVY_SMOOTHNESS)
        marks = sketch.marks[sketch.marks >= 0]
        kept = np.bincount(marks, labels[sketch.marks >= 0] == marks)
        if (kept < _KEPT_STROKES * np.bincount(marks)).any():
            return False
        if (labels != best_classes(one))[sketch.counted].mean() > _CHANGED_PIXELS:
            return False
    return True


def learn_regions(student: Student, columns: Columns) -> dict[str, Any]:
    """Grow each stroke's texture into a region, whose boundary the finest features place."""
    steps = columns.steps
    textures, marked, classes = _find_textures(student)
    fine_ridge = np.where(steps <= max(STEP, steps.min()), _FINE_RIDGE, np.inf)
    equal = np.ones(len(classes))
    forbidden = [
        10 * ((marks >= 0) & (marks != np.arange(len(classes))[:, None, None]))
        for marks in textures
    ]
    scores = student.scores(discriminants(*marked, columns.ridge))
    label_maps = [
        _potts(_capped_costs(one) + barred, _HEAVY_SMOOTHNESS)
        for one, barred in zip(scores, forbidden, strict=True)
    ]

    def refit(label_maps: list[np.ndarray]) -> dict[str, np.ndarray]:
        _, means, covariance = student.moments(label_maps, marked, 0.1)
        fine = discriminants(equal, means, covariance, fine_ridge)
        wide = discriminants(equal, means, covariance, columns.ridge)
        return {name: np.concatenate([fine[name], wide[name]], axis=-1) for name in fine}

    model = refit(label_maps)
    for _ in range(_N_ROUNDS):
        pairs = zip(student.scores(model), forbidden, strict=True)
        model = refit([_potts(_region_costs(one) + barred, _SMOOTHNESS) for one, barred in pairs])
    return {"kind": "regions", "textures": student.scaling.fold_into(model), "classes": classes}


def _find_textures(student: Student) -> tuple[list[np.ndarray], Moments, np.ndarray]:
    """Give each stroke a texture of its own, or one that it shares with like strokes of its class.

    Return the sketches' marks as textures, the textures' `class_moments`, and their classes.
    """
    strokes = []
    owners: list[int] = []
    parts = []
    for sketch in student.sketches:
        numbers = np.full(sketch.marks.shape, -1)
        for label in np.unique(sketch.marks[sketch.marks >= 0]):
            pieces, count = ndimage.label(sketch.marks == label, np.ones((3, 3)))
            numbers[pieces > 0] = pieces[pieces > 0] - 1 + len(owners)
            owners += [label] * count
        rows, columns = np.nonzero(numbers >= 0)
        features = student.scaling.apply(values_at(sketch.maps, STEP * rows, STEP * columns))
        parts.append(Sample(features, numbers[rows, columns], np.ones(len(rows))))
        strokes.append(numbers)
    sample = Sample.join(parts)

    n_classes = student.strokes.classes.max() + 1
    textures = np.array(owners, int)  # Each stroke's texture is its class, until it is split off.
    classes = list(range(n_classes))
    if len(owners) <= _MAX_STROKES:
        _, means, _ = class_moments(sample, len(owners))
        for label in range(n_classes):
            own = np.flatnonzero(np.equal(owners, label))
            if len(own) > 1:
                tree = hierarchy.ward(means[own])
                groups = hierarchy.fcluster(tree, max(_MAX_TEXTURES // n_classes, 2), "maxclust")
                textures[own] = np.where(groups == 1, label, len(classes) + groups - 2)
                classes += [label] * (groups.max() - 1)
    if len(classes) == n_classes or len(set(owners)) < n_classes:
        marks = [sketch.marks for sketch in student.sketches]
        return marks, student.marked, np.arange(n_classes)
    sample = sample._replace(classes=textures[sample.classes]).weighted(0)
    marks = [np.append(textures, -1)[numbers] for numbers in strokes]
    return marks, class_moments(sample, len(classes)), np.array(classes)


def region_probabilities(
    model: dict[str, Any], maps: list[FeatureMap], guide: np.ndarray
) -> np.ndarray:
    """Return each class's share of the regions around every pixel."""
    scores = linear_scores(model["textures"], maps, guide.shape, STEP)
    labels = model["classes"][_potts(_region_costs(scores), _SMOOTHNESS)]
    shares = labels == np.arange(model["classes"].max() + 1)[:, None, None]
    shares = resample(FeatureMap(shares, STEP), guide.shape, 2).values
    return follow_edges(shares, guide, 2, _SIGMA)


def _region_costs(scores: np.ndarray) -> np.ndarray:
    """Add up the evidence of the fine and of all features. A blemish cannot outvote its region."""
    fine, wide = (part.max(axis=0) - part for part in np.split(scores, 2))
    return np.log1p(fine / 3) + _CONTEXT_WEIGHT * np.log1p(wide / 10)


def _capped_costs(scores: np.ndarray) -> np.ndarray:
    return np.minimum((scores.max(axis=0) - scores) / 10, 1)


def _potts(costs: np.ndarray, smoothness: float) -> np.ndarray:
    return potts_labels(np.moveaxis(costs, 0, 2), smoothness)
