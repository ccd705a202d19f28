"""The surface of an image: for users to see, and as a step of any Pipeline."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base import ImageTransformer
from .._input.images import Picture, as_image, as_picture
from .._prepare.preparation import Preparation
from .._prepare.surface import KINDS


def surface_mask(image: Any, *, leave_out: Sequence[str] = KINDS) -> np.ndarray:
    """Return which pixels show the surface, and not what a camera, microscope or editor added.

    These are the pixels that `TextureClassifier` describes. Each kind is told from the surface by
    being flat and ending in a sharp step. Real flat regions, such as pores, are kept, and so are
    stripes, the background of a lone object, and whatever repeats all over the image.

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
    return ~np.isnan(Preparation.leaving_out(leave_out).apply(as_picture(image)).planes).all(axis=0)


class SurfaceMasker(ImageTransformer):
    """Mark the pixels that `surface_mask` leaves out as missing, so that no later step counts them.

    Data bars and captions often differ by class, and a descriptor that sees them scores too well.

    Parameters
    ----------
    leave_out : list of str, default=all five
        As in `surface_mask`.

    Examples
    --------
    >>> import numpy as np
    >>> from skimage.data import gravel
    >>> from skltexture.classification import SurfaceMasker
    >>> int(SurfaceMasker().fit_transform([np.pad(gravel(), 4)]).count()) == gravel().size
    True
    """

    _worth_caching = False

    def __init__(self, leave_out: Sequence[str] = KINDS) -> None:
        self.leave_out = leave_out

    def _check_params(self) -> None:
        Preparation.leaving_out(self.leave_out)

    def _transform_picture(self, picture: Picture) -> np.ndarray:
        return as_image(Preparation.leaving_out(self.leave_out).apply(picture))
