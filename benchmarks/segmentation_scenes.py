"""Generated images of narrow phases, with their truth, and the flaws that cameras add."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree


def field(random, sigma, side):
    """Return smooth noise of mean 0 and deviation 1."""
    values = ndimage.gaussian_filter(random.normal(size=(side, side)), sigma)
    return (values - values.mean()) / values.std()


def as_bytes(values):
    return values.clip(0, 255).round().astype(np.uint8)


def membranes(seed, side=384):
    """Cells with dark walls of 4 to 8 pixels, and dark bodies inside that are no walls."""
    random = np.random.default_rng(seed)
    places = np.dstack([axis + 5 * field(random, 12, side) for axis in np.indices((side, side))])
    count = random.integers(40, 90)
    distances, cells = KDTree(random.random((count, 2)) * side).query(places, 2)
    truth = np.diff(distances)[..., 0] < random.uniform(4, 8) + 1.5 * field(random, 10, side)
    inside = random.normal(155, 12, count)[cells[..., 0]] - 60 * (field(random, 3, side) > 1.6)
    image = ndimage.gaussian_filter(np.where(truth, 75 + 15 * field(random, 8, side), inside), 1.3)
    noise = 16 * field(random, 0.7, side) + 9 * field(random, 2, side)
    return as_bytes(image + noise), truth.astype(int)


def grains(seed, side=384):
    """A matrix with dark and with bright grains, of random sizes, blur and noise."""
    random = np.random.default_rng(seed)
    truth = (field(random, random.choice([2, 3, 5, 8]), side) > random.uniform(0, 1.2)).astype(int)
    truth[field(random, random.choice([2, 4, 8]), side) > random.uniform(1.2, 2)] = 2
    image = ndimage.gaussian_filter(np.array([120.0, 60, 190])[truth], random.uniform(0.5, 1.5))
    return as_bytes(random.normal(image, random.choice([2, 8, 16]))), truth


def pores(seed, side=256):
    """Sharp pores, from single pixels to a few across."""
    random = np.random.default_rng(seed)
    truth = field(random, random.choice([0.3, 0.7, 1.5]), side) > random.uniform(0, 2.2)
    return as_bytes(random.normal(150 - 90 * truth, random.choice([3, 8, 14]))), truth.astype(int)


def land(textures, seed, side=384):
    """Patches of one texture and narrow roads of another on a third, as if from the air."""
    random = np.random.default_rng(seed)
    truth = (field(random, random.choice([6, 10, 16]), side) > random.uniform(-0.3, 0.8)) * 1
    truth[abs(field(random, 30, side)) < 0.1] = 2
    return paint(truth, textures), truth


def paint(truth, textures):
    """Fill each region with its texture, which is mirrored if it is too small."""
    height, width = truth.shape
    margins = [(0, height), (0, width), (0, 0)][: textures[0].ndim]
    layers = [np.pad(texture, margins, "reflect")[:height, :width] for texture in textures]
    return np.choose(truth[..., None] if textures[0].ndim == 3 else truth, layers)


FLAWS = "uneven light", "vignetting", "color cast", "black surround"


def add_flaw(image, truth, flaw, seed=0):
    """Return an image with one of `FLAWS`, and its truth, with -1 where that is hidden."""
    random = np.random.default_rng(seed)
    y, x = np.meshgrid(*(np.linspace(-1, 1, length) for length in image.shape[:2]), indexing="ij")
    angle = random.uniform(0, 2 * np.pi)
    slope = x * np.cos(angle) + y * np.sin(angle)
    pixels = np.atleast_3d(image)
    if flaw == "uneven light":
        pixels = pixels * (0.72 + 0.24 * slope)[..., None]
    elif flaw == "vignetting":
        pixels = pixels * (1 - 0.3 * (x**2 + y**2))[..., None]
    elif flaw == "color cast":
        pixels = pixels * np.dstack([0.85 + 0.12 * slope, 0.8 + 0 * slope, 0.7 - 0.12 * slope])
    else:
        is_seen = x**2 + y**2 < 0.9
        stop = ndimage.gaussian_filter(is_seen * 1.0, 1)[..., None]
        pixels = pixels * stop + (1 - stop) * random.normal(4, 1.5, pixels.shape)
        truth = None if truth is None else np.where(is_seen, truth, -1)
    return as_bytes(pixels[..., 0] if pixels.shape[2] == 1 else pixels), truth
