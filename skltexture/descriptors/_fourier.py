"""LBP histogram Fourier features: uniform patterns, made invariant to rotation after counting."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._operators.counting import LabelMap
from .._operators.rings import lbp_labels
from ._base import along_last_axis
from ._neighborhoods import RingDescriptor


class LBPFourierHistogram(RingDescriptor):
    """Fourier magnitudes of the histogram of uniform patterns (LBP-HF).

    Turning an image shifts the bins of the patterns with n ones around a circle, which leaves the
    magnitudes of their Fourier transform as they were. Unlike riu2, these keep how directional
    the texture is. They are also invariant to gain and offset. Pixels within ``ceil(R)`` of the
    border or of missing data are not counted.

    Parameters
    ----------
    neighborhoods : list of (P, R), or one such list per plane, default=((8, 1), (16, 2), (24, 3))
        P points, up to 32, on a circle of radius R. Each gives (P - 1) (P // 2 + 1) + 3 features.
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
    T. Ahonen, J. Matas, C. He and M. Pietikainen, "Rotation invariant image description with
    local binary pattern histogram Fourier features", SCIA, 2009.

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from skltexture import LBPFourierHistogram
    >>> LBPFourierHistogram().fit_transform([brick(), grass()]).shape
    (2, 478)
    """

    def __init__(
        self,
        neighborhoods: Sequence[Any] = ((8, 1), (16, 2), (24, 3)),
        *,
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
    ) -> None:
        self.neighborhoods = neighborhoods
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    def label_maps(self, plane: np.ndarray, index: int) -> Iterator[LabelMap]:
        """Label a plane with its uniform patterns, once for each neighbourhood."""
        for n_points, radius in self._neighborhoods_of(index):
            yield lbp_labels(plane, n_points, radius, "u2")

    @along_last_axis
    def summarize(self, histogram: np.ndarray) -> np.ndarray:
        """Transform each circle of bins, and append the three bins that do not turn."""
        *grid, n_bins = histogram.shape
        n_points = math.isqrt(n_bins - 3) + 1  # There are P (P - 1) + 3 bins.
        circles = histogram[..., 1:-2].reshape(*grid, n_points - 1, n_points)
        magnitudes = abs(np.fft.rfft(circles)).reshape(*grid, -1)
        return np.concatenate([magnitudes, histogram[..., :1], histogram[..., -2:]], axis=-1)

    def bin_names(self, index: int) -> list[str]:
        """Name a plane's features by P, R, the number of ones and the frequency."""
        return [
            f"lbphf_P{n_points}_R{radius:g}_{name}"
            for n_points, radius in self._neighborhoods_of(index)
            for name in (
                *(f"ones{n}_f{u}" for n in range(1, n_points) for u in range(n_points // 2 + 1)),
                *("all_zeros", "all_ones", "nonuniform"),
            )
        ]
