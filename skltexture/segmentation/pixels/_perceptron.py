"""A perceptron with one hidden layer, whose scores are added to those of linear discriminants."""

from typing import NamedTuple

import numpy as np

from ..._description.maps import FeatureMaps, weigh
from ..._operators.gaussians import Linear
from ..._stored import record
from ._samples import Sample, Scaling

# These were tuned on micrographs, and are all flat within a factor of two.
_LINEAR_SHARE = 0.2  # Discriminants take correlated features for independent evidence.
_N_HIDDEN = 32
_N_STEPS = 300
_BATCH = 256
_RATE = 0.01


@record
class Perceptron(NamedTuple):
    """A model of raw features."""

    first: Linear  # The K classes' discriminants, and then the hidden units.
    second: Linear  # From the hidden units to the classes.
    limits: np.ndarray  # (2, d): each feature's range in training.

    @classmethod
    def fit(
        cls,
        sample: Sample,
        scaling: Scaling,
        linear: Linear,
        noise_variances: np.ndarray,
        random: np.random.Generator,
    ) -> "Perceptron":
        """Learn from a standardised sample, by the features that its discriminants use."""
        features = sample.features
        limits = np.array([features.min(axis=0), features.max(axis=0)])
        used = np.flatnonzero(linear.weights.any(axis=1))
        sample = sample._replace(features=features.take(used, axis=1))
        hidden, second = _train(sample, len(linear.bias), noise_variances[used], random)
        inputs = np.zeros((features.shape[1], _N_HIDDEN), np.float32)
        inputs[used] = hidden.weights
        linear = Linear(_LINEAR_SHARE * linear.weights, _LINEAR_SHARE * linear.bias)
        first = scaling.fold_into(linear.beside(Linear(inputs, hidden.bias)))
        return cls(first, second, scaling.means + limits * np.nan_to_num(scaling.scales, posinf=0))

    def probabilities(self, maps: FeatureMaps, step: int) -> np.ndarray:
        """Return the classes' probabilities ``(K, h, w)`` at every ``step``-th pixel."""
        n_classes = len(self.second.bias)
        strips = []
        # Coarse features leave their known range in a crop of one phase, and would decide alone.
        for units in maps.clipped(self.limits, 2).project(self.first, step):
            hidden = np.maximum(units[n_classes:], 0, out=units[n_classes:])
            scores = weigh(self.second.weights, hidden)
            scores += self.second.bias[:, None, None]
            scores += units[:n_classes]
            strips.append(softmax(scores))
        return np.hstack(strips)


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


def _train(
    sample: Sample, n_classes: int, noise_variances: np.ndarray, random: np.random.Generator
) -> tuple[Linear, Linear]:
    """Fit the two layers by Adam, on noisy features.

    scikit-learn's perceptron has no input noise, which is what lets this one carry over to other
    images.
    """
    features, classes, weights = sample
    n_features = features.shape[1]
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
    noise *= np.sqrt(noise_variances)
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
    return Linear(inputs, bias), Linear(outputs.copy(), output_bias.copy())
