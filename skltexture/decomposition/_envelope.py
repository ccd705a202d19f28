"""Envelopes: piecewise cubic or linear surfaces through support points."""

import functools
import math

import numpy as np

from .._jit import fused_kernel, inline, kernel
from ._delaunay import triangulate
from ._scratch import Scratch

# Most triangles are tiny and their shapes repeat, so the pixels of those whose corners lie this
# close to the first one are looked up.
_SMALL = 7
_SIDE = 2 * _SMALL + 2

# A slope is trusted this far: 4 mean distances to its neighbours, and across any small triangle.
_REACH_IN_NEIGHBOURS = 4
_MIN_REACH = 16.0

# x and y of a triangle's second and third corner, from its first.
Corners = tuple[int, int, int, int]
Patch = tuple[float, float, float, float, float, float, float, float, float]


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
    bounds = values.min(), values.max()
    _paint(points, triangles, values, slopes, float(cubic), bounds, _small_shapes(), framed)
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
    for edge in range(len(edges)):
        start, end = edges[edge, 0], edges[edge, 1]
        dx, dy = float(points[end, 0] - points[start, 0]), float(points[end, 1] - points[start, 1])
        rise, squared = values[end] - values[start], dx * dx + dy * dy
        weight = 1 / (squared * np.sqrt(squared))
        weighted_x, weighted_y = weight * dx, weight * dy
        for point in (start, end):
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


@inline
def _bend(slopes: np.ndarray, point: int, dx: int, dy: int, rise: float, small: bool) -> float:
    """Return how far a point's tangent misses the other end of an edge.

    Beyond the slope's reach this is damped, or fine texture would throw waves across a flat area.
    """
    bend = slopes[point, 0] * dx + slopes[point, 1] * dy - rise
    return bend if small else bend * min(1.0, slopes[point, 2] ** 2 / (dx * dx + dy * dy))


@inline
def _patch(
    values: np.ndarray,
    slopes: np.ndarray,
    triangle: tuple[int, int, int],
    corners: Corners,
    cubic: float,
    small: bool,
) -> Patch:
    """Return a triangle's first value, the rises to the other two, and the bends at six ends."""
    (a, b, c), (bx, by, cx, cy) = triangle, corners
    to_b, to_c = values[b] - values[a], values[c] - values[a]
    return (
        values[a],
        to_b,
        to_c,
        cubic * _bend(slopes, a, bx, by, to_b, small),
        cubic * _bend(slopes, a, cx, cy, to_c, small),
        cubic * _bend(slopes, b, -bx, -by, -to_b, small),
        cubic * _bend(slopes, b, cx - bx, cy - by, to_c - to_b, small),
        cubic * _bend(slopes, c, -cx, -cy, -to_c, small),
        cubic * _bend(slopes, c, bx - cx, by - cy, to_b - to_c, small),
    )


@inline
def _height(patch: Patch, b: float, c: float, bounds: tuple[float, float]) -> float:
    """Evaluate the cubic Bezier patch that is exact for quadratics, at barycentric (a, b, c)."""
    value, to_b, to_c, ab, ac, ba, bc, ca, cb = patch
    a = 1 - b - c
    edges = a * a * (b * ab + c * ac) + b * b * (a * ba + c * bc) + c * c * (a * ca + b * cb)
    middle = a * b * c * ((ab + ac + ba + bc + ca + cb) * 0.5)
    return min(max(value + (b * to_b + c * to_c + middle + edges), bounds[0]), bounds[1])


@inline
def _extent(corners: Corners, y: int) -> tuple[float, float]:
    """Return the least and the greatest x at which row y meets a triangle."""
    bx, by, cx, cy = corners
    least, greatest = np.inf, -np.inf
    for x0, y0, x1, y1 in ((0, 0, bx, by), (0, 0, cx, cy), (bx, by, cx, cy)):
        if y0 != y1 and min(y0, y1) <= y <= max(y0, y1):
            x = x0 + (y - y0) * (x1 - x0) / (y1 - y0)
            least, greatest = min(least, x), max(greatest, x)
    return least, greatest


