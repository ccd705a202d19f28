"""Cache keys: what an image holds, and everything that decides what a step makes of it."""

import functools
import hashlib
import io
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

import imagecodecs
import numba
import numpy as np
import PIL
import scipy
import skimage
import sklearn
import tifffile
from sklearn.base import BaseEstimator

from .._input.declared import DeclaredImage
from .._input.files import read_image
from .._input.images import Picture, as_array, declared_by, is_path

# A new version of one of these may decode or compute something else.
_DEPENDENCIES = (np, scipy, numba, skimage, sklearn, PIL, tifffile, imagecodecs)
_ATOMS = (type(None), bool, int, float, str, bytes)
# These change how the work is run, and never its result.
RUN_PARAMETERS = ("n_jobs", "memory", "verbose")


class _UnknownCode(Exception):
    """A step holds code of the user's, which may change while its name stays."""


class Content:
    """An image held in memory, so that the bytes that are hashed are the bytes that are used."""

    def __init__(self, item: Any) -> None:
        self._held = Path(item).read_bytes() if is_path(item) else as_array(item)
        self._name = str(item) if is_path(item) else ""
        self._declared = declared_by(item)
        self.digest = _digest(f"{_digest(self._held)}{self._declared}".encode())

    def image(self) -> DeclaredImage:
        """Decode the image."""
        if not isinstance(self._held, bytes):
            return DeclaredImage(self._held, self._declared)
        stream = io.BytesIO(self._held)
        stream.name = self._name  # For an error to name the format.
        return DeclaredImage(read_image(stream), self._declared)


def picture_key(picture: Picture) -> str:
    """Digest a picture that has been through the gate."""
    colors = None if picture.rgb is None else _digest(picture.rgb)
    return repr([_digest(picture.planes), colors, *picture._replace(origin=None)[2:]])


def step_key(upstream: str | None, step: Any) -> str | None:
    """Digest a step's state with the steps before it. None if its code may change unseen."""
    versions = [module.__version__ for module in _DEPENDENCIES]
    try:
        words = list(_words([upstream, _package_digest(), versions, step]))
    except _UnknownCode:
        return None
    return _digest(repr(words).encode())


def _words(value: Any) -> Iterator[Any]:
    """Spell out a value, down to its numbers and strings."""
    value = value.item() if isinstance(value, np.generic) else value
    if type(value) in _ATOMS or isinstance(value, PurePath | range | slice):
        yield value
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield value.shape, _digest(np.atleast_1d(value))
    else:
        parts = _parts(value)
        yield type(value).__module__, type(value).__qualname__, len(parts)
        for part in parts:
            yield from _words(part)


def _parts(value: Any) -> list[Any]:
    """Return the values that decide what a container or a step does."""
    kind = type(value)
    if kind is dict:
        return list(value.items())
    if version := vars(kind).get("cache_version"):  # A subclass must declare its own.
        return [version, own_state(value)]
    if not kind.__module__.startswith(("builtins", "skltexture.", "sklearn.")):
        raise _UnknownCode
    if hasattr(value, "_cache_state"):
        if (state := value._cache_state()) is not None:
            return sorted(state.items())
    elif isinstance(value, list | tuple):
        return list(value)
    elif isinstance(value, BaseEstimator):  # Such as a Pipeline among a step's features.
        return own_state(value)
    raise _UnknownCode


def own_state(step: Any) -> list[tuple[str, Any]]:
    """Return a step's attributes, except those that only change how it is run."""
    return sorted(item for item in vars(step).items() if item[0] not in RUN_PARAMETERS)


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
