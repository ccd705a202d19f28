"""The recommended classifier's features: statistics of derivatives and of colour, by octave."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._base import FeatureExtractor
from ..._checks import check_choice, check_integer, is_auto, is_sequence
from ..._columns import Column, Role
from ..._input.images import Picture
from ..._input.limits import MIN_TEXTURE_SIDE
from ..._input.units import black_level
from ..._operators.filters import TIE, moments, standardize
from ..._operators.holes import bounding_box, counted_pixels, data_side
from ..._operators.pyramid import counted_octaves, octaves
from ..._operators.sampling import some_of
from ..._prepare.wild_pixels import tame_picture
from ..._running.stream import Stream
from . import _bands, _color, _jet, _periodicity

PARTS: tuple[str, ...] = ("contrast", "shape", "correlation", "orientation", "periodicity")
PARTS += ("hue", "color", "spectrum", "bands")  # The last two have columns only for stacks.

_MAX_OCTAVES = 10
_COARSEST_SIDE = 20  # An octave that is any smaller has too few pixels for its statistics.
_IMAGES_MEASURED = 15
_DARK = 0.2  # Added before the logarithm, in mean brightnesses, so that shadows do not dominate.
_CONTRAST_BINS, _LOWEST_CONTRAST, _CONTRAST_STEP = 13, -17, 1.5  # In octaves.
_STRENGTH_BINS, _LOWEST_STRENGTH, _STRENGTH_STEP = 4, -3, 4 / 3
_POWER = 0.4  # Of histogram bins. Like a square root, it makes rare bins count.
_LOG_ENERGIES = _jet.LOWEST_OCTAVE + (np.arange(_jet.N_STEPS) + 0.5) / _jet.STEPS_PER_OCTAVE
_PAIRS = np.triu_indices(_jet.N_CHANNELS)


class TextureFeatures(FeatureExtractor):
    """Describe texture and colour in a way that ignores rotation and exposure.

    The logarithm of the image is halved in size again and again. In each octave, every pixel
    gets a local shape (one of 27 kinds of edge, line, blob and saddle), an energy and a direction
    from its Gaussian derivatives. The parts summarise these, in units that make Euclidean
    distance a good measure of likeness:

    - ``"contrast"``: a histogram of shape by energy, relative to the mean brightness.
    - ``"shape"``: a histogram of finer shapes by energy, relative to the octave's mean energy.
    - ``"correlation"``: the matrix logarithm of the correlations between rectified derivatives.
    - ``"orientation"``: how well directions agree, in cells of 2 to 32 pixels and overall.
    - ``"periodicity"``: how peaked the spectrum is, and the range of the autocorrelation.
    - ``"hue"``: a histogram of chroma.
    - ``"color"``: chroma's mean and spread, and its correlation with lightness.
    - ``"spectrum"``: how bright each band of a stack is beside the others.
    - ``"bands"``: the correlation of each two bands, overall and in fine detail.

    The first five describe each band. ``"hue"`` and ``"color"`` are zero for grey images, and only
    stacks have the last two. Zero is taken as black, or the lowest pixel if that is negative. Wild
    pixels, and those next to missing data, are not counted. Images need 16 x 16 pixels.

    Parameters
    ----------
    n_octaves : int or "auto", default=4
        How many sizes to describe, from 1 to 10. With "auto", `fit` takes as many as leave a
        typical training image 20 pixels a side, and at least 2.
    parts : list of str, default=all nine
        The parts to return, in this order.
    n_jobs : int, optional
        Threads to spread the images over; -1 for all cores.
    memory : str, path or ImageCache, optional
        A folder in which to cache each image's features.
    verbose : int, default=0
        Above 0, show a progress bar.

    Attributes
    ----------
    n_octaves_ : int
        The number of octaves described.
    n_planes_in_ : int
        Planes per image seen in `fit`.

    References
    ----------
    M. Crosier and L. Griffin, "Using basic image features for texture classification",
    International Journal of Computer Vision, 2010, for classes of local shape.

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from skltexture import TextureFeatures
    >>> TextureFeatures().fit_transform([brick(), grass()]).shape
    (2, 1478)
    """

    def __init__(
        self,
        n_octaves: int | str = 4,
        *,
        parts: Sequence[str] = PARTS,
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_octaves = n_octaves
        self.parts = parts
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    @property
    def _learns(self) -> bool:
        return is_auto(self.n_octaves)

    def _check_params(self) -> None:
        if not self._learns:
            check_integer('n_octaves, unless "auto",', self.n_octaves, 1, _MAX_OCTAVES)
        if not (is_sequence(self.parts) and len(self.parts)):
            raise ValueError(f"parts must be a list of some of {PARTS}, got {self.parts!r}.")
        for part in self.parts:
            check_choice("Each of parts", part, PARTS)

    def _min_size(self) -> int:
        return MIN_TEXTURE_SIDE

    def _learn(self, images: Stream, y: Any) -> None:
        if self._learns:
            side = np.median(some_of(images, _IMAGES_MEASURED).map(data_side))
            self.n_octaves_ = min(max(int(math.log2(side / _COARSEST_SIDE)) + 1, 2), _MAX_OCTAVES)
        else:
            self.n_octaves_ = int(self.n_octaves)

    def _octave_count(self) -> int:
        return self.n_octaves_ if self._learns else int(self.n_octaves)

    def get_feature_blocks(self) -> np.ndarray:
        """Name the part that each feature belongs to. `TextureClassifier` weighs each apart."""
        self._check_ready()
        names = self._part_names([""] * getattr(self, "n_planes_in_", 1))
        sizes = [len(names[part]) for part in self.parts]
        return np.tile(np.repeat(self.parts, sizes), self._n_bands_in())

    def get_block_weights(self) -> dict[str, float]:
        """Return the weights of the parts that do not weigh 1. They were chosen on USPTex."""
        return {"hue": 0.5, "color": 1.5}

    def _transform_picture(self, picture: Picture) -> np.ndarray:
        picture = _without_wild_pixels(picture)
        planes = [_grey_parts(plane, self._octave_count()) for plane in picture.planes]
        whole = _color.color_parts(picture) if {"hue", "color"} & set(self.parts) else {}
        if {"spectrum", "bands"} & set(self.parts):
            whole |= _bands.band_parts(picture.planes)
        return np.concatenate(
            [
                values[part].ravel()
                for part in self.parts
                for values in ([whole] if part in whole else planes)
            ]
        )

    def _names_out(self, planes: list[str]) -> list[str]:
        names = self._part_names(planes)
        return [f"{part}_{name}" for part in self.parts for name in names[part]]

    def _band_columns(self, n_planes: int, in_windows: bool) -> list[Column]:
        pairs = list(itertools.combinations(range(n_planes), 2))
        roles = {"hue": Role.HUE, "color": Role.COLOR, "spectrum": Role.SPECTRUM}
        names = self._part_names([""] * n_planes)
        columns = []
        for part in self.parts:
            role, size = roles.get(part, Role.TEXTURE), len(names[part])
            if part == "bands":
                columns += [Column(role, pairs[at % len(pairs)]) for at in range(size)]
            elif role in (Role.HUE, Role.COLOR):
                columns += [Column(role)] * size
            else:
                for plane in range(n_planes):
                    columns += [Column(role, (plane,))] * (size // n_planes)
        return columns

    def _part_names(self, planes: list[str]) -> dict[str, list[str]]:
        levels = [
            f"{plane}_octave{octave}" for plane in planes for octave in range(self._octave_count())
        ]
        names = {
            part: [f"{level}_{name}" for level in levels for name in per_octave]
            for part, per_octave in _octave_names().items()
        }
        return names | _color.color_names() | _bands.band_names(planes)


def _without_wild_pixels(picture: Picture) -> Picture:
    """Mark wild pixels as missing. Merely clipped, they would still be wild in the colours."""
    tamed = tame_picture(picture).planes
    if tamed is picture.planes:
        return picture
    return picture._replace(planes=np.where(tamed == picture.planes, tamed, np.nan), has_holes=True)


def _grey_parts(plane: np.ndarray, n_octaves: int) -> dict[str, np.ndarray]:
    """Return five parts, each with a row per octave and a gain that evens out their variances."""
    plane, counted = _region(plane)
    logarithm, contrast = _logarithm(plane)
    levels = octaves(logarithm, n_octaves), counted_octaves(counted, n_octaves)
    sums = map(_jet.jet_sums, *levels)
    counts, products, harmonics, coherence = map(np.array, zip(*sums, strict=True))
    n_pixels = counts.sum(axis=(1, 2))[:, None, None]
    shares = counts / n_pixels
    return {
        "contrast": 0.8 * _contrast_histograms(shares, contrast) ** _POWER,
        "shape": 1.3 * _shape_histograms(shares) ** _POWER,
        "correlation": 0.4 * _log_correlations(products / n_pixels),
        "orientation": 0.6 * _agreement(harmonics, coherence, n_pixels),
        "periodicity": 0.55 * np.array(list(map(_periodicity.periodicity, *levels))),
    }


def _region(plane: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Trim a plane to its data. Say which pixels count, unless all do."""
    has_data = plane == plane
    if has_data.all():
        return plane, None
    box = bounding_box(has_data)
    counted = counted_pixels(has_data[box])
    if not counted.any():
        raise ValueError(
            "Nothing is left to count: every pixel lies next to missing data. Pass a larger region."
        )
    return np.ascontiguousarray(plane[box]), None if has_data[box].all() else counted


