import collections
import pickle
import tracemalloc
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    cross_val_score,
)
from sklearn.pipeline import Pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

import skltexture as sk
from skltexture.decomposition import _bemd
from skltexture.model_selection import CombinationSearchCV, _subsets, _trials

RINGS = [(4, 1), (8, 1), (8, 2)]
SMALL = sk.combination_grid(["image", 0], RINGS[:2])
HALVES = KFold(2, shuffle=True, random_state=0)


def make_images(seed=0, count=18, side=14, levels=256):
    """Return three classes that overlap. Few levels on few pixels give many equal distances."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 3
    noise = rng.random((count, side, side))
    mixed = noise + np.roll(noise, 1, axis=2) * labels[:, None, None] / 2
    images = (mixed / mixed.max() * (levels - 1)).round().astype(np.uint8)
    return images, np.array(["oak", "ash", "elm"])[labels]


def assert_same(estimator, grid, X, y, fit_params=None, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        ours, theirs = (
            kind(estimator, grid, **options).fit(X, y, **fit_params or {})
            for kind in (CombinationSearchCV, GridSearchCV)
        )
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for name, expected in theirs.cv_results_.items():
        if name.startswith("param_"):
            assert repr(ours.cv_results_[name].tolist()) == repr(expected.tolist())
            assert ours.cv_results_[name].dtype == expected.dtype
        elif not name.endswith("_time"):
            assert_array_equal(ours.cv_results_[name], expected, err_msg=name)
    for name in "best_index_", "best_score_", "best_params_", "n_splits_", "multimetric_":
        assert repr(getattr(ours, name, None)) == repr(getattr(theirs, name, None))
    if options.get("refit", True):
        assert_array_equal(ours.predict_proba(X[:5]), theirs.predict_proba(X[:5]))
        assert repr(ours.best_estimator_) == repr(theirs.best_estimator_)
        assert ours.score(X, y) == theirs.score(X, y)
    return ours


def some(values, most=2):
    return st.lists(st.sampled_from(values), min_size=1, max_size=most, unique_by=repr)


ring_lists = st.lists(st.sampled_from(RINGS), max_size=3)
grids = st.fixed_dictionaries(
    {
        "select__modes": some([["image", 0], [1, "image"], [0, 1], [-1, 0]]),
        "lbp__neighborhoods": st.lists(
            st.one_of(st.tuples(ring_lists, ring_lists).filter(any), ring_lists.filter(len)),
            min_size=2,
            max_size=3,
        ),
        "nn__n_neighbors": some([1, 2, 3], 1),
        "nn__weights": some(["uniform", "uniform", "distance"], 1),
        "lbp__mapping": some(["riu2", "u2"], 1),
        "lbp__normalize": some(["l1", "variance"], 1),
    },
    optional={"bemd__saddle_radius": some([1, 2, 3]), "lbp__rectify": some([True], 1)},
)
splitters = st.sampled_from(
    [
        2,
        GroupKFold(2),
        sk.FewShotSplit(1, n_splits=2, random_state=0),
        ShuffleSplit(2, train_size=4, test_size=5, random_state=1),  # A class may be missing.
        [(np.array([9, 2, 2, 7, 0]), np.array([5, 1, 5, 0]))],
    ]
)


@settings(max_examples=20)
@given(
    st.lists(grids, min_size=1, max_size=2),
    splitters,
    st.sampled_from([None, "balanced_accuracy", "f1_macro", "neg_log_loss"]),
    st.sampled_from([(7, 3), (8, 2), (14, 256)]),
    st.integers(0, 99),
)
def test_random_grids_score_as_in_grid_search(grid, cv, scoring, kind, seed):
    images, labels = make_images(seed, 18, *kind)
    images[4] = images[0]  # A copy in another class, and one in its own.
    images[9] = images[3]
    groups = {"groups": np.arange(18) // 3}
    assert_same(sk.make_vsbemd_lbp(), grid, images, labels, groups, cv=cv, scoring=scoring)


@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize("noise", [0, 1e-9, 1e-6, 1])
def test_sums_find_the_neighbors_of_the_joined_histograms(rng, count, noise):
    tables = [rng.integers(3, size=(150, width)) / 7 for width in (3, 4, 2)]
    tables = [table + noise * rng.random(table.shape) * table for table in tables]
    classes = rng.integers(3, size=150)
    train, test = np.split(rng.permutation(150), [70])
    subsets = [_subsets.Subset(chosen, count, False, 1) for chosen in ([0], [2, 1], [0, 1, 2])]
    (found,) = _subsets.SubsetSearch(tables, subsets, classes).run([(train, test)], 2, float)
    for subset, neighbors in zip(subsets, found.classes, strict=True):
        rows = np.hstack([tables[index] for index in subset.tables])
        plain = sk.ChiSquareNN(count).fit(rows[train], classes[train])
        expected = classes[train][plain.kneighbors(rows[test], return_distance=False)]
        assert_array_equal(np.sort(neighbors), np.sort(expected))


class Shifted(sk.VarianceLBPHistogram):
    """Its histograms depend on the plane's position, so they cannot be shared."""

    def label_maps(self, plane, index):
        return super().label_maps(plane[index:].copy(), index)


