"""The recommended method: cluster small cells, merge the clusters, and settle the boundaries."""

from typing import NamedTuple

import numpy as np

from ..._description.branches import Layer
from ..._operators.gaussians import Prototypes
from ..._stored import record
from ._boundaries import pixel_labels
from ._cells import Cells
from ._grid import MAX_FITTED_CELLS, Grid, cell_features, fit_projection
from ._merging import find_segments
from ._odds import region_odds

_MAX_COSTS = 2**25  # Cells times textures.


@record
class Regions(NamedTuple):
    """The segments' prototypes, among the principal components of the cells' features."""

    window: int
    projection: np.ndarray
    prototypes: Prototypes
    method: str = "merge"

    @classmethod
    def fit(
        cls,
        layers: list[Layer],
        grey: np.ndarray,
        window: int,
        n_segments: int | None,
        random: np.random.RandomState,
    ) -> tuple["Regions", np.ndarray, float]:
        """Return the model, each pixel's center, and the regions' `region_odds`."""
        grid = Grid(grey.shape, window).require(MAX_FITTED_CELLS)
        features, measured = cell_features(grid, layers)
        projection = fit_projection(features, measured, layers)
        cells = Cells(features @ projection, measured)
        del features
        labels, prototypes = find_segments(cells, n_segments, random)
        odds = region_odds(cells, labels, grid.corners(grey))
        labels = pixel_labels(grid, cells.on_grid(labels), layers)
        # A segment of a cell or two can vanish as the boundaries settle.
        labels[np.isnan(grey)] = -1
        present = np.flatnonzero([(labels == one).any() for one in range(len(prototypes.centers))])
        if len(present) < len(prototypes.centers):
            labels = present.searchsorted(labels).astype(np.int32)
        return cls(window, projection, prototypes.take(present)), labels, odds

    @property
    def centers(self) -> np.ndarray:
        """Each segment's features."""
        return self.prototypes.centers

    @property
    def n_features(self) -> int:
        """How many numbers the layers must give a cell."""
        return len(self.projection)

    def predict(self, layers: list[Layer], shape: tuple[int, ...]) -> np.ndarray:
        """Return each pixel's center."""
        grid = Grid(shape, self.window).require(_MAX_COSTS // len(self.centers))
        cells = Cells(*cell_features(grid, layers, self.projection))
        return pixel_labels(grid, cells.on_grid(cells.classify(self.prototypes)), layers)
