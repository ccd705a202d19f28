"""Finding the image files in a folder."""

import os
import unicodedata
import warnings
from collections.abc import Iterator
from pathlib import Path

from .files import FORMAT_NAMES, SUFFIXES

_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")
# Unlike notes and logs, these may be data that their owner expects to be loaded.
_UNREAD_SUFFIXES = (
    *(".avif", ".heic", ".heif", ".jp2", ".jxl", ".psd", ".exr", ".tga"),
    *(".arw", ".cr2", ".cr3", ".dng", ".nef"),
    *(".czi", ".dcm", ".dm3", ".dm4", ".lif", ".mrc", ".nd2"),
)


def find_images(
    folder: Path, but_not: Path | None = None, suffixes: frozenset[str] = SUFFIXES
) -> list[Path]:
    """List the images below a folder, in the same order on every system."""
    files = list(_walk(folder, ()))
    if but_not is not None and but_not.resolve().is_relative_to(folder.resolve()):
        inner = folder / but_not.resolve().relative_to(folder.resolve())
        if inner == folder:
            raise ValueError(f"The masks must be in another folder than the images, {folder}.")
        files = [file for file in files if not file.is_relative_to(inner)]
    if unread := [file for file in files if file.suffix.lower() in _UNREAD_SUFFIXES]:
        warnings.warn(
            f"Left out {len(unread)} file(s) in other formats than {FORMAT_NAMES}, such as "
            f"{unread[0]}. Export them as TIFF or PNG to use them.",
            stacklevel=3,
        )
    return [file for file in files if file.suffix.lower() in suffixes]


def plain_name(name: str) -> str:
    """Spell accents one way. macOS stores them apart from their letters."""
    return unicodedata.normalize("NFC", name)


def _walk(folder: Path, ancestors: tuple[Path, ...]) -> Iterator[Path]:
    real = folder.resolve()
    if real in ancestors:  # A link back up the tree.
        return
    with os.scandir(folder) as entries:
        listing = sorted((plain_name(entry.name), entry.name, entry.is_dir()) for entry in entries)
    for _, name, is_folder in listing:
        if name.startswith(".") or name in _SYSTEM_FOLDERS:
            continue
        if is_folder:
            yield from _walk(folder / name, (*ancestors, real))
        else:
            yield folder / name
