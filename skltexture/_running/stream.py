"""Runs a chain of steps one image at a time, over workers and through the cache."""

import copy
import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, TypeVar

import numpy as np
from tqdm import tqdm

from .._checks import check_integer, check_n_jobs
from .._input.declared import NOTHING, Declared, DeclaredImage
from .._input.images import as_items, as_picture, declared_by, file_of, item_name
from .cache import BusyError, Store, open_store
from .keys import RUN_PARAMETERS, Content, step_key
from .workers import BAD_INPUT, in_order, stop_if_cancelled, thread_limit, worker_count

Result = TypeVar("Result")

_SHARES_PER_WORKER = 4


class Step(Protocol):
    """What a stream needs of a transformer."""

    @property
    def _worth_caching(self) -> bool: ...
    def _apply(self, item: Any) -> np.ndarray: ...
    def _cache_state(self) -> dict[str, Any] | None: ...


class BadImagesError(ValueError):
    """Several images cannot be used. ``problems`` has the error about each, by its name."""

    def __init__(self, problems: dict[str, Exception]) -> None:
        super().__init__(problems)
        self.problems = problems

    def __str__(self) -> str:
        return " ".join(map(str, self.problems.values()))


class OwnStep:
    """One of this library's image steps, which takes a stream in place of a collection."""

    _makes_images: Any = True  # May be a property.

    def _queue(self, X: Any) -> "Stream":
        """Return the images with this step still to be applied."""
        raise NotImplementedError

    def transform(self, X: Any) -> Any:
        """Apply this step to each image."""
        raise NotImplementedError


@dataclasses.dataclass(frozen=True, eq=False)
class Stream:
    """Images with steps still to be applied. Nothing is read or computed until it is asked for."""

    items: list[Any]
    positions: range | list[int]
    steps: tuple[Step, ...] = ()
    n_planes: int | None = None  # After the steps, where a fit has recorded it.
    store: Store | None = None
    n_jobs: int | None = None
    verbose: int = 0
    task_size: int = 64
    index: Any = None  # That of the pandas object which held the images.
    names_all_bad: bool = False  # Whether to go on past a bad image, and raise a BadImagesError.
    is_settled: bool = False  # Whether a fit has adapted the images, and put them in their order.

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.take([index]).outputs()[0] for index in range(len(self)))

    def but(self, **changes: Any) -> "Stream":
        """Return a stream that differs in the given fields."""
        return dataclasses.replace(self, **changes)

    def then(self, step: Step, n_planes: int | None = None) -> "Stream":
        """Append a step, which puts out ``n_planes`` planes."""
        return self.but(steps=(*self.steps, step), n_planes=n_planes)

    def take(self, indices: Iterable[int]) -> "Stream":
        """Keep some images. Errors still give their original positions."""
        indices = list(indices)
        return self.but(
            items=[self.items[index] for index in indices],
            positions=[self.positions[index] for index in indices],
            index=None,
        )

    def declarations(self) -> list[Declared]:
        """Return what each image's file declares, if every step says how it changes that."""
        if not all(getattr(step, "_passes_declarations", False) for step in self.steps):
            return [NOTHING] * len(self)
        found = list(map(declared_by, self.items))
        for step in self.steps:
            found = list(map(step._declared_after, found))  # type: ignore[attr-defined]
        return found

    def map(self, function: Callable[..., Result], *columns: Iterable[Any]) -> list[Result]:
        """Call a function on every image, as the steps leave it.

        As with the built-in ``map``, each column has a further argument for every image.
        """
        return self._run(functools.partial(_on_picture, function), columns)

    def outputs(self) -> list[np.ndarray]:
        """Return what the last step makes of every image."""
        return self._run(_as_output)

    def _run(
        self, finish: Callable[..., Result], columns: tuple[Iterable[Any], ...] = ()
    ) -> list[Result]:
        chain = _Chain(self.steps, self.store, finish, self.names_all_bad)
        jobs = list(zip(self.items, self.positions, *columns, strict=True))
        if hasattr(self.items[0], "path"):
            # Tiles of one file share its decoding if they come together.
            order = sorted(range(len(self)), key=lambda index: file_of(self.items[index]))
            results = self._spread(chain, [jobs[index] for index in order])
            results = [results[place] for place in np.argsort(order)]
        else:
            results = self._spread(chain, jobs)
        if failures := [result for result in results if isinstance(result, _Failure)]:
            raise BadImagesError({failure.name: failure.error for failure in failures})
        return results

    def _spread(self, chain: "_Chain", jobs: list[tuple[Any, ...]]) -> list[Any]:
        workers = worker_count(self.n_jobs) if len(self) > 1 else 1
        if workers == 1 and not self.verbose:
            with thread_limit(self.n_jobs):
                return chain.run(jobs)

        parts = _shrinking_parts(len(self), _SHARES_PER_WORKER * workers, self.task_size)
        tasks = ((jobs[part],) for part in parts)
        results: list[Any] = []
        with (
            tqdm(total=len(self), unit="image", leave=False, disable=not self.verbose) as bar,
            thread_limit(self.n_jobs),
            in_order(chain.run, tasks, workers) as finished,
        ):
            for done in finished:
                results += done
                bar.update(len(done))
        return results


