"""The default features for labelling pixels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import ndimage

from .._checks import check_choice
from .._input.images import Picture
from .._operators.color import has_color, opponent_colors
from .._operators.counting import FeatureMap
from .._operators.outliers import tame_picture
from .._operators.statistics import Statistics
from .._operators.tiling import spread
from .._running.stream import Stream
from ._base import Descriptor
from ._exposure import Probe, learn_reference, match_exposure, probe
from ._pixel_maps import N_LEVELS, Group, band_groups, color_groups, grey_groups, spectrum_groups

_MAX_REFERENCES = 32  # Training images whose exposures are kept.
_MAX_TEXTURED_BANDS = 12  # Of more bands, this many principal components get texture features.
_N_SPECTRA = 2000  # Pixels per image, for the bands' means and covariance.
_LIMIT = 10  # In deviations. Nothing brighter or darker can swamp its surroundings.
_DARK = 0.1  # Added before a colour's logarithm, in mean brightnesses: shadows have no hue.


class PixelFeatures(Descriptor):
    """Brightness, shape, texture and colour around every pixel, at scales from 1 to 100 pixels.

    These are the default features of `PixelClassifier`: 197 for a grey image. Each is
    computed at the level of a Gaussian pyramid that its scale calls for. They are the gradient and
    the Hessian's eigenvalues, morphological gaps, soft thresholds, and pooled filter energies with
    their coherence and direction. Colour adds two opponent channels. A stack adds each band's
    texture, and how the bands correlate.

    `fit` notes how the training images are exposed, and other images are brought to match them.

    Parameters
    ----------
    exposure : {"varying", "shared"}, default="varying"
        With "varying", an image whose histogram has the shape of a training image's is
        standardised by its own mean and deviation. With "shared", grey levels are taken to mean
        the same in all images. Any other image, such as a crop of one phase, is read as the
        training images are, after a gain if its grey levels call for one.
    n_jobs : int, optional
        How many images to work on at once. -1 uses every core.
    memory : str, path or ImageCache, optional
        Where to cache the features.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    reference_ : dict of ndarray
        The training images' exposures and histograms.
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
        return 4 * self.alignment  # Halving reaches three samples of the top level, enlarging one.

    def _check_params(self) -> None:
        check_choice("exposure", self.exposure, ("varying", "shared"))

    def _learn(self, images: Stream, y: Any) -> None:
        surveys = images.take(spread(len(images), _MAX_REFERENCES)).map(self._survey)
        probes, colors, spectra = zip(*surveys, strict=True)
        self.reference_ = learn_reference(list(probes), self.exposure == "shared")
        self.color_ = any(colors)

        exposures = zip(spectra, self.reference_["exposures"], strict=True)
        pixels = np.hstack([(one - center) / scale for one, (center, scale) in exposures])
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

    def _survey(self, picture: Picture) -> tuple[Probe, bool, np.ndarray]:
        """Return what `_learn` needs of an image: a probe, if it has colour, and some pixels."""
        self._check_picture(picture)
        planes = tame_picture(picture).planes
        grey = _grey(planes)
        with_data = np.flatnonzero(grey == grey) if picture.has_holes else range(grey.size)
        chosen = [with_data[at] for at in spread(len(with_data), _N_SPECTRA)]
        return probe(grey), has_color(picture), planes.reshape(len(planes), -1)[:, chosen]

    def _maps(self, picture: Picture, statistics: Statistics) -> Iterator[FeatureMap]:
        if self.color_ and picture.rgb is None:
            raise ValueError(
                "It is grey, but the training images have colour. Pass colour, or train on grey."
            )
        grey = _grey(picture.planes)
        center, scale = statistics.get(
            "exposure", lambda: match_exposure(probe(grey), self.reference_)
        )
        has_data = grey == grey if picture.has_holes else None
        planes = picture.planes
        rgb = picture.rgb
        if has_data is not None:
            sources = _mirrored_sources(has_data)
            planes = planes[:, *sources]
            rgb = None if rgb is None else rgb[sources]

        levels: list[list[np.ndarray]] = [[] for _ in range(N_LEVELS)]
        for level, _, values in self._groups(planes, rgb, center, scale):
            levels[level].extend(values)
        for level in range(N_LEVELS):
            values = np.array(levels.pop(0))
            if has_data is not None:
                values[:, ~has_data] = np.nan
                # Keep every coarser sample that a pixel with data is interpolated from.
                has_data = ndimage.maximum_filter(has_data, 3)[::2, ::2]
            yield FeatureMap(values, 2**level)

    def _groups(self, planes: np.ndarray, rgb: Any, center: float, scale: float) -> Iterator[Group]:
        grey = _standard(_grey(planes), center, scale)
        yield from grey_groups(grey)
        if self.color_:
            brightness = np.hypot(center, scale)
            channels = (rgb[..., channel].clip(0) / brightness for channel in range(3))
            logs = (np.log(channel + _DARK, dtype=np.float32) for channel in channels)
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


def _grey(planes: np.ndarray) -> np.ndarray:
    return planes[0] if len(planes) == 1 else planes.mean(axis=0)


def _standard(plane: np.ndarray, center: float, scale: float) -> np.ndarray:
    standard = ((plane - float(center)) / float(scale)).clip(-_LIMIT, _LIMIT)
    return standard.astype(np.float32, copy=False)


def _mirrored_sources(has_data: np.ndarray) -> Any:
    """Return the row and column to fill each pixel from, so that texture goes on into holes."""
    positions = np.indices(has_data.shape, np.int32)
    nearest = ndimage.distance_transform_edt(~has_data, return_distances=False, return_indices=True)
    mirrored = (2 * nearest - positions).clip(0, np.reshape(has_data.shape, (2, 1, 1)) - 1)
    return tuple(nearest[:, *mirrored])
