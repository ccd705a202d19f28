"""The recommended classifier: altered views, features, block scaling and kernel ridge."""

import functools
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, clone
from sklearn.pipeline import make_union
from sklearn.utils import Bunch, assert_all_finite, column_or_1d, gen_batches
from sklearn.utils.validation import check_is_fitted

from .._base import ImageEstimator
from .._checks import check_integer, check_present, is_sequence
from .._columns import Role
from .._operators.copies import find_copies, link
from .._operators.sampling import sample_evenly
from .._prepare.adapting import adapted, common_declaration
from .._prepare.preparation import Preparation
from .._prepare.surface import KINDS
from .._running.order import own_order
from .._running.stream import Stream, as_stream, start_stream
from ..descriptors import LocalFeatures, NetworkFeatures, TextureFeatures, resolve_names
from ._blocks import make_scaler, table_columns
from ._cues import read_cues
from ._ensemble import Ensemble, Member, fit_ensemble
from ._familiarity import flatten, form_of, noise_images
from ._ridge import KernelRidgeClassifier, encode_labels
from ._scaling import BATCH, BlockScaler, check_weights
from ._training import Training
from ._views import AlteredView, recommended_views

_COLOR_ROLES = Role.COLOR, Role.HUE
_FAINT_COLOR = 0.1  # Of the "color" features: what rounding and JPEG leave in a grey picture.
# These two did best from 3 images per class, on NEU, KTH-TIPS2-a, ELPV and lung tissue.
_NETWORK_SHARE = 2 / 3
_NETWORK_GAMMA = 0.4


