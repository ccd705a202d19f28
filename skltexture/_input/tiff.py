"""What a TIFF stores."""

import contextlib
import contextvars
import logging
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import tifffile
from PIL import ExifTags, Image, UnidentifiedImageError
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from .alpha import is_band
from .limits import MAX_PLANES
from .pillow import SEVERAL_IMAGES, TOO_DEEP, pillow_raster
from .rasters import GDAL_NODATA, Raster, without_no_data
from .shapes import has_bands_last
from .tiff_layout import BAND_AXES, Block, data_blocks, without_previews
from .tiff_segments import check_segments

_PLAIN_KINDS = PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE
# tifffile's names for the programs of microscopy and of remote sensing.
_SCIENTIFIC = (
    *("imagej", "ome", "micromanager", "stk", "metaseries", "lsm", "fluoview", "nih", "sis"),
    *("mediacy", "andor", "scanimage", "qpi", "fei", "sem", "tvips", "geotiff", "gdal"),
)

_UNREAD_KIND = "{} is not read. Save it as an RGB TIFF or PNG."
_ORDER_OF_AXES = dict.fromkeys(BAND_AXES, 1) | {"Y": 2, "X": 3}  # After those of the images.

_is_reading = contextvars.ContextVar("is_reading", default=False)
logging.getLogger("tifffile").addFilter(lambda record: not _is_reading.get())


def tiff_rasters(file: BinaryIO, *, only_one: bool) -> list[Raster]:
    """Decode a TIFF's images. Channels and samples are bands, and other axes are more images."""
    # These two flags would have tifffile open the other files of a set.
    with _quietly(), tifffile.TiffFile(file, is_mmstack=False, is_ndtiff=False) as tiff:
        blocks = without_previews(data_blocks(tiff)) if only_one else data_blocks(tiff)
        n_images = sum(block.n_images for block in blocks)
        if only_one and n_images > 1:
            raise ValueError(_several_images(blocks, n_images))
        rasters = [raster for block in blocks for raster in _rasters(block, tiff, file)]
        return [_with_internal_mask(rasters[0], tiff)] if n_images == 1 else rasters


