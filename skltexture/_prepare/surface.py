"""Leaving out the pixels of a picture that are not the surface.

What cameras, microscopes and editors add is flat where the surface is not, and ends in a step that
no lens could make. Each finder looks for one such kind, and measures it against the picture's own
texture, so that none depends on units. A finder that finds its kind all over the picture takes it
for the texture, and returns nothing.
"""

from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from .._checks import check_choice, is_sequence
from .._input.images import Picture
from .._operators.holes import bounding_box
from .._operators.sampling import scattered_points
from .dead_lines import find_dead_lines
from .frames import find_frames, find_surround
from .levels import Region, measure_levels
from .looks import is_known, learn_looks, look_of
from .marks import find_boxes, find_glare, find_ink
from .wild_pixels import find_far_values, find_wild_pixels

KINDS = ("frames", "lines", "pixels", "marks", "glare")

# A round view that touches two sides of a 16:9 frame covers 44% of it.
SMALLEST_VIEW = 0.4

_SENSOR_FAULTS = "lines", "pixels"
_MIN_SIDE = 16  # A smaller picture has too few pixels to say what its surface is like.
_MIN_SHARE = 0.1  # Of the pixels with data. If fewer would be left, they are not the surface.
_N_INKS = 2  # Bright ones, and as many dark ones. Each hides those that are less extreme.


def check_kinds(kinds: Any) -> None:
    """Refuse a ``leave_out`` parameter that is not a list of some of `KINDS`."""
    if not is_sequence(kinds):
        raise ValueError(f"leave_out must be a list of some of {KINDS}, got {kinds!r}.")
    for kind in kinds:
        check_choice("Each of leave_out", kind, KINDS)


class Find(NamedTuple):
    """Something that a finder took for no part of the surface."""

    kind: str
    region: Region
    is_around: bool = False  # Whether it is the ground around a round or turned view.


