"""From a grid of scores to what users get: a map of the pixels, and a list of regions."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from sklearn.utils import Bunch

from .._input.images import Picture
from .._operators.counting import FeatureMap
from .._operators.label_maps import resize_map
from .._operators.lattices import add_resampled
from ._sources import STEP


class Scores(NamedTuple):
    """An image's scores, in a form that is small enough to outlive the image."""

    grid: np.ndarray  # Zero where there is no data.
    shape: tuple[int, ...]
    holes: np.ndarray | None  # Packed along the rows.
    own_shape: tuple[int, ...]  # Before it was brought to the model's pixel size.
    reason: str | None = None  # What is wrong with the whole frame.
    left_out: float = 0

    @classmethod
    def of(cls, picture: Picture, grid: np.ndarray) -> "Scores":
        """Join a grid to what is needed of its picture."""
        holes = np.packbits(np.isnan(picture.planes).any(axis=0), 1) if picture.has_holes else None
        return cls(grid, picture.planes.shape[1:], holes, picture.planes.shape[1:])

    def pixel_map(self) -> np.ndarray:
        """Return a score for each pixel, and NaN where it has no data."""
        pixels = np.zeros(self.shape, np.float32)  # A view would be copied on its way out.
        add_resampled(FeatureMap(self.grid[None], STEP), FeatureMap(pixels[None]))
        for row, packed in zip(pixels, () if self.holes is None else self.holes, strict=False):
            row[np.unpackbits(packed, count=len(row)).view(bool)] = np.nan
        return resize_map(pixels, self.own_shape)

    def regions(self, threshold: float, min_area: float) -> list[Bunch]:
        """Return the connected cells above a threshold, the worst first."""
        labels, _ = ndimage.label(self.grid > np.float64(threshold), np.ones((3, 3)))
        down, across = map(_cell_edges, self.shape, self.own_shape)
        regions = []
        for label, (rows, columns) in enumerate(ndimage.find_objects(labels), start=1):
            inside = labels[rows, columns] == label
            row_edges = down[rows.start : rows.stop + 1]
            column_edges = across[columns.start : columns.stop + 1]
            area = int(np.diff(row_edges) @ inside @ np.diff(column_edges))
            box = row_edges[0], column_edges[0], row_edges[-1], column_edges[-1]
            score = float(self.grid[rows, columns][inside].max())
            if area >= min_area:
                regions.append(Bunch(box=tuple(map(int, box)), area=area, score=score))
        return sorted(regions, key=lambda region: -region.score)


def _cell_edges(length: int, own_length: int) -> np.ndarray:
    """Return where each cell's nearest pixels start, and where the last cell's stop."""
    edges = np.append((np.arange(0, length, STEP) - STEP // 2).clip(0), length)
    return -(-edges * own_length // length)
