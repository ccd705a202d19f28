"""Flaws planted in images of texture."""

from typing import Any

import numpy as np
from scipy import ndimage
from sklearn.utils import Bunch, check_random_state

from .._checks import check_choice, check_integer, check_real
from .._input.images import as_array, as_picture
from ._synthetic import make_texture

FLAW_KINDS = ("scratch", "spot", "smear", "thread", "warp", "stain")


def add_flaw(
    image: Any,
    kind: str,
    *,
    size: float = 24,
    strength: float = 1,
    center: tuple[float, float] | None = None,
    random_state: Any = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Plant one flaw in a copy of a grey or color image.

    Parameters
    ----------
    image : array, Pillow image or path
    kind : str
        "scratch" is a thin dark curve, "spot" a small dark or bright disc, "smear" a blurred patch,
        "thread" a streak along the rows or columns, and "warp" a patch that is turned and
        enlarged. A "stain" changes a color image's hue and not its brightness, and darkens a
        grey one.
    size : float, default=24
        The width of a patch, in pixels. Lines are twice as long, and a spot is a third as wide.
    strength : float, default=1
        At 1, a flaw is plain to the eye. At 0 there is none.
    center : (row, column), optional
        Where to put it. By default anywhere, the border included.
    random_state : int, RandomState or None, optional
        Seeds the place and the direction.

    Returns
    -------
    flawed : ndarray
        Of the image's shape and dtype.
    mask : ndarray of shape (H, W) and dtype bool
        The flaw's pixels.

    Examples
    --------
    >>> from skimage.data import brick
    >>> from skltexture.datasets import add_flaw
    >>> flawed, mask = add_flaw(brick(), "spot", center=(100, 200), random_state=0)
    >>> bool(mask[100, 200]), int(mask.sum())
    (True, 49)
    """
    check_choice("kind", kind, FLAW_KINDS)
    check_real("size", size, 3)
    check_real("strength", strength)
    random = check_random_state(random_state)
    array = as_array(image)
    picture = as_picture(array)
    grey = picture.only_plane()
    row, column = random.randint(grey.shape) if center is None else center
    rows, columns = np.indices(grey.shape)
    points = (columns - column) + 1j * (rows - row)  # As x + iy, so that turning is a product.
    turn = 1j ** random.randint(2) if kind == "thread" else np.exp(2j * np.pi * random.uniform())
    cover = _cover(kind, points / turn, size)

    flawed = array.copy()
    channels = flawed.reshape(*grey.shape, -1)[..., : 1 if picture.rgb is None else 3]
    values = np.nan_to_num(np.asarray(channels, float), nan=np.nanmean(grey))
    deviation = max(np.nanstd(grey), 0.05 * np.nanmean(grey))
    if kind == "smear":
        change = ndimage.gaussian_filter(values, (2, 2, 0)) - values
    elif kind == "thread":
        along = (0, 6, 0) if turn == 1 else (6, 0, 0)
        change = ndimage.gaussian_filter(values, along) - values + 1.5 * deviation
    elif kind == "warp":
        source = points * (0.5 + 0.5j) + column + 1j * row
        places = [source.imag, source.real]
        turned = [ndimage.map_coordinates(one, places, mode="mirror") for one in values.T.mT]
        change = np.dstack(turned) - values
    elif kind == "stain" and picture.rgb is not None:
        change = values.min(axis=2, keepdims=True) * [0.15, -0.047, -0.15]  # Of no brightness.
    else:
        change = deviation * {"scratch": -3, "spot": random.choice([-3, 3]), "stain": -1.5}[kind]
    values = np.asarray(channels) + strength * cover[..., None] * change
    if array.dtype.kind in "iu":
        values = np.rint(values).clip(np.iinfo(array.dtype).min, np.iinfo(array.dtype).max)
    np.asarray(channels)[...] = values
    return flawed, cover >= 0.5


def _cover(kind: str, points: np.ndarray, size: float) -> np.ndarray:
    """Return how much of each pixel a flaw covers. It lies along the real axis."""
    if kind == "scratch":
        depth = np.minimum(1.2 - abs(points.imag - points.real**2 / (8 * size)), size - abs(points))
    elif kind == "thread":
        depth = np.minimum(2 - abs(points.imag), size - abs(points.real))
    else:
        depth = size / (6 if kind == "spot" else 2) - abs(points)
    return np.clip(0.5 + depth / (4 if kind == "stain" else 1), 0, 1)


def make_flawed_textures(
    kind: str = "weave",
    shape: tuple[int, int] = (128, 128),
    *,
    n_good: int = 8,
    n_flawed: int = 6,
    strength: float = 1,
    random_state: Any = None,
) -> Bunch:
    """Generate good images of a texture, and further ones that each have a flaw.

    Parameters
    ----------
    kind, shape
        As in `make_texture`.
    n_good, n_flawed : int, default=8 and 6
        How many images to make of each sort. The flaws go through the kinds of `add_flaw` in turn.
    strength : float, default=1
        As in `add_flaw`.
    random_state : int, RandomState or None, optional
        Seeds the textures and the flaws.

    Returns
    -------
    Bunch
        ``good`` and ``flawed`` images, the flaws' boolean ``masks``, and their ``kinds``.

    Examples
    --------
    >>> from skltexture.datasets import make_flawed_textures
    >>> parts = make_flawed_textures(n_flawed=2, random_state=0)
    >>> parts.good.shape, parts.masks.shape, parts.kinds
    ((8, 128, 128), (2, 128, 128), ['scratch', 'spot'])
    """
    count = check_integer("n_good", n_good, 1) + check_integer("n_flawed", n_flawed, 1)
    random = check_random_state(random_state)
    images = np.array([make_texture(kind, shape, random_state=random) for _ in range(count)])
    kinds = [FLAW_KINDS[index % len(FLAW_KINDS)] for index in range(n_flawed)]
    pairs = [
        add_flaw(image, flaw, strength=strength, random_state=random)
        for image, flaw in zip(images[n_good:], kinds, strict=True)
    ]
    flawed, masks = (np.array(column) for column in zip(*pairs, strict=True))
    return Bunch(good=images[:n_good], flawed=flawed, masks=masks, kinds=kinds)
