"""
Segment by pattern maps
=======================

Zeng et al. label each pixel with the PCA template that fits it best, and cluster the histograms of
windows. This is their layout: four quadrants, one of them shaded, around a disc that is the first
texture turned by 45 degrees.
"""

from matplotlib import pyplot

from skltexture import PCAPatternMap, make_pattern_segmenter, plot, segmentation_accuracy
from skltexture.datasets import make_mosaic

kinds = ["weave", "sand", "maze", "pores"]
image, truth = make_mosaic(
    textures=kinds, layout="disc", angles=[0, 0, 0, 0, 45], shading=[0, 0, 0.5, 0, 0]
)
patterns = PCAPatternMap().fit([image])
plot.plot_templates(patterns)

figure, axes = pyplot.subplots(1, 3, figsize=(12, 3.4), layout="constrained")
plot.plot_pattern_map(image[96:192, 208:304], patterns, ax=axes[0]).set_title("A detail's patterns")
for ax, features in zip(axes[1:], ["patterns", "lbp8"], strict=True):
    labels = make_pattern_segmenter(4, window=60, features=features).fit_predict(image)
    plot.plot_segmentation(image, labels, ax=ax)
    ax.set_title(f"{features}: {segmentation_accuracy(truth, labels):.0%} right")
pyplot.show()
