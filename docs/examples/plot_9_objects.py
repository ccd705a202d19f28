"""
Describe each object
====================

Given an image and a label for each grain, ``extract_regions`` cuts the grains out, so that each
gets a row of features. Here those rows are clustered, and the clusters are painted back.
"""

import numpy as np
from matplotlib import pyplot
from sklearn.cluster import KMeans

from skltexture import CLBPHistogram, plot
from skltexture.datasets import extract_regions, make_mosaic

layout = {"n_regions": 40, "shape": (384, 512), "random_state": 0}
image, _ = make_mosaic(textures=["sand", "pebbles", "fibres"], angles=np.arange(40) * 9, **layout)
_, grains = make_mosaic(textures=["sand"] * 40, **layout)

regions = extract_regions([image], [grains + 1])  # 0 would be the background.
rows = CLBPHistogram().fit_transform(regions.images)
clusters = KMeans(3, n_init=10, random_state=0).fit_predict(np.sqrt(rows))

figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 3.5), layout="constrained")
left.imshow(image, cmap="gray")
left.set(title="Forty grains", xticks=[], yticks=[])
plot.plot_segmentation(image, clusters[grains], ax=right).set_title("Their three textures")
pyplot.show()
