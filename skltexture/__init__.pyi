from . import datasets as datasets
from ._cache import ImageCache as ImageCache
from .descriptors import Descriptor as Descriptor
from .descriptors import LabelMap as LabelMap
from .descriptors import PCAPatternMap as PCAPatternMap
from .descriptors import VarianceLBPHistogram as VarianceLBPHistogram
from .descriptors import lbp_map as lbp_map

__version__: str
