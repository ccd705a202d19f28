"""Cropping and rescaling images before they are described, and the size of their pixels."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ._base import ImageTransformer
from ._checks import check_real, is_integer, is_sequence
from ._input.declared import Declared, DeclaredImage, declared_in
from ._input.images import Picture, as_image, as_picture, declared_by, laid_out
from ._input.shapes import MAX_CHANNELS
from ._input.units import has_own_units, white_level
from ._operators import tiling
from ._operators.resampling import rescale
from ._prepare.adapting import adapt, adapt_item
from ._running.stream import Stream

__all__ = ["ImagePreprocessor", "pixel_size"]

_MAX_SCALE = 64


class ImagePreprocessor(ImageTransformer):
    """Cut margins off each image, then rescale it with anti-aliasing.

    Colour stays colour, and a stack stays a stack. A rescaled image is floating point, so that
    nothing is rounded, but keeps its units: 8 bits still run up to 255, and a later ``step`` or
    ``data_range`` means what it did. It is NaN wherever missing data would have gone into a pixel.

    Parameters
    ----------
    crop : (top, bottom, left, right) or one number for all four, optional
        How much to cut off each side: an integer counts pixels, and a float below 1 is a share
        of the height or width. ``(0, 64, 0, 0)`` removes a micrograph's data bar.
    scale : float, default=1
        What to multiply the height and the width by, at most 64.
    n_jobs : int, optional
        Threads to spread the images over; -1 for all cores.
    verbose : int, default=0
        Above 0, show a progress bar.

    Attributes
    ----------
    white_ : float or None
        White in the first image seen in `fit`: 255, 65535, 1 for floats, or None for data in
        other units. Floats no longer say how an image was stored, so every image that is
        rescaled is brought to these units.
    n_planes_in_ : int
        Planes per image seen in `fit`.

    Examples
    --------
    >>> from skimage.data import brick
    >>> from skltexture import ImagePreprocessor
    >>> ImagePreprocessor(crop=(0, 112, 0, 0), scale=0.25).fit_transform([brick()]).shape
    (1, 100, 128)
    """

    _worth_caching = False

    def __init__(
        self,
        crop: float | Sequence[float] | None = None,
        *,
        scale: float = 1,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.crop = crop
        self.scale = scale
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_params(self) -> None:
        check_real("scale", self.scale, high=_MAX_SCALE, above=True)
        margins = self._margins()
        if len(margins) != 4 or not all(map(_is_margin, margins)):
            raise ValueError(
                "crop must be (top, bottom, left, right) or one number for all four, each a whole "
                f"number of pixels or a share from 0 to below 1. Got {self.crop!r}."
            )

    def _margins(self) -> list[Any]:
        crop: Any = 0 if self.crop is None else self.crop
        return list(crop) if is_sequence(crop) else [crop] * 4

    def _learn(self, images: Stream, y: Any) -> None:
        self.white_ = images.take([0]).map(_known_white)[0]

    @property
    def _passes_declarations(self) -> bool:
        """Whether it leaves the pixel size and the channels for the next step to adapt."""
        return "declared_" not in vars(self)

    def _declared_after(self, declared: Declared) -> Declared:
        sizes = tuple(size / self.scale for size in declared.pixel_size[-2:])
        return declared._replace(pixel_size=sizes)

    def _apply(self, item: Any) -> Any:
        """Crop before any change of pixel size, since ``crop`` counts the file's own pixels."""
        picture = adapt(as_picture(item), self.declared_._replace(pixel_size=()))
        image = DeclaredImage(super()._apply(picture), self._declared_after(declared_by(item)))
        if self._passes_declarations:
            return image
        fitted = self._declared_after(self.declared_)._replace(channels=())
        return adapt_item(image, fitted, may_enlarge=False)

    def _transform_picture(self, picture: Picture) -> np.ndarray:
        part = tiling.crop(picture, self._window(*picture.planes.shape[1:]))
        if self.scale != 1:
            planes = np.ascontiguousarray(part.channels, part.planes.dtype)
            planes = np.where(np.isnan(part.planes), np.nan, planes) if part.has_holes else planes
            planes = rescale(planes, self.scale, gain=self._gain(picture))
            image = laid_out(planes, picture)
        else:
            image = as_image(part)
        if picture.is_stack and image.shape[2] <= MAX_CHANNELS:
            raise ValueError("A stack must stay over 4 pixels wide. Crop less, or raise scale.")
        return image

    def _window(self, height: int, width: int) -> tuple[slice, slice]:
        top, bottom, left, right = (
            int(margin) if is_integer(margin) else round(margin * side)
            for margin, side in zip(self._margins(), (height, height, width, width), strict=True)
        )
        if top + bottom >= height or left + right >= width:
            raise ValueError(
                f"crop={self.crop!r} leaves nothing of {height} x {width} pixels. It says how much "
                "to cut off the top, bottom, left and right."
            )
        return slice(top, height - bottom), slice(left, width - right)

    def _gain(self, picture: Picture) -> float:
        fitted = getattr(self, "white_", None)
        own = _known_white(picture)
        return fitted / own if fitted and own else 1.0


def pixel_size(path: str | os.PathLike[str]) -> tuple[float, ...] | None:
    """Return the size of a file's pixels in micrometres, or None if the file does not say.

    It is read from OME, ImageJ, the electron microscopes of FEI and Zeiss, and resolution tags.
    Those count only above 1,000 dots an inch, since programs write 72 or 300 whatever was shown.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    tuple of float or None
        Along (y, x), or (z, y, x) for slices whose spacing is known.

    Examples
    --------
    >>> import tempfile, numpy as np, tifffile
    >>> from skltexture import pixel_size
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sizes = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25}
    ...     tifffile.imwrite(f"{folder}/a.ome.tif", np.zeros((48, 64)), metadata=sizes)
    ...     pixel_size(f"{folder}/a.ome.tif")
    (0.25, 0.25)
    """
    Path(path).expanduser().stat()  # A missing file is an error.
    return declared_in(path).pixel_size or None


def _known_white(picture: Picture) -> float | None:
    return None if has_own_units(picture) else white_level(picture)


def _is_margin(value: Any) -> bool:
    if is_integer(value):
        return value >= 0
    return isinstance(value, float | np.floating) and bool(0 <= value < 1)
