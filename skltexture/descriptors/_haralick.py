"""Haralick's statistics of grey-level co-occurrence matrices."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._base import FeatureExtractor
from .._checks import check_choice, check_flag, check_integer, check_real, is_sequence
from .._input.images import Picture
from .._input.limits import MAX_MAGNITUDE, MAX_RADIUS
from .._operators.jit import inline, kernel
from .._operators.statistics import Statistics
from .._operators.windows import WindowFunction, Windows
from .._prepare.wild_pixels import range_without_stuck_pixels, tame_picture

STATISTICS = (
    *("contrast", "dissimilarity", "homogeneity", "ASM", "energy", "correlation"),
    *("mean", "variance", "std", "entropy"),
    *("sum_variance", "sum_entropy", "difference_variance", "difference_entropy", "imc1", "imc2"),
)
_ANGLES = (0, 45, 90, 135)
_MAX_LEVELS = 1024


class HaralickFeatures(FeatureExtractor):
    """Statistics of how often two grey levels occur a given distance apart.

    Pairs are counted both ways round, in four directions, at the offsets that scikit-image's
    ``graycomatrix`` uses. Its angles turn clockwise as an image is shown: "45deg" runs down to the
    right, along the stripes of ``make_texture("stripes", angle=-45)``.

    A pair with missing data is not counted. The features are ordered by plane, distance,
    direction and statistic. They differ in scale and some are negative, so standardise them, and
    use another classifier than `ChiSquareNN`. `LocalFeatures` makes maps of them.

    Parameters
    ----------
    levels : int, default=32
        How many equal intervals the grey levels are cut into, up to 1,024.
    distances : list of int, default=(1, 2, 4)
        Distances between the pixels of a pair, up to 256.
    statistics : list of str, optional
        By default all 16. "contrast", "dissimilarity", "homogeneity", "ASM", "energy",
        "correlation", "mean", "variance", "std" and "entropy" are those of ``graycoprops``.
        "sum_variance", "sum_entropy", "difference_variance", "difference_entropy", "imc1" and
        "imc2" complete Haralick's first 13, whose sum average is twice "mean". Logarithms are
        natural.
    average : bool, default=True
        Average each statistic over the directions, which makes it invariant to quarter turns.
    data_range : float or (low, high), optional
        The values that the intervals span, in the image's units: 255 stands for (0, 255). Values
        outside go to the first or last. By default each plane's own minimum and maximum, wild
        pixels apart, which makes the features invariant to gain, offset and bit depth.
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
    R. Haralick, K. Shanmugam and I. Dinstein, "Textural features for image classification", IEEE
    Transactions on Systems, Man, and Cybernetics, 1973.
    https://doi.org/10.1109/TSMC.1973.4309314

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from skltexture import HaralickFeatures
    >>> HaralickFeatures().fit_transform([brick(), grass()]).shape
    (2, 48)
    """

    def __init__(
        self,
        levels: int = 32,
        *,
        distances: Sequence[int] = (1, 2, 4),
        statistics: Sequence[str] | None = None,
        average: bool = True,
        data_range: float | Sequence[float] | None = None,
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
    ) -> None:
        self.levels = levels
        self.distances = distances
        self.statistics = statistics
        self.average = average
        self.data_range = data_range
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    @property
    def uses_statistics(self) -> bool:
        """Without ``data_range``, the grey levels depend on the whole plane."""
        return self.data_range is None

    @property
    def keeps_wild_pixels(self) -> bool:
        """With ``data_range``, they move no other pixel's level."""
        return not self.uses_statistics

    def reach(self) -> int:
        """Return 0: both pixels of a pair lie in the window that counts it."""
        return 0

    def _check_params(self) -> None:
        check_integer("levels", self.levels, 2, _MAX_LEVELS)
        check_flag("average", self.average)
        for name, values in ("distances", self.distances), ("statistics", self._statistics()):
            if not (is_sequence(values) and len(values)):
                raise ValueError(f"{name} must be a list of one or more, got {values!r}.")
        for distance in self.distances:
            check_integer("Each of distances", distance, 1, MAX_RADIUS)
        for statistic in self._statistics():
            check_choice("Each of statistics", statistic, STATISTICS)
        if self.data_range is not None:
            self._span()

    def _statistics(self) -> Sequence[str]:
        return STATISTICS if self.statistics is None else self.statistics

    def _span(self) -> tuple[float, float]:
        span: Any = self.data_range
        low, high = span if is_sequence(span) and len(span) == 2 else (0, span)
        low = check_real("The bottom of data_range", low, -MAX_MAGNITUDE)
        return low, check_real("The top of data_range", high, low, MAX_MAGNITUDE, above=True)

    def _min_size(self) -> int:
        return int(max(self.distances)) + 1

    def _names_out(self, planes: list[str]) -> list[str]:
        return [
            f"{plane}_haralick_d{distance}{direction}_{statistic}"
            for plane in planes
            for distance in self.distances
            for direction in ([""] if self.average else [f"_{angle}deg" for angle in _ANGLES])
            for statistic in self._statistics()
        ]

    def _transform_picture(self, picture: Picture) -> np.ndarray:
        table = np.empty((len(picture.planes), len(self.distances), len(_ANGLES), len(STATISTICS)))
        picture = tame_picture(picture) if self.uses_statistics else picture
        for plane, by_distance in zip(picture.planes, table, strict=True):
            grey = self._quantize(plane, Statistics())
            if not _describe_all(grey, len(plane), self._steps(), int(self.levels), by_distance):
                raise ValueError(
                    "Nothing is left to count: in one direction, no two pixels at one of the "
                    "distances both have data. Pass a larger region, or smaller distances."
                )
        return self._select(table).ravel()

    def _maps(self, picture: Picture, statistics: Statistics) -> Iterator[WindowFunction]:
        """Yield each plane's statistics of windows, all of which share its grey levels."""
        for index, plane in enumerate(picture.planes):
            grey = self._quantize(plane, statistics.of_plane(index))
            depth = len(self._names_out([""]))
            yield WindowFunction(functools.partial(self._in_windows, grey), depth, plane == plane)

    def _in_windows(self, grey: np.ndarray, windows: Windows) -> np.ndarray:
        table = np.empty((*windows.shape, len(self.distances), len(_ANGLES), len(STATISTICS)))
        _describe_windows(grey, *windows, self._steps(), int(self.levels), table)
        return self._select(table).reshape(*windows.shape, -1)

    def _steps(self) -> np.ndarray:
        """Return each distance, and its rounded step along a diagonal."""
        return np.array([(step, round(step * math.sqrt(0.5))) for step in map(int, self.distances)])

    def _select(self, table: np.ndarray) -> np.ndarray:
        """Keep what is asked for, of a table of shape (..., directions, all statistics)."""
        table = table[..., [STATISTICS.index(name) for name in self._statistics()]]
        return table.mean(axis=-2) if self.average else table

    def _quantize(self, plane: np.ndarray, statistics: Statistics) -> np.ndarray:
        """Return grey levels, with an extra one for missing data and for a right and lower rim."""
        low, high = (
            statistics.get("range", range_without_stuck_pixels, plane)
            if self.uses_statistics
            else self._span()
        )
        levels = int(self.levels)
        rim = int(max(self.distances))
        height, width = plane.shape
        gain = levels / (high - low) if high > low else 0.0
        # A pixel on the edge between two levels goes to the upper one, however it was rounded.
        slack = min(2 * float(np.finfo(plane.dtype).eps) * max(-low, high) * gain, 1e-3)
        grey = np.full((height + rim + 1, width + rim), levels, np.uint16)
        _quantize(plane, low, gain, slack, levels, grey)
        return grey


