"""Learning from scribbles, by labelling the rest of their images and learning from that too.

Strokes lie inside their phases and say little of the boundaries or of the classes' shares. The
unlabelled pixels supply both. They are worked on at every fourth row and column.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage
from scipy.cluster import hierarchy

from .._operators.counting import FeatureMap
from .._operators.filters import gaussian
from .._operators.guided import guided_filter
from .._operators.lattices import resample, values_at
from ._pixel_models import (
    Columns,
    Model,
    Moments,
    Sample,
    Scaling,
    best_classes,
    choose_ridge,
    class_moments,
    discriminants,
    linear_error,
    linear_scores,
    probabilities,
    softmax,
    with_network,
)
from ._potts import potts_labels

STEP = 4
_N_POINTS = 9000  # Of the unlabelled pixels, in all.

# For phases of any width. Tuned on micrographs.
_N_ROUNDS = 3
_PRIOR_POWER = (
    1.3  # Overconfident discriminants need this to stop rare classes from growing haloes.
)
_SIGMA = 1.25  # In samples.
_FINAL_SIGMA = 1.25
_THIN_SIGMA = 0.5
_WIPED_OUT = 0.14
_EDGE_VARIANCE = 0.04
_STROKES_SHARE = 0.3  # Of the network's training weight.

# For wide regions. Tuned on mosaics.
_KEPT_STROKES = 0.995  # Regions are wide if heavy smoothing keeps this much of each class's strokes
_CHANGED_PIXELS = 0.1  # and changes no more than this share of all pixels.
_MAX_TEXTURES = 16
_MAX_STROKES = 200  # More are not told apart.
_N_REGION_ROUNDS = 4
_SMOOTHNESS = 1.2
_CONTEXT_WEIGHT = 0.4
_FINE_RIDGE = 0.02


class Sketch(NamedTuple):
    """A scribbled image or tile, at every fourth pixel. Only ``shape`` is in pixels."""

    maps: list[FeatureMap]
    shape: tuple[int, ...]
    guide: np.ndarray
    marks: np.ndarray
    counted: np.ndarray

    @classmethod
    def of(
        cls, maps: Sequence[FeatureMap], guide: np.ndarray, marks: np.ndarray, counted: np.ndarray
    ) -> "Sketch":
        """Shrink what is at full size. A mark goes to the nearest sample."""
        maps = [resample(one, marks.shape, STEP) if one.step < STEP else one for one in maps]
        counted = counted[::STEP, ::STEP].copy()
        nearest = np.full(counted.shape, -1, marks.dtype)
        pixels = np.array(np.nonzero(marks >= 0))
        samples = np.minimum((pixels + STEP // 2) // STEP, np.array(nearest.shape)[:, None] - 1)
        nearest[*samples] = marks[*pixels]
        counted |= nearest >= 0
        return cls(maps, marks.shape, guide[::STEP, ::STEP].copy(), nearest, counted)


class _Student:
    """Fits discriminants to the strokes and to guesses at the other pixels."""

    def __init__(self, sketches: list[Sketch], strokes: Sample, random: np.random.Generator):
        self.sketches = sketches
        share = _N_POINTS / sum(np.count_nonzero(one.counted) for one in sketches)
        self.places = [
            np.nonzero(one.counted & (random.random(one.counted.shape) < share)) for one in sketches
        ]
        points = np.vstack(
            [
                values_at(one.maps, STEP * rows, STEP * columns)
                for one, (rows, columns) in zip(sketches, self.places, strict=True)
            ]
        )
        self.scaling = Scaling.of(np.vstack([points, strokes.features[::8]]))
        self.points = self.scaling.apply(points)
        self.products = self.points.T @ self.points / len(points)
        self.strokes = strokes._replace(features=self.scaling.apply(strokes.features)).weighted(0)

    def scores(self, model: Model) -> list[np.ndarray]:
        """Apply a model of standardised features to every sketch."""
        model = self.scaling.fold_into(model)
        return [linear_scores(model, one.maps, one.shape, STEP) for one in self.sketches]

    def guesses(self, label_maps: list[np.ndarray]) -> np.ndarray:
        """Return the labels of the points."""
        return np.concatenate([one[at] for one, at in zip(label_maps, self.places, strict=True)])

    def moments(self, label_maps: list[np.ndarray], marked: Moments, trust: float) -> Moments:
        """Return `class_moments` of the points, in which those of the strokes weigh ``trust``."""
        _, marked_means, marked_covariance = marked
        members = np.float32(self.guesses(label_maps) == np.arange(len(marked_means))[:, None])
        counts = members.sum(axis=1) + 1e-3
        means = (members @ self.points + 1e-3 * marked_means) / counts[:, None]
        shares = counts / counts.sum()
        drift = means - marked_means
        covariance = (1 - trust) * (self.products - (means.T * shares) @ means)
        covariance += trust * (marked_covariance + (1 - trust) * drift.T @ drift / len(drift))
        return shares + 1e-3, means - trust * drift, covariance


def learn_from_strokes(
    sketches: list[Sketch], strokes: Sample, columns: Columns, random: np.random.Generator
) -> dict[str, Any]:
    """Return a model for `phase_probabilities` or, if the regions are wide, for that of regions."""
    student = _Student(sketches, strokes, random)
    marked = class_moments(student.strokes, strokes.classes.max() + 1)
    ridge = choose_ridge(student.strokes, marked, columns)
    scores = student.scores(discriminants(*marked, ridge))
    is_thin = _are_thin(scores, sketches)
    if not is_thin and _are_wide(student, marked, columns):
        return _learn_regions(student, columns)

    sigma = _THIN_SIGMA if is_thin else _SIGMA
    for _ in range(_N_ROUNDS):
        label_maps = [_guess(*pair, sigma) for pair in zip(scores, sketches, strict=True)]
        shares, means, covariance = student.moments(label_maps, marked, 0.5)
        model = discriminants(shares**_PRIOR_POWER, means, covariance, ridge)
        scores = student.scores(model)

    classes = student.guesses([_guess(*pair, sigma) for pair in zip(scores, sketches, strict=True)])
    guessed = Sample(student.points, classes, np.full(len(classes), 1 / len(classes)))
    weights = student.strokes.weights * _STROKES_SHARE / (1 - _STROKES_SHARE)
    both = Sample.join([guessed, student.strokes._replace(weights=weights)])
    model = student.scaling.fold_into(with_network(model, both, columns, random))
    return {"kind": "phases", "pixels": model, "step": 1 if is_thin else 2}


def phase_probabilities(
    model: dict[str, Any], maps: list[FeatureMap], guide: np.ndarray
) -> np.ndarray:
    """Return each class's probability at every pixel."""
    step = model["step"]
    return follow_edges(probabilities(model["pixels"], maps, guide.shape, step), guide, step)


