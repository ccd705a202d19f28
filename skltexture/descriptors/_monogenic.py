"""Monogenic-LBP: local binary patterns joined with local phase and surface type."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import scipy.fft

from .._checks import check_integer, check_real
from .._jit import kernel
from .._limits import MAX_RADIUS
from ._counting import LabelMap, skip_holes, skip_margin
from ._filters import TIE, standardize
from ._lbp import lbp_labels
from ._neighborhoods import RingDescriptor

# The phase is cut at multiples of pi / 5. These are the cuts' cosines and sines.
_CUTS = tuple(
    (np.float32(math.cos(cut * math.pi / 5)), np.float32(math.sin(cut * math.pi / 5)))
    for cut in range(1, 5)
)


class MonogenicLBPHistogram(RingDescriptor):
    """Joint histograms of riu2 patterns, the monogenic phase and the sign of the curvature.

    Each neighbourhood is paired with a Laplacian of Poisson band-pass filter. The band's Riesz
    transforms give a phase, in 5 levels, and say whether the surface is elliptic. The features
    are invariant to rotation, gain and offset.

    The filters wrap around the border, so a margin is not counted. Missing data is filled from
    the nearest pixel, and pixels within the band's scale, or R, of it are not counted.

    Parameters
    ----------
    neighborhoods : list of (P, R), or one such list per plane, default=((8, 1), (16, 3), (24, 5))
        P points, up to 32, on a circle of radius R. Each gives 10 (P + 2) features.
    scale : float, default=3.6
        The first band's Poisson scale, in pixels. Each further band doubles it.
    margin : int, default=20
        How many pixels along the border are not counted.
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
    L. Zhang, L. Zhang, Z. Guo and D. Zhang, "Monogenic-LBP: a new approach for rotation invariant
    texture classification", IEEE International Conference on Image Processing, 2010.

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from skltexture import MonogenicLBPHistogram
    >>> MonogenicLBPHistogram().fit_transform([brick(), grass()]).shape
    (2, 540)
    """

    def __init__(
        self,
        neighborhoods: Sequence[Any] = ((8, 1), (16, 3), (24, 5)),
        *,
        scale: float = 3.6,
        margin: int = 20,
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
    ) -> None:
        self.neighborhoods = neighborhoods
        self.scale = scale
        self.margin = margin
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    def label_maps(self, plane: np.ndarray, index: int) -> Iterator[LabelMap]:
        """Label a plane once for each neighbourhood and its band."""
        (height, width), margin = plane.shape, int(self.margin)
        standard = standardize(plane)
        spectrum = scipy.fft.rfft2(standard)
        down, across = _frequencies(height), abs(_frequencies(width)[: spectrum.shape[1]])
        rho = np.sqrt(down[:, None] ** 2 + across**2)
        riesz = np.empty((5, *spectrum.shape), np.complex64)
        for band, (n_points, radius) in enumerate(self._neighborhoods_of(index)):
            scale = float(self.scale) * 2**band
            # -4 pi^2 rho^2 exp(-2 pi rho w) over rho^2, in units of its own peak.
            gain = np.exp(2 - 2 * math.pi * scale * rho) * -((math.pi * scale) ** 2)
            _riesz_spectra(spectrum, gain, rho, down, across, width, riesz)
            rows = scipy.fft.ifft(riesz, axis=1, overwrite_x=True)[:, margin : height - margin]
            transforms = scipy.fft.irfft(rows, width).reshape(5, -1)

            labels, n_patterns, _ = lbp_labels(plane, n_points, radius, "riu2")
            _join(labels[margin : height - margin].ravel(), *transforms)
            skip_margin(labels, standard, margin)  # Filled, so this skips only the border.
            yield LabelMap(skip_holes(labels, plane, math.ceil(scale)), 10 * n_patterns)

    def bin_names(self, index: int) -> list[str]:
        """Name a plane's features by P, R, pattern, surface type and phase."""
        return [
            f"monogenic_P{n_points}_R{radius:g}_bin{label}_type{surface}_phase{phase}"
            for n_points, radius in self._neighborhoods_of(index)
            for label, surface, phase in np.ndindex(n_points + 2, 2, 5)
        ]

    def _check_params(self) -> None:
        self._check_neighborhoods()
        groups = self.neighborhoods if self._is_per_plane() else [self.neighborhoods]
        n_bands = check_integer("The number of neighborhoods", max(map(len, groups)), 0, 8)
        check_real(f"With {n_bands} bands, scale", self.scale, 0.5, MAX_RADIUS * 2 / 2**n_bands)
        check_integer("margin", self.margin, 0)

    def _min_size(self) -> int:
        return 2 * int(self.margin) + 1


def _frequencies(length: int) -> np.ndarray:
    """Return an axis's frequencies, stretched to reach 1/2 at odd lengths too, as the paper's."""
    return (scipy.fft.fftfreq(length) * length / (length - length % 2)).astype(np.float32)


@kernel
def _riesz_spectra(
    spectrum: np.ndarray,
    gain: np.ndarray,
    rho: np.ndarray,
    down: np.ndarray,
    across: np.ndarray,
    width: int,
    out: np.ndarray,
) -> None:
    """Fill ``out`` with the spectra of fx, fy, fxx, fxy and fyy."""
    for y in range(len(spectrum)):
        # An odd filter has no real response at the Nyquist frequency.
        v, odd_v = down[y], down[y] * np.float32(2 * y != len(spectrum))
        for x in range(spectrum.shape[1]):
            u, odd_u = across[x], across[x] * np.float32(2 * x != width)
            real, imaginary = spectrum[y, x].real * gain[y, x], spectrum[y, x].imag * gain[y, x]
            for part, by in enumerate((odd_u * rho[y, x], odd_v * rho[y, x])):
                out[part, y, x] = complex(by * imaginary, -by * real)
            for part, by in enumerate((-u * u, -odd_u * odd_v, -v * v)):
                out[2 + part, y, x] = complex(by * real, by * imaginary)


@kernel
def _join(
    labels: np.ndarray,
    fx: np.ndarray,
    fy: np.ndarray,
    fxx: np.ndarray,
    fxy: np.ndarray,
    fyy: np.ndarray,
) -> None:
    """Turn each pattern L into 10 L + 5 t + q."""
    for at in range(len(labels)):
        even, odd = -(fxx[at] + fyy[at]), np.sqrt(fx[at] * fx[at] + fy[at] * fy[at])
        is_elliptic = fxx[at] * fyy[at] - fxy[at] * fxy[at] > TIE * max(abs(even), TIE)
        label = 10 * labels[at] + 5 * is_elliptic
        for cosine, sine in _CUTS:
            label += cosine * odd - sine * even > TIE
        labels[at] = np.int32(label) if labels[at] >= 0 else np.int32(-1)
