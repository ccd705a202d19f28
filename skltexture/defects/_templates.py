"""Principal components of 5 x 5 patches, and the energy of a plane along each.

A texture's patches have the same covariance when they are turned half round, so each component is
even or odd. Working on the sums and differences of opposite pixels halves the multiplications.
"""

import numpy as np

from .._operators.jit import fix_width, fused_kernel, scratch
from ._gaussians import robust_moments

SIZE = 5
STEP = 4  # Pixels between the cells of every map in this package.
N_PAIRS = SIZE**2 // 2
N_TEMPLATES = 2 * N_PAIRS  # The mean of a patch is left out.

# Added to each variance, as a share of their mean. Without it, rounding noise would be amplified.
_RIDGE = 0.003
_FAINTEST = 1e-3  # A contrast in log grey levels that is under the rounding of 8 bits.
_RUN = 256  # Pixels at a time, so that their pairs stay in the first-level cache.


def learn_templates(patches: np.ndarray) -> np.ndarray:
    """Return templates ``(24, 25)`` that whiten flat patches ``(25, n)``: 12 even, then 12 odd."""
    patches = patches - patches.mean(axis=0)
    _, covariance = robust_moments(patches)
    floor = _RIDGE * covariance.trace() / len(covariance) + _FAINTEST**2
    pixels = np.eye(SIZE**2)
    even = (pixels + pixels[::-1])[:N_PAIRS] - 2 * pixels[N_PAIRS]
    odd = (pixels - pixels[::-1])[:N_PAIRS]
    templates = []
    for span in even, odd:
        basis = np.linalg.qr(span.T)[0].T
        variances, vectors = np.linalg.eigh(basis @ covariance @ basis.T)
        templates.append((vectors / np.sqrt(variances.clip(0) + floor)).T[::-1] @ basis)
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
    pairs = scratch(N_TEMPLATES * _RUN, plane).reshape(N_TEMPLATES, _RUN)
    squares = scratch((N_TEMPLATES + 1) * _RUN, plane).reshape(N_TEMPLATES + 1, _RUN)
    fix_width(weights, N_PAIRS)
    for top in range(0, height, STEP):
        for left in range(0, width, _RUN):
            length = min(_RUN, width - left)
            squares[:] = 0
            for y in range(top, min(top + STEP, height)):
                counts = counted[min(y, len(counted) - 1), left:]
                center = plane[y + SIZE // 2, left + SIZE // 2 :]
                for pair in range(N_PAIRS):
                    down, across = divmod(pair, SIZE)
                    first = plane[y + down, left + across :]
                    second = plane[y + SIZE - 1 - down, left + SIZE - 1 - across :]
                    even = pairs[pair]
                    odd = pairs[N_PAIRS + pair]
                    for x in range(length):
                        even[x] = (first[x] + second[x] - center[x] - center[x]) * counts[x]
                    for x in range(length):
                        odd[x] = (first[x] - second[x]) * counts[x]
                    if pair == 0:
                        for x in range(length):
                            squares[N_TEMPLATES, x] += counts[x]
                rounded = -(-length // 32) * 32  # Whole vectors. The surplus is not read.
                for template in range(N_TEMPLATES):
                    half = pairs[template // N_PAIRS * N_PAIRS :].ravel()
                    _add_squares(half, weights[template], squares[template], rounded)
            squares[:, length:] = 0
            for template in range(N_TEMPLATES + 1):
                row = squares[template]
                cells = sums[template, top // STEP, left // STEP :]
                for cell in range(-(-length // STEP)):
                    x = STEP * cell
                    cells[cell] = (row[x] + row[x + 1]) + (row[x + 2] + row[x + 3])


@fused_kernel
def _add_squares(pairs: np.ndarray, weights: np.ndarray, squares: np.ndarray, length: int) -> None:
    w0, w1, w2, w3, w4, w5, w6, w7, w8, w9, w10, w11 = weights  # So that they stay in registers.
    for x in range(length):
        first = w0 * pairs[x] + w1 * pairs[x + _RUN] + w2 * pairs[x + 2 * _RUN]
        second = w3 * pairs[x + 3 * _RUN] + w4 * pairs[x + 4 * _RUN] + w5 * pairs[x + 5 * _RUN]
        first += w6 * pairs[x + 6 * _RUN] + w7 * pairs[x + 7 * _RUN] + w8 * pairs[x + 8 * _RUN]
        second += w9 * pairs[x + 9 * _RUN] + w10 * pairs[x + 10 * _RUN] + w11 * pairs[x + 11 * _RUN]
        squares[x] += (first + second) * (first + second)
