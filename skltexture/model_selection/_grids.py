"""Grids of the combinations that Pan and Tang compare."""

import itertools
from collections.abc import Sequence
from typing import Any

from .._checks import check_integer, is_integer, is_sequence
from ..descriptors import CLBPHistogram, VarianceLBPHistogram

_MAX_GRID_HISTOGRAMS = 16


def combination_grid(
    modes: Sequence[int | str] = (0, 1),
    neighborhoods: Sequence[tuple[int, float]] = ((8, 1), (16, 2)),
    **crossed: Any,
) -> dict[str, Any]:
    """Make a ``param_grid`` for `make_vsbemd_lbp` with every non-empty set of (mode, P, R).

    Parameters
    ----------
    modes : list of int or "image", default=(0, 1)
        The planes to choose from, with -1 for the residue and "image" for the undecomposed one.
    neighborhoods : list of (P, R), default=((8, 1), (16, 2))
        The neighbourhoods to choose from on each. There may be up to 16 (mode, P, R) in all.
    **crossed : lists
        Further parameters to cross with the sets, such as ``bemd__saddle_radius=[1, 2]``.

    Returns
    -------
    dict
        By default 15 candidates, which include every row of Pan and Tang's Table II.

    Examples
    --------
    >>> from sklearn.model_selection import ParameterGrid
    >>> from skltexture import combination_grid
    >>> len(ParameterGrid(combination_grid(bemd__saddle_radius=[1, 2])))
    30
    >>> len(ParameterGrid(combination_grid(["image", 0, 1], [(8, 1), (16, 2), (24, 3)])))
    511
    """
    if not (is_sequence(modes) and all(is_integer(mode) or str(mode) == "image" for mode in modes)):
        raise ValueError(f"modes must be a list such as [0, 1] or ['image', 0], got {modes!r}.")
    if not (is_sequence(neighborhoods) and all(map(is_sequence, neighborhoods))):
        raise ValueError(f"neighborhoods must be a list such as [(8, 1)], got {neighborhoods!r}.")
    n_histograms = len(modes) * len(neighborhoods)
    check_integer("len(modes) * len(neighborhoods)", n_histograms, 1, _MAX_GRID_HISTOGRAMS)
    subsets = [
        subset
        for size in range(len(neighborhoods) + 1)
        for subset in itertools.combinations(map(tuple, neighborhoods), size)
    ]
    grid: dict[str, Any] = {
        "select__modes": [tuple(modes)],
        "lbp__neighborhoods": list(filter(any, itertools.product(subsets, repeat=len(modes)))),
    }
    last = max((mode for mode in modes if not isinstance(mode, str)), default=0)
    if last >= 2:
        grid["bemd__n_modes"] = [last + 1]
    return grid | crossed


def recommended_grid() -> dict[str, Any]:
    """Make the ``param_grid`` for `make_vsbemd_lbp` that ``skltexture evaluate`` searches.

    It holds every set of the image and its first two modes at (8, 1), (16, 2) and (24, 3), for
    completed and for plain LBP. The modes have filter envelopes: on real images they classify as
    well as cubic ones, in a quarter of the time. The largest sets come first, and so win ties.

    Returns
    -------
    dict
        1,022 candidates. Plain LBP is one of them.

    Examples
    --------
    >>> from skltexture import CombinationSearchCV, make_vsbemd_lbp
    >>> from skltexture.datasets import load_textures
    >>> from skltexture.model_selection import recommended_grid
    >>> images, labels = load_textures(return_X_y=True)
    >>> search = CombinationSearchCV(make_vsbemd_lbp(), recommended_grid(), cv=4)
    >>> print(search.fit(images[::4], labels[::4]).score(images[1::4], labels[1::4]) > 0.9)
    True
    """
    grid = combination_grid(
        ["image", 0, 1],
        [(8, 1), (16, 2), (24, 3)],
        bemd__envelope=["filter"],
        lbp=[CLBPHistogram(), VarianceLBPHistogram(normalize="l1")],
    )
    grid["lbp__neighborhoods"].sort(key=lambda groups: -sum(map(len, groups)))
    return grid
