"""Bidimensional empirical mode decomposition: sifting, as a function and as a transformer."""

from typing import Any, NamedTuple

import numpy as np

from .._base import ImageTransformer
from .._checks import check_choice, check_integer, check_real
from .._input.images import Picture, as_picture
from .._input.limits import MAX_BEMD_PIXELS, MAX_PLANES, check_image_size
from .._operators.borders import mirror
from .._operators.jit import summing_kernel
from .._running.stream import as_stream, gather_images
from ._envelope import interpolate
from ._order_filter import filter_envelope, window_size
from ._scratch import Scratch, scratch_for
from ._support import (
    MAXIMUM,
    MIN_SIZE,
    MINIMUM,
    Rule,
    check_rule,
    mark_support,
    tie_and_range,
    without_wild_pixels,
)

MAX_SIFTS = 1000

_MARGIN = 6  # Pixels of mirrored image that carry the envelopes past the border.
# Modes are rounded to this share of the image's range, half the tie between pixels.
# Finer differences are rounding noise, in which LBP would see patterns that depend on the dtype.
_GRAIN = 2.0**-19


class _Sifting(NamedTuple):
    rule: Rule
    max_sifts: int
    tol: float
    envelope: str


def bemd(
    image: Any,
    n_modes: int | None = 2,
    *,
    saddles: str | None = "hessian",
    saddle_radius: int = 2,
    extrema_radius: int = 1,
    max_sifts: int = 1,
    tol: float = 0.05,
    envelope: str = "cubic",
) -> np.ndarray:
    """Split one image into modes, finest first, and a residue.

    Parameters
    ----------
    image : array, Pillow image or path
        A grey or colour image of at least 5 x 5 pixels, or a stack of bands ``(B, H, W)``.
    n_modes : int or None, default=2
        How many modes to extract. None goes on until nothing oscillates, up to 63 modes.
    saddles, saddle_radius, extrema_radius, max_sifts, tol, envelope
        As in `BEMDDecomposer`.

    Returns
    -------
    ndarray of shape (n_modes + 1, H, W), or (B, n_modes + 1, H, W) for several bands
        Planes that sum to the image, in its units. Each band is decomposed on its own.

    Examples
    --------
    >>> import numpy as np
    >>> from skimage.data import gravel
    >>> from skltexture import bemd
    >>> planes = bemd(gravel())
    >>> planes.shape
    (3, 512, 512)
    >>> np.allclose(planes.sum(axis=0), gravel(), atol=1e-3)
    True
    """
    if n_modes is not None:
        check_integer("n_modes", n_modes, 1, MAX_PLANES - 1)
    sifting = _check_sifting(saddles, saddle_radius, extrema_radius, max_sifts, tol, envelope)
    picture = as_picture(image)
    _check_size(picture)
    bands = [_decompose(band, n_modes, sifting) for band in picture.each_plane()]
    if len(bands) == 1:
        return bands[0]
    n_planes = max(map(len, bands))
    for index, planes in enumerate(bands):
        if len(planes) < n_planes:  # This band ran out of modes sooner than another.
            zeros = [planes[-1] - planes[-1]] * (n_planes - len(planes))
            bands[index] = np.array([*planes[:-1], *zeros, planes[-1]])
    return np.asarray(gather_images(bands))


def _check_size(picture: Picture) -> None:
    picture.require_size(MIN_SIZE)
    _, height, width = picture.planes.shape
    check_image_size(height, width, MAX_BEMD_PIXELS)


def _check_sifting(
    saddles: Any, saddle_radius: Any, extrema_radius: Any, max_sifts: Any, tol: Any, envelope: Any
) -> _Sifting:
    """Check the parameters, and blank those that have no effect, so that the cache ignores them."""
    rule = check_rule(saddles, saddle_radius, extrema_radius)
    max_sifts = check_integer("max_sifts", max_sifts, 1, MAX_SIFTS)
    tol = check_real("tol", tol)
    check_choice("envelope", envelope, ("cubic", "linear", "filter"))
    if saddles is None or envelope == "filter":
        rule = Rule(None, 0, rule.extrema_radius)
    return _Sifting(rule, max_sifts, tol if max_sifts > 1 else 0.0, envelope)


