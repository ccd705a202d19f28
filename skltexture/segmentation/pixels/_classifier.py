"""Labelling every pixel, from scribbles or full masks."""

import functools
import math
import zlib
from collections.abc import Callable, Collection, Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from ..._base import ImageEstimator, LabelsPixels
from ..._input.images import Picture
from ..._input.labels import Labels, read_labels
from ..._operators.label_maps import resize_map
from ..._operators.tiling import Box
from ..._prepare.adapting import adapt, adapted, common_declaration
from ..._prepare.preparation import Preparation, Seen
from ..._running.cache import Store
from ..._running.order import own_order
from ..._running.stream import Stream, gather_images, start_stream
from ...descriptors import LocalFeatures, NetworkFeatures, PixelFeatures
from .._scoring import (
    Overlaps,
    check_label_count,
    count_overlaps,
    label_images,
    overlaps_to_iou,
    read_truth,
)
from ._learning import learn
from ._perceptron import best_classes
from ._survey import Survey, is_exposure_shared, look_under_labels, survey
from ._tiles import DescribedTile, described_tiles

MAX_CLASSES = 64
_MAX_FEATURES = 4096  # The discriminants take a time that is cubic in their number.
_MAX_PROBABILITIES = 2**31  # In one image.
_UNEVEN = 0.9  # A layered specimen can pass for a weaker field of light than this.
_WINDOW = 12
_STRIDE = 4


