"""Timing against a peer in the same run, and the tables that the benchmarks print."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from threadpoolctl import threadpool_limits


def seconds(job: Callable[[], Any], budget: float = 0.3, clock: Any = time.process_time) -> float:
    """Return the best time of a job that is repeated for ``budget`` seconds, on one BLAS thread.

    The clock counts CPU time, which other programs barely move. The first run may compile, so it
    never stands alone.
    """
    with threadpool_limits(1):
        times: list[float] = []
        while len(times) < 2 or sum(times[1:]) < budget:
            start = clock()
            job()
            times.append(clock() - start)
    return min(times)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a Markdown table, each row as soon as it is known."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
