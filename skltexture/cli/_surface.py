"""``skltexture surface``."""

import argparse

import numpy as np

from .._operators.display import overlay
from .._running.stream import Stream
from ..classification import surface_mask
from ._image_files import name_outputs, write_image
from ._inputs import list_files
from ._outputs import write_csv
from ._runner import Run, running

_MAGENTA = np.array([[255, 0, 255]], np.uint8)  # Frames and captions are seldom this color.


def run(options: argparse.Namespace) -> None:
    """Run the command."""
    files = list_files(options.images, options)
    outputs = name_outputs(files, options.output, "_left_out.png")
    with running(options, files, outputs=outputs) as job:
        rows = job.each(_measure)
    write_csv(None, ["file", "left_out", "share"], [[files[at]] for at in rows], rows.values())


def _measure(job: Run, image: Stream) -> list[str]:
    picture = job.model.picture(image)
    has_data = ~np.isnan(picture.planes).any(axis=0)
    left_out = has_data & ~surface_mask(picture)
    if job.drafts:
        shown = overlay(picture, left_out.astype(np.int8) - 1, alpha=0.6, colors=_MAGENTA)
        write_image(shown, job.drafts[image.positions[0]])
    return [str(left_out.sum()), f"{left_out.sum() / has_data.sum():.4f}"]
