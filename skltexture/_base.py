"""What estimators of images share. A transformer's subclass writes only the work for one image."""

import dataclasses
import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ._columns import Column
from ._input.declared import NOTHING, Declared
from ._input.images import Picture, as_picture
from ._input.shapes import stack_shape
from ._prepare.adapting import adapt, adapted, common_declaration
from ._running.keys import RUN_PARAMETERS
from ._running.order import own_order
from ._running.stream import OwnStep, Stream, as_stream, gather_images, start_stream
from ._stored import Stored


class HasWeights:
    """Marks a descriptor whose fitted weights lie outside it, at the place that `model` names."""


class FollowsWeights(BaseEstimator):
    """An estimator whose fitted networks can be told where their weights are now."""

    def set_params(self, **params: Any) -> Self:
        """Set parameters. After a fit, a network's name or folder says where its weights are."""
        places = [name for name in params if name.rpartition("__")[2] in ("network", "model")]
        before = self.get_params() if places else {}
        super().set_params(**params)
        for name in places:
            fitted = [value for key, value in vars(self).items() if key.endswith("_")]
            networks = list(fitted_networks(fitted))
            meant = [one for one in networks if one._is_at(before.get(name))]
            for network in meant or networks:
                network._point_at(params[name] or network.model)
        return self


def fitted_networks(part: Any) -> Iterator[Any]:
    """Find them however deep they lie in an estimator."""
    if isinstance(part, HasWeights) and hasattr(part, "checksum_"):
        yield part
    elif isinstance(part, BaseEstimator | list | tuple):
        for inner in vars(part).values() if isinstance(part, BaseEstimator) else part:
            yield from fitted_networks(inner)


class ImageEstimator(Stored, FollowsWeights):
    """An estimator whose samples are images."""

    declared_: Declared = NOTHING  # The training files' pixel size and channels.

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.input_tags.allow_nan = True
        return tags


class LabelsPixels:
    """Marks an estimator whose targets and answers are label images."""


class TakesOneImage(LabelsPixels):
    """Marks one whose methods take a single image, where the others take a collection."""


