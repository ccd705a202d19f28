"""A tile of an image as the detector sees it, with features relative to the tile's own medians.

The weights of the cues were set on cracks, machined parts and flaws planted in photographs of
cloth. Half as much again on any one of them moves the mean image AUROC by under a point.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._input.images import Picture
from .._input.limits import MAX_SIDE
from .._operators.tiling import Box, crop, split, spread
from .._running.stream import Stream
from ..descriptors import LocalFeatures
from ._cells import blur, medians, sample_cells
from ._features import MAPS_PER_MIXTURE, DefectFeatures
from ._fixtures import find_fixtures, without_fixtures
from ._frames import Signature, signature
from ._given import fit_given, given_grid
from ._templates import STEP

Sources = dict[str, Any]  # What describes an image: "own" features, "fixtures", and "given" ones.

_TILE_SIDE = 768
_MARGIN = 64
_ALIGNMENT = 32
_SURROUND = 8  # In cells. What varies more slowly than this is taken for shading.


class Table(NamedTuple):
    """Features that a model of good cells is fitted to."""

    values: np.ndarray  # (d, h, w), with zeros where a cell is not counted.
    counted: np.ndarray  # (h, w)
    floor: float  # The smallest deviation that means anything, in the features' units.
    n_exemplars: int = 0  # Without any, a cell is compared with the mean.
    step: int = STEP  # Pixels between cells.
    origin: float = 0  # The pixel on which the first cell lies.


class Cue(NamedTuple):
    """One kind of evidence for a defect, which is higher where there is more."""

    values: np.ndarray  # (h, w), NaN where it is unknown.
    floor: float = 1  # The smallest peak that means anything.
    weight: float = 1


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


def fit_sources(images: Stream, features: Any, memory: Any = None) -> Sources:
    """Fit our own descriptor, and the user's if there is one."""
    own = LocalFeatures(DefectFeatures(), window=STEP, stride=STEP, statistics="image")
    sources: Sources = {"own": own.fit(images)}
    if len(images) > 1:
        found = images.take(spread(len(images), 8)).map(find_fixtures)
        sources["fixtures"] = np.sum(found, axis=0) >= max(len(found) / 2, 2)
    if features is not None:
        sources["given"] = fit_given(images, features, memory)
    return sources


def views_of(picture: Picture, sources: Sources) -> Iterator[View]:
    """Yield the tiles that have data. The user's features replace our own for texture."""
    shape = picture.planes.shape[1:]
    for tile in split(shape, _MARGIN, _ALIGNMENT, _TILE_SIDE):
        part = crop(picture, tile.outer)
        if "fixtures" in sources:
            part = without_fixtures(part, tile.outer, shape, sources["fixtures"])
        if part.has_holes and np.isnan(part.planes[:, *tile.inner_of_outer]).any(axis=0).all():
            continue
        _, maps = next(sources["own"].map_tiles(part, side=MAX_SIDE))
        *texture, tone, tints = (one.values for one in maps)
        mixtures = list(zip(*[iter(texture)] * MAPS_PER_MIXTURE, strict=True))
        tables = [_table(tints - _typical(tints), 0.004, 32)]
        cues = [_tone_cue(tone)]
        if "given" in sources:
            tables += _given_tables(sources["given"], part)
        else:
            for mixture in mixtures:
                _add_texture(mixture, tables, cues)
        yield View(
            tables,
            cues,
            signature(part, mixtures, tints),
            ~np.isnan(tone[0]),
            _in_cells(tile.inner_of_outer),
            _in_cells(tile.inner),
            grid_shape(picture),
        )


def _in_cells(box: Box) -> Any:
    return tuple(slice(span.start // STEP, -(-span.stop // STEP)) for span in box)


def _typical(values: np.ndarray) -> np.ndarray:
    """Return the medians ``(d, 1, 1)`` of maps ``(d, h, w)``, over the cells that have data."""
    cells = sample_cells(~np.isnan(values[0]), 512)
    if not len(cells):
        return np.ones((len(values), 1, 1), np.float32)
    return medians(values.reshape(len(values), -1).take(cells, axis=1))[:, None, None]


def _table(values: np.ndarray, *settings: Any) -> Table:
    counted = ~np.isnan(values[0])
    return Table(values if counted.all() else np.nan_to_num(values), counted, *settings)


def _add_texture(maps: tuple[np.ndarray, ...], tables: list[Table], cues: list[Cue]) -> None:
    energies, half, quarter, lines = maps
    # Each template is measured against its own median, which focus and noise shift.
    ratios = energies / (_typical(energies) + np.float32(0.1))
    ratios += 0.05
    logs = np.log(ratios, out=ratios)
    logs -= _typical(logs)
    tables += [_table(logs, 0.1), _table(half, 0.002, 128), _table(quarter, 0.002, 128)]

    # A smear has too little energy in every template, which is a short way for a Gaussian.
    calm = -np.nan_to_num(logs.mean(axis=0, keepdims=True))
    cues.append(Cue((blur(calm, 1) - blur(calm, _SURROUND))[0], 0.1))
    cues.append(Cue(blur(calm, 2.3)[0], 0.1))
    cues += [Cue(lines[0], weight=1.3), Cue(lines[1])]  # Cracks are dark.


def _tone_cue(tone: np.ndarray) -> Cue:
    """Find soft stains, which are darker or brighter than their surround and otherwise the same."""
    offsets = tone - _typical(tone)
    both = np.concatenate([np.nan_to_num(offsets), offsets == offsets])  # Values and weights.
    near = blur(both, 1.5)
    limit = 3 * _typical(abs(offsets))[0]  # Unclipped, a black spot would get a wide halo.
    both[0] = both[0].clip(-limit, limit)
    far = blur(both, _SURROUND)
    return Cue(abs(near[0] / (near[1] + 1e-9) - far[0] / (far[1] + 1e-9)), 0.03, 0.8)


def _given_tables(given: dict[str, Any], part: Picture) -> list[Table]:
    values = given_grid(given, part)
    values -= _typical(values)
    stride = given["local"].stride_
    return [_table(values, 0.02, count, stride, (stride - 1) / 2) for count in (0, 128)]
