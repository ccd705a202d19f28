"""What grey and colour features share: the black point, the region that counts, and octaves."""

import numpy as np
from scipy import ndimage

from ..descriptors._filters import gaussian


def black_level(values: np.ndarray) -> float:
    """Return the value that stands for no light: 0, or the lowest value if that is negative."""
    return min(float(np.fmin.reduce(values, axis=None)), 0.0)


def bounding_box(has_data: np.ndarray) -> tuple[slice, slice]:
    """Return the rows and the columns that hold all true pixels."""
    rows, columns = (np.flatnonzero(has_data.any(axis)) for axis in (1, 0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def counted_pixels(has_data: np.ndarray) -> np.ndarray:
    """Say which pixels have data in all eight neighbours too."""
    return ndimage.minimum_filter(has_data, 3, mode="constant")


def halve(plane: np.ndarray) -> np.ndarray:
    """Smooth a plane that has no holes, and keep every other row and column."""
    return np.ascontiguousarray(gaussian(plane, 1.0, 3, "reflect")[::2, ::2])


def octaves(plane: np.ndarray, n_octaves: int) -> list[np.ndarray]:
    """Return a plane at full size, half size and so on."""
    planes = [plane]
    while len(planes) < n_octaves:
        planes.append(halve(planes[-1]))
    return planes


def counted_octaves(counted: np.ndarray | None, n_octaves: int) -> list[np.ndarray | None]:
    """Say for each octave which pixels come mostly from counted ones. Some always do."""
    if counted is None:
        return [None] * n_octaves
    return [share >= 0.75 * share.max() for share in octaves(counted.astype(np.float32), n_octaves)]


def soft_bins(positions: np.ndarray, n_bins: int) -> np.ndarray:
    """Share each position between its two nearest bins, along a new last axis."""
    gaps = positions.clip(0, n_bins - 1)[..., None] - np.arange(n_bins)
    return np.maximum(1 - abs(gaps), 0)
