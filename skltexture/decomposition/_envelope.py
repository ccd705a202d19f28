"""Envelopes: piecewise cubic or linear surfaces through support points."""

import numpy as np

from .._operators.jit import fix_width, fused_kernel, inline, kernel
from ._delaunay import triangulate, unpack
from ._lanes import add_scaled, load, store
from ._patches import NODE_WIDTH, VALUE, X_SLOPE, paint
from ._scratch import Scratch

# Where a node sums (dx, dy, rise) over its edges, times weight * dx and times weight * dy.
_X_SUMS = 4
_Y_SUMS = 8
_WEIGHTS = np.maximum(np.arange(1024.0), 1) ** -1.5  # By squared distance, for the short edges.


def interpolate(
    plane: np.ndarray, marks: np.ndarray, mark: int, cubic: bool, scratch: Scratch, margin: int = 0
) -> np.ndarray:
    """Return the surface that passes through ``plane`` wherever ``marks == mark``.

    It is continuous, stays within the range of those values, and reproduces a plane between them.
    It is one pixel larger on every side, out to the mesh's corners. That pixel, and ``margin``
    more, may be left unset.
    """
    points, edges, triangles = triangulate(marks, mark, scratch)
    height, width = plane.shape
    framed = scratch.array(f"envelope {mark}", (height + 2, width + 2))
    nodes = scratch.array("spare", (len(points), NODE_WIDTH))
    bounds = _read_values(plane, points, nodes, framed)
    if cubic:
        _fit_slopes(edges, nodes)
    paint(points, triangles, nodes, cubic, bounds, margin, framed)
    return framed


@kernel
def _read_values(
    plane: np.ndarray, points: np.ndarray, nodes: np.ndarray, framed: np.ndarray
) -> tuple[float, float]:
    """Start each point's node, put its value on the surface, and return the range of the values.

    Corners take the nearest point's value.
    """
    fix_width(nodes, NODE_WIDTH)
    n_points = len(points)
    low = np.inf
    high = -np.inf
    for index in range(np.uint64(2), np.uint64(n_points - 2)):
        x, y = unpack(points[index])
        value = framed[np.uint64(y), np.uint64(x)] = plane[np.uint64(y - 1), np.uint64(x - 1)]
        _start_node(nodes[index], points[index], value)
        low = min(low, value)
        high = max(high, value)
    for corner in (0, 1, n_points - 2, n_points - 1):
        nearest = np.inf
        for index in range(2, n_points - 2) if corner < 2 else range(n_points - 3, 1, -1):
            dx, dy = unpack(points[index] - points[corner])
            if dy * dy >= nearest:  # Later rows are further still.
                break
            if dx * dx + dy * dy < nearest:
                nearest = dx * dx + dy * dy
                value = nodes[index, VALUE]
        _start_node(nodes[corner], points[corner], value)
    return low, high


@inline
def _start_node(node: np.ndarray, point: int, value: float) -> None:
    x, y = unpack(point)
    store(node, 0, (float(x), float(y), value, 0.0))
    store(node, _X_SUMS, (0.0, 0.0, 0.0, 0.0))
    store(node, _Y_SUMS, (0.0, 0.0, 0.0, 0.0))


@fused_kernel
def _fit_slopes(edges: np.ndarray, nodes: np.ndarray) -> None:
    """Fit a plane at each point to its neighbours, weighted by 1 / distance ** 3."""
    fix_width(edges, 2)
    fix_width(nodes, NODE_WIDTH)
    for edge in range(len(edges)):
        start = nodes[edges[edge, 0]]
        end = nodes[edges[edge, 1]]
        step = dx, dy, _, _ = add_scaled(load(end, 0), -1.0, load(start, 0))
        squared = dx * dx + dy * dy
        is_short = squared < len(_WEIGHTS)
        weight = _WEIGHTS[np.uint32(squared)] if is_short else 1 / (squared * np.sqrt(squared))
        store(start, _X_SUMS, add_scaled(load(start, _X_SUMS), weight * dx, step))
        store(start, _Y_SUMS, add_scaled(load(start, _Y_SUMS), weight * dy, step))
        store(end, _X_SUMS, add_scaled(load(end, _X_SUMS), weight * dx, step))
        store(end, _Y_SUMS, add_scaled(load(end, _Y_SUMS), weight * dy, step))
    for index in range(len(nodes)):
        node = nodes[index]
        xx, xy, x_rise, _ = load(node, _X_SUMS)
        _, yy, y_rise, _ = load(node, _Y_SUMS)
        inverse = 1 / (xx * yy - xy * xy)
        x_slope = (yy * x_rise - xy * y_rise) * inverse
        y_slope = (xx * y_rise - xy * x_rise) * inverse
        store(node, X_SLOPE, (x_slope, y_slope, xx + yy, 0.0))
