import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from skltexture import ChiSquareNN, chi2_distances


@parametrize_with_checks([ChiSquareNN(), ChiSquareNN(3, weights="distance")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_the_distance(rng):
    assert_allclose(chi2_distances([[1, 0, 0], [0.5, 0.5, 0]]), [[0, 2 / 3], [2 / 3, 0]])
    X, Y = rng.poisson(1, (70, 1500)) / 1, rng.poisson(1, (50, 1500)) / 1
    assert_allclose(chi2_distances(X, Y), -additive_chi2_kernel(X, Y))
    assert_allclose(chi2_distances(X), -additive_chi2_kernel(X))


@given(
    st.integers(1, 70),
    st.integers(1, 9),
    st.sampled_from([1, 1e-7, 0]),
    st.sampled_from([1e-45, 1e-20, 1, 1e20]),
    st.sampled_from([1, 1, 1e-45, 1e45]),
)
def test_the_search_is_exact(n_features, count, spread, scale, query_scale):
    rng = np.random.default_rng(n_features)
    table = scale * (rng.poisson(1, n_features) + spread * rng.integers(3, size=(80, n_features)))
    rows, queries = table[:60], table[50:] * query_scale
    distances, indices = ChiSquareNN(count).fit(rows, np.arange(60) % 3).kneighbors(queries)
    every = chi2_distances(queries, rows)
    assert_array_equal(indices, every.argsort(axis=1, kind="stable")[:, :count])
    assert_array_equal(distances, np.take_along_axis(every, indices, axis=1))


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_votes_like_scikit_learn(rng, weights):
    X, y = rng.random((200, 12)), rng.choice(["oak", "ash", "elm"], 200)
    ours = ChiSquareNN(5, weights=weights, n_jobs=2).fit(X[:99], y[:99])
    theirs = KNeighborsClassifier(5, weights=weights, metric="precomputed")
    theirs.fit(chi2_distances(X[:99]), y[:99])
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(chi2_distances(X, X[:99])))
    assert_array_equal(ours.predict(X), theirs.predict(chi2_distances(X, X[:99])))
    assert_array_equal(ours.kneighbors()[1], theirs.kneighbors()[1])


@pytest.mark.parametrize("store", [np.uint8, np.float32, pd.DataFrame, np.ndarray.tolist])
def test_storage_changes_no_neighbour(rng, store):
    counts, y = rng.integers(200, size=(60, 9)), np.arange(40) % 2
    expected = ChiSquareNN(3).fit(counts[:40] / 1, y).kneighbors(counts[40:] / 1)
    assert_array_equal(
        ChiSquareNN(3).fit(store(counts[:40]), y).kneighbors(store(counts[40:])), expected
    )


@pytest.mark.parametrize("value", [-1e-9, np.nan, np.inf, 1e200])
def test_refuses_what_is_no_histogram(value):
    classifier = ChiSquareNN().fit([[1, 2]], [0])
    for call in classifier.predict, chi2_distances, lambda X: ChiSquareNN().fit(X, [0]):
        with pytest.raises(ValueError, match=r"Negative|NaN|infinity|too large"):
            call([[1, value]])


def test_memory_is_not_queries_times_rows(rng):
    X = rng.random((8000, 4))
    classifier = ChiSquareNN().fit(X, np.arange(8000) % 5)
    classifier.predict(X[:1])
    tracemalloc.start()
    predicted = classifier.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000 * 8000 // 4
    assert_array_equal(predicted, np.arange(8000) % 5)
