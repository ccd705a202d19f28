"""The Gaussians, PCA, samplers, folds and tiles that all four jobs use."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from skltexture._input.images import as_picture
from skltexture._operators import sampling
from skltexture._operators.folds import assign_folds, held_out
from skltexture._operators.gaussians import Gaussians, group_means
from skltexture._operators.pca import principal_axes
from skltexture._operators.tiling import tiles


@pytest.fixture
def rows(rng):
    classes = rng.integers(3, size=400)
    points = rng.normal(classes[:, None] * [1, 0, -2, 0.5]) @ rng.normal(size=(4, 4))
    return points.astype(np.float32), classes


def test_discriminants_are_those_of_scikit_learn(rows):
    linear = Gaussians.fit(*rows, np.ones(400)).discriminants(np.zeros(4))
    theirs = LinearDiscriminantAnalysis(solver="lsqr").fit(rows[0].astype(float), rows[1])
    assert_allclose(linear.weights.T, theirs.coef_, rtol=1e-3, atol=1e-3)
    assert_allclose(linear.bias, theirs.intercept_, rtol=1e-3, atol=1e-3)


def test_a_weight_counts_a_row_so_many_times(rows, rng):
    weights = rng.integers(1, 4, 400)
    repeated = (part.repeat(weights, axis=0) for part in rows)
    expected = Gaussians.fit(*repeated, np.ones(weights.sum()))
    for part, other in zip(Gaussians.fit(*rows, weights * 1.0), expected, strict=True):
        assert_allclose(part, other, rtol=1e-3, atol=1e-4)


def test_prototypes_measure_mahalanobis_distances(rows):
    points, classes = rows
    means = group_means(points, classes)
    fitted = Gaussians.from_means(np.bincount(classes), means, points.T @ points / 400)
    covariance = np.cov((points - means[classes]).T, bias=True)
    expected = cdist(points, means, "mahalanobis", VI=np.linalg.inv(covariance))
    prototypes = fitted.prototypes(0)
    assert_allclose(prototypes.squared_distances(points) ** 0.5, expected, atol=1e-2)
    assert_allclose(prototypes.nearest_distances(points.T), expected.min(axis=1), atol=1e-2)


def test_a_robust_fit_ignores_far_points(rng):
    points = rng.normal(size=(3, 1000)).astype(np.float32)
    points[:, :50] += 30
    assert abs(Gaussians.fit_robustly(points).means).max() < 0.15 < points.mean()


def test_principal_axes_are_those_of_scikit_learn(rows):
    theirs = PCA().fit(rows[0].astype(float))
    variances, axes = principal_axes(np.cov(rows[0].T))
    assert_allclose(variances, theirs.explained_variance_)
    assert_allclose(abs(axes @ theirs.components_.T), np.eye(4), atol=1e-6)


@given(st.integers(1, 500), st.integers(2, 500))
def test_spread_positions_differ_and_reach_both_ends(length, count):
    positions = sampling.spread(length, count)
    assert len(set(positions)) == min(length, count)
    assert (positions[0], positions[-1]) == (0, length - 1)


@given(st.integers(1, 3000), st.integers(0, 99))
def test_samples_lie_on_data(count, seed):
    random = np.random.default_rng(seed)
    has_data = random.random((40, 50)) < random.uniform(0.05, 1)
    cells = sampling.sample_cells(has_data, count)
    assert has_data.flat[cells].all() and len(cells) == min(count, has_data.sum())
    assert has_data[sampling.sample_pixels(np.where(has_data, 0, np.nan), count)].all()


@given(st.integers(2, 6), st.integers(0, 99))
def test_folds_part_no_group_and_leave_every_class_something(n_folds, seed):
    random = np.random.default_rng(seed)
    groups = random.integers(9, size=40)
    classes = np.unique(random.integers(4, size=9)[groups], return_inverse=True)[1]
    for _, is_held in held_out(assign_folds(classes, groups, n_folds)):
        assert not set(groups[is_held]) & set(groups[~is_held])
        assert set(classes[~is_held]) == set(classes)


@given(st.integers(5, 90), st.integers(5, 90), st.integers(0, 4), st.integers(8, 40))
def test_tiles_give_the_answer_of_one_piece(height, width, reach, side):
    plane = np.random.default_rng(0).random((height, width))
    pieced = np.zeros_like(plane)
    for tile, part in tiles(as_picture(plane), reach, 2, side):
        highest = ndimage.maximum_filter(part.planes[0], 2 * reach + 1)
        pieced[tile.inner] += highest[tile.inner_of_outer]
    assert_array_equal(pieced, ndimage.maximum_filter(plane, 2 * reach + 1))
