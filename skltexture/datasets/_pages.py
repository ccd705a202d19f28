"""The images of a file that holds several."""

import os

import numpy as np

from .._input.files import read_file
from .._input.rasters import image_of


def load_pages(path: str | os.PathLike[str]) -> list[np.ndarray]:
    """Read each slice, time point or frame of a file as an image of its own.

    Each is read as a file of one image would be: with all its channels, and without display
    tables. Only the pages that the file flags as previews are left out.

    Parameters
    ----------
    path : str or path
        A TIFF with several pages, an animation, or any other image file.

    Returns
    -------
    list of ndarray
        The images, in the file's order.

    Examples
    --------
    >>> import tempfile, numpy as np, tifffile
    >>> from skltexture.datasets import load_pages
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cells = np.zeros((7, 2, 48, 64), np.uint16)
    ...     tifffile.imwrite(f"{folder}/cells.tif", cells, imagej=True, metadata={"axes": "TCYX"})
    ...     images = load_pages(f"{folder}/cells.tif")
    >>> len(images), images[0].shape
    (7, (2, 48, 64))
    """
    try:
        return read_file(path, image_of, only_one=False)
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from error
