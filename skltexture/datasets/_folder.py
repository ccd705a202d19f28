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
from .._input.pairing import pair_files

_SPLITS = {"train", "val", "valid", "validation", "test"}
_TRUTH = "ground_truth"


def load_folder(
    path: str | os.PathLike[str],
    *,
    masks: Any = None,
    mask_label: Any = None,
    subset: str | None = None,
    return_X_y: bool = False,
) -> Any:
    """List the images in a folder, with a class for each subfolder. No image is read yet.

    Hidden files, hidden folders and files that are no images are passed over. The order is that
    of the names' code points, on every system.

    Parameters
    ----------
    path : str or path
        A folder laid out as ``class/image.png`` or ``class/sample/image.png``, at any depth. A
        folder of images alone is one class. The classes may also lie in ``train`` and ``test``,
        with masks of the defects in ``ground_truth``, as in MVTec's sets.
    masks : str, path or array, optional
        Regions of interest, where nonzero means inside. Either a folder laid out like ``path``,
        whose files may have other extensions, or one mask for all the images.
    mask_label : int, color or list of those, optional
        What is inside, if that is not all that is nonzero: such as 2, or "#ff0000".
    subset : str, optional
        Keep only "train" or "test", of a folder that is split so.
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
            The names of the subfolders that hold images. They are the same for each ``subset``.
        groups : ndarray of str
            Each image's physical sample, such as "wool/sample_a". An image that lies directly
            in its class folder is a group of its own.
        filenames : ndarray of shape (n_images,)
            The paths.
        split : ndarray of str, or None
            "train" or "test" for each image, if the folder is split.
        ground_truth : ndarray of shape (n_images,), or None
            The path of each image's mask of defects, or None for an image that has none.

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
    found = find_images(root, but_not=Path(masks).expanduser() if is_path(masks) else None)
    files, names = _images_and_names(root, found)
    splits = _splits(names, has_truth=(root / _TRUTH).is_dir())
    depth = 0 if splits is None else 1  # Of the class folders.
    lone_class = plain_name(root.resolve().name)
    classes = [name[depth] if name[depth + 1 :] else (lone_class, *name)[depth] for name in names]
    groups = [name[depth : depth + 2] if name[depth + 2 :] else name for name in names]
    target_names, target = np.unique(classes, return_inverse=True)

    kept = _indices_of(subset, splits, root) if subset is not None else np.arange(len(files))
    files = [files[index] for index in kept]
    images = np.fromiter(with_masks(files, masks, mask_label), object)
    if return_X_y:
        return images, target[kept]
    has_truth = splits is not None and (root / _TRUTH).is_dir()
    return Bunch(
        images=images,
        target=target[kept],
        target_names=target_names,
        groups=np.array(["/".join(groups[index]) for index in kept]),
        filenames=np.fromiter(map(str, files), object),
        split=None if splits is None else splits[kept],
        ground_truth=_ground_truth(files, root / _TRUTH) if has_truth else None,
    )


def _images_and_names(root: Path, found: list[Path]) -> tuple[list[Path], list[tuple[str, ...]]]:
    """Keep the files that are samples, and give the parts of each one's path below the root."""
    depth = len(root.parts)
    names = {file: tuple(map(plain_name, file.parts[depth:])) for file in found}
    for file, name in list(names.items()):
        if _TRUTH in name[:-1] and root.joinpath(*name[: name.index(_TRUTH)], "test").is_dir():
            del names[file]
    if not names:
        raise ValueError(
            f"{root} has no {FORMAT_NAMES} images. Give each class a subfolder, as in "
            f"{root / 'wool' / '1.png'}."
        )
    loose = [file for file, name in names.items() if len(name) == 1]
    if 0 < len(loose) < len(names):
        warnings.warn(
            f"Left out {len(loose)} image(s) that are in no class folder, such as {loose[0]}.",
            stacklevel=3,
        )
        names = {file: name for file, name in names.items() if len(name) > 1}
    return list(names), list(names.values())


def _splits(names: list[tuple[str, ...]], has_truth: bool) -> np.ndarray | None:
    """Return each image's split, if the first folders are splits and not classes."""
    tops = {name[0].lower() for name in names}
    has_classes = any(len(name) > 2 for name in names)
    if tops <= _SPLITS and (has_truth or (has_classes and len(tops) > 1)):
        return np.array([name[0].lower() for name in names])
    return None


def _indices_of(subset: str, splits: np.ndarray | None, root: Path) -> np.ndarray:
    if splits is None or not isinstance(subset, str) or subset not in splits:
        options = "is not split" if splits is None else f"has {', '.join(np.unique(splits))}"
        raise ValueError(f"There is no subset {subset!r}: {root} {options}.")
    return np.flatnonzero(splits == subset)


def _ground_truth(files: list[Path], folder: Path) -> np.ndarray:
    tested = folder.with_name("test")
    bad = [file for file in files if file.is_relative_to(tested) and file.parent.name != "good"]
    masks = {
        file: str(mask)
        for file, mask in zip(bad, pair_files(bad, folder), strict=True)
        if isinstance(mask, Path)
    }
    return np.fromiter(map(masks.get, files), object)
