"""Image files and Pillow images to the arrays that a viewer shows."""

import math
import os
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
import tifffile
from PIL import ExifTags, Image, UnidentifiedImageError

from .limits import MAX_PIXELS, check_image_size

FORMAT_NAMES = "PNG, JPEG, TIFF, BMP, PGM, WebP or GIF"
SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".gif"}
    | {".pgm", ".pbm", ".ppm", ".pnm"}
)

_PILLOW_FORMATS = ("PNG", "JPEG", "BMP", "PPM", "GIF", "WEBP")
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PNG_BIT_DEPTH = 24  # Its offset in the file.
_TOO_DEEP = "{} would lose precision. Save it as a grey or RGB TIFF or PNG."


def read_image(file: str | os.PathLike[str] | BinaryIO) -> np.ndarray:
    """Read an image file into an ``(H, W)`` or ``(H, W, C)`` array, at its full precision."""
    if isinstance(file, str | os.PathLike):
        with Path(file).expanduser().open("rb") as stream:
            return read_image(stream)
    header = file.read(32)
    file.seek(0)
    try:
        return _read_tiff(file) if header[:4] in _TIFF_SIGNATURES else _read_other(file, header)
    except UnidentifiedImageError as error:
        raise ValueError(f"The file is damaged, or is no {FORMAT_NAMES} image.") from error
    except Image.DecompressionBombError as error:
        raise ValueError(
            f"The image is past the limit of {MAX_PIXELS:,} pixels. Crop it or scale it down."
        ) from error
    except MemoryError:
        raise
    except Exception as error:  # Decoders report a damaged file with errors of many types.
        raise ValueError(f"The file cannot be read: {error}") from error


def from_pillow(image: Image.Image) -> np.ndarray:
    """Convert a Pillow image's current frame, with its orientation and palette applied."""
    check_image_size(image.height, image.width)
    image.load()  # This turns a TIFF upright, and removes its tag.
    is_deep = image.mode[0] in "IF"
    mode = image.mode
    if not is_deep:
        mode = "L" if mode in ("1", "L", "LA", "La") else "RGB"
        mode += "A" if image.has_transparency_data else ""
    array = np.asarray(image if mode == image.mode else image.convert(mode))
    if mode.startswith("I;16") or (mode == "I" and image.format == "PPM"):
        array = array.astype(np.uint16, copy=False)
    return _upright(array, _orientation(image))


def _read_other(file: BinaryIO, header: bytes) -> np.ndarray:
    with Image.open(file, formats=_PILLOW_FORMATS) as image:
        check_image_size(image.height, image.width)
        # The other frames of a camera's JPEG (MPO) are previews and depth maps.
        if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:
            raise ValueError(
                "it has several frames. Save each as a file, or in Python pass the list "
                "PIL.ImageSequence.all_frames(PIL.Image.open(path)) as the images."
            )
        # Pillow keeps only 8 bits of an image that has more than one channel.
        if image.format == "PPM" and image.mode in ("I", "RGB") and _ppm_white(image) > 255:
            if image.tile[0].codec_name == "ppm":
                return _deep_ppm(image, file)
            if image.mode == "RGB":
                raise ValueError(_TOO_DEEP.format("a 16-bit text PPM"))
        is_grey = image.mode[0] == "I" and not image.has_transparency_data
        if image.format == "PNG" and header[_PNG_BIT_DEPTH] == 16 and not is_grey:
            file.seek(0)
            data = file.read()
            # Looking for a tag that is absent would make Pillow decode the file as well.
            orientation = _orientation(image) if b"eXIf" in data else 1
            return _upright(imagecodecs.png_decode(data), orientation)
        return from_pillow(image)


def _ppm_white(image: Any) -> int:
    arguments = image.tile[0].args
    return 255 if isinstance(arguments, str) else arguments[-1]


def _deep_ppm(image: Any, file: BinaryIO) -> np.ndarray:
    """Take the pixels as they lie. Pillow would also spend a second on each million of them."""
    shape = (image.height, image.width, 3)[: 3 if image.mode == "RGB" else 2]
    file.seek(image.tile[0].offset)
    levels = np.frombuffer(file.read(), ">u2", math.prod(shape)).reshape(shape)
    return _to_full_range(levels, _ppm_white(image))


