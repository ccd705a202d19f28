"""The default local features: patterns by strength at three scales, LBP, brightness and colour."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..._columns import Column, Role
from ..._input.images import Picture
from ..._operators.borders import mirror
from ..._operators.color import has_color, opponent_colors
from ..._operators.counting import LabelMap
from ..._operators.filters import TIE, gaussian
from ..._operators.holes import fill_holes, has_nan
from ..._operators.jit import kernel
from ..._operators.mappings import n_labels
from ..._operators.matching import match_templates
from ..._operators.rings import lbp_labels
from ..._operators.sampling import golden_positions, some_of, spread_points
from ..._operators.statistics import Statistics
from ..._running.stream import Stream
from .._base import Descriptor
from .._templates import natural_templates

_SCALES = (1, 2, 4)
_N_TEMPLATES = 10
_N_STRENGTHS = 4
_N_LEVELS = 16
_PLANE_MAPS = {f"patterns{scale}": 2 * _N_TEMPLATES * _N_STRENGTHS for scale in _SCALES} | {
    "lbp": n_labels("u2", 8),
    "brightness": _N_LEVELS,
}
_COLOR_MAPS = ("red", "yellow")

# What each of a plane's maps counts for, as chosen on mosaics. Wider patterns blur boundaries into
# strips that pass for textures, so they weigh less. Lighting changes brightness more than anything
# else, so that only settles close calls.
_ROLES = Role.TEXTURE, Role.WIDE_TEXTURE, Role.WIDE_TEXTURE, Role.TEXTURE, Role.TEXTURE
_WEIGHTS = [1, 1, 0.5, 1, 0.2]
_BAND_LEVEL_WEIGHT = 0.8  # In place of the last. The bands' levels are a stack's color.
_COLOR_WEIGHT = 0.6

# Narrower bins would blow up a slight tint or gradient. In deviations, and in chromaticity.
_BRIGHTNESS_STEP = 0.5
_COLOR_STEP = 0.02
_IMAGES_CHECKED = 16  # For colour, and for how planes correlate.
_MAX_PAIRS = 6
_CORRELATION_EDGES = np.linspace(-0.75, 0.75, 7, dtype=np.float32)
_N_CORRELATIONS = len(_CORRELATION_EDGES) + 1
_BLOCK = 16
_N_BLOCKS = 512


class MultiscalePatternHistogram(Descriptor):
    """Histograms of fine patterns, brightness and colour, for telling an image's regions apart.

    Each pixel gets its best PCA pattern, with its sign and one of four strengths, at three scales;
    its uniform LBP code; one of 16 levels of brightness; and, if the images in `fit` have colour,
    one of 16 levels of each opponent colour. The levels are quantiles, so these features are meant
    for windows: they are the default of `LocalFeatures` and of `TextureSegmenter`. They tell a
    texture from a turned copy. Every pixel that has data is counted.

    Each plane of a stack is described so. For up to six pairs of planes, a pixel also gets one of 8
    levels of how the two correlate around it.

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
    has_color_ : bool
        Whether colour is described.
    pairs_ : list of [int, int]
        The pairs of planes whose correlation varies most across the images in `fit`.
    n_planes_in_ : int
        Planes per image seen in `fit`.

    Examples
    --------
    >>> from skimage.data import brick, coffee
    >>> from skltexture import MultiscalePatternHistogram
    >>> [MultiscalePatternHistogram().fit_transform([one]).shape for one in (brick(), coffee())]
    [(1, 315), (1, 347)]
    """

    _learns = True
    alignment = max(_SCALES)
    uses_statistics = True

    def __init__(self, *, n_jobs: int | None = None, memory: Any = None, verbose: int = 0) -> None:
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    def label_maps(
        self, plane: np.ndarray, index: int, statistics: Statistics | None = None
    ) -> Iterator[LabelMap]:
        """Label a plane by its patterns at each scale, its LBP codes and its brightness."""
        statistics = statistics or Statistics()
        holes = _holes(plane)
        mean, deviation = statistics.moments(plane)
        grey = fill_holes(plane) - mean
        grey /= deviation or abs(mean) or 1
        grey = grey.clip(-1e9, 1e9).astype(np.float32, copy=False)

        for scale in _SCALES:
            patterns, strengths = _patterns(grey, scale)
            patterns *= _N_STRENGTHS
            patterns += _levels(strengths, holes, statistics, f"strength{scale}", _N_STRENGTHS)
            yield _counted(patterns, holes, _PLANE_MAPS[f"patterns{scale}"])
        del patterns, strengths
        codes, n_codes, _ = lbp_labels(mirror(grey, 1), 8, 1, "u2", float(TIE))
        yield _counted(codes[1:-1, 1:-1], holes, n_codes)
        del codes
        levels = _levels(grey, holes, statistics, "brightness", _N_LEVELS, _BRIGHTNESS_STEP)
        yield _counted(levels, holes, _N_LEVELS)

    def reach(self) -> int:
        """Return the radius of the widest patterns, and of the blur before them."""
        return 4 * max(_SCALES)

    def bin_names(self, index: int) -> list[str]:
        """Name a plane's features by their map and their bin."""
        return [f"{name}_bin{label}" for name, size in _PLANE_MAPS.items() for label in range(size)]

    def _learn(self, images: Stream, y: Any) -> None:
        colors, correlations = zip(*some_of(images, _IMAGES_CHECKED).map(_survey), strict=True)
        self.has_color_ = any(colors)
        self.pairs_ = _varied_pairs(np.concatenate(correlations))

    def _check_picture(self, picture: Picture) -> None:
        super()._check_picture(picture)
        if self.has_color_ and picture.rgb is None:
            raise ValueError("The features were fitted on colour. Pass colour, or fit on grey.")

    def _maps(self, picture: Picture, statistics: Statistics) -> Iterator[Any]:
        yield from super()._maps(picture, statistics)
        if self.has_color_:
            holes = _holes(picture.planes[0])
            colors = _chromaticities(picture, holes, statistics)
            for name, values in zip(_COLOR_MAPS, colors, strict=True):
                levels = _levels(values, holes, statistics, name, _N_LEVELS, _COLOR_STEP)
                yield _counted(levels, holes, _N_LEVELS)
        for pair in self.pairs_:
            yield _correlation_map(picture.planes[pair])

    def _band_columns(self, n_planes: int, in_windows: bool) -> list[Column]:
        # Bands may all differ between two regions, or only one may. This suits both.
        divisor = n_planes**0.25
        weights = _WEIGHTS if n_planes == 1 else [*_WEIGHTS[:-1], _BAND_LEVEL_WEIGHT]
        columns = []
        for plane in range(n_planes):
            for size, role, weight in zip(_PLANE_MAPS.values(), _ROLES, weights, strict=True):
                columns += [Column(role, (plane,), weight / divisor)] * size
        n_colors = self.has_color_ * len(_COLOR_MAPS) * _N_LEVELS
        columns += [Column(weight=_COLOR_WEIGHT / divisor)] * n_colors
        for pair in self.pairs_:
            columns += [Column(planes=tuple(pair), weight=1 / divisor)] * _N_CORRELATIONS
        return columns

    def _names_out(self, planes: list[str]) -> list[str]:
        colors = _COLOR_MAPS if self.has_color_ else ()
        names = [f"{name}_bin{label}" for name in colors for label in range(_N_LEVELS)]
        for one, other in self.pairs_:
            names += [f"{planes[one]}_{planes[other]}_bin{at}" for at in range(_N_CORRELATIONS)]
        return super()._names_out(planes) + names


