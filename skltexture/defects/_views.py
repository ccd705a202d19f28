"""A tile of an image as the detector sees it, with features relative to the tile's own medians.

The weights of the cues were set on cracks, machined parts and flaws planted in photographs of
cloth. Half as much again on any one of them moved the mean image AUROC by under a point.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._input.images import Picture
from .._input.limits import MAX_SIDE
from .._operators.tiling import Box, crop, split
from .._running.stream import Stream
from ..descriptors import LocalFeatures
from ._cells import blur, fading_blur, medians, sample_cells, sample_maps, zero_holes
from ._features import MAPS_PER_MIXTURE, DefectFeatures
from ._fixtures import learn_fixtures, without_fixtures
from ._frames import Signature, signature
from ._given import fit_given, fit_network, given_grid, network_grid
from ._templates import STEP

# What describes an image: our "own" features, and maybe "fixtures", "given" ones and a "network".
Sources = dict[str, Any]

_MARGIN = 64
_ALIGNMENT = 32
_N_EXEMPLARS = 64  # Eight times as many gained under half a point.
_SURROUND = 8  # In cells. What varies more slowly than this is taken for shading.


class Table(NamedTuple):
    """Features that a model of good cells is fitted to."""

    values: np.ndarray  # (d, h, w), with zeros where a cell is not counted.
    counted: np.ndarray  # (h, w)
    floor: float  # The smallest deviation that means anything, in the features' units.
    n_exemplars: int = 0  # Without any, a cell is compared with the mean.
    step: int = STEP  # Pixels between cells.
    origin: float = 0  # The pixel on which the first cell lies.
    is_network: bool = False  # Its distances mean something as they are, and are not whitened.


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


def grid_shape(picture: Picture) -> tuple[int, ...]:
    """Return how many cells a picture has, down and across."""
    return tuple(-(-length // STEP) for length in picture.planes.shape[1:])


def fit_sources(
    images: Stream, features: Any, network: Any = None, memory: Any = None, seed: Any = 0
) -> Sources:
    """Fit our own descriptor, and the user's features and network if there are any."""
    own = LocalFeatures(DefectFeatures(), window=STEP, stride=STEP, statistics="image")
    sources: Sources = {"own": own.fit(images)}
    if len(images) > 1:
        sources["fixtures"] = learn_fixtures(images)
    if features is not None:
        sources["given"] = fit_given(images, features, memory, seed)
    if network is not None:
        sources["network"] = fit_network(images, network, memory)
    return sources


def views_of(picture: Picture, sources: Sources) -> Iterator[View]:
    """Yield the tiles that have data. The user's features replace our own for texture."""
    shape = picture.planes.shape[1:]
    is_inspected = False
    for tile in split(shape, _MARGIN, _ALIGNMENT):
        part = crop(picture, tile.outer)
        if "fixtures" in sources:
            part = without_fixtures(part, tile.outer, shape, sources["fixtures"])
        if part.has_holes and np.isnan(part.planes[:, *tile.inner_of_outer]).any(axis=0).all():
            continue
        mixtures, tone, tints = _own_maps(sources["own"], part)
        tables = [_table(tints - _typical(tints) if tints.any() else tints, 0.004, 32)]
        cues = _tone_cues(tone)
        if "given" in sources:
            tables += _given_tables(sources["given"], part)
        else:
            for mixture in mixtures:
                _add_texture(mixture, tables, cues)
        if "network" in sources:
            tables.append(_network_table(sources["network"], part))
        is_inspected |= bool(tables[1].counted.any())
        yield View(
            tables,
            cues,
            signature(part, mixtures, tints),
            ~np.isnan(tone[0]),
            _in_cells(tile.inner_of_outer),
            _in_cells(tile.inner),
            grid_shape(picture),
        )
    if not is_inspected:
        raise ValueError("Its data is too sparse or too narrow to inspect. Mask fewer pixels.")


def _own_maps(own: LocalFeatures, part: Picture) -> tuple[list[Any], np.ndarray, np.ndarray]:
    """Return each mixture's maps, the tone and the tints. Each band's stack has all of those."""
    maps = [one.values for one in next(own.map_tiles(part, side=MAX_SIDE))[1]]
    stacks = _batches(maps, len(maps) // part.n_bands)
    mixtures = [one for stack in stacks for one in _batches(stack[:-2], MAPS_PER_MIXTURE)]
    return mixtures, stacks[0][-2], np.concatenate([stack[-1] for stack in stacks])


def _batches(maps: list[np.ndarray], size: int) -> list[list[np.ndarray]]:
    return [maps[start : start + size] for start in range(0, len(maps), size)]


def _in_cells(box: Box) -> Any:
    return tuple(slice(span.start // STEP, -(-span.stop // STEP)) for span in box)


def _typical(values: np.ndarray) -> np.ndarray:
    """Return the medians ``(d, 1, 1)`` of maps ``(d, h, w)``, over the cells that have data."""
    cells = sample_cells(~np.isnan(values[0]), 512)
    if not len(cells):
        return np.ones((len(values), 1, 1), np.float32)
    return medians(sample_maps(values, cells))[:, None, None]


def _table(values: np.ndarray, *settings: Any) -> Table:
    return Table(zero_holes(values), ~np.isnan(values[0]), *settings)


def _add_texture(maps: list[np.ndarray], tables: list[Table], cues: list[Cue]) -> None:
    energies, half, quarter, lines = maps
    # Each template is measured against its own median, which focus and noise shift.
    typical = _typical(energies[:-1])
    ratios = energies[:-1] / (typical + 0.1)
    ratios += 0.05
    logs = np.log(ratios, out=ratios)
    logs -= np.log(typical / (typical + 0.1) + 0.05)
    logs *= energies[-1] ** 0.75  # Fewer patches make a noisier mean. This evens that out.
    tables += [_table(logs, 0.1), *(_table(one, 0.002, _N_EXEMPLARS) for one in (half, quarter))]

    # A smear has too little energy in every template, which is a short way for a Gaussian.
    calm = -logs.mean(axis=0)
    cues.append(Cue(fading_blur(calm - _local_mean(calm, _SURROUND), 1), 0.1))
    cues.append(Cue(fading_blur(calm, 2.3), 0.1))
    cues += [Cue(lines[0], weight=1.3), Cue(lines[1])]  # Cracks are dark.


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


def _given_tables(given: dict[str, Any], part: Picture) -> list[Table]:
    values = given_grid(given, part)
    values -= _typical(values)
    values *= fading_blur(values[0] == values[0], 0.7) ** 0.75  # Cut-off windows are noisier.
    stride = given["local"].stride_
    return [
        _table(values, 0.05, count, stride, (stride - 1) / 2) for count in (0, 2 * _N_EXEMPLARS)
    ]


def _network_table(local: LocalFeatures, part: Picture) -> Table:
    return _table(network_grid(local, part), 0, 0, local.stride_, (local.stride_ - 1) / 2, True)
