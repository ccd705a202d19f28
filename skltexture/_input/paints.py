"""The one rule for masks and labels whose edges are soft, from resizing, JPEG or a brush.

A paint is a value or a color that fills a flat area. Every other shade is a blend, and counts as
the most similar of the paints around it.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from .marks import Marks, pack, unpack

# These two are shares of the range of the values.
_NOISE = 1 / 32  # What JPEG and rounding do to a flat area.
_OVERSHOOT = 1 / 4  # How far Lanczos and JPEG swing past a paint, beside an edge.
_RIPPLE_WIDTH = 8  # In pixels. A flat area that is wider than this is no such swing.
_RIPPLE_LEVELS = 2  # Rounding can make a swing flat, if it is no higher than this.
_MIN_PIXELS = 4  # Fewer may be alike by chance.
_MAX_MIXED = 16  # The blends of so many paints come near to any color.
_SOLID = 1 / 5  # A stroke 3 pixels wide has a third of its pixels inside.
_RARE = 1 / 20
_NOT_FLAT = (
    "Its {:,} shades are not a few flat colors or whole numbers with soft edges. Paint with a hard "
    "brush or on a transparent layer of its own, resize by nearest neighbor, and save it as a PNG."
)
_LOST_IN_JPEG = "JPEG and lossy WebP alter labels. Save the original as a PNG or a TIFF."


class _Shades(NamedTuple):
    """An image as indices into the values or colors that occur in it."""

    codes: np.ndarray  # (H, W), with -1 where there is no data.
    points: np.ndarray  # (n_shades, 1 or 3), in rising order.
    span: float  # The range of the points.
    is_noisy: bool  # Whether even the inside of an area has been altered.
    is_flat: np.ndarray  # Where a pixel equals its four neighbors.
    is_level: np.ndarray  # Where it differs from them by no more than noise.

    def tally(self, where: np.ndarray) -> np.ndarray:
        """Count the chosen pixels of each shade."""
        return np.bincount(self.codes[where], minlength=len(self.points))


def hardened(marks: Marks) -> Marks:
    """Give every blend its paint, and drop the fainter half of a soft stroke.

    An image whose edges are hard is returned as it is, however thin or many its classes are.
    """
    opacity = _soft_opacity(marks)
    if opacity is not None:
        marks = marks if marks.is_display_table else marks.in_colors()
        # The faintest pixels keep too few levels of their color.
        marks = marks._replace(missing=marks.missing | (opacity < 2 * _RARE))
    elif marks.palette is not None and not marks.is_display_table:
        return marks  # The order of its indices is an accident, so none lies between two others.
    values, has_data = marks.values, ~marks.missing
    is_noisy = marks.is_lossy or opacity is not None
    is_fractional = values.dtype.kind == "f" and (values != np.floor(values))[has_data].any()
    if not (has_data.any() and (is_noisy or is_fractional or _has_blends(values, has_data))):
        return marks

    if is_fractional:  # Resizing in floats leaves errors in the last digits.
        values = np.round(values.astype(float), 4)
    keys = np.unique(values[has_data])
    codes = np.where(has_data, np.searchsorted(keys, values), -1)
    points = (unpack(keys) if marks.is_color else keys[:, None]).astype(np.float32)
    span = float(np.ptp(points) if opacity is None else points.max())
    shades = _Shades(codes, points, span, is_noisy, *_flat_and_level(codes, points, span))
    paints = _find_paints(shades)
    if not (is_noisy or is_fractional or _are_mostly_blends(shades, paints)):
        return marks
    failure = ValueError(_LOST_IN_JPEG if marks.is_lossy else _NOT_FLAT.format(len(keys)))
    if not paints:
        raise failure
    if opacity is None:
        paints = _with_lines(shades, paints)
        owners, is_kept = _owners(shades, paints), has_data
    else:
        paints = _without_crossings(shades, paints, opacity)
        owners = _owners(shades, paints)
        is_kept = has_data & (2 * opacity >= ndimage.maximum(opacity, codes, paints)[owners])

    # Some programs fade a layer to black. JPEG has half the resolution in color, which tints edges.
    ends = points[paints] if opacity is None else np.vstack([points[paints], 0 * points[0]])
    reach = _OVERSHOOT * span * (2 if marks.is_lossy and marks.is_color else 1)
    is_stray = is_kept & (_gaps_to_blends(points, ends) > reach)[codes]
    found = _before_jpeg(points[paints], len(keys)) if marks.is_lossy else keys[paints]
    # Black and white is cut halfway, even where thin lines have become faint.
    is_mask = len(found) == 2 and found.min() == 0 and found.max() in (1, 255, 65535)
    if not ((is_mask and not is_stray.any()) or _explains(shades, paints, owners, is_stray)):
        raise failure
    return marks._replace(values=found[owners], missing=~is_kept | is_stray)


def _soft_opacity(marks: Marks) -> np.ndarray | None:
    """Return the opacity as a share of its highest, unless each pixel is either there or not."""
    if marks.opacity is None or marks.missing.all():
        return None
    opacity = np.nan_to_num(marks.opacity / np.nanmax(marks.opacity))
    return opacity if ((opacity > 0) & (opacity < 1)).any() else None


def _neighbors(image: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the pixels above and below each one, and those to its left and right."""
    padded = np.pad(image, 1, mode="edge")
    return [(padded[:-2, 1:-1], padded[2:, 1:-1]), (padded[1:-1, :-2], padded[1:-1, 2:])]


