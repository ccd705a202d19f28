"""
Classify from a few labelled images
===================================

Choose 36 images to label, train on them, and label the others. The new images have a scale bar and
a black frame, which the classifier leaves out. The last is of nothing that it has seen.
"""

import numpy as np
from matplotlib import pyplot
from skimage.data import text

from skltexture import TextureClassifier, select_examples, surface_mask
from skltexture.datasets import load_textures

textures = load_textures()
names = textures.target_names[textures.target]
chosen = select_examples(textures.images, 36)
classifier = TextureClassifier().fit(textures.images[chosen], names[chosen])

others = np.setdiff1d(np.arange(len(names)), chosen)
photographs = np.pad(textures.images[others], [(0, 0), (3, 3), (3, 3)])
photographs[:, 56:59, 36:60] = 255
print(f"Accuracy on the other images: {classifier.score(photographs, names[others]):.0%}")

shown = [*photographs[::32], text()[60:130, 200:270]]
is_familiar = classifier.score_samples(shown) >= classifier.offset_
figure, axes = pyplot.subplots(2, len(shown), figsize=(10, 3.7), layout="constrained")
for index, (image, label) in enumerate(zip(shown, classifier.predict(shown), strict=True)):
    axes[0, index].imshow(image, cmap="gray", vmin=0, vmax=255)
    axes[0, index].set_title(label if is_familiar[index] else "unfamiliar")
    surface = np.ma.masked_array(image, ~surface_mask(image))
    axes[1, index].imshow(surface, cmap="gray", vmin=0, vmax=255)
    axes[1, index].set_facecolor("tab:orange")
pyplot.setp(axes, xticks=[], yticks=[])
axes[1, 0].set_ylabel("left out")
pyplot.show()
