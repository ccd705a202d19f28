"""A plane at half size, again and again."""

import numpy as np

from .filters import gaussian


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
