"""``skltexture select``."""

import argparse

from .._running.stream import Stream
from ..classification import select_examples
from ._inputs import list_files
from ._outputs import write_csv
from ._runner import running


def run(options: argparse.Namespace) -> None:
    """Run the command."""

    def select(images: Stream) -> list[int]:
        chosen = select_examples(job.model.prepare(images), min(options.count, len(images)))
        return [images.positions[index] for index in chosen]

    files = list_files(options.images, options)
    with running(options, files, [".csv"]) as job:
        positions = job.bad.attempt(select, job.images)
    write_csv(options.output, ["file"], [[files[at]] for at in positions], [[]] * len(positions))
