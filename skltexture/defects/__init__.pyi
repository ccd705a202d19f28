from ._detector import DefectDetector as DefectDetector
from ._features import DefectFeatures as DefectFeatures
from ._single import defect_map as defect_map
