"""What Pillow's images store, and the files that Pillow reads."""

import contextlib
import math
import os
from collections.abc import Iterator
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageSequence

from .limits import check_file_size, check_image_size
from .rasters import GDAL_NODATA, Raster, inverted, without_no_data

TOO_DEEP = "{} would lose precision. Save it as a grey or RGB TIFF or PNG."
SEVERAL_IMAGES = (
    "it has {}. Save each as a file, or in Python pass skltexture.datasets.load_pages(path) as "
    "the images. For the first frame of a Pillow image, pass image.copy()."
)

_FORMATS = ("PNG", "JPEG", "BMP", "PPM", "GIF", "WEBP")
_RICHER_FORMATS = ("TIFF", "PNG", "PPM", "GIF", "WEBP")  # May hold more than Pillow shows at once.
_PNG_BIT_DEPTH = 24  # Its offset in the file.
_WHITE_OF_RAW_MODE = {"L;2": 3, "L;4": 15}


def pillow_rasters(file: BinaryIO, header: bytes, *, only_one: bool) -> Iterator[Raster]:
    """Decode a file in any of our formats but TIFF."""
    with Image.open(file, formats=_FORMATS) as image:
        check_image_size(image.height, image.width)
        # The other frames of a camera's JPEG (MPO) are previews and depth maps.
        n_frames = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        if n_frames == 1:
            yield _only_frame(image, file, header)
            return
        if only_one:
            raise ValueError(SEVERAL_IMAGES.format("several frames"))
        check_file_size(n_frames * image.height * image.width * 4)
        yield from map(pillow_raster, ImageSequence.Iterator(image))


def source_of(image: Any) -> str | BinaryIO | None:
    """Return the path or the stream that an image still stands for, if that may hold more.

    An image that was changed, or moved to another frame, stands only for itself.
    """
    with contextlib.suppress(AttributeError):  # A pickle forgets its frame, and the pixels decide.
        if image.format not in _RICHER_FORMATS or image.tell():
            return None
    check_image_size(image.height, image.width)
    # Pillow lets go of a stream once it has decoded the pixels, which any change makes it do.
    path = os.fsdecode(getattr(image, "filename", ""))
    source = path or (image.fp if getattr(image, "tile", None) else None)
    if source is None:
        return None
    with contextlib.suppress(OSError), Image.open(source) as fresh:  # The file may have gone.
        if _state(image, with_pixels=bool(path)) == _state(fresh, with_pixels=bool(path)):
            return source
    return None


def _state(image: Image.Image, *, with_pixels: bool) -> list[Any]:
    pixels = [image.tobytes(), image.getpalette(None)] if with_pixels else []
    return [image.mode, image.size, image.info.get("transparency"), _orientation(image), *pixels]


def pillow_raster(image: Any) -> Raster:
    """Return what a Pillow image's current frame stores."""
    check_image_size(image.height, image.width)
    white = _stretched_white(image)
    has_tags = hasattr(image, "tag_v2")  # A TIFF's are lost in a copy or a pickle.
    if has_tags and image.tile and ExifTags.Base.Orientation not in image.tag_v2:
        image.getexif().pop(ExifTags.Base.Orientation, None)  # Or loading would apply XMP's.
    image.load()  # This turns a TIFF upright, and removes its tag.
    raster = Raster(
        _values(image, white),
        palette=_palette(image) if image.mode in ("P", "PA") else None,
        white=white,
        is_stretched=True,
        is_lossy=image.format in ("JPEG", "MPO"),
        orientation=_orientation(image),
    )
    return _with_tiff_tags(raster, image) if has_tags else raster


def _only_frame(image: Any, file: BinaryIO, header: bytes) -> Raster:
    # Pillow keeps only 8 bits of an image that has more than one channel.
    if image.format == "PPM" and image.mode in ("I", "RGB") and _ppm_white(image) > 255:
        if image.tile[0].codec_name == "ppm":
            return _deep_ppm(image, file)
        if image.mode == "RGB":
            raise ValueError(TOO_DEEP.format("a 16-bit text PPM"))
    is_grey = image.mode[0] == "I" and not image.has_transparency_data
    if image.format == "PNG" and header[_PNG_BIT_DEPTH] == 16 and not is_grey:
        file.seek(0)
        data = file.read()
        if b"eXIf" in data:  # It may follow the pixels, where Pillow sees it only by decoding.
            image.load()
        return Raster(imagecodecs.png_decode(data), orientation=_orientation(image))
    raster = pillow_raster(image)
    if image.format == "WEBP":
        file.seek(0)
        return raster._replace(is_lossy=b"VP8L" not in file.read())
    return raster


