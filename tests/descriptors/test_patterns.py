import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from skltexture import PCAPatternMap, VarianceLBPHistogram, bemd
from tests.plain import lbp as plain

MATCHES = ["signed", "absolute", "both"]
PINNED = [-0.186, -0.3082, 0.294, -0.111, 0.0158, 0.3278, -0.2251, 0.3659, -0.1916, -0.1073]


def pattern_map(image, **options):
    return PCAPatternMap(output="map", **options).fit_transform([image])[0]


@given(st.integers(2, 9), st.integers(1, 13), st.sampled_from(MATCHES), st.integers(9, 300))
def test_matches_scipy_correlation(size, count, match, width):
    rng = np.random.default_rng(width)
    image, templates = rng.normal(size=(11, width)), rng.normal(size=(count, size, size))
    expected = plain.pattern_map(image, templates, match)
    assert_array_equal(pattern_map(image, templates=templates, match=match), expected)


def test_default_templates(gravel):
    templates = PCAPatternMap().fit([gravel]).templates_
    assert templates.shape == (10, 4, 4)
    assert_allclose(templates.sum(axis=(1, 2)), 0, atol=1e-12)
    flat = templates.reshape(10, 16)
    assert_allclose(flat @ flat.T, np.eye(10), atol=1e-3)
    assert_allclose(templates[:, 0, 1], PINNED, atol=1e-4)


@pytest.mark.parametrize("match", MATCHES)
def test_brightness_and_contrast_cancel(gravel, match):
    assert_array_equal(pattern_map(gravel / 7 + 300, match=match), pattern_map(gravel, match=match))
    assert not pattern_map(np.full((9, 9), 0.7), match=match).any()


def test_histograms_count_the_maps_of_each_plane(gravel):
    modes = bemd(gravel)
    shares = np.array([np.bincount(labels.ravel()) for labels in pattern_map(modes)]) / gravel.size
    assert_allclose(PCAPatternMap(sort=False).fit_transform([modes])[0], shares.ravel())
    assert_allclose(PCAPatternMap().fit_transform([modes])[0], -np.sort(-shares).ravel())


def test_templates_from_data_follow_the_images(rng):
    stripes = np.tile(rng.normal(size=(3, 1, 60)).cumsum(axis=2), (1, 30, 1))
    patterns = PCAPatternMap(3, templates="data")
    with pytest.raises(NotFittedError):
        patterns.transform(stripes)
    templates = patterns.fit(stripes).templates_
    assert_allclose(patterns.fit(stripes * 1e-200).templates_, templates, atol=1e-9)
    assert np.ptp(templates, axis=1).max() < 1e-6 < np.ptp(templates, axis=2).min()


def test_lbp_after_a_map_skips_its_holes(gravel):
    image = gravel.astype(float)
    image[:, 60:] = np.nan
    labels = pattern_map(image)
    assert_array_equal(labels.mask, labels.data == -1)
    assert_array_equal(labels.mask.any(axis=0), np.arange(120) >= 59)
    chain = make_pipeline(PCAPatternMap(output="map"), VarianceLBPHistogram())
    expected = VarianceLBPHistogram().transform([labels.data[:, :59]])
    assert_allclose(chain.fit_transform([image]), expected)


def test_only_histograms_become_data_frames(gravel):
    with config_context(transform_output="pandas"):
        assert PCAPatternMap().fit_transform([gravel]).columns[0] == "plane0_pattern_rank0"
        assert pattern_map(gravel).shape == gravel.shape


@pytest.mark.parametrize(
    "options",
    [{"n_patterns": 16}, {"patch_size": 65}, {"templates": np.ones((2, 3, 4))}, {"match": "max"}],
)
def test_bad_parameters(gravel, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        PCAPatternMap(**options).fit([gravel])
