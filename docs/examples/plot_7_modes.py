"""
Decompose an image into modes
=============================

BEMD sifts out the finest oscillation, then the next, and leaves the lighting in the residue. Each
sift stretches envelopes through the maxima, the minima and the saddles that side with them.
"""

import numpy as np
from matplotlib import pyplot
from skimage.data import gravel

from skltexture import bemd, plot

image = gravel()[:128, :128] * np.linspace(1, 0.4, 128)
plot.plot_modes(image, bemd(image, n_modes=3))
plot.plot_support_points(image[:32, :48], saddle_radius=2)
pyplot.show()
