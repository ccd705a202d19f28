"""An estimator together with the crop and scale of its images."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ._base import FollowsWeights, LabelsPixels, TakesOneImage
from ._input.images import as_items, as_picture
from ._input.labels import read_labels
from ._operators.label_maps import follow_image
from ._running.chaining import run_streamed
from ._running.stream import as_stream
from ._stored import Stored
from .preprocessing import ImagePreprocessor

__all__ = ["Preprocessed"]


def _has(name: str) -> Callable[["Preprocessed"], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), name)


def _delegated(name: str) -> Callable[..., Any]:
    def method(self: "Preprocessed", X: Any, *args: Any, **params: Any) -> Any:
        check_is_fitted(self)
        return self._call(self.estimator_, name, X, *args, **params)

    method.__name__ = name
    method.__doc__ = f"Crop and rescale the images, and call the estimator's ``{name}``."
    return available_if(_has(name))(method)


class Preprocessed(Stored, MetaEstimatorMixin, FollowsWeights):
    """Crop and rescale every image that goes into an estimator.

    It has the estimator's methods, also those that a Pipeline lacks, such as ``defect_maps``. Maps
    and boxes are those of the cropped and rescaled images. The commands' ``--save`` writes one
    when there is a ``--crop`` or a ``--scale``.

    Parameters
    ----------
    estimator : estimator
        A classifier, descriptor, segmenter or detector of images. It is cloned.
    crop : (top, bottom, left, right) or one number for all four, optional
    scale : float, default=1
        As for `ImagePreprocessor`.

    Attributes
    ----------
    estimator_ : estimator
        The fitted clone.
    preprocessor_ : ImagePreprocessor
        For a descriptor it leaves each image in its own units. For the others it brings every
        image that it rescales to the units of the first training image.

    Examples
    --------
    >>> from skimage.data import brick
    >>> from skltexture import Preprocessed, TextureSegmenter
    >>> model = Preprocessed(TextureSegmenter(2), crop=(0, 112, 0, 0), scale=0.25)
    >>> model.fit_predict(brick()).shape
    (100, 128)
    """

    # The default scorer of scikit-learn 1.6 and 1.7.0 reads this, and not get_metadata_routing.
    __metadata_request__score = {"sample_weight": True}

    def __init__(
        self, estimator: Any, *, crop: float | Sequence[float] | None = None, scale: float = 1
    ) -> None:
        self.estimator = estimator
        self.crop = crop
        self.scale = scale

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Fit a clone of the estimator. Labels for pixels are cropped and rescaled too."""
        self.__dict__.pop("estimator_", None)  # Its classes' names would number the labels.
        has_names = isinstance(self.estimator, LabelsPixels) and not self._takes_one_image("fit")
        if has_names:
            y = as_items(y, "labels")
        self._fit("fit", X, self._target(y), **params)
        if has_names:
            self.estimator_.class_names_ = read_labels(y, unlabeled=-1).names
        return self

    @available_if(_has("fit_many"))
    def fit_many(self, images: Any) -> Self:
        """Fit a clone of the segmenter on several images."""
        self._fit("fit_many", images)
        return self

    @available_if(_has("fit_predict"))
    def fit_predict(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit a clone of the estimator, and return its labels for the same images."""
        return self._fit("fit_predict", X, self._target(y), **params)

    @available_if(_has("fit_transform"))
    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit a clone of the descriptor, and return the features of the same images."""
        return self._fit("fit_transform", X, y, **params)

    transform = _delegated("transform")
    predict = _delegated("predict")
    predict_proba = _delegated("predict_proba")
    decision_function = _delegated("decision_function")
    score_samples = _delegated("score_samples")
    assess = _delegated("assess")
    inspect = _delegated("inspect")
    defect_maps = _delegated("defect_maps")
    regions = _delegated("regions")

    @available_if(_has("score"))
    def score(self, X: Any, y: Any = None, **params: Any) -> float:
        """Crop and rescale the images, and any labels for pixels, and return the score."""
        check_is_fitted(self)
        return self._call(self.estimator_, "score", X, self._target(y, unlabeled=-1), **params)

    def transform_labels(self, label_images: Any, *, unlabeled: Any = None) -> list[np.ndarray]:
        """Crop and rescale label images, so that they stay in register with the images.

        Parameters
        ----------
        label_images : collection of label images
            As `PixelClassifier` takes them.
        unlabeled : int or color, optional
            What means "not labelled", if the estimator does not say.

        Returns
        -------
        list of ndarray
            Classes with -1 where there is none, or RGBA for painted colors.
        """
        own = getattr(self.estimator, "unlabeled", None)
        items = as_items(label_images, "labels")
        names = getattr(getattr(self, "estimator_", None), "class_names_", None)
        labels = read_labels(items, unlabeled=unlabeled if own is None else own, names=names)
        preprocessor = ImagePreprocessor(self.crop, scale=self.scale)
        preprocessor._check_params()
        maps = [follow_image(label_map, preprocessor) for label_map in labels]
        if labels.colors is None:
            return maps
        paints = np.zeros((len(labels.colors) + 1, 4), np.uint8)  # The last is for -1.
        paints[:-1] = np.insert(labels.colors, 3, 255, axis=1)
        return [paints[label_map] for label_map in maps]

    @property
    def classes_(self) -> np.ndarray:
        """The estimator's classes."""
        return self.estimator_.classes_

    @available_if(_has("get_feature_names_out"))
    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """Return the descriptor's feature names."""
        check_is_fitted(self)
        return self.estimator_.get_feature_names_out(input_features)

    def get_metadata_routing(self) -> Any:
        """Ask for the metadata that the estimator asks for."""
        return get_routing_for_object(self.estimator)

    def __sklearn_tags__(self) -> Tags:
        tags = get_tags(self.estimator)
        tags.requires_fit = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def _fit(self, method: str, X: Any, *args: Any, **params: Any) -> Any:
        estimator = clone(self.estimator)
        self.preprocessor_ = ImagePreprocessor(self.crop, scale=self.scale)
        X = X if self._takes_one_image(method) else as_stream(X)
        # A descriptor's parameters are in an image's own units, which an unfitted step keeps.
        if not hasattr(estimator, "transform"):
            self.preprocessor_.fit(as_stream([X]) if self._takes_one_image(method) else X.take([0]))
            # The estimator matches channels and pixel sizes, since its outputs must follow.
            del self.preprocessor_.declared_, self.preprocessor_.n_planes_in_
        output = self._call(estimator, method, X, *args, **params)
        self.estimator_ = estimator
        return output

    def _call(self, estimator: Any, method: str, X: Any, *args: Any, **params: Any) -> Any:
        if self._takes_one_image(method):
            (image,) = self.preprocessor_._queue([X]).map(as_picture)
            return getattr(estimator, method)(image, *args, **params)
        images = self.preprocessor_._queue(X)
        return run_streamed(estimator, as_stream, method, images, *args, **params)

    def _target(self, y: Any, unlabeled: Any = None) -> Any:
        if y is not None and self._takes_one_image("fit"):
            return self.transform_labels([y], unlabeled=unlabeled)[0]
        is_per_pixel = y is not None and isinstance(self.estimator, LabelsPixels)
        return self.transform_labels(y, unlabeled=unlabeled) if is_per_pixel else y

    def _takes_one_image(self, method: str) -> bool:
        return isinstance(self.estimator, TakesOneImage) and method != "fit_many"