def _holes(plane: np.ndarray) -> np.ndarray | None:
    return np.isnan(plane) if has_nan(plane.ravel()) else None


def _counted(labels: np.ndarray, holes: np.ndarray | None, size: int) -> LabelMap:
    labels = labels.astype(np.int8)  # A segmenter holds all the maps at once.
    if holes is not None:
        labels[holes] = -1
    return LabelMap(labels, size)


def _levels(
    values: np.ndarray,
    holes: np.ndarray | None,
    statistics: Statistics,
    name: str,
    n_bins: int,
    gap: float = 0.0,
) -> np.ndarray:
    """Bin values by edges that are a statistic of the whole image."""
    edges = statistics.get(
        name, lambda: _quantile_edges(values if holes is None else values[~holes], n_bins, gap)
    )
    labels = np.empty(values.shape, np.int32)
    _digitize(values.ravel(), np.array(edges, np.float32), labels.ravel())
    return labels


def _patterns(grey: np.ndarray, scale: int) -> tuple[np.ndarray, np.ndarray]:
    """Match templates whose taps lie ``scale`` pixels apart, keeping the winner's sign."""
    templates = natural_templates(4, 15000, 0)[:_N_TEMPLATES]
    smoothed = grey
    if shift := scale // 2:  # A template of even size is centred this far before its pixel.
        smoothed = np.pad(gaussian(grey, scale / 2, 3, "reflect"), (0, shift), "edge")
        smoothed = smoothed[shift:, shift:]
    labels = np.empty(grey.shape, np.int32)
    strengths = np.empty(grey.shape, np.float32)
    for y, x in np.ndindex(min(scale, grey.shape[0]), min(scale, grey.shape[1])):
        phase = np.s_[y::scale, x::scale]
        pixels = np.ascontiguousarray(smoothed[phase])
        responses = np.empty_like(pixels)
        labels[phase] = match_templates(pixels, templates, "both", responses)
        strengths[phase] = responses
    return labels, strengths


