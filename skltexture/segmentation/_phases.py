"""Phases that are narrower than any window: pores, membranes, precipitates.

Each pixel is described by its own smoothed color and by how rough its surroundings are. The
descriptions are clustered, at the finest smoothing that sets the clusters apart.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._input.images import Picture
from .._operators.color import has_color, opponent_colors
from .._operators.filters import gaussian
from .._operators.guided import guided_filter
from .._operators.holes import fill_holes
from .._operators.sampling import golden_order, spread_points
from .._operators.tiling import Box, crop, split
from ._mixture import divide, fit_mixture, likeliest

WIDEST = 7  # Wider windows count patterns instead.
# By window: the sigmas of a plain blur and of the guided filter, the radius within which edges
# are sharpened, and the weight of roughness. Chosen on micrographs and on generated phases.
_SMOOTHING = {
    1: (0.0, 0.0, 0, 0.0),
    2: (0.0, 1.0, 0, 0.0),
    3: (0.0, 1.5, 0, 0.0),
    4: (0.5, 2.0, 1, 0.0),
    5: (0.7, 2.0, 2, 0.0),
    6: (1.0, 2.5, 2, 0.3),
    7: (1.0, 3.0, 2, 0.6),
}
_TRIED = (1, 3, 5, WIDEST)
_EDGE = 0.2  # The guided filter keeps a step whose variance is above this share of the image's.
_ROUGHNESS_SIGMA = 8.0
_REACH = 48
_TILE = 512
_COLOR_WEIGHT = 2.5  # Shading changes brightness far more than color.
_MAX_COMPONENTS = 4
_N_SAMPLES = 8192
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

Model = dict[str, np.ndarray]


class Phases(NamedTuple):
    """A fitted model."""

    model: Model
    window: int
    separation: float  # The gap between its two closest phases.
    variance: float  # What smoothing leaves of the image's variance, with that of the roughness.


def find_phases(picture: Picture, white: float, n_phases: int | None, window: int | None) -> Phases:
    """Cluster a picture's pixels. None stands for a number or a window that is to be found."""
    model = _learn_components(picture, white)
    tiles = [_components(crop(picture, box), model, white) for box in _sample_boxes(picture)]
    chosen = [_sample(tile[0], _N_SAMPLES / len(tiles)) for tile in tiles]
    filled = [[fill_holes(plane) for plane in tile] for tile in tiles]
    details = [_detail(tile[0])[at] for tile, at in zip(filled, chosen, strict=True)]
    # Flat areas must not reach minus infinity, nor mere noise pass for roughness.
    model["floor"] = np.array(0.05 * np.concatenate(details).mean() + 0.002)

    found = []
    for tried in _TRIED if window is None else [window]:
        samples = [
            [feature[at] for feature in _features(tile, tried, model)]
            for tile, at in zip(filled, chosen, strict=True)
        ]
        points = np.ascontiguousarray(np.hstack(samples).T, float)
        divisions = divide(points, n_phases or _MAX_AUTOMATIC)
        for labels in divisions if n_phases is None else divisions[-1:]:
            mixture, separation = fit_mixture(points, labels)
            found.append(Phases(model | mixture, tried, separation, points.var(axis=0).sum()))
    return _choose(found, n_phases)


def label_phases(picture: Picture, white: float, model: Model, window: int) -> np.ndarray:
    """Give each pixel its likeliest phase, a tile at a time. Holes get any label."""
    check_bands(picture, int(model["n_bands"]))
    labels = np.zeros(picture.planes.shape[1:], np.int32)
    for tile in split(labels.shape, _REACH, side=_TILE):
        if not np.isnan(picture.planes[0][tile.inner]).all():
            components = _components(crop(picture, tile.outer), model, white)
            features = _features([fill_holes(plane) for plane in components], window, model)
            points = np.array([feature[tile.inner_of_outer] for feature in features])
            labels[tile.inner] = likeliest(points, model)
    return labels


def check_bands(picture: Picture, n_bands: int) -> None:
    """Refuse an image that has another number of bands than the rest."""
    if len(picture.planes) != n_bands:
        raise ValueError(
            f"This image has {len(picture.planes)} band(s), but the first one in fit has "
            f"{n_bands}. Pass images with the same bands."
        )


def _choose(found: list[Phases], n_phases: int | None) -> Phases:
    """Take the most distinct phases. Where none are distinct, smoothing and roughness help most."""
    least = DISTINCT
    if n_phases is not None:  # Less will do where the widest window plainly blurs phases away.
        least = min(least, max(found[-1].separation + _BLURRED_AWAY, _FAINT))
    least = max(least, _RIM * max(phases.separation for phases in found))
    distinct = [phases for phases in found if phases.separation >= least]
    if not distinct:
        return found[0 if n_phases is None else -1]

    def merit(phases: Phases) -> tuple[int, float]:
        is_sharpened = _SMOOTHING[phases.window][2] > 0
        return len(phases.model["centers"]), phases.separation / _SHARPENED**is_sharpened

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


