from ._grids import combination_grid as combination_grid
from ._search import CombinationSearchCV as CombinationSearchCV
from ._splits import FewShotSplit as FewShotSplit
