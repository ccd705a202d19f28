"""The default features for labelling pixels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import ndimage

from .._checks import check_choice
from .._input.images import Picture
from .._input.units import integer_white
from .._operators.color import has_color, opponent_colors
from .._operators.counting import FeatureMap
from .._operators.exposure import Exposure, describe_blocks, judge, learn_reference, match_exposure
from .._operators.filters import moments
from .._operators.outliers import tame_picture
from .._operators.sampling import spread_points
from .._operators.statistics import Statistics
from .._operators.tiling import spread
from .._running.stream import Stream
from ._base import Descriptor
from ._pixel_maps import N_LEVELS, Group, band_groups, color_groups, grey_groups, spectrum_groups

_MAX_REFERENCES = 32  # Training images whose exposures are learnt from.
_MAX_TEXTURED_BANDS = 12  # Of more bands, this many principal components get texture features.
_N_SPECTRA = 4000  # Pixels per image, for the means and the bands' covariance.
_LOPSIDED = 1.0  # In nats. An image whose shares of the kinds of block differ more lacks a phase.
_FITS = 0.3  # Exposures that fit this well are equally good. Both are from crops of micrographs.
_LARGE = 2**22  # A larger image is measured on a sample of this many pixels.
_LIMIT = 10  # In deviations. Nothing brighter or darker can swamp its surroundings.
_DARK = 0.1  # Added before a colour's logarithm, in mean brightnesses: shadows have no hue.


class PixelFeatures(Descriptor):
    """Brightness, shape, texture and colour around every pixel, at scales from 1 to 100 pixels.

    These are the default features of `PixelClassifier`: 197 for a grey image. Each is computed at
    the level of a Gaussian pyramid that its scale calls for. They are the gradient and the
    Hessian's eigenvalues, morphological gaps, soft thresholds, and pooled filter energies with
    their coherence and direction. Colour adds two opponent channels. A stack adds each band's
    texture, and how the bands correlate.

    `fit` notes which kinds of small block the training images hold. Another image gets the gain
    and offset that lay its blocks on those, in whatever shares, so a crop of one phase stays that
    phase.

    Parameters
    ----------
    exposure : {"varying", "shared"}, default="varying"
        With "varying", the training images are brought to the exposure of the first. With
        "shared", a grey level means the same in all of them. Choose that if whole training images
        differ in brightness because their classes do.
    n_jobs : int, optional
        How many images to work on at once. -1 uses every core.
    memory : str, path or ImageCache, optional
        Where to cache the features.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    reference_ : dict of ndarray
        The training images' kinds of block.
    exposures_ : ndarray of shape (n_images, 2)
        The gain and the offset of each, for up to 32.
    size_ : int
        The pixels of the smallest. An image of under half as many is taken for a crop.
    center_, scale_, white_ : float
        The grey level and the deviation by which they are standardised, and the first one's white.
    color_ : bool
        Whether a training image has colour.
    band_means_, band_scales_ : ndarray of shape (n_planes,)
        What standardises each plane of a stack.
    components_ : ndarray of shape (12, n_planes) or None
        For more than 12 planes, the principal components whose texture is described.
    names_ : list of str
        The features' names. Each starts with the distance in pixels between its samples.

    Examples
    --------
    >>> from skltexture.descriptors import LocalFeatures, PixelFeatures
    >>> from skltexture.datasets import make_mosaic
    >>> image, _ = make_mosaic(2, shape=(128, 128))
    >>> LocalFeatures(PixelFeatures(), window=4, stride=4).fit_transform([image])[0].shape
    (32, 32, 197)
    """

    _learns = True
    alignment = 2 ** (N_LEVELS - 1)
    uses_statistics = True

    def __init__(
        self,
        exposure: str = "varying",
        *,
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
    ) -> None:
        self.exposure = exposure
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    def reach(self) -> int:
        """Return how many pixels away a feature can be changed from."""
        return 200  # Halving reaches two samples of the top level, and enlarging one.

    def _check_params(self) -> None:
        check_choice("exposure", self.exposure, ("varying", "shared"))

    def _learn(self, images: Stream, y: Any) -> None:
        surveys = images.take(spread(len(images), _MAX_REFERENCES)).map(self._survey)
        blocks, colors, spectra, sizes, whites = zip(*surveys, strict=True)
        is_shared = self.exposure == "shared"
        self.reference_ = learn_reference([np.hstack(blocks)] if is_shared else list(blocks))
        self.color_ = any(colors)

        self.size_ = min(*sizes, _LARGE)
        self.white_ = whites[0]
        matches = [match_exposure(one, self.reference_)[:2] for one in blocks]
        self.exposures_ = np.array([(1.0, 0.0)] * len(blocks) if is_shared else matches)

        exposed = zip(spectra, self.exposures_, strict=True)
        pixels = np.hstack([gain * one.astype(float) + offset for one, (gain, offset) in exposed])
        self.center_ = float(pixels.mean())
        self.scale_ = float(pixels.mean(axis=0).std()) or abs(self.center_) or 1.0
        pixels = (pixels - self.center_) / self.scale_
        self.band_means_ = pixels.mean(axis=1)
        scales = pixels.std(axis=1)
        self.band_scales_ = np.where(scales > 1e-9, scales, 1.0)
        self.components_ = None
        if len(pixels) > _MAX_TEXTURED_BANDS:
            pixels = (pixels - self.band_means_[:, None]) / self.band_scales_[:, None]
            variances, axes = np.linalg.eigh(pixels @ pixels.T / pixels.shape[1])
            whitening = axes / np.sqrt(abs(variances) + 1e-4)
            self.components_ = whitening.T[::-1][:_MAX_TEXTURED_BANDS].astype(np.float32)

        groups = self._groups(np.zeros((len(pixels), 1, 1)), np.zeros((1, 1, 3)), 0.0, 1.0)
        in_order = sorted(groups, key=lambda group: group[0])
        self.names_ = [f"step{2**level}_{name}" for level, names, _ in in_order for name in names]

    def _survey(self, picture: Picture) -> tuple[np.ndarray, bool, np.ndarray, int, float]:
        """Return what `_learn` needs of an image: blocks, colour, some pixels, size and white."""
        self._check_picture(picture)
        picture = tame_picture(picture)
        flat = picture.planes.reshape(len(picture.planes), -1)
        if picture.has_holes:
            flat = flat[:, ~np.isnan(flat).any(axis=0)]
        chosen, _ = spread_points(flat.shape[::-1], _N_SPECTRA)
        blocks = describe_blocks(picture, 1)
        return blocks, has_color(picture), flat[:, chosen], flat.shape[1], _white(picture)

    def _exposure(self, picture: Picture) -> tuple[float, float]:
        """Return what stands for ``center_`` and ``scale_`` in an image."""
        blocks = describe_blocks(picture, 1)
        depth = self._depth(blocks, picture)
        blocks[:2] *= depth
        found = match_exposure(blocks, self.reference_)
        is_crop = picture.planes[0].size < self.size_ / 2
        if not (found.is_familiar or is_crop):
            mean, deviation = moments(picture.planes.mean(axis=0))
            return mean, deviation or self.scale_
        if self.reference_ and blocks.size:
            found = self._prefer_known(blocks, found, is_crop)
        gain = depth * found.gain
        return (self.center_ - found.offset) / gain, self.scale_ / gain

    def _depth(self, blocks: np.ndarray, picture: Picture) -> float:
        """Return the gain between bit depths, 12 in 16 among them, that best suits the levels."""
        if not (self.reference_ and blocks[0].any()):
            return 1.0
        plain = [self.white_ / _white(picture), 1.0]
        gains = np.outer(plain, [1, 16, 1 / 16]).ravel()
        level = np.hypot(self.center_, self.scale_) / np.sqrt(np.mean(blocks[0] ** 2))
        nearest = gains[abs(np.log(gains / level)).argmin()]
        for depth in [] if nearest in plain else plain:  # A crop of a dark phase lacks no bits.
            known = (Exposure(depth * gain, offset) for gain, offset in self.exposures_)
            if any(judge(blocks, one, self.reference_)[0] < 2 * _FITS for one in known):
                return depth
        return nearest

    def _prefer_known(self, blocks: np.ndarray, found: Exposure, is_crop: bool) -> Exposure:
        """Keep a training image's exposure where a gain could turn one phase into another."""

        def cost(exposure: Exposure) -> float:
            misfit, surprise = judge(blocks, exposure, self.reference_)
            return max(misfit, _FITS) + 0.01 * misfit + 0.3 * min(surprise, 1)

        _, surprise = judge(blocks, found, self.reference_)
        if surprise < _LOPSIDED and not is_crop:
            return found
        best = min((Exposure(*one) for one in np.unique(self.exposures_, axis=0)), key=cost)
        slack = 1.0 if is_crop and surprise > _LOPSIDED / 2 else 0.05
        return best if cost(best) < cost(found) + slack else found

    def _min_size(self) -> int:
        return 8

    def _maps(self, picture: Picture, statistics: Statistics) -> Iterator[FeatureMap]:
        if self.color_ and picture.rgb is None:
            raise ValueError(
                "It is grey, but the training images have colour. Pass colour, or train on grey."
            )
        center, scale = statistics.get("exposure", self._exposure, picture)
        has_data = ~np.isnan(picture.planes).any(axis=0) if picture.has_holes else None
        planes = picture.planes
        rgb = picture.rgb
        if has_data is not None:
            sources = _mirrored_sources(has_data)
            planes = planes[:, *sources]
            rgb = None if rgb is None else rgb[sources]

        levels: list[list[np.ndarray]] = [[] for _ in range(N_LEVELS)]
        for level, _, values in self._groups(planes, rgb, center, scale):
            levels[level].append(values)
        for level in range(N_LEVELS):
            groups = levels.pop(0)
            # Full-size planes are too large to be worth copying into one map.
            for values in [np.concatenate(groups)] if level else groups:
                if has_data is not None:
                    values[:, ~has_data] = np.nan
                yield FeatureMap(values, 2**level)
            if has_data is not None:  # Keep every sample that a pixel is interpolated from.
                has_data = ndimage.maximum_filter(has_data, 3)[::2, ::2]

    def _groups(self, planes: np.ndarray, rgb: Any, center: float, scale: float) -> Iterator[Group]:
        grey = _standard(planes[0] if len(planes) == 1 else planes.mean(axis=0), center, scale)
        yield from grey_groups(grey)
        if self.color_:
            brightness = np.hypot(center, scale)
            channels = (_standard(rgb[..., channel], 0, brightness) for channel in range(3))
            logs = (np.log(np.maximum(channel, 0) + _DARK) for channel in channels)
            yield from color_groups(grey, *opponent_colors(*logs))
        if len(planes) == 1:
            return
        names = [f"plane{index}" for index in range(len(planes))]
        bands = np.empty(planes.shape, np.float32)
        for index, plane in enumerate(planes):
            mean = center + scale * self.band_means_[index]
            bands[index] = _standard(plane, mean, scale * self.band_scales_[index])
        if self.components_ is not None:
            for band, name in zip(bands, names, strict=True):
                yield from spectrum_groups(band, name)
            bands = np.tensordot(self.components_, bands, 1)
            names = [f"component{index}" for index in range(len(bands))]
        yield from band_groups(bands, names)

    def _names_out(self, planes: list[str]) -> list[str]:
        return self.names_


def _white(picture: Picture) -> float:
    return integer_white(picture.dtype) or 1.0


def _standard(plane: np.ndarray, center: float, scale: float) -> np.ndarray:
    standard = np.subtract(plane, float(center), dtype=np.result_type(plane, np.float32))
    standard /= float(scale)
    return standard.clip(-_LIMIT, _LIMIT, out=standard).astype(np.float32, copy=False)


def _mirrored_sources(has_data: np.ndarray) -> Any:
    """Return the row and column to fill each pixel from, so that texture goes on into holes."""
    positions = np.indices(has_data.shape, np.int32)
    nearest = ndimage.distance_transform_edt(~has_data, return_distances=False, return_indices=True)
    mirrored = (2 * nearest - positions).clip(0, np.reshape(has_data.shape, (2, 1, 1)) - 1)
    return tuple(nearest[:, *mirrored])
