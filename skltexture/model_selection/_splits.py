"""Splits for searching with few labelled images."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d

from .._checks import check_integer, check_present
from .._stored import Stored


class FewShotSplit(Stored, BaseCrossValidator):
    """Train on a few random images of each class, and test on all the others.

    Parameters
    ----------
    n_train : int, default=1
        Training images per class or, if `split` is given ``groups``, whole groups per class.
        A group is never on both sides, even if it holds several classes. Only where such groups
        overlap unevenly may a class get more than ``n_train`` of them.
    n_splits : int, default=100
        How many splits to draw.
    random_state : int, RandomState or None, default=None
        Pass an integer to get the same splits from every call.

    Examples
    --------
    >>> from skltexture import FewShotSplit
    >>> labels = list("aaaabbbb")
    >>> train, test = next(FewShotSplit(1, random_state=0).split(labels, labels))
    >>> len(train), len(test)
    (2, 6)
    """

    __metadata_request__split = {"groups": True}

    def __init__(self, n_train: int = 1, *, n_splits: int = 100, random_state: Any = None) -> None:
        self.n_train = n_train
        self.n_splits = n_splits
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits."""
        return check_integer("n_splits", self.n_splits, 1)

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the indices of each split's training and test images."""
        n_train = check_integer("n_train", self.n_train, 1)
        if y is None:
            raise ValueError("FewShotSplit draws images per class. Pass their labels as y.")
        check_consistent_length(X, y, groups)
        check_present("y", y)
        check_present("groups", groups)
        names, classes = np.unique(column_or_1d(y), return_inverse=True)
        units = np.arange(len(classes))
        if groups is not None:
            units = np.unique(column_or_1d(groups), return_inverse=True)[1]
        member_units, member_classes = np.unique([units, classes], axis=1)
        sizes = np.bincount(member_classes)
        if sizes.min() <= n_train:
            raise ValueError(
                f"Class {names.tolist()[sizes.argmin()]!r} has {sizes.min()} "
                f"{'images' if groups is None else 'groups'}, so n_train={n_train} leaves none to "
                "test on. Lower n_train, or add more."
            )
        classes_of = np.split(member_classes, np.flatnonzero(np.diff(member_units)) + 1)
        held = [unit.tolist() for unit in classes_of]
        random = check_random_state(self.random_state)
        for _ in range(self.get_n_splits()):
            order = random.permutation(len(held)).tolist()
            is_train = _draw(order, held, [n_train] * len(names))[units]
            yield np.flatnonzero(is_train), np.flatnonzero(~is_train)


def _draw(order: list[int], classes_of: list[list[int]], wanted: list[int]) -> np.ndarray:
    """Take units in order until every class has enough, preferring those that overfill none."""
    is_taken = np.zeros(len(order), bool)
    for enough_want_it in all, any:
        for unit in order:
            if not is_taken[unit] and enough_want_it(wanted[c] > 0 for c in classes_of[unit]):
                is_taken[unit] = True
                for label in classes_of[unit]:
                    wanted[label] -= 1
                if max(wanted) <= 0:
                    return is_taken
    return is_taken
