"""Painting a cubic Bezier patch on each triangle of a mesh."""

import functools
import math

import numpy as np

from .._operators.jit import fix_width, fused_kernel, inline, kernel, unmasked
from ._delaunay import unpack
from ._lanes import add_scaled, load

# A node is a row of floats for one point. It starts with x and y. Its closeness is the sum of
# 1 / distance over its neighbours, and the rest is room for fitting the slopes.
NODE_WIDTH = 12
VALUE = 2
X_SLOPE = 4
_Y_SLOPE = 5
_CLOSENESS = 6

# A slope is trusted this far: 4 mean distances to its neighbours, and across any small triangle.
_REACH_IN_NEIGHBORS = 4
_MIN_REACH = 16.0

# Most triangles are tiny and their shapes repeat, so the pixels of those whose corners lie this
# close to the first one are looked up.
_SMALL = 7
_SIDE = 2 * _SMALL + 2
_SMALL_BITS = _SMALL << 32 | _SIDE - 1
_BATCH = 256  # Triangles at a time, so that their corners are still in the cache when painted.

# x and y of a triangle's second and third corner, from its first.
Corners = tuple[int, int, int, int]
Patch = tuple[float, float, float, float, float, float, float, float, float]
# Where each small shape's groups of four pixels start. For each group, its pixels' cells in a box
# around the shape, and their weights on the rises to the second and third corner and on the three
# corners' slopes.
Shapes = tuple[np.ndarray, np.ndarray, np.ndarray]


def paint(
    points: np.ndarray,
    triangles: np.ndarray,
    nodes: np.ndarray,
    cubic: bool,
    bounds: tuple[float, float],
    margin: int,
    framed: np.ndarray,
) -> None:
    """Fill in the pixels between the points, within ``bounds``. Those in the margin may be skipped.

    ``framed`` is one pixel larger on every side than the points' image.
    """
    _paint(points, triangles, nodes, float(cubic), bounds, margin, _small_shapes(cubic), framed)


@inline
def _bend(node: np.ndarray, dx: int, dy: int, rise: float, small: bool) -> float:
    """Return how far a point's tangent misses the other end of an edge.

    Beyond the slope's reach this is damped, or fine texture would throw waves across a flat area.
    """
    bend = node[X_SLOPE] * dx + node[_Y_SLOPE] * dy - rise
    reach = max(_REACH_IN_NEIGHBORS * 6 / node[_CLOSENESS], _MIN_REACH)  # It has 6 on average.
    return bend if small else bend * min(1.0, reach**2 / (dx * dx + dy * dy))


