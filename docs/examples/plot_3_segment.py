"""
Segment with no labels
======================

The segmenter finds the scale for itself, from single pixels to wide windows. Here it counts the
textures of a mosaic, and splits a stained section into three.
"""

from matplotlib import pyplot
from skimage.data import brick, grass, gravel, immunohistochemistry

from skltexture import TextureSegmenter, plot, segmentation_accuracy
from skltexture.datasets import make_mosaic

mosaic, truth = make_mosaic(5, textures=[brick(), grass(), gravel(), "weave", "pores"])
regions = TextureSegmenter("auto").fit_predict(mosaic)
section = immunohistochemistry()
phases = TextureSegmenter(3).fit_predict(section)

figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 4), layout="constrained")
plot.plot_segmentation(mosaic, regions, ax=left)
left.set_title(f"A mosaic: {segmentation_accuracy(truth, regions):.1%} right")
plot.plot_segmentation(section, phases, ax=right).set_title("A stained section")
pyplot.show()
