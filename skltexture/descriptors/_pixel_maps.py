"""The maps of `PixelFeatures`: shapes at each level of a pyramid, and their pooled energies.

Level ``n`` has a sample at every ``2 ** n``-th pixel. Planes come standardised and without holes.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._operators.filters import gaussian, gaussian_derivatives
from .._operators.jit import summing_kernel
from .._operators.pyramid import halve, octaves

N_LEVELS = 7

# A level, the names of its planes, and the planes.
Group = tuple[int, list[str], Sequence[np.ndarray] | np.ndarray]

# The levels to which the energies of each level are pooled.
_GREY_POOLS = {0: (2, 3, 4), 1: (2, 3, 4, 5), 2: (4, 5, 6), 3: (5, 6)}
_BAND_POOLS = {0: (2, 4), 1: (3,), 2: (4,)}
_DETAIL_POOLS = {0: (2, 4), 1: (2, 4), 2: (4,)}

_SHAPES = ["value", "slope", "valley", "ridge"]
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
_HALF = np.float32(0.5)


def grey_groups(plane: np.ndarray) -> Iterator[Group]:
    """Describe brightness, shape and texture, from single pixels to about 100 of them."""
    smooth = gaussian(plane, 0.7, 2.5)
    yield 0, ["pixel"], [plane]
    for level, octave in enumerate(octaves(plane, N_LEVELS - 1)):
        jet = _jet(octave)
        if level in _GREY_POOLS:
            yield from _energy_groups(jet, level, _GREY_POOLS[level])
            yield level, _GAPS, _gaps(octave if level else smooth)
        if level == 0:  # Single pixels are mostly noise.
            jet = _jet(smooth, out=jet)
        yield level, _SHAPES, [gaussian(octave, 0.7, 2.5) if level else smooth, *_shapes(jet)]

    for level, (steps, *grains) in _pooled(_grains(plane), 0, _GREY_POOLS[0]):
        yield level, ["speckle", "checks"], np.log((np.array(grains) + _FAINT) / (steps + _FAINT))

    # Soft thresholds let a linear model pick out a grey that lies between two others.
    tones = (1.5 * smooth + (_HALF - 1.5 * _TONES)[:, None, None]).clip(0, 1)
    names = [f"above{tone:+.1f}" for tone in _TONES]
    yield 0, names, tones
    for level, pooled in _pooled(tones, 0, (2, 4)):
        yield level, names, pooled


def color_groups(grey: np.ndarray, red: np.ndarray, yellow: np.ndarray) -> Iterator[Group]:
    """Describe two opponent colours, how much they vary, and how they vary with brightness."""
    pyramids = [octaves(plane, N_LEVELS - 1) for plane in (grey, red, yellow)]
    for level, (light, *colors) in enumerate(zip(*pyramids, strict=True)):
        yield level, ["red", "yellow"], colors
        if level in (1, 3):
            yield level, ["red_size", "yellow_size"], np.abs(colors)
        if level in _DETAIL_POOLS:
            names = ["grey", "red", "yellow"]
            yield from _detail_groups([light, *colors], names, level, np.float32(0.002))


def band_groups(bands: np.ndarray, names: list[str]) -> Iterator[Group]:
    """Describe the texture of each of a few bands, and how each pair of them correlates."""
    pyramids = [octaves(band, len(_BAND_POOLS)) for band in bands]
    for level, planes in enumerate(zip(*pyramids, strict=True)):
        yield level, names, planes
        yield from _detail_groups(planes, names, level, _FAINT)
        for name, plane in zip(names, planes, strict=True):
            for pool, energies, values in _energy_groups(_jet(plane), level, _BAND_POOLS[level]):
                yield pool, [f"{name}_{energy}" for energy in energies], values


def spectrum_groups(band: np.ndarray, name: str) -> Iterator[Group]:
    """Describe one of many bands by its mean and its grain alone."""
    means = octaves(band, 4)
    grain = octaves(abs(_detail(band)), 4)[-1]
    yield 1, [name], [means[1]]
    yield 3, [name, f"{name}_grain"], [means[3], np.log(grain + _FAINT)]


def _jet(plane: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    return gaussian_derivatives(plane, 0.7, 2.5, out=out)


def _detail(plane: np.ndarray) -> np.ndarray:
    return plane - gaussian(plane, 1.0, 3)


def _grains(plane: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the sizes of differences between neighbouring pixels, which a jet smooths away."""
    padded = np.pad(plane, 1, "reflect")
    across = np.diff(padded[1:], axis=1)
    down = np.diff(padded[:, 1:-1], axis=0)
    yield abs(across[:-1, 1:]) + abs(down[1:])
    yield abs(np.diff(across[:-1], axis=1) + np.diff(down, axis=0))
    yield abs(np.diff(across[:, 1:], axis=0))


