"""Finding the few colors that were painted, among the many that a soft brush leaves."""

import numpy as np

from .marks import unpack

_MAX_PAINTS = 64
_MAX_SHADES = 50_000
_TOLERANCE = 4  # In levels of 255, for what rounding does to a blend.
_MIN_SHARE_INSIDE = 0.2  # A stroke 3 pixels wide has a third of its pixels inside.
_MIN_PIXELS_OF_LINE = 8
_GAMMA = 2.2
_NOT_PAINTED = (
    "It has {:,} shades, which are not a few flat colors with soft edges. Paint on a layer of "
    "its own, with a hard brush, and save only that layer, as a PNG."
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
    counts, n_inside, n_between = _neighborhood_counts(codes, len(shades))
    is_solid = n_inside >= _MIN_SHARE_INSIDE * counts
    is_soft = np.count_nonzero(2 * n_between > counts) >= min_blends or top_opacity.min() < 1
    if not is_soft or np.count_nonzero(is_solid) > _MAX_PAINTS:  # Many objects, a color to each.
        return shades

    # Programs that multiply by alpha keep few levels of a faint pixel's color.
    fit = _Fit(unpack(shades).astype(np.float32), _TOLERANCE / top_opacity)
    heaviest_first = np.argsort(-counts * top_opacity, kind="stable")
    for index in heaviest_first[is_solid[heaviest_first]]:
        if fit.gap[index] > fit.tolerance[index]:
            fit.add_paint(index)
    # A thin line has no inside. Its color is the one that is farthest from the other paints.
    while (is_open := (fit.owner < 0) & (counts >= _MIN_PIXELS_OF_LINE)).any():
        if len(fit.paints) >= _MAX_PAINTS:
            raise ValueError(_NOT_PAINTED.format(len(shades)))
        farthest = np.minimum(fit.gap, 256) * top_opacity + counts / counts.sum()
        fit.add_paint(int(np.argmax(np.where(is_open, farthest, -1))))

    n_blended = counts[fit.gap > fit.tolerance].sum()
    n_strays = counts[fit.owner < 0].sum()
    if 2 * n_blended > counts.sum() or 4 * n_strays > counts.sum() - counts.max():
        raise ValueError(_NOT_PAINTED.format(len(shades)))
    return np.where(fit.owner < 0, -1, shades[fit.owner])


class _Fit:
    """The paints found so far, and which shades are one of them or a blend of two."""

    def __init__(self, rgb: np.ndarray, tolerance: np.ndarray) -> None:
        self.spaces = rgb, 255 * (rgb / 255) ** _GAMMA  # Some editors blend in linear light.
        self.tolerance = tolerance
        self.paints: list[int] = []
        self.gap = np.full(len(rgb), np.inf)  # To the nearest paint.
        self.owner = np.full(len(rgb), -1)
        self._owner_gap = self.gap.copy()

    def add_paint(self, new: int) -> None:
        gap = self._gap_to(new)
        self.gap = np.minimum(self.gap, gap)
        self._claim(new, gap <= self.tolerance)
        for old in self.paints:
            off_line = np.minimum(*(_gap_to_segment(space, old, new) for space in self.spaces))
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


def _gap_to_segment(points: np.ndarray, start: int, end: int) -> np.ndarray:
    offsets = points - points[start]
    direction = offsets[end]
    along = np.clip(offsets @ direction / max(direction @ direction, 1e-9), 0, 1)
    return abs(offsets - along[:, None] * direction).max(axis=1)


def _neighborhood_counts(codes: np.ndarray, n_shades: int) -> list[np.ndarray]:
    """Count each shade's pixels: all, those amid their like, and those between two others.

    From one color to another, 0xRRGGBB only rises or only falls, so a blend lies between.
    """
    padded = np.pad(codes, 1, mode="edge")
    inside = np.ones(codes.shape, bool)
    between = np.zeros(codes.shape, bool)
    for before, after in (
        (padded[:-2, 1:-1], padded[2:, 1:-1]),
        (padded[1:-1, :-2], padded[1:-1, 2:]),
    ):
        inside &= (before == codes) & (after == codes)
        between |= (np.minimum(before, after) < codes) & (codes < np.maximum(before, after))
    groups = codes.ravel(), codes[inside], codes[between]
    return [np.bincount(group + 1, minlength=n_shades + 1)[1:] for group in groups]
