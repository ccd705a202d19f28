"""
Find defects from good parts alone
==================================

The detector sees twelve good pieces of a fabric, and sets its threshold from them. Then it
inspects three new ones, two of which have a planted flaw.
"""

from matplotlib import pyplot

from skltexture import DefectDetector, plot
from skltexture.datasets import add_flaw, make_texture

pieces = [make_texture("weave", random_state=seed) for seed in range(15)]
detector = DefectDetector().fit(pieces[:12])

parts = {
    "no flaw": pieces[12],
    "a smear": add_flaw(pieces[13], "smear", size=32, center=(50, 80))[0],
    "a scratch": add_flaw(pieces[14], "scratch", size=32, center=(70, 60), random_state=0)[0],
}
figure, axes = pyplot.subplots(2, 3, figsize=(9.5, 5.6), layout="constrained")
for (name, image), column in zip(parts.items(), axes.T, strict=True):
    plot.plot_defects(image, detector, ax=column)
    column[0].set_xlabel(name)
pyplot.show()