def _logarithm(plane: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the log of a plane, with holes filled, over its contrast; and that contrast."""
    mean, deviation = moments(plane)
    brightness = (1 + _DARK) * (mean - black_level(plane))
    contrast = deviation / brightness if deviation and brightness else 2.0**-40
    # Going by way of the standardised plane keeps a faint texture's digits, whatever its offset.
    logarithm = standardize(plane)
    logarithm *= contrast
    np.log1p(logarithm, out=logarithm)
    logarithm /= contrast
    return logarithm, contrast


def _soft_bins(positions: np.ndarray, n_bins: int) -> np.ndarray:
    """Share each position between its two nearest bins, along a new last axis."""
    gaps = positions.clip(0, n_bins - 1)[..., None] - np.arange(n_bins)
    return np.maximum(1 - abs(gaps), 0)


def _contrast_histograms(shares: np.ndarray, contrast: float) -> np.ndarray:
    without_bend = shares.reshape(len(shares), -1, _jet.SHAPES[-1], _jet.N_STEPS).sum(axis=2)
    positions = (_LOG_ENERGIES + math.log2(contrast) - _LOWEST_CONTRAST) / _CONTRAST_STEP
    return without_bend @ _soft_bins(positions, _CONTRAST_BINS)


def _shape_histograms(shares: np.ndarray) -> np.ndarray:
    log_means = np.log2(shares.sum(axis=1) @ 2**_LOG_ENERGIES)
    positions = (_LOG_ENERGIES - log_means[:, None] - _LOWEST_STRENGTH) / _STRENGTH_STEP
    return shares @ _soft_bins(positions, _STRENGTH_BINS)


def _log_correlations(products: np.ndarray) -> np.ndarray:
    """Map correlation matrices to a space where they can be compared entry by entry."""
    squares, means = products[:, :-1], products[:, -1]
    covariances = squares - means[:, :, None] * means[:, None]  # Only the lower triangle is right.
    # The floor keeps a channel that is constant, as on a ramp, from correlating by its rounding.
    spreads = np.sqrt(covariances.diagonal(0, 1, 2).clip(0) + 0.01 * means**2 + TIE)
    values, vectors = np.linalg.eigh(covariances / spreads[:, :, None] / spreads[:, None], "L")
    logarithms = vectors * np.log(values.clip(0) + 0.02)[:, None] @ vectors.transpose(0, 2, 1)
    return logarithms[:, *_PAIRS]


def _agreement(harmonics: np.ndarray, coherence: np.ndarray, n_pixels: np.ndarray) -> np.ndarray:
    """Compare the length of a sum of directions with the sum of their lengths."""
    totals = harmonics[:, :, :1, 0] + 100 * TIE * n_pixels
    overall = np.hypot(harmonics[:, :, 1:, 0], harmonics[:, :, 1:, 1]) / totals
    in_cells = coherence.reshape(*totals.shape[:2], -1) / totals
    return np.concatenate([1.3 * np.sqrt(overall + 0.001), in_cells], axis=2)


def _octave_names() -> dict[str, list[str]]:
    channels = [f"{name}{sigma}" for sigma in _jet.SIGMAS for name in _jet.RESPONSES] + ["grey"]
    spans = [f"harmonic{order}_overall" for order in range(1, _jet.N_HARMONICS + 1)]
    spans += [f"harmonic{order}_cell{side}" for order in (1, 2) for side in _jet.CELLS]
    return {
        "contrast": [
            "ratio{}_sign{}_level{}".format(*index)
            for index in np.ndindex(*_jet.SHAPES[:-1], _CONTRAST_BINS)
        ],
        "shape": [
            "ratio{}_sign{}_bend{}_level{}".format(*index)
            for index in np.ndindex(*_jet.SHAPES, _STRENGTH_BINS)
        ],
        "correlation": list(map("_".join, itertools.combinations_with_replacement(channels, 2))),
        "orientation": [f"{kind}_{span}" for kind in ("edges", "lines") for span in spans],
        "periodicity": _periodicity.NAMES,
    }