class ImageTransformer(OwnStep, TransformerMixin, ImageEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A step from images to images.

    An item of shape ``(B, K, H, W)`` holds a stack of K planes for each of B bands. The methods
    that a subclass writes see one band's stack at a time, so `n_planes_in_` is K.
    """

    _learns: Any = False  # Whether transform needs a fit. Each of these may be a property.
    _worth_caching: Any = True
    _takes_one_plane: Any = False  # If so, each plane of a stack is treated as a band of its own.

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
            images.map(self._check_image)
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
        if type(self).fit is ImageTransformer.fit:
            self._fit(X, y)
        else:
            self.fit(X, y)
        return self.transform(X)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """Name the output's features, or its planes if it is images.

        Parameters
        ----------
        input_features : list of str, optional
            Names of the input's planes. Features call them "plane0", "plane1" and so on,
            after "band0", "band1" and so on where each band has planes of its own.
            Before ``fit`` one plane is assumed, so fit first for a pandas table of stacks.

        Returns
        -------
        ndarray of str
        """
        self._check_ready()
        n_bands = self._n_bands_in()
        n_planes = getattr(self, "n_planes_in_", None)
        if input_features is None:
            input_features = _default_names(n_bands, n_planes or 1)
        elif n_planes is None:
            n_bands = len(input_features) if self._takes_one_plane else 1
        elif len(input_features) != n_bands * n_planes:
            raise ValueError(
                f"input_features should have length equal to the {n_bands * n_planes} planes seen "
                f"in fit, got {len(input_features)}."
            )
        names = []
        for band, planes in enumerate(np.reshape(input_features, (n_bands, -1)).tolist()):
            names += self._names_of_band(band if n_bands > 1 else None, planes)
        return np.asarray(names, dtype=object)

    def _names_of_band(self, band: int | None, planes: list[str]) -> list[str]:
        if self._makes_images and not self._takes_one_plane:
            return self._names_out(planes)
        # Features go by position, since set_output names a table's columns without this input.
        names = self._names_out(planes if self._makes_images else _plane_names(len(planes)))
        return names if band is None else [f"band{band}_{name}" for name in names]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self._learns
        tags.transformer_tags.preserves_dtype = [] if self._makes_images else ["float64"]
        return tags

    def _fit(self, X: Any, y: Any) -> Stream:
        self._check_params()
        images = self._start_fit(X)
        n_bands, n_planes = _count_bands_and_planes(images)
        if self._takes_one_plane:
            n_bands *= n_planes
        self.n_planes_in_ = 1 if self._takes_one_plane else n_planes
        if n_bands == 1:
            self.__dict__.pop("n_bands_in_", None)
            self._learn(*self._in_own_order(images, y))
        else:
            self.n_bands_in_ = n_bands
            y = None if y is None else np.repeat(np.asarray(y), n_bands, axis=0)
            self._learn(*self._in_own_order(_BandStream.of(images, n_bands, self._bands_of), y))
        self._n_outputs()  # Refuses parameters that do not suit this many planes.
        return images

    def _start_fit(self, X: Any) -> Stream:
        """Remember what the files declare, and give them all one order of channels."""
        images = start_stream(X, self)
        is_known = images.is_settled  # An estimator around this one adapts the images.
        self.declared_ = NOTHING if is_known else common_declaration(images, may_rescale=False)
        return adapted(images, self.declared_._replace(pixel_size=()))

    def _in_own_order(self, images: Stream, y: Any) -> tuple[Stream, Any]:
        if images.is_settled or not self._learns:
            return images, y
        labels = _one_label_each(y, len(images))
        kept, _ = own_order(images, labels)
        return images.take(kept).but(is_settled=True), y if labels is None else labels[kept]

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
        """Refuse one band's picture if it does not suit this step."""
        n_planes = len(picture.planes)
        if n_planes != getattr(self, "n_planes_in_", n_planes):
            raise ValueError(
                f"It has {n_planes} planes, but {type(self).__name__} was fitted on "
                f"{self.n_planes_in_}. Pass the same number of planes for every image."
            )
        picture.require_size(self._min_size())

    def _n_bands_in(self) -> int:
        return getattr(self, "n_bands_in_", 1)

    def _bands_of(self, picture: Picture) -> list[Picture]:
        """Split a picture into those that this step treats one by one."""
        bands = picture.each_plane() if self._takes_one_plane else picture.stacks()
        if hasattr(self, "n_planes_in_") and len(bands) != self._n_bands_in():
            raise ValueError(
                f"It has {len(bands)} band(s), but {type(self).__name__} was fitted on "
                f"{self._n_bands_in()}. Pass the same number of bands for every image."
            )
        return bands

    def _check_image(self, picture: Picture) -> None:
        for band in self._bands_of(picture):
            self._check_picture(band)

    def _open(self, item: Any) -> Picture:
        return adapt(as_picture(item), self.declared_, may_enlarge=False)

    def _apply(self, item: Any) -> np.ndarray:
        picture = self._open(item)
        outputs = []
        for band in self._bands_of(picture):
            self._check_picture(band)
            outputs.append(self._transform_picture(band))
        return self._join_bands(outputs, picture)

    def _join_bands(self, outputs: list[np.ndarray], picture: Picture) -> np.ndarray:
        """Put rows end to end, and images on a first axis of bands. The list is used up."""
        if not self._makes_images:
            return outputs[0] if len(outputs) == 1 else np.concatenate(outputs)
        joined = outputs[0] if len(outputs) == 1 else np.asanyarray(gather_images(outputs))
        is_stack = picture.is_stack or self._takes_one_plane
        return joined[None] if is_stack and stack_shape(joined.shape) != joined.shape else joined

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

    def _columns(self, in_windows: bool = False) -> list[Column]:
        """Declare the features of a row or, inside `LocalFeatures`, those of a window."""
        n_planes = getattr(self, "n_planes_in_", 1)
        columns = self._band_columns(n_planes, in_windows)
        return columns + [
            column._replace(planes=tuple(band * n_planes + plane for plane in column.planes))
            for band in range(1, self._n_bands_in())
            for column in columns
        ]

    def _band_columns(self, n_planes: int, in_windows: bool) -> list[Column]:
        """Declare one band's features. By default each plane has as many, one after another."""
        count = len(self._names_out(_plane_names(n_planes)))
        return [Column(planes=(at * n_planes // count,)) for at in range(count)]

    def _window_names(self) -> list[str]:
        return list(self.get_feature_names_out())


@dataclasses.dataclass(frozen=True, eq=False)
class _BandStream(Stream):
    """A stream in which each band of each image counts as an image, for steps that learn."""

    images: Any = None  # The stream of whole images.
    split: Any = None  # A function from a picture to its bands.

    @classmethod
    def of(cls, images: Stream, n_bands: int, split: Any) -> "_BandStream":
        places = [(index, band) for index in range(len(images)) for band in range(n_bands)]
        return cls(
            places, range(len(places)), is_settled=images.is_settled, images=images, split=split
        )

    def map(self, function: Callable[..., Any], *columns: Iterable[Any]) -> list[Any]:
        """Call a function on each band. An image is made once for all of its bands."""
        calls: dict[int, dict[int, list[Any]]] = {}
        for (index, band), *arguments in zip(self.items, *columns, strict=True):
            calls.setdefault(index, {})[band] = arguments
        work = functools.partial(_on_bands, function, self.split)
        results = dict(zip(calls, self.images.take(calls).map(work, calls.values()), strict=True))
        return [results[index][band] for index, band in self.items]

    def outputs(self) -> list[np.ndarray]:
        """Return each band's planes."""
        return self.map(operator.attrgetter("planes"))


def _on_bands(function: Any, split: Any, picture: Picture, calls: dict[int, Any]) -> dict[int, Any]:
    bands = split(picture)
    return {band: function(bands[band], *arguments) for band, arguments in calls.items()}


def _one_label_each(y: Any, n_images: int) -> np.ndarray | None:
    """Return ``y`` if it has one value for each image. A Pipeline passes on label images too."""
    if not hasattr(y, "__len__") or len(y) != n_images or any(np.size(one) > 1 for one in y):
        return None
    return np.ravel(y)


def _count_bands_and_planes(images: Stream) -> tuple[int, int]:
    """Return the first image's B and K, without running steps that have recorded theirs."""
    maker = images.steps[-1] if images.steps else None
    if images.n_planes and isinstance(maker, ImageTransformer):
        return maker._n_bands_in(), images.n_planes
    return images.take([0]).map(_bands_and_planes)[0]


def _bands_and_planes(picture: Picture) -> tuple[int, int]:
    return picture.n_bands, len(picture.planes) // picture.n_bands


def _plane_names(n_planes: int) -> list[str]:
    return [f"plane{index}" for index in range(n_planes)]


def _default_names(n_bands: int, n_planes: int) -> list[str]:
    if n_bands == 1:
        return _plane_names(n_planes)
    return [f"band{band}_{plane}" for band in range(n_bands) for plane in _plane_names(n_planes)]
