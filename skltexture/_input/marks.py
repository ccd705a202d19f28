"""What masks and label images share: one stored number or color to a pixel."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageColor

from .._checks import is_integer, is_sequence
from .alpha import has_alpha, missing_pixels
from .files import read_file
from .images import as_array, is_path
from .limits import check_image_size
from .pillow import pillow_raster, source_of
from .rasters import Raster, measurement_of
from .shapes import has_channels

BLACK = 0x000000
WHITE = 0xFFFFFF
GREY_STEP = 0x010101

_MIN_COLORS_OF_TABLE = 200


class Marks(NamedTuple):
    """A mask or a label image, by its stored values. Colors are numbers, as in 0xRRGGBB.

    Attributes
    ----------
    values : ndarray of shape (H, W)
        Numbers, palette indices or colors.
    missing : ndarray of shape (H, W)
        Where it is NaN, masked or fully transparent.
    opacity : ndarray of shape (H, W) or None
        Its alpha, unless it is opaque everywhere.
    is_color : bool
        Whether the values are colors. Those of an image that is all grey are its levels.
    palette : ndarray of shape (n,) or None
        The color that is shown for each value.
    is_display_table : bool
        Whether that palette was chosen to display the values, and is not what was painted.
    is_lossy : bool
        Whether its file's compression alters values.
    """

    values: np.ndarray
    missing: np.ndarray
    opacity: np.ndarray | None
    is_color: bool
    palette: np.ndarray | None
    is_display_table: bool
    is_lossy: bool

    def in_colors(self) -> "Marks":
        """Replace palette indices by their colors."""
        if self.palette is None:
            return self
        return self._replace(values=self.palette.take(self.values), is_color=True, palette=None)


def read_marks(item: Any) -> Marks:
    """Read a mask or a label image from an array, a Pillow image or a path."""
    raster = _raster_of(item)
    array = raster.values
    while array.ndim > 2 and len(array) == 1 and not has_channels(array.shape):
        array = array[0]  # ilastik keeps its axes of time and depth.
    is_image = array.ndim == 2 or (has_channels(array.shape) and not raster.is_stack)
    if not is_image or array.size == 0:
        raise ValueError(
            f"It has shape {array.shape}, but must have one number or color to a pixel, as "
            "(height, width). For a channel per class, take the argmax over the channels."
        )
    check_image_size(*array.shape[:2])
    missing = missing_pixels(array)
    values = np.asarray(array)
    opacity = values[..., -1] if has_alpha(values.shape) else None
    is_color = values.ndim == 3 and values.shape[2] > 2 and not _is_grey(values, missing)
    if values.ndim == 3:
        values = pack(_as_bytes(values[..., :3])) if is_color else values[..., 0]

    palette = None
    is_table = raster.is_scientific
    if raster.palette is not None:
        palette = pack(_as_bytes(raster.palette))
        is_table = is_table or len(np.unique(palette)) >= _MIN_COLORS_OF_TABLE
        if raster.palette.shape[1] == 4:
            opacity = raster.palette[:, 3].take(values)
            missing = missing | (opacity == 0)
    if opacity is not None and opacity.min() == opacity.max() != 0:
        opacity = None
    return Marks(values, missing, opacity, is_color, palette, is_table, raster.is_lossy)


def pack(rgb: np.ndarray) -> np.ndarray:
    """Turn bytes of shape ``(..., 3)`` into numbers, as in 0xRRGGBB."""
    red, green, blue = (rgb[..., channel].astype(np.int32) for channel in range(3))
    return red << 16 | green << 8 | blue


def unpack(colors: np.ndarray) -> np.ndarray:
    """Undo `pack`."""
    return (colors[..., None] >> np.array([16, 8, 0], np.int32)).astype(np.uint8)


def parse_color(name: str, value: Any) -> int:
    """Return the color that a user means by a name, "#rrggbb", (r, g, b) or a level of grey."""
    rgb = (value,) * 3 if is_integer(value) else value
    if isinstance(value, str):
        try:
            rgb = ImageColor.getrgb(value)[:3]
        except ValueError:
            rgb = None
    if not (
        is_sequence(rgb) and len(rgb) == 3 and all(is_integer(c) and 0 <= c < 256 for c in rgb)
    ):
        raise ValueError(
            f"{name} must be a stored value such as 0, or a color such as 'white', '#ff0000' or "
            f"(255, 0, 0). Got {value!r}."
        )
    return int(pack(np.array(rgb)))


def _raster_of(item: Any) -> Raster:
    if isinstance(item, Image.Image):
        if (source := source_of(item)) is not None:
            return read_file(source, measurement_of)[0]
        return measurement_of(pillow_raster(item))
    if not is_path(item):
        return Raster(as_array(item))
    suffix = Path(item).suffix.lower()
    if suffix in (".h5", ".hdf5", ".ilp", ".roi", ".zip"):
        raise ValueError(f"{suffix} files are not read. Export the labels as a TIFF or a PNG.")
    if suffix == ".npy":
        return Raster(as_array(np.load(Path(item).expanduser())))
    return read_file(item, measurement_of)[0]


def _is_grey(values: np.ndarray, missing: np.ndarray) -> bool:
    for step in 16, 1:  # A few of the rows usually show a color.
        red, green, blue = (values[::step, :, channel] for channel in range(3))
        if not (((red == green) & (blue == green)) | missing[::step]).all():
            return False
    return True


def _as_bytes(colors: np.ndarray) -> np.ndarray:
    """Bring colors of 16 bits, or floats up to 1, to the 8 bits in which people name them."""
    if colors.dtype == np.uint8:
        return colors
    colors = np.nan_to_num(colors)
    top = colors.max()
    gain = 255 if colors.dtype.kind in "bf" and top <= 1 else 1 / 257 if top > 255 else 1
    return np.rint(colors * np.float32(gain)).clip(0, 255).astype(np.uint8)
