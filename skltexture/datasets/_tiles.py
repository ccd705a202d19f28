"""Cutting large images into tiles that are read when needed."""

import dataclasses
import threading
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._checks import check_integer, check_real, is_sequence
from .._input.images import as_array, as_items, file_of, item_name

_MAX_DECODED_BYTES = 128 * 2**20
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
    for name, values in ("target", target), ("groups", groups):
        if values is not None and np.shape(values) != (len(items),):
            raise ValueError(
                f"{name} must hold one value for each of the {len(items)} images, got shape "
                f"{np.shape(values)}. The size of a tile is passed as size=."
            )

    tiles: list[Any] = []
    places: list[tuple[int, int, int]] = []
    for index, item in enumerate(items):
        source = _Source(item)
        try:
            array = source.read()
            for top, left, window in _windows(array, size, stride, _MAX_TILES - len(tiles)):
                if _share_with_data(array[window]) >= min_data:
                    is_in_memory = isinstance(item, np.ndarray)
                    tiles.append(array[window] if is_in_memory else Tile(source, window))
                    places.append((index, top, left))
        except ValueError as error:
            raise ValueError(f"{item_name(item, index)}: {error}") from error
    if not tiles:
        raise ValueError("No tile holds enough data. Pass a smaller size or min_data.")

    sources, positions = np.array(places)[:, 0], np.array(places)[:, 1:]
    return Bunch(
        images=np.fromiter(tiles, object),
        target=None if target is None else np.asarray(target)[sources],
        groups=sources.copy() if groups is None else np.asarray(groups)[sources],
        sources=sources,
        positions=positions,
    )


class _Source:
    """An image whose pixels stay in memory for a while, so that its tiles share one decoding."""

    # Oldest first. An entry also goes when the last tile of its image does.
    _decoded: weakref.WeakKeyDictionary["_Source", np.ndarray] = weakref.WeakKeyDictionary()
    _decoded_lock = threading.Lock()

    def __init__(self, item: Any) -> None:
        self.item = item
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Source, (self.item,)

    def read(self) -> np.ndarray:
        if isinstance(self.item, np.ndarray):
            return as_array(self.item)
        with self._lock:
            array = self._decoded.get(self)
            if array is None:
                array = as_array(self.item)
                self._remember(array)
        return array

    def _remember(self, array: np.ndarray) -> None:
        with self._decoded_lock:
            total = array.nbytes
            for age, (source, held) in enumerate(reversed(list(self._decoded.items()))):
                total += held.nbytes
                # Another thread may still be on the image before, however large that is.
                if age > 0 and (total > _MAX_DECODED_BYTES or age > 256):
                    del self._decoded[source]
            self._decoded[self] = array


@dataclasses.dataclass(frozen=True, eq=False, repr=False, slots=True)
class Tile:
    """A part of an image file. ``numpy.asanyarray`` reads it."""

    source: _Source
    window: tuple[slice, ...]

    @property
    def path(self) -> str:
        """The file that the tile is cut from, if there is one."""
        return file_of(self.source.item)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        pixels = self.source.read()[self.window]
        return pixels.astype(dtype or pixels.dtype)  # A view would keep the whole image alive.

    def __repr__(self) -> str:
        rows, columns = self.window[-2:]
        return f"Tile({self.path!r}, {rows.start}:{rows.stop}, {columns.start}:{columns.stop})"


def _check_pair(name: str, value: Any) -> tuple[int, int]:
    pair = value if is_sequence(value) and len(value) == 2 else (value, value)
    return check_integer(name, pair[0], 1), check_integer(name, pair[1], 1)


def _windows(
    array: np.ndarray, size: tuple[int, int], stride: tuple[int, int], room: int
) -> Iterator[tuple[int, int, tuple[slice, ...]]]:
    if array.ndim not in (2, 3):
        raise ValueError(f"Shape {array.shape} is no image.")
    planes = (slice(None),) if array.ndim == 3 and array.shape[2] > 4 else ()
    height, width = array.shape[len(planes) :][:2]
    if height < size[0] or width < size[1]:
        raise ValueError(f"{height} x {width} pixels hold no tile of {size}. Pass a smaller size.")
    tops, lefts = (
        range(0, height - size[0] + 1, stride[0]),
        range(0, width - size[1] + 1, stride[1]),
    )
    if len(tops) * len(lefts) > room:
        raise ValueError(f"That is past the limit of {_MAX_TILES:,} tiles. Pass a larger stride.")
    for top in tops:
        for left in lefts:
            yield top, left, (*planes, slice(top, top + size[0]), slice(left, left + size[1]))


def _share_with_data(tile: np.ndarray) -> float:
    missing: Any = np.ma.getmask(tile)
    values = np.asarray(tile)
    if values.dtype.kind == "f":
        missing = missing | np.isnan(values)
    if values.ndim == 3 and values.shape[2] in (2, 4):
        missing = missing | (values[..., -1:] == 0)
    if values.ndim == 3 and values.shape[2] <= 4 and missing.ndim:
        missing = missing.any(axis=2)
    return 1 - np.count_nonzero(missing) / missing.size
