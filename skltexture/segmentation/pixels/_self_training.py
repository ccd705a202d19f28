"""Self-training: learning from scribbles, and from pseudo-labels of the other pixels around them.

Strokes lie inside their phases and say little of the boundaries or of the classes' shares. The
unlabelled pixels supply both. They are worked on at every fourth row and column.
"""

from typing import NamedTuple

import numpy as np

from ..._description.maps import FeatureMaps
from ..._operators.gaussians import Gaussians, Linear
from ._samples import Sample, Scaling
from ._tiles import DescribedTile

STEP = 4
_N_POINTS = 9000  # Of the unlabelled pixels, in all.


class CoarseTile(NamedTuple):
    """A scribbled tile, at every fourth pixel."""

    maps: FeatureMaps
    guide: np.ndarray
    marks: np.ndarray
    counted: np.ndarray

    @classmethod
    def of(cls, tile: DescribedTile, marks: np.ndarray) -> "CoarseTile":
        """Shrink a tile. A mark goes to the nearest sample."""
        counted = tile.counted[::STEP, ::STEP]
        nearest = np.full(counted.shape, -1, marks.dtype)
        pixels = np.array(np.nonzero(marks >= 0))
        samples = np.minimum((pixels + STEP // 2) // STEP, np.array(nearest.shape)[:, None] - 1)
        nearest[*samples] = marks[*pixels]
        guide = tile.guide[::STEP, ::STEP].copy()
        return cls(tile.maps.coarsened(STEP), guide, nearest, counted | (nearest >= 0))


class SelfTraining:
    """Fits Gaussians to the strokes and to pseudo-labels.

    ``strokes`` and ``points`` are standardised samples of the labelled pixels and of all pixels.
    ``marked`` is fitted to the strokes alone.
    """

    def __init__(self, tiles: list[CoarseTile], strokes: Sample, random: np.random.Generator):
        self.tiles = tiles
        share = _N_POINTS / sum(np.count_nonzero(one.counted) for one in tiles)
        chosen = (one.counted & (random.random(one.counted.shape) < share) for one in tiles)
        self.places = list(map(np.nonzero, chosen))
        pairs = zip(tiles, self.places, strict=True)
        points = np.vstack([one.maps.at(*np.multiply(STEP, place)) for one, place in pairs])
        self.scaling = Scaling.of(np.vstack([points, strokes.features[::8]]))
        self.points = self.scaling.apply(points)
        self.products = self.points.T @ self.points / len(points)
        self.strokes = strokes._replace(features=self.scaling.apply(strokes.features)).weighted(0)
        self.marked = Gaussians.fit(*self.strokes)

    def scores(self, model: Linear) -> list[np.ndarray]:
        """Apply a model of standardised features to every tile."""
        model = self.scaling.fold_into(model)
        return [one.maps.scores(model, STEP) for one in self.tiles]

    def pseudo_labels(self, label_maps: list[np.ndarray]) -> np.ndarray:
        """Return the labels of the points."""
        return np.concatenate([one[at] for one, at in zip(label_maps, self.places, strict=True)])

    def refit(self, label_maps: list[np.ndarray], marked: Gaussians, trust: float) -> Gaussians:
        """Fit the points' pseudo-labels, and mix in the strokes' Gaussians by ``trust``."""
        members = np.float32(
            self.pseudo_labels(label_maps) == np.arange(len(marked.means))[:, None]
        )
        counts = members.sum(axis=1) + 1e-3
        means = (members @ self.points + 1e-3 * marked.means) / counts[:, None]
        guessed = Gaussians.from_means(counts, means, self.products)
        drift = means - marked.means
        covariance = (1 - trust) * guessed.covariance
        covariance += trust * (marked.covariance + (1 - trust) * drift.T @ drift / len(drift))
        return Gaussians(guessed.shares + 1e-3, means - trust * drift, covariance)
