"""The estimator that splits an image into its textures."""

import copy
import math
import warnings
from collections.abc import Callable, Collection
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from .._base import FollowsWeights, TakesOneImage
from .._checks import check_choice, check_flag, check_integer, check_real, is_auto
from .._input.declared import NOTHING, Declared
from .._input.images import Picture, as_picture
from .._input.labels import read_labels
from .._input.units import white_level
from .._operators.filters import moments
from .._operators.label_maps import resize_map
from .._operators.windows import depth_of
from .._prepare.adapting import adapt, adapted, common_declaration
from .._prepare.exposure import describe_blocks, learn_reference
from .._prepare.light import CHANCE, measure_light
from .._prepare.preparation import Preparation, Seen
from .._prepare.surface import KINDS
from .._running.order import own_order
from .._running.stream import as_stream
from .._stored import Stored
from ..descriptors import LocalFeatures
from ._sheet import Sheet, contact_sheet, with_shared_holes
from ._zeng import WindowKMeans
from .phases._model import DISTINCT, WIDEST, Phases, find_phases
from .pixels._classifier import PixelClassifier
from .regions._grid import window_for_cells
from .regions._model import Regions
from .regions._odds import LIKELY, SURE

MAX_SEGMENTS = 64
_NEARLY_ALL = 0.99
# Smoothing leaves less than this of the variance of noise. Micrographs keep a third or more.
_NOISE = 0.08
_RAREST = 0.003  # Less than this may be one speck of dust, however distinct.


class _Fit(NamedTuple):
    """A fit at one scale."""

    sheet: Sheet
    model: Regions | Phases | WindowKMeans
    features: LocalFeatures | None
    labels: np.ndarray | None  # Each pixel's center, if that was found on the way.
    largest: float  # The largest segment's share.
    odds: float = -math.inf
    is_noise: bool = False  # Whether it found nothing but noise to cut up.


