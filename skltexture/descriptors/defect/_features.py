"""The descriptor that `DefectDetector` uses by default."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from ..._columns import Column, Role
from ..._input.images import Picture
from ..._operators.counting import FeatureMap
from ..._operators.filters import blur, fading_blur, medians
from ..._operators.holes import fill_holes
from ..._operators.pca import principal_axes
from ..._operators.pyramid import halve
from ..._operators.sampling import sample_cells, some_of
from ..._operators.statistics import Statistics
from ..._operators.tiling import central_part
from ..._prepare.units import black_and_mean
from ..._running.stream import Stream
from .._base import Descriptor
from ._lines import HALF_LENGTH, N_DIRECTIONS, line_sums, strongest_lines
from ._templates import N_TEMPLATES, SIZE, STEP, learn_templates, template_energies

# Each mixture's features, in order.
_MIXTURE_NAMES = {
    Role.ENERGY: [f"energy{index}" for index in range(N_TEMPLATES)],
    Role.COVERAGE: ["coverage"],
    Role.FINE_PATCH: [f"half{index}" for index in range(SIZE**2)],
    Role.COARSE_PATCH: [f"quarter{index}" for index in range(SIZE**2)],
    Role.DARK_LINE: ["dark_line"],
    Role.BRIGHT_LINE: ["bright_line"],
}

_DARK = 0.1  # Added before the logarithm, in mean levels, so that shadows' noise stays small.
_DARK_TINT = 0.03  # Less is added for colors, since with more a shadow would change the hue.
_MAX_MIXTURES = 8
_IMAGES_LEARNT = 16
_PATCHES_PER_IMAGE = 2048
_SIDE_LEARNT = 384


class DefectFeatures(Descriptor):
    """Describe every fourth pixel by what a defect would change, in the terms of good images.

    The maps are of the logarithm of the image, so exposure and shading change them little:

    - the energy along 24 principal components of 5 x 5 patches, each in units of its variance,
      and the share of those patches that lie on data;
    - the 5 x 5 patch itself, less its mean, at half size, and at quarter size;
    - the strongest dark line and bright line through the pixel, among 16 directions;
    - the tone, and the tint of red, green and blue, or of each band.

    A stack's first three are taken on up to 8 principal mixtures of its bands. This descriptor is
    for `LocalFeatures`: averaged over a whole image, most of it says little.

    Parameters
    ----------
    n_jobs : int, optional
        Threads to spread the images over; -1 for all cores.
    memory : str, path or ImageCache, optional
        A folder in which to cache each image's features.
    verbose : int, default=0
        Above 0, show a progress bar.

    Attributes
    ----------
    mixtures_ : ndarray of shape (n_mixtures, n_planes)
        The weights of the planes in each mixture.
    templates_ : ndarray of shape (n_mixtures, 24, 25)
        The flat components, divided by their standard deviations.
    line_scales_ : ndarray of shape (n_mixtures, 16)
        The usual strength of lines in each direction.

    Examples
    --------
    >>> from skimage.data import gravel
    >>> from skltexture import DefectFeatures, LocalFeatures
    >>> LocalFeatures(DefectFeatures(), window=8, stride=8).fit_transform([gravel()]).shape
    (1, 64, 64, 81)
    """

    _learns = True
    alignment = STEP
    _patch_size = SIZE
    uses_statistics = True
    keeps_wild_pixels = True  # A pinhole is a defect.

    def __init__(self, *, n_jobs: int | None = None, memory: Any = None, verbose: int = 0) -> None:
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    def reach(self) -> int:
        """Return how many pixels away a feature can be changed from."""
        return 2 * (HALF_LENGTH + 8)

    def _min_size(self) -> int:
        return 28  # A patch of the quarter-size plane, and a pixel on each side of it.

    def _learn(self, images: Stream, y: Any) -> None:
        images = some_of(images, _IMAGES_LEARNT)
        parts = images.map(self._central_part)
        self.mixtures_ = _learn_mixtures(parts)
        templates = []
        scales = []
        for mixture in self.mixtures_:
            planes = [(_mix(mixture, logs), has_data) for logs, has_data in parts]
            patches = np.hstack([_draw_patches(*plane) for plane in planes])
            if not patches.size:
                raise ValueError("No 5 x 5 patch is free of missing data. Pass larger regions.")
            templates.append(learn_templates(patches))
            scales.append(np.median([_line_scales(*plane) for plane in planes], axis=0))
        self.templates_ = np.array(templates)
        self.line_scales_ = np.array(scales)

    def _central_part(self, picture: Picture) -> tuple[np.ndarray, np.ndarray | None]:
        self._check_picture(picture)
        part = central_part(picture, _SIDE_LEARNT)
        return _logarithms(part, black_and_mean(part.planes))

    def _maps(self, picture: Picture, statistics: Statistics) -> Iterator[FeatureMap]:
        levels = statistics.get("levels", black_and_mean, picture.planes)
        logs, has_data = _logarithms(picture, levels)
        whole = [_whole_patches(has_data, octave) for octave in range(3)]
        for mixture, templates, scales in zip(
            self.mixtures_, self.templates_, self.line_scales_, strict=True
        ):
            plane = _mix(mixture, logs)
            half = halve(plane)
            quarter = halve(half)
            energies = _energies(plane, templates, whole[0])
            yield from (FeatureMap(energies[:-1], STEP), FeatureMap(energies[-1:], STEP))
            yield FeatureMap(_patches(half, 2, whole[1]), STEP)
            yield FeatureMap(_patches(quarter, 1, whole[2]), STEP)
            lines = strongest_lines(line_sums(half, _clear_of_holes(has_data)), scales)
            yield from (FeatureMap(one[None], STEP) for one in _without_holes(lines, has_data))
        tone = quarter if len(logs) == 1 else halve(halve(logs.mean(axis=0)))
        yield FeatureMap(_without_holes(tone[None], has_data), STEP)
        yield FeatureMap(_without_holes(_tints(picture, levels, tone.shape), has_data), STEP)

    def _names_out(self, planes: list[str]) -> list[str]:
        names = [name for part in _MIXTURE_NAMES.values() for name in part]
        mixtures = range(min(len(planes), _MAX_MIXTURES))
        bands = planes if len(planes) > 1 else ["red", "green", "blue"]
        texture = [f"mixture{mixture}_{name}" for mixture in mixtures for name in names]
        return [*texture, "tone", *(f"{band}_tint" for band in bands)]

    def _band_columns(self, n_planes: int, in_windows: bool) -> list[Column]:
        texture = [Column(role) for role, names in _MIXTURE_NAMES.items() for _ in names]
        tints = [Column(Role.TINT)] * (n_planes if n_planes > 1 else 3)
        return [*texture * len(self.mixtures_), Column(Role.TONE), *tints]


def _logarithm(values: np.ndarray, levels: list[float]) -> np.ndarray:
    black, mean = levels
    scaled = ((values - (black - _DARK * mean)) / mean).astype(np.float32, copy=False)
    return np.log(scaled.clip(_DARK / 2, 1e30, out=scaled), out=scaled)


def _logarithms(picture: Picture, levels: list[float]) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the planes' logarithms with their holes filled, and where all of them have data."""
    logs = _logarithm(picture.planes, levels)
    if not picture.has_holes:
        return logs, None
    has_data = ~np.isnan(logs).any(axis=0)
    return np.nan_to_num([fill_holes(plane) for plane in logs]), has_data


