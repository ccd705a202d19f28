from ._bemd import BEMDDecomposer as BEMDDecomposer
from ._bemd import bemd as bemd
from ._select import BIMFSelector as BIMFSelector
from ._support import support_points as support_points
