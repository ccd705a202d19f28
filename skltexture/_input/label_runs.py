"""One label image, checked and held as runs of equal pixels, which take little memory."""

from typing import Any, NamedTuple

import numpy as np

from .marks import GREY_STEP, read_marks
from .paints import hardened

_MAX_LABEL = 2**31 - 1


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
    is_color, palette, is_display_table, is_lossy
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
    is_lossy: bool = False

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


def read_runs(item: Any, *, are_numbers_exact: bool = False) -> Runs:
    """Read a label image. Exact numbers, such as a descriptor's codes, are never blends."""
    stored = read_marks(item)
    is_plain = not (stored.is_color or stored.is_lossy) and stored.opacity is None
    marks = stored if are_numbers_exact and is_plain else hardened(stored)
    image = _as_runs(marks.values, marks.missing)
    return image._replace(
        has_gaps=bool(stored.missing.any() or (stored.values == np.int64(-1)).any()),
        is_color=marks.is_color,
        palette=marks.palette,
        is_display_table=marks.is_display_table,
        is_lossy=marks.is_lossy,
    )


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
