"""Direction, brightness and scale, for pairs of classes that texture alone does not tell apart.

The features ignore these on purpose, and a few images often differ in them by accident. So a cue is
used only for a pair that cross-validation confuses, and only on strong evidence. It then decides
how the pair shares its probability, and leaves the other classes alone.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, ndimage
from scipy.sparse import coo_array, csgraph
from scipy.special import log_softmax, logsumexp, softmax
from sklearn.metrics import euclidean_distances

from .._input.images import Picture
from .._input.units import WHITES, black_level
from .._operators.filters import gaussian_derivatives, moments, standardize
from .._operators.gaussians import group_means
from .._operators.holes import counted_pixels
from .._operators.pyramid import halve
from .._operators.sampling import sample_evenly
from .._prepare.levels import measure_levels
from .._stored import record
from ._ridge import Trial
from ._scaling import BlockScaler
from ._training import Training


@record
class Rule(NamedTuple):
    """How a cue tells two classes apart: by a linear function of an image's readings.

    For "scale" it is a function of its features.
    """

    pair: list[int]
    cue: str
    weights: np.ndarray
    intercept: float
    centers: np.ndarray  # (2, n_values): where each class's values lie.
    variance: float
    white: float = 1  # For "brightness", whose centers are shares of it.


class _Test(NamedTuple):
    """A cue that is read off the image, and the log odds against it before the readings."""

    cue: str
    columns: list[int]  # Of `read_cues`.
    effect: float  # The prior variance of a real difference, over that of its estimate.
    penalty: float
    penalty_per_gap: float  # Textures that differ speak against it: see `_texture_gap`.
    penalty_per_log_pairs: float  # Among many confused pairs, some differ by accident.


# With these penalties, accidents cost KTH-TIPS2-a under a point on turned or darkened tests.
_TESTS = (
    _Test("brightness", [0], 30, 0, 3, 1),
    _Test("direction", [1, 2], 100, 1.5, 20, 1.5),
    _Test("direction", [3, 4], 100, 3, 20, 1.5),  # Of a weave or a grid, which has two.
)
_N_READINGS = 5
_CONFUSED = 0.4  # The held-out margin of a pair's scores. It is 1 for classes that are far apart.
_RIVALS = 0.35  # A pair is one among all whose margins are no more than this above its own.
_MAX_PAIRS = 50
_MAX_IMAGES = 40  # Of a pair, whose views are compared.
_NOISE = 0.1  # No reading is taken to be steadier than this, unless many images show it.
_ISOTROPIC = 0.2  # Agreement of directions well above this counts as full, so only angles matter.
_ZOOM_PENALTY = 3.4  # In standard errors.
_ZOOM_PENALTY_PER_LOG_PAIRS = 0.7
_ZOOM_RIDGE = 0.02
_TEXTURE_SHARE = 0.3  # How much texture still counts within a pair that has a cue.
_TAILS = 4  # Degrees of freedom. An image far from both classes gets no strong verdict.
_OTHER_DEPTH = 3  # In deviations: how much better another bit depth must fit than the fitted one.


def read_cues(picture: Picture) -> np.ndarray:
    """Return the log brightness, and the mean of edges at two and at four times their angles.

    The last two numbers are the lowest and the highest of `WHITES` that the picture may have.
    """
    plane = picture.grey
    brightness = math.log(max(moments(plane)[0] - black_level(plane), 1e-30))
    across, down = gaussian_derivatives(halve(standardize(plane)), 1.0, 3)[:2]
    gradients = (across + 1j * down)[counted_pixels(plane[::2, ::2] == plane[::2, ::2])]
    lengths = abs(gradients) + 1e-9
    doubled = (gradients / lengths) ** 2
    means = np.array([lengths @ doubled, lengths @ doubled**2], complex) / (lengths.sum() + 1e-9)
    lowest = WHITES[np.searchsorted(WHITES[:-1], measure_levels(plane).high)]
    whites = (255, 255) if picture.dtype == np.uint8 else (lowest, WHITES[-1])
    return np.array([brightness, *(means / (abs(means) + _ISOTROPIC)).view(float), *whites])


def find_rules(training: Training, trial: Trial, scaler: BlockScaler) -> list[Rule]:
    """Return a rule for each confused pair of classes that some cue tells apart."""
    margins = _margins(trial.scores, training.classes[trial.rows])
    pairs = np.argwhere(np.triu(margins < _CONFUSED, 1))
    rules = []
    runners_up = []
    for pair in pairs[np.argsort(margins[*pairs.T])[:_MAX_PAIRS]].tolist():
        log_pairs = math.log(np.count_nonzero(margins[*pairs.T] < margins[*pair] + _RIVALS))
        images = training.viewed[np.isin(training.classes[training.viewed], pair)]
        images = images[sample_evenly(training.classes[images], _MAX_IMAGES)]
        gap = max(_texture_gap(training, images, scaler), 0)
        candidates = []
        for test in _TESTS:
            evidence, rule = _compare(training, pair, test)
            penalty = test.penalty + test.penalty_per_gap * gap
            candidates.append((evidence - penalty - test.penalty_per_log_pairs * log_pairs, rule))
            if evidence > penalty:
                runners_up.append(rule)
        odds, rule = max(candidates, key=lambda candidate: candidate[0])
        if odds <= 0:
            errors, rule = _compare_scale(training, pair, images, scaler)
            odds = errors - _ZOOM_PENALTY - _ZOOM_PENALTY_PER_LOG_PAIRS * log_pairs
        if odds > 0:
            rules.append(rule)
    # Of three directions or more: a cue that holds for a class once is less likely an accident.
    for rule in runners_up:
        known = {index for other in rules if other.cue == rule.cue for index in other.pair}
        if known & set(rule.pair) and all(other.pair != rule.pair for other in rules):
            rules.append(rule)
    return rules


def apply_rules(
    rules: list[Rule], logits: np.ndarray, table: np.ndarray, readings: np.ndarray | None
) -> np.ndarray:
    """Turn logits, (n, n_classes), into probabilities that heed the rules."""
    if not rules:
        return softmax(logits, axis=1)
    logits = logits.copy()
    pairs = np.array([rule.pair for rule in rules])
    links = coo_array((np.ones(len(pairs)), pairs.T), shape=(logits.shape[1],) * 2)
    families = csgraph.connected_components(links, directed=False)[1]
    for family in np.unique(families[pairs]):
        members = np.flatnonzero(families == family)
        odds = logits[:, members, None] - logits[:, None, members]  # Of each against each.
        for rule in (rule for rule in rules if families[rule.pair[0]] == family):
            first, second = map(members.tolist().index, rule.pair)
            odds[:, first, second] *= _TEXTURE_SHARE
            odds[:, first, second] += _log_odds(rule, table, readings)
            odds[:, second, first] = -odds[:, first, second]
        # Pairwise coupling: a class's share is 1 over the sum of the odds against it.
        log_shares = log_softmax(-logsumexp(-odds, axis=2), axis=1)
        # Classes of one texture split its score, so the family's is the sum of theirs.
        logits[:, members] = logits[:, members].sum(axis=1, keepdims=True) + log_shares
    return softmax(logits, axis=1)


def _margins(scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return by how much each two classes' images prefer their own. NaN if one has none."""
    n_classes = scores.shape[1]
    means = np.zeros((n_classes, n_classes))
    np.add.at(means, classes, scores)
    counts = np.bincount(classes, minlength=n_classes)
    means /= np.where(counts, counts, np.nan)[:, None]
    # A rare class's scores are raised, which must not pass for a wide margin.
    leads = np.minimum(means.diagonal()[:, None] - means, 1)
    return (leads + leads.T) / 2


