"""Linear discriminants and a small network, learnt from sampled pixels and applied to maps.

A model is a dict of float32 arrays. ``weights`` (d, K + H) and ``bias`` give the K classes'
linear scores and then the H hidden units, from which ``outputs`` (H, K) and ``output_bias`` give
the network's scores. Since the first layer is linear, each map is scored at its own size and only
the sums are enlarged.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._operators.counting import FeatureMap
from .._operators.lattices import add_resampled, lattice_shape, resample

Model = dict[str, np.ndarray]
Moments = tuple[np.ndarray, np.ndarray, np.ndarray]

# Coarse features have few independent samples, so their ridge grows with their step. These and
# the network's constants were tuned on micrographs, and are all flat within a factor of two.
_RIDGE, _RIDGE_POWER = 0.03, 0.7
_N_HIDDEN = 32
_N_STEPS = 300
_BATCH = 256
_RATE = 0.01
_NOISE = 0.4  # Added to the standardised features of every batch.
_LOCAL_STEP = 8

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
        return {name: array.astype(np.float32) for name, array in (model | changes).items()}


def feature_steps(maps: Sequence[FeatureMap]) -> np.ndarray:
    """Return the step of each feature."""
    return np.repeat([float(one.step) for one in maps], [len(one.values) for one in maps])


def ridges(steps: np.ndarray) -> np.ndarray:
    """Return what is added to each standardised feature's variance."""
    return _RIDGE * steps**_RIDGE_POWER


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


def choose_ridges(
    sample: Sample, moments: Moments, steps: np.ndarray, directions: np.ndarray
) -> np.ndarray:
    """Return `ridges` that leave the features of direction out, unless the classes need them.

    In a few images, a phase lies one way mostly by chance. Coarse features are kept out of the
    test, since they could tell any few places apart.
    """
    ridge = ridges(steps)
    without = np.where(directions, np.inf, ridge)
    if directions.any():
        local = np.where(steps <= _LOCAL_STEP, 0, np.inf)
        errors = [linear_error(sample, moments, one + local) for one in (ridge, without)]
        if errors[1] > 2 * errors[0] + 0.2 / len(moments[0]) ** 1.5:
            return ridge
    return without


def with_network(linear: Model, sample: Sample, random: np.random.Generator) -> Model:
    """Add a network with one hidden layer, trained by Adam on noisy standardised features.

    It sees the features that the linear model uses. scikit-learn's network has no input noise,
    which is what lets this one carry over to other images.
    """
    features, classes, weights = sample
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
    noise = _NOISE * random.standard_normal((4 * _BATCH, n_features), np.float32)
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
        "weights": np.hstack([linear["weights"], all_inputs]),
        "bias": np.concatenate([linear["bias"], bias]),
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
    """Return the mean of the discriminants' and the network's probabilities (K, h, w)."""
    n_classes = len(model["output_bias"])
    strips = []
    for units in _first_layer(model, maps, shape, step):
        hidden = units[n_classes:].reshape(_N_HIDDEN, -1)
        scores = model["outputs"].T @ np.maximum(hidden, 0, out=hidden)
        scores += model["output_bias"][:, None]
        strip = softmax(scores).reshape(n_classes, *units.shape[1:])
        strip += softmax(units[:n_classes])
        strip /= 2
        strips.append(strip)
    return np.hstack(strips)


def _first_layer(
    model: Model, maps: Sequence[FeatureMap], shape: Sequence[int], step: int
) -> Iterator[np.ndarray]:
    """Yield strips of rows of the weighted sums, adding up the maps from coarse to fine."""
    blocks = np.split(model["weights"], np.cumsum([len(one.values) for one in maps])[:-1])
    coarse = FeatureMap(model["bias"][:, None, None], max(shape))
    fine = []
    for one, block in sorted(zip(maps, blocks, strict=True), key=lambda pair: -pair[0].step):
        if not block.any():
            continue
        if one.step <= step:
            fine.append((resample(one, shape, step).values, block))
            continue
        sums = one._replace(values=_weigh(block, one.values))
        add_resampled(coarse, sums)
        coarse = sums

    height, width = lattice_shape(shape, step)
    n_rows = max(_STRIP_NUMBERS // (len(model["bias"]) * width), 1)
    for top in range(0, height, n_rows):
        parts = [_weigh(block, values[:, top : top + n_rows]) for values, block in fine]
        empty = len(model["bias"]), min(n_rows, height - top), width
        strip = parts.pop() if parts else np.zeros(empty, np.float32)
        for part in parts:
            strip += part
        add_resampled(coarse, FeatureMap(strip, step), top)
        yield strip


def _weigh(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (weights.T @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])
