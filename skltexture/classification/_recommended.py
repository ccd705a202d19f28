"""The recommended classifier: altered views, features, block scaling and kernel ridge."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags, assert_all_finite, column_or_1d, gen_batches
from sklearn.utils.validation import check_is_fitted

from .._checks import check_integer, is_sequence
from .._running.stream import Stream, start_stream
from .._stored import Stored
from ..descriptors import TextureFeatures
from ._ridge import KernelRidgeClassifier, encode_labels, sample_evenly
from ._scaling import BATCH, BlockScaler
from ._views import AlteredView


def make_texture_classifier(
    *, memory: Any = None, n_jobs: int | None = None
) -> "TextureClassifier":
    """Return the recommended classifier, from images to labels.

    It needs no tuning and no pretrained weights, and works from one image per class. Images may
    be grey or colour, of any mix of sizes from 16 x 16 up.

    Parameters
    ----------
    memory : str, path or ImageCache, optional
        A folder in which to cache each image's features, for cross-validation and searches.
    n_jobs : int, optional
        Threads to spread the images over; -1 for all cores.

    Returns
    -------
    TextureClassifier

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from skltexture.classification import make_texture_classifier
    >>> model = make_texture_classifier().fit([brick()[:128], grass()[:128]], ["brick", "grass"])
    >>> model.predict([grass()[-200:].T, brick()[-200:] // 2]).tolist()
    ['grass', 'brick']
    """
    views = [
        AlteredView(0.35),
        AlteredView(0.5),
        AlteredView(0.7),
        AlteredView(1.4, position=0),
        AlteredView(2, position=1, noise=0.008),
        AlteredView(2.8, position=0.2, noise=0.008),
        AlteredView(1.2, stretch=0.5),
        AlteredView(0.6, stretch=2),
        AlteredView(crop=0.25, position=0.3),
        AlteredView(crop=0.6, position=0, gamma=0.7),
        AlteredView(crop=0.6, position=1, gamma=1.4),
        AlteredView(crop=0.8, position=0, warmth=0.1),
        AlteredView(crop=0.8, position=1, warmth=-0.1),
        AlteredView(shading=0.3),
        AlteredView(noise=0.04),
    ]
    return TextureClassifier(
        TextureFeatures("auto"),
        views=views,
        block_weights={"hue": 0.5, "color": 1.5},
        ridge=KernelRidgeClassifier(),
        memory=memory,
        n_jobs=n_jobs,
    )


class TextureClassifier(Stored, ClassifierMixin, BaseEstimator):
    """Train kernel ridge on the features of images, and of altered views of them.

    `make_texture_classifier` sets one up. Views are made only in `fit`: predicting describes each
    image once, and on its own.

    Parameters
    ----------
    features : transformer
        From images to a table: one of this library's, or a Pipeline or FeatureUnion of them.
        Columns whose names agree up to the first underscore form a block.
    views : list of AlteredView, default=()
        The copies to train on beside each image.
    max_viewed : int, default=500
        Views matter less as images grow many, so only this many get them, rare classes first,
        and at least one of each class.
    block_weights : dict, optional
        What a block adds to the squared distance between images, by name, in place of 1.
    squeeze : float, default=0.5
        See `BlockScaler`.
    ridge : KernelRidgeClassifier, optional
        The last step. By default one with its own defaults.
    n_jobs : int, optional
        Threads to spread the images over; -1 for all cores.
    memory : str, path or ImageCache, optional
        A folder in which to cache the features of each image and view.
    verbose : int, default=0
        Above 0, show progress bars.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    features_ : transformer
    scaler_ : BlockScaler
    ridge_ : KernelRidgeClassifier
        The fitted steps, in the order in which they are applied.

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from skltexture.classification import AlteredView, TextureClassifier
    >>> from skltexture.descriptors import LETRISTHistogram
    >>> model = TextureClassifier(LETRISTHistogram(), views=[AlteredView(0.5)])
    >>> model.fit([brick()[:128], grass()[:128]], [0, 1]).predict([grass()[-128:]]).tolist()
    [1]
    """

    def __init__(
        self,
        features: Any,
        *,
        views: Sequence[AlteredView] = (),
        max_viewed: int = 500,
        block_weights: Mapping[str, float] | None = None,
        squeeze: float = 0.5,
        ridge: KernelRidgeClassifier | None = None,
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
    ) -> None:
        self.features = features
        self.views = views
        self.max_viewed = max_viewed
        self.block_weights = block_weights
        self.squeeze = squeeze
        self.ridge = ridge
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn from labelled images.

        Parameters
        ----------
        X : collection of images
            An array with one image per row, or a list of arrays, Pillow images or paths.
        y : array-like of shape (n_images,)
            Class labels.
        groups : array-like of shape (n_images,), optional
            The physical sample, patient or plant that each image shows. Probabilities are then
            calibrated for new ones. The predicted labels stay the same.

        Returns
        -------
        self
        """
        ridge = KernelRidgeClassifier() if self.ridge is None else clone(self.ridge)
        self._check_params(ridge)
        images = start_stream(X, self)
        y = _per_image("y", y, len(images))
        names, classes = encode_labels(y)
        groups = np.arange(len(y)) if groups is None else _per_image("groups", groups, len(y))
        viewed = sample_evenly(classes, max(self.max_viewed, len(names)))

        features = clone(self.features)
        table = self._describe(features, images, y, viewed)
        sources = np.concatenate([np.arange(len(y))] + [viewed] * len(self.views))
        scaler = self._scaler(features.get_feature_names_out()).set_output(transform="default")
        scaler.fit(table)
        for batch in gen_batches(len(table), BATCH):
            table[batch] = scaler.transform(table[batch])
        ridge.fit(table, y[sources], groups[sources], np.arange(len(table)) >= len(y))
        self.features_, self.scaler_, self.ridge_ = features, scaler, ridge
        self.classes_ = ridge.classes_
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the likeliest class of each image."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each image's probabilities, in the order of ``classes_``."""
        check_is_fitted(self)
        images = start_stream(X, self)
        batches = gen_batches(len(images), BATCH)
        return np.concatenate(
            [self._probabilities(images.take(range(len(images))[batch])) for batch in batches]
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.input_tags.allow_nan = True
        return tags

    def _describe(
        self, features: Any, images: Stream, y: np.ndarray, viewed: np.ndarray
    ) -> np.ndarray:
        """Fit the features. Return a row for each image, then each view of those ``viewed``."""
        originals = features.fit_transform(images, y)
        table = np.empty((len(y) + len(self.views) * len(viewed), originals.shape[1]))
        table[: len(y)] = originals
        copies = table[len(y) :].reshape(len(self.views), len(viewed), table.shape[1])
        for view, rows in zip(self.views, copies, strict=True):
            rows[:] = features.transform(view._queue(images.take(viewed)))
        return table

    def _probabilities(self, images: Stream) -> np.ndarray:
        table = np.asarray(self.features_.transform(images))
        return self.ridge_.predict_proba(self.scaler_.transform(table))

    def _check_params(self, ridge: KernelRidgeClassifier) -> None:
        """Refuse bad parameters before any time is spent on images."""
        if not isinstance(ridge, KernelRidgeClassifier):
            raise ValueError(f"ridge must be a KernelRidgeClassifier or None, got {ridge!r}.")
        ridge._check_params()
        if not hasattr(self.features, "get_feature_names_out"):
            raise ValueError(
                "features must be a transformer that names its output, such as "
                f"TextureFeatures(), got {self.features!r}."
            )
        check_integer("max_viewed", self.max_viewed, 1)
        if not (is_sequence(self.views) and all(isinstance(v, AlteredView) for v in self.views)):
            raise ValueError(f"views must be a list of AlteredView, got {self.views!r}.")
        for view in self.views:
            view._check_params()

    def _scaler(self, names: Sequence[str]) -> BlockScaler:
        blocks = [name.partition("_")[0] for name in names]
        weights = self.block_weights
        if isinstance(weights, Mapping):  # A search may drop a part that has a weight.
            dropped = set(TextureFeatures().parts).difference(blocks)
            weights = {name: weight for name, weight in weights.items() if name not in dropped}
        return BlockScaler(blocks, weights=weights, squeeze=self.squeeze)


def _per_image(name: str, values: Any, n_images: int) -> np.ndarray:
    if values is None:
        raise ValueError("TextureClassifier requires y to be passed, but the target y is None.")
    if len(shape := np.asarray(values).shape) != 1 and shape[1:] != (1,):
        raise ValueError(f"{name} must have one value per image, got the shape {shape}.")
    values = column_or_1d(values, warn=True)
    assert_all_finite(values, input_name=name)
    if len(values) != n_images:
        raise ValueError(f"There are {n_images} images but {len(values)} values in {name}.")
    return values
