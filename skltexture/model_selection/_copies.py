"""Finding the images that must stay on one side of a split."""

from typing import Any

import numpy as np
from sklearn.utils import Bunch, check_consistent_length

from .._checks import check_present
from .._input.masks import MaskedImage
from .._operators.copies import find_copies, link
from .._running.stream import start_stream


def group_copies(images: Any, groups: Any = None, *, n_jobs: int | None = None) -> np.ndarray:
    """Number the images so that copies share a number, for use as a splitter's ``groups``.

    A copy is known whatever its format, bit depth, exposure or mask file, and after it was resized,
    flipped, turned by right angles or saved as JPEG. One that was cropped, or turned by another
    angle, is not. Parts that only look alike are no copies.

    Parameters
    ----------
    images : collection of images
        An array with one image per row, or a list of arrays, Pillow images or paths.
    groups : array-like of shape (n_images,), optional
        Groups that are known already. Two that share a copy become one.
    n_jobs : int, optional
        Threads to spread the images over; -1 for all cores.

    Returns
    -------
    ndarray of int, shape (n_images,)

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from skltexture.model_selection import group_copies
    >>> group_copies([brick(), grass(), brick()[::-1] / 255]).tolist()
    [0, 1, 0]
    """
    stream = start_stream(images, Bunch(n_jobs=n_jobs))
    check_consistent_length(stream.items, groups)
    check_present("groups", groups)
    # Two regions of one image are no more independent than two copies.
    items = [item.path if isinstance(item, MaskedImage) else item for item in stream.items]
    return link(find_copies(stream.but(items=items)), groups)
