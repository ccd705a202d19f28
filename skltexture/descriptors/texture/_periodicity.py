"""How regular an octave is, which derivatives are too local to see."""

import functools

import numpy as np
from scipy import fft

from ..._operators.filters import gaussian

PERIODS = 2.8, 4, 5.7, 8
LAGS = 1, 2, 3, 4, 6, 8
NAMES = [f"{kind}_period{period}" for kind in ("gaps", "peaks") for period in PERIODS] + [
    f"{kind}_lag{lag}" for kind in ("lowest", "mean", "highest") for lag in LAGS
]

_TILE = 64  # A spectrum's peaks sharpen with its size, so large images are cut to one size.
_N_DIRECTIONS = 16
_TREND_SIGMA = 2  # What is smoother than this is left out of the autocorrelation.
_FLOOR = 3e-4  # Of amplitude, in standard deviations of the image: well above float32 rounding.


def periodicity(plane: np.ndarray, counted: np.ndarray | None) -> np.ndarray:
    """Return the spectrum's unevenness on rings, then the autocorrelation's range on circles."""
    frequencies, rings, detail, waves = _tables()
    unevenness, power, total = np.zeros(2 * len(PERIODS)), np.zeros(len(detail), np.float32), 0.0
    window = _window(*(min(side, _TILE) for side in plane.shape))
    # Large holes are faded out. Small ones harm the spectrum less as they are, filled.
    taper = None if counted is None else np.minimum(gaussian(counted, 3.0) / 0.6, 1) ** 2
    for top in _starts(plane.shape[0]):  # A row of tiles at a time.
        tiles = _cut(plane, top, window.shape)
        windows = window[None] if taper is None else window * _cut(taper, top, window.shape)
        energies = np.broadcast_to((windows**2).sum(axis=(1, 2)) + 1e-9, len(tiles))
        tiles -= (tiles * windows**2).sum(axis=(1, 2), keepdims=True) / energies[:, None, None]
        amplitudes = abs(fft.rfft2(tiles * windows, (_TILE, _TILE))).reshape(len(tiles), -1)
        # Times the frequency, a natural image's spectrum is about level across a ring.
        level = amplitudes * frequencies / np.sqrt(energies)[:, None] + _FLOOR
        geometric, mean = np.log(level) @ rings, np.log(level @ rings)
        gaps = np.hstack([mean - geometric, np.log(level**2 @ rings) / 2 - mean])
        unevenness += energies @ np.log(gaps + 0.05)
        power += (amplitudes**2).sum(axis=0)
        total += float(energies.sum())

    variance = power @ detail + total * (_TILE * _FLOOR) ** 2
    circles = (waves @ power / variance).reshape(len(LAGS), _N_DIRECTIONS)
    ranges = circles.min(axis=1), circles.mean(axis=1), circles.max(axis=1)
    return np.concatenate([0.7 * unevenness / total, *ranges])


def _starts(side: int) -> list[int]:
    """Spread tiles evenly along a side, or put one in the middle."""
    count, room = round(side / _TILE), max(side - _TILE, 0)
    return [round(room * k / (count - 1)) for k in range(count)] if count > 1 else [room // 2]


def _cut(plane: np.ndarray, top: int, shape: tuple[int, ...]) -> np.ndarray:
    rows = plane[top : top + shape[0]]
    return np.array([rows[:, left : left + shape[1]] for left in _starts(plane.shape[1])])


@functools.lru_cache(maxsize=128)
def _window(height: int, width: int) -> np.ndarray:
    down, across = (np.sin(np.pi * (np.arange(side) + 0.5) / side) for side in (height, width))
    return np.outer(down, across).astype(np.float32)


@functools.cache
def _tables() -> list[np.ndarray]:
    """Return each bin's frequency, and its weights in the rings, the variance and each lag."""
    down, across = (
        axis.ravel() for axis in np.meshgrid(fft.fftfreq(_TILE), fft.rfftfreq(_TILE), indexing="ij")
    )
    frequencies = np.hypot(down, across)
    copies = np.where(across > 0, 2, 1) * (frequencies < 0.5)  # rfft2 leaves out half the bins.
    half_octaves = 2 * np.log2(np.outer(frequencies + 1e-9, PERIODS))
    rings = np.maximum(1 - abs(half_octaves), 0) * copies[:, None]
    detail = copies * (1 - np.exp(-2 * (np.pi * _TREND_SIGMA * frequencies) ** 2)) ** 2
    angles = np.pi * np.arange(_N_DIRECTIONS) / _N_DIRECTIONS
    phases = np.outer(np.outer(LAGS, np.sin(angles)), down)
    phases += np.outer(np.outer(LAGS, np.cos(angles)), across)
    tables = frequencies, rings / rings.sum(axis=0), detail, detail * np.cos(2 * np.pi * phases)
    return [table.astype(np.float32) for table in tables]
