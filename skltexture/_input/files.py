"""Reading image files."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np
from PIL import Image, UnidentifiedImageError

from .limits import MAX_PIXELS, MAX_PLANES
from .pillow import pillow_raster, pillow_rasters, source_of
from .rasters import Raster, image_of
from .shapes import has_channels
from .tiff import tiff_rasters

Result = TypeVar("Result")

FORMAT_NAMES = "PNG, JPEG, TIFF, BMP, PGM, WebP or GIF"
SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".gif"}
    | {".pgm", ".pbm", ".ppm", ".pnm"}
)

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def read_image(file: str | os.PathLike[str] | BinaryIO) -> np.ndarray:
    """Read a file's one image, at its full precision, in a shape that the gate takes."""
    image = read_file(file, image_of)[0]
    n_bands = 1 if image.ndim == 2 or has_channels(image.shape) else image.shape[-3]
    if n_bands > MAX_PLANES:
        raise ValueError(
            f"It has {n_bands} bands, past the limit of {MAX_PLANES}. Choose some, as in "
            f"skltexture.datasets.load_pages(path)[0][..., :{MAX_PLANES}, :, :]."
        )
    return image


def from_pillow(image: Image.Image) -> np.ndarray:
    """Read the file that a Pillow image stands for, or else its current frame."""
    source = source_of(image)
    return image_of(pillow_raster(image)) if source is None else read_image(source)


def format_of(path: Path) -> str:
    """Name a file's format by its extension, such as ``.nrrd`` or ``.nii.gz``."""
    n_suffixes = 2 if path.suffix.lower() in (".gz", ".bz2", ".xz") else 1
    return "".join(path.suffixes[-n_suffixes:]).lower() or "no extension"


def read_file(
    file: Any, interpret: Callable[[Raster], Result], *, only_one: bool = True
) -> list[Result]:
    """Decode a path or a binary file, and interpret each image. Several may be an error."""
    if isinstance(file, str | os.PathLike):
        with Path(file).expanduser().open("rb") as stream:
            return read_file(stream, interpret, only_one=only_one)
    file.seek(0)
    header = file.read(32)
    file.seek(0)
    try:
        if header[:4] in _TIFF_SIGNATURES:
            return list(map(interpret, tiff_rasters(file, only_one=only_one)))
        return list(map(interpret, pillow_rasters(file, header, only_one=only_one)))
    except UnidentifiedImageError as error:
        path = Path(str(getattr(file, "name", "")))
        if path.suffix.lower() in ("", *SUFFIXES):
            raise ValueError(f"The file is damaged, or is no {FORMAT_NAMES} image.") from error
        raise ValueError(
            f"{format_of(path)} files are not read. Export it as {FORMAT_NAMES}, or in Python "
            "read it yourself and pass the array."
        ) from error
    except Image.DecompressionBombError as error:
        raise ValueError(
            f"The image is past the limit of {MAX_PIXELS:,} pixels. Crop it or scale it down."
        ) from error
    except MemoryError:
        raise
    except Exception as error:  # Decoders report a damaged file with errors of many types.
        raise ValueError(f"The file cannot be read: {error}") from error
