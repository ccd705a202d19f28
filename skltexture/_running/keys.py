"""Cache keys: what an image holds, and everything that decides what a step makes of it."""

import functools
import hashlib
import io
import json
import sys
from pathlib import Path
from typing import Any

import joblib
import numba
import numpy as np
import PIL
import scipy

from .._input.files import read_image
from .._input.images import as_array, is_path


class Content:
    """An image held in memory, so that the bytes that are hashed are the bytes that are used."""

    def __init__(self, item: Any) -> None:
        self._held = Path(item).read_bytes() if is_path(item) else as_array(item)
        self.digest = _digest(self._held)

    def array(self) -> np.ndarray:
        """Decode the image."""
        return read_image(io.BytesIO(self._held)) if isinstance(self._held, bytes) else self._held


def step_key(upstream: str | None, kind: type, state: dict[str, Any] | None) -> str | None:
    """Digest a step's code and state with the steps before it. None if either is unknown."""
    sources = [
        getattr(sys.modules.get(ancestor.__module__), "__file__", None)
        for ancestor in kind.__mro__[:-1]
    ]
    if state is None or not all(source and Path(source).is_file() for source in sources):
        return None
    code = [_package_digest(), kind.__qualname__, *map(_file_digest, sources)]
    return _digest(json.dumps([upstream, code, state], sort_keys=True, default=_plain).encode())


def _plain(value: Any) -> Any:
    """Stand in for a value that JSON cannot hold."""
    return value.item() if isinstance(value, np.generic) else joblib.hash(value)


def _digest(content: bytes | np.ndarray) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()[:32]
    digest = hashlib.sha256(f"{content.dtype.str}{content.shape}".encode())
    digest.update(np.ascontiguousarray(content).view(np.uint8).data)
    if np.ma.is_masked(content):
        digest.update(np.ascontiguousarray(np.ma.getmask(content)).data)
    return digest.hexdigest()[:32]


@functools.cache
def _file_digest(path: str | Path) -> str:
    return _digest(Path(path).read_bytes())


@functools.cache
def _package_digest() -> str:
    """Any change to this package or to its numerical libraries counts as a new algorithm."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    versions = [library.__version__ for library in (np, scipy, numba, PIL)]
    return _digest("".join([*map(_file_digest, files), *versions]).encode())
