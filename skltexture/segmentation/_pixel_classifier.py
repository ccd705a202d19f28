"""Labelling every pixel, from scribbles or full masks."""

import functools
import itertools
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from .._input.images import Picture, as_picture
from .._input.labels import Labels, read_labels
from .._operators.lattices import values_at
from .._operators.light import even_light
from .._operators.surface import check_kinds, surface_only
from .._operators.tiling import Box
from .._running.stream import Stream, gather_images, start_stream
from .._stored import Stored
from ..descriptors import LocalFeatures, NetworkFeatures, PixelFeatures
from ._pixel_estimator import estimator_probabilities, learn_estimator
from ._pixel_masks import context_maps, learn_stage, mask_probabilities
from ._pixel_models import Columns, Model, Sample, best_classes
from ._pixel_phases import learn_from_strokes, phase_probabilities
from ._pixel_pieces import choose_pixels, count_places, piece_marks, pieces
from ._pixel_regions import region_probabilities
from ._pixel_student import Sketch
from ._pixel_survey import Survey, are_masks, is_exposure_shared, survey
from ._scoring import (
    Overlaps,
    check_label_count,
    count_overlaps,
    label_images,
    overlaps_to_iou,
    read_truth,
)

MAX_CLASSES = 64
_MAX_FEATURES = 4096  # The discriminants take a time that is cubic in their number.
_PIXELS_PER_CLASS = 4500  # Sampled from all images together.
_SKETCHED_PIXELS = 2**23  # Of the scribbled images, which take about 25 bytes each.
_MAX_PROBABILITIES = 2**31  # In one image.
_UNEVEN = 0.9  # A layered specimen can pass for a weaker field of light than this.
_WINDOW = 12
_STRIDE = 4

_PROBABILITIES = {
    "masks": mask_probabilities,
    "phases": phase_probabilities,
    "regions": region_probabilities,
    "estimator": estimator_probabilities,
}


class _Lesson(NamedTuple):
    """How to sample one training image."""

    labels: Labels
    rates: np.ndarray
    n_sketched: float
    seed: int


