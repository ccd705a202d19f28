"""LETRIST: quantised invariants of Gaussian derivatives, joined across scales."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._operators.counting import LabelMap
from .._operators.filters import TIE, check_sigmas, counted_mean, gaussian_derivatives
from .._operators.holes import skip_holes
from .._operators.jet import invariants
from .._operators.jit import kernel
from .._operators.statistics import Statistics
from ._base import Descriptor

# The paper cuts two arctangents into equal parts. Comparing with the cuts' tangents is the same.
_SHAPE_CUT = np.float32(math.tan(math.pi / 6))
_RATIO_CUTS = tuple(np.float32(math.tan(cut * math.pi / 10)) for cut in range(1, 5))
_RUN = 1024  # Pixels at a time, so that they stay in the first-level cache.


class LETRISTHistogram(Descriptor):
    """Histograms of the gradient, curvature and shape of the image at three scales.

    At each scale a pixel has a shape index S (3 levels), a ratio R of curvature to gradient
    (5 levels), and bits G and D for a gradient and a curvature above twice their means. S, G and
    D are counted jointly for each pair of adjacent scales (144 bins each), and R for all three
    (125 bins). The features are invariant to rotation, mirroring, gain and offset.

    Edge pixels are repeated past the border, and into missing data. Pixels within the largest
    sigma of missing data are not counted.

    Parameters
    ----------
    sigmas : three floats, default=(1, 2, 4)
        The Gaussians' standard deviations, in pixels, from 0.5 to 64.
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
    T. Song, H. Li, F. Meng, Q. Wu and J. Cai, "LETRIST: locally encoded transform feature
    histogram for rotation-invariant texture classification", IEEE Transactions on Circuits and
    Systems for Video Technology, 2018.

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from skltexture import LETRISTHistogram
    >>> LETRISTHistogram().fit_transform([brick(), grass()]).shape
    (2, 413)
    """

    uses_statistics = True

    def __init__(
        self,
        sigmas: Sequence[float] = (1, 2, 4),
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
        """Label a plane for the two pairs of scales, then for the three ratios."""
        statistics = statistics or Statistics()
        standard = statistics.standardize(plane)
        ratios = skip_holes(np.zeros(plane.shape, np.int32), plane, math.ceil(max(self.sigmas)))
        derivatives = None
        scales = []
        for sigma in map(float, self.sigmas):
            derivatives = gaussian_derivatives(standard, sigma, 3, zero_sum=False, out=derivatives)
            jet = derivatives.reshape(5, -1)
            scales.append(_encode(jet, ratios.ravel(), statistics, f"means{sigma}"))
        del standard, derivatives, jet  # The label maps can then reuse their memory.
        for finer, coarser in itertools.pairwise(scales):
            labels = np.empty_like(ratios)
            _join_scales(finer, coarser, ratios.ravel(), labels.ravel())
            yield LabelMap(labels, 144)
        yield LabelMap(ratios, 125)

    def reach(self) -> int:
        """Return the radius of the widest filter."""
        return math.ceil(3 * max(self.sigmas))

    def bin_names(self, index: int) -> list[str]:
        """Name a plane's features by each code's value at each scale."""
        pairs = [
            "letrist_scales{}_G{}{}_D{}{}_S{}{}".format(pair, *codes)
            for pair in ("01", "12")
            for codes in np.ndindex(2, 2, 2, 2, 3, 3)
        ]
        return pairs + ["letrist_R{}{}{}".format(*codes) for codes in np.ndindex(5, 5, 5)]

    def _check_params(self) -> None:
        check_sigmas(self.sigmas, 3, 3)

    def _min_size(self) -> int:
        return 3


def _encode(jet: np.ndarray, ratios: np.ndarray, statistics: Statistics, name: str) -> np.ndarray:
    """Return one scale's S + 4 D + 8 G, and append its R to the counted pixels' ``ratios``."""
    _overwrite_with_invariants(jet)
    gradient, laplacian, curvature = jet[:3]
    means = statistics.get(name, lambda: [counted_mean(one, ratios) for one in jet[:3:2]])
    strong_gradient, strong_curvature = (np.float32(2 * mean + TIE) for mean in means)
    codes = np.empty(len(ratios), np.uint8)
    _quantize(gradient, laplacian, curvature, strong_gradient, strong_curvature, codes, ratios)
    return codes


@kernel
def _overwrite_with_invariants(jet: np.ndarray) -> None:
    """Put g, Lxx + Lyy and d in the first three rows. Fresh memory would cost more than this."""
    run = np.empty((3, _RUN), np.float32)
    for start in range(0, jet.shape[1], _RUN):
        length = min(_RUN, jet.shape[1] - start)
        for x in range(length):
            run[0, x], run[1, x], run[2, x], _ = invariants(jet, np.uint64(start + x))
        for row in range(3):
            target = jet[row, start:]
            for x in range(length):
                target[x] = run[row, x]


@kernel
def _quantize(
    gradient: np.ndarray,
    laplacian: np.ndarray,
    curvature: np.ndarray,
    strong_gradient: np.float32,
    strong_curvature: np.float32,
    codes: np.ndarray,
    ratios: np.ndarray,
) -> None:
    for at in range(len(codes)):
        bend, cut = laplacian[at] - TIE, _SHAPE_CUT * curvature[at]
        strong = 4 * (curvature[at] > strong_curvature) + 8 * (gradient[at] > strong_gradient)
        codes[at] = (bend > -cut) + (bend > cut) + strong
    for at in range(len(codes)):
        ratio = 5 * ratios[at]
        for tangent in _RATIO_CUTS:
            ratio += curvature[at] - TIE > tangent * gradient[at]
        ratios[at] = np.int32(ratio) if ratios[at] >= 0 else np.int32(-1)


@kernel
def _join_scales(
    finer: np.ndarray, coarser: np.ndarray, counted: np.ndarray, labels: np.ndarray
) -> None:
    for at in range(len(labels)):
        a, b = finer[at], coarser[at]
        strong = (a & 8) + (b >> 1 & 4) + (a >> 1 & 2) + (b >> 2 & 1)
        label = np.int32(3 * (a & 3) + (b & 3) + 9 * strong)
        labels[at] = label if counted[at] >= 0 else np.int32(-1)
