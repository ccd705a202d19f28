"""The images that commands write beside one another: their names, and how they are known again."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image, PngImagePlugin

from .._input.files import SUFFIXES
from ._replacing import STAMP, is_ours, stamp_for

_ENDINGS = ("_labels", "_overlay", "_probabilities", "_defects", "_left_out")


def name_outputs(files: Sequence[Path], output: Path | None, ending: str) -> list[Path]:
    """Name a file for each image. In a folder, the images' own subfolders are kept."""
    if output is None:
        return []
    if output.suffix.lower() in SUFFIXES and not output.is_dir():
        if len(files) > 1:
            raise ValueError(f"For {len(files)} images, name a folder to write to. Got {output}.")
        return [output] * len(files)
    files = [file.parent.resolve() / file.name for file in files]
    # A missing file gets no output, and must not change where the others go.
    common = Path(os.path.commonpath([file.parent for file in files if file.exists()] or [Path()]))
    uses = Counter(str(file.with_suffix("")).casefold() for file in files)
    names = []
    for file in files:
        name = file if uses[str(file.with_suffix("")).casefold()] > 1 else file.with_suffix("")
        names.append(name.relative_to(common) if name.is_relative_to(common) else name.name)
    return [output / f"{name}{ending}" for name in names]


def write_image(pixels: np.ndarray, path: Path, palette: np.ndarray | None = None) -> None:
    """Write a PNG or a TIFF, stamped as ours."""
    image = Image.fromarray(pixels)
    if palette is not None:
        image.putpalette(palette.tobytes())
    stamp = stamp_for(pixels)
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Software", stamp)
    # Pictures take several times as long at the usual level, and hardly shrink.
    image.save(path, pnginfo=notes, software=stamp, compress_level=1 if pixels.ndim > 2 else 6)


def write_labels(labels: np.ndarray, classes: np.ndarray, colors: Any, path: Path) -> None:
    """Write a label image. Pixels with no data get the highest value, or else are transparent."""
    if classes.max() >= 2**16 - 1:
        raise ValueError(
            f"A label image cannot hold the class {classes.max()}. Number them from 0."
        )
    stored = labels.astype(np.uint8 if classes.max() <= 255 else np.uint16)  # -1 wraps around.
    if classes.max() == 255 and labels.min() < 0:
        stored = np.dstack([stored, (labels >= 0) * np.uint8(255)])
    write_image(
        stored, path, None if colors is None else np.pad(colors, ((0, 256 - len(colors)), (0, 0)))
    )


def write_channels(planes: np.ndarray, path: Path) -> None:
    """Write floats of shape (channels, H, W) as a TIFF that Fiji, napari and we read as bands."""
    tifffile.imwrite(
        path, np.float32(planes), imagej=True, metadata={"axes": "CYX"}, software=STAMP
    )


def is_own_output(file: Path) -> bool:
    """Say whether a command wrote this file for an image. A user's own may have the same name."""
    return file.stem.endswith(_ENDINGS) and is_ours(file)
