"""Smoothing that stops at the edges of a guiding image."""

import numpy as np

from .filters import gaussian


def guided_filter(planes: np.ndarray, guide: np.ndarray, sigma: float, eps: float) -> np.ndarray:
    """Fit each of ``(K, H, W)`` planes by a linear function of the guide, in Gaussian windows.

    An edge of the guide is kept where its variance in a window is well above ``eps``. This is
    K. He, J. Sun and X. Tang, "Guided image filtering", IEEE TPAMI, 2013.
    """

    def mean(plane: np.ndarray) -> np.ndarray:
        return gaussian(plane, sigma, 2.5, "reflect")

    center = mean(guide)
    precision = 1 / (np.maximum(mean(guide * guide) - center * center, 0) + np.float32(eps))
    filtered = np.empty(planes.shape, np.float32)
    for plane, result in zip(planes, filtered, strict=True):
        level = mean(plane)
        slope = mean(plane * guide)
        slope -= center * level
        slope *= precision
        level -= slope * center
        np.multiply(mean(slope), guide, out=result)
        result += mean(level)
    return filtered