@pytest.mark.parametrize(
    "descriptor",
    [
        sk.CLBPHistogram(),
        sk.DominantLBPHistogram(),
        sk.GaborLBPHistogram(n_scales=1, n_directions=2),
        sk.LBPFourierHistogram(),
        sk.LBPVHistogram(),
        sk.MonogenicLBPHistogram(margin=2),
        Shifted(),
    ],
    ids=lambda descriptor: type(descriptor).__name__,
)
@pytest.mark.parametrize("n_bands", [1, 2])
def test_every_descriptor_with_neighborhoods(descriptor, n_bands):
    images, labels = make_images(count=9, side=24)
    images = images.astype(np.float32)
    images[::2, :3, :3] = np.nan
    if n_bands > 1:
        images = np.stack([images, images[::-1]], axis=1)
    grid = {
        "lbp": [descriptor],
        "select__modes": [["image", 1]],
        "lbp__neighborhoods": [[RINGS[2:], []], [RINGS[1:], RINGS[2:]]],
        "nn": [sk.ChiSquareNN(4, weights="distance")],
    }
    splits = [(np.arange(6), np.arange(6, 9)), (np.arange(3, 9), np.arange(3))]
    options = {"cv": splits, "scoring": "neg_log_loss", "error_score": "raise"}
    assert_same(sk.make_vsbemd_lbp(), grid, images, labels, **options)


