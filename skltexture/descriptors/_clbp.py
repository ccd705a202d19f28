"""Completed local binary patterns: the signs, the magnitudes and the centre."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._checks import check_choice
from .._operators.counting import LabelMap, skip_margin
from .._operators.filters import TIE, counted_mean
from .._operators.jit import kernel, scratch
from .._operators.mappings import to_labels
from .._operators.rings import RUN, flush, ring_for, sample_run, signs_and_spreads
from .._operators.statistics import Statistics
from ._neighborhoods import RingDescriptor

# Each variant's histograms, and the parts that each counts jointly, fastest varying first.
_VARIANTS = {"S/M/C": ("SMC",), "S/M": ("SM",), "S_M/C": ("S", "MC")}


class CLBPHistogram(RingDescriptor):
    """Joint histograms of the signs and magnitudes of local differences, and of brightness.

    S is the riu2 pattern of the neighbours that are no lower than the centre. M is that of the
    neighbours that differ from it by at least the image's mean difference. C says whether the
    centre reaches the image's mean. The features are invariant to rotation, gain and offset.
    Pixels within ``ceil(R)`` of the border or of missing data are not counted.

    Parameters
    ----------
    neighborhoods : list of (P, R), or one such list per plane, default=((8, 1), (16, 2))
        P points, up to 32, on a circle of radius R.
    variant : {"S/M/C", "S/M", "S_M/C"}, default="S/M/C"
        Parts joined by "/" share a histogram. Each (P, R) gives 2 (P + 2)^2, (P + 2)^2 or
        3 (P + 2) features.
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
    Z. Guo, L. Zhang and D. Zhang, "A completed modeling of local binary pattern operator for
    texture classification", IEEE Transactions on Image Processing, 2010.
    https://doi.org/10.1109/TIP.2010.2044957

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from skltexture import CLBPHistogram
    >>> CLBPHistogram().fit_transform([brick(), grass()]).shape
    (2, 848)
    """

    uses_statistics = True

    def __init__(
        self,
        neighborhoods: Sequence[Any] = ((8, 1), (16, 2)),
        *,
        variant: str = "S/M/C",
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
    ) -> None:
        self.neighborhoods = neighborhoods
        self.variant = variant
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    def label_maps(
        self, plane: np.ndarray, index: int, statistics: Statistics | None = None
    ) -> Iterator[LabelMap]:
        """Label a plane once for each neighbourhood, or twice for "S_M/C"."""
        statistics = statistics or Statistics()
        for n_points, radius in self._neighborhoods_of(index):
            joint = _joint_labels(plane, n_points, radius, statistics)
            if self.variant == "S/M/C":
                yield joint
                continue
            size, skipped = n_points + 2, joint.labels < 0
            if self.variant == "S/M":
                yield LabelMap(np.where(skipped, -1, joint.labels % size**2), size**2)
            else:
                yield LabelMap(np.where(skipped, -1, joint.labels % size), size)
                yield LabelMap(joint.labels // size, 2 * size)

    def bin_names(self, index: int) -> list[str]:
        """Name a plane's features by P, R and the value of each part."""
        names = []
        for n_points, radius in self._neighborhoods_of(index):
            for parts in _VARIANTS[self.variant]:
                bins = [f"clbp_P{n_points}_R{radius:g}"]
                for part in parts:
                    values = range(2 if part == "C" else n_points + 2)
                    bins = [f"{name}_{part}{value}" for value in values for name in bins]
                names += bins
        return names

    def _check_params(self) -> None:
        self._check_neighborhoods()
        check_choice("variant", self.variant, _VARIANTS)


def _joint_labels(
    plane: np.ndarray, n_points: int, radius: float, statistics: Statistics
) -> LabelMap:
    """Return a checked plane's joint labels, S + (P + 2) (M + (P + 2) C)."""
    ring = ring_for(plane, n_points, radius)
    pixels = plane.ravel()
    signs, distances = signs_and_spreads(plane, ring)
    labels = skip_margin(to_labels(signs, "riu2", n_points), plane, ring.margin)

    mean, deviation = statistics.moments(plane)
    tie = float(TIE) * deviation
    name = f"distance_P{n_points}_R{radius}"
    distance = statistics.get(name, counted_mean, distances.ravel(), labels.ravel()) / n_points
    # Fresh memory costs more than the work.
    magnitudes = distances.ravel().view(np.uint32)[: plane.size]
    _magnitudes(pixels, *ring[:3], plane.dtype.type(distance - tie), magnitudes)
    size = n_points + 2
    join_codes(labels.ravel(), to_labels(magnitudes, "riu2", n_points), pixels, mean - tie, size)
    return LabelMap(labels, 2 * size**2)


@kernel
def _magnitudes(
    pixels: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    center: np.uint64,
    threshold: np.floating,
    codes: np.ndarray,
) -> None:
    n_windows = len(pixels) - 2 * np.int64(center)
    buffer, run = scratch(RUN, pixels), scratch(RUN, codes)
    for start in range(0, n_windows, RUN):
        differences, first = buffer[: n_windows - start], start + np.int64(center)
        centers = pixels[first:]
        for point in range(len(offsets)):
            sample_run(pixels[start:], offsets, weights, point, centers, differences)
            bit = np.uint32(1 << point)
            for x in range(len(differences)):
                run[x] |= bit if abs(differences[x]) >= threshold else np.uint32(0)
        flush(run, len(differences), codes[first:])


@kernel
def join_codes(
    labels: np.ndarray, others: np.ndarray, pixels: np.ndarray, mean: float, size: int
) -> None:
    """Add to flat riu2 labels a second pattern, and whether the pixel reaches ``mean``."""
    step, bright = np.int32(size), np.int32(size * size)
    for index in range(len(labels)):
        rest = step * others[index] + (bright if pixels[index] >= mean else np.int32(0))
        labels[index] += np.int32(rest) if labels[index] >= 0 else np.int32(0)
