"""Putting the cues on one scale: that of the peaks which good images reach, at each place.

Good parts often have a rim, a shadow or a selvedge along the frame. So the peaks are measured
apart for each distance from the border, and a cue counts for less only where good images need it.
"""

from typing import NamedTuple

import numpy as np

from .._operators.filters import blur
from .._stored import record
from ._cues import Evidence
from ._views import View

_RIM = 8  # In cells. From 6 to 12 did as well on machined parts.
_LEAST_RIM = 1.3  # Peaks at the border that are less high than this times the others are chance.


class Peaks(NamedTuple):
    """How high the cues of a good image, or of one of its tiles, get."""

    heights: np.ndarray  # (n_cues, 2, 9): at each depth, down and across, without the corners.
    spreads: np.ndarray
    network: float
    floors: np.ndarray
    is_erratic: np.ndarray

    @classmethod
    def of(cls, view: View, evidence: Evidence) -> "Peaks":
        """Measure one tile."""
        rows, columns = _depths(view)
        values = evidence.values
        heights = np.zeros((2, _RIM + 1, len(values)), np.float32)
        np.maximum.at(heights[0], rows, values[:, :, columns == _RIM].max(axis=2, initial=0).T)
        np.maximum.at(heights[1], columns, values[:, rows == _RIM].max(axis=1, initial=0).T)
        network = 0 if evidence.network is None else evidence.network.max()
        return cls(
            heights.transpose(2, 0, 1),
            evidence.spreads,
            network,
            evidence.floors,
            evidence.is_erratic,
        )

    @classmethod
    def join(cls, tiles: list["Peaks"]) -> "Peaks":
        """Sum up the tiles of an image."""
        heights, spreads, network, floors, is_erratic = map(np.array, zip(*tiles, strict=True))
        return cls(heights.max(0), np.median(spreads, 0), network.max(), floors[0], is_erratic[0])


@record
class Scales(NamedTuple):
    """What each cue is divided by."""

    peaks: np.ndarray  # In the interior.
    rims: np.ndarray  # (n_cues, 2, 9): the share of that which is added at each depth.
    spreads: np.ndarray
    network: float = 1

    @classmethod
    def fit(cls, images: list[Peaks]) -> "Scales":
        """Learn from several good images."""
        peaks, spreads, network, floors, is_erratic = map(np.array, zip(*images, strict=True))
        usual = np.median(peaks[:, :, 0, _RIM], axis=0)
        interior = np.maximum(np.where(is_erratic[0], peaks.max(axis=(0, 2, 3)), usual), floors[0])
        # Rims vary in width, so each depth allows what any deeper one shows.
        rims = np.maximum.accumulate(peaks[..., _RIM - 1 :: -1], axis=-1)[..., ::-1]
        factors = np.quantile(rims, 0.75, axis=0).astype(np.float32) / interior[:, None, None]
        is_rim = np.median(rims[..., :1], axis=0) > _LEAST_RIM * interior[:, None, None]
        surplus = (factors - 1).clip(0) * is_rim
        surplus = np.pad(surplus, [(0, 0), (0, 0), (0, 1)])
        return cls(interior, surplus, np.median(spreads, axis=0), float(np.median(network)) + 1e-4)

    @classmethod
    def guess(cls, evidence: Evidence, trusted: np.ndarray) -> "Scales":
        """Return scales for a view that has no good images, from its trusted cells."""
        # On plain textures, a cue's peak is about 8 times its mean, unless it has a long tail.
        values = evidence.values[:, trusted]
        guesses = 8 * values.mean(axis=1), 1.3 * np.quantile(values, 0.99, axis=1), evidence.floors
        peaks = np.max(guesses, axis=0).astype(np.float32)
        return cls(peaks, np.zeros((len(peaks), 2, _RIM + 1), np.float32), evidence.spreads)

    def fuse(self, view: View, evidence: Evidence) -> np.ndarray:
        """Return one map of a view's cells, which is a little under 1 at a good image's peak."""
        rows, columns = _depths(view)
        # In a noisier image every cue varies more. A cleaner one is held to no higher standard.
        roughness = np.maximum(evidence.spreads / self.spreads, 1)
        gains = evidence.weights / (np.linalg.norm(evidence.weights, 3) * self.peaks * roughness)
        scaled = evidence.values * gains[:, None, None]
        scaled /= (1 + self.rims[:, 0, rows])[:, :, None] + self.rims[:, 1, columns][:, None]
        # With cubes, one strong cue outweighs several that are high by chance.
        fused = np.cbrt(np.einsum("ijk,ijk,ijk->jk", scaled, scaled, scaled))
        # A defect fades out past its core. The cap keeps a strong one from glowing further.
        fused = np.maximum(fused, 1.2 * blur(np.minimum(fused, 1.2), 3))
        if evidence.network is None:
            return fused
        return (fused + 0.8 * evidence.network / self.network) / 2


def _depths(view: View) -> list[np.ndarray]:
    """Return how far each row, and each column, is from the border. All the interior is alike."""
    depths = []
    for span, length in zip(view.cells, view.grid_shape, strict=True):
        positions = np.arange(span.start, span.stop)
        depth = np.minimum(positions, length - 1 - positions)
        depths.append(np.where(depth < min(_RIM, length // 4), depth, _RIM))
    return depths
