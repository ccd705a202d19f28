import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from skltexture import LabelMap, PCAPatternMap
from skltexture._columns import Column, Role
from skltexture._description.branches import Layer
from skltexture._operators.gaussians import group_means
from skltexture._operators.kmeans import kmeans, nearest_centers
from skltexture._operators.potts import potts_labels
from skltexture.descriptors.multiscale._features import _digitize
from skltexture.segmentation import (
    gabor_templates,
    make_pattern_segmenter,
    segmentation_accuracy,
    window_histograms,
)
from skltexture.segmentation._zeng import _histograms, _sort_columns, _sorting_network
from skltexture.segmentation.regions._boundaries import pixel_labels
from skltexture.segmentation.regions._grid import Grid
from tests.plain import segmentation as plain

shapes = array_shapes(min_dims=2, max_dims=2, max_side=12)
label_maps = arrays(np.int32, shapes, elements=st.integers(-1, 3))


@given(label_maps, st.integers(1, 30))
def test_window_histograms_match_the_plain_version(labels, window):
    expected = plain.window_histograms(labels, 5, window)
    assert_allclose(window_histograms(labels, 5, window), expected, atol=1e-6)


@pytest.mark.parametrize("window", [6, 7])
def test_window_histograms_match_scipy_away_from_the_border(rng, window):
    labels = rng.integers(4, size=(30, 41))
    expected = ndimage.uniform_filter(np.eye(4)[labels], window, axes=(0, 1))
    assert_allclose(
        window_histograms(labels, 4, window)[3:-3, 3:-3], expected[3:-3, 3:-3], atol=1e-6
    )


def test_a_window_inside_missing_data_is_no_measured_zero():
    labels = np.ma.masked_array(np.zeros((9, 9), np.uint8), np.arange(81) < 45)
    histograms = window_histograms(labels, 2, 3)
    assert np.isnan(histograms[:4]).all()
    assert (histograms[4:] == [1, 0]).all()


def test_window_histograms_take_any_layout_and_any_window(rng):
    labels = np.asfortranarray(rng.integers(3, size=(9, 40)).astype(">i2"))[::-1, ::2]
    assert_array_equal(window_histograms(labels, 3, 5), window_histograms(labels.tolist(), 3, 5))
    assert_allclose(window_histograms(labels, 3, 10**30)[0, 0, 0], np.mean(labels == 0), 1e-6)


@pytest.mark.parametrize(
    ("labels", "n_labels", "window", "message"),
    [
        ([[0, 3]], 3, 3, "n_labels=4"),
        ([[0, -2]], 3, 3, "whole numbers"),
        ([[0, 0.5]], 3, 3, "whole numbers"),
        ([[0, np.inf]], 3, 3, "whole numbers"),
        ([[0, 2**40]], 3, 3, "whole numbers"),
        ([0, 1], 3, 3, "height, width"),
        ([[0, 1]], 3, 0, "window"),
        (np.zeros((99, 99), int), 2**20, 3, "limit"),
    ],
)
def test_window_histograms_refuse(labels, n_labels, window, message):
    with pytest.raises(ValueError, match=message):
        window_histograms(labels, n_labels, window)


def test_weighted_and_sorted_windows(rng):
    labels, weights = rng.integers(-1, 4, (25, 31)), rng.random((25, 31))
    layers = [
        Layer(LabelMap(labels, 4, weights), Column(), ""),
        Layer(LabelMap(labels, 4), Column(Role.RANKS), ""),
    ]
    weighted = plain.window_histograms(labels, 4, 6, weights)
    ranked = -np.sort(-plain.window_histograms(labels, 4, 6))
    expected = np.dstack([weighted, ranked]).reshape(-1, 8)
    ((_, found),) = _histograms(layers, 6, np.arange(25), 31, True)
    assert_allclose(found.T, expected, atol=1e-6)


def test_sorting_networks_sort(rng):
    for n_bins in range(1, 40):
        columns = rng.integers(9, size=(n_bins, 600)).astype(np.float32)
        expected = -np.sort(-columns, axis=0)
        _sort_columns(columns, _sorting_network(n_bins))
        assert_array_equal(columns, expected)


