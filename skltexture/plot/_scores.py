"""Pictures of how well classifiers do."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import cross_val_score

from .._checks import is_sequence
from .._operators.display import pyplot
from ..model_selection import FewShotSplit, combination_effects
from ._axes import one_axes

_MAX_ANNOTATED_CELLS = 200
_MAX_VALUES_ON_AXIS = 20


def plot_search(
    search: Any, x: str | None = None, y: str | None = None, *, score: str = "score", ax: Any = None
) -> Any:
    """Show what each plane and (P, R) adds in a search, or its scores by two parameters.

    Without ``x`` and ``y``, the cells are the figures of `combination_effects`, in hundredths.
    With them, each cell holds the best mean test score over all other parameters, and an axis
    has its 20 best values at most. Of a halving search, only the first round is shown then,
    since there every candidate had the same resources.

    Parameters
    ----------
    search : CombinationSearchCV, GridSearchCV or dict
        A fitted search of any kind. With ``x`` and ``y``, its ``cv_results_`` are enough.
    x, y : str, optional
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
    if x is None and y is None:
        return _plot_effects(combination_effects(search, score=score), score, ax)
    results = getattr(search, "cv_results_", search)
    if not isinstance(results, Mapping) or f"mean_test_{score}" not in results:
        raise ValueError(f"search must be fitted, and have mean_test_{score} in its cv_results_.")
    candidates = results["params"]
    searched = sorted({name for candidate in candidates for name in candidate})
    if not {x, y} <= set(searched):
        raise ValueError(f"x and y must be two of {', '.join(searched)}. Got {x!r} and {y!r}.")

    rows: dict[str, int] = {}
    columns: dict[str, int] = {}
    cells = [
        (
            rows.setdefault(_label(candidate, y), len(rows)),
            columns.setdefault(_label(candidate, x), len(columns)),
        )
        for candidate in candidates
    ]
    table = np.full((len(rows), len(columns)), np.nan)
    rounds = results.get("iter", [0] * len(cells))
    for cell, value, round_ in zip(cells, results[f"mean_test_{score}"], rounds, strict=True):
        table[cell] = np.fmax(table[cell], value if round_ == 0 else np.nan)
    kept_rows, kept_columns = (_best(np.fmax.reduce(table, axis)) for axis in (1, 0))
    table = table[np.ix_(kept_rows, kept_columns)]

    ax = one_axes(ax)
    drawn = ax.imshow(table, aspect="auto")
    labels = np.array([*columns])[kept_columns]
    is_crowded = sum(map(len, labels)) > 30
    slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    ax.set_xticks(range(len(labels)), labels, parse_math=False, **slant)
    labels = np.array([*rows])[kept_rows]
    size = "x-small" if max(map(len, labels)) > 30 else None
    ax.set_yticks(range(len(labels)), labels, parse_math=False, fontsize=size)
    ax.set_xlabel(x if len(kept_columns) == len(columns) else f"{x}: the best of {len(columns)}")
    ax.set_ylabel(y if len(kept_rows) == len(rows) else f"{y}: the best of {len(rows)}")
    ax.figure.colorbar(drawn, ax=ax, label=f"best mean test {score}")
    _annotate(drawn, table, ".3f", np.isclose(table, np.fmax.reduce(table, axis=None)))
    return ax


def _label(candidate: Mapping[str, Any], name: str | None) -> str:
    """Spell a parameter's value. Lists of (P, R) for several planes are divided by bars."""
    value = candidate.get(str(name), "default")
    if not (str(name).endswith("neighborhoods") and is_sequence(value)):
        return str(value)
    is_per_plane = all(is_sequence(group) and all(map(is_sequence, group)) for group in value)
    groups = value if is_per_plane else [value]
    return "  |  ".join(" ".join(map(str, group)) or "-" for group in groups)


def _best(scores: np.ndarray) -> np.ndarray:
    """Return the positions of the highest scores, in their own order."""
    return np.sort(np.argsort(-scores, kind="stable")[:_MAX_VALUES_ON_AXIS])


def _plot_effects(effects: Any, score: str, ax: Any) -> Any:
    """Draw a row for each plane and a column for each (P, R), with their own effects last."""
    table = [
        [*(effects.histograms.get((plane, ring), np.nan) for ring in effects.neighborhoods), gain]
        for plane, gain in effects.planes.items()
    ]
    points = 100 * np.array([*table, [*effects.neighborhoods.values(), np.nan]])
    if np.isnan(points).all():
        raise ValueError("No two candidates differ only in a plane or a (P, R). Pass x and y.")
    reach = max(np.nanmax(abs(points)), 1e-9)
    ax = one_axes(ax)
    drawn = ax.imshow(points, aspect="auto", cmap="RdBu", vmin=-reach, vmax=reach)
    rings = [f"({n_points}, {radius:g})" for n_points, radius in effects.neighborhoods]
    names = {"image": "image", "all": "every plane", -1: "residue"}
    planes = [names.get(plane, f"mode {plane}") for plane in effects.planes]
    ax.set_xticks(range(len(rings) + 1), [*rings, "the plane"])
    ax.set_yticks(range(len(planes) + 1), [*planes, "the (P, R)"])
    ax.axhline(len(planes) - 0.5, color="white", linewidth=6)
    ax.axvline(len(rings) - 0.5, color="white", linewidth=6)
    ax.figure.colorbar(drawn, ax=ax, label=f"points of {score} added, on average")
    _annotate(drawn, points, "+.1f", np.zeros(points.shape, bool))
    return ax


def _annotate(drawn: Any, table: np.ndarray, style: str, is_bold: np.ndarray) -> None:
    if table.size > _MAX_ANNOTATED_CELLS:
        return
    for row, column in np.argwhere(~np.isnan(table)):
        value = table[row, column]
        red, green, blue, _ = drawn.to_rgba(value)
        drawn.axes.text(
            column,
            row,
            format(value, style),
            ha="center",
            va="center",
            fontsize="small",
            color="black" if 0.3 * red + 0.6 * green + 0.1 * blue > 0.5 else "white",
            fontweight="bold" if is_bold[row, column] else "normal",
        )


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
    mean = np.mean(scores, axis=1)
    spread = np.std(scores, axis=1)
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
