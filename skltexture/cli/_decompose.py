"""``skltexture decompose``."""

import argparse
from pathlib import Path

import numpy as np
import tifffile

from ..decomposition import BEMDDecomposer
from ..preprocessing import ImagePreprocessor
from ._bad_files import BadFiles
from ._inputs import files_behind, open_images
from ._models import configure
from ._outputs import PICTURE_SUFFIXES, check_outputs, save_figure, staged, start_pictures

_LOSSLESS_SUFFIXES = (".tif", ".tiff", ".npy", ".npz")


def run(options: argparse.Namespace) -> None:
    """Run the command."""
    images = open_images([options.image], options, BadFiles(options)).but(verbose=0)
    check_outputs(
        [options.output], _LOSSLESS_SUFFIXES + PICTURE_SUFFIXES, files_behind(images.items)
    )
    is_picture = options.output.suffix.lower() in PICTURE_SUFFIXES
    if is_picture:
        start_pictures()

    images = ImagePreprocessor(options.crop, scale=options.scale)._queue(images)
    modes = configure(BEMDDecomposer(options.modes), options).transform(images)[0]
    if is_picture:
        from ..plot import plot_modes

        save_figure(plot_modes(images.outputs()[0], modes)[0].figure, options.output)
    else:
        with staged([options.output]) as (draft,):
            _save(modes, draft)

    print("plane,standard_deviation")
    for index, plane in enumerate(modes):
        name = f"mode{index}" if index < len(modes) - 1 else "residue"
        print(f"{name},{np.nanstd(plane, dtype=float):.6g}")


def _save(modes: np.ndarray, path: Path) -> None:
    if path.suffix == ".npy":
        np.save(path, modes)
    elif path.suffix == ".npz":
        np.savez(path, modes=modes)
    else:
        tifffile.imwrite(path, modes, photometric="minisblack")  # Three planes are not RGB.
