"""Keeps a label image in register with its image, when that is cropped and rescaled."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def follow_image(labels: np.ndarray, preprocessor: Any) -> np.ndarray:
    """Crop ``(H, W)`` labels as an ImagePreprocessor would, and rescale them without blending."""
    labels = labels[preprocessor._window(*labels.shape)]
    return resize_map(labels, [max(round(side * preprocessor.scale), 1) for side in labels.shape])


def resize_map(values: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Resize the first two axes without blending. A map of this shape is returned as it is."""
    for axis, (side, new_side) in enumerate(zip(values.shape[:2], shape, strict=True)):
        if side != new_side:
            centers = (np.arange(new_side) + 0.5) * (side / new_side)
            values = values.take(centers.astype(int), axis)
    return values
