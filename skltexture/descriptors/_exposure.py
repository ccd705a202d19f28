"""Which grey levels of a new image stand for those of the training images.

An exposure is a center and a scale of grey levels. An image's own mean and deviation serve if it
holds the phases in about the usual shares, which the shape of its histogram tells. A crop of one
phase has another shape. It gets a training image's exposure, times a gain if it needs one.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from .._operators.filters import moments

_N_PATCHES = 1024
_SIDE = 8  # Of a patch, in samples.
_WIDE = 4  # The distance between the samples of a wide patch.
_QUANTILES = np.linspace(0.02, 0.98, 25)
_FAINT = 0.01  # Added to contrasts before their logarithm, in scales.

# Differences of shape, between which an image's own exposure fades out. On micrographs, whole
# images stay under the first, and parts that lack a phase mostly pass the second.
_USUAL, _UNUSUAL = 0.28, 0.42
_FEWEST_PIXELS = 160**2  # In less, one phase can mimic the shape of a mixture.

# The table of distances covers levels from -8 to 8 scales and half log contrasts from -2.4 to 1.6.
_CELL = 0.05
_CORNER = np.array([[-8.0], [-2.4]])
_TABLE_SHAPE = (321, 81)
_EXPLAINED = 0.15  # The mean distance to the training patches that parts of like images stay in.
_MATCHED = 0.3  # The same for the distance between two whole histograms.

# A change of bit depth multiplies grey levels by the ratio of two of these.
_WHITES = np.array([1.0, 255, 1023, 4095, 16383, 65535])
_UNIT_GAINS = np.unique(_WHITES[:, None] / _WHITES)
_GAIN_STEPS = np.exp(np.linspace(-1.2, 1.2, 81))


class Probe(NamedTuple):
    """A few hundred patches of a plane, in its own units.

    Attributes
    ----------
    exposure : ndarray of shape (2,)
        The plane's mean and deviation.
    patches : ndarray of shape (3, n)
        Each patch's mean, the mean of a wider one around it, and its mean step between pixels.
    n_pixels : int
    """

    exposure: np.ndarray
    patches: np.ndarray
    n_pixels: int

    @property
    def quantiles(self) -> np.ndarray:
        """The quantiles of each row of ``patches``."""
        ranks = (_QUANTILES * self.patches.shape[1]).astype(int)
        return np.sort(self.patches, axis=1)[:, ranks]


def probe(plane: np.ndarray) -> Probe:
    """Measure patches that are spread evenly over the pixels with data."""
    height, width = plane.shape
    # Steps of the plastic number's powers fill a square evenly, and no texture repeats in them.
    steps = np.arange(_N_PATCHES)
    rows = (steps * 0.7548776662 % 1 * height).astype(int)
    columns = (steps * 0.5698402910 % 1 * width).astype(int)
    n_pixels = plane.size
    if np.isnan(plane[rows, columns]).any():
        counts = np.array([np.count_nonzero(row == row) for row in plane])
        n_pixels = int(counts.sum())
        rows = counts.cumsum().searchsorted(steps * n_pixels // _N_PATCHES, "right")
        shares = steps * 0.6180339887 % 1
        for index, row in enumerate(rows):
            columns[index] = np.flatnonzero(plane[row] == plane[row])[
                int(shares[index] * counts[row])
            ]

    near = _patches(plane, rows, columns, 1)
    contrasts = sum(abs(np.diff(near, axis=axis)).mean(axis=(0, 1)) for axis in (0, 1)) / 2
    wide = _patches(plane, rows, columns, _WIDE)
    patches = np.array([near.mean(axis=(0, 1)), wide.mean(axis=(0, 1)), contrasts])
    return Probe(np.array(moments(plane)), patches, n_pixels)


def _patches(plane: np.ndarray, rows: np.ndarray, columns: np.ndarray, step: int) -> np.ndarray:
    """Return patches ``(side, side, n)``, in which holes have the value of the middle pixel."""
    offsets = step * (np.arange(_SIDE)[:, None] - _SIDE // 2)
    down = (rows + offsets).clip(0, plane.shape[0] - 1)
    across = (columns + offsets).clip(0, plane.shape[1] - 1)
    patches = plane.ravel()[down[:, None] * plane.shape[1] + across].astype(float)
    return np.where(np.isnan(patches), plane[rows, columns], patches)


def learn_reference(probes: list[Probe], is_shared: bool) -> dict[str, np.ndarray]:
    """Keep what `match_exposure` needs of the training images."""
    exposures = np.array([one.exposure for one in probes])
    if is_shared or not exposures[:, 1].all():  # A flat image has no scale of its own.
        is_shared = True
        centers, scales = exposures.T
        scale = np.sqrt(np.mean(scales**2) + centers.var())
        exposures[:] = centers.mean(), scale or abs(centers.mean()) or 1
    is_empty = np.ones(_TABLE_SHAPE, bool)
    for one, exposure in zip(probes, exposures, strict=True):
        is_empty[_cells(_standard(one.patches, *exposure))] = False
    return {
        "exposures": exposures,
        "quantiles": np.array([one.quantiles for one in probes]),
        "distances": (_CELL * ndimage.distance_transform_edt(is_empty)).astype(np.float32),
        "fewest_pixels": np.array(
            np.inf if is_shared else min(_FEWEST_PIXELS, *(one.n_pixels for one in probes))
        ),
    }


def match_exposure(new: Probe, reference: dict[str, np.ndarray]) -> np.ndarray:
    """Return the center and the scale that make a plane look like the training images."""
    usual = _standard(reference["quantiles"], *reference["exposures"].T[..., None])
    trust = 0.0
    if new.n_pixels >= reference["fewest_pixels"] and new.exposure[1] > 0:
        gaps = abs(_standard(new.quantiles, *new.exposure) - usual)[:, :2].mean(axis=2)
        spreads = abs(usual[:, :2]).mean(axis=2) + 1e-6
        difference = (gaps / spreads).mean(axis=1).min()
        trust = float(np.interp(difference, [_USUAL, _UNUSUAL], [1, 0]))
    if trust == 1:
        return new.exposure
    return trust * new.exposure + (1 - trust) * _borrow(new, reference, usual)


def _borrow(new: Probe, reference: dict[str, np.ndarray], usual: np.ndarray) -> np.ndarray:
    """Return a training image's exposure, times a gain only where the patches call for one."""
    known = reference["exposures"]
    sizes = np.hypot(*new.exposure) / np.hypot(*known.T)
    gains = np.outer(np.where(sizes > 0, sizes, 1), _GAIN_STEPS)
    # Beside no gain, try the two changes of bit depth that come nearest in brightness.
    units = np.ones((len(known), 1))
    if sizes.all():
        nearest = abs(np.log(_UNIT_GAINS / sizes[:, None])).argsort(axis=1)[:, :2]
        units = np.column_stack([units, _UNIT_GAINS[nearest]])
    candidates = np.column_stack([units, gains])[..., None] * known[:, None]  # (images, gains, 2)
    centers, scales = np.moveaxis(candidates, 2, 0)[..., None]

    cells = _cells(_standard(new.patches[:, :128], centers, scales))
    strangeness = reference["distances"][cells].mean(axis=2)
    gaps = abs(_standard(new.quantiles, centers, scales) - usual[:, None]).mean(axis=3)
    mismatch = gaps[..., 0] + gaps[..., 2]

    def best(costs: np.ndarray) -> tuple[np.intp, ...]:
        return np.unravel_index(costs.argmin(), costs.shape)

    n_units = units.shape[1]
    plain = best((strangeness + 0.05 * mismatch)[:, :n_units] + _EXPLAINED * (units != 1))
    scaled = best(strangeness + 0.2 * mismatch)
    is_strange = strangeness[plain] > max(_EXPLAINED, 2 * strangeness[scaled])
    is_matched = mismatch[scaled] < min(_MATCHED, 0.5 * mismatch[:, :n_units].min())
    return candidates[scaled if is_strange or is_matched else plain]


def _standard(patches: np.ndarray, center: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Return the three rows of patches or quantiles in units that no exposure changes."""
    near, wide, contrast = np.moveaxis(patches, -2, 0)
    rows = (near - center) / scale, (wide - center) / scale, np.log(contrast / scale + _FAINT) / 2
    return np.stack(rows, axis=-2)


def _cells(standard: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where standardised patches lie in the table of distances."""
    positions = np.rint((standard[..., ::2, :] - _CORNER) / _CELL)
    rows, columns = np.moveaxis(positions, -2, 0)
    return (
        rows.clip(0, _TABLE_SHAPE[0] - 1).astype(int),
        columns.clip(0, _TABLE_SHAPE[1] - 1).astype(int),
    )
