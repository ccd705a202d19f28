import numpy as np
from numpy.testing import assert_array_equal
from skimage.segmentation import find_boundaries

from skltexture._operators import display


def test_an_overlay_in_strips_is_the_plain_blend(gravel, rng, monkeypatch):
    monkeypatch.setattr(display, "_STRIP_PIXELS", 1000)
    labels = np.kron(rng.integers(-1, 3, (8, 10)), np.ones((12, 12), int))
    weight = (np.where(find_boundaries(labels), 1, 0.25) * (labels >= 0))[..., None]
    blend = gravel[..., None] * (1 - weight) + display.label_colors(3)[labels] * weight
    assert_array_equal(display.overlay(gravel, labels, 0.25)[..., :3], np.floor(blend + 0.5))
