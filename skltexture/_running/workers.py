"""Spreads tasks over workers, with the results and the error that one worker would give."""

import contextlib
import contextvars
import multiprocessing
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import Any, TypeVar

from joblib import Parallel, delayed
from joblib.parallel import BACKENDS, get_active_backend
from sklearn import config_context, get_config

Result = TypeVar("Result")

BAD_INPUT = (OSError, ValueError)

_current_run: contextvars.ContextVar["_Run | None"] = contextvars.ContextVar("run", default=None)
_allowed: contextvars.ContextVar[int | None] = contextvars.ContextVar("threads", default=None)


def worker_count(n_jobs: int | None) -> int:
    """Return how many workers `in_order` uses. joblib's own count is that for processes."""
    _, configured = get_active_backend()
    return _backend().effective_n_jobs(n_jobs or configured or 1)


def allowed_threads() -> int | None:
    """Return how many threads a library may start for this task. None if no one has said."""
    return _allowed.get()


@contextlib.contextmanager
def thread_limit(n_jobs: int | None) -> Iterator[None]:
    """Lower `allowed_threads` to ``n_jobs`` for a block. The workers of `in_order` share them."""
    limits = [_allowed.get(), n_jobs and BACKENDS["threading"]().effective_n_jobs(n_jobs)]
    token = _allowed.set(min(filter(None, limits), default=None))
    try:
        yield
    finally:
        _allowed.reset(token)


def _backend() -> Any:
    """Return threads, unless the user has named another backend that can work here."""
    backend, _ = get_active_backend(prefer="threads")
    # The first cannot give results as they come, and a Pool's worker may start no processes.
    if isinstance(backend, BACKENDS["multiprocessing"]) or (
        isinstance(backend, BACKENDS["loky"]) and multiprocessing.current_process().daemon
    ):
        return BACKENDS["threading"](nesting_level=backend.nesting_level)
    return backend


@contextlib.contextmanager
def in_order(
    function: Callable[..., Result], tasks: Iterable[tuple[Any, ...]], n_jobs: int | None
) -> Iterator[Iterator[Result]]:
    """Give the result for each tuple of arguments, up to the first with bad input.

    No thread is at work after the block. joblib would leave them running after an error or
    Ctrl-C, and one that is in SciPy's FFT when Python exits aborts the process.
    """
    tasks, workers, threads = list(tasks), worker_count(n_jobs), allowed_threads()
    share = threads and max(threads // min(workers, len(tasks) or 1), 1)
    with contextlib.closing(_Run(get_config(), share)) as run:
        # scikit-learn's Parallel empties and refills the warning filters around each task. Threads
        # share those, so warnings would be lost or shown by chance, and the user's filters dropped.
        parallel = Parallel(workers, backend=_backend(), return_as="generator")
        outcomes = parallel(delayed(run.attempt)(function, *task) for task in tasks)
        try:
            yield map(_result, outcomes)
        except BaseException as error:
            outcomes.throw(error)  # Raised inside joblib, it cancels the tasks that are left.


def stop_if_cancelled() -> None:
    """End a task whose result is no longer wanted. A long one calls this between images."""
    if (run := _current_run.get()) and run.is_over:
        raise CancelledError


class _Run:
    """Knows which threads are on a task, and gives them the caller's scikit-learn settings."""

    def __init__(self, config: dict[str, Any], threads: int | None) -> None:
        self.config = config
        self.threads = threads  # What each task is allowed.
        self.is_over = False
        self._busy: set[int] = set()
        self._change = threading.Condition()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Run, (self.config, self.threads)  # Other processes are joblib's to stop.

    def attempt(self, function: Callable[..., Result], *arguments: Any) -> Result | Exception:
        """Return an error about input, since of raised ones joblib reports the soonest."""
        token = _current_run.set(self)
        self._busy.add(threading.get_ident())
        try:
            stop_if_cancelled()
            with config_context(**self.config), thread_limit(self.threads):
                return function(*arguments)
        except BAD_INPUT as error:
            return error
        finally:
            _current_run.reset(token)
            with self._change:
                self._busy.remove(threading.get_ident())
                self._change.notify()

    def close(self) -> None:
        """Cancel the tasks, and wait for those that other threads have begun."""
        with self._change:
            self.is_over = True
            self._change.wait_for(lambda: self._busy <= {threading.get_ident()})


def _result(outcome: Result | Exception) -> Result:
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
