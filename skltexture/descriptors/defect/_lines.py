"""Faint lines: the curvature across each direction, summed along it."""

import functools

import numpy as np

from ..._operators.borders import mirror
from ..._operators.filters import gaussian
from ..._operators.jit import fused_kernel

N_DIRECTIONS = 16
# On the half-size plane, so that a line is followed for 57 pixels. Half of that lost a point or
# two of image AUROC on cracks.
HALF_LENGTH = 14
_SIGMA = 0.7


def line_sums(plane: np.ndarray, has_data: np.ndarray | None) -> np.ndarray:
    """Return ``(16, H, W)``: for each direction, how much a dark line runs through each pixel.

    A bright line gives negative sums. What lies outside the plane or its data adds nothing.
    """
    height, width = plane.shape
    smooth = mirror(gaussian(plane, _SIGMA, 3), 1, with_edge=True)
    counted = np.ones_like(plane) if has_data is None else has_data.astype(np.float32)
    sums = np.empty((N_DIRECTIONS, height, width), np.float32)
    _sum_along_lines(smooth, counted, *_directions(), sums)
    return sums


def strongest_lines(sums: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Return ``(2, h, w)``: the darkest and the brightest line in each 2 x 2 pixels, in scales."""
    _, height, width = sums.shape
    extremes = np.zeros((2, height + height % 2, width + width % 2), np.float32)
    _keep_extremes(sums, 1 / scales, extremes)
    rows = np.maximum(extremes[:, ::2], extremes[:, 1::2])
    return np.maximum(rows[..., ::2], rows[..., 1::2])


@functools.cache
def _directions() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each direction's weights of Lxx, Lxy and Lyy, its steps, and how many those are."""
    angles = np.arange(N_DIRECTIONS) * np.pi / N_DIRECTIONS
    down = np.sin(angles)
    across = np.cos(angles)
    weights = np.stack([down**2, -down * across / 2, across**2], axis=1, dtype=np.float32)
    longer = np.maximum(abs(down), abs(across))
    unit = np.stack([down, across], axis=1) / longer[:, None]
    steps = np.rint(np.arange(HALF_LENGTH + 1)[:, None] * unit[:, None]).astype(np.int64)
    return weights, steps, 2 * np.rint(HALF_LENGTH * longer / 2).astype(np.int64)


@fused_kernel
def _sum_along_lines(
    smooth: np.ndarray,
    counted: np.ndarray,
    weights: np.ndarray,
    steps: np.ndarray,
    n_steps: np.ndarray,
    sums: np.ndarray,
) -> None:
    _, height, width = sums.shape
    pitch = width + HALF_LENGTH  # Zeros between the rows stop a line from wrapping round.
    origin = HALF_LENGTH * (pitch + 1)
    curvatures = np.zeros((3, height * pitch), np.float32)
    for y in range(height):
        above = smooth[y]
        row = smooth[y + 1]
        below = smooth[y + 2]
        counts = counted[y]
        xx = curvatures[0, y * pitch :]
        xy = curvatures[1, y * pitch :]
        yy = curvatures[2, y * pitch :]
        for x in range(width):
            xx[x] = counts[x] * (row[x] + row[x + 2] - row[x + 1] - row[x + 1])
        for x in range(width):
            xy[x] = counts[x] * (above[x] - above[x + 2] - below[x] + below[x + 2])
        for x in range(width):
            yy[x] = counts[x] * (above[x + 1] + below[x + 1] - row[x + 1] - row[x + 1])

    padded = np.zeros(height * pitch + 2 * origin, np.float32)
    steered = padded[origin:]
    total = np.empty(height * pitch, np.float32)
    xx, xy, yy = curvatures
    for direction in range(len(sums)):
        of_xx, of_xy, of_yy = weights[direction]
        for at in range(len(total)):
            steered[at] = of_xx * xx[at] + of_xy * xy[at] + of_yy * yy[at]
        for start in range(0, len(total), 2048):  # A run stays in the first-level cache.
            run = total[start : start + 2048]
            middle = steered[start:]
            for at in range(len(run)):
                run[at] = middle[at]
            for step in range(1, n_steps[direction], 2):
                near = steps[direction, step, 0] * pitch + steps[direction, step, 1]
                far = steps[direction, step + 1, 0] * pitch + steps[direction, step + 1, 1]
                ahead = padded[origin + start + near :]
                behind = padded[origin + start - near :]
                far_ahead = padded[origin + start + far :]
                far_behind = padded[origin + start - far :]
                for at in range(len(run)):
                    run[at] += (ahead[at] + behind[at]) + (far_ahead[at] + far_behind[at])
        for y in range(height):
            source = total[y * pitch :]
            target = sums[direction, y]
            for x in range(width):
                target[x] = source[x]


@fused_kernel
def _keep_extremes(sums: np.ndarray, gains: np.ndarray, extremes: np.ndarray) -> None:
    for y in range(sums.shape[1]):
        darkest = extremes[0, y]
        brightest = extremes[1, y]
        for direction in range(len(sums)):
            row = sums[direction, y]
            gain = gains[direction]
            for x in range(len(row)):
                darkest[x] = max(darkest[x], gain * row[x])
                brightest[x] = max(brightest[x], -gain * row[x])
