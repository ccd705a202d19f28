"""What a descriptor measures over a whole image, so that its tiles and crops can share it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .filters import moments, standardize


class Statistics:
    """Named numbers, each of which is measured when it is first needed unless it was given.

    Measuring on the way spares a descriptor a second pass over an image that is in one piece.
    """

    def __init__(self, given: Mapping[str, np.ndarray] | None = None) -> None:
        self.values = dict(given) if given else {}
        self._prefix = ""

    def of_plane(self, index: int) -> "Statistics":
        """Return a view of these statistics, in which the names belong to one plane."""
        view = Statistics()
        view.values = self.values
        view._prefix = f"{self._prefix}plane{index}_"
        return view

    def get(self, name: str, measure: Callable[..., Any], *arguments: Any) -> Any:
        """Return a statistic as a float or a list of them, from ``measure(*arguments)`` if new."""
        name = self._prefix + name
        if name not in self.values:
            self.values[name] = np.array(measure(*arguments), float)
        return self.values[name].tolist()

    def moments(self, plane: np.ndarray) -> list[float]:
        """Return the mean and the standard deviation."""
        return self.get("moments", moments, plane)

    def standardize(self, plane: np.ndarray) -> np.ndarray:
        """Return (plane - mean) / deviation as float32, with its holes filled."""
        return standardize(plane, self.moments(plane))
