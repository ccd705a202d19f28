import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from skltexture import FeatureMap, LocalFeatures, PixelFeatures
from skltexture._description import maps as feature_maps
from skltexture._input.images import as_picture
from skltexture._operators.gaussians import Gaussians, Linear
from skltexture._operators.guided import guided_filter
from skltexture._operators.lattices import halve_planes, resample, values_at
from skltexture.descriptors.pixel import _maps as _pixel_maps
from skltexture.segmentation.pixels._perceptron import best_classes
from tests.plain import pixels as plain

SHAPES = [(1, 1), (2, 3), (5, 40), (37, 70)]


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("shape", SHAPES)
def test_halving_is_scipys_binomial_filter(shape):
    planes = expected = noise(2, *shape)
    for axis in 1, 2:
        expected = ndimage.correlate1d(expected, np.r_[1, 4, 6, 4, 1] / 16, axis, mode="mirror")
    assert_allclose(halve_planes(planes), expected[:, ::2, ::2], atol=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("step", "origin"), [(1, 0), (2, 0), (4, 0), (3.5, 1.25)])
def test_interpolation_is_scipys(shape, step, origin):
    source = FeatureMap(noise(5, *np.ceil(np.divide(shape, step)).astype(int)), step, origin)
    pixels = np.indices(shape)
    expected = np.array(
        [
            ndimage.map_coordinates(plane, (pixels - origin) / step, order=1, mode="nearest")
            for plane in source.values
        ]
    )
    assert_allclose(resample(source, shape, 1).values, expected, atol=1e-5)
    assert_allclose(resample(source, shape, 4).values, expected[:, ::4, ::4], atol=1e-5)
    picked = values_at([source], *pixels.reshape(2, -1))
    assert_allclose(picked.T, expected.reshape(5, -1), atol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_feature_kernels_match_plain_ones(shape):
    jet = noise(5, *shape)
    responses, shapes = plain.rectified(jet)
    found = np.empty((11, jet[0].size), np.float32)
    _pixel_maps._rectify(jet.reshape(5, -1), found)
    assert_allclose(found.reshape(responses.shape), responses, atol=1e-3)
    logs = np.sign(shapes) * np.log1p(40 * abs(shapes))
    assert_allclose(_pixel_maps._shapes(jet), logs, atol=1e-4)
    assert_allclose(_pixel_maps._grains(jet[0]), plain.grains(jet[0]), atol=1e-5)

    filters = (
        ndimage.grey_erosion,
        ndimage.grey_dilation,
        ndimage.grey_opening,
        ndimage.grey_closing,
    )
    gaps = [np.log(abs(each(jet[0], 7, mode="nearest") - jet[0]) + 0.1) for each in filters]
    assert_allclose(_pixel_maps._gaps(jet[0]), gaps, atol=1e-5)


def test_guided_filter_matches_a_plain_one_and_keeps_edges():
    plane, guide = noise(2, 30, 41)
    mean = functools.partial(ndimage.gaussian_filter, mode="mirror", truncate=2.5)
    expected = plain.guided(plane, guide, 2.0, 0.1, mean)
    assert_allclose(guided_filter(plane[None], guide, 2.0, 0.1)[0], expected, atol=1e-5)
    edge = np.float32(np.indices((30, 41))[1] > 20)
    assert_allclose(guided_filter(edge[None, ::2, ::2], edge, 2.0, 1e-6, 2)[0], edge, atol=0.01)


def test_discriminants_are_scikit_learns():
    classes = np.arange(300) % 4 // 2 + (np.arange(300) % 5 == 0)
    features = noise(300, 6) + np.float32(classes[:, None])
    model = Gaussians.fit(features, classes, np.ones(300)).discriminants(np.zeros(6))
    peer = LinearDiscriminantAnalysis(solver="lsqr").fit(features, classes)
    assert_allclose(model.weights.T, peer.coef_, atol=1e-4)
    assert_allclose(model.bias, peer.intercept_, atol=1e-4)


@pytest.mark.parametrize("step", [1, 2, 4])
def test_scoring_each_level_at_its_own_size_changes_nothing(step, monkeypatch):
    monkeypatch.setattr(feature_maps, "_STRIP_NUMBERS", 2000)
    image = noise(75, 130)
    maps = LocalFeatures(PixelFeatures()).fit([image])._describe_whole(as_picture(image)).maps()
    table = maps.at(*np.indices(image.shape)[:, ::step, ::step].reshape(2, -1))
    model = Linear(noise(table.shape[1], 3), noise(3))
    scores = maps.scores(model, step)
    assert_allclose(scores.reshape(3, -1).T, table @ model.weights + model.bias, atol=1e-3)
    assert_array_equal(best_classes(scores), scores.argmax(axis=0))


def test_features_reach_no_farther_than_they_say():
    image = noise(64, 700)
    other = image.copy()
    edge = 449
    other[:, edge:] *= 2
    local = LocalFeatures(PixelFeatures(), window=1, stride=1).fit([image])
    first, second = local.transform([image, other])
    changed = np.flatnonzero((first != second).any(axis=(0, 2)))
    assert edge - PixelFeatures().reach() <= changed[0] < edge - 100
