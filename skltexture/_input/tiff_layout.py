"""Which pages of a TIFF hold data, and which of its axes are bands."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from .limits import check_file_size, check_image_size

BAND_AXES = "CSE"  # tifffile's letters for channels, samples and wavelengths.

# tifffile's names for the conventions that say what a file's pages and samples are.
_KINDS_WITH_AXES = ("shaped", "imagej", "stk", "lsm", "fluoview", "qpi", "sis")
_MAX_UNDECLARED_BANDS = 16  # No page is that narrow.
# Shares of the area, with room for sides that were rounded up.
_HALF_SIZE = 0.3
_QUARTER_SIZE = 0.07
_OUTLINE_SHAPE = 16, 16
_MIN_LIKENESS = (
    0.3  # Every other pixel of pure noise gives 0.5, and other noise 0 give or take 0.06.
)


class Block(NamedTuple):
    """Pages that are read as one array, with tifffile's letter for each axis."""

    page: Any  # The one whose tags describe them all.
    axes: str
    shape: tuple[int, ...]
    read: Callable[[], np.ndarray]

    def length(self, axes: str) -> int:
        """Multiply the lengths of some axes."""
        return math.prod(n for axis, n in zip(self.axes, self.shape, strict=True) if axis in axes)

    @property
    def n_images(self) -> int:
        """How many images it holds, along depth, time and the axes that have no name."""
        return math.prod(self.shape) // self.length("YX" + BAND_AXES)


def data_blocks(tiff: Any) -> list[Block]:
    """List a TIFF's data, without its previews, and without opening any other file."""
    pages = _data_pages(tiff)
    if _is_truncated(tiff, pages):
        raise ValueError("it is truncated.")
    blocks: list[Block] = []
    if tiff.is_ome:
        blocks = _ome_blocks(tiff, pages) if len(pages) > 1 else []
    elif len(pages) > 1 or _may_have_axes(pages[0]):
        blocks = _declared_blocks(tiff, pages)
    # Metadata is passed over if it leaves out pages, such as those that were appended later.
    if sum(math.prod(block.shape) for block in blocks) >= sum(page.size for page in pages):
        return blocks
    return [_page_block(page) for page in pages]


def _is_truncated(tiff: Any, pages: list[Any]) -> bool:
    """Say whether pixels, or further pages, would lie past the end of the file."""
    file = tiff.filehandle
    file.seek(tiff.pages.next_page_offset)
    order = "little" if tiff.byteorder == "<" else "big"
    next_page = int.from_bytes(file.read(tiff.tiff.offsetsize), order)  # type: ignore[arg-type]
    ends = (max(map(operator.add, page.dataoffsets, page.databytecounts)) for page in pages)
    return next_page >= file.size or max(ends) > file.size


def _data_pages(tiff: Any) -> list[Any]:
    pages = [page.aspage() for page in tiff.pages]
    if not (pages and all(page.size for page in pages)):
        raise ValueError("it is truncated, or has a page with no pixels.")
    pages = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages
    if len(pages) == 1:
        return pages
    # Many programs do not flag their thumbnails, nor the 8-bit previews of deeper data.
    largest = max(pages, key=_area)
    outline = functools.cache(lambda: _outline(largest))
    pages = [page for page in pages if not _is_thumbnail(page, largest, outline)]
    deep = [page for page in pages if page.bitspersample > 8]
    shallow = [page for page in pages if page.bitspersample <= 8]
    has_preview = len(shallow) == 1 and (len(deep) == 1 or shallow[0].samplesperpixel == 3)
    return deep if deep and has_preview else pages


def _area(page: Any) -> int:
    return page.imagelength * page.imagewidth


def _is_thumbnail(page: Any, largest: Any, outline: Callable[[], np.ndarray]) -> bool:
    share = _area(page) / _area(largest)
    if share > _HALF_SIZE or page.bitspersample > max(largest.bitspersample, 8):
        return False
    if share <= _QUARTER_SIZE or (page.dtype, page.axes) != (largest.dtype, largest.axes):
        return True
    # A page of the same kind and nearly half the size could well be another image.
    return np.corrcoef(_outline(page), outline())[0, 1] > _MIN_LIKENESS


def _outline(page: Any) -> np.ndarray:
    """Return a page's brightness on a coarse grid, as a vector."""
    check_image_size(page.imagelength, page.imagewidth)
    check_file_size(page.size)
    others = tuple(index for index, axis in enumerate(page.axes) if axis not in "YX")
    grey = np.nan_to_num(page.asarray(maxworkers=1).mean(axis=others, dtype=np.float32))
    return np.asarray(Image.fromarray(grey).resize(_OUTLINE_SHAPE, Image.Resampling.BOX)).ravel()


def _page_block(page: Any) -> Block:
    return Block(page, page.axes, page.shape, functools.partial(page.asarray, maxworkers=1))


def _may_have_axes(page: Any) -> bool:
    """Say whether a lone page may stand for a whole stack, or name its samples as channels."""
    words = "images=", "axes", "truncated"
    return page.is_stk or page.is_lsm or any(word in page.description for word in words)


def _declared_blocks(tiff: Any, pages: list[Any]) -> list[Block]:
    """Follow the file's own account of its axes."""
    if not any(getattr(tiff, f"is_{kind}") for kind in ("ome", *_KINDS_WITH_AXES)):
        return []
    found = [series for series in tiff.series if series.kind not in ("generic", "uniform")]
    # A slice that another program took from a stack may keep the description of all the slices.
    if tiff.is_imagej and not found and tiff.imagej_metadata.get("channels", 1) > len(pages):
        raise ValueError("it is truncated, or lacks channels that its metadata lists.")
    offsets = {page.offset for page in pages}
    return [_series_block(series) for series in found if series.keyframe.offset in offsets]


def _series_block(series: Any) -> Block:
    page = series.keyframe
    axes = series.axes.upper()
    shape = series.shape
    if series.kind == "ome" and any(part is None for part in series.pages):
        raise ValueError("it lacks some of the pages that its metadata lists.")
    if axes == "QYX" and shape[2] <= min(_MAX_UNDECLARED_BANDS, shape[0] / 4, shape[1] / 4):
        axes = "YXC"  # Given such an array, tifffile writes each row as a page.
    elif axes.count("Y") != 1 or axes.count("X") != 1:
        axes = "Q" + page.axes
        shape = (series.size // page.size, *page.shape)
    elif axes.endswith("YXC") and page.axes == "YXS":
        axes = axes[:-1] + "S"
    return Block(page, axes, shape, functools.partial(series.asarray, maxworkers=1))


def _ome_blocks(tiff: Any, pages: list[Any]) -> list[Block]:
    """Follow OME's axes. Of a set that spans several files, take this file's part."""
    try:
        root = ElementTree.fromstring(tiff.ome_metadata)
    except ElementTree.ParseError:
        return []
    entries = root.findall("{*}Image/{*}Pixels/{*}TiffData")
    own = [entry for entry in entries if entry.findtext("{*}UUID") in (None, root.get("UUID"))]
    if entries and own == entries:
        return _declared_blocks(tiff, pages)
    page_of_channel = {int(entry.get("FirstC", 0)): int(entry.get("IFD", 0)) for entry in own}
    if not len(own) == len(page_of_channel) == len(pages):
        return []
    order = [page_of_channel[channel] for channel in sorted(page_of_channel)]
    read = functools.partial(tiff.asarray, key=order, maxworkers=1)
    return [Block(pages[0], "C" + pages[0].axes, (len(pages), *pages[0].shape), read)]