@kernel
def _quantize(
    plane: np.ndarray, low: float, gain: float, slack: float, levels: int, grey: np.ndarray
) -> None:
    for y in range(len(plane)):
        row, out = plane[y], grey[y]
        for x in range(len(row)):
            level = min(max((row[x] - low) * gain + slack, 0.0), levels - 1.0)
            out[x] = np.int32(level if level == level and row[x] == row[x] else levels)


@kernel
def _describe_all(
    grey: np.ndarray, height: int, steps: np.ndarray, levels: int, table: np.ndarray
) -> bool:
    """Fill a table (distances, directions, statistics) for rimmed levels. Say if all have pairs."""
    width = grey.shape[1]
    counts = np.empty((len(_ANGLES), levels + 1, levels + 1), np.uint32)
    for index in range(len(steps)):
        distance, diagonal = steps[index]
        offsets = distance, diagonal * (width + 1), distance * width, diagonal * (width - 1)
        counts.fill(0)
        _count_pairs(grey.ravel(), height * width, offsets, counts)
        if not _describe(counts, table[index]):
            return False
    return True


@kernel
def _describe_windows(
    grey: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    steps: np.ndarray,
    levels: int,
    tables: np.ndarray,
) -> None:
    """Describe each window as an image of its own. One with no pairs gets NaN."""
    rim = steps[:, 0].max()
    for i, (top, bottom) in enumerate(rows):
        for j, (left, right) in enumerate(columns):
            window = np.full((bottom - top + rim + 1, right - left + rim), levels, np.uint16)
            for y in range(bottom - top):
                for x in range(right - left):
                    window[y, x] = grey[top + y, left + x]
            if not _describe_all(window, bottom - top, steps, levels, tables[i, j]):
                tables[i, j].fill(np.nan)


