"""Sums over one octave's pixels of what their first and second derivatives say.

Everything here adds up over strips of an image, and a pixel whose derivatives are all zero adds
nothing but its label. That is how large images and missing data are handled.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._operators.filters import TIE, gaussian_derivatives
from ..._operators.jet import invariants
from ..._operators.jit import inline, kernel, summing_kernel

SIGMAS = 0.8, 1.6
SHAPES = 3, 3, 3  # Ratio of curvature to slope, sign of the Laplacian, sign of the edge's bend.
N_SHAPES = 27
STEPS_PER_OCTAVE = 4
LOWEST_OCTAVE = -16  # Of energy, in standard deviations of the image. Below it lies rounding.
N_STEPS = 24 * STEPS_PER_OCTAVE
RESPONSES = ("slope", "curvature", "dark", "bright", "bend")
N_CHANNELS = 2 * len(RESPONSES) + 1  # At both sigmas, and the grey level.
N_HARMONICS = 4
CELLS = 2, 4, 8, 16, 32

_STRIP_PIXELS = 2**16
_OVERLAP = 5  # The reach of the wider filter.
_RUN = 512  # Pixels at a time, so that all their channels stay in the first-level cache.
_ZERO, _HALF, _TWO, _FOUR = (np.float32(value) for value in (0, 0.5, 2, 4))
_ROOT_TIE = np.sqrt(TIE)
_LAPLACIAN_CUT, _BEND_CUT = np.float32(np.tan(np.pi / 6)), np.float32(np.sin(np.pi / 8))
_LOW_RATIO, _HIGH_RATIO = (np.float32(np.tan(cut * np.pi / 10)) for cut in (1, 3))


class JetSums(NamedTuple):
    """The sums for one octave. Directions are those of the gradient, then of the curvature."""

    counts: np.ndarray  # (N_SHAPES, N_STEPS): pixels by shape and by energy.
    products: np.ndarray  # (N_CHANNELS + 1, N_CHANNELS): of each pair of channels, then their sums.
    harmonics: np.ndarray  # (2, N_HARMONICS + 1, 2): of |z| exp(i k angle(z)), from k = 0.
    coherence: np.ndarray  # (2, 2, len(CELLS)): of |a cell's sum| for harmonics 1 and 2.


def jet_sums(plane: np.ndarray, counted: np.ndarray | None) -> JetSums:
    """Sum over the counted pixels of a float32 plane that is in its own standard deviations."""
    sums = JetSums(
        np.zeros((N_SHAPES, N_STEPS)),
        np.zeros((N_CHANNELS + 1, N_CHANNELS)),
        np.zeros((2, N_HARMONICS + 1, 2)),
        np.zeros((2, 2, len(CELLS))),
    )
    height, width = plane.shape
    n_rows = CELLS[-1] * max(_STRIP_PIXELS // (CELLS[-1] * width), 1)
    for top in range(0, height, n_rows):
        above = min(top, _OVERLAP)
        strip, rows = plane[top - above : top + n_rows + _OVERLAP], slice(above, above + n_rows)
        fine, coarse = (
            np.ascontiguousarray(gaussian_derivatives(strip, sigma, 3)[:, rows]) for sigma in SIGMAS
        )
        grey = strip[rows]
        if counted is not None:
            keep = counted[top : top + n_rows]
            fine, coarse, grey = fine * keep, coarse * keep, grey * keep
            sums.counts[0, 0] -= keep.size - np.count_nonzero(keep)  # The label of a flat pixel.
        _add_strip(fine, coarse, grey, sums)
    return sums


def _add_strip(fine: np.ndarray, coarse: np.ndarray, grey: np.ndarray, sums: JetSums) -> None:
    jet = fine.reshape(5, -1)
    _count_shapes(jet, sums.counts.ravel())
    _sum_products(jet, coarse.reshape(5, -1), grey.ravel(), sums.products)

    directions = np.empty((2, 2, grey.size), np.float32)
    _double_angles(jet, *directions.reshape(4, -1))
    squares = np.empty((2, grey.size), np.float32)
    for first, harmonics, coherence in zip(directions, sums.harmonics, sums.coherence, strict=True):
        _sum_harmonics(first[0], first[1], squares[0], squares[1], harmonics)
        for field, lengths in zip((first, squares), coherence, strict=True):
            _sum_cells(field.reshape(2, *grey.shape), lengths)


@kernel
def _count_shapes(jet: np.ndarray, counts: np.ndarray) -> None:
    shapes, energies = np.empty(_RUN, np.int32), np.empty(_RUN, np.float32)
    # A squared energy's exponent and first mantissa bit are its logarithm, in quarter octaves.
    bits, lowest = energies.view(np.int32), 2 * (127 + 2 * LOWEST_OCTAVE)
    for start in range(0, jet.shape[1], _RUN):
        length = min(_RUN, jet.shape[1] - start)
        for x in range(length):
            slope, laplacian, curvature, bend = invariants(jet, np.uint64(start + x))
            energies[x] = _FOUR * slope * slope + _HALF * (curvature**2 + laplacian**2)
            ratio = (curvature > _LOW_RATIO * slope + TIE) + (curvature > _HIGH_RATIO * slope + TIE)
            sign = _sign(laplacian, _LAPLACIAN_CUT * curvature)
            shapes[x] = 9 * ratio + 3 * sign + _sign(bend, _BEND_CUT * curvature)
        for x in range(length):
            step = min(max((bits[x] >> 22) - lowest, 0), N_STEPS - 1)
            counts[np.uint64(shapes[x] * N_STEPS + step)] += 1


@inline
def _sign(value: float, cut: Any) -> Any:
    """Return 0 within the cut, 1 above it and 2 below."""
    return (value > cut + TIE) + 2 * (value < -cut - TIE)


@summing_kernel
def _sum_products(
    fine: np.ndarray, coarse: np.ndarray, grey: np.ndarray, products: np.ndarray
) -> None:
    channels = np.ones((N_CHANNELS + 1, _RUN), np.float32)
    for start in range(0, len(grey), _RUN):
        length = min(_RUN, len(grey) - start)
        _fill_responses(fine, start, length, channels)
        _fill_responses(coarse, start, length, channels[len(RESPONSES) :])
        for x in range(length):
            channels[N_CHANNELS - 1, x] = grey[np.uint64(start + x)]
        for row in range(N_CHANNELS + 1):
            for column in range(min(row + 1, N_CHANNELS)):
                total = _ZERO
                for x in range(length):
                    total += channels[row, x] * channels[column, x]
                products[row, column] += total


@kernel
def _fill_responses(jet: np.ndarray, start: int, length: int, channels: np.ndarray) -> None:
    slopes, curvatures, dark, bright, bends = (
        channels[0],
        channels[1],
        channels[2],
        channels[3],
        channels[4],
    )
    for x in range(length):
        slopes[x], dark[x], curvatures[x], bends[x] = invariants(jet, np.uint64(start + x))
    for x in range(length):
        root = _root(abs(dark[x]))
        dark[x], bright[x] = (root, _ZERO) if dark[x] > 0 else (_ZERO, root)
    for x in range(length):
        slopes[x], curvatures[x] = _root(slopes[x]), _root(curvatures[x])


@inline
def _root(magnitude: float) -> float:
    """Return a square root that does not magnify rounding errors near zero."""
    return np.sqrt(magnitude + TIE) - _ROOT_TIE


@kernel
def _double_angles(
    jet: np.ndarray,
    edge_x: np.ndarray,
    edge_y: np.ndarray,
    line_x: np.ndarray,
    line_y: np.ndarray,
) -> None:
    """Write the directions of edges and lines as vectors at twice their angles.

    Doubling makes opposite directions agree. Lines take the Laplacian's sign, so that a ridge
    and a valley that run side by side agree too.
    """
    for x in range(len(edge_x)):
        lx, ly = jet[0, x], jet[1, x]
        gain = np.float32(1) / (np.sqrt(lx * lx + ly * ly) + TIE)
        edge_x[x], edge_y[x] = gain * (lx * lx - ly * ly), gain * _TWO * lx * ly
    for x in range(len(line_x)):
        laplacian, stretch, shear = jet[2, x] + jet[4, x], jet[2, x] - jet[4, x], _TWO * jet[3, x]
        gain = laplacian / (abs(laplacian) + np.sqrt(stretch * stretch + shear * shear) + TIE)
        line_x[x], line_y[x] = gain * stretch, gain * shear


@summing_kernel
def _sum_harmonics(
    xs: np.ndarray, ys: np.ndarray, square_xs: np.ndarray, square_ys: np.ndarray, sums: np.ndarray
) -> None:
    """Add the vectors at 0 to 4 times their angles, and keep those at twice their angles."""
    for start in range(0, len(xs), _RUN):
        total = x1 = y1 = x2 = y2 = x3 = y3 = x4 = y4 = _ZERO
        for offset in range(min(_RUN, len(xs) - start)):
            at = np.uint64(start + offset)
            x, y = xs[at], ys[at]
            length = np.sqrt(x * x + y * y)
            gain = np.float32(1) / (length + TIE)
            cosine, sine = x * gain, y * gain
            total, x1, y1 = total + length, x1 + x, y1 + y
            x, y = x * cosine - y * sine, x * sine + y * cosine
            square_xs[at], square_ys[at], x2, y2 = x, y, x2 + x, y2 + y
            x, y = x * cosine - y * sine, x * sine + y * cosine
            x3, y3 = x3 + x, y3 + y
            x4, y4 = x4 + x * cosine - y * sine, y4 + x * sine + y * cosine
        flat = sums.ravel()
        for index, value in enumerate((total, _ZERO, x1, y1, x2, y2, x3, y3, x4, y4)):
            flat[index] += value


@summing_kernel
def _sum_cells(field: np.ndarray, lengths: np.ndarray) -> None:
    """Merge a field of vectors 2 x 2, over and over, and add up their lengths each time."""
    for level in range(len(lengths)):
        _, height, width = field.shape
        merged = np.zeros((2, (height + 1) // 2, (width + 1) // 2), np.float32)
        for axis in range(2):
            for y in range(height):
                row, cells = field[axis, y], merged[axis, y // 2]
                for x in range(width // 2):
                    cells[x] += row[2 * x] + row[2 * x + 1]
                if width % 2:
                    cells[width // 2] += row[width - 1]
        xs, ys, total = merged[0].ravel(), merged[1].ravel(), 0.0
        for x in range(len(xs)):
            total += np.sqrt(xs[x] * xs[x] + ys[x] * ys[x])
        lengths[level] += total
        field = merged
