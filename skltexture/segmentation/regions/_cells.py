"""Describing segments by linear discriminants, and labelling cells with them."""

import functools

import numpy as np

from ..._operators.gaussians import Gaussians, Prototypes, group_means, renumber
from ..._operators.potts import potts_labels
from ._grid import smooth

_SCATTER_SIGMA = 0.7  # In cells.
_SHRINKAGE = 0.1
_SMOOTHNESS = 0.325  # A cell's side of boundary, in the logarithm of a squared distance.


class Cells:
    """A grid of feature vectors. Labels are given for the measured cells only, in reading order."""

    def __init__(self, features: np.ndarray, measured: np.ndarray) -> None:
        self.features, self.measured = features, measured
        self.points = features[measured].astype(float)

    @functools.cached_property
    def windows(self) -> np.ndarray:
        """The points, each averaged with its neighbours."""
        return smooth(self.features, _SCATTER_SIGMA)[self.measured].astype(float)

    def on_grid(self, labels: np.ndarray) -> np.ndarray:
        """Lay labels out on the grid, with -1 in the cells that were not measured."""
        grid = np.full(self.measured.shape, -1)
        grid[self.measured] = labels
        return grid

    @functools.cached_property
    def _products(self) -> np.ndarray:
        return self.windows.T @ self.windows / len(self.windows)

    def describe(self, labels: np.ndarray) -> Prototypes:
        """Return each segment's mean, in a space where windows scatter equally every way."""
        means = group_means(self.windows, labels)
        segments = Gaussians.from_means(np.bincount(labels), means, self._products)
        segments = segments._replace(means=group_means(self.points, labels))
        return segments.prototypes(1e-6, _SHRINKAGE)

    def classify(self, model: Prototypes) -> np.ndarray:
        """Give each cell a segment that it fits, with short boundaries between the segments."""
        # The logarithm makes this a heavy-tailed likelihood: a blemish cannot outvote its region.
        fits = np.log(model.squared_distances(self.points).astype(np.float32) + 1e-3)
        costs = np.zeros((*self.measured.shape, len(model.centers)), np.float32)
        costs[self.measured] = fits
        return potts_labels(costs, _SMOOTHNESS)[self.measured]

    def refine(self, labels: np.ndarray, fewest: int) -> tuple[np.ndarray, Prototypes]:
        """Refit and relabel twice, unless that leaves fewer than ``fewest`` segments."""
        model = None
        for _ in range(2):
            candidate = self.describe(labels)
            refined = self.classify(candidate)
            if len(present := np.unique(refined)) < fewest:
                return labels, model or candidate
            labels, model = renumber(refined), candidate.take(present)
        return labels, model or candidate
