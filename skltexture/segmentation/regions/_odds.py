"""Whether an image is made of wide regions of texture, or of phases narrower than a window.

Windows can cut any image into regions. What differs is how those regions look afterwards. True ones
are distinct, end abruptly, have simple outlines, and leave little inside them to explain.
"""

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist, pdist

from ..._operators.gaussians import group_means
from ._cells import Cells
from ._grid import smooth
from ._merging import STEP_CELLS, crossings

# A logistic regression on the cues, from `python -m benchmarks.segmentation_scale`.
WEIGHTS = {"distinct": 2.86, "abrupt": 13.09, "area": -1.7, "ragged": -1.43, "varied": -1.37}
INTERCEPT = -6.58
# The odds from which regions are taken. Phases mistaken for regions lose far more than the reverse,
# and no tuning mosaic of Outex or Prague fell below 3.
LIKELY = 1.0
SURE = 3.0  # Of uneven lights, only a color cast took narrow phases past this.

_TEXTURED = 0.2  # The range of a cell's corners in a texture, in deviations of the whole image.
_FULL_STEP = 0.85  # What a sharp border between textures gives.
# Past these, more of a cue says no more.
_MOST_DISTINCT = 3.5
_MOST_CELLS = 2000
_SMOOTHEST = 0.05
# What sorting whole images takes off the odds, from one value of a cue to another. Set on series
# of micrographs, and on photographs of one texture each.
_FAINT_COST = [0.12, 0.25], [2.0, 0.0]
_COARSE_COST = [0.25, 0.75], [0.0, 8.0]


def region_odds(cells: Cells, labels: np.ndarray, corners: np.ndarray) -> float:
    """Return the logarithm of the odds that the cells' labels are true regions."""
    if labels.max() == 0:
        return -np.inf
    cues = measure_cues(cells, labels, corners)
    odds = INTERCEPT + sum(weight * cues[name] for name, weight in WEIGHTS.items())
    # Images of the same phases differ too if their focus or their noise does. Then they differ
    # faintly, or hold details that are coarser than a texture's.
    if share := _sorted_share(cells.measured, labels):
        gap = pdist(group_means(cells.points, labels), "sqeuclidean").min()
        coarseness = _coarseness(corners, cells.measured)
        odds -= share * (np.interp(gap, *_FAINT_COST) + np.interp(coarseness, *_COARSE_COST))
    return odds


def measure_cues(cells: Cells, labels: np.ndarray, corners: np.ndarray) -> dict[str, float]:
    """Describe two or more regions. ``corners`` holds four grey levels of each cell: (h, w, 4)."""
    whitening, _, centers = cells.describe(labels)
    gaps = cdist(centers, centers, "sqeuclidean")
    sizes = np.bincount(labels)
    grid = cells.on_grid(labels)
    # A plain region, such as a sky, a large grain or a black surround, is no sign of textures:
    # clustering the pixels finds it just as well.
    # Nor is a sliver, such as the image's rim, so only the cells inside a region count.
    weights = _inner_shares(grid, len(sizes)) * _texturedness(corners[cells.measured], labels) ** 2
    distinct = np.log(weights @ gaps @ weights / 2 + 0.05)

    # The share of each gap that is crossed right at the border. Light changes more gradually.
    before, after = crossings(grid, STEP_CELLS)
    points = cells.features.reshape(grid.size, -1)
    across = centers[grid.flat[before]] - centers[grid.flat[after]]
    steps = np.sum((points[before] - points[after]) @ whitening.T * across, axis=1)
    steps /= np.sum(across**2, axis=1) + 1e-9
    abrupt = np.append(steps, [_FULL_STEP] * 4).mean()  # A short border says little.

    area = len(labels) - sizes.max()  # Outside the largest region.
    residuals = cells.windows - group_means(cells.points, labels)[labels]
    return {
        "distinct": min(distinct, _MOST_DISTINCT),
        "abrupt": min(abrupt, _FULL_STEP),
        "area": np.log(min(area, _MOST_CELLS)),
        "ragged": np.log(max(len(crossings(grid, 1)[0]) / area, _SMOOTHEST)),
        "varied": np.log(np.vdot(residuals, residuals) / len(labels) + 0.002),
    }


def _inner_shares(grid: np.ndarray, n_regions: int) -> np.ndarray:
    """Return each region's share of the cells that lie between two of their own on both axes."""
    is_inner = grid >= 0
    for labels, inner in (grid, is_inner), (grid.T, is_inner.T):
        if len(labels) > 2 * STEP_CELLS:  # A strip of an image is all rim.
            inner[[0, -1]] = False
            inner[1:-1] &= (labels[1:-1] == labels[:-2]) & (labels[1:-1] == labels[2:])
    return np.bincount(grid[is_inner], minlength=n_regions) / (is_inner.sum() or 1)


def _sorted_share(measured: np.ndarray, labels: np.ndarray) -> float:
    """Return how much of the lesser regions consists of whole images, on a sheet of several."""
    images = ndimage.label(measured)[0][measured] - 1
    counts = np.zeros((images.max() + 1, labels.max() + 1))
    np.add.at(counts, (images, labels), 1)
    is_whole = counts > 0.9 * counts.sum(axis=1, keepdims=True)
    counts[:, counts.sum(axis=0).argmax()] = 0
    return counts[is_whole].sum() / counts.sum()


def _coarseness(corners: np.ndarray, measured: np.ndarray) -> float:
    """Return how a cell's corners correlate, shading aside: more in phases than in textures."""
    means = corners.mean(axis=2, dtype=float)
    known = measured & ~np.isnan(means)
    if not known.any():
        return 0.0
    shading = smooth(np.where(known, means, 0), 2)[known] / smooth(1.0 * known, 2)[known]
    values = corners[known] - shading[:, None]
    return 1 - values.var(axis=1, ddof=1).mean() / (values.var() or 1)


def _texturedness(corners: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return how far each region's typical cell is from flat, from 0 to 1."""
    has_data = ~np.isnan(corners)
    deviation = corners[has_data].std(dtype=float) if has_data.any() else 0
    ranges = np.nan_to_num(np.fmax.reduce(corners, axis=1) - np.fmin.reduce(corners, axis=1))
    typical = [np.quantile(ranges[labels == label], 0.6) for label in range(labels.max() + 1)]
    return np.minimum(np.divide(typical, _TEXTURED * deviation or 1), 1)
