"""Circular neighbourhoods: where their points fall, and how they compare with the centre."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from .._checks import check_integer, check_real, is_sequence
from .._input.limits import MAX_POINTS, MAX_RADIUS
from .counting import LabelMap, skip_margin
from .jit import inline, kernel, scratch
from .mappings import map_codes, mapping_arguments, n_labels

# Kernels treat a plane as one long row, in runs that stay in the first-level cache. The border
# pixels on the way get meaningless codes, which skip_margin discards.
RUN = 1024


class Ring(NamedTuple):
    """Bilinear samples on a circle, for a flattened plane of a given width."""

    offsets: np.ndarray  # (P, 4): the pixels around each point, from the window's top left corner.
    weights: np.ndarray  # (P, 4), in the plane's dtype.
    center: np.uint64  # The centre pixel, from the same corner.
    margin: int


def check_neighborhood(neighborhood: Any) -> tuple[int, float]:
    """Return a checked (P, R)."""
    if not (is_sequence(neighborhood) and len(neighborhood) == 2):
        raise ValueError(
            f"neighborhoods must hold (P, R) pairs, as in [(8, 1), (16, 2)], got {neighborhood!r}."
        )
    n_points, radius = neighborhood
    return (
        check_integer("P (n_points) in neighborhoods", n_points, 1, MAX_POINTS),
        check_real("R (radius) in neighborhoods", radius, 0, MAX_RADIUS, above=True),
    )


def ring_margin(radius: float) -> int:
    """Return how many pixels a ring reaches from its centre."""
    return max(1, math.ceil(radius - 1e-6))


def ring_for(plane: np.ndarray, n_points: int, radius: float) -> Ring:
    """Place point p at (row, column) = (-R sin a, R cos a), where a = 2 pi p / P."""
    return _ring(int(n_points), float(radius), plane.shape[1], plane.dtype)


@functools.lru_cache(maxsize=1024)
def _ring(n_points: int, radius: float, width: int, dtype: np.dtype) -> Ring:
    angles = 2 * np.pi * np.arange(n_points) / n_points
    points = radius * np.stack([-np.sin(angles), np.cos(angles)])
    points = np.where(abs(points - points.round()) <= 1e-6, points.round(), points)
    # Measured outwards, mirrored points get the very same weights. Those keep all their digits,
    # or float64 would miss the ties that rest on identities such as cos(pi / 4)^2 = 1 / 2.
    _, first, twins = np.unique(abs(points).round(12), return_index=True, return_inverse=True)
    reach = abs(points).ravel()[first][twins]
    near_row, near_column = np.sign(points) * np.floor(reach)
    far_row, far_column = np.sign(points) * np.ceil(reach)
    down, across = reach % 1
    rows = np.stack([near_row, near_row, far_row, far_row], axis=1)
    columns = np.stack([near_column, far_column, near_column, far_column], axis=1)
    weights = [(1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across]
    margin = ring_margin(radius)
    center = margin * width + margin
    offsets = (center + rows * width + columns).astype(np.uint64)
    return Ring(offsets, np.stack(weights, axis=1).astype(dtype), np.uint64(center), margin)


def lbp_labels(
    plane: np.ndarray, n_points: int, radius: float, mapping: str, slack: float = 0.0
) -> LabelMap:
    """Return a checked plane's LBP label map."""
    ring = ring_for(plane, n_points, radius)
    labels = sign_codes(plane, ring, slack, mapping).view(np.int32)
    return LabelMap(skip_margin(labels, plane, ring.margin), n_labels(mapping, n_points))


def sign_codes(
    plane: np.ndarray, ring: Ring, slack: float = 0.0, mapping: str = "raw"
) -> np.ndarray:
    """Return uint32 codes whose bit p says that point p is no lower than the centre, mapped.

    A point that is lower by up to ``slack``, or by a rounding error, counts as equal.
    """
    codes = np.empty(plane.shape, np.uint32)
    slacks = plane.dtype.type(slack), rounding(plane.dtype)
    arguments = mapping_arguments(mapping, len(ring.offsets))
    _sign_codes(plane.ravel(), *ring[:3], *slacks, arguments, codes.ravel())
    return codes


