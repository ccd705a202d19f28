"""Altered copies of an image, to train on beside it."""

import math

import numpy as np

from .._base import ImageTransformer
from .._checks import check_real
from .._input.images import Picture, laid_out
from .._input.limits import MIN_TEXTURE_SIDE
from .._input.units import black_level
from .._operators.color import has_color
from .._operators.filters import moments
from .._operators.holes import bounding_box, counted_pixels, fill_holes
from .._operators.resampling import rescale

_SMALLEST_SHARE = 0.25  # Of a view's pixels, in proportion to the image's, that must have data.


class AlteredView(ImageTransformer):
    """Show each image as another photograph of the same surface might.

    The output is floating point, and its units are arbitrary. It is never larger than the input:
    zooming in shows a part. Nor is it shrunk below 16 pixels a side. Colour stays colour, and
    missing data stays missing. The same image always gives the same view.

    Parameters
    ----------
    zoom : float, default=1
        Magnification, from 1/16 to 16.
    stretch : float, default=1
        Further magnification of the width alone, as from a slanted camera, from 1/16 to 16.
    crop : float, default=1
        The share of the height and of the width to keep.
    position : float, default=0.5
        Where the part that is kept lies: 0 at the top left, 1 at the bottom right.
    gamma : float, default=1
        The power to raise brightness to, from 0.1 to 10. Above 1 the light is harsher.
    warmth : float, default=0
        The log of a gain on red and of a loss on blue, from -1 to 1. Grey images stay grey.
    shading : float, default=0
        How much the light varies across the image, as a share of its brightness, up to 1.
    noise : float, default=0
        The standard deviation of added noise, as a share of the mean brightness, up to 1.
        In very faint images, noise and shading are reduced so that they do not drown the texture.

    Attributes
    ----------
    n_planes_in_ : int
        Planes per image seen in `fit`.

    Examples
    --------
    >>> from skimage.data import brick
    >>> from skltexture.classification import AlteredView
    >>> AlteredView(0.5, stretch=0.5, noise=0.02).fit_transform([brick()]).shape
    (1, 256, 128)
    """

    _worth_caching = False

    def __init__(
        self,
        zoom: float = 1,
        *,
        stretch: float = 1,
        crop: float = 1,
        position: float = 0.5,
        gamma: float = 1,
        warmth: float = 0,
        shading: float = 0,
        noise: float = 0,
    ) -> None:
        self.zoom = zoom
        self.stretch = stretch
        self.crop = crop
        self.position = position
        self.gamma = gamma
        self.warmth = warmth
        self.shading = shading
        self.noise = noise

    def _check_params(self) -> None:
        for name in "zoom", "stretch":
            check_real(name, getattr(self, name), 1 / 16, 16)
        for name in "position", "shading", "noise":
            check_real(name, getattr(self, name), 0, 1)
        check_real("crop", self.crop, 0, 1, above=True)
        check_real("gamma", self.gamma, 0.1, 10)
        check_real("warmth", self.warmth, -1, 1)

    def _transform_picture(self, picture: Picture) -> np.ndarray:
        planes = picture.channels.astype(picture.planes.dtype, order="C")
        if picture.has_holes:
            planes = self._reframe_with_holes(np.where(np.isnan(picture.planes), np.nan, planes))
        else:
            planes = self._reframe(planes)
        if self.warmth and has_color(picture):
            planes -= black_level(planes)
            planes *= np.exp(self.warmth * np.array([1, 0, -1]))[:, None, None]
        if picture.is_stack:  # Each band has its own units and its own noise.
            planes = np.array([self._relight_band(band, seed) for seed, band in enumerate(planes)])
        else:
            planes = self._relight(planes)
        return laid_out(planes, picture)

    def _reframe(self, planes: np.ndarray) -> np.ndarray:
        """Crop and rescale. Unlike the input, the result is always a new array."""
        windows = []
        scales = []
        for side, zoom in zip(planes.shape[1:], (self.zoom, self.zoom * self.stretch), strict=True):
            smallest = min(side, MIN_TEXTURE_SIDE)
            kept = max(round(side * self.crop / max(zoom, 1)), math.ceil(smallest / max(zoom, 1)))
            start = round((side - kept) * self.position)
            windows.append(slice(start, start + kept))
            scales.append(min(max(zoom, smallest / kept), side / kept))
        window = planes[:, *windows].copy()
        return window if scales == [1, 1] else rescale(window, (scales[0], scales[1]))

    def _reframe_with_holes(self, planes: np.ndarray) -> np.ndarray:
        """Reframe the region that has data, or leave it be if too little of it would remain."""
        box = bounding_box(~np.isnan(planes).all(axis=0))
        region = planes[:, *box]
        if min(region.shape[1:]) < MIN_TEXTURE_SIDE:
            return planes
        has_data = ~np.isnan(region)
        remains = self._reframe(has_data.astype(planes.dtype)) > 0.5
        if not all(map(_is_enough, remains, has_data)):
            return planes
        return np.where(remains, self._reframe(np.array(list(map(fill_holes, region)))), np.nan)

    def _relight_band(self, band: np.ndarray, seed: int) -> np.ndarray:
        """Relight a band and keep its mean, which says how bright it is beside the others."""
        mean = moments(band)[0]
        if black_level(band):
            return self._relight(band[None], seed)[0]
        band = self._relight(band[None], seed)[0]
        return band * (mean / (moments(band)[0] or 1))

    def _relight(self, planes: np.ndarray, seed: int = 0) -> np.ndarray:
        if (self.gamma, self.shading, self.noise) == (1, 0, 0):
            return planes
        planes -= black_level(planes)
        mean, deviation = moments(planes)
        if not deviation:
            return planes
        planes /= mean
        contrast = max(moments(plane)[1] for plane in planes)
        if self.gamma != 1:
            planes **= self.gamma
        if self.shading:
            down, across = (np.linspace(-1, 1, side) for side in planes.shape[1:])
            light = down[:, None] + 2 / 3 * np.cos(3 * across)
            planes *= np.exp(min(self.shading, 10 * contrast) * light)
        if self.noise:
            grain = np.random.default_rng(seed).standard_normal(planes.shape[1:], np.float32)
            planes += min(self.noise, 2 * contrast) * grain
        return np.maximum(planes, 0, out=planes)


def _is_enough(remains: np.ndarray, has_data: np.ndarray) -> bool:
    """Say whether a view keeps a fair share of data, and a pixel whose neighbours all have it."""
    is_fair = remains.mean() >= _SMALLEST_SHARE * has_data.mean()
    return bool(is_fair and counted_pixels(remains).any())


def recommended_views() -> list[AlteredView]:
    """Return the 15 views that the recommended classifier trains on."""
    return [
        AlteredView(0.35),
        AlteredView(0.5),
        AlteredView(0.7),
        AlteredView(1.4, position=0),
        AlteredView(2, position=1, noise=0.008),
        AlteredView(2.8, position=0.2, noise=0.008),
        AlteredView(1.2, stretch=0.5),
        AlteredView(0.6, stretch=2),
        AlteredView(crop=0.25, position=0.3),
        AlteredView(crop=0.6, position=0, gamma=0.7),
        AlteredView(crop=0.6, position=1, gamma=1.4),
        AlteredView(crop=0.8, position=0, warmth=0.1),
        AlteredView(crop=0.8, position=1, warmth=-0.1),
        AlteredView(shading=0.3),
        AlteredView(noise=0.04),
    ]
