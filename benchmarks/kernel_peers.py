"""The core jobs as a capable user would write them without this library."""

import cv2
import numpy as np
from pysdkit import FAEMD2D
from skimage.feature import local_binary_pattern
from sklearn.metrics.pairwise import additive_chi2_kernel

from tests.plain.decomposition import scipy_bemd

__all__ = ["fast_adaptive_bemd", "lbp_histogram", "nearest_labels", "patterns", "scipy_bemd"]

cv2.setNumThreads(1)


def fast_adaptive_bemd(image):
    return FAEMD2D(max_imfs=3).fit_transform(image.astype(float))


def lbp_histogram(image, n_points, radius):
    codes = local_binary_pattern(image, n_points, radius, "nri_uniform")
    inner = codes[radius:-radius, radius:-radius].astype(np.intp).ravel()
    return np.bincount(inner, minlength=n_points * (n_points - 1) + 3) / inner.size


def patterns(image, templates):
    """Return the sorted pattern histogram. ``templates`` are float32."""
    grey = image.astype(np.float32)
    labels = np.argmax([cv2.filter2D(grey, -1, template) for template in templates], axis=0)
    return np.sort(np.bincount(labels.ravel(), minlength=len(templates)))[::-1] / labels.size


def nearest_labels(rows, labels, queries):
    return labels[additive_chi2_kernel(queries, rows).argmax(axis=1)]
