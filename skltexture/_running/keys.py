"""Cache keys: what an image holds, and everything that decides what a step makes of it."""

import functools
import hashlib
import io
from pathlib import Path
from typing import Any

import imagecodecs
import numba
import numpy as np
import PIL
import scipy
import skimage
import sklearn
import tifffile

from .._input.files import read_image
from .._input.images import Picture, as_array, is_path
from .fingerprints import fingerprint

# A new version of one of these may decode or compute something else.
_DEPENDENCIES = (np, scipy, numba, skimage, sklearn, PIL, tifffile, imagecodecs)


class Content:
    """An image held in memory, so that the bytes that are hashed are the bytes that are used."""

    def __init__(self, item: Any) -> None:
        self._held = Path(item).read_bytes() if is_path(item) else as_array(item)
        self.digest = _digest(self._held)

    def array(self) -> np.ndarray:
        """Decode the image."""
        return read_image(io.BytesIO(self._held)) if isinstance(self._held, bytes) else self._held


def picture_key(picture: Picture) -> str:
    """Digest a picture that has been through the gate."""
    colors = None if picture.rgb is None else _digest(picture.rgb)
    return repr([_digest(picture.planes), colors, *picture[2:]])


def step_key(upstream: str | None, step: Any) -> str | None:
    """Digest a step's code and state with the steps before it. None if either is unknown."""
    return fingerprint([upstream, _package_digest(), _DEPENDENCIES, step])


def _digest(content: bytes | np.ndarray) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()[:32]
    digest = hashlib.sha256(f"{content.dtype.str}{content.shape}".encode())
    digest.update(np.ascontiguousarray(content).view(np.uint8).data)
    if np.ma.is_masked(content):
        digest.update(np.ascontiguousarray(np.ma.getmask(content)).data)
    return digest.hexdigest()[:32]


@functools.cache
def _package_digest() -> str:
    """Any change to this package counts as a new algorithm."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return _digest(b"".join(file.read_bytes() for file in files))
