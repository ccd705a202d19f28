"""What every image transformer shares. A subclass writes only the work for one image."""

from collections.abc import Sequence, Sized
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ._input.images import Picture, as_picture
from ._running.stream import RUN_PARAMETERS, OwnStep, Stream, as_stream, gather_images, start_stream
from ._stored import Stored


class ImageTransformer(
    Stored, OwnStep, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None
):  # type: ignore[call-arg]
    """A step from images to images."""

    _learns: Any = False  # Whether transform needs a fit. Each of these may be a property.
    _worth_caching: Any = True

    def _check_params(self) -> None:
        """Raise a ValueError for a bad parameter."""

    def _min_size(self) -> int:
        """Return the shortest side that an image may have."""
        return 1

    def _learn(self, images: Stream, y: Any) -> None:
        """Set fitted attributes from the training images, in bounded memory."""

    def _transform_picture(self, picture: Picture) -> np.ndarray:
        """Return the output for one checked image."""
        raise NotImplementedError

    def _names_out(self, planes: list[str]) -> list[str]:
        """Name the output's planes or features, given the names of the input's planes."""
        return planes

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters and images, and learn from the images if this step learns.

        Parameters
        ----------
        X : collection of images
            An array with one image per row, or a list of arrays, Pillow images or paths.
        y : array-like of shape (n_images,), optional
            Class labels, for the steps that use them.

        Returns
        -------
        self
        """
        images = self._fit(X, y)
        if not isinstance(X, Stream):  # A pipeline is about to transform, and so check, those.
            images.map(self._check_picture)
        return self

    def transform(self, X: Any) -> Any:
        """Transform each image on its own.

        Parameters
        ----------
        X : collection of images
            An array with one image per row, or a list of arrays, Pillow images or paths.

        Returns
        -------
        ndarray or list of ndarray
            One row of features, or one image, per input. Images of unequal sizes come as a list.
        """
        outputs = self._queue(X).outputs()
        if self._makes_images:
            return gather_images(outputs)
        if len({len(row) for row in outputs}) > 1:
            raise ValueError("The images differ in their number of planes. Pass equal stacks.")
        return np.array(outputs)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit and transform, without reading the images just to check them."""
        X = X if isinstance(X, Sized) else as_stream(X)  # A generator can be read only once.
        self._fit(X, y)
        return self.transform(X)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """Name the output's features, or its planes if it is images.

        Parameters
        ----------
        input_features : list of str, optional
            Names of the input's planes. Features call them "plane0", "plane1" and so on.
            Before ``fit`` one plane is assumed, so fit first for a pandas table of stacks.

        Returns
        -------
        ndarray of str
        """
        self._check_ready()
        n_planes = getattr(self, "n_planes_in_", None)
        if input_features is None:
            input_features = _plane_names(n_planes or 1)
        elif n_planes not in (None, len(input_features)):
            raise ValueError(
                f"input_features should have length equal to the {n_planes} planes seen in fit, "
                f"got {len(input_features)}."
            )
        # Features go by position, since set_output names a table's columns without this input.
        planes = list(input_features) if self._makes_images else _plane_names(len(input_features))
        return np.asarray(self._names_out(planes), dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self._learns
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = [] if self._makes_images else ["float64"]
        return tags

    def _fit(self, X: Any, y: Any) -> Stream:
        self._check_params()
        images = start_stream(X, self)
        self.n_planes_in_ = images.n_planes or images.take([0]).map(_count_planes)[0]
        self._learn(images, y)
        self._n_outputs()  # Refuses parameters that do not suit this many planes.
        return images

    def _check_ready(self) -> None:
        self._check_params()
        if self._learns:
            check_is_fitted(self)

    def _n_outputs(self) -> int:
        return len(self._names_out(_plane_names(self.n_planes_in_)))

    def _queue(self, X: Any) -> Stream:
        """Return the images with this step still to be applied."""
        self._check_ready()
        is_known = self._makes_images and hasattr(self, "n_planes_in_")
        return start_stream(X, self).then(self, self._n_outputs() if is_known else None)

    def _check_picture(self, picture: Picture) -> None:
        n_planes = len(picture.planes)
        if n_planes != getattr(self, "n_planes_in_", n_planes):
            raise ValueError(
                f"It has {n_planes} planes, but {type(self).__name__} was fitted on "
                f"{self.n_planes_in_}. Pass the same number of planes for every image."
            )
        picture.require_size(self._min_size())

    def _apply(self, item: Any) -> np.ndarray:
        picture = as_picture(item)
        self._check_picture(picture)
        return self._transform_picture(picture)

    def _cache_state(self) -> dict[str, Any]:
        """Return the parameters and fitted attributes that decide the output."""
        return {
            name: value
            for name, value in vars(self).items()
            if name not in RUN_PARAMETERS and not name.startswith("_")
        }


class FeatureExtractor(ImageTransformer):
    """A step from images to a table of features."""

    _makes_images: Any = False

    def transform(self, X: Any) -> Any:
        """Describe each image by one row of features.

        Parameters
        ----------
        X : collection of images
            An array with one image per row, or a list of arrays, Pillow images or paths.

        Returns
        -------
        ndarray of shape (n_images, n_features)
        """
        # Defining it here has scikit-learn apply set_output, which images must be spared.
        return super().transform(X)


def _plane_names(n_planes: int) -> list[str]:
    return [f"plane{index}" for index in range(n_planes)]


def _count_planes(picture: Picture) -> int:
    return len(picture.planes)
