"""Local binary patterns, and Pan and Tang's variance-normalised histograms of them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._checks import check_choice, check_flag, check_real
from .._input.images import as_picture
from .._operators.counting import LabelMap, skip_margin
from .._operators.jit import brief_kernel
from .._operators.mappings import check_mapping, n_labels, to_smallest_rotation
from .._operators.rings import check_neighborhood, lbp_labels, ring_for, ring_margin, sign_codes
from .._operators.statistics import Statistics
from ._base import along_last_axis
from ._neighborhoods import RingDescriptor


def lbp_map(image: Any, n_points: int = 8, radius: float = 1, mapping: str = "u2") -> np.ndarray:
    """Label each pixel of one image with its local binary pattern.

    Parameters
    ----------
    image : array, Pillow image or path
        A grey or colour image.
    n_points : int, default=8
        P, the number of points on the circle, up to 32.
    radius : float, default=1
        R, the circle's radius in pixels.
    mapping : {"u2", "riu2", "ri", "raw"}, default="u2"
        The codes are those of scikit-image's "nri_uniform", "uniform", "ror" and "default".

    Returns
    -------
    ndarray of shape (H, W)
        Integer codes, and -1 within ``ceil(radius)`` pixels of the border or of missing data.

    Examples
    --------
    >>> from skltexture import lbp_map
    >>> print(lbp_map([[0, 0, 9], [0, 5, 9], [0, 0, 9]], mapping="riu2"))
    [[-1 -1 -1]
     [-1  3 -1]
     [-1 -1 -1]]
    """
    n_points, radius = check_neighborhood((n_points, radius))
    check_mapping(mapping)
    picture = as_picture(image)
    plane = picture.only_plane()
    picture.require_size(2 * ring_margin(radius) + 1)
    if mapping in ("u2", "riu2"):
        return lbp_labels(plane, n_points, radius, mapping).labels
    codes = sign_codes(plane, ring_for(plane, n_points, radius))
    if mapping == "ri":
        to_smallest_rotation(codes.ravel(), n_points)
    return skip_margin(codes.astype(np.int64), plane, ring_margin(radius))


class VarianceLBPHistogram(RingDescriptor):
    """Histograms of local binary patterns, each divided by the variance of its bins.

    The features are ordered by plane, then by (P, R), then by bin. Pixels within ``ceil(R)`` of
    the border or of missing data are not counted.

    Parameters
    ----------
    neighborhoods : list of (P, R), or one such list per plane, default=((8, 1), (16, 2))
        P points, up to 32, on a circle of radius R. Lists per plane go by position: an empty one
        skips its plane, and surplus ones are ignored.
    mapping : {"u2", "riu2", "ri", "raw"}, default="u2"
        A bin per uniform pattern, per uniform pattern up to rotation, per pattern up to rotation
        (in the order of their smallest codes), or per pattern. At P = 8 that is 59, 10, 36 or 256.
    normalize : {"variance", "l1"}, default="variance"
        "l1" is plain LBP, whose histograms sum to 1. "variance" divides each of those by the
        variance of its bins, unless that is 0 (equation 10 of the paper).
    tolerance : float, default=0.0
        A neighbour this many of the plane's standard deviations below the centre counts as equal.
    rectify : bool, default=False
        First set the plane's negative values to zero.
    step : float, optional
        Then round the plane to multiples of this, in its own units.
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
    J. Pan and Y. Tang, "Texture classification based on bidimensional empirical mode
    decomposition and local binary pattern", section IV.

    T. Ojala, M. Pietikainen and T. Maenpaa, "Multiresolution gray-scale and rotation invariant
    texture classification with local binary patterns", IEEE Transactions on Pattern Analysis and
    Machine Intelligence, 2002. https://doi.org/10.1109/TPAMI.2002.1017623

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from skltexture import VarianceLBPHistogram
    >>> VarianceLBPHistogram().fit_transform([brick(), grass()]).shape
    (2, 302)
    """

    def __init__(
        self,
        neighborhoods: Sequence[Any] = ((8, 1), (16, 2)),
        *,
        mapping: str = "u2",
        normalize: str = "variance",
        tolerance: float = 0.0,
        rectify: bool = False,
        step: float | None = None,
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
    ) -> None:
        self.neighborhoods = neighborhoods
        self.mapping = mapping
        self.normalize = normalize
        self.tolerance = tolerance
        self.rectify = rectify
        self.step = step
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    def label_maps(
        self, plane: np.ndarray, index: int, statistics: Statistics | None = None
    ) -> Iterator[LabelMap]:
        """Label a plane once for each of its neighbourhoods."""
        if self.rectify:
            plane = np.maximum(plane, 0)
        if self.step is not None:
            plane = np.rint(plane / float(self.step))
        slack = self.tolerance and self.tolerance * (statistics or Statistics()).moments(plane)[1]
        for n_points, radius in self._neighborhoods_of(index):
            yield lbp_labels(plane, n_points, radius, self.mapping, slack)

    def bin_names(self, index: int) -> list[str]:
        """Name a plane's features by P, R and bin."""
        return [
            f"P{n_points}_R{radius:g}_bin{label}"
            for n_points, radius in self._neighborhoods_of(index)
            for label in range(n_labels(self.mapping, n_points))
        ]

    @along_last_axis
    def summarize(self, histogram: np.ndarray) -> np.ndarray:
        """Normalise a histogram."""
        if self.normalize == "variance":
            _divide_by_variance(histogram.reshape(-1, histogram.shape[-1]))
        return histogram

    @property
    def uses_statistics(self) -> bool:
        """Only ``tolerance`` depends on the whole plane."""
        return bool(self.tolerance)

    def _check_params(self) -> None:
        self._check_neighborhoods(self.mapping)
        check_choice("normalize", self.normalize, ("variance", "l1"))
        check_real("tolerance", self.tolerance)
        check_flag("rectify", self.rectify)
        if self.step is not None:
            check_real("step", self.step, above=True)


@brief_kernel
def _divide_by_variance(histograms: np.ndarray) -> None:
    """Apply equation 10 to rows that sum to 1."""
    mean = 1 / histograms.shape[1]
    for histogram in histograms:
        squares = 0.0
        for value in histogram:
            squares += (value - mean) ** 2
        if squares > 0:
            for index in range(len(histogram)):
                histogram[index] /= squares * mean
