"""Working memory that one image's sifts share."""

import functools
import math
from collections.abc import Callable

import numpy as np


class Scratch:
    """Named buffers. On a large image, touching fresh pages costs as much as the arithmetic."""

    def __init__(self) -> None:
        self._buffers: dict[str, np.ndarray] = {}

    def array(self, name: str, shape: tuple[int, ...], dtype: type = float) -> np.ndarray:
        """Return an uninitialised array, which overwrites the last one of this name."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if name not in self._buffers or len(self._buffers[name]) < size:
            self._buffers.pop(name, None)
            self._buffers[name] = np.empty(size + size // 8, np.uint8)  # The next may be larger.
        return np.ndarray(shape, dtype, self._buffers[name].data)

    def named(self, name: str) -> Callable[..., np.ndarray]:
        """Return a stand-in for ``numpy.empty`` that uses one buffer."""
        return functools.partial(self.array, name)
