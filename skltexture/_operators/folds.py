"""Holding rows out, so that a fit can be scored on its own training data."""

from collections.abc import Iterator

import numpy as np


def assign_folds(classes: np.ndarray, groups: np.ndarray, n_folds: int) -> np.ndarray:
    """Deal each class's groups into folds in turn. A class's only group gets -1: never held out.

    Both arguments count from 0. A group with several classes goes by its first row's.
    """
    _, first_rows, group = np.unique(groups, return_index=True, return_inverse=True)
    group_classes = classes[first_rows]
    order = np.lexsort((first_rows, group_classes))
    folds = np.empty(len(order), np.intp)
    folds[order] = np.arange(len(order)) % n_folds
    pairs = np.unique(np.column_stack([classes, group]), axis=0)
    is_alone = np.bincount(pairs[:, 0])[pairs[:, 0]] == 1
    folds[pairs[is_alone, 1]] = -1
    return folds[group]


def held_out(folds: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the number of each fold that is held out, and which rows are in it."""
    for fold in np.unique(folds[folds >= 0]).tolist():
        yield fold, folds == fold
