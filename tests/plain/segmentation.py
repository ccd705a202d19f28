"""Slow, obvious versions of the segmentation kernels."""

import itertools

import numpy as np


def window_histograms(labels, n_labels, window, weights=None):
    weights = np.ones(labels.shape) if weights is None else weights
    histograms = np.full((*labels.shape, n_labels), np.nan)
    for y, x in np.ndindex(labels.shape):
        top, left = y - window // 2, x - window // 2
        box = np.s_[max(top, 0) : top + window, max(left, 0) : left + window]
        counted = labels[box] >= 0
        if counted.any():
            sums = np.bincount(labels[box][counted], weights[box][counted], n_labels)
            histograms[y, x] = sums / counted.sum()
    return histograms


def accuracy(truth, labels):
    """Try every one-to-one matching."""
    known = truth >= 0
    matchings = itertools.permutations(range(max(truth.max(), labels.max()) + 1))
    return max(np.mean(np.array(match)[truth[known]] == labels[known]) for match in matchings)


def cell_sums(labels, n_labels, weights, shape):
    sums = np.zeros((*shape, n_labels))
    for (y, x), label in np.ndenumerate(labels):
        if label >= 0:
            cell = y * shape[0] // labels.shape[0], x * shape[1] // labels.shape[1]
            sums[cell][label] += weights[y, x]
    return sums


def potts_energy(costs, labels, smoothness):
    straight = (labels[1:] != labels[:-1]).sum() + (labels[:, 1:] != labels[:, :-1]).sum()
    diagonal = (labels[1:, 1:] != labels[:-1, :-1]).sum()
    diagonal += (labels[1:, :-1] != labels[:-1, 1:]).sum()
    fit = np.take_along_axis(costs, labels[..., None], axis=2).sum()
    return fit + smoothness * (straight + diagonal / np.sqrt(2))


def lowest_potts_energy(costs, smoothness):
    """Try every labelling."""
    height, width, n_labels = costs.shape
    return min(
        potts_energy(costs, np.reshape(labels, (height, width)), smoothness)
        for labels in itertools.product(range(n_labels), repeat=height * width)
    )
