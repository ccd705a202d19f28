from ._labels import plot_pattern_map as plot_pattern_map
from ._labels import plot_segmentation as plot_segmentation
from ._labels import plot_templates as plot_templates
from ._modes import plot_modes as plot_modes
from ._modes import plot_support_points as plot_support_points
from ._neighbors import plot_neighbors as plot_neighbors
from ._scores import plot_few_shot as plot_few_shot
from ._scores import plot_search as plot_search
