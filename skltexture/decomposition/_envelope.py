"""Envelopes: piecewise cubic or linear surfaces through support points."""

import numpy as np

from .._operators.jit import fix_width, fused_kernel, kernel
from ._delaunay import triangulate
from ._patches import paint
from ._scratch import Scratch

# A slope is trusted this far: 4 mean distances to its neighbours, and across any small triangle.
_REACH_IN_NEIGHBOURS = 4
_MIN_REACH = 16.0

_BATCH = 256  # Edges at a time, so that their roots and quotients vectorise.


def interpolate(
    plane: np.ndarray, marks: np.ndarray, mark: int, cubic: bool, scratch: Scratch
) -> np.ndarray:
    """Return the surface that passes through ``plane`` wherever ``marks == mark``.

    It is continuous, stays within the range of those values, and reproduces a plane between them.
    It is one pixel larger on every side, out to the mesh's corners.
    """
    points, edges, triangles = triangulate(marks, mark, scratch)
    height, width = plane.shape
    framed = scratch.array(f"envelope {mark}", (height + 2, width + 2))
    values = scratch.array("values", (len(points),))
    _read_values(plane, points, values, framed)
    slopes = scratch.array("spare", (len(points), 5))
    slopes.fill(0)
    if cubic:
        _fit_slopes(points, edges, values, slopes)
    paint(points, triangles, values, slopes, cubic, framed)
    return framed


@kernel
def _read_values(
    plane: np.ndarray, points: np.ndarray, values: np.ndarray, framed: np.ndarray
) -> None:
    """Read each point's value and put it on the surface. Corners take the nearest point's."""
    n_points = len(points)
    for index in range(2, n_points - 2):
        x, y = np.uint32(points[index, 0]), np.uint32(points[index, 1])
        values[index] = framed[y + 1, x + 1] = plane[y, x]
    for corner in (0, 1, n_points - 2, n_points - 1):
        nearest = np.inf
        for index in range(2, n_points - 2) if corner < 2 else range(n_points - 3, 1, -1):
            dx, dy = points[index, 0] - points[corner, 0], points[index, 1] - points[corner, 1]
            if dy * dy >= nearest:  # Later rows are further still.
                break
            if dx * dx + dy * dy < nearest:
                nearest, values[corner] = dx * dx + dy * dy, values[index]


@fused_kernel
def _fit_slopes(
    points: np.ndarray, edges: np.ndarray, values: np.ndarray, slopes: np.ndarray
) -> None:
    """Fit a plane at each point to its neighbours, weighted by 1 / distance ** 3.

    A row of ``slopes`` first sums the normal equations, and ends as (d/dx, d/dy, reach).
    """
    fix_width(points, 2)
    fix_width(edges, 2)
    fix_width(slopes, 5)
    dxs, dys = np.empty(_BATCH), np.empty(_BATCH)
    rises, weights = np.empty(_BATCH), np.empty(_BATCH)
    for first in range(0, len(edges), _BATCH):
        batch = edges[first : first + _BATCH]
        for edge in range(len(batch)):
            start, end = batch[edge, 0], batch[edge, 1]
            dxs[edge] = points[end, 0] - points[start, 0]
            dys[edge] = points[end, 1] - points[start, 1]
            rises[edge] = values[end] - values[start]
        for edge in range(len(batch)):
            squared = dxs[edge] * dxs[edge] + dys[edge] * dys[edge]
            weights[edge] = 1 / (squared * np.sqrt(squared))
        for edge in range(len(batch)):
            dx, dy, rise = dxs[edge], dys[edge], rises[edge]
            weighted_x, weighted_y = weights[edge] * dx, weights[edge] * dy
            for point in (batch[edge, 0], batch[edge, 1]):
                slopes[point, 0] += weighted_x * dx
                slopes[point, 1] += weighted_x * dy
                slopes[point, 2] += weighted_y * dy
                slopes[point, 3] += weighted_x * rise
                slopes[point, 4] += weighted_y * rise
    for point in range(len(points)):
        xx, xy, yy = slopes[point, 0], slopes[point, 1], slopes[point, 2]
        x_rise, y_rise = slopes[point, 3], slopes[point, 4]
        inverse = 1 / (xx * yy - xy * xy)
        slopes[point, 0] = (yy * x_rise - xy * y_rise) * inverse
        slopes[point, 1] = (xx * y_rise - xy * x_rise) * inverse
        # xx + yy sums 1 / distance over the neighbours, of which there are 6 on average.
        slopes[point, 2] = max(_REACH_IN_NEIGHBOURS * 6 / (xx + yy), _MIN_REACH)
