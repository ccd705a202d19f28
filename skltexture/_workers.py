"""Spreads tasks over workers, with the results and the error that one worker would give."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from sklearn.utils.parallel import Parallel, delayed

Result = TypeVar("Result")

BAD_INPUT = (OSError, ValueError)


def in_order(
    function: Callable[..., Result], tasks: Iterable[tuple[Any, ...]], n_jobs: int | None
) -> Iterator[Result]:
    """Yield the result for each tuple of arguments, up to the first with bad input."""
    outcomes = Parallel(n_jobs, prefer="threads", return_as="generator")(
        delayed(_outcome)(function, *task) for task in tasks
    )
    for outcome in outcomes:
        if isinstance(outcome, BAD_INPUT):
            outcomes.throw(outcome)  # Raised inside joblib, it cancels the tasks that are left.
        yield outcome


def _outcome(function: Callable[..., Result], *arguments: Any) -> Result | Exception:
    """Return an error, since of raised ones joblib reports whichever comes soonest."""
    try:
        return function(*arguments)
    except BAD_INPUT as error:
        return error
