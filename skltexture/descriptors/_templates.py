"""Pattern templates: the principal components of small patches (Zeng et al., section 3.3)."""

import functools

import numpy as np
import skimage.data
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from .._input.images import Picture, as_picture
from .._operators.pca import principal_axes
from .._prepare.wild_pixels import tame_picture
from .._running.stream import Stream

_MAX_IMAGES = 256


@functools.lru_cache(maxsize=16)
def natural_templates(patch_size: int, n_patches: int, seed: int) -> np.ndarray:
    """Return every template of two photographs that scikit-image ships. Do not write to it."""
    random = np.random.RandomState(seed)
    photographs = [as_picture(skimage.data.camera()), as_picture(skimage.data.coffee())]
    patches = [
        _draw_patches(photograph.planes[0], patch_size, -(-n_patches // 2), random)
        for photograph in photographs
    ]
    return _principal_templates(np.concatenate(patches), patch_size)


def learn_templates(images: Stream, patch_size: int, n_patches: int, seed: int) -> np.ndarray:
    """Return every template of a sample of the training images."""
    chosen = np.random.RandomState(seed).permutation(len(images))[:_MAX_IMAGES]
    count = -(-n_patches // len(chosen))
    draw = functools.partial(_standard_patches, patch_size=patch_size, count=count, seed=seed)
    patches = np.concatenate(images.take(np.sort(chosen)).map(draw))
    if len(patches) < 2:
        raise ValueError(
            f"No {patch_size} x {patch_size} patch is free of missing data. Pass larger regions."
        )
    return _principal_templates(patches, patch_size)


def _standard_patches(picture: Picture, patch_size: int, count: int, seed: int) -> np.ndarray:
    """Draw patches from each plane, scaled so that no plane or bit depth outweighs another."""
    picture.require_size(patch_size)
    random = np.random.RandomState(seed)
    scaled = []
    for plane in tame_picture(picture).planes:
        patches = _draw_patches(plane, patch_size, -(-count // len(picture.planes)), random)
        if len(patches) and np.ptp(patches):
            patches = (patches - patches.mean()) / np.ptp(patches)  # Tiny squares would underflow.
            patches /= patches.std()
        else:
            patches = np.zeros_like(patches)
        scaled.append(patches)
    return np.concatenate(scaled)


def _draw_patches(
    plane: np.ndarray, size: int, count: int, random: np.random.RandomState
) -> np.ndarray:
    """Draw flattened patches at random, among those that hold no NaN."""
    windows = sliding_window_view(plane, (size, size))
    height, width = windows.shape[:2]
    holes = np.isnan(plane)
    if holes.any():
        touched = ndimage.maximum_filter(holes, size)[size // 2 :, size // 2 :][:height, :width]
        whole = np.flatnonzero(~touched)
        chosen = random.choice(whole, count) if len(whole) else whole
    else:
        chosen = random.randint(height * width, size=count)
    return windows[np.divmod(chosen, width)].reshape(-1, size * size).astype(float)


def _principal_templates(patches: np.ndarray, size: int) -> np.ndarray:
    _, axes = principal_axes(np.cov(patches, rowvar=False))
    components = axes[1:] - axes[1:].mean(axis=1, keepdims=True)  # The first is the brightness.
    # The largest entry cannot fix the sign: a component has near twins of it, of either sign.
    is_large = abs(components) >= 0.5 * abs(components).max(axis=1, keepdims=True)
    first_large = components[np.arange(len(components)), is_large.argmax(axis=1)]
    signed = components * np.sign(first_large)[:, None]
    # Equation 9 convolves with a component, which is to correlate with it turned half round.
    return signed[:, ::-1].reshape(-1, size, size)
