"""Checking scribbles, and carrying them from pixels to cells."""

from typing import Any

import numpy as np

from .._input.images import Picture
from .._input.labels import as_labels
from .._operators.counting import LabelMap
from ._cells import Grid, fill_cells

MAX_SEGMENTS = 64


def read_scribbles(scribbles: Any, picture: Picture) -> tuple[np.ndarray, np.ndarray]:
    """Return each pixel's position among the classes, or -1, and the classes."""
    marks = as_labels("scribbles", scribbles)
    plane = picture.planes[0]
    if marks.shape != plane.shape:
        raise ValueError(f"scribbles have shape {marks.shape}, but the image is {plane.shape}.")
    if marks.min() >= 0:
        raise ValueError(
            "scribbles mark every pixel, so none is left to label. Unmarked pixels must be -1: if "
            "yours are 0, pass numpy.ma.masked_equal(scribbles, 0). To learn from a complete map, "
            "set one of its pixels to -1."
        )
    classes = np.unique(marks[marks >= 0])
    if not 0 < len(classes) <= MAX_SEGMENTS:
        raise ValueError(
            f"scribbles must mark from 1 to {MAX_SEGMENTS} classes, got {len(classes)}. Paint "
            "each class with one value, and with no soft edges."
        )
    marks[np.isnan(plane)] = -1
    is_marked = marks >= 0
    if len(lost := np.setdiff1d(classes, marks[is_marked])):
        raise ValueError(f"Class {lost[0]} is marked only where the image has no data.")
    marks[is_marked] = classes.searchsorted(marks[is_marked])
    return marks, classes


def cell_marks(marks: np.ndarray, grid: Grid, measured: np.ndarray) -> np.ndarray:
    """Return the class that marks each measured cell most, or -1."""
    n_classes = marks.max() + 1
    counts, _ = grid.count(LabelMap(marks, n_classes))
    nearest = fill_cells(measured.cumsum().reshape(grid.shape) - 1, measured)
    votes = np.zeros((np.count_nonzero(measured), n_classes))
    np.add.at(votes, nearest[counts.any(axis=2)], counts[counts.any(axis=2)])
    winners = np.where(votes.any(axis=1), votes.argmax(axis=1), -1)
    for lost in np.setdiff1d(np.arange(n_classes), winners):  # A dot beside a broad stroke.
        winners[votes[:, lost].argmax()] = lost
    if len(np.setdiff1d(np.arange(n_classes), winners)):
        raise ValueError(
            "Two classes are marked only at one spot, so they cannot be told apart. Mark each "
            "well inside its own region, or pass a smaller window."
        )
    return winners
