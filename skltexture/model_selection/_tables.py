"""Takes each image once through a tree of steps, and keeps what its leaves make of it."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from .._input.images import Picture, as_picture
from .._running.keys import step_key
from .._running.stream import Stream
from .._running.workers import worker_count
from ..decomposition import BIMFSelector
from ._tree import Node

_IMAGES_PER_WORKER = 96  # Between two updates of the bar. Their rows are in memory twice.


def describe(
    images: Stream, leaves: Sequence[Node], *, raises: bool, verbose: Any
) -> dict[Node, np.ndarray]:
    """Return each leaf's ``(n_images, n_features)`` table. Equal tables are the same object.

    Where a step refuses an image, the rows are NaN unless it ``raises``.
    """
    walk = _Walk(leaves, raises)
    images = images.then(walk)
    tables = [np.empty((len(images), width)) for width in walk.widths]
    size = _IMAGES_PER_WORKER * worker_count(images.n_jobs)
    with tqdm(
        desc="describing", total=len(images), unit="image", leave=False, disable=not verbose
    ) as bar:
        for start in range(0, len(images), size):
            rows = np.array(images.take(range(len(images))[start : start + size]).outputs())
            for table, columns in zip(tables, walk.columns, strict=True):
                table[start : start + size] = rows[:, columns]
            bar.update(len(rows))

    alike: dict[Hashable, np.ndarray] = {}
    for index, (leaf, table) in enumerate(zip(leaves, tables, strict=True)):
        earlier = alike.setdefault((leaf.identity, table[0].tobytes()), table)
        if earlier is not table and np.array_equal(earlier, table):
            tables[index] = earlier
    return dict(zip(leaves, tables, strict=True))


def width(leaf: Node) -> int:
    """Return how many features a leaf gives."""
    if leaf.width is None:
        leaf.width = len(leaf.step.get_feature_names_out())
    return leaf.width


class _Branch:
    """A node with only the children that lead to the leaves in hand. It is sent to workers."""

    def __init__(self, node: Node) -> None:
        self.step = node.step
        self.children: list[_Branch] = []
        self.columns = slice(0)
        self.twin = -1  # Leaves with equal steps have the same number.
        self.is_image = type(self.step) is BIMFSelector and list(self.step.modes) == ["image"]


class _Walk:
    """A step of a stream: from one image to the features of all the leaves, in one row."""

    _worth_caching = True

    def __init__(self, leaves: Sequence[Node], raises: bool) -> None:
        self.raises = raises
        self.widths = [width(leaf) for leaf in leaves]
        stops = np.cumsum(self.widths).tolist()
        self.columns = list(map(slice, [0, *stops], stops))
        branches: dict[Node, _Branch] = {}

        def branch(node: Node) -> _Branch:
            if node not in branches:
                branches[node] = _Branch(node)
                if node.parent is None:
                    self.root = branches[node]
                else:
                    branch(node.parent).children.append(branches[node])
            return branches[node]

        twins: dict[Hashable, int] = {}
        for leaf, columns in zip(leaves, self.columns, strict=True):
            branch(leaf).columns = columns
            branch(leaf).twin = twins.setdefault(leaf.identity, len(twins))

    def _apply(self, item: Any) -> np.ndarray:
        row = np.full(self.columns[-1].stop, np.nan)
        self._descend(self.root, as_picture(item), row, {})
        return row

    def _descend(
        self, branch: _Branch, picture: Picture, row: np.ndarray, seen: dict[Any, Any]
    ) -> None:
        known: dict[int, np.ndarray] = {}
        if branch.is_image:  # Decompositions that give the image back exactly share its features.
            if not np.array_equal(seen.get("planes", ()), picture.planes):
                seen.update(planes=picture.planes, known=known)
            known = seen["known"]
        for child in branch.children:
            try:
                if child.children:
                    self._descend(child, as_picture(child.step._apply(picture)), row, seen)
                    continue
                if child.twin not in known:
                    known[child.twin] = child.step._apply(picture)
                row[child.columns] = known[child.twin]
            except ValueError:
                if self.raises:
                    raise

    def _cache_state(self) -> dict[str, Any] | None:
        keys = list(_keys(self.root, ""))
        return None if None in keys else {"leaves": keys, "raises": self.raises}


def _keys(branch: _Branch, upstream: str) -> Iterator[tuple[str, int] | None]:
    """Yield the cache's key and the first column of each leaf, or None if it cannot be keyed."""
    for child in branch.children:
        key = step_key(upstream, child.step)
        if key is None:
            yield None
        elif child.children:
            yield from _keys(child, key)
        else:
            yield key, child.columns.start
