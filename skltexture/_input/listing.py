"""Finding the image files in a folder."""

import os
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .files import FORMAT_NAMES, SUFFIXES

_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")
_PARTNER_ENDINGS = (
    *("_mask", "_masks", "_label", "_labels", "_scribbles", "_truth", "_gt"),
    *("_cp_masks", "_simple segmentation"),  # As Cellpose and ilastik name their exports.
)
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


def pair_files(files: Sequence[Path], folder: Path, kind: str = "mask") -> list[Any]:
    """Give each image the file whose path below the folder matches most of the end of its own.

    An image with no such partner, or with several, gets a ValueError in its place.
    """
    partners: dict[tuple[str, ...], list[Path]] = {}
    for partner in find_images(folder, suffixes=SUFFIXES | {".npy"}):
        *folders, stem = _name_parts(partner.relative_to(folder))
        for name in {stem, *(_without_ending(stem, ending) for ending in _PARTNER_ENDINGS)}:
            partners.setdefault((*folders, name), []).append(partner)

    owners: dict[Path, Path] = {}
    pairs: list[Any] = []
    for file in map(Path.absolute, files):
        parts = _name_parts(file)
        endings = (parts[start:] for start in range(len(parts)))
        found = next((partners[ending] for ending in endings if ending in partners), [])
        found = [partner for partner in found if partner.name == file.name] or found
        problem = None
        if len(found) != 1:
            problem = (
                f"{file} has {len(found) or 'no'} {kind}s in {folder}. Give it one, with the "
                f"image's name and any extension, such as {Path(*parts[-2:])}.png."
            )
        elif owners.setdefault(found[0], file) != file:
            problem = (
                f"The {kind} {found[0]} could belong to {owners[found[0]]} or to {file}. Put the "
                f"{kind}s in subfolders that are named as those of the images."
            )
        pairs.append(ValueError(problem) if problem else found[0])
    return pairs


def _name_parts(path: Path) -> tuple[str, ...]:
    return tuple(map(plain_name, (*path.parent.parts, path.stem.removesuffix(".ome"))))


def _without_ending(stem: str, ending: str) -> str:
    return stem[: -len(ending)] if stem.lower().endswith(ending) else stem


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
