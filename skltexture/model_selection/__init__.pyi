from ._grids import combination_grid as combination_grid
from ._splits import FewShotSplit as FewShotSplit
