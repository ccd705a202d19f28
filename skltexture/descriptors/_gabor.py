"""Gabor-LBP: local binary patterns of the magnitudes of a Gabor filter bank."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._checks import check_integer, check_real
from .._operators.counting import LabelMap
from .._operators.filters import TIE
from .._operators.holes import skip_holes
from .._operators.mappings import n_labels
from .._operators.rings import lbp_labels, ring_margin
from .._operators.statistics import Statistics
from ._gabor_bank import gabor_magnitudes
from ._neighborhoods import RingDescriptor


class GaborLBPHistogram(RingDescriptor):
    """Histograms of local binary patterns on the magnitude of each Gabor response.

    Scale v has a wavelength of ``4 * sqrt(2)**v`` pixels, and direction m is at an angle of
    ``m * pi / n_directions`` from the rows. The features are ordered by scale, direction, (P, R)
    and bin. They are invariant to gain and offset, but not to rotation.

    The border is mirrored, and pixels within ``ceil(R)`` of it are not counted. Missing data is
    filled from the nearest pixel, and pixels within the envelope's standard deviation of it are
    not counted.

    Parameters
    ----------
    neighborhoods : list of (P, R), or one such list per plane, default=((8, 1),)
        P points, up to 32, on a circle of radius R.
    mapping : {"riu2", "u2", "ri", "raw"}, default="riu2"
        Which patterns share a bin, as in `VarianceLBPHistogram`.
    n_scales : int, default=5
        Up to 9.
    n_directions : int, default=8
        Up to 32.
    width : float, default=1.0
        The envelope's standard deviation in wavelengths, from 0.25 to 2. The default is the bank
        that is customary for faces. A narrower one keeps more detail for the patterns to see.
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
    Y. Su, D. Tao, X. Li and X. Gao, "Texture representation in AAM using Gabor wavelet and local
    binary patterns", IEEE International Conference on Systems, Man and Cybernetics, 2009.

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from skltexture import GaborLBPHistogram
    >>> GaborLBPHistogram().fit_transform([brick(), grass()]).shape
    (2, 400)
    """

    uses_statistics = True

    def __init__(
        self,
        neighborhoods: Sequence[Any] = ((8, 1),),
        *,
        mapping: str = "riu2",
        n_scales: int = 5,
        n_directions: int = 8,
        width: float = 1.0,
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
    ) -> None:
        self.neighborhoods = neighborhoods
        self.mapping = mapping
        self.n_scales = n_scales
        self.n_directions = n_directions
        self.width = width
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    def label_maps(
        self, plane: np.ndarray, index: int, statistics: Statistics | None = None
    ) -> Iterator[LabelMap]:
        """Label each response's magnitude once for each neighbourhood."""
        statistics = statistics or Statistics()
        if not (neighborhoods := self._neighborhoods_of(index)):
            return
        standard = statistics.standardize(plane)
        magnitudes = np.empty((self.n_directions, *plane.shape), np.float32)
        reach = max(ring_margin(radius) for _, radius in neighborhoods)
        for scale in range(self.n_scales):
            wavelength = 4 * 2 ** (scale / 2)
            sigma = float(self.width) * wavelength
            margin = max(math.ceil(sigma), reach)
            skipped = skip_holes(np.zeros(plane.shape, np.int32), plane, margin)
            gabor_magnitudes(standard, wavelength, sigma, magnitudes)
            for magnitude in magnitudes:
                for n_points, radius in neighborhoods:
                    label_map = lbp_labels(magnitude, n_points, radius, self.mapping, float(TIE))
                    np.bitwise_or(label_map.labels, skipped, out=label_map.labels)
                    yield label_map

    def reach(self) -> int:
        """Return the radius of the widest filter, and of the widest ring on it."""
        sigma = float(self.width) * 4 * 2 ** ((self.n_scales - 1) / 2)
        return math.ceil(3 * sigma) + super().reach()

    def bin_names(self, index: int) -> list[str]:
        """Name a plane's features by scale, direction, P, R and bin."""
        return [
            f"gabor_scale{scale}_direction{direction}_P{n_points}_R{radius:g}_bin{label}"
            for scale, direction in np.ndindex(self.n_scales, self.n_directions)
            for n_points, radius in self._neighborhoods_of(index)
            for label in range(n_labels(self.mapping, n_points))
        ]

    def _check_params(self) -> None:
        n_scales = check_integer("n_scales", self.n_scales, 1, 9)
        n_directions = check_integer("n_directions", self.n_directions, 1, 32)
        check_real("width", self.width, 0.25, 2)
        self._check_neighborhoods(self.mapping, n_scales * n_directions)
