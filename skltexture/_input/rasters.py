"""What a file stores, and the one place that tells a picture from a measurement.

A picture is what a viewer shows. A measurement is its stored values, whatever a viewer shows:
that is any mask or label image, and an image that a scientific program saved with a display table.
"""

from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from .alpha import check_what_is_hidden, has_alpha, with_hard_alpha
from .shapes import stack_shape

GDAL_NODATA = 42113  # The number of that TIFF tag.

# A palette's typical second difference, summed over R, G and B. Rounding gives a ramp up to 3,
# median cut gave 12 photographs 4 to 67, and random colors give 400.
_MAX_RAMP_BEND = 3
_MIN_JUMBLED_BEND = 100
_ROWS_SAMPLED = 64


class Raster(NamedTuple):
    """One image of a file, with what the file says about showing it.

    Attributes
    ----------
    values : ndarray of shape (H, W), (H, W, C) or (B, H, W)
        Any alpha is the last channel. It is a masked array where the file marks missing data.
    is_stack : bool
        Whether the values are ``(B, H, W)``.
    palette : ndarray of shape (n, 3) or (n, 4), or None
        The color, and perhaps the alpha, that is shown for each value.
    white : int or None
        The highest value that the file could store, if that is not the dtype's.
    is_stretched : bool
        Whether the decoder has already stretched the values so that ``white`` is 255.
    is_inverted : bool
        Whether 0 is shown as white.
    is_scientific : bool
        Whether a microscope or an analysis program wrote it.
    is_lossy : bool
        Whether its compression alters values.
    orientation : int
        As in Exif.
    could_be_bands : bool
        Whether the format also holds bands, the last of which a writer may have called alpha.
    """

    values: np.ndarray
    is_stack: bool = False
    palette: np.ndarray | None = None
    white: int | None = None
    is_stretched: bool = False
    is_inverted: bool = False
    is_scientific: bool = False
    is_lossy: bool = False
    orientation: Any = 1
    could_be_bands: bool = False


def image_of(raster: Raster) -> np.ndarray:
    """Return the pixels whose texture is described."""
    values = np.asarray(raster.values)
    missing = np.ma.getmask(raster.values)
    is_picture = not _is_measurement(raster)
    if raster.palette is not None and is_picture:
        values = _apply_palette(values, raster.palette)
        missing = missing if missing is np.ma.nomask else np.atleast_3d(missing)[..., :1]
    elif raster.white and not raster.is_stretched:
        values = _to_full_range(values, raster.white)
    if raster.is_inverted and is_picture:
        values = inverted(values, is_stack=raster.is_stack)
    if has_alpha(values.shape) and not raster.is_stack:
        if raster.could_be_bands:
            check_what_is_hidden(values)
        values = with_hard_alpha(values)  # Or the gate could take it for a band.
    if missing is not np.ma.nomask:
        values = np.ma.MaskedArray(values, np.broadcast_to(missing, values.shape).copy())
    values = _upright(values, raster)
    return values.reshape(stack_shape(values.shape)) if raster.is_stack else values


def measurement_of(raster: Raster) -> Raster:
    """Return the stored values of a mask or of labels, upright, with their palette aside."""
    values = raster.values
    if raster.white and raster.is_stretched:
        values = np.rint(values * np.float32(raster.white / 255)).astype(np.uint8)
    return raster._replace(values=_upright(values, raster), is_stretched=False, orientation=1)


def _is_measurement(raster: Raster) -> bool:
    """Say whether an image's palette or inversion only sets how its values are displayed."""
    if raster.palette is None:
        return raster.is_scientific
    if len(raster.palette) > 256:  # No picture is reduced to that many colors.
        return True
    return raster.is_scientific and not _is_reduced_picture(raster.values, raster.palette)


