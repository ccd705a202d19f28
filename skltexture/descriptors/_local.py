"""From an image to a grid of features, for any descriptor."""

import functools
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from .._base import ImageTransformer
from .._checks import check_choice, check_integer, check_real, is_auto
from .._input.images import Picture, as_picture
from .._input.limits import MAX_SIDE
from .._input.units import white_level
from .._operators.counting import FeatureMap
from .._operators.tiling import TILE_SIDE, Box, Tile, split, spread, widen_at_holes
from .._operators.windows import Map, Windows, automatic_window, centered_spans
from .._running.stream import Stream, start_stream
from .._running.workers import worker_count
from ._branches import Branch, list_chains, uses_statistics, window_names
from ._multiscale import MultiscalePatternHistogram
from ._units import check_units, grey_level

_MAX_NUMBERS = 2**31  # In one image's grid.
_NUMBERS_PER_TILE = 2**22
_IMAGES_MEASURED = 16


class LocalFeatures(ImageTransformer):
    """Describe a window around every few pixels, which turns each image into a grid of features.

    An image of ``(H, W)`` gives float32 ``(ceil(H / stride), ceil(W / stride), n_features)``. Cell
    ``[i, j]`` stands for the pixels from ``i * stride`` and ``j * stride`` on, and holds the
    descriptor's features of the window around their middle. Windows are cut off at the border. A
    cell is NaN if a descriptor counts under a quarter of its window.

    A large image is worked through in tiles, with the answer that it would give in one piece.

    Parameters
    ----------
    features : descriptor, Pipeline or a list of those, optional
        A Pipeline is of this library's image steps, and ends in a descriptor. By default
        `MultiscalePatternHistogram`.
    window : int or "auto", default="auto"
        The side of a window, in pixels. "auto" is a sixteenth of the side of the first image in
        `fit`, from 24 to 128.
    stride : int or "auto", default="auto"
        The step between windows. "auto" is half a window, and 1 gives a cell for every pixel.
    statistics : {"fit", "image"}, default="fit"
        Where the means and thresholds come from that some descriptors compare pixels with. With
        "fit" they are those of a typical training image, so that a crop gets the features that it
        has in the whole. With "image" each image has its own, so that exposure does not matter.
    data_range : float, optional
        The value of white, by which "fit" compares images. By default 255 for 8 bits, 65535 for
        16 and 1 otherwise. Any units work if all images have the same.
    n_jobs : int, optional
        Threads to spread the images, and a large image's tiles, over; -1 for all cores.
    memory : str, path or ImageCache, optional
        A folder in which to cache each image's grid.
    verbose : int, default=0
        Above 0, show a progress bar.

    Attributes
    ----------
    features_ : list of list of estimators
        The fitted steps that lead to each descriptor, and that descriptor.
    window_, stride_ : int
        The sizes that are used.
    statistics_ : list of dict
        Each descriptor's statistics. They are the medians over up to 16 training images.
    white_, level_ : float
        The first training image's value of white, and its brightness as a share of that.
    n_planes_in_ : int
        Planes per image seen in `fit`.

    Examples
    --------
    >>> from skimage.data import brick
    >>> from skltexture import HaralickFeatures, LocalFeatures
    >>> haralick = HaralickFeatures(distances=[1], statistics=["contrast", "entropy"])
    >>> LocalFeatures(haralick, window=16, stride=4).fit_transform([brick()]).shape
    (1, 128, 128, 2)
    """

    _learns = True

    def __init__(
        self,
        features: Any = None,
        *,
        window: int | str = "auto",
        stride: int | str = "auto",
        statistics: str = "fit",
        data_range: float | None = None,
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
    ) -> None:
        self.features = features
        self.window = window
        self.stride = stride
        self.statistics = statistics
        self.data_range = data_range
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    def grid_tiles(self, image: Any) -> Iterator[tuple[Box, np.ndarray]]:
        """Yield the parts of one image's grid, for a grid that is too large to hold.

        Yields
        ------
        cells : (slice, slice)
            Where the part lies in the grid.
        part : ndarray of shape (h, w, n_features)
        """
        branches, tiles = self._start(as_picture(image))
        return (self._grid_part(branches, tile) for tile in tiles)

    def map_tiles(
        self, image: Any, *, margin: int = 0, side: int | None = None
    ) -> Iterator[tuple[Tile, list[FeatureMap]]]:
        """Yield one image's features in overlapping tiles, each at the resolution that it has.

        A descriptor's own feature maps come as they are, with no window. The rest comes as maps
        whose step is the stride.

        Parameters
        ----------
        image : array, Pillow image or path
        margin : int, default=0
            How many pixels around a tile's inner box must be right too.
        side : int, optional
            About the most pixels in a side of the inner box.

        Yields
        ------
        tile : named tuple
            ``inner`` and ``outer``, each a slice of rows and one of columns. The inner boxes cover
            the image once. ``inner_of_outer`` is the first, counted from the second.
        maps : list of FeatureMap
            They cover the outer box, and have their first sample on its first pixel.
        """
        branches, tiles = self._start(as_picture(image), margin, side)
        for tile in tiles:
            windows = Windows(
                *(
                    span.start
                    + centered_spans(span.stop - span.start, self.window_, self.stride_, 0)
                    for span in tile.outer
                )
            )
            grids = (grid for branch in branches for grid in branch.grids(tile, windows, True))
            yield tile, [self._as_map(grid) for grid in grids]

    def _as_map(self, grid: np.ndarray | FeatureMap) -> FeatureMap:
        if isinstance(grid, FeatureMap):
            return grid
        return FeatureMap(np.ascontiguousarray(grid.transpose(2, 0, 1)), self.stride_)

    def _check_params(self) -> None:
        for name in "window", "stride":
            if not is_auto(size := getattr(self, name)):
                check_integer(f'{name}, unless "auto",', size, 1, 2 * MAX_SIDE)
        check_choice("statistics", self.statistics, ("fit", "image"))
        if self.data_range is not None:
            check_real("data_range", self.data_range, above=True)

    def _fit(self, X: Any, y: Any) -> Stream:
        images = self._fit_steps(X, y)
        if self._shares_statistics():
            found = images.take(spread(len(images), _IMAGES_MEASURED)).map(self._measure)
            self.statistics_ = [_medians(values) for values in zip(*found, strict=True)]
        return images

    def _fit_steps(self, X: Any, y: Any) -> Stream:
        """Fit all but the statistics."""
        self._check_params()
        chains = list_chains(
            MultiscalePatternHistogram() if self.features is None else self.features
        )
        images = start_stream(X, self)
        for *steps, descriptor in chains:
            planes = images
            for step in steps:
                planes = step.fit(planes, y)._queue(planes)
            descriptor.fit(planes, y)
        self.n_planes_in_, self.window_, self.white_, self.level_ = images.take([0]).map(
            self._survey
        )[0]
        self.stride_ = max(self.window_ // 2, 1) if is_auto(self.stride) else int(self.stride)
        self.features_ = chains
        self.statistics_ = [{} for _ in chains]
        return images

    def _survey(self, picture: Picture) -> tuple[int, int, float, float]:
        window = automatic_window(picture.planes[0]) if is_auto(self.window) else int(self.window)
        white = white_level(picture, self.data_range)
        return len(picture.planes), window, white, grey_level(picture, white)

    def _measure(self, picture: Picture) -> list[dict[str, np.ndarray]]:
        return [
            self._branch(index, picture).measure() if uses_statistics(chain) else {}
            for index, chain in enumerate(self.features_)
        ]

    def _whole_maps(self, picture: Picture, *, fit: bool = False) -> list[tuple[Any, Map]]:
        """Return each map of a whole image and its descriptor. A fit measures on the way."""
        if fit:
            self._fit_steps([picture], None)
        branches = self._branches(picture)
        maps = [(one.descriptor, source) for one in branches for _, source in one.maps(one.picture)]
        if fit and self._shares_statistics():
            self.statistics_ = [branch.statistics.values for branch in branches]
        return maps

    def _shares_statistics(self) -> bool:
        return self.statistics == "fit" and any(map(uses_statistics, self.features_))

    def _branch(self, index: int, picture: Picture) -> Branch:
        chain = self.features_[index]
        if self.statistics == "image":
            return Branch(chain, picture, 1, None)
        return Branch(
            chain,
            picture,
            self.white_ / white_level(picture, self.data_range),
            self.statistics_[index],
        )

    def _branches(self, picture: Picture) -> list[Branch]:
        self._check_picture(picture)
        if self._shares_statistics() and self.data_range is None:
            check_units(picture, white_level(picture, self.data_range), self.white_, self.level_)
        return [self._branch(index, picture) for index in range(len(self.features_))]

    def _start(
        self, picture: Picture, margin: int = 0, side: int | None = None
    ) -> tuple[list[Branch], list[Tile]]:
        """Set the chains to work on an image, and divide it into tiles."""
        self._check_ready()
        branches = self._branches(picture)
        own_reach = max(branch.reach or 0 for branch in branches)
        reach = own_reach + margin + self.window_ // 2 + self.stride_
        alignment = math.lcm(self.stride_, *(branch.alignment for branch in branches))
        cells_per_side = math.isqrt(_NUMBERS_PER_TILE // len(self._names_out([])))
        side = side or max(min(TILE_SIDE, cells_per_side * self.stride_), 4 * reach)
        tiles = split(picture.planes.shape[1:], reach, alignment, side)
        if picture.has_holes:  # A hole is filled from up to sqrt(2) reaches away.
            extra = own_reach * 3 // 2 + 1
            tiles = [widen_at_holes(tile, picture, extra, alignment) for tile in tiles]
        for branch in branches:
            if len(tiles) > 1 or branch.reach is None:
                branch.prepare_tiles()
        return branches, tiles

    def _grid_part(self, branches: list[Branch], tile: Tile) -> tuple[Box, np.ndarray]:
        rows, columns = (
            slice(span.start // self.stride_, -(-span.stop // self.stride_)) for span in tile.inner
        )
        down, across = (
            centered_spans(length, self.window_, self.stride_, self.stride_ // 2)
            for length in branches[0].picture.planes.shape[1:]
        )
        windows = Windows(down[rows], across[columns])
        grids: list[Any] = [grid for branch in branches for grid in branch.grids(tile, windows)]
        if len(grids) == 1:
            return (rows, columns), grids[0]
        part = np.concatenate(grids, axis=2)
        part[functools.reduce(np.logical_or, [np.isnan(grid[..., 0]) for grid in grids])] = np.nan
        return (rows, columns), part

    def _transform_picture(self, picture: Picture) -> np.ndarray:
        shape = [-(-length // self.stride_) for length in picture.planes.shape[1:]]
        shape.append(len(self._names_out([])))
        if math.prod(shape) > _MAX_NUMBERS:
            raise ValueError(
                f"A grid of shape {tuple(shape)} is past the limit of {_MAX_NUMBERS:,} numbers. "
                "Pass a larger stride, or take it part by part from grid_tiles."
            )
        branches, tiles = self._start(picture)
        if len(tiles) == 1:
            return np.ascontiguousarray(self._grid_part(branches, tiles[0])[1])
        grid = np.empty(shape, np.float32)

        def fill(tile: Tile) -> None:
            cells, part = self._grid_part(branches, tile)
            grid[cells] = part

        with ThreadPoolExecutor(worker_count(self.n_jobs)) as threads:
            list(threads.map(fill, tiles))
        return grid

    def _bands_of(self, picture: Picture) -> list[Picture]:
        return [picture]  # Each chain splits the bands for itself.

    def _join_bands(self, outputs: list[np.ndarray], picture: Picture) -> np.ndarray:
        return outputs[0]

    def _names_out(self, planes: list[str]) -> list[str]:
        names = [window_names(chain[-1]) for chain in self.features_]
        if len(names) == 1:
            return names[0]
        return [f"features{index}__{name}" for index, part in enumerate(names) for name in part]


def _medians(statistics: tuple[dict[str, np.ndarray], ...]) -> dict[str, np.ndarray]:
    return {
        name: np.array(np.median([one[name] for one in statistics], axis=0))
        for name in statistics[0]
    }
