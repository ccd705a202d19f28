"""Delaunay triangulation of pixels: sweep down the rows, then flip edges until none is illegal.

Edge e is the two half-edges 2e and 2e + 1. Half-edge h leaves vertex ``origins[h]``, runs against
``h ^ 1``, and is followed around its triangle by ``successors[h]``. Coordinates are integers, so
every predicate is exact. They count from a corner just outside the image, and a point is the one
number ``y * 2 ** 32 + x``, so that it is copied and compared whole.
"""

from typing import Any, NamedTuple

import numpy as np

from .._operators.jit import fix_width, inline, kernel
from ._scratch import Scratch

Index = int | np.integer

_BATCH = 256
_TOP_LEFT = 0
_TOP_RIGHT = 1


class Mesh(NamedTuple):
    """A triangulation of some pixels and of four corners just outside the image."""

    points: np.ndarray  # (n,) in reading order. The first and last two are the corners.
    edges: np.ndarray  # (3n - 7, 2) indices of points.
    triangles: np.ndarray  # (2n - 6, 3) indices of points, clockwise on screen from the earliest.


def triangulate(marks: np.ndarray, mark: int, scratch: Scratch) -> Mesh:
    """Triangulate the pixels where ``marks == mark``. The corners make it cover every pixel.

    Where four points share a circle, the diagonal avoids the one that is last in reading order.
    That makes the result unique, however it is reached.
    """
    n_points = int(np.count_nonzero(marks == mark)) + 4
    n_edges = 3 * n_points - 7
    points = scratch.array("points", (n_points,), np.int64)
    _list_points(marks, mark, points)
    origins, successors = scratch.array("half-edges", (2, 2 * n_edges), np.uint32)
    hull = _sweep(points, origins, successors, scratch.array("spare", (n_points, 3), np.uint32))
    stack = scratch.array("spare", (n_edges + 1,), np.uint32)
    _flip_until_delaunay(points, origins, successors, hull, stack)
    triangles = scratch.array("triangles", (2 * n_points - 5, 3), np.uint32)
    _list_triangles(origins, successors, triangles)
    return Mesh(points, origins.reshape(-1, 2), triangles[:-1])


@kernel
def _list_points(marks: np.ndarray, mark: int, points: np.ndarray) -> None:
    height, width = marks.shape
    count = np.uint64(2)
    for y in range(height):
        for x in range(width):  # Always write, and keep it only if marked: no branch to mispredict.
            points[count] = ((y + 1) << 32) + x + 1
            count += np.uint64(marks[y, x] == mark)
    points[0] = 0
    points[1] = width + 1
    points[-2] = (height + 1) << 32
    points[-1] = points[-2] + points[1]


@inline
def unpack(point: Index) -> tuple[Any, Any]:
    """Return the x and y of a point, or of the difference of two."""
    return np.int64(np.int32(point)), (point + 2**31) >> 32


@inline
def _column(point: Index) -> np.uint32:
    return np.uint32(point)


@inline
def _link(successors: np.ndarray, first: Index, second: Index, third: Index) -> None:
    successors[first] = second
    successors[second] = third
    successors[third] = first


# The sweep's front runs from left to right below all triangles so far. For each vertex on it:
_BEFORE, _AFTER, _EDGE = 0, 1, 2  # Its two neighbours, and the half-edge to the second.


@inline
def _hang(
    front: np.ndarray,
    origins: np.ndarray,
    successors: np.ndarray,
    new: np.uint32,
    left: Index,
    point: Index,
) -> np.uint32:
    """Join a point to the front's edge that starts at ``left``. Return the next free half-edge."""
    right = front[left, _AFTER]
    origins[new], origins[new + 1], origins[new + 2], origins[new + 3] = right, point, point, left
    _link(successors, front[left, _EDGE], new, new + 2)
    front[left, _AFTER] = point
    front[left, _EDGE] = new + 3
    front[right, _BEFORE] = point
    front[point, _BEFORE] = left
    front[point, _AFTER] = right
    front[point, _EDGE] = new + 1
    return np.uint32(new + 4)


