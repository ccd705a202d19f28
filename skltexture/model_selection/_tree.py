"""The image steps of all candidates as one tree, so that what they share is computed once.

The root is the images. A leaf is a descriptor, where possible of one plane at one (P, R), and a
candidate's features are those of some leaves side by side.
"""

import contextlib
import copy
import dataclasses
from collections.abc import Hashable
from typing import Any

import numpy as np
from sklearn.base import clone

from .._base import ImageTransformer
from .._input.images import Picture
from .._running.stream import Stream
from ..decomposition import BIMFSelector
from ..descriptors import (
    CLBPHistogram,
    DominantLBPHistogram,
    GaborLBPHistogram,
    LBPFourierHistogram,
    LBPVHistogram,
    MonogenicLBPHistogram,
    VarianceLBPHistogram,
)
from ._candidates import step_identity

# These describe each (P, R) on its own. A subclass need not, so the type must be the very same.
_BY_RING = (
    CLBPHistogram,
    DominantLBPHistogram,
    LBPFourierHistogram,
    LBPVHistogram,
    VarianceLBPHistogram,
)
# These describe each plane on its own, but a (P, R) depends on the others in its list.
_BY_PLANE = GaborLBPHistogram, MonogenicLBPHistogram

_MAX_HELD_BYTES = 512 * 2**20


@dataclasses.dataclass(eq=False)
class Node:
    """A fitted step on the output of its parent."""

    step: Any = None
    parent: "Node | None" = None
    identity: Hashable = None
    width: int | None = None  # Of a leaf, once it has been asked for.
    children: dict[Hashable, "Node"] = dataclasses.field(default_factory=dict)


class Tree:
    """Fits steps as they are asked for. One that learns sees only a fold's training images."""

    def __init__(self, images: Stream, y: Any, trains: list[np.ndarray]) -> None:
        self.root = Node()
        self._images = images
        self._y = np.asarray(y)
        self._trains = trains
        self._held: tuple[Node, Stream] = self.root, images
        self._identities: dict[int, tuple[Any, Hashable]] = {}
        self._fitted: dict[Hashable, Node | ValueError] = {}
        self._pieces: dict[Hashable, Node] = {}

    def grow(self, parent: Node, step: ImageTransformer, fold: int) -> Node:
        """Return the node of a step as it is fitted in a fold. Folds that agree share theirs."""
        if id(step) not in self._identities:
            self._identities[id(step)] = step, step_identity(step)  # Held, so that its id is too.
        slot = parent, self._identities[id(step)][1], fold if learns(step) else None
        if slot not in self._fitted:
            try:
                self._fitted[slot] = self._fit(parent, step, self._trains[fold])
            except ValueError as error:
                self._fitted[slot] = error
        if isinstance(outcome := self._fitted[slot], ValueError):
            raise outcome.with_traceback(None)
        return outcome

    def leaves(self, node: Node, descriptor: Any, changes: dict[str, Any], fold: int) -> list[Node]:
        """Return the leaves whose features are those of a descriptor, after some changes to it."""
        changed = copy.copy(descriptor)
        vars(changed).update(changes)
        if type(descriptor) not in _BY_RING + _BY_PLANE:
            return [self.grow(node, changed, fold)]
        changed._check_params()
        leaves = []
        for index in range(self._n_planes(node)):
            rings = tuple(changed._neighborhoods_of(index))
            groups = [(ring,) for ring in rings] if type(descriptor) in _BY_RING else [rings]
            for group in filter(None, groups):
                slot = node, id(descriptor), index, group, fold
                if slot not in self._pieces:
                    piece = clone(descriptor).set_params(neighborhoods=group)
                    self._pieces[slot] = self.grow(self._plane(node, index, fold), piece, fold)
                leaves.append(self._pieces[slot])
        return leaves or [self.grow(node, changed, fold)]  # It has its own words for no leaf.

    def stream(self, node: Node) -> Stream:
        """Return the images with the steps up to a node still to be applied."""
        if node is self._held[0]:
            return self._held[1]
        return self._images if node.parent is None else node.step._queue(self.stream(node.parent))

    def _fit(self, parent: Node, step: ImageTransformer, train: np.ndarray) -> Node:
        if step._learns:
            self._hold(parent)
        fitted = clone(step).fit(self.stream(parent).take(train), self._y[train])
        identity = step_identity(fitted)
        return parent.children.setdefault(identity, Node(fitted, parent, identity))

    def _hold(self, node: Node) -> None:
        """Keep the last costly output in memory if it fits, since every fold will read it."""
        while node.parent is not None and not node.step._worth_caching:
            node = node.parent
        if node.parent is None or node is self._held[0]:
            return
        images = self.stream(node)
        outputs: list[np.ndarray] = []
        with contextlib.suppress(ValueError):  # A bad image fails the folds that it is in.
            while len(outputs) < len(images):
                part = images.take(range(len(images))[len(outputs) : 2 * len(outputs) + 1])
                outputs += part.outputs()
                size = sum(output.nbytes for output in outputs) * len(images) / len(outputs)
                if size > _MAX_HELD_BYTES:
                    return
            self._held = node, images.but(items=outputs, steps=(), store=None)

    def _n_planes(self, node: Node) -> int:
        slot = node, "planes"
        if slot not in self._pieces:
            self._pieces[slot] = self.grow(node, _Plane(0), 0)
        return self._pieces[slot].step.n_planes_in_

    def _plane(self, node: Node, index: int, fold: int) -> Node:
        """Return one plane of a node. A mode is one node, whichever others are selected."""
        if type(node.step) is BIMFSelector and node.parent is not None:
            return self.grow(node.parent, BIMFSelector([node.step.modes[index]]), fold)
        return self.grow(node, _Plane(index), fold)


def learns(step: ImageTransformer) -> bool:
    """Say whether a fit takes anything from the images, if only their units."""
    return bool(step._learns) or type(step)._learn is not ImageTransformer._learn


class _Plane(ImageTransformer):
    """Keep one plane of a stack."""

    _worth_caching = False

    def __init__(self, index: int) -> None:
        self.index = index

    def _transform_picture(self, picture: Picture) -> np.ndarray:
        return picture.planes[self.index]

    def _names_out(self, planes: list[str]) -> list[str]:
        return [planes[self.index]]
