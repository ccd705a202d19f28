"""The estimator that finds defects from good images alone."""

import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from scipy import ndimage
from sklearn.base import OutlierMixin
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from .._base import ImageEstimator
from .._checks import check_flag, check_real
from .._input.images import Picture
from .._operators.copies import find_copies, link
from .._operators.holes import bounding_box
from .._operators.lattices import lattice_shape
from .._operators.sampling import spread
from .._operators.tiling import crop
from .._prepare.adapting import adapt, adapted, common_declaration
from .._prepare.preparation import Preparation
from .._prepare.surface import share_left_out
from .._running.cache import Store
from .._running.order import own_order
from .._running.stream import Stream, as_stream, gather_images, start_stream
from ..descriptors import DefectFeatures
from ._cues import gather_evidence
from ._learning import learn
from ._results import Scores
from ._sources import STEP, Sources
from ._threshold import find_suspects, prediction_bound
from ._views import View, views_of

_FIXTURES = "frames", "lines", "pixels", "marks"
_IMAGES_LEARNT = 32  # Further images only set the threshold.
_FEWEST_IMAGES = 4


class DefectDetector(OutlierMixin, ImageEstimator):
    """Find defects in images of a surface, after seeing only a few good ones.

    Every pixel gets a score for how unlike the good images its surroundings are, in texture, fine
    lines, tone and color. An image's score is that of its worst pixel. A frame that is blank, far
    out of focus, or of another material or color is flagged as a whole.

    Parameters
    ----------
    features : descriptor, str, Pipeline, list or LocalFeatures, default=DefectFeatures()
        What `LocalFeatures` takes, to describe texture by. Windows have 16 pixels, unless it is a
        `LocalFeatures`. The default checks tone, color and the whole frame in any case.
    false_alarm_rate : float, default=0.05
        The share of good images that may be flagged, up to 0.4.
    network : bool, str, path or NetworkFeatures, optional
        True, a timm model's name or a folder of weights adds a pretrained network's distance to
        the nearest good patch. It needs the ``network`` extra, and takes some 60 times as long.
    random_state : int, RandomState or None, default=0
        Seeds the projection of ``features`` that have over 64 dimensions. Nothing else is random.
    n_jobs : int, optional
        Threads to spread the images over; -1 for all cores.
    memory : str, path or ImageCache, optional
        A folder in which to cache each image's features.
    verbose : int, default=0
        Above 0, show a progress bar.

    Attributes
    ----------
    threshold_ : float
        The score above which a pixel, a region or an image is a defect.
    offset_ : float
        ``-threshold_``, as in scikit-learn's outlier detectors.
    training_scores_ : ndarray of shape (n_images,)
        Each training image's score, by a model that left it and its copies out. Higher is worse.
    suspects_ : ndarray of int
        The training images that scored far above the others, and were not learnt from.
    declared_ : named tuple
        The ``pixel_size`` and the ``channels`` of the good files, which others are brought to.
    preparation_, sources_, model_ : named tuple
        The frames and marks that good images have too, the fitted `LocalFeatures`, and what was
        learnt of their features.

    Examples
    --------
    >>> from skltexture import DefectDetector
    >>> from skltexture.datasets import add_flaw, make_texture
    >>> good = [make_texture("weave", random_state=seed) for seed in range(9)]
    >>> flawed, mask = add_flaw(good[8], "scratch", random_state=0)
    >>> DefectDetector().fit(good[:8]).predict([good[8], flawed])
    array([ 1, -1])
    """

    def __init__(
        self,
        features: Any = None,
        *,
        false_alarm_rate: float = 0.05,
        network: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
    ) -> None:
        self.features = features
        self.false_alarm_rate = false_alarm_rate
        self.network = network
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from good images, and set the threshold.

        Parameters
        ----------
        X : collection of images
            An array with one image per row, or a list of arrays, Pillow images or paths.
        y : ignored

        Returns
        -------
        self
        """
        check_real("false_alarm_rate", self.false_alarm_rate, high=0.4, above=True)
        images = start_stream(X, self)
        self.declared_ = common_declaration(images, may_rescale=True)
        images = adapted(images, self.declared_)
        kept, places = own_order(images)
        images = images.take(kept).but(is_settled=True)
        copies = find_copies(images)
        if (count := copies.max() + 1) < _FEWEST_IMAGES:
            warnings.warn(
                f"{count} good image(s), not counting copies, cannot show how much good images "
                "vary, so false alarms may be far from false_alarm_rate. Pass at least "
                f"{_FEWEST_IMAGES}, and 8 if you can.",
                stacklevel=2,
            )
        if len(images) == 1:
            quarters = images.map(_quarters)[0]
            scores = self._learn(quarters, np.arange(len(quarters))).max(keepdims=True)
            is_suspect = np.zeros(1, bool)
        else:
            # If all are copies of one, only the images themselves can be held out.
            copies = copies if count > 1 else np.arange(len(images))
            scores, is_suspect = self._learn_without_suspects(images, copies)
        self.training_scores_ = scores[places]
        self.suspects_ = np.flatnonzero(is_suspect[places])
        return self

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit, and return 1 or -1 for each of those images, by a model that left it out."""
        return np.where(self.fit(X).training_scores_ > self.threshold_, -1, 1)

    def predict(self, X: Any) -> np.ndarray:
        """Return 1 for each good image, and -1 for each that has a defect."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def score_samples(self, X: Any) -> np.ndarray:
        """Return minus each image's score, so that higher is more normal."""
        return -np.array(self._on_scores(X, _worst_score))

    def decision_function(self, X: Any) -> np.ndarray:
        """Return how far each image's score is below the threshold. Negative is a defect."""
        return self.score_samples(X) - self.offset_

    def defect_maps(self, X: Any) -> np.ndarray | list[np.ndarray]:
        """Score every pixel. Higher is worse, and above `threshold_` is a defect.

        Returns
        -------
        ndarray of shape (n_images, H, W), or a list if the sizes differ
            float32, with NaN where an image has no data.
        """
        return gather_images([one.pixel_map() for one in self._on_scores(X, _unchanged)])

    def regions(self, X: Any, *, min_area: float = 0) -> list[list[Bunch]]:
        """List each image's defects of at least ``min_area`` pixels, the worst first.

        Returns
        -------
        list of list of Bunch
            ``box`` is (top, left, bottom, right), as the bounds of slices. ``area`` is in pixels,
            and ``score`` is that of the worst pixel.
        """
        return [result.regions for result in self.inspect(X, min_area=min_area)]

    def inspect(self, X: Any, *, min_area: float = 0, maps: bool = False) -> list[Bunch]:
        """Return all that is known of each image, from one pass.

        Parameters
        ----------
        X : collection of images
        min_area : float, default=0
            Regions of fewer pixels are ignored, and do not make an image bad.
        maps : bool, default=False
            Whether to return the maps of `defect_maps` too.

        Returns
        -------
        list of Bunch
            ``is_good``; ``score``, which is higher for a worse image; ``regions``; ``map`` or None;
            ``left_out``, the share of the pixels that was not inspected, as a frame or a mark; and
            ``reason``. That is None unless the whole frame is wrong, and then "blank", "too dark",
            "out of focus", "wrong material" or "wrong color".
        """
        check_real("min_area", min_area)
        check_flag("maps", maps)
        results = self._on_scores(X, functools.partial(self._inspect, min_area, maps))
        for result in results if maps else []:
            result.map = result.map.pixel_map()  # Only now, when the image has been freed.
        return results

    @property
    def offset_(self) -> float:
        """Minus the threshold."""
        return -self.threshold_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "threshold_")

    def _learn_without_suspects(self, images: Stream, copies: np.ndarray) -> tuple[Any, Any]:
        """Fit to the images that seem good. Return all scores, and which images do not."""
        scores = self._learn(images, copies)
        is_suspect = find_suspects(_of_sets(scores, copies))[copies]
        if is_suspect.any():
            good = np.flatnonzero(~is_suspect)
            scores[good] = self._learn(images.take(good), link(copies[good]))
            scores[is_suspect] = -self.score_samples(images.take(np.flatnonzero(is_suspect)))
            self._set_threshold(_of_sets(scores, copies))
        return scores, is_suspect

    def _learn(self, images: Stream, copies: np.ndarray) -> np.ndarray:
        """Fit to these images, and return their held-out scores. ``copies`` counts from 0."""
        chosen = spread(len(images), _IMAGES_LEARNT)
        good = images.take(chosen)
        self.sources_ = Sources.fit(good, self.features, self.network, self.random_state)
        self.preparation_ = Preparation(_FIXTURES).fit_places(good)
        describe = functools.partial(self._views, images.store)
        self.model_, peaks, excess = learn(good, copies[chosen], describe, self.sources_)
        self._set_threshold(_of_sets(peaks, copies[chosen]))
        scores = np.zeros(len(images))
        scores[chosen] = np.maximum(peaks, self._frame_score(excess))
        if len(others := np.flatnonzero(~np.isin(copies, copies[chosen]))):
            scores[others] = -self.score_samples(images.take(others))
            self._set_threshold(_of_sets(scores, copies))
        return _of_sets(scores, copies)[copies]

    def _set_threshold(self, scores: np.ndarray) -> None:
        self.threshold_, deviation = prediction_bound(scores, self.false_alarm_rate)
        # Peaks follow Gumbel's law, in which the log area shifts them by 0.78 of their deviation.
        self.model_ = self.model_._replace(growth=0.78 * min(float(deviation), 0.15))

    def _frame_score(self, excess: Any) -> Any:
        """Score a frame by its distance in limits. Within the limit, it adds nothing."""
        return np.where(excess > 1, 5 * self.threshold_ * excess, 0)

    def _views(self, store: Store | None, picture: Picture) -> Iterator[View]:
        return views_of(self.preparation_.apply(picture), self.sources_, store)

    def _on_scores(self, X: Any, function: Callable[[Scores], Any]) -> list[Any]:
        check_is_fitted(self)
        images = start_stream(X, self)
        return images.map(functools.partial(self._score, function, images.store))

    def _score(self, finish: Callable[[Scores], Any], store: Store | None, picture: Picture) -> Any:
        model = self.model_
        own_shape = picture.planes.shape[1:]
        picture = adapt(picture, self.declared_)
        grid = np.zeros(lattice_shape(picture.planes.shape[1:], STEP), np.float32)
        faults = []
        n_cells = 0
        surface = self.preparation_.apply(picture)
        for view in views_of(surface, self.sources_, store):
            has_data = view.has_data[view.inner]
            n_cells += int(has_data.sum())
            evidence = gather_evidence(view, model.cells)
            grid[view.cells] = model.scales.fuse(view, evidence) * has_data
            excess = model.frames.distances(view.signature) / model.limits
            faults.append((view.cells, has_data, excess, view.signature))
        # A larger image than any good one has more chances of a high peak.
        grid /= max(n_cells / model.n_cells, 1) ** model.growth
        reasons = []
        for cells, has_data, excess, signature in faults:
            if excess.max() > 1:
                grid[cells] = np.maximum(grid[cells], has_data * self._frame_score(excess.max()))
                reasons.append(model.frames.name_fault(signature, excess))
        is_whole = len(reasons) == len(faults)
        reason = max(reasons, key=reasons.count) if is_whole else None
        scores = Scores.of(picture, grid)
        left_out = share_left_out(picture, surface)
        return finish(scores._replace(own_shape=own_shape, reason=reason, left_out=left_out))

    def _inspect(self, min_area: float, maps: bool, scores: Scores) -> Bunch:
        regions = scores.regions(self.threshold_, 0 if scores.reason else min_area)
        return Bunch(
            is_good=not regions,
            score=_worst_score(scores),
            reason=scores.reason,
            left_out=scores.left_out,
            regions=regions,
            map=scores if maps else None,
        )


def _of_sets(scores: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Return the highest score of each set of copies, which counts as one image."""
    return ndimage.maximum(scores, copies, np.unique(copies))


def _worst_score(scores: Scores) -> float:
    return float(scores.grid.max())


def _unchanged(scores: Scores) -> Scores:
    return scores


def _quarters(picture: Picture) -> Stream:
    """Cut a lone image into parts, so that each can be scored by a model of the others."""
    picture = crop(picture, bounding_box(~np.isnan(picture.planes[0])))
    picture.require_size(2 * DefectFeatures()._min_size())
    rows, columns = (
        [slice(0, length // 2), slice(length // 2, length)] for length in picture.planes.shape[1:]
    )
    parts = [crop(picture, (down, across)) for down in rows for across in columns]
    return as_stream([part for part in parts if not np.isnan(part.planes).all()])
