"""From an image to a grid of features, for any descriptor."""

import functools
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from sklearn.base import clone

from .._base import ImageTransformer
from .._checks import check_choice, check_integer, check_real, is_auto
from .._columns import Column
from .._description.branches import Branch, Layer, uses_statistics
from .._description.description import Description, describe
from .._input.images import Picture
from .._input.limits import MAX_SIDE
from .._input.units import white_level
from .._operators.counting import FeatureMap
from .._operators.lattices import lattice_shape
from .._operators.sampling import some_of
from .._operators.tiling import Box, Tile
from .._operators.windows import automatic_window
from .._prepare.units import check_units, grey_level
from .._running.cache import Store, open_store
from .._running.keys import picture_key
from .._running.stream import Stream
from .._running.workers import worker_count
from ._choices import list_chains
from .multiscale._features import MultiscalePatternHistogram

_MAX_NUMBERS = 2**31  # In one image's grid.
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
    features : descriptor, str, Pipeline or a list of those, optional
        The names are "patterns" (PCA pattern maps), "lbp8" and "lbp16" (riu2 LBP at (8, 1) and
        (16, 2)) and "gabor". A Pipeline is of this library's image steps, and ends in a descriptor.
        By default `MultiscalePatternHistogram`.
    window : int or "auto", default="auto"
        The side of a window, in pixels. "auto" is a sixteenth of the side of a typical image in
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
        A typical training image's value of white, and its brightness as a share of that.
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
        return ((one.cells, one.grid()) for one in self._describe(self._open(image)))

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
        descriptions = self._describe(self._open(image), margin=margin, side=side)
        return ((one.tile, one.maps().maps) for one in descriptions)

    @classmethod
    def _from_parameter(cls, features: Any, **defaults: Any) -> "LocalFeatures":
        """Return what an estimator's ``features`` asks for. A LocalFeatures keeps its settings."""
        return clone(features) if isinstance(features, cls) else cls(features, **defaults)

    def _features(self) -> Any:
        return MultiscalePatternHistogram() if self.features is None else self.features

    @functools.cached_property
    def _columns(self) -> list[Column]:
        return [
            column for chain in self.features_ for column in chain[-1]._columns(in_windows=True)
        ]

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
            found = some_of(images, _IMAGES_MEASURED).map(self._measure)
            self.statistics_ = [_medians(values) for values in zip(*found, strict=True)]
        return images

    def _fit_steps(self, X: Any, y: Any) -> Stream:
        """Fit all but the statistics."""
        self._check_params()
        chains = list_chains(self._features())
        images, y = self._in_own_order(self._start_fit(X), y)
        for *steps, descriptor in chains:
            planes = images
            for step in steps:
                planes = step.fit(planes, y)._queue(planes)
            descriptor.fit(planes, y)
        (first,) = images.take([0]).map(self._survey)
        self.n_planes_in_, self.window_, self.white_, self.level_ = first
        self.__dict__.pop("_columns", None)  # Those of an earlier fit.
        self.stride_ = max(self.window_ // 2, 1) if is_auto(self.stride) else int(self.stride)
        self.features_ = chains
        self.statistics_ = [{} for _ in chains]
        return images

    def _survey(self, picture: Picture) -> tuple[int, int, float, float]:
        window = automatic_window(picture.planes[0]) if is_auto(self.window) else int(self.window)
        white = white_level(picture, self.data_range)
        return len(picture.planes), window, white, grey_level(picture, white)

    def _measure(self, picture: Picture) -> list[dict[str, np.ndarray]]:
        return [branch.measure() for branch in self._branches(picture)]

    def _fit_layers(self, picture: Picture) -> list[Layer]:
        """Fit on one image and return its layers. The statistics are measured on the way."""
        self._fit_steps([picture], None)
        description = self._describe_whole(picture)
        layers = description.layers()
        if self._shares_statistics():
            self.statistics_ = [branch.statistics.values for branch in description.branches]
        return layers

    def _shares_statistics(self) -> bool:
        return self.statistics == "fit" and any(map(uses_statistics, self.features_))

    def _branches(self, picture: Picture, store: Store | None = None) -> list[Branch]:
        key = picture_key(picture) if store else None
        if self.statistics == "image":
            return [Branch(chain, picture, 1, None, store, key) for chain in self.features_]
        gain = self.white_ / white_level(picture, self.data_range)
        pairs = zip(self.features_, self.statistics_, strict=True)
        return [Branch(chain, picture, gain, known, store, key) for chain, known in pairs]

    def _describe(
        self, picture: Picture, store: Store | None = None, margin: int = 0, side: int | None = None
    ) -> list[Description]:
        """Describe an image in tiles. Every estimator gets its local features from here."""
        self._check_ready()
        self._check_picture(picture)
        if self._shares_statistics() and self.data_range is None:
            check_units(picture, white_level(picture), self.white_, self.level_)
        branches = self._branches(picture, store)
        return describe(branches, self._columns, picture, self.window_, self.stride_, margin, side)

    def _describe_whole(self, picture: Picture, store: Store | None = None) -> Description:
        return self._describe(picture, self._store(store), side=MAX_SIDE)[0]

    def _store(self, estimators: Store | None) -> Store | None:
        """Return the cache of the estimator that these features serve, or else their own."""
        return estimators or open_store(self.memory)

    def _transform_picture(self, picture: Picture, store: Store | None = None) -> np.ndarray:
        shape = (*lattice_shape(picture.planes.shape[1:], self.stride_), len(self._columns))
        if math.prod(shape) > _MAX_NUMBERS:
            raise ValueError(
                f"A grid of shape {shape} is past the limit of {_MAX_NUMBERS:,} numbers. "
                "Pass a larger stride, or take it part by part from grid_tiles."
            )
        descriptions = self._describe(picture, store)
        if len(descriptions) == 1:
            return np.ascontiguousarray(descriptions[0].grid())
        grid = np.empty(shape, np.float32)

        def fill(description: Description) -> None:
            grid[description.cells] = description.grid()

        for branch in descriptions[0].branches:
            branch.prepare_tiles()  # Or each thread would.
        with ThreadPoolExecutor(worker_count(self.n_jobs)) as threads:
            list(threads.map(fill, descriptions))
        return grid

    def _bands_of(self, picture: Picture) -> list[Picture]:
        return [picture]  # Each chain splits the bands for itself.

    def _join_bands(self, outputs: list[np.ndarray], picture: Picture) -> np.ndarray:
        return outputs[0]

    def _names_out(self, planes: list[str]) -> list[str]:
        names = [chain[-1]._window_names() for chain in self.features_]
        if len(names) == 1:
            return names[0]
        return [f"features{index}__{name}" for index, part in enumerate(names) for name in part]


def _medians(statistics: tuple[dict[str, np.ndarray], ...]) -> dict[str, np.ndarray]:
    return {
        name: np.array(np.median([one[name] for one in statistics], axis=0))
        for name in statistics[0]
    }
