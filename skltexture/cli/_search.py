"""The search behind ``evaluate``, over the settings of Pan and Tang's Pipeline.

It ranks candidates as GridSearchCV would. But no image step learns, so each image's histograms
are computed once, and a candidate is a choice of columns from them.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import ParameterGrid
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from .._input.images import Picture
from .._running.stream import Stream
from .._running.workers import in_order
from ..classification import ChiSquareNN
from ..decomposition import BEMDDecomposer
from ..descriptors import VarianceLBPHistogram
from ..model_selection import combination_grid
from ._splits import Split

Parameters = dict[str, Any]

SADDLE_RADII = (1, 2, 3, 4, 5)
_MODES = (0, 1)
_NEIGHBORHOODS = ((8, 1), (16, 2))


class Candidate(NamedTuple):
    """Parameters for ``make_vsbemd_lbp().set_params``, and their balanced accuracy."""

    score: float
    decomposition: Parameters
    combination: Parameters
    options: Parameters

    @property
    def parameters(self) -> Parameters:
        """All three kinds together."""
        return self.decomposition | self.combination | self.options

    @property
    def rings(self) -> dict[int, tuple[tuple[int, float], ...]]:
        """The (P, R) of each mode that is used."""
        modes, groups = self.combination["select__modes"], self.combination["lbp__neighborhoods"]
        return {mode: group for mode, group in zip(modes, groups, strict=True) if group}


def search(images: Stream, target: np.ndarray, folds: Sequence[Split]) -> list[Candidate]:
    """Rank T and the combinations; then, at the best T and with no saddles, LBP's options."""
    radii = [{"bemd__saddle_radius": radius} for radius in SADDLE_RADII]
    tried = _try_all(images, target, folds, radii, [{}])
    best = _ranked(tried)[0].decomposition

    # Rounding a mode to one grey level of an 8-bit image, in whatever unit these images are.
    step = float(f"{(max(images.map(_range)) or 1) / 255:.4g}")
    rounded: Parameters = {"lbp__rectify": True, "lbp__step": step}
    options: list[Parameters] = [
        {},
        {"lbp__normalize": "l1"},
        rounded,
        {"lbp__normalize": "l1"} | rounded,
    ]
    tried += _try_all(images, target, folds, [best], options[1:])
    tried += _try_all(images, target, folds, [{"bemd__saddles": None}], options)
    return _ranked(tried)


def _ranked(candidates: list[Candidate]) -> list[Candidate]:
    """Put the best first. Few images leave many ties, which more histograms should win."""
    return sorted(candidates, key=lambda one: (-one.score, -sum(map(len, one.rings.values()))))


def _try_all(
    images: Stream,
    target: np.ndarray,
    folds: Sequence[Split],
    decompositions: list[Parameters],
    options: list[Parameters],
) -> list[Candidate]:
    """Score every combination, under every decomposition and set of options."""
    decomposers = [BEMDDecomposer(len(_MODES), **_own(one)) for one in decompositions]
    descriptors = [VarianceLBPHistogram(_NEIGHBORHOODS, **_own(one)) for one in options]
    rows = images.map(functools.partial(_describe, decomposers, descriptors))

    combinations = list(ParameterGrid(combination_grid(_MODES, neighborhoods=_NEIGHBORHOODS)))
    names = descriptors[0].get_feature_names_out([str(mode) for mode in _MODES])
    columns = [np.isin(names, _feature_names(combination)) for combination in combinations]

    def score(first: int, second: int, third: int) -> Candidate:
        features = np.array([row[first, second] for row in rows]).compress(columns[third], axis=1)
        accuracy = _cross_validate(features, target, folds)
        return Candidate(accuracy, decompositions[first], combinations[third], options[second])

    grid = list(np.ndindex(len(decompositions), len(options), len(combinations)))
    # The candidates already fill the cores.
    with threadpool_limits(1), in_order(score, grid, images.n_jobs) as scored:
        is_quiet = not images.verbose
        return list(tqdm(scored, total=len(grid), unit="candidate", leave=False, disable=is_quiet))


def _describe(decomposers: list[Any], descriptors: list[Any], picture: Picture) -> np.ndarray:
    """Return one image's histograms, of shape (decomposers, descriptors, features)."""
    stacks = (decomposer.transform([picture])[:, :-1] for decomposer in decomposers)
    return np.array([[lbp.transform(modes)[0] for lbp in descriptors] for modes in stacks])


def _cross_validate(features: np.ndarray, target: np.ndarray, folds: Sequence[Split]) -> float:
    """Score the predictions of all folds together, since a small fold may lack a class."""
    predicted = np.empty_like(target)
    for train, test in folds:
        predicted[test] = ChiSquareNN().fit(features[train], target[train]).predict(features[test])
    return round(balanced_accuracy_score(target, predicted), 12)  # So that ties are ties.


def _feature_names(combination: Parameters) -> np.ndarray:
    descriptor = VarianceLBPHistogram(combination["lbp__neighborhoods"])
    return descriptor.get_feature_names_out([str(mode) for mode in combination["select__modes"]])


def _own(parameters: Parameters) -> Parameters:
    """Drop the step's name from each parameter's."""
    return {name.partition("__")[2]: value for name, value in parameters.items()}


def _range(picture: Picture) -> float:
    return float(np.nanmax(picture.planes) - np.nanmin(picture.planes))
