"""From a label per cell to a label per pixel."""

import numpy as np

from ..._columns import Role
from ..._description.branches import Layer
from ..._operators.counting import LabelMap, kernel_arrays
from ..._operators.filters import gaussian
from ..._operators.gaussians import group_means
from ..._operators.holes import fill_cells
from ..._operators.jit import kernel
from ..._operators.resampling import rescale
from ._grid import Grid

_STEPS_PER_CELL = 4
_CELL_SIGMA = 0.7  # Rounds off the cells' corners.
_EVIDENCE_WEIGHT = 0.6
_EVIDENCE_CAP = 3.0  # One odd pixel cannot outvote its neighbours.
_OUT_OF_REACH = 0.02


def pixel_labels(grid: Grid, cell_labels: np.ndarray, layers: list[Layer]) -> np.ndarray:
    """Move each boundary by up to a cell or so, to where the pixels' own labels put it."""
    cell_labels = fill_cells(cell_labels.copy(), cell_labels >= 0)
    sharp = (layer.source for layer in layers if layer.column.role is not Role.WIDE_TEXTURE)
    maps = [source for source in sharp if isinstance(source, LabelMap)]
    segments = np.unique(cell_labels)
    cell_labels = segments.searchsorted(cell_labels)
    fine = Grid(grid.image_shape, grid.window / _STEPS_PER_CELL)
    priors = np.array(
        [
            _resize(gaussian(cell_labels == index, _CELL_SIGMA), fine.shape)
            for index in range(len(segments))
        ]
    )
    evidence = _evidence(grid, fine, cell_labels, maps, priors.max(axis=0) < 1 - _OUT_OF_REACH)

    labels = np.zeros(grid.image_shape, np.int32)
    best = np.full(grid.image_shape, -np.inf, np.float32)
    for segment, prior, support in zip(segments, priors, evidence, strict=True):
        scores = prior + _EVIDENCE_WEIGHT * gaussian(support, 1.0)
        scores[prior < _OUT_OF_REACH] -= _EVIDENCE_CAP
        scores = _resize(scores, grid.image_shape)
        labels[scores > best] = segment
        np.maximum(best, scores, out=best)
    return labels


def _evidence(
    grid: Grid, fine: Grid, cell_labels: np.ndarray, maps: list[LabelMap], in_doubt: np.ndarray
) -> np.ndarray:
    """Return each segment's log-likelihood per pixel, less the best one's, on the fine grid."""
    sums = np.zeros((cell_labels.max() + 1, *fine.shape), np.float32)
    for label_map in maps:
        labels, _ = kernel_arrays(label_map)
        counts, _ = grid.count(LabelMap(labels, label_map.n_labels))
        odds = group_means(counts.reshape(grid.size, -1), cell_labels.ravel()) + 1e-4
        odds /= odds.sum(axis=1, keepdims=True)
        table = np.log(odds + 0.05 * odds.mean(axis=0)).T.astype(np.float32, order="C")
        _add_evidence(labels, table, fine.rows, fine.columns, in_doubt, sums)
    sums -= sums.max(axis=0)
    sums *= fine.size / np.prod(fine.image_shape)
    return np.maximum(sums, -_EVIDENCE_CAP, out=sums)


def _resize(plane: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return rescale(plane, (shape[0] / plane.shape[0], shape[1] / plane.shape[1]))


@kernel
def _add_evidence(
    labels: np.ndarray,
    table: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    in_doubt: np.ndarray,
    sums: np.ndarray,
) -> None:
    for y in range(len(labels)):
        row = np.uint64(rows[y])
        for x in range(labels.shape[1]):
            label, column = np.uint32(labels[y, x]), np.uint64(columns[x])
            if in_doubt[row, column] and label < len(table):
                for segment in range(len(sums)):
                    sums[segment, row, column] += table[label, segment]
