"""Learning from full masks in two stages, of which the second also sees the first one's output.

That lets it learn how large each class's regions are, and which classes lie beside which. The
idea is Z. Tu and X. Bai, "Auto-context and its application to high-level vision tasks and 3D brain
image segmentation", IEEE TPAMI, 2010.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._description.maps import FeatureMaps
from ..._operators.counting import FeatureMap
from ..._operators.filters import gaussian_derivatives
from ..._operators.gaussians import Gaussians
from ..._operators.guided import guided_filter
from ..._operators.lattices import halve_planes
from ..._stored import record
from ._perceptron import Perceptron
from ._samples import Penalties, Sample, Scaling

_CLASS_POWER = 0.75  # Rare classes count for more than their share, as they do in the mean IoU.
# A first stage that fits its own images loosely shows the second the errors of new images.
_FIRST_NOISE = 1.0
_SECOND_NOISE = 0.5
_CONTEXT_STEPS = (2, 4, 8, 16, 32, 64)


@record
class AutoContextHead(NamedTuple):
    """The two stages."""

    first: Perceptron
    second: Perceptron
    kind: str = "masks"

    @classmethod
    def fit(
        cls,
        draw: Callable[[Perceptron | None], tuple[Sample, Penalties]],
        random: np.random.Generator,
    ) -> "AutoContextHead":
        """Fit each stage to a sample. ``draw`` adds the context of a first stage, if given one."""
        first = _fit_stage(*draw(None), _FIRST_NOISE, random)
        return cls(first, _fit_stage(*draw(first), _SECOND_NOISE, random))

    def probabilities(self, maps: FeatureMaps, guide: np.ndarray) -> np.ndarray:
        """Return each class's probability at every pixel."""
        return self.second.probabilities(with_context(self.first, maps, guide), 1)


def with_context(first: Perceptron, maps: FeatureMaps, guide: np.ndarray) -> FeatureMaps:
    """Add maps of the first stage's probabilities around each pixel, at six scales."""
    shares = first.probabilities(maps, _CONTEXT_STEPS[0])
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
    return maps.extended(context)


def _fit_stage(
    sample: Sample, penalties: Penalties, noise: float, random: np.random.Generator
) -> Perceptron:
    scaling = Scaling.of(sample.features)
    sample = sample._replace(features=scaling.apply(sample.features)).weighted(_CLASS_POWER)
    classes = Gaussians.fit(*sample)
    linear = classes.discriminants(penalties.total(sample, classes))
    return Perceptron.fit(sample, scaling, linear, noise**2 + penalties.shrinkage, random)