def _values(image: Image.Image, white: int | None) -> np.ndarray:
    mode = image.mode
    if mode[0] not in "IFP":
        mode = "L" if mode in ("1", "L", "LA", "La") else "RGB"
        mode += "A" if image.has_transparency_data else ""
    values = np.asarray(image if mode == image.mode else image.convert(mode))
    if mode.startswith("I;16") or (mode == "I" and image.format == "PPM"):
        values = values.astype(np.uint16, copy=False)
    level = image.info.get("transparency")
    if isinstance(level, int) and (mode[0] == "I" or white):
        # Pillow stretches the pixels of under 8 bits, but not always the level that is transparent.
        grey = values if values.ndim == 2 else values[..., 0]
        level = level * 255 // white if white and level <= white else level
        return np.dstack([grey, (grey != level) * grey.dtype.type(np.iinfo(grey.dtype).max)])
    return values


def _stretched_white(image: Any) -> int | None:
    """Return the highest level of a file of under 8 bits, which Pillow stretches to 255."""
    if image.mode == "1":
        return 1
    if image.mode == "L" and getattr(image, "tile", None):
        # Loading discards the tile, so leave a note for the next time that this image is read.
        if image.format == "PNG" and image.tile[0].args in _WHITE_OF_RAW_MODE:
            image.info["stored_white"] = _WHITE_OF_RAW_MODE[image.tile[0].args]
        elif image.format == "PPM" and _ppm_white(image) < 255:
            image.info["stored_white"] = _ppm_white(image)
    return image.info.get("stored_white") if image.mode == "L" and image.format else None


def _palette(image: Image.Image) -> np.ndarray:
    """Return the colors of all 256 indices, with any transparency as Pillow would apply it."""
    has_transparency = image.mode == "P" and image.has_transparency_data
    swatch = image.crop((0, 0, 256, 1))
    swatch.frombytes(np.arange(256, dtype=np.uint8).repeat(len(image.mode)).tobytes())
    return np.asarray(swatch.convert("RGBA" if has_transparency else "RGB"))[0]


def _with_tiff_tags(raster: Raster, image: Any) -> Raster:
    """Make a TIFF that Pillow has opened give what its path would."""
    tags = image.tag_v2
    n_samples = tags.get(ExifTags.Base.SamplesPerPixel, 1)
    if n_samples > len(image.mode.replace("X", "")) and image.mode[0] != "I":
        raise ValueError(f"Pillow drops some of this TIFF's {n_samples} bands. Pass its path.")
    is_inverted = tags.get(ExifTags.Base.PhotometricInterpretation) == 0
    values = raster.values
    if is_inverted and image.mode in ("1", "L"):  # Pillow has inverted these, and no others.
        values = inverted(values)
    description = str(tags.get(ExifTags.Base.ImageDescription, "")).strip()
    return raster._replace(
        values=without_no_data(values, tags.get(GDAL_NODATA)),
        is_inverted=is_inverted,
        is_scientific=description.startswith("ImageJ=") or description.endswith("OME>"),
        is_lossy="jpeg" in image.info.get("compression", ""),
    )


def _ppm_white(image: Any) -> int:
    arguments = image.tile[0].args
    return 255 if isinstance(arguments, str) else arguments[-1]


def _deep_ppm(image: Any, file: BinaryIO) -> Raster:
    """Take the pixels as they lie. Pillow would also spend a second on each million of them."""
    shape = (image.height, image.width, 3)[: 3 if image.mode == "RGB" else 2]
    file.seek(image.tile[0].offset)
    levels = np.frombuffer(file.read(), ">u2", math.prod(shape)).reshape(shape)
    return Raster(levels, white=_ppm_white(image))


def _orientation(image: Image.Image) -> Any:
    """Read Exif alone. ``getexif`` would add an orientation from XMP, which viewers ignore."""
    exif = Image.Exif()
    if "exif" in image.info:
        exif.load(image.info["exif"])
    return exif.get(ExifTags.Base.Orientation, 1)
