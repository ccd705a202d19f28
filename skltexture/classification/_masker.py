"""Leaving out what is not the surface, as a step of any Pipeline."""

from collections.abc import Sequence

import numpy as np

from .._base import ImageTransformer
from .._input.images import Picture
from .._operators.surface import KINDS, check_kinds, surface_only
from ..preprocessing import ImagePreprocessor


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
        check_kinds(self.leave_out)

    def _transform_picture(self, picture: Picture) -> np.ndarray:
        # With no crop or scale, this only restores the image's dtype and colors.
        return ImagePreprocessor()._transform_picture(surface_only(picture, self.leave_out))
