"""Transparency and the other ways to say "no data", and how alpha is told from one more band."""

import math

import numpy as np

from .shapes import has_channels

_WHITES = (1, 255, 65535)
_ROUNDING = 0.02  # Resampling and editors leave opaque pixels a little off white.
# Noise blurred by 2 pixels has a peak or a pit at 2% of its pixels, and a soft edge has none.
_MIN_SHARE_OF_PEAKS = 0.002
# A disc 40 pixels wide whose edge is blurred by 3 pixels has 5 soft pixels to an opaque one.
_MAX_SOFT_PER_OPAQUE = 8
_MAX_TURNS = 2  # From rising to falling or back, along a line through a vignette.
_LINES_SAMPLED = 64


def has_alpha(shape: tuple[int, ...]) -> bool:
    """Say whether a shape is ``(H, W, 2)`` or ``(H, W, 4)``."""
    return has_channels(shape) and shape[2] in (2, 4)


def check_alpha(array: np.ndarray) -> None:
    """Refuse an ``(H, W, 2)`` or ``(H, W, 4)`` array whose last channel may be a band."""
    if not _is_like_alpha(np.ascontiguousarray(np.asarray(array)[..., -1])):
        raise ValueError(
            f"The last of its {array.shape[2]} channels does not look like alpha. If the channels "
            "are bands, pass numpy.moveaxis(image, -1, 0). If it is alpha, turn it on or off with "
            "image[..., -1] = image[..., -1] > 0."
        )


def check_what_is_hidden(array: np.ndarray) -> None:
    """Refuse a TIFF whose alpha hides most of a scene, since a sparse band would do the same."""
    shown = array[..., -1] != 0
    if shown.all() or 4 * np.logical_and.reduce(_center_and_sides(shown)).sum() >= shown.size:
        return
    hidden = np.nan_to_num(array[~shown])
    if (hidden != hidden[0]).any():  # Around a cut-out, there is one flat color.
        raise ValueError(
            f"as alpha, its last sample would hide {1 - shown.mean():.0%} of the pixels. If it is "
            "a band, save the file with extrasamples=['unspecified'] in tifffile, or ALPHA=NO in "
            "GDAL. If it is alpha, save it as a PNG, or pass the array tifffile.imread(path)."
        )


def is_band(channel: np.ndarray) -> bool:
    """Say whether a channel that a file calls alpha is a measurement: no edge, fade or vignette."""
    channel = np.ascontiguousarray(channel)
    if _is_like_alpha(channel):
        return False
    for plane in channel, channel.T:
        lines = plane[:: max(len(plane) // _LINES_SAMPLED, 1)].astype(float)
        slopes = np.sign(np.nan_to_num(np.diff(lines)))
        if np.count_nonzero(np.diff(slopes[slopes != 0])) > _MAX_TURNS * len(lines):
            return True
    return False


def _is_like_alpha(channel: np.ndarray) -> bool:
    """Say whether a channel is constant, or is 0 or white but for soft edges between the two."""
    if channel.min() == channel.max():
        return True
    opaque, soft = _opaque_and_soft(channel)
    if not (opaque.any() and soft.any()):
        return bool(opaque.any())
    n_inside = np.count_nonzero(np.logical_and.reduce(_center_and_sides(opaque)))
    if np.count_nonzero(soft) > _MAX_SOFT_PER_OPAQUE * n_inside:
        return False
    center, *sides = _center_and_sides(channel)
    peaks = np.logical_and.reduce([center > side for side in sides])
    pits = np.logical_and.reduce([center < side for side in sides])
    n_peaks = np.count_nonzero((peaks | pits) & soft[1:-1, 1:-1])
    return bool(n_peaks <= _MIN_SHARE_OF_PEAKS * np.count_nonzero(channel))


def with_hard_alpha(array: np.ndarray) -> np.ndarray:
    """Make soft pixels opaque, so that the image and any part of it pass `check_alpha`."""
    channel = np.ascontiguousarray(np.asarray(array)[..., -1])
    if channel.min() == channel.max() or not _opaque_and_soft(channel)[1].any():
        return array
    array = array.copy()
    np.asarray(array)[..., -1] = (channel != 0) * (255 if array.dtype == np.uint8 else 1)
    return array


def hidden_pixels(array: np.ndarray) -> np.ndarray | None:
    """Return where an image is masked or fully transparent, or None if that is nowhere.

    The result has the array's shape, less any color channels.
    """
    hidden = np.ma.getmaskarray(array) if np.ma.is_masked(array) else None
    if hidden is not None and has_channels(array.shape):
        hidden = np.logical_or.reduce(hidden, axis=2)
    if has_alpha(array.shape) and not np.asarray(array)[..., -1].all():
        transparent = np.asarray(array)[..., -1] == 0
        hidden = transparent if hidden is None else hidden | transparent
    return hidden


def missing_pixels(array: np.ndarray) -> np.ndarray:
    """Return where any channel or band is masked, fully transparent or NaN, as ``(H, W)``."""
    values = np.asarray(array)
    in_channels = has_channels(array.shape)
    shape = array.shape[:2] if in_channels else array.shape
    hidden = hidden_pixels(array)
    missing = np.zeros(shape, bool) if hidden is None else hidden
    if values.dtype.kind == "f":
        missing = missing | (np.isnan(values).any(axis=2) if in_channels else np.isnan(values))
    return np.logical_or.reduce(missing, axis=tuple(range(missing.ndim - 2)))


def _opaque_and_soft(channel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where a channel is white, and where it is neither that nor 0."""
    top = float(np.fmax.reduce(channel, axis=None))
    is_white = any(abs(top - white) <= _ROUNDING * white for white in _WHITES)
    floor = (1 - _ROUNDING) * top
    if not is_white:
        opaque = np.zeros(channel.shape, bool)
    else:  # Integers are compared with a float several times as slowly.
        opaque = channel >= (floor if channel.dtype.kind == "f" else math.ceil(floor))
    return opaque, ~opaque & (channel != 0) & (channel == channel)


def _center_and_sides(plane: np.ndarray) -> list[np.ndarray]:
    return [plane[1:-1, 1:-1], plane[:-2, 1:-1], plane[2:, 1:-1], plane[1:-1, :-2], plane[1:-1, 2:]]
