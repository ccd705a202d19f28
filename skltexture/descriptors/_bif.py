"""Basic image features: the kind of local symmetry that is strongest, at several scales."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._operators.counting import LabelMap
from .._operators.filters import TIE, check_sigmas, gaussian_derivatives
from .._operators.holes import skip_holes
from .._operators.jet import invariants
from .._operators.jit import kernel
from .._operators.statistics import Statistics
from ._base import Descriptor

_CLASSES = ("slope", "darkblob", "lightblob", "darkline", "lightline", "saddle")
_ROOT_HALF = np.float32(math.sqrt(0.5))


class BIFHistogram(Descriptor):
    """The histogram of columns of basic image features (BIF).

    At each scale a pixel is a slope, a dark or light blob, a dark or light line, or a saddle. Its
    column is those classes at all scales. As in the paper's texture experiments there is no class
    for flat areas: they count as slopes. The features are invariant to rotation, mirroring, gain
    and offset.

    Edge pixels are repeated past the border, and into missing data. Pixels within the largest
    sigma of missing data are not counted.

    Parameters
    ----------
    sigmas : list of float, default=(1, 2, 4, 8)
        Up to 6 standard deviations, in pixels, from 0.5 to 64. There are ``6**len(sigmas)`` bins.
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
    M. Crosier and L. Griffin, "Using basic image features for texture classification",
    International Journal of Computer Vision, 2010.
    https://doi.org/10.1007/s11263-009-0315-0

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from skltexture import BIFHistogram
    >>> BIFHistogram().fit_transform([brick(), grass()]).shape
    (2, 1296)
    """

    uses_statistics = True

    def __init__(
        self,
        sigmas: Sequence[float] = (1, 2, 4, 8),
        *,
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
    ) -> None:
        self.sigmas = sigmas
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    def label_maps(
        self, plane: np.ndarray, index: int, statistics: Statistics | None = None
    ) -> Iterator[LabelMap]:
        """Label a plane with its columns. The first scale varies fastest."""
        statistics = statistics or Statistics()
        standard = statistics.standardize(plane)
        labels = np.zeros(plane.shape, np.int32)
        derivatives = None
        for sigma in reversed(self.sigmas):
            derivatives = gaussian_derivatives(standard, float(sigma), 5, out=derivatives)
            _append_class(labels.ravel(), derivatives.reshape(5, -1))
        skip_holes(labels, plane, math.ceil(max(self.sigmas)))
        yield LabelMap(labels, len(_CLASSES) ** len(self.sigmas))

    def reach(self) -> int:
        """Return the radius of the widest filter."""
        return math.ceil(5 * max(self.sigmas))

    def bin_names(self, index: int) -> list[str]:
        """Name a plane's features by their class at each scale."""
        names = ["bif"]
        for _ in self.sigmas:
            names = [f"{name}_{kind}" for kind in _CLASSES for name in names]
        return names

    def _check_params(self) -> None:
        check_sigmas(self.sigmas, 1, 6)

    def _min_size(self) -> int:
        return 3


@kernel
def _append_class(labels: np.ndarray, jet: np.ndarray) -> None:
    for at in range(len(labels)):
        slope, laplacian, saddle, _ = invariants(jet, np.uint64(at))
        dark_line: Any = _ROOT_HALF * (saddle + laplacian)
        light_line: Any = _ROOT_HALF * (saddle - laplacian)
        winner = 0
        best = slope + slope
        for kind, score in enumerate((laplacian, -laplacian, dark_line, light_line, saddle), 1):
            wins = score > best + TIE
            winner = kind if wins else winner
            best = score if wins else best
        labels[at] = 6 * labels[at] + winner
