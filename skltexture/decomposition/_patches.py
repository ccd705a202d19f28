"""Painting a cubic Bezier patch on each triangle of a mesh."""

import functools
import math

import numpy as np

from .._operators.jit import fix_width, fused_kernel, inline, kernel

# Most triangles are tiny and their shapes repeat, so the pixels of those whose corners lie this
# close to the first one are looked up.
_SMALL = 7
_SIDE = 2 * _SMALL + 2
_BATCH = 256  # Triangles at a time, so that their corners are still in the cache when painted.

# x and y of a triangle's second and third corner, from its first.
Corners = tuple[int, int, int, int]
Patch = tuple[float, float, float, float, float, float, float, float, float]
# Where each small shape's pixels start; their (x, y); and their weights on the rises to the second
# and third corner, and on the three corners' slopes.
Shapes = tuple[np.ndarray, np.ndarray, np.ndarray]


def paint(
    points: np.ndarray,
    triangles: np.ndarray,
    values: np.ndarray,
    slopes: np.ndarray,
    cubic: bool,
    framed: np.ndarray,
) -> None:
    """Fill in the pixels between the points, within the range of their values.

    A row of ``slopes`` starts with d/dx, d/dy and how far they are trusted. ``framed`` is one pixel
    larger on every side than the points' image.
    """
    bounds, shapes = (values.min(), values.max()), _small_shapes(cubic)
    _paint(points, triangles, values, slopes, float(cubic), bounds, shapes, framed)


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
def _height(patch: Patch, b: float, c: float) -> float:
    """Evaluate the cubic Bezier patch that is exact for quadratics, at barycentric (a, b, c)."""
    value, to_b, to_c, ab, ac, ba, bc, ca, cb = patch
    a = 1 - b - c
    edges = a * a * (b * ab + c * ac) + b * b * (a * ba + c * bc) + c * c * (a * ca + b * cb)
    middle = a * b * c * ((ab + ac + ba + bc + ca + cb) * 0.5)
    return value + (b * to_b + c * to_c + middle + edges)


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
def _corners(points: np.ndarray, a: int, b: int, c: int) -> Corners:
    x, y = points[a, 0], points[a, 1]
    return points[b, 0] - x, points[b, 1] - y, points[c, 0] - x, points[c, 1] - y


@functools.cache
def _small_shapes(cubic: bool) -> Shapes:
    n_shapes = (_SIDE * (_SMALL + 1)) ** 2
    starts, places = np.zeros(n_shapes + 1, np.uint32), np.empty((n_shapes * 16, 2), np.int8)
    weights = np.empty((len(places), 8))
    _list_small_shapes(float(cubic), starts, places, weights)
    return starts, places, weights


