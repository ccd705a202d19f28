"""Monogenic-LBP: local binary patterns joined with local phase and surface type."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import scipy.fft

from .._checks import check_integer, check_real
from .._input.limits import MAX_RADIUS
from .._operators.counting import LabelMap
from .._operators.filters import TIE
from .._operators.holes import skip_holes
from .._operators.jit import kernel
from .._operators.rings import lbp_labels, ring_margin
from .._operators.statistics import Statistics
from ._neighborhoods import RingDescriptor

# Past this value of 2 pi rho w, a band-pass filter is below a millionth of its peak.
_STOP_BAND = 20.5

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

    uses_statistics = True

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

    def label_maps(
        self, plane: np.ndarray, index: int, statistics: Statistics | None = None
    ) -> Iterator[LabelMap]:
        """Label a plane once for each neighbourhood and its band."""
        statistics = statistics or Statistics()
        (height, width), margin = plane.shape, int(self.margin)
        spectrum = scipy.fft.rfft2(statistics.standardize(plane))
        for band, (n_points, radius) in enumerate(self._neighborhoods_of(index)):
            scale = float(self.scale) * 2**band
            riesz = _riesz_transforms(spectrum, width, scale, margin)
            rim = max(margin - ring_margin(radius), 0)  # No ring reaches this far out.
            inside = np.s_[rim : height - rim, rim : width - rim]
            labels = np.full(plane.shape, -1, np.int32)
            labels[inside] = lbp_labels(plane[inside].copy(), n_points, radius, "riu2").labels
            _join(labels[margin : height - margin].ravel(), riesz.reshape(5, -1))
            yield LabelMap(skip_holes(labels, plane, math.ceil(scale)), 10 * (n_points + 2))

    def reach(self) -> Any:
        """Return None, since the Riesz transform spans the image."""
        return None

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


def _riesz_transforms(spectrum: np.ndarray, width: int, scale: float, margin: int) -> np.ndarray:
    """Return fx, fy, fxx, fxy and fyy of one band, without ``margin`` rows at either end."""
    height = len(spectrum)
    n_passed = min(math.ceil(_STOP_BAND / (2 * math.pi * scale) * width), spectrum.shape[1])
    down, across = _frequencies(height), abs(_frequencies(width)[:n_passed])
    rho = np.sqrt(down[:, None] ** 2 + across**2)
    # -4 pi^2 rho^2 exp(-2 pi rho w), in units of its own peak. The Riesz kernels cancel rho^2.
    gain = np.exp(2 - 2 * math.pi * scale * rho) * -((math.pi * scale) ** 2)
    band = spectrum[:, :n_passed] * gain
    riesz = np.zeros((5, *spectrum.shape), np.complex64)
    _riesz_spectra(band.view(np.float32), rho, down, across, width, riesz.view(np.float32))
    passed = riesz[..., :n_passed]
    passed[...] = scipy.fft.ifft(passed, axis=1, overwrite_x=True)
    return scipy.fft.irfft(riesz[:, margin : height - margin], width)


@functools.lru_cache(maxsize=64)
def _frequencies(length: int) -> np.ndarray:
    """Return an axis's frequencies, stretched to reach 1/2 at odd lengths too."""
    return (scipy.fft.fftfreq(length) * length / (length - length % 2)).astype(np.float32)


@kernel
def _riesz_spectra(
    band: np.ndarray,
    rho: np.ndarray,
    down: np.ndarray,
    across: np.ndarray,
    width: int,
    out: np.ndarray,
) -> None:
    """Multiply by R1, R2, R1^2, R1 R2 and R2^2. Real and imaginary parts alternate along rows."""
    # An odd filter has no real response at the Nyquist frequency.
    odd_across = across.copy()
    if 2 * (len(across) - 1) == width:
        odd_across[-1] = 0
    for y in range(len(band)):
        row, radii = band[y], rho[y]
        v, odd_v = down[y], down[y] * np.float32(2 * y != len(band))
        fx, fy, fxx, fxy, fyy = out[0, y], out[1, y], out[2, y], out[3, y], out[4, y]
        for x in range(len(across)):
            real, imaginary = radii[x] * row[2 * x + 1], -radii[x] * row[2 * x]  # Times -i rho.
            fx[2 * x], fx[2 * x + 1] = odd_across[x] * real, odd_across[x] * imaginary
            fy[2 * x], fy[2 * x + 1] = odd_v * real, odd_v * imaginary
        for x in range(len(across)):
            real, imaginary, uu, uv = (
                -row[2 * x],
                -row[2 * x + 1],
                across[x] ** 2,
                odd_across[x] * odd_v,
            )
            fxx[2 * x], fxx[2 * x + 1] = uu * real, uu * imaginary
            fxy[2 * x], fxy[2 * x + 1] = uv * real, uv * imaginary
            fyy[2 * x], fyy[2 * x + 1] = v * v * real, v * v * imaginary


@kernel
def _join(labels: np.ndarray, riesz: np.ndarray) -> None:
    """Turn each pattern L into 10 L + 5 t + q."""
    fx, fy, fxx, fxy, fyy = riesz[0], riesz[1], riesz[2], riesz[3], riesz[4]
    for at in range(len(labels)):
        # R1^2 + R2^2 = -1, so the band itself needs no transform of its own.
        even, odd = -(fxx[at] + fyy[at]), np.sqrt(fx[at] * fx[at] + fy[at] * fy[at])
        is_elliptic = fxx[at] * fyy[at] - fxy[at] * fxy[at] > TIE * max(abs(even), TIE)
        label = 10 * labels[at] + 5 * is_elliptic
        for cosine, sine in _CUTS:
            label += cosine * odd - sine * even > TIE
        labels[at] = np.int32(label) if labels[at] >= 0 else np.int32(-1)