def test_the_papers_method_is_its_three_steps(mosaic):
    image, _ = mosaic
    segmenter = make_pattern_segmenter(3, 30).fit(image)
    patterns = PCAPatternMap(output="map").fit_transform([image])[0]
    features = -np.sort(-window_histograms(patterns, 10, 30)).reshape(-1, 10)
    nearest = cdist(features, segmenter.centers_).argmin(axis=1)
    assert np.mean(nearest == segmenter.labels_.ravel()) > 0.9999
    on_every_pixel = KMeans(3, n_init=3, random_state=0).fit_predict(features)
    assert segmentation_accuracy(on_every_pixel.reshape(image.shape), segmenter.labels_) > 0.99


def test_kmeans_is_as_good_as_scikit_learns(rng):
    points = (rng.normal(size=(700, 3)) + 4 * rng.integers(2, size=(700, 3))).astype(np.float32)
    centers = kmeans(points.T, 8, np.random.RandomState(0), 10, 100)
    labels, distances = nearest_centers(points.T, centers)
    assert_array_equal(labels, cdist(points, centers).argmin(axis=1))
    assert_allclose(group_means(points, labels), centers, atol=1e-5)
    assert distances.sum() < 1.001 * KMeans(8, n_init=10, random_state=0).fit(points).inertia_


def test_kmeans_finds_no_more_centres_than_distinct_points():
    assert len(kmeans(np.array([[1.0, 1, 2, 2]]), 4, np.random.RandomState(0), 2, 10)) == 2


@given(label_maps, st.integers(8, 30))
def test_cells_count_like_the_plain_version(labels, window):
    grid, weights = Grid(labels.shape, window), np.arange(labels.size).reshape(labels.shape)
    sums, counts = grid.count(LabelMap(labels, 4, weights))
    assert_allclose(sums, plain.cell_sums(labels, 4, weights, grid.shape))
    assert counts.sum() == np.count_nonzero(labels >= 0)


def test_digitize_matches_numpy(rng):
    values, edges = rng.integers(9, size=5000).astype("f4"), np.array([1, 1, 4.5, 7], "f4")
    labels = np.empty(5000, np.int32)
    _digitize(values, edges, labels)
    assert_array_equal(labels, np.digitize(values, edges, right=True))


def test_potts_comes_close_to_the_lowest_energy(rng):
    found = lowest = unsmoothed = 0
    for costs in rng.random((12, 3, 3, 2)):
        found += plain.potts_energy(costs, potts_labels(costs, 0.1), 0.1)
        unsmoothed += plain.potts_energy(costs, costs.argmin(axis=2), 0.1)
        lowest += plain.lowest_potts_energy(costs, 0.1)
    assert found < 1.01 * lowest < 0.96 * unsmoothed


def test_boundaries_move_off_the_cells_to_where_the_pixels_change():
    truth = np.tile(np.arange(96) >= 44, (64, 1)).astype(np.int32)
    cells = np.tile(np.arange(12) >= 5, (8, 1)).astype(int)  # They change at pixel 40.
    labels = pixel_labels(Grid(truth.shape, 32), cells, [Layer(LabelMap(truth, 2), Column(), "")])
    assert np.mean(labels != truth) <= 1 / 96


@given(arrays(np.int8, (2, 3, 4), elements=st.integers(-1, 3)).filter(lambda a: a[0].max() >= 0))
def test_accuracy_matches_trying_every_matching(pair):
    assert segmentation_accuracy(*pair) == pytest.approx(plain.accuracy(*pair))


def test_accuracy_takes_any_label_values_and_refuses_mismatches():
    assert segmentation_accuracy([[0, 255, 255]], [[10**9, 7, 7]]) == 1
    assert segmentation_accuracy([[0, 1]], [[-1, -1]]) == 0
    with pytest.raises(ValueError, match="same image"):
        segmentation_accuracy([[0, 1]], [[0], [1]])
    with pytest.raises(ValueError, match="nothing to score"):
        segmentation_accuracy([[-1]], [[0]])
    with pytest.raises(ValueError, match="limit"):
        segmentation_accuracy([np.arange(5000)], [np.arange(5000)])


def test_gabor_templates_answer_to_their_own_direction():
    templates = gabor_templates(9, n_orientations=2)
    wave = np.tile(np.cos(2 * np.pi * np.arange(-4, 5) / 6), (9, 1))
    assert_allclose(templates.sum(axis=(1, 2)), 0, atol=1e-12)
    assert [(templates * one).sum(axis=(1, 2)).argmax() for one in (wave, wave.T)] == [0, 1]
