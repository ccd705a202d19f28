"""Bringing an image to the exposure of those in fit, whatever share of each phase it holds.

Matching means and deviations would stretch a crop of one phase over all of them. Instead, small
blocks are described by their brightness and contrast. The gain is the one that lays an image's
blocks on kinds of block that were seen before, in whatever proportions.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._input.images import Picture
from .._operators.kmeans import kmeans, nearest_centers
from .._operators.sampling import spread_points
from .._stored import record

_BLOCK = 8
_N_BLOCKS = 1024
_FEWEST_BLOCKS = 16
_N_KINDS = 48
_MAX_POOLED = 8192
_N_STEPS = 6
# What counts as one unit of difference: in deviations of the grey levels for brightness, and in
# logarithms for contrast, fineness and direction.
_UNITS = np.array([[0.25], [0.2], [0.2], [0.25]])
_CONTRAST_FLOOR = 0.01  # In deviations.
# What a change costs, beside the blocks' misfit. These were set on micrographs, mosaics and crops.
_GAIN_COST = 0.05
_OFFSET_COST = 0.1
_SHARE_WEIGHT = 0.2  # Of the divergence from the fitted shares of the kinds.
_MOST_SURPRISE = 0.5
# How much more misfit than the fitted blocks have is a good match, and how much is none.
_ALIKE = 0.3
_UNLIKE = 0.8
_OTHER_UNITS = 8.0
_LOPSIDED = 1.0  # In nats. An image whose shares of the kinds of block differ more lacks a phase.
_FITS = 0.3  # Exposures that fit this well are equally good. Both are from crops of micrographs.


class Exposure(NamedTuple):
    """What takes an image's values to the fitted ones, and whether it then looks familiar."""

    gain: float = 1.0
    offset: float = 0.0
    is_familiar: bool = True


@record
class Reference(NamedTuple):
    """The kinds of block in some images, and how common each is."""

    kinds: np.ndarray
    shares: np.ndarray
    moments: np.ndarray  # The pixels' mean and deviation, and the blocks' own misfit.


