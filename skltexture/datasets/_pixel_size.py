"""The size of a file's pixels."""

import os
from pathlib import Path

from .._input.declared import declared_in


def pixel_size(path: str | os.PathLike[str]) -> tuple[float, ...] | None:
    """Return the size of a file's pixels in micrometres, or None if the file does not say.

    It is read from OME, ImageJ, the electron microscopes of FEI and Zeiss, and resolution tags.
    Those count only above 1,000 dots an inch, since programs write 72 or 300 whatever was shown.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    tuple of float or None
        Along (y, x), or (z, y, x) for slices whose spacing is known.

    Examples
    --------
    >>> import tempfile, numpy as np, tifffile
    >>> from skltexture import pixel_size
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sizes = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25}
    ...     tifffile.imwrite(f"{folder}/a.ome.tif", np.zeros((48, 64)), metadata=sizes)
    ...     pixel_size(f"{folder}/a.ome.tif")
    (0.25, 0.25)
    """
    Path(path).expanduser().stat()  # A missing file is an error.
    return declared_in(path).pixel_size or None
