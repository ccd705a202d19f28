"""The magnitudes of one scale of a Gabor filter bank."""

import functools
import math
from typing import Any

import numpy as np

from .._operators.borders import mirror, reflect
from .._operators.filters import gaussian, tap_pair
from .._operators.jit import fused_kernel, inline, kernel, scratch

# Between the two passes a plane is kept as upright strips, one after another, so that all the
# pixels under a long filter stay in the first-level cache.
_STRIP = 16
_RUN = 32 * _STRIP


def gabor_magnitudes(
    standard: np.ndarray, wavelength: float, sigma: float, out: np.ndarray
) -> None:
    """Fill ``out`` with each direction's magnitudes, mirroring the border.

    The wave is separable, and a direction shares its parts with its mirror image.
    """
    (height, width), radius = standard.shape, math.ceil(3 * sigma)
    padded, n_strips = mirror(standard, radius), -(-width // _STRIP)
    strips = np.empty((2, n_strips, len(padded) * _STRIP), np.float32)
    offsets = np.zeros((n_strips, height * _STRIP), np.float32)
    # The kernel's constant term cancels brightness. From a width of 1 on, float32 cannot see it.
    if sigma < wavelength:
        bell = _wave(0.0, sigma)[0]
        gain = (2 * bell.sum() - bell[0]) ** 2 * math.exp(-2 * (math.pi * sigma / wavelength) ** 2)
        smooth = np.pad(
            gain * gaussian(standard, sigma, 3, "reflect"), [(0, 0), (0, -width % _STRIP)]
        )
        offsets[...] = smooth.reshape(height, n_strips, -1).swapaxes(0, 1).reshape(n_strips, -1)
    for direction in range(len(out) // 2 + 1):
        angle = math.pi * direction / len(out)
        across, down = (_wave(turn(angle) / wavelength, sigma) for turn in (math.cos, math.sin))
        _filter_rows(padded, across, strips)
        _filter_strips(strips, down, offsets, out[direction], out[-direction])


@functools.lru_cache(maxsize=512)
def _wave(frequency: float, sigma: float) -> np.ndarray:
    """Return the windowed cosine and sine along one axis, from the centre outwards."""
    x = np.arange(math.ceil(3 * sigma) + 1)
    wave = np.exp(-((x / sigma) ** 2) / 2 + 2j * np.pi * frequency * x) / sigma
    return np.array([wave.real, wave.imag], np.float32)


@fused_kernel
def _correlate(
    source: np.ndarray, stride: int, wave: np.ndarray, even: np.ndarray, odd: np.ndarray
) -> None:
    """Filter a flat array with a cosine and a sine at once, so that they share their loads."""
    radius = wave.shape[1] - 1
    middle, weight = source[radius * stride :], wave[0, 0]
    for x in range(len(even)):
        even[x], odd[x] = weight * middle[x], 0
    for tap in range(1, radius + 1, 4):
        first, second = _taps(source, stride, wave, tap), _taps(source, stride, wave, tap + 1)
        third, fourth = _taps(source, stride, wave, tap + 2), _taps(source, stride, wave, tap + 3)
        for x in range(len(even)):
            sums = _add(second, x, _add(first, x, (even[x], odd[x])))
            even[x], odd[x] = _add(fourth, x, _add(third, x, sums))


@inline
def _taps(source: np.ndarray, stride: int, wave: np.ndarray, tap: int) -> tuple[Any, ...]:
    center = (wave.shape[1] - 1) * stride
    cosine, ahead, behind = tap_pair(source, center, stride, wave[0], tap)
    return cosine, tap_pair(source, center, stride, wave[1], tap)[0], ahead, behind


@inline
def _add(taps: tuple[Any, ...], x: int, sums: tuple[float, float]) -> tuple[float, float]:
    cosine, sine, ahead, behind = taps
    return sums[0] + cosine * (ahead[x] + behind[x]), sums[1] + sine * (ahead[x] - behind[x])


@inline
def _copy_across(source: np.ndarray, start: int, target: np.ndarray, at: int, count: int) -> None:
    for x in range(np.uint64(count)):
        target[np.uint64(at) + x] = source[np.uint64(start) + x]


@kernel
def _filter_rows(padded: np.ndarray, wave: np.ndarray, strips: np.ndarray) -> None:
    """Filter the plane's own rows, and mirror the results into the rows above and below."""
    radius, n_strips, pixels = wave.shape[1] - 1, strips.shape[1], padded.ravel()
    height = len(padded) - 2 * radius
    lines = scratch(n_strips * _STRIP, pixels), scratch(n_strips * _STRIP, pixels)
    for y in range(radius, radius + height):
        _correlate(pixels[y * padded.shape[1] :], 1, wave, lines[0], lines[1])
        for part in range(2):
            for strip in range(n_strips):
                _copy_across(lines[part], strip * _STRIP, strips[part, strip], y * _STRIP, _STRIP)
    for column in strips.reshape(2 * n_strips, -1):
        for y in range(2 * radius):
            outer = y if y < radius else y + height
            inner = radius + reflect(outer - radius, height)
            _copy_across(column, inner * _STRIP, column, outer * _STRIP, _STRIP)


@kernel
def _filter_strips(
    strips: np.ndarray, wave: np.ndarray, offsets: np.ndarray, out: np.ndarray, mirrored: np.ndarray
) -> None:
    """Filter downwards, and apply the angle sum formulas for the wave and for its mirror image."""
    cos_cos, cos_sin = scratch(_RUN, out), scratch(_RUN, out)
    sin_cos, sin_sin = scratch(_RUN, out), scratch(_RUN, out)
    run, width = scratch(_RUN, out), out.shape[1]
    planes = (np.float32(-1), mirrored.ravel()), (np.float32(1), out.ravel())
    for start in range(0, offsets.shape[1], _RUN):
        for strip in range(len(offsets)):
            offset, left = offsets[strip, start : start + _RUN], strip * _STRIP
            _correlate(strips[0, strip, start:], _STRIP, wave, cos_cos[: len(offset)], cos_sin)
            _correlate(strips[1, strip, start:], _STRIP, wave, sin_cos[: len(offset)], sin_sin)
            for sign, plane in planes:
                for x in range(len(offset)):
                    real = cos_cos[x] - offset[x] - sign * sin_sin[x]
                    imaginary = cos_sin[x] + sign * sin_cos[x]
                    run[x] = np.sqrt(real * real + imaginary * imaginary)
                for y in range(len(offset) // _STRIP):
                    at = (start // _STRIP + y) * width + left
                    _copy_across(run, y * _STRIP, plane, at, min(_STRIP, width - left))
