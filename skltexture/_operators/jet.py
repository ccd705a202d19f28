"""What a pixel's first and second derivatives say, whichever way the image is turned."""

import numpy as np

from .filters import TIE
from .jit import inline

_TWO = np.float32(2)


@inline
def invariants(jet: np.ndarray, at: np.uint64) -> tuple[float, float, float, float]:
    """Return the slope, the Laplacian, the curvature and the bend of one pixel.

    ``jet`` is ``(5, n_pixels)``, as from `gaussian_derivatives`. The curvature is the gap between
    the principal ones. The bend is the second derivative along the gradient minus that across it.
    What a caller does not use, the compiler leaves out.
    """
    lx = jet[0, at]
    ly = jet[1, at]
    stretch = jet[2, at] - jet[4, at]
    shear = _TWO * jet[3, at]
    square = lx * lx + ly * ly
    bend = (stretch * (lx * lx - ly * ly) + shear * _TWO * lx * ly) / (square + TIE * TIE)
    curvature = np.sqrt(stretch * stretch + shear * shear)
    return np.sqrt(square), jet[2, at] + jet[4, at], curvature, bend
