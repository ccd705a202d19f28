"""Colour statistics that ignore exposure, and are all zero for a grey image."""

import numpy as np

from ..._input.images import Picture
from ..._input.units import black_level
from ..._operators.color import has_color, opponent_colors
from ..._operators.filters import gaussian
from ..._operators.holes import bounding_box, fill_holes
from ..._operators.jit import kernel
from ..._operators.pyramid import counted_octaves, halve

N_BINS = 9  # Per axis of chroma. Grey is in the middle.
MOMENTS = ("red_spread", "yellow_spread", "red_yellow", "red_light", "yellow_light")
_GAINS = np.array([0.3, 0.3, 0.5, 0.5, 0.5])
_N_OCTAVES = 2
_DARK = 0.1  # Added before logarithms, in mean brightnesses, since shadows have no hue to speak of.
_FAINT = 0.003  # A spread of log chroma that rounding to 8 bits alone would cause.
_NEUTRAL = np.float32(0.02)  # Chroma is square-rooted above this.


def color_parts(picture: Picture) -> dict[str, np.ndarray]:
    """Return the histogram of chroma, and its moments, as departures from those of grey."""
    histogram, means = np.zeros((N_BINS + 1, N_BINS + 1)), np.zeros(2)
    moments = np.zeros((1 + _N_OCTAVES, len(MOMENTS)))
    if picture.rgb is not None and has_color(picture):
        has_data = ~np.isnan(picture.planes[0]) if picture.has_holes else None
        planes, masks = _opponent_planes(picture.rgb, has_data)
        pixels = _counted(planes, masks[0])
        _count_chroma(pixels[0], pixels[1], histogram)
        histogram = (histogram / pixels.shape[1]) ** 0.4
        histogram[N_BINS // 2, N_BINS // 2] -= 1
        means, moments[0] = pixels[:2].mean(axis=1, dtype=np.float64), _moments(pixels)
        for octave, mask in enumerate(masks, start=1):
            smooth = np.array([gaussian(plane, 1.0, 3) for plane in planes])
            moments[octave] = _moments(_counted(planes - smooth, mask))
            planes = smooth[:, ::2, ::2]
    return {"hue": histogram[:-1, :-1], "color": np.append(1.5 * means, _GAINS * moments)}


def color_names() -> dict[str, list[str]]:
    """Name the values of `color_parts`."""
    levels = ["overall"] + [f"octave{octave + 1}" for octave in range(_N_OCTAVES)]
    return {
        "hue": ["red{}_yellow{}".format(*index) for index in np.ndindex(N_BINS, N_BINS)],
        "color": ["red", "yellow"] + [f"{level}_{name}" for level in levels for name in MOMENTS],
    }


def _opponent_planes(
    rgb: np.ndarray, has_data: np.ndarray | None
) -> tuple[np.ndarray, list[np.ndarray | None]]:
    """Return red / green, yellow / blue and lightness as logarithms, and each octave's mask.

    They are at half size, which is all the colour that most cameras and JPEG files record.
    """
    channels = np.moveaxis(rgb, 2, 0).astype(np.result_type(rgb, np.float32), order="C")
    if has_data is not None:
        channels[:, ~has_data] = np.nan
        box = bounding_box(has_data)
        channels, has_data = channels[:, *box], has_data[box]
    channels -= black_level(channels)
    channels /= np.fmax.reduce(channels, axis=None) or 1
    halves = np.array([halve(fill_holes(channel)) for channel in channels])
    masks = counted_octaves(has_data, 1 + _N_OCTAVES)[1:]
    brightness = max(float(_counted(halves, masks[0]).mean()), 1e-30)
    red, green, blue = np.log(halves / brightness + _DARK)
    lightness = 0.3 * red + 0.6 * green + 0.1 * blue
    return np.array([*opponent_colors(red, green, blue), lightness]), masks


def _counted(planes: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    return planes.reshape(3, -1) if mask is None else np.ascontiguousarray(planes[:, mask])


def _moments(pixels: np.ndarray) -> np.ndarray:
    """Return the log spreads of chroma, and correlations that fade as the spreads do."""
    covariance = np.cov(pixels, bias=True)
    spreads = np.sqrt(covariance.diagonal().clip(0) + _FAINT**2)
    correlations = (covariance / spreads / spreads[:, None])[(1, 2, 2), (0, 0, 1)]
    return np.concatenate([np.log(spreads[:2] / _FAINT), correlations])


@kernel
def _count_chroma(reds: np.ndarray, yellows: np.ndarray, histogram: np.ndarray) -> None:
    """Share each pixel among its four nearest bins. The last row and column get nothing."""
    middle = (N_BINS - 1) / 2
    for x in range(len(reds)):
        red, yellow = reds[x], yellows[x]
        gain = 3.5 / np.sqrt(np.sqrt(red * red + yellow * yellow) + _NEUTRAL)
        down = min(max(middle + gain * red, 0), 2 * middle)
        across = min(max(middle + gain * yellow, 0), 2 * middle)
        row, column = int(down), int(across)
        down, across = down - row, across - column
        histogram[row, column] += (1 - down) * (1 - across)
        histogram[row, column + 1] += (1 - down) * across
        histogram[row + 1, column] += down * (1 - across)
        histogram[row + 1, column + 1] += down * across
