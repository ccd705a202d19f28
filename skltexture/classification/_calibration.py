"""Turning held-out class scores into probabilities."""

import math
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

_PRIOR_SPREAD = 0.4  # Of the log of the sharpness.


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
