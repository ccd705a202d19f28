"""Whether a TIFF page has all its pixels. Decoders fill in those that a strip or a tile lacks."""

import math
from typing import Any

import imagecodecs
from tifffile import COMPRESSION, TIFF

from .rasters import GDAL_NODATA

_JPEG_END = b"\xff\xd9"
_FAX = COMPRESSION.CCITTRLE, COMPRESSION.CCITTFAX3, COMPRESSION.CCITTFAX4


def check_segments(page: Any) -> None:
    """Refuse a page that has a short or an absent strip or tile."""
    segments = list(zip(page.dataoffsets, page.databytecounts, strict=False))
    n_needed = math.prod(page.chunked)
    if len(segments) < n_needed or not all(
        _is_whole(page, index, *segments[index]) for index in range(n_needed)
    ):
        raise ValueError("it is truncated, or a strip or a tile lacks some of its pixels.")


def _is_whole(page: Any, index: int, offset: int, n_bytes: int) -> bool:
    file = page.parent.filehandle
    if not (offset and n_bytes):  # GDAL may leave out blocks that are all zero or all no-data.
        first = page.parent.pages.first
        return offset == n_bytes and (first.is_geotiff or GDAL_NODATA in first.tags)
    if offset + n_bytes > file.size:
        return False
    file.seek(offset)
    if page.compression == COMPRESSION.JPEG:
        return _JPEG_END in file.read(n_bytes)
    if page.is_subsampled or page.compression in (*_FAX, *TIFF.IMAGE_COMPRESSIONS):
        return True  # Only their own decoders know how long these should be.
    _, (_, _, top, _, _), (depth, height, width, n_samples) = page.decode(None, index)
    if page.compression != COMPRESSION.NONE:
        data = file.read(n_bytes)
        data = imagecodecs.bitorder_decode(data) if page.fillorder == 2 else data
        room = math.prod(page.chunks) * page.dtype.itemsize
        n_bytes = memoryview(TIFF.DECOMPRESSORS[page.compression](data, out=room)).nbytes
    n_rows = depth * min(height, page.imagelength - top)
    return n_bytes >= n_rows * math.ceil(width * n_samples * page.bitspersample / 8)
