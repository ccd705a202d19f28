"""Evening out light that changes gradually across an image, in brightness or in color."""

from typing import NamedTuple

import numpy as np

from .._input.images import Picture
from .._input.units import black_level

_BLOCKS_PER_SIDE = 40
_SMALLEST_BLOCK = 3
_LAGS = (3, 7)  # In blocks. Nearer blocks more often share a phase, and farther ones show more.
_FEWEST_PAIRS = 1000
_N_STEPS = 8
# The field's deviation, in typical differences between blocks. Evenly lit micrographs give up to
# this much by chance, and the field is trusted in full a little above it.
CHANCE = 0.6
_MARGIN = 0.3
_MOST_WORSE = 1.5  # Light can cancel some of a layered image's own variance, but not much.
_STRONGEST = 1.5  # The logarithm of the largest correction.


class Light(NamedTuple):
    """Quadratic fields of light, as the coefficients of their logarithms. Zeros are even light."""

    black: float = 0.0
    brightness: np.ndarray = np.zeros(6)
    tints: np.ndarray = np.zeros((3, 6))  # What red, green and blue have besides.

    @property
    def has_cast(self) -> bool:
        """Whether the light's color changes across the image."""
        return bool(self.tints.any())

    @property
    def is_uneven(self) -> bool:
        """Whether its brightness or its color does."""
        return bool(self.brightness.any()) or self.has_cast


def measure_light(picture: Picture, chance: float = CHANCE) -> Light:
    """Fit the light to the differences between nearby blocks.

    Pairs that straddle a boundary are outliers, so a bright layer beside a dark one is no light.
    """
    _, height, width = picture.planes.shape
    sides = [max(length // _BLOCKS_PER_SIDE, _SMALLEST_BLOCK) for length in (height, width)]
    blocks = np.mean([_block_means(plane, sides) for plane in picture.planes], axis=0)
    if np.isnan(blocks).all():
        return Light()
    black = black_level(blocks)
    floor = 0.02 * (np.nanmean(blocks) - black) + 1e-300  # The logarithm of black is all noise.
    brightness = _fit_field(np.log(blocks - black + floor), chance)
    if picture.rgb is None:
        return Light(black, brightness)
    red, green, blue = (
        np.log(np.maximum(_block_means(channel, sides) - black, 0) + floor) + 0 * blocks
        for channel in np.moveaxis(picture.rgb, 2, 0)
    )
    chance *= 1.5  # Colored textures pass for a cast more easily than grey ones do for shading.
    tints = np.array(
        [_fit_field(red - green, chance), np.zeros(6), _fit_field(blue - green, chance)]
    )
    return Light(black, brightness, tints - [0.299, 0.587, 0.114] @ tints)  # Grey stays as it is.


def even_light(picture: Picture, chance: float = CHANCE) -> Picture:
    """Divide out the light. An evenly lit picture is returned as it is."""
    black, brightness, tints = light = measure_light(picture, chance)
    if not light.is_uneven:
        return picture
    rgb = picture.rgb
    if rgb is not None:
        rgb = np.dstack([_divide(rgb[..., at], brightness + tints[at], black) for at in range(3)])
    return picture._replace(planes=_divide(picture.planes, brightness, black), rgb=rgb)


def _block_means(plane: np.ndarray, sides: list[int]) -> np.ndarray:
    """Average the pixels that have data in each block. A block that is half empty gets NaN."""
    rows, columns = (length // side for length, side in zip(plane.shape, sides, strict=True))
    blocks = plane[: rows * sides[0], : columns * sides[1]].reshape(rows, sides[0], -1)

    def mean(values: np.ndarray) -> np.ndarray:
        down = values.mean(axis=-2, dtype=float)
        return down.reshape(*down.shape[:-1], columns, sides[1]).mean(axis=-1)

    means = mean(blocks)
    for row in np.flatnonzero(np.isnan(means).any(axis=1)):  # One at a time, to spare memory.
        cover = mean(blocks[row] == blocks[row])
        means[row] = mean(np.nan_to_num(blocks[row])) / np.where(cover > 0.5, cover, np.nan)
    return means


def _coordinates(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return a column of y and a row of x, each from -1 to 1 across the image."""
    y, x = ((2 * np.arange(length, dtype=np.float32) + 1) / length - 1 for length in shape[-2:])
    return y[:, None], x


def _fit_field(logs: np.ndarray, chance: float) -> np.ndarray:
    """Return the field's coefficients of 1, y, y^2, x, x^2 and xy, or zeros if there is none."""
    y, x = np.broadcast_arrays(*_coordinates(logs.shape))
    table = np.array([logs, y, y * y, x, x * x, x * y])
    pairs = np.hstack(
        [(table[:, lag:] - table[:, :-lag]).reshape(6, -1) for lag in _LAGS]
        + [(table[..., lag:] - table[..., :-lag]).reshape(6, -1) for lag in _LAGS]
    )
    pairs = pairs[:, ~np.isnan(pairs[0])]
    if pairs.shape[1] < _FEWEST_PAIRS:
        return np.zeros(6)

    steps = pairs[0]
    terms = pairs[1:]
    counted = table[1:, ~np.isnan(logs)]
    coefficients = np.zeros(5)
    for step in range(_N_STEPS):
        errors = np.abs(steps - coefficients @ terms)
        typical = np.partition(errors, len(errors) // 2)[len(errors) // 2] + 1e-12
        weighted = terms * np.square(1 / (1 + np.square(errors / typical)))  # Geman and McClure's.
        coefficients = np.linalg.solve(weighted @ terms.T + 1e-3 * np.eye(5), weighted @ steps)
        field = coefficients @ counted
        if step > 1 and field.std() < chance * typical / 2:
            break
    known = logs[~np.isnan(logs)]
    if np.var(known - field) > _MOST_WORSE * known.var():  # Stripes that beat against the blocks.
        return np.zeros(6)
    trust = np.interp(field.std() / typical, [chance, chance + _MARGIN], [0, 1])
    return trust * np.append(-field.mean(), coefficients)


def _divide(planes: np.ndarray, coefficients: np.ndarray, black: float) -> np.ndarray:
    """Divide planes, measured from ``black``, by the exponential of a field."""
    real = np.result_type(planes.dtype, np.float32)
    y, x = (axis.astype(real) for axis in _coordinates(planes.shape))
    constant, down, down_squared, across, across_squared, mixed = (-coefficients).tolist()
    gains = (mixed * y + across + across_squared * x) * x
    gains += constant + (down + down_squared * y) * y
    np.exp(gains.clip(-_STRONGEST, _STRONGEST, out=gains), out=gains)
    even = np.subtract(planes, black, dtype=real)
    even *= gains
    even += black
    return even
