"""Choosing which images to label first."""

from typing import Any

import numpy as np
from sklearn.metrics import euclidean_distances

from .._checks import check_integer
from .._prepare.preparation import Preparation
from .._prepare.surface import KINDS
from .._running.stream import start_stream
from ..descriptors import TextureFeatures
from ._blocks import make_scaler, table_columns

MAX_EXAMPLES = 2000
_MAX_COMPARED = 5000  # Their distances take 100 MB.
_N_ROUNDS = 3


def select_examples(
    images: Any, n: int, *, n_jobs: int | None = None, memory: Any = None, verbose: int = 0
) -> np.ndarray:
    """Return the indices of the images to label first.

    They are the medoids of the recommended classifier's features: every image has one of them
    nearby, so they are typical, and unlike one another. The result is the same on every call.

    Parameters
    ----------
    images : collection of images
        With no labels. Past 5,000, a random sample of that many is described and chosen from.
    n : int
        How many to choose, up to 2,000. Two or three for each class that you expect is a start.
    n_jobs : int, optional
        Threads to spread the images over; -1 for all cores.
    memory : str, path or ImageCache, optional
        A folder in which to cache each image's features. `TextureClassifier` can use them again.
    verbose : int, default=0
        Above 0, show a progress bar.

    Returns
    -------
    ndarray of int, shape (n,)
        Those that stand for the most images come first.

    References
    ----------
    L. Kaufman and P. Rousseeuw, "Finding Groups in Data", Wiley, 1990, chapter 2.

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from skltexture.classification import select_examples
    >>> tiles = [photo[:128, x : x + 128] for photo in (brick(), grass()) for x in (0, 128, 256)]
    >>> sorted((select_examples(tiles, 2) // 3).tolist())
    [0, 1]
    """
    features = TextureFeatures("auto", n_jobs=n_jobs, memory=memory, verbose=verbose)
    stream = start_stream(images, features)
    check_integer("n", n, 1, min(len(stream), MAX_EXAMPLES))
    sample = np.sort(np.random.default_rng(0).permutation(len(stream))[:_MAX_COMPARED])
    table = np.asarray(features.fit_transform(stream.take(sample).then(Preparation(KINDS))))
    table = make_scaler(table_columns(features), None, 0.5).fit_transform(table)
    return sample[medoids(euclidean_distances(table.astype(np.float32)), n)]


def medoids(distances: np.ndarray, count: int) -> np.ndarray:
    """Choose rows that make the sum of each row's distance to its nearest chosen one small."""
    chosen: list[int] = []
    nearest = np.full(len(distances), distances.max())
    savings = (nearest - distances).sum(axis=1, dtype=np.float64)  # Of choosing each row next.
    for _ in range(count):
        savings[chosen] = -np.inf
        chosen.append(int(savings.argmax()))
        moved = np.flatnonzero(distances[chosen[-1]] < nearest)
        closer = distances[chosen[-1], moved]
        savings -= (
            (nearest[moved, None] - np.maximum(distances[moved], closer[:, None])).clip(0).sum(0)
        )
        nearest[moved] = closer

    # The first choices were made for all the rows. Each now moves to the middle of its own.
    for _ in range(_N_ROUNDS):
        owners = distances[chosen].argmin(axis=0)
        owners[chosen] = range(count)
        for index in range(count):
            members = np.flatnonzero(owners == index)
            chosen[index] = members[distances[np.ix_(members, members)].sum(axis=1).argmin()]
    return np.array(chosen)[np.argsort(-np.bincount(owners), kind="stable")]
