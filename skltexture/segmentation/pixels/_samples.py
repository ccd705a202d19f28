"""Samples of labelled pixels, and how far each of their features can be trusted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._columns import Role
from ..._description.maps import FeatureMaps
from ..._operators.gaussians import Gaussians, Linear
from ..._stored import record

# Coarse features have few independent samples, so their ridge grows with their step. These were
# tuned on micrographs, and are all flat within a factor of two.
_RIDGE, _RIDGE_POWER = 0.03, 0.7
_LOCAL_STEP = 8
_NETWORK_STEP = 16  # A network's grid comes finer than its tokens are.
_SHRINKAGE = 25.0
_NETWORK_SHRINKAGE = 5000.0  # Its hundreds of features would each tell a few strokes apart.


class Sample(NamedTuple):
    """Some pixels: their features (n, d), their classes from 0, and how many each stands for."""

    features: np.ndarray
    classes: np.ndarray
    weights: np.ndarray

    @classmethod
    def join(cls, samples: Sequence["Sample"]) -> "Sample":
        """Put samples end to end."""
        return cls(*map(np.concatenate, zip(*samples, strict=True)))

    def weighted(self, power: float) -> "Sample":
        """Let each class weigh its number of pixels to some power, and all weigh 1 together."""
        weights = self.weights * np.bincount(self.classes, self.weights)[self.classes] ** (
            power - 1.0
        )
        return self._replace(weights=weights / weights.sum())

    def error(self, model: Linear) -> float:
        """Return the weight of the pixels that a model gets wrong."""
        guesses = (self.features @ model.weights + model.bias).argmax(axis=1)
        return float(self.weights[guesses != self.classes].sum())


@record
class Scaling(NamedTuple):
    """Each feature's mean and deviation."""

    means: np.ndarray
    scales: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray) -> "Scaling":
        """Measure the columns. One that only rounding varies gets an infinite scale."""
        rows = features[:: 1 + len(features) // 4096]
        means = rows.mean(axis=0, dtype=float).astype(np.float32)
        scales = np.sqrt(np.square(rows - means).mean(axis=0))
        return cls(means, np.where(scales > 1e-5 * abs(means) + 1e-7, scales, np.float32(np.inf)))

    def apply(self, features: np.ndarray) -> np.ndarray:
        """Return standardised features."""
        standard = features - self.means
        standard /= self.scales
        return standard

    def fold_into(self, model: Linear) -> Linear:
        """Return a model that takes raw features, from one that takes standardised ones."""
        weights = model.weights / self.scales[:, None]
        return Linear(weights, model.bias - self.means @ weights)


class Penalties(NamedTuple):
    """What is added to the variance of each standardised feature, and why. All are ``(d,)``."""

    steps: np.ndarray  # The distance in pixels between its samples.
    n_places: np.ndarray  # How many of those the labels touch: about how many are independent.
    is_incidental: np.ndarray
    is_network: np.ndarray

    @classmethod
    def of(cls, maps: FeatureMaps, rows: np.ndarray, columns: np.ndarray) -> "Penalties":
        """Look at the maps of one tile, and at the pixels that are sampled from it."""
        steps, own = np.unique(maps.steps, return_inverse=True)
        counts = np.array([len(np.unique(rows // s * 2**20 + columns // s)) for s in steps])
        is_incidental, is_network = (
            np.array([column.role is role for column in maps.columns])
            for role in (Role.INCIDENTAL, Role.NETWORK)
        )
        steps = np.where(is_network, _NETWORK_STEP, maps.steps)
        return cls(steps, counts[own], is_incidental, is_network)

    @classmethod
    def join(cls, parts: Sequence["Penalties"]) -> "Penalties":
        """Add up the places of several tiles."""
        return parts[0]._replace(n_places=np.sum([part.n_places for part in parts], axis=0))

    @property
    def ridge(self) -> np.ndarray:
        """The part that grows with a feature's step."""
        return _RIDGE * self.steps**_RIDGE_POWER

    @property
    def shrinkage(self) -> np.ndarray:
        """The part that keeps a few places from being learnt by heart."""
        return np.where(self.is_network, _NETWORK_SHRINKAGE, _SHRINKAGE) / self.n_places

    def total(self, sample: Sample, classes: Gaussians) -> np.ndarray:
        """Return both parts, but leave the incidental features out unless the classes need them.

        In a few images a phase lies one way mostly by chance, and JPEG or a change of focus alters
        the finest grain. Coarse features are kept out of the test: they could tell any few places
        apart.
        """
        ridge = self.ridge + self.shrinkage
        without = np.where(self.is_incidental, np.inf, ridge)
        local = np.where(self.steps <= _LOCAL_STEP, 0, np.inf)
        errors = [sample.error(classes.discriminants(one + local)) for one in (ridge, without)]
        return ridge if errors[1] > 2 * errors[0] + 0.2 / len(classes.shares) ** 1.5 else without


def choose_pixels(
    marks: np.ndarray, rates: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Take an even share ``rates[k]`` of the pixels marked k: their rows, columns and weights."""
    chosen, weights = [], []
    for label, rate in enumerate(rates):
        pixels = np.flatnonzero(marks == label)
        count = int(np.ceil(len(pixels) * min(rate, 1)))
        weight = len(pixels) / max(count, 1)
        if count < len(pixels):
            pixels = pixels[((np.arange(count) + random.random(count)) * weight).astype(int)]
        chosen.append(pixels)
        weights.append(np.full(count, weight))
    return *np.divmod(np.concatenate(chosen), marks.shape[1]), np.concatenate(weights)
