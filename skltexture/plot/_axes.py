"""What the plots share: getting axes, and showing an image on them."""

from typing import Any

import numpy as np

from .._operators.display import for_display, pyplot


def one_axes(ax: Any) -> Any:
    """Return the given axes, or those of a new figure."""
    return pyplot().subplots(layout="constrained")[1] if ax is None else ax


def panels(ax: Any, count: int, *, per_row: int = 6, inches: float = 2.4) -> np.ndarray:
    """Return ``count`` axes: the given ones, a division of the one given, or a new figure's."""
    if np.ndim(ax) > 0:
        if np.size(ax) != count:
            raise ValueError(f"ax must be one Axes or {count} of them, got {np.size(ax)}.")
        return np.ravel(ax)
    n_rows = -(-count // per_row)
    n_columns = -(-count // n_rows)
    if ax is None:
        size = n_columns * inches, n_rows * (inches + 0.35)
        figure = pyplot().figure(figsize=size, layout="constrained")
        grid = figure.add_gridspec(n_rows, n_columns)
    else:
        figure, grid = ax.figure, ax.get_subplotspec().subgridspec(n_rows, n_columns)
        ax.set_axis_off()
    return np.array([figure.add_subplot(grid[index]) for index in range(count)])


def show_image(ax: Any, image: Any, title: str | None = None) -> None:
    """Draw any image that the estimators take, with its missing data left blank."""
    show(ax, for_display(image), title)


def show(ax: Any, array: np.ndarray, title: str | None = None, **options: Any) -> Any:
    """Draw an array with no ticks."""
    ax.set(xticks=[], yticks=[])
    if title is not None:
        ax.set_title(title, fontsize="medium", parse_math=False)  # A "$" in a name is no formula.
    return ax.imshow(array, **options)
