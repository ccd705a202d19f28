"""The surface of an image: for users to see, and as the first step of the classifier."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._input.images import as_array, as_picture
from .._input.shapes import has_channels
from .._operators.levels import measure_levels
from .._operators.surface import KINDS, check_kinds, surface_only


def surface_mask(image: Any, *, leave_out: Sequence[str] = KINDS) -> np.ndarray:
    """Return which pixels show the surface, and not what a camera, microscope or editor added.

    These are the pixels that `TextureClassifier` describes. Each kind is told from the surface by
    being flat and ending in a sharp step. Real flat regions, such as pores, are kept, and so is
    whatever repeats all over the image.

    Parameters
    ----------
    image : array, Pillow image or path
        One image: grey, colour or a stack of bands.
    leave_out : list of str, default=all five
        The kinds to look for:

        - ``"frames"``: borders of any grey, letterboxing, data bars with their text, the corners
          of a turned image, and the surround of a round field of view.
        - ``"lines"``: dead or hot rows and columns.
        - ``"pixels"``: wild pixels, and no-data codes such as -9999.
        - ``"marks"``: scale bars, captions, time stamps, labels and drawn outlines.
        - ``"glare"``: up to three round, saturated spots.

    Returns
    -------
    ndarray of bool, shape (height, width)
        False where a pixel is left out, or had no data.

    Examples
    --------
    >>> import numpy as np
    >>> from skimage.data import gravel
    >>> from skltexture.classification import surface_mask
    >>> mask = surface_mask(np.pad(gravel(), 4))
    >>> mask.shape, bool(mask[4:-4, 4:-4].all()), int(mask.sum()) == gravel().size
    ((520, 520), True, True)
    """
    check_kinds(leave_out)
    return ~np.isnan(surface_only(as_picture(image), leave_out).planes).all(axis=0)


class SurfaceStep:
    """A step of a stream that masks what is not the surface. Clean images pass as they are.

    If a surface's median is above ``raised_from``, an offset is taken off to make it ``typical``.
    """

    _worth_caching = False

    def __init__(self, kinds: Sequence[str], typical: float = 0, raised_from: float = np.inf):
        self.kinds = tuple(kinds)
        # With no offset the step is the same for any training images, so folds share a cache.
        self.typical = typical if raised_from < np.inf else 0
        self.raised_from = raised_from

    def _apply(self, item: Any) -> np.ndarray:
        image = as_array(item)
        picture = as_picture(image)
        surface = surface_only(picture, self.kinds)
        offset = self._offset(surface.planes) if self.raised_from < np.inf else 0
        if surface is picture and not offset:
            return image
        holes = np.isnan(surface.planes)
        if has_channels(image.shape):  # The holes take the place of any alpha.
            image = image[..., 0] if picture.rgb is None else picture.rgb
            holes = holes[0] if picture.rgb is None else np.dstack([holes[0]] * 3)
        values = np.asarray(image) - picture.planes.dtype.type(offset) if offset else image
        return np.ma.MaskedArray(np.asarray(values), holes.reshape(image.shape))

    def _offset(self, planes: np.ndarray) -> float:
        levels = [measure_levels(plane) for plane in planes]
        median = float(np.mean([level.median for level in levels]))
        if not median > self.raised_from:
            return 0
        darkest = min(level.low - level.spread / 4 for level in levels)
        return min(median - self.typical, darkest)

    def _cache_state(self) -> dict[str, Any]:
        return vars(self)
