"""LBP variance: patterns weighted by their local contrast."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._operators.counting import LabelMap, skip_margin
from .._operators.filters import moments
from .._operators.jit import kernel, scratch
from .._operators.mappings import n_labels, to_labels
from .._operators.rings import RUN, flush, ring_for, rounding, sample_run, tie_floor
from ._neighborhoods import RingDescriptor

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
        _, deviation = moments(plane)
        gain = plane.dtype.type(
            _DEVIATION / max(deviation, _DEVIATION * float(np.finfo(plane.dtype).tiny))
        )
        for n_points, radius in self._neighborhoods_of(index):
            ring = ring_for(plane, n_points, radius)
            codes, variances = np.zeros(plane.shape, np.uint32), np.zeros(plane.shape, plane.dtype)
            _signs_and_variances(
                plane.ravel(),
                *ring[:3],
                rounding(plane.dtype),
                gain,
                codes.ravel(),
                variances.ravel(),
            )
            labels = skip_margin(to_labels(codes, self.mapping, n_points), plane, ring.margin)
            yield LabelMap(labels, n_labels(self.mapping, n_points), variances)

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
def _signs_and_variances(
    pixels: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    centre: np.uint64,
    relative_slack: np.floating,
    gain: np.floating,
    codes: np.ndarray,
    variances: np.ndarray,
) -> None:
    """Set the bits of `sign_codes`, and find the variance of each ring times ``gain``."""
    n_windows, zero = len(pixels) - 2 * np.int64(centre), np.float32(0)
    buffer, sums, squares = scratch(RUN, pixels), scratch(RUN, pixels), scratch(RUN, pixels)
    run, share = scratch(RUN, codes), np.float32(1 / len(offsets))
    for start in range(0, n_windows, RUN):
        differences, first = buffer[: n_windows - start], start + np.int64(centre)
        centres = pixels[first:]
        for point in range(len(offsets)):
            sample_run(pixels[start:], offsets, weights, point, centres, differences)
            bit = np.uint32(1 << point)
            for x in range(len(differences)):
                above = differences[x] >= tie_floor(centres[x], zero, relative_slack)
                run[x] |= bit if above else np.uint32(0)
            for x in range(len(differences)):
                scaled = gain * differences[x]
                sums[x] += scaled
                squares[x] += scaled * scaled
        for x in range(len(differences)):
            squares[x], sums[x] = share * max(squares[x] - share * sums[x] * sums[x], zero), 0
        flush(run, len(differences), codes[first:])
        flush(squares, len(differences), variances[first:])