def _has_blends(values: np.ndarray, has_data: np.ndarray) -> bool:
    """Say whether most shades lie between two others, or some do and hardly an edge is hard.

    From one color to another, 0xRRGGBB only rises or only falls, so colors are numbers here.
    """
    if ((values == values.min()) | (values == values.max())).all():
        return False
    down, across = values[1:] != values[:-1], values[:, 1:] != values[:, :-1]
    differs = np.pad(down, [(0, 1), (0, 0)]) | np.pad(across, [(0, 0), (0, 1)])
    differs[1:] |= down
    differs[:, 1:] |= across
    places = np.array(np.nonzero(differs & has_data))  # The edges alone are looked at.
    own, last = values[*places], np.array(values.shape)[:, None] - 1
    is_edge, is_between = np.zeros((2, len(own)), bool)
    for step in np.eye(2, dtype=int)[..., None]:
        sides = [tuple((places + sign * step).clip(0, last)) for sign in (-1, 1)]
        before, after = (values[side] for side in sides)
        is_seen = has_data[sides[0]] & has_data[sides[1]]
        is_edge |= is_seen & ((before != own) | (after != own))
        is_between |= (
            is_seen & (np.minimum(before, after) < own) & (own < np.maximum(before, after))
        )
    shades, codes = np.unique(own[is_edge], return_inverse=True)
    n_blends = np.count_nonzero(2 * np.bincount(codes, is_between[is_edge]) > np.bincount(codes))
    if n_blends < 2 or 2 * n_blends >= len(shades):
        return bool(n_blends >= 2)
    # The others are either the ripples of Lanczos, or small objects with hard edges.
    hard = total = 0.0
    levels = np.where(has_data, values, 0).astype(np.float32)
    for steps in abs(np.diff(levels, axis=0)), abs(np.diff(levels)).T:
        hard += steps[1:-1][(steps[:-2] == 0) & (steps[2:] == 0)].sum()
        total += steps.sum()
    return hard < _RARE * total


def _flat_and_level(
    codes: np.ndarray, points: np.ndarray, span: float
) -> tuple[np.ndarray, np.ndarray]:
    is_flat, is_level = codes >= 0, codes >= 0
    for neighbor in itertools.chain(*_neighbors(codes)):
        differs = (neighbor != codes) & (neighbor >= 0)
        is_flat &= ~differs
        steps = _gaps(points[codes[differs]], points[neighbor[differs]])
        is_level[differs] &= steps <= _NOISE * span
    return is_flat, is_level


