"""
Measure phases from a few strokes
=================================

Strokes on a section of colon mark glands, stroma and lumen. The pixel classifier
labels the rest, and each class's share of the area follows. Strokes usually come from a file that
was painted in napari, Fiji or an image editor.
"""

import numpy as np
from matplotlib import pyplot
from skimage.data import immunohistochemistry
from skimage.draw import line
from skimage.morphology import dilation, disk

from skltexture import PixelClassifier, area_fractions, plot

image = immunohistochemistry()
strokes = {  # From a row and a column to a row and a column.
    "glands": [(60, 60, 180, 150), (110, 395, 230, 410), (340, 90, 450, 100)],
    "stroma": [(280, 200, 400, 190), (150, 490, 330, 470)],
    "lumen": [(340, 10, 470, 20), (100, 333, 170, 365)],
}
scribbles = np.full(image.shape[:2], -1)
for label, ends in enumerate(strokes.values()):
    for stroke in ends:
        scribbles[line(*stroke)] = label
scribbles = dilation(scribbles, disk(2))

classifier = PixelClassifier().fit([image], [scribbles])
(labels,) = classifier.predict([image])
for name, share in zip(strokes, area_fractions(labels).values(), strict=True):
    print(f"{name}: {share:.0%}")

figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
plot.plot_segmentation(image, scribbles, alpha=1, ax=left).set_title("Strokes")
left.get_legend().remove()
plot.plot_segmentation(image, labels, ax=right).set_title("Every pixel")
pyplot.show()
