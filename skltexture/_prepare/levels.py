"""What the finders of `surface` share: a plane's usual grey levels, and what they return."""

from typing import NamedTuple

import numpy as np

from .._operators.sampling import scattered_points

_N_SAMPLES = 2048


class Region(NamedTuple):
    """Pixels to leave out: all that ``plane[rows, columns]`` holds, or those of them ``inside``."""

    rows: slice | np.ndarray
    columns: slice | np.ndarray
    inside: np.ndarray | None = None

    def fill(self, plane: np.ndarray, value: float) -> None:
        """Give its pixels of a plane one value."""
        if self.inside is None:
            plane[self.rows, self.columns] = value
        else:
            plane[self.rows, self.columns][self.inside] = value

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        """Return where it lies in a plane of this shape."""
        mask = np.zeros(shape, bool)
        self.fill(mask, True)
        return mask


class Levels(NamedTuple):
    """A plane's usual values, from a sample. All are NaN if the sample has no data."""

    low: float  # The 2nd percentile.
    median: float
    high: float  # The 98th percentile.
    spread: float  # Between the quartiles.
    step: float  # Nine in ten neighbours differ by no more. It is 0 in a drawing.


def measure_levels(plane: np.ndarray) -> Levels:
    """Measure a plane of at least 2 x 2 pixels, in a time that does not grow with its size."""
    rows, columns = scattered_points(len(plane) - 1, plane.shape[1] - 1, _N_SAMPLES)
    values = plane[rows, columns]
    steps = np.maximum(
        abs(plane[rows + 1, columns] - values), abs(plane[rows, columns + 1] - values)
    )
    low, lower, median, upper, high = quantiles(values, [0.02, 0.25, 0.5, 0.75, 0.98]).tolist()
    return Levels(low, median, high, upper - lower, quantiles(steps, [0.9]).item())


def quantiles(values: np.ndarray, shares: list[float]) -> np.ndarray:
    """Return quantiles along the last axis, without NaN, as ``(len(shares), ...)``.

    `numpy.nanquantile` takes ten times as long on arrays this small.
    """
    ordered = np.sort(values, axis=-1).reshape(-1, values.shape[-1])
    last = np.maximum((ordered == ordered).sum(axis=1) - 1, 0)
    places = (np.multiply.outer(shares, last) + 0.5).astype(np.intp)
    return ordered[np.arange(len(ordered)), places].reshape(len(shares), *values.shape[:-1])
