"""The picture that ``evaluate --plot`` draws."""

from typing import Any

from sklearn.metrics import ConfusionMatrixDisplay
from sklearn.utils import Bunch

from .._operators.display import pyplot
from ..plot import plot_search
from ._messages import printable

_MAX_NUMBERED_CLASSES = 20


def draw_report(found: Bunch) -> Any:
    """Draw the held-out scores and the search, beside the chosen method's confusion matrix."""
    figure = pyplot().figure(figsize=(13, 7), layout="constrained")
    left, right = figure.subfigures(1, 2, width_ratios=[1, 1.1])
    upper, lower = left.subplots(2, height_ratios=[1, 1.8])
    _draw_scores(found, upper)
    plot_search(found.search, ax=lower).set_title("the search, on training images")

    ax = right.subplots()
    is_small = len(found.classes) <= _MAX_NUMBERED_CLASSES
    labels = list(map(printable, found.classes))
    ConfusionMatrixDisplay(found.methods[found.chosen].confusion, display_labels=labels).plot(
        ax=ax, cmap="Blues", colorbar=not is_small, include_values=is_small, xticks_rotation=90
    )
    ax.set_title(found.chosen)
    for text in ax.get_xticklabels() + ax.get_yticklabels():
        text.set(parse_math=False, fontsize=min(10, 250 / len(labels)))
    return figure


def _draw_scores(found: Bunch, ax: Any) -> None:
    for position, (name, method) in enumerate(found.methods.items()):
        color = "C0" if name == found.chosen else "grey"
        ax.hlines(position, *method.interval, color=color)
        ax.plot(method.score, position, "o", color=color)
        ax.annotate(f"{method.score:.1%}", (method.score, position - 0.15), ha="center")
    ax.set_yticks(range(len(found.methods)), [name.replace(" ", "\n") for name in found.methods])
    ax.margins(x=0.08)
    ax.xaxis.set_major_formatter("{x:.0%}")
    ax.set(
        ylim=(len(found.methods) - 0.6, -0.6),
        xlabel="balanced accuracy, with a 95% interval",
        title="held-out images",
    )
