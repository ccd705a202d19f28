"""The recommended method on a grid of cells: split finely, then merge."""

import numpy as np

from .._operators.kmeans import kmeans, nearest_centres
from ._cells import smooth
from ._discriminants import Cells, Model, renumber
from ._merging import merge_costs

_N_PIECES = 24
_PIECE_SIGMA = 1.5  # In cells.
# "auto" stops at a merge that costs more than this times a power of the number of cells.
_DISTINCT, _DISTINCT_POWER = 20.0, 0.4


def find_segments(
    cells: Cells, n_segments: int | None, random: np.random.RandomState
) -> tuple[np.ndarray, Model]:
    """Label the cells with ``n_segments`` textures or, for None, with as many as there are."""
    labels = _split(cells, n_segments or 1, random)
    while labels.max() >= (n_segments or 1):
        costs = merge_costs(cells, labels)
        if n_segments is None and costs.min() > _DISTINCT * len(labels) ** _DISTINCT_POWER:
            break
        kept, merged = divmod(int(costs.argmin()), len(costs))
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
        costs = merge_costs(cells, labels)
        costs[(classes >= 0) & (classes[:, None] >= 0) & (classes != classes[:, None])] = np.inf
        pair = divmod(int(costs.argmin()), len(costs))
        merged, kept = sorted(pair, key=classes.__getitem__)
        labels, classes = _merge(labels, kept, merged), np.delete(classes, merged)

    for _ in range(3):
        forbidden = is_marked[:, None] & (marks[:, None] != classes)
        model = cells.describe(labels)
        labels = cells.classify(model, forbidden)
        present = np.unique(labels)
        labels, model, classes = renumber(labels), model.keep(present), classes[present]
    return labels, model, classes


def _split(cells: Cells, fewest: int, random: np.random.RandomState) -> np.ndarray:
    """Cut the image into more pieces than it has textures, so that few pieces hold two."""
    windows = np.ascontiguousarray(
        smooth(cells.features, _PIECE_SIGMA)[cells.measured].T, np.float32
    )
    centres = kmeans(windows, max(_N_PIECES, 2 * fewest), random, n_starts=1, n_steps=8)
    return cells.refine(renumber(nearest_centres(windows, centres)[0]), fewest)[0]


def _merge(labels: np.ndarray, kept: int, merged: int) -> np.ndarray:
    return renumber(np.where(labels == merged, kept, labels))
