"""The estimator that splits an image into its textures."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from .._checks import check_choice, check_flag, check_integer, check_real
from .._input.images import Picture, as_picture
from .._operators.color import has_color
from .._stored import Stored
from ._boundaries import pixel_labels
from ._cells import MAX_FITTED_CELLS, Grid, Layer, automatic_window, cell_features, main_directions
from ._default_maps import default_maps
from ._discriminants import Cells, Model
from ._features import descriptor_maps, fit_descriptors, sorts
from ._regions import find_segments, grow_marks
from ._scribbles import MAX_SEGMENTS, cell_marks, read_scribbles
from ._sheet import contact_sheet
from ._units import check_units, full_scale
from ._zeng import WindowFeatures, cluster_windows, label_windows, marked_centres

_SMALLEST_SIDE = 8
_MAX_COSTS = 2**25  # Cells times textures.


class TextureSegmenter(Stored, BaseEstimator):
    """Split one grey or colour image into its textures, with no labels or with a few scribbles.

    Local patterns and colours are counted in small cells. The cells are clustered into too many
    pieces, the pieces that differ least are merged, and the boundaries are then settled pixel by
    pixel. A texture that occurs in several places gets one label.

    Parameters
    ----------
    n_segments : int or "auto", default=2
        How many textures to find, up to 64. Scribbles override it.
    features : Descriptor, str or a list of those, optional
        What labels the pixels: any descriptor, or "patterns" (PCA pattern maps), "lbp8" and
        "lbp16" (riu2 LBP at (8, 1) and (16, 2)) or "gabor". These see only grey levels. The
        default is patterns at three scales, LBP, brightness and colour; for "kmeans", "patterns".
    window : int or "auto", default="auto"
        The side in pixels of the area over which a texture is judged. It should hold a few of the
        texture's elements, and fit inside the smallest region. "auto" is a sixteenth of the
        image's side, from 24 to 128, and twice that for "kmeans".
    method : {"merge", "kmeans"}, default="merge"
        "kmeans" is Zeng et al.'s method: see `make_pattern_segmenter`.
    sort : bool, default=True
        With "kmeans", sort the histograms of each `PCAPatternMap` that has ``sort=True`` itself.
    data_range : float, optional
        The value of white, by which `predict` compares contrast with `fit`. By default 255 for
        8 bits, 65535 for 16 and 1 otherwise. Any units work if both images have the same.
    random_state : int, RandomState or None, default=0
        Seeds the clustering.

    Attributes
    ----------
    labels_ : ndarray of shape (H, W)
        Each pixel's segment, from 0 or as scribbled, and -1 where there is no data.
    n_segments_ : int
        How many labels there are.
    window_ : int
        The window that was used.
    centers_ : ndarray of shape (n_centers, n_dimensions)
        Each texture's features.
    center_labels_ : ndarray of shape (n_centers,)
        Each centre's label. A scribbled class has several centres if it has several textures.
    projection_, whitening_ : ndarray or None
        With "merge", the matrices that take a cell's features to the space of the centres.
    descriptors_ : list of Descriptor
        The fitted ``features``; empty for the default of "merge".
    bin_edges_ : dict of ndarray
        How the default features bin contrast, brightness and colour.
    full_scale_ : float
        The value of white in `fit`.

    Examples
    --------
    >>> from skltexture.datasets import make_mosaic
    >>> from skltexture.segmentation import TextureSegmenter, segmentation_accuracy
    >>> image, truth = make_mosaic(3, shape=(256, 256))
    >>> segmenter = TextureSegmenter("auto").fit(image)
    >>> segmenter.n_segments_, segmentation_accuracy(truth, segmenter.labels_) > 0.95
    (3, True)
    """

    def __init__(
        self,
        n_segments: int | str = 2,
        *,
        features: Any = None,
        window: int | str = "auto",
        method: str = "merge",
        sort: bool = True,
        data_range: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_segments = n_segments
        self.features = features
        self.window = window
        self.method = method
        self.sort = sort
        self.data_range = data_range
        self.random_state = random_state

    def fit(self, image: Any, scribbles: Any = None) -> Self:
        """Find the textures of one image.

        Parameters
        ----------
        image : array, Pillow image or path
            Grey or colour. NaN, masked and transparent pixels are no data.
        scribbles : array of shape (H, W), Pillow image or path, optional
            A class of 0 or more at a few pixels of each texture, and -1 elsewhere. Those pixels
            keep their class, and every other pixel gets one of the classes.

        Returns
        -------
        self
        """
        self._check_params()
        picture = _one_picture(image)
        marks, classes = (None, None) if scribbles is None else read_scribbles(scribbles, picture)
        labels = self._fit(picture, self._window_for(picture), marks)
        if marks is not None and classes is not None:
            labels = np.where(marks >= 0, marks, labels)
            labels = np.append(classes, np.int32(-1))[labels]
            self.center_labels_: np.ndarray = classes[self.center_labels_]
        self.labels_ = labels
        return self

    def fit_predict(self, image: Any, scribbles: Any = None) -> np.ndarray:
        """Fit as `fit` does, and return ``labels_``."""
        return self.fit(image, scribbles).labels_

    def fit_many(self, images: Any) -> Self:
        """Find the textures of several images together, so that `predict` labels them all alike.

        It reads up to 32 of them, evenly spaced, and crops them to at most 16 million pixels in
        all. It sets no ``labels_``.

        Parameters
        ----------
        images : collection of images
            A list of arrays, Pillow images or paths, which may differ in size.

        Returns
        -------
        self
        """
        self._check_params()
        self._fit(*contact_sheet(images, self._window_for, self.data_range), None)
        return self

    def predict(self, image: Any) -> np.ndarray:
        """Label another image with the textures found in `fit`.

        Parameters
        ----------
        image : array, Pillow image or path
            Of any size, at the same magnification. It may lack some of the textures.

        Returns
        -------
        ndarray of shape (H, W)
            Labels with the meaning that they have in ``labels_``.
        """
        check_is_fitted(self, "center_labels_")
        self._check_params()
        picture = _one_picture(image)
        if self.bin_edges_ and self.data_range is None:
            check_units(picture, self.full_scale_, self.bin_edges_["grey"])
        if self.projection_ is None or self.whitening_ is None:
            return self._finish(picture, label_windows(self._windows(picture), self.centers_))
        colour = "dark" in self.bin_edges_
        if colour and picture.rgb is None:
            raise ValueError("The segmenter was fitted on colour. Pass colour, or fit on grey.")
        grid = Grid(picture.planes.shape[1:], self.window_).require(
            _MAX_COSTS // len(self.centers_)
        )
        layers = self._layers(picture, colour)
        cells = Cells(*cell_features(grid, layers, self.projection_))
        labels = cells.on_grid(cells.classify(Model(self.whitening_, self.centers_)))
        return self._finish(picture, pixel_labels(grid, labels, layers))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _check_params(self) -> None:
        check_choice("method", self.method, ("merge", "kmeans"))
        check_flag("sort", self.sort)
        if not _is_auto(self.n_segments):
            check_integer("n_segments, unless it is 'auto',", self.n_segments, 1, MAX_SEGMENTS)
        elif self.method == "kmeans":
            raise ValueError("n_segments='auto' needs method='merge'. Pass k-means a number.")
        if not _is_auto(self.window):
            smallest = 8 if self.method == "merge" else 2
            check_integer("window, unless it is 'auto',", self.window, smallest)
        if self.data_range is not None:
            check_real("data_range", self.data_range, above=True)

    def _window_for(self, picture: Picture) -> int:
        _, height, width = picture.planes.shape
        if _is_auto(self.window):
            window = automatic_window(picture.planes[0])
            return window if self.method == "merge" else min(2 * window, max(height, width) // 2)
        if int(self.window) > max(height, width):
            raise ValueError(
                f"window={self.window} is larger than the image, of {height} x {width} pixels. "
                "Pass a window that fits inside the smallest region, or window='auto'."
            )
        return int(self.window)

    def _fit(self, picture: Picture, window: int, marks: np.ndarray | None) -> np.ndarray:
        random = check_random_state(self.random_state)
        for stale in "labels_", "center_labels_":  # A fit that fails leaves no half of a model.
            self.__dict__.pop(stale, None)
        self.window_ = window
        self.full_scale_ = full_scale(picture, self.data_range)
        self.bin_edges_: dict[str, np.ndarray] = {}
        self.projection_: np.ndarray | None = None
        self.whitening_: np.ndarray | None = None
        is_default = self.features is None and self.method == "merge"
        features = "patterns" if self.features is None else self.features
        self.descriptors_ = [] if is_default else fit_descriptors(features, picture)

        wanted = None if _is_auto(self.n_segments) else int(self.n_segments)
        fit = self._fit_merge if self.method == "merge" else self._fit_kmeans
        labels = fit(picture, wanted, marks, random)
        self.n_segments_ = len(np.unique(self.center_labels_))
        if marks is None and self.n_segments_ < (wanted or 1):
            warnings.warn(
                f"Found only {self.n_segments_} of {wanted} segments: the image is too uniform, "
                "or too small for its window.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self._finish(picture, labels)

    def _fit_kmeans(
        self, picture: Picture, wanted: Any, marks: np.ndarray | None, random: Any
    ) -> np.ndarray:
        windows = self._windows(picture)
        if marks is None:
            self.centers_ = cluster_windows(windows, ~np.isnan(picture.planes[0]), wanted, random)
        else:
            self.centers_ = marked_centres(windows, marks)
        self.center_labels_ = np.arange(len(self.centers_), dtype=np.int32)
        return label_windows(windows, self.centers_)

    def _fit_merge(
        self, picture: Picture, wanted: int | None, marks: np.ndarray | None, random: Any
    ) -> np.ndarray:
        grid = Grid(picture.planes.shape[1:], self.window_).require(MAX_FITTED_CELLS)
        layers = self._layers(picture, has_color(picture))
        features, measured = cell_features(grid, layers)
        self.projection_ = main_directions(features, measured)
        cells = Cells(features @ self.projection_, measured)
        del features
        if marks is None:
            labels, model = find_segments(cells, wanted, random)
            classes = np.arange(len(model.centres))
        else:
            labels, model, classes = grow_marks(cells, cell_marks(marks, grid, measured), random)
        labels = pixel_labels(grid, cells.on_grid(labels), layers)
        if marks is None:  # A segment of a cell or two can vanish as the boundaries settle.
            labels[np.isnan(picture.planes[0])] = -1
            present = np.flatnonzero([(labels == one).any() for one in classes.tolist()])
            if len(present) < len(classes):
                labels = present.searchsorted(labels).astype(np.int32)
                model, classes = model.keep(present), classes[: len(present)]
        self.whitening_, self.centers_ = model
        self.center_labels_ = classes.astype(np.int32)
        return labels

    def _layers(self, picture: Picture, colour: bool) -> list[Layer]:
        if not self.descriptors_:
            unit = full_scale(picture, self.data_range)
            return list(default_maps(picture, unit, colour, self.bin_edges_))
        return [Layer(one) for each in self.descriptors_ for one in descriptor_maps(each, picture)]

    def _windows(self, picture: Picture) -> WindowFeatures:
        maps = [
            (label_map, self.sort and sorts(descriptor))
            for descriptor in self.descriptors_
            for label_map in descriptor_maps(descriptor, picture)
        ]
        return WindowFeatures(maps, self.window_)

    def _finish(self, picture: Picture, centres: np.ndarray) -> np.ndarray:
        """Turn each pixel's centre, or -1, into its label."""
        if picture.has_holes:
            centres[np.isnan(picture.planes[0])] = -1
        if np.array_equal(self.center_labels_, np.arange(len(self.centers_))):
            return centres
        return np.append(self.center_labels_, np.int32(-1))[centres]


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def _one_picture(image: Any) -> Picture:
    picture = as_picture(image)
    picture.only_plane()
    picture.require_size(_SMALLEST_SIDE)
    return picture
