"""Principal components of 5 x 5 patches, and the energy of a plane along each.

A texture's patches have the same covariance when they are turned half round, so each component is
even or odd. Working on the sums and differences of opposite pixels halves the multiplications.
"""

import numpy as np

from ..._operators.gaussians import Gaussians
from ..._operators.jit import fused_kernel, inline, scratch
from ..._operators.pca import principal_axes

SIZE = 5
STEP = 4  # Pixels between the cells of every map.
N_PAIRS = SIZE**2 // 2
N_TEMPLATES = 2 * N_PAIRS  # The mean of a patch is left out.

# Added to each variance, as a share of their mean. Without it, rounding noise would be amplified.
_RIDGE = 0.003
_FAINTEST = 1e-3  # A contrast in log grey levels that is under the rounding of 8 bits.
_RUN = 256  # Pixels at a time, so that their pairs stay in the first-level cache.


def learn_templates(patches: np.ndarray) -> np.ndarray:
    """Return templates ``(24, 25)`` that whiten flat patches ``(25, n)``: 12 even, then 12 odd."""
    patches = patches - patches.mean(axis=0)
    covariance = Gaussians.fit_robustly(patches).covariance
    floor = _RIDGE * covariance.trace() / len(covariance) + _FAINTEST**2
    pixels = np.eye(SIZE**2)
    even = (pixels + pixels[::-1])[:N_PAIRS] - 2 * pixels[N_PAIRS]
    odd = (pixels - pixels[::-1])[:N_PAIRS]
    templates = []
    for span in even, odd:
        basis = np.linalg.qr(span.T)[0].T
        variances, axes = principal_axes(basis @ covariance @ basis.T)
        templates.append(axes / np.sqrt(variances + floor)[:, None] @ basis)
    return np.concatenate(templates).astype(np.float32)


def template_energies(
    plane: np.ndarray, templates: np.ndarray, is_whole: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Sum each template's squared responses in cells, and count the patches in each cell.

    Only patches inside the plane count, and of those only the ones that ``is_whole`` marks, by
    their first pixel. The results are ``(24, h, w)`` and ``(h, w)``, for the plane's cells from
    the second row and column on.
    """
    height, width = (length - SIZE + 1 for length in plane.shape)
    counted = np.ones((1, width), np.float32) if is_whole is None else is_whole.astype(np.float32)
    sums = np.zeros((N_TEMPLATES + 1, -(-height // STEP), -(-width // STEP)), np.float32)
    _sum_energies(plane, np.ascontiguousarray(templates[:, :N_PAIRS]), counted, sums)
    return sums[:-1], sums[-1]


@fused_kernel
def _sum_energies(
    plane: np.ndarray, weights: np.ndarray, counted: np.ndarray, sums: np.ndarray
) -> None:
    height = plane.shape[0] - SIZE + 1
    width = plane.shape[1] - SIZE + 1
    pairs = scratch(N_TEMPLATES * _RUN, plane)
    squares = scratch((N_TEMPLATES + 1) * _RUN, plane)
    for top in range(0, height, STEP):
        for left in range(0, width, _RUN):
            length = min(_RUN, width - left)
            squares[:] = 0
            for y in range(top, min(top + STEP, height)):
                counts = counted[min(y, len(counted) - 1), left : left + length]
                _pair_pixels(plane[y:].ravel()[left:], plane.shape[1], counts, pairs)
                for x in range(length):
                    squares[N_TEMPLATES * _RUN + x] += counts[x]
                for first in range(0, N_TEMPLATES, 2):
                    half = pairs[first // N_PAIRS * N_PAIRS * _RUN :]
                    _add_squares(half, weights[first:], squares[first * _RUN :], length)
            for template in range(N_TEMPLATES + 1):
                row = squares[template * _RUN :]
                cells = sums[template, top // STEP, left // STEP :]
                for cell in range(-(-length // STEP)):
                    x = STEP * cell
                    cells[cell] = (row[x] + row[x + 1]) + (row[x + 2] + row[x + 3])


@inline
def _pair_pixels(pixels: np.ndarray, pitch: int, counts: np.ndarray, pairs: np.ndarray) -> None:
    """Write 12 runs of opposite pixels' sums, less the center twice, and 12 of differences."""
    middle = SIZE // 2 * (pitch + 1)
    center = pixels[middle:]
    for pair in range(N_PAIRS):
        place = pair // SIZE * pitch + pair % SIZE
        first = pixels[place:]
        second = pixels[2 * middle - place :]
        out = pairs[pair * _RUN :]
        for x in range(len(counts)):
            ahead = (first[x] - center[x]) * counts[x]
            behind = (second[x] - center[x]) * counts[x]
            out[x] = ahead + behind
            out[x + N_PAIRS * _RUN] = ahead - behind
        out[len(counts) : _RUN] = 0
        out[N_PAIRS * _RUN :][len(counts) : _RUN] = 0


@inline
def _add_squares(pairs: np.ndarray, weights: np.ndarray, squares: np.ndarray, length: int) -> None:
    """Add the squared responses of two templates, which share each load, to two runs."""
    first = weights[0]
    second = weights[1]
    for x in range(-(-length // 32) * 32):  # Whole vectors.
        one = other = np.float32(0)
        for pair in range(N_PAIRS):
            one += first[pair] * pairs[pair * _RUN + x]
            other += second[pair] * pairs[pair * _RUN + x]
        squares[x] += one * one
        squares[x + _RUN] += other * other
