"""Choosing modes from a decomposition."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base import ImageTransformer
from .._checks import is_integer, is_sequence
from .._input.images import Picture
from .._input.limits import MAX_PLANES
from .._operators.jit import kernel


class BIMFSelector(ImageTransformer):
    """Keep some planes of each decomposition.

    Parameters
    ----------
    modes : list of int or "image", default=(0, 1)
        The modes to keep, in this order. The paper's BIMF 1 is mode 0. The residue is reached
        only as -1, so that asking for a mode too many is an error. "image" is the undecomposed
        grey image, which is the sum of the planes. That is exact for 8-bit and 16-bit levels,
        also as floats from 0 to 1, and right to the last bit or two for other values.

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
    >>> image, finest = BIMFSelector(["image", 0]).fit_transform([bemd(brick())])[0]
    >>> print((image == brick()).all())
    True
    """

    _worth_caching = False

    def __init__(self, modes: Sequence[int | str] = (0, 1)) -> None:
        self.modes = modes

    def _check_params(self) -> None:
        if not (
            is_sequence(self.modes)
            and 0 < len(self.modes) <= MAX_PLANES
            and all(map(_is_mode, self.modes))
        ):
            raise ValueError(
                "modes must be a list of mode numbers such as [0, 1], with -1 for the residue "
                f"and 'image' for the undecomposed image, got {self.modes!r}."
            )

    def _check_modes(self, n_planes: int) -> None:
        last = max(filter(is_integer, self.modes), default=-1)
        if int(last) >= n_planes - 1:
            raise ValueError(
                f"modes asks for mode {last}, but the input has only {n_planes - 1} before its "
                f"residue, which is -1. Decompose with n_modes={int(last) + 1} or more."
            )

    def _transform_picture(self, picture: Picture) -> np.ndarray:
        self._check_modes(len(picture.planes))
        planes = picture.planes
        chosen = np.empty((len(self.modes), *planes.shape[1:]), planes.dtype)
        for mode, plane in zip(self.modes, chosen, strict=True):
            if isinstance(mode, str):
                _recompose(planes, float(np.finfo(planes.dtype).eps), plane)
            else:
                plane[...] = planes[mode]
        return chosen

    def _names_out(self, planes: list[str]) -> list[str]:
        self._check_modes(len(planes))
        return [mode if isinstance(mode, str) else planes[mode] for mode in self.modes]


def _is_mode(value: Any) -> bool:
    return value == "image" if isinstance(value, str) else is_integer(value) and value >= -1


@kernel
def _recompose(planes: np.ndarray, precision: float, image: np.ndarray) -> None:
    """Sum the planes, and undo the rounding of the residue wherever a grey level explains it.

    Otherwise equal pixels would come back unequal, and LBP would find patterns in a flat area.
    """
    totals = np.empty(image.shape[1])
    errors = np.empty(image.shape[1])
    for y in range(len(image)):
        totals.fill(0)
        errors.fill(0)
        for index in range(len(planes) - 1, -1, -1):
            row = planes[index, y]
            for x in range(len(row)):
                totals[x] += row[x]
                errors[x] += precision * abs(totals[x])
        for x in range(len(totals)):
            total = totals[x]
            level = np.rint(total)
            if abs(level - total) > errors[x] and abs(total) < 1:
                level = np.rint(total * 65535) / 65535  # That covers multiples of 1 / 255.
            image[y, x] = level if abs(level - total) <= errors[x] else total
