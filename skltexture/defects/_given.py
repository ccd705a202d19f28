"""The features that a user chooses, as grids of few enough dimensions to model."""

import functools
from typing import Any

import numpy as np
from sklearn.base import clone

from .._input.images import Picture
from .._operators.tiling import spread
from .._running.stream import Stream
from ..descriptors import LocalFeatures
from ._features import central_part

_MAX_DEPTH = 64


def fit_given(images: Stream, features: Any, memory: Any) -> dict[str, Any]:
    """Fit the user's features, and a projection that scales them alike and mixes many into few."""
    if not isinstance(features, LocalFeatures):
        features = LocalFeatures(features, window=16, stride=8, statistics="image")
    local = clone(features).fit(images).set_params(memory=features.memory or memory)
    points = np.hstack(images.take(spread(len(images), 4)).map(functools.partial(_sample, local)))
    deviations = points.std(axis=1) if points.size else np.ones(len(points))
    gains = 1 / (deviations + 0.1 * np.median(deviations) + 1e-3 * deviations.max() + 1e-30)
    mixtures = np.eye(len(gains))
    if len(gains) > _MAX_DEPTH:  # Principal components would drop just what good images lack.
        mixtures = np.random.RandomState(0).normal(0, len(gains) ** -0.5, (_MAX_DEPTH, len(gains)))
    return {"local": local, "projection": (mixtures * gains).astype(np.float32)}


def given_grid(given: dict[str, Any], part: Picture) -> np.ndarray:
    """Return the projected features ``(d, h, w)`` of a picture."""
    return np.tensordot(given["projection"], _roots(given["local"], part), 1).clip(-1e6, 1e6)


def grid_of(local: LocalFeatures, part: Picture) -> np.ndarray:
    """Return a picture's grid as ``(d, h, w)``, through the cache, which takes only arrays."""
    image = part.planes[0] if part.rgb is None else part.rgb
    if part.is_stack:
        image = part.planes.reshape(part.n_bands, -1, *part.planes.shape[1:])
    holes = np.isnan(image if part.rgb is None else np.dstack([part.planes[0]] * 3))
    image = np.ma.array(np.nan_to_num(image).astype(part.dtype), mask=holes)
    return np.moveaxis(local.transform([image])[0], 2, 0)


def _roots(local: LocalFeatures, part: Picture) -> np.ndarray:
    grid = grid_of(local, part)
    return np.sign(grid) * np.sqrt(abs(grid))  # Evens out the noise of common and rare bins.


def _sample(local: LocalFeatures, picture: Picture) -> np.ndarray:
    grid = _roots(local, central_part(picture, 256))
    return grid[:, ~np.isnan(grid[0])]