def _shrinking_parts(count: int, n_shares: int, largest: int) -> Iterator[slice]:
    """Give each part a share of what is left, so that all workers finish together."""
    start = 0
    while start < count:
        size = min(-(-(count - start) // n_shares), largest)
        yield slice(start, start + size)
        start += size


def as_stream(X: Any) -> Stream:
    """Pass a collection of images through the gate."""
    if isinstance(X, Stream):
        return X
    items = as_items(X)
    return Stream(items, range(len(items)), index=X.index if hasattr(X, "iloc") else None)


def start_stream(X: Any, owner: Any) -> Stream:
    """Pass X through the gate, to be run with its own settings or else with the owner's."""
    n_jobs, memory, verbose = (getattr(owner, name, None) for name in RUN_PARAMETERS)
    check_n_jobs(n_jobs)
    if not isinstance(verbose, bool | None):
        check_integer("verbose", verbose, 0)
    images = as_stream(X)
    return images.but(
        store=images.store or open_store(memory),
        n_jobs=images.n_jobs or n_jobs,
        verbose=images.verbose or verbose or 0,
    )


def gather_images(images: list[np.ndarray]) -> np.ndarray | list[np.ndarray]:
    """Return one array if all shapes agree, else the list. The list is used up."""
    # Bytes among 16-bit images would turn dark if they were promoted.
    if len({(image.shape, image.dtype.kind == "f" or image.dtype) for image in images}) > 1:
        return images
    if any(np.ma.isMaskedArray(image) for image in images):
        return np.ma.stack(images)
    if len(images) == 1 and images[0].flags.owndata:
        return images[0][None]
    dtype = np.result_type(*{image.dtype for image in images})
    stack = np.empty((len(images), *images[0].shape), dtype)
    for row in stack[::-1]:  # Each is freed once copied, so the images are not in memory twice.
        row[...] = images.pop()
    return stack


class _Failure:
    """Stands in the place of a bad image's result."""

    def __init__(self, name: str, error: Exception) -> None:
        self.name = name
        # Its traceback and its cause would keep the image in memory.
        self.error = copy.copy(error) if isinstance(error, OSError) else ValueError(str(error))


class _Chain:
    """The part of a stream that a worker is sent."""

    def __init__(
        self,
        steps: tuple[Step, ...],
        store: Store | None,
        finish: Callable[..., Any],
        goes_on: bool,
    ) -> None:
        self.steps = steps
        self.store = store
        self.finish = finish
        self.goes_on = goes_on
        self.keys: dict[int, str] = {}  # By the number of steps done, for outputs worth storing.
        key: str | None = None
        for done, step in enumerate(steps if store else (), start=1):
            key = step_key(key, step)
            if key is None:
                break
            if step._worth_caching:
                self.keys[done] = key

    def __reduce__(self) -> tuple[Any, ...]:
        """Have another process make its own keys, since it may have loaded other code."""
        return _Chain, (self.steps, self.store, self.finish, self.goes_on)

    def run(self, jobs: list[tuple[Any, ...]]) -> list[Any]:
        """Process some images, each given with its position and any further arguments.

        Those that another worker has claimed are left for last.
        """
        results: dict[int, Any] = {}
        for wait in (False, True):
            for index, (item, position, *arguments) in enumerate(jobs):
                if index in results:
                    continue
                stop_if_cancelled()
                try:
                    results[index] = self._result(item, position, arguments, wait)
                except BusyError:
                    pass
                except BAD_INPUT as error:
                    if self.goes_on:
                        results[index] = _Failure(item_name(item, position), error)
                    elif not wait and len(results) < index:
                        break  # One that was left for last may be the first bad one.
                    else:
                        raise
        return [results[index] for index in range(len(jobs))]

    def _result(self, item: Any, position: int, arguments: list[Any], wait: bool) -> Any:
        """Process one image, and name it in an error."""
        try:
            return self.finish(self._output(item, wait), *arguments)
        except ValueError as error:
            name = item_name(item, position)
            if name in str(error):
                raise
            raise ValueError(f"{name}: {error}") from error

    def _output(self, item: Any, wait: bool) -> Any:
        done = max(self.keys, default=0)
        if self.store is not None and done:
            item = self._through_cache(self.store, Content(item), done, wait)
        for step in self.steps[done:]:
            item = step._apply(item)
        return item

    def _through_cache(self, store: Store, content: Content, done: int, wait: bool) -> Any:
        """Return the output of the first ``done`` steps, from the latest one that is stored."""

        def compute() -> np.ndarray:
            return self.steps[done - 1]._apply(self._through_cache(store, content, done - 1, wait))

        if done not in self.keys:
            return compute() if done else content.image()
        key = content.digest + self.keys[done]
        if (output := store.read(key)) is not None:
            return output
        if done > min(self.keys):  # What follows the first stored step costs less than a lock.
            return store.write(key, compute())
        with store.claim(content.digest, wait=wait):
            output = store.read(key)
            return store.write(key, compute()) if output is None else output


def _on_picture(function: Callable[..., Result], item: Any, *arguments: Any) -> Result:
    return function(as_picture(item), *arguments)


def _as_output(item: Any) -> Any:
    return item.array if isinstance(item, DeclaredImage) else item
