"""Linear discriminants and a small network, learnt from sampled pixels and applied to maps.

A model is a dict of float32 arrays. ``weights`` (d, K + H) and ``bias`` give the K classes'
linear scores and then the H hidden units, from which ``outputs`` (H, K) and ``output_bias`` give
the network's scores. ``limits`` (2, d) is each feature's range in training. Since the first layer
is linear, each map is scored at its own size and only the sums are enlarged.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._operators.counting import FeatureMap
from .._operators.lattices import add_resampled, lattice_shape, resample

Model = dict[str, np.ndarray]
Moments = tuple[np.ndarray, np.ndarray, np.ndarray]

# Coarse features have few independent samples, so their ridge grows with their step. These and
# the network's constants were tuned on micrographs, and are all flat within a factor of two.
_RIDGE, _RIDGE_POWER = 0.03, 0.7
_LINEAR_SHARE = 0.2  # Discriminants take correlated features for independent evidence.
_N_HIDDEN = 32
_N_STEPS = 300
_BATCH = 256
_RATE = 0.01
_LOCAL_STEP = 8
_NETWORK_STEP = 16  # A network's grid comes finer than its tokens are.
_INCIDENTAL = re.compile(r"step\d+_(.*direction_|speckle|checks)")  # Names in PixelFeatures.
_DOUBT = 25.0
_NETWORK_DOUBT = 5000.0  # Its hundreds of features would each tell a few strokes apart.

_STRIP_NUMBERS = 2**18  # The hidden units of a strip of rows stay in the second-level cache.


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

    def fold_into(self, model: Model) -> Model:
        """Return a model that takes raw features, from one that takes standardised ones."""
        weights = model["weights"] / self.scales[:, None]
        changes = {"weights": weights, "bias": model["bias"] - self.means @ weights}
        if "limits" in model:
            changes["limits"] = self.means + model["limits"] * np.nan_to_num(self.scales, posinf=0)
        return {name: array.astype(np.float32) for name, array in (model | changes).items()}


class Columns(NamedTuple):
    """What is known of each feature, apart from its values.

    Attributes
    ----------
    steps : ndarray of shape (d,)
        The distance in pixels between its samples.
    n_places : ndarray of shape (d,)
        How many of its samples the labels touch, which is about how many are independent.
    is_incidental : ndarray of shape (d,)
        Whether it says more of how an image was taken than of what it shows.
    is_network : ndarray of shape (d,)
        Whether a pretrained network gave it.
    """

    steps: np.ndarray
    n_places: np.ndarray
    is_incidental: np.ndarray
    is_network: np.ndarray

    @classmethod
    def of(cls, names: Iterable[str], steps: np.ndarray, n_places: np.ndarray) -> "Columns":
        """Read the descriptors' names. The head's own features follow them, and have none."""
        names = list(names)
        names += [""] * (len(steps) - len(names))
        is_incidental = np.array([bool(_INCIDENTAL.search(name)) for name in names])
        is_network = np.array(["network_channel" in name for name in names])
        return cls(np.where(is_network, _NETWORK_STEP, steps), n_places, is_incidental, is_network)

    @property
    def ridge(self) -> np.ndarray:
        """What is added to each standardised feature's variance."""
        return _RIDGE * self.steps**_RIDGE_POWER

    @property
    def doubt(self) -> np.ndarray:
        """A further variance, which keeps a few places from being learnt by heart."""
        return np.where(self.is_network, _NETWORK_DOUBT, _DOUBT) / self.n_places


def class_moments(sample: Sample, n_classes: int) -> Moments:
    """Return the classes' shares and means (K, d), and the covariance within them."""
    features, classes, weights = sample
    shares = np.bincount(classes, weights, n_classes) + 1e-12
    members = (classes == np.arange(n_classes)[:, None]) * weights / shares[:, None]
    means = members.astype(np.float32) @ features
    residuals = features - means[classes]
    residuals *= np.sqrt(weights / weights.sum(), dtype=np.float32)[:, None]
    return shares / shares.sum(), means, residuals.T @ residuals