def _find_paints(shades: _Shades) -> list[int]:
    """Return the shades that fill an area, or are level far more often than those like them."""
    n_all, n_level = shades.tally(shades.codes >= 0), shades.tally(shades.is_level)
    margins = _margins(shades)
    paints: list[int] = []
    is_outdone = np.zeros(len(n_all), bool)
    for shade in np.argsort(-n_level, kind="stable")[: np.count_nonzero(n_level)]:
        if is_outdone[shade] and np.isinf(margins[shade]):
            continue
        gaps = _gaps(shades.points, shades.points[shade])
        is_alike, is_near = gaps <= _NOISE * shades.span, gaps <= _OVERSHOOT * shades.span
        least = max(_MIN_PIXELS, n_level[is_near].sum() / 2, _RARE * n_all[is_alike].sum())
        stands_out = not is_outdone[shade] and n_level[is_alike].sum() >= least
        if stands_out or gaps[paints].min(initial=np.inf) > margins[shade]:
            paints.append(shade)
        is_outdone |= is_near
    return paints


def _margins(shades: _Shades) -> np.ndarray:
    """Return how far each shade must be from other paints, for its flat area to make it one."""
    codes, noise = shades.codes, _NOISE * shades.span
    n_flat = shades.tally(shades.is_flat)
    is_solid = n_flat >= np.maximum(_MIN_PIXELS, _SOLID * shades.tally(codes >= 0))
    is_deep = ndimage.binary_erosion(shades.is_flat, iterations=_RIPPLE_WIDTH // 2 - 1)
    is_wide = shades.tally(is_deep) > 0
    if shades.is_noisy:
        return np.where(is_solid | is_wide, noise, np.inf)
    if noise >= _RIPPLE_LEVELS:  # A ripple then lies in one level patch with its paint.
        patches, n_patches = ndimage.label(shades.is_level)
        strengths = shades.tally(shades.is_level)[codes]
        strongest = np.zeros(n_patches + 1, int)
        np.maximum.at(strongest, patches, strengths)
        n_apart = shades.tally(shades.is_flat & (strongest[patches] == strengths))
        is_wide |= is_solid & (2 * n_apart > n_flat)
    return np.select([is_wide, is_solid], [0, max(noise, _RIPPLE_LEVELS)], np.inf)


def _are_mostly_blends(shades: _Shades, paints: list[int]) -> bool:
    """Say whether the other shades are too many, too rare and too thin to be classes."""
    n_flat, n_all = shades.tally(shades.is_flat), shades.tally(shades.codes >= 0)
    if n_all[paints].sum() < _SOLID * n_all.sum():  # Blends are only the edges of an image.
        return False
    may_be_class = n_flat >= np.maximum(_MIN_PIXELS, _RARE * n_all)
    may_be_class |= n_all >= _RARE * n_all.sum()
    may_be_class[paints] = True
    return bool(2 * np.count_nonzero(may_be_class) <= min(len(n_all), shades.span))


def _with_lines(shades: _Shades, paints: list[int]) -> list[int]:
    """Add the paints of lines that are too thin to be flat, but often reach their full value."""
    n_all, reach = shades.tally(shades.codes >= 0), _OVERSHOOT * shades.span
    while len(paints) < _MAX_MIXED:
        gaps = _gaps_to_blends(shades.points, shades.points[paints])
        farthest = int(gaps.argmax())
        is_near = _gaps(shades.points, shades.points[farthest]) <= reach
        if gaps.max() <= reach or n_all[farthest] < max(_MIN_PIXELS, _SOLID * n_all[is_near].sum()):
            break
        paints = [*paints, farthest]
    return paints


def _without_crossings(shades: _Shades, paints: list[int], opacity: np.ndarray) -> list[int]:
    """Drop the mixtures of two translucent strokes, which are more opaque than either."""
    tops = ndimage.maximum(opacity, shades.codes, paints)
    points = shades.points[paints]
    return [
        paint
        for paint, point, top in zip(paints, points, tops, strict=True)
        if top == tops.min() or _gaps_to_blends(point, points[tops < top]) > _NOISE * shades.span
    ]


def _owners(shades: _Shades, paints: list[int]) -> np.ndarray:
    """Return each pixel's index into ``paints``.

    Halfway from 0 to 10 lies 5, which says nothing of a class 6. So a pixel on a slope chooses only
    among the paints at the ends of that slope.
    """
    codes, points = shades.codes, shades.points
    owners = KDTree(points[paints]).query(points)[1][codes]
    if len(paints) < 3:
        return owners
    is_slope = np.zeros(codes.shape, bool)
    for before, after in _neighbors(codes):
        low, high = np.minimum(before, after), np.maximum(before, after)
        is_slope |= (low >= 0) & (low < high) & (low <= codes) & (codes <= high)
    distances, nearest = ndimage.distance_transform_edt(is_slope | (codes < 0), return_indices=True)
    around = owners[*nearest]
    places = np.array(np.nonzero(is_slope))
    reach = np.int32(distances[is_slope]) + 1
    last = np.array(codes.shape)[:, None] - 1
    steps = np.array(list(np.ndindex(3, 3)))[..., None] - 1
    choices = np.array([around[*(places + reach * step).clip(0, last)] for step in steps])
    gaps = [_gaps(points[codes[is_slope]], points[paints][choice]) for choice in choices]
    owners[is_slope] = np.choose(np.argmin(gaps, axis=0), choices)
    return owners


def _explains(shades: _Shades, paints: list[int], owners: np.ndarray, is_stray: np.ndarray) -> bool:
    """Say whether nearly all that is no paint is a blend, and lies where two paints meet.

    Otherwise this is a photograph, or a class was too thin to keep its value.
    """
    gaps = _gaps(shades.points[shades.codes], shades.points[paints][owners])
    is_pure = (gaps <= _NOISE * shades.span) & (shades.codes >= 0)
    is_soft = ~is_pure & (shades.codes >= 0)
    side = 3 * _RIPPLE_WIDTH + 1
    first = ndimage.minimum_filter(np.where(is_pure, owners, len(paints)), side)
    last = ndimage.maximum_filter(np.where(is_pure, owners, -1), side)
    is_border = (first < last) | ndimage.maximum_filter(shades.codes < 0, side)
    n_lost = np.count_nonzero(is_stray | (is_soft & ~is_border))
    return bool(n_lost <= max(_MIN_PIXELS, _RARE * np.count_nonzero(is_soft)))


def _before_jpeg(paints: np.ndarray, n_shades: int) -> np.ndarray:
    """Return the paints of a JPEG, if they are too far apart to be its own noise."""
    gaps = _gaps(paints[:, None], paints)[np.triu_indices(len(paints), 1)]
    if n_shades > 1 and (len(paints) < 2 or gaps.min() < 4 * _NOISE * 255):
        raise ValueError(_LOST_IN_JPEG)
    ends = np.rint(paints / 255) * 255
    levels = np.where(abs(paints - ends) <= _NOISE * 255, ends, paints).astype(np.uint8)
    return pack(levels) if levels.shape[1] == 3 else levels[:, 0]


def _gaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return abs(first - second).max(axis=-1)


def _gaps_to_blends(points: np.ndarray, paints: np.ndarray) -> np.ndarray:
    """Return how far each shade is from the nearest paint, or blend of two."""
    gaps = _gaps(points, paints[KDTree(paints).query(points)[1]])
    for start, end in itertools.combinations(paints[:_MAX_MIXED], 2):
        offsets, direction = points - start, end - start
        along = np.clip(offsets @ direction / (direction @ direction or 1), 0, 1)
        gaps = np.minimum(gaps, _gaps(offsets, along[..., None] * direction))
    return gaps
