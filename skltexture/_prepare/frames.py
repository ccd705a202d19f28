"""Finding what lies around the surface: frames and bars, or the rest of a turned or round view."""

import numpy as np
from scipy import ndimage
from scipy.optimize import isotonic_regression

from .._operators.jit import kernel
from .levels import Levels, Region, measure_levels, quantiles

_N_PROBES = 128  # Pixels looked at along each line.
_QUIET = 0.25  # A flat line varies by at most this share of what lines in the middle do,
_RIPPLE = 0.12  # or, as after JPEG, by this share of its distance from the surface's median.
_MAX_DEPTH = 0.42  # Of a side, for one bar,
_MAX_GREY_DEPTH = 0.25  # and for one of a grey that the surface has too, since that may be a phase.
_SOFT_MARGIN = 3  # Pixels left out beyond an edge that resizing or JPEG has softened.
_MIN_LEFT = 12  # Pixels a side.
_STROKE = 12  # Text in a surround is narrower than this.


def find_frames(plane: np.ndarray) -> list[Region]:
    """Find flat bands along the sides that end in a straight step. They may hold text."""
    box = [0, plane.shape[0], 0, plane.shape[1]]  # Top, bottom, left, right.
    if np.isnan(plane[0, 0] + plane[-1, -1]):
        has_data = plane == plane
        for axis in 0, 1:
            lines = np.flatnonzero(has_data.any(axis=1 - axis))
            box[2 * axis : 2 * axis + 2] = (lines[0], lines[-1] + 1) if len(lines) else (0, 0)
    start = box.copy()
    for _ in range(3):  # A wide bar hides the step of those that meet it, until it is gone.
        before = box.copy()
        for side in range(4):
            view = plane[box[0] : box[1], box[2] : box[3]]
            view = view.T if side >= 2 else view
            if min(view.shape) >= _MIN_LEFT:
                box[side] += -_depth(view[::-1]) if side % 2 else _depth(view)
        if box == before:
            break
    if box == start or min(box[1] - box[0], box[3] - box[2]) < _MIN_LEFT:
        return []
    top, bottom, left, right = box
    every = slice(None)
    sides = (
        Region(slice(top), every),
        Region(slice(bottom, None), every),
        Region(every, slice(left)),
        Region(every, slice(right, None)),
    )
    return [side for side, edge, first in zip(sides, box, start, strict=True) if edge != first]


