"""Learning what good cells are like, and measuring how far each cell of a view is from that."""

from typing import NamedTuple

import numpy as np

from .._operators.holes import fill_holes
from ._cells import blur, interpolate, sample_cells, sample_maps, zero_holes
from ._gaussians import Model, distances, fit_model, plain_model
from ._templates import STEP
from ._views import Cue, Table, View

CELLS_LEARNT = 4096


class Evidence(NamedTuple):
    """All the cues of a view's own cells."""

    values: np.ndarray  # (n_cues, h, w), above each cue's median. Zero where there is no data.
    spreads: np.ndarray  # (n_cues,), how much each cue varies among ordinary cells.
    settings: np.ndarray  # (3, n_cues), their floors and weights, and which are erratic.
    network: np.ndarray | None  # (h, w), from the distance to a network's nearest good patch.


def sample_tables(view: View, count: int, trusted: np.ndarray | None = None) -> list[Table]:
    """Return each table with only some of its counted and trusted cells, as ``(d, n)``."""
    samples = []
    for table in view.tables:
        counted = table.counted
        if trusted is not None:
            places = ((table.origin + table.step * np.arange(n)) / STEP for n in counted.shape)
            counted = counted & (interpolate(trusted.astype(np.float32), *places) > 0.5)
        cells = sample_cells(counted, count)
        samples.append(table._replace(values=sample_maps(table.values, cells), counted=cells))
    return samples


def fit_models(samples: list[list[Table]], *, keep_rare: bool = True) -> list[Model]:
    """Fit a model to each table, from samples of several views."""
    models = []
    for tables in zip(*samples, strict=True):
        points = np.hstack([table.values for table in tables])
        points = points.take(sample_cells(np.ones(points.shape[1], bool), CELLS_LEARNT), axis=1)
        if not points.any():
            points = np.zeros((len(points), 1), np.float32)
        count = tables[0].n_exemplars
        n_rare = count // 2 if keep_rare else 0
        if tables[0].is_network:
            models.append(plain_model(points))
        else:
            models.append(fit_model(points, tables[0].floor, count - n_rare, n_rare))
    return models


def gather_evidence(view: View, models: list[Model]) -> Evidence:
    """Measure every cue of a view."""
    cues = view.cues + [
        Cue(_table_cue(table, model, view.has_data.shape))
        for table, model in zip(view.tables, models, strict=True)
    ]
    network = None
    if view.tables[-1].is_network:  # Its fourth power is near zero on most of a good image.
        network = zero_holes(cues.pop().values)[view.inner] ** 4
    values = zero_holes(np.array([fill_holes(cue.values) for cue in cues]))
    settings = np.array([cue[1:] for cue in cues], np.float32).T
    cells = sample_cells(view.has_data, 512)
    ordered = np.sort(sample_maps(values, cells))
    middle = ordered[:, len(cells) // 2]
    spreads = middle - ordered[:, len(cells) // 8] + settings[0] / 8  # No defect moves these.
    values -= middle[:, None, None]
    np.maximum(values, 0, out=values)
    values *= view.has_data
    return Evidence(values[:, *view.inner], spreads, settings, network)


def _table_cue(table: Table, model: Model, shape: tuple[int, ...]) -> np.ndarray:
    """Return how far each cell of a table is from its model, on the cells of a view."""
    if len(table.values) == 3 and not table.values.any():  # The tints of a grey image.
        return np.zeros(shape, np.float32)
    found = distances(model, table.values.reshape(len(table.values), -1))
    found = fill_holes(np.where(table.counted, found.reshape(table.counted.shape), np.nan))
    if table.n_exemplars:
        found = blur(found, 0.6)
    if (table.step, table.origin) == (STEP, 0):
        return found
    return interpolate(found, *((STEP * np.arange(n) - table.origin) / table.step for n in shape))
