"""Giving each image its mask or its file of labels."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .files import SUFFIXES
from .listing import find_images, plain_name

_PARTNER_ENDINGS = (
    *("_mask", "_masks", "_label", "_labels", "_scribbles", "_truth", "_gt"),
    *("_cp_masks", "_simple segmentation"),  # As Cellpose and ilastik name their exports.
)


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
