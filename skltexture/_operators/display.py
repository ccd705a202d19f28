"""Images and segmentations as 8-bit colours, for plots and for the files that commands write."""

import colorsys
from types import ModuleType
from typing import Any

import numpy as np
from skimage.segmentation import find_boundaries

from .._input.images import as_picture

# Okabe and Ito's colours, which most colour-blind readers tell apart.
_FIRST_COLOURS = "0072b2 e69f00 009e73 cc79a7 f0e442 56b4e9 d55e00"
_GOLDEN_RATIO = (5**0.5 - 1) / 2
_MAX_SAMPLES = 512  # Per side, for choosing the contrast.


def for_display(image: Any) -> np.ndarray:
    """Return an image as RGBA bytes. Deeper data is stretched, since it is often dim."""
    picture = as_picture(image)
    grey = picture.only_plane()
    present = ~np.isnan(grey)
    values = grey[..., None] if picture.rgb is None else picture.rgb
    if picture.dtype != np.uint8:
        sample = values[present][:: max(present.sum() // _MAX_SAMPLES**2, 1)].astype(float)
        low, high = np.percentile(sample, [0.1, 99.9])
        low, high = (low, high) if low < high else (sample.min(), sample.max())
        values = np.clip((values - low) * (255 / ((high - low) or 1)), 0, 255).round()
    shown = np.empty((*grey.shape, 4), np.uint8)
    shown[..., :3] = np.nan_to_num(values)
    shown[..., 3] = present * np.uint8(255)
    return shown


def label_colours(n_labels: int) -> np.ndarray:
    """Return RGB bytes for each label. A label's colour does not depend on how many there are."""
    colours = [tuple(bytes.fromhex(code)) for code in _FIRST_COLOURS.split()]
    for index in range(n_labels - len(colours)):
        hue, value = (0.76 + index * _GOLDEN_RATIO) % 1, (130, 235, 180)[index % 3]
        colours.append(tuple(map(round, colorsys.hsv_to_rgb(hue, 0.6, value))))
    return np.array(colours[:n_labels], np.uint8)


def overlay(image: Any, labels: np.ndarray, alpha: float = 0.4) -> np.ndarray:
    """Tint an image by its labels and outline the segments. Label -1 is left as it is."""
    shown = for_display(image)
    if labels.shape != shown.shape[:2] or labels.dtype.kind not in "iu":
        raise ValueError(
            f"labels must be integers of the image's shape, {shown.shape[:2]}. Got "
            f"{labels.dtype} of shape {labels.shape}."
        )
    tint = label_colours(max(int(labels.max()) + 1, 1))[labels.clip(0)]
    weight = np.where(find_boundaries(labels), np.float32(1), np.float32(alpha)) * (labels >= 0)
    shown[..., :3] = shown[..., :3] * (1 - weight[..., None]) + tint * weight[..., None] + 0.5
    return shown


def pyplot() -> ModuleType:
    """Import matplotlib, which is optional."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "Pictures need matplotlib. Install it with: pip install 'skltexture[plot]'"
        ) from error
    return pyplot
