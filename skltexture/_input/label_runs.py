"""One label image, checked and held as runs of equal pixels, which take little memory."""

from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from .marks import GREY_STEP, Marks, read_marks, unpack
from .paints import paints_of_shades

_MAX_LABEL = 2**31 - 1
_MIN_PAINTED_GREY = 64  # Darker greys on a layer are numbers.
_MIN_GREY_BLENDS = 8  # Fewer could be small classes that happen to lie between others.


class Runs(NamedTuple):
    """A label image whose values are not yet classes.

    Attributes
    ----------
    keys : ndarray of shape (n_keys,)
        The values or colors that occur, and -1 if some pixels have none.
    runs, lengths : ndarray of shape (n_runs,)
        Each run's index into ``keys``, and its number of pixels.
    shape : (H, W)
    has_gaps : bool
        Whether the image itself said that some pixels have no label.
    is_color, palette, is_display_table
        As in `Marks`.
    """

    keys: np.ndarray
    runs: np.ndarray
    lengths: np.ndarray
    shape: tuple[int, ...]
    has_gaps: bool = False
    is_color: bool = False
    palette: np.ndarray | None = None
    is_display_table: bool = False

    def paint(self, table: np.ndarray) -> np.ndarray:
        """Return an image with ``table[i]`` wherever this one has ``keys[i]``."""
        return np.repeat(table[self.runs], self.lengths).reshape(self.shape)

    def colors(self) -> np.ndarray:
        """Return the color in which each key is shown, or -1."""
        if self.is_color:
            return self.keys
        if self.palette is not None:
            colors = self.palette.take(self.keys, mode="clip")
        else:
            levels = self.keys // 257 if self.keys.max() > 255 else self.keys
            colors = levels.clip(0, 255) * GREY_STEP
        return np.where(self.keys < 0, -1, colors)


def read_runs(item: Any, *, soft_greys: bool) -> Runs:
    """Read a label image. ``soft_greys`` lets bytes of many levels be a mask with soft edges."""
    marks = read_marks(item)
    if marks.is_lossy:
        marks = _without_ripples(marks)
    opacity = marks.opacity
    is_faint = opacity is not None and ((opacity > 0) & (opacity < np.nanmax(opacity))).any()
    marks = marks.in_colors() if is_faint and not marks.is_display_table else marks
    image = _as_runs(marks.values, marks.missing)
    has_gaps = bool(image.keys[0] < 0)
    n_keys = int(np.count_nonzero(image.keys >= 0))
    may_be_soft = soft_greys and marks.values.dtype == np.uint8 and marks.palette is None
    may_be_soft = (
        may_be_soft
        and (is_faint or n_keys > _MIN_GREY_BLENDS)
        and image.keys[-1] >= (_MIN_PAINTED_GREY if is_faint else 255)
    )
    if is_faint or may_be_soft or (marks.is_color and n_keys > 2):
        labels = _hardened(image, marks, may_be_soft, opacity if is_faint else None)
        image = _as_runs(labels, labels < 0)
    return Runs(*image[:4], has_gaps, marks.is_color, marks.palette, marks.is_display_table)


def _as_runs(values: np.ndarray, missing: np.ndarray) -> Runs:
    flat = values.ravel()
    is_missing = missing.ravel()
    changes = ((flat[1:] != flat[:-1]) & ~is_missing[1:]) | (is_missing[1:] != is_missing[:-1])
    starts = np.flatnonzero(np.concatenate([[True], changes]))
    is_present = ~is_missing[starts]
    present = flat[starts[is_present]]
    is_whole = present.dtype.kind != "f" or (present == np.floor(present)).all()
    if present.size and not (
        is_whole and -1 <= present.min() <= float(present.max()) <= _MAX_LABEL
    ):
        raise ValueError(
            f"It must hold whole numbers from 0 to {_MAX_LABEL:,}, and -1 for no label. Got "
            f"{values.dtype} values from {present.min()} to {present.max()}."
        )
    heads = np.full(len(starts), -1, np.int32)
    heads[is_present] = present
    keys, runs = np.unique(heads, return_inverse=True)
    lengths = np.diff(starts, append=flat.size)
    return Runs(keys, runs.astype(np.int32), lengths.astype(np.int32), values.shape)


def _hardened(image: Runs, marks: Marks, are_greys_soft: bool, opacity: Any) -> np.ndarray:
    """Give each blend its nearer paint, and drop the fainter half of a soft stroke."""
    shades = image.keys[image.keys >= 0]
    codes = image.paint(np.cumsum(image.keys >= 0).astype(np.min_scalar_type(-len(shades) - 2)) - 1)
    tops = np.ones(len(shades) + 1)  # The last entry of each table is for code -1.
    if opacity is not None:
        opacity = np.nan_to_num(opacity / np.nanmax(opacity))
        tops[:] = 0
        np.maximum.at(tops, codes[codes >= 0], opacity[codes >= 0])
    paints = shades
    if marks.is_color:
        paints = paints_of_shades(codes, shades, tops[:-1])
    elif are_greys_soft:
        paints = paints_of_shades(codes, shades * GREY_STEP, tops[:-1], _MIN_GREY_BLENDS)
        paints = paints // GREY_STEP
    labels = np.append(paints, -1).astype(np.int32)[codes]
    if opacity is not None:
        _, group = np.unique(np.append(paints, -1), return_inverse=True)
        top_of_group = ndimage.maximum(tops, group, np.arange(group.max() + 1))
        labels[2 * opacity < top_of_group[group][codes]] = -1
    return labels


def _without_ripples(marks: Marks) -> Marks:
    """Restore a black and white JPEG. The classes of any other are lost."""
    levels = unpack(marks.values) if marks.is_color else marks.values[..., None]
    is_white = levels.min(axis=2) > 191
    is_black = levels.max(axis=2) < 64
    if np.mean(is_white | is_black) < 0.95 or (levels.any() and not is_white.any()):
        raise ValueError("JPEG and lossy WebP alter labels. Save the original as a PNG or a TIFF.")
    return marks._replace(values=(levels[..., 0] > 127) * np.uint8(255), is_color=False)