def make_texture_classifier(
    *, network: Any = None, memory: Any = None, n_jobs: int | None = None
) -> "TextureClassifier":
    """Return the recommended classifier, with its steps spelled out as parameters.

    It gives the answers of ``TextureClassifier()``.

    Parameters
    ----------
    network : bool, str or NetworkFeatures, optional
        A pretrained network whose opinion to add: see `TextureClassifier`.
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
    return TextureClassifier(
        **_default_steps(), views=recommended_views(), network=network, memory=memory, n_jobs=n_jobs
    )


def _default_steps() -> dict[str, Any]:
    return {"features": TextureFeatures("auto"), "ridge": KernelRidgeClassifier()}


class TextureClassifier(ClassifierMixin, ImageEstimator):
    """The recommended classifier, from images to labels.

    It needs no tuning and no pretrained weights, and works from one image per class. Images may be
    grey, colour or stacks of bands, of any mix of sizes from 16 x 16 up.

    It leaves out what is not the surface, and trains kernel ridge on the features of the images
    and of altered views of them. So it ignores direction, brightness and scale, except between
    classes that differ in little else. Views are made only in `fit`.

    Parameters
    ----------
    features : descriptor, str, Pipeline, list or LocalFeatures, default=TextureFeatures("auto")
        What `LocalFeatures` takes, or any other transformer from images to a table. The window is
        the whole image, and a list is a FeatureUnion. Its blocks are those that it, or each member
        of a union, declares in ``get_feature_blocks``. A member that declares none is one block.
        Outside a union, columns whose names agree up to the first underscore are.
    views : list of AlteredView, optional
        The copies to train on beside each image. By default 15: zoomed, stretched, cropped, relit,
        tinted, shaded and noisy.
    leave_out : list of str, default=all five
        What to keep out of every image: see `surface_mask`.
    max_viewed : int, default=500
        Views matter less as images grow many, so only this many get them, rare classes first,
        and at least one of each class.
    block_weights : dict, optional
        What a block adds to the squared distance between images, by name, in place of the weight
        that it declares. The name of a union's member multiplies all its blocks' weights.
    squeeze : float, default=0.5
        See `BlockScaler`.
    ridge : KernelRidgeClassifier, optional
        The last step. By default one with its own defaults.
    network : bool, str or NetworkFeatures, optional
        True, a timm model's name or folder, or a `NetworkFeatures`, to average a pretrained
        network's scores with these. It needs the ``network`` extra, and about 0.15 s an image.
    n_jobs : int, optional
        Threads to spread the images over; -1 for all cores.
    memory : str, path or ImageCache, optional
        A folder in which to cache the features of each image and view.
    verbose : int, default=0
        Above 0, show progress bars.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    held_out_accuracy_ : float
        The share of training images that five-fold cross-validation labels right, with each group
        and each set of copies held out whole. NaN if no class has two of those.
    declared_ : named tuple
        The ``pixel_size`` and the ``channels`` of the training files, which others are brought to.
    cues_ : dict
        "direction", "brightness" or "scale", for each pair of classes that it tells apart.
    offset_ : float
        An image whose `score_samples` is lower is unfamiliar, as about 5% of familiar ones are.
    features_ : transformer
    scaler_ : BlockScaler
    ridge_ : KernelRidgeClassifier
        The fitted steps, in the order in which they are applied.
    network_ : NetworkFeatures or None
    leave_out_ : tuple of str
        What is left out of every image.
    preparation_ : named tuple
        The same, and the training images' grey levels.
    ensemble_ : named tuple
        The scaler and the ridge of the features and of any network, the cues' statistics, and the
        examples that `score_samples` compares with.
    grey_ : named tuple or None
        After training on colour, the same fit without colour or a network, for grey images.
    color_columns_ : ndarray of int
        The features that say whether an image is grey.

    Examples
    --------
    >>> import numpy as np
    >>> from skimage.data import brick, grass
    >>> from skltexture import TextureClassifier
    >>> tiles = [photo[:128, x : x + 128] for photo in (brick(), grass()) for x in (0, 128, 256)]
    >>> model = TextureClassifier().fit(tiles, ["brick"] * 3 + ["grass"] * 3)
    >>> model.predict([np.pad(grass()[-128:, :128], 2)]).tolist(), model.held_out_accuracy_
    (['grass'], 1.0)
    >>> model.assess([np.random.default_rng(0).random((128, 128))]).is_unfamiliar
    array([ True])
    """

    def __init__(
        self,
        features: Any = None,
        *,
        views: Sequence[AlteredView] | None = None,
        leave_out: Sequence[str] = KINDS,
        max_viewed: int = 500,
        block_weights: Mapping[str, float] | None = None,
        squeeze: float = 0.5,
        ridge: KernelRidgeClassifier | None = None,
        network: Any = None,
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
    ) -> None:
        self.features = features
        self.views = views
        self.leave_out = leave_out
        self.max_viewed = max_viewed
        self.block_weights = block_weights
        self.squeeze = squeeze
        self.ridge = ridge
        self.network = network
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    def set_params(self, **params: Any) -> Self:
        """Set parameters, also those of a default step, such as ``ridge__gamma``."""
        for name, step in _default_steps().items():
            is_nested = any(key.startswith(f"{name}__") for key in params)
            if is_nested and params.get(name, getattr(self, name)) is None:
                params[name] = step
        return super().set_params(**params)

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Learn from labelled images. Warn if held-out ones are labelled no better than by chance.

        Parameters
        ----------
        X : collection of images
            An array with one image per row, or a list of arrays, Pillow images or paths.
        y : array-like of shape (n_images,)
            Class labels, of two classes or more.
        groups : array-like of shape (n_images,), optional
            The physical sample, patient or plant that each image shows. The probabilities, the
            held-out accuracy, the cues and `offset_` then hold for new ones.
        sample_weight : array-like of shape (n_images,), optional
            How many times each image counts, as where labels conflict. A weight of 0 leaves it
            out. Classes need no weights, since rare ones are made up for.

        Returns
        -------
        self
        """
        self._check_params()
        features = _as_transformer(self._step("features"))
        preparation = Preparation.leaving_out(self.leave_out)
        network = NetworkFeatures._from_parameter(self.network)
        images = start_stream(X, self)
        y = _per_image("y", y, len(images))
        groups = np.arange(len(y)) if groups is None else _per_image("groups", groups, len(y))
        weights = check_weights(sample_weight, len(y))
        used = np.flatnonzero(weights)
        names, classes = encode_labels(y[used])
        images = images.take(used)
        self.declared_ = common_declaration(images, may_rescale=True)
        images = adapted(images, self.declared_)
        kept, places = own_order(images, classes)
        images = images.take(kept).but(is_settled=True)
        # An image that is listed twice counts once. Copies within a class are held out together.
        copies = find_copies(images)[places] * len(names) + classes
        groups = link(link(groups[used], copies)[kept])
        weights = np.bincount(places, weights[used]) / np.bincount(places)

        self.preparation_, for_training = preparation.fit_levels(images)
        surfaces = images.then(for_training)
        self.features_ = features
        self.network_ = network
        training = self._describe(surfaces, names, classes[kept], groups, weights)
        network_table = None if network is None else np.asarray(network.fit_transform(surfaces))
        _warn_near_chance(*self._learn(training, names, network_table))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the likeliest class of each image."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each image's probabilities, in the order of ``classes_``.

        Those of an unfamiliar image are flattened.
        """
        return self.assess(X).probabilities

    def score_samples(self, X: Any) -> np.ndarray:
        """Return how like the training images each image is. Under ``offset_`` it is unfamiliar."""
        return self.assess(X).familiarity

    def assess(self, X: Any) -> Bunch:
        """Return all that the classifier can say of some images, describing each only once.

        Parameters
        ----------
        X : collection of images

        Returns
        -------
        Bunch
            ``labels``, ``probabilities`` and ``familiarity``, as from `predict`, `predict_proba`
            and `score_samples`, and ``is_unfamiliar``.
        """
        check_is_fitted(self)
        images = adapted(start_stream(X, self), self.declared_)
        batches = (range(len(images))[batch] for batch in gen_batches(len(images), BATCH))
        answers = [self._answer(images.take(batch)) for batch in batches]
        return self._report(*map(np.concatenate, zip(*answers, strict=True)))

    @property
    def cues_(self) -> dict[tuple[Any, ...], str]:
        """The cue that tells each pair of classes apart, for the pairs that need one."""
        return {tuple(self.classes_[rule.pair].tolist()): rule.cue for rule in self.ensemble_.rules}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "grey_")

    @property
    def scaler_(self) -> BlockScaler:
        """The scaler of ``features_``."""
        return self.ensemble_.members[0].scaler

    @property
    def ridge_(self) -> KernelRidgeClassifier:
        """The ridge on ``features_``."""
        return self.ensemble_.members[0].ridge

    @property
    def leave_out_(self) -> tuple[str, ...]:
        """What is left out."""
        return self.preparation_.leave_out

    @property
    def offset_(self) -> float:
        """The `score_samples` under which an image is unfamiliar."""
        return self.ensemble_.familiarity.offset

    def _step(self, name: str) -> Any:
        step = getattr(self, name)
        return _default_steps()[name] if step is None else clone(step, safe=False)

    def _check_params(self) -> None:
        """Refuse bad parameters before any time is spent on images."""
        if not isinstance(self.ridge, KernelRidgeClassifier | None):
            raise ValueError(f"ridge must be a KernelRidgeClassifier or None, got {self.ridge!r}.")
        self._step("ridge")._check_params()
        check_integer("max_viewed", self.max_viewed, 1)
        views = () if self.views is None else self.views
        if not (is_sequence(views) and all(isinstance(view, AlteredView) for view in views)):
            raise ValueError(f"views must be a list of AlteredView, got {self.views!r}.")
        for view in views:
            view._check_params()

    def _describe(
        self,
        images: Stream,
        names: np.ndarray,
        classes: np.ndarray,
        groups: np.ndarray,
        weights: np.ndarray,
    ) -> Training:
        """Fit the features, and describe the images, their views and some noise."""
        features = self.features_
        views = recommended_views() if self.views is None else self.views
        viewed = sample_evenly(classes, max(self.max_viewed, len(names)))
        originals = features.fit_transform(images, names[classes])
        table = np.empty((len(classes) + len(views) * len(viewed), originals.shape[1]), np.float32)
        table[: len(classes)] = originals
        copies = table[len(classes) :].reshape(len(views), len(viewed), table.shape[1])
        for view, rows in zip(views, copies, strict=True):
            rows[:] = features.transform(view._queue(images.take(viewed)))

        levels: Any = self.preparation_.levels
        brightness = abs(levels.typical) or 1
        noise = noise_images(*images.take([0]).map(form_of)[0], brightness)
        noises = as_stream(noise).but(n_jobs=images.n_jobs, store=images.store)
        noise_table = np.asarray(features.transform(noises))
        readings = functools.cache(lambda: np.array(images.map(read_cues)))
        columns = table_columns(features)
        return Training(
            table, columns, classes, groups, weights, views, viewed, noise_table, readings
        )

    def _learn(
        self, training: Training, names: np.ndarray, network_table: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit all that follows the features. Return held-out images' classes and their guesses."""
        table, columns = training.table, training.columns
        own = Member(make_scaler(columns, self.block_weights, self.squeeze), self._step("ridge"), 1)
        plans = [(own, table, columns)]
        if network_table is not None:
            others = table_columns(self.network_)
            ridge = KernelRidgeClassifier(gamma=_NETWORK_GAMMA)
            network = Member(make_scaler(others, None, self.squeeze), ridge, _NETWORK_SHARE)
            plans = [
                (own._replace(share=1 - network.share), table, columns),
                (network, network_table, others),
            ]
        self.classes_ = names
        self.ensemble_, rows, guesses = fit_ensemble(training, names, plans)
        truths = training.classes[rows]
        hits = (
            np.average(guesses == truths, weights=training.weights[rows]) if len(rows) else np.nan
        )
        self.held_out_accuracy_ = float(hits)

        # Fit again for grey images, unless being grey is itself the mark of some class.
        is_color, is_hue = (
            np.array([one.role is role for one in columns]) for role in _COLOR_ROLES
        )
        self.color_columns_ = np.flatnonzero(is_color if is_color.any() else is_hue)
        self.grey_: Ensemble | None = None
        if np.bincount(training.classes, ~self._is_grey(table[: len(training.classes)])).all():
            colored = np.asarray(own.scaler.blocks)[is_color | is_hue].tolist()
            own.scaler.set_params(
                weights=dict(own.scaler.weights or {}) | dict.fromkeys(colored, 0)
            )
            self.grey_, *_ = fit_ensemble(training, names, [(own, table, columns)])
        return truths, guesses

    def _is_grey(self, table: np.ndarray) -> np.ndarray:
        return abs(table[:, self.color_columns_]).max(axis=1, initial=0) < _FAINT_COLOR

    def _report(self, probabilities: np.ndarray, scores: np.ndarray) -> Bunch:
        shortfalls = np.nan_to_num(self.offset_ - scores)
        return Bunch(
            labels=self.classes_[probabilities.argmax(axis=1)],
            probabilities=flatten(probabilities, shortfalls),
            familiarity=scores,
            is_unfamiliar=shortfalls > 0,
        )

    def _answer(self, images: Stream) -> tuple[np.ndarray, np.ndarray]:
        """Return the probabilities before any flattening, and the familiarities."""
        probabilities, scores = self._judge_images(images.then(self.preparation_))
        suspects, odds, ways = self.preparation_.offset_suspects(images)
        # The offset is unknown, so these are read in several ways. The likeliest reading wins.
        best = scores[suspects] - odds
        for way in ways:
            others, other_scores = self._judge_images(images.take(suspects).then(way))
            is_better = other_scores > best
            best = np.maximum(best, other_scores)
            probabilities[suspects[is_better]] = others[is_better]
            scores[suspects[is_better]] = other_scores[is_better]
        return probabilities, scores

    def _judge_images(self, surfaces: Stream) -> tuple[np.ndarray, np.ndarray]:
        steps = [self.features_] if self.network_ is None else [self.features_, self.network_]
        tables = [np.asarray(step.transform(surfaces), dtype=np.float64) for step in steps]
        return self._judge(tables, functools.cache(lambda: np.array(surfaces.map(read_cues))))

    def _judge(
        self, tables: list[np.ndarray], read: Callable[[], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Have each row answered by the fit with or without colour."""
        probabilities = np.empty((len(tables[0]), len(self.classes_)))
        scores = np.empty(len(probabilities))
        is_grey = self._is_grey(tables[0]) & (self.grey_ is not None)
        for ensemble, rows in (self.ensemble_, ~is_grey), (self.grey_, is_grey):
            if ensemble is not None and rows.any():
                probabilities[rows], own = ensemble.answer(tables, rows, read)
                scores[rows] = own + (self.offset_ - ensemble.familiarity.offset)
        return probabilities, scores


def _as_transformer(features: Any) -> Any:
    """Return one transformer for whatever ``features`` may be."""
    features = resolve_names(
        features._features() if isinstance(features, LocalFeatures) else features
    )
    if isinstance(features, list) and features:
        return make_union(*map(_as_transformer, features))
    if not hasattr(features, "get_feature_names_out"):
        raise ValueError(
            "features must be a transformer that names its output, such as TextureFeatures(), "
            f"got {features!r}."
        )
    return features


def _warn_near_chance(truths: np.ndarray, guesses: np.ndarray) -> None:
    """Warn if the classes' mean recall is hardly above chance, or is so one time in ten by luck."""
    counts = np.bincount(truths)
    if np.count_nonzero(counts) < 2:
        return
    recall = np.mean(np.bincount(truths, guesses == truths)[counts > 0] / counts[counts > 0])
    chance = 1 / np.count_nonzero(counts)
    error = chance * np.sqrt(chance * (1 - chance) * np.sum(1 / counts[counts > 0]))
    if recall < chance + max(1.28 * error, 0.1 * (1 - chance)):
        warnings.warn(
            f"Held-out training images are labelled right {recall:.0%} of the time, on average "
            f"over the classes, which is near the {chance:.0%} of chance. Check the labels, or add "
            "images: the classes may not differ in texture, direction, brightness or scale.",
            stacklevel=3,
        )


def _per_image(name: str, values: Any, n_images: int) -> np.ndarray:
    if values is None:
        raise ValueError("TextureClassifier requires y to be passed, but the target y is None.")
    if len(shape := np.asarray(values).shape) != 1 and shape[1:] != (1,):
        raise ValueError(f"{name} must have one value per image, got the shape {shape}.")
    check_present(name, values)
    values = column_or_1d(values, warn=True)
    assert_all_finite(values, input_name=name)
    if len(values) != n_images:
        raise ValueError(f"There are {n_images} images but {len(values)} values in {name}.")
    return values
