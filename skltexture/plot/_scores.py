"""Pictures of how well classifiers do."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import cross_val_score

from .._operators.display import pyplot
from ..model_selection import FewShotSplit
from ._axes import one_axes

_MAX_ANNOTATED_CELLS = 200


def plot_search(search: Any, x: str, y: str, *, score: str = "score", ax: Any = None) -> Any:
    """Show a search as a heat map of two parameters.

    Each cell holds the best mean test score over all other parameters. Of a halving search,
    only the first round is shown, since there every candidate had the same resources.

    Parameters
    ----------
    search : GridSearchCV or dict
        A fitted search of any kind, or its ``cv_results_``.
    x, y : str
        The parameters along the two axes, such as "bemd__saddle_radius".
    score : str, default="score"
        The metric's name, if the search had several.
    ax : Axes, optional
        By default a new figure is made.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from skltexture.plot import plot_search
    >>> results = {"params": [{"a": 1, "b": 1}, {"a": 1, "b": 2}], "mean_test_score": [0.5, 0.7]}
    >>> ax = plot_search(results, "a", "b")
    """
    results = getattr(search, "cv_results_", search)
    if not isinstance(results, Mapping) or f"mean_test_{score}" not in results:
        raise ValueError(f"search must be fitted, and have mean_test_{score} in its cv_results_.")
    candidates, scores = results["params"], results[f"mean_test_{score}"]
    searched = sorted({name for candidate in candidates for name in candidate})
    if not {x, y} <= set(searched):
        raise ValueError(f"x and y must be two of {', '.join(searched)}. Got {x!r} and {y!r}.")

    cells = [[str(candidate.get(name, "default")) for name in (y, x)] for candidate in candidates]
    rows, columns = (list(dict.fromkeys(values)) for values in zip(*cells, strict=True))
    table = np.full((len(rows), len(columns)), np.nan)
    rounds = results.get("iter", [0] * len(cells))
    for (row, column), value, round_ in zip(cells, scores, rounds, strict=True):
        cell = rows.index(row), columns.index(column)
        table[cell] = np.fmax(table[cell], value if round_ == 0 else np.nan)

    ax = one_axes(ax)
    drawn = ax.imshow(table, aspect="auto")
    is_crowded = sum(map(len, columns)) > 30
    slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    ax.set_xticks(range(len(columns)), columns, parse_math=False, **slant)
    ax.set_yticks(range(len(rows)), rows, parse_math=False)
    ax.set(xlabel=x, ylabel=y)
    ax.figure.colorbar(drawn, ax=ax, label=f"best mean test {score}")
    if table.size <= _MAX_ANNOTATED_CELLS:
        for row, column in np.argwhere(~np.isnan(table)):
            value = table[row, column]
            ax.text(
                column,
                row,
                f"{value:.3f}",
                ha="center",
                va="center",
                fontsize="small",
                color="black" if drawn.norm(value) > 0.55 else "white",
                fontweight="bold" if np.isclose(value, np.nanmax(table)) else "normal",
            )
    return ax


def plot_few_shot(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    n_train: Sequence[int] = (1, 2, 4, 8),
    n_splits: int = 10,
    groups: Any = None,
    label: str | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    ax: Any = None,
) -> Any:
    """Draw balanced accuracy against the number of training images per class.

    The band is one standard deviation over the splits. Call it again with the same ``ax`` to
    compare methods on the same splits.

    Parameters
    ----------
    estimator : classifier
        Cloned and fitted once per split.
    X : collection of images, or ndarray of shape (n_images, n_features)
        What the estimator takes. Features that are not learnt are best computed once beforehand.
    y : array-like of shape (n_images,)
        The labels.
    n_train : list of int, default=(1, 2, 4, 8)
        Training images per class, or with ``groups`` training groups.
    n_splits : int, default=10
        Random splits for each of those.
    groups : array-like of shape (n_images,), optional
        Physical samples, which stay on one side of each split.
    label : str, optional
        The curve's name in the legend.
    random_state : int, RandomState or None, default=0
        Seeds the splits.
    n_jobs : int, optional
        Splits to run at once.
    ax : Axes, optional
        By default a new figure is made.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from skltexture import ChiSquareNN, VarianceLBPHistogram
    >>> from skltexture.datasets import load_textures
    >>> from skltexture.plot import plot_few_shot
    >>> images, labels = load_textures(return_X_y=True)
    >>> features = VarianceLBPHistogram().transform(images)
    >>> ax = plot_few_shot(ChiSquareNN(), features, labels, n_train=[1, 3], label="LBP")
    """
    pyplot()  # Before the long part.
    sizes = np.unique(n_train)
    scores = [
        cross_val_score(
            estimator,
            X,
            y,
            groups=groups,
            cv=FewShotSplit(size, n_splits=n_splits, random_state=random_state),
            scoring="balanced_accuracy",
            n_jobs=n_jobs,
            error_score="raise",
        )
        for size in sizes
    ]
    mean, spread = np.mean(scores, axis=1), np.std(scores, axis=1)
    ax = one_axes(ax)
    (line,) = ax.plot(sizes, mean, "o-", label=label)
    ax.fill_between(
        sizes, mean - spread, np.minimum(mean + spread, 1), color=line.get_color(), alpha=0.15, lw=0
    )
    ax.set(
        xlabel=f"training {'images' if groups is None else 'groups'} per class",
        ylabel="balanced accuracy",
        xticks=sizes,
    )
    if label is not None:
        for text in ax.legend(frameon=False).get_texts():
            text.set_parse_math(False)
    return ax
