"""Delaunay triangulation of pixels: sweep down the rows, then flip edges until none is illegal.

Edge e is the two half-edges 2e and 2e + 1. Half-edge h leaves vertex ``origins[h]``, runs against
``h ^ 1``, and is followed around its triangle by ``successors[h]``. Coordinates are integers, so
every predicate is exact.
"""

from typing import NamedTuple

import numpy as np

from .._jit import inline, kernel
from ._scratch import Scratch

Index = int | np.integer

_BATCH = 256
_TOP_LEFT, _TOP_RIGHT = 0, 1


class Mesh(NamedTuple):
    """A triangulation of some pixels and of four corners just outside the image."""

    points: np.ndarray  # (n, 2): x and y in reading order. The first and last two are the corners.
    edges: np.ndarray  # (3n - 7, 2) indices of points.
    triangles: np.ndarray  # (2n - 6, 3) indices of points, clockwise on screen from the earliest.


def triangulate(marks: np.ndarray, mark: int, scratch: Scratch) -> Mesh:
    """Triangulate the pixels where ``marks == mark``. The corners make it cover every pixel.

    Where four points share a circle, the diagonal avoids the one that is last in reading order.
    That makes the result unique, however it is reached.
    """
    n_points = int(np.count_nonzero(marks == mark)) + 4
    n_edges = 3 * n_points - 7
    points = scratch.array("points", (n_points, 2), np.int32)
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
            points[count, 0], points[count, 1] = x, y
            count += np.uint64(marks[y, x] == mark)
    for index, x, y in ((0, -1, -1), (1, width, -1), (-2, -1, height), (-1, width, height)):
        points[index, 0], points[index, 1] = x, y


@inline
def _offset(points: np.ndarray, start: int, end: int) -> tuple[np.int64, np.int64]:
    return np.int64(points[end, 0] - points[start, 0]), np.int64(points[end, 1] - points[start, 1])


@inline
def _link(successors: np.ndarray, first: int, second: int, third: int) -> None:
    successors[first], successors[second], successors[third] = second, third, first


# The sweep's front runs from left to right below all triangles so far. For each vertex on it:
_BEFORE, _AFTER, _EDGE = 0, 1, 2  # Its two neighbours, and the half-edge to the second.


@inline
def _hang(
    front: np.ndarray,
    origins: np.ndarray,
    successors: np.ndarray,
    new: int,
    left: Index,
    point: Index,
) -> int:
    """Join a point to the front's edge that starts at ``left``. Return the next free half-edge."""
    right = front[left, _AFTER]
    origins[new], origins[new + 1], origins[new + 2], origins[new + 3] = right, point, point, left
    _link(successors, front[left, _EDGE], new, new + 2)
    front[left, _AFTER], front[left, _EDGE], front[right, _BEFORE] = point, new + 3, point
    front[point, _BEFORE], front[point, _AFTER], front[point, _EDGE] = left, right, new + 1
    return new + 4


@inline
def _bridge(
    front: np.ndarray, origins: np.ndarray, successors: np.ndarray, new: int, notch: int
) -> int:
    """Close a notch in the front with a triangle. Return the next free half-edge."""
    left, right = front[notch, _BEFORE], front[notch, _AFTER]
    origins[new], origins[new + 1] = right, left
    _link(successors, front[left, _EDGE], front[notch, _EDGE], new)
    front[left, _AFTER], front[left, _EDGE], front[right, _BEFORE] = right, new + 1, left
    return new + 2


@inline
def _is_notch(points: np.ndarray, front: np.ndarray, vertex: int, only_sharp: bool) -> bool:
    """Say whether the front dents upwards here, by a right angle or more if ``only_sharp``."""
    left_x, left_y = _offset(points, vertex, front[vertex, _BEFORE])
    right_x, right_y = _offset(points, vertex, front[vertex, _AFTER])
    is_sharp = (left_x * right_x + left_y * right_y >= 0) | (left_x == 0) | (right_x == 0)
    return (right_x * left_y > right_y * left_x) & (is_sharp | (not only_sharp))


