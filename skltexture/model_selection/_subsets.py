"""Nearest neighbours under many sets of histograms at once.

Chi-square adds up over histograms. So each histogram's distances are computed once, for a block of
queries, and a set's distances are their sum. That is done in float32. Wherever rounding could
change a vote, the query goes to ChiSquareNN's own search, so that even ties fall as they do there.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from joblib import cpu_count, parallel_config

from .._operators.chi2 import nearest, square_roots
from .._operators.jit import fix_width, fused_kernel, inline, kernel
from .._running.workers import in_order, worker_count
from ._holdout import Split

BLOCK = 64  # Queries at a time. They fill the vector lanes, so no distance needs a sum across one.
_ROUNDING = 2.0**-24  # What one float32 operation can change, as a share of its result.
_DOUBT = -1


class Subset(NamedTuple):
    """One candidate: the positions of its tables, and its ChiSquareNN's parameters."""

    tables: list[int]
    n_neighbors: int
    is_weighted: bool
    n_bands: int


class Neighbors(NamedTuple):
    """The neighbours of one split's test images, as arrays ``(n_subsets, n_test, most wanted)``."""

    classes: np.ndarray
    distances: np.ndarray | None  # Filled in for the weighted subsets, if there are any.


def side_by_side(parts: Sequence[np.ndarray], n_bands: int) -> np.ndarray:
    """Join tables as a descriptor would: band by band, and within a band in the order given."""
    bands = [part.reshape(len(part), n_bands, -1) for part in parts]
    return np.concatenate(bands, axis=2).reshape(len(parts[0]), -1)


class SubsetSearch:
    """Finds the classes of the nearest training images, for every subset in every split."""

    def __init__(
        self, tables: Sequence[np.ndarray], subsets: Sequence[Subset], classes: np.ndarray
    ) -> None:
        self.tables = tables
        self.subsets = subsets
        self.classes = classes.astype(np.int32)
        self.scale = max(1e-300, *(float(table.max()) for table in tables))
        self.members = np.concatenate([subset.tables for subset in subsets]).astype(np.uint32)
        sizes = [len(subset.tables) for subset in subsets]
        self.starts = np.cumsum([0, *sizes])
        self.counts = np.array([subset.n_neighbors for subset in subsets])
        self.is_weighted = np.array([subset.is_weighted for subset in subsets])

        # A distance d is off by less than slope * d + floor, and so a gap between two by twice
        # that. Each addition rounds d. Rounding the bins moves it by at most 4 roundings of
        # sqrt(d * total), which is below 32 of d and one of the row's total.
        widths = np.array([table.shape[1] for table in tables])
        totals = np.array([table.sum(axis=1).max() for table in tables]) / self.scale
        longest = np.maximum.reduceat(widths[self.members], self.starts[:-1])
        self.slopes = 2 * _ROUNDING * (longest + sizes + 48)
        self.floors = 2 * _ROUNDING * np.add.reduceat(totals[self.members], self.starts[:-1])
        self.floors += 1e-12  # Squares of tiny bins underflow.

    def run(
        self,
        splits: Sequence[Split],
        n_jobs: int | None,
        advance: Callable[[float], Any],
        work: float = 1,
    ) -> list[Neighbors]:
        """Search all splits. ``advance`` is told of each part of ``work`` as it is done."""
        found = []
        for _, test in splits:
            shape = len(self.subsets), len(test), self.counts.max()
            distances = np.zeros(shape) if self.is_weighted.any() else None
            found.append(Neighbors(np.zeros(shape, np.int32), distances))
        tasks = [(queries, splits, found) for queries in _blocks(splits)]
        # The tables are too large to send to other processes for each block.
        n_threads = min(worker_count(n_jobs), cpu_count())
        with parallel_config("threading"), in_order(self._search, tasks, n_threads) as finished:
            for _ in finished:
                advance(work / len(tasks))
        return found

    def _search(self, queries: np.ndarray, splits: Sequence[Split], found: list[Neighbors]) -> None:
        lanes = np.full(len(self.classes), -1)
        lanes[queries] = range(len(queries))
        places = [np.flatnonzero(lanes[test] >= 0) for _, test in splits]
        involved = [index for index, where in enumerate(places) if len(where)]
        is_needed = np.zeros(len(self.classes), bool)
        for index in involved:
            is_needed[splits[index][0]] = True
        rows = np.flatnonzero(is_needed)

        distances = np.empty((len(self.tables), len(queries), len(self.classes)), np.float32)
        for table, out in zip(self.tables, distances, strict=True):
            _rough_distances(table, 1 / self.scale, queries, rows, out)

        for index in involved:
            train, test = splits[index]
            where = places[index]
            classes = np.zeros((len(self.subsets), len(where), self.counts.max()), np.int32)
            limits = np.empty(classes.shape[:2], np.float32)
            _nearest_classes(
                distances,
                lanes[test[where]],
                train,
                self.classes[train],
                (self.members, self.starts, self.counts, self.slopes, self.floors),
                classes,
                limits,
            )
            found[index].classes[:, where] = classes
            is_doubtful = (classes[:, :, 0] == _DOUBT) | self.is_weighted[:, None]
            for number in np.flatnonzero(is_doubtful.any(axis=1)).tolist():
                unsure = where[is_doubtful[number]]
                tables = self.subsets[number].tables
                sums = distances[np.ix_(tables, lanes[test[unsure]])][:, :, train].sum(axis=0)
                is_close = sums <= limits[number, is_doubtful[number], None]
                self._settle(number, unsure, test, train[is_close.any(axis=0)], found[index])

    def _settle(
        self, number: int, places: np.ndarray, test: np.ndarray, rows: np.ndarray, found: Neighbors
    ) -> None:
        """Search exactly, among the training rows that are close to some test images."""
        tables, count, _, n_bands = self.subsets[number]
        queries, close = (
            side_by_side([self.tables[index][chosen] for index in tables], n_bands)
            for chosen in (test[places], rows)
        )
        roots = square_roots(close, self.scale)
        distances, indices = nearest(queries, close, *roots, self.scale, count)
        found.classes[number, places, :count] = self.classes[rows[indices]]
        if found.distances is not None:
            found.distances[number, places, :count] = distances