@kernel
def _list_small_shapes(
    cubic: float, starts: np.ndarray, places: np.ndarray, weights: np.ndarray
) -> None:
    """List each shape's pixels but its corners. It leaves its right and bottom edge to others."""
    # A patch is linear in its values and slopes, so each weight is the height for a unit of one.
    values, slopes = np.zeros((8, 3)), np.zeros((8, 3, 2))
    values[0, 1] = values[1, 2] = 1
    for unit in range(6):
        slopes[2 + unit, unit // 2, unit % 2] = 1
    count = 0
    for number in range(len(starts) - 1):
        by, cy = divmod(number // _SIDE**2, _SMALL + 1)
        corners = bx, by, cx, cy = number // _SIDE % _SIDE - _SMALL, by, number % _SIDE - _SMALL, cy
        for y in range(max(by, cy) if bx * cy > by * cx else 0):
            left, right = _extent(corners, y)
            for x in range(math.ceil(left), math.ceil(right)):
                places[count, 0], places[count, 1] = x, y
                b, c = _barycentric(corners, x, y)
                for unit in range(8):
                    patch = _patch(values[unit], slopes[unit], (0, 1, 2), corners, cubic, True)
                    weights[count, unit] = _height(patch, b, c)
                count += not _is_corner(corners, x, y)
        starts[number + 1] = count


@kernel
def _paint(
    points: np.ndarray,
    triangles: np.ndarray,
    values: np.ndarray,
    slopes: np.ndarray,
    cubic: float,
    bounds: tuple[float, float],
    shapes: Shapes,
    framed: np.ndarray,
) -> None:
    """Queue the small triangles' pixels. A loop over each one's few would be mispredicted."""
    fix_width(points, 2)
    fix_width(triangles, 3)
    starts = shapes[0]
    queue, large = np.zeros(_BATCH * _SIDE * _SMALL, np.int64), np.empty(_BATCH, np.uint32)
    for first in range(0, len(triangles), _BATCH):
        n_pixels = n_large = np.uint64(0)
        for triangle in range(np.uint64(first), np.uint64(min(first + _BATCH, len(triangles)))):
            a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
            bx, by, cx, cy = _corners(points, a, b, c)
            is_large = max(abs(bx), by, abs(cx), cy) > _SMALL
            number = ((by * (_SMALL + 1) + cy) * _SIDE + bx + _SMALL) * _SIDE + cx + _SMALL
            shape = np.uint32(number * (not is_large))  # Shape 0 has no pixels.
            queue[n_pixels], large[n_large] = np.int64(triangle) << 32 | starts[shape], triangle
            n_pixels += np.uint64(starts[shape + np.uint32(1)] - starts[shape])
            n_large += np.uint64(is_large)
        _paint_small(points, triangles, values, slopes, bounds, shapes, queue[:n_pixels], framed)
        _paint_large(points, triangles, values, slopes, cubic, bounds, large[:n_large], framed)


@fused_kernel
def _paint_small(
    points: np.ndarray,
    triangles: np.ndarray,
    values: np.ndarray,
    slopes: np.ndarray,
    bounds: tuple[float, float],
    shapes: Shapes,
    queue: np.ndarray,
    framed: np.ndarray,
) -> None:
    """Paint a queue that holds (triangle, row of ``shapes``) at each triangle's first pixel.

    In between it holds what is left from earlier triangles, which is less.
    """
    (_, places, weights), entry = shapes, -1
    fix_width(points, 2)
    fix_width(triangles, 3)
    fix_width(slopes, 5)
    fix_width(places, 2)
    fix_width(weights, 8)
    for index in range(len(queue)):
        entry = max(queue[index], entry + 1)
        triangle, pixel = np.uint32(entry >> 32), np.uint32(entry)
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        by = weights[pixel]
        linear = by[0] * (values[b] - values[a]) + (by[1] * (values[c] - values[a]) + values[a])
        across = by[2] * slopes[a, 0] + by[4] * slopes[b, 0] + by[6] * slopes[c, 0]
        down = by[3] * slopes[a, 1] + by[5] * slopes[b, 1] + by[7] * slopes[c, 1]
        x, y = points[a, 0] + places[pixel, 0], points[a, 1] + places[pixel, 1]
        _put(linear + (across + down), bounds, x, y, framed)


@fused_kernel
def _paint_large(
    points: np.ndarray,
    triangles: np.ndarray,
    values: np.ndarray,
    slopes: np.ndarray,
    cubic: float,
    bounds: tuple[float, float],
    chosen: np.ndarray,
    framed: np.ndarray,
) -> None:
    for triangle in chosen:
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        corners = bx, by, cx, cy = _corners(points, a, b, c)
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
                    height = _height(patch, share_b, share_c)
                    _put(height, bounds, points[a, 0] + x, points[a, 1] + y, framed)


@inline
def _put(height: float, bounds: tuple[float, float], x: int, y: int, framed: np.ndarray) -> None:
    framed[np.uint64(y + 1), np.uint64(x + 1)] = min(max(height, bounds[0]), bounds[1])
