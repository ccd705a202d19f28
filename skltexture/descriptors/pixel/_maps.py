"""The maps of `PixelFeatures`: shapes at each level of a pyramid, and their pooled energies.

Level ``n`` has a sample at every ``2 ** n``-th pixel. Planes come standardised and without holes.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..._columns import Role
from ..._operators.borders import mirror
from ..._operators.filters import gaussian, gaussian_derivatives
from ..._operators.jet import invariants
from ..._operators.jit import inline, kernel, summing_kernel
from ..._operators.lattices import halve_planes

N_LEVELS = 7


class Group(NamedTuple):
    """Planes of one level and one role, with their names."""

    level: int
    names: list[str]
    values: np.ndarray
    role: Role = Role.TEXTURE


# The levels to which the energies of each level are pooled.
_GREY_POOLS = {0: (2, 3, 4), 1: (2, 3, 4, 5), 2: (4, 5, 6), 3: (5, 6)}
_BAND_POOLS = {0: (2, 4), 1: (3,), 2: (4,)}
_DETAIL_POOLS = {0: (2, 4), 1: (2, 4), 2: (4,)}

_SHAPES = ["slope", "valley", "ridge"]
_ENERGIES = [
    *("energy", "fineness", "linearity", "dark_spots", "bright_spots", "evenness"),
    *("polarity", "edge_coherence", "line_coherence", "direction_cos", "direction_sin"),
]
_GAPS = ["over_erosion", "under_dilation", "over_opening", "under_closing"]
_TONES = np.linspace(-5 / 3, 5 / 3, 6, dtype=np.float32)  # In deviations.

# What is added before a logarithm or a division, in deviations: about the rounding of 8 bits.
_FAINT = np.float32(0.01)
_TINY = np.float32(1e-6)
_ZERO = np.float32(0)
_ONE = np.float32(1)
_HALF = np.float32(0.5)


def grey_groups(plane: np.ndarray) -> Iterator[Group]:
    """Describe brightness, shape and texture, from single pixels to about 100 of them."""
    smooth = gaussian(plane, 0.7, 2.5)
    yield Group(0, ["pixel"], plane[None])
    for level, (octave,) in _pooled(plane[None], 0, range(N_LEVELS - 1)):
        jet = _jet(octave)
        if level in _GREY_POOLS:
            yield from _energy_groups(jet, level, _GREY_POOLS[level])
            yield Group(level, _GAPS, _gaps(octave if level else smooth))
        if level == 0:  # Single pixels are mostly noise.
            jet = _jet(smooth, out=jet)
        yield Group(level, ["value"], (gaussian(octave, 0.7, 2.5) if level else smooth)[None])
        yield Group(level, _SHAPES, _shapes(jet))

    for level, grains in _pooled(_grains(plane), 0, _GREY_POOLS[0]):
        ratios = np.log((grains[1:] + _FAINT) / (grains[0] + _FAINT))
        yield Group(level, ["speckle", "checks"], ratios, Role.INCIDENTAL)

    # Soft thresholds let a linear model pick out a grey that lies between two others.
    tones = 1.5 * smooth + (_HALF - 1.5 * _TONES)[:, None, None]
    for level, pooled in _pooled(tones.clip(0, 1, out=tones), 0, (0, 2, 4)):
        yield Group(level, [f"above{tone:+.1f}" for tone in _TONES], pooled)


def color_groups(grey: np.ndarray, red: np.ndarray, yellow: np.ndarray) -> Iterator[Group]:
    """Describe two opponent colours, how much they vary, and how they vary with brightness."""
    names = ["grey", "red", "yellow"]
    for level, planes in _pooled(np.array([grey, red, yellow]), 0, range(N_LEVELS - 1)):
        yield Group(level, names[1:], planes[1:])
        if level in (1, 3):
            yield Group(level, ["red_size", "yellow_size"], abs(planes[1:]))
        if level in _DETAIL_POOLS:
            yield from _detail_groups(planes, names, level, _FAINT / 5)


def band_groups(bands: np.ndarray, names: list[str]) -> Iterator[Group]:
    """Describe the texture of each of a few bands, and how each pair of them correlates."""
    for level, planes in _pooled(bands, 0, list(_BAND_POOLS)):
        yield Group(level, names, planes)
        yield from _detail_groups(planes, names, level, _FAINT)
        for name, plane in zip(names, planes, strict=True):
            for group in _energy_groups(_jet(plane), level, _BAND_POOLS[level]):
                yield group._replace(names=[f"{name}_{energy}" for energy in group.names])


def spectrum_groups(band: np.ndarray, name: str) -> Iterator[Group]:
    """Describe one of many bands by its mean and its grain alone."""
    for level, (mean, grain) in _pooled(np.array([band, abs(_detail(band))]), 0, (2, 4)):
        yield Group(level, [name, f"{name}_grain"], np.array([mean, np.log(grain + _FAINT)]))


def _jet(plane: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    return gaussian_derivatives(plane, 0.7, 2.5, out=out)


def _detail(plane: np.ndarray) -> np.ndarray:
    return plane - gaussian(plane, 1.0, 3)


def _grains(plane: np.ndarray) -> np.ndarray:
    """Return the sizes of differences between neighbouring pixels, which a jet smooths away."""
    grains = np.empty((3, *plane.shape), np.float32)
    _differences(mirror(plane, 1), grains)
    return grains


def _pooled(
    planes: np.ndarray, level: int, pools: Sequence[int]
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the local means of one level's planes at some levels. They must not be written to."""
    for pool in pools:
        for _ in range(level, pool):
            planes = halve_planes(planes)
        level = pool
        yield pool, planes


