"""Keeps a label image in register with its image, when that is cropped and rescaled."""

from typing import Any

import numpy as np


def follow_image(labels: np.ndarray, preprocessor: Any) -> np.ndarray:
    """Crop ``(H, W)`` labels as an ImagePreprocessor would, and rescale them without blending."""
    labels = labels[preprocessor._window(*labels.shape)]
    for axis, side in enumerate(labels.shape):
        new_side = max(round(side * preprocessor.scale), 1)
        centers = (np.arange(new_side) + 0.5) * (side / new_side)
        labels = labels.take(centers.astype(int), axis)
    return labels