def _is_reduced_picture(values: np.ndarray, palette: np.ndarray) -> bool:
    """Tell a picture in few colors, such as ImageJ's "8-bit Color", from values under a table.

    A table is a smooth ramp, or else so jumbled that it shows the image rougher than it is.
    """
    indices = np.atleast_3d(np.asarray(values))[:: max(len(values) // _ROWS_SAMPLED, 1), :, :1]
    colors = palette[: int(indices.max()) + 1, :3] * (255 / max(int(palette.max()), 255))
    if len(colors) < 3 or indices.shape[1] < 2:
        return False
    bend = np.median(abs(np.diff(colors, 2, axis=0)).sum(axis=1))
    if bend < _MIN_JUMBLED_BEND:
        return bool(bend > _MAX_RAMP_BEND)
    shown = colors.take(indices[..., 0], axis=0, mode="clip")
    return _roughness(shown) < _roughness(indices.astype(float))


def _roughness(image: np.ndarray) -> float:
    """Return the mean step between neighbors of an ``(H, W, C)`` image, over its spread."""
    spread = abs(image - image.mean(axis=(0, 1))).mean()
    return float(abs(np.diff(image, axis=1)).mean() / (spread or 1))


def inverted(values: np.ndarray, *, is_stack: bool = False) -> np.ndarray:
    """Swap black and white, and leave any alpha."""
    flipped = 1 - values if values.dtype.kind == "f" else ~values
    if has_alpha(values.shape) and not is_stack:
        flipped[..., -1] = values[..., -1]
    return flipped


def _apply_palette(values: np.ndarray, palette: np.ndarray) -> np.ndarray:
    indices = values if values.ndim == 2 else values[..., 0]
    if indices.dtype == palette.dtype == np.uint8:  # Pillow is several times as fast as take.
        mode = "RGBA"[: palette.shape[1]]
        image = Image.fromarray(indices)
        image.putpalette(palette.tobytes(), mode)
        colors = np.asarray(image.convert(mode))
    else:
        colors = palette.take(indices, axis=0)
    return colors if values.ndim == 2 else np.dstack([colors[..., :3], values[..., 1]])


def _to_full_range(levels: np.ndarray, white: int) -> np.ndarray:
    """Stretch levels from 0 to ``white`` over 8 or 16 bits. No two become one."""
    dtype = np.uint8 if white < 256 else np.uint16
    table = np.rint(np.linspace(0, np.iinfo(dtype).max, white + 1)).astype(dtype)
    return table.take(levels, mode="clip")


def _upright(array: np.ndarray, raster: Raster) -> np.ndarray:
    """Apply an Exif orientation. Values other than 2 to 8 mean none."""
    rows = int(raster.is_stack)
    if raster.orientation in (5, 6, 7, 8):
        array = array.swapaxes(rows, rows + 1)
    if raster.orientation in (3, 4, 7, 8):
        array = np.flip(array, rows)
    if raster.orientation in (2, 3, 6, 7):
        array = np.flip(array, rows + 1)
    return array


def without_no_data(values: np.ndarray, tag: Any, *, is_stack: bool = False) -> np.ndarray:
    """Mask the value that a GDAL_NODATA tag names."""
    try:
        no_data = float(str(tag).replace(",", "."))
    except ValueError:  # There is no tag, or it is empty.
        return values
    stored = np.asarray(values)
    if stored.dtype.kind != "f":
        missing = stored == no_data
    elif np.isfinite(no_data) and abs(no_data) > 1e30:  # These are written with too few digits.
        missing = abs(stored / np.float64(no_data) - 1) < 1e-4
    else:
        missing = stored == stored.dtype.type(no_data)
    if stored.ndim == 3 and not is_stack:
        missing = missing[..., : 3 if stored.shape[2] > 2 else 1]
        # In a photograph, one channel at 0 or 255 is an ordinary color.
        combine = np.all if stored.dtype == np.uint8 else np.any
        missing = np.repeat(combine(missing, axis=2, keepdims=True), stored.shape[2], axis=2)
    return np.ma.MaskedArray(values, missing) if missing.any() else values
