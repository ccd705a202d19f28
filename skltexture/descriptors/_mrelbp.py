"""Median robust extended local binary patterns."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._checks import check_integer, is_sequence
from .._input.limits import MAX_POINTS
from .._operators.counting import LabelMap, skip_margin
from .._operators.filters import TIE, counted_mean
from .._operators.jit import kernel, scratch
from .._operators.mappings import to_labels
from .._operators.median import MAX_WINDOW, median
from .._operators.rings import RUN, ring_for, sample_run
from .._operators.statistics import Statistics
from ._base import Descriptor
from ._clbp import join_codes


class MRELBPHistogram(Descriptor):
    """Joint histograms of three patterns of local medians, which resist noise (MRELBP).

    The ring at radius r samples medians over windows of side r + 1, or r if that is odd. NI is
    the riu2 pattern of the samples that reach their own mean. RD is that of the samples that
    reach the previous ring's, or for the first ring the central 3 x 3 median. CI says whether
    that median reaches its mean over the image. The features are invariant to rotation, gain
    and offset.

    Pixels within r of the border or of missing data are not counted. For the medians, the border
    is mirrored and missing data is filled from the nearest pixel.

    Parameters
    ----------
    radii : list of int, default=(2, 4, 6, 8)
        Increasing radii, from 2 to 17. Each gives 2 (P + 2)^2 features.
    n_points : int, default=8
        P, the points on each ring, up to 32.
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
    L. Liu, S. Lao, P. Fieguth, Y. Guo, X. Wang and M. Pietikainen, "Median robust extended local
    binary pattern for texture classification", IEEE Transactions on Image Processing, 2016.
    https://doi.org/10.1109/TIP.2016.2522378

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from skltexture import MRELBPHistogram
    >>> MRELBPHistogram().fit_transform([brick(), grass()]).shape
    (2, 800)
    """

    uses_statistics = True

    def __init__(
        self,
        radii: Sequence[int] = (2, 4, 6, 8),
        *,
        n_points: int = 8,
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
    ) -> None:
        self.radii = radii
        self.n_points = n_points
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    def label_maps(
        self, plane: np.ndarray, index: int, statistics: Statistics | None = None
    ) -> Iterator[LabelMap]:
        """Label a plane with NI + (P + 2) (RD + (P + 2) CI), once for each radius."""
        statistics = statistics or Statistics()
        n_points, size = int(self.n_points), int(self.n_points) + 2
        standard = statistics.standardize(plane)
        centers = median(standard, 3).ravel()
        inner, inner_ring = centers, ring_for(standard, n_points, 0)
        for radius in map(int, self.radii):
            outer = median(standard, radius | 1).ravel() if radius > 3 else centers
            ring = ring_for(standard, n_points, radius)
            codes = np.zeros((2, *plane.shape), np.uint32)
            aligned = inner[int(ring.center - inner_ring.center) :]
            _compare(outer, *ring[:3], aligned, *inner_ring[:2], centers, *codes.reshape(2, -1))
            labels, radial = to_labels(codes, "riu2", n_points)
            flat = skip_margin(labels, plane, radius).ravel()
            mean = statistics.get(f"mean{radius}", counted_mean, centers, flat)
            join_codes(flat, radial.ravel(), centers, mean - float(TIE), size)
            yield LabelMap(labels, 2 * size**2)
            inner, inner_ring = outer, ring

    def reach(self) -> int:
        """Return the radius of the widest ring, and of the medians on it."""
        return int(max(self.radii)) * 3 // 2

    def bin_names(self, index: int) -> list[str]:
        """Name a plane's features by radius and the value of each pattern."""
        return [
            f"mrelbp_R{radius}_NI{neighbors}_RD{radial}_CI{center}"
            for radius in self.radii
            for center, radial, neighbors in np.ndindex(2, self.n_points + 2, self.n_points + 2)
        ]

    def _check_params(self) -> None:
        check_integer("n_points", self.n_points, 1, MAX_POINTS)
        if not (is_sequence(self.radii) and len(self.radii)):
            raise ValueError(f"radii must be a list such as [2, 4, 6, 8], got {self.radii!r}.")
        radii = [check_integer("Each of radii", radius, 2, MAX_WINDOW) for radius in self.radii]
        if any(inner >= outer for inner, outer in itertools.pairwise(radii)):
            raise ValueError(f"radii must increase, got {self.radii!r}.")

    def _min_size(self) -> int:
        return 2 * int(max(self.radii)) + 1


@kernel
def _compare(
    outer: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    center: np.uint64,
    inner: np.ndarray,
    inner_offsets: np.ndarray,
    inner_weights: np.ndarray,
    centers: np.ndarray,
    neighbor_codes: np.ndarray,
    radial_codes: np.ndarray,
) -> None:
    n_windows, n_points = len(outer) - 2 * np.int64(center), len(offsets)
    samples = scratch(n_points * RUN, outer)
    below, sums = scratch(RUN, outer), scratch(RUN, outer)
    share = np.float32(1 / n_points)
    for start in range(0, n_windows, RUN):
        length, first = len(below[: n_windows - start]), start + np.int64(center)
        bases, neighbor, radial = centers[first:], neighbor_codes[first:], radial_codes[first:]
        sums.fill(0)
        for point in range(n_points):
            sample, bit = samples[point * RUN :][:length], np.uint32(1 << point)
            sample_run(outer[start:], offsets, weights, point, bases, sample)
            sample_run(inner[start:], inner_offsets, inner_weights, point, bases, below[:length])
            for x in range(length):
                sums[x] += sample[x]
                radial[x] |= bit if sample[x] >= below[x] - TIE else np.uint32(0)
        for point in range(n_points):
            sample, bit = samples[point * RUN :][:length], np.uint32(1 << point)
            for x in range(length):
                neighbor[x] |= bit if sample[x] >= share * sums[x] - TIE else np.uint32(0)
