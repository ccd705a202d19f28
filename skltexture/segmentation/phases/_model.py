"""Phases that are narrower than any window: pores, membranes, precipitates.

Each pixel is described by its own smoothed color and by how rough its surroundings are. The
descriptions are clustered, at the finest smoothing that sets the clusters apart.
"""

from typing import NamedTuple

import numpy as np

from ..._input.images import Picture
from ..._operators.sampling import golden_order, sample_pixels
from ..._operators.tiling import Box, crop, split, tiles
from ..._stored import record
from ._features import N_SAMPLES, SMOOTHING, Components, detail
from ._mixture import Mixture, divide

WIDEST = max(SMOOTHING)  # Wider windows count patterns instead.
_TRIED = (1, 3, 5, WIDEST)
_REACH = 48
_TILE = 512
_N_SAMPLE_TILES = 96
_SAMPLE_TILE = 160
# The gap between two clusters in their own deviations. Cutting one bell in two gives 2.7, and
# cutting an even spread 3.5.
DISTINCT = 4.5
_FAINT = 3.7  # Enough for a narrow window, if its gap beats the widest one's by the next figure.
_BLURRED_AWAY = 0.8
_SHARPENED = 1.2  # Sharpening widens a gap by about this much, even where it misplaces edges.
_RIM = 0.45  # Beside a far wider gap, a narrow one is likelier to part a phase from its own rim.
_MAX_AUTOMATIC = 6


@record
class Phases(NamedTuple):
    """A mixture of the features of single pixels, from dark to bright."""

    window: int
    components: Components
    mixture: Mixture
    method: str = "phases"

    @property
    def centers(self) -> np.ndarray:
        """Each phase's features."""
        return self.mixture.prototypes.centers

    def predict(self, picture: Picture, white: float) -> np.ndarray:
        """Give each pixel its likeliest phase, a tile at a time. Holes get any label."""
        check_bands(picture, self.components.n_bands)
        labels = np.zeros(picture.planes.shape[1:], np.int32)
        for tile, part in tiles(picture, _REACH, side=_TILE):
            features = self.components.features(self.components.planes(part, white), self.window)
            points = np.array([feature[tile.inner_of_outer] for feature in features])
            labels[tile.inner] = self.mixture.predict(points)
        return labels


class Candidate(NamedTuple):
    """Phases, and how plain they are."""

    model: Phases
    separation: float  # The gap between the closest two.
    variance: float  # What smoothing leaves of the image's variance, with that of the roughness.


def find_phases(
    picture: Picture, white: float, n_phases: int | None, window: int | None
) -> Candidate:
    """Cluster a picture's pixels. None stands for a number or a window that is to be found."""
    components = Components.fit(picture, white)
    parts = [crop(picture, box) for box in _sample_boxes(picture)]
    samples = [
        (components.planes(part, white), sample_pixels(part.planes[0], N_SAMPLES / len(parts)))
        for part in parts
    ]
    # Flat areas must not reach minus infinity, nor mere noise pass for roughness.
    details = np.concatenate([detail(planes[0])[at] for planes, at in samples])
    components = components._replace(floor=float(0.05 * details.mean() + 0.002))

    found = []
    for tried in _TRIED if window is None else [window]:
        values = [[one[at] for one in components.features(planes, tried)] for planes, at in samples]
        points = np.ascontiguousarray(np.hstack(values).T, float)
        divisions = divide(points, n_phases or _MAX_AUTOMATIC)
        for labels in divisions if n_phases is None else divisions[-1:]:
            mixture, separation = Mixture.fit(points, labels)
            model = Phases(tried, components, mixture)
            found.append(Candidate(model, separation, points.var(axis=0).sum()))
    return _choose(found, n_phases)


def check_bands(picture: Picture, n_bands: int) -> None:
    """Refuse an image that has another number of bands than the rest."""
    if len(picture.planes) != n_bands:
        raise ValueError(
            f"This image has {len(picture.planes)} band(s), but the first one in fit has "
            f"{n_bands}. Pass images with the same bands."
        )


def _choose(found: list[Candidate], n_phases: int | None) -> Candidate:
    """Take the most distinct phases. Where none are distinct, smoothing and roughness help most."""
    least = DISTINCT
    if n_phases is not None:  # Less will do where the widest window plainly blurs phases away.
        least = min(least, max(found[-1].separation + _BLURRED_AWAY, _FAINT))
    least = max(least, _RIM * max(phases.separation for phases in found))
    distinct = [phases for phases in found if phases.separation >= least]
    if not distinct:
        return found[0 if n_phases is None else -1]

    def merit(phases: Candidate) -> tuple[int, float]:
        is_sharpened = SMOOTHING[phases.model.window][2] > 0
        return len(phases.model.centers), phases.separation / _SHARPENED**is_sharpened

    return max(distinct, key=merit)


def _sample_boxes(picture: Picture) -> list[Box]:
    """Return the whole of a picture or, if it is large, evenly spread tiles that have data."""
    plane = picture.planes[0]
    if plane.size <= _N_SAMPLE_TILES * _SAMPLE_TILE**2 / 2:
        return [(slice(None), slice(None))]
    boxes = [tile.inner for tile in split(plane.shape, 0, side=_SAMPLE_TILE)]
    covers = np.array([np.mean(~np.isnan(plane[box])) for box in boxes])
    full = np.flatnonzero(covers >= covers.max() / 2)
    return [boxes[at] for at in full[golden_order(len(full))[:_N_SAMPLE_TILES]]]
