"""The estimator that splits an image into its textures."""

import copy
import functools
import math
import warnings
from collections.abc import Callable, Collection
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from .._checks import check_choice, check_flag, check_integer, check_real, is_auto
from .._input.images import Picture, as_picture
from .._input.labels import as_labels
from .._input.units import white_level
from .._operators.exposure import describe_blocks, expose, learn_reference, match_exposure
from .._operators.filters import moments
from .._operators.light import even_light, measure_light
from .._operators.surface import KINDS, check_kinds, surface_only
from .._running.stream import as_stream
from .._stored import Stored
from ..descriptors import LocalFeatures, PCAPatternMap
from ._cells import window_for_cells
from ._features import resolve_names
from ._phases import DISTINCT, WIDEST, find_phases, label_phases
from ._pixel_classifier import PixelClassifier
from ._scale import LIKELY, SURE
from ._sheet import Sheet, contact_sheet
from ._split_and_merge import SplitAndMerge
from ._zeng import WindowKMeans

MAX_SEGMENTS = 64
_SMALLEST_SIDE = 8
_NEARLY_ALL = 0.99
# Smoothing leaves less than this of the variance of noise. Micrographs keep a third or more.
_NOISE = 0.08
_RAREST = 0.003  # Less than this may be one speck of dust, however distinct.


class _Fit(NamedTuple):
    """A fit at one scale."""

    sheet: Sheet
    state: dict[str, Any]  # The segmenter's attributes.
    labels: np.ndarray | None  # Each pixel's center, if that was found on the way.
    largest: float  # The largest segment's share.
    odds: float = -math.inf
    is_noise: bool = False  # Whether it found nothing but noise to cut up.


