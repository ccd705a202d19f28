from . import datasets as datasets
from ._cache import ImageCache as ImageCache
from .classification import ChiSquareNN as ChiSquareNN
from .classification import chi2_distances as chi2_distances
from .decomposition import BEMDDecomposer as BEMDDecomposer
from .decomposition import BIMFSelector as BIMFSelector
from .decomposition import bemd as bemd
from .decomposition import support_points as support_points
from .descriptors import Descriptor as Descriptor
from .descriptors import LabelMap as LabelMap
from .descriptors import PCAPatternMap as PCAPatternMap
from .descriptors import VarianceLBPHistogram as VarianceLBPHistogram
from .descriptors import lbp_map as lbp_map
from .model_selection import FewShotSplit as FewShotSplit
from .model_selection import combination_grid as combination_grid
from .pipeline import Batched as Batched
from .pipeline import ImagePipeline as ImagePipeline
from .recipes import make_vsbemd_lbp as make_vsbemd_lbp

__version__: str
