"""The recommended method: cluster small cells, merge the clusters, and settle the boundaries."""

import dataclasses
from typing import Any, Self

import numpy as np

from .._operators.windows import Map
from ..descriptors import MultiscalePatternHistogram
from ._boundaries import pixel_labels
from ._cells import MAX_FITTED_CELLS, Grid, Layer, cell_features, fit_projection
from ._discriminants import Cells, Model
from ._regions import find_segments
from ._scale import region_odds

_MAX_COSTS = 2**25  # Cells times textures.

# The importance of each default map, and whether it is sharp, as chosen on mosaics. Wider patterns
# blur boundaries into strips that pass for textures, so they weigh less. Lighting changes
# brightness more than anything else, so that only settles close calls.
_PLANE_ROLES = [(1.0, True), (1.0, False), (0.5, False), (1.0, True), (0.2, True)]
_COLOR_ROLES = [(0.6, True), (0.6, True)]
_BAND_ROLES = [*_PLANE_ROLES[:-1], (0.8, True)]  # The bands' levels are a stack's color.
_PAIR_ROLE = 1.0, True


@dataclasses.dataclass
class SplitAndMerge:
    """A fitted model. Cells times both matrices lie in the space of the centres."""

    window: int
    centers: np.ndarray
    projection: np.ndarray
    whitening: np.ndarray

    @classmethod
    def fit(
        cls,
        maps: list[tuple[Any, Map]],
        grey: np.ndarray,
        window: int,
        n_segments: int | None,
        random: np.random.RandomState,
    ) -> tuple[Self, np.ndarray, float]:
        """Return the model, each pixel's center, and the regions' `region_odds`."""
        grid = Grid(grey.shape, window).require(MAX_FITTED_CELLS)
        layers = _layers(maps)
        features, measured = cell_features(grid, layers)
        projection = fit_projection(features, measured, layers)
        cells = Cells(features @ projection, measured)
        del features
        labels, model = find_segments(cells, n_segments, random)
        odds = region_odds(cells, labels, grid.corners(grey))
        labels = pixel_labels(grid, cells.on_grid(labels), layers)
        # A segment of a cell or two can vanish as the boundaries settle.
        labels[np.isnan(grey)] = -1
        present = np.flatnonzero([(labels == one).any() for one in range(len(model.centers))])
        if len(present) < len(model.centers):
            labels = present.searchsorted(labels).astype(np.int32)
            model = model.keep(present)
        return cls(window, model.centers, projection, model.whitening), labels, odds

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
            count = descriptor.n_planes_in_
            roles = (_PLANE_ROLES if count == 1 else _BAND_ROLES) * count
            roles += _COLOR_ROLES * descriptor.has_color_
            roles += [_PAIR_ROLE] * len(descriptor._pairs())
            # Bands may all differ between two regions, or only one may. This suits both.
            roles = [(importance / count**0.25, is_sharp) for importance, is_sharp in roles]
        layers.append(Layer(source, *roles.pop(0)) if roles else Layer(source))
    return layers