def _decompose(picture: Picture, n_modes: int | None, sifting: _Sifting) -> np.ndarray:
    image = picture.only_plane()
    tamed = without_wild_pixels(picture)  # What is wild in a pixel stays in the residue.
    tie, value_range = tie_and_range(tamed)
    scratch = scratch_for(image)
    residue = scratch.array("residue", image.shape)
    residue[...] = tamed.planes[0]
    modes: list[np.ndarray] = []
    while len(modes) < (n_modes or MAX_PLANES - 1):
        if (mode := _sift(residue, sifting, tie, scratch)) is None:
            break
        residue -= mode
        modes.append(_rounded(mode, value_range * _GRAIN).astype(image.dtype))
    del tamed, residue, mode, scratch  # Make room for the output.
    while len(modes) < (n_modes or 0):
        modes.append(image - image)  # Zero, and NaN where there is no data.
    planes = np.array([*modes, image])
    for mode in modes:
        planes[-1] -= mode
    return planes


def _rounded(plane: np.ndarray, grain: float) -> np.ndarray:
    grain = max(grain, 1e-300)
    plane *= 1 / grain
    np.rint(plane, out=plane)
    plane *= grain
    return plane


def _sift(
    residue: np.ndarray, sifting: _Sifting, tie: float, scratch: Scratch
) -> np.ndarray | None:
    """Extract the finest mode (Pan and Tang, section II), or None if nothing oscillates."""
    mode, sifted = residue, scratch.array("mode", residue.shape)
    for _ in range(sifting.max_sifts):
        marks, is_enough = mark_support(mode, sifting.rule, tie, scratch)
        if not is_enough:
            break
        upper, lower = _envelopes(mode, marks, sifting.envelope, scratch)
        change = _subtract_mean(mode, upper, lower, sifted)
        mode = sifted
        if change < sifting.tol:
            break
    return None if mode is residue else mode


def _envelopes(plane: np.ndarray, marks: np.ndarray, kind: str, scratch: Scratch) -> list[Any]:
    """Return the upper and lower envelope, with a margin of the same width on every side."""
    if kind == "filter":
        window = window_size(marks, scratch)
        return [filter_envelope(plane, window, sign, scratch) for sign in (1, -1)]
    plane = mirror(plane, _MARGIN, scratch.named("padded"))
    marks = mirror(marks, _MARGIN)
    return [
        interpolate(plane, marks, mark, kind == "cubic", scratch, _MARGIN)
        for mark in (MAXIMUM, MINIMUM)
    ]


@summing_kernel
def _subtract_mean(
    plane: np.ndarray, upper: np.ndarray, lower: np.ndarray, mode: np.ndarray
) -> float:
    """Write the plane less its envelopes' mean, and return sum(mean ** 2) / sum(mode ** 2)."""
    height, width = plane.shape
    margin = (len(upper) - height) // 2
    mean_energy = mode_energy = 0.0
    for y in range(height):
        uppers = upper[y + margin, margin:]
        lowers = lower[y + margin, margin:]
        for x in range(width):
            mean = (uppers[x] + lowers[x]) / 2
            mode[y, x] = value = plane[y, x] - mean
            mean_energy += mean * mean if value == value else 0.0
            mode_energy += value * value if value == value else 0.0
    return mean_energy / mode_energy


