"""The features and the network that a user chooses, as grids that can be modelled."""

import functools
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from .._input.images import Picture
from .._operators.tiling import spread
from .._running.stream import Stream
from ..descriptors import LocalFeatures, NetworkFeatures
from ._features import central_part

_MAX_DEPTH = 64
_TOKEN = 14  # Pixels in a side of DINOv2's patches, and about those of other networks.


def fit_given(images: Stream, features: Any, memory: Any, seed: Any) -> dict[str, Any]:
    """Fit the user's features, and a projection that scales them alike and mixes many into few."""
    if not isinstance(features, LocalFeatures):
        features = LocalFeatures(features, window=16, stride=8, statistics="image")
    local = clone(features).fit(images).set_params(memory=features.memory or memory)
    points = np.hstack(images.take(spread(len(images), 4)).map(functools.partial(_sample, local)))
    deviations = points.std(axis=1) if points.size else np.zeros(len(points))
    varying = deviations[deviations > 1e-6 * deviations.max()]
    # A bin that good images hardly use must not count for far more than the others.
    gains = 1 / np.maximum(deviations, 0.4 * np.median(varying) if len(varying) else 1)
    mixtures = np.eye(len(gains))
    if len(gains) > _MAX_DEPTH:  # Principal components would drop just what good images lack.
        mixtures = check_random_state(seed).normal(0, len(gains) ** -0.5, (_MAX_DEPTH, len(gains)))
    return {"local": local, "projection": (mixtures * gains).astype(np.float32)}


def given_grid(given: dict[str, Any], part: Picture) -> np.ndarray:
    """Return the projected features ``(d, h, w)`` of a picture."""
    return np.tensordot(given["projection"], _roots(given["local"], part), 1).clip(-1e6, 1e6)


def fit_network(images: Stream, network: NetworkFeatures, memory: Any) -> LocalFeatures:
    """Fit a network to give a grid of its patches. It shrinks no image unless it is told to."""
    if network.scale == "auto":
        network = clone(network).set_params(scale=max(clone(network).fit(images).scale_, 1))
    step = max(round(_TOKEN / network.scale), 1)  # type: ignore[operator]
    local = LocalFeatures(network, window=step, stride=step, statistics="image")
    return local.fit(images).set_params(memory=network.memory or memory)


def network_grid(local: LocalFeatures, part: Picture) -> np.ndarray:
    """Return a network's features ``(d, h, w)`` of a picture, as unit vectors."""
    grid = _grid(local, part)
    return grid / (np.linalg.norm(grid, axis=0) + 1e-12)


def _grid(local: LocalFeatures, part: Picture) -> np.ndarray:
    """Return a picture's grid as ``(d, h, w)``, through the cache, which takes only arrays."""
    image = part.planes[0] if part.rgb is None else part.rgb
    if part.is_stack:
        image = part.planes.reshape(part.n_bands, -1, *part.planes.shape[1:])
    holes = np.isnan(image if part.rgb is None else np.dstack([part.planes[0]] * 3))
    image = np.ma.array(np.nan_to_num(image).astype(part.dtype), mask=holes)
    return np.moveaxis(local.transform([image])[0], 2, 0)


def _roots(local: LocalFeatures, part: Picture) -> np.ndarray:
    grid = _grid(local, part)
    return np.sign(grid) * np.sqrt(abs(grid))  # Evens out the noise of common and rare bins.


def _sample(local: LocalFeatures, picture: Picture) -> np.ndarray:
    grid = _roots(local, central_part(picture, 256))
    return grid[:, ~np.isnan(grid[0])]
