"""Several images pasted into one, so that they can be segmented together."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._input.images import Picture, as_picture
from .._input.limits import MAX_SIDE
from .._input.units import white_level
from .._operators.color import has_color
from .._operators.sampling import golden_order
from .._operators.tiling import Box, crop, tiles
from .._prepare.exposure import describe_blocks, expose, learn_reference, match_exposure
from .._prepare.light import Light, measure_light
from .._prepare.preparation import Preparation
from .._running.stream import Stream
from .phases._model import check_bands

_SMALLEST_SIDE = 8
_MAX_NUMBERS = 2**24  # Pixels times bands.
_MAX_WINDOWS = 10_000
_WINDOWS_PER_TILE = 6
_SMALLEST_TILE = 128
_BLOCKS_PER_TILE = 48
_ODD_EVERY = 4  # Of the tiles that are chosen, one in so many is the least like those before.


class Sheet(NamedTuple):
    """The picture to fit on, the window that suits it, and what makes other images like it."""

    picture: Picture
    window: int
    preparation: Preparation
    lights: list[Light]  # Of each image.


class _Survey(NamedTuple):
    """What is kept of an image after a first reading."""

    shape: tuple[int, ...]
    dtype: np.dtype
    white: float
    is_color: bool
    window: int
    blocks: np.ndarray
    light: Light
    boxes: list[Box]
    summaries: np.ndarray  # A row for each box.
    picture: Picture | None  # If it is small enough to keep.


def with_shared_holes(picture: Picture) -> Picture:
    """Return a picture in which each plane is a band, and all bands have the same holes."""
    picture.require_size(_SMALLEST_SIDE)
    if picture.has_holes and len(picture.planes) > 1:
        planes = np.where(np.isnan(picture.planes).any(axis=0), np.nan, picture.planes)
        picture = as_picture(planes[None])._replace(dtype=picture.dtype)
    return picture._replace(n_bands=1)


def contact_sheet(
    images: Stream,
    preparation: Preparation,
    window_for: Callable[[Picture], int],
    data_range: float | None,
    matches_exposure: bool,
) -> Sheet:
    """Return the images in one picture, with gaps of no data between them.

    It is in the first one's units. If the images do not all fit, it holds tiles from all over
    them, and among those the tiles that are least like the others.
    """
    survey = functools.partial(
        _survey, preparation, window_for, data_range, _MAX_NUMBERS / len(images)
    )
    surveys = images.map(survey)
    n_bands = surveys[0].shape[0]
    for index, one in enumerate(surveys):
        if one.shape[0] != n_bands:
            images.take([index]).map(functools.partial(check_bands, n_bands=n_bands))
    window = sorted(one.window for one in surveys)[len(surveys) // 2]
    reference = learn_reference([one.blocks for one in surveys]) if matches_exposure else None
    exposures = [match_exposure(one.blocks, reference) for one in surveys]

    room = min(_MAX_NUMBERS / n_bands, _MAX_WINDOWS * max(window, 8) ** 2)
    gap = window // 2 + 1
    if sum(one.shape[1] + gap for one in surveys) * max(one.shape[2] for one in surveys) <= room:
        boxes = [[(slice(None), slice(None))] for _ in surveys]
    else:
        boxes = _choose_tiles(surveys, [exposure.gain for exposure in exposures], room, gap)
    is_color = any(one.is_color for one in surveys)

    parts = []
    for index, one in enumerate(surveys):
        if boxes[index]:
            picture = one.picture or preparation.apply(
                images.take([index]).map(with_shared_holes)[0]
            )
            for box in boxes[index]:
                part = expose(crop(picture, box), exposures[index], one.white)
                parts.append(_channels(part, is_color) * np.float32(surveys[0].white / one.white))
    sheet = _paste(parts, gap)
    picture = as_picture(np.moveaxis(sheet, 0, 2) if is_color else sheet)
    picture = picture._replace(dtype=surveys[0].dtype)
    return Sheet(
        picture, window, preparation._replace(exposure=reference), [one.light for one in surveys]
    )


def _survey(
    preparation: Preparation,
    window_for: Callable[[Picture], int],
    data_range: float | None,
    most_kept: float,
    picture: Picture,
) -> _Survey:
    picture = preparation.apply(with_shared_holes(picture))
    window = window_for(picture)
    white = white_level(picture, data_range)
    side = max(_WINDOWS_PER_TILE * window, _SMALLEST_TILE)
    boxes = []
    summaries = []
    for tile, part in tiles(picture, 0, side=side):
        boxes.append(tile.inner)
        summaries.append(_summarize(part, white))
    return _Survey(
        picture.planes.shape,
        picture.dtype,
        white,
        has_color(picture),
        window,
        describe_blocks(picture, white),
        measure_light(picture),
        boxes,
        np.array(summaries),
        picture if picture.planes.size <= most_kept else None,
    )


def _summarize(tile: Picture, white: float) -> np.ndarray:
    """Return a tile's brightness, contrast, fineness and direction, and each channel's share."""
    blocks = describe_blocks(tile, white, _BLOCKS_PER_TILE)
    levels = np.nansum(np.abs(_channels(tile, len(tile.planes) == 1)[:, ::4]), axis=(1, 2))
    return np.append(blocks.sum(axis=1) / max(blocks.shape[1], 1), levels / (levels.sum() or 1))


def _choose_tiles(
    surveys: list[_Survey], gains: list[float], room: float, gap: int
) -> list[list[Box]]:
    """Return each image's boxes, which hold up to ``room`` pixels in all."""
    places = [(index, box) for index, one in enumerate(surveys) for box in one.boxes]
    points = np.vstack([one.summaries for one in surveys])
    points[:, :2] *= np.array([[gains[index]] for index, _ in places])
    points /= points.std(axis=0) + 1e-3 * abs(points).mean(axis=0) + 1e-300
    evenly = iter(golden_order(len(places)))
    gaps = np.full(len(places), np.inf)  # To the nearest chosen tile, and -1 once chosen.
    boxes: list[list[Box]] = [[] for _ in surveys]
    for count in range(1, len(places) + 1):
        is_odd = count % _ODD_EVERY == 0
        chosen = gaps.argmax() if is_odd else next(at for at in evenly if gaps[at] >= 0)
        index, (rows, columns) = places[chosen]
        boxes[index].append((rows, columns))
        np.minimum(gaps, ((points - points[chosen]) ** 2).sum(axis=1), out=gaps)
        gaps[chosen] = -1
        room -= (rows.stop - rows.start + gap) * (columns.stop - columns.start + gap)
        if room <= 0:
            break
    return boxes


