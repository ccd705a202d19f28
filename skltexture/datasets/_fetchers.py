"""Public benchmark sets, downloaded from their makers."""

import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import pooch
from filelock import FileLock

from .._checks import check_choice
from ._folder import load_folder


class _Archive(NamedTuple):
    url: str
    checksum: str
    folder: str  # The one inside that holds the class folders.


_KTH = "https://www.csc.kth.se/cvap/databases/kth-tips"
_ARCHIVES = {
    "kth_tips2a": _Archive(
        f"{_KTH}/kth-tips2-a_col_200x200.tar", "md5:911eb17220748fa36e6524aea71db7d7", "KTH-TIPS2-a"
    ),
    "kth_tips2b": _Archive(
        f"{_KTH}/kth-tips2-b_col_200x200.tar", "md5:00470a104a57f5a5be22cc8a0f234c4e", "KTH-TIPS2-b"
    ),
    "curet": _Archive(
        "http://www.robots.ox.ac.uk/~vgg/research/texclass/data/curetgrey.zip",
        "sha1:36efb9be053917b88186e2ce1f07c0e8bf0e36eb",
        "curetgrey",
    ),
}


def fetch_kth_tips2(
    variant: str = "a",
    *,
    data_home: str | os.PathLike[str] | None = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
) -> Any:
    """Download KTH-TIPS2 once, and list its colour images of 11 materials.

    Parameters
    ----------
    variant : {"a", "b"}, default="a"
        KTH-TIPS2-a or KTH-TIPS2-b.
    data_home : str or path, optional
        Where to keep the data. By default ``SKLTEXTURE_DATA``, or else the user's cache folder.
        An archive that is already there is checked and used.
    download_if_missing : bool, default=True
        If False, raise FileNotFoundError in place of downloading.
    return_X_y : bool, default=False
        Return ``(images, target)``.

    Returns
    -------
    Bunch
        As from `load_folder`. ``groups`` names each material's physical samples.

    References
    ----------
    P. Mallikarjuna, A. Tavakoli Targhi, M. Fritz, E. Hayman, B. Caputo and J.-O. Eklundh, the
    KTH-TIPS2 database.

    Examples
    --------
    >>> from skltexture.datasets import fetch_kth_tips2
    >>> materials = fetch_kth_tips2("b")  # doctest: +SKIP
    """
    check_choice("variant", variant, ("a", "b"))
    folder = _fetch(_ARCHIVES[f"kth_tips2{variant}"], data_home, download_if_missing)
    return load_folder(folder, return_X_y=return_X_y)


def fetch_curet(
    *,
    data_home: str | os.PathLike[str] | None = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
) -> Any:
    """Download the cropped grey CUReT once, and list its 92 images of each of 61 materials.

    Parameters
    ----------
    data_home : str or path, optional
        Where to keep the data. By default ``SKLTEXTURE_DATA``, or else the user's cache folder.
        An archive that is already there is checked and used.
    download_if_missing : bool, default=True
        If False, raise FileNotFoundError in place of downloading.
    return_X_y : bool, default=False
        Return ``(images, target)``.

    Returns
    -------
    Bunch
        As from `load_folder`.

    References
    ----------
    The Columbia-Utrecht Reflectance and Texture database, as cropped by Oxford's Visual Geometry
    Group.

    Examples
    --------
    >>> from skltexture.datasets import fetch_curet
    >>> images, labels = fetch_curet(return_X_y=True)  # doctest: +SKIP
    """
    folder = _fetch(_ARCHIVES["curet"], data_home, download_if_missing)
    return load_folder(folder, return_X_y=return_X_y)


def _fetch(archive: _Archive, data_home: Any, download_if_missing: bool) -> Path:
    home = data_home or os.environ.get("SKLTEXTURE_DATA") or pooch.os_cache("skltexture")
    home = Path(home).expanduser()
    folder, name = home / archive.folder, archive.url.rpartition("/")[2]
    if folder.is_dir():
        return folder
    if not (download_if_missing or (home / name).is_file()):
        raise FileNotFoundError(f"{name} is not in {home}, and download_if_missing is False.")
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / f"{name}.lock"):
        if not folder.is_dir():
            file = home / name
            if download_if_missing:
                show = sys.stderr.isatty()
                pooch.retrieve(archive.url, archive.checksum, name, home, progressbar=show)
            algorithm, _, digest = archive.checksum.partition(":")
            if not download_if_missing and pooch.file_hash(file, algorithm) != digest:
                raise ValueError(f"{file} fails its checksum. Delete it, and download it again.")
            # Unpacked aside, so that an interrupted run leaves no set with images missing.
            with tempfile.TemporaryDirectory(dir=home) as scratch:
                unpack = pooch.Unzip if name.endswith(".zip") else pooch.Untar
                unpack(extract_dir=scratch)(str(file), "download", None)
                shutil.move(Path(scratch, archive.folder), folder)
    return folder
