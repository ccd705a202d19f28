"""The recommended method on a grid of cells: split finely, then merge."""

import numpy as np

from .._operators.kmeans import kmeans, nearest_centers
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
        labels = renumber(np.where(labels == merged, kept, labels))
    return cells.refine(labels, n_segments or 1)


def _split(cells: Cells, fewest: int, random: np.random.RandomState) -> np.ndarray:
    """Cut the image into more pieces than it has textures, so that few pieces hold two."""
    windows = np.ascontiguousarray(
        smooth(cells.features, _PIECE_SIGMA)[cells.measured].T, np.float32
    )
    centers = kmeans(windows, max(_N_PIECES, 2 * fewest), random, n_starts=1, n_steps=8)
    return cells.refine(renumber(nearest_centers(windows, centers)[0]), fewest)[0]