def _chromaticities(
    picture: Picture, holes: np.ndarray | None, statistics: Statistics
) -> tuple[np.ndarray, np.ndarray]:
    """Return the two opponent colours over brightness, which shading leaves unchanged."""
    assert picture.rgb is not None
    red, green, blue = (picture.rgb[..., channel].astype(np.float32) for channel in range(3))
    if holes is not None:
        red[holes] = green[holes] = blue[holes] = 0
    total = abs(red) + abs(green) + abs(blue)
    # The hue of a nearly black pixel is noise.
    total += (
        statistics.get(
            "dark", lambda: 0.1 * total.sum(dtype=float) / (np.count_nonzero(total) or 1)
        )
        or 1
    )
    redness, yellowness = opponent_colors(red, green, blue)
    return redness / total, 2 * yellowness / total


def _survey(picture: Picture) -> tuple[bool, np.ndarray]:
    """Say whether there is colour, and return how the planes correlate in blocks: (n, K, K)."""
    planes = picture.stacks()[0].planes
    if len(planes) == 1:
        return has_color(picture), np.zeros((0, 1, 1))
    windows = sliding_window_view(planes, np.minimum(planes.shape[1:], _BLOCK).tolist(), (1, 2))
    blocks = windows[:, *spread_points(windows.shape[1:3], _N_BLOCKS)].astype(float)
    blocks = blocks.reshape(len(planes), _N_BLOCKS, -1).swapaxes(0, 1)
    blocks = blocks[~np.isnan(blocks).any(axis=(1, 2))]
    blocks -= blocks.mean(axis=2, keepdims=True)
    blocks /= np.linalg.norm(blocks, axis=2, keepdims=True) + 1e-300
    return False, blocks @ blocks.swapaxes(1, 2)


def _varied_pairs(correlations: np.ndarray) -> list[list[int]]:
    pairs = np.column_stack(np.triu_indices(correlations.shape[1], 1))
    variances = correlations.var(axis=0)[*pairs.T] if len(correlations) else np.zeros(len(pairs))
    return sorted(pairs[np.argsort(-variances)[:_MAX_PAIRS]].tolist())


def _correlation_map(planes: np.ndarray) -> LabelMap:
    """Label each pixel by how the detail of two planes correlates within a few pixels of it."""
    one, other = (np.sign(plane - gaussian(plane, 3.0, 3)) for plane in map(fill_holes, planes))
    labels = np.empty(one.shape, np.int32)
    _digitize(gaussian(one * other, 1.5, 3).ravel(), _CORRELATION_EDGES, labels.ravel())
    return _counted(labels, _holes(planes[0] + planes[1]), _N_CORRELATIONS)


def _quantile_edges(values: np.ndarray, n_bins: int, gap: float) -> np.ndarray:
    """Return edges that fill the bins equally, but lie at least ``gap`` apart."""
    sample = np.sort(values.ravel()[golden_positions(values.size, 8192)])
    edges = sample[np.arange(1, n_bins) * len(sample) // n_bins] + TIE
    steps = np.concatenate([[0], np.maximum(np.diff(edges), gap).cumsum()])
    middle = len(edges) // 2
    return edges[middle] + steps - steps[middle]


@kernel
def _digitize(values: np.ndarray, edges: np.ndarray, labels: np.ndarray) -> None:
    for start in range(0, len(values), 2048):
        run, bins = values[start : start + 2048], labels[start : start + 2048]
        bins.fill(0)
        for edge in edges:
            for x in range(len(run)):
                bins[x] += np.int32(run[x] > edge)
