"""What all the classic descriptors have in common: their papers, invariances and awkward input."""

import tracemalloc

import numpy as np
import pytest
import skimage.data
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier

from skltexture import descriptors, make_vsbemd_lbp
from tests.plain import descriptors as plain

# The plain version, the number of features and the shortest side.
CLASSIC = {
    "CLBPHistogram": (plain.clbp, 848, 5),
    "LBPFourierHistogram": (plain.lbp_fourier, 478, 7),
    "DominantLBPHistogram": (plain.dominant_lbp, None, 5),
    "LBPVHistogram": (plain.lbpv, 10, 3),
    "GaborLBPHistogram": (plain.gabor_lbp, 400, 3),
    "MonogenicLBPHistogram": (plain.monogenic_lbp, 540, 41),
    "MR8TextonHistogram": (plain.mr8, 10, 49),
    "BIFHistogram": (plain.bif, 1296, 3),
    "MRELBPHistogram": (plain.mrelbp, 800, 17),
    "LETRISTHistogram": (plain.letrist, 413, 3),
    "HaralickFeatures": (None, 48, 5),
}


def noise(shape, seed=0):
    return ndimage.gaussian_filter(np.random.default_rng(seed).random(shape), 1)


def gap(a, b):
    """The L1 distance as a share of the total, which for histograms is the mean over them."""
    return abs(a - b).sum() / abs(b).sum()


def describe(estimator, image):
    return estimator.transform([image])[0]


@pytest.fixture(params=CLASSIC, scope="module")
def name(request):
    return request.param


@pytest.fixture(scope="module")
def fitted(name):
    return getattr(descriptors, name)().fit([skimage.data.gravel()[:96, :120]])


@pytest.mark.parametrize("name", [name for name in CLASSIC if CLASSIC[name][0]])
@pytest.mark.parametrize("shape", [(80, 96), (91, 77)])
def test_agrees_with_the_plain_version(name, shape):
    image = noise(shape)
    estimator = getattr(descriptors, name)().fit([image])
    expected = CLASSIC[name][0](image, *getattr(estimator, "textons_", []))
    assert gap(describe(estimator, image), expected) < 3e-3


def test_every_feature_has_its_own_name(name, fitted, gravel):
    n_features = len(describe(fitted, gravel))
    assert len(set(fitted.get_feature_names_out())) == n_features
    assert CLASSIC[name][1] in (None, n_features)


def test_quarter_turn(name, fitted):
    image = noise((96, 96))
    upright, turned = describe(fitted, image), describe(fitted, np.rot90(image))
    if name == "GaborLBPHistogram":
        assert gap(turned, upright) > 0.02
        turned = np.roll(turned.reshape(5, 8, 10), 4, axis=1).ravel()
    assert gap(turned, upright) < 5e-4


@pytest.mark.parametrize(("gain", "offset"), [(3.7, -20), (1e-12, 0), (1e25, 0), (1, 1e6)])
def test_gain_and_offset(fitted, gain, offset):
    image = noise((80, 96))
    assert gap(describe(fitted, gain * image + offset), describe(fitted, image)) < 1e-4