def follow_edges(shares: np.ndarray, guide: np.ndarray, step: int) -> np.ndarray:
    """Smooth the probabilities of every ``step``-th pixel, and enlarge them, along the edges."""
    smooth = np.empty((len(shares), *guide.shape), np.float32)
    smooth[1:] = guided_filter(shares[1:], guide, _FINAL_SIGMA, _EDGE_VARIANCE, step)
    smooth[0] = 1 - smooth[1:].sum(axis=0)
    np.maximum(smooth, 0, out=smooth)
    smooth /= smooth.sum(axis=0)
    return smooth


def _guess(scores: np.ndarray, sketch: Sketch, sigma: float) -> np.ndarray:
    shares = guided_filter(softmax(scores / 2), sketch.guide, sigma, _EDGE_VARIANCE)
    return np.where(sketch.marks >= 0, sketch.marks, best_classes(shares))


def _are_thin(scores: list[np.ndarray], sketches: list[Sketch]) -> bool:
    """Say whether the usual smoothing would wipe out much of what the scores show."""
    changes = [
        (_guess(one, sketch, _SIGMA) != best_classes(one))[sketch.counted]
        for one, sketch in zip(scores, sketches, strict=True)
    ]
    return bool(np.concatenate(changes).mean() > _WIPED_OUT)


