"""The features of every pixel of a tile, as maps that each keep their own resolution."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._columns import Column, Role
from .._operators.counting import FeatureMap
from .._operators.gaussians import Linear
from .._operators.holes import has_nan, nearest_known
from .._operators.lattices import add_resampled, lattice_shape, resample, values_at
from .._operators.windows import feature_slices

_STRIP_NUMBERS = 2**18  # The scores of a strip of rows stay in the second-level cache.


class FeatureMaps(NamedTuple):
    """Maps over ``shape`` pixels, and a column for each of their planes."""

    maps: list[FeatureMap]
    columns: list[Column]
    shape: tuple[int, ...]

    @property
    def steps(self) -> np.ndarray:
        """The distance in pixels between each feature's samples."""
        return np.concatenate([np.full(len(one.values), float(one.step)) for one in self.maps])

    def of_role(self, role: Role) -> list[np.ndarray]:
        """Return the values ``(d, h, w)`` of the maps that have a role."""
        pairs = zip(self.maps, feature_slices(self.maps), strict=True)
        return [one.values for one, span in pairs if self.columns[span.start].role is role]

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the features of some pixels, as float32 of shape ``(n_pixels, d)``."""
        return values_at(self.maps, rows, columns)

    def project(self, model: Linear, step: int) -> Iterator[np.ndarray]:
        """Yield strips ``(K, h, w)`` of a linear model's scores at every ``step``-th pixel.

        Each map is scored at its own size, and only the sums are enlarged, from coarse to fine.
        """
        coarse = FeatureMap(model.bias[:, None, None], max(self.shape))
        fine = []
        fine_weights = []
        pairs = zip(self.maps, feature_slices(self.maps), strict=True)
        for one, span in sorted(pairs, key=lambda pair: -pair[0].step):
            weights = model.weights[span]
            if weights.any() and one.step <= step:
                fine.append(resample(one, self.shape, step).values)
                fine_weights.append(weights)
            elif weights.any():
                sums = one._replace(values=weigh(weights, one.values))
                add_resampled(coarse, sums)
                coarse = sums
        height, width = lattice_shape(self.shape, step)
        n_rows = max(_STRIP_NUMBERS // (len(model.bias) * width), 1)
        for top in range(0, height, n_rows):
            if fine:
                values = np.concatenate([one[:, top : top + n_rows] for one in fine])
                strip = weigh(np.concatenate(fine_weights), values)
            else:
                strip = np.zeros((len(model.bias), min(n_rows, height - top), width), np.float32)
            add_resampled(coarse, FeatureMap(strip, step), top)
            yield strip

    def scores(self, model: Linear, step: int) -> np.ndarray:
        """Return the strips of `project` as one array."""
        return np.hstack(list(self.project(model, step)))

    def extended(self, maps: list[FeatureMap]) -> "FeatureMaps":
        """Append maps that have no particular role."""
        columns = self.columns + [Column()] * sum(len(one.values) for one in maps)
        return FeatureMaps(self.maps + maps, columns, self.shape)

    def coarsened(self, step: int) -> "FeatureMaps":
        """Keep only every ``step``-th pixel of the maps that are finer."""
        maps = [resample(one, self.shape, step) if one.step < step else one for one in self.maps]
        return self._replace(maps=maps)

    def clipped(self, limits: np.ndarray, above_step: int) -> "FeatureMaps":
        """Hold the features of the maps that are coarser than a step to ``(2, d)`` limits."""
        maps = self.maps.copy()
        for index, (one, span) in enumerate(zip(maps, feature_slices(self.maps), strict=True)):
            if one.step > above_step:
                maps[index] = one._replace(values=one.values.clip(*limits[:, span, None, None]))
        return self._replace(maps=maps)

    def filled(self) -> "FeatureMaps":
        """Give each sample without data, in place, the features of the nearest that has some."""
        found: dict[tuple[int, ...], Any] = {}
        maps = [one._replace(values=_filled(one.values, found)) for one in self.maps]
        return self._replace(maps=maps)


def weigh(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return ``(K, h, w)``: the sums of planes ``(d, h, w)`` with weights ``(d, K)``."""
    return (weights.T @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])


def _filled(values: np.ndarray, found: dict[tuple[int, ...], Any]) -> np.ndarray:
    """Fill a map. Those of one size mostly have the same holes, so ``found`` keeps the search."""
    values = np.require(values, np.float32, ["C", "W"])
    if not has_nan(values[0].ravel()):  # A sample has all of its features or none.
        return values
    holes = np.isnan(values).any(axis=0)
    if holes.all():
        return np.zeros_like(values)
    if holes.shape not in found or not np.array_equal(found[holes.shape][0], holes):
        sources = np.ravel_multi_index(tuple(nearest_known(holes)[:, holes]), holes.shape)
        found[holes.shape] = holes, np.flatnonzero(holes), sources
    _, places, sources = found[holes.shape]
    for plane in values.reshape(len(values), -1):
        plane[places] = plane.take(sources)
    return values