class PixelClassifier(Stored, BaseEstimator):
    """Label every pixel of an image, after learning from scribbles or masks on a few others.

    Images are the samples, so `~sklearn.model_selection.cross_val_score` and
    `~sklearn.model_selection.GridSearchCV` hold whole images out. The default classifier is the
    sum of linear discriminants and a small network. From scribbles it also learns from the
    unlabelled pixels around them. From full masks it learns, in a second stage, how the classes
    are laid out. A large image is worked through in tiles.

    Parameters
    ----------
    features : descriptor, Pipeline, list of those, or LocalFeatures, optional
        What describes a pixel. By default `PixelFeatures`. Histograms are taken in windows of 12
        pixels and in wider ones around them. Pass a `LocalFeatures` to choose the window.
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
        Add "marks" for scale bars and captions. Nothing is left out if labels lie on any of it.
    n_jobs : int, optional
        Threads to spread the images over; -1 for all cores.
    memory : str, path or ImageCache, optional
        A folder in which to cache the label maps and probabilities.
    verbose : int, default=0
        Above 0, show a progress bar.
    random_state : int, RandomState or None, default=0
        Chooses the training pixels, and starts the network.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels' values, in order. Painted colours are numbered from 0.
    colors_ : ndarray of shape (n_classes, 3) or None
        Each class's colour, if the labels were painted.
    leave_out_ : list of str
        What is left out.
    size_ : int
        The pixels of the smallest training image.
    features_ : LocalFeatures
        The fitted features.
    model_ : dict
        What was learnt. Its "kind" is "masks", "phases" or "regions" for scribbles on narrow or on
        wide areas, or "estimator", with the fitted classifier under that key.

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
        self.__dict__.pop("model_", None)  # A fit that fails leaves no half of a model.
        if not (self.estimator is None or _is_classifier(self.estimator)):
            raise ValueError(f"estimator must be a classifier, got {self.estimator!r}.")
        check_kinds(self.leave_out)
        network = NetworkFeatures._from_parameter(self.network)
        random = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        images = start_stream(X, self)
        items = label_images(y)
        check_label_count(items, len(images))
        labels = read_labels(items, unlabeled=self.unlabeled)
        self.classes_ = labels.classes
        self.colors_ = labels.colors
        if not 2 <= len(self.classes_) <= MAX_CLASSES:
            raise ValueError(
                f"The labels must hold from 2 to {MAX_CLASSES} classes, got {len(self.classes_)}. "
                "Label the background too, and give all objects of a class the same value."
            )
        surveys = images.map(self._survey, [labels.take([at]) for at in range(len(labels))])
        counts = np.array([one.counts for one in surveys])
        if len(lost := self.classes_[~counts.any(axis=0)]):
            raise ValueError(f"Class {lost[0]} is marked only where the image has no data.")

        # Whatever is labelled is part of the specimen, however much it looks like a frame.
        self.leave_out_ = [] if any(one.n_left_out for one in surveys) else list(self.leave_out)
        self.size_ = min(one.n_pixels for one in surveys)
        self.features_ = self._local_features(surveys, network).fit(images)
        if (n_features := len(self.features_.get_feature_names_out())) > _MAX_FEATURES:
            raise ValueError(
                f"features gives {n_features:,} numbers a pixel, past the limit of "
                f"{_MAX_FEATURES:,}. Use fewer planes or bins, such as mapping='riu2'."
            )
        self.model_ = self._learn(images, labels, surveys, random)
        return self

    def predict(self, X: Any) -> Any:
        """Label every pixel.

        Parameters
        ----------
        X : collection of images
            Of any size, at the magnification of the training images.

        Returns
        -------
        ndarray of shape (n_images, H, W), or a list if the sizes differ
            Values of ``classes_`` as int32, and -1 where an image has no data.
        """
        return self._outputs(X, "_label")

    def predict_proba(self, X: Any) -> Any:
        """Give every pixel a probability of each class.

        Parameters
        ----------
        X : collection of images
            Of any size, at the magnification of the training images.

        Returns
        -------
        ndarray of shape (n_images, H, W, n_classes), or a list if the sizes differ
            In the order of ``classes_``, as float32, and NaN where an image has no data.
        """
        return self._outputs(X, "_probabilities")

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

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        # It has no classifier's tag, which would have scikit-learn stratify by the label images.
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags

    def _marks(self, picture: Picture, labels: Labels) -> np.ndarray:
        """Return each pixel's position in ``classes_``, and -1 if it has no label or no data."""
        values = _of_size(picture, labels)
        marks = np.full(values.shape, -1, np.int8)
        for position, label in enumerate(self.classes_):
            marks[values == label] = position
        if picture.has_holes:
            marks[np.isnan(picture.planes).any(axis=0)] = -1
        return marks

    def _survey(self, picture: Picture, labels: Labels) -> Survey:
        return survey(picture, self._marks(picture, labels), len(self.classes_), self.leave_out)

    def _prepare(self, picture: Picture) -> Picture:
        """Leave out frames, and even out the light. In a crop, a slope is part of the specimen."""
        picture = surface_only(picture, self.leave_out_)
        return picture if picture.planes[0].size < self.size_ / 2 else even_light(picture, _UNEVEN)

    def _local_features(self, surveys: list[Survey], network: Any) -> LocalFeatures:
        features = self.features
        if features is None:
            features = PixelFeatures("shared" if is_exposure_shared(surveys) else "varying")
        if isinstance(features, LocalFeatures):
            local = clone(features)
        else:
            local = LocalFeatures(features, window=_WINDOW, stride=_STRIDE, statistics="image")
        return local if network is None else local.set_params(features=[local.features, network])

    def _learn(
        self, images: Stream, labels: Labels, surveys: list[Survey], random: np.random.Generator
    ) -> dict[str, Any]:
        counts = np.array([one.counts for one in surveys])
        # The images that hold a class share its pixels equally.
        rates = _PIXELS_PER_CLASS / np.count_nonzero(counts, axis=0) / np.maximum(counts, 1)
        used = np.flatnonzero(counts.any(axis=1)).tolist()
        has_masks = are_masks(surveys)
        n_sketched = np.zeros(len(images))
        if self.estimator is None and not has_masks:
            chosen = random.permutation(used)
            sizes = np.array([surveys[at].n_pixels for at in chosen])
            n_sketched[chosen] = _SKETCHED_PIXELS - (sizes.cumsum() - sizes)
        lessons = [
            _Lesson(labels.take([at]), rates[at], n_sketched[at], int(random.integers(2**31)))
            for at in used
        ]

        def study(first: Model | None) -> tuple[Sample, Columns, list[Sketch]]:
            found = images.take(used).map(functools.partial(self._study, first), lessons)
            samples, places, sketches = zip(*itertools.chain(*found), strict=True)
            names = self.features_.get_feature_names_out()
            columns = Columns.of(names, places[0][0], np.sum(places, axis=0)[1])
            return Sample.join(samples), columns, [one for one in sketches if one]

        sample, columns, sketches = study(None)
        if self.estimator is not None:
            return learn_estimator(self.estimator, sample, columns, random)
        if not has_masks:
            return learn_from_strokes(sketches, sample, columns, random)
        first = learn_stage(sample, columns, True, random)
        sample, columns, _ = study(first)
        second = learn_stage(sample, columns, False, random)
        return {"kind": "masks", "first": first, "second": second}

    def _study(
        self, first: Model | None, picture: Picture, lesson: _Lesson
    ) -> list[tuple[Sample, np.ndarray, Sketch | None]]:
        """Return a sample, its `count_places` and perhaps a sketch for each tile with labels."""
        all_marks = self._marks(picture, lesson.labels)
        random = np.random.default_rng(lesson.seed + (first is not None))
        found = []
        room = lesson.n_sketched
        for piece in pieces(self.features_, self._prepare(picture)):
            marks = piece_marks(piece, all_marks)
            if marks.max() < 0:
                continue
            if first is not None:
                piece.maps.extend(context_maps(first, piece.maps, piece.guide))
            rows, columns, weights = choose_pixels(marks, lesson.rates, random)
            classes = marks[rows, columns].astype(int)
            sample = Sample(values_at(piece.maps, rows, columns), classes, weights)
            sketch = Sketch.of(piece.maps, piece.guide, marks, piece.counted) if room > 0 else None
            found.append((sample, count_places(piece.maps, rows, columns), sketch))
            room -= marks.size
        return found

    def _outputs(self, X: Any, method: str) -> Any:
        check_is_fitted(self)
        return gather_images(start_stream(X, self).then(_Prediction(self, method)).outputs())

    def _tiles(self, picture: Picture) -> Iterator[tuple[Box, np.ndarray, np.ndarray]]:
        """Yield boxes of the image, their probabilities (K, h, w), and which pixels have data."""
        probabilities = _PROBABILITIES[self.model_["kind"]]
        for tile, maps, guide, counted in pieces(self.features_, self._prepare(picture)):
            inner = tile.inner_of_outer
            yield tile.inner, probabilities(self.model_, maps, guide)[:, *inner], counted[inner]

    def _label(self, picture: Picture) -> np.ndarray:
        marks = np.full(picture.planes.shape[1:], -1, np.int8)  # Small, while the tiles are large.
        for box, shares, has_data in self._tiles(picture):
            np.copyto(marks[box], best_classes(shares).view(np.int8), where=has_data)
        return np.append(self.classes_, -1).astype(np.int32)[marks]

    def _probabilities(self, picture: Picture) -> np.ndarray:
        shape = *picture.planes.shape[1:], len(self.classes_)
        if np.prod(shape) > _MAX_PROBABILITIES:
            raise ValueError(
                f"Probabilities of shape {shape} are past the limit of {_MAX_PROBABILITIES:,} "
                "numbers. Use predict, or pass the image in parts."
            )
        result = np.full(shape, np.nan, np.float32)
        for box, shares, has_data in self._tiles(picture):
            for position, plane in enumerate(shares):
                np.copyto(result[*box, position], plane, where=has_data)
        return result

    def _overlaps(self, X: Any, y: Any) -> list[Overlaps]:
        """Compare the predictions with the truth, one image at a time."""
        check_is_fitted(self)
        images = start_stream(X, self)
        labels = read_truth(
            label_images(y), len(images), self.classes_, self.unlabeled, self.colors_
        )
        parts = [labels.take([at]) for at in range(len(labels))]
        return images.map(self._image_overlaps, parts)

    def _image_overlaps(self, picture: Picture, labels: Labels) -> Overlaps:
        truth = _of_size(picture, labels)
        predicted = self._label(picture)
        return count_overlaps(np.where(predicted < 0, -1, truth), predicted)


class _Prediction:
    """A fitted classifier's method as the last step of a stream, which can cache it."""

    _worth_caching = True

    def __init__(self, classifier: PixelClassifier, method: str) -> None:
        self.classifier = classifier
        self.method = method

    def _apply(self, item: Any) -> np.ndarray:
        return getattr(self.classifier, self.method)(as_picture(item))

    def _cache_state(self) -> dict[str, Any]:
        fitted = {name: value for name, value in vars(self.classifier).items() if name[-1] == "_"}
        return fitted | {"method": self.method}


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
