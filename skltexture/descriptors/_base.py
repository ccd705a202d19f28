"""The shape that descriptors share: map each plane, pool the maps, concatenate."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from .._base import FeatureExtractor
from .._columns import Column, Role
from .._input.images import Picture
from .._operators.counting import FeatureMap, LabelMap, average
from .._operators.statistics import Statistics
from .._prepare.wild_pixels import tame_picture

Method = TypeVar("Method", bound=Callable[..., np.ndarray])


def along_last_axis(summarize: Method) -> Method:
    """Mark a ``summarize`` that also takes a whole grid of histograms, which spares a loop."""
    vars(summarize)["takes_grids"] = True
    return summarize


class Descriptor(FeatureExtractor):
    """Base class for transformers whose features are histograms or means of maps of the pixels.

    A subclass defines `label_maps` and `bin_names`, and may define `summarize` and `reach`. It
    then takes every kind of input, runs in threads if it has the parameter ``n_jobs``, and serves
    as the ``features`` of every estimator.

    Attributes
    ----------
    alignment : int
        The labels depend on a pixel's position modulo this, as those of a pyramid do. Tiles start
        at its multiples.
    cache_version : int or str, optional
        The cache cannot see that your code has changed, so it keeps your descriptor's features
        only if its class sets this, for example to 1. Change it whenever the features change.
    uses_statistics : bool
        Whether labels depend on the whole image, through a mean or a threshold. `label_maps` then
        gets a third argument, ``statistics``, and asks it for each such number as
        ``statistics.get(name, function, *arguments)``.
    """

    alignment: Any = 1  # Either may be a property.
    uses_statistics: Any = False
    _role: Any = Role.TEXTURE

    @property
    def keeps_wild_pixels(self) -> bool:
        """Whether hot and dead pixels are left in. By default they go if statistics are used."""
        return not self.uses_statistics

    def label_maps(self, plane: np.ndarray, index: int) -> Iterable[LabelMap | FeatureMap]:
        """Map the pixels of one plane, once for each histogram or group of means.

        A label must mean the same in every image.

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

    @along_last_axis
    def summarize(self, histogram: np.ndarray) -> np.ndarray:
        """Turn one map's histogram into features. By default they are its bins."""
        return histogram

    def reach(self) -> int | None:
        """Return how many pixels away a label can be changed from, which lets it work in tiles.

        None, the default, stands for any distance: the descriptor then gets whole images.
        """
        return None

    def _maps(self, picture: Picture, statistics: Statistics) -> Iterator[LabelMap | FeatureMap]:
        """Yield a picture's maps. A descriptor of colour, or of how bands relate, replaces this."""
        label_maps: Any = self.label_maps
        # A user's subclass of one of ours may define label_maps without the third argument.
        is_wanted = self.uses_statistics and label_maps.__code__.co_argcount > 3
        for index in range(len(picture.planes)):
            extra = [statistics.of_plane(index)] if is_wanted else []
            yield from label_maps(picture.planes[index], index, *extra)

    def _summarize_map(self, position: int, pooled: np.ndarray) -> np.ndarray:
        """Turn the histograms ``(..., n_labels)`` of the map at this position into features."""
        if pooled.ndim == 1 or hasattr(self.summarize, "takes_grids"):
            return self.summarize(pooled)
        return np.apply_along_axis(self.summarize, -1, pooled)

    def _transform_picture(self, picture: Picture) -> np.ndarray:
        if not self.keeps_wild_pixels:
            picture = tame_picture(picture)
        maps = enumerate(self._maps(picture, Statistics()))
        rows = [self._summarize_map(at, average(one)) for at, one in maps]
        return rows[0] if len(rows) == 1 else np.concatenate(rows)

    def _names_out(self, planes: list[str]) -> list[str]:
        return [
            f"{plane}_{name}"
            for index, plane in enumerate(planes)
            for name in self.bin_names(index)
        ]

    def _band_columns(self, n_planes: int, in_windows: bool) -> list[Column]:
        columns = []
        for index in range(n_planes):
            columns += [Column(self._role, (index,))] * len(self.bin_names(index))
        return columns
