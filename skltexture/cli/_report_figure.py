"""The picture that ``evaluate --plot`` draws."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import ConfusionMatrixDisplay

from .._operators.display import pyplot
from ..plot import plot_search
from ._study import BASELINE, Study
from ._wording import HISTOGRAMS, describe, printable

_MAX_NUMBERED_CLASSES = 20


def draw_report(study: Study, class_names: Sequence[str]) -> Any:
    """Draw the search and the held-out scores above the confusion matrices."""
    figure = pyplot().figure(figsize=(14, 10), layout="constrained")
    upper, lower = figure.subfigures(2)
    left, right = upper.subplots(1, 2, width_ratios=[2.6, 1])
    _draw_search(study, left)
    _draw_scores(study, right)

    methods = {name: result for name, result in study.results.items() if name != BASELINE}
    is_small = len(class_names) <= _MAX_NUMBERED_CLASSES
    labels = list(map(printable, class_names))
    for ax, name in zip(np.ravel(lower.subplots(1, len(methods))), methods, strict=True):
        ConfusionMatrixDisplay(methods[name].confusion, display_labels=labels).plot(
            ax=ax, cmap="Blues", colorbar=not is_small, include_values=is_small, xticks_rotation=90
        )
        ax.set_title(name)
        for text in ax.get_xticklabels() + ax.get_yticklabels():
            text.set(parse_math=False, fontsize=min(10, 250 / len(labels)))
    return figure


def _draw_search(study: Study, ax: Any) -> None:
    x = "T, normalize, modes"
    cells = []
    for candidate in study.candidates:
        *settings, histograms = describe(candidate).values()
        cells.append((len(histograms), histograms, "\n".join(settings), candidate.score))
    cells.sort()
    results = {
        "params": [{x: settings, HISTOGRAMS: histograms} for _, histograms, settings, _ in cells],
        "mean_test_score": [score for *_, score in cells],
    }
    plot_search(results, x, HISTOGRAMS, ax=ax).set_title("the search, on training images")
    for text in ax.get_xticklabels():
        text.set(rotation=0, ha="center", fontsize="small")


def _draw_scores(study: Study, ax: Any) -> None:
    for position, result in enumerate(study.results.values()):
        ax.vlines(position, *result.interval)
        ax.plot(position, result.score, "o", color="C0")
        ax.annotate(f"  {result.score:.1%}", (position, result.score), va="center")
    ax.set_xticks(range(len(study.results)), [name.replace(" ", "\n") for name in study.results])
    ax.set(
        xlim=(-0.4, len(study.results) - 0.1),
        ylabel="balanced accuracy, with a 95% interval",
        title="held-out images",
    )
