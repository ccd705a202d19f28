"""Learning from scribbles on phases of any width, whose boundaries follow the image's edges.

The constants were tuned on micrographs.
"""

from typing import NamedTuple

import numpy as np

from ..._description.maps import FeatureMaps
from ..._operators.guided import guided_filter
from ..._stored import record
from ._perceptron import Perceptron, best_classes, softmax
from ._regions import RegionHead, are_wide
from ._samples import Penalties, Sample
from ._self_training import CoarseTile, SelfTraining
from ._tiles import EDGE_VARIANCE, follow_edges

_N_ROUNDS = 3
_PRIOR_POWER = 1.3  # Overconfident discriminants need this, or rare classes grow haloes.
_SIGMA = 1.25  # Of the guided filter, in samples.
_THIN_SIGMA = 0.5
_WIPED_OUT = 0.14  # Phases are thin if smoothing changes more pixels. On micrographs it does not.
_STROKES_SHARE = 0.3  # Of the perceptron's training weight.
_NOISE = 0.7


@record
class PhaseHead(NamedTuple):
    """A perceptron for every ``step``-th pixel, whose output is smoothed along the edges."""

    perceptron: Perceptron
    step: int
    kind: str = "phases"

    def probabilities(self, maps: FeatureMaps, guide: np.ndarray) -> np.ndarray:
        """Return each class's probability at every pixel."""
        return follow_edges(
            self.perceptron.probabilities(maps, self.step), guide, self.step, _SIGMA
        )


def learn_from_strokes(
    training: SelfTraining, penalties: Penalties, random: np.random.Generator
) -> PhaseHead | RegionHead:
    """Fit a head for phases or, if the classes fill wide regions, for those."""

    def label(scores: list[np.ndarray], sigma: float) -> list[np.ndarray]:
        return [_smoothed(*pair, sigma) for pair in zip(scores, training.tiles, strict=True)]

    ridge = penalties.total(training.strokes, training.marked)
    scores = training.scores(training.marked.discriminants(ridge))
    rows = zip(label(scores, _SIGMA), scores, training.tiles, strict=True)
    changes = [(smooth != best_classes(own))[tile.counted] for smooth, own, tile in rows]
    is_thin = np.concatenate(changes).mean() > _WIPED_OUT
    if not is_thin and are_wide(training, penalties):
        return RegionHead.fit(training, penalties)

    sigma = _THIN_SIGMA if is_thin else _SIGMA
    for _ in range(_N_ROUNDS):
        fitted = training.refit(label(scores, sigma), training.marked, 0.5)
        linear = fitted._replace(shares=fitted.shares**_PRIOR_POWER).discriminants(ridge)
        scores = training.scores(linear)

    classes = training.pseudo_labels(label(scores, sigma))
    guessed = Sample(training.points, classes, np.full(len(classes), 1 / len(classes)))
    weights = training.strokes.weights * _STROKES_SHARE / (1 - _STROKES_SHARE)
    both = Sample.join([guessed, training.strokes._replace(weights=weights)])
    noise = _NOISE**2 + penalties.shrinkage
    return PhaseHead(
        Perceptron.fit(both, training.scaling, linear, noise, random), 1 if is_thin else 2
    )


def _smoothed(scores: np.ndarray, tile: CoarseTile, sigma: float) -> np.ndarray:
    shares = guided_filter(softmax(scores / 2), tile.guide, sigma, EDGE_VARIANCE)
    return np.where(tile.marks >= 0, tile.marks, best_classes(shares))
