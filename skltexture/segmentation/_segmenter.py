"""The estimator that splits an image into its textures."""

import copy
import dataclasses
import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from .._checks import check_choice, check_flag, check_integer, check_real
from .._input.images import Picture, as_picture
from .._stored import Stored
from ..descriptors import LocalFeatures, PCAPatternMap
from ._features import resolve_names
from ._scribbles import MAX_SEGMENTS, read_scribbles
from ._sheet import contact_sheet
from ._split_and_merge import SplitAndMerge
from ._zeng import WindowKMeans

# Each is a dataclass, whose fields are the segmenter's fitted attributes.
_METHODS: dict[str, Any] = {"merge": SplitAndMerge, "kmeans": WindowKMeans}
_SMALLEST_SIDE = 8


class TextureSegmenter(Stored, BaseEstimator):
    """Split one grey or colour image into its textures, with no labels or with a few scribbles.

    Local patterns and colours are counted in small cells. The cells are clustered into too many
    pieces, the pieces that differ least are merged, and the boundaries are then settled pixel by
    pixel. A texture that occurs in several places gets one label.

    Parameters
    ----------
    n_segments : int or "auto", default=2
        How many textures to find, up to 64. Scribbles override it.
    features : descriptor, Pipeline, str or a list of those, optional
        Whatever `LocalFeatures` takes, or "patterns" (PCA pattern maps), "lbp8" and "lbp16" (riu2
        LBP at (8, 1) and (16, 2)) or "gabor". The default is `MultiscalePatternHistogram`; for
        "kmeans", "patterns".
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
    features_ : LocalFeatures
        The fitted ``features``, with the statistics that make a label mean the same in each image.
    method_ : str
        The method that was used.
    descriptors_, bin_edges_, full_scale_
        From ``features_``: the descriptors that were given, the default one's statistics, and the
        value of white.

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
        method = _METHODS[self.method_]
        model = method(*(getattr(self, f"{field.name}_") for field in dataclasses.fields(method)))
        features = copy.copy(self.features_).set_params(data_range=self.data_range)
        centers = model.predict(features._whole_maps(picture), picture.planes.shape[1:])
        return self._finish(picture, centers)

    @property
    def descriptors_(self) -> list[Any]:
        """The fitted descriptors; none for the default of "merge"."""
        is_default = self.features_.features is None
        return [] if is_default else [chain[-1] for chain in self.features_.features_]

    @property
    def bin_edges_(self) -> dict[str, np.ndarray]:
        """How the default features bin contrast, brightness and colour."""
        return {} if self.descriptors_ else self.features_.statistics_[0]

    @property
    def full_scale_(self) -> float:
        """The value of white in `fit`."""
        return self.features_.white_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _check_params(self) -> None:
        check_choice("method", self.method, _METHODS)
        check_flag("sort", self.sort)
        if not _is_auto(self.n_segments):
            check_integer("n_segments, unless it is 'auto',", self.n_segments, 1, MAX_SEGMENTS)
        elif self.method == "kmeans":
            raise ValueError("n_segments='auto' needs method='merge'. Pass k-means a number.")
        if not _is_auto(self.window):
            smallest = _METHODS[self.method].smallest_window
            check_integer("window, unless it is 'auto',", self.window, smallest)
        if self.data_range is not None:
            check_real("data_range", self.data_range, above=True)

    def _window_for(self, picture: Picture) -> int:
        _, height, width = picture.planes.shape
        if _is_auto(self.window):
            return _METHODS[self.method].automatic_window(picture.planes[0])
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
        method = _METHODS[self.method]
        features = LocalFeatures(
            resolve_names(method.default_features if self.features is None else self.features),
            window=window,
            data_range=self.data_range,
        )
        maps = features._whole_maps(picture, fit=True)
        for descriptor, _ in maps:
            if isinstance(descriptor, PCAPatternMap) and not self.sort:
                descriptor.set_params(sort=False)
        wanted = None if _is_auto(self.n_segments) else int(self.n_segments)
        has_data = ~np.isnan(picture.planes[0])
        model, labels = method.fit(maps, has_data, window, wanted, marks, random)

        self.features_ = features
        self.method_ = self.method
        self.window_: int = window
        self.centers_: np.ndarray = model.centers
        self.center_labels_ = model.center_labels
        self.projection_ = getattr(model, "projection", None)
        self.whitening_ = getattr(model, "whitening", None)
        self.n_segments_ = len(np.unique(self.center_labels_))
        if marks is None and self.n_segments_ < (wanted or 1):
            warnings.warn(
                f"Found only {self.n_segments_} of {wanted} segments: the image is too uniform, "
                "or too small for its window.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self._finish(picture, labels)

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
