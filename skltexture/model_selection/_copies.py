"""Finding the images that must stay on one side of a split."""

import hashlib
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.utils import Bunch, check_consistent_length, column_or_1d

from .._input.images import Picture
from .._input.masks import MaskedImage
from .._running.stream import start_stream


def group_copies(images: Any, groups: Any = None, *, n_jobs: int | None = None) -> np.ndarray:
    """Number the images so that copies share a number, for use as a splitter's ``groups``.

    A copy is known whatever its format, bit depth or mask file. One that was resized, turned or
    compressed with loss is not.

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
    >>> group_copies([brick(), grass(), brick() / 255]).tolist()
    [0, 1, 0]
    """
    stream = start_stream(images, Bunch(n_jobs=n_jobs))
    check_consistent_length(stream.items, groups)
    # Two regions of one image are no more independent than two copies.
    items = [item.path if isinstance(item, MaskedImage) else item for item in stream.items]
    return link(stream.but(items=items).map(_fingerprint), groups)


def link(*keys: Any) -> np.ndarray:
    """Number the sets of images that are joined, through any chain, by an equal key."""
    n_images = len(keys[0])
    firsts = []
    for values in keys:
        if values is not None:
            _, first, inverse = np.unique(column_or_1d(values), True, True)
            firsts.append(first[inverse])
    links = np.tile(np.arange(n_images), len(firsts)), np.concatenate(firsts)
    graph = coo_array((np.ones(len(links[0])), links), shape=(n_images, n_images))
    return connected_components(graph, directed=False)[1]


def _fingerprint(picture: Picture) -> str:
    """Digest where an image rises and falls, which no change of format or bit depth alters."""
    channels = picture.channels
    digests = set()  # A set, so that grey stored as RGB is still the same image.
    for channel in channels:
        pixels = channel.ravel()
        steps = np.packbits([pixels[1:] > pixels[:-1], pixels[1:] < pixels[:-1]])
        digests.add(hashlib.sha256(steps.data).hexdigest()[:32])
    return f"{picture.planes.shape}{sorted(digests)}"
