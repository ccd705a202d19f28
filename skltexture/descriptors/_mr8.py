"""The MR8 filter bank: 38 filters, reduced to 8 responses that do not change with rotation."""

import functools
import math

import numpy as np
import scipy.fft

from .._operators.filters import TIE
from .._operators.jit import kernel, unmasked

RADIUS = 24

_N_DIRECTIONS = 6
_MAX_TILE = 384  # Larger planes are filtered in tiles, so that a spectrum stays in the cache.
_WEBER = np.float32(0.03)


def mr8_responses(standard: np.ndarray) -> np.ndarray:
    """Return the responses where the filters fit, of shape (8, H - 48, W - 48).

    They are the strongest edge at three scales, the strongest bar at those, the Gaussian and its
    Laplacian, with the contrast compressed by Weber's law.
    """
    height, width = (side - 2 * RADIUS for side in standard.shape)
    responses = np.zeros((8, height, width), np.float32)
    shape = _tile_side(height), _tile_side(width)
    down, across = (side - 2 * RADIUS for side in shape)
    product = np.empty(shape, np.complex64)
    for top in range(0, height, down):
        for left in range(0, width, across):
            spectrum = scipy.fft.fft2(standard[top:, left:], shape)
            tile = responses[:, top : top + down, left : left + across]
            for index, filters in enumerate(_spectra(shape)):
                np.multiply(spectrum, filters, out=product)
                rows = scipy.fft.ifft(product, axis=0, overwrite_x=True)[2 * RADIUS :]
                pair = scipy.fft.ifft(rows[: tile.shape[1]], overwrite_x=True)
                if (scale := index // _N_DIRECTIONS) < 3:
                    _keep_strongest(pair, responses[scale], responses[3 + scale], top, left, across)
                else:
                    valid = pair[:, 2 * RADIUS :][:, : tile.shape[2]]
                    tile[6], tile[7] = valid.real, valid.imag
    norms = np.maximum(np.sqrt(np.einsum("kyx,kyx->yx", responses, responses)), TIE)
    responses *= np.log1p(norms / _WEBER) / norms * (norms > TIE)
    return responses


def _tile_side(n_outputs: int) -> int:
    n_tiles = math.ceil(n_outputs / (_MAX_TILE - 2 * RADIUS))
    return scipy.fft.next_fast_len(math.ceil(n_outputs / n_tiles) + 2 * RADIUS, real=True)


@functools.cache
def _bank() -> np.ndarray:
    """Return the filters in pairs, as real and imaginary parts, so that one FFT serves two."""
    y, x = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1]
    pairs = []
    for sigma in 1, 2, 4:
        for angle in np.arange(_N_DIRECTIONS) * np.pi / _N_DIRECTIONS:
            along = x * np.cos(angle) + y * np.sin(angle)
            across = y * np.cos(angle) - x * np.sin(angle)
            envelope = np.exp(-(along**2) / (18 * sigma**2) - across**2 / (2 * sigma**2))
            pairs.append([-across * envelope, (across**2 - sigma**2) * envelope])
    bell = np.exp(-(x**2 + y**2) / 200)
    filters = np.array([*pairs, [bell, (x**2 + y**2 - 200) * bell]])
    filters -= filters.mean(axis=(2, 3), keepdims=True)
    filters /= abs(filters).sum(axis=(2, 3), keepdims=True)
    return filters[:, 0] + 1j * filters[:, 1]


@functools.lru_cache(maxsize=4)
def _spectra(shape: tuple[int, int]) -> np.ndarray:
    rows = scipy.fft.fft(_bank(), shape[1]).astype(np.complex64)
    return scipy.fft.fft(rows, shape[0], axis=1)


@kernel
def _keep_strongest(
    pair: np.ndarray, edges: np.ndarray, bars: np.ndarray, top: int, left: int, width: int
) -> None:
    for y in range(len(pair)):
        row = pair[y][2 * RADIUS :]
        edge, bar = edges[top + y][left : left + width], bars[top + y][left : left + width]
        for x in range(len(edge)):
            edge[x] = unmasked(max(edge[x], abs(row[x].real)))
            bar[x] = unmasked(max(bar[x], abs(row[x].imag)))
