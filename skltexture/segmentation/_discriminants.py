"""Describing segments by linear discriminants, and labelling cells with them."""

import functools
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from ._cells import group_means, smooth
from ._potts import potts_labels

_SCATTER_SIGMA = 0.7  # In cells.
_SHRINKAGE = 0.1
_SMOOTHNESS = 0.325  # A cell's side of boundary, in the logarithm of a squared distance.


class Model(NamedTuple):
    """Each segment's mean, in a space where cells scatter equally in every direction."""

    whitening: np.ndarray
    centers: np.ndarray

    def keep(self, segments: np.ndarray) -> "Model":
        """Drop the other segments."""
        return Model(self.whitening, self.centers[segments])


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

    def describe(self, labels: np.ndarray) -> Model:
        """Fit linear discriminants to the labels."""
        residuals = self.windows - group_means(self.windows, labels)[labels]
        scatter = residuals.T @ residuals / len(labels)
        ridge = _SHRINKAGE * scatter.trace() / len(scatter) + 1e-6
        whitening = np.linalg.inv(np.linalg.cholesky(scatter + ridge * np.eye(len(scatter)))).T
        return Model(whitening, group_means(self.points, labels) @ whitening)

    def classify(self, model: Model) -> np.ndarray:
        """Give each cell a segment that it fits, with short boundaries between the segments."""
        distances = cdist(self.points @ model.whitening, model.centers, "sqeuclidean")
        # The logarithm makes this a heavy-tailed likelihood: a blemish cannot outvote its region.
        fits = np.log(distances.astype(np.float32) + 1e-3)
        costs = np.zeros((*self.measured.shape, len(model.centers)), np.float32)
        costs[self.measured] = fits
        return potts_labels(costs, _SMOOTHNESS)[self.measured]

    def refine(self, labels: np.ndarray, fewest: int) -> tuple[np.ndarray, Model]:
        """Refit and relabel twice, unless that leaves fewer than ``fewest`` segments."""
        model = None
        for _ in range(2):
            candidate = self.describe(labels)
            refined = self.classify(candidate)
            if len(present := np.unique(refined)) < fewest:
                return labels, model or candidate
            labels, model = renumber(refined), candidate.keep(present)
        return labels, model or candidate


def renumber(labels: np.ndarray) -> np.ndarray:
    """Close the gaps that unused labels leave."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
