"""What training images look like, so that no finder takes a learnt class for a frame or a mark.

The finders remove flat things, so a look is only a grey level and the grain of the pixels there.
"""

from typing import NamedTuple

import numpy as np

from .._input.images import Picture
from .._input.units import WHITES
from .._operators.sampling import sample_pixels
from .levels import Region, measure_levels

_N_LOOKS = 384  # Of an image. A class needs about two of these shares of it to be known.
_PIXELS_PER_LOOK = 16
_N_STEPS = 16  # Levels are alike within one of so many steps of an image's usual range.
_MOST_SEEN = 2**22  # Of a larger image, a region's look is taken from every few rows and columns.


class Look(NamedTuple):
    """A region's commonest grey level, and the usual step between neighbors at that level."""

    level: float
    grain: float


def learn_looks(picture: Picture, labelled: np.ndarray | None = None) -> np.ndarray:
    """Return ``(n, 4)``: levels, their grain, the tolerance on both, and the picture's median.

    If some pixels are ``labelled``, the looks are theirs alone.
    """
    grey = picture.grey
    known = grey if labelled is None else np.where(labelled, grey, np.nan)
    if np.isnan(known).all():
        return np.zeros((0, 4), np.float32)
    usual = measure_levels(grey)
    values, steps = _values_and_steps(grey, *sample_pixels(known, _N_LOOKS * _PIXELS_PER_LOOK))
    groups = np.argsort(values)[len(values) % _PIXELS_PER_LOOK :].reshape(-1, _PIXELS_PER_LOOK)
    looks = np.empty((len(groups), 4), np.float32)
    looks[:, 0] = values[groups[:, _PIXELS_PER_LOOK // 2]]
    looks[:, 1] = np.sort(steps[groups])[:, _PIXELS_PER_LOOK // 2]
    looks[:, 2:] = (usual.high - usual.low) / _N_STEPS, usual.median
    return looks


def look_of(grey: np.ndarray, region: Region) -> Look:
    """Measure a region, most of which may be text, a halo or a margin of the surface."""
    every = 1 + int((grey.size / _MOST_SEEN) ** 0.5)
    rows, columns = np.nonzero(region.mask(grey.shape)[::every, ::every])
    some = slice(None, None, 1 + len(rows) // 2048)
    values, steps = _values_and_steps(grey, every * rows[some], every * columns[some])
    ordered = np.sort(values[values == values])
    if not len(ordered):
        return Look(np.nan, np.nan)
    # The narrowest range that holds an eighth of the values.
    count = len(ordered) // 8
    start = (ordered[count:] - ordered[: len(ordered) - count]).argmin()
    is_near = (ordered[start] <= values) & (values <= ordered[start + count])
    return Look(ordered[start + count // 2], np.sort(steps[is_near])[is_near.sum() // 2])


def is_known(look: Look, median: float, looks: np.ndarray) -> bool:
    """Say whether a look is among the learnt ones, in a picture that has this median.

    The picture is tried at each training image's exposure, and at the nearest bit depth to that.
    """
    levels, grains, tolerances, medians = looks.T.astype(float)
    ratios = abs(medians / median) if median else np.ones(len(looks))
    depths = np.divide.outer(WHITES, WHITES).ravel()
    gaps = np.maximum(ratios[:, None] / depths, depths / np.maximum(ratios[:, None], 1e-30))
    gains = np.array([ratios, depths[gaps.argmin(axis=1)]])
    is_as_flat = grains <= 2 * gains * look.grain + tolerances / (2 * _N_STEPS)
    return bool((is_as_flat & (abs(gains * look.level - levels) <= tolerances)).any())


def is_colored_all_over(picture: Picture) -> bool:
    """Say whether under a tenth of a picture is grey. Black and white do not count."""
    if picture.rgb is None:
        return False
    red, green, blue = picture.rgb[sample_pixels(picture.planes[0], 1024)].T
    is_grey = (red == green) & (green == blue) & (green.min() < green) & (green < green.max())
    return bool(10 * is_grey.sum() < len(is_grey) and (red != blue).any())


def _values_and_steps(grey: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return pixels, and their mean step to the one above and to the one on the left."""
    values = grey[rows, columns].astype(float)
    neighbors = grey[abs(rows - 1) % len(grey), columns], grey[rows, abs(columns - 1) % len(grey.T)]
    return np.array([values, abs(values - neighbors).mean(axis=0)])
