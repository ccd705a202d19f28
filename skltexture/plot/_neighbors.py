"""A query beside the training images that it is closest to."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._checks import check_integer
from .._input.images import as_items
from ._axes import panels, show_image


def plot_neighbors(
    pipeline: Any,
    query: Any,
    images: Any,
    labels: Any = None,
    *,
    n_neighbors: int = 4,
    ax: Any = None,
) -> np.ndarray:
    """Show an image beside its nearest training images and their distances.

    Parameters
    ----------
    pipeline : Pipeline
        Fitted, and ending in a step with ``kneighbors``, such as `skltexture.ChiSquareNN`. A
        fitted search over such a Pipeline works too.
    query : array, Pillow image or path
        One image.
    images : collection of images
        Those that the Pipeline was fitted on, in the same order.
    labels : array-like of shape (n_images,), optional
        Their names. By default their positions are shown.
    n_neighbors : int, default=4
        How many to show, at most.
    ax : Axes or array of Axes, optional
        One to divide, or one per panel. By default a new figure is made.

    Returns
    -------
    ndarray of Axes

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from skltexture import make_vsbemd_lbp
    >>> from skltexture.plot import plot_neighbors
    >>> images, labels = [brick()[:64, :64], grass()[:64, :64]], ["brick", "grass"]
    >>> pipeline = make_vsbemd_lbp().fit(images, labels)
    >>> len(plot_neighbors(pipeline, grass()[-64:, -64:], images, labels))
    3
    """
    pipeline = getattr(pipeline, "best_estimator_", pipeline)
    if not (hasattr(pipeline, "steps") and hasattr(pipeline[-1], "kneighbors")):
        raise ValueError("pipeline must end in a step with kneighbors, such as ChiSquareNN.")
    check_is_fitted(pipeline)
    nearest, items = pipeline[-1], as_items(images)
    names = [f"image {index}" for index in range(len(items))] if labels is None else list(labels)
    n_fitted = len(getattr(nearest, "targets_", ())) or nearest.n_samples_fit_
    if not len(items) == len(names) == n_fitted:
        raise ValueError(
            f"Pass the {n_fitted} images and labels that the Pipeline was fitted on, got "
            f"{len(items)} images and {len(names)} labels."
        )
    n_neighbors = min(check_integer("n_neighbors", n_neighbors, 1), len(items))
    distances, indices = nearest.kneighbors(pipeline[:-1].transform([query]), n_neighbors)

    axes = panels(ax, n_neighbors + 1, inches=1.8)
    show_image(axes[0], query, "query")
    for panel, distance, index in zip(axes[1:], distances[0], indices[0], strict=True):
        show_image(panel, items[index], f"{names[index]}\ndistance {distance:.4g}")
    return axes
