import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import make_blobs
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils.estimator_checks import check_estimator

from skltexture._operators.folds import assign_folds
from skltexture.classification import BlockScaler, KernelRidgeClassifier, _ridge
from skltexture.classification._calibration import fit_sharpness


def reference(X, y):
    gamma = 1 / euclidean_distances(X, squared=True).mean()
    return KernelRidge(alpha=0.01, kernel="rbf", gamma=gamma), np.eye(y.max() + 1)[y]


@pytest.mark.parametrize("estimator", [KernelRidgeClassifier(), BlockScaler()], ids=repr)
def test_scikit_learn_contract(estimator):
    assert len(check_estimator(estimator, on_skip=None)) > 40


@pytest.mark.parametrize("repeats", [1, 3])
def test_matches_kernel_ridge(rng, repeats):
    X, y = np.tile(rng.normal(size=(40, 8)), (repeats, 1)), np.arange(40 * repeats) % 4
    model, (ridge, one_hot) = KernelRidgeClassifier().fit(X, y), reference(X, y)
    new = rng.normal(size=(20, 8))
    expected = softmax(model.sharpness_ * ridge.fit(X, one_hot).predict(new), axis=1)
    np.testing.assert_allclose(model.predict_proba(new), expected, atol=1e-4)


def test_calibrates_on_held_out_groups_without_their_copies(rng, monkeypatch):
    seen = []
    monkeypatch.setattr(_ridge, "fit_sharpness", lambda *arguments: seen.extend(arguments) or 1)
    X, groups = rng.normal(size=(60, 8)), np.arange(60) % 20
    y, is_copy = groups % 2, np.arange(60) >= 20
    KernelRidgeClassifier().fit(X, y, groups, is_copy)

    (ridge, one_hot), folds = reference(X, y), assign_folds(y, groups, 5)
    expected = [
        ridge.fit(X[folds != fold], one_hot[folds != fold]).predict(X[(folds == fold) & ~is_copy])
        for fold in range(5)
    ]
    np.testing.assert_allclose(seen[0], np.concatenate(expected), atol=1e-4)


def test_folds_keep_groups_whole_and_every_class_in_training():
    classes = np.array([0, 0, 0, 0, 1, 1, 2, 2, 2])
    groups = np.array(list("aabcddeff"))
    np.testing.assert_array_equal(assign_folds(classes, groups, 5), [0, 0, 1, 2, -1, -1, 4, 0, 0])


def test_sharpness_is_recovered(rng):
    scores = rng.random((5000, 4))
    classes = (9 * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    assert fit_sharpness(scores, classes) == pytest.approx(9, rel=0.05)


def test_confidence_matches_accuracy_with_few_landmarks():
    X, y = make_blobs(20000, 6, centers=4, cluster_std=7, random_state=0)
    model = KernelRidgeClassifier(max_landmarks=60).fit(X[:10000], y[:10000])
    accuracy = model.score(X[10000:], y[10000:])
    assert len(model.landmarks_) == 60
    assert 0.6 < accuracy < 0.95
    assert model.predict_proba(X[10000:]).max(axis=1).mean() == pytest.approx(accuracy, abs=0.02)


def test_rare_classes_keep_their_rows():
    classes = np.repeat([0, 1, 2], [500, 2, 30])
    assert np.bincount(classes[_ridge.sample_evenly(classes, 22)]).tolist() == [10, 2, 10]


def test_a_rare_class_is_not_swallowed(rng):
    def draw(center, count):
        return rng.normal(size=(count, 100)) + center

    X, y = np.vstack([draw(0, 1), draw(0.8, 30)]), [0] + [1] * 30
    model, (ridge, one_hot) = KernelRidgeClassifier().fit(X, y), reference(X, np.array(y))
    rare, common = draw(0, 300), draw(0.8, 300)
    plain_recall = np.mean(ridge.fit(X, one_hot).predict(rare).argmax(axis=1) == 0)
    assert model.score(rare, [0] * 300) > plain_recall + 0.3
    assert model.score(common, [1] * 300) > 0.95


def test_too_many_classes():
    with pytest.raises(ValueError, match="limit of 4,000"):
        KernelRidgeClassifier().fit(np.ones((4001, 1)), np.arange(4001))


def test_identical_rows_give_even_odds():
    model = KernelRidgeClassifier().fit(np.ones((4, 3)), list("abab"))
    np.testing.assert_allclose(model.predict_proba(np.ones((1, 3))), 0.5)


def test_blocks_get_their_weights(rng):
    X = rng.normal(size=(50, 7)) * [1, 2, 3, 1, 1e-3, 0, 0] + 0.1
    blocks = list("aaabcdd")
    variances = BlockScaler(blocks, weights={"b": 2}).fit_transform(X).var(axis=0)
    np.testing.assert_allclose([variances[:3].sum(), variances[3]], [1, 2])
    assert variances[4] < 1e-4
    assert not BlockScaler(blocks).fit(X).transform(X + 1)[:, 5:].any()
    lengths = [np.linalg.norm(BlockScaler(squeeze=s).fit_transform(X), axis=1) for s in (0, 0.5)]
    np.testing.assert_allclose(lengths[1], np.sqrt(lengths[0]))
    with pytest.raises(ValueError, match="keys among"):
        BlockScaler(blocks, weights={"e": 1}).fit(X)
