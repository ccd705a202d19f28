"""One chain of steps inside `LocalFeatures`, and what it makes of the tiles of one image."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import FeatureUnion, Pipeline

from .._base import ImageTransformer
from .._input.images import Picture, as_picture
from .._operators.counting import FeatureMap, LabelMap, kernel_arrays
from .._operators.outliers import tame_picture
from .._operators.statistics import Statistics
from .._operators.tiling import Box, Tile, crop, spread
from .._operators.windows import Map, WindowFunction, Windows, pool
from ..pipeline import Batched

MAX_WINDOW_BINS = 2**14

_FEWEST_COUNTED = 0.25  # Of a window's pixels. With fewer, its histogram is mostly chance.
# Past this many pixels, statistics come from so many blocks a side, of so many pixels a side.
_MOST_MEASURED = 2**22
_N_BLOCKS = 8
_BLOCK_SIDE = 192


def list_chains(features: Any) -> list[list[Any]]:
    """Return unfitted copies of the steps, as one chain for each descriptor in ``features``."""
    chains = _chains(features)
    for *steps, last in chains:
        if last._makes_images or not all(step._makes_images for step in steps):
            raise ValueError(f"features must end in one descriptor, got {features!r}.")
    return [[clone(step) for step in chain] for chain in chains]


def _chains(features: Any) -> list[list[Any]]:
    if isinstance(features, ImageTransformer):
        return [[features]]
    if isinstance(features, Batched):
        return _chains(features.transformer)
    if isinstance(features, FeatureUnion):
        return _chains([part for _, part in features.transformer_list if part != "drop"])
    if isinstance(features, list | tuple) and features:
        return [chain for part in features for chain in _chains(part)]
    if isinstance(features, Pipeline):
        chains: list[list[Any]] = [[]]
        for _, step in features.steps:
            if step not in (None, "passthrough"):
                chains = [before + after for before in chains for after in _chains(step)]
        if all(chains):
            return chains
    raise ValueError(
        "features must be a descriptor, a Pipeline of this library's image steps that ends in "
        f"one, or a list of those. Got {features!r}."
    )


class Branch:
    """One fitted chain at work on one image.

    The steps before the descriptor run on the whole image, since BEMD is not local.
    """

    def __init__(self, chain: list[Any], picture: Picture, gain: float, known: Any) -> None:
        *steps, self.descriptor = chain
        shape = picture.planes.shape[1:]
        for step in steps:
            picture = as_picture(step._apply(picture))
        if picture.planes.shape[1:] != shape:
            raise ValueError("A step in features changes the image's size. Apply it beforehand.")
        self.descriptor._check_image(picture)
        if not getattr(self.descriptor, "keeps_wild_pixels", True):
            picture = tame_picture(picture)
        self.picture = _in_fitted_units(picture, gain) if uses_statistics(chain) else picture
        self.statistics = Statistics(known)
        self.reach = self.descriptor.reach() if hasattr(self.descriptor, "reach") else 0
        self.alignment = getattr(self.descriptor, "alignment", 1)
        self._whole_maps: list[tuple[int, Map]] | None = None

    def measure(self) -> dict[str, np.ndarray]:
        """Make a first pass for the statistics that are not known yet, and return them all."""
        if uses_statistics([self.descriptor]) and not self.statistics.values:
            for _ in self.maps(_sample(self.picture)):
                pass
        return self.statistics.values

    def prepare_tiles(self) -> None:
        """Do the work that all tiles share."""
        if self.reach is None:
            self._whole_maps = list(self.maps(self.picture))
        else:
            self.measure()

    def maps(self, picture: Picture) -> Iterator[tuple[int, Map]]:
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

    def grids(
        self, tile: Tile, windows: Windows, keep_feature_maps: bool = False
    ) -> Iterator[np.ndarray | FeatureMap]:
        """Yield each map's features ``(h, w, d)`` in windows that lie in a tile's outer box."""
        maps: Any = self._whole_maps
        if maps is None:
            maps = self.maps(crop(self.picture, tile.outer))
            rows, columns = tile.outer
            windows = Windows(windows.rows - rows.start, windows.columns - columns.start)
        for position, source in maps:
            is_on_tile = self._whole_maps is None and getattr(source, "origin", None) == 0
            if keep_feature_maps and is_on_tile:
                yield source
            else:
                yield self._grid(position, source, windows)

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


def window_names(descriptor: Any) -> list[str]:
    """Name a descriptor's features in windows. Unless it says otherwise, they are its row's."""
    return list(getattr(descriptor, "_window_names", descriptor.get_feature_names_out)())


def _in_fitted_units(picture: Picture, gain: float) -> Picture:
    if gain == 1:
        return picture
    real = picture.planes.dtype
    rgb = None if picture.rgb is None else np.multiply(picture.rgb, gain, dtype=real)
    return picture._replace(planes=picture.planes * gain, rgb=rgb)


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
