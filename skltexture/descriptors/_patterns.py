"""Zeng et al.'s pattern maps and their sorted histograms."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._base import FeatureExtractor, ImageTransformer
from .._checks import check_choice, check_flag, check_integer, is_integer
from .._columns import Role
from .._input.images import Picture
from .._input.limits import MAX_PATCH_SIZE
from .._operators.counting import LabelMap
from .._operators.matching import MATCHES, match_templates
from .._prepare.wild_pixels import tame_picture
from .._running.stream import Stream
from ._base import Descriptor, along_last_axis
from ._templates import learn_templates, natural_templates

_MAX_TEMPLATES = MAX_PATCH_SIZE**2
_MAX_SAMPLED_PIXELS = 10**8


class _MapsOrTable:
    """Keeps label maps away from ``set_output``, which can make only tables."""

    def transform(self: Any, X: Any) -> Any:
        """Return one histogram per image or, with ``output="map"``, its label maps."""
        return (ImageTransformer if self._makes_images else FeatureExtractor).transform(self, X)


class PCAPatternMap(_MapsOrTable, Descriptor):
    """Label each pixel with the template that best matches its patch, and count the labels.

    The templates are principal components of small patches. The border is mirrored, and a pixel
    whose patch touches missing data is not counted.

    Parameters
    ----------
    n_patterns : int, default=10
        How many components to keep after the first, at most ``patch_size**2 - 1``.
    patch_size : int, default=4
        The side of a template.
    n_patches : int, default=15000
        How many random patches the components come from.
    templates : {"natural", "data"} or array of shape (n, S, S), default="natural"
        Take the patches from two photographs, or from the images given to `fit`. An array is
        used as it is, in place of the three parameters above. Brightness cancels only if each of
        its templates sums to 0.
    match : {"signed", "absolute", "both"}, default="signed"
        Pick the largest response (equation 11) or the largest in magnitude. "both" also keeps
        its sign: a negative response adds ``n_patterns`` to the label. Ties go to the first
        template.
    output : {"histogram", "map"}, default="histogram"
        "map" gives integer images of the input's size. Where an image has missing data, its map
        is a masked array that holds -1 there.
    sort : bool, default=True
        Put each histogram in descending order, which makes it roughly invariant to rotation.
    random_state : int, RandomState or None, default=0
        Seeds the choice of patches.
    n_jobs : int, optional
        Threads to spread the images over; -1 for all cores.
    memory : str, path or ImageCache, optional
        A folder in which to cache each image's histograms.
    verbose : int, default=0
        Above 0, show a progress bar.

    Attributes
    ----------
    templates_ : ndarray of shape (n_patterns, patch_size, patch_size)
        The templates, which are correlated with the image.
    n_planes_in_ : int
        Planes per image seen in `fit`.

    References
    ----------
    X. Zeng, M. Naghedolfeizi, S. Arora, N. Yousif, R. Gosukonda and D. Aberra, "Illumination and
    rotation invariant texture representation", section 3.

    Examples
    --------
    >>> from skimage.data import brick
    >>> from skltexture import PCAPatternMap
    >>> PCAPatternMap().fit_transform([brick()]).shape
    (1, 10)
    >>> PCAPatternMap(output="map").fit_transform([brick()]).shape
    (1, 512, 512)
    """

    keeps_wild_pixels = False  # One would decide the label of every patch that holds it.

    def __init__(
        self,
        n_patterns: int = 10,
        *,
        patch_size: int = 4,
        n_patches: int = 15000,
        templates: str | np.ndarray = "natural",
        match: str = "signed",
        output: str = "histogram",
        sort: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_patterns = n_patterns
        self.patch_size = patch_size
        self.n_patches = n_patches
        self.templates = templates
        self.match = match
        self.output = output
        self.sort = sort
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    def label_maps(self, plane: np.ndarray, index: int) -> Iterator[LabelMap]:
        """Label a plane with its pattern map."""
        yield LabelMap(match_templates(plane, self._templates(), self.match), self._n_labels())

    def reach(self) -> int:
        """Return the radius of a template."""
        return self._min_size() // 2

    def bin_names(self, index: int) -> list[str]:
        """Name a plane's features by their rank, or by their pattern if they are not sorted."""
        kind = "pattern_rank" if self.sort else "pattern"
        return [f"{kind}{label}" for label in range(self._n_labels())]

    @along_last_axis
    def summarize(self, histogram: np.ndarray) -> np.ndarray:
        """Sort a histogram (equation 14)."""
        return np.sort(histogram)[..., ::-1] if self.sort else histogram

    @property
    def _learns(self) -> bool:
        if not isinstance(self.templates, str):
            return False
        return self.templates == "data" or not is_integer(self.random_state)

    @property
    def _role(self) -> Role:
        return Role.RANKS if self.sort else Role.TEXTURE

    @property
    def _makes_images(self) -> bool:
        return self.output == "map"

    @property
    def _worth_caching(self) -> bool:
        return not self._makes_images

    def _check_params(self) -> None:
        check_choice("match", self.match, MATCHES)
        check_choice("output", self.output, ("histogram", "map"))
        check_flag("sort", self.sort)
        if not isinstance(self.templates, str):
            _check_templates(self.templates)
            return
        check_choice("templates", self.templates, ("natural", "data"))
        area = check_integer("patch_size", self.patch_size, 2, MAX_PATCH_SIZE) ** 2
        check_integer(
            f"With patch_size={self.patch_size}, n_patterns", self.n_patterns, 1, area - 1
        )
        check_integer("n_patches", self.n_patches, 2, _MAX_SAMPLED_PIXELS // area)

    def _min_size(self) -> int:
        return self._templates().shape[1]

    def _learn(self, images: Stream | None, y: Any) -> None:
        self.templates_ = self._make_templates(images).copy()

    def _templates(self) -> np.ndarray:
        return self.templates_ if hasattr(self, "templates_") else self._make_templates(None)

    def _make_templates(self, images: Stream | None) -> np.ndarray:
        if not isinstance(self.templates, str):
            return np.asarray(self.templates, float)
        seed = self.random_state
        if not is_integer(seed):
            seed = check_random_state(seed).randint(2**31 - 1)
        sample = int(self.patch_size), int(self.n_patches), int(seed)
        if self.templates == "data" and images is not None:
            return learn_templates(images, *sample)[: self.n_patterns]
        return natural_templates(*sample)[: self.n_patterns]

    def _n_labels(self) -> int:
        return len(self._templates()) * (2 if self.match == "both" else 1)

    def _transform_picture(self, picture: Picture) -> np.ndarray:
        if not self._makes_images:
            return super()._transform_picture(picture)
        maps = np.empty(picture.planes.shape, np.int16)
        for labels, plane in zip(maps, tame_picture(picture).planes, strict=True):
            labels[...] = match_templates(plane, self._templates(), self.match)
        maps = maps if picture.is_stack else maps[0]
        return np.ma.masked_equal(maps, -1) if picture.has_holes else maps

    def _names_out(self, planes: list[str]) -> list[str]:
        if self._makes_images:
            return [f"{plane}_patterns" for plane in planes]
        return super()._names_out(planes)


def _check_templates(templates: Any) -> None:
    array = np.asarray(templates)
    if not (
        array.ndim == 3
        and 0 < len(array) <= _MAX_TEMPLATES
        and 0 < array.shape[1] == array.shape[2] <= MAX_PATCH_SIZE
        and array.dtype.kind in "iuf"
        and np.isfinite(array).all()
    ):
        raise ValueError(
            "templates must be 'natural', 'data' or a finite array of shape (n, S, S), with S up "
            f"to {MAX_PATCH_SIZE}. Got {type(templates).__name__} of shape {array.shape}."
        )
