"""Finding the few colors that were painted, among the many that a soft brush leaves."""

import numpy as np
from scipy import ndimage

from .marks import unpack

_MAX_PAINTS = 64
_MAX_SHADES = 50_000
_TOLERANCE = 4  # In levels of 255, for what rounding does to a blend.
_MIN_SHARE_INSIDE = 0.2  # A stroke 3 pixels wide has a third of its pixels inside.
_MIN_SHARE_IN_LINE = 0.9
_MIN_PIXELS = 12  # Of a paint. Blends repeat by chance, in fewer.
_MIN_PIXELS_ATTACHED = 60  # Of a line that touches other strokes, such as an outline.
_MAX_SHARE_OF_CROSSING = 0.15  # Of the commonest paint, where two translucent strokes mix.
_GAMMA = 2.2
_NOT_PAINTED = (
    "Its {:,} shades are not a few flat colors with soft edges. Paint with a hard brush, or on a "
    "transparent layer of its own, and save only that layer, as a PNG."
)


def paints_of_shades(
    codes: np.ndarray, shades: np.ndarray, top_opacity: np.ndarray, min_blends: int = 1
) -> np.ndarray:
    """Return the paint that each shade counts as, or -1 where that cannot be told.

    Parameters
    ----------
    codes : ndarray of shape (H, W)
        Each pixel's index into ``shades``, or -1.
    shades : ndarray of shape (n,)
        The colors that occur, as 0xRRGGBB, in rising order.
    top_opacity : ndarray of shape (n,)
        The highest opacity of each, from 0 to 1.
    min_blends : int
        How many shades must lie between others for the edges to count as soft.
    """
    if len(shades) > _MAX_SHADES:
        raise ValueError(_NOT_PAINTED.format(len(shades)))
    counts = _count(codes, len(shades))
    inside, between = _inside_and_between(codes)
    is_blend = 2 * _count(codes[between], len(shades)) > counts
    if np.count_nonzero(is_blend) < min_blends and top_opacity.min() == 1:
        return shades
    is_solid = _count(codes[inside], len(shades)) >= _MIN_SHARE_INSIDE * counts
    if np.count_nonzero(is_solid) > _MAX_PAINTS:  # Many objects, with a color to each.
        return shades

    fit = _Fit(unpack(shades).astype(np.float32), top_opacity)
    heaviest_first = np.argsort(-counts * top_opacity, kind="stable")
    heaviest_first = heaviest_first[counts[heaviest_first] >= _MIN_PIXELS]
    is_layer = codes.min() < 0
    is_crossing = is_layer & (counts < _MAX_SHARE_OF_CROSSING * counts.max())
    for index in heaviest_first[is_solid[heaviest_first]]:
        if not (fit.is_pure[index] or (is_crossing[index] and fit.owner[index] >= 0)):
            fit.add_paint(index)

    # A thin line has no inside, but unlike a blend, its pixels adjoin others of its very color.
    canvas = -1 if is_layer else int(counts.argmax())
    is_line = _count(codes[_has_twin(codes)], len(shades)) >= _MIN_SHARE_IN_LINE * counts
    is_apart = 2 * _count(codes[_orphans(codes, fit, canvas)], len(shades)) > counts
    solid_paints = list(fit.paints)
    for index in heaviest_first[(is_line | is_solid)[heaviest_first]][: 2 * _MAX_PAINTS]:
        if fit.owner[index] < 0:
            is_paint = is_apart[index] or counts[index] >= _MIN_PIXELS_ATTACHED
        else:
            is_paint = is_apart[index] and fit.owner[index] in solid_paints
        if is_paint and not fit.is_pure[index]:
            fit.add_paint(index)

    if 4 * counts[fit.is_pure].sum() < counts.sum() or _orphans(codes, fit, canvas).any():
        raise ValueError(_NOT_PAINTED.format(len(shades)))
    return np.where(fit.owner < 0, -1, shades[fit.owner])


