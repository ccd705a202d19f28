"""Varma and Zisserman's textons: typical MR8 responses, learnt class by class."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.utils import check_random_state, column_or_1d
from threadpoolctl import threadpool_limits

from .._checks import check_integer
from .._input.images import Picture
from .._operators.counting import LabelMap, histogram
from .._operators.filters import standardize
from .._operators.holes import skip_holes
from .._operators.kmeans import nearest_centers
from .._operators.statistics import Statistics
from .._prepare.wild_pixels import tame_picture
from .._running.stream import Stream
from ._base import Descriptor
from ._mr8 import RADIUS, mr8_responses

_HOLE_MARGIN = 12  # The longest filter's standard deviation.
_MAX_TEXTONS = 4096  # Per class.
_SAMPLES_PER_TEXTON = 500
_MAX_SAMPLES = 100_000


class MR8TextonHistogram(Descriptor):
    """The histogram of each pixel's nearest texton among MR8 filter responses (VZ-MR8).

    `fit` finds textons by k-means, for each class in ``y`` and each plane. It samples 500 pixels
    per texton, and at most 100,000 per class, so its memory does not grow with the number of
    images. The features are invariant to rotation, gain and offset.

    Pixels within 24 of the border are not counted, so an image needs 49 x 49. Missing data is
    filled from the nearest pixel, and pixels within 12 of it are not counted.

    Parameters
    ----------
    n_textons : int, default=10
        Textons per class, up to 4,096. Without ``y``, or with a continuous one, all images are one
        class.
    n_images : int, default=13
        How many random images of each class the textons come from, or all if there are fewer.
    random_state : int, RandomState or None, default=0
        Seeds the choice of images and pixels, and k-means.
    n_jobs : int, optional
        Threads to spread the images over; -1 for all cores.
    memory : str, path or ImageCache, optional
        A folder in which to cache each image's features.
    verbose : int, default=0
        Above 0, show a progress bar.

    Attributes
    ----------
    textons_ : ndarray of shape (n_planes, n_classes * n_textons, 8)
        The textons, class by class in sorted order.
    n_planes_in_ : int
        Planes per image seen in `fit`.

    References
    ----------
    M. Varma and A. Zisserman, "A statistical approach to texture classification from single
    images", International Journal of Computer Vision, 2005.
    https://doi.org/10.1007/s11263-005-4635-4

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from skltexture import MR8TextonHistogram
    >>> MR8TextonHistogram().fit_transform([brick(), grass()], ["brick", "grass"]).shape
    (2, 20)
    """

    _learns = True
    uses_statistics = True

    def __init__(
        self,
        n_textons: int = 10,
        *,
        n_images: int = 13,
        random_state: Any = 0,
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_textons = n_textons
        self.n_images = n_images
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    def label_maps(
        self, plane: np.ndarray, index: int, statistics: Statistics | None = None
    ) -> Iterator[LabelMap]:
        """Label a plane with its nearest textons. Ties go to the first."""
        statistics = statistics or Statistics()
        responses = mr8_responses(statistics.standardize(plane))
        textons = self.textons_[index]
        nearest = nearest_centers(responses.reshape(8, -1), textons)[0].reshape(responses.shape[1:])
        labels = np.full(plane.shape, -1, np.int32)
        labels[RADIUS:-RADIUS, RADIUS:-RADIUS] = nearest
        yield LabelMap(skip_holes(labels, plane, _HOLE_MARGIN), len(textons))

    def reach(self) -> int:
        """Return the radius of the filters."""
        return RADIUS

    def bin_names(self, index: int) -> list[str]:
        """Name a plane's features by their texton."""
        return [f"mr8_texton{label}" for label in range(self.textons_.shape[1])]

    def _check_params(self) -> None:
        check_integer("n_textons", self.n_textons, 1, _MAX_TEXTONS)
        check_integer("n_images", self.n_images, 1)

    def _min_size(self) -> int:
        return 2 * RADIUS + 1

    def _learn(self, images: Stream, y: Any) -> None:
        is_continuous = np.asarray(y).dtype.kind == "f" and np.mod(y, 1).any()
        y = np.zeros(len(images)) if y is None or is_continuous else column_or_1d(y)
        if len(y) != len(images):
            raise ValueError(f"y has {len(y)} labels for {len(images)} images. Pass one each.")
        random = check_random_state(self.random_state)
        n_samples = min(_SAMPLES_PER_TEXTON * int(self.n_textons), _MAX_SAMPLES)
        textons = []
        for label in np.unique(y):
            chosen = random.permutation(np.flatnonzero(y == label))[: min(self.n_images, n_samples)]
            seed = random.randint(2**31 - 1)
            sample = functools.partial(self._sample, -(-n_samples // len(chosen)), seed)
            samples = np.concatenate(images.take(chosen).map(sample), axis=1)
            textons.append([_cluster(plane, int(self.n_textons), seed) for plane in samples])
        self.textons_ = np.concatenate(textons, axis=1, dtype=np.float32)

    def _sample(self, n_samples: int, seed: int, picture: Picture) -> np.ndarray:
        """Return the responses at random counted pixels, of shape (n_planes, n_samples, 8)."""
        self._check_picture(picture)
        samples = []
        for plane in tame_picture(picture).planes:
            skipped = skip_holes(np.zeros(plane.shape, np.int32), plane, _HOLE_MARGIN)
            skipped = skipped[RADIUS:-RADIUS, RADIUS:-RADIUS]
            histogram(LabelMap(skipped, 1))  # Refuses a plane with nothing left to count.
            chosen = np.random.default_rng(seed).choice(np.flatnonzero(skipped == 0), n_samples)
            samples.append(mr8_responses(standardize(plane)).reshape(8, -1).T[chosen])
        return np.array(samples)


def _cluster(samples: np.ndarray, n_textons: int, seed: int) -> np.ndarray:
    """Run k-means, unless there are too few distinct samples: then those are repeated."""
    distinct = np.sort(np.unique(samples.sum(axis=1).round(4), return_index=True)[1])
    if len(distinct) <= n_textons:
        return np.resize(samples[distinct], (n_textons, 8))
    with threadpool_limits(1):  # Its sums depend on the number of threads.
        return KMeans(n_textons, n_init=1, random_state=seed).fit(samples).cluster_centers_
