"""Regions of interest: giving images their masks, and applying them when an image is read."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._checks import is_integer, is_sequence
from .images import as_array, file_of, is_path
from .marks import GREY_STEP, Marks, parse_color, read_marks
from .paints import hardened
from .pairing import pair_files
from .shapes import frame_of, has_channels

_VALUES_LISTED = 6


@dataclasses.dataclass(frozen=True, eq=False)
class MaskedImage:
    """An image file and its mask. ``numpy.asanyarray`` reads both into a masked array."""

    path: str
    mask: Any
    label: Any = None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        image = as_array(self.path)
        try:
            inside = read_mask(self.mask, frame_of(image.shape), self.label)
        except ValueError as error:
            name = file_of(self.mask) or "array"
            raise ValueError(f"The mask {name} cannot be used. {error}") from error
        return masked_outside(image, inside).astype(dtype or image.dtype, copy=False)


def masked_outside(image: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Mask all the channels or bands of an image wherever ``inside``, of shape (H, W), is not."""
    outside = ~inside[..., None] if has_channels(image.shape) else ~inside
    return np.ma.MaskedArray(np.asarray(image), np.ma.getmaskarray(image) | outside)


def with_masks(files: Sequence[Path], masks: Any, label: Any = None) -> list[Any]:
    """Return the files as images: with no mask, one mask for all, or a folder with one each."""
    if masks is None:
        if label is not None:
            raise ValueError("A mask label says what is inside the masks, but there are no masks.")
        return [str(file) if is_path(file) else file for file in files]
    partners = [masks] * len(files)
    if is_path(masks):
        masks = Path(masks).expanduser()
        if not masks.exists():
            raise FileNotFoundError(f"There is no mask or folder of masks at {masks}.")
        partners = pair_files(files, masks) if masks.is_dir() else [masks] * len(files)
    for partner in partners:
        if isinstance(partner, ValueError):
            raise partner
    return [MaskedImage(str(file), mask, label) for file, mask in zip(files, partners, strict=True)]


def read_mask(mask: Any, shape: tuple[int, ...], label: Any = None) -> np.ndarray:
    """Return where a mask is nonzero, or where it has the given values or colors."""
    marks = read_marks(mask)
    if marks.values.shape != shape:
        raise ValueError(f"It has shape {marks.values.shape}, but the image has {shape}.")
    try:
        marks = hardened(marks)
    except ValueError:  # Nonzero is still inside, as in a photograph with a black surround.
        if marks.is_lossy or label is not None:
            raise
    if label is not None:
        inside = _having(marks, label)
        if not inside.any():
            raise ValueError(f"It holds {_listed(marks)}, so {label!r} leaves nothing.")
        return inside
    inside = _nonzero(marks)
    if not inside.any():
        raise ValueError("It is zero everywhere, so nothing is left. Nonzero means inside.")
    if inside.all() and marks.values.min() != marks.values.max():
        raise ValueError(
            f"It holds {_listed(marks)}, and no zero or black for the outside. Say which is "
            "inside, with mask_label= or --mask-label."
        )
    return inside


def _nonzero(marks: Marks) -> np.ndarray:
    if marks.opacity is not None and not marks.is_display_table:  # A painted layer.
        marks = marks.in_colors()
    inside = (marks.values != 0) & ~marks.missing
    if marks.opacity is not None and marks.missing.any() and not inside.any():
        return ~marks.missing  # Drawn in black on a transparent layer.
    return inside


def _having(marks: Marks, label: Any) -> np.ndarray:
    is_rgb = (
        marks.is_color and is_sequence(label) and len(label) == 3 and all(map(is_integer, label))
    )
    inside = np.zeros(marks.values.shape, bool)
    for one in label if is_sequence(label) and not is_rgb else [label]:
        if is_integer(one) and not marks.is_color:
            # A Python int that the dtype cannot hold may crash older versions of NumPy.
            inside |= marks.values == np.int64(one)
            continue
        color = parse_color("The mask label", one)
        shown = marks.in_colors()
        inside |= shown.values == (color if shown.is_color else color / GREY_STEP)
    return inside & ~marks.missing


def _listed(marks: Marks) -> str:
    values = np.unique(marks.values[~marks.missing])
    names = [f"#{v:06x}" if marks.is_color else f"{v:g}" for v in values[:_VALUES_LISTED].tolist()]
    return (
        "only " + ", ".join(names) if len(values) <= _VALUES_LISTED else ", ".join([*names, "..."])
    )