@inline
def _bridge(
    front: np.ndarray, origins: np.ndarray, successors: np.ndarray, new: np.uint32, notch: int
) -> np.uint32:
    """Close a notch in the front with a triangle. Return the next free half-edge."""
    left = front[notch, _BEFORE]
    right = front[notch, _AFTER]
    origins[new] = right
    origins[new + 1] = left
    _link(successors, front[left, _EDGE], front[notch, _EDGE], new)
    front[left, _AFTER] = right
    front[left, _EDGE] = new + 1
    front[right, _BEFORE] = left
    return np.uint32(new + 2)


@inline
def _is_notch(points: np.ndarray, front: np.ndarray, vertex: int, only_sharp: bool) -> bool:
    """Say whether the front dents upwards here, by a right angle or more if ``only_sharp``."""
    left_x, left_y = unpack(points[front[vertex, _BEFORE]] - points[vertex])
    right_x, right_y = unpack(points[front[vertex, _AFTER]] - points[vertex])
    is_sharp = (left_x * right_x + left_y * right_y >= 0) | (left_x == 0) | (right_x == 0)
    return (right_x * left_y > right_y * left_x) & (is_sharp | (not only_sharp))


@kernel
def _sweep(
    points: np.ndarray, origins: np.ndarray, successors: np.ndarray, front: np.ndarray
) -> np.ndarray:
    """Make some triangulation with few slivers, and return the half-edges around its outside."""
    fix_width(front, 3)
    bottom_left = np.uint32(len(points) - 2)
    bottom_right = np.uint32(len(points) - 1)
    front[_TOP_LEFT, _AFTER] = _TOP_RIGHT
    front[_TOP_LEFT, _EDGE] = 0
    origins[0] = _TOP_LEFT
    origins[1] = _TOP_RIGHT
    new = np.uint32(2)
    # By column: the front's vertex there or 0, and the last one up to there when the row began.
    standing = np.zeros(points[1], np.uint32)
    reached = np.empty(points[1], np.uint32)
    previous = np.uint32(_TOP_LEFT)
    for index in range(2, len(points) - 2):
        point = np.uint32(index)
        x = _column(points[point])
        if points[previous] >> 32 != points[point] >> 32:
            previous = last = np.uint32(_TOP_LEFT)
            for column in range(len(standing)):
                reached[column] = last = standing[column] if standing[column] else last
        left = reached[x] if _column(points[front[previous, _AFTER]]) <= x else previous
        new = _hang(front, origins, successors, new, left, point)
        for side in range(_BEFORE, _AFTER + 1):
            while front[point, side] > _TOP_RIGHT and _is_notch(
                points, front, front[point, side], True
            ):
                standing[_column(points[front[point, side]])] = 0
                new = _bridge(front, origins, successors, new, front[point, side])
        standing[x] = previous = point

    new = _hang(front, origins, successors, new, _TOP_LEFT, bottom_left)
    new = _hang(front, origins, successors, new, front[_TOP_RIGHT, _BEFORE], bottom_right)
    vertex = front[bottom_left, _AFTER]
    while vertex != bottom_right:  # Graham's scan closes what is left above the bottom edge.
        if vertex != bottom_left and _is_notch(points, front, vertex, False):
            new = _bridge(front, origins, successors, new, vertex)
            vertex = front[vertex, _BEFORE]
        else:
            vertex = front[vertex, _AFTER]

    hull = np.empty(4, np.uint32)
    hull[0] = 1
    hull[1] = front[_TOP_LEFT, _EDGE]
    hull[2] = front[bottom_left, _EDGE]
    hull[3] = front[bottom_right, _EDGE]
    for half in hull:
        successors[half] = half ^ 1  # No triangle lies there.
    return hull


