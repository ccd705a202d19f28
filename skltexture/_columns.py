"""What a descriptor declares of each feature, so that no estimator has to read its name."""

import enum
from typing import NamedTuple


class Role(enum.Enum):
    """What a feature says of an image."""

    TEXTURE = "texture, or anything that has no other role"
    WIDE_TEXTURE = "texture, over too wide an area to place a boundary by"
    RANKS = "a histogram that is sorted"
    INCIDENTAL = "direction or the finest grain, which depend on how an image was taken"
    NETWORK = "a pretrained network's channel"
    SPECTRUM = "how bright a band is beside the others"
    HUE = "a histogram of chroma, which is zero for grey"
    COLOR = "a moment of chroma, which is zero for grey"
    ENERGY = "the mean squared response to a template"
    COVERAGE = "the share of the patches behind an energy that have data"
    FINE_PATCH = "a pixel of a patch at half size"
    COARSE_PATCH = "a pixel of a patch at quarter size"
    DARK_LINE = "the strength of a dark line"
    BRIGHT_LINE = "the strength of a bright line"
    TONE = "the logarithm of the brightness"
    TINT = "the logarithm of a color or a band, less the mean of them all"


class Column(NamedTuple):
    """One feature.

    Attributes
    ----------
    role : Role
    planes : tuple of int
        The plane of a stack that it describes, or the two that it compares.
    weight : float
        How much its map, or its block, counts in a distance.
    block, source : str
        In a table, the group of columns that it is scaled with, and the member of a union that it
        comes from.
    """

    role: Role = Role.TEXTURE
    planes: tuple[int, ...] = ()
    weight: float = 1
    block: str = ""
    source: str = ""
