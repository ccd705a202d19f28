"""Leaving out the pixels of a picture that are not the surface.

What cameras, microscopes and editors add is flat where the surface is not, and ends in a step that
no lens could make. Each finder looks for one such kind, and measures it against the picture's own
texture, so that none depends on units. A finder that finds its kind all over the picture takes it
for the texture, and returns nothing.
"""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from .._checks import check_choice, is_sequence
from .._input.images import Picture
from .dead_lines import find_dead_lines
from .frames import find_frames, find_surround
from .levels import Region, measure_levels
from .marks import find_boxes, find_glare, find_ink
from .wild_pixels import find_far_values, find_wild_pixels

KINDS = ("frames", "lines", "pixels", "marks", "glare")

_MIN_SIDE = 16  # A smaller picture has too few pixels to say what its surface is like.
_MIN_SHARE = 0.1  # Of the pixels with data. If fewer would be left, they are not the surface.
_N_INKS = 2  # Bright ones, and as many dark ones. Each hides those that are less extreme.


def check_kinds(kinds: Any) -> None:
    """Refuse a ``leave_out`` parameter that is not a list of some of `KINDS`."""
    if not is_sequence(kinds):
        raise ValueError(f"leave_out must be a list of some of {KINDS}, got {kinds!r}.")
    for kind in kinds:
        check_choice("Each of leave_out", kind, KINDS)


def surface_only(picture: Picture, kinds: Collection[str] = KINDS) -> Picture:
    """Return a picture with NaN where it does not show the surface, or itself if it all does.

    ``kinds`` are some of `KINDS`:

    - "frames": borders, letterboxing, data bars, rotation corners and round fields of view.
    - "lines": dead or hot rows and columns.
    - "pixels": lone wild pixels.
    - "marks": scale bars, captions, time stamps and boxes, drawn over the surface.
    - "glare": a few saturated spots.

    The size stays the same, and so does ``rgb``, which counts only where ``planes`` has data.
    """
    if not len(kinds) or min(picture.planes.shape[1:]) < _MIN_SIDE:
        return picture
    canvas = _Canvas(picture)
    if "frames" in kinds:
        canvas.erase(find_frames(canvas.grey))
        canvas.erase(find_surround(canvas.grey))
    levels = measure_levels(canvas.grey)
    for band in range(len(canvas.planes)):
        own = levels if len(canvas.planes) == 1 else measure_levels(canvas.planes[band])
        if "lines" in kinds:
            canvas.erase(find_dead_lines(canvas.planes[band], own))
        if "pixels" in kinds:
            canvas.erase(find_far_values(canvas.planes[band], own))
            canvas.erase(find_wild_pixels(canvas.planes[band], own))
    if "marks" in kinds and levels.step > 0:
        canvas.erase(find_boxes(canvas.grey, levels))
        for sign in 1, -1:
            for _ in range(_N_INKS):
                if not canvas.erase(find_ink(canvas.grey, levels, sign)):
                    break
        if picture.rgb is not None:
            chroma = _chroma(picture.rgb, canvas.grey)
            canvas.erase(find_ink(chroma, measure_levels(chroma), 1))
    if "glare" in kinds:
        canvas.erase(find_glare(canvas.grey, levels))

    if canvas.planes is picture.planes:
        return picture
    if _count(canvas.planes[0]) < max(_MIN_SHARE * _count(picture.planes[0]), _MIN_SIDE**2 / 2):
        return picture
    return picture._replace(planes=canvas.planes, has_holes=True)


class _Canvas:
    """A picture's planes and their mean, which are copied only once there is something to erase."""

    def __init__(self, picture: Picture) -> None:
        self.original = self.planes = picture.planes
        self.grey = picture.grey

    def erase(self, regions: Iterable[Region]) -> bool:
        """Mark regions as missing in every plane. Say whether there were any."""
        regions = list(regions)
        if regions and self.planes is self.original:
            self.planes = self.planes.copy()
            self.grey = self.planes[0] if len(self.planes) == 1 else self.grey
        for rows, columns, inside in regions:
            for plane in [self.grey] if len(self.planes) == 1 else [self.grey, *self.planes]:
                if inside is None:
                    plane[rows, columns] = np.nan
                else:
                    plane[rows, columns][inside] = np.nan
        return bool(regions)


def _chroma(rgb: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """Return how far each pixel is from grey. Coloured ink stands out there, whatever its hue."""
    red, green, blue = np.moveaxis(rgb, 2, 0)
    chroma = np.maximum(np.maximum(red, green), blue).astype(grey.dtype, order="C")
    chroma -= np.minimum(np.minimum(red, green), blue)
    chroma[np.isnan(grey)] = np.nan
    return chroma


def _count(plane: np.ndarray) -> int:
    return plane.size - int(np.count_nonzero(np.isnan(plane)))
