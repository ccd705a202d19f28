"""Finding every image that cannot be used, and going on without them if --skip-bad says so."""

import argparse
import contextlib
from collections.abc import Callable, Iterable
from typing import Any, Self, TypeVar

from tqdm import tqdm

from .._input.images import item_name
from .._running.stream import BadImagesError, Stream
from .._running.workers import in_order
from ..preprocessing import ImagePreprocessor
from ._messages import current_image, describe_error, say

Result = TypeVar("Result")

_BATCH = 256  # A bad image costs the work on this many once more.


class BadFiles:
    """A block of work that ends by naming all the bad images that it met.

    That is an error, unless --skip-bad was passed. Write the results after the block.
    """

    def __init__(self, options: argparse.Namespace) -> None:
        self.skips = options.skip_bad
        self.preprocessor = ImagePreprocessor(options.crop, scale=options.scale)
        self.problems: dict[str, str] = {}  # By the image's name.

    def __enter__(self) -> Self:
        self.preprocessor._check_params()
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        if not self.problems or not isinstance(error, ValueError | None):
            return
        messages = list(self.problems.values())
        if isinstance(error, NothingLeft):
            reasons = {text.replace(name, "") for name, text in self.problems.items()}
            if len(messages) > 1 and len(reasons) == 1:  # An option is at fault.
                messages = [f"{messages[0]} The same holds for all {len(messages)} images."]
        elif self.skips:
            for message in messages:
                say(f"warning: skipped {message}")
            return
        else:
            messages[-1] += " To go on without bad images, pass --skip-bad."
        raise ExceptionGroup("Bad images", list(map(ValueError, messages)))

    def note(self, name: Any, error: Exception) -> None:
        """Leave an image out from now on."""
        message = describe_error(error)
        self.problems.setdefault(
            str(name), message if str(name) in message else f"{name}: {message}"
        )

    def good(self, images: Stream) -> Stream:
        """Return the images that are not known to be bad. Their positions stay as they were."""
        names = map(item_name, images.items, images.positions)
        kept = [index for index, name in enumerate(names) if name not in self.problems]
        if not kept:
            raise NothingLeft(next(iter(self.problems.values())))
        return images.take(kept).but(names_all_bad=True)

    def attempt(
        self, job: Callable[[Stream], Result], images: Stream, *, is_screened: bool = False
    ) -> Result:
        """Call a job on the good images, again and again until it meets no bad one."""
        while True:
            try:
                return job(self.good(images))
            except BadImagesError as error:
                if not self._note_all(error):
                    raise
            if not is_screened:  # The job may stop at each bad image, and be slow to get there.
                is_screened = True
                try:
                    self.preprocessor._queue(self.good(images)).map(_nothing)
                except BadImagesError as error:
                    self._note_all(error)

    def rows(self, job: Callable[[Stream], Iterable[Result]], images: Stream) -> dict[int, Result]:
        """Return each good image's result by its position, from a job that takes any number."""

        def numbered(batch: Stream) -> list[tuple[int, Result]]:
            return list(zip(batch.positions, job(batch), strict=True))

        if len(images) <= _BATCH:
            return dict(self.attempt(numbered, images, is_screened=True))
        results: dict[int, Result] = {}
        with _progress(images) as bar:
            for start in range(0, len(images), _BATCH):
                batch = images.take(range(len(images))[start : start + _BATCH]).but(verbose=0)
                with contextlib.suppress(NothingLeft):
                    results.update(self.attempt(numbered, batch, is_screened=True))
                bar.update(len(batch))
        self.good(images)
        return results

    def each(self, job: Callable[[Stream], Result], images: Stream) -> dict[int, Result]:
        """Return each good image's result by its position, from a job that takes one."""
        images = self.good(images)
        quiet = images.but(verbose=0, n_jobs=None if len(images) > 1 else images.n_jobs)
        names = list(map(item_name, images.items, images.positions))

        def one(index: int) -> tuple[Any, str | None]:
            token = current_image.set(names[index])
            try:
                return job(quiet.take([index])), None
            except BadImagesError as error:
                return None, " ".join(map(describe_error, error.problems.values()))
            except (ValueError, FileNotFoundError) as error:
                return None, describe_error(error)
            finally:
                current_image.reset(token)

        results: dict[int, Result] = {}
        tasks = ((index,) for index in range(len(images)))
        n_jobs = images.n_jobs if len(images) > 1 else 1
        with _progress(images) as bar, in_order(one, tasks, n_jobs) as outcomes:
            for index, (result, problem) in enumerate(outcomes):
                if problem is None:
                    results[images.positions[index]] = result
                else:
                    self.note(names[index], ValueError(problem))
                bar.update()
        self.good(images)
        return results

    def _note_all(self, error: BadImagesError) -> bool:
        """Say whether any of these images is newly found bad."""
        count = len(self.problems)
        for name, problem in error.problems.items():
            self.note(name, problem)
        return len(self.problems) > count


class NothingLeft(ValueError):
    """Every image of a collection is bad."""


def _progress(images: Stream) -> tqdm:
    return tqdm(total=len(images), unit="image", leave=False, disable=not images.verbose)


def _nothing(picture: Any) -> None:
    pass
