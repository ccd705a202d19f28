"""Learning from full masks in two stages, of which the second also sees the first one's output.

That lets it learn how large each class's regions are, and which classes lie beside which. The
idea is Z. Tu and X. Bai, "Auto-context and its application to high-level vision tasks and 3D brain
image segmentation", IEEE TPAMI, 2010.
"""

from typing import Any

import numpy as np

from .._operators.counting import FeatureMap
from .._operators.filters import gaussian_derivatives
from .._operators.guided import guided_filter
from .._operators.lattices import halve_planes
from ._pixel_models import (
    Columns,
    Model,
    Sample,
    Scaling,
    choose_ridge,
    class_moments,
    discriminants,
    probabilities,
    with_network,
)

_CLASS_POWER = 0.75  # Rare classes count for more than their share, as they do in the mean IoU.
# A first stage that fits its own images loosely shows the second the errors of new images.
_FIRST_NOISE = 1.0
_SECOND_NOISE = 0.5
_CONTEXT_STEPS = (2, 4, 8, 16, 32, 64)


def learn_stage(
    sample: Sample, columns: Columns, is_first: bool, random: np.random.Generator
) -> Model:
    """Fit discriminants and a network to sampled pixels."""
    scaling = Scaling.of(sample.features)
    sample = sample._replace(features=scaling.apply(sample.features)).weighted(_CLASS_POWER)
    moments = class_moments(sample, sample.classes.max() + 1)
    linear = discriminants(*moments, choose_ridge(sample, moments, columns))
    noise = _FIRST_NOISE if is_first else _SECOND_NOISE
    return scaling.fold_into(with_network(linear, sample, columns, noise, random))


def context_maps(first: Model, maps: list[FeatureMap], guide: np.ndarray) -> list[FeatureMap]:
    """Describe the first stage's probabilities around each pixel, at six scales."""
    shares = probabilities(first, maps, guide.shape, _CONTEXT_STEPS[0])
    shares = shares[1:] if len(shares) == 2 else shares
    context = []
    for step in _CONTEXT_STEPS:
        planes = [*shares]
        guide = halve_planes(guide[None])[0]
        if step <= 8:
            planes += [*guided_filter(shares, guide, 2.0, 0.05)]
        if step <= 32:
            for plane in shares:
                dx, dy, dxx, dxy, dyy = gaussian_derivatives(plane, 0.7, 2.5)
                planes += [np.sqrt(dx * dx + dy * dy), np.sqrt((dxx - dyy) ** 2 / 4 + dxy * dxy)]
        context.append(FeatureMap(np.array(planes), step))
        shares = halve_planes(shares)
    return context


def mask_probabilities(
    model: dict[str, Any], maps: list[FeatureMap], guide: np.ndarray
) -> np.ndarray:
    """Return each class's probability at every pixel."""
    context = context_maps(model["first"], maps, guide)
    return probabilities(model["second"], maps + context, guide.shape, 1)
