"""Learning from scribbles and from guesses at the other pixels of their images.

Strokes lie inside their phases and say little of the boundaries or of the classes' shares. The
unlabelled pixels supply both. They are worked on at every fourth row and column.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._operators.counting import FeatureMap
from .._operators.lattices import resample, values_at
from ._pixel_models import Model, Moments, Sample, Scaling, class_moments, linear_scores

STEP = 4
_N_POINTS = 9000  # Of the unlabelled pixels, in all.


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


class Student:
    """Fits discriminants to the strokes and to guesses at the other pixels.

    ``strokes`` and ``points`` are standardised samples of the two, and ``marked`` is the strokes'
    `class_moments`.
    """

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
        self.marked = class_moments(self.strokes, strokes.classes.max() + 1)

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
