"""Nearest-neighbour accuracy over many splits, from one matrix of distances."""

import numpy as np

from skltexture import FewShotSplit


def split_scores(distances, y, n_train, n_splits, seed, untested=()):
    """Return each split's accuracy in percent. ``untested`` images shaped the features."""
    scores = []
    for train, test in FewShotSplit(n_train, n_splits=n_splits, random_state=seed).split(y, y):
        test = np.setdiff1d(test, untested)
        nearest = train[distances[train].argmin(axis=0)[test]]
        scores.append(100 * np.mean(y[nearest] == y[test]))
    return np.array(scores)


def some_of_each_class(y, count, seed):
    """Return the sorted indices of up to ``count`` random images of each class."""
    rng = np.random.default_rng(seed)
    chosen = [rng.permutation(np.flatnonzero(y == label))[:count] for label in np.unique(y)]
    return np.sort(np.concatenate(chosen))