def _are_wide(student: _Student, marked: Moments, columns: Columns) -> bool:
    """Say whether the classes fill wide regions, which it takes smoothing to find."""
    sharp = np.where(columns.steps == 1, columns.ridge, np.inf)
    is_sample = len(student.strokes.classes) > 100
    if is_sample and linear_error(student.strokes, marked, sharp) < 0.002:
        return False  # Single pixels tell the classes apart. Smoothing could only lose small ones.
    # A network's features tell any few places apart, however narrow the phases.
    ridge = np.where(columns.is_network, np.inf, columns.ridge)
    scores = student.scores(discriminants(*marked, ridge))
    for one, sketch in zip(scores, student.sketches, strict=True):
        labels = _potts(_capped_costs(one), 2.0)
        marks = sketch.marks[sketch.marks >= 0]
        kept = np.bincount(marks, labels[sketch.marks >= 0] == marks)
        if (kept < _KEPT_STROKES * np.bincount(marks)).any():
            return False
        if (labels != best_classes(one))[sketch.counted].mean() > _CHANGED_PIXELS:
            return False
    return all((sketch.marks >= 0).any() for sketch in student.sketches)


def _learn_regions(student: _Student, columns: Columns) -> dict[str, Any]:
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
        _potts(_capped_costs(one) + barred, 2.0)
        for one, barred in zip(scores, forbidden, strict=True)
    ]
    for round_ in range(_N_REGION_ROUNDS):
        _, means, covariance = student.moments(label_maps, marked, 0.1)
        wide = discriminants(equal, means, covariance, columns.ridge)
        fine = discriminants(equal, means, covariance, fine_ridge)
        model = {name: np.concatenate([fine[name], wide[name]], axis=-1) for name in fine}
        if round_ + 1 < _N_REGION_ROUNDS:
            label_maps = [
                _potts(_region_costs(one) + barred, _SMOOTHNESS)
                for one, barred in zip(student.scores(model), forbidden, strict=True)
            ]
    return {"kind": "regions", "textures": student.scaling.fold_into(model), "classes": classes}


def _find_textures(student: _Student) -> tuple[list[np.ndarray], Moments, np.ndarray]:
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
        return marks, class_moments(student.strokes, n_classes), np.arange(n_classes)
    sample = sample._replace(classes=textures[sample.classes]).weighted(0)
    marks = [np.append(textures, -1)[numbers] for numbers in strokes]
    return marks, class_moments(sample, len(classes)), np.array(classes)


def region_probabilities(
    model: dict[str, Any], maps: list[FeatureMap], guide: np.ndarray
) -> np.ndarray:
    """Return each class's share of the regions around every pixel."""
    scores = linear_scores(model["textures"], maps, guide.shape, STEP)
    labels = model["classes"][_potts(_region_costs(scores), _SMOOTHNESS)]
    shares = [gaussian(labels == label, 0.8) for label in range(model["classes"].max() + 1)]
    return resample(FeatureMap(np.array(shares), STEP), guide.shape, 1).values


def _region_costs(scores: np.ndarray) -> np.ndarray:
    """Add up the evidence of the fine and of all features. A blemish cannot outvote its region."""
    fine, wide = (part.max(axis=0) - part for part in np.split(scores, 2))
    return np.log1p(fine / 3) + _CONTEXT_WEIGHT * np.log1p(wide / 10)


def _capped_costs(scores: np.ndarray) -> np.ndarray:
    return np.minimum((scores.max(axis=0) - scores) / 10, 1)


def _potts(costs: np.ndarray, smoothness: float) -> np.ndarray:
    return potts_labels(np.moveaxis(costs, 0, 2), smoothness)
