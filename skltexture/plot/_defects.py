"""A picture of the defects in an image."""

from typing import Any

import numpy as np

from ..defects import DefectDetector, defect_map
from ._axes import panels, pyplot, show, show_image

_MAX_BOXES = 50
_MAX_SIDE = 2048  # Of the map that is drawn.


def plot_defects(
    image: Any, detector: DefectDetector | None = None, *, min_area: float = 0, ax: Any = None
) -> np.ndarray:
    """Show an image with a box around each defect, and its map of scores beside it.

    Parameters
    ----------
    image : array, Pillow image or path
    detector : DefectDetector, optional
        A fitted one. Without it the map is `defect_map`'s, and there are no boxes.
    min_area : float, default=0
        Regions of fewer pixels are ignored. Of the others, the worst 50 get boxes.
    ax : Axes or array of Axes, optional
        One to divide, or two. By default a new figure is made.

    Returns
    -------
    ndarray of two Axes

    Examples
    --------
    >>> from skltexture import DefectDetector
    >>> from skltexture.datasets import make_flawed_textures
    >>> from skltexture.plot import plot_defects
    >>> parts = make_flawed_textures(random_state=0)
    >>> axes = plot_defects(parts.flawed[0], DefectDetector().fit(parts.good))
    """
    pyplot()
    from matplotlib.patches import Rectangle

    title = threshold = None
    regions = []
    if detector is None:
        scores = defect_map(image)
    else:
        (result,) = detector.inspect([image], min_area=min_area, maps=True)
        scores = result.map
        regions = result.regions
        threshold = detector.threshold_
        count = f"{len(regions)} defect{'s' * (len(regions) > 1)}"
        title = "good" if result.is_good else result.reason or count
        title += f", score {result.score:.2f}"

    axes = panels(ax, 2, inches=3.2)
    show_image(axes[0], image, title)
    for top, left, bottom, right in (region.box for region in regions[:_MAX_BOXES]):
        corner = left - 0.5, top - 0.5
        axes[0].add_patch(Rectangle(corner, right - left, bottom - top, fill=False, color="red"))

    height, width = scores.shape
    step = -(-max(height, width) // _MAX_SIDE)
    for axis in 0, 1:  # The worst of each block, so that a small defect in a large image shows.
        scores = np.fmax.reduceat(scores, np.arange(0, scores.shape[axis], step), axis)
    highest = 2 * threshold if threshold else max(np.nanmax(scores), 2)
    extent = -0.5, width - 0.5, height - 0.5, -0.5
    drawn = show(axes[1], scores, cmap="inferno", vmin=0, vmax=highest, extent=extent)
    bar = axes[1].figure.colorbar(drawn, cax=axes[1].inset_axes((1.03, 0, 0.05, 1)), label="score")
    if threshold:
        bar.ax.axhline(threshold, color="cyan")
    return axes
