"""Which files a command may write: never over an input, nor over a file that is not its own."""

import argparse
import os
import re
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from .._input.files import SUFFIXES

IMAGE_SUFFIXES = (".png", ".tif", ".tiff")
FIGURE_SUFFIXES = (".png", ".pdf", ".svg")
STAMP = "skltexture command line"
DEFECT_COLUMNS = ["file", "top", "left", "bottom", "right", "area", "score"]

_HEAD_BYTES = 4096  # Every format but PDF has its stamp within these.
_FASTEST_ZLIB = b"\x78\x01"  # How the models of --save begin.


def check_outputs(
    options: argparse.Namespace, suffixes: Sequence[str], images: list[Path], inputs: Iterable[Any]
) -> None:
    """Refuse, before any work is done, outputs that cannot or must not be written.

    ``images`` are those that the command makes for its inputs. -o must have one of ``suffixes``,
    unless there are none because it only says where those images go.
    """
    # Where its name was forgotten, --save would take that of the first image.
    if options.save and options.save.suffix.lower() in (*SUFFIXES, ".csv", ".npz"):
        raise ValueError(f"--save needs a name such as model.joblib, got {options.save}.")
    planned: list[tuple[Any, Sequence[str]]] = [
        *((path, IMAGE_SUFFIXES) for path in images),
        (options.output if suffixes else None, suffixes),
        (options.defects, [".csv"]),
        (options.plot, FIGURE_SUFFIXES),
        (options.save, []),
    ]
    paths: dict[str, Path] = {}
    for path, allowed in (pair for pair in planned if pair[0]):
        _check_name(path, allowed)
        if (place := os.path.normcase(path.resolve())) in paths:
            raise ValueError(f"Two outputs would both be written to {path}.")
        paths[place] = path
    existing = {_identity(path): path for path in paths.values() if path.exists()}
    for file in inputs if existing else ():
        if Path(file).exists() and _identity(file) in existing:
            raise ValueError(f"Writing {existing[_identity(file)]} would replace the input {file}.")
    for path in paths.values():
        if not os.path.lexists(path) or path == options.output:
            continue
        if not is_ours(path):
            raise ValueError(
                f"{path} exists, and skltexture did not write it. Move it, or write elsewhere."
            )
        if _is_edited(path):
            raise ValueError(f"{path} has been edited. Move it, or write elsewhere.")


def stamp_for(pixels: np.ndarray) -> str:
    """Return an image's stamp. Editors may keep it, so it ends in a checksum of the pixels."""
    return f"{STAMP} {zlib.crc32(np.ascontiguousarray(pixels).data):08x}"


def is_ours(file: Path) -> bool:
    """Say whether a command wrote an image, a figure, a table of defects or a model."""
    try:
        with file.open("rb") as stream:
            head = stream.read(-1 if file.suffix.lower() == ".pdf" else _HEAD_BYTES)
        if head.startswith(_FASTEST_ZLIB):
            return b"skltexture" in zlib.decompressobj().decompress(head)
    except (OSError, zlib.error):
        return False
    is_table = head.decode("utf-8-sig", "replace").startswith(",".join(DEFECT_COLUMNS) + "\n")
    return is_table or STAMP.encode() in head


def _is_edited(file: Path) -> bool:
    found = re.search(rf"{STAMP} [0-9a-f]{{8}}".encode(), file.read_bytes())
    if found is None:
        return False
    with Image.open(file) as image:
        return found[0].decode() != stamp_for(np.asarray(image))


def _check_name(path: Path, suffixes: Sequence[str]) -> None:
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Pass a file name.")
    if suffixes and path.suffix.lower() not in suffixes:
        raise ValueError(f"The output {path} must end in {' or '.join(suffixes)}.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise ValueError(f"Cannot write {path}: {folder} is no folder that you may write to.")


def _identity(path: Any) -> tuple[int, int]:
    status = Path(path).stat()
    return status.st_dev, status.st_ino
