"""The shape that descriptors share: label each plane, count the labels, concatenate."""

from collections.abc import Iterable

import numpy as np

from .._base import FeatureExtractor
from .._input.images import Picture
from .._operators.counting import LabelMap, histogram


class Descriptor(FeatureExtractor):
    """Base class for transformers whose features are histograms of label maps.

    A subclass defines `label_maps` and `bin_names`, and may define `summarize`. It then takes
    every kind of input, runs in threads and through the cache if it has the parameters
    ``n_jobs`` and ``memory``, and can serve as a segmenter's ``features``.
    """

    def label_maps(self, plane: np.ndarray, index: int) -> Iterable[LabelMap]:
        """Label the pixels of one plane, once for each histogram.

        Parameters
        ----------
        plane : ndarray of shape (H, W)
            Contiguous float32 or float64, NaN where there is no data. Do not write to it.
        index : int
            The plane's position in its stack; 0 for a plain image.
        """
        raise NotImplementedError

    def bin_names(self, index: int) -> list[str]:
        """Name the features of the plane at position ``index``, in order."""
        raise NotImplementedError

    def summarize(self, histogram: np.ndarray) -> np.ndarray:
        """Turn one label map's histogram into features. By default they are its bins."""
        return histogram

    def _transform_picture(self, picture: Picture) -> np.ndarray:
        return np.concatenate(
            [
                self.summarize(histogram(label_map))
                for index, plane in enumerate(picture.planes)
                for label_map in self.label_maps(plane, index)
            ]
        )

    def _names_out(self, planes: list[str]) -> list[str]:
        return [
            f"{plane}_{name}"
            for index, plane in enumerate(planes)
            for name in self.bin_names(index)
        ]