@kernel
def _sweep(
    points: np.ndarray, origins: np.ndarray, successors: np.ndarray, front: np.ndarray
) -> np.ndarray:
    """Make some triangulation with few slivers, and return the half-edges around its outside."""
    bottom_left, bottom_right = np.uint32(len(points) - 2), np.uint32(len(points) - 1)
    front[_TOP_LEFT, _AFTER], front[_TOP_LEFT, _EDGE] = _TOP_RIGHT, 0
    origins[0], origins[1] = _TOP_LEFT, _TOP_RIGHT
    new = 2
    for index in range(2, len(points) - 2):
        point = np.uint32(index)
        left = np.uint32(index - 1 if points[index - 1, 1] == points[index, 1] else _TOP_LEFT)
        while points[front[left, _AFTER], 0] <= points[point, 0]:
            left = front[left, _AFTER]
        new = _hang(front, origins, successors, new, left, point)
        for side in range(_BEFORE, _AFTER + 1):
            while front[point, side] > _TOP_RIGHT and _is_notch(
                points, front, front[point, side], True
            ):
                new = _bridge(front, origins, successors, new, front[point, side])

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
    hull[0], hull[1] = 1, front[_TOP_LEFT, _EDGE]
    hull[2], hull[3] = front[bottom_left, _EDGE], front[bottom_right, _EDGE]
    for half in hull:
        successors[half] = half ^ 1  # No triangle lies there.
    return hull


@inline
def _is_illegal(
    points: np.ndarray, origins: np.ndarray, successors: np.ndarray, edge: int
) -> np.bool_:
    """Say whether the circle through one of an edge's triangles holds the other's apex."""
    start, end = origins[2 * edge], origins[2 * edge + 1]
    apex, other = origins[successors[2 * edge] ^ 1], origins[successors[2 * edge + 1] ^ 1]
    ax, ay = _offset(points, apex, start)
    bx, by = _offset(points, apex, end)
    cx, cy = _offset(points, other, end)
    dx, dy = _offset(points, other, start)
    # The sine of the sum of the two angles that face the edge, times four lengths.
    sine = (ax * by - ay * bx) * (cx * dx + cy * dy) + (ax * bx + ay * by) * (cx * dy - cy * dx)
    return sine < int(max(start, end) > max(apex, other))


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
    is_waiting = np.ones(n_edges, np.uint8)  # The hull stays so marked, and is never stacked.
    illegal = np.empty(_BATCH, np.uint32)
    for first in range(0, n_edges, _BATCH):
        height = 0
        for index in range(first, min(first + _BATCH, n_edges)):
            stack[height] = index
            height += (
                (index != hull[0] >> 1)
                & (index != hull[1] >> 1)
                & (index != hull[2] >> 1)
                & (index != hull[3] >> 1)
            )
        while height:
            batch = stack[max(height - _BATCH, 0) : height]
            height -= len(batch)
            n_illegal = np.uint64(0)
            for edge in batch:
                is_waiting[edge] = 0
                illegal[n_illegal] = edge
                n_illegal += np.uint64(_is_illegal(points, origins, successors, edge))

            for edge in illegal[:n_illegal]:
                if is_waiting[edge]:  # A flip next to it has put it back on the stack.
                    continue
                half, twin = 2 * edge, 2 * edge + 1
                second, fourth = successors[half], successors[twin]
                third, fifth = successors[second], successors[fourth]
                origins[half], origins[twin] = origins[fifth], origins[third]
                _link(successors, half, third, fourth)
                _link(successors, twin, fifth, second)
                for side in (second >> 1, third >> 1, fourth >> 1, fifth >> 1):
                    stack[np.uint64(height)] = side
                    height += 1 - is_waiting[side]
                    is_waiting[side] = 1


@kernel
def _list_triangles(origins: np.ndarray, successors: np.ndarray, triangles: np.ndarray) -> None:
    """List each triangle once. The last row is scratch space."""
    count = np.uint64(0)
    for half in range(len(origins)):
        first, second, third = origins[half], origins[half ^ 1], origins[successors[half] ^ 1]
        triangles[count, 0], triangles[count, 1], triangles[count, 2] = first, second, third
        count += np.uint64((first < second) & (first < third))
