"""Working memory that sifts share."""

import functools
import math
import threading
from collections.abc import Callable

import numpy as np

_MAX_KEPT_PIXELS = 512 * 512  # A thread then keeps about 30 MiB.
_kept = threading.local()


class Scratch:
    """Named buffers. Touching fresh pages can cost as much as the arithmetic."""

    def __init__(self) -> None:
        self._buffers: dict[str, np.ndarray] = {}

    def array(self, name: str, shape: tuple[int, ...], dtype: type = float) -> np.ndarray:
        """Return an uninitialised array, which overwrites the last one of this name."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if name not in self._buffers or len(self._buffers[name]) < size:
            self._buffers.pop(name, None)
            buffer = np.empty(size + size // 8 + 64, np.uint8)  # The next may be larger.
            self._buffers[name] = buffer[-buffer.ctypes.data % 64 :]  # It starts on a cache line.
        return np.ndarray(shape, dtype, self._buffers[name].data)

    def named(self, name: str) -> Callable[..., np.ndarray]:
        """Return a stand-in for ``numpy.empty`` that uses one buffer."""
        return functools.partial(self.array, name)


def scratch_for(image: np.ndarray) -> Scratch:
    """Return buffers for one image. A thread uses the same ones for all its small images."""
    if image.size > _MAX_KEPT_PIXELS:
        return Scratch()
    if not hasattr(_kept, "scratch"):
        _kept.scratch = Scratch()
    return _kept.scratch
