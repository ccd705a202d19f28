"""A tile of an image as the detector sees it, with features relative to the tile's own medians.

The weights of the cues were set on cracks, machined parts and flaws planted in photographs of
cloth. Half as much again on any one of them moved the mean image AUROC by under a point.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._columns import Role
from .._description.maps import FeatureMaps
from .._input.images import Picture
from .._operators.counting import FeatureMap
from .._operators.filters import blur, fading_blur, medians
from .._operators.holes import zero_holes
from .._operators.lattices import lattice_shape
from .._operators.sampling import sample_cells, sample_maps
from .._operators.tiling import Box, in_steps, tiles
from .._running.cache import Store
from ._frames import Signature
from ._sources import STEP, Sources, root_grid, unit_grid

_TEXTURE_ROLES = (
    *(Role.ENERGY, Role.COVERAGE, Role.FINE_PATCH, Role.COARSE_PATCH),
    *(Role.DARK_LINE, Role.BRIGHT_LINE),
)
_MARGIN = 64
_ALIGNMENT = 32
_N_EXEMPLARS = 64  # Eight times as many gained under half a point.
_SURROUND = 8  # In cells. What varies more slowly than this is taken for shading.


class Table(NamedTuple):
    """Features that a model of good cells is fitted to."""

    map: FeatureMap  # With zeros where a cell is not counted.
    counted: np.ndarray  # (h, w)
    floor: float  # The smallest deviation that means anything, in the features' units.
    n_exemplars: int  # Without any, a cell is compared with the mean.
    role: Role

    @classmethod
    def of(
        cls, map: FeatureMap, floor: float, n_exemplars: int = 0, role: Role = Role.TEXTURE
    ) -> "Table":
        """Take a map that is NaN where it has no data."""
        zeroed = map._replace(values=zero_holes(map.values))
        return cls(zeroed, ~np.isnan(map.values[0]), floor, n_exemplars, role)


class Cue(NamedTuple):
    """One kind of evidence for a defect, which is higher where there is more."""

    values: np.ndarray  # (h, w), NaN where it is unknown.
    floor: float = 1  # The smallest peak that means anything.
    weight: float = 1
    is_erratic: bool = False  # If so, its unit is the good images' highest peak, not their usual.


class View(NamedTuple):
    """One tile. Its maps cover a margin around the cells that it answers for."""

    tables: list[Table]
    cues: list[Cue]  # Those that need no model.
    signature: Signature
    has_data: np.ndarray  # (h, w)
    inner: Box  # The cells that it answers for, in its own maps.
    cells: Box  # The same, in the image's grid.
    grid_shape: tuple[int, ...]


def views_of(picture: Picture, sources: Sources, store: Store | None = None) -> Iterator[View]:
    """Yield the tiles that have data. Each is described as an image of its own."""
    is_inspected = False
    for tile, part in tiles(picture, _MARGIN, _ALIGNMENT):
        maps = sources.own._describe_whole(part, store).maps()
        tone = maps.of_role(Role.TONE)[0]
        tints = np.concatenate(maps.of_role(Role.TINT))
        shifts = FeatureMap(tints - _typical(tints) if tints.any() else tints, STEP)
        if sources.given is None:
            tables, cues = _own_texture(maps)
        else:
            tables = _given_texture(root_grid(sources.given, part, store), sources.projection)
            cues = []
        is_inspected |= bool(tables[0].counted.any())
        if sources.network is not None:
            tables.append(Table.of(unit_grid(sources.network, part, store), 0, 0, Role.NETWORK))
        yield View(
            [Table.of(shifts, 0.004, 32, Role.TINT), *tables],
            _tone_cues(tone) + cues,
            Signature.of(part, maps),
            ~np.isnan(tone[0]),
            in_steps(tile.inner_of_outer, STEP),
            in_steps(tile.inner, STEP),
            lattice_shape(picture.planes.shape[1:], STEP),
        )
    if not is_inspected:
        raise ValueError("Its data is too sparse or too narrow to inspect. Mask fewer pixels.")


def _typical(values: np.ndarray) -> np.ndarray:
    """Return the medians ``(d, 1, 1)`` of maps ``(d, h, w)``, over the cells that have data."""
    cells = sample_cells(~np.isnan(values[0]), 512)
    if not len(cells):
        return np.ones((len(values), 1, 1), np.float32)
    return medians(sample_maps(values, cells))[:, None, None]


def _own_texture(maps: FeatureMaps) -> tuple[list[Table], list[Cue]]:
    """Return the tables and the cues of each mixture of the bands."""
    tables = []
    cues = []
    mixtures = zip(*map(maps.of_role, _TEXTURE_ROLES), strict=True)
    for energies, coverage, half, quarter, (dark,), (bright,) in mixtures:
        # Each template is measured against its own median, which focus and noise shift.
        typical = _typical(energies)
        ratios = energies / (typical + 0.1)
        ratios += 0.05
        logs = np.log(ratios, out=ratios)
        logs -= np.log(typical / (typical + 0.1) + 0.05)
        logs *= coverage**0.75  # Fewer patches make a noisier mean. This evens that out.
        tables.append(Table.of(FeatureMap(logs, STEP), 0.1))
        tables += [Table.of(FeatureMap(one, STEP), 0.002, _N_EXEMPLARS) for one in (half, quarter)]

        # A smear has too little energy in every template, which is a short way for a Gaussian.
        calm = -logs.mean(axis=0)
        cues.append(Cue(fading_blur(calm - _local_mean(calm, _SURROUND), 1), 0.1))
        cues.append(Cue(fading_blur(calm, 2.3), 0.1))
        cues += [Cue(dark, weight=1.3), Cue(bright)]  # Cracks are dark.
    return tables, cues


def _tone_cues(tone: np.ndarray) -> list[Cue]:
    """Find stains and bright spots, which differ from their surround in level alone."""
    offsets = tone - _typical(tone)
    limit = 3 * _typical(abs(offsets))  # Unclipped, a black spot would get a wide halo.
    gaps = offsets[0] - _local_mean(offsets.clip(-limit, limit)[0], _SURROUND)
    glints = np.expm1(gaps.clip(0, 5)) ** 2  # The logarithm hides them from the other cues.
    # The border's cells come from a mirror image, and the corners from two.
    gaps[[0, -1]] = gaps[:, [0, -1]] = glints[[0, 0, -1, -1], [0, -1, 0, -1]] = 0
    return [Cue(abs(fading_blur(gaps, 1.5)), 0.03, 0.8), Cue(glints, 0.03, is_erratic=True)]


def _local_mean(values: np.ndarray, sigma: float) -> np.ndarray:
    has_data = values == values
    total = blur(zero_holes(values), sigma)
    return total if has_data.all() else total / (blur(has_data, sigma) + 1e-9)


def _given_texture(grid: FeatureMap, projection: Any) -> list[Table]:
    values = np.tensordot(projection, grid.values, 1).clip(-1e6, 1e6)
    values -= _typical(values)
    values *= fading_blur(values[0] == values[0], 0.7) ** 0.75  # Cut-off windows are noisier.
    return [Table.of(grid._replace(values=values), 0.05, count) for count in (0, 2 * _N_EXEMPLARS)]
