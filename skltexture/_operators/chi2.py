"""The chi-square distance between histograms, and an exact search for the nearest ones."""

from typing import Any

import numpy as np

from .jit import inline, kernel, summing_kernel

_TINY = float(np.finfo(float).tiny)
LARGEST = 1e150  # A larger bin could not be squared.
_ROUGH_TINY, _ROUGH_LARGEST = np.float32(1e-12), 1e12  # Their cubes fit in float32.
_BLOCK_VALUES = 2**15  # Rows are compared in blocks that stay in the cache.


def square_roots(histograms: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """Return float32 square roots of ``histograms / scale``, and the sum of each scaled row."""
    n_rows, n_features = histograms.shape
    padded = -(-n_features // 32) * 32  # Whole vectors. The zeros add nothing to a distance.
    roots = np.zeros((n_rows, padded), np.float32)
    totals = np.empty(n_rows)
    _square_roots(histograms, 1 / scale, roots, totals)
    return roots, totals


def nearest(
    queries: np.ndarray,
    rows: np.ndarray,
    roots: np.ndarray,
    totals: np.ndarray,
    scale: float,
    n_neighbors: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distances and indices of each query's nearest rows, the earlier first on a tie.

    Chi-square is at least sum((sqrt a - sqrt b) ** 2). One matrix product gives that bound for
    every pair. The rows that it leaves are measured in float32, and the few that could still
    matter, exactly.
    """
    query_roots, query_totals = square_roots(queries, scale)
    with np.errstate(over="ignore", invalid="ignore"):  # Such a product just prunes nothing.
        products = query_roots @ roots.T
    distances = np.full((len(queries), n_neighbors), np.inf)
    indices = np.full((len(queries), n_neighbors), len(rows))
    _search(
        (queries, query_roots, query_totals),
        (rows, roots, totals),
        products,
        scale,
        distances,
        indices,
    )
    return distances, indices


def vote(classes: np.ndarray, distances: np.ndarray | None, n_classes: int) -> np.ndarray:
    """Return each class's share of the votes, given the ``(n_queries, k)`` neighbours' classes.

    With ``distances``, nearest first, a vote is in inverse proportion to its distance.
    """
    votes = np.ones(classes.shape)
    if distances is not None:  # Exact matches, if there are any, share the whole vote.
        np.divide(distances[:, :1], distances, out=votes, where=distances > distances[:, :1])
    cells = classes + n_classes * np.arange(len(classes))[:, None]
    shares = np.bincount(cells.ravel(), votes.ravel(), len(classes) * n_classes)
    shares = shares.reshape(-1, n_classes)
    return shares / shares.sum(axis=1, keepdims=True)


@summing_kernel
def _distance(first: np.ndarray, second: np.ndarray) -> float:
    """Equation 13 of Pan and Tang."""
    total = 0.0
    for index in range(len(first)):
        gap = first[index] - second[index]
        total += gap * gap / max(first[index] + second[index], _TINY)
    return total


@summing_kernel
def _rough_quotients(squares: np.ndarray, bins: np.ndarray, roots: np.ndarray, row: Any) -> Any:
    """Return sum(a ** 2 / (a + b)) for a query's bins a. Two share each division, the slow part."""
    total = np.float32(0)
    half = np.uint64(len(bins) // 2)
    for low in range(half):
        high = low + half
        first = bins[low] + roots[row, low] * roots[row, low]
        second = bins[high] + roots[row, high] * roots[row, high]
        total += (squares[low] * second + squares[high] * first) / (first * second)
    return total


@kernel
def all_distances(X: np.ndarray, Y: np.ndarray, is_symmetric: bool, out: np.ndarray) -> None:
    """Write the distance of every row of X to every row of Y."""
    block = max(_BLOCK_VALUES // Y.shape[1], 1)
    for start in range(0, len(Y), block):
        for row in range(start if is_symmetric else 0, len(X)):
            for column in range(start, min(start + block, len(Y))):
                out[row, column] = _distance(X[row], Y[column])
                if is_symmetric:
                    out[column, row] = out[row, column]


@summing_kernel
def _square_roots(table: np.ndarray, factor: float, roots: np.ndarray, totals: np.ndarray) -> None:
    for row in range(len(table)):
        total = 0.0
        for column in range(table.shape[1]):
            roots[row, column] = np.sqrt(np.float32(table[row, column] * factor))
            total += table[row, column] * factor
        totals[row] = total


@inline
def _roughly_least(values: np.ndarray) -> int:
    """Return the index of about the least value. Unlike argmin, an integer minimum vectorises."""
    least = 2**63 - 1
    bits = values.view(np.int64)
    for index in range(len(bits)):
        least = min(least, bits[index] >> 32 << 32 | index)
    return least & (2**32 - 1)


@kernel
def _search(
    query_forms: tuple[np.ndarray, np.ndarray, np.ndarray],
    row_forms: tuple[np.ndarray, np.ndarray, np.ndarray],
    products: np.ndarray,
    scale: float,
    distances: np.ndarray,
    indices: np.ndarray,
) -> None:
    queries, query_roots, query_totals = query_forms
    rows, roots, totals = row_forms
    rounding = (rows.shape[1] + 64) * 2.0**-23  # The worst that float32 does to a sum of bins.
    errors = np.empty(len(rows))
    bounds = np.empty(len(rows))
    squares = np.empty(roots.shape[1], np.float32)
    bins = np.empty(roots.shape[1], np.float32)
    for query in range(len(queries)):
        best = distances[query]
        best_rows = indices[query]
        for row in range(len(rows)):
            total = query_totals[query] + totals[row]
            errors[row] = total * rounding + _ROUGH_TINY if total < _ROUGH_LARGEST else np.inf
            bounds[row] = (total - 2 * products[query, row] - errors[row]) * scale
        for index in range(len(bins)):
            value = query_roots[query, index] ** 2
            squares[index] = value * value
            bins[index] = value + _ROUGH_TINY
        likeliest = _roughly_least(bounds)
        limit = np.inf
        for turn in range(-1, len(rows)):
            row = likeliest if turn < 0 else turn
            if bounds[np.uint64(row)] > limit or turn == likeliest:
                continue
            # (a - b) ** 2 / (a + b) = b - 3 a + 4 a ** 2 / (a + b)
            rough = 4 * _rough_quotients(squares, bins, roots, np.uint64(row))
            if (rough + totals[row] - 3 * query_totals[query] - errors[row]) * scale > limit:
                continue
            distance = _distance(queries[query], rows[row])
            place = len(best)
            while place and (distance, row) < (best[place - 1], best_rows[place - 1]):
                place -= 1
                if place + 1 < len(best):
                    best[place + 1] = best[place]
                    best_rows[place + 1] = best_rows[place]
                best[place] = distance
                best_rows[place] = row
            limit = best[-1]