def discriminants(
    shares: np.ndarray, means: np.ndarray, covariance: np.ndarray, ridge: np.ndarray
) -> Model:
    """Return the linear model of Gaussian classes. An infinite ridge leaves a feature out."""
    used = np.isfinite(ridge)
    weights = np.zeros(means.T.shape)
    weights[used] = np.linalg.solve(covariance[used][:, used] + np.diag(ridge[used]), means.T[used])
    bias = np.log(shares) - (means.T * weights).sum(axis=0) / 2
    return {"weights": weights.astype(np.float32), "bias": bias.astype(np.float32)}


def linear_error(sample: Sample, moments: Moments, ridge: np.ndarray) -> float:
    """Return the weight of the sample's pixels that its own discriminants get wrong."""
    model = discriminants(*moments, ridge)
    guesses = (sample.features @ model["weights"] + model["bias"]).argmax(axis=1)
    return float(sample.weights[guesses != sample.classes].sum())


def choose_ridge(sample: Sample, moments: Moments, columns: Columns) -> np.ndarray:
    """Return a ridge that leaves the incidental features out, unless the classes need them.

    In a few images a phase lies one way mostly by chance, and JPEG or a change of focus alters the
    finest grain. Coarse features are kept out of the test: they could tell any few places apart.
    """
    ridge = columns.ridge + columns.doubt
    without = np.where(columns.is_incidental, np.inf, ridge)
    local = np.where(columns.steps <= _LOCAL_STEP, 0, np.inf)
    errors = [linear_error(sample, moments, one + local) for one in (ridge, without)]
    return ridge if errors[1] > 2 * errors[0] + 0.2 / len(moments[0]) ** 1.5 else without


