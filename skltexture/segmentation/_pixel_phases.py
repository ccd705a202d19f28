"""Learning from scribbles on phases of any width, whose boundaries follow the image's edges.

The constants were tuned on micrographs.
"""

from typing import Any

import numpy as np

from .._operators.counting import FeatureMap
from .._operators.guided import guided_filter
from ._pixel_models import (
    Columns,
    Sample,
    best_classes,
    choose_ridge,
    discriminants,
    probabilities,
    softmax,
    with_network,
)
from ._pixel_pieces import EDGE_VARIANCE, follow_edges
from ._pixel_regions import are_wide, learn_regions
from ._pixel_student import Sketch, Student

_N_ROUNDS = 3
_PRIOR_POWER = 1.3  # Overconfident discriminants need this, or rare classes grow haloes.
_SIGMA = 1.25  # Of the guided filter, in samples.
_THIN_SIGMA = 0.5
_WIPED_OUT = 0.14  # Phases are thin if smoothing changes more pixels. On micrographs it does not.
_STROKES_SHARE = 0.3  # Of the network's training weight.
_NOISE = 0.7


def learn_from_strokes(
    sketches: list[Sketch], strokes: Sample, columns: Columns, random: np.random.Generator
) -> dict[str, Any]:
    """Return a model for `phase_probabilities` or, if the regions are wide, for that of regions."""
    student = Student(sketches, strokes, random)
    marked = student.marked
    ridge = choose_ridge(student.strokes, marked, columns)
    scores = student.scores(discriminants(*marked, ridge))
    is_thin = _are_thin(scores, sketches)
    if not is_thin and are_wide(student, columns):
        return learn_regions(student, columns)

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
    model = student.scaling.fold_into(with_network(model, both, columns, _NOISE, random))
    return {"kind": "phases", "pixels": model, "step": 1 if is_thin else 2}


def phase_probabilities(
    model: dict[str, Any], maps: list[FeatureMap], guide: np.ndarray
) -> np.ndarray:
    """Return each class's probability at every pixel."""
    step = model["step"]
    return follow_edges(
        probabilities(model["pixels"], maps, guide.shape, step), guide, step, _SIGMA
    )


def _guess(scores: np.ndarray, sketch: Sketch, sigma: float) -> np.ndarray:
    shares = guided_filter(softmax(scores / 2), sketch.guide, sigma, EDGE_VARIANCE)
    return np.where(sketch.marks >= 0, sketch.marks, best_classes(shares))


def _are_thin(scores: list[np.ndarray], sketches: list[Sketch]) -> bool:
    """Say whether the usual smoothing would wipe out much of what the scores show."""
    changes = [
        (_guess(one, sketch, _SIGMA) != best_classes(one))[sketch.counted]
        for one, sketch in zip(scores, sketches, strict=True)
    ]
    return bool(np.concatenate(changes).mean() > _WIPED_OUT)
