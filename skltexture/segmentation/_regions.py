"""The recommended method on a grid of cells: split finely, merge, and settle the boundaries."""

import functools
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from ._cells import group_means, smooth
from ._kmeans import kmeans, nearest_centres
from ._potts import potts_labels

_N_PIECES = 24
_PIECE_SIGMA = 1.5  # In cells, as is the next.
_SCATTER_SIGMA = 0.7
_SHRINKAGE = 0.1
_SMOOTHNESS = 0.325  # A cell's side of boundary, in the logarithm of a squared distance.
_SPREAD_FLOOR = 0.3
_FAINT_GAP = 0.04  # A squared Hellinger distance that lighting alone can cause.
_CONTACT = 3.0
_DISTINCT = 112.0  # Times the fourth root of the cells: the merge cost at which "auto" stops.


class Model(NamedTuple):
    """Each segment's mean, in a space where cells scatter equally in every direction."""

    whitening: np.ndarray
    centres: np.ndarray

    def keep(self, segments: np.ndarray) -> "Model":
        """Drop the other segments."""
        return Model(self.whitening, self.centres[segments])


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

    def classify(self, model: Model, forbidden: np.ndarray | None = None) -> np.ndarray:
        """Give each cell a segment that it fits, with short boundaries between the segments."""
        distances = cdist(self.points @ model.whitening, model.centres, "sqeuclidean")
        # The logarithm makes this a heavy-tailed likelihood: a blemish cannot outvote its region.
        fits = np.log(distances.astype(np.float32) + 1e-3)
        if forbidden is not None:
            fits[forbidden] += 1e3
        costs = np.zeros((*self.measured.shape, len(model.centres)), np.float32)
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
            labels, model = _renumber(refined), candidate.keep(present)
        return labels, model or candidate


def find_segments(
    cells: Cells, n_segments: int | None, random: np.random.RandomState
) -> tuple[np.ndarray, Model]:
    """Label the cells with ``n_segments`` textures or, for None, with as many as there are."""
    labels = _split(cells, n_segments or 1, random)
    while labels.max() >= (n_segments or 1):
        costs = _merge_costs(cells, labels)
        if n_segments is None and costs.min() > _DISTINCT * len(labels) ** 0.25:
            break
        kept, merged = np.unravel_index(costs.argmin(), costs.shape)
        labels = _merge(labels, kept, merged)
    return cells.refine(labels, n_segments or 1)


def grow_marks(
    cells: Cells, marks: np.ndarray, random: np.random.RandomState
) -> tuple[np.ndarray, Model, np.ndarray]:
    """Segment the cells so as to agree with the few that are marked with a class.

    Return the labels, their model and each segment's class. A class may need several segments.
    """
    is_marked, n_classes = marks >= 0, marks.max() + 1
    pieces = _split(cells, n_classes, random)
    # A piece takes the class that marks it most, or -1. Cells marked otherwise break away.
    votes = np.zeros((pieces.max() + 1, n_classes + 1))
    np.add.at(votes, (pieces[is_marked], marks[is_marked] + 1), 1)
    cell_classes = np.where(is_marked, marks, votes.argmax(axis=1)[pieces] - 1)
    pairs, labels = np.unique(pieces * (n_classes + 1) + cell_classes + 1, return_inverse=True)
    classes = pairs % (n_classes + 1) - 1

    while classes.min() < 0:
        costs = _merge_costs(cells, labels)
        costs[(classes >= 0) & (classes[:, None] >= 0) & (classes != classes[:, None])] = np.inf
        pair = np.unravel_index(costs.argmin(), costs.shape)
        merged, kept = sorted(pair, key=classes.__getitem__)
        labels, classes = _merge(labels, kept, merged), np.delete(classes, merged)

    for _ in range(3):
        forbidden = is_marked[:, None] & (marks[:, None] != classes)
        model = cells.describe(labels)
        labels = cells.classify(model, forbidden)
        present = np.unique(labels)
        labels, model, classes = _renumber(labels), model.keep(present), classes[present]
    return labels, model, classes


def _split(cells: Cells, fewest: int, random: np.random.RandomState) -> np.ndarray:
    """Cut the image into more pieces than it has textures, so that few pieces hold two."""
    windows = np.ascontiguousarray(
        smooth(cells.features, _PIECE_SIGMA)[cells.measured].T, np.float32
    )
    centres = kmeans(windows, max(_N_PIECES, 2 * fewest), random, n_starts=1, n_steps=8)
    return cells.refine(_renumber(nearest_centres(windows, centres)[0]), fewest)[0]


def _merge_costs(cells: Cells, labels: np.ndarray) -> np.ndarray:
    """Return what joining each pair of segments would lose: Ward's cost, with three changes."""
    # The gap between two means is measured in those two segments' own spreads along it, so that
    # a coarse texture may vary more than a fine one.
    whitening, centres = cells.describe(labels)
    along = cells.windows @ (whitening @ centres.T)
    along -= along[np.arange(len(labels)), labels][:, None]
    gaps = cdist(centres, centres, "sqeuclidean") + 1e-12
    spreads = (group_means(along**2, labels) - group_means(along, labels) ** 2) / gaps
    separations = gaps / ((spreads + spreads.T) / 2 + _SPREAD_FLOOR)

    # In a very even texture the slightest drift stands out, so a faint gap counts for less.
    means = centres @ np.linalg.inv(whitening)
    plain_gaps = cdist(means, means, "sqeuclidean")
    separations *= plain_gaps / (plain_gaps + _FAINT_GAP)

    # The pieces of one texture interlock, whereas two regions meet along a simple line.
    sizes = np.bincount(labels)
    weights = np.outer(sizes, sizes) / np.add.outer(sizes, sizes)
    contact = _border_lengths(cells.on_grid(labels)) / np.sqrt(weights)
    costs = separations * weights / (1 + contact / _CONTACT) ** 2
    np.fill_diagonal(costs, np.inf)
    return costs


def _border_lengths(grid: np.ndarray) -> np.ndarray:
    """Count the cell sides that each pair of segments shares."""
    n = grid.max() + 2
    lengths = sum(
        np.bincount((shifted[1:] * n + shifted[:-1]).ravel(), minlength=n * n).reshape(n, n)
        for shifted in (grid + 1, grid.T + 1)
    )
    return (lengths + np.transpose(lengths))[1:, 1:]


def _merge(labels: np.ndarray, kept: int, merged: int) -> np.ndarray:
    return _renumber(np.where(labels == merged, kept, labels))


def _renumber(labels: np.ndarray) -> np.ndarray:
    """Close the gaps that unused labels leave."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
