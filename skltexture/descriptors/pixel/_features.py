"""The default features for labelling pixels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import ndimage

from ..._checks import check_choice
from ..._columns import Column
from ..._input.images import Picture
from ..._input.units import white_level
from ..._operators.color import has_color, opponent_colors
from ..._operators.counting import FeatureMap
from ..._operators.filters import moments
from ..._operators.holes import nearest_known
from ..._operators.pca import principal_axes
from ..._operators.sampling import some_of, spread_points
from ..._operators.statistics import Statistics
from ..._prepare import exposure as exposures
from ..._prepare.wild_pixels import tame_picture
from ..._running.stream import Stream
from .._base import Descriptor
from ._maps import N_LEVELS, Group, band_groups, color_groups, grey_groups, spectrum_groups

_MAX_REFERENCES = 32  # Training images whose exposures are learnt from.
_MAX_TEXTURED_BANDS = 12  # Of more bands, this many principal components get texture features.
_N_SPECTRA = 4000  # Pixels per image, for the means and the bands' covariance.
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

    Brightness and contrast are adjusted to match the training images. The match compares small
    patches, so it does not depend on how much of each phase there is.

    Parameters
    ----------
    exposure : {"varying", "shared"}, default="varying"
        With "varying", the training images are brought to one mean and one deviation. With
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
        surveys = some_of(images, _MAX_REFERENCES).map(self._survey)
        blocks, colors, spectra, sizes, whites = zip(*surveys, strict=True)
        is_shared = self.exposure == "shared"
        joined = np.hstack(blocks) if is_shared else exposures.standardized_together(list(blocks))
        reference = exposures.learn_reference([joined])
        self.reference_ = reference._asdict() if reference else {}
        matches = (
            exposures.match_exposure(one, None if is_shared else reference) for one in blocks
        )
        self.exposures_ = np.array([match[:2] for match in matches])
        self.size_ = min(*sizes, _LARGE)
        self.white_ = whites[0]
        self.color_ = any(colors)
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
            variances, axes = principal_axes(pixels @ pixels.T / pixels.shape[1])
            whitening = axes / np.sqrt(variances + 1e-4)[:, None]
            self.components_ = whitening[:_MAX_TEXTURED_BANDS].astype(np.float32)
        groups = self._ordered_groups()
        self.names_ = [f"step{2**group.level}_{name}" for group in groups for name in group.names]

    def _ordered_groups(self) -> list[Group]:
        """Return the groups of a single pixel, in the order of the features."""
        groups = self._groups(np.zeros((len(self.band_means_), 1, 1)), np.zeros((1, 1, 3)), 0, 1)
        return sorted(groups, key=lambda group: group.level)

    def _band_columns(self, n_planes: int, in_windows: bool) -> list[Column]:
        return [Column(group.role) for group in self._ordered_groups() for _ in group.names]

    def _survey(self, picture: Picture) -> tuple[np.ndarray, bool, np.ndarray, int, float]:
        """Return what `_learn` needs of an image: blocks, colour, some pixels, size and white."""
        self._check_picture(picture)
        picture = tame_picture(picture)
        flat = picture.planes.reshape(len(picture.planes), -1)
        if picture.has_holes:
            flat = flat[:, ~np.isnan(flat).any(axis=0)]
        chosen, _ = spread_points(flat.shape[::-1], _N_SPECTRA)
        blocks = exposures.describe_blocks(picture, 1)
        return blocks, has_color(picture), flat[:, chosen], flat.shape[1], white_level(picture)

    def _exposure(self, picture: Picture) -> tuple[float, float]:
        """Return what stands for ``center_`` and ``scale_`` in an image."""
        blocks = exposures.describe_blocks(picture, 1)
        if not (self.reference_ and blocks.size):
            return self.center_, self.scale_
        training = exposures.Reference(**self.reference_), self.exposures_
        level = np.hypot(self.center_, self.scale_)
        depth = exposures.match_depth(blocks, *training, self.white_ / white_level(picture), level)
        blocks[:2] *= depth
        found = exposures.match_exposure(blocks, training[0])
        is_crop = picture.planes[0].size < self.size_ / 2
        if not (found.is_familiar or is_crop):
            mean, deviation = moments(picture.grey)
            return mean, deviation or self.scale_
        gain, offset, _ = exposures.prefer_known(blocks, *training, found, is_crop)
        return (self.center_ - offset) / (depth * gain), self.scale_ / (depth * gain)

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
            planes = planes.reshape(len(planes), -1).take(sources, axis=1)
            rgb = None if rgb is None else rgb.reshape(-1, 3).take(sources, axis=0)

        levels: list[list[np.ndarray]] = [[] for _ in range(N_LEVELS)]
        for group in self._groups(planes, rgb, center, scale):
            levels[group.level].append(group.values)
        for level in range(N_LEVELS):
            groups = levels.pop(0)
            # Full-size planes are too large to be worth copying into one map.
            for values in [np.concatenate(groups)] if level else groups:
                if has_data is not None:
                    np.copyto(values, np.nan, where=~has_data)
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


def _standard(plane: np.ndarray, center: float, scale: float) -> np.ndarray:
    standard = np.subtract(plane, float(center), dtype=np.result_type(plane, np.float32))
    standard /= float(scale)
    return standard.clip(-_LIMIT, _LIMIT, out=standard).astype(np.float32, copy=False)


def _mirrored_sources(has_data: np.ndarray) -> np.ndarray:
    """Return the flat index to fill each pixel from, so that texture goes on into holes."""
    nearest = nearest_known(~has_data)
    mirrored = 2 * nearest - np.indices(has_data.shape, np.int32)
    places = np.ravel_multi_index(tuple(mirrored), has_data.shape, mode="clip")
    return (nearest[0] * has_data.shape[1] + nearest[1]).take(places)
