import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import ndimage

import skltexture as s
from skltexture._prepare.wild_pixels import tame
from skltexture.datasets import load_textures, make_texture

DESCRIPTORS = [
    *(s.BIFHistogram(), s.CLBPHistogram(), s.DominantLBPHistogram(), s.HaralickFeatures()),
    *(s.LBPFourierHistogram(), s.LBPVHistogram(), s.LETRISTHistogram(), s.MRELBPHistogram()),
    *(s.MonogenicLBPHistogram(), s.MR8TextonHistogram(), s.PCAPatternMap(templates="data")),
    *(s.GaborLBPHistogram(n_scales=2), s.VarianceLBPHistogram(tolerance=0.1)),
]


@given(st.lists(st.floats(-3e4, 6e4).filter(lambda v: not 0 < v < 900), min_size=1, max_size=30))
def test_wild_pixels_take_their_neighbours_median(values):
    plane = make_texture("sand", (64, 64), random_state=0) + np.float32(300)
    plane[:20, :20] = np.nan
    at = np.s_[40, 10 : 10 + len(values)]
    plane[at] = 400
    low = np.nanmin(plane)
    high = np.nanmax(plane)
    plane[at] = values
    expected = plane.copy()
    expected[at] = ndimage.median_filter(plane.clip(low, high)[30:], 3)[10, at[1]]
    assert_array_equal(tame(plane), expected)


def test_dead_pixels_near_the_rest_do_not_move_haralicks_levels():
    clean = skimage.data.brick()[:128, :128]
    dead = clean.copy()
    dead[10::40, 10::40] = 35
    expected, found = s.HaralickFeatures(statistics=["mean"]).fit_transform([clean, dead])
    assert abs(found - expected).max() < 0.05


def test_clean_images_and_sparse_detail_stay_as_they_are():
    specks = np.zeros((50, 50))
    specks[::20, ::20] = 1
    two_phases = np.random.default_rng(0).normal(size=(50, 50))
    two_phases[:10, :10] += 100
    few_levels = np.random.default_rng(0).integers(2, size=(50, 50))
    few_levels[0, 0] = 4
    photographs = [
        skimage.data.moon(),
        skimage.data.text(),
        skimage.data.hubble_deep_field()[..., 0],
    ]
    for image in [*load_textures().images, *photographs, specks, two_phases, few_levels]:
        plane = image.astype(np.float32)
        assert tame(plane) is plane


@pytest.mark.parametrize("descriptor", DESCRIPTORS, ids=lambda one: type(one).__name__)
def test_a_hot_pixel_hardly_changes_the_features(descriptor):
    clean = skimage.data.gravel()[:128, :128] * np.uint16(2) + np.uint16(100)
    hot = clean.copy()
    hot[60, 70] = 65535
    expected, found = descriptor.fit([hot]).transform([clean, hot])
    assert abs(found - expected).sum() < 0.04 * abs(expected).sum()


def test_haralicks_angles_turn_the_other_way_than_make_textures():
    haralick = s.HaralickFeatures(distances=[2], statistics=["contrast"], average=False)
    (contrasts,) = haralick.fit_transform([make_texture("stripes", angle=-45, random_state=0)])
    assert "_45deg" in haralick.get_feature_names_out()[contrasts.argmin()]
