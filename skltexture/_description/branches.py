"""One chain of steps inside `LocalFeatures`, and what it makes of the tiles of one image."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._columns import Column
from .._input.images import Picture, as_picture
from .._operators.counting import FeatureMap, LabelMap, kernel_arrays
from .._operators.sampling import spread
from .._operators.statistics import Statistics
from .._operators.tiling import Box, crop
from .._operators.windows import Map, WindowFunction, Windows, depth_of, pool
from .._prepare.exposure import Exposure, expose
from .._prepare.wild_pixels import tame_picture
from .._running.cache import Store
from .._running.keys import step_key

MAX_WINDOW_BINS = 2**14

_FEWEST_COUNTED = 0.25  # Of a window's pixels. With fewer, its histogram is mostly chance.
# Past this many pixels, statistics come from so many blocks a side, of so many pixels a side.
_MOST_MEASURED = 2**22
_N_BLOCKS = 8
_BLOCK_SIDE = 192


class Layer(NamedTuple):
    """A map as its descriptor makes it, and the column of its first feature."""

    source: Map
    column: Column
    descriptor: str  # The class's name, for messages.


class Branch:
    """One fitted chain at work on one image. Nothing is computed until it is asked for.

    The steps before the descriptor run on the whole image, since BEMD is not local. ``gain`` takes
    the image to the units of the ``known`` statistics. A ``store`` needs the image's key.
    """

    def __init__(
        self,
        chain: list[Any],
        image: Picture,
        gain: float,
        known: Any,
        store: Store | None,
        image_key: str | None,
    ) -> None:
        *self._steps, self.descriptor = chain
        self._image = image
        self._gain = gain
        self._store = store
        self._key = store and step_key(image_key, [chain, gain, known])
        self._picture: Picture | None = None
        self._whole_maps: list[tuple[int, Map]] | None = None
        self.is_tiled = False  # If not, statistics are measured on the way.
        self.statistics = Statistics(known)
        self.reach = self.descriptor.reach() if hasattr(self.descriptor, "reach") else 0
        self.alignment = getattr(self.descriptor, "alignment", 1)

    def picture(self) -> Picture:
        """Return what the descriptor is given."""
        if self._picture is None:
            picture = self._image
            for step in self._steps:
                picture = as_picture(step._apply(picture))
            if picture.planes.shape[1:] != self._image.planes.shape[1:]:
                raise ValueError(
                    "A step in features changes the image's size. Apply it beforehand."
                )
            self.descriptor._check_image(picture)
            if not getattr(self.descriptor, "keeps_wild_pixels", True):
                picture = tame_picture(picture)
            gain = self._gain if uses_statistics([self.descriptor]) else 1
            self._picture = expose(picture, Exposure(gain))
        return self._picture

    def measure(self) -> dict[str, np.ndarray]:
        """Make a first pass for the statistics that are not known yet, and return them all."""
        if uses_statistics([self.descriptor]) and not self.statistics.values:
            for _ in self._maps(_sample(self.picture())):
                pass
        return self.statistics.values

    def prepare_tiles(self) -> None:
        """Do the work that all tiles share, unless it has been done."""
        picture = self.picture()
        if self.reach is not None:
            self.measure()
        elif self._whole_maps is None:
            self._whole_maps = list(self._maps(picture))

    def layers(self) -> Iterator[Layer]:
        """Yield the maps of the whole image."""
        columns = self.descriptor._columns(in_windows=True)
        start = 0
        for position, source in self._maps(self.picture()):
            yield Layer(source, columns[start], type(self.descriptor).__name__)
            depth = depth_of(source)
            if not isinstance(source, WindowFunction):
                depth = len(self.descriptor._summarize_map(position, np.full(depth, 1 / depth)))
            start += depth

    def pooled(
        self, outer: Box, windows: Windows, stride: int, keep_maps: bool
    ) -> list[FeatureMap]:
        """Return each map's features in windows that lie in a box, through the cache.

        With ``keep_maps``, a descriptor's own feature maps come as they are.
        """
        compute = functools.partial(self._pool, outer, windows, stride, keep_maps)
        key = self._key and step_key(self._key, [outer, *windows, stride, keep_maps])
        return _through_cache(self._store, key, compute) if self._store and key else compute()

    def _pool(self, outer: Box, windows: Windows, stride: int, keep_maps: bool) -> list[FeatureMap]:
        if self.is_tiled or self.reach is None:
            self.prepare_tiles()
        maps: Any = self._whole_maps
        if maps is None:
            maps = self._maps(crop(self.picture(), outer))
            windows = Windows(windows.rows - outer[0].start, windows.columns - outer[1].start)
        keep_maps = keep_maps and self._whole_maps is None
        return [
            source
            if keep_maps and isinstance(source, FeatureMap) and source.origin == 0
            else FeatureMap(self._grid(position, source, windows).transpose(2, 0, 1), stride)
            for position, source in maps
        ]

    def _maps(self, picture: Picture) -> Iterator[tuple[int, Map]]:
        """Yield the maps of the image or of a part of it, with their positions in their band."""
        stacks = self.descriptor._bands_of(picture)
        for band, stack in enumerate(stacks):
            statistics = self.statistics.of_plane(band) if len(stacks) > 1 else self.statistics
            if hasattr(self.descriptor, "_maps"):
                maps = self.descriptor._maps(stack, statistics)
            else:
                maps = [_window_by_window(self.descriptor, stack)]
            for position, source in enumerate(maps):
                self._check_map(source, stack)
                yield position, source

    def _grid(self, position: int, source: Map, windows: Windows) -> np.ndarray:
        if isinstance(source, LabelMap):  # Converted once, and not for every strip.
            source = source._replace(labels=kernel_arrays(source)[0])
        strips = []
        for strip in windows.strips(source):
            features, counts = pool(source, strip)
            if not isinstance(source, WindowFunction):
                features = self.descriptor._summarize_map(position, features)
            features = features.astype(np.float32, copy=False)
            features[counts < _FEWEST_COUNTED * strip.areas] = np.nan
            strips.append(features)
        return strips[0] if len(strips) == 1 else np.concatenate(strips)

    def _check_map(self, source: Map, picture: Picture) -> None:
        if not isinstance(source, LabelMap):
            return
        if source.labels.shape != picture.planes.shape[1:]:
            raise ValueError(f"A label map must have its image's shape, got {source.labels.shape}.")
        if source.n_labels > MAX_WINDOW_BINS:
            raise ValueError(
                f"{type(self.descriptor).__name__} has {source.n_labels:,} bins here, past the "
                f"limit of {MAX_WINDOW_BINS:,} for windows. One could not fill them: use fewer."
            )


def uses_statistics(chain: list[Any]) -> bool:
    """Say whether a chain's maps depend on statistics of the whole image."""
    return getattr(chain[-1], "uses_statistics", False)


