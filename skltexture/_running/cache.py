"""A folder of arrays that is bounded in size, safe to share, and never wrong."""

import contextlib
import dataclasses
import inspect
import json
import os
import time
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from filelock import FileLock

from .._checks import check_real
from .._stored import Stored

_HEADER_BYTES = 64
_BLOCK_BYTES = 4096
_PATIENCE_SECONDS = 120  # A stopped process may hold a lock for ever.
# Without locks, newer versions of filelock would warn and use files that outlive a killed process.
_MAY_FALL_BACK = "fallback_to_soft" in inspect.signature(FileLock.__init__).parameters
_LOCK_OPTIONS: dict[str, Any] = {"fallback_to_soft": False} if _MAY_FALL_BACK else {}


class BusyError(Exception):
    """Another worker is on this image right now."""


@dataclasses.dataclass(frozen=True)
class ImageCache(Stored):
    """A per-image cache with a size limit, for the ``memory`` parameter.

    ``memory="folder"`` is short for ``memory=ImageCache("folder")``.

    Parameters
    ----------
    location : str or path
        The folder. Entries go into its subfolder ``skltexture-cache``, and nothing else in it
        is touched. Any number of threads and processes may share it.
    max_bytes : int, default=4 GiB
        The limit. Past it old and large entries go first, so modes before their histograms.

    Examples
    --------
    >>> from skltexture import ImageCache, VarianceLBPHistogram
    >>> lbp = VarianceLBPHistogram(memory=ImageCache("cache", max_bytes=500_000_000))
    """

    location: str | os.PathLike[str]
    max_bytes: float = 4 * 2**30

    def __post_init__(self) -> None:
        check_real("max_bytes", self.max_bytes)


def open_store(memory: Any) -> "Store | None":
    """Interpret the ``memory`` parameter."""
    if isinstance(memory, joblib.Memory):
        memory = memory.location
    if isinstance(memory, str | os.PathLike):
        memory = ImageCache(memory)
    if memory is None:
        return None
    if not isinstance(memory, ImageCache):
        raise ValueError(f"memory must be a folder, an ImageCache or None, got {memory!r}.")
    location = Path(memory.location).expanduser().absolute()
    if location.is_file():
        raise ValueError(f"memory must be a folder, but {location} is a file.")
    return Store(location / "skltexture-cache", int(memory.max_bytes))


@dataclasses.dataclass(frozen=True)
class Store:
    """The files behind an ImageCache. A disk that fails makes it miss, and never raise.

    An entry is a JSON header of dtype and shape, the raw array, and a CRC-32 of the key and both.
    A half-written entry fails that check like any other damaged one.
    """

    folder: Path
    max_bytes: int

    def read(self, key: str) -> np.ndarray | None:
        """Return an entry, or None if it is absent or damaged."""
        try:
            with open(f"{self.folder}/{key}.array", "rb") as file:  # noqa: PTH123
                data = np.empty(os.fstat(file.fileno()).st_size, np.uint8).data
                file.readinto(data)
            if data[-4:] != _checksum(key, data[:-4]):
                return None
            dtype, shape = json.loads(data[:_HEADER_BYTES].tobytes())
            return np.frombuffer(data[_HEADER_BYTES:-4], dtype).reshape(shape)
        except (OSError, ValueError, TypeError):
            return None

    def write(self, key: str, array: np.ndarray) -> np.ndarray:
        """Store an entry if there is room, and hand it back."""
        if type(array) is not np.ndarray or array.dtype.kind not in "buifc":
            return array  # Its mask or its objects would be lost.
        header = json.dumps([array.dtype.str, array.shape]).encode().ljust(_HEADER_BYTES)
        body = np.ascontiguousarray(array).data
        path = self.folder / f"{key}.array"
        try:
            if self._reserve(_blocks(_HEADER_BYTES + body.nbytes + 4)):
                with path.open("wb") as file:
                    file.writelines([header, body, _checksum(key, header, body)])
        except OSError:
            with contextlib.suppress(OSError):
                path.unlink()
        return array

    def claim(self, image: str, *, wait: bool) -> contextlib.AbstractContextManager[None]:
        """Keep other workers off an image, so that no work is done twice."""
        return _locked(self.folder / f"{image[:2]}.lock", wait=wait)

    def _reserve(self, n_blocks: int) -> bool:
        """Make room for an entry, unless it would take most of the cache.

        The ledger has one byte for each block in use. Appending to it needs no lock.
        """
        limit = self.max_bytes // (_BLOCK_BYTES + 1) - 1
        if n_blocks > limit // 2:
            return False
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "ledger").open("ab", buffering=0) as ledger:
            ledger.write(bytes(n_blocks))
            is_new = ledger.tell() == n_blocks
            if is_new or ledger.tell() > limit:
                with _locked(self.folder / "ledger.lock", wait=True):
                    if is_new or ledger.seek(0, os.SEEK_END) > limit:
                        ledger.truncate(self._evict(limit * 3 // 4 - n_blocks))
                    ledger.write(bytes(n_blocks))
        return True

    def _evict(self, target: int) -> int:
        """Shrink to ``target`` blocks and return the total. Age times size decides what goes."""
        entries = [(path.stat(), path) for path in self.folder.glob("*.array")]
        soon = time.time() + 1
        entries.sort(key=lambda entry: (entry[0].st_mtime - soon) * entry[0].st_size)
        total = sum(_blocks(status.st_size) for status, _ in entries)
        for status, path in entries:
            if total <= target:
                break
            path.unlink(missing_ok=True)
            total -= _blocks(status.st_size)
        return total


@contextlib.contextmanager
def _locked(path: Path, *, wait: bool) -> Iterator[None]:
    """Hold a lock if the file system has them. Without, at worst some work is done twice."""
    lock = FileLock(path, **_LOCK_OPTIONS)
    if not _acquire(lock, 0) and _has_locks(path.parent):
        if not wait:
            raise BusyError
        _acquire(lock, _PATIENCE_SECONDS)
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            lock.release()


def _has_locks(folder: Path) -> bool:
    """Try a lock that nobody else knows. filelock may report any failure as a lock that is held."""
    path = folder / f"{uuid.uuid4().hex}.lock"
    lock = FileLock(path, **_LOCK_OPTIONS)
    works = _acquire(lock, 0)
    with contextlib.suppress(OSError):
        lock.release()
        path.unlink()
    return works


def _acquire(lock: Any, seconds: float) -> bool:
    try:
        lock.acquire(timeout=seconds, poll_interval=0.002)
    except (OSError, NotImplementedError):  # A timeout is an OSError too.
        return False
    return True


def _checksum(key: str, *parts: bytes | memoryview) -> bytes:
    checksum = zlib.crc32(key.encode())
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return checksum.to_bytes(4, "little")


def _blocks(size: int) -> int:
    return -(-size // _BLOCK_BYTES)
