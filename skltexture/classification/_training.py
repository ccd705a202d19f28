"""What the parts of a classifier's fit are all given."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .._columns import Column
from ._views import AlteredView


class Training(NamedTuple):
    """The training images' features: a row for each image, then each view of those ``viewed``."""

    table: np.ndarray  # (n_rows, n_features)
    columns: list[Column]
    classes: np.ndarray  # (n_images,), counted from 0.
    groups: np.ndarray  # (n_images,), counted from 0.
    weights: np.ndarray  # (n_images,)
    views: Sequence[AlteredView]
    viewed: np.ndarray  # (n_viewed,), in rising order.
    noise: np.ndarray  # (n_noise, n_features), for images of pure noise.
    readings: Callable[[], np.ndarray]  # Takes the cues' readings, which few fits need.

    @property
    def sources(self) -> np.ndarray:
        """The image that each row comes from."""
        return np.concatenate([np.arange(len(self.classes))] + [self.viewed] * len(self.views))

    def rows_of(self, images: np.ndarray, view: int) -> np.ndarray:
        """Return the rows that hold one view of some viewed images."""
        return len(self.classes) + view * len(self.viewed) + np.searchsorted(self.viewed, images)