class TextureSegmenter(Stored, BaseEstimator):
    """Split an image into its phases or textures, with no labels or with a few scribbles.

    It finds the scale itself. Local patterns are first counted in windows, which are clustered
    into regions. If those are not plainly true regions, the image is taken to hold narrower phases,
    such as pores or membranes, and its pixels are clustered by color and roughness instead. What
    occurs in several places gets one label.

    Parameters
    ----------
    n_segments : int or "auto", default=2
        How many textures to find, up to 64. Scribbles override it.
    features : descriptor, Pipeline, str or a list of those, optional
        Whatever `LocalFeatures` takes, or "patterns" (PCA pattern maps), "lbp8" and "lbp16" (riu2
        LBP at (8, 1) and (16, 2)) or "gabor". The default is `MultiscalePatternHistogram`; for
        "kmeans", "patterns".
    window : int or "auto", default="auto"
        The scale, in pixels. From 1 to 7, pixels are clustered: as they are with 1, and after ever
        more smoothing up to 7. From 8 on, it is the side of the area over which a texture is
        judged, which should hold a few of its elements and fit inside the smallest region. "auto"
        chooses among 1, 3, 5, 7 and a sixteenth of the image's side, from 24 to 128. With
        ``features`` it is the last of those, and twice that for "kmeans".
    method : {"merge", "kmeans"}, default="merge"
        "kmeans" is Zeng et al.'s method: see `make_pattern_segmenter`. It takes images as they
        are, with no regard to their light, their exposure or ``leave_out``.
    sort : bool, default=True
        With "kmeans", sort the histograms of each `PCAPatternMap` that has ``sort=True`` itself.
    data_range : float, optional
        The value of white in all images, whose values are then compared as they are. By default
        each image is brought to the exposure and the units of the first one in the fit.
    leave_out : list of str, default=("frames", "lines", "pixels", "marks", "glare")
        What is not the surface, and gets the label -1: see `surface_mask`.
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
    method_ : {"phases", "merge", "kmeans", "scribbles"}
        The method that was used. "phases" is that of windows up to 7, whose labels run from dark
        to bright.
    centers_ : ndarray of shape (n_centers, n_dimensions) or None
        Each segment's features.
    center_labels_ : ndarray of shape (n_centers,)
        Each centre's label.
    projection_, whitening_ : ndarray or None
        With "merge", the matrices that take a cell's features to the space of the centres.
    phases_ : dict of ndarray or None
        With "phases", the mixture of Gaussians, and how a pixel's features are made.
    classifier_ : PixelClassifier or None
        What was learnt from scribbles.
    features_ : LocalFeatures or None
        The fitted ``features``, with the statistics that make a label mean the same in each image.
    exposure_, evens_light_, leave_out_
        How `predict` prepares an image: what it matches the exposure to, whether it evens out the
        light, and what it leaves out.
    full_scale_ : float
        The value of white in the fit.
    descriptors_, bin_edges_
        From ``features_``: the descriptors that were given, and the default one's statistics.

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
        leave_out: Collection[str] = KINDS,
        random_state: Any = 0,
    ) -> None:
        self.n_segments = n_segments
        self.features = features
        self.window = window
        self.method = method
        self.sort = sort
        self.data_range = data_range
        self.leave_out = leave_out
        self.random_state = random_state

    def fit(self, image: Any, scribbles: Any = None) -> Self:
        """Find the textures of one image.

        Parameters
        ----------
        image : array, Pillow image or path
            Grey, colour or a stack of bands. NaN, masked and transparent pixels are no data.
        scribbles : array of shape (H, W), Pillow image or path, optional
            A class of 0 or more at a few pixels of each texture, and -1 elsewhere. Those pixels
            keep their class, and a `PixelClassifier` gives every other pixel one of the classes.

        Returns
        -------
        self
        """
        self._start()
        picture = as_picture(image)
        if scribbles is not None:
            self.labels_ = self._fit_scribbles(picture, as_labels("scribbles", scribbles))
            return self
        surface = functools.cache(lambda leave_out: _prepare(leave_out, False, picture))

        def load(evens_light: bool) -> Sheet:
            seen = surface(self.leave_out_)
            seen = even_light(seen) if evens_light else seen
            blocks = [describe_blocks(seen, self._white(seen))] if self._matches_exposure() else []
            lights = [measure_light(seen)] if self._is_free() and not evens_light else []
            return Sheet(seen, self._window_for(seen), learn_reference(blocks), lights)

        sheet, _, labels, *_ = self._fit(load)
        labels = self._label(sheet.picture) if labels is None else labels
        self.labels_ = self._finish(sheet.picture, labels)
        return self

    def fit_predict(self, image: Any, scribbles: Any = None) -> np.ndarray:
        """Fit as `fit` does, and return ``labels_``."""
        return self.fit(image, scribbles).labels_

    def fit_many(self, images: Any) -> Self:
        """Find the textures of several images together, so that `predict` labels them all alike.

        It reads the whole of every image. Past 16 million pixels, it learns from tiles from all
        over them, and from the tiles that are least like the rest. It sets no ``labels_``.

        Parameters
        ----------
        images : collection of images
            A list of arrays, Pillow images or paths, which may differ in size.

        Returns
        -------
        self
        """
        self._start()
        stream = as_stream(images)

        def load(evens_light: bool) -> Sheet:
            prepare = functools.partial(_prepare, self.leave_out_, evens_light)
            return contact_sheet(
                stream, prepare, self._window_for, self._white, self._matches_exposure()
            )

        self._fit(load)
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
        check_is_fitted(self)
        self._check_params()
        if self.classifier_ is not None:
            return self.classifier_.predict([image])[0]
        picture = _prepare(self.leave_out_, self.evens_light_, as_picture(image))
        white = self._white(picture)
        is_familiar = True
        if self.exposure_ and self.data_range is None:
            exposure = match_exposure(describe_blocks(picture, white), self.exposure_)
            picture = expose(picture, exposure, white)
            is_familiar = exposure.is_familiar
        labels = self._finish(picture, self._label(picture))
        if not is_familiar and self.n_segments_ > 1 and _largest_share(labels) > _NEARLY_ALL:
            _warn("This image gets a single label, and is unlike those in the fit.", 3)
        return labels

    @property
    def descriptors_(self) -> list[Any]:
        """The fitted descriptors that ``features`` gave."""
        is_default = self.features_ is None or self.features_.features is None
        return [] if is_default else [chain[-1] for chain in self.features_.features_]

    @property
    def bin_edges_(self) -> dict[str, np.ndarray]:
        """How the default features bin contrast, brightness and colour."""
        return {} if self.descriptors_ or not self.features_ else self.features_.statistics_[0]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "center_labels_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _check_params(self) -> None:
        check_choice("method", self.method, ("merge", "kmeans"))
        check_flag("sort", self.sort)
        if not is_auto(self.n_segments):
            check_integer("n_segments, unless it is 'auto',", self.n_segments, 1, MAX_SEGMENTS)
        elif self.method == "kmeans":
            raise ValueError("n_segments='auto' needs method='merge'. Pass k-means a number.")
        if not is_auto(self.window):
            smallest = 2 if self.method == "kmeans" else 1 if self.features is None else WIDEST + 1
            check_integer("window, unless it is 'auto',", self.window, smallest)
        if self.data_range is not None:
            check_real("data_range", self.data_range, above=True)
        check_kinds(self.leave_out)

    def _start(self) -> None:
        """Forget the last fit, so that one that fails leaves no model."""
        self._check_params()
        for stale in "labels_", "center_labels_":
            self.__dict__.pop(stale, None)
        self.features_: Any = None
        self.classifier_: Any = None
        self.phases_: Any = None
        self.centers_: Any = None
        self.projection_: Any = None
        self.whitening_: Any = None
        self.exposure_: dict[str, np.ndarray] = {}
        self.evens_light_ = False
        self.leave_out_: tuple[str, ...] = tuple(self.leave_out) if self.method == "merge" else ()

    def _wanted(self) -> int | None:
        return None if is_auto(self.n_segments) else int(self.n_segments)

    def _is_free(self) -> bool:
        """Say whether the scale is the segmenter's to choose."""
        return self.method == "merge" and self.features is None and is_auto(self.window)

    def _matches_exposure(self) -> bool:
        return self.method == "merge" and self.data_range is None

    def _white(self, picture: Picture) -> float:
        return white_level(picture, self.data_range)

    def _window_for(self, picture: Picture) -> int:
        _, height, width = picture.planes.shape
        if is_auto(self.window):
            window = window_for_cells(picture.planes[0])
            # No merging cleans up after k-means, so it needs more of each texture.
            return window if self.method == "merge" else min(2 * window, max(height, width) // 2)
        if int(self.window) > max(height, width):
            raise ValueError(
                f"window={self.window} is larger than the image, of {height} x {width} pixels. "
                "Pass a window that fits inside the smallest region, or window='auto'."
            )
        return int(self.window)

    def _fit_best(self, load: Callable[[bool], Sheet]) -> _Fit:
        """Choose the scale, and fit at it. ``load`` gives the pixels, evenly lit if asked to."""
        if self.method == "merge" and not is_auto(self.window) and int(self.window) <= WIDEST:
            return self._fit_phases(load(True))
        sheet = load(False)
        regions = self._fit_windows(sheet, evens_light=False)
        has_cast = any(light.has_cast for light in sheet.lights)
        if not self._is_free() or (regions.odds >= SURE and not has_cast):
            return regions
        # Uneven light can pass for regions, so they must hold in even light too. But evening it
        # can harm textures that are shaded each in its own way, so the likelier fit is kept.
        even = load(True) if any(light.is_uneven for light in sheet.lights) else sheet
        if regions.odds >= LIKELY:
            second = regions if even is sheet else self._fit_windows(even, evens_light=True)
            if second.odds >= LIKELY:
                return second if second.odds > regions.odds else regions
        phases = self._fit_phases(even)
        is_one = len(phases.state["centers_"]) == 1
        return regions if is_one and is_auto(self.n_segments) else phases

    def _fit_windows(self, sheet: Sheet, evens_light: bool) -> _Fit:
        picture, window, _, _ = sheet
        default = "patterns" if self.method == "kmeans" else None
        features = LocalFeatures(
            resolve_names(default if self.features is None else self.features),
            window=window,
            data_range=self.data_range,
        )
        maps = features._whole_maps(picture, fit=True)
        for descriptor, _ in maps:
            if isinstance(descriptor, PCAPatternMap) and not self.sort:
                descriptor.set_params(sort=False)
        grey = picture.planes[0] if len(picture.planes) == 1 else picture.planes.mean(axis=0)
        method: Any = SplitAndMerge if self.method == "merge" else WindowKMeans
        random = check_random_state(self.random_state)
        model, labels, odds = method.fit(maps, grey, window, self._wanted(), random)
        state = {f"{name}_": value for name, value in vars(model).items()}
        state.update(method_=self.method, features_=features, evens_light_=evens_light)
        return _Fit(sheet, state, labels, _largest_share(labels), odds)

    def _fit_phases(self, sheet: Sheet) -> _Fit:
        stated = None if is_auto(self.window) else sheet.window
        white = self._white(sheet.picture)
        model, window, separation, variance = find_phases(
            sheet.picture, white, self._wanted(), stated
        )
        state: dict[str, Any] = {
            "method_": "phases",
            "phases_": model,
            "centers_": model["centers"],
        }
        state.update(window_=window, evens_light_=True)
        largest = model["shares"].max()
        is_rare_phase = separation >= DISTINCT and largest < 1 - _RAREST
        is_noise = len(model["centers"]) > 1 and separation < DISTINCT and variance < _NOISE
        return _Fit(sheet, state, None, 0 if is_rare_phase else largest, is_noise=is_noise)

    def _fit(self, load: Callable[[bool], Sheet]) -> _Fit:
        """Make the best fit this segmenter's, and warn if it says next to nothing."""
        fit = self._fit_best(load)
        if fit.is_noise and fit.sheet.picture.has_holes and self.leave_out_:
            self.leave_out_ = ()  # What passed for a mark, such as a lone crack, is all there is.
            fit = self._fit_best(load)
        self.__dict__.update(fit.state)
        self.exposure_ = fit.sheet.exposure
        self.full_scale_ = self._white(fit.sheet.picture)
        self.n_segments_ = len(self.centers_)
        self.center_labels_ = np.arange(self.n_segments_, dtype=np.int32)
        wanted = self._wanted()
        if wanted and self.n_segments_ < wanted:
            _warn(
                f"Found only {self.n_segments_} of {wanted} segments: the image is too uniform, "
                "or too small for its window."
            )
        elif fit.is_noise:
            _warn("The segments only cut up noise: no phases or textures were found.")
        elif fit.largest > _NEARLY_ALL and wanted != 1 and moments(fit.sheet.picture.planes[0])[1]:
            _warn(
                f"One segment covers {fit.largest:.1%} of the image. If it holds narrow or faint "
                f"phases, pass their number as n_segments, with window={WIDEST} or less."
            )
        return fit

    def _fit_scribbles(self, picture: Picture, marks: np.ndarray) -> np.ndarray:
        if marks.min() >= 0:
            raise ValueError(
                "scribbles mark every pixel, so none is left to label. Unmarked pixels must be -1: "
                "if yours are 0, pass numpy.ma.masked_equal(scribbles, 0). To learn from complete "
                "maps, use PixelClassifier."
            )
        features = resolve_names(self.features)
        if features is not None and not is_auto(self.window):
            features = LocalFeatures(features, window=self.window, data_range=self.data_range)
        classifier = PixelClassifier(
            features, unlabeled=-1, leave_out=self.leave_out, random_state=self.random_state
        )
        labels = classifier.fit([picture], [marks]).predict([picture])[0]
        self.method_ = "scribbles"
        self.classifier_ = classifier
        self.leave_out_ = tuple(classifier.leave_out_)
        self.window_ = classifier.features_.window_
        self.full_scale_ = self._white(picture)
        self.center_labels_ = classifier.classes_.astype(np.int32)
        self.n_segments_ = len(classifier.classes_)
        return np.where((marks >= 0) & ~np.isnan(picture.planes[0]), marks, labels)

    def _label(self, picture: Picture) -> np.ndarray:
        """Return each pixel's center."""
        if self.method_ == "phases":
            return label_phases(picture, self._white(picture), self.phases_, self.window_)
        model: Any = WindowKMeans(self.window_, self.centers_)
        if self.method_ == "merge":
            model = SplitAndMerge(self.window_, self.centers_, self.projection_, self.whitening_)
        features = copy.copy(self.features_).set_params(data_range=self.data_range)
        return model.predict(features._whole_maps(picture), picture.planes.shape[1:])

    def _finish(self, picture: Picture, centers: np.ndarray) -> np.ndarray:
        """Turn each pixel's center, or -1, into its label."""
        if picture.has_holes:
            centers[np.isnan(picture.planes[0])] = -1
        if np.array_equal(self.center_labels_, np.arange(len(self.centers_))):
            return centers
        return np.append(self.center_labels_, np.int32(-1))[centers]


def _prepare(leave_out: tuple[str, ...], evens_light: bool, picture: Picture) -> Picture:
    """Return a picture of the surface alone, evenly lit, whose bands all have the same holes."""
    picture.require_size(_SMALLEST_SIDE)
    picture = picture._replace(n_bands=1)  # Each plane counts as a band.
    if picture.has_holes and len(picture.planes) > 1:
        missing = np.isnan(picture.planes).any(axis=0)
        picture = as_picture(np.where(missing, np.nan, picture.planes))._replace(
            dtype=picture.dtype
        )
    picture = surface_only(picture, leave_out)
    return even_light(picture) if evens_light else picture


def _largest_share(labels: np.ndarray) -> float:
    counts = np.bincount(labels[::2, ::2].ravel() + 1, minlength=2)[1:]
    return counts.max() / max(counts.sum(), 1)


def _warn(message: str, stacklevel: int = 4) -> None:
    warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel)
