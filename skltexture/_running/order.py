"""An order of the training images that depends only on what they show.

Fits sample their images, deal them into folds and take the first for a reference. In this order,
none of that changes when the user lists the images otherwise, or lists one twice.
"""

import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._input.images import Picture
from .stream import Stream

_SAMPLED = 48  # Pixels along each side.


def own_order(images: Stream, labels: Iterable[Any] | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of the distinct images, and for every image its place among those.

    The image of median roughness comes first. One that has several labels is kept for each.
    """
    if len(images) == 1:
        return np.zeros(1, int), np.zeros(1, int)
    names = [""] * len(images) if labels is None else map(str, labels)
    keys = [(one[0], name, *one[1:]) for one, name in zip(images.map(_key), names, strict=True)]
    distinct = sorted(set(keys))
    distinct.insert(0, distinct.pop(len(distinct) // 2))
    place_of = {key: place for place, key in enumerate(distinct)}
    places = np.array([place_of[key] for key in keys])
    return np.unique(places, return_index=True)[1], places


def _key(picture: Picture) -> tuple[float, float, int]:
    """Return the roughness, which neither units nor a frame can change, and what breaks ties."""
    rows, columns = (
        slice(length // 3, length - length // 3, 1 + length // (3 * _SAMPLED))
        for length in picture.planes.shape[1:]
    )
    middle = picture.planes[:, rows, columns].astype(float)
    values = middle[middle == middle]
    mean, deviation = (values.mean(), values.std()) if len(values) else (0, 0)
    roughness = np.abs(np.diff(values)).mean() / deviation if deviation else 0
    return round(roughness, 5), mean, zlib.crc32(picture.planes.data, picture.planes.shape[2])
