"""Bringing an image to the pixel size and the order of channels of a model's training images."""

import statistics
import warnings
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from .._input.declared import NOTHING, Declared, DeclaredImage
from .._input.images import Picture, as_array, as_image, as_picture, declared_by, laid_out
from .._input.limits import check_image_size
from .._input.shapes import stack_shape
from .._running.stream import Stream

_MAX_FACTOR = 4  # Past this, most of the detail that one image shows is missing from the other.
_SAME_SIZE = 0.02  # Calibrations of one microscope differ by this share.


def common_declaration(images: Stream, *, may_rescale: bool) -> Declared:
    """Return the median pixel size and the usual channels, where the files agree well enough."""
    found = images.declarations()
    sizes = [one.pixel_size[-2:] for one in found if one.pixel_size]
    size = tuple(map(statistics.median_high, zip(*sizes, strict=True)))
    if sizes and _spread(np.divide(sizes, size)) > _limit(may_rescale):
        warnings.warn(
            f"The files declare pixels from {np.min(sizes):.3g} to {np.max(sizes):.3g} "
            "micrometres wide. These and later images are taken as they are, and not rescaled.",
            stacklevel=4,
        )
        size = ()
    names = sorted(one.channels for one in found if one.channels)
    # Files that share no name are named after something else than what their channels show.
    is_shared = names and set.intersection(*(set(map(str.casefold, one)) for one in names))
    return Declared(size, statistics.mode(names) if is_shared else ())


def adapt(picture: Picture, fitted: Declared, *, may_enlarge: bool = True) -> Picture:
    """Return a picture like those of the fit, as far as both declare anything. It declares none.

    A descriptor that compares neighboring pixels is misled by an enlarged image, so it takes none.
    """
    own = NOTHING if fitted == NOTHING else declared_by(picture)
    picture = picture._replace(origin=None)
    if fitted.channels and len(own.channels) == len(picture.planes):
        picture = _in_order(picture, own.channels, fitted.channels)
    if not (fitted.pixel_size and own.pixel_size):
        return picture
    factors = np.divide(own.pixel_size[-2:], fitted.pixel_size[-2:])
    if factors.max() > _limit(may_enlarge) or _spread(factors) > _limit(may_rescale=True):
        raise ValueError(
            f"Its pixels are {own.pixel_size[-1]:.3g} micrometres wide, and those of the training "
            f"images {fitted.pixel_size[-1]:.3g}, which this model cannot make up for. Train at "
            "this magnification or, if the file is wrong, pass the image as an array."
        )
    return picture if _spread(factors) <= _limit(may_rescale=False) else _rescaled(picture, factors)


def adapt_item(item: Any, fitted: Declared, *, may_enlarge: bool = True) -> np.ndarray:
    """Do the same to an item, and return an array."""
    image = as_array(item)
    if NOTHING in (fitted, own := declared_by(item)) or own == fitted:
        return image
    picture = as_picture(DeclaredImage(image, own))
    image = as_image(adapt(picture, fitted, may_enlarge=may_enlarge))
    return image.reshape(stack_shape(image.shape)) if picture.is_stack else image


def adapted(images: Stream, fitted: Declared) -> Stream:
    """Have `adapt` applied to each image as it is read."""
    return images if fitted == NOTHING else images.then(_Adapting(fitted))


class _Adapting(NamedTuple):
    """A step of a stream."""

    fitted: Declared

    @property
    def _worth_caching(self) -> bool:
        return False

    def _apply(self, item: Any) -> np.ndarray:
        return adapt_item(item, self.fitted)

    def _cache_state(self) -> dict[str, Any]:
        return self._asdict()


def _spread(factors: np.ndarray) -> float:
    return max(factors.max(), 1 / factors.min())


def _limit(may_rescale: bool) -> float:
    return (_MAX_FACTOR if may_rescale else 1) * (1 + _SAME_SIZE)


def _in_order(picture: Picture, names: tuple[str, ...], wanted: tuple[str, ...]) -> Picture:
    keys = [name.casefold() for name in names]
    if lacking := [name for name in wanted if name.casefold() not in keys]:
        raise ValueError(
            f"It lacks the channel {lacking[0]!r}. It has {', '.join(names)}, and the training "
            f"images have {', '.join(wanted)}. If only the names differ, pass it as an array."
        )
    order = [keys.index(name.casefold()) for name in wanted]
    if order == list(range(len(names))):
        return picture
    return picture._replace(planes=picture.planes[order], is_stack=len(order) > 1)


def _rescaled(picture: Picture, factors: np.ndarray) -> Picture:
    """Resample a picture, which stays of the dtype that says what its units are."""
    height, width = np.rint(picture.planes.shape[1:] * factors).clip(1).astype(int).tolist()
    check_image_size(height, width)
    channels = np.empty((len(picture.channels), height, width), np.float32)
    holes = np.isnan(picture.planes)
    for index, channel in enumerate(picture.channels):
        channel = np.where(holes[index % len(holes)], np.nan, channel.astype(np.float32))
        # A softer filter would take away the fine grain, which is much of a texture.
        resized = Image.fromarray(channel).resize((width, height), Image.Resampling.LANCZOS)
        channels[index] = np.asarray(resized).clip(np.nanmin(channel), np.nanmax(channel))
    if picture.dtype.kind != "f":
        np.rint(channels, out=channels)
    if picture.rgb is None:
        return picture._replace(planes=channels)
    return as_picture(laid_out(channels, picture))._replace(dtype=picture.dtype)