class Centered(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.mean_ = np.mean(X, axis=0)
        return self

    def transform(self, X):
        return np.asarray(X) - self.mean_


def steps():
    return sk.make_vsbemd_lbp().steps


PIPELINES = {
    "a foreign step that learns": (Pipeline([("first", Centered()), *steps()]), {}),
    "a lambda": (sk.ImagePipeline([("first", FunctionTransformer(lambda X: X**2)), *steps()]), {}),
    "a crop": (
        sk.ImagePipeline([("first", sk.ImagePreprocessor(1, scale=1.5)), *steps()]),
        {"first": [sk.ImagePreprocessor(scale=2), "passthrough"]},
    ),
    "a step on the table": (
        Pipeline([*steps()[:3], ("best", SelectKBest(chi2, k=5)), steps()[3]]),
        {"best__k": [2, 8]},
    ),
    "no decomposition": (
        Pipeline(steps()[2:]),
        {"lbp": [sk.LBPVHistogram()], "lbp__neighborhoods": [RINGS[:1], RINGS]},
    ),
    "no neighborhoods": (
        sk.make_vsbemd_lbp(),
        {"lbp": [sk.PCAPatternMap(templates="data")], "select__modes": [[0], ["image"]]},
    ),
    "nested": (
        Pipeline([("all", sk.Batched(Pipeline(steps()[:3]))), steps()[3]]),
        {"all__transformer__lbp__neighborhoods": [RINGS[:1], RINGS]},
    ),
    "a union": (
        Pipeline([("both", make_union(sk.LBPVHistogram(), sk.CLBPHistogram())), steps()[3]]),
        {"nn__n_neighbors": [1, 3]},
    ),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_other_pipelines(name):
    pipeline, grid = PIPELINES[name]
    grid = grid or {"lbp__neighborhoods": [RINGS[:1], RINGS], "bemd__saddle_radius": [1, 2]}
    options = {"cv": HALVES, "return_train_score": True, "error_score": "raise"}
    assert_same(pipeline, grid, *make_images(), **options)


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_the_best_estimator_is_fitted_throughout(tmp_path, output):
    pipeline = Pipeline(steps(), memory=str(tmp_path))
    pipeline["lbp"].set_output(transform=output)
    best = assert_same(
        pipeline, {"select__modes": [[0, 1], [1, 0]]}, *make_images()
    ).best_estimator_
    assert len(best[:-1].get_feature_names_out()) == best[-1].n_features_in_
    assert hasattr(best[-1], "feature_names_in_") == (output == "pandas")


def test_scorers_of_every_kind():
    def short(model, X, y):
        return model.score(X, y) - model[-1].n_features_in_ / 1000

    def turned(model, X, y):
        return {"turned": model.score(X.swapaxes(1, 2), y), "upright": model.score(X, y)}

    grid = {"lbp__neighborhoods": [RINGS[:1], RINGS], "nn__n_neighbors": [3]}
    arguments = sk.make_vsbemd_lbp(), grid, *make_images()
    assert_same(*arguments, cv=2, scoring={"short": short, "auc": "roc_auc_ovr"}, refit="auc")
    assert_same(*arguments, cv=2, scoring=make_scorer(f1_score, average="macro"))
    assert_same(*arguments, cv=2, scoring=turned, refit="turned")
    assert_same(*arguments, cv=2, scoring=["accuracy", "balanced_accuracy"], refit=False)
    assert_same(*arguments, cv=2, refit=lambda results: 1)
    with pytest.raises(ValueError, match="refit must be one of 'accuracy'"):
        CombinationSearchCV(*arguments[:2], scoring=["accuracy"]).fit(*arguments[2:])


def test_paths_series_and_routed_groups(tmp_path):
    images, labels = make_images(count=12)
    paths = [tmp_path / f"{index}.png" for index in range(12)]
    for path, image in zip(paths, images, strict=True):
        Image.fromarray(image).save(path)
    index = range(50, 38, -1)
    X, y = pd.Series(paths, index), pd.Series(labels, index)
    grid = {"lbp__neighborhoods": [RINGS[:1], RINGS]}
    assert_same(sk.make_vsbemd_lbp(), grid, X, y, cv=LeaveOneOut(), scoring="f1_micro")
    with sklearn.config_context(enable_metadata_routing=True):
        groups = {"groups": np.arange(12) // 3}
        assert_same(sk.make_vsbemd_lbp(), grid, X, y, groups, cv=GroupKFold(2))


@pytest.mark.parametrize("error_score", [np.nan, 0])
def test_candidates_that_fail(error_score):
    images, labels = make_images(count=12)
    images = [images[0, :6], *images[1:]]
    grid = [
        {"lbp__neighborhoods": [[(8, 1)], [(8, 3)], [[], []], [RINGS], [(99, 1)]]},
        {"select__modes": [[0, 2]]},
        {"nn__n_neighbors": [0, 7]},
    ]
    splits = [(np.arange(6), np.arange(6, 12)), (np.arange(4, 12), np.arange(1, 4))]
    options = {"cv": splits, "error_score": error_score}
    assert_same(sk.make_vsbemd_lbp(), grid, images, labels, **options)
    search = CombinationSearchCV(sk.make_vsbemd_lbp(), {"lbp__neighborhoods": [[(8, 1)], [(8, 3)]]})
    with pytest.warns(FitFailedWarning, match="Image 0: 6 x 14 pixels is too small"):
        search.set_params(**options).fit(images, labels)
    with pytest.raises(ValueError, match="Image 0: 6 x 14"):
        search.set_params(error_score="raise").fit(images, labels)
    with pytest.raises(ValueError, match=r"All the 2 fits failed.*n_modes=3"):
        search.set_params(param_grid=grid[1], **options).fit(images, labels)


@pytest.fixture
def calls(monkeypatch):
    counts = collections.Counter()

    def count(owner, name):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a: counts.update([name]) or original(*a))

    count(_bemd, "_decompose")
    count(sk.VarianceLBPHistogram, "summarize")
    count(_subsets, "_rough_distances")
    return counts


def test_nothing_is_computed_twice(calls):
    grid = SMALL | {"bemd__saddle_radius": [1, 2], "nn__n_neighbors": [1, 3]}
    CombinationSearchCV(sk.make_vsbemd_lbp(), grid, cv=3, refit=False).fit(*make_images())
    # The image's two histograms are the same at each T, and mode 0 has two for each.
    assert calls == {"_decompose": 18 * 2, "summarize": 18 * 6, "_rough_distances": 6}


def test_the_cache_serves_another_search(tmp_path, calls):
    search = CombinationSearchCV(sk.make_vsbemd_lbp(), SMALL, cv=3, memory=tmp_path, refit=False)
    first = search.fit(*make_images()).cv_results_
    search.set_params(memory=None, estimator__memory=tmp_path, scoring="balanced_accuracy")
    assert search.fit(*make_images()).cv_results_["mean_test_score"] == pytest.approx(
        first["mean_test_score"]
    )
    assert calls["_decompose"] == 18


@pytest.mark.parametrize("backend", ["threading", "dask"])
def test_workers_passes_and_batches_change_nothing(backend, monkeypatch, capsys):
    images, labels = make_images(count=70)
    search = CombinationSearchCV(sk.make_vsbemd_lbp(), SMALL | {"lbp__rectify": [False, True]})
    expected = pickle.loads(pickle.dumps(search.fit(images, labels)))
    monkeypatch.setattr(_trials, "_MAX_TABLE_BYTES", 200_000)
    monkeypatch.setattr(_trials, "_MAX_NEIGHBORS", 100)
    search.set_params(n_jobs=2, verbose=1)
    if backend == "dask":
        from dask.distributed import Client

        with Client(processes=False, dashboard_address=None), joblib.parallel_config("dask"):
            search.fit(images, labels)
    else:
        search.fit(images, labels)
    for name in "split3_test_score", "rank_test_score":
        assert_array_equal(search.cv_results_[name], expected.cv_results_[name])
    assert_array_equal(
        search.best_estimator_[-1].histograms_, expected.best_estimator_[-1].histograms_
    )
    assert repr(search.best_estimator_) == repr(expected.best_estimator_)
    progress = capsys.readouterr().err
    assert "describing" in progress and "scoring" in progress


def test_memory_does_not_grow_with_pairs_of_images():
    images, labels = make_images(count=3000, side=6)
    search = CombinationSearchCV(Pipeline(steps()[2:]), {"lbp__neighborhoods": [RINGS[:1]]}, cv=2)
    search.set_params(refit=False).fit(images[:9], labels[:9])
    tracemalloc.start()
    search.fit(images, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1500 * 1500 * 4 / 2


def test_it_nests_in_cross_validation():
    scores = [
        cross_val_score(
            kind(sk.make_vsbemd_lbp(), {"select__modes": [[0], [1]]}, cv=2), *make_images(), cv=2
        )
        for kind in (CombinationSearchCV, GridSearchCV)
    ]
    assert_array_equal(*scores)
