"""Generated textures."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import fft
from scipy.spatial import KDTree
from sklearn.utils import check_random_state

from .._checks import check_choice, check_integer, check_real, is_sequence
from .._input.limits import check_image_size


class _Canvas:
    """Random fields in the texture's own coordinates, which are turned and scaled."""

    def __init__(self, shape: tuple[int, int], scale: float, angle: float, random: Any) -> None:
        self.shape, self.scale, self.random = shape, scale, random
        self.turn = np.exp(1j * np.radians(angle))
        # A point is one complex number, x + iy, so that turning it is a product.
        self.points = (np.arange(shape[1]) + 1j * np.arange(shape[0])[:, None]) * self.turn / scale

    def noise(self, period: float, *, stretch: float = 1, spread: float = 0.5) -> np.ndarray:
        """Return noise of unit variance, within about ``spread`` octaves of a period."""
        waves = fft.rfftfreq(self.shape[1]) + 1j * fft.fftfreq(self.shape[0])[:, None]
        waves *= self.turn * self.scale * period
        octaves = np.log2(np.hypot(waves.real * stretch, waves.imag) + 1e-9)
        spectrum = fft.rfft2(self.random.standard_normal(self.shape))
        return _standardize(fft.irfft2(spectrum / (1 + (octaves / spread) ** 4), self.shape))

    def cells(self, size: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the distances to the two nearest of some random seeds, and a shade per seed."""
        size = max(size * self.scale, 1)
        n_seeds = max(round(self.points.size / size**2), 2)
        seeds = KDTree(self.random.uniform(0, self.shape, (n_seeds, 2)))
        distances, nearest = seeds.query(np.moveaxis(np.indices(self.shape), 0, 2), k=2)
        shades = self.random.standard_normal(n_seeds)[nearest[..., 0]]
        return distances[..., 0] / size, distances[..., 1] / size, shades


def _grains(canvas: _Canvas) -> np.ndarray:
    first, second, shades = canvas.cells(11)
    return 0.5 * shades - 2 * np.exp(-(((second - first) / 0.12) ** 2))


def _pebbles(canvas: _Canvas) -> np.ndarray:
    first, second, shades = canvas.cells(10)
    return 0.1 * shades - (first / second) ** 2


def _stripes(canvas: _Canvas) -> np.ndarray:
    return np.sin(2 * np.pi * canvas.points.imag / 8 + 0.7 * canvas.noise(40))


def _weave(canvas: _Canvas) -> np.ndarray:
    warp = np.sin(2 * np.pi * canvas.points.real / 10 + 0.4 * canvas.noise(30))
    return warp * np.sin(2 * np.pi * canvas.points.imag / 10 + 0.4 * canvas.noise(30))


_RECIPES: dict[str, Callable[[_Canvas], np.ndarray]] = {
    "clouds": lambda canvas: canvas.noise(28, spread=1.1),
    "fibres": lambda canvas: canvas.noise(6, stretch=6, spread=0.8),
    "grains": _grains,
    "maze": lambda canvas: np.tanh(2 * canvas.noise(9, spread=0.15)),
    "pebbles": _pebbles,
    "pores": lambda canvas: -np.tanh(3 * (canvas.noise(10) - 1)),
    "sand": lambda canvas: canvas.noise(4, spread=0.8),
    "stripes": _stripes,
    "weave": _weave,
}

TEXTURE_KINDS = tuple(_RECIPES)


def make_texture(
    kind: str,
    shape: tuple[int, int] = (128, 128),
    *,
    scale: float = 1,
    angle: float = 0,
    random_state: Any = None,
) -> np.ndarray:
    """Generate one grey texture.

    Every kind has about the same mean and contrast, so only its pattern tells it apart.

    Parameters
    ----------
    kind : str
        "clouds", "fibres", "grains", "maze", "pebbles", "pores", "sand", "stripes" or "weave".
    shape : (height, width), default=(128, 128)
        The size in pixels.
    scale : float, default=1
        The magnification. At 1, most patterns repeat about every 10 pixels.
    angle : float, default=0
        Degrees by which to turn the pattern anticlockwise.
    random_state : int, RandomState or None, optional
        Seeds the pattern.

    Returns
    -------
    ndarray of shape (height, width) and dtype uint8

    Examples
    --------
    >>> from skltexture.datasets import make_texture
    >>> make_texture("weave", (64, 96), angle=30, random_state=0).shape
    (64, 96)
    """
    check_choice("kind", kind, TEXTURE_KINDS)
    if not (is_sequence(shape) and len(shape) == 2):
        raise ValueError(f"shape must be (height, width), got {shape!r}.")
    height, width = (check_integer("Each side in shape", side, 2) for side in shape)
    check_image_size(height, width)
    scale, angle = check_real("scale", scale, 0.01, 100), check_real("angle", angle, -360, 360)
    random = check_random_state(random_state)
    pattern = _standardize(_RECIPES[kind](_Canvas((height, width), scale, angle, random)))
    pattern += 0.15 * random.standard_normal(pattern.shape)
    return np.rint(128 + 32 * pattern).clip(0, 255).astype(np.uint8)


def _standardize(field: np.ndarray) -> np.ndarray:
    return (field - field.mean()) / (field.std() or 1)