def _sample(plane: np.ndarray, count: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of about so many pixels that have data."""
    ys, xs = spread_points(plane.shape, min(math.ceil(count), plane.size))
    has_data = ~np.isnan(plane[ys, xs])
    if has_data.mean() > 0.5:
        return ys[has_data], xs[has_data]
    ys, xs = np.nonzero(plane == plane)
    step = math.ceil(len(ys) / count)
    return ys[::step], xs[::step]


def _channels(picture: Picture, is_color: bool, *where: Any) -> np.ndarray:
    """Return some pixels' bands, or their grey level and two opponent colors, channels first."""
    planes = picture.planes[:, *where]
    if not is_color:
        return planes
    if picture.rgb is None:
        raise ValueError("The segmenter was fitted on colour. Pass colour, or fit on grey.")
    rgb = np.moveaxis(picture.rgb[where], -1, 0).astype(planes.dtype, order="C")
    return np.array([planes[0], *opponent_colors(*rgb)])


def _learn_components(picture: Picture, white: float) -> Model:
    """Find the few mixtures of the channels to cluster by. Their variances add up to 1."""
    is_color = has_color(picture)
    ys, xs = _sample(picture.planes[0], _N_SAMPLES)
    values = _channels(picture, is_color, ys, xs).astype(float)
    origin = values.mean(axis=1)
    centered = values - origin[:, None]
    if is_color:  # The roots make a step equally long in every direction of RGB's cube.
        axes = np.diag([1, _COLOR_WEIGHT / 6**0.5, _COLOR_WEIGHT / 4.5**0.5])
    else:  # Bands have units of their own, so each is measured in its own noise.
        steps = np.nan_to_num(np.abs(picture.planes[:, ys, abs(xs - 1)] - values))
        noise = np.maximum(np.median(steps, axis=1), 0.1 * centered.std(axis=1))
        weights = np.divide(1, noise, out=np.zeros(len(noise)), where=np.ptp(values, axis=1) > 0)
        scaled = centered * weights[:, None]
        axes = np.linalg.eigh(scaled @ scaled.T)[1].T[::-1][:_MAX_COMPONENTS] * weights
        axes[0] *= np.copysign(1, axes[0].sum())  # So that more of it is brighter.
    variances = (axes @ centered).var(axis=1)
    total = variances.sum() or 1.0
    return {
        "n_bands": np.array(len(picture.planes)),
        "origin": origin / white,
        "axes": axes * white / total**0.5,
        "variances": variances / total,
    }


def _components(picture: Picture, model: Model, white: float) -> np.ndarray:
    channels = _channels(picture, len(model["origin"]) > len(picture.planes), ...)
    real = channels.dtype
    centered = channels - (model["origin"] * white).astype(real)[:, None, None]
    components = np.einsum("kc,cyx->kyx", (model["axes"] / white).astype(real), centered)
    return components.clip(-1e3, 1e3, out=components).astype(np.float32, copy=False)


def _features(components: list[np.ndarray], window: int, model: Model) -> Iterator[np.ndarray]:
    """Yield each component smoothed within its edges, and then the roughness."""
    blur, sigma, radius, roughness = _SMOOTHING[window]
    for index, variance in enumerate(model["variances"].tolist()):
        smooth = _blur(components[index], blur) if blur else components[index]
        for _ in range(2 if sigma else 0):
            smooth = guided_filter(smooth[None], smooth, sigma, _EDGE * variance + 1e-4)[0]
        yield _sharpen(smooth, radius) if radius and index == 0 else smooth
    if roughness:
        # Averaging after the logarithm keeps a lone edge from making its surroundings rough.
        energy = np.log(_blur(_detail(components[0]), 1.5) + float(model["floor"]))
        yield roughness * _blur(energy, _ROUGHNESS_SIGMA)


def _blur(plane: np.ndarray, sigma: float) -> np.ndarray:
    return gaussian(plane, sigma, 2.5, "symmetric")


def _detail(plane: np.ndarray) -> np.ndarray:
    return np.square(plane - _blur(plane, 1.0))


def _sharpen(plane: np.ndarray, radius: int) -> np.ndarray:
    """Snap each pixel to the nearer extreme around it, so that no blurred edge becomes a phase."""
    extremes = []
    for extreme in np.minimum, np.maximum:
        values = plane.copy()
        for view in [values, values.T] * radius:
            pairs = extreme(view[1:], view[:-1])
            extreme(pairs[1:], pairs[:-1], out=view[1:-1])
            view[[0, -1]] = pairs[[0, -1]]
        extremes.append(values)
    low, high = extremes
    return np.where(high - plane < plane - low, high, low)
