"""A folder of class folders as a labelled set."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._input.files import FORMAT_NAMES
from .._input.images import is_path
from .._input.listing import find_images, plain_name
from .._input.masks import with_masks


def load_folder(
    path: str | os.PathLike[str], *, masks: Any = None, return_X_y: bool = False
) -> Any:
    """List the images in a folder that has one subfolder per class. No image is read yet.

    Hidden files, hidden folders and files that are no images are passed over. The order is that
    of the names' code points, on every system.

    Parameters
    ----------
    path : str or path
        A folder laid out as ``class/image.png`` or ``class/sample/image.png``, at any depth.
    masks : str, path or array, optional
        Regions of interest, where nonzero means inside. Either a folder laid out like ``path``,
        whose files may have other extensions, or one mask for all the images.
    return_X_y : bool, default=False
        Return ``(images, target)``.

    Returns
    -------
    Bunch
        images : ndarray of shape (n_images,)
            Paths, which every estimator takes. With masks, objects that are read when needed.
        target : ndarray of shape (n_images,)
            Each image's class, as an index into ``target_names``.
        target_names : ndarray of str
            The names of the subfolders that hold images.
        groups : ndarray of str
            Each image's physical sample, such as "wool/sample_a". An image that lies directly
            in its class folder is a group of its own.
        filenames : ndarray of shape (n_images,)
            The paths.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from PIL import Image
    >>> from skltexture.datasets import load_folder, make_texture
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for kind in "sand", "weave":
    ...         pathlib.Path(folder, kind).mkdir()
    ...         Image.fromarray(make_texture(kind)).save(f"{folder}/{kind}/1.png")
    ...     print(load_folder(folder).target_names)
    ['sand' 'weave']
    """
    root = Path(path).expanduser()
    # Masks that are kept among the classes are no class.
    files = find_images(root, but_not=Path(masks).expanduser() if is_path(masks) else None)
    depth = len(root.parts)
    loose = [file for file in files if len(file.parts) == depth + 1]
    files = [file for file in files if len(file.parts) > depth + 1]
    if not files:
        problem = "has images, but no class folders" if loose else f"has no {FORMAT_NAMES} images"
        raise ValueError(
            f"{root} {problem}. Give each class a subfolder, as in {root / 'wool' / '1.png'}."
        )
    if loose:
        warnings.warn(
            f"Left out {len(loose)} image(s) that are in no class folder, such as {loose[0]}.",
            stacklevel=2,
        )

    classes = [plain_name(file.parts[depth]) for file in files]
    target_names, target = np.unique(classes, return_inverse=True)
    images = np.fromiter(with_masks(files, masks), object)
    if return_X_y:
        return images, target
    return Bunch(
        images=images,
        target=target,
        target_names=target_names,
        groups=np.array([plain_name("/".join(file.parts[depth : depth + 2])) for file in files]),
        filenames=np.fromiter(map(str, files), object),
    )
