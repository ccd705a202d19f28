"""What narrow phases are clustered by: a pixel's smoothed color, and the roughness around it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._input.images import Picture
from ..._operators.color import has_color, opponent_colors
from ..._operators.filters import blur
from ..._operators.guided import guided_filter
from ..._operators.holes import fill_holes
from ..._operators.pca import principal_axes
from ..._operators.sampling import sample_pixels
from ..._stored import record

# By window: the sigmas of a plain blur and of the guided filter, the radius within which edges
# are sharpened, and the weight of roughness. Chosen on micrographs and on generated phases.
SMOOTHING = {
    1: (0.0, 0.0, 0, 0.0),
    2: (0.0, 1.0, 0, 0.0),
    3: (0.0, 1.5, 0, 0.0),
    4: (0.5, 2.0, 1, 0.0),
    5: (0.7, 2.0, 2, 0.0),
    6: (1.0, 2.5, 2, 0.3),
    7: (1.0, 3.0, 2, 0.6),
}
N_SAMPLES = 8192
_EDGE = 0.2  # The guided filter keeps a step whose variance is above this share of the image's.
_ROUGHNESS_SIGMA = 8.0
_COLOR_WEIGHT = 2.5  # Shading changes brightness far more than color.
_MAX_COMPONENTS = 4


@record
class Components(NamedTuple):
    """The few mixtures of an image's channels to cluster by, for values in shares of white."""

    n_bands: int
    origin: np.ndarray
    axes: np.ndarray
    variances: np.ndarray  # They add up to 1.
    floor: float = 0  # What is added to the roughness before its logarithm.

    @classmethod
    def fit(cls, picture: Picture, white: float) -> "Components":
        """Find the mixtures."""
        is_color = has_color(picture)
        ys, xs = sample_pixels(picture.planes[0], N_SAMPLES)
        values = _channels(picture, is_color, ys, xs).astype(float)
        origin = values.mean(axis=1)
        centered = values - origin[:, None]
        if is_color:  # The roots make a step equally long in every direction of RGB's cube.
            axes = np.diag([1, _COLOR_WEIGHT / 6**0.5, _COLOR_WEIGHT / 4.5**0.5])
        else:  # Bands have units of their own, so each is measured in its own noise.
            steps = np.nan_to_num(np.abs(picture.planes[:, ys, abs(xs - 1)] - values))
            noise = np.maximum(np.median(steps, axis=1), 0.1 * centered.std(axis=1))
            weights = np.divide(
                1, noise, out=np.zeros(len(noise)), where=np.ptp(values, axis=1) > 0
            )
            scaled = centered * weights[:, None]
            axes = principal_axes(scaled @ scaled.T)[1][:_MAX_COMPONENTS] * weights
            axes[0] *= np.copysign(1, axes[0].sum())  # So that more of it is brighter.
        variances = (axes @ centered).var(axis=1)
        total = variances.sum() or 1.0
        return cls(
            len(picture.planes), origin / white, axes * white / total**0.5, variances / total
        )

    def planes(self, picture: Picture, white: float) -> list[np.ndarray]:
        """Return a picture's mixtures, with their holes filled."""
        channels = _channels(picture, len(self.origin) > len(picture.planes), ...)
        real = channels.dtype
        centered = channels - (self.origin * white).astype(real)[:, None, None]
        mixed = np.einsum("kc,cyx->kyx", (self.axes / white).astype(real), centered)
        return list(
            map(fill_holes, mixed.clip(-1e3, 1e3, out=mixed).astype(np.float32, copy=False))
        )

    def features(self, planes: list[np.ndarray], window: int) -> Iterator[np.ndarray]:
        """Yield each of `planes` smoothed within its edges, and then the roughness."""
        plain, sigma, radius, roughness = SMOOTHING[window]
        for index, variance in enumerate(self.variances.tolist()):
            smooth = blur(planes[index], plain) if plain else planes[index]
            for _ in range(2 if sigma else 0):
                smooth = guided_filter(smooth[None], smooth, sigma, _EDGE * variance + 1e-4)[0]
            yield _sharpen(smooth, radius) if radius and index == 0 else smooth
        if roughness:
            # Averaging after the logarithm keeps a lone edge from making its surroundings rough.
            energy = np.log(blur(detail(planes[0]), 1.5) + self.floor)
            yield roughness * blur(energy, _ROUGHNESS_SIGMA)


def detail(plane: np.ndarray) -> np.ndarray:
    """Return the square of what the slightest blur takes off a plane."""
    return np.square(plane - blur(plane, 1.0))


def _channels(picture: Picture, is_color: bool, *where: Any) -> np.ndarray:
    """Return some pixels' bands, or their grey level and two opponent colors, channels first."""
    planes = picture.planes[:, *where]
    if not is_color:
        return planes
    if picture.rgb is None:
        raise ValueError("The segmenter was fitted on colour. Pass colour, or fit on grey.")
    rgb = np.moveaxis(picture.rgb[where], -1, 0).astype(planes.dtype, order="C")
    return np.array([planes[0], *opponent_colors(*rgb)])


def _sharpen(plane: np.ndarray, radius: int) -> np.ndarray:
    """Snap each pixel to the nearer extreme around it, so that no blurred edge becomes a phase."""
    extremes = []
    for extreme in np.minimum, np.maximum:
        values = plane.copy()
        for view in [values, values.T] * radius:
            pairs = extreme(view[1:], view[:-1])
            extreme(pairs[1:], pairs[:-1], out=view[1:-1])
            view[[0, -1]] = pairs[[0, -1]]
        extremes.append(values)
    low, high = extremes
    return np.where(high - plane < plane - low, high, low)
