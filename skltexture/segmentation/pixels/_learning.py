"""From the described tiles of labelled images to a fitted head."""

import functools
import itertools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ._estimator import EstimatorHead
from ._masks import AutoContextHead, with_context
from ._perceptron import Perceptron
from ._phases import PhaseHead, learn_from_strokes
from ._regions import RegionHead
from ._samples import Penalties, Sample, choose_pixels
from ._self_training import CoarseTile, SelfTraining
from ._survey import Survey, are_masks
from ._tiles import DescribedTile

Head = AutoContextHead | PhaseHead | RegionHead | EstimatorHead
# Calls ``function(tiles, marks, argument)`` for some images, which are given by their positions.
Visit = Callable[[Callable[..., Any], list[int], list[Any]], list[Any]]

_PIXELS_PER_CLASS = 4500  # Sampled from all images together.
_COARSE_PIXELS = 2**23  # Of the scribbled images that are kept, at about 25 bytes each.


class _Plan(NamedTuple):
    """How to sample one image."""

    rates: np.ndarray  # The share of each class's pixels.
    room: float  # How many of its pixels may be kept for self-training.
    seed: int


def learn(visit: Visit, surveys: list[Survey], estimator: Any, random: np.random.Generator) -> Head:
    """Fit the head that the labels call for. ``visit`` describes images, or has kept them."""
    counts = np.array([one.counts for one in surveys])
    # The images that hold a class share its pixels equally.
    rates = _PIXELS_PER_CLASS / np.count_nonzero(counts, axis=0) / np.maximum(counts, 1)
    used = np.flatnonzero(counts.any(axis=1)).tolist()
    has_strokes = estimator is None and not are_masks(surveys)
    room = np.zeros(len(surveys))
    if has_strokes:
        chosen = random.permutation(used)
        sizes = np.array([surveys[at].n_pixels for at in chosen])
        room[chosen] = _COARSE_PIXELS - (sizes.cumsum() - sizes)
    plans = [_Plan(rates[at], room[at], int(random.integers(2**31))) for at in used]
    kept: list[CoarseTile] = []

    def draw(first: Perceptron | None) -> tuple[Sample, Penalties]:
        found = visit(functools.partial(_sample_image, first), used, plans)
        samples, penalties, tiles = zip(*itertools.chain(*found), strict=True)
        kept.extend(filter(None, tiles))
        return Sample.join(samples), Penalties.join(penalties)

    if estimator is not None:
        return EstimatorHead.fit(estimator, *draw(None), random)
    if not has_strokes:
        return AutoContextHead.fit(draw, random)
    strokes, penalties = draw(None)
    return learn_from_strokes(SelfTraining(kept, strokes, random), penalties, random)


def _sample_image(
    first: Perceptron | None, tiles: Iterable[DescribedTile], all_marks: np.ndarray, plan: _Plan
) -> list[tuple[Sample, Penalties, CoarseTile | None]]:
    """Sample each tile that has labels, and keep a coarse copy of it while there is room."""
    random = np.random.default_rng(plan.seed + (first is not None))
    room = plan.room

    def sample(tile: DescribedTile) -> tuple[Sample, Penalties, CoarseTile | None] | None:
        nonlocal room
        marks = np.where(tile.counted, all_marks[tile.tile.outer], np.int8(-1))
        if marks.max() < 0:
            return None
        maps = tile.maps if first is None else with_context(first, tile.maps, tile.guide)
        rows, columns, weights = choose_pixels(marks, plan.rates, random)
        pixels = Sample(maps.at(rows, columns), marks[rows, columns].astype(int), weights)
        coarse = CoarseTile.of(tile, marks) if room > 0 else None
        room -= marks.size
        return pixels, Penalties.of(maps, rows, columns), coarse

    return list(filter(None, map(sample, tiles)))  # A loop would hold two tiles at once.