def _several_images(blocks: list[Block], n_images: int) -> str:
    message = SEVERAL_IMAGES.format(f"{n_images} pages, which it does not declare as channels")
    frames = {(block.length("Y"), block.length("X")) for block in blocks}
    is_grey = all(block.length(BAND_AXES) == 1 and block.page.colormap is None for block in blocks)
    if len(frames) == 1 and is_grey and n_images <= MAX_PLANES:
        message += " If they are the bands of one image, pass [numpy.stack(load_pages(path))]."
    if blocks[0].axes == "QYX" and has_bands_last(blocks[0].shape):
        message += (
            f" If it is one array of shape {blocks[0].shape} with its bands last, pass "
            f"[numpy.moveaxis(tifffile.imread(path), -1, 0)[None, :{MAX_PLANES}]] instead."
        )
    return message


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Silence this thread's remarks on makers' metadata. What affects pixels is checked here."""
    token = _is_reading.set(True)
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        _is_reading.reset(token)


def _rasters(block: Block, tiff: Any, file: BinaryIO) -> list[Raster]:
    page = block.page
    if page.compression == COMPRESSION.APERIO_JP2000_YCBC:  # Whatever its tags say of color.
        raise ValueError(_UNREAD_KIND.format("YCbCr in Aperio's JPEG 2000"))
    if page.photometric not in _PLAIN_KINDS and page.bitspersample > 8:
        raise ValueError(TOO_DEEP.format(f"a 16-bit {PHOTOMETRIC(page.photometric).name} TIFF"))
    if page.photometric not in _PLAIN_KINDS and not _is_rgb(page):
        return _converted(block, file)
    order = sorted(range(len(block.axes)), key=lambda i: _ORDER_OF_AXES.get(block.axes[i], 0))
    array = block.read().reshape(block.shape).transpose(order)
    array = array.reshape(block.n_images, -1, block.length("Y"), block.length("X"))
    if page.photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.NONE:
        images = (Image.merge("YCbCr", list(map(Image.fromarray, bands))) for bands in array)
        array = np.array([image.convert("RGB") for image in images]).transpose(0, 3, 1, 2)
    are_samples = block.length("S") == array.shape[1]
    return [_raster(bands, page, tiff, are_samples) for bands in array]


def _is_rgb(page: Any) -> bool:
    """Say whether a page is read as RGB. Pillow misreads some YCbCr that tifffile can decode."""
    if page.photometric == PHOTOMETRIC.YCBCR:
        is_jpeg = page.compression == COMPRESSION.JPEG and page.axes == "YXS"
        return is_jpeg or page.compression == COMPRESSION.NONE
    return page.photometric == PHOTOMETRIC.RGB


def _converted(block: Block, file: BinaryIO) -> list[Raster]:
    """Have Pillow turn CMYK, Lab and other YCbCr into RGB."""
    rasters = []
    try:
        with Image.open(file, formats=["TIFF"]) as image:
            for index in range(block.n_images):
                image.seek(block.page.index + index)
                rasters.append(pillow_raster(image))
    except UnidentifiedImageError as error:
        kind = PHOTOMETRIC(block.page.photometric).name
        raise ValueError(_UNREAD_KIND.format(f"{kind} color in this kind of TIFF")) from error
    return rasters


def _raster(bands: np.ndarray, page: Any, tiff: Any, are_samples: bool) -> Raster:
    """Interpret one image of shape ``(B, H, W)``, whose bands may be the samples of one page."""
    n_colors = 3 if _is_rgb(page) and are_samples else 1
    alpha = _alpha_index(bands, page, n_colors) if are_samples else None
    is_stack = len(bands) - (alpha is not None) != n_colors
    if not is_stack:
        values = bands[0] if len(bands) == 1 else bands.transpose(1, 2, 0)
    elif alpha is None:
        values = bands
    else:
        values = _masked(np.delete(bands, alpha, axis=0), bands[alpha] == 0, is_stack)

    has_palette = page.photometric == PHOTOMETRIC.PALETTE and not is_stack
    is_inverted = page.photometric == PHOTOMETRIC.MINISWHITE
    is_odd_depth = bands.dtype.kind in "bu" and 8 != page.bitspersample < 16
    return Raster(
        without_no_data(values, page.tags.valueof(GDAL_NODATA), is_stack=is_stack),
        is_stack=is_stack,
        palette=_palette(page) if has_palette else None,
        white=2**page.bitspersample - 1 if is_odd_depth else None,
        is_inverted=is_inverted,
        is_scientific=(has_palette or is_inverted) and (is_stack or _is_scientific(page, tiff)),
        is_lossy=page.compression in (COMPRESSION.OJPEG, COMPRESSION.JPEG),
        orientation=page.tags.valueof(ExifTags.Base.Orientation, 1),
        could_be_bands=True,
    )


def _alpha_index(bands: np.ndarray, page: Any, n_colors: int) -> int | None:
    """Find the sample that is alpha.

    tifffile and GDAL declare a fourth band as alpha by default, so one with texture is a band.
    """
    kinds = page.extrasamples
    if not kinds and len(bands) == n_colors + 1:  # Old programs leave the tag out.
        kinds = (EXTRASAMPLE.UNASSALPHA,)
    for index, kind in enumerate(kinds, start=len(bands) - len(kinds)):
        if kind != EXTRASAMPLE.UNSPECIFIED and index >= n_colors and not is_band(bands[index]):
            return index
    return None


def _with_internal_mask(raster: Raster, tiff: Any) -> Raster:
    """Apply the page in which GDAL marks the pixels that have data."""
    frame = raster.values.shape[1:] if raster.is_stack else raster.values.shape[:2]
    for page in tiff.pages[1:]:
        if page.keyframe.is_mask and page.shape == frame:
            check_segments(page.aspage())
            missing = page.asarray(maxworkers=1) == 0
            return raster._replace(values=_masked(raster.values, missing, raster.is_stack))
    return raster


def _masked(values: np.ndarray, missing: np.ndarray, is_stack: bool) -> np.ndarray:
    missing = missing if is_stack or values.ndim == 2 else missing[..., None]
    return np.ma.MaskedArray(values, np.broadcast_to(missing, values.shape).copy())


def _is_scientific(page: Any, tiff: Any) -> bool:
    return any(getattr(part, f"is_{name}") for part in (page, tiff) for name in _SCIENTIFIC)


def _palette(page: Any) -> np.ndarray:
    palette = page.colormap.T
    # A palette has 16 bits, into which programs put their 8 times 1, 256 or 257.
    for factor in 1, 256, 257:
        if palette.max() <= 255 * factor and not (palette % factor).any():
            return (palette // factor).astype(np.uint8)
    return palette