def _orphans(codes: np.ndarray, fit: "_Fit", canvas: int) -> np.ndarray:
    """Return the pixels of strokes that have next to none of any paint found so far."""
    is_stroke = np.append(~fit.is_pure | (fit.owner != canvas), False)
    strokes, n_strokes = ndimage.label(is_stroke[codes], np.ones((3, 3)))
    sizes = np.bincount(strokes.ravel())
    n_pure = np.bincount(strokes[fit.is_pure[codes]], minlength=n_strokes + 1)
    return ((sizes >= _MIN_PIXELS) & (20 * n_pure < sizes))[strokes] & (strokes > 0)


class _Fit:
    """The paints found so far, and which shades are one of them or a blend of two."""

    def __init__(self, rgb: np.ndarray, top_opacity: np.ndarray) -> None:
        self.spaces = rgb, 255 * (rgb / 255) ** _GAMMA  # Some editors blend in linear light.
        self.is_faint = top_opacity < 1
        # Programs that multiply by alpha keep few levels of a faint pixel's color.
        self.tolerance = _TOLERANCE / top_opacity
        self.paints: list[int] = []
        self.is_pure = np.zeros(len(rgb), bool)
        self.owner = np.full(len(rgb), -1)
        self._owner_gap = np.full(len(rgb), np.inf)

    def add_paint(self, new: int) -> None:
        is_same = self._gap_to(new) <= self.tolerance
        self.is_pure |= is_same
        self._claim(new, is_same)
        darkened = _gap_to_segment(self.spaces[0], np.zeros(3), self.spaces[0][new])
        self._claim(new, self.is_faint & (darkened <= _TOLERANCE))  # Others never divide again.
        for old in self.paints:
            off_line = np.minimum(
                *(_gap_to_segment(rgb, rgb[old], rgb[new]) for rgb in self.spaces)
            )
            for end in old, new:
                self._claim(end, off_line <= self.tolerance)
        self.paints.append(new)

    def _gap_to(self, paint: int) -> np.ndarray:
        return abs(self.spaces[0] - self.spaces[0][paint]).max(axis=1)

    def _claim(self, paint: int, is_explained: np.ndarray) -> None:
        gap = self._gap_to(paint)
        is_nearer = is_explained & (gap < self._owner_gap)
        self.owner[is_nearer] = paint
        self._owner_gap[is_nearer] = gap[is_nearer]


def _gap_to_segment(points: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    offsets = points - start
    direction = end - start
    along = np.clip(offsets @ direction / max(direction @ direction, 1e-9), 0, 1)
    return abs(offsets - along[:, None] * direction).max(axis=1)


def _count(codes: np.ndarray, n_shades: int) -> np.ndarray:
    return np.bincount(codes.ravel() + 1, minlength=n_shades + 1)[1:]


def _inside_and_between(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the pixels that lie amid their own shade, and those between two others.

    From one color to another, 0xRRGGBB only rises or only falls, so a blend lies between.
    """
    padded = np.pad(codes, 1, mode="edge")
    column = padded[:-2, 1:-1], padded[2:, 1:-1]
    row = padded[1:-1, :-2], padded[1:-1, 2:]
    inside = np.ones(codes.shape, bool)
    between = np.zeros(codes.shape, bool)
    for before, after in column, row:
        inside &= (before == codes) & (after == codes)
        lower = np.minimum(before, after)
        between |= (lower >= 0) & (lower < codes) & (codes < np.maximum(before, after))
    return inside, between


def _has_twin(codes: np.ndarray) -> np.ndarray:
    """Return the pixels that share their shade with one of their eight neighbors."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(codes, 1, constant_values=-1), (3, 3))
    neighbors = [windows[..., y, x] for y, x in np.ndindex(3, 3) if (y, x) != (1, 1)]
    return np.logical_or.reduce([neighbor == codes for neighbor in neighbors])
