"""A small labelled set that needs no download."""

import functools
from typing import Any

import numpy as np
import skimage.data
from scipy import ndimage
from sklearn.utils import Bunch

from ._synthetic import TEXTURE_KINDS, make_texture

_PHOTOGRAPHS = ("brick", "grass", "gravel")
_SIDE = 64
_PIXEL_SIZES = (0.55, 1.35)  # The least and the most that a tile's pixel spans.
_CELL = 128  # Holds a tile at any angle and scale: 64 * 1.35 * sqrt(2) < 128.
_CELLS_PER_SIDE = 4


def load_textures(*, return_X_y: bool = False) -> Any:
    """Load 192 grey 64 x 64 images of 12 textures, with no download.

    Three textures are photographs that scikit-image ships (CC0), and nine come from
    `make_texture`. Each tile has its own scale, angle, lighting and noise, and no two share a
    pixel. The images are the same on every call.

    Parameters
    ----------
    return_X_y : bool, default=False
        Return ``(images, target)``.

    Returns
    -------
    Bunch
        ``images`` of shape (192, 64, 64) and dtype uint8, ``target`` with each image's class as
        an integer, and ``target_names``.

    Examples
    --------
    >>> from skltexture.datasets import load_textures
    >>> textures = load_textures()
    >>> textures.images.shape, str(textures.target_names[0])
    ((192, 64, 64), 'brick')
    """
    names = sorted(_PHOTOGRAPHS + TEXTURE_KINDS)
    images = np.concatenate([_tiles(name, seed) for seed, name in enumerate(names)])
    target = np.repeat(np.arange(len(names)), _CELLS_PER_SIDE**2)
    if return_X_y:
        return images, target
    return Bunch(images=images, target=target, target_names=np.array(names))


@functools.cache
def _tiles(name: str, seed: int) -> np.ndarray:
    random = np.random.RandomState(seed)
    if name in _PHOTOGRAPHS:
        sheet = getattr(skimage.data, name)()
    else:
        sheet = make_texture(name, (_CELL * _CELLS_PER_SIDE,) * 2, random_state=random)
    cells = sheet.reshape(_CELLS_PER_SIDE, _CELL, _CELLS_PER_SIDE, _CELL).swapaxes(1, 2)
    return np.array([_photograph(cell, random) for row in cells for cell in row])


def _photograph(cell: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """View the middle of a cell from a random distance and angle, under an uneven light."""
    offsets = np.arange(_SIDE) - (_SIDE - 1) / 2
    points = offsets + 1j * offsets[:, None]
    view = points * np.exp(random.uniform(*np.log(_PIXEL_SIZES)) + 2j * np.pi * random.uniform())
    coordinates = np.array([view.imag, view.real]) + (_CELL - 1) / 2
    tile = ndimage.map_coordinates(cell / 255, coordinates, order=1)
    slope = (points * np.exp(2j * np.pi * random.uniform())).real / _SIDE
    light = random.uniform(0.6, 1.2) * (1 + 0.4 * slope)
    tile = 255 * light * tile ** random.uniform(0.8, 1.25)
    tile += random.normal(0, random.uniform(0.5, 5), tile.shape)
    return np.rint(tile).clip(0, 255).astype(np.uint8)
