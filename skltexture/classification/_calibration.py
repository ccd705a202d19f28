"""Turning class scores into probabilities: which rows to hold out, and how sharp to be."""

import math
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

N_FOLDS = 5
_PRIOR_SPREAD = 0.4  # Of the log of the sharpness.


def assign_folds(classes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Deal each class's groups into folds in turn. A class's only group gets -1: never held out.

    Both arguments count from 0. A group with several classes goes by its first row's.
    """
    _, first_rows, group = np.unique(groups, return_index=True, return_inverse=True)
    group_classes = classes[first_rows]
    order = np.lexsort((first_rows, group_classes))
    folds = np.empty(len(order), np.intp)
    folds[order] = np.arange(len(order)) % N_FOLDS
    pairs = np.unique(np.column_stack([classes, group]), axis=0)
    is_alone = np.bincount(pairs[:, 0])[pairs[:, 0]] == 1
    folds[pairs[is_alone, 1]] = -1
    return folds[group]


def fit_sharpness(scores: np.ndarray, classes: np.ndarray, weights: Any = 1) -> float:
    """Return the factor on held-out scores, (n, n_classes), that makes their softmax likeliest.

    A prior decides it when there are no scores, and keeps it finite when none is wrong. Its
    centre gives a perfect score a probability near 0.99, whatever the number of classes.
    """
    center = math.log(2 + 2.4 * math.log(scores.shape[1]))
    right = scores[np.arange(len(scores)), classes]

    def cost(log_sharpness: float) -> float:
        sharpness = math.exp(log_sharpness)
        surprise = np.sum(weights * (logsumexp(sharpness * scores, axis=1) - sharpness * right))
        return surprise + ((log_sharpness - center) / _PRIOR_SPREAD) ** 2 / 2

    if not len(scores):
        return math.exp(center)
    return math.exp(minimize_scalar(cost, bounds=(center - 5, center + 3)).x)