def _blocks(splits: Sequence[Split]) -> Iterator[np.ndarray]:
    """Yield the test images in blocks. Those of one split come together, and need the same rows."""
    tested = np.concatenate([test for _, test in splits])
    queries = tested[np.sort(np.unique(tested, return_index=True)[1])]
    for start in range(0, len(queries), BLOCK):
        yield queries[start : start + BLOCK]


@fused_kernel
def _rough_distances(
    table: np.ndarray, factor: float, queries: np.ndarray, rows: np.ndarray, out: np.ndarray
) -> None:
    """Write ``out[lane, row]``, the distance from each query to each row, times ``factor``."""
    bins = np.zeros((table.shape[1], BLOCK), np.float32)
    fix_width(bins, BLOCK)
    for lane in range(len(queries)):
        for column in range(len(bins)):
            bins[column, lane] = table[queries[lane], column] * factor
    sums = np.empty(BLOCK, np.float32)
    for row in rows:
        sums.fill(0)
        for column in range(len(bins)):
            value = np.float32(table[row, column] * factor)
            raised = value + np.float32(1e-30)  # So that 0 / 0 is 0.
            for lane in range(BLOCK):
                gap = bins[column, lane] - value
                sums[lane] += gap * gap / (bins[column, lane] + raised)
        for lane in range(len(queries)):
            out[lane, row] = sums[lane]


@inline
def _least(values: np.ndarray) -> int:
    """Return the index of the least of some float32 that are not negative, given as integers."""
    least: Any = 2**63 - 1
    for index in range(len(values)):
        least = min(least, np.int64(values[index]) << 32 | index)
    return least & (2**32 - 1)


@kernel
def _nearest_classes(
    distances: np.ndarray,
    lanes: np.ndarray,
    train: np.ndarray,
    train_classes: np.ndarray,
    subsets: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    classes: np.ndarray,
    limits: np.ndarray,
) -> None:
    """Write the neighbours' classes, or _DOUBT, and a distance that no true neighbour is past."""
    members, starts, counts, slopes, floors = subsets
    parts = np.empty((len(distances), len(train)), np.float32)
    sums = np.empty(len(train), np.float32)
    bits = sums.view(np.int32)
    least = np.empty(classes.shape[2], np.float32)
    for query in range(len(lanes)):
        for table in range(len(parts)):
            for row in range(len(train)):
                parts[table, row] = distances[table, lanes[query], np.uint64(train[row])]
        for subset in range(len(counts)):
            sums.fill(0)
            for member in range(starts[subset], starts[subset + 1]):
                table = members[member]
                for row in range(len(sums)):
                    sums[row] += parts[table, row]
            last = counts[subset] - 1
            for rank in range(last + 1):
                row = _least(bits)
                classes[subset, query, rank] = train_classes[row]
                least[rank] = sums[row]
                sums[row] = np.inf

            # Rows this close to the last neighbour may trade places. If they are all of one
            # class, or none is left out, that changes no vote.
            slack = least[last] * slopes[subset] + floors[subset]
            limit = np.float32(least[last] + slack)
            limits[subset, query] = limit + slack
            label = classes[subset, query, last]
            is_crowded = is_mixed = False
            for row in range(len(sums)):
                is_crowded |= sums[row] <= limit
                is_mixed |= (sums[row] <= limit) & (train_classes[row] != label)
            for rank in range(last):
                is_close = least[rank] >= least[last] - slack
                is_mixed |= is_close & (classes[subset, query, rank] != label)
            if is_crowded & is_mixed:
                classes[subset, query, 0] = _DOUBT