def _shapes(jet: np.ndarray) -> np.ndarray:
    """Return the gradient's size and the Hessian's eigenvalues, under signed logarithms."""
    shapes = np.empty((3, *jet.shape[1:]), np.float32)
    _invariants(jet.reshape(5, -1), shapes.reshape(3, -1))
    sizes = abs(shapes)
    sizes *= 40
    sizes += 1
    return np.copysign(np.log(sizes, out=sizes), shapes, out=shapes)


def _energy_groups(jet: np.ndarray, level: int, pools: Sequence[int]) -> Iterator[Group]:
    responses = np.empty((len(_ENERGIES), *jet.shape[1:]), np.float32)
    _rectify(jet.reshape(5, -1), responses.reshape(len(responses), -1))
    for pool, means in _pooled(responses, level, pools):
        slope, blob, line = means[:3] + _FAINT / 2
        dark, bright, root, sign, edge_cos, edge_sin, line_cos, line_sin = means[3:]
        energies = [
            *np.log([slope, blob / slope, line / blob]),
            dark / blob,
            bright / blob,
            root * root / slope,
            sign / np.sqrt(blob),
            np.sqrt(edge_cos**2 + edge_sin**2) / slope,
            np.sqrt(line_cos**2 + line_sin**2) / blob,
        ]
        names = [f"{name}{level}" for name in _ENERGIES]
        yield Group(pool, names[:-2], np.array(energies))
        yield Group(pool, names[-2:], np.array([edge_cos, edge_sin]) / slope, Role.INCIDENTAL)


def _detail_groups(
    planes: np.ndarray, names: list[str], level: int, faint: np.float32
) -> Iterator[Group]:
    """Yield the planes' log spreads, and the correlation of each pair."""
    details = [_detail(plane) for plane in planes]

    def spreads(detail: np.ndarray) -> dict[int, np.ndarray]:
        pooled = _pooled(abs(detail)[None], level, _DETAIL_POOLS[level])
        return {pool: means + faint for pool, means in pooled}

    own = [spreads(detail) for detail in details]
    for name, pools in zip(names, own, strict=True):
        for pool, spread in pools.items():
            yield Group(pool, [f"{name}_spread{level}"], np.log(spread))
    # A sum's spread tells a correlation, and wild pixels sway it less than they would a product.
    for first, second in itertools.combinations(range(len(planes)), 2):
        for pool, both in spreads(details[first] + details[second]).items():
            one = own[first][pool]
            other = own[second][pool]
            correlation = (both**2 - one**2 - other**2) / (2 * one * other)
            yield Group(
                pool, [f"{names[first]}_with_{names[second]}{level}"], correlation.clip(-2, 2)
            )


def _gaps(plane: np.ndarray) -> np.ndarray:
    """Return the log distances to the 7 x 7 erosion, dilation, opening and closing."""
    gaps = np.empty((4, *plane.shape), np.float32)
    _erode(plane, _ONE, gaps[0])
    _erode(plane, -_ONE, gaps[1])
    _erode(gaps[0], -_ONE, gaps[2])
    _erode(gaps[1], _ONE, gaps[3])
    gaps -= plane
    np.abs(gaps, out=gaps)
    gaps += 10 * _FAINT
    return np.log(gaps, out=gaps)


