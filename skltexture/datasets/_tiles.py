"""Cutting large images into tiles that are read when needed."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._checks import check_integer, check_real, is_sequence
from .._input.alpha import missing_pixels
from .._input.images import as_items, item_name
from .._input.shapes import frame_of
from ._parts import Source, as_dataset, check_per_image, cut

_MAX_TILES = 10_000_000


def extract_tiles(
    images: Any,
    target: Any = None,
    *,
    size: int | tuple[int, int] = 128,
    stride: int | tuple[int, int] | None = None,
    groups: Any = None,
    min_data: float = 0.5,
) -> Bunch:
    """Cut images into tiles, each with its image's label and group.

    Each file is read once now, to find its size and where it has data. Its tiles hold no pixels:
    an estimator, or ``numpy.asanyarray(tile)``, reads them when needed. Tiles start at the top
    left, and a remainder at the bottom or right is left out.

    Parameters
    ----------
    images : collection of images
        Paths, arrays or Pillow images. An array may be past the size limit for one image.
    target : array-like of shape (n_images,), optional
        A label per image.
    size : int or (height, width), default=128
        The size of a tile.
    stride : int or (down, across), optional
        The step from one tile to the next. By default ``size``, so that none overlap.
    groups : array-like of shape (n_images,), optional
        A group per image. By default each image is its own.
    min_data : float, default=0.5
        Keep a tile only if this share of its pixels is not masked, NaN or transparent.

    Returns
    -------
    Bunch
        images : ndarray of shape (n_tiles,)
            The tiles.
        target : ndarray of shape (n_tiles,) or None
            Their labels.
        groups : ndarray of shape (n_tiles,)
            Pass these to a splitter such as ``GroupKFold`` to keep an image's tiles in one fold.
        sources : ndarray of shape (n_tiles,)
            The index of the image that each came from.
        positions : ndarray of shape (n_tiles, 2)
            The row and column of each one's top left pixel.

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from skltexture.datasets import extract_tiles
    >>> tiles = extract_tiles([brick(), grass()], ["brick", "grass"], size=256)
    >>> print(tiles.groups, tiles.target[5], tiles.positions[5])
    [0 0 0 0 1 1 1 1] grass [  0 256]
    """
    items = as_items(images)
    size = _check_pair("size", size)
    stride = size if stride is None else _check_pair("stride", stride)
    check_real("min_data", min_data, high=1, above=True)
    check_per_image(len(items), target=target, groups=groups)

    tiles: list[Any] = []
    places: list[tuple[int, int, int]] = []
    for index, item in enumerate(items):
        source = Source(item)
        try:
            array = source.read()
            for window in _windows(frame_of(array.shape), size, stride, _MAX_TILES - len(tiles)):
                missing = missing_pixels(cut(array, window))
                if 1 - np.count_nonzero(missing) / missing.size >= min_data:
                    tiles.append(source.part(array, window))
                    places.append((index, window[0].start, window[1].start))
        except ValueError as error:
            raise ValueError(f"{item_name(item, index)}: {error}") from error
    if not tiles:
        raise ValueError("No tile holds enough data. Pass a smaller size or min_data.")
    return as_dataset(tiles, np.array(places), target, groups)


def _check_pair(name: str, value: Any) -> tuple[int, int]:
    pair = value if is_sequence(value) and len(value) == 2 else (value, value)
    return check_integer(name, pair[0], 1), check_integer(name, pair[1], 1)


def _windows(
    frame: tuple[int, ...], size: tuple[int, int], stride: tuple[int, int], room: int
) -> Iterator[tuple[slice, slice]]:
    height, width = frame
    if height < size[0] or width < size[1]:
        raise ValueError(f"{height} x {width} pixels hold no tile of {size}. Pass a smaller size.")
    tops = range(0, height - size[0] + 1, stride[0])
    lefts = range(0, width - size[1] + 1, stride[1])
    if len(tops) * len(lefts) > room:
        raise ValueError(f"That is past the limit of {_MAX_TILES:,} tiles. Pass a larger stride.")
    for top in tops:
        for left in lefts:
            yield slice(top, top + size[0]), slice(left, left + size[1])
