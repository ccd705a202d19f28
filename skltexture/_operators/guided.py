"""Smoothing that stops at the edges of a guiding image."""

import numpy as np

from .counting import FeatureMap
from .filters import gaussian
from .lattices import resample


def guided_filter(
    planes: np.ndarray, guide: np.ndarray, sigma: float, eps: float, step: int = 1
) -> np.ndarray:
    """Fit each of ``(K, h, w)`` planes by a linear function of the guide, in Gaussian windows.

    An edge of the guide is kept where its variance in a window is well above ``eps``. If the
    planes have only every ``step``-th pixel of the guide, ``sigma`` is in their samples, and the
    result has the guide's size. This is K. He, J. Sun and X. Tang, "Guided image filtering",
    IEEE TPAMI, 2013.
    """

    def mean(plane: np.ndarray) -> np.ndarray:
        return gaussian(plane, sigma, 2.5, "reflect")

    coarse = np.ascontiguousarray(guide[::step, ::step])
    center = mean(coarse)
    precision = 1 / (np.maximum(mean(coarse * coarse) - center * center, 0) + np.float32(eps))
    filtered = np.empty((len(planes), *guide.shape), np.float32)
    for plane, result in zip(planes, filtered, strict=True):
        level = mean(plane)
        slope = (mean(plane * coarse) - center * level) * precision
        line = FeatureMap(np.array([mean(slope), mean(level - slope * center)]), step)
        slope, offset = resample(line, guide.shape, 1).values
        np.multiply(slope, guide, out=result)
        result += offset
    return filtered