def _channels(picture: Picture, is_color: bool) -> np.ndarray:
    """Return the planes or, for color, red, green and blue. All are NaN where there is no data."""
    if not is_color:
        return picture.planes
    if picture.rgb is None:
        return np.broadcast_to(picture.planes, (3, *picture.planes.shape[1:]))
    return np.moveaxis(picture.rgb, 2, 0) + 0 * picture.planes


def _paste(parts: list[np.ndarray], gap: int) -> np.ndarray:
    """Lay ``(C, H, W)`` parts out in rows, the tallest first, with gaps of NaN between them."""
    parts.sort(key=lambda part: -part.shape[1])
    n_columns = 1 + 2 * sum(part.shape[1] + gap for part in parts) // MAX_SIDE
    width = n_columns * (max(part.shape[2] for part in parts) + gap) - gap
    places = []
    top = 0
    bottom = -gap
    left = width
    for part in parts:
        if left + part.shape[2] > width:
            top = bottom + gap
            bottom = top + part.shape[1]
            left = 0
        places.append(np.s_[:, top : top + part.shape[1], left : left + part.shape[2]])
        left += part.shape[2] + gap
    sheet = np.full((len(parts[0]), bottom, width), np.nan, np.float32)
    for part, place in zip(parts, places, strict=True):
        sheet[place] = part
    return sheet
