"""Images and segmentations as 8-bit colours, for plots and for the files that commands write."""

import colorsys
from types import ModuleType
from typing import Any

import numpy as np

from .._input.images import as_picture

# Okabe and Ito's colours, which most colour-blind readers tell apart.
_FIRST_COLORS = "0072b2 e69f00 009e73 cc79a7 f0e442 56b4e9 d55e00"
_GOLDEN_RATIO = (5**0.5 - 1) / 2
_MAX_SAMPLES = 512  # Per side, for choosing the contrast.
_STRIP_PIXELS = 2**16


def for_display(image: Any) -> np.ndarray:
    """Return an image as RGBA bytes. Deeper data is stretched, since it is often dim.

    Two bands are shown as magenta and green, and more as the means of three runs of them.
    """
    picture = as_picture(image)
    present = np.ones(picture.planes.shape[1:], bool)
    for plane in picture.planes if picture.has_holes else ():
        present &= ~np.isnan(plane)
    shown = np.empty((*present.shape, 4), np.uint8)
    np.multiply(present, np.uint8(255), out=shown[..., 3])
    if len(picture.planes) == 1:
        values = picture.planes[0, ..., None] if picture.rgb is None else picture.rgb
        _as_bytes(values, present, shown[..., :3], stretch=picture.dtype != np.uint8)
        return shown
    bands = picture.planes
    runs = [bands[:1], bands[1:], bands[:1]] if len(bands) == 2 else np.array_split(bands, 3)
    for channel, run in enumerate(runs):
        total = sum(_as_bytes(band, present, np.empty(band.shape, np.uint32)) for band in run)
        shown[..., channel] = total // len(run)
    return shown


def _as_bytes(
    values: np.ndarray, present: np.ndarray, result: np.ndarray, *, stretch: bool = True
) -> np.ndarray:
    """Fill in ``result``, with all but the extreme values spread from 0 to 255 or as they are."""
    low, high = _range(values, present) if stretch else (0, 255)
    for rows in _strips(present.shape):
        levels = (values[rows] - np.float64(low)) * (255 / ((high - low) or 1))
        result[rows] = np.fmin(np.fmax(levels + 0.5, 0), 255)  # NaN becomes 0.
    return result


def _range(values: np.ndarray, present: np.ndarray) -> tuple[float, float]:
    step = max(int(np.count_nonzero(present) ** 0.5) // _MAX_SAMPLES, 1)
    step = step if present[::step, ::step].any() else 1
    sample = values[::step, ::step][present[::step, ::step]].astype(float)
    low, high = np.percentile(sample, [0.1, 99.9])
    return (low, high) if low < high else (sample.min(), sample.max())


def _strips(shape: tuple[int, ...]) -> list[slice]:
    """Divide the rows, so that a huge image needs no huge floats."""
    n_rows = max(_STRIP_PIXELS // shape[1], 1)
    return [slice(top, top + n_rows) for top in range(0, shape[0], n_rows)]


def label_colors(n_labels: int) -> np.ndarray:
    """Return RGB bytes for each label. A label's colour does not depend on how many there are."""
    colors = [tuple(bytes.fromhex(code)) for code in _FIRST_COLORS.split()]
    for index in range(n_labels - len(colors)):
        hue, value = (0.76 + index * _GOLDEN_RATIO) % 1, (130, 235, 180)[index % 3]
        colors.append(tuple(map(round, colorsys.hsv_to_rgb(hue, 0.6, value))))
    return np.array(colors[:n_labels], np.uint8)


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
    colors = label_colors(max(int(labels.max()) + 1, 1)) if colors is None else colors
    for rows in _strips(labels.shape):
        if (labels[rows] >= 0).any():
            weight = np.where(_edges(labels, rows), np.float32(1), np.float32(alpha)) * (
                labels[rows] >= 0
            )
            tint = colors.take(labels[rows], axis=0, mode="clip")
            for channel in range(3):
                plane = shown[rows, :, channel]
                plane[...] = plane * (1 - weight) + tint[..., channel] * weight + 0.5
    return shown


def _edges(labels: np.ndarray, rows: slice) -> np.ndarray:
    """Say which pixels of some rows have another label above, below or beside them."""
    top = max(rows.start - 1, 0)
    part = labels[top : rows.stop + 1]
    is_edge = np.zeros(part.shape, bool)
    for values, edges in (part, is_edge), (part.T, is_edge.T):
        differs = values[1:] != values[:-1]
        edges[1:] |= differs
        edges[:-1] |= differs
    return is_edge[rows.start - top : rows.stop - top]


def pyplot() -> ModuleType:
    """Import matplotlib, which is optional."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "Pictures need matplotlib. Install it with: pip install 'skltexture[plot]'"
        ) from error
    return pyplot