@kernel
def _test_edges(
    points: np.ndarray,
    origins: np.ndarray,
    successors: np.ndarray,
    batch: np.ndarray,
    quads: np.ndarray,
    is_illegal: np.ndarray,
) -> None:
    """Say for each edge whether the circle through one of its triangles holds the other's apex.

    The corners are gathered first, so that the arithmetic vectorises.
    """
    fix_width(quads, _BATCH)
    for index in range(len(batch)):
        edge = batch[index]
        quads[0, index] = points[origins[2 * edge]]
        quads[1, index] = points[origins[2 * edge + 1]]
        quads[2, index] = points[origins[successors[2 * edge] ^ 1]]
        quads[3, index] = points[origins[successors[2 * edge + 1] ^ 1]]
    for index in range(len(batch)):
        start = quads[0, index]
        end = quads[1, index]
        apex = quads[2, index]
        other = quads[3, index]
        ax, ay = unpack(start - apex)
        bx, by = unpack(end - apex)
        cx, cy = unpack(end - other)
        dx, dy = unpack(start - other)
        # The sine of the sum of the two angles that face the edge, times four lengths.
        sine = (ax * by - ay * bx) * (cx * dx + cy * dy) + (ax * bx + ay * by) * (cx * dy - cy * dx)
        is_illegal[index] = sine < (max(start, end) > max(apex, other))


@kernel
def _flip_until_delaunay(
    points: np.ndarray,
    origins: np.ndarray,
    successors: np.ndarray,
    hull: np.ndarray,
    stack: np.ndarray,
) -> None:
    """Run Lawson's flips. Edges are tested in batches, so that no test is a branch."""
    n_edges = len(origins) // 2
    is_waiting = np.ones(n_edges, np.uint8)
    for half in hull:
        is_waiting[half >> 1] = 0
    height = np.uint64(0)
    for index in range(n_edges):  # The earliest edges go on top.
        stack[height] = last = np.uint32(n_edges - 1 - index)
        height += is_waiting[last]
    is_waiting.fill(1)  # The hull stays so marked, and is never stacked.
    quads = np.empty((4, _BATCH), np.int64)
    verdicts = np.empty(_BATCH, np.uint8)
    illegal = np.empty(_BATCH, np.uint32)
    while height:
        count = min(height, np.uint64(_BATCH))
        height -= count
        batch = stack[height : height + count]
        _test_edges(points, origins, successors, batch, quads, verdicts)
        n_illegal = np.uint64(0)
        for index in range(len(batch)):
            illegal[n_illegal] = edge = batch[index]
            is_waiting[edge] = 0
            n_illegal += verdicts[index]

        for edge in illegal[:n_illegal]:
            if is_waiting[edge]:  # A flip next to it has put it back on the stack.
                continue
            half = 2 * edge
            twin = 2 * edge + 1
            second = successors[half]
            fourth = successors[twin]
            third = successors[second]
            fifth = successors[fourth]
            origins[half], origins[twin] = origins[fifth], origins[third]
            _link(successors, half, third, fourth)
            _link(successors, twin, fifth, second)
            for side in (second >> 1, third >> 1, fourth >> 1, fifth >> 1):
                stack[height] = side
                height += np.uint64(is_waiting[side] ^ 1)
                is_waiting[side] = 1


@kernel
def _list_triangles(origins: np.ndarray, successors: np.ndarray, triangles: np.ndarray) -> None:
    """List each triangle once. The last row is scratch space."""
    fix_width(triangles, 3)
    count = np.uint64(0)
    for edge in range(len(origins) // 2):
        start = origins[2 * edge]
        end = origins[2 * edge + 1]
        third = origins[successors[2 * edge + (end < start)] ^ 1]
        first = min(start, end)
        second = max(start, end)
        triangles[count, 0] = first
        triangles[count, 1] = second
        triangles[count, 2] = third
        count += np.uint64(first < third)