def signs_and_spreads(
    plane: np.ndarray, ring: Ring, gain: np.floating | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the raw `sign_codes`, and the sum of each ring's absolute differences.

    With a ``gain``, the second is the variance of the ring's points times that gain.
    """
    codes = np.empty(plane.shape, np.uint32)
    spreads = np.empty_like(plane)
    slack = rounding(plane.dtype)
    _signs_and_spreads(plane.ravel(), *ring[:3], slack, gain, codes.ravel(), spreads.ravel())
    return codes, spreads


@functools.cache
def rounding(dtype: np.dtype) -> np.floating:
    """Return the share of a pixel's value within which another value ties with it."""
    return 4 * np.finfo(dtype).eps


@inline
def flush(run: np.ndarray, length: int, out: np.ndarray) -> None:
    """Move a finished run from its scratch space to ``out``, and leave zeros for the next."""
    for x in range(length):
        out[x], run[x] = run[x], 0


@inline
def point_taps(offsets: np.ndarray, weights: np.ndarray, point: int) -> tuple[Any, ...]:
    """Load one point's pixels and weights, ahead of a loop over pixels."""
    at, by = offsets[point], weights[point]
    return at[0], at[1], at[2], at[3], by[0], by[1], by[2], by[3]


@inline
def difference(window: np.ndarray, x: np.uint64, taps: tuple[Any, ...], base: float) -> float:
    """Return a point minus ``base``, for the window whose corner is at ``window[x]``.

    Interpolating the differences makes flat areas tie exactly.
    """
    near, beside, below, far, near_weight, beside_weight, below_weight, far_weight = taps
    return (near_weight * (window[x + near] - base) + far_weight * (window[x + far] - base)) + (
        beside_weight * (window[x + beside] - base) + below_weight * (window[x + below] - base)
    )


@inline
def tie_floor(center: float, slack: Any, relative_slack: Any) -> float:
    """Return the lowest difference from a centre that still counts as equal."""
    return -slack - relative_slack * abs(center)


@kernel
def sample_run(
    window: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    point: int,
    bases: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill ``out`` with one point minus ``bases``, for a run of windows from ``window[0]`` on."""
    taps = point_taps(offsets, weights, point)
    if taps[0] == taps[3]:  # The point falls on a pixel.
        neighbors = window[taps[0] :]
        for x in range(len(out)):
            out[x] = neighbors[x] - bases[x]
    else:
        for x in range(len(out)):
            out[x] = difference(window, np.uint64(x), taps, bases[x])


@kernel
def _signs_and_spreads(
    pixels: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    center: np.uint64,
    relative_slack: np.floating,
    gain: np.floating | None,
    codes: np.ndarray,
    spreads: np.ndarray,
) -> None:
    n_windows = len(pixels) - 2 * np.int64(center)
    zero = np.float32(0)
    share = np.float32(1 / len(offsets))
    buffer = scratch(RUN, pixels)
    sums = scratch(RUN, pixels)
    squares = scratch(RUN, pixels)
    run = scratch(RUN, codes)
    for index in range(np.int64(center)):
        codes[index] = codes[-1 - index] = spreads[index] = spreads[-1 - index] = 0
    for start in range(0, n_windows, RUN):
        differences = buffer[: n_windows - start]
        first = start + np.int64(center)
        centers = pixels[first:]
        for point in range(len(offsets)):
            sample_run(pixels[start:], offsets, weights, point, centers, differences)
            bit = np.uint32(1 << point)
            for x in range(len(differences)):
                above = differences[x] >= tie_floor(centers[x], zero, relative_slack)
                run[x] |= bit if above else np.uint32(0)
                if gain is None:  # Decided at compile time.
                    sums[x] += abs(differences[x])
                else:
                    scaled = gain * differences[x]
                    sums[x] += scaled
                    squares[x] += scaled * scaled
        if gain is not None:
            for x in range(len(differences)):
                sums[x] = share * max(squares[x] - share * sums[x] * sums[x], zero)
                squares[x] = 0
        flush(run, len(differences), codes[first:])
        flush(sums, len(differences), spreads[first:])


# Plain LBP needs no differences afterwards. The loop above would slow it by 30% at P = 16.
@kernel
def _sign_codes(
    pixels: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    center: np.uint64,
    slack: np.floating,
    relative_slack: np.floating,
    mapping: tuple[int, int, np.ndarray],
    codes: np.ndarray,
) -> None:
    n_windows = len(pixels) - 2 * np.int64(center)
    floor = np.empty(RUN, pixels.dtype)
    codes[:center].fill(0)
    codes[-np.int64(center) :].fill(0)
    for start in range(0, n_windows, RUN):
        length = len(floor[: n_windows - start])
        window = pixels[start:]
        centers = window[center:]
        run = codes[start + np.int64(center) :]
        for x in range(length):
            floor[x], run[x] = tie_floor(centers[x], slack, relative_slack), 0
        for point in range(len(offsets)):
            taps = point_taps(offsets, weights, point)
            bit = np.uint32(1 << point)
            if taps[0] == taps[3]:  # The point falls on a pixel.
                neighbors = window[taps[0] :]
                for x in range(length):
                    run[x] |= bit if neighbors[x] - centers[x] >= floor[x] else np.uint32(0)
            else:
                for x in range(length):
                    above = difference(window, np.uint64(x), taps, centers[x]) >= floor[x]
                    run[x] |= bit if above else np.uint32(0)
    map_codes(codes, *mapping)  # In a call of its own, threads would queue for the GIL first.
