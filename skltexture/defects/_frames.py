"""Checking a frame as a whole, since every other cue is relative to the frame itself.

A signature holds medians, which a local defect hardly moves. It may differ from the good images'
in the ways that they differ from one another, and in those that focus, noise and contrast cause.
"""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._input.images import Picture
from .._operators.filters import gaussian
from .._operators.holes import fill_holes
from ._cells import medians, sample_cells, sample_maps, zero_holes
from ._templates import N_TEMPLATES, SIZE

# What a frame may differ by in any direction, in logarithms: for its amplitudes as a root mean
# square, for its tints, and for its brightness. Set on 19 materials under 15 changes each.
_FLOORS = {"texture": 0.15, "tints": 0.04}
_DARKEST = 1.8
_CONTRAST = 0.3
# Orthogonal polynomials on a patch, but for its level and its two slopes, which shading changes.
_POLYNOMIALS = np.linalg.qr(np.vander(np.arange(SIZE), increasing=True))[0].T
_WAVES = np.delete(np.kron(_POLYNOMIALS, _POLYNOMIALS), [0, 1, SIZE], axis=0).astype(np.float32)
_FAINTEST = 1e-3  # An amplitude in log grey levels that is under the rounding of 8 bits.
_N_AMPLITUDES = N_TEMPLATES + 2 * len(_WAVES)
_N_CELLS = 384


class Signature(NamedTuple):
    """What a tile is like as a whole."""

    texture: np.ndarray  # For each mixture, log amplitudes in 3 octaves, and 4 shapes.
    tints: np.ndarray
    level: float  # The logarithm of the mean, if the image is of integers.
    dtype: str
    n_cells: int  # How many cells it rests on.


def signature(picture: Picture, mixtures: list[list[np.ndarray]], tints: np.ndarray) -> Signature:
    """Summarize the maps of `DefectFeatures`."""
    cells = sample_cells(~np.isnan(sum(maps[0] for maps in mixtures[0])), _N_CELLS)
    picked = cells if len(cells) else np.zeros(1, int)
    sample = functools.partial(sample_maps, cells=picked)
    texture = []
    for energies, half, quarter, _ in mixtures:
        patches = np.array([sample(half), sample(quarter)])
        texture.append(np.log(medians(sample(energies[:-1])) + 1e-3) / 2)
        texture.append(np.log(medians(abs(_WAVES @ patches)) + _FAINTEST).ravel())
        # Pores and grains can have one spectrum, and differ in how their levels are spread.
        levels = np.sort(patches[:, SIZE**2 // 2])[:, len(picked) * np.array([1, 3, 4, 5, 7]) // 8]
        lowest, low, middle, high, highest = levels.T
        width = highest - lowest + 10 * _FAINTEST
        texture.append(2 * np.ravel([highest + lowest - 2 * middle, high - low] / width))
    pixels = picture.planes[:, ::8, ::8]
    mean = np.nansum(abs(pixels)) / max(np.isfinite(pixels).sum(), 1)
    return Signature(
        zero_holes(np.concatenate(texture)),
        zero_holes(medians(sample(tints))),
        float(np.log1p(mean)) if picture.dtype.kind == "u" else 0,
        picture.dtype.name,
        len(cells),
    )


def altered_pictures(picture: Picture) -> Iterator[Picture]:
    """Yield a picture under the modest changes of focus and noise that must raise no alarm."""
    holes = np.where(np.isnan(picture.planes), np.nan, 0)
    level = np.nanmean(abs(picture.planes)) or 1
    planes = np.array([fill_holes(plane) / level for plane in picture.planes], np.float32)
    noise = np.random.RandomState(0).standard_normal(planes.shape)
    changed = [np.array([gaussian(plane, sigma) for plane in planes]) for sigma in (0.6, 1.2)]
    changed += [planes + share * noise for share in (0.015, 0.04)]
    for one in changed:
        yield picture._replace(planes=(one + holes).astype(np.float32), rgb=None)


def fit_frames(signatures: list[Signature], changes: np.ndarray) -> dict[str, Any]:
    """Learn what frames may be like. ``changes`` has a row for each harmless change of texture."""
    textures = np.array([one.texture for one in signatures])
    is_amplitude = np.arange(textures.shape[1]) % (_N_AMPLITUDES + 4) < _N_AMPLITUDES
    changes = np.vstack([changes, _CONTRAST * is_amplitude])
    tints = np.array([one.tints for one in signatures])
    dtype = signatures[0].dtype
    return {
        "texture": _fit_part(textures, changes, _FLOORS["texture"]),
        "tints": _fit_part(tints, np.zeros((0, tints.shape[1])), _FLOORS["tints"]),
        "level": float(np.median([one.level for one in signatures if one.dtype == dtype])),
        "dtype": dtype,
    }


def _fit_part(rows: np.ndarray, changes: np.ndarray, floor: float) -> dict[str, Any]:
    """Fit a Gaussian of covariance ``floor^2 I + R'R``, in the form of Woodbury's identity."""
    center = np.median(rows, axis=0)
    offsets = rows - center
    norms = np.linalg.norm(offsets, axis=1, keepdims=True) + 1e-12
    offsets *= np.minimum(2 * np.median(norms) / norms, 1)  # A wrong image among them stays wrong.
    spans = np.vstack([offsets * np.sqrt(8 / len(rows)), changes])
    spans *= np.sqrt(4 / len(center)) / floor
    explained = np.linalg.solve(np.linalg.cholesky(spans @ spans.T + np.eye(len(spans))), spans)
    return {"center": center, "explained": explained, "floor": floor}


def frame_distances(one: Signature, model: dict[str, Any]) -> np.ndarray:
    """Return how far a signature's texture, tints and darkness are from the good ones."""
    distances = []
    for name in "texture", "tints":
        offset = (getattr(one, name) - model[name]["center"]) / model[name]["floor"]
        explained = model[name]["explained"] @ offset
        distances.append(np.sqrt(max(offset @ offset - explained @ explained, 0) / len(offset)))
    distances.append((one.dtype == model["dtype"]) * max(model["level"] - one.level, 0) / _DARKEST)
    return np.array(distances) * min(one.n_cells / 320, 0.85) ** 0.5  # Few cells prove little.


def frame_limits(held_out: np.ndarray) -> np.ndarray:
    """Return the distances past which a frame is plainly wrong, from those of good frames."""
    return np.maximum(3 * np.median(held_out, axis=0), 1)


def name_fault(one: Signature, model: dict[str, Any], excess: np.ndarray) -> str:
    """Say in what way a frame is wrong, given its distances as multiples of their limits."""
    if excess[2] > 1:
        return "too dark"
    if excess[0] <= 1:
        return "wrong color"
    usual = model["texture"]["center"][:_N_AMPLITUDES]
    found = one.texture[:_N_AMPLITUDES]
    coarse = slice(-len(_WAVES), None)
    if found[coarse].max() < min(usual[coarse].max() - 2, np.log(0.006)):
        return "blank"
    change = found - usual
    is_blurred = change[:N_TEMPLATES].mean() < min(change[coarse].mean(), -0.7)
    return "out of focus" if is_blurred and change[N_TEMPLATES:].max() < 0.4 else "wrong material"