@kernel
def _differences(padded: np.ndarray, grains: np.ndarray) -> None:
    for y in range(grains.shape[1]):
        above, row, below = padded[y], padded[y + 1], padded[y + 2]
        steps, speckle, checks = grains[0, y], grains[1, y], grains[2, y]
        for x in range(len(steps)):
            middle = row[x + 1]
            right = row[x + 2] - middle
            down = below[x + 1] - middle
            steps[x] = abs(right) + abs(down)
            speckle[x] = abs(right + down + (row[x] - middle) + (above[x + 1] - middle))
            checks[x] = abs(below[x + 2] - below[x + 1] - right)


@kernel
def _erode(plane: np.ndarray, sign: np.float32, out: np.ndarray) -> None:
    """Take the 7 x 7 minimum or, with a sign of -1, maximum. SciPy's is much slower."""
    height, width = plane.shape
    line = np.full(width + 6, np.inf, np.float32)
    inside = line[3:]
    for y in range(height):
        for x in range(width):
            inside[x] = sign * plane[y, x]
        for gap in range(1, 4):
            above = plane[max(y - gap, 0)]
            below = plane[min(y + gap, height - 1)]
            for x in range(width):
                inside[x] = _least(inside[x], sign * above[x], sign * below[x])
        result = out[y]
        for x in range(width):
            left = _least(line[x], line[x + 1], line[x + 2])
            result[x] = sign * _least(
                left, line[x + 3], _least(line[x + 4], line[x + 5], line[x + 6])
            )


@inline
def _least(first: float, second: float, third: float) -> float:
    """Return the lowest. The built-in min looks for NaN, which keeps a loop from vectorising."""
    lower = first if first < second else second
    return lower if lower < third else third


@summing_kernel
def _invariants(jet: np.ndarray, shapes: np.ndarray) -> None:
    slope, valley, ridge = shapes[0], shapes[1], shapes[2]
    for x in range(len(slope)):
        slope[x], valley[x], ridge[x], _ = invariants(jet, np.uint64(x))
    for x in range(len(slope)):  # From the Laplacian and the curvature.
        valley[x], ridge[x] = _HALF * (valley[x] + ridge[x]), _HALF * (valley[x] - ridge[x])


@summing_kernel
def _rectify(jet: np.ndarray, out: np.ndarray) -> None:
    """Fill in what `_energy_groups` pools. Loops over few arrays each are what vectorises."""
    for start in range(0, jet.shape[1], 1024):
        run = slice(start, start + 1024)
        dx, dy, dxx, dxy, dyy = jet[0, run], jet[1, run], jet[2, run], jet[3, run], jet[4, run]
        slope, blob, line = out[0, run], out[1, run], out[2, run]
        dark, bright, root, sign = out[3, run], out[4, run], out[5, run], out[6, run]
        edge_cos, edge_sin, line_cos, line_sin = out[7, run], out[8, run], out[9, run], out[10, run]
        for x in range(len(slope)):
            slope[x] = np.sqrt(dx[x] * dx[x] + dy[x] * dy[x])
            root[x] = np.sqrt(slope[x])
        for x in range(len(slope)):  # The gradient at twice its angle, so that opposites add up.
            inverse = np.float32(1) / (slope[x] + _TINY)
            edge_cos[x] = (dx[x] * dx[x] - dy[x] * dy[x]) * inverse
            edge_sin[x] = (dx[x] + dx[x]) * dy[x] * inverse
        for x in range(len(slope)):
            blob[x] = _HALF * (dxx[x] + dyy[x])
            line_cos[x] = _HALF * (dxx[x] - dyy[x])
        for x in range(len(slope)):
            line[x] = np.sqrt(line_cos[x] * line_cos[x] + dxy[x] * dxy[x])
            share = blob[x] / (line[x] + _TINY)
            line_cos[x] *= share
            line_sin[x] = dxy[x] * share
        for x in range(len(slope)):
            dark[x] = max(blob[x] - line[x], _ZERO)
            bright[x] = max(-blob[x] - line[x], _ZERO)
        for x in range(len(slope)):
            valley = np.sqrt(max(line[x] + blob[x], _ZERO))
            ridge = np.sqrt(max(line[x] - blob[x], _ZERO))
            sign[x] = valley - ridge
            blob[x] = abs(blob[x])