def _texture_gap(training: Training, images: np.ndarray, scaler: BlockScaler) -> float:
    """Return the mean log squared distance between two classes' images, less that within them.

    A distance is to the other image's nearest view. The gap is near 0 for classes of one texture,
    and above 0.2 for nearly all the materials of KTH-TIPS2-a that cross-validation confuses.
    """
    views = (training.rows_of(images, view) for view in range(len(training.views)))
    rows = scaler.transform(training.table[np.concatenate([images, *views])])
    squares = euclidean_distances(rows[: len(images)], rows, squared=True)
    logs = np.log(squares.reshape(len(images), -1, len(images)).min(axis=1) + 1e-6)
    classes = training.classes[images]
    groups = training.groups[images]
    is_between = classes[:, None] != classes
    is_within = ~is_between & (groups[:, None] != groups)
    return float(logs[is_between].mean() - logs[is_within].mean()) if is_within.any() else 0.0


def _compare(training: Training, pair: list[int], test: _Test) -> tuple[float, Rule]:
    """Return the log Bayes factor for two means against one, under Zellner's g-prior."""
    readings = training.readings()[:, test.columns]
    white = 1
    if test.cue == "brightness":
        whites = _training_whites(training)
        readings, white = readings - np.log(whites)[:, None], whites.max()
    sides = []
    for index in pair:  # Images of one group are no independent evidence.
        is_member = training.classes == index
        group = np.unique(training.groups[is_member], return_inverse=True)[1]
        sides.append(group_means(readings[is_member], group))
    centers = np.array([side.mean(axis=0) for side in sides])
    n_first, n_second = map(len, sides)
    count = n_first + n_second
    size = len(test.columns)
    within = sum(len(side) * side.var(axis=0).sum() for side in sides) + 4 * size * _NOISE**2
    between = n_first * n_second / count * ((centers[0] - centers[1]) ** 2).sum()
    fit = math.log((within + between) / (within + between / (1 + test.effect)))
    evidence = size / 2 * ((count - 1) * fit - math.log(1 + test.effect))
    variance = float(within / (size * max(count - 2, 1)))
    weights = np.eye(_N_READINGS)[:, test.columns]
    return evidence, Rule(pair, test.cue, weights, 0, centers, variance, white)


