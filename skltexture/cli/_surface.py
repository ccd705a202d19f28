"""``skltexture surface``."""

import argparse

import numpy as np

from .._operators.display import overlay
from .._running.stream import Stream
from ..classification import surface_mask
from ..preprocessing import ImagePreprocessor
from ._bad_files import BadFiles
from ._image_files import IMAGE_SUFFIXES, name_outputs, write_image
from ._inputs import files_behind, list_files, open_images
from ._models import Model
from ._outputs import check_outputs, staged, write_csv

_MAGENTA = np.array([[255, 0, 255]], np.uint8)  # Frames and captions are seldom this color.


def run(options: argparse.Namespace) -> None:
    """Run the command."""
    files = list(dict.fromkeys(list_files(options.images, options)))
    outputs = name_outputs(files, options.output, "_left_out.png") if options.output else []
    bad = BadFiles(options)
    images = open_images(files, options, bad)
    check_outputs(outputs, IMAGE_SUFFIXES, files_behind(images.items))
    model = Model([ImagePreprocessor(options.crop, scale=options.scale)], None)

    def measure(image: Stream) -> list[str]:
        picture = model.picture(image)
        has_data = ~np.isnan(picture.planes).any(axis=0)
        left_out = has_data & ~surface_mask(picture)
        if drafts:
            shown = overlay(picture, left_out.astype(np.int8) - 1, alpha=0.6, colors=_MAGENTA)
            write_image(shown, drafts[image.positions[0]])
        return [str(left_out.sum()), f"{left_out.sum() / has_data.sum():.4f}"]

    with staged(outputs) as drafts, bad:
        rows = bad.each(measure, images)
    write_csv(None, ["file", "left_out", "share"], [[files[at]] for at in rows], rows.values())