def _through_cache(
    store: Store, key: str, compute: Callable[[], list[FeatureMap]]
) -> list[FeatureMap]:
    """Keep an entry for each map's values, and one for all their steps and origins."""
    if (lattices := store.read(key)) is not None:
        found: list[Any] = [store.read(f"{key}-{at}") for at in range(len(lattices))]
        if all(values is not None for values in found):
            return list(map(FeatureMap, found, *lattices.T.tolist()))
    maps = compute()
    for at, one in enumerate(maps):
        store.write(f"{key}-{at}", one.values)
    store.write(key, np.array([one[1:] for one in maps]))
    return maps


def _sample(picture: Picture) -> Picture:
    """Return an image or, if it is large, evenly spread blocks of its data, side by side."""
    if picture.planes[0].size <= _MOST_MEASURED:
        return picture
    has_data = ~np.isnan(picture.planes[0])
    rows, columns = np.ix_(*(_block_indices(has_data.any(axis)) for axis in (1, 0)))
    if not has_data[rows, columns].any():
        return picture
    planes = np.ascontiguousarray(picture.planes[:, rows, columns])
    rgb = None if picture.rgb is None else picture.rgb[rows, columns]
    return picture._replace(planes=planes, rgb=rgb)


def _block_indices(has_data: np.ndarray) -> np.ndarray:
    first, last = np.flatnonzero(has_data)[[0, -1]]
    if last - first < _N_BLOCKS * _BLOCK_SIDE:
        return np.arange(max(last + 1 - _N_BLOCKS * _BLOCK_SIDE, 0), len(has_data))[
            : _N_BLOCKS * _BLOCK_SIDE
        ]
    starts = first + np.array(spread(last + 2 - first - _BLOCK_SIDE, _N_BLOCKS))
    return (starts[:, None] + np.arange(_BLOCK_SIDE)).ravel()


def _window_by_window(descriptor: Any, picture: Picture) -> WindowFunction:
    """Let a descriptor that makes no maps describe each window as an image of its own."""
    depth = descriptor._n_outputs()
    evaluate = functools.partial(_describe_windows, descriptor, picture, depth)
    return WindowFunction(evaluate, depth, ~np.isnan(picture.planes).any(axis=0))


def _describe_windows(
    descriptor: Any, picture: Picture, depth: int, windows: Windows
) -> np.ndarray:
    table = np.full((*windows.shape, depth), np.nan, np.float32)
    rows, columns = (
        _at_least(spans, descriptor._min_size(), length)
        for spans, length in zip(windows, picture.planes.shape[1:], strict=True)
    )
    for i, j in np.ndindex(windows.shape):
        box: Box = rows[i], columns[j]
        window = crop(picture, box)
        if window.has_holes and np.isnan(window.planes).any(axis=0).mean() > 1 - _FEWEST_COUNTED:
            continue
        try:
            table[i, j] = descriptor._transform_picture(window)
        except ValueError:
            if not window.has_holes:  # Otherwise it found nothing left to count.
                raise
    return table


def _at_least(spans: np.ndarray, size: int, length: int) -> list[slice]:
    """Widen the spans that are shorter than a descriptor's smallest image."""
    sizes = np.maximum(spans[:, 1] - spans[:, 0], size)
    starts = ((spans.sum(axis=1) - sizes) // 2).clip(0, length - sizes)
    return list(map(slice, starts, starts + sizes))
