"""Telling a camera's offset from a brighter exposure, by the training images' grey levels.

Texture is measured against the brightness, so an offset makes it look faint. One image cannot say
whether it is faint or offset. But a gain that raises the level raises the spread with it.
"""

from typing import NamedTuple

import numpy as np

from .._input.images import Picture
from .._running.stream import Stream
from .._stored import record
from .exposure import Exposure, expose
from .levels import measure_levels

_GAP = 1.5  # The factor by which an image must lie clear of the others to be offset from them.
# These two told offsets of 200 and 1000 from gains of 4 and 16 best, on NEU and KTH-TIPS2-a.
_LEANING = 0.2
_SPREAD_WEIGHT = 0.15


@record
class UsualLevels(NamedTuple):
    """The training images' grey levels."""

    lowest: float  # The 2nd percentile of the darkest.
    dim: float  # This and the next three are quantiles of the images' medians.
    typical: float
    bright: float
    brightest: float
    white: float
    spread: float


def without_offset(picture: Picture, above: float, median: float) -> Picture:
    """If a picture's median is ``above`` a level, take off the offset that makes it ``median``."""
    levels = [measure_levels(plane) for plane in picture.planes]
    own = float(np.mean([level.median for level in levels]))
    if not own > above:
        return picture
    darkest = min(level.low - level.spread / 4 for level in levels)
    lowered = expose(picture, Exposure(offset=-min(own - median, darkest)))
    return lowered._replace(dtype=picture.planes.dtype)


def grey_levels(images: Stream) -> np.ndarray:
    """Return each image's `Levels` up to the spread, and then the gap between its grey levels."""
    return np.array(images.map(_grey_levels))


def _grey_levels(picture: Picture) -> list[float]:
    _, height, width = picture.planes.shape
    if min(height, width) < 2:
        return [np.nan] * 5
    # The middle is clear of any frame.
    middle = slice(height // 4, height - height // 4), slice(width // 4, width - width // 4)
    planes = picture.planes if picture.has_holes else picture.planes[:, *middle]
    stored = planes[0] if picture.rgb is None else picture.rgb[*middle, 1]
    values = np.unique(stored[:: 1 + len(stored) // 32, :: 1 + stored.shape[1] // 32])
    gap = np.fmin.reduce(np.diff(values.astype(float)), initial=np.inf)
    return [*np.mean([measure_levels(plane)[:4] for plane in planes], axis=0), gap]


def usual_levels(levels: np.ndarray) -> tuple[UsualLevels, float]:
    """Sum up the training images' levels, and return the median past which they are offset.

    That is infinite, unless some of them lie far above the others with no more spread.
    """
    is_known = ~np.isnan(levels[:, 1])
    levels = levels[is_known] if is_known.any() else np.zeros((1, 5))
    levels = levels[np.argsort(levels[:, 1])]
    lows, medians, highs, spreads, _ = levels.T
    raised_from = np.inf
    for start in np.flatnonzero(lows[1:] > _GAP * np.maximum.accumulate(highs)[:-1]) + 1:
        white = _white(highs[:start].max())
        is_apart = lows[start:].min() > white >= (highs[start:].max() - lows[start:].min()) / _GAP
        gain = np.median(medians[start:]) / max(np.median(medians[:start]), 1e-30)
        if is_apart and np.median(spreads[start:]) < np.sqrt(gain) * np.median(spreads[:start]):
            raised_from = white
            lows, medians, highs, spreads, _ = levels[:start].T
            break
    quantiles = np.quantile(medians, [0.15, 0.5, 0.85, 1]).tolist()
    usual = UsualLevels._make([lows.min(), *quantiles, _white(highs.max()), np.median(spreads)])
    return usual, float(raised_from)


def offset_odds(levels: np.ndarray, usual: UsualLevels) -> np.ndarray:
    """Return what the levels add to the familiarity of each image without an offset.

    It is -inf unless an image lies outside the training images' range, and would fit inside.
    """
    lows, medians, highs, spreads, gaps = levels.T
    is_raised = (highs > usual.white) & (medians > usual.brightest)
    is_lowered = (_GAP * highs < usual.lowest) | ((lows < 0) & (usual.lowest >= 0))
    fits = (spreads > usual.spread / 20) & (highs - lows <= usual.white)
    fits &= gaps <= _GAP * usual.white / 255  # A gain would have spread the grey levels apart.
    with np.errstate(divide="ignore", invalid="ignore"):
        if_offset = np.log(spreads / usual.spread)
        if_gain = if_offset - np.log(abs(medians / usual.typical))
        odds = _LEANING + _SPREAD_WEIGHT * (if_gain**2 - if_offset**2)
    return np.where(fits & (is_raised | is_lowered), np.nan_to_num(odds, nan=0, posinf=0), -np.inf)


def _white(highest: float) -> float:
    """Return 1, or the top of the fewest bits from 8 up that hold a value."""
    return 1.0 if highest <= 1 else max(float(2 ** np.ceil(np.log2(highest + 1)) - 1), 255.0)
