"""Transparency and the other ways to say "no data", and how alpha is told from one more band."""

import numpy as np

from .shapes import has_channels

_WHITES = (1, 255, 65535)
# Noise blurred by 2 pixels has a peak or a pit at 2% of its pixels, and a soft edge has none.
_MIN_SHARE_OF_PEAKS = 0.002
# A disc 40 pixels wide whose edge is blurred by 3 pixels has 5 soft pixels to an opaque one.
_MAX_SOFT_PER_OPAQUE = 8


def has_alpha(shape: tuple[int, ...]) -> bool:
    """Say whether a shape is ``(H, W, 2)`` or ``(H, W, 4)``."""
    return has_channels(shape) and shape[2] in (2, 4)


def is_textured(channel: np.ndarray) -> bool:
    """Say whether a channel rises and falls like a measurement, as no alpha channel does."""
    soft = _soft_pixels(channel)
    if not soft.any():
        return False
    center = channel[1:-1, 1:-1]
    sides = channel[:-2, 1:-1], channel[2:, 1:-1], channel[1:-1, :-2], channel[1:-1, 2:]
    peaks = np.logical_and.reduce([center > side for side in sides])
    pits = np.logical_and.reduce([center < side for side in sides])
    n_peaks = np.count_nonzero((peaks | pits) & soft[1:-1, 1:-1])
    n_visible = np.count_nonzero(channel)
    return bool(n_peaks > _MIN_SHARE_OF_PEAKS * n_visible)


def check_alpha(array: np.ndarray) -> None:
    """Refuse an ``(H, W, 2)`` or ``(H, W, 4)`` array whose last channel may be a band.

    Alpha is on or off, but for soft edges between the two.
    """
    channel = np.asarray(array)[..., -1]
    n_soft = np.count_nonzero(_soft_pixels(channel))
    if not n_soft:
        return
    top = np.fmax.reduce(channel, axis=None)
    is_mostly_hard = n_soft <= _MAX_SOFT_PER_OPAQUE * np.count_nonzero(channel == top)
    if not (float(top) in _WHITES and is_mostly_hard) or is_textured(channel):
        raise ValueError(
            f"The last of its {array.shape[2]} channels does not look like alpha. If the channels "
            "are bands, pass numpy.moveaxis(image, -1, 0). If it is alpha, turn it on or off with "
            "image[..., -1] = image[..., -1] > 0."
        )


def with_hard_alpha(array: np.ndarray) -> np.ndarray:
    """Make soft pixels opaque, so that any part of the image passes `check_alpha`."""
    channel = np.asarray(array)[..., -1]
    soft = _soft_pixels(channel)
    if soft.any():
        array = array.copy()
        np.asarray(array)[..., -1][soft] = np.fmax.reduce(channel, axis=None)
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


def _soft_pixels(channel: np.ndarray) -> np.ndarray:
    """Return where a channel is neither 0 nor at its highest."""
    channel = np.ascontiguousarray(channel)
    return (channel != 0) & (channel < np.fmax.reduce(channel, axis=None))
