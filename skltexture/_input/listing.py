"""Finding the image files in a folder."""

import os
import unicodedata
import warnings
from collections.abc import Iterator
from pathlib import Path

from .files import FORMAT_NAMES, SUFFIXES, format_of

_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")
# Notes, tables, programs and models. Any other file may be data that its owner expects.
_NO_IMAGES = (
    *("readme", "license", ".txt", ".md", ".rst", ".log", ".pdf", ".svg", ".html", ".docx"),
    *(".csv", ".tsv", ".xlsx", ".xml", ".yaml", ".yml", ".toml", ".ini", ".db", ".xmp", ".tfw"),
    *(".py", ".ipynb", ".sh", ".joblib", ".pkl"),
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
    quiet = {*suffixes, *_NO_IMAGES}
    if unread := [file for file in files if (file.suffix or file.name).lower() not in quiet]:
        warnings.warn(
            f"Left out {len(unread)} file(s) in formats that are not read "
            f"({', '.join(sorted(set(map(format_of, unread))))}), such as {unread[0]}. Export "
            f"them as {FORMAT_NAMES} to use them.",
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
