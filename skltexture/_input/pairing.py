"""Giving each image its mask or its file of labels."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .files import SUFFIXES
from .listing import find_images, plain_name

Name = tuple[str, ...]  # The last folders of a path, and then its stem.

# Among them are the endings that Cellpose and ilastik give their exports.
_ENDING = re.compile(
    r"[\W_](masks?|labels?|scribbles|truth|gt|cp_masks|simple.segmentation)$", re.IGNORECASE
)


def pair_files(
    files: Sequence[Path],
    partners: Path | Sequence[Path],
    kind: str = "mask",
    show: Callable[[str], None] = lambda line: None,
) -> list[Any]:
    """Give each image its partner, from a folder or from a list of files.

    Partners go by name. Where that does not decide, those of a list go by order, and ``show``
    gets a line for each such pair. An image with no partner, or with several, gets a ValueError.
    """
    is_list = not isinstance(partners, Path)
    named = _names_below(partners) if isinstance(partners, Path) else _names_in(partners, files)
    claims: dict[tuple[Path, ...], list[int]] = defaultdict(list)
    for index, file in enumerate(files):
        name = _name(file.absolute())
        endings = (name[start:] for start in range(len(name) + 1))
        found = next((named[ending] for ending in endings if ending in named), [])
        claims[tuple([one for one in found if one.name.startswith(file.name)] or found)] += [index]

    pairs: dict[int, Any] = {}
    for claimed, indices in claims.items():
        images = [files[index] for index in indices]
        if is_list and len(claimed) == len(images):
            for index, partner in zip(indices, _in_order(images, list(claimed)), strict=True):
                pairs[index] = partner
                if len(images) > 1:
                    show(f"paired by order: {files[index]} with {partner}")
        else:
            place = "the list" if is_list else str(partners)
            pairs |= {at: _only(claimed, files[at], images, kind, place) for at in indices}
    if not isinstance(partners, Path) and (unused := set(partners) - set(pairs.values())):
        raise ValueError(
            f"It is unclear which image {min(unused)} belongs to. Pass one {kind} for each "
            "image, named as that image or else in the same order."
        )
    return [pairs[index] for index in range(len(files))]


def _only(found: Sequence[Path], file: Path, rivals: list[Path], kind: str, place: str) -> Any:
    """Return the one partner that an image has to itself, or else an error."""
    if len(found) != 1:
        return ValueError(
            f"{file} has {len(found) or 'no'} {kind}s in {place}. Give it one, with the image's "
            f"name and any extension, such as {Path(*_name(file.absolute())[-2:])}.png."
        )
    if rival := next((one for one in rivals if one.absolute() != file.absolute()), None):
        return ValueError(
            f"The {kind} {found[0]} could belong to {rival} or to {file}. Put the {kind}s in "
            "subfolders that are named as those of the images."
        )
    return found[0]


def _name(path: Path) -> Name:
    """Drop the extension, and any ".ome" or ".tif" that an export has kept inside its name."""
    words = re.split(r"(\.[^\W_]+)", path.stem)
    stem = "".join(word for word in words if word.lower() not in SUFFIXES | {".ome"})
    return tuple(map(plain_name, (*path.parent.parts, stem)))


def _names_below(folder: Path) -> dict[Name, list[Path]]:
    """A folder may hold the partners of other images too, so only the usual endings are cut."""
    named = defaultdict(list)
    for partner in find_images(folder, suffixes=SUFFIXES | {".npy"}):
        *folders, stem = _name(partner.relative_to(folder))
        for name in {stem, _ENDING.sub("", stem)}:
            named[*folders, name].append(partner)
    return named


def _names_in(partners: Sequence[Path], files: Sequence[Path]) -> dict[Name, list[Path]]:
    """Name each partner after the image with whose name its own starts, if they all have one."""
    stems = {_name(file)[-1] for file in files}
    named: dict[Name, list[Path]] = defaultdict(list)
    for partner in partners:
        stem = _name(partner)[-1]
        starts = [(stem[: gap.start()],) for gap in re.finditer(r"[\W_]|$", stem)]
        named[next((start for start in starts[::-1] if start[0] in stems), ())].append(partner)
    return named if len(named) == 1 else {name: own for name, own in named.items() if name}


def _in_order(images: list[Path], partners: list[Path]) -> list[Path]:
    """Match two sorted lists as people count, with 2 before 10. Keep an order that was typed."""
    if len(set(images)) < len(images) or not (_is_sorted(images) and _is_sorted(partners)):
        return partners
    ranked = sorted(range(len(images)), key=lambda index: _natural(images[index]))
    partner_of = dict(zip(ranked, sorted(partners, key=_natural), strict=True))
    return [partner_of[index] for index in range(len(images))]


def _is_sorted(paths: list[Path]) -> bool:
    """Shells sort by code point, or in most languages without regard to case and punctuation."""
    keys: list[Any] = [Path, str, _natural, lambda path: str(path).casefold()]
    keys.append(lambda path: re.sub(r"[\W_]", "", str(path).casefold()))
    return any(paths == sorted(paths, key=key) for key in keys)


def _natural(path: Path) -> list[Any]:
    words = re.split(r"(\d+)", str(path.with_suffix("")).casefold())
    return [int(word) if word.isdecimal() else word for word in words]
