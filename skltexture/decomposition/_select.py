"""Choosing modes from a decomposition."""

from collections.abc import Sequence

import numpy as np

from .._base import ImageTransformer
from .._checks import is_integer, is_sequence
from .._input.images import Picture
from .._input.limits import MAX_PLANES


class BIMFSelector(ImageTransformer):
    """Keep some planes of each decomposition.

    Parameters
    ----------
    modes : list of int, default=(0, 1)
        The modes to keep, in this order. The paper's BIMF 1 is mode 0. The residue is reached
        only as -1, so that asking for a mode too many is an error.

    Attributes
    ----------
    n_planes_in_ : int
        Planes per image seen in `fit`.

    Examples
    --------
    >>> from skimage.data import brick
    >>> from skltexture import BIMFSelector, bemd
    >>> BIMFSelector([1, -1]).fit_transform([bemd(brick())]).shape
    (1, 2, 512, 512)
    """

    _worth_caching = False

    def __init__(self, modes: Sequence[int] = (0, 1)) -> None:
        self.modes = modes

    def _check_params(self) -> None:
        if not (
            is_sequence(self.modes)
            and 0 < len(self.modes) <= MAX_PLANES
            and all(is_integer(mode) and mode >= -1 for mode in self.modes)
        ):
            raise ValueError(
                "modes must be a list of mode numbers such as [0, 1], with -1 for the residue, "
                f"got {self.modes!r}."
            )

    def _check_modes(self, n_planes: int) -> None:
        if (last := max(self.modes)) >= n_planes - 1:
            raise ValueError(
                f"modes asks for mode {last}, but the input has only {n_planes - 1} before its "
                f"residue, which is -1. Decompose with n_modes={last + 1} or more."
            )

    def _transform_picture(self, picture: Picture) -> np.ndarray:
        self._check_modes(len(picture.planes))
        return picture.planes[list(self.modes)]

    def _names_out(self, planes: list[str]) -> list[str]:
        self._check_modes(len(planes))
        return [planes[mode] for mode in self.modes]
