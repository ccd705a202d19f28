"""Which pages of a TIFF hold data, and which of its axes are bands."""

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from .limits import check_file_size, check_image_size
from .tiff_segments import check_segments

BAND_AXES = "CSE"  # tifffile's letters for channels, samples and wavelengths.

# tifffile's names for the conventions that say what a file's pages and samples are.
_KINDS_WITH_AXES = ("shaped", "imagej", "stk", "lsm", "fluoview", "qpi", "sis")
_LACKS_PAGES = "it is truncated, or lacks some of the pages that its metadata lists."
_MAX_UNDECLARED_BANDS = 16  # No page is that narrow.
# Shares of the area, with room for sides that were rounded up.
_HALF_SIZE = 0.3
_QUARTER_SIZE = 0.07
_OUTLINE_SHAPE = 16, 16
# Every other pixel of pure noise gives 0.5, and other noise 0 give or take 0.06.
_MIN_LIKENESS = 0.3


class Block(NamedTuple):
    """Pages that are read as one array, with tifffile's letter for each axis."""

    page: Any  # The one whose tags describe them all.
    axes: str
    shape: tuple[int, ...]
    read: Callable[[], np.ndarray]
    name: str | None = None  # In lower case, if OME metadata lists it as an image.

    def length(self, axes: str) -> int:
        """Multiply the lengths of some axes."""
        return math.prod(n for axis, n in zip(self.axes, self.shape, strict=True) if axis in axes)

    @property
    def n_images(self) -> int:
        """How many images it holds, along depth, time and the axes that have no name."""
        return math.prod(self.shape) // self.length("YX" + BAND_AXES)


def data_blocks(tiff: Any) -> list[Block]:
    """List a TIFF's data, less what it flags as previews, without opening any other file."""
    pages = _data_pages(tiff)
    blocks: list[Block] = []
    if tiff.is_ome:
        blocks = _ome_blocks(tiff, pages) if len(pages) > 1 else []
    elif len(pages) > 1 or _may_have_axes(pages[0]):
        blocks = _declared_blocks(tiff, pages)
    kinds = {(block.page.shape, block.page.dtype) for block in blocks}
    blocks += [_page_block(page) for page in pages if (page.shape, page.dtype) not in kinds]
    # Metadata is passed over if it leaves out pages, such as those that were appended later.
    if sum(math.prod(block.shape) for block in blocks) < sum(page.size for page in pages):
        blocks = [_page_block(page) for page in pages]
    for block in blocks:
        check_image_size(block.length("Y"), block.length("X"))
    check_file_size(sum(math.prod(block.shape) for block in blocks))
    for page in pages:
        check_segments(page)
    blocks.sort(key=lambda block: block.page.index)
    return [block for block in blocks if block.name != "thumbnail"] or blocks


def _data_pages(tiff: Any) -> list[Any]:
    pages = [page.aspage() for page in tiff.pages]
    if not (pages and all(page.size for page in pages)):
        raise ValueError("it is truncated, or has a page with no pixels.")
    file = tiff.filehandle
    file.seek(tiff.pages.next_page_offset)
    order = "little" if tiff.byteorder == "<" else "big"
    if int.from_bytes(file.read(tiff.tiff.offsetsize), order) >= file.size:  # type: ignore[arg-type]
        raise ValueError("it is truncated.")
    data = [page for page in pages if not (page.is_reduced or page.is_mask)]
    if not data and pages[0].subifds:
        raise ValueError("its only page is a preview, as in a camera's raw file. Export the image.")
    return data or pages


def without_previews(blocks: list[Block]) -> list[Block]:
    """Return the one image of a file whose other pages are its previews, or else all of them.

    Many programs do not flag their thumbnails, nor the 8-bit previews of deeper data.
    """
    main = max(blocks, key=lambda block: (_depth(block), block.length("YX")))
    others = [block for block in blocks if block is not main]
    if not others or main.n_images > 1 or not all(_is_lesser(block, main) for block in others):
        return blocks
    outline = _outline(main)
    unlike = [b for b in others if not np.corrcoef(_outline(b), outline)[0, 1] > _MIN_LIKENESS]
    if not all(_is_icon(block, main) for block in unlike):
        return blocks
    if unlike:
        warnings.warn(
            "Left out a TIFF's small page as a thumbnail, though it does not look like the image. "
            "skltexture.datasets.load_pages(path) reads all the pages.",
            stacklevel=2,
        )
    return [main]


def _depth(block: Block) -> int:
    return block.page.dtype.itemsize


def _is_lesser(block: Block, main: Block) -> bool:
    """Say whether a block is a lone page with half of another's size, or 8 bits to its more."""
    is_small = block.length("YX") <= _HALF_SIZE * main.length("YX")
    is_loose = block.name is None and block.n_images == 1
    return is_loose and (is_small or _depth(block) == 1 < _depth(main))


def _is_icon(block: Block, main: Block) -> bool:
    """Say whether a block is a quarter of another's size a side, or half and in color."""
    limit = _HALF_SIZE if block.length("S") > main.length("S") else _QUARTER_SIZE
    return block.length("YX") <= limit * main.length("YX")


def _outline(block: Block) -> np.ndarray:
    """Return an image's brightness on a coarse grid, as a vector."""
    others = tuple(index for index, axis in enumerate(block.axes) if axis not in "YX")
    grey = np.nan_to_num(block.read().reshape(block.shape).mean(axis=others, dtype=np.float32))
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
    if tiff.is_imagej and not found and len(pages) % tiff.imagej_metadata.get("channels", 1):
        raise ValueError(_LACKS_PAGES)
    offsets = {page.offset for page in pages}
    return [_series_block(series) for series in found if series.keyframe.offset in offsets]


def _series_block(series: Any) -> Block:
    page = series.keyframe
    axes = series.axes.upper()
    shape = series.shape
    may_have_gaps = series.kind in ("ome", "imagej") and not series.is_truncated
    if may_have_gaps and sum(part is not None for part in series) * page.size < series.size:
        raise ValueError(_LACKS_PAGES)
    if axes == "QYX" and shape[2] <= min(_MAX_UNDECLARED_BANDS, shape[0] / 4, shape[1] / 4):
        axes = "YXC"  # Given such an array, tifffile writes each row as a page.
    elif axes.count("Y") != 1 or axes.count("X") != 1:
        axes = "Q" + page.axes
        shape = (series.size // page.size, *page.shape)
    elif axes.endswith("YXC") and page.axes == "YXS":
        axes = axes[:-1] + "S"
    name = series.name.lower() if series.kind == "ome" else None
    return Block(page, axes, shape, functools.partial(series.asarray, maxworkers=1), name)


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
