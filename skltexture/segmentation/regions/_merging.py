"""Finding segments on a grid of cells: split finely, then merge the two that are most alike."""

import numpy as np
from scipy.spatial.distance import cdist

from ..._operators.gaussians import Prototypes, pair_variances, renumber
from ..._operators.kmeans import kmeans, nearest_centers
from ._cells import Cells
from ._grid import smooth

_N_PIECES = 24
_PIECE_SIGMA = 1.5  # In cells.
# "auto" stops at a merge that costs more than this times a power of the number of cells.
_DISTINCT, _DISTINCT_POWER = 20.0, 0.4

_SPREAD_FLOOR = 0.3
_FAINT_GAP = 0.15  # A squared Hellinger distance that lighting alone can cause.
STEP_CELLS = 3
_FULL_STEP = 0.7  # The share of a gap that a true boundary crosses within those cells.
_CONTACT = 3.0


def find_segments(
    cells: Cells, n_segments: int | None, random: np.random.RandomState
) -> tuple[np.ndarray, Prototypes]:
    """Label the cells with ``n_segments`` textures or, for None, with as many as there are."""
    labels = _split(cells, n_segments or 1, random)
    while labels.max() >= (n_segments or 1):
        costs = _merge_costs(cells, labels)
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


def _merge_costs(cells: Cells, labels: np.ndarray) -> np.ndarray:
    """Return what joining each pair of segments would lose: Ward's cost, with four changes."""
    # The gap between two means is measured in those two segments' own spreads along it, so that
    # a coarse texture may vary more than a fine one.
    whitening, _, centers = cells.describe(labels)
    axes = whitening.T @ centers.T
    gaps = cdist(centers, centers, "sqeuclidean") + 1e-12
    separations = gaps / (pair_variances(cells.windows @ axes, labels) / gaps + _SPREAD_FLOOR)

    # In a very even texture the slightest drift stands out, so a faint gap counts for less.
    means = centers @ np.linalg.inv(whitening).T
    plain_gaps = cdist(means, means, "sqeuclidean")
    separations *= plain_gaps / (plain_gaps + _FAINT_GAP)

    # Lighting changes gradually, whereas a texture ends at once.
    grid = cells.on_grid(labels)
    separations *= np.clip(_steps(grid, cells.features, axes, gaps) / _FULL_STEP, 0.1, 1) ** 2

    # The pieces of one texture interlock, whereas two regions meet along a simple line.
    sizes = np.bincount(labels)
    weights = np.outer(sizes, sizes) / np.add.outer(sizes, sizes)
    before, after = crossings(grid, 1)
    contact = _pair_sums(grid.flat[before], grid.flat[after], len(sizes)) / np.sqrt(weights)
    costs = separations * weights / (1 + contact / _CONTACT) ** 2
    np.fill_diagonal(costs, np.inf)
    return costs


def _steps(
    grid: np.ndarray, features: np.ndarray, axes: np.ndarray, gaps: np.ndarray
) -> np.ndarray:
    """Return the share of each pair's gap that is crossed right at their border; 1 if none."""
    before, after = crossings(grid, STEP_CELLS)
    one, other, rows = grid.flat[before], grid.flat[after], np.arange(len(before))
    points = features.reshape(grid.size, -1)
    changes = (points[before] - points[after]) @ axes
    shares = (changes[rows, one] - changes[rows, other]) / gaps[one, other]
    # Four crossings' worth of a full step, since a short border says little.
    return (_pair_sums(one, other, len(gaps), shares) + 4) / (_pair_sums(one, other, len(gaps)) + 4)


def crossings(grid: np.ndarray, distance: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the flat positions of cells in different segments, so far apart on a row or column."""
    positions = np.arange(grid.size).reshape(grid.shape)
    before, after = [], []
    for labels, at in (grid, positions), (grid.T, positions.T):
        one, other = labels[:-distance], labels[distance:]
        differ = (one != other) & (one >= 0) & (other >= 0)
        before.append(at[:-distance][differ])
        after.append(at[distance:][differ])
    return np.concatenate(before), np.concatenate(after)


def _pair_sums(
    one: np.ndarray, other: np.ndarray, n_segments: int, values: np.ndarray | None = None
) -> np.ndarray:
    """Sum values, or count, for each unordered pair of segments."""
    sums = np.bincount(one * n_segments + other, values, n_segments**2).reshape(n_segments, -1)
    return sums + sums.T
