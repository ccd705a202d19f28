"""What tiles and regions share: parts of an image that are read when needed."""

import dataclasses
import threading
import weakref
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._checks import check_present
from .._input.alpha import check_alpha, has_alpha, with_hard_alpha
from .._input.images import as_array, file_of
from .._input.masks import masked_outside
from .._input.shapes import check_axes, has_channels, stack_shape

_MAX_DECODED_BYTES = 128 * 2**20
_MAX_DECODED_IMAGES = 256


class Source:
    """An image whose pixels stay in memory for a while, so that its parts share one decoding."""

    # Oldest first. An entry also goes when the last part of its image does.
    _decoded: weakref.WeakKeyDictionary["Source", np.ndarray] = weakref.WeakKeyDictionary()
    _decoded_lock = threading.Lock()

    def __init__(self, item: Any) -> None:
        self.item = item
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, (self.item,)

    def read(self) -> np.ndarray:
        """Return the whole image."""
        if isinstance(self.item, np.ndarray):
            return _ready_to_cut(self.item)
        with self._lock:
            array = self._decoded.get(self)
            if array is None:
                array = _ready_to_cut(self.item)
                self._remember(array)
        return array

    def part(self, array: np.ndarray, window: tuple[slice, ...], *region: Any) -> Any:
        """Return a `Part`, or the pixels themselves if the whole image is in memory anyway."""
        part = Part(self, window, *region)
        return part.of(array) if isinstance(self.item, np.ndarray) else part

    def _remember(self, array: np.ndarray) -> None:
        with self._decoded_lock:
            total = array.nbytes
            for age, (source, held) in enumerate(reversed(list(self._decoded.items()))):
                total += held.nbytes
                # Another thread may still be on the image before, however large that is.
                if age > 0 and (total > _MAX_DECODED_BYTES or age > _MAX_DECODED_IMAGES):
                    del self._decoded[source]
            self._decoded[self] = array


@dataclasses.dataclass(frozen=True, eq=False, repr=False, slots=True)
class Part:
    """A tile or an object of an image file. ``numpy.asanyarray`` reads it."""

    source: Source
    window: tuple[slice, ...]  # Its rows and its columns.
    inside: np.ndarray | None = None  # An object's pixels in the window, by numpy.packbits.
    part_name: str = ""

    @property
    def path(self) -> str:
        """The file that it is cut from, if there is one."""
        return file_of(self.source.item)

    def of(self, array: np.ndarray) -> np.ndarray:
        """Cut this part out of the whole image."""
        pixels = cut(array, self.window)
        if self.inside is None:
            return pixels
        width = self.window[1].stop - self.window[1].start
        return masked_outside(pixels, np.unpackbits(self.inside, axis=1, count=width).view(bool))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        pixels = self.of(self.source.read())
        return pixels.astype(dtype or pixels.dtype)  # A view would keep the whole image alive.

    def __repr__(self) -> str:
        rows, columns = self.window
        kind = "Tile" if self.inside is None else "Region"
        return f"{kind}({self.path!r}, {rows.start}:{rows.stop}, {columns.start}:{columns.stop})"


def cut(array: np.ndarray, window: tuple[slice, ...]) -> np.ndarray:
    """Return a view of some rows and columns, in which a stack is still taken for one."""
    if has_channels(array.shape):
        return array[window]
    pixels = array[..., window[0], window[1]]
    return pixels if stack_shape(pixels.shape) == pixels.shape else pixels[None]


def check_per_image(n_images: int, **columns: Any) -> None:
    """Refuse labels or groups that are not one to an image."""
    for name, values in columns.items():
        check_present(name, values)
        if values is not None and np.shape(values) != (n_images,):
            raise ValueError(
                f"{name} must hold one value for each of the {n_images} images, got shape "
                f"{np.shape(values)}. Sizes are passed by name, such as size= for a tile."
            )


def as_dataset(parts: list[Any], places: np.ndarray, target: Any, groups: Any) -> Bunch:
    """Give each part its image's label and group. A place is (image, top, left)."""
    sources = places[:, 0]
    return Bunch(
        images=np.fromiter(parts, object),
        target=None if target is None else np.asarray(target)[sources],
        groups=sources.copy() if groups is None else np.asarray(groups)[sources],
        sources=sources,
        positions=places[:, 1:],
    )


def _ready_to_cut(item: Any) -> np.ndarray:
    """Settle on the whole image what a small part could not show: its axes, and its alpha."""
    array = as_array(item)
    check_axes(array.shape)
    if has_alpha(array.shape):
        check_alpha(array)
        return with_hard_alpha(array)
    return array
