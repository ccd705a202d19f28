"""How kernels are compiled: serial, free of the GIL, and cached on disk where that is possible."""

import functools
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])

# Threads belong to joblib. numba's own parallel=True does not survive a fork or a second thread.
_compile: Any = functools.partial(numba.njit, nogil=True, error_model="numpy")


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls."""
    # numba names a cache file after the function and watches only that function's own source.
    function.__qualname__ += f"_{_imported_kernels_checksum(function):08x}"
    try:
        return _compile(function, cache=True, **options)
    except RuntimeError:  # No folder is writable.
        return _compile(function, **options)


def brief_kernel(function: Function) -> Function:
    """Compile a kernel that keeps the GIL, since it ends sooner than a thread could take it."""
    return kernel(function, nogil=False)


def fused_kernel(function: Function) -> Function:
    """Compile a kernel that may multiply and add in one step."""
    return kernel(function, fastmath={"contract"})


def summing_kernel(function: Function) -> Function:
    """Compile a kernel whose sums may be reordered and fused, so that they vectorise."""
    return kernel(function, fastmath={"contract", "reassoc"})


def inline(function: Function) -> Function:
    """Compile a small helper into the kernels that call it."""
    return _compile(function, forceinline=True)


@inline
def unmasked(value: Any) -> Any:
    """Return a float that is about to replace itself in an array, but only in some places.

    The addition keeps the compiler from using a masked store, which AMD's AVX2 does slowly.
    """
    return value + np.float32(0)


@inline
def fix_width(table: np.ndarray, width: int) -> None:
    """Tell the compiler how long a table's rows are, which spares each access a product."""
    assert table.shape[1] == width


@inline
def scratch(length: int, like: np.ndarray) -> np.ndarray:
    """Return zeros that start on a cache line. Vectors that straddle two are twice as slow."""
    zeros = np.zeros(length + 64 // like.itemsize, like.dtype)
    return zeros[(64 - np.int64(zeros.ctypes.data) % 64) // like.itemsize :][:length]


def _imported_kernels_checksum(function: Callable[..., Any]) -> int:
    """Checksum this file and those of the kernels that the function's module has imported."""
    checksum = _file_checksum(__file__)
    for value in list(function.__globals__.values()):
        if is_jitted(value) and value.py_func.__module__ != function.__module__:
            checksum += _file_checksum(value.py_func.__code__.co_filename)
            checksum += _imported_kernels_checksum(value.py_func)
    return checksum % 2**32


@functools.cache
def _file_checksum(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())
