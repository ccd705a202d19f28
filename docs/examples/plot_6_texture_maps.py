"""
Map Haralick's features
=======================

``LocalFeatures`` computes any descriptor in a window around every few pixels. Each feature is then
an image of its own.
"""

from matplotlib import pyplot
from skimage.data import camera

from skltexture import HaralickFeatures, LocalFeatures

statistics = ["dissimilarity", "entropy", "homogeneity"]
haralick = HaralickFeatures(distances=[2], statistics=statistics)
(grid,) = LocalFeatures(haralick, window=12, stride=3).fit_transform([camera()])

figure, axes = pyplot.subplots(1, 4, figsize=(11, 3), layout="constrained")
axes[0].imshow(camera(), cmap="gray")
for index, name in enumerate(statistics):
    axes[index + 1].imshow(grid[..., index])
    axes[index + 1].set_title(name)
pyplot.setp(axes, xticks=[], yticks=[])
pyplot.show()
