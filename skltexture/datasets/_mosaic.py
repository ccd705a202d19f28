"""Mosaics of textures, with their true regions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from sklearn.utils import check_random_state

from .._checks import check_choice, check_integer, check_real, is_sequence
from .._input.images import as_items, as_picture
from .._input.limits import check_image_size
from ._synthetic import TEXTURE_KINDS, make_texture

_MAX_REGIONS = 64


def make_mosaic(
    n_regions: int = 5,
    *,
    textures: Any = None,
    shape: tuple[int, int] = (512, 512),
    layout: str = "random",
    angles: float | Sequence[float] = 0,
    shading: float | Sequence[float] = 0,
    random_state: Any = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """Make an image of several textures, and the map of where each one is.

    Parameters
    ----------
    n_regions : int, default=5
        How many regions, up to 64.
    textures : list, optional
        Names from `TEXTURE_KINDS`, or grey or colour images, which are mirrored if they are too
        small. Region ``i`` takes texture ``i % len(textures)``. By default they are generated
        kinds in a random order, which repeat after the ninth.
    shape : (height, width), default=(512, 512)
        The size in pixels, at least 16 a side.
    layout : {"random", "disc"}, default="random"
        Regions of uneven size with wavy borders, or equal sectors, clockwise from the top left,
        around a disc that is the last region. Five regions are then four quadrants and a centre.
    angles : float, or one per region, default=0
        Degrees by which a region's texture is turned anticlockwise.
    shading : float, or one per region, default=0
        The share of its light, from 0 to 1, that a region loses from its left edge to its right.
    random_state : int, RandomState or None, default=0
        Seeds the layout and the generated textures.

    Returns
    -------
    image : ndarray of shape (H, W), or (H, W, 3) if a texture has colour
        Of the textures' dtype, which is uint8 for generated ones.
    truth : ndarray of shape (H, W)
        Each pixel's position in ``textures``. Regions of one texture share their label.

    Examples
    --------
    >>> from skltexture.datasets import make_mosaic
    >>> kinds = ["weave", "sand", "maze", "pores"]
    >>> image, truth = make_mosaic(5, textures=kinds, layout="disc", angles=[0, 0, 0, 0, 30])
    >>> image.shape, int(truth[0, 0]), int(truth[256, 256])
    ((512, 512), 0, 0)
    """
    n_regions = check_integer("n_regions", n_regions, 1, _MAX_REGIONS)
    if not (is_sequence(shape) and len(shape) == 2):
        raise ValueError(f"shape must be (height, width), got {shape!r}.")
    height, width = (check_integer("Each side in shape", side, 16) for side in shape)
    check_image_size(height, width)
    check_choice("layout", layout, ("random", "disc"))
    turns = _per_region("angles", angles, n_regions, -360, 360)
    losses = _per_region("shading", shading, n_regions, 0, 1)
    random = check_random_state(random_state)
    if textures is None:
        textures = random.permutation(TEXTURE_KINDS).tolist()
    sources = [_source(texture) for texture in as_items(textures)[:n_regions]]
    dtypes = {np.dtype(np.uint8) if isinstance(one, str) else one.dtype for one in sources}
    if len({dtype.kind if dtype.kind == "f" else dtype for dtype in dtypes}) > 1:
        raise ValueError(f"textures mix {' and '.join(sorted(map(str, dtypes)))}. Pass one dtype.")
    depth = max(1 if isinstance(source, str) else source.shape[2] for source in sources)

    draw = _random_regions if layout == "random" else _disc_regions
    regions = draw(n_regions, height, width, random)
    image = np.empty((height, width, depth), np.result_type(*dtypes))
    for region, box in enumerate(ndimage.find_objects(regions + 1)):
        if box is None:
            raise ValueError(f"{n_regions} regions do not fit in shape {shape}. Pass fewer.")
        inside = regions[box] == region
        patch = _patch(sources[region % len(sources)], inside.shape, turns[region], random)
        patch = patch * np.linspace(1, 1 - losses[region], inside.shape[1])[:, None]
        image[box][inside] = (patch if image.dtype.kind == "f" else np.rint(patch))[inside]
    return image if depth > 1 else image[..., 0], regions % len(sources)


def _per_region(name: str, values: Any, n_regions: int, low: float, high: float) -> list[float]:
    values = list(values) if is_sequence(values) else [values] * n_regions
    if len(values) != n_regions:
        raise ValueError(f"{name} has {len(values)} values. Pass one, or {n_regions}.")
    return [check_real(name, value, low, high) for value in values]


def _source(texture: Any) -> Any:
    """Return a kind's name, or an image as ``(H, W, C)``."""
    if isinstance(texture, str) and "." not in texture:
        check_choice("A name in textures", texture, TEXTURE_KINDS)
        return texture
    picture = as_picture(texture)
    if picture.has_holes:
        raise ValueError("A texture has NaN, masked or transparent pixels. Crop them away.")
    pixels = picture.only_plane()[..., None] if picture.rgb is None else picture.rgb
    return pixels.astype(picture.dtype.newbyteorder("="))


def _patch(source: Any, shape: tuple[int, int], angle: float, random: Any) -> np.ndarray:
    """Return a turned piece from the middle of a texture, as ``(H, W, C)``."""
    if isinstance(source, str):
        size = max(shape[0], 2), max(shape[1], 2)
        texture = make_texture(source, size, angle=angle, random_state=random)
        return texture[: shape[0], : shape[1], None]
    cosine, sine = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    turn = np.array([[cosine, sine], [-sine, cosine]])
    offset = np.array(source.shape[:2]) // 2 - turn @ (np.array(shape) // 2)
    order = 3 if angle % 90 else 0
    channels = [
        ndimage.affine_transform(channel, turn, offset, shape, order=order, mode="reflect")
        for channel in np.moveaxis(source, 2, 0).astype(float)
    ]
    return np.stack(channels, axis=2).clip(source.min(), source.max())


def _random_regions(n_regions: int, height: int, width: int, random: Any) -> np.ndarray:
    """Return bent Voronoi cells. Each seed is the farthest of a few, so that no cell is tiny."""
    seeds = random.uniform(0, (height, width), (1, 2))
    while len(seeds) < n_regions:
        candidates = random.uniform(0, (height, width), (6, 2))
        seeds = np.vstack([seeds, candidates[KDTree(seeds).query(candidates)[0].argmax()]])
    size = np.sqrt(height * width / n_regions)
    y, x = np.ogrid[:height, :width]
    phases = random.uniform(0, 2 * np.pi, 2)
    bent_y = (y + 0.05 * size * np.sin(7 * x / size + phases[0])).astype(np.float32)
    bent_x = (x + 0.05 * size * np.sin(7 * y / size + phases[1])).astype(np.float32)
    regions, nearest = np.zeros((height, width), np.int32), np.full((height, width), np.inf, "f4")
    for region, (seed_y, seed_x) in enumerate(seeds.tolist()):
        distances = (bent_y - seed_y) ** 2 + (bent_x - seed_x) ** 2
        regions[distances < nearest] = region
        np.minimum(nearest, distances, out=nearest)
    return regions


def _disc_regions(n_regions: int, height: int, width: int, random: Any) -> np.ndarray:
    y, x = np.linspace(-1, 1, height)[:, None], np.linspace(-1, 1, width)
    turns = (np.arctan2(y, x) / (2 * np.pi) + 0.5) % 1
    regions = (turns * (n_regions - 1)).astype(np.int32)
    regions[x**2 + y**2 < 0.5**2] = n_regions - 1
    return regions
