"""What each plane and (P, R) adds to a search's scores."""

import collections
from collections.abc import Hashable
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._checks import is_sequence
from ..decomposition import BIMFSelector
from ._candidates import Family, find_families

Histogram = tuple[int | str, tuple[int, float]]  # A plane and a (P, R).


def combination_effects(search: Any, *, score: str = "score") -> Bunch:
    """Say what each plane and each (P, R) adds to the score, on average over a search.

    Each figure is a mean difference within pairs of candidates: one that has the plane, the (P, R)
    or the histogram, and one that is the same but for lacking it. So it says what that adds to
    the others, and not how good it is alone.

    Parameters
    ----------
    search : CombinationSearchCV or GridSearchCV
        A fitted search over sets of histograms, such as those of `combination_grid`.
    score : str, default="score"
        The metric's name, if the search had several.

    Returns
    -------
    Bunch
        planes : dict
            By "image" or by mode. Without a `BIMFSelector`, by position in the stack, or as "all"
            where one list of neighbourhoods serves every plane.
        neighborhoods : dict
            By (P, R), on whichever planes it is used.
        histograms : dict
            By plane and (P, R). In all three, NaN means that the search holds no such pair.

    Examples
    --------
    >>> from skltexture import CombinationSearchCV, combination_grid, make_vsbemd_lbp
    >>> from skltexture.datasets import load_textures
    >>> from skltexture.model_selection import combination_effects
    >>> images, labels = load_textures(return_X_y=True)
    >>> search = CombinationSearchCV(make_vsbemd_lbp(), combination_grid(["image", 0]), cv=2)
    >>> effects = combination_effects(search.fit(images[::4], labels[::4]))
    >>> list(effects.planes), list(effects.neighborhoods)
    (['image', 0], [(8, 1), (16, 2)])
    """
    results = getattr(search, "cv_results_", {})
    if f"mean_test_{score}" not in results:
        raise ValueError(f"search must be fitted, and have mean_test_{score} in its cv_results_.")
    families = find_families(search.estimator, results["params"]) or []
    scores: dict[tuple[Hashable, frozenset[Histogram]], float] = {}
    found: dict[Histogram, None] = {}
    for family in families:
        for index, changes in family.members.items():
            value = results[f"mean_test_{score}"][index]
            if family.parameter and np.isfinite(value):
                histograms = _histograms(family, changes)
                scores[_setting(results["params"][index]), frozenset(histograms)] = value
                found |= dict.fromkeys(histograms)
    if not scores:
        raise ValueError("search must have scores for a descriptor with neighborhoods.")

    gains: dict[tuple[Any, Any], list[float]] = collections.defaultdict(list)
    for (setting, held), value in scores.items():
        parts = collections.defaultdict(set)  # None stands for any plane, or any (P, R).
        for plane, ring in held:
            for key in (plane, ring), (plane, None), (None, ring):
                parts[key].add((plane, ring))
        for key, part in parts.items():
            if (setting, held - part) in scores:
                gains[key].append(value - scores[setting, held - part])

    def mean(*key: Any) -> float:
        return float(np.mean(gains[key])) if key in gains else np.nan

    ordered = sorted(found, key=lambda one: (_plane_order(one[0]), one[1][::-1]))
    rings = sorted({ring for _, ring in found}, key=lambda ring: ring[::-1])
    return Bunch(
        planes={plane: mean(plane, None) for plane, _ in ordered},
        neighborhoods={ring: mean(None, ring) for ring in rings},
        histograms={histogram: mean(*histogram) for histogram in ordered},
    )


def _histograms(family: Family, changes: dict[str, Any]) -> list[Histogram]:
    groups = (family.descriptor.get_params() | changes)["neighborhoods"]
    is_per_plane = all(is_sequence(group) and all(map(is_sequence, group)) for group in groups)
    planes: Any = range(len(groups)) if is_per_plane else ["all"]
    if family.chain and isinstance(family.chain[-1], BIMFSelector):
        planes = family.chain[-1].modes
    groups = groups if is_per_plane else [groups] * len(planes)
    return [
        (plane, tuple(ring)) for plane, group in zip(planes, groups, strict=False) for ring in group
    ]


def _setting(candidate: dict[str, Any]) -> Hashable:
    """Return a key for all that a candidate sets besides its histograms."""
    return tuple(
        (name, id(value) if hasattr(value, "get_params") else repr(value))
        for name, value in candidate.items()
        if not name.endswith(("__modes", "__neighborhoods"))
    )


def _plane_order(plane: int | str) -> float:
    """Put the image first and the residue last."""
    return -1 if isinstance(plane, str) else np.inf if plane < 0 else plane
