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
    present = ~np.isnan(picture.planes).any(axis=0)
    if len(picture.planes) > 1:
        values = _composite(picture.planes, present)
    else:
        values = picture.planes[0, ..., None] if picture.rgb is None else picture.rgb
        values = values if picture.dtype == np.uint8 else _stretch(values, present)
    shown = np.empty((*present.shape, 4), np.uint8)
    shown[..., :3] = np.nan_to_num(values)
    shown[..., 3] = present * np.uint8(255)
    return shown


def _composite(bands: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Show two bands as magenta and green, and more as the means of three runs of them."""
    runs = [bands[:1], bands[1:], bands[:1]] if len(bands) == 2 else np.array_split(bands, 3)
    return np.dstack([sum(_stretch(band, present) for band in run) / len(run) for run in runs])


def _stretch(values: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Spread all but the extreme values from 0 to 255."""
    sample = values[present][:: max(present.sum() // _MAX_SAMPLES**2, 1)].astype(float)
    low, high = np.percentile(sample, [0.1, 99.9])
    if low == high:
        low = sample.min()
        high = sample.max()
    return np.clip((values - low) * (255 / ((high - low) or 1)), 0, 255).round()


def label_colours(n_labels: int) -> np.ndarray:
    """Return RGB bytes for each label. A label's colour does not depend on how many there are."""
    colours = [tuple(bytes.fromhex(code)) for code in _FIRST_COLOURS.split()]
    for index in range(n_labels - len(colours)):
        hue, value = (0.76 + index * _GOLDEN_RATIO) % 1, (130, 235, 180)[index % 3]
        colours.append(tuple(map(round, colorsys.hsv_to_rgb(hue, 0.6, value))))
    return np.array(colours[:n_labels], np.uint8)


def overlay(
    image: Any, labels: np.ndarray, alpha: float = 0.4, colors: np.ndarray | None = None
) -> np.ndarray:
    """Tint an image by its labels and outline the segments. Label -1 is left as it is."""
    shown = for_display(image)
    if labels.shape != shown.shape[:2] or labels.dtype.kind not in "iu":
        raise ValueError(
            f"labels must be integers of the image's shape, {shown.shape[:2]}. Got "
            f"{labels.dtype} of shape {labels.shape}."
        )
    colors = label_colours(max(int(labels.max()) + 1, 1)) if colors is None else colors
    tint = colors[labels.clip(0)]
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
