"""From the paths and options on a command line to images that are read when needed."""

import argparse
import dataclasses
import glob
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._input.files import FORMAT_NAMES
from .._input.images import as_array, file_of
from .._input.listing import find_images
from .._input.units import integer_white
from .._running.stream import Stream, as_stream
from ..preprocessing import ImagePreprocessor


@dataclasses.dataclass(frozen=True, eq=False)
class Prepared:
    """An image that is cropped and rescaled each time it is read, so that none stays in memory."""

    item: Any
    preprocessor: ImagePreprocessor | None
    unit_range: bool

    @property
    def path(self) -> str:
        """The image's file, if it has one."""
        return file_of(self.item)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        array = as_array(self.item)
        array = _to_unit_range(array) if self.unit_range else array
        array = self.preprocessor._apply(array) if self.preprocessor else array
        return np.asanyarray(array, dtype)


def prepare(
    items: Iterable[Any],
    crop: Any,
    scale: float,
    n_jobs: int | None = None,
    *,
    unit_range: bool | None = None,
) -> Stream:
    """Apply --crop, --scale and --jobs. Work on the result shows its progress on a terminal.

    With ``unit_range``, 8-bit and 16-bit images become floats from 0 to 1. That is the default
    when rescaling, whose floats would otherwise be in a different unit for each kind of file.
    """
    preprocessor = ImagePreprocessor(crop, scale=scale) if crop or scale != 1 else None
    if preprocessor:
        preprocessor._check_params()
    unit_range = scale != 1 if unit_range is None else unit_range
    images = as_stream([Prepared(item, preprocessor, unit_range) for item in items])
    return images.but(n_jobs=n_jobs, verbose=int(sys.stderr.isatty()))


def list_files(paths: Sequence[Path], *, but_not: Path | None = None) -> list[Path]:
    """Expand folders, and the patterns that a Windows shell leaves as they are.

    ``but_not`` is a file or folder to pass over inside the folders, such as that of the masks.
    """
    files = []
    for path in paths:
        matches = [] if path.exists() else sorted(glob.glob(str(path)))  # noqa: PTH207
        for match in [*map(Path, matches)] or [path]:
            match.stat()  # A missing file is reported now, and not after the others' work.
            found = find_images(match, but_not) if match.is_dir() else [match]
            if not found:
                raise ValueError(f"{match} has no {FORMAT_NAMES} images.")
            files += found
    return files


def files_behind(items: Iterable[Any]) -> list[str]:
    """List the image and mask files that these items read."""
    parts = (part for item in items for part in (item, getattr(item, "mask", None)))
    return list(filter(None, map(file_of, parts)))


def configure(estimator: Any, options: argparse.Namespace) -> Any:
    """Apply --set."""
    known = [
        name
        for name, value in estimator.get_params().items()
        if not hasattr(value, "get_params")
        and name.rpartition("__")[2] not in ("steps", "n_jobs", "verbose")
    ]
    for name, _ in options.settings:
        if name not in known:
            raise ValueError(f"--set takes {', '.join(known)} here. Got {name!r}.")
    return estimator.set_params(**dict(options.settings))


def _to_unit_range(array: np.ndarray) -> np.ndarray:
    """Give the very same floats for one picture, whether in 8 bits, 16 bits or floating point."""
    if white := integer_white(array.dtype):
        unit = array.astype(np.float32)
        np.asarray(unit)[...] /= white
        return unit
    if array.dtype == np.float64:
        values = np.asarray(array)
        low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
        if 0 <= low <= high <= 1 and high - low > high / 256:  # float32 still has 2^16 levels.
            return array.astype(np.float32)
    return array
