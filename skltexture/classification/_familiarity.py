"""How like the training images an image is.

An image is familiar if its likeliest class scores high, and if it lies near that class for the
class's spread. It is not if pure noise lies nearer than the class does. The weights were fitted to
left-out classes of NEU, KTH-TIPS2-a, ELPV and lung tissue, and rounded.
"""

from typing import NamedTuple

import numpy as np

from .._input.images import Picture
from .._operators.color import has_color
from .._operators.folds import held_out
from .._stored import record
from ._ridge import KernelRidgeClassifier, Trial
from ._scaling import BlockScaler
from ._training import Training

_SPREAD_WEIGHT = 1.5
_NOISE_WEIGHT = 2
_NOISE_CONTRASTS = 0.015, 0.03, 0.06, 0.12, 0.25, 0.5
_NOISE_SIDE = 256
_FALSE_ALARMS = 0.05
_DEVIATIONS = 1.9  # Below the mean of held-out scores. That left 5% of new images, on those sets.
_USUAL_DEVIATION = 0.5
_USUAL_SPREAD = 0.5  # Of a class, as a share of the spread of all.
_USUAL_OFFSET = -0.3  # With one image per class, when nothing can be held out.
_FADE = 0.3  # This far short of the offset, probabilities keep 1 / e of their contrast.


def form_of(picture: Picture) -> tuple[tuple[int, ...], bool]:
    """Return the shape for noise that looks like a picture, and whether that has colour."""
    n_planes, height, width = picture.planes.shape
    stack = (picture.n_bands, n_planes // picture.n_bands) if picture.is_stack else ()
    return (*stack, min(height, _NOISE_SIDE), min(width, _NOISE_SIDE)), has_color(picture)


def noise_images(shape: tuple[int, ...], is_color: bool, brightness: float) -> list[np.ndarray]:
    """Return white noise, from faint to harsh."""
    rng = np.random.default_rng(0)
    shapes = [shape, (*shape, 3)] if is_color else [shape]
    grains = [rng.standard_normal(shape, np.float32) for shape in shapes]
    return [
        brightness * (1 + contrast * grain).clip(0, 2)
        for grain in grains
        for contrast in _NOISE_CONTRASTS
    ]


@record
class Familiarity(NamedTuple):
    """What new rows are compared with. All rows are scaled, but not squeezed."""

    examples: np.ndarray
    classes: np.ndarray  # Of the examples, in rising order.
    centers: np.ndarray  # The mean of each class.
    spreads: np.ndarray  # Each class's share of the variance.
    noise: np.ndarray  # Rows of pure noise.
    unit: float  # The mean squared distance between examples.
    offset: float = _USUAL_OFFSET  # About 5% of familiar images score less.

    @classmethod
    def fit(
        cls, training: Training, trial: Trial, scaler: BlockScaler, ridge: KernelRidgeClassifier
    ) -> "Familiarity":
        """Keep the ridge's landmarks as examples, and set the offset by its held-out images."""
        n_images = len(training.classes)
        classes = training.classes[training.sources][trial.landmarks]
        rows = trial.landmarks[np.argsort(classes)]  # So that a class's examples are one slice.
        examples = _scaled(training.table[rows], scaler)
        fitted = cls(
            examples,
            np.sort(classes),
            _centers(training, scaler, np.ones(n_images, bool)),
            _spreads(ridge, classes),
            _scaled(training.noise, scaler),
            2 * float(examples.var(axis=0).sum()) or 1.0,
        )
        scores = [np.empty(0)]
        for fold, is_held in held_out(trial.folds[trial.rows]):
            is_kept = trial.folds[rows] != fold
            centers = _centers(training, scaler, trial.folds[:n_images] != fold)
            rest = cls(examples[is_kept], fitted.classes[is_kept], centers, *fitted[3:])
            table = training.table[trial.rows[is_held]]
            scores.append(rest.score(scaler, table, trial.scores[is_held]))
        return fitted._replace(offset=_offset(np.concatenate(scores)))

    def score(self, scaler: BlockScaler, table: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Score rows of features, given their classes' scores. Higher is more familiar."""
        rows = _scaled(table, scaler)
        best = scores.argmax(axis=1)
        central = ((rows - self.centers[best]) ** 2).sum(axis=1, dtype=np.float64)
        nearest = central.copy()
        for index in np.intersect1d(best, self.classes):
            examples = self.examples[slice(*np.searchsorted(self.classes, [index, index + 1]))]
            nearest[best == index] = _nearest(rows[best == index], examples)
        distances = np.array([nearest, central, _nearest(rows, self.noise)])
        nearest, central, noise = np.log(distances / self.unit + 1e-3)
        return (
            scores.max(axis=1).clip(0, 1)
            - (nearest + central) / 2
            + _SPREAD_WEIGHT * np.log(self.spreads[best])
            - _NOISE_WEIGHT * np.maximum(nearest - noise, 0)
        )


def flatten(probabilities: np.ndarray, shortfalls: np.ndarray) -> np.ndarray:
    """Even out probabilities as familiarity falls short of the offset. Their order stays."""
    kept = np.exp(-((shortfalls / _FADE).clip(0, 3) ** 2))[:, None]
    return kept * probabilities + (1 - kept) / probabilities.shape[1]


def _scaled(table: np.ndarray, scaler: BlockScaler) -> np.ndarray:
    """Scale rows without the squeeze, whose very purpose is to draw unusual ones in."""
    return ((table - scaler.mean_) * scaler.gain_).astype(np.float32)


def _nearest(rows: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """Return each row's squared distance from the nearest example."""
    gaps = np.einsum("ij,ij->i", examples, examples) - 2 * rows @ examples.T
    return ((rows - examples[gaps.argmin(axis=1)]) ** 2).sum(axis=1, dtype=np.float64)


def _centers(training: Training, scaler: BlockScaler, is_used: np.ndarray) -> np.ndarray:
    """Return the mean of each class's images, or of all its images if none is used."""
    means = []
    for index in range(training.classes.max() + 1):
        members = np.flatnonzero(training.classes == index)
        used = members[is_used[members]]
        means.append(training.table[used if len(used) else members].mean(axis=0, dtype=np.float64))
    return _scaled(np.array(means), scaler)


def _spreads(ridge: KernelRidgeClassifier, classes: np.ndarray) -> np.ndarray:
    """Return each class's share of the variance. That of a class with few rows is the others'."""
    counts = np.bincount(classes, minlength=len(ridge.classes_))
    squares = np.zeros(len(counts))
    for index in np.flatnonzero(counts):
        rows = ridge.landmarks_[classes == index]
        squares[index] = 2 * len(rows) * rows.var(axis=0).sum() / ridge.gamma
    freedoms = np.maximum(counts - 1, 0)
    pooled = (squares.sum() + _USUAL_SPREAD) / (freedoms.sum() + 1)
    return (squares + 2 * pooled) / (freedoms + 2)


def _offset(scores: np.ndarray) -> float:
    """Estimate a low quantile: from the mean and deviation of a few scores, directly from many."""
    if len(scores) < 2:
        return _USUAL_OFFSET
    deviation = np.sqrt((len(scores) * scores.var() + 4 * _USUAL_DEVIATION**2) / (len(scores) + 3))
    bound = scores.mean() - _DEVIATIONS * deviation
    trust = len(scores) / (len(scores) + 5 / _FALSE_ALARMS)
    return float(trust * np.quantile(scores, _FALSE_ALARMS) + (1 - trust) * bound)