@inline
def _barycentric(corners: Corners, x: int, y: int) -> tuple[float, float]:
    bx, by, cx, cy = corners
    scale = 1 / (bx * cy - by * cx)
    return (x * cy - y * cx) * scale, (bx * y - by * x) * scale


@inline
def _is_corner(corners: Corners, x: int, y: int) -> bool:
    bx, by, cx, cy = corners
    return ((x == 0) & (y == 0)) | ((x == bx) & (y == by)) | ((x == cx) & (y == cy))


@inline
def _shape_number(corners: Corners) -> np.uint64:
    bx, by, cx, cy = corners
    return np.uint64(((by * (_SMALL + 1) + cy) * _SIDE + bx + _SMALL) * _SIDE + cx + _SMALL)


@functools.cache
def _small_shapes() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return where each small shape's pixels start, their (x, y), and their barycentric (b, c)."""
    n_shapes = (_SIDE * (_SMALL + 1)) ** 2
    starts = np.zeros(n_shapes + 1, np.uint32)
    places, shares = np.empty((n_shapes * 16, 2), np.int8), np.empty((n_shapes * 16, 2))
    _list_small_shapes(starts, places, shares)
    return starts, places[: starts[-1]].copy(), shares[: starts[-1]].copy()


@kernel
def _list_small_shapes(starts: np.ndarray, places: np.ndarray, shares: np.ndarray) -> None:
    """List each shape's pixels but its corners. It leaves its right and bottom edge to others."""
    count = 0
    for number in range(len(starts) - 1):
        by, cy = divmod(number // _SIDE**2, _SMALL + 1)
        corners = bx, by, cx, cy = number // _SIDE % _SIDE - _SMALL, by, number % _SIDE - _SMALL, cy
        for y in range(max(by, cy) if bx * cy > by * cx else 0):
            left, right = _extent(corners, y)
            for x in range(math.ceil(left), math.ceil(right)):
                places[count, 0], places[count, 1] = x, y
                shares[count, 0], shares[count, 1] = _barycentric(corners, x, y)
                count += not _is_corner(corners, x, y)
        starts[number + 1] = count


@fused_kernel
def _paint(
    points: np.ndarray,
    triangles: np.ndarray,
    values: np.ndarray,
    slopes: np.ndarray,
    cubic: float,
    bounds: tuple[float, float],
    small_shapes: tuple[np.ndarray, np.ndarray, np.ndarray],
    framed: np.ndarray,
) -> None:
    """Evaluate each triangle's patch at its pixels."""
    starts, places, shares = small_shapes
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        ax, ay = points[a, 0], points[a, 1]
        corners = points[b, 0] - ax, points[b, 1] - ay, points[c, 0] - ax, points[c, 1] - ay
        bx, by, cx, cy = corners
        if max(abs(bx), by, abs(cx), cy) <= _SMALL:
            number = _shape_number(corners)
            patch = _patch(values, slopes, (a, b, c), corners, cubic, True)
            for pixel in range(starts[number], starts[number + np.uint64(1)]):
                at = np.uint64(ay + 1 + places[pixel, 1]), np.uint64(ax + 1 + places[pixel, 0])
                framed[at] = _height(patch, shares[pixel, 0], shares[pixel, 1], bounds)
            continue

        patch = _patch(values, slopes, (a, b, c), corners, cubic, False)
        # A sliver is scanned in its few long lines, or a tall image would take quadratic time.
        by_columns = max(by, cy) > max(0, bx, cx) - min(0, bx, cx)
        scanned = (by, bx, cy, cx) if by_columns else corners
        for line in range(min(0, scanned[1], scanned[3]), max(0, scanned[1], scanned[3]) + 1):
            first, last = _extent(scanned, line)
            for along in range(math.ceil(first), math.floor(last) + 1):
                x, y = (line, along) if by_columns else (along, line)
                if not _is_corner(corners, x, y):
                    share_b, share_c = _barycentric(corners, x, y)
                    at = np.uint64(ay + 1 + y), np.uint64(ax + 1 + x)
                    framed[at] = _height(patch, share_b, share_c, bounds)