def _tints(picture: Picture, levels: list[float], shape: tuple[int, ...]) -> np.ndarray:
    """Return the logarithm of each color or band, less the mean of them all. Grey gives zeros."""
    if picture.rgb is None and len(picture.planes) == 1:
        return np.zeros((3, *shape), np.float32)
    black, mean = levels
    quarters = []
    for channel in picture.channels:
        light = (channel.astype(picture.planes.dtype, order="C") - black) / mean
        if picture.has_holes:
            light = fill_holes(np.where(np.isnan(picture.planes[0]), np.nan, light))
        quarters.append(halve(halve(light)))
    logs = np.log(np.fmax(quarters, 0) + _DARK_TINT)
    return logs - logs.mean(axis=0)


def _mix(mixture: np.ndarray, logs: np.ndarray) -> np.ndarray:
    return logs[0] if len(logs) == 1 else np.tensordot(mixture, logs, 1)


def _learn_mixtures(parts: list[tuple[np.ndarray, np.ndarray | None]]) -> np.ndarray:
    """Return the principal components of the bands' detail. They change if bands part ways."""
    n_planes = len(parts[0][0])
    if n_planes == 1:
        return np.ones((1, 1), np.float32)
    details = ((logs[:, 2::3, 2::3] - logs[:, :-2:3, :-2:3]) for logs, _ in parts)
    covariance = sum(np.cov(detail.reshape(n_planes, -1)) for detail in details)
    vectors = principal_axes(np.asarray(covariance))[1][:_MAX_MIXTURES]
    return (vectors * np.where(vectors.sum(axis=1) < 0, -1, 1)[:, None]).astype(np.float32)


