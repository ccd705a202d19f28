"""How the bands of a stack relate: their shares of the light, and their correlations."""

import itertools
import math

import numpy as np

from ..._input.units import black_level
from ..._operators.filters import TIE, gaussian, moments, standardize
from ..._operators.holes import counted_pixels
from ..._operators.pyramid import counted_octaves

_N_OCTAVES = 2
_DARK = 0.02  # Added before the logarithm, in mean brightnesses, so that an empty band is finite.
_TIGHTEST = 0.95  # Keeps Fisher's transform of a correlation finite.


def band_parts(planes: np.ndarray) -> dict[str, np.ndarray]:
    """Return "spectrum" and "bands" for planes of shape (B, H, W). Both are empty if B is 1."""
    if len(planes) == 1:
        return {"spectrum": np.empty(0), "bands": np.empty(0)}
    means = np.array([moments(plane)[0] - black_level(plane) for plane in planes])
    levels = np.log(means / (means.mean() or 1) + _DARK)

    has_data = ~np.isnan(planes).any(axis=0)
    masks = counted_octaves(None if has_data.all() else counted_pixels(has_data), _N_OCTAVES)
    bands = np.array([standardize(plane) for plane in planes])
    correlations = [_correlations(bands, masks[0])]
    for mask in masks:
        smooth = np.array([gaussian(band, 1.0, 3) for band in bands])
        correlations.append(_correlations(bands - smooth, mask))
        bands = smooth[:, ::2, ::2]
    # The other parts' variances grow with the bands, and a part that falls far behind fades out.
    gain = math.sqrt(len(planes))
    return {
        "spectrum": 2 * gain * (levels - levels.mean()),
        "bands": gain * np.arctanh(_TIGHTEST * np.array(correlations)),
    }


def band_names(planes: list[str]) -> dict[str, list[str]]:
    """Name the values of `band_parts`."""
    levels = ["overall"] + [f"octave{octave}" for octave in range(_N_OCTAVES)]
    pairs = list(itertools.combinations(planes, 2))
    return {
        "spectrum": planes if pairs else [],
        "bands": [f"{level}_{first}_{second}" for level in levels for first, second in pairs],
    }


def _correlations(bands: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """Return each pair's correlation over the pixels that count. That of a flat band is 0."""
    pixels = bands.reshape(len(bands), -1) if mask is None else bands[:, mask]
    pixels = pixels - pixels.mean(axis=1, keepdims=True)
    covariance = (pixels @ pixels.T).astype(np.float64) / pixels.shape[1]
    spreads = np.sqrt(covariance.diagonal() + TIE)
    return (covariance / spreads / spreads[:, None])[np.triu_indices(len(bands), 1)]
