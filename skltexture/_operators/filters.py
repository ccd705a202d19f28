"""Standardising a plane, and separable filters in float32."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._checks import check_real, is_sequence
from .holes import fill_holes, zero_holes
from .jit import fused_kernel, inline, kernel, summing_kernel

# Responses to a standardised plane that differ by less than this are equal. That covers float32
# rounding, so that flat areas, ramps and stripes get the same labels in every dtype.
TIE = np.float32(1e-5)

MAX_SIGMA = 64

_RUN = 2048  # Pixels at a time, so that their sums stay in the first-level cache.
_VECTOR = 16  # Rows are rounded up to this many pixels, which spares them a scalar remainder.


def check_sigmas(sigmas: Any, fewest: int, most: int) -> None:
    """Refuse anything but a list of so many standard deviations."""
    if not (is_sequence(sigmas) and fewest <= len(sigmas) <= most):
        count = most if fewest == most else f"{fewest} to {most}"
        raise ValueError(f"sigmas must be a list of {count} numbers, got {sigmas!r}.")
    for sigma in sigmas:
        check_real("Each of sigmas", sigma, 0.5, MAX_SIGMA)


def moments(plane: np.ndarray) -> tuple[float, float]:
    """Return the mean and standard deviation of the pixels that have data. Exact if flat."""
    return _moments(plane.ravel())


def medians(rows: np.ndarray) -> np.ndarray:
    """Return the median along the last axis, or the upper of two. Quicker than NumPy's."""
    return np.sort(rows)[..., rows.shape[-1] // 2]


def standardize(plane: np.ndarray, known: Sequence[float] | None = None) -> np.ndarray:
    """Return (plane - mean) / std as float32, with its holes filled. A flat plane gives zeros.

    The two moments are measured unless they are ``known``.
    """
    mean, deviation = known or moments(plane)
    standard = np.empty(plane.shape, np.float32)
    _rescale(plane.ravel(), mean, 1 / deviation if deviation > 0 else 0.0, standard.ravel())
    return fill_holes(standard)


def gaussian(
    plane: np.ndarray, sigma: float, truncate: float = 4.0, border: str = "edge"
) -> np.ndarray:
    """Smooth a plane that has no holes. ``border`` is a mode of `numpy.pad`."""
    weights, even = _smoothing_weights(sigma, truncate), np.float32(1)
    plane, rows, columns, room = _row_arguments(plane, len(weights) - 1, border)
    _filter_rows(plane, rows, columns, weights, even, room)
    smooth = np.empty_like(plane)
    _correlate(room, plane.shape[1], weights, even, smooth.ravel())
    return smooth


def blur(maps: np.ndarray, sigma: float) -> np.ndarray:
    """Smooth a map ``(h, w)``, or each of ``(d, h, w)``, mirroring the borders."""
    if maps.ndim == 2:
        return gaussian(maps, sigma, 2.5, "symmetric")
    radius = math.ceil(2.5 * sigma)
    rows = np.arange(-radius, maps.shape[1] + radius) % (2 * maps.shape[1])
    tall = maps.take(np.minimum(rows, 2 * maps.shape[1] - 1 - rows), axis=1)
    smooth = blur(tall.reshape(-1, maps.shape[2]), sigma)  # Quicker than a call for each map.
    return smooth.reshape(tall.shape)[:, radius:-radius]


def fading_blur(values: np.ndarray, sigma: float) -> np.ndarray:
    """Smooth a map with zeros in its holes and around it. A mirror would double its noise."""
    radius = math.ceil(2.5 * sigma)
    padded = np.zeros(np.add(values.shape, 2 * radius), np.float32)
    padded[radius:-radius, radius:-radius] = values
    return blur(zero_holes(padded), sigma)[radius:-radius, radius:-radius]


def gaussian_derivatives(
    plane: np.ndarray,
    sigma: float,
    truncate: float,
    *,
    zero_sum: bool = True,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """Return Lx, Ly, Lxx, Lxy and Lyy, each times sigma to its order, repeating the edge pixels.

    Truncated, the second derivative answers to brightness a little, unless ``zero_sum`` is set.
    """
    weights = _derivative_weights(sigma, truncate, zero_sum)
    if out is None:
        out = np.empty((5, *plane.shape), np.float32)
    _derivatives(*_row_arguments(plane, weights.shape[1] - 1, "edge"), weights, out.reshape(5, -1))
    return out


def _row_arguments(
    plane: np.ndarray, radius: int, border: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the plane, which of its rows and columns a padded one has, and room for the result."""
    height, width = plane.shape
    rows, columns = _padded_indices(height, radius, border), _padded_indices(width, radius, border)
    room = np.empty(len(rows) * width + _VECTOR, np.float32)
    return np.ascontiguousarray(plane, np.float32), rows, columns, room


@functools.lru_cache(maxsize=256)
def _padded_indices(length: int, margin: int, border: Any) -> np.ndarray:
    return np.pad(np.arange(length, dtype=np.uint32), margin, border)


def _bell(sigma: float, truncate: float) -> tuple[np.ndarray, np.ndarray]:
    """Return positions from the centre outwards, in sigmas, and the unit-area Gaussian there."""
    x = np.arange(math.ceil(truncate * sigma) + 1) / sigma
    return x, np.exp(-(x**2) / 2) / (sigma * math.sqrt(2 * math.pi))


@functools.lru_cache(maxsize=256)
def _smoothing_weights(sigma: float, truncate: float) -> np.ndarray:
    _, bell = _bell(sigma, truncate)
    return (bell / (2 * bell.sum() - bell[0])).astype(np.float32)


@functools.lru_cache(maxsize=256)
def _derivative_weights(sigma: float, truncate: float, zero_sum: bool) -> np.ndarray:
    x, bell = _bell(sigma, truncate)
    second = (x**2 - 1) * bell
    if zero_sum:
        second[0] = -2 * second[1:].sum()
    return np.array([bell, x * bell, second], np.float32)


@summing_kernel
def counted_mean(values: np.ndarray, labels: np.ndarray) -> float:
    """Return the mean of flat values whose labels are not -1, or 0 if there are none."""
    count, total = 0, 0.0
    for index in range(len(values)):
        value, is_counted = np.float64(values[index]), labels[index] >= 0
        count += is_counted
        total += value if is_counted else 0.0
    return total / max(count, 1)


@summing_kernel
def _moments(pixels: np.ndarray) -> tuple[float, float]:
    origin = 0.0  # Sums are taken from one of the pixels, so that no offset costs them precision.
    for pixel in pixels:
        if pixel == pixel:
            origin = np.float64(pixel)
            break
    count, total, squares = 0, 0.0, 0.0
    for index in range(len(pixels)):
        has_data = pixels[index] == pixels[index]
        offset = pixels[index] - origin if has_data else 0.0
        count += has_data
        total += offset
        squares += offset * offset
    shift = total / max(count, 1)
    return origin + shift, math.sqrt(max(squares / max(count, 1) - shift * shift, 0.0))


@kernel
def _rescale(pixels: np.ndarray, mean: float, gain: float, out: np.ndarray) -> None:
    for index in range(len(pixels)):
        out[index] = (pixels[index] - mean) * gain


# Fused but not reordered, every pixel's sum is rounded alike, so that flat areas stay flat.
@fused_kernel
def _correlate(
    source: np.ndarray, stride: int, weights: np.ndarray, parity: np.float32, out: np.ndarray
) -> None:
    """Filter a flat array whose taps lie ``stride`` apart, where all of them fall inside it.

    ``weights`` run from the centre onwards. The other side has them times ``parity``.
    """
    radius = len(weights) - 1
    for start in range(0, len(out), _RUN):
        run, center = out[start : start + _RUN], start + radius * stride
        middle, weight = source[center:], weights[0]
        for x in range(len(run)):
            run[x] = weight * middle[x]
        for tap in range(1, radius + 1, 4):  # Four pairs at a time spare three trips to memory.
            first = tap_pair(source, center, stride, weights, tap)
            second = tap_pair(source, center, stride, weights, tap + 1)
            third = tap_pair(source, center, stride, weights, tap + 2)
            fourth = tap_pair(source, center, stride, weights, tap + 3)
            for x in range(len(run)):
                total = run[x] + _term(first, parity, x) + _term(second, parity, x)
                run[x] = total + _term(third, parity, x) + _term(fourth, parity, x)


@kernel
def _filter_rows(
    plane: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    parity: np.float32,
    out: np.ndarray,
) -> None:
    """Filter along rows, and add the rows above and below that filtering down will need."""
    height, width = plane.shape
    radius = len(weights) - 1
    rounded = -(-width // _VECTOR) * _VECTOR
    line = np.zeros(rounded + 2 * radius, np.float32)
    inside, right, beyond = line[radius:], line[radius + width :], columns[radius + width :]
    for y in range(height):
        row = plane[y]
        for x in range(width):
            inside[x] = row[x]
        for x in range(radius):
            line[x], right[x] = row[columns[x]], row[beyond[x]]
        # What spills into the next row is overwritten there.
        _correlate(line, 1, weights, parity, out[(y + radius) * width :][:rounded])
    for y in range(len(rows)):
        if not radius <= y < radius + height:
            source, target = out[(rows[y] + radius) * width :], out[y * width :]
            for x in range(width):
                target[x] = source[x]


@kernel
def _derivatives(
    plane: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    room: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    """Filter with each pair of orders, across and down, that adds up to 1 or 2."""
    for across in range(3):
        _filter_rows(plane, rows, columns, weights[across], np.float32((-1) ** across), room)
        for down in range(int(across == 0), 3 - across):
            target = out[2 * (across + down - 1) + down]
            _correlate(room, plane.shape[1], weights[down], np.float32((-1) ** down), target)


@inline
def tap_pair(
    source: np.ndarray, center: int, stride: int, weights: np.ndarray, tap: int
) -> tuple[Any, ...]:
    """Load a tap's weight and its pixels on both sides, ahead of a loop over pixels."""
    last = min(tap, len(weights) - 1)  # Weights of 0 fill up the last group.
    weight = weights[last] * np.float32(tap == last)
    return weight, source[center + last * stride :], source[center - last * stride :]


@inline
def _term(pair: tuple[Any, ...], parity: np.float32, x: int) -> float:
    weight, ahead, behind = pair
    return weight * (ahead[x] + parity * behind[x])