def _read_tiff(file: BinaryIO) -> np.ndarray:
    with tifffile.TiffFile(file) as tiff:
        page = _only_page(tiff)
        check_image_size(page.imagelength, page.imagewidth)
        if max(np.add(page.dataoffsets, page.databytecounts)) > tiff.filehandle.size:
            raise ValueError("it is truncated.")
        kinds = tifffile.PHOTOMETRIC
        if page.photometric in (kinds.MINISBLACK, kinds.MINISWHITE, kinds.RGB, kinds.PALETTE):
            return _upright(_tiff_pixels(page), page.tags.valueof("Orientation", 1))
        if page.bitspersample > 8:
            raise ValueError(_TOO_DEEP.format(f"a 16-bit {kinds(page.photometric).name} TIFF"))
        with Image.open(file, formats=["TIFF"]) as image:  # CMYK, YCbCr and Lab.
            image.seek(page.index)
            return from_pillow(image)


def _only_page(tiff: Any) -> Any:
    """Return a TIFF's one image, beside which there may be thumbnails or a pyramid."""
    pages = [page.aspage() for page in tiff.pages]
    if not pages:
        raise ValueError("it is truncated.")
    pages = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages
    n_pages = max(len(pages), pages[0].imagedepth)
    if n_pages == 1 and (tiff.is_imagej or tiff.is_shaped or tiff.is_stk):
        n_pages = tiff.series[0].size // pages[0].size  # These may list only a stack's first page.
    if n_pages > 1:
        raise ValueError(
            f"it has {n_pages} pages. Save each as a file, or in Python pass "
            "list(tifffile.imread(path)) as the images, or [tifffile.imread(path)] as one stack."
        )
    return pages[0]


def _tiff_pixels(page: Any) -> np.ndarray:
    """Decode a grey, RGB or palette page, with any alpha last."""
    n_colours = 3 if page.photometric == tifffile.PHOTOMETRIC.RGB else 1
    has_alpha = page.samplesperpixel > n_colours and page.extrasamples[:1] != (0,)
    if n_colours == 1 and page.samplesperpixel > 1 + has_alpha:
        raise ValueError(
            f"it has {page.samplesperpixel} bands that are no colours. Save one of them, or in "
            "Python read it with tifffile.imread(path) and pass it as a stack, bands first."
        )
    array = page.asarray(maxworkers=1)
    array = np.moveaxis(array, page.axes.index("S"), 2) if "S" in page.axes else array[..., None]
    array = array[..., : n_colours + has_alpha]

    if page.photometric == tifffile.PHOTOMETRIC.PALETTE:
        return _apply_palette(array, page.colormap.T)
    if array.dtype.kind in "bu" and page.bitspersample in {*range(1, 16)} - {8}:
        array = _to_full_range(array, 2**page.bitspersample - 1)
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        array[..., 0] = 1 - array[..., 0] if array.dtype.kind == "f" else ~array[..., 0]
    return array[..., 0] if array.shape[2] == 1 else array


def _apply_palette(array: np.ndarray, palette: np.ndarray) -> np.ndarray:
    # A palette has 16 bits, into which programs put their 8 times 1, 256 or 257.
    for factor in 1, 256, 257:
        if palette.max() <= 255 * factor and not (palette % factor).any():
            palette = (palette // factor).astype(np.uint8)
            break
    colours = palette.take(array[..., 0], axis=0)
    return colours if array.shape[2] == 1 else np.dstack([colours, array[..., 1]])


def _to_full_range(levels: np.ndarray, white: int) -> np.ndarray:
    """Stretch levels from 0 to ``white`` over 8 or 16 bits. No two become one."""
    dtype = np.uint8 if white < 256 else np.uint16
    table = np.rint(np.linspace(0, np.iinfo(dtype).max, white + 1)).astype(dtype)
    return table.take(levels, mode="clip")


def _orientation(image: Image.Image) -> Any:
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def _upright(array: np.ndarray, orientation: Any) -> np.ndarray:
    """Apply an Exif orientation. Values other than 2 to 8 mean none."""
    if orientation in (5, 6, 7, 8):
        array = array.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        array = array[::-1]
    if orientation in (2, 3, 6, 7):
        array = array[:, ::-1]
    return array