class BEMDDecomposer(ImageTransformer):
    """Split each image into modes, finest first, and a residue.

    A sift subtracts the mean of two envelopes, one through the maxima and one through the minima.
    The output has shape ``(n_images, n_modes + 1, H, W)``, in the images' units, and an image's
    planes sum to it. Modes are rounded to 2e-6 of the image's range. A mode is zero where
    nothing is left to oscillate, and NaN where there is no data. Images must be at least 5 x 5.
    The excess of a few wild pixels, such as hot ones, goes to the residue.

    Each band of a stack ``(B, H, W)`` is decomposed on its own, which gives
    ``(n_images, B, n_modes + 1, H, W)``. Later steps then treat each band's modes in turn.

    Parameters
    ----------
    n_modes : int, default=2
        How many modes to extract, up to 63.
    saddles : {"hessian", "directional"} or None, default="hessian"
        Which further pixels support the envelopes. "hessian" takes those whose Hessian has a
        negative determinant (equation 3). "directional" takes those that are a maximum along one
        line and a minimum along another. None is the original BEMD.
    saddle_radius : int, default=2
        The paper's T. A saddle joins the maxima or the minima, whichever are more within T
        pixels, and is dropped on a tie.
    extrema_radius : int, default=1
        The paper's w. An extremum is beyond all other pixels within w.
    max_sifts : int, default=1
        The most sifts for one mode. One classifies best. For converged modes pass 10 or more,
        with ``saddles=None``: sifting on saddles seldom settles.
    tol : float, default=0.05
        Stop sifting once ``sum(mean ** 2) / sum(mode ** 2)`` is below this.
    envelope : {"cubic", "linear", "filter"}, default="cubic"
        Interpolate on the Delaunay triangles of the support points, or smooth a sliding maximum
        and minimum (Bhuiyan et al.). The filter's window follows the spacing of the extrema, and
        it uses no saddles.
    n_jobs : int, optional
        Threads to spread the images over; -1 for all cores.
    memory : str, path or ImageCache, optional
        A folder in which to cache each image's modes.
    verbose : int, default=0
        Above 0, show a progress bar.

    References
    ----------
    J. Pan and Y. Tang, "Texture classification based on bidimensional empirical mode
    decomposition and local binary pattern", sections II and III.

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from skltexture import BEMDDecomposer
    >>> BEMDDecomposer().fit_transform([brick(), grass()]).shape
    (2, 3, 512, 512)
    """

    _takes_one_plane = True

    def __init__(
        self,
        n_modes: int = 2,
        *,
        saddles: str | None = "hessian",
        saddle_radius: int = 2,
        extrema_radius: int = 1,
        max_sifts: int = 1,
        tol: float = 0.05,
        envelope: str = "cubic",
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_modes = n_modes
        self.saddles = saddles
        self.saddle_radius = saddle_radius
        self.extrema_radius = extrema_radius
        self.max_sifts = max_sifts
        self.tol = tol
        self.envelope = envelope
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    def inverse_transform(self, X: Any) -> np.ndarray | list[np.ndarray]:
        """Sum each stack of planes back into its image, or into its band."""
        return gather_images(as_stream(X).map(_sum_planes))

    def _sifting(self) -> _Sifting:
        rule = self.saddles, self.saddle_radius, self.extrema_radius
        return _check_sifting(*rule, self.max_sifts, self.tol, self.envelope)

    def _check_params(self) -> None:
        check_integer("n_modes", self.n_modes, 1, MAX_PLANES - 1)
        self._sifting()

    def _check_picture(self, picture: Picture) -> None:
        _check_size(picture)

    def _transform_picture(self, picture: Picture) -> np.ndarray:
        return _decompose(picture, self.n_modes, self._sifting())

    def _names_out(self, planes: list[str]) -> list[str]:
        return [*(f"mode{index}" for index in range(self.n_modes)), "residue"]

    def _cache_state(self) -> dict[str, Any]:
        state = super()._cache_state()
        for name in *Rule._fields, *_Sifting._fields, "n_planes_in_", "n_bands_in_":
            state.pop(name, None)
        return state | {"sifting": self._sifting()}


def _sum_planes(picture: Picture) -> np.ndarray:
    sums = np.array([band.planes.sum(axis=0) for band in picture.stacks()])
    return sums[0] if len(sums) == 1 else sums
