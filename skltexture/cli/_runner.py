"""What every command does: check its outputs, load or fit a model, apply it, and save it."""

import argparse
import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import joblib

from .._input.images import file_of
from .._running.stream import Stream
from ._bad_files import BadFiles, Result
from ._inputs import open_images
from ._models import Model, load_model, preprocessors_for, take_apart
from ._outputs import staged
from ._replacing import check_outputs


class Run:
    """A command at work.

    Attributes
    ----------
    training, images : Stream
        What to learn from, and what to answer for. Each is numbered from 0.
    model : Model
        That of --model or of `fit`. Until then it only crops and rescales.
    estimator : estimator or None
        What this run has fitted, and --save writes.
    drafts : list of Path
        Where to write the output images, which get their names once all went well.
    """

    def __init__(self, options: argparse.Namespace, training: Sequence[Any], files: list[Path]):
        self.model = load_model(options) if options.model else Model(preprocessors_for(options))
        self.estimator: Any = None
        self.drafts: list[Path] = []
        self.bad = BadFiles(options)
        # Opened together, so that no image takes the mask of a training image of the same name.
        everything = open_images([*training, *files], options, self.bad)
        self.training, self.images = (
            everything.but(items=items, positions=range(len(items)))
            for items in (everything.items[: len(training)], everything.items[len(training) :])
        )

    def fit(self, learn: Callable[[Stream], Any]) -> None:
        """Unless a model was loaded, learn from the training images, or else from the others."""
        if self.model.head is None:
            self.estimator = self.bad.attempt(learn, self.training or self.images)
            self.model = take_apart(self.estimator)

    def rows(self, job: Callable[[Model, Stream], Iterable[Result]]) -> dict[int, Result]:
        """Return each good image's result by its position, from a job that takes any number."""
        return self.bad.rows(lambda some: job(self.model, some), self.images) if self.images else {}

    def each(self, job: Callable[["Run", Stream], Result]) -> dict[int, Result]:
        """Return each good image's result by its position, from a job that takes one."""
        return self.bad.each(lambda image: job(self, image), self.images) if self.images else {}


@contextlib.contextmanager
def running(
    options: argparse.Namespace,
    files: list[Path],
    suffixes: Sequence[str] = (),
    *,
    training: Sequence[Any] = (),
    labels: Iterable[Any] = (),
    outputs: Sequence[Path] = (),
) -> Iterator[Run]:
    """Do a command's work in a block, which ends by naming all bad images. Print results after it.

    ``suffixes`` are those that -o may have, ``labels`` are further files that it reads, and
    ``outputs`` the images that it writes.
    """
    run = Run(options, training, files)
    items = [*run.training.items, *run.images.items, *labels, options.model]
    inputs = (file_of(part) for item in items for part in (item, getattr(item, "mask", None)))
    check_outputs(options, suffixes, list(outputs), filter(None, inputs))
    with staged(outputs) as run.drafts, run.bad:
        yield run
    if options.save:
        with staged([options.save]) as (draft,):
            joblib.dump(run.estimator, draft, compress=("zlib", 1))  # zlib notices later damage.
