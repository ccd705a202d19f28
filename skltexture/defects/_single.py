"""Defects in one image, with no good images to compare it with."""

from typing import Any

import numpy as np

from .._input.images import as_picture
from .._operators.filters import blur
from .._operators.lattices import lattice_shape
from .._running.stream import as_stream
from ._cues import CELLS_LEARNT, fit_cells, gather_evidence, sample_tables
from ._results import Scores
from ._scales import Scales
from ._sources import STEP, Sources
from ._views import View, views_of

_DROPPED = 0.12  # The share of the cells that the second fit leaves out.


def defect_map(image: Any, features: Any = None) -> np.ndarray:
    """Score every pixel by how unlike the rest of its own image it is.

    The majority of the image stands in for good images, so defects must cover well under half of
    it. There is no threshold: for one, fit a `DefectDetector`.

    Parameters
    ----------
    image : array, Pillow image or path
        A grey, color or multi-band image.
    features : descriptor, str, Pipeline, list or LocalFeatures, optional
        As in `DefectDetector`.

    Returns
    -------
    ndarray of shape (H, W) and dtype float32
        Higher is worse. NaN where the image has no data.

    Examples
    --------
    >>> from skltexture import defect_map
    >>> from skltexture.datasets import add_flaw, make_texture
    >>> flawed, mask = add_flaw(make_texture("weave", random_state=0), "spot", random_state=0)
    >>> scores = defect_map(flawed)
    >>> bool(scores[mask].min() > 3 * scores.mean())
    True
    """
    picture = as_picture(image)
    sources = Sources.fit(as_stream([picture]), features)
    grid = np.zeros(lattice_shape(picture.planes.shape[1:], STEP), np.float32)
    for view in views_of(picture, sources):
        grid[view.cells] = _own_scores(view)
    scores = Scores.of(picture, grid)
    del picture  # A line scan and its map need not be in memory together.
    return scores.pixel_map()


def _own_scores(view: View) -> np.ndarray:
    """Fit to a view and score it, and then again without its worst cells."""
    trusted = view.has_data.copy()
    for _ in range(2):
        models = fit_cells([sample_tables(view, CELLS_LEARNT, trusted)], keep_rare=False)
        evidence = gather_evidence(view, models)
        scores = Scales.guess(evidence, trusted[view.inner]).fuse(view, evidence)
        smooth = blur(scores, 2)
        trusted[view.inner] = smooth <= np.quantile(smooth[view.has_data[view.inner]], 1 - _DROPPED)
    return scores
