"""``skltexture decompose``."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from .._input.images import as_picture
from .._operators.display import pyplot
from ..decomposition import BEMDDecomposer
from ._models import configure
from ._outputs import save_figure, staged, start_pictures
from ._replacing import FIGURE_SUFFIXES
from ._runner import running

_LOSSLESS_SUFFIXES = (".tif", ".tiff", ".npy", ".npz")
_PANEL_INCHES = 2.4


def run(options: argparse.Namespace) -> None:
    """Run the command."""
    is_picture = options.output.suffix.lower() in FIGURE_SUFFIXES
    with running(options, [options.image], _LOSSLESS_SUFFIXES + FIGURE_SUFFIXES) as job:
        if is_picture:
            start_pictures()
        image = job.model.prepare(job.bad.good(job.images)).but(verbose=0)
        modes = configure(BEMDDecomposer(options.modes), options).transform(image)[0]
    bands = modes.reshape(-1, *modes.shape[-3:])  # (B, n_modes + 1, H, W), also if B is 1.
    if is_picture:
        _draw(image.outputs()[0], bands, options.output)
    else:
        with staged([options.output]) as (draft,):
            _save(modes, draft)

    print("plane,standard_deviation")
    for band, index in np.ndindex(bands.shape[:2]):
        name = f"mode{index}" if index < bands.shape[1] - 1 else "residue"
        name = f"band{band}_{name}" if len(bands) > 1 else name
        print(f"{name},{np.nanstd(bands[band, index], dtype=float):.6g}")


def _draw(image: Any, bands: np.ndarray, path: Path) -> None:
    """Draw the image beside its modes, with a row for each band."""
    from ..plot import plot_modes

    picture = as_picture(image)
    if not picture.is_stack:
        figure = plot_modes(image, bands[0])[0].figure
    else:
        shape = len(bands), bands.shape[1] + 1
        size = _PANEL_INCHES * shape[1], _PANEL_INCHES * shape[0]
        figure, rows = pyplot().subplots(*shape, figsize=size, squeeze=False, layout="constrained")
        for band, plane in enumerate(picture.planes):
            plot_modes(plane, bands[band], ax=rows[band])[0].set_title(
                f"band {band}", fontsize="medium"
            )
    save_figure(figure, path)


def _save(modes: np.ndarray, path: Path) -> None:
    if path.suffix == ".npy":
        np.save(path, modes)
    elif path.suffix == ".npz":
        np.savez(path, modes=modes)
    else:
        tifffile.imwrite(path, modes, photometric="minisblack")  # Three planes are not RGB.
