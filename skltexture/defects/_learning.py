"""Fitting to good images, each of which is scored by a model that left it out."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._input.images import Picture
from .._operators.folds import assign_folds, held_out
from .._operators.gaussians import Prototypes
from .._operators.sampling import spread
from .._operators.tiling import central_part
from .._running.cache import Store
from .._running.stream import Stream
from .._stored import record
from ._cues import CELLS_LEARNT, Evidence, fit_cells, gather_evidence, sample_tables
from ._frames import Frames, Signature, altered_pictures
from ._scales import Peaks, Scales
from ._sources import Sources
from ._views import Table, View, views_of

Describe = Callable[[Picture], Iterator[View]]

_N_FOLDS = 8
_TILES_PER_IMAGE = 4
_BYTES_KEPT = 2**28  # Of features. Past this, each pass describes the images anew.


@record
class GoodParts(NamedTuple):
    """All that is learnt from good images."""

    cells: list[Prototypes]  # For each of a view's tables.
    frames: Frames
    scales: Scales
    limits: np.ndarray  # The distances past which a frame is plainly wrong.
    n_cells: int  # Of the largest image.
    growth: float = 0  # The power of the area by which the peaks of a larger one grow.


class _Sample(NamedTuple):
    """What is learnt from in one image: a few of its tiles."""

    tables: list[list[Table]]
    signatures: list[Signature]
    n_cells: int
    views: list[View]  # All of them, if there is room.


def learn(
    images: Stream, copies: np.ndarray, describe: Describe, sources: Sources
) -> tuple[GoodParts, np.ndarray, np.ndarray]:
    """Return a model, and each image's held-out peak and excess over the limits of a frame.

    Images that share a number in ``copies`` are held out together.
    """
    count = len(images)
    samples = images.map(functools.partial(_sample, describe, count))
    changes = images.take([0]).map(functools.partial(_harmless_changes, sources, images.store))[0]

    def fit(is_used: Iterable[bool]) -> tuple[list[Prototypes], Frames]:
        used = list(itertools.compress(samples, is_used))
        cells = fit_cells([tables for sample in used for tables in sample.tables])
        return cells, Frames.fit([one for sample in used for one in sample.signatures], changes)

    folds = assign_folds(np.zeros(count, int), copies, _N_FOLDS)
    models = {fold: fit(~is_held) for fold, is_held in held_out(folds)}
    kept = [
        list(_evidence(models[fold], one.views)) for one, fold in zip(samples, folds, strict=True)
    ]

    def on_held_out(index: int, function: Callable[..., Any], argument: Any) -> Any:
        """Call a function on an image's views and their evidence, by the model that left it out."""
        if kept[index]:
            return function(kept[index], argument)
        anew = functools.partial(_describe_anew, describe, models[folds[index]], function, argument)
        return images.take([index]).map(anew)[0]

    measured = [on_held_out(at, _measure, models[folds[at]][1]) for at in range(count)]
    peaks = [one for one, _ in measured]
    others = (list(itertools.compress(peaks, copies != own)) for own in copies)
    scores = [on_held_out(at, _highest, Scales.fit(some)) for at, some in enumerate(others)]
    distances = np.array([one for _, one in measured])
    limits = np.maximum(3 * np.median(distances, axis=0), 1)
    n_cells = max(sample.n_cells for sample in samples)
    model = GoodParts(*fit([True] * count), Scales.fit(peaks), limits, n_cells)
    return model, np.array(scores, float), (distances / limits).max(axis=1)


def _sample(describe: Describe, n_images: int, picture: Picture) -> _Sample:
    # Each plane has about 20 bytes of features for every pixel.
    is_kept = 20 * picture.planes.size * n_images < _BYTES_KEPT
    views = []
    taken = []
    n_cells = 0
    for view in describe(picture):
        taken.append((sample_tables(view, 2 * CELLS_LEARNT // n_images), view.signature))
        n_cells += int(view.has_data[view.inner].sum())
        views += [view] if is_kept else []
    taken = [taken[at] for at in spread(len(taken), _TILES_PER_IMAGE)]
    return _Sample([tables for tables, _ in taken], [one for _, one in taken], n_cells, views)


def _harmless_changes(sources: Sources, store: Store | None, picture: Picture) -> np.ndarray:
    part = central_part(picture, 192)
    parts = part, *altered_pictures(part)
    views = (next(views_of(one, Sources(sources.own), store)) for one in parts)
    first, *others = (view.signature.texture for view in views)
    return np.array(others) - first


def _evidence(model: tuple[Any, Frames], views: Iterable[View]) -> Iterator[tuple[View, Evidence]]:
    return ((view, gather_evidence(view, model[0])) for view in views)


def _describe_anew(
    describe: Describe, model: Any, function: Any, argument: Any, picture: Picture
) -> Any:
    return function(_evidence(model, describe(picture)), argument)


def _measure(pairs: Iterable[tuple[View, Evidence]], frames: Frames) -> tuple[Peaks, np.ndarray]:
    found = [(Peaks.of(view, cues), frames.distances(view.signature)) for view, cues in pairs]
    return Peaks.join([peaks for peaks, _ in found]), np.max([one for _, one in found], axis=0)


def _highest(pairs: Iterable[tuple[View, Evidence]], scales: Scales) -> float:
    return max(scales.fuse(view, evidence).max() for view, evidence in pairs)
