"""Regions of interest: pairing images with masks, and applying them when an image is read."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .images import as_array, is_path
from .listing import find_images, plain_name


@dataclasses.dataclass(frozen=True, eq=False)
class MaskedImage:
    """An image file and its mask. ``numpy.asanyarray`` reads both into a masked array."""

    path: str
    mask: Any

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        image = as_array(self.path)
        try:
            outside = ~_inside(self.mask, image.shape[:2])
        except ValueError as error:
            name = self.mask if is_path(self.mask) else "array"
            raise ValueError(f"The mask {name} cannot be used. {error}") from error
        if image.ndim == 3:
            outside = np.repeat(outside[..., None], image.shape[2], axis=2)
        return np.ma.MaskedArray(image, outside, dtype)


def with_masks(files: Sequence[Path], masks: Any) -> list[Any]:
    """Return the files as images: with no mask, one mask for all, or a folder with one each."""
    if masks is None:
        return [str(file) for file in files]
    if is_path(masks):
        masks = Path(masks).expanduser()
        if not masks.exists():
            raise FileNotFoundError(f"There is no mask or folder of masks at {masks}.")
        if masks.is_dir():
            return list(map(MaskedImage, map(str, files), _pair(files, masks)))
    return [MaskedImage(str(file), masks) for file in files]


def _pair(files: Sequence[Path], folder: Path) -> list[Path]:
    """Give each image the mask whose path below the folder matches most of the end of its own."""
    masks: dict[tuple[str, ...], list[Path]] = {}
    for mask in find_images(folder):
        *folders, stem = _name_parts(mask.relative_to(folder))
        for name in {stem, stem.removesuffix("_mask")}:
            masks.setdefault((*folders, name), []).append(mask)

    owners: dict[Path, Path] = {}
    pairs = []
    for file in map(Path.absolute, files):
        parts = _name_parts(file)
        endings = (parts[start:] for start in range(len(parts)))
        found = next((masks[ending] for ending in endings if ending in masks), [])
        found = [mask for mask in found if mask.name == file.name] or found
        if len(found) != 1:
            raise ValueError(
                f"{file} has {len(found) or 'no'} masks in {folder}. Give it one, with the "
                f"image's name and any extension, such as {Path(*parts[-2:])}.png."
            )
        if owners.setdefault(found[0], file) != file:
            raise ValueError(
                f"The mask {found[0]} could belong to {owners[found[0]]} or to {file}. Put the "
                "masks in subfolders that are named as those of the images."
            )
        pairs.append(found[0])
    return pairs


def _name_parts(path: Path) -> tuple[str, ...]:
    return tuple(map(plain_name, (*path.parent.parts, path.stem)))


def _inside(mask: Any, shape: tuple[int, ...]) -> np.ndarray:
    values = np.ma.filled(as_array(mask), 0)
    if values.shape[:2] != shape or values.ndim > 3:
        raise ValueError(f"It has shape {values.shape}, but the image has {shape}.")
    values = np.atleast_3d(values)
    is_jpeg = is_path(mask) and Path(mask).suffix.lower() in (".jpg", ".jpeg")
    # JPEG leaves faint ripples around every edge, where the mask was drawn as zero.
    marked = values > values.max() / 2 if is_jpeg else (values > 0) | (values < 0)
    if values.shape[2] in (2, 4):
        painted, opaque = marked[..., :-1].any(axis=2), marked[..., -1]
        inside = painted & opaque
        if not (inside.any() or opaque.all()):  # Drawn in black on a transparent layer.
            inside = opaque
    else:
        inside = marked.any(axis=2)
    if not inside.any():
        raise ValueError("It is zero everywhere, so nothing is left. Nonzero means inside.")
    return inside