class PixelClassifier(LabelsPixels, ImageEstimator):
    """Label every pixel of an image, after learning from scribbles or masks on a few others.

    Images are the samples, so `~sklearn.model_selection.cross_val_score` and
    `~sklearn.model_selection.GridSearchCV` hold whole images out. The default classifier is the
    sum of linear discriminants and a small perceptron. From scribbles it also learns from the
    unlabelled pixels around them. From full masks it learns, in a second stage, how the classes
    are laid out. A large image is worked through in tiles.

    Parameters
    ----------
    features : descriptor, str, Pipeline, list or LocalFeatures, default=PixelFeatures()
        What `LocalFeatures` takes. Histograms are taken in windows of 12 pixels and in wider ones
        around them. Pass a `LocalFeatures` to choose the window.
    estimator : scikit-learn classifier, optional
        Replaces the default classifier. It gets the standardised features of the labelled pixels.
    unlabeled : int or color, optional
        The value that means "not labelled", such as 0 for napari and ilastik. -1, NaN, masked and
        transparent pixels always do. If 0 or 255 could be either, `fit` asks for this: pass -1 if
        they are classes.
    network : bool, str, path or NetworkFeatures, optional
        Adds a pretrained network's features, and needs the ``network`` extra. True is DINOv2-small.
    leave_out : list of str, default=("frames",)
        What counts as no data, among the kinds of `surface_mask`: by default borders and data bars.
        Add "marks" for scale bars and captions. What is labelled stays, and so does whatever looks
        like a labelled part of the training images.
    n_jobs : int, optional
        Threads to spread the images over; -1 for all cores.
    memory : str, path or ImageCache, optional
        A folder in which to cache each image's features.
    verbose : int, default=0
        Above 0, show a progress bar.
    random_state : int, RandomState or None, default=0
        Chooses the training pixels, and starts the perceptron.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels' values, in order. Painted colours are numbered from 0.
    colors_ : ndarray of shape (n_classes, 3) or None
        Each class's colour, if the labels were painted.
    class_names_ : list of str or None
        The name of each value, if the labels were labelme's exports.
    declared_ : named tuple
        The ``pixel_size`` and the ``channels`` of the training files, which others are brought to.
    leave_out_ : list of str
        What is left out.
    preparation_ : named tuple
        The same, and how the light is evened out.
    features_ : LocalFeatures
        The fitted features.
    head_ : named tuple
        What was learnt of them.
    model_ : dict
        The fields of that. Its "kind" is "masks", "phases" or "regions" for scribbles on narrow or
        on wide areas, or "estimator", with the fitted classifier under that key.

    Examples
    --------
    >>> import numpy as np
    >>> from skltexture.datasets import make_mosaic
    >>> from skltexture.segmentation import PixelClassifier
    >>> image, truth = make_mosaic(2, random_state=0)
    >>> scribbles = np.full(truth.shape, -1)
    >>> scribbles[::64] = truth[::64]
    >>> classifier = PixelClassifier().fit([image], [scribbles])
    >>> classifier.score([image], [truth]) > 0.9
    True
    """

    def __init__(
        self,
        features: Any = None,
        *,
        estimator: Any = None,
        unlabeled: Any = None,
        network: Any = None,
        leave_out: Collection[str] = ("frames",),
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
        random_state: Any = 0,
    ) -> None:
        self.features = features
        self.estimator = estimator
        self.unlabeled = unlabeled
        self.network = network
        self.leave_out = leave_out
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from labelled pixels.

        Parameters
        ----------
        X : collection of images
            An array with one image per row, or a list of arrays, Pillow images or paths.
        y : collection of label images
            For each image, an ``(H, W)`` array or a file of classes, with -1 where it is not
            labelled. Files may hold indices, a palette, or colours on a transparent layer.

        Returns
        -------
        self
        """
        self.__dict__.pop("head_", None)  # A fit that fails leaves no half of a model.
        if not (self.estimator is None or _is_classifier(self.estimator)):
            raise ValueError(f"estimator must be a classifier, got {self.estimator!r}.")
        preparation = Preparation.leaving_out(self.leave_out)
        network = NetworkFeatures._from_parameter(self.network)
        random = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        images = start_stream(X, self)
        items = label_images(y)
        check_label_count(items, len(images))
        labels = read_labels(items, unlabeled=self.unlabeled)
        self.classes_ = labels.classes
        self.colors_ = labels.colors
        self.class_names_ = labels.names
        if not 2 <= len(self.classes_) <= MAX_CLASSES:
            raise ValueError(
                f"The labels must hold from 2 to {MAX_CLASSES} classes, got {len(self.classes_)}. "
                "Label the background too, and give all objects of a class the same value."
            )
        self.declared_ = common_declaration(images, may_rescale=True)
        drawings = (zlib.crc32(one.data) for one in labels)
        kept, _ = own_order(adapted(images, self.declared_), drawings)
        images = images.take(kept).but(is_settled=True)
        parts = [labels.take([at]) for at in kept]
        surveys = self._fit_preparation(preparation, images, parts)
        if len(lost := self.classes_[~np.any([one.counts for one in surveys], axis=0)]):
            raise ValueError(f"Class {lost[0]} is marked only where the image has no data.")

        surfaces = adapted(images, self.declared_).then(
            self.preparation_._replace(light_threshold=math.inf)
        )
        self.features_ = self._local_features(surveys, network).fit(surfaces)
        if (n_features := len(self.features_._columns)) > _MAX_FEATURES:
            raise ValueError(
                f"features gives {n_features:,} numbers a pixel, past the limit of "
                f"{_MAX_FEATURES:,}. Use fewer planes or bins, such as mapping='riu2'."
            )

        def visit(function: Callable[..., Any], used: list[int], arguments: list[Any]) -> list[Any]:
            work = functools.partial(self._on_tiles, function, images.store)
            return images.take(used).map(work, [parts[at] for at in used], arguments)

        self.head_ = learn(visit, surveys, self.estimator, random)
        return self

    def predict(self, X: Any) -> Any:
        """Label every pixel.

        Parameters
        ----------
        X : collection of images
            Of any size. They are at the training images' magnification, or their files declare it.

        Returns
        -------
        ndarray of shape (n_images, H, W), or a list if the sizes differ
            Values of ``classes_`` as int32, and -1 where an image has no data.
        """
        return self._outputs(X, self._label)

    def predict_proba(self, X: Any) -> Any:
        """Give every pixel a probability of each class.

        Parameters
        ----------
        X : collection of images
            Of any size. They are at the training images' magnification, or their files declare it.

        Returns
        -------
        ndarray of shape (n_images, H, W, n_classes), or a list if the sizes differ
            In the order of ``classes_``, as float32, and NaN where an image has no data.
        """
        return self._outputs(X, self._probabilities)

    def score(self, X: Any, y: Any) -> float:
        """Return the `mean_iou` of the predictions, over the labelled pixels of all images.

        Parameters
        ----------
        X : collection of images
        y : collection of label images
            Masks or scribbles, in the form that `fit` was given.

        Returns
        -------
        float
        """
        return float(np.mean(list(overlaps_to_iou(self._overlaps(X, y)).values())))

    @property
    def leave_out_(self) -> list[str]:
        """What is left out."""
        return list(self.preparation_.leave_out)

    @property
    def model_(self) -> dict[str, Any]:
        """The fields of ``head_``."""
        return self.head_._asdict()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "head_")

    def __sklearn_tags__(self) -> Tags:
        # It has no classifier's tag, which would have scikit-learn stratify by the label images.
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _fit_preparation(
        self, plain: Preparation, images: Stream, labels: list[Labels]
    ) -> list[Survey]:
        """Learn what to leave out, and return a survey of what is left of each image."""
        found = images.map(functools.partial(self._look, plain), labels)
        # Whatever is labelled is specimen. Frames are then told from it by their look, but marks
        # and faults may be too small to have one.
        labelled = set().union(*(kinds for _, kinds in found)) - {"frames"}
        plain = plain._replace(leave_out=tuple(k for k in plain.leave_out if k not in labelled))
        plain = plain.fit_looks((seen for seen, _ in found), uses_color=self.features is None)
        surveys = images.map(functools.partial(self._survey, plain), labels)
        smallest = min(one.n_pixels for one in surveys)
        self.preparation_ = plain._replace(light_threshold=_UNEVEN, crop_pixels=smallest / 2)
        return surveys

    def _with_marks(self, picture: Picture, labels: Labels) -> tuple[Picture, np.ndarray]:
        """Return an adapted picture, and each pixel's position in ``classes_`` or -1."""
        values = _of_size(picture, labels)
        picture = adapt(picture, self.declared_)
        marks = np.full(values.shape, -1, np.int8)
        for position, label in enumerate(self.classes_):
            marks[values == label] = position
        return picture, resize_map(marks, picture.planes.shape[1:])

    def _look(self, plain: Preparation, picture: Picture, labels: Labels) -> tuple[Seen, set[str]]:
        return look_under_labels(*self._with_marks(picture, labels), plain)

    def _survey(self, preparation: Preparation, picture: Picture, labels: Labels) -> Survey:
        picture, marks = self._with_marks(picture, labels)
        return survey(preparation.apply(picture), marks, len(self.classes_))

    def _local_features(self, surveys: list[Survey], network: Any) -> LocalFeatures:
        features = self.features
        if features is None:
            features = PixelFeatures("shared" if is_exposure_shared(surveys) else "varying")
        local = LocalFeatures._from_parameter(
            features, window=_WINDOW, stride=_STRIDE, statistics="image"
        )
        return local if network is None else local.set_params(features=[local._features(), network])

    def _describe(self, store: Store | None, picture: Picture) -> Iterator[DescribedTile]:
        return described_tiles(self.features_, self.preparation_.apply(picture), store)

    def _on_tiles(
        self, function: Any, store: Store | None, picture: Picture, labels: Labels, argument: Any
    ) -> Any:
        picture, marks = self._with_marks(picture, labels)
        return function(self._describe(store, picture), marks, argument)

    def _outputs(self, X: Any, method: Callable[..., np.ndarray]) -> Any:
        check_is_fitted(self)
        images = start_stream(X, self)
        return gather_images(images.map(functools.partial(method, images.store)))

    def _tiles(self, store: Store | None, picture: Picture) -> Iterator[tuple[Box, Any, Any]]:
        """Yield boxes of the image, their probabilities (K, h, w), and which pixels have data."""

        def answer(described: DescribedTile) -> tuple[Box, np.ndarray, np.ndarray]:
            tile, maps, guide, counted = described
            inner = tile.inner_of_outer
            return tile.inner, self.head_.probabilities(maps, guide)[:, *inner], counted[inner]

        return map(answer, self._describe(store, picture))

    def _label(self, store: Store | None, picture: Picture) -> np.ndarray:
        shape = picture.planes.shape[1:]
        picture = adapt(picture, self.declared_)
        marks = np.full(picture.planes.shape[1:], -1, np.int8)  # Small, while the tiles are large.
        for box, shares, has_data in self._tiles(store, picture):
            np.copyto(marks[box], best_classes(shares).view(np.int8), where=has_data)
        return np.append(self.classes_, -1).astype(np.int32)[resize_map(marks, shape)]

    def _probabilities(self, store: Store | None, picture: Picture) -> np.ndarray:
        shape = *picture.planes.shape[1:], len(self.classes_)
        if np.prod(shape) > _MAX_PROBABILITIES:
            raise ValueError(
                f"Probabilities of shape {shape} are past the limit of {_MAX_PROBABILITIES:,} "
                "numbers. Use predict, or pass the image in parts."
            )
        picture = adapt(picture, self.declared_)
        result = np.full((*picture.planes.shape[1:], shape[2]), np.nan, np.float32)
        for box, shares, has_data in self._tiles(store, picture):
            for position, plane in enumerate(shares):
                np.copyto(result[*box, position], plane, where=has_data)
        return resize_map(result, shape[:2])

    def _overlaps(self, X: Any, y: Any) -> list[Overlaps]:
        """Compare the predictions with the truth, one image at a time."""
        check_is_fitted(self)
        images = start_stream(X, self)
        labels = read_truth(
            label_images(y),
            len(images),
            self.classes_,
            self.unlabeled,
            self.colors_,
            self.class_names_,
        )
        parts = [labels.take([at]) for at in range(len(labels))]
        return images.map(functools.partial(self._image_overlaps, images.store), parts)

    def _image_overlaps(self, store: Store | None, picture: Picture, labels: Labels) -> Overlaps:
        truth = _of_size(picture, labels)
        predicted = self._label(store, picture)
        return count_overlaps(np.where(predicted < 0, -1, truth), predicted)


def _of_size(picture: Picture, labels: Labels) -> np.ndarray:
    values = labels[0]
    if values.shape != picture.planes.shape[1:]:
        raise ValueError(
            f"Its labels have shape {values.shape}, but the image is {picture.planes.shape[1:]}. "
            "Pass label images of the images' sizes, and in their order."
        )
    return values


def _is_classifier(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator)