@kernel
def _count_pairs(
    grey: np.ndarray, n_pixels: int, offsets: tuple[int, ...], counts: np.ndarray
) -> None:
    size = np.uint32(counts.shape[1])
    east, south_east = grey[offsets[0] :], grey[offsets[1] :]
    south, south_west = grey[offsets[2] :], grey[offsets[3] :]
    tables = counts.reshape(4, -1)
    first, second, third, fourth = tables[0], tables[1], tables[2], tables[3]
    for at in range(n_pixels):
        row = grey[at] * size
        first[row + east[at]] += 1
        second[row + south_east[at]] += 1
        third[row + south[at]] += 1
        fourth[row + south_west[at]] += 1


@inline
def _surprise(share: float) -> float:
    return -share * math.log(share) if share > 0 else 0.0


@kernel
def _summarize(shares: np.ndarray) -> tuple[float, float, float]:
    """Return the mean, variance and entropy of a distribution over 0, 1, 2 and so on."""
    mean = variance = entropy = 0.0
    for value in range(len(shares)):
        mean += value * shares[value]
        entropy += _surprise(shares[value])
    for value in range(len(shares)):
        variance += (value - mean) ** 2 * shares[value]
    return mean, variance, entropy


@kernel
def _describe(counts: np.ndarray, out: np.ndarray) -> bool:
    """Fill each direction's row with `STATISTICS`. Say whether every direction has pairs."""
    levels = counts.shape[1] - 1
    for direction in range(len(counts)):
        matrix, n_pairs = counts[direction], 0
        for i in range(levels):
            for j in range(levels):
                n_pairs += matrix[i, j]
        if n_pairs == 0:
            return False
        marginal, sums, differences = np.zeros(levels), np.zeros(2 * levels), np.zeros(levels)
        moment = entropy = homogeneity = 0.0
        for i in range(levels):
            for j in range(i + 1):  # The symmetric matrix holds the rest a second time.
                if matrix[i, j] == 0 and matrix[j, i] == 0:  # In a window, most are.
                    continue
                share, copies = (matrix[i, j] + matrix[j, i]) / (2 * n_pairs), 1 + (i != j)
                moment += copies * share * share
                entropy += copies * _surprise(share)
                marginal[i] += share
                marginal[j] += (copies - 1) * share
                sums[i + j] += copies * share
                differences[i - j] += copies * share
        for difference in range(levels):
            homogeneity += differences[difference] / (1 + difference * difference)

        mean, variance, marginal_entropy = _summarize(marginal)
        _, sum_variance, sum_entropy = _summarize(sums)
        dissimilarity, difference_variance, difference_entropy = _summarize(differences)
        contrast = difference_variance + dissimilarity**2
        correlation = 1 - contrast / (2 * variance) if variance > 0 else 1.0
        information = max(2 * marginal_entropy - entropy, 0.0)
        imc1 = -information / marginal_entropy if marginal_entropy > 0 else 0.0
        imc2 = math.sqrt(1 - math.exp(-2 * information))
        values = (
            *(contrast, dissimilarity, homogeneity, moment, math.sqrt(moment), correlation),
            *(mean, variance, math.sqrt(variance), entropy),
            *(sum_variance, sum_entropy, difference_variance, difference_entropy, imc1, imc2),
        )
        for column, value in enumerate(values):
            out[direction, column] = value
    return True