def _whole_patches(has_data: np.ndarray | None, octave: int) -> np.ndarray | None:
    """Say which patches of an octave, by their first pixel, lie on data. None stands for all."""
    if has_data is None:
        return None
    share = has_data.astype(np.float32)
    for _ in range(octave):
        share = halve(share)
    return ndimage.minimum_filter(share > 0.85, SIZE)[2:-2, 2:-2]


def _clear_of_holes(has_data: np.ndarray | None) -> np.ndarray | None:
    return None if has_data is None else halve(has_data.astype(np.float32)) > 0.75


def _without_holes(maps: np.ndarray, has_data: np.ndarray | None) -> np.ndarray:
    if has_data is not None:
        maps[:, ~ndimage.maximum_filter(has_data, STEP + 1)[::STEP, ::STEP]] = np.nan
    return maps


def _draw_patches(plane: np.ndarray, has_data: np.ndarray | None) -> np.ndarray:
    windows = sliding_window_view(plane, (SIZE, SIZE))
    whole = _whole_patches(has_data, 0)
    whole = np.ones(windows.shape[:2], bool) if whole is None else whole
    chosen = np.divmod(sample_cells(whole, _PATCHES_PER_IMAGE), whole.shape[1])
    return windows[chosen].reshape(-1, SIZE**2).T


def _line_scales(plane: np.ndarray, has_data: np.ndarray | None) -> np.ndarray:
    counted = _clear_of_holes(has_data)
    sums = line_sums(halve(plane), counted)
    cells = sample_cells(np.ones(sums.shape[1:]) if counted is None else counted, 1024)
    sizes = abs(sums.reshape(N_DIRECTIONS, -1)[:, cells if len(cells) else [0]])
    scales = medians(sizes)
    # Along noiseless stripes nothing varies, and a direction is not trusted that far.
    return scales + np.float32(0.02 * scales.max() + 1e-3)


def _energies(plane: np.ndarray, templates: np.ndarray, whole: np.ndarray | None) -> np.ndarray:
    """Return ``(25, h, w)``: each template's mean squared response, and the share of patches."""
    sums, counts = template_energies(plane, templates, whole)
    counts /= STEP**2
    maps = np.empty((N_TEMPLATES + 1, len(counts) + 1, counts.shape[1] + 1), np.float32)
    smooth = blur(counts, 1)
    smooth[smooth < 0.125] = np.nan
    np.divide(blur(sums, 1), STEP**2 * smooth, out=maps[:-1, 1:, 1:])
    maps[-1, 1:, 1:] = fading_blur(counts, 1) + 0 * smooth
    maps[:, 0] = maps[:, 1]  # No patch is centred so near the border.
    maps[:, :, 0] = maps[:, :, 1]
    return maps


def _patches(plane: np.ndarray, step: int, whole: np.ndarray | None) -> np.ndarray:
    """Return ``(25, h, w)``: the patch around each cell, moved inwards at the border.

    The outermost pixels of the quarter-size plane come from a mirror image, which breaks patterns.
    """
    margin = 2 - step
    rows, columns = (
        (np.arange(0, length, step) - SIZE // 2).clip(margin, length - SIZE - margin)
        for length in plane.shape
    )
    patches = np.empty((SIZE**2, len(rows), len(columns)), np.float32)
    for across in range(SIZE):
        narrow = plane.take(columns + across, axis=1)
        for down in range(SIZE):
            narrow.take(rows + down, axis=0, out=patches[down * SIZE + across], mode="clip")
    patches -= patches.mean(axis=0)
    if whole is not None:
        patches[:, ~whole[np.ix_(rows, columns)]] = np.nan
    return patches
