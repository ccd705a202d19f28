"""What a file declares beside its pixels: their size, and the names of its channels."""

import contextlib
import functools
import math
import os
import re
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import tifffile
from PIL import Image

from .._stored import record

_NANOMETRES = {"nm": 1, "um": 10**3, "micron": 10**3, "microns": 10**3, "mm": 10**6, "m": 10**9}
# Programs write 72, 96 or 300 dots an inch, also as dots a centimetre, whatever was photographed.
_NOMINAL_UNITS = {"cm": 10**7, "centimeter": 10**7, "in": 25_400_000, "inch": 25_400_000}
_MOST_NOMINAL_DPI = 1000
# Such as "Channel 1", Bio-Formats' "c:1/3 - sample", or the file that Fiji took a slice from.
_NO_NAME = re.compile(r"(c|ch|channel|band)?[\W\d_]*|c:\d+/\d+.*|.*\.(tiff?|png|jpe?g)\b.*")


@record
class Declared(NamedTuple):
    """What is known of how an image was taken. Each part is empty where nothing is."""

    pixel_size: tuple[float, ...] = ()  # In micrometres, along (y, x) or (z, y, x).
    channels: tuple[str, ...] = ()


NOTHING = Declared()


class DeclaredImage:
    """An array that keeps what its file declared. ``numpy.asanyarray`` gives the array."""

    def __init__(self, array: Any, declared: Declared) -> None:
        self.array = array
        self.declared = declared

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.array.astype(dtype or self.array.dtype, copy=bool(copy))


def declared_in(path: str | os.PathLike[str]) -> Declared:
    """Read a file's header. One that cannot be understood declares nothing."""
    # Decoders and parsers raise errors of many types. Reading the pixels reports a damaged file.
    with contextlib.suppress(Exception):
        file = Path(path).expanduser()
        status = file.stat()
        return _read(file, status.st_ino, status.st_size, status.st_mtime_ns)
    return NOTHING


@functools.lru_cache(maxsize=4096)  # Many tiles share a file.
def _read(path: Path, *version: int) -> Declared:
    with path.open("rb") as file:
        is_tiff = file.read(2) in (b"II", b"MM")
        file.seek(0)
        if not is_tiff:
            with Image.open(file, formats=("PNG", "JPEG", "BMP")) as image:
                across, down = image.info.get("dpi", (1, 1))
            return Declared(_micrometres([(1 / down, "inch"), (1 / across, "inch")]))
        with tifffile.TiffFile(file, is_mmstack=False, is_ndtiff=False) as tiff:
            lengths, names = _of_ome(tiff) if tiff.is_ome else _of_tags(tiff)
    names = [name.partition("\n")[0].strip() for name in names]
    keys = {name.casefold() for name in names}
    are_names = len(keys) == len(names) and not any(map(_NO_NAME.fullmatch, keys))
    return Declared(_micrometres(lengths), tuple(names) if are_names else ())


def _of_ome(tiff: Any) -> tuple[list[Any], list[str]]:
    """Return each axis's length and unit, and the channels' names."""
    pixels: Any = ElementTree.fromstring(tiff.ome_metadata).find("{*}Image/{*}Pixels")
    lengths = [
        (float(pixels.get(f"PhysicalSize{axis}")), pixels.get(f"PhysicalSize{axis}Unit", "um"))
        for axis in ("YX" if pixels.get("SizeZ") == "1" else "ZYX")
        if pixels.get(f"PhysicalSize{axis}")
    ]
    names = [channel.get("Name", "") for channel in pixels.findall("{*}Channel")]
    return lengths or _of_tags(tiff)[0], names


def _of_tags(tiff: Any) -> tuple[list[Any], list[str]]:
    """Do the same for ImageJ, the electron microscopes of FEI and Zeiss, and plain TIFF."""
    if scan := (tiff.fei_metadata or {}).get("Scan"):
        return [(scan["PixelHeight"], "m"), (scan["PixelWidth"], "m")], []
    if entry := (tiff.sem_metadata or {}).get("ap_image_pixel_size"):
        return [entry[1:]] * 2, []
    page = tiff.pages.first
    imagej = tiff.imagej_metadata or {}
    unit = imagej.get("unit") or tifffile.RESUNIT(page.resolutionunit).name
    across, down = page.resolution
    lengths = [(1 / down, imagej.get("yunit", unit)), (1 / across, unit)]
    if imagej.get("slices", 1) > 1 and "spacing" in imagej:
        lengths.insert(0, (imagej["spacing"], imagej.get("zunit", unit)))
    labels = imagej.get("Labels", [])
    return lengths, labels if len(labels) == imagej.get("channels", 1) > 1 else []


def _micrometres(lengths: list[tuple[float, str]]) -> tuple[float, ...]:
    """Convert lengths. If any is nominal, or has no known unit, none is a pixel's size."""
    sizes = []
    for length, unit in lengths:
        # ImageJ writes the micro sign as an escape, and casefold turns it into a Greek mu.
        unit = re.sub(r"\\u00b5|\u03bc", "u", unit.casefold())
        size = length * (_NANOMETRES | _NOMINAL_UNITS).get(unit, 0)
        is_nominal = unit in _NOMINAL_UNITS and size * _MOST_NOMINAL_DPI > _NOMINAL_UNITS["inch"]
        if is_nominal or not 0 < size < math.inf:
            return ()
        sizes.append(size / 1000)
    return tuple(sizes) if len(sizes) > 1 else ()
