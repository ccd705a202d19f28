from ._base import Descriptor as Descriptor
from ._clbp import CLBPHistogram as CLBPHistogram
from ._counting import LabelMap as LabelMap
from ._lbp import VarianceLBPHistogram as VarianceLBPHistogram
from ._lbp import lbp_map as lbp_map
from ._letrist import LETRISTHistogram as LETRISTHistogram
from ._patterns import PCAPatternMap as PCAPatternMap
