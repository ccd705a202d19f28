from ._comparison import compare_classifiers as compare_classifiers
from ._copies import group_copies as group_copies
from ._effects import combination_effects as combination_effects
from ._grids import combination_grid as combination_grid
from ._grids import recommended_grid as recommended_grid
from ._search import CombinationSearchCV as CombinationSearchCV
from ._splits import FewShotSplit as FewShotSplit
