"""Checking a frame as a whole, since every other cue is relative to the frame itself.

A signature holds medians, which a local defect hardly moves. It may differ from the good images'
in the ways that they differ from one another, and in those that focus, noise and contrast cause.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._columns import Role
from .._description.maps import FeatureMaps
from .._input.images import Picture
from .._operators.filters import gaussian, medians
from .._operators.holes import fill_holes, zero_holes
from .._operators.sampling import sample_cells, sample_maps
from .._stored import record
from ..descriptors import DefectFeatures

_SIZE = DefectFeatures._patch_size
_N_TEMPLATES = _SIZE**2 - 1
# What a frame may differ by in any direction, in logarithms: for its amplitudes as a root mean
# square, for its tints, and for its brightness. Set on 19 materials under 15 changes each.
_TEXTURE_FLOOR = 0.15
_TINT_FLOOR = 0.04
_DARKEST = 1.8
_CONTRAST = 0.3
# Orthogonal polynomials on a patch, but for its level and its two slopes, which shading changes.
_POLYNOMIALS = np.linalg.qr(np.vander(np.arange(_SIZE), increasing=True))[0].T
_WAVES = np.delete(np.kron(_POLYNOMIALS, _POLYNOMIALS), [0, 1, _SIZE], axis=0).astype(np.float32)
_FAINTEST = 1e-3  # An amplitude in log grey levels that is under the rounding of 8 bits.
_N_AMPLITUDES = _N_TEMPLATES + 2 * len(_WAVES)
_N_CELLS = 384
_ROLES = Role.ENERGY, Role.FINE_PATCH, Role.COARSE_PATCH


class Signature(NamedTuple):
    """What a tile is like as a whole."""

    texture: np.ndarray  # For each mixture, log amplitudes in 3 octaves, and 4 shapes.
    tints: np.ndarray
    level: float  # The logarithm of the mean, if the image is of integers.
    dtype: str
    n_cells: int  # How many cells it rests on.

    @classmethod
    def of(cls, picture: Picture, maps: FeatureMaps) -> "Signature":
        """Summarize the maps of `DefectFeatures`."""
        mixtures = list(zip(*map(maps.of_role, _ROLES), strict=True))
        cells = sample_cells(~np.isnan(sum(values[0] for values in mixtures[0])), _N_CELLS)
        picked = cells if len(cells) else np.zeros(1, int)
        texture = []
        for mixture in mixtures:
            energies, *both = (sample_maps(values, picked) for values in mixture)
            patches = np.array(both)
            texture.append(np.log(medians(energies) + 1e-3) / 2)
            texture.append(np.log(medians(abs(_WAVES @ patches)) + _FAINTEST).ravel())
            # Pores and grains can have one spectrum, and differ in how their levels are spread.
            eighths = len(picked) * np.array([1, 3, 4, 5, 7]) // 8
            lowest, low, middle, high, highest = np.sort(patches[:, _SIZE**2 // 2])[:, eighths].T
            width = highest - lowest + 10 * _FAINTEST
            texture.append(2 * np.ravel([highest + lowest - 2 * middle, high - low] / width))
        tints = [medians(sample_maps(values, picked)) for values in maps.of_role(Role.TINT)]
        pixels = picture.planes[:, ::8, ::8]
        mean = np.nansum(abs(pixels)) / max(np.isfinite(pixels).sum(), 1)
        level = float(np.log1p(mean)) if picture.dtype.kind == "u" else 0
        texture_row, tint_row = (zero_holes(np.concatenate(parts)) for parts in (texture, tints))
        return cls(texture_row, tint_row, level, picture.dtype.name, len(cells))


@record
class Subspace(NamedTuple):
    """A Gaussian of a few long rows, of covariance ``floor^2 I + R'R``, in Woodbury's form."""

    center: np.ndarray
    explained: np.ndarray
    floor: float

    @classmethod
    def fit(cls, rows: np.ndarray, changes: np.ndarray, floor: float) -> "Subspace":
        """Allow for how the rows differ, and for some further ``changes``."""
        center = np.median(rows, axis=0)
        offsets = rows - center
        norms = np.linalg.norm(offsets, axis=1, keepdims=True) + 1e-12
        offsets *= np.minimum(2 * np.median(norms) / norms, 1)  # A wrong image stays wrong.
        spans = np.vstack([offsets * np.sqrt(8 / len(rows)), changes])
        spans *= np.sqrt(4 / len(center)) / floor
        root = np.linalg.cholesky(spans @ spans.T + np.eye(len(spans)))
        return cls(center, np.linalg.solve(root, spans), floor)

    def distance(self, row: np.ndarray) -> float:
        """Return the root mean square of a row's whitened offset."""
        offset = (row - self.center) / self.floor
        explained = self.explained @ offset
        return np.sqrt(max(offset @ offset - explained @ explained, 0) / len(offset))


@record
class Frames(NamedTuple):
    """What good frames may be like."""

    texture: Subspace
    tints: Subspace
    level: float
    dtype: str

    @classmethod
    def fit(cls, signatures: list[Signature], changes: np.ndarray) -> "Frames":
        """Learn from good frames. ``changes`` has a row for each harmless change of texture."""
        textures = np.array([one.texture for one in signatures])
        is_amplitude = np.arange(textures.shape[1]) % (_N_AMPLITUDES + 4) < _N_AMPLITUDES
        tints = np.array([one.tints for one in signatures])
        dtype = signatures[0].dtype
        return cls(
            Subspace.fit(textures, np.vstack([changes, _CONTRAST * is_amplitude]), _TEXTURE_FLOOR),
            Subspace.fit(tints, np.zeros((0, tints.shape[1])), _TINT_FLOOR),
            float(np.median([one.level for one in signatures if one.dtype == dtype])),
            dtype,
        )

    def distances(self, one: Signature) -> np.ndarray:
        """Return how far a signature's texture, tints and darkness are from the good ones."""
        darkness = (one.dtype == self.dtype) * max(self.level - one.level, 0) / _DARKEST
        distances = self.texture.distance(one.texture), self.tints.distance(one.tints), darkness
        return np.array(distances) * min(one.n_cells / 320, 0.85) ** 0.5  # Few cells prove little.

    def name_fault(self, one: Signature, excess: np.ndarray) -> str:
        """Say in what way a frame is wrong, given its distances as multiples of their limits."""
        texture, _, darkness = excess
        if darkness > 1:
            return "too dark"
        if texture <= 1:
            return "wrong color"
        usual = self.texture.center[:_N_AMPLITUDES]
        found = one.texture[:_N_AMPLITUDES]
        coarse = slice(-len(_WAVES), None)
        if found[coarse].max() < min(usual[coarse].max() - 2, np.log(0.006)):
            return "blank"
        change = found - usual
        is_blurred = change[:_N_TEMPLATES].mean() < min(change[coarse].mean(), -0.7)
        is_blurred &= change[_N_TEMPLATES:].max() < 0.4
        return "out of focus" if is_blurred else "wrong material"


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