def tied_images():
    y, x = np.mgrid[:96, :120]
    gravel = skimage.data.gravel()[:96, :120]
    return {
        "gravel": gravel,
        "clipped": np.clip(skimage.data.camera()[60:156, 150:270], 30, 200),
        "dim": gravel // 32 + 200,
        "ramp": x + y,
        "stripes": x // 5 % 2 * 177 + 13,
        "checks": (x // 30 + y // 24) % 3 * 101,
    }


@pytest.mark.parametrize("kind", tied_images())
def test_bit_depth_does_not_matter(name, fitted, kind):
    image = tied_images()[kind].astype(np.uint8)
    expected = describe(fitted, image)
    for other in image * np.uint16(257), image / 255:
        assert gap(describe(fitted, other), expected) < 1e-3
    # On a ramp, Gabor filters answer little but float32's own rounding of the input.
    is_all_rounding = name == "GaborLBPHistogram" and kind == "ramp"
    assert gap(describe(fitted, image / np.float32(255)), expected) < (
        3e-3 if is_all_rounding else 1e-3
    )


def test_flat_images(fitted):
    rows = fitted.transform([np.full((50, 53), level / 255) for level in range(0, 256, 15)])
    assert np.isfinite(rows).all()
    assert (rows == rows[0]).all()


def test_flat_images_can_be_learnt_from(fitted):
    assert np.isfinite(clone(fitted).fit_transform(np.full((2, 50, 50), 0.3))).all()


def test_smallest_and_longest_images(name, fitted):
    side = CLASSIC[name][2]
    rows = fitted.transform([noise(shape) for shape in [(side, side), (side, 2000), (700, side)]])
    assert np.isfinite(rows).all()
    with pytest.raises(ValueError, match=f"Image 0.*at least {side} x {side}"):
        fitted.transform([noise((side - 1, 90))])


@settings(max_examples=5)
@given(st.integers(0, 40), st.integers(0, 40))
def test_views_equal_their_copies(name, fitted, extra_rows, extra_columns):
    side = CLASSIC[name][2]
    view = noise((2 * (side + extra_columns), side + extra_rows))[::-2].T
    assert np.array_equal(describe(fitted, view), describe(fitted, view.copy()))


def test_masks_take_effect_and_hide_what_is_under_them(fitted):
    image, mask = noise((100, 140)), np.zeros((100, 140), bool)
    whole = describe(fitted, image)
    assert np.array_equal(describe(fitted, np.ma.array(image, mask=mask)), whole)
    mask[:, 90:] = True
    masked = describe(fitted, np.ma.array(np.where(mask, 99, image), mask=mask))
    assert np.array_equal(masked, describe(fitted, np.where(mask, np.nan, image)))
    assert np.isfinite(masked).all()
    assert gap(masked, whole) > 1e-3


def test_nothing_left_to_count(fitted):
    image = np.full((80, 80), np.nan)
    image[::7, ::7] = noise((12, 12))
    with pytest.raises(ValueError, match="Nothing is left to count"):
        fitted.transform([image])
    with pytest.raises(ValueError, match="Nothing is left to count"):
        clone(fitted).fit_transform([image])


def test_a_stack_with_an_empty_plane(fitted):
    with pytest.raises(ValueError, match="Nothing is left to count"):
        clone(fitted).fit_transform([np.array([noise((60, 60)), np.full((60, 60), np.nan)])])


def test_a_stack_is_described_plane_by_plane(name, fitted):
    stack = np.array([noise((60, 70), seed) for seed in (0, 1)])
    estimator = clone(fitted)
    features = estimator.fit_transform([stack])[0]
    assert len(features) == len(estimator.get_feature_names_out())
    apart = [clone(fitted).fit_transform([plane])[0] for plane in stack]
    assert np.array_equal(features, np.concatenate(apart))


def test_replaces_the_lbp_step_in_a_grid(name, fitted):
    textures = noise((64, 65)), ndimage.gaussian_filter(noise((64, 65), 1), 2)
    images = [texture[:, left : left + 64] for left in range(2) for texture in textures]
    grid = {"lbp": [clone(fitted)]}
    if name == "HaralickFeatures":
        grid["nn"] = [KNeighborsClassifier(1)]
    search = GridSearchCV(make_vsbemd_lbp(), grid, cv=2, refit=False, error_score="raise")
    assert search.fit(images, [0, 1] * 2).best_score_ == 1


def test_threads_and_cache_change_nothing(fitted, tmp_path):
    images = [noise((60, 70), seed) for seed in range(3)]
    expected = clone(fitted).fit_transform(images)
    for _ in range(2):
        other = clone(fitted).set_params(n_jobs=2, memory=tmp_path)
        assert np.array_equal(other.fit_transform(images), expected)


def test_memory_is_linear_in_the_pixels(fitted):
    image = np.tile(skimage.data.gravel(), (1, 2))
    describe(fitted, image[:256, :256])
    tracemalloc.start()
    describe(fitted, image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 120 * image.size