def _depth(view: np.ndarray) -> int:
    """Return how many of a view's first rows are a frame."""
    height, width = view.shape
    view = view[:, :: -(-width // _N_PROBES)]
    middle = height // 2
    levels, spreads = _line_levels(view[[0, middle - 2, middle, middle + 2, 2 * height // 3]])
    usual = np.sort(spreads[1:])[2]
    ripple = min(_RIPPLE * abs(levels[0] - levels[2]), usual / 2)
    if not spreads[0] <= max(_QUIET * usual, ripple) or not usual > 0:
        return 0

    quarter = view.shape[1] // 4
    inner = measure_levels(view[height // 3 : -(height // 4), quarter:-quarter])
    limit = int(_MAX_DEPTH * height)
    lines = view[: limit + 7]
    levels, spreads = _line_levels(lines)
    is_outside = (levels < inner.low) | (levels > inner.high)
    tolerances = np.maximum(_QUIET * usual, is_outside * _RIPPLE * abs(levels - inner.median))
    depth = flat = 0  # The latter is the last flat line.
    for line in range(limit):
        if spreads[line] <= tolerances[line]:
            flat = line
            is_likely = is_outside[line] or line < _MAX_GREY_DEPTH * height
            if is_likely and _ends_in_a_step(lines, levels, spreads, line, is_outside[line]):
                depth = line + 1
            continue
        is_text = np.mean(abs(lines[line] - levels[flat]) <= tolerances[flat]) >= 0.25
        is_blend = spreads[line + 1] <= tolerances[line + 1]
        if not (line and (is_text or is_blend)):
            break
    if not depth:
        return 0
    last, first, second = levels[depth - 1 : depth + 2]
    slack = max(0.15 * abs(last - second), inner.spread)  # Less is lost in the texture.
    is_crisp = spreads[depth - 1] == 0 and abs(first - second) <= slack
    return depth if is_crisp else depth + _SOFT_MARGIN


def _line_levels(lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each line's median, and the distance from it within which most of the line lies."""
    levels = quantiles(lines, [0.5])[0]
    return levels, quantiles(abs(lines - levels[:, None]), [0.85])[0]


def _ends_in_a_step(
    lines: np.ndarray, levels: np.ndarray, spreads: np.ndarray, last: int, is_outside: bool
) -> bool:
    """Say whether texture or brightness sets in at once after a flat line, all along it."""
    beyond = last + 2  # One line may be a blend of both.
    if spreads[last] < _QUIET * spreads[beyond]:
        is_changed = abs(lines[beyond] - levels[last]) > 1.5 * spreads[last]
        is_sudden = not spreads[last] or spreads[beyond] >= 0.6 * spreads[beyond + 3]
        if is_changed.mean() >= 0.7 and is_sudden:
            return True
    rise = abs(levels[beyond] - levels[last])
    whole_rise = abs(levels[beyond + 3] - levels[max(last - 3, 0)])
    return bool(
        is_outside and rise > max(0.75 * whole_rise, 2 * spreads[beyond], 4 * spreads[last])
    )


def find_surround(plane: np.ndarray) -> list[Region]:
    """Find a flat ground that fills corners, and leaves a convex view with a sharp edge."""
    height, width = plane.shape
    rows = np.flatnonzero(plane[:, width // 2] == plane[:, width // 2])
    columns = np.flatnonzero(plane[height // 2] == plane[height // 2])
    if min(len(rows), len(columns)) < _MIN_LEFT:
        return []
    top, bottom, left, right = rows[0], rows[-1] + 1, columns[0], columns[-1] + 1
    patches = [plane[y : y + 3, x : x + 3] for y in (top, bottom - 3) for x in (left, right - 3)]
    corners = np.sort(quantiles(np.reshape(patches, (4, -1)), [0.5])[0])
    inner = measure_levels(plane[height // 3 : -(height // 3), width // 3 : -(width // 3)])
    # The two corners that agree best give the ground's level.
    pair = np.argmin(np.diff(corners))
    ground = float(corners[pair : pair + 2].mean())
    tolerance = _RIPPLE * abs(ground - inner.median)
    if not (corners[pair + 1] - corners[pair] <= tolerance and inner.step > 0):
        return []

    # A ground that software filled in is of exactly one value, and is found whichever that is.
    box = top, bottom, left, right
    exact = _surround(plane, box, ground, 0.0, inner)
    return exact or _surround(plane, box, ground, tolerance, inner)


def _surround(
    plane: np.ndarray, box: tuple[int, ...], ground: float, tolerance: float, inner: Levels
) -> list[Region]:
    top, bottom, left, right = box
    # (2, n_rows): the ground's width from the left and from the right.
    runs = _ground_runs(plane, top, bottom, left, right, ground, tolerance)
    seen = np.flatnonzero(runs[0] < right - left)
    if len(seen) < _MIN_LEFT or runs.sum() < 0.004 * (bottom - top) * (right - left):
        return []
    runs = ndimage.median_filter(runs[:, seen[0] : seen[-1] + 1], (1, 5), mode="nearest")
    if inner.low < ground < inner.high and not runs.any(axis=1).all():
        return []  # Grey on one side only is likelier a smooth phase.
    hull = np.array([_convex_floor(run) for run in runs])
    view = plane[top + seen[0] :, left:right]
    margin = _edge_width(view, runs, hull, ground, inner, is_exact=not tolerance)
    if not margin:
        return []

    # The hull's edge is moved inwards by a margin, across and down.
    outline = np.full((2, bottom - top + 2 * margin), float(plane.shape[1]))
    outline[:, margin + seen[0] : margin + seen[-1] + 1] = hull
    outline[:, :margin] = outline[:, margin, None]
    outline[:, -margin:] = outline[:, -margin - 1, None]
    widths = np.maximum(outline[:, : -2 * margin], outline[:, 2 * margin :])
    widths = np.where(widths > 0.5, widths + margin, 0)
    across = np.arange(right - left)
    inside = across < widths[0, :, None]
    inside |= across[::-1] < widths[1, :, None]
    return [Region(slice(top, bottom), slice(left, right), inside)]


def _convex_floor(values: np.ndarray) -> np.ndarray:
    """Return the highest convex sequence that is nowhere above the values."""
    slopes = isotonic_regression(np.diff(values)).x
    return values[0] + np.append(0, slopes.cumsum())


def _edge_width(
    view: np.ndarray,
    runs: np.ndarray,
    hull: np.ndarray,
    ground: float,
    inner: Levels,
    is_exact: bool,
) -> int:
    """Return how far past the hull the surface is whole, or 0 if the hull is no view's edge."""
    sides, rows = np.nonzero(np.maximum(runs, hull) > 1.5)
    if len(rows) < 0.25 * len(hull[0]) or np.mean((runs - hull)[sides, rows] <= 2.5) < 0.7:
        return 0
    reach = max(_STROKE, view.shape[1] // 20)
    depths = np.minimum(runs[sides, rows] + np.arange(reach)[:, None], view.shape[1] - 1)
    beyond = view[rows, np.where(sides, view.shape[1] - 1 - depths, depths)]
    rises = quantiles(abs(beyond - ground), [0.5])[0]
    if is_exact:  # The edge is crisp if no rise beyond it stands out from the texture.
        return _SOFT_MARGIN * bool(rises[0] > 0 and rises[-1] - rises[0] <= inner.spread)
    if not rises[-1] >= 0.4 * max(abs(inner.median - ground), inner.spread / 2):
        return 0
    # A field stop is out of focus, but it is black. A part's own dark rim is not.
    is_black = abs(ground) <= 0.1 * inner.median
    if not (is_black or rises[2] >= 0.75 * rises[-1]):
        return 0
    # The edge is over once it is half way up and climbs slowly. Any further rise is vignetting.
    is_over = (2 * rises >= rises[-1]) & (20 * np.diff(rises, append=rises[-1]) <= rises[-1])
    return max(int(is_over.argmax()) + 1, _SOFT_MARGIN)


@kernel
def _ground_runs(
    plane: np.ndarray, top: int, bottom: int, left: int, right: int, ground: float, tolerance: float
) -> np.ndarray:
    """Measure how far the ground reaches into each row from both ends, past any text on it."""
    runs = np.zeros((2, bottom - top), np.intp)
    for y in range(top, bottom):
        for side in range(2):
            reach = streak = 0
            for depth in range(right - left):
                value = plane[y, right - 1 - depth if side else left + depth]
                streak = streak + 1 if abs(value - ground) <= tolerance else 0
                if streak > min(depth, 3):
                    reach = depth + 1
                elif depth >= reach + _STROKE or not reach:
                    break
            runs[side, y - top] = reach
    return runs