class Surface:
    """A picture, less what the finders of some `KINDS` took for no part of its surface.

    - "frames": borders, letterboxing, data bars, rotation corners and round fields of view.
    - "lines": dead or hot rows and columns.
    - "pixels": lone wild pixels.
    - "marks": scale bars, captions, time stamps and boxes, drawn over the surface.
    - "glare": a few saturated spots.

    What is clear of all sides, and covers less of the picture than ``smallest_view``, is no view
    in a frame but a lone object, whose background stays.
    """

    def __init__(self, picture: Picture, kinds: Collection[str], smallest_view: float) -> None:
        self._original = picture
        self._clear()
        if len(kinds) and min(picture.planes.shape[1:]) >= _MIN_SIDE:
            self._search(set(kinds), smallest_view)

    def picture(self) -> Picture:
        """Return a picture with NaN on the finds, or the very same if there are none.

        Its ``rgb`` stays as it is, and counts only where ``planes`` has data.
        """
        if not self.finds:
            return self._original
        return self._original._replace(planes=self._planes, has_holes=True)

    def keep(self, is_surface: Callable[[Find], bool]) -> Self:
        """Put some finds back."""
        others = [find for find in self.finds if not is_surface(find)]
        if len(others) < len(self.finds):
            self._clear()
            for kind, region, is_around in others:
                self._erase(kind, [region], is_around)
        return self

    def keep_known(self, looks: np.ndarray) -> Self:
        """Put back the frames, marks and glare that look like a part of the training images."""
        if not any(find.kind not in _SENSOR_FAULTS for find in self.finds):
            return self
        grey = self._original.grey
        own = learn_looks(self.picture())

        def is_learnt(find: Find) -> bool:
            look = look_of(grey, find.region)
            if find.kind in _SENSOR_FAULTS or not is_known(look, own[0, 3], looks):
                return False
            # A finder cannot know a class that this picture shows nowhere else. If it does show it,
            # the shape told a scale bar from a white phase, or a round view's ground from pores.
            is_photographed_band = find.kind == "frames" and look.grain > 0 and not find.is_around
            return is_photographed_band or not is_known(look, own[0, 3], own)

        return self.keep(is_learnt)

    def _search(self, kinds: set[str], smallest_view: float) -> None:
        if _is_striped(self._grey):  # Any of its stripes would pass for a frame or a bar.
            kinds -= {"frames", "marks"}
        if "frames" in kinds:
            self._erase("frames", find_frames(self._grey))
            self._erase("frames", find_surround(self._grey), is_around=True)
            if self.finds and _is_lone_object(self._grey, self._original, smallest_view):
                self._clear()
        levels = measure_levels(self._grey)
        for band in range(len(self._planes)):
            own = levels if len(self._planes) == 1 else measure_levels(self._planes[band])
            if "lines" in kinds:
                self._erase("lines", find_dead_lines(self._planes[band], own))
            if "pixels" in kinds:
                self._erase("pixels", find_far_values(self._planes[band], own))
                self._erase("pixels", find_wild_pixels(self._planes[band], own))
        if "marks" in kinds and levels.step > 0:
            self._erase("marks", find_boxes(self._grey, levels))
            for sign in 1, -1:
                for _ in range(_N_INKS):
                    if not self._erase("marks", find_ink(self._grey, levels, sign)):
                        break
            if self._original.rgb is not None:
                chroma = _chroma(self._original.rgb, self._grey)
                self._erase("marks", find_ink(chroma, measure_levels(chroma), 1))
        if "glare" in kinds:
            self._erase("glare", find_glare(self._grey, levels))
        if self.finds:
            fewest = max(_MIN_SHARE * _count(self._original.planes[0]), _MIN_SIDE**2 / 2)
            if _count(self._planes[0]) < fewest:
                self._clear()

    def _clear(self) -> None:
        self.finds: list[Find] = []
        self._planes = self._original.planes  # Copied only once there is something to erase.
        self._grey = self._original.grey

    def _erase(self, kind: str, regions: Iterable[Region], is_around: bool = False) -> bool:
        """Mark regions as missing in every plane. Say whether there were any."""
        regions = list(regions)
        if regions and not self.finds:
            self._planes = self._planes.copy()
            self._grey = self._planes[0] if len(self._planes) == 1 else self._grey
        for region in regions:
            self.finds.append(Find(kind, region, is_around))
            for plane in [self._grey] if len(self._planes) == 1 else [self._grey, *self._planes]:
                region.fill(plane, np.nan)
        return bool(regions)


def share_left_out(picture: Picture, surface: Picture) -> float:
    """Return the share of a picture's pixels with data that its surface lacks."""
    if not surface.has_holes:
        return 0.0
    return 1 - _count(surface.planes[0]) / max(_count(picture.planes[0]), 1)


def _is_striped(grey: np.ndarray) -> bool:
    """Say whether the middle of a picture changes ten times less one way than the other."""
    height, width = grey.shape
    rows, columns = scattered_points(height // 2, width // 2, 1024)
    rows, columns = rows + height // 4, columns + width // 4
    steps = abs(grey[rows, columns] - [grey[rows + 3, columns], grey[rows, columns + 3]])
    least, most = sorted(np.nansum(steps, axis=1))
    return bool(10 * least < most)


def _is_lone_object(left: np.ndarray, picture: Picture, smallest_view: float) -> bool:
    if _count(left) >= smallest_view * _count(picture.planes[0]) or not _count(left):
        return False
    inner, outer = (bounding_box(plane == plane) for plane in (left, picture.planes[0]))
    pairs = zip(inner, outer, strict=True)
    return all(own.start > whole.start and own.stop < whole.stop for own, whole in pairs)


def _chroma(rgb: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """Return how far each pixel is from grey. Coloured ink stands out there, whatever its hue."""
    red, green, blue = np.moveaxis(rgb, 2, 0)
    chroma = np.maximum(np.maximum(red, green), blue).astype(grey.dtype, order="C")
    chroma -= np.minimum(np.minimum(red, green), blue)
    chroma[np.isnan(grey)] = np.nan
    return chroma


def _count(plane: np.ndarray) -> int:
    return plane.size - int(np.count_nonzero(np.isnan(plane)))
