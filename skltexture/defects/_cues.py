"""Learning what good cells are like, and measuring how far each cell of a view is from that."""

from typing import NamedTuple

import numpy as np

from .._operators.holes import fill_holes
from ._cells import blur, interpolate, sample_cells
from ._gaussians import Model, choose_exemplars, fit_gaussian, nearest_distances, whiten
from ._templates import STEP
from ._views import Cue, Table, View

CELLS_LEARNT = 4096


class Evidence(NamedTuple):
    """All the cues of a view's own cells."""

    values: np.ndarray  # (n_cues, h, w), above each cue's median. Zero where there is no data.
    spreads: np.ndarray  # (n_cues,), how much each cue varies among ordinary cells.
    floors: np.ndarray
    weights: np.ndarray


def sample_tables(view: View, count: int, trusted: np.ndarray | None = None) -> list[Table]:
    """Return each table with only some of its counted and trusted cells, as ``(d, n)``."""
    samples = []
    for table in view.tables:
        counted = table.counted
        if trusted is not None:
            places = ((table.origin + table.step * np.arange(n)) / STEP for n in counted.shape)
            counted = counted & (interpolate(trusted.astype(np.float32), *places) > 0.5)
        cells = sample_cells(counted, count)
        values = table.values.reshape(len(table.values), -1).take(cells, axis=1)
        samples.append(table._replace(values=values, counted=cells))
    return samples


def fit_models(samples: list[list[Table]], *, keep_rare: bool = True) -> list[Model]:
    """Fit a model to each table, from samples of several views."""
    models = []
    for tables in zip(*samples, strict=True):
        points = np.hstack([table.values for table in tables])
        points = points.take(sample_cells(np.ones(points.shape[1], bool), CELLS_LEARNT), axis=1)
        if not points.any():
            points = np.zeros((len(points), 1), np.float32)
        model = fit_gaussian(points, tables[0].floor)
        if count := tables[0].n_exemplars:
            n_rare = count // 2 if keep_rare else 0
            model["exemplars"] = choose_exemplars(whiten(model, points), count - n_rare, n_rare)
        models.append(model)
    return models


def gather_evidence(view: View, models: list[Model]) -> Evidence:
    """Measure every cue of a view."""
    cues = view.cues + [
        Cue(_distances(table, model, view.has_data.shape))
        for table, model in zip(view.tables, models, strict=True)
    ]
    values = np.array([fill_holes(cue.values) for cue in cues])
    floors, weights = np.array([cue[1:] for cue in cues], np.float32).T
    cells = sample_cells(view.has_data, 512)
    ordered = np.nan_to_num(np.sort(values.reshape(len(cues), -1).take(cells, axis=1)))
    middle = ordered[:, len(cells) // 2]
    spreads = middle - ordered[:, len(cells) // 8] + floors / 8  # A defect leaves these alone.
    values -= middle[:, None, None]
    np.fmax(values, 0, out=values)
    # Beside a border or a hole, fewer pixels go into a cell, and chance makes higher peaks.
    values *= view.has_data * blur(np.pad(view.has_data, 3)[None], 1)[0, 3:-3, 3:-3]
    return Evidence(values[:, *view.inner], spreads, floors, weights)


def _distances(table: Table, model: Model, shape: tuple[int, ...]) -> np.ndarray:
    """Return how far each cell of a table is from its model, on the cells of a view."""
    depth, height, width = table.values.shape
    if not table.values.any():  # The tints of a grey image.
        return np.zeros(shape, np.float32)
    white = whiten(model, table.values.reshape(depth, -1))
    distances = nearest_distances(white, model.get("exemplars")).reshape(height, width)
    distances = fill_holes(np.where(table.counted, distances, np.nan))
    if table.n_exemplars:
        distances = blur(distances[None], 0.6)[0]
    if (table.step, table.origin) == (STEP, 0):
        return distances
    return interpolate(
        distances, *((STEP * np.arange(n) - table.origin) / table.step for n in shape)
    )
