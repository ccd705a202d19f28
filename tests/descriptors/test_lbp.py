import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from skimage.feature import local_binary_pattern

from skltexture import VarianceLBPHistogram, lbp_map
from tests.plain import lbp as plain

METHODS = {"u2": "nri_uniform", "riu2": "uniform", "ri": "ror", "raw": "default"}
RINGS = [(8, 1), (16, 2), (24, 3)]


def features(image, *args, **options):
    return VarianceLBPHistogram(*args, **options).fit_transform([image])[0]


@given(st.integers(1, 32), st.integers(1, 40), st.sampled_from(list(METHODS)), st.integers(0, 99))
def test_matches_the_plain_version(n_points, tenths, mapping, seed):
    rng = np.random.default_rng(seed)
    image = rng.normal(size=(12, 15)) + rng.normal() * np.arange(15)
    ring = n_points, tenths / 10, mapping
    assert_array_equal(lbp_map(image, *ring), plain.lbp_map(image, *ring))


@pytest.mark.parametrize("mapping", METHODS)
@pytest.mark.parametrize("ring", [*RINGS, (12, 1.5)])
def test_matches_scikit_image_except_at_ties(gravel, ring, mapping):
    ours, theirs = (
        lbp_map(gravel, *ring, mapping),
        local_binary_pattern(gravel, *ring, METHODS[mapping]),
    )
    is_clear = (ours >= 0) & (abs(plain.differences(gravel, *ring)).min(axis=0) > 1e-2)
    assert is_clear.mean() > 0.6
    assert_array_equal(ours[is_clear], theirs[is_clear])


@pytest.mark.parametrize("ring", RINGS)
def test_every_flat_level_has_the_code_of_all_ones(ring):
    for level in range(256):
        codes = lbp_map(np.full((12, 12), level / 255), *ring, "raw")
        assert set(codes.ravel()) == {-1, 2 ** ring[0] - 1}
        assert (codes >= 0).sum() == (12 - 2 * ring[1]) ** 2


@pytest.mark.parametrize("ring", RINGS)
def test_a_code_does_not_depend_on_its_position(gravel, ring):
    whole, part = lbp_map(gravel / 255, *ring), lbp_map(gravel[17:70, 33:] / 255, *ring)
    assert_array_equal(part[part >= 0], whole[17:70, 33:][part >= 0])


@pytest.mark.parametrize(
    ("mapping", "n_bins"), [("u2", 59), ("riu2", 10), ("ri", 36), ("raw", 256)]
)
def test_histograms_count_the_map(gravel, mapping, n_bins):
    codes = lbp_map(gravel, mapping=mapping)
    bins = sorted({plain.label(code, 8, mapping) for code in range(256)})
    shares = np.array([(codes == code).sum() for code in bins]) / (codes >= 0).sum()
    assert len(shares) == n_bins
    assert_allclose(features(gravel, [(8, 1)], mapping=mapping, normalize="l1"), shares)
    assert_allclose(features(gravel, [(8, 1)], mapping=mapping), shares / shares.var())


def test_a_histogram_without_variance_is_left_alone():
    assert_array_equal(features(np.tile([0, 1, 0, 1], (3, 1)), [(1, 1)], mapping="raw"), [0.5, 0.5])


def test_tolerance_is_in_standard_deviations(gravel):
    codes = plain.lbp_map(gravel, 8, 1, "riu2", slack=0.3 * gravel.std())
    expected = np.bincount(codes[codes >= 0]) / (codes >= 0).sum()
    options = {"mapping": "riu2", "normalize": "l1", "tolerance": 0.3}
    assert_allclose(features(gravel, [(8, 1)], **options), expected)
    for scaled in gravel * 1e-4, gravel * np.float32(2**70):
        assert_allclose(features(scaled, [(8, 1)], **options), expected)


def test_rectify_and_step_mimic_storing_as_bytes(rng):
    mode = rng.normal(scale=4, size=(40, 40))
    stored = mode.clip(0).round().astype(np.uint8)
    assert_allclose(features(mode, rectify=True, step=1), features(stored))
    assert_allclose(features(mode / 8, rectify=True, step=1 / 8), features(stored))


def test_lists_per_plane_go_by_position(rng):
    stack = rng.random((3, 20, 20))
    lbp = VarianceLBPHistogram([[(8, 1), (16, 2)], [], [(8, 1.5)], [(24, 3)]]).fit([stack])
    expected = [*features(stack[0]), *features(stack[2], [(8, 1.5)])]
    assert_array_equal(lbp.transform([stack])[0], expected)
    names = lbp.get_feature_names_out()[[0, 59, -1]]
    assert list(names) == ["plane0_P8_R1_bin0", "plane0_P16_R2_bin0", "plane2_P8_R1.5_bin58"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mapping": "uniform"}, "'u2' .59 bins.*'riu2' .10 bins"),
        ({"neighborhoods": [(32, 4)], "mapping": "raw"}, "past the limit"),
        ({"neighborhoods": [(32, 4)], "mapping": "ri"}, "past the limit"),
        ({"neighborhoods": [(33, 4)]}, "from 1 to 32"),
        ({"neighborhoods": [(8, 0)]}, "above 0"),
        ({"neighborhoods": (8, 1)}, r"pairs, as in \[\(8, 1\)"),
        ({"neighborhoods": [[(8, 1)]]}, "too few"),
        ({"neighborhoods": [[], []]}, "skips every plane"),
        ({"neighborhoods": [(8, 10)]}, "at least 21 x 21"),
        ({"step": 0}, "step"),
    ],
)
@pytest.mark.parametrize("method", ["fit", "transform"])
def test_bad_parameters(options, message, method):
    with pytest.raises(ValueError, match=message):
        getattr(VarianceLBPHistogram(**options), method)(np.zeros((1, 2, 20, 20)))