def _compare_scale(
    training: Training, pair: list[int], images: np.ndarray, scaler: BlockScaler
) -> tuple[float, Any]:
    """Return the gap in scale between two classes, in standard errors, and a rule to measure it.

    The zoomed views show how the features change with scale. A linear model of the log zoom is
    fitted to them, with an unknown step between the classes, by generalised least squares.
    """
    views = [
        index
        for index, view in enumerate(training.views)
        if view.stretch == 1 and 0.6 < view.zoom < 1.6
    ]
    zooms = np.log([1] + [training.views[index].zoom for index in views])
    if not zooms.any() or len(images) < 4:
        return 0, None
    rows = np.concatenate([images, *(training.rows_of(images, view) for view in views)])
    center = training.table[rows].mean(axis=0, dtype=np.float64)
    scaled = (training.table[rows] - center) * scaler.gain_
    gram = scaled @ scaled.T
    unit = gram.trace() / len(gram) or 1
    inverse = linalg.inv(gram / unit + 10 + _ZOOM_RIDGE * np.eye(len(gram)))  # 10 is an intercept.

    signs = np.tile(np.where(training.classes[images] == pair[0], 1, -1), len(zooms))
    targets = np.repeat(zooms, len(images))
    precision = signs @ inverse @ signs
    half_step = -(signs @ inverse @ targets) / precision
    targets = targets + half_step * signs
    dual = inverse @ targets
    error = math.sqrt(targets @ dual / len(dual) / precision)
    # Leaving out a group's rows has a closed form. The first of them are its images themselves.
    groups = np.tile(training.groups[images], len(zooms))
    misses = [
        linalg.solve(inverse[np.ix_(own, own)], dual[own])[: len(own) // len(zooms)]
        for own in (np.flatnonzero(groups == group) for group in np.unique(groups))
    ]
    weights = scaler.gain_ * (scaled.T @ dual) / unit
    intercept = float(10 * dual.sum() - center @ weights)
    variance = float(np.mean(np.concatenate(misses) ** 2)) + 1e-6
    centers = np.array([[half_step], [-half_step]])
    rule = Rule(pair, "scale", weights[:, None], intercept, centers, variance)
    return abs(half_step) / error * math.sqrt(len(misses) / len(images)), rule


def _log_odds(rule: Rule, table: np.ndarray, readings: Any) -> np.ndarray:
    """Return the log odds of a pair's first class, by Student's t around each class's center."""
    values = (table if rule.cue == "scale" else readings[:, :_N_READINGS]) @ rule.weights
    values += rule.intercept
    if rule.cue == "brightness":
        values = _at_likeliest_depth(rule, values, *readings.T[_N_READINGS:, :, None])
    squares = ((values[:, None] - rule.centers) ** 2).sum(axis=2) / rule.variance
    first, second = np.log1p(squares / _TAILS).T
    return (_TAILS + values.shape[1]) / 2 * (second - first)


def _training_whites(training: Training) -> np.ndarray:
    """Return each image's white. Those that are stored alike share one, unless that fits worse."""
    brightness, *_, lowest, highest = training.readings().T
    stored = np.unique(highest * (lowest > 1), return_inverse=True)[1]
    shared = ndimage.maximum(lowest, stored, stored)

    def scatter(whites: np.ndarray) -> float:
        shares = (brightness - np.log(whites))[:, None]
        return round(np.std(shares - group_means(shares, training.classes)[training.classes]), 6)

    return min(shared, lowest, key=scatter)


def _at_likeliest_depth(
    rule: Rule, brightness: np.ndarray, lowest: np.ndarray, highest: np.ndarray
) -> np.ndarray:
    """Return ``(n, 1)`` log brightnesses as shares of the white that brings each near a class."""
    shares = brightness - np.log(WHITES)
    costs = ((shares[..., None] - rule.centers.ravel()) ** 2).min(axis=2) / rule.variance
    is_other = rule.white != WHITES
    costs += _OTHER_DEPTH**2 * is_other
    costs[(is_other & (lowest > WHITES)) | (highest < WHITES)] = np.inf
    return np.take_along_axis(shares, costs.argmin(axis=1, keepdims=True), axis=1)