def with_network(
    linear: Model, sample: Sample, columns: Columns, deviation: float, random: np.random.Generator
) -> Model:
    """Add a network with one hidden layer, trained by Adam on noisy standardised features.

    It sees the features that the linear model uses. scikit-learn's network has no input noise,
    which is what lets this one carry over to other images. ``deviation`` is that of the noise.
    """
    features, classes, weights = sample
    limits = np.array([features.min(axis=0), features.max(axis=0)])
    used = np.flatnonzero(linear["weights"].any(axis=1))
    features = features.take(used, axis=1)
    n_features = features.shape[1]
    n_classes = len(linear["bias"])
    shapes = [(n_features, _N_HIDDEN), (_N_HIDDEN,), (_N_HIDDEN, n_classes), (n_classes,)]
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    parameters, gradient, momentum, power = np.zeros((4, ends[-1]), np.float32)

    def layers(flat: np.ndarray) -> list[np.ndarray]:
        return [part.reshape(shape) for part, shape in zip(np.split(flat, ends), shapes)]  # noqa: B905

    inputs, bias, outputs, output_bias = layers(parameters)
    to_inputs, to_bias, to_outputs, to_output_bias = layers(gradient)
    inputs[...] = random.normal(0, 0.5 / np.sqrt(n_features or 1), inputs.shape)
    outputs[...] = random.normal(0, _N_HIDDEN**-0.5, outputs.shape)
    noise = random.standard_normal((4 * _BATCH, n_features), np.float32)
    noise *= np.sqrt(deviation**2 + columns.doubt[used])
    batches = random.choice(len(classes), (_N_STEPS, _BATCH), p=weights / weights.sum())
    for step, batch in enumerate(batches, start=1):
        noisy = features[batch]
        noisy += noise[random.integers(3 * _BATCH) :][:_BATCH]
        hidden = np.maximum(noisy @ inputs + bias, 0)
        errors = softmax(outputs.T @ hidden.T + output_bias[:, None])
        errors[classes[batch], np.arange(_BATCH)] -= 1
        np.matmul(hidden.T, errors.T, out=to_outputs)
        errors.sum(axis=1, out=to_output_bias)
        errors = (errors.T @ outputs.T) * (hidden > 0)
        np.matmul(noisy.T, errors, out=to_inputs)
        errors.sum(axis=0, out=to_bias)

        momentum += 0.1 * (gradient - momentum)
        power += 0.01 * (gradient * gradient - power)
        rate = _RATE * min(1, 2 - 2 * (step - 1) / _N_STEPS)
        rate *= (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        parameters -= rate * momentum / (np.sqrt(power) + 1e-6)
    all_inputs = np.zeros((len(linear["weights"]), _N_HIDDEN), np.float32)
    all_inputs[used] = inputs
    return {
        "weights": np.hstack([_LINEAR_SHARE * linear["weights"], all_inputs]),
        "bias": np.concatenate([_LINEAR_SHARE * linear["bias"], bias]),
        "limits": limits,
        "outputs": outputs.copy(),
        "output_bias": output_bias.copy(),
    }


def softmax(scores: np.ndarray) -> np.ndarray:
    """Turn scores into probabilities along the first axis, in place."""
    scores -= scores.max(axis=0)
    np.exp(np.maximum(scores, -30, out=scores), out=scores)  # Subnormal numbers are slow.
    scores /= scores.sum(axis=0)
    return scores


def best_classes(scores: np.ndarray) -> np.ndarray:
    """Return ``scores.argmax(axis=0)`` as bytes, several times faster."""
    classes = np.zeros(scores.shape[1:], np.uint8)
    best = scores[0].copy()
    for index, plane in enumerate(scores[1:], start=1):
        np.maximum(classes, (plane > best) * np.uint8(index), out=classes)
        np.maximum(best, plane, out=best)
    return classes


def linear_scores(
    model: Model, maps: Sequence[FeatureMap], shape: Sequence[int], step: int
) -> np.ndarray:
    """Return a linear model's scores (K, h, w) at every ``step``-th pixel."""
    return np.hstack(list(_first_layer(model, maps, shape, step)))


def probabilities(
    model: Model, maps: Sequence[FeatureMap], shape: Sequence[int], step: int
) -> np.ndarray:
    """Return the probabilities (K, h, w) of the discriminants and the network together."""
    n_classes = len(model["output_bias"])
    # Coarse features leave their known range in a crop of one phase, and would then decide alone.
    limits = np.split(model["limits"][..., None, None], _ends(maps), axis=1)
    maps = [
        one._replace(values=one.values.clip(*pair)) if one.step > 2 else one
        for one, pair in zip(maps, limits, strict=True)
    ]
    strips = []
    for units in _first_layer(model, maps, shape, step):
        scores = _weigh(model["outputs"], np.maximum(units[n_classes:], 0, out=units[n_classes:]))
        scores += model["output_bias"][:, None, None]
        scores += units[:n_classes]
        strips.append(softmax(scores))
    return np.hstack(strips)


def _first_layer(
    model: Model, maps: Sequence[FeatureMap], shape: Sequence[int], step: int
) -> Iterator[np.ndarray]:
    """Yield strips of rows of the weighted sums, adding up the maps from coarse to fine."""
    blocks = np.split(model["weights"], _ends(maps))
    coarse = FeatureMap(model["bias"][:, None, None], max(shape))
    fine = []
    fine_blocks = []
    for one, block in sorted(zip(maps, blocks, strict=True), key=lambda pair: -pair[0].step):
        if not block.any():
            continue
        if one.step <= step:
            fine.append(resample(one, shape, step).values)
            fine_blocks.append(block)
            continue
        sums = one._replace(values=_weigh(block, one.values))
        add_resampled(coarse, sums)
        coarse = sums

    height, width = lattice_shape(shape, step)
    n_rows = max(_STRIP_NUMBERS // (len(model["bias"]) * width), 1)
    for top in range(0, height, n_rows):
        if fine:
            values = np.concatenate([one[:, top : top + n_rows] for one in fine])
            strip = _weigh(np.concatenate(fine_blocks), values)
        else:
            strip = np.zeros((len(model["bias"]), min(n_rows, height - top), width), np.float32)
        add_resampled(coarse, FeatureMap(strip, step), top)
        yield strip


def _ends(maps: Sequence[FeatureMap]) -> np.ndarray:
    return np.cumsum([len(one.values) for one in maps[:-1]], dtype=int)


def _weigh(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (weights.T @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])
