"""Putting the cues on one scale: that of the peaks which good images reach, at each place.

Good parts often have a rim, a shadow or a selvedge along the frame. So the peaks are measured
apart for each distance from the border, and a cue counts for less only where good images need it.
"""

import numpy as np

from ._cells import blur
from ._cues import Evidence
from ._gaussians import Model
from ._views import View

_RIM = 8  # In cells. From 6 to 12 did as well on machined parts.
_LEAST_RIM = 1.3  # Peaks at the border that are less high than this times the others are chance.


def measure_peaks(view: View, evidence: Evidence) -> np.ndarray:
    """Return ``(n_cues, 2, 9)``: the peaks at each depth, down and across, without the corners."""
    rows, columns = _depths(view)
    peaks = np.zeros((2, _RIM + 1, len(evidence.values)), np.float32)
    np.maximum.at(peaks[0], rows, evidence.values[:, :, columns == _RIM].max(axis=2, initial=0).T)
    np.maximum.at(peaks[1], columns, evidence.values[:, rows == _RIM].max(axis=1, initial=0).T)
    return peaks.transpose(2, 0, 1)


def fit_scales(peaks: np.ndarray, spreads: np.ndarray, settings: np.ndarray) -> Model:
    """Learn the scales from the `measure_peaks` and the spreads of several good images."""
    floors, _, is_erratic = settings
    usual = np.median(peaks[:, :, 0, _RIM], axis=0)
    interior = np.maximum(np.where(is_erratic, peaks.max(axis=(0, 2, 3)), usual), floors)
    # Rims vary in width, so each depth allows what any deeper one shows.
    rims = np.maximum.accumulate(peaks[..., _RIM - 1 :: -1], axis=-1)[..., ::-1]
    factors = np.quantile(rims, 0.75, axis=0).astype(np.float32) / interior[:, None, None]
    surplus = (factors - 1).clip(0) * (factors[..., :1] > _LEAST_RIM)
    return {
        "peaks": interior,
        "rims": np.pad(surplus, [(0, 0), (0, 0), (0, 1)]),
        "spreads": np.median(spreads, axis=0),
    }


def own_scales(evidence: Evidence, trusted: np.ndarray) -> Model:
    """Return scales for a view that has no good images, from its trusted cells."""
    # On plain textures, a cue's peak is about 8 times its mean, or past this if it has a long tail.
    values = evidence.values[:, trusted]
    guesses = [
        8 * values.mean(axis=1),
        1.3 * np.quantile(values, 0.99, axis=1),
        evidence.settings[0],
    ]
    peaks = np.max(guesses, axis=0).astype(np.float32)
    rims = np.zeros((len(peaks), 2, _RIM + 1), np.float32)
    return {"peaks": peaks, "rims": rims, "spreads": evidence.spreads}


def fuse(view: View, evidence: Evidence, scales: Model) -> np.ndarray:
    """Return one map of a view's cells, which is a little under 1 at the peak of a good image."""
    rows, columns = _depths(view)
    # In a noisier image every cue varies more. A cleaner one is held to no higher standard.
    roughness = np.maximum(evidence.spreads / scales["spreads"], 1)
    weights = evidence.settings[1]
    gains = weights / (np.linalg.norm(weights, 3) * scales["peaks"] * roughness)
    scaled = evidence.values * gains[:, None, None]
    scaled /= (1 + scales["rims"][:, 0, rows])[:, :, None] + scales["rims"][:, 1, columns][:, None]
    # With cubes, one strong cue outweighs several that are high by chance.
    fused = np.cbrt(np.einsum("ijk,ijk,ijk->jk", scaled, scaled, scaled))
    # A defect fades out past its core. The cap keeps a strong one from glowing further.
    fused = np.maximum(fused, 1.2 * blur(np.minimum(fused, 1.2), 3))
    if evidence.network is None:
        return fused
    return (fused + 0.8 * evidence.network / scales["network"]) / 2


def _depths(view: View) -> list[np.ndarray]:
    """Return how far each row, and each column, is from the border. All the interior is alike."""
    depths = []
    for span, length in zip(view.cells, view.grid_shape, strict=True):
        positions = np.arange(span.start, span.stop)
        depth = np.minimum(positions, length - 1 - positions)
        depths.append(np.where(depth < min(_RIM, length // 4), depth, _RIM))
    return depths
