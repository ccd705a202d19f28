"""What describes an image for the detector: our own features, the user's, and a network."""

import functools
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from .._input.images import Picture
from .._operators.counting import FeatureMap
from .._operators.sampling import some_of
from .._operators.tiling import central_part
from .._running.cache import Store
from .._running.stream import Stream
from .._stored import record
from ..descriptors import DefectFeatures, LocalFeatures, NetworkFeatures

STEP = DefectFeatures.alignment  # Cell [i, j] of every map lies on pixel [STEP i, STEP j].

_MAX_DEPTH = 64
_TOKEN = 14  # Pixels in a side of DINOv2's patches, and about those of other networks.


@record
class Sources(NamedTuple):
    """Fitted features. The user's replace our own for texture, but not for tone and color."""

    own: LocalFeatures
    given: LocalFeatures | None = None
    projection: np.ndarray | None = None  # It scales the given ones alike, and mixes many into few.
    network: LocalFeatures | None = None

    @classmethod
    def fit(cls, images: Stream, features: Any, network: Any = None, seed: Any = 0) -> "Sources":
        """Fit what a detector's ``features`` and ``network`` ask for."""
        is_own = features is None or type(features) is DefectFeatures
        own = LocalFeatures(DefectFeatures(), window=STEP, stride=STEP, statistics="image")
        sources = cls(own.fit(images))
        if not is_own:
            given = LocalFeatures._from_parameter(features, window=16, stride=8, statistics="image")
            projection = _fit_projection(given.fit(images), images, seed)
            sources = sources._replace(given=given, projection=projection)
        if (network := NetworkFeatures._from_parameter(network)) is not None:
            sources = sources._replace(network=_fit_network(network, images))
        return sources


def root_grid(features: LocalFeatures, part: Picture, store: Store | None) -> FeatureMap:
    """Return signed square roots of a grid, which even out the noise of common and rare bins."""
    grid = _grid(features, part, store)
    return grid._replace(values=np.sign(grid.values) * np.sqrt(abs(grid.values)))


def unit_grid(features: LocalFeatures, part: Picture, store: Store | None) -> FeatureMap:
    """Return a grid whose cells are unit vectors."""
    grid = _grid(features, part, store)
    return grid._replace(values=grid.values / (np.linalg.norm(grid.values, axis=0) + 1e-12))


def _grid(features: LocalFeatures, part: Picture, store: Store | None) -> FeatureMap:
    values = np.moveaxis(features._transform_picture(part, features._store(store)), 2, 0)
    return FeatureMap(values, features.stride_, (features.stride_ - 1) / 2)


def _fit_projection(features: LocalFeatures, images: Stream, seed: Any) -> np.ndarray:
    points = np.hstack(some_of(images, 4).map(functools.partial(_sample, features, images.store)))
    deviations = points.std(axis=1) if points.size else np.zeros(len(points))
    varying = deviations[deviations > 1e-6 * deviations.max()]
    # A bin that good images hardly use must not count for far more than the others.
    gains = 1 / np.maximum(deviations, 0.4 * np.median(varying) if len(varying) else 1)
    mixtures = np.eye(len(gains))
    if len(gains) > _MAX_DEPTH:  # Principal components would drop just what good images lack.
        mixtures = check_random_state(seed).normal(0, len(gains) ** -0.5, (_MAX_DEPTH, len(gains)))
    return (mixtures * gains).astype(np.float32)


def _sample(features: LocalFeatures, store: Store | None, picture: Picture) -> np.ndarray:
    values = root_grid(features, central_part(picture, 256), store).values
    return values[:, ~np.isnan(values[0])]


def _fit_network(network: Any, images: Stream) -> LocalFeatures:
    """Fit a network to give a grid of its patches. It shrinks no image unless it is told to."""
    if network.scale == "auto":
        network.set_params(scale=max(clone(network).fit(images).scale_, 1))
    step = max(round(_TOKEN / network.scale), 1)
    local = LocalFeatures(network, window=step, stride=step, statistics="image")
    return local.set_params(memory=network.memory).fit(images)
