"""Telling copies of one image, which must be held out together, from images that look alike.

Two parts of one kind share their layout, but not their fine detail, and their tones differ a
little. A copy keeps both through resizing and compression. Both are read off the cosine transform
of a thumbnail, in which a turn or a flip only moves coefficients and changes their signs.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import fft
from scipy.sparse import coo_array, csgraph
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from .._input.images import Picture
from .._running.stream import Stream
from .resampling import rescale

_SIDE = 64
_COARSE = 8  # The frequencies, along each side, that give the tones.
_N_NEIGHBORS = 16  # Images that each is compared with. More copies than that join through a chain.
# Nine in ten photographs meet these two after halving or JPEG at quality 75. Solar cells of one
# kind correlate by up to 0.5, and photographs of one place on a ball screw by 0.8.
_MAX_TONE_GAP = 0.03
_MIN_CORRELATION = 0.8
# A flip changes the sign of every second frequency along its axis.
_FLIPS = (-1) ** np.tensordot([[0, 0], [0, 1], [1, 0], [1, 1]], np.indices((_SIDE, _SIDE)), 1)


class _Print(NamedTuple):
    """What is kept of an image."""

    tones: np.ndarray  # (8, 8): the coarsest coefficients, as shares of the norm of all.
    signs: np.ndarray  # Packed bits: which of all the coefficients are positive, and negative.
    n_resolved: int  # How many frequencies the image has enough pixels to keep.

    def fine_signs(self, count: int) -> np.ndarray:
        positive, negative = np.unpackbits(self.signs).reshape(2, _SIDE, _SIDE)[:, :count, :count]
        return positive.astype(np.float32) - negative


def find_copies(images: Stream) -> np.ndarray:
    """Number the images, so that copies share a number."""
    if len(images) == 1:
        return np.zeros(1, int)
    prints = images.map(_print)
    tones = np.array([one.tones for one in prints])
    directions = normalize(tones.reshape(len(tones), -1))
    # No turn or flip changes these.
    points = normalize((abs(tones) + abs(tones).transpose(0, 2, 1))[:, *np.triu_indices(_COARSE)])
    search = NearestNeighbors(n_neighbors=min(_N_NEIGHBORS, len(tones) - 1), algorithm="brute")
    pairs = []
    for index, others in enumerate(search.fit(points).kneighbors(return_distance=False)):
        # For each other image and turn: what is left of these tones after the best gain.
        shared = directions[others] @ _turns(tones[index]).reshape(8, -1).T
        squares = np.square(tones[index]).sum() - shared.clip(0) ** 2
        for other, is_near in zip(others, squares <= _MAX_TONE_GAP**2, strict=True):
            if is_near.any() and _share_detail(prints[index], prints[other], is_near):
                pairs.append((index, other))
    return _joined(len(prints), np.reshape(pairs, (-1, 2)).T)


def link(*keys: Any) -> np.ndarray:
    """Number the sets of images that are joined, through any chain, by an equal key."""
    found = (np.unique(np.ravel(values), True, True) for values in keys if values is not None)
    firsts = [first[inverse] for _, first, inverse in found]
    count = len(firsts[0])
    return _joined(count, np.array([np.tile(np.arange(count), len(firsts)), np.hstack(firsts)]))


def _joined(count: int, pairs: np.ndarray) -> np.ndarray:
    graph = coo_array((np.ones(pairs.shape[1]), pairs.astype(int)), shape=(count, count))
    return csgraph.connected_components(graph, directed=False)[1]


def _print(picture: Picture) -> _Print:
    grey = picture.grey
    if picture.has_holes:
        known = grey[grey == grey]
        grey = np.nan_to_num(grey, nan=known.mean() if len(known) else 0)
    height, width = grey.shape
    spectrum = fft.dctn(rescale(grey, (_SIDE / height, _SIDE / width)).astype(float))
    rounding = abs(spectrum).max() / 10**7
    spectrum[0, 0] = 0
    spectrum[abs(spectrum) <= rounding] = 0
    count = int(np.clip(min(height, width) // 4, _COARSE, _SIDE))
    tones = (spectrum[:_COARSE, :_COARSE] / (np.linalg.norm(spectrum) or 1)).astype(np.float32)
    return _Print(tones, np.packbits([spectrum > 0, spectrum < 0]), count)


def _share_detail(first: _Print, second: _Print, turns: np.ndarray) -> bool:
    """Say whether the signs of the coefficients agree, after one of some turns of the first."""
    count = min(first.n_resolved, second.n_resolved)
    own, other = first.fine_signs(count), second.fine_signs(count)
    agreement = (_turns(own)[turns] * other).sum(axis=(1, 2)).max()
    return bool(agreement > _MIN_CORRELATION * np.linalg.norm(own) * np.linalg.norm(other))


def _turns(coefficients: np.ndarray) -> np.ndarray:
    """Return a square's coefficients after each of its eight turns and flips."""
    flips = _FLIPS[:, : len(coefficients), : len(coefficients)]
    return np.concatenate([coefficients * flips, coefficients.T * flips])
