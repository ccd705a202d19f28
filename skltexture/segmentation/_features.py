"""What `features=` accepts, and the label maps that descriptors give."""

from typing import Any

import numpy as np
from sklearn.base import clone

from .._checks import check_choice, check_integer
from .._input.images import Picture
from .._input.limits import MAX_PATCH_SIZE
from .._operators.counting import LabelMap
from ..descriptors import Descriptor, PCAPatternMap, VarianceLBPHistogram

_MAX_BINS = 2**14

_NAMED = {
    "patterns": lambda: PCAPatternMap(),
    "lbp8": lambda: VarianceLBPHistogram([(8, 1)], mapping="riu2"),
    "lbp16": lambda: VarianceLBPHistogram([(16, 2)], mapping="riu2"),
    "gabor": lambda: PCAPatternMap(templates=gabor_templates()),
}


def gabor_templates(size: int = 7, *, n_orientations: int = 5) -> np.ndarray:
    """Return even and odd Gabor filters, to use as a pattern map's templates.

    The wavelength is two thirds of the size, and the envelope's sigma a quarter of it.

    Parameters
    ----------
    size : int, default=7
        The side of a template, at least 4.
    n_orientations : int, default=5
        Directions, spread evenly over a half turn.

    Returns
    -------
    ndarray of shape (2 * n_orientations, size, size)
        The even filters, then the odd ones. Each has mean 0 and norm 1.

    Examples
    --------
    >>> from skltexture import PCAPatternMap
    >>> from skltexture.segmentation import gabor_templates, make_pattern_segmenter
    >>> features = PCAPatternMap(templates=gabor_templates(9, n_orientations=4))
    >>> segmenter = make_pattern_segmenter(4, features=features)
    """
    size = check_integer("size", size, 4, MAX_PATCH_SIZE)
    n_orientations = check_integer("n_orientations", n_orientations, 1, 64)
    y, x = (np.indices((size, size)) - (size - 1) / 2) / size
    angles = np.pi * np.arange(n_orientations)[:, None, None] / n_orientations
    phases = 3 * np.pi * (x * np.cos(angles) + y * np.sin(angles))
    templates = np.concatenate([np.cos(phases), np.sin(phases)]) * np.exp(-8 * (x**2 + y**2))
    templates -= templates.mean(axis=(1, 2), keepdims=True)
    return templates / np.linalg.norm(templates, axis=(1, 2), keepdims=True)


def fit_descriptors(features: Any, picture: Picture) -> list[Descriptor]:
    """Return a fitted copy of each descriptor that ``features`` holds or names."""
    items = features if isinstance(features, list | tuple) and features else [features]
    descriptors = []
    for item in items:
        if isinstance(item, str):
            check_choice("A name in features", item, _NAMED)
        elif not isinstance(item, Descriptor):
            raise ValueError(
                "features must be a descriptor that labels pixels, such as CLBPHistogram(), one of "
                f"{', '.join(map(repr, _NAMED))}, or a list of those. Got {type(item).__name__}."
            )
        descriptor = _NAMED[item]() if isinstance(item, str) else clone(item)
        descriptors.append(descriptor.fit([picture]))
    return descriptors


def descriptor_maps(descriptor: Descriptor, picture: Picture) -> list[LabelMap]:
    """Return a fitted descriptor's label maps of a picture's grey levels."""
    descriptor._check_picture(picture)
    maps = list(descriptor.label_maps(picture.planes[0], 0))
    if (n_bins := sum(label_map.n_labels for label_map in maps)) > _MAX_BINS:
        raise ValueError(
            f"{type(descriptor).__name__} has {n_bins:,} bins here, past the limit of "
            f"{_MAX_BINS:,} for segmenting. A window could not fill them: use fewer."
        )
    return maps


def sorts(descriptor: Descriptor) -> bool:
    """Say whether a descriptor's histograms are of the kind that the paper sorts."""
    return isinstance(descriptor, PCAPatternMap) and bool(descriptor.sort)
