"""Spreads tasks over workers, with the results and the error that one worker would give."""

import contextlib
import contextvars
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import Any, TypeVar

from sklearn.utils.parallel import Parallel, delayed

Result = TypeVar("Result")

BAD_INPUT = (OSError, ValueError)

_current_run: contextvars.ContextVar["_Run | None"] = contextvars.ContextVar("run", default=None)


@contextlib.contextmanager
def in_order(
    function: Callable[..., Result], tasks: Iterable[tuple[Any, ...]], n_jobs: int | None
) -> Iterator[Iterator[Result]]:
    """Give the result for each tuple of arguments, up to the first with bad input.

    No thread is at work after the block. joblib would leave them running after an error or
    Ctrl-C, and one that is in SciPy's FFT when Python exits aborts the process.
    """
    with contextlib.closing(_Run()) as run:
        outcomes = Parallel(n_jobs, prefer="threads", return_as="generator")(
            delayed(run.attempt)(function, *task) for task in tasks
        )
        try:
            yield map(_result, outcomes)
        except BaseException as error:
            outcomes.throw(error)  # Raised inside joblib, it cancels the tasks that are left.


def stop_if_cancelled() -> None:
    """End a task whose result is no longer wanted. A long one calls this between images."""
    if (run := _current_run.get()) and run.is_over:
        raise CancelledError


class _Run:
    """Knows which threads are on a task."""

    def __init__(self) -> None:
        self.is_over = False
        self._busy: set[int] = set()
        self._change = threading.Condition()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Run, ()  # Other processes are joblib's to stop.

    def attempt(self, function: Callable[..., Result], *arguments: Any) -> Result | Exception:
        """Return an error about input, since of raised ones joblib reports the soonest."""
        token = _current_run.set(self)
        self._busy.add(threading.get_ident())
        try:
            stop_if_cancelled()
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
