from ._detector import DefectDetector as DefectDetector
from ._single import defect_map as defect_map
from ._sources import DefectFeatures as DefectFeatures
