"""Learning from scribbles on wide regions of texture, whose boundaries should be short.

A wide window tells textures apart but blurs their boundaries, so two linear models vote: one of
all features and one of the finest. The constants were tuned on Outex and Prague mosaics.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.cluster import hierarchy

from ..._description.maps import FeatureMaps
from ..._operators.counting import FeatureMap
from ..._operators.gaussians import Gaussians, Linear
from ..._operators.lattices import resample
from ..._operators.potts import potts_labels
from ..._stored import record
from ._perceptron import best_classes
from ._samples import Penalties, Sample
from ._self_training import STEP, SelfTraining
from ._tiles import follow_edges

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


@record
class RegionHead(NamedTuple):
    """Textures, of which a class may have several."""

    textures: Linear  # Their scores by the finest features, and then by all.
    classes: np.ndarray  # Each one's class.
    kind: str = "regions"

    @classmethod
    def fit(cls, training: SelfTraining, penalties: Penalties) -> "RegionHead":
        """Grow each stroke's texture into a region, whose boundary the finest features place."""
        marks, marked, classes = _find_textures(training)
        fine_ridge = np.where(
            penalties.steps <= max(STEP, penalties.steps.min()), _FINE_RIDGE, np.inf
        )
        textures = np.arange(len(classes))[:, None, None]
        forbidden = [10 * ((one >= 0) & (one != textures)) for one in marks]
        costs = map(_capped_costs, training.scores(marked.discriminants(penalties.ridge)))
        for smoothness in [_HEAVY_SMOOTHNESS] + [_SMOOTHNESS] * _N_ROUNDS:
            pairs = zip(costs, forbidden, strict=True)
            label_maps = [_potts(own + barred, smoothness) for own, barred in pairs]
            fitted = training.refit(label_maps, marked, 0.1)._replace(shares=np.ones(len(classes)))
            model = fitted.discriminants(fine_ridge).beside(fitted.discriminants(penalties.ridge))
            costs = map(_region_costs, training.scores(model))
        return cls(training.scaling.fold_into(model), classes)

    def probabilities(self, maps: FeatureMaps, guide: np.ndarray) -> np.ndarray:
        """Return each class's share of the regions around every pixel."""
        labels = self.classes[_potts(_region_costs(maps.scores(self.textures, STEP)), _SMOOTHNESS)]
        shares = labels == np.arange(self.classes.max() + 1)[:, None, None]
        shares = resample(FeatureMap(shares, STEP), maps.shape, 2).values
        return follow_edges(shares, guide, 2, _SIGMA)


def are_wide(training: SelfTraining, penalties: Penalties) -> bool:
    """Say whether the classes fill wide regions, which it takes smoothing to find."""
    sharp = np.where(penalties.steps == 1, penalties.ridge, np.inf)
    is_sample = len(training.strokes.classes) > 100  # Any few dots can be told apart.
    if is_sample and training.strokes.error(training.marked.discriminants(sharp)) < 0.002:
        return False  # Single pixels tell the classes apart. Smoothing could only lose small ones.
    # A network's features tell any few places apart, however narrow the phases.
    ridge = np.where(penalties.is_network, np.inf, penalties.ridge)
    scores = training.scores(training.marked.discriminants(ridge))
    for one, tile in zip(scores, training.tiles, strict=True):
        labels = _potts(_capped_costs(one), _HEAVY_SMOOTHNESS)
        marks = tile.marks[tile.marks >= 0]
        kept = np.bincount(marks, labels[tile.marks >= 0] == marks)
        if (kept < _KEPT_STROKES * np.bincount(marks)).any():
            return False
        if (labels != best_classes(one))[tile.counted].mean() > _CHANGED_PIXELS:
            return False
    return True


def _find_textures(training: SelfTraining) -> tuple[list[np.ndarray], Gaussians, np.ndarray]:
    """Give each stroke a texture of its own, or one that it shares with like strokes of its class.

    Return the tiles' marks as textures, their Gaussians, and their classes.
    """
    strokes = []
    owners: list[int] = []
    parts = []
    for tile in training.tiles:
        numbers = np.full(tile.marks.shape, -1)
        for label in np.unique(tile.marks[tile.marks >= 0]):
            pieces, count = ndimage.label(tile.marks == label, np.ones((3, 3)))
            numbers[pieces > 0] = pieces[pieces > 0] - 1 + len(owners)
            owners += [label] * count
        rows, columns = np.nonzero(numbers >= 0)
        features = training.scaling.apply(tile.maps.at(STEP * rows, STEP * columns))
        parts.append(Sample(features, numbers[rows, columns], np.ones(len(rows))))
        strokes.append(numbers)
    sample = Sample.join(parts)

    n_classes = training.strokes.classes.max() + 1
    textures = np.array(owners, int)  # Each stroke's texture is its class, until it is split off.
    classes = list(range(n_classes))
    if len(owners) <= _MAX_STROKES:
        means = Gaussians.fit(*sample).means
        for label in range(n_classes):
            own = np.flatnonzero(np.equal(owners, label))
            if len(own) > 1:
                tree = hierarchy.ward(means[own])
                groups = hierarchy.fcluster(tree, max(_MAX_TEXTURES // n_classes, 2), "maxclust")
                textures[own] = np.where(groups == 1, label, len(classes) + groups - 2)
                classes += [label] * (groups.max() - 1)
    if len(classes) == n_classes or len(set(owners)) < n_classes:
        marks = [tile.marks for tile in training.tiles]
        return marks, training.marked, np.arange(n_classes)
    sample = sample._replace(classes=textures[sample.classes]).weighted(0)
    marks = [np.append(textures, -1)[numbers] for numbers in strokes]
    return marks, Gaussians.fit(*sample), np.array(classes)


def _region_costs(scores: np.ndarray) -> np.ndarray:
    """Add up the evidence of the fine and of all features. A blemish cannot outvote its region."""
    fine, wide = (part.max(axis=0) - part for part in np.split(scores, 2))
    return np.log1p(fine / 3) + _CONTEXT_WEIGHT * np.log1p(wide / 10)


def _capped_costs(scores: np.ndarray) -> np.ndarray:
    return np.minimum((scores.max(axis=0) - scores) / 10, 1)


def _potts(costs: np.ndarray, smoothness: float) -> np.ndarray:
    return potts_labels(np.moveaxis(costs, 0, 2), smoothness)