def _pooled(planes: Any, level: int, pools: Sequence[int]) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the planes' local means at some coarser levels."""
    for coarser in range(level + 1, max(pools) + 1):
        planes = [halve(plane) for plane in planes]
        if coarser in pools:
            yield coarser, np.array(planes)


def _shapes(jet: np.ndarray) -> np.ndarray:
    """Return the gradient's size and the Hessian's eigenvalues, under signed logarithms."""
    shapes = np.empty((3, *jet.shape[1:]), np.float32)
    _invariants(jet.reshape(5, -1), shapes.reshape(3, -1))
    sizes = abs(shapes)
    sizes *= 40
    sizes += 1
    return np.copysign(np.log(sizes, out=sizes), shapes, out=shapes)


def _energy_groups(jet: np.ndarray, level: int, pools: Sequence[int]) -> Iterator[Group]:
    names = [f"{name}{level}" for name in _ENERGIES]
    for pool, means in _pooled(_rectified(jet), level, pools):
        slope, blob, line, dark, bright, root, sign, edge_cos, edge_sin, line_cos, line_sin = means
        for energy in slope, blob, line:
            energy += _FAINT / 2
        yield (
            pool,
            names,
            [
                *np.log([slope, blob / slope, line / blob]),
                dark / blob,
                bright / blob,
                root * root / slope,
                sign / np.sqrt(blob),
                np.sqrt(edge_cos**2 + edge_sin**2) / slope,
                np.sqrt(line_cos**2 + line_sin**2) / blob,
                edge_cos / slope,
                edge_sin / slope,
            ],
        )


def _rectified(jet: np.ndarray) -> Iterator[np.ndarray]:
    responses = np.empty((len(_ENERGIES), *jet.shape[1:]), np.float32)
    _rectify(jet.reshape(5, -1), responses.reshape(len(responses), -1))
    yield from responses


def _detail_groups(
    planes: Sequence[np.ndarray], names: list[str], level: int, faint: np.float32
) -> Iterator[Group]:
    """Yield the planes' log spreads, and the correlation of each pair."""
    details = [_detail(plane) for plane in planes]
    pairs = list(itertools.combinations(range(len(planes)), 2))
    # A sum's spread tells a correlation, and wild pixels sway it less than they would a product.
    sums = (details[first] + details[second] for first, second in pairs)
    names = [f"{name}_spread{level}" for name in names] + [
        f"{names[first]}_with_{names[second]}{level}" for first, second in pairs
    ]
    sizes = map(abs, itertools.chain(details, sums))
    for pool, spreads in _pooled(sizes, level, _DETAIL_POOLS[level]):
        spreads += faint
        for spread, (first, second) in zip(spreads[len(planes) :], pairs, strict=True):
            one, other = spreads[[first, second]]
            spread[...] = ((spread**2 - one**2 - other**2) / (2 * one * other)).clip(-1.5, 1.5)
        np.log(spreads[: len(planes)], out=spreads[: len(planes)])
        yield pool, names, spreads


def _gaps(plane: np.ndarray) -> np.ndarray:
    """Return the log distances to the 7 x 7 erosion, dilation, opening and closing."""
    low = _extreme(plane, np.minimum)
    high = _extreme(plane, np.maximum)
    gaps = np.array([low, high, _extreme(low, np.maximum), _extreme(high, np.minimum)])
    gaps -= plane
    np.abs(gaps, out=gaps)
    gaps += 10 * _FAINT
    return np.log(gaps, out=gaps)


def _extreme(plane: np.ndarray, choose: np.ufunc) -> np.ndarray:
    """Filter with a 7 x 7 minimum or maximum, by doubling runs. SciPy takes ten times as long."""
    plane = np.pad(plane, 3, "edge")
    for shift in 1, 2, 3:
        plane = choose(plane[shift:], plane[:-shift])
        plane = choose(plane[:, shift:], plane[:, :-shift])
    return plane


@summing_kernel
def _invariants(jet: np.ndarray, shapes: np.ndarray) -> None:
    dx, dy, dxx, dxy, dyy = jet[0], jet[1], jet[2], jet[3], jet[4]
    slope, valley, ridge = shapes[0], shapes[1], shapes[2]
    for x in range(len(slope)):
        slope[x] = np.sqrt(dx[x] * dx[x] + dy[x] * dy[x])
    for x in range(len(slope)):
        blob = _HALF * (dxx[x] + dyy[x])
        stretch = _HALF * (dxx[x] - dyy[x])
        line = np.sqrt(stretch * stretch + dxy[x] * dxy[x])
        valley[x] = blob + line
        ridge[x] = blob - line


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
