"""Pictures of templates and label maps."""

import copy
from typing import Any

import numpy as np

from .._checks import check_real
from .._operators.display import label_colors, overlay, pyplot
from ..descriptors import PCAPatternMap
from ._axes import one_axes, panels, show

_MAX_LABELS = 4096
_MAX_LEGEND_ENTRIES = 20


def plot_templates(templates: Any, *, ax: Any = None) -> np.ndarray:
    """Show templates, each framed in the colour that `plot_pattern_map` gives its label.

    Parameters
    ----------
    templates : PCAPatternMap or ndarray of shape (n, S, S)
        A fitted estimator, or its ``templates_``.
    ax : Axes or array of Axes, optional
        One to divide, or one per template. By default a new figure is made.

    Returns
    -------
    ndarray of Axes

    Examples
    --------
    >>> from skimage.data import brick
    >>> from skltexture import PCAPatternMap
    >>> from skltexture.plot import plot_templates
    >>> len(plot_templates(PCAPatternMap().fit([brick()])))
    10
    """
    templates = np.asarray(getattr(templates, "templates_", templates))
    if templates.ndim != 3 or not templates.size:
        raise ValueError("templates must be a fitted PCAPatternMap or an array (n, S, S).")
    axes = panels(ax, len(templates), per_row=10, inches=0.9)
    for label, color in enumerate(label_colors(len(templates)) / 255):
        limit = abs(templates[label]).max()
        show(axes[label], templates[label], str(label), cmap="gray", vmin=-limit, vmax=limit)
        axes[label].spines[:].set(color=color, linewidth=3)
    return axes


def plot_pattern_map(image: Any, estimator: PCAPatternMap | None = None, *, ax: Any = None) -> Any:
    """Show which template wins at each pixel of an image.

    Parameters
    ----------
    image : array, Pillow image or path
        A grey or colour image.
    estimator : PCAPatternMap, optional
        By default ``PCAPatternMap()``. It must be fitted if it learns its templates.
    ax : Axes, optional
        By default a new figure is made.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from skimage.data import brick
    >>> from skltexture.plot import plot_pattern_map
    >>> ax = plot_pattern_map(brick()[:64, :64])
    """
    pyplot()
    from matplotlib.colors import ListedColormap

    mapper = copy.copy(PCAPatternMap() if estimator is None else estimator)
    labels = mapper.set_params(output="map").transform([image])[0]
    if labels.ndim != 2:
        raise ValueError("image must be one image, not a stack of planes.")
    n_labels = len(mapper.bin_names(0))
    ax = one_axes(ax)
    drawn = show(
        ax,
        labels,
        cmap=ListedColormap(label_colors(n_labels) / 255),
        vmin=-0.5,
        vmax=n_labels - 0.5,
        interpolation="nearest",
    )
    ticks = range(0, n_labels, -(-n_labels // _MAX_LEGEND_ENTRIES))
    ax.figure.colorbar(drawn, cax=ax.inset_axes((1.03, 0, 0.05, 1)), ticks=ticks, label="template")
    return ax


def plot_segmentation(image: Any, labels: Any, *, alpha: float = 0.4, ax: Any = None) -> Any:
    """Show a segmentation over its image, with each segment's share of the labelled area.

    Parameters
    ----------
    image : array, Pillow image or path
        A grey or colour image.
    labels : ndarray of shape (H, W)
        Integers from 0, and -1 where there is no data.
    alpha : float, default=0.4
        How strongly to tint the segments. At 0, only their outlines show.
    ax : Axes, optional
        By default a new figure is made.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from skimage.data import brick
    >>> from skltexture.plot import plot_segmentation
    >>> ax = plot_segmentation(brick(), (brick() > 130).astype(int))
    """
    check_real("alpha", alpha, high=1)
    labels = np.where(np.ma.getmaskarray(labels), np.int64(-1), labels)
    if labels.max() >= _MAX_LABELS:
        raise ValueError(f"labels must be below {_MAX_LABELS}, got {labels.max()}.")
    shown = overlay(image, labels, alpha)
    ax = one_axes(ax)
    show(ax, shown)
    areas = np.bincount(labels[labels >= 0])
    colors = label_colors(len(areas)) / 255
    if 0 < np.count_nonzero(areas) <= _MAX_LEGEND_ENTRIES:
        for label in np.flatnonzero(areas):
            text = f"{label}: {areas[label] / areas.sum():.1%}"
            ax.plot([], [], "s", color=colors[label], markersize=10, label=text)
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, handletextpad=0.2)
    return ax
