"""LBP variance: patterns weighted by their local contrast."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._jit import kernel
from ._counting import LabelMap
from ._filters import standardize
from ._lbp import lbp_labels
from ._mappings import n_labels
from ._neighborhoods import RingDescriptor
from ._ring import RUN, ring_for, sample_run

_DEVIATION = 20  # The paper rescales every image to this standard deviation.


class LBPVHistogram(RingDescriptor):
    """Histograms of local binary patterns, in which each pixel adds its ring's variance (LBPV).

    The image is rescaled to a standard deviation of 20, and the sums are divided by the number
    of pixels counted. They do not add up to 1: their total is the mean local variance. The
    features are invariant to gain and offset and, with "riu2" or "ri", to rotation. Pixels within
    ``ceil(R)`` of the border or of missing data are not counted.

    Parameters
    ----------
    neighborhoods : list of (P, R), or one such list per plane, default=((8, 1),)
        P points, up to 32, on a circle of radius R.
    mapping : {"riu2", "u2", "ri", "raw"}, default="riu2"
        Which patterns share a bin, as in `VarianceLBPHistogram`.
    n_jobs : int, optional
        Threads to spread the images over; -1 for all cores.
    memory : str, path or ImageCache, optional
        A folder in which to cache each image's features.
    verbose : int, default=0
        Above 0, show a progress bar.

    Attributes
    ----------
    n_planes_in_ : int
        Planes per image seen in `fit`.

    References
    ----------
    Z. Guo, L. Zhang and D. Zhang, "Rotation invariant texture classification using LBP variance
    (LBPV) with global matching", Pattern Recognition, 2010.

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from skltexture import LBPVHistogram
    >>> LBPVHistogram().fit_transform([brick(), grass()]).shape
    (2, 10)
    """

    def __init__(
        self,
        neighborhoods: Sequence[Any] = ((8, 1),),
        *,
        mapping: str = "riu2",
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
    ) -> None:
        self.neighborhoods = neighborhoods
        self.mapping = mapping
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    def label_maps(self, plane: np.ndarray, index: int) -> Iterator[LabelMap]:
        """Label and weight a plane once for each neighbourhood."""
        standard = standardize(plane)
        for n_points, radius in self._neighborhoods_of(index):
            variances = np.zeros_like(standard)
            _variances(
                standard.ravel(), *ring_for(standard, n_points, radius)[:3], variances.ravel()
            )
            yield lbp_labels(plane, n_points, radius, self.mapping)._replace(weights=variances)

    def bin_names(self, index: int) -> list[str]:
        """Name a plane's features by P, R and bin."""
        return [
            f"lbpv_P{n_points}_R{radius:g}_bin{label}"
            for n_points, radius in self._neighborhoods_of(index)
            for label in range(n_labels(self.mapping, n_points))
        ]

    def _check_params(self) -> None:
        self._check_neighborhoods(self.mapping)


@kernel
def _variances(
    pixels: np.ndarray, offsets: np.ndarray, weights: np.ndarray, centre: np.uint64, out: np.ndarray
) -> None:
    n_windows = len(pixels) - 2 * np.int64(centre)
    buffer, sums = np.empty(RUN, np.float32), np.empty(RUN, np.float32)
    share, gain = np.float32(1 / len(offsets)), np.float32(_DEVIATION**2 / len(offsets))
    for start in range(0, n_windows, RUN):
        differences, first = buffer[: n_windows - start], start + np.int64(centre)
        squares = out[first:]
        sums.fill(0)
        for point in range(len(offsets)):
            sample_run(pixels[start:], offsets, weights, point, pixels[first:], differences)
            for x in range(len(differences)):
                sums[x] += differences[x]
                squares[x] += differences[x] * differences[x]
        for x in range(len(differences)):
            squares[x] = gain * max(squares[x] - share * sums[x] * sums[x], np.float32(0))
