"""Carrying maps between lattices of samples: halving them, and bilinear interpolation."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .borders import reflect
from .counting import FeatureMap
from .jit import fused_kernel, inline

_HALF = np.float32(0.5)


def lattice_shape(shape: Sequence[int], step: int) -> tuple[int, int]:
    """Return how many rows and columns are left of an image if every ``step``-th is kept."""
    return -(-shape[0] // step), -(-shape[1] // step)


def halve_planes(planes: np.ndarray) -> np.ndarray:
    """Smooth ``(d, H, W)`` with a binomial filter of sigma 1, and keep every other sample."""
    halves = np.empty((len(planes), *lattice_shape(planes.shape[1:], 2)), np.float32)
    _halve(_plain(planes), halves)
    return halves


def resample(source: FeatureMap, shape: Sequence[int], step: int) -> FeatureMap:
    """Return a map's values at every ``step``-th pixel of an image of this shape."""
    if source.origin == 0 and step % source.step == 0:
        every = int(step // source.step)
        values = source.values[:, ::every, ::every]
        if values.shape[1:] == lattice_shape(shape, step):
            return FeatureMap(np.ascontiguousarray(values, np.float32), step)
    values = np.zeros((len(source.values), *lattice_shape(shape, step)), np.float32)
    target = FeatureMap(values, step)
    add_resampled(source, target)
    return target


def add_resampled(source: FeatureMap, target: FeatureMap, top: int = 0) -> None:
    """Add a map to a float32 one in place. The target may be a strip, from its row ``top`` on."""
    ratio = target.step / source.step
    shift = (target.origin - source.origin) / source.step
    _add(_plain(source.values), ratio, shift + top * ratio, shift, target.values)


def values_at(maps: Sequence[FeatureMap], rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the features of all maps at some pixels, as float32 of shape (n_pixels, d)."""
    parts = []
    for values, step, origin in maps:
        part = np.empty((len(values), len(rows)), np.float32)
        _pick(_plain(values), (rows - origin) / float(step), (columns - origin) / float(step), part)
        parts.append(part.T)
    return np.hstack(parts)


def _plain(values: np.ndarray) -> np.ndarray:
    return np.require(values, np.float32, ["C", "W"])


@fused_kernel
def _halve(planes: np.ndarray, halves: np.ndarray) -> None:
    """Filter down and then across, only where a sample is kept."""
    depth, height, width = planes.shape
    line = np.empty(width + 4, np.float32)
    inside = line[2:]
    for index in range(depth):
        plane = planes[index]
        for y in range(halves.shape[1]):
            first = plane[reflect(2 * y - 2, height)]
            second = plane[reflect(2 * y - 1, height)]
            third = plane[2 * y]
            fourth = plane[reflect(2 * y + 1, height)]
            fifth = plane[reflect(2 * y + 2, height)]
            for x in range(width):
                inside[x] = _binomial(first[x], second[x], third[x], fourth[x], fifth[x])
            for x in range(2):
                line[x] = inside[reflect(x - 2, width)]
                inside[width + x] = inside[reflect(width + x, width)]
            row = halves[index, y]
            for x in range(len(row)):
                at = 2 * x
                row[x] = _binomial(line[at], line[at + 1], line[at + 2], line[at + 3], line[at + 4])


@inline
def _binomial(a: float, b: float, c: float, d: float, e: float) -> Any:
    return np.float32(1 / 16) * (a + e) + np.float32(4 / 16) * (b + d) + np.float32(6 / 16) * c


@inline
def _neighbors(position: float, length: int) -> tuple[np.uint64, np.uint64, np.float32]:
    """Return the samples before and after a position, and the share of the second."""
    position = min(max(position, 0.0), length - 1.0)
    before = int(position)
    return np.uint64(before), np.uint64(min(before + 1, length - 1)), np.float32(position - before)


@fused_kernel
def _add(source: np.ndarray, ratio: float, top: float, left: float, target: np.ndarray) -> None:
    depth, height, width = source.shape
    n_columns = target.shape[2]
    line = np.empty(width + 1, np.float32)
    is_doubling = ratio == 0.5 and left == 0 and (n_columns + 1) // 2 == width
    for plane in range(depth):
        for y in range(target.shape[1]):
            above, below, share = _neighbors(top + y * ratio, height)
            upper = source[plane, above]
            lower = source[plane, below]
            row = target[plane, y]
            for x in range(width):
                line[x] = upper[x] + share * (lower[x] - upper[x])
            line[width] = line[width - 1]
            n_pairs = n_columns // 2 if is_doubling else 0
            for x in range(n_pairs):  # The usual case, in a form that vectorises.
                row[2 * x] += line[x]
                row[2 * x + 1] += _HALF * (line[x] + line[x + 1])
            for x in range(2 * n_pairs, n_columns):
                before, after, part = _neighbors(left + x * ratio, width)
                row[x] += line[before] + part * (line[after] - line[before])


@fused_kernel
def _pick(source: np.ndarray, rows: np.ndarray, columns: np.ndarray, picked: np.ndarray) -> None:
    depth, height, width = source.shape
    for first in range(0, depth, 4):  # More planes at once would collide in the cache.
        for point in range(len(rows)):
            above, below, down = _neighbors(rows[point], height)
            before, after, across = _neighbors(columns[point], width)
            for plane in range(first, min(first + 4, depth)):
                upper = source[plane, above, before]
                upper += across * (source[plane, above, after] - upper)
                lower = source[plane, below, before]
                lower += across * (source[plane, below, after] - lower)
                picked[plane, point] = upper + down * (lower - upper)