class TextureSegmenter(TakesOneImage, Stored, FollowsWeights):
    """Split an image into its phases or textures, with no labels or with a few scribbles.

    It finds the scale itself. Local patterns are first counted in windows, which are clustered
    into regions. If those are not plainly true regions, the image is taken to hold narrower phases,
    such as pores or membranes, and its pixels are clustered by color and roughness instead. What
    occurs in several places gets one label.

    Parameters
    ----------
    n_segments : int or "auto", default=2
        How many textures to find, up to 64. Scribbles override it.
    features : descriptor, str, Pipeline, list or LocalFeatures, optional
        What `LocalFeatures` takes. The default is `MultiscalePatternHistogram`; for "kmeans",
        "patterns". A `LocalFeatures` brings its own settings, and its window if ours is "auto".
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
        each image is brought to the exposure and the units of a typical one in the fit.
    leave_out : list of str, default=("frames", "lines", "pixels", "marks", "glare")
        What is not the surface, and gets the label -1: see `surface_mask`. What looks like a part
        of the images in the fit stays.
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
    model_ : named tuple or None
        What was learnt without scribbles.
    classifier_ : PixelClassifier or None
        What was learnt from scribbles.
    features_ : LocalFeatures or None
        The fitted ``features``, with the statistics that make a label mean the same in each image.
    declared_ : named tuple
        The ``pixel_size`` and the ``channels`` of the fitted files, which others are brought to.
    preparation_ : named tuple
        What `predict` leaves out, whether it evens out the light, and what it matches exposure to.
    leave_out_ : tuple of str
        The first of those.
    full_scale_ : float
        The value of white in the fit.
    descriptors_ : list
        The fitted descriptors that ``features`` gave.

    Examples
    --------
    >>> from skltexture.datasets import make_mosaic
    >>> from skltexture.segmentation import TextureSegmenter, segmentation_accuracy
    >>> image, truth = make_mosaic(3, shape=(256, 256))
    >>> segmenter = TextureSegmenter("auto").fit(image)
    >>> segmenter.n_segments_, segmentation_accuracy(truth, segmenter.labels_) > 0.95
    (3, True)
    """

    declared_: Declared = NOTHING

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
        preparation = self._start()
        picture = as_picture(image)
        if scribbles is not None:
            (marks,) = read_labels([scribbles], unlabeled=-1, name="scribbles")
            self.labels_ = self._fit_scribbles(picture, marks)
            return self
        self.declared_ = common_declaration(as_stream([picture]), may_rescale=True)
        picture = with_shared_holes(adapt(picture, self.declared_))
        found = preparation.surface(picture)
        preparation = self._fit_looks(preparation, lambda: [Seen.of(found.picture())])
        surface = found.keep_known(preparation.looks).picture()

        def load(preparation: Preparation) -> Sheet:
            seen = surface if preparation.leave_out else picture
            seen = preparation._replace(leave_out=()).apply(seen)
            if self._matches_exposure():
                blocks = describe_blocks(seen, self._white(seen))
                preparation = preparation._replace(exposure=learn_reference([blocks]))
            is_asked = self._is_free() and preparation.light_threshold == math.inf
            lights = [measure_light(seen)] if is_asked else []
            return Sheet(seen, self._window_for(seen), preparation, lights)

        fit = self._fit(load, preparation)
        seen = fit.sheet.picture
        self.labels_ = self._finish(seen, self._label(seen) if fit.labels is None else fit.labels)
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
        preparation = self._start()
        stream = as_stream(images)
        self.declared_ = common_declaration(stream, may_rescale=True)
        stream = adapted(stream, self.declared_)
        stream = stream.take(own_order(stream)[0])

        def see(picture: Picture) -> Seen:
            return Seen.of(preparation.apply(with_shared_holes(picture)))

        preparation = self._fit_looks(preparation, lambda: stream.map(see))
        options = self._window_for, self.data_range, self._matches_exposure()
        self._fit(lambda preparation: contact_sheet(stream, preparation, *options), preparation)
        return self

    def predict(self, image: Any) -> np.ndarray:
        """Label another image with the textures found in `fit`.

        Parameters
        ----------
        image : array, Pillow image or path
            Of any size. It is at the same magnification, or its file declares its own. It may lack
            some of the textures.

        Returns
        -------
        ndarray of shape (H, W)
            Labels with the meaning that they have in ``labels_``.
        """
        check_is_fitted(self)
        self._check_params()
        if self.classifier_ is not None:
            return self.classifier_.predict([image])[0]
        preparation = self.preparation_
        if self.data_range is not None:  # It may have been set since the fit.
            preparation = preparation._replace(exposure=None)
        picture = as_picture(image)
        shape = picture.planes.shape[1:]
        picture, is_familiar = preparation.match(with_shared_holes(adapt(picture, self.declared_)))
        labels = resize_map(self._finish(picture, self._label(picture)), shape)
        if not is_familiar and self.n_segments_ > 1 and _largest_share(labels) > _NEARLY_ALL:
            _warn("This image gets a single label, and is unlike those in the fit.", 3)
        return labels

    @property
    def descriptors_(self) -> list[Any]:
        """The fitted descriptors that ``features`` gave."""
        is_default = self.features_ is None or self.features_.features is None
        return [] if is_default else [chain[-1] for chain in self.features_.features_]

    @property
    def leave_out_(self) -> tuple[str, ...]:
        """What is left out."""
        return self.preparation_.leave_out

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
        if not is_auto(window := self._stated_window()):
            smallest = 2 if self.method == "kmeans" else 1 if self.features is None else WIDEST + 1
            check_integer("window, unless it is 'auto',", window, smallest)
        if self.data_range is not None:
            check_real("data_range", self.data_range, above=True)

    def _start(self) -> Preparation:
        """Forget the last fit, so that one that fails leaves no model. Return what to leave out."""
        self._check_params()
        for stale in "labels_", "center_labels_":
            self.__dict__.pop(stale, None)
        self.features_: Any = None
        self.classifier_: Any = None
        self.model_: Any = None
        self.centers_: Any = None
        preparation = Preparation.leaving_out(self.leave_out)
        return preparation if self.method == "merge" else Preparation()

    def _fit_looks(self, preparation: Preparation, see: Callable[[], list[Seen]]) -> Any:
        if self.method == "kmeans":  # It takes images as they are, so they need not be looked at.
            return preparation
        return preparation.fit_looks(see(), uses_color=self.features is None)

    def _wanted(self) -> int | None:
        return None if is_auto(self.n_segments) else int(self.n_segments)

    def _is_free(self) -> bool:
        """Say whether the scale is the segmenter's to choose."""
        return self.method == "merge" and self.features is None and is_auto(self.window)

    def _matches_exposure(self) -> bool:
        return self.method == "merge" and self.data_range is None

    def _white(self, picture: Picture) -> float:
        return white_level(picture, self.data_range)

    def _stated_window(self) -> Any:
        is_theirs = is_auto(self.window) and isinstance(self.features, LocalFeatures)
        return self.features.window if is_theirs else self.window

    def _window_for(self, picture: Picture) -> int:
        _, height, width = picture.planes.shape
        if is_auto(window := self._stated_window()):
            window = window_for_cells(picture.planes[0])
            # No merging cleans up after k-means, so it needs more of each texture.
            return window if self.method == "merge" else min(2 * window, max(height, width) // 2)
        if window > max(height, width):
            raise ValueError(
                f"window={window} is larger than the image, of {height} x {width} pixels. "
                "Pass a window that fits inside the smallest region, or window='auto'."
            )
        return int(window)

    def _local_features(self, window: int) -> LocalFeatures:
        features = (
            "patterns" if self.features is None and self.method == "kmeans" else self.features
        )
        local = LocalFeatures._from_parameter(features)
        return local.set_params(window=window, data_range=self.data_range or local.data_range)

    def _fit_best(self, load: Callable[[Preparation], Sheet], plain: Preparation) -> _Fit:
        """Choose the scale, and fit at it. ``load`` gives the prepared pixels."""
        evened = plain._replace(light_threshold=CHANCE)
        if self.method == "merge" and not is_auto(self.window) and int(self.window) <= WIDEST:
            return self._fit_phases(load(evened))
        sheet = load(plain)
        regions = self._fit_windows(sheet)
        has_cast = any(light.has_cast for light in sheet.lights)
        if not self._is_free() or (regions.odds >= SURE and not has_cast):
            return regions

        # Uneven light can pass for regions, so they must hold in even light too. But evening it
        # can harm textures that are shaded each in its own way, so the likelier fit is kept.
        is_uneven = any(light.is_uneven for light in sheet.lights)
        even = load(evened) if is_uneven else sheet
        if regions.odds >= LIKELY:
            second = self._fit_windows(even) if is_uneven else regions
            if second.odds >= LIKELY:
                return second if second.odds > regions.odds else regions
        phases = self._fit_phases(even)
        is_one = len(phases.model.centers) == 1
        return regions if is_one and is_auto(self.n_segments) else phases

    def _fit_windows(self, sheet: Sheet) -> _Fit:
        picture, window, _, _ = sheet
        features = self._local_features(window)
        layers = features._fit_layers(picture)
        random = check_random_state(self.random_state)
        if self.method == "merge":
            regions, labels, odds = Regions.fit(
                layers, picture.grey, window, self._wanted(), random
            )
            return _Fit(sheet, regions, features, labels, _largest_share(labels), odds)
        has_data = ~np.isnan(picture.planes[0])
        model = WindowKMeans.fit(layers, has_data, window, int(self.n_segments), self.sort, random)
        labels = model.predict(layers, has_data.shape)
        return _Fit(sheet, model, features, labels, _largest_share(labels))

    def _fit_phases(self, sheet: Sheet) -> _Fit:
        stated = None if is_auto(self.window) else sheet.window
        white = self._white(sheet.picture)
        model, separation, variance = find_phases(sheet.picture, white, self._wanted(), stated)
        largest = model.mixture.shares.max()
        is_rare_phase = separation >= DISTINCT and largest < 1 - _RAREST
        is_noise = len(model.centers) > 1 and separation < DISTINCT and variance < _NOISE
        # New images are evened out, even if these needed none.
        sheet = sheet._replace(preparation=sheet.preparation._replace(light_threshold=CHANCE))
        return _Fit(sheet, model, None, None, 0 if is_rare_phase else largest, is_noise=is_noise)

    def _fit(self, load: Callable[[Preparation], Sheet], preparation: Preparation) -> _Fit:
        """Make the best fit this segmenter's, and warn if it says next to nothing."""
        fit = self._fit_best(load, preparation)
        if fit.is_noise and fit.sheet.picture.has_holes and preparation.leave_out:
            # What passed for a mark, such as a lone crack, is all there is.
            fit = self._fit_best(load, preparation._replace(leave_out=()))
        self.preparation_ = fit.sheet.preparation
        self.features_ = fit.features
        self.model_ = fit.model
        self.method_ = fit.model.method
        self.window_ = fit.model.window
        self.centers_ = fit.model.centers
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
        features = self.features
        if features is not None and not is_auto(self.window):
            features = self._local_features(int(self.window))
        classifier = PixelClassifier(
            features, unlabeled=-1, leave_out=self.leave_out, random_state=self.random_state
        )
        labels = classifier.fit([picture], [marks]).predict([picture])[0]
        self.method_ = "scribbles"
        self.classifier_ = classifier
        self.declared_ = classifier.declared_
        self.preparation_ = classifier.preparation_
        self.window_ = classifier.features_.window_
        self.full_scale_ = self._white(picture)
        self.center_labels_ = classifier.classes_.astype(np.int32)
        self.n_segments_ = len(classifier.classes_)
        return np.where((marks >= 0) & ~np.isnan(picture.planes[0]), marks, labels)

    def _label(self, picture: Picture) -> np.ndarray:
        """Return each pixel's center."""
        if isinstance(self.model_, Phases):
            return self.model_.predict(picture, self._white(picture))
        features = self.features_
        if self.data_range not in (None, features.data_range):  # It has been set since the fit.
            features = copy.copy(features).set_params(data_range=self.data_range)
        layers = features._describe_whole(picture).layers()
        if sum(depth_of(layer.source) for layer in layers) != self.model_.n_features:
            raise ValueError(
                "The features' labels are not those of the fit. Fit the segmenter again."
            )
        return self.model_.predict(layers, picture.planes.shape[1:])

    def _finish(self, picture: Picture, centers: np.ndarray) -> np.ndarray:
        """Turn each pixel's center, or -1, into its label."""
        if picture.has_holes:
            centers[np.isnan(picture.planes[0])] = -1
        if np.array_equal(self.center_labels_, range(len(self.center_labels_))):
            return centers
        return np.append(self.center_labels_, np.int32(-1))[centers]


def _largest_share(labels: np.ndarray) -> float:
    counts = np.bincount(labels[::2, ::2].ravel() + 1, minlength=2)[1:]
    return counts.max() / max(counts.sum(), 1)


def _warn(message: str, stacklevel: int = 4) -> None:
    warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel)
