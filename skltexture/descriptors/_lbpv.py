"""LBP variance: patterns weighted by their local contrast."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._operators.counting import LabelMap, skip_margin
from .._operators.mappings import n_labels, to_labels
from .._operators.rings import ring_for, signs_and_spreads
from .._operators.statistics import Statistics
from ._neighborhoods import RingDescriptor

_DEVIATION = 20  # The paper rescales every image to this standard deviation.
# By the bytes in a float: a smaller deviation would make the gain overflow.
_SMALLEST = {size: _DEVIATION * float(np.finfo(f"f{size}").tiny) for size in (4, 8)}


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

    uses_statistics = True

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

    def label_maps(
        self, plane: np.ndarray, index: int, statistics: Statistics | None = None
    ) -> Iterator[LabelMap]:
        """Label and weight a plane once for each neighbourhood."""
        statistics = statistics or Statistics()
        _, deviation = statistics.moments(plane)
        gain = plane.dtype.type(_DEVIATION / max(deviation, _SMALLEST[plane.itemsize]))
        for n_points, radius in self._neighborhoods_of(index):
            ring = ring_for(plane, n_points, radius)
            codes, variances = signs_and_spreads(plane, ring, gain)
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