@inline
def _patch(
    a: np.ndarray, b: np.ndarray, c: np.ndarray, corners: Corners, cubic: float, small: bool
) -> Patch:
    """Return the first node's value, the rises to the other two, and the bends at six ends."""
    bx, by, cx, cy = corners
    to_b = b[VALUE] - a[VALUE]
    to_c = c[VALUE] - a[VALUE]
    return (
        a[VALUE],
        to_b,
        to_c,
        cubic * _bend(a, bx, by, to_b, small),
        cubic * _bend(a, cx, cy, to_c, small),
        cubic * _bend(b, -bx, -by, -to_b, small),
        cubic * _bend(b, cx - bx, cy - by, to_c - to_b, small),
        cubic * _bend(c, -cx, -cy, -to_c, small),
        cubic * _bend(c, bx - cx, by - cy, to_b - to_c, small),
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
    least = np.inf
    greatest = -np.inf
    for x0, y0, x1, y1 in ((0, 0, bx, by), (0, 0, cx, cy), (bx, by, cx, cy)):
        if y0 != y1 and min(y0, y1) <= y <= max(y0, y1):
            x = x0 + (y - y0) * (x1 - x0) / (y1 - y0)
            least = min(least, x)
            greatest = max(greatest, x)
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
    bx, by = unpack(points[b] - points[a])
    cx, cy = unpack(points[c] - points[a])
    return bx, by, cx, cy


@functools.cache
def _small_shapes(cubic: bool) -> Shapes:
    n_shapes = (_SIDE * (_SMALL + 1)) ** 2
    starts = np.zeros(n_shapes + 1, np.uint32)
    # A spare lane paints the first corner with its own value. Pages that stay unused cost nothing.
    cells = np.full((n_shapes * 4, 4), _SMALL, np.uint8)
    weights = np.zeros((len(cells), 32))
    _list_small_shapes(float(cubic), starts, cells, weights)
    return starts, cells, weights


@kernel
def _list_small_shapes(
    cubic: float, starts: np.ndarray, cells: np.ndarray, weights: np.ndarray
) -> None:
    """List each shape's pixels but its corners. It leaves its right and bottom edge to others."""
    # A patch is linear in its values and slopes, so each weight is the height for a unit of one.
    units = np.zeros((8, 3, NODE_WIDTH))
    units[0, 1, VALUE] = units[1, 2, VALUE] = 1
    for unit in range(6):
        units[2 + unit, unit // 2, X_SLOPE + unit % 2] = 1
    for number in range(len(starts) - 1):
        by, cy = divmod(number // _SIDE**2, _SMALL + 1)
        corners = bx, by, cx, cy = number // _SIDE % _SIDE - _SMALL, by, number % _SIDE - _SMALL, cy
        count = 4 * starts[number]
        for y in range(max(by, cy) if bx * cy > by * cx else 0):
            left, right = _extent(corners, y)
            for x in range(math.ceil(left), math.ceil(right)):
                if _is_corner(corners, x, y):
                    continue
                group, lane = divmod(count, 4)
                cells[group, lane] = y * _SIDE + x + _SMALL
                b, c = _barycentric(corners, x, y)
                for unit in range(8):
                    nodes = units[unit]
                    patch = _patch(nodes[0], nodes[1], nodes[2], corners, cubic, True)
                    weights[group, 4 * unit + lane] = _height(patch, b, c)
                count += 1
        starts[number + 1] = (count + 3) // 4


@kernel
def _paint(
    points: np.ndarray,
    triangles: np.ndarray,
    nodes: np.ndarray,
    cubic: float,
    bounds: tuple[float, float],
    margin: int,
    shapes: Shapes,
    framed: np.ndarray,
) -> None:
    """Queue the small triangles' groups. A loop over each one's few would be mispredicted."""
    fix_width(triangles, 3)
    starts = shapes[0]
    offsets = np.empty(_SIDE * _SMALL, np.int64)  # From a shape's first corner to each cell.
    for cell in range(len(offsets)):
        offsets[cell] = cell // _SIDE * framed.shape[1] + cell % _SIDE - _SMALL
    queue = np.zeros(_BATCH * len(offsets) // 4, np.int64)
    large = np.empty(_BATCH, np.uint32)
    for first in range(0, len(triangles), _BATCH):
        n_groups = n_large = np.uint64(0)
        for triangle in range(np.uint64(first), np.uint64(min(first + _BATCH, len(triangles)))):
            corner = points[triangles[triangle, 0]] - _SMALL
            b = points[triangles[triangle, 1]] - corner
            c = points[triangles[triangle, 2]] - corner
            is_large = (b | c | b + 1 | c + 1) & ~_SMALL_BITS != 0
            both = (b << 4 | c) & 255 | (b >> 32 << 3 | c >> 32) << 8  # As by, cy, bx, cx.
            shape = np.uint32(both * (not is_large))  # Shape 0 has no pixels.
            queue[n_groups] = np.int64(triangle) << 32 | starts[shape]
            large[n_large] = triangle
            n_groups += np.uint64(starts[shape + np.uint32(1)] - starts[shape])
            n_large += np.uint64(is_large)
        _paint_small(points, triangles, nodes, shapes, offsets, queue[:n_groups], framed)
        _paint_large(points, triangles, nodes, cubic, margin, large[:n_large], framed)
    for y in range(len(framed)):
        for x in range(framed.shape[1]):
            framed[y, x] = unmasked(min(max(framed[y, x], bounds[0]), bounds[1]))


@kernel
def _paint_small(
    points: np.ndarray,
    triangles: np.ndarray,
    nodes: np.ndarray,
    shapes: Shapes,
    offsets: np.ndarray,
    queue: np.ndarray,
    framed: np.ndarray,
) -> None:
    """Paint a queue that holds (triangle, row of ``shapes``) at each triangle's first group.

    In between it holds what is left from earlier triangles, which is less.
    """
    _, cells, weights = shapes
    fix_width(triangles, 3)
    fix_width(nodes, NODE_WIDTH)
    fix_width(cells, 4)
    fix_width(weights, 32)
    pixels = framed.ravel()
    entry = -1
    for index in range(len(queue)):
        entry = max(queue[index], entry + 1)
        triangle = np.uint32(entry >> 32)
        group = np.uint32(entry)
        first = triangles[triangle, 0]
        a = nodes[first]
        b = nodes[triangles[triangle, 1]]
        c = nodes[triangles[triangle, 2]]
        value = a[VALUE]
        amounts = (
            b[VALUE] - value,
            c[VALUE] - value,
            a[X_SLOPE],
            a[_Y_SLOPE],
            b[X_SLOPE],
            b[_Y_SLOPE],
            c[X_SLOPE],
            c[_Y_SLOPE],
        )
        heights = value, value, value, value
        for unit in range(8):
            heights = add_scaled(heights, amounts[unit], load(weights[group], 4 * unit))
        x, y = unpack(points[first])
        origin = y * framed.shape[1] + x
        for lane in range(4):
            pixels[np.uint64(origin + offsets[cells[group, lane]])] = heights[lane]


@fused_kernel
def _paint_large(
    points: np.ndarray,
    triangles: np.ndarray,
    nodes: np.ndarray,
    cubic: float,
    margin: int,
    chosen: np.ndarray,
    framed: np.ndarray,
) -> None:
    height, width = framed.shape
    for triangle in chosen:
        a = triangles[triangle, 0]
        b = triangles[triangle, 1]
        c = triangles[triangle, 2]
        corners = bx, by, cx, cy = _corners(points, a, b, c)
        left, top = unpack(points[a])
        if min(left + max(0, bx, cx), top + max(by, cy)) <= margin or (
            min(width - left - min(0, bx, cx), height - top) <= margin + 1
        ):
            continue  # Such are the slivers that fan out from the corners.
        patch = _patch(nodes[a], nodes[b], nodes[c], corners, cubic, False)
        # A sliver is scanned in its few long lines, or a tall image would take quadratic time.
        by_columns = max(by, cy) > max(0, bx, cx) - min(0, bx, cx)
        scanned = (by, bx, cy, cx) if by_columns else corners
        for line in range(min(0, scanned[1], scanned[3]), max(0, scanned[1], scanned[3]) + 1):
            first, last = _extent(scanned, line)
            for along in range(math.ceil(first), math.floor(last) + 1):
                x, y = (line, along) if by_columns else (along, line)
                if not _is_corner(corners, x, y):
                    share_b, share_c = _barycentric(corners, x, y)
                    framed[np.uint64(top + y), np.uint64(left + x)] = _height(
                        patch, share_b, share_c
                    )
