"""Fitting to good images, each of which is scored by a model that left it out."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from .._input.images import Picture
from .._operators.tiling import spread
from .._running.stream import Stream
from ._cues import CELLS_LEARNT, Evidence, fit_models, gather_evidence, sample_tables
from ._features import central_part
from ._frames import Signature, altered_pictures, fit_frames, frame_distances, frame_limits
from ._scales import fit_scales, fuse, measure_peaks
from ._views import Sources, Table, View, views_of

_N_FOLDS = 8
_TILES_PER_IMAGE = 4
_BYTES_KEPT = 2**28  # Of features. Past this, each pass describes the images anew.


class _Sample(NamedTuple):
    """What the first pass takes from an image."""

    tables: list[list[Table]]  # For each of a few tiles.
    signatures: list[Signature]
    n_cells: int
    views: list[View] | None


class _Peaks(NamedTuple):
    """What the second pass takes from an image, with the models that left it out."""

    peaks: np.ndarray
    spreads: np.ndarray
    settings: np.ndarray
    network: float
    distances: np.ndarray
    evidence: list[tuple[View, Evidence]] | None


def learn(images: Stream, sources: Sources) -> tuple[dict[str, Any], np.ndarray, np.ndarray]:
    """Return a model, and each image's held-out peak and excess over the limits of a frame."""
    count = len(images)
    samples = images.map(functools.partial(_sample, sources, count))
    changes = images.take([0]).map(functools.partial(_harmless_changes, sources))[0]
    folds = [range(first, count, _N_FOLDS) for first in range(min(count, _N_FOLDS))]
    models = [_fit([samples[at] for at in range(count) if at not in one], changes) for one in folds]

    def anew(index: int, function: Callable[[Iterable[View]], Any]) -> Any:
        return images.take([index]).map(functools.partial(_on_views, sources, function))[0]

    found = []
    for index, sample in enumerate(samples):
        measure = functools.partial(_measure, models[index % _N_FOLDS], sample.views is not None)
        found.append(anew(index, measure) if sample.views is None else measure(sample.views))

    peaks = []
    for index, one in enumerate(found):
        scales = _fit_scales(found[:index] + found[index + 1 :])
        if one.evidence is None:
            peaks.append(anew(index, functools.partial(_peak, models[index % _N_FOLDS], scales)))
        else:
            peaks.append(max(fuse(view, cues, scales).max() for view, cues in one.evidence))

    distances = np.array([one.distances for one in found])
    model = _fit(samples, changes) | {
        "scales": _fit_scales(found),
        "limits": frame_limits(distances),
        "n_cells": max(sample.n_cells for sample in samples),
    }
    return model, np.array(peaks, float), (distances / model["limits"]).max(axis=1)


def _on_views(sources: Sources, function: Callable[..., Any], picture: Picture) -> Any:
    return function(views_of(picture, sources))


def _sample(sources: Sources, n_images: int, picture: Picture) -> _Sample:
    # Each plane has about 20 bytes of features for every pixel.
    is_kept = 20 * picture.planes.size * n_images < _BYTES_KEPT
    views = []
    taken = []
    n_cells = 0
    for view in views_of(picture, sources):
        taken.append((sample_tables(view, 2 * CELLS_LEARNT // n_images), view.signature))
        n_cells += int(view.has_data[view.inner].sum())
        views += [view] if is_kept else []
    tables, signatures = zip(
        *(taken[at] for at in spread(len(taken), _TILES_PER_IMAGE)), strict=True
    )
    return _Sample(list(tables), list(signatures), n_cells, views if is_kept else None)


def _harmless_changes(sources: Sources, picture: Picture) -> np.ndarray:
    part = central_part(picture, 192)
    first, *others = (
        next(views_of(one, {"own": sources["own"]})).signature.texture
        for one in (part, *altered_pictures(part))
    )
    return np.array(others) - first


def _fit(samples: list[_Sample], changes: np.ndarray) -> dict[str, Any]:
    return {
        "cells": fit_models([tables for sample in samples for tables in sample.tables]),
        "frames": fit_frames([one for sample in samples for one in sample.signatures], changes),
    }


def _measure(model: dict[str, Any], keep: bool, views: Iterable[View]) -> _Peaks:
    kept = []
    found = []
    for view in views:
        evidence = gather_evidence(view, model["cells"])
        distances = frame_distances(view.signature, model["frames"])
        network = 0 if evidence.network is None else evidence.network.max()
        found.append((measure_peaks(view, evidence), evidence.spreads, network, distances))
        kept += [(view, evidence)] if keep else []
    peaks, spreads, network, distances = (np.array(column) for column in zip(*found, strict=True))
    return _Peaks(
        peaks.max(axis=0),
        np.median(spreads, axis=0),
        evidence.settings,
        network.max(),
        distances.max(axis=0),
        kept if keep else None,
    )


def _fit_scales(found: list[_Peaks]) -> dict[str, Any]:
    peaks = np.array([one.peaks for one in found])
    scales = fit_scales(peaks, np.array([one.spreads for one in found]), found[0].settings)
    return scales | {"network": np.float32(np.median([one.network for one in found]) + 1e-4)}


def _peak(model: dict[str, Any], scales: dict[str, np.ndarray], views: Iterable[View]) -> float:
    return max(fuse(view, gather_evidence(view, model["cells"]), scales).max() for view in views)
