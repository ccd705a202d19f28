"""Pictures of a decomposition."""

from typing import Any

import numpy as np

from .._input.images import as_array, as_picture
from ..decomposition import bemd, support_points
from ._axes import one_axes, panels, show, show_image


def plot_modes(image: Any, modes: Any = None, *, ax: Any = None) -> np.ndarray:
    """Show an image beside its modes and its residue.

    Each mode has its own scale, which its title gives, with zero as middle grey.

    Parameters
    ----------
    image : array, Pillow image or path
        A grey or colour image.
    modes : ndarray of shape (n_modes + 1, H, W), optional
        The image's decomposition. By default ``bemd(image)``.
    ax : Axes or array of Axes, optional
        One to divide, or one per panel. By default a new figure is made.

    Returns
    -------
    ndarray of Axes

    Examples
    --------
    >>> from skimage.data import gravel
    >>> from skltexture.plot import plot_modes
    >>> len(plot_modes(gravel()[:64, :64]))
    4
    """
    image = as_array(image)
    modes = bemd(image) if modes is None else np.asarray(modes)
    if modes.ndim != 3 or modes.shape[1:] != as_picture(image).only_plane().shape:
        raise ValueError(f"modes must be the planes of this one image, got shape {modes.shape}.")
    axes = panels(ax, len(modes) + 1)
    show_image(axes[0], image, "image")
    for index, mode in enumerate(modes[:-1]):
        limit = np.nanpercentile(abs(mode), 99.5) or np.nanmax(abs(mode))
        title = f"mode {index} (±{limit:.3g})"
        show(axes[index + 1], mode, title, cmap="gray", vmin=-(limit or 1), vmax=limit or 1)
    show(axes[-1], modes[-1], "residue", cmap="gray")
    return axes


def plot_support_points(image: Any, *, ax: Any = None, **parameters: Any) -> Any:
    """Show the extrema and the saddles through which a sift's two envelopes pass.

    The points are dense, so pass a crop of some 50 pixels a side.

    Parameters
    ----------
    image : array, Pillow image or path
        A grey or colour image.
    ax : Axes, optional
        By default a new figure is made.
    **parameters
        Those of `skltexture.support_points`, such as ``saddle_radius``.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from skimage.data import gravel
    >>> from skltexture.plot import plot_support_points
    >>> ax = plot_support_points(gravel()[:32, :32], saddle_radius=1)
    """
    image = as_array(image)
    supports = support_points(image, **parameters)
    parameters["saddles"] = None
    extrema = support_points(image, **parameters)
    ax = one_axes(ax)
    show_image(ax, image)
    size = min(40, 60_000 / max(supports[0].shape) ** 2)
    styles = ("maxima", "^", "#ff5a36"), ("minima", "v", "#22b2ff")
    for support, strict, (name, marker, color) in zip(supports, extrema, styles, strict=True):
        rows, columns = np.nonzero(support & strict)
        ax.scatter(columns, rows, size, color, marker=marker, linewidths=0, label=name)
        rows, columns = np.nonzero(support & ~strict)
        if len(rows):
            ax.scatter(columns, rows, size / 4, color, linewidths=0, label=f"saddles with {name}")
    ax.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=2,
        frameon=False,
        markerscale=(40 / size) ** 0.5,
    )
    return ax
