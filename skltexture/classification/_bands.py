"""Finding the few bands, or pairs of bands, in which classes differ.

Bands share the distance between images equally, so one that matters is drowned among twenty that
do not. Those that vary far more between classes than within them get a share of their own.
"""

import numpy as np
from scipy.special import chdtri

from .._columns import Column, Role
from .._operators.gaussians import group_means
from ._scaling import column_moments
from ._training import Training

_SHARE = 6  # Of the squared distance, for all that stand out. The blocks together have about 7.
_FALSE_ALARMS = 0.03  # How often chance alone makes any band stand out.
_MAX_INDEPENDENT = 24  # A band's columns are correlated, so no more than this count as evidence.
_PRIOR = 4  # Degrees of freedom that each band's variance borrows from the others'.


def band_gains(
    training: Training, table: np.ndarray, columns: list[Column], gains: np.ndarray
) -> np.ndarray:
    """Return a factor on each column's gain."""
    # A unit is a band's texture or level, or a pair's.
    numbers: dict[tuple[tuple[int, ...], bool], int] = {}
    keys = ((column.planes, column.role is Role.SPECTRUM) for column in columns)
    unit = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    is_band = np.array([bool(planes) for planes, _ in numbers])
    if is_band.sum() < 2:
        return np.ones(len(columns))
    # Images of one group are no independent evidence.
    pairs = np.column_stack([training.classes, training.groups])
    samples, sample = np.unique(pairs, axis=0, return_inverse=True)
    classes = samples[:, 0]
    rows = group_means(table[: len(sample)], sample) * gains
    centers = group_means(rows, classes)[classes]
    n_classes = classes.max() + 1
    if len(rows) == n_classes:
        return np.ones(len(columns))
    within = np.bincount(unit, ((rows - centers) ** 2).sum(axis=0))
    between = np.bincount(unit, len(rows) * centers.var(axis=0)) / (n_classes - 1)

    freedom = len(rows) - n_classes
    sizes = np.bincount(unit)
    excess = np.zeros(len(numbers))
    for size in np.unique(sizes):  # Units of one size are of one kind.
        alike = (sizes == size) & is_band
        if alike.any():
            usual = np.median(within[alike]) / freedom
            variances = (within[alike] + _PRIOR * usual) / (freedom + _PRIOR)
            # Without a real difference the ratio of variances is chi-square over its degrees of
            # freedom. This is its upper quantile, with Bonferroni's correction.
            degrees = min(size, _MAX_INDEPENDENT)
            chance = chdtri(degrees, _FALSE_ALARMS / len(numbers)) / degrees
            excess[alike] = 1 - chance * variances / (between[alike] + 1e-30)
    excess = excess.clip(0) * (between > 1e-12)
    variances = column_moments(table, np.ones(len(table)))[1] * gains**2
    shares = _SHARE * excess / max(excess.sum(), 1)
    return np.sqrt(1 + shares / (np.bincount(unit, variances) + 1e-30))[unit]
