"""The one preparation: what an estimator does to every image before it is described."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._input.images import Picture, as_array, as_image, as_picture
from .._input.units import white_level
from .._operators.color import has_color
from .._operators.filters import moments
from .._running.stream import Stream
from .._stored import record
from .exposure import Reference, describe_blocks, expose, match_exposure
from .fixtures import learn_fixtures, without_fixtures
from .light import even_light
from .looks import is_colored_all_over, learn_looks
from .offsets import UsualLevels, grey_levels, offset_odds, usual_levels, without_offset
from .surface import SMALLEST_VIEW, Surface, check_kinds


class Seen(NamedTuple):
    """What `Preparation.fit_looks` needs of one training image's surface."""

    looks: np.ndarray
    is_colored: bool

    @classmethod
    def of(cls, surface: Picture, labelled: np.ndarray | None = None) -> "Seen":
        """Look at a picture from which frames and marks have been left out."""
        return cls(learn_looks(surface, labelled), is_colored_all_over(surface))


@record
class Preparation(NamedTuple):
    """What is left out of an image, and how its light and exposure are changed, in that order.

    An estimator learns the parts that its job needs in ``fit``, and keeps the result as
    ``preparation_``. A part that has its default does nothing.

    Attributes
    ----------
    leave_out : tuple of str
        The kinds of `Surface` that become missing data.
    places : ndarray or None
        Where they may, from `learn_fixtures`. None is anywhere.
    looks : ndarray or None
        What the training images show, from `learn_looks`. What looks like that is not left out.
    smallest_view : float
        As in `Surface`.
    needs_color : bool
        Whether a grey image is refused, since the model uses colour and has seen nothing grey.
    light_threshold : float
        Light that is more uneven than this is evened out: see `even_light`.
    crop_pixels : float
        An image of fewer pixels is a crop, in which a slope is part of the specimen and no light.
    exposure : Reference or None
        What an image's exposure is matched to.
    levels : UsualLevels or None
        The grey levels by which `offset_suspects` tells a camera's offset.
    offset : (float, float) or None
        The arguments of `without_offset`.
    """

    leave_out: tuple[str, ...] = ()
    places: np.ndarray | None = None
    looks: np.ndarray | None = None
    smallest_view: float = SMALLEST_VIEW
    needs_color: bool = False
    light_threshold: float = math.inf
    crop_pixels: float = 0
    exposure: Reference | None = None
    levels: UsualLevels | None = None
    offset: tuple[float, float] | None = None

    @classmethod
    def leaving_out(cls, kinds: Any) -> "Preparation":
        """Start from an estimator's ``leave_out`` parameter."""
        check_kinds(kinds)
        return cls(tuple(kinds))

    def fit_places(self, images: Stream) -> "Preparation":
        """Leave things out only where most of these images have them."""
        return self._replace(places=learn_fixtures(images, self.leave_out))

    def fit_looks(self, seen: Iterable[Seen], *, uses_color: bool) -> "Preparation":
        """Leave out nothing that looks like a part of the training images' surfaces."""
        looks, are_colored = zip(*seen, strict=True)
        return self._replace(looks=np.vstack(looks), needs_color=uses_color and all(are_colored))

    def fit_levels(self, images: Stream) -> tuple["Preparation", "Preparation"]:
        """Return a preparation for new images, and one that takes the offsets off these."""
        levels, raised_from = usual_levels(grey_levels(images))
        fitted = self._replace(levels=levels)
        offset = (raised_from, levels.typical) if raised_from < math.inf else None
        return fitted, fitted._replace(offset=offset)

    def apply(self, picture: Picture) -> Picture:
        """Prepare a picture. One that needs nothing is returned as it is."""
        return self.match(picture)[0]

    def surface(self, picture: Picture) -> Surface:
        """Find what to leave out of a picture."""
        surface = Surface(picture, self.leave_out, self.smallest_view)
        return surface if self.looks is None else surface.keep_known(self.looks)

    def match(self, picture: Picture) -> tuple[Picture, bool]:
        """Prepare a picture, and say whether any exposure makes it look familiar."""
        if self.needs_color and _is_grey(picture):
            raise ValueError(
                "It is grey, but the training images have colour, so the model was fitted on "
                "colour. Pass colour, or fit on grey."
            )
        if self.places is None:
            picture = self.surface(picture).picture()
        else:
            picture = without_fixtures(picture, self.leave_out, self.places)
        if self.light_threshold < math.inf and picture.planes[0].size >= self.crop_pixels:
            picture = even_light(picture, self.light_threshold)
        if self.offset is not None:
            picture = without_offset(picture, *self.offset)
        if self.exposure is None:
            return picture, True
        white = white_level(picture)
        exposure = match_exposure(describe_blocks(picture, white), self.exposure)
        return expose(picture, exposure, white), exposure.is_familiar

    def offset_suspects(self, images: Stream) -> tuple[np.ndarray, np.ndarray, list["Preparation"]]:
        """Return the images that may have an offset, their `offset_odds`, and ways to undo it."""
        if self.levels is None:
            return np.zeros(0, int), np.zeros(0), []
        odds = offset_odds(grey_levels(images), self.levels)
        suspects = np.flatnonzero(odds > -math.inf)
        medians = self.levels.typical, self.levels.dim, self.levels.bright
        ways = [self._replace(offset=(-math.inf, median)) for median in medians if len(suspects)]
        return suspects, odds[suspects], ways

    # As a step of a stream, it gives arrays, which another library's transformer can take.

    @property
    def _worth_caching(self) -> bool:
        return False

    def _apply(self, item: Any) -> np.ndarray:
        image = as_array(item)
        picture = as_picture(image)
        prepared = self.apply(picture)
        if prepared is picture:
            return image
        return as_image(prepared).reshape(image.shape) if picture.is_stack else as_image(prepared)

    def _cache_state(self) -> dict[str, Any]:
        return self._replace(levels=None)._asdict()  # So that folds share their features.


def _is_grey(picture: Picture) -> bool:
    """Say whether a picture shows something, and all of it in grey."""
    return not (picture.is_stack or has_color(picture)) and moments(picture.planes[0])[1] > 0
