"""Learning what good cells are like, and measuring how far each cell of a view is from that."""

from typing import NamedTuple

import numpy as np

from .._columns import Role
from .._operators.counting import FeatureMap
from .._operators.filters import blur
from .._operators.gaussians import Gaussians, Prototypes
from .._operators.holes import fill_holes, zero_holes
from .._operators.lattices import add_resampled, resample
from .._operators.sampling import sample_cells, sample_maps
from ._sources import STEP
from ._views import Cue, Table, View

CELLS_LEARNT = 4096
_SHRINKAGE = 1e-3  # Added to each variance, as a share of their mean.


class Evidence(NamedTuple):
    """All the cues of a view's own cells. The three after the first are those of `Cue`."""

    values: np.ndarray  # (n_cues, h, w), above each cue's median. Zero where there is no data.
    floors: np.ndarray
    weights: np.ndarray
    is_erratic: np.ndarray
    spreads: np.ndarray  # How much each cue varies among ordinary cells.
    network: np.ndarray | None  # (h, w), from the distance to a network's nearest good patch.


def sample_tables(view: View, count: int, trusted: np.ndarray | None = None) -> list[Table]:
    """Return each table with only some of its counted and trusted cells, as ``(d, n)``."""
    samples = []
    for table in view.tables:
        counted = table.counted
        if trusted is not None:
            shares = table.map._replace(values=np.zeros((1, *counted.shape), np.float32))
            add_resampled(FeatureMap(trusted[None], STEP), shares)
            counted = counted & (shares.values[0] > 0.5)
        cells = sample_cells(counted, count)
        samples.append(
            table._replace(map=FeatureMap(sample_maps(table.map.values, cells)), counted=cells)
        )
    return samples


def fit_cells(samples: list[list[Table]], *, keep_rare: bool = True) -> list[Prototypes]:
    """Fit prototypes to each table, from samples of several views."""
    models = []
    for tables in zip(*samples, strict=True):
        points = np.hstack([table.map.values for table in tables])
        points = points.take(sample_cells(np.ones(points.shape[1], bool), CELLS_LEARNT), axis=1)
        if not points.any():
            points = np.zeros((len(points), 1), np.float32)
        _, _, floor, count, role = tables[0]
        if role is Role.NETWORK:  # Its distances mean something as they are.
            identity = np.eye(len(points), dtype=np.float32)
            models.append(Prototypes(identity, 0 * identity[0], points.T.copy()))
        else:
            models.append(fit_exemplars(points, floor, count, count // 2 if keep_rare else 0))
    return models


def fit_exemplars(points: np.ndarray, floor: float, count: int, n_rare: int) -> Prototypes:
    """Whiten ``(d, n)`` points, whose deviation is at least ``floor`` in every direction.

    The centers are ``count`` of the points, or else their mean. The common ones are evenly spaced,
    and each rare one is the farthest from all before it.
    """
    fitted = Gaussians.fit_robustly(points).prototypes(floor**2, _SHRINKAGE)
    model = Prototypes(*(np.ascontiguousarray(array, np.float32) for array in fitted))
    if not count:
        return model
    white = model.whitening @ points - model.origin[:, None]
    chosen = np.linspace(0, white.shape[1] - 1, count - n_rare).astype(int).tolist()
    norms = np.einsum("ij,ij->j", white, white)
    gaps = model._replace(centers=white.T[chosen]).nearest_distances(points) ** 2
    for _ in range(n_rare):
        chosen.append(gaps.argmax())
        np.minimum(gaps, norms + norms[chosen[-1]] - 2 * white[:, chosen[-1]] @ white, out=gaps)
    return model._replace(centers=white.T[chosen])


def gather_evidence(view: View, models: list[Prototypes]) -> Evidence:
    """Measure every cue of a view."""
    cues = view.cues.copy()
    network = None
    for table, model in zip(view.tables, models, strict=True):
        distances = _distances(table, model, view.has_data.shape)
        if table.role is Role.NETWORK:  # Its fourth power is near zero on most of a good image.
            network = zero_holes(distances)[view.inner] ** 4
        else:
            cues.append(Cue(distances))
    values = zero_holes(np.array([fill_holes(cue.values) for cue in cues]))
    floors, weights, is_erratic = np.array([cue[1:] for cue in cues], np.float32).T
    cells = sample_cells(view.has_data, 512)
    ordered = np.sort(sample_maps(values, cells))
    middle = ordered[:, len(cells) // 2]
    spreads = middle - ordered[:, len(cells) // 8] + floors / 8  # No defect moves these.
    values -= middle[:, None, None]
    np.maximum(values, 0, out=values)
    values *= view.has_data
    return Evidence(values[:, *view.inner], floors, weights, is_erratic, spreads, network)


def _distances(table: Table, model: Prototypes, shape: tuple[int, ...]) -> np.ndarray:
    """Return how far each cell of a table is from its model, on the cells of a view."""
    if table.role is Role.TINT and not table.map.values.any():  # The image is grey.
        return np.zeros(shape, np.float32)
    found = fill_holes(np.where(table.counted, model.nearest_distances(table.map.values), np.nan))
    found = blur(found, 0.6) if table.n_exemplars else found
    pixels = STEP * shape[0], STEP * shape[1]
    return resample(table.map._replace(values=found[None]), pixels, STEP).values[0]
