"""Dominant local binary patterns: the frequencies of the commonest patterns, whichever they are."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._checks import check_real
from .._input.images import Picture
from .._operators.counting import LabelMap, histogram, skip_margin
from .._operators.mappings import to_smallest_rotation
from .._operators.rings import lbp_labels, ring_for, ring_margin, sign_codes
from .._running.stream import Stream
from ._base import along_last_axis
from ._neighborhoods import RingDescriptor

_MAX_POINTS_FOR_TABLE = 16
_N_SHARED_LABELS = 4093  # A prime, so that the remainders of common patterns differ.


class DominantLBPHistogram(RingDescriptor):
    """The frequencies of an image's commonest rotation-invariant patterns, in descending order.

    `fit` learns how many to keep: the mean number that it takes to cover ``coverage`` of a
    training image. The features are invariant to rotation, gain and offset. Pixels within
    ``ceil(R)`` of the border or of missing data are not counted.

    Parameters
    ----------
    neighborhoods : list of (P, R), or one such list per plane, default=((16, 2),)
        P points, up to 32, on a circle of radius R.
    coverage : float, default=0.8
        The share of the pixels that the dominant patterns account for.
    n_jobs : int, optional
        Threads to spread the images over; -1 for all cores.
    memory : str, path or ImageCache, optional
        A folder in which to cache each image's features.
    verbose : int, default=0
        Above 0, show a progress bar.

    Attributes
    ----------
    n_patterns_ : list of list of int
        How many frequencies are kept, by plane and neighbourhood.
    n_planes_in_ : int
        Planes per image seen in `fit`.

    References
    ----------
    S. Liao, M. Law and A. Chung, "Dominant local binary patterns for texture classification",
    IEEE Transactions on Image Processing, 2009.

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from skltexture import DominantLBPHistogram
    >>> DominantLBPHistogram([(8, 1)]).fit([brick(), grass()]).n_patterns_
    [[8]]
    """

    _learns = True

    def __init__(
        self,
        neighborhoods: Sequence[Any] = ((16, 2),),
        *,
        coverage: float = 0.8,
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
    ) -> None:
        self.neighborhoods = neighborhoods
        self.coverage = coverage
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    def label_maps(self, plane: np.ndarray, index: int) -> Iterator[LabelMap]:
        """Label a plane by its patterns' smallest rotations, once for each neighbourhood.

        Past P = 16 there are too many patterns to give each a label, so some share one.
        """
        for n_points, radius in self._neighborhoods_of(index):
            if n_points <= _MAX_POINTS_FOR_TABLE:
                yield lbp_labels(plane, n_points, radius, "ri")
                continue
            labels = (_patterns(plane, n_points, radius) % _N_SHARED_LABELS).view(np.int32)
            yield LabelMap(skip_margin(labels, plane, ring_margin(radius)), _N_SHARED_LABELS)

    @along_last_axis
    def summarize(self, histogram: np.ndarray) -> np.ndarray:
        """Sort a histogram, and so forget which pattern is which."""
        return np.sort(histogram)[..., ::-1]

    def bin_names(self, index: int) -> list[str]:
        """Name a plane's features by P, R and rank."""
        kept = zip(self._neighborhoods_of(index), self.n_patterns_[index], strict=True)
        return [
            f"dlbp_P{n_points}_R{radius:g}_rank{rank}"
            for (n_points, radius), n_patterns in kept
            for rank in range(n_patterns)
        ]

    def _check_params(self) -> None:
        self._check_neighborhoods()
        check_real("coverage", self.coverage, 0, 1, above=True)

    def _histograms(self, picture: Picture) -> Iterator[np.ndarray]:
        """Yield whole planes' histograms, in which no two patterns share a bin."""
        for index, plane in enumerate(picture.planes):
            for n_points, radius in self._neighborhoods_of(index):
                if n_points <= _MAX_POINTS_FOR_TABLE:
                    yield histogram(lbp_labels(plane, n_points, radius, "ri"))
                    continue
                present, labels = np.unique(_patterns(plane, n_points, radius), return_inverse=True)
                labels = skip_margin(labels.astype(np.int32), plane, ring_margin(radius))
                yield histogram(LabelMap(labels, len(present)))

    def _count_dominant(self, picture: Picture) -> list[int]:
        self._check_picture(picture)
        enough = self.coverage - 1e-9  # A sum of frequencies can fall short by a rounding error.
        ranked = map(self.summarize, self._histograms(picture))
        return [int((frequencies.cumsum() < enough).sum()) + 1 for frequencies in ranked]

    def _learn(self, images: Stream, y: Any) -> None:
        means = iter(np.mean(images.map(self._count_dominant), axis=0))
        self.n_patterns_ = [
            [math.ceil(next(means)) for _ in self._neighborhoods_of(index)]
            for index in range(self.n_planes_in_)
        ]

    def _summarize_map(self, position: int, pooled: np.ndarray) -> np.ndarray:
        length = [length for lengths in self.n_patterns_ for length in lengths][position]
        frequencies = super()._summarize_map(position, pooled)[..., :length]
        features = np.zeros((*pooled.shape[:-1], length))
        features[..., : frequencies.shape[-1]] = frequencies
        return features

    def _transform_picture(self, picture: Picture) -> np.ndarray:
        histograms = enumerate(self._histograms(picture))
        return np.concatenate([self._summarize_map(at, one) for at, one in histograms])


def _patterns(plane: np.ndarray, n_points: int, radius: float) -> np.ndarray:
    """Return the smallest rotation of each pixel's code, as uint32."""
    codes = sign_codes(plane, ring_for(plane, n_points, radius))
    to_smallest_rotation(codes.ravel(), n_points)
    return codes
