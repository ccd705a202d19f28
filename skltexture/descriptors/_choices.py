"""What an estimator's ``features`` may be: descriptors, their names, Pipelines and lists."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import FeatureUnion, Pipeline

from .._base import ImageTransformer
from .._checks import check_choice, check_integer
from .._input.limits import MAX_PATCH_SIZE
from ..pipeline import Batched
from ._lbp import VarianceLBPHistogram
from ._patterns import PCAPatternMap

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


def resolve_names(features: Any) -> Any:
    """Replace each name in ``features`` by its descriptor."""
    if isinstance(features, list | tuple):
        return list(map(resolve_names, features))
    if isinstance(features, str):
        check_choice("The name of a descriptor in features", features, _NAMED)
        return _NAMED[features]()
    return features


def list_chains(features: Any) -> list[list[Any]]:
    """Return unfitted copies of the steps, as one chain for each descriptor in ``features``."""
    chains = _chains(resolve_names(features))
    for *steps, last in chains:
        if last._makes_images or not all(step._makes_images for step in steps):
            raise ValueError(f"features must end in one descriptor, got {features!r}.")
    return [[clone(step) for step in chain] for chain in chains]


def _chains(features: Any) -> list[list[Any]]:
    if isinstance(features, ImageTransformer):
        return [[features]]
    if isinstance(features, Batched):
        return _chains(features.transformer)
    if isinstance(features, FeatureUnion):
        return _chains([part for _, part in features.transformer_list if part != "drop"])
    if isinstance(features, list | tuple) and features:
        return [chain for part in features for chain in _chains(part)]
    if isinstance(features, Pipeline):
        chains: list[list[Any]] = [[]]
        for _, step in features.steps:
            if step not in (None, "passthrough"):
                chains = [before + after for before in chains for after in _chains(step)]
        if all(chains):
            return chains
    raise ValueError(
        "features must be a descriptor or its name, a Pipeline of this library's image steps that "
        f"ends in one, or a list of those. Got {features!r}."
    )
