"""The recommended method: cluster small cells, merge the clusters, and settle the boundaries."""

import dataclasses
from typing import Any, ClassVar, Self

import numpy as np

from .._operators.windows import Map
from ..descriptors import MultiscalePatternHistogram
from ._boundaries import pixel_labels
from ._cells import MAX_FITTED_CELLS, Grid, Layer, cell_features, fit_projection, window_for_cells
from ._discriminants import Cells, Model
from ._regions import find_segments, grow_marks
from ._scribbles import cell_marks

_MAX_COSTS = 2**25  # Cells times textures.

# The importance of each default map, and whether it is sharp, as chosen on mosaics. Wider patterns
# blur boundaries into strips that pass for textures, so they weigh less. Lighting changes
# brightness more than anything else, so that only settles close calls.
_PLANE_ROLES = [(1.0, True), (1.0, False), (0.5, False), (1.0, True), (0.2, True)]
_COLOR_ROLES = [(0.6, True), (0.6, True)]


@dataclasses.dataclass
class SplitAndMerge:
    """A fitted model. Cells times both matrices lie in the space of the centres."""

    window: int
    centers: np.ndarray
    center_labels: np.ndarray
    projection: np.ndarray
    whitening: np.ndarray

    default_features: ClassVar[Any] = None
    smallest_window: ClassVar[int] = 8
    automatic_window = staticmethod(window_for_cells)

    @classmethod
    def fit(
        cls,
        maps: list[tuple[Any, Map]],
        has_data: np.ndarray,
        window: int,
        n_segments: int | None,
        marks: np.ndarray | None,
        random: np.random.RandomState,
    ) -> tuple[Self, np.ndarray]:
        """Return the model, and each pixel's centre."""
        grid = Grid(has_data.shape, window).require(MAX_FITTED_CELLS)
        layers = _layers(maps)
        features, measured = cell_features(grid, layers)
        projection = fit_projection(features, measured, layers)
        cells = Cells(features @ projection, measured)
        del features
        if marks is None:
            labels, model = find_segments(cells, n_segments, random)
            classes = np.arange(len(model.centres))
        else:
            labels, model, classes = grow_marks(cells, cell_marks(marks, grid, measured), random)
        labels = pixel_labels(grid, cells.on_grid(labels), layers)
        if marks is None:  # A segment of a cell or two can vanish as the boundaries settle.
            labels[~has_data] = -1
            present = np.flatnonzero([(labels == one).any() for one in classes.tolist()])
            if len(present) < len(classes):
                labels = present.searchsorted(labels).astype(np.int32)
                model = model.keep(present)
                classes = classes[: len(present)]
        fitted = cls(window, model.centres, classes.astype(np.int32), projection, model.whitening)
        return fitted, labels

    def predict(self, maps: list[tuple[Any, Map]], shape: tuple[int, ...]) -> np.ndarray:
        """Return each pixel's centre."""
        grid = Grid(shape, self.window).require(_MAX_COSTS // len(self.centers))
        layers = _layers(maps)
        cells = Cells(*cell_features(grid, layers, self.projection))
        labels = cells.on_grid(cells.classify(Model(self.whitening, self.centers)))
        return pixel_labels(grid, labels, layers)


def _layers(maps: list[tuple[Any, Map]]) -> list[Layer]:
    """Give the default features' maps their roles. All others count alike."""
    layers = []
    roles: list[tuple[float, bool]] = []
    for descriptor, source in maps:
        if not roles and isinstance(descriptor, MultiscalePatternHistogram):
            roles = _PLANE_ROLES * descriptor.n_planes_in_ + _COLOR_ROLES * descriptor.has_color_
        layers.append(Layer(source, *roles.pop(0)) if roles else Layer(source))
    return layers