def describe_blocks(picture: Picture, white: float, count: int = _N_BLOCKS) -> np.ndarray:
    """Return the brightness, contrast, fineness and direction of evenly spread blocks: (4, n)."""
    windows = sliding_window_view(picture.planes, (_BLOCK, _BLOCK), axis=(1, 2))
    ys, xs = spread_points(windows.shape[1:3], min(count, picture.planes[0].size // 4))
    blocks = windows[:, ys, xs].mean(axis=0, dtype=float) / white
    blocks = blocks[~np.isnan(blocks).any(axis=(1, 2))]
    contrast = blocks.std(axis=(1, 2))
    down, across = ((np.diff(blocks, axis=axis) ** 2).mean(axis=(1, 2)) for axis in (1, 2))
    tiny = 0.02 * contrast**2 + 1e-300
    fineness = np.log((down + across + tiny) / (contrast**2 + tiny)) / 2
    direction = np.log((down + tiny) / (across + tiny)) / 2
    return np.array([blocks.mean(axis=(1, 2)), contrast, fineness, direction])


def learn_reference(images: list[np.ndarray]) -> Reference | None:
    """Find the kinds of block in several images, at the exposure of the first."""
    reference = None
    aligned = []
    unfamiliar: list[np.ndarray] = []
    for blocks in images:
        exposure = match_exposure(blocks, reference)
        aligned.append(_expose_blocks(blocks, exposure.gain, exposure.offset))
        if not (reference and exposure.is_familiar) and len(unfamiliar) < _N_KINDS:
            unfamiliar.append(aligned[-1])
            reference = _find_kinds(unfamiliar)
    return _find_kinds(aligned) if len(images) > 1 else reference


def standardized_together(images: list[np.ndarray]) -> np.ndarray:
    """Join the blocks of several images, each given the median of their means and deviations."""
    images = [blocks for blocks in images if blocks.size] or images[:1]
    moments = np.array([_moments(blocks) if blocks.size else (0, 0) for blocks in images])
    mean, deviation = np.median(moments, axis=0)
    gains = np.divide(deviation, moments[:, 1], out=np.ones(len(images)), where=moments[:, 1] > 0)
    offsets = mean - gains * moments[:, 0]
    return np.hstack(list(map(_expose_blocks, images, gains, offsets)))


def match_exposure(blocks: np.ndarray, reference: Reference | None) -> Exposure:
    """Choose the simplest change that fits: none, a gain, or a gain and an offset."""
    if not reference or blocks.shape[1] < _FEWEST_BLOCKS:
        return Exposure()
    mean, deviation = _moments(blocks)
    fitted_mean, fitted_deviation, _ = reference.moments
    if deviation == 0:
        return Exposure()
    level = float(np.hypot(fitted_mean, fitted_deviation) / np.hypot(mean, deviation))
    stretch = float(fitted_deviation / deviation)

    changes = [(1.0, 0.0, 0.0), (stretch, fitted_mean - stretch * mean, _OFFSET_COST)]
    for start in 1.0, level, 0.75 * level, level / 0.75:
        changes.append((_refine_gain(blocks, start, reference), 0.0, _GAIN_COST))
    scores = []
    for gain, offset, cost in changes:
        misfit, surprise = _judge(blocks, gain, offset, reference)
        scores.append((misfit + _SHARE_WEIGHT * surprise + cost, misfit, surprise, gain, offset))
    _, misfit, surprise, gain, offset = min(scores)
    if surprise > _MOST_SURPRISE and scores[0][1] < _ALIKE:
        return Exposure()  # A part of the scene, which fits as it is. It is no other phase.
    if misfit < _UNLIKE:
        return Exposure(gain, float(offset))
    # Nothing here was seen before. It is taken as it is, unless its units are plainly others.
    return Exposure(1.0 if 1 / _OTHER_UNITS < level < _OTHER_UNITS else level, 0.0, False)


def match_depth(
    blocks: np.ndarray, reference: Reference, known: np.ndarray, whites: float, level: float
) -> float:
    """Return the gain between bit depths, 12 in 16 among them, that best suits an image.

    ``known`` has each training image's gain and offset, ``whites`` is the ratio of their white to
    this image's, and ``level`` the root mean square of their pixels.
    """
    if not blocks[0].any():
        return 1.0
    plain = [whites, 1.0]
    gains = np.outer(plain, [1, 16, 1 / 16]).ravel()
    nearest = gains[abs(np.log(gains * np.sqrt(np.mean(blocks[0] ** 2)) / level)).argmin()]
    # A crop of a dark phase is dim too, so do not mistake it for 12-bit data.
    for depth in [] if nearest in plain else plain:
        if any(
            _judge(blocks, depth * gain, offset, reference)[0] < 2 * _FITS for gain, offset in known
        ):
            return depth
    return nearest


def prefer_known(
    blocks: np.ndarray, reference: Reference, known: np.ndarray, found: Exposure, is_crop: bool
) -> Exposure:
    """Keep a training image's exposure where a gain could turn one phase into another."""

    def cost(exposure: Exposure) -> float:
        misfit, surprise = _judge(blocks, *exposure[:2], reference)
        return max(misfit, _FITS) + 0.01 * misfit + 0.3 * min(surprise, 1)

    _, surprise = _judge(blocks, *found[:2], reference)
    if surprise < _LOPSIDED and not is_crop:
        return found
    best = min((Exposure(*one) for one in np.unique(known, axis=0)), key=cost)
    slack = 1.0 if is_crop and surprise > _LOPSIDED / 2 else 0.05
    return best if cost(best) < cost(found) + slack else found


def expose(picture: Picture, exposure: Exposure, white: float = 1) -> Picture:
    """Apply a gain, and an offset that is a share of white."""
    gain, offset, _ = exposure
    if gain == 1 and offset == 0:
        return picture
    real = picture.planes.dtype.type

    def exposed(values: np.ndarray) -> np.ndarray:
        scaled = np.multiply(values, real(gain), dtype=real)
        return np.add(scaled, real(offset * white), out=scaled) if offset else scaled

    rgb = None if picture.rgb is None else exposed(picture.rgb)
    return picture._replace(planes=exposed(picture.planes), rgb=rgb)


def _expose_blocks(blocks: np.ndarray, gain: float, offset: float) -> np.ndarray:
    return np.array([gain * blocks[0] + offset, gain * blocks[1], *blocks[2:]])


def _moments(blocks: np.ndarray) -> tuple[float, float]:
    """Return the mean and the deviation of the blocks' pixels."""
    return blocks[0].mean(), np.sqrt(blocks[0].var() + np.mean(blocks[1] ** 2))


def _points(blocks: np.ndarray, mean: float, deviation: float) -> np.ndarray:
    """Place blocks in the space where their kinds are found."""
    brightness = np.clip((blocks[0] - mean) / deviation, -1e9, 1e9)
    contrast = np.log(blocks[1] / deviation + _CONTRAST_FLOOR)
    return np.array([brightness, contrast, *blocks[2:]]) / _UNITS


def _find_kinds(images: list[np.ndarray]) -> Reference | None:
    blocks = np.hstack(images)
    blocks = blocks[:, :: blocks.shape[1] // _MAX_POOLED + 1]
    if blocks.shape[1] < _FEWEST_BLOCKS:
        return None
    mean, deviation = _moments(blocks)
    if deviation == 0:
        return None
    points = _points(blocks, mean, deviation)
    kinds = kmeans(points, _N_KINDS, np.random.RandomState(0), n_starts=1, n_steps=10)
    nearest, distances = nearest_centers(points, kinds)
    shares = (np.bincount(nearest, minlength=len(kinds)) + 1) / (len(nearest) + len(kinds))
    return Reference(kinds, shares, np.array([mean, deviation, np.log1p(distances).mean()]))


def _judge(
    blocks: np.ndarray, gain: float, offset: float, reference: Reference
) -> tuple[float, float]:
    """Return how much worse than the fitted blocks some fit, and how unusual their shares are."""
    mean, deviation, own_misfit = reference.moments
    points = _points(_expose_blocks(blocks, gain, offset), mean, deviation)
    nearest, distances = nearest_centers(points, reference.kinds)
    shares = np.bincount(nearest) / len(nearest)
    divergence = np.log(shares[nearest] / reference.shares[nearest]).mean()
    return float(np.log1p(distances).mean() - own_misfit), float(divergence)


def _refine_gain(blocks: np.ndarray, gain: float, reference: Reference) -> float:
    """Move blocks towards their nearest kinds by Gauss-Newton steps in the gain's logarithm."""
    mean, deviation, _ = reference.moments
    blocks = blocks[:, :: blocks.shape[1] // 512 + 1]
    for _ in range(_N_STEPS):
        exposed = _expose_blocks(blocks, gain, 0.0)
        points = _points(exposed, mean, deviation)
        nearest, distances = nearest_centers(points, reference.kinds)
        errors = reference.kinds[nearest, :2].T - points[:2]
        slopes = np.array([exposed[0] / deviation, np.ones(len(nearest))]) / _UNITS[:2]
        weighted = slopes / (1 + distances)
        # Each match is made afresh after a step, so a plain step falls short: take two.
        step = 2 * np.sum(weighted * errors) / np.sum(weighted * slopes)
        gain *= float(np.exp(np.clip(step, -0.5, 0.5)))
    return gain
