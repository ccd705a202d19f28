"""``skltexture select``."""

import argparse

from .._running.stream import Stream
from ..classification import select_examples
from ..preprocessing import ImagePreprocessor
from ._bad_files import BadFiles
from ._inputs import files_behind, list_files, open_images
from ._outputs import check_outputs, write_csv


def run(options: argparse.Namespace) -> None:
    """Run the command."""
    files = list(dict.fromkeys(list_files(options.images, options)))

    def select(images: Stream) -> list[int]:
        if options.crop or options.scale != 1:
            images = ImagePreprocessor(options.crop, scale=options.scale).fit(images)._queue(images)
        chosen = select_examples(images, min(options.count, len(images)))
        return [images.positions[index] for index in chosen]

    with BadFiles(options) as bad:
        images = open_images(files, options, bad)
        if options.output:
            check_outputs([options.output], [".csv"], files_behind(images.items))
        positions = bad.attempt(select, images)
    write_csv(options.output, ["file"], [[files[at]] for at in positions], [[]] * len(positions))
