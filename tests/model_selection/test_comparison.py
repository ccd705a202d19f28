import itertools
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import ParameterGrid
from sklearn.utils import Bunch

from skltexture import ChiSquareNN, ImagePipeline, VarianceLBPHistogram, make_vsbemd_lbp
from skltexture.datasets import load_folder, load_textures, make_texture
from skltexture.model_selection import (
    _comparison,
    _holdout,
    combination_effects,
    combination_grid,
    compare_classifiers,
    group_copies,
    recommended_grid,
)
from skltexture.model_selection._comparison import BASELINE, RECOMMENDED, WINNER


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    """Try 12 candidates, and put a classifier that guesses in the recommended one's place."""
    grid = recommended_grid()
    grid["lbp__neighborhoods"] = grid["lbp__neighborhoods"][::100]
    monkeypatch.setattr(_comparison, "recommended_grid", lambda: grid)
    monkeypatch.setattr(_comparison, "make_texture_classifier", lambda network: Guess())


class Guess(DummyClassifier):
    def fit(self, X, y, groups=None):
        return super().fit(np.zeros(len(y)), y)

    def predict(self, X):
        return super().predict(np.zeros(len(X)))


def hard(count):
    """Return small crops of three classes, which no candidate gets all right."""
    images, labels = load_textures(return_X_y=True)
    chosen = np.isin(labels, [1, 4, 5]) & (np.arange(192) % 16 < count)
    return images[chosen, :16, :16], labels[chosen]


def test_each_score_is_that_of_its_model():
    images, labels = hard(12)
    found = compare_classifiers(images, labels, crop=(2, 0, 0, 1), scale=1.25)
    ((train, held_out),) = found.splits
    assert found.chosen == WINNER and list(found.methods) == [RECOMMENDED, WINNER, BASELINE]
    for method in found.methods.values():
        predicted = clone(method.model).fit(images[train], labels[train]).predict(images[held_out])
        assert_array_equal(method.predicted, predicted)
        assert method.score == pytest.approx(balanced_accuracy_score(labels[held_out], predicted))


def test_held_out_images_do_not_touch_the_choice(rng):
    images, labels = hard(12)
    first = compare_classifiers(images, labels)
    images[first.tested] = rng.integers(0, 256, (len(first.tested), 16, 16))
    second = compare_classifiers(images, labels)
    assert_array_equal(*(one.search.cv_results_["mean_test_score"] for one in (first, second)))
    assert first.methods[WINNER].training_score == second.methods[WINNER].training_score
    assert second.methods[WINNER].score < first.methods[WINNER].score


@pytest.mark.parametrize("count", [3, 10])
def test_few_images_are_each_held_out_twice(count):
    found = compare_classifiers(*hard(count))
    assert len(found.splits) == len(found.choices) == 6
    assert set(np.bincount(found.tested)) == {2}


def test_a_data_bar_that_gives_the_class_away_is_not_seen():
    labels = np.arange(24) % 2
    images = np.array([make_texture("sand", (64, 64), random_state=seed) for seed in range(24)])
    images[labels == 1, 52:] = 0
    plain = ImagePipeline([("lbp", VarianceLBPHistogram(normalize="l1")), ("nn", ChiSquareNN())])
    assert plain.fit(images[:16], labels[:16]).score(images[16:], labels[16:]) == 1
    found = compare_classifiers(images, labels)
    assert max(method.score for method in found.methods.values()) < 0.8


def test_luck_among_many_candidates_is_no_lead(rng):
    searches = rng.binomial(10, 0.5, (40, 1000, 5)) / 10
    assert searches.mean(axis=2).max(axis=1).mean() > 0.7
    assert np.mean([*map(_comparison._unbiased_best, searches)]) == pytest.approx(0.5, abs=0.04)
    sizes = np.array([20, 20])
    assert _comparison._choose({RECOMMENDED: 0.8, WINNER: 0.88}, sizes) == RECOMMENDED
    assert _comparison._choose({RECOMMENDED: 0.8, WINNER: 0.92}, sizes) == WINNER
    assert _comparison._choose({RECOMMENDED: 1.0, WINNER: 1.0}, sizes) == RECOMMENDED


def test_a_copy_is_of_the_picture_and_not_of_its_storage(gravel):
    color = skimage.data.coffee()[:96, :120]
    for image in gravel, color:
        copies = [image, image * np.uint16(257), image * np.uint16(16), image / 255]
        assert not group_copies(copies).any()
    assert not group_copies([np.dstack([gravel] * 3), gravel]).any()
    red = np.uint8([1, 0, 0])
    others = [
        gravel,
        np.roll(gravel, 9),
        gravel.reshape(120, 96),
        color * red,
        np.roll(color, 9, 0) * red,
    ]
    assert len(set(group_copies(others))) == 5
    assert list(group_copies([gravel, color, color, others[1]], list("aabc"))) == [0, 0, 0, 1]


@pytest.mark.parametrize("use_groups", [False, True])
def test_copies_and_samples_never_straddle_a_split(tmp_path, monkeypatch, use_groups):
    for kind in "maze", "sand":
        for seed in range(10):
            image = make_texture(kind, (16, 16), random_state=seed)
            # One copy lies in another sample's folder, which ties the two samples together.
            for sample, suffix in (seed // 2, "png"), (seed // 2 + (seed == 0), "tif"):
                (tmp_path / kind / str(sample)).mkdir(parents=True, exist_ok=True)
                Image.fromarray(image).save(
                    tmp_path / kind / str(sample) / f"{kind}{seed}.{suffix}"
                )
    data = load_folder(tmp_path)
    inner = []
    search = _comparison._Study.search
    monkeypatch.setattr(
        _comparison._Study,
        "search",
        lambda study: inner.extend(itertools.chain(*study.folds)) or search(study),
    )
    found = compare_classifiers(
        data.images, data.target, groups=data.groups if use_groups else None
    )

    assert found.n_copies == 20 and inner
    keys = [[Path(file).stem for file in data.filenames]] + [data.groups] * use_groups
    for train, test in found.splits + inner:
        for key in map(np.array, keys):
            assert len(test) and not set(key[train]) & set(key[test])


@given(st.lists(st.lists(st.integers(1, 30), min_size=3, max_size=7), min_size=2, max_size=4))
def test_every_class_is_on_both_sides_however_uneven(unit_sizes):
    target = np.repeat(range(len(unit_sizes)), [sum(sizes) for sizes in unit_sizes])
    sizes = np.concatenate(unit_sizes)
    units = np.repeat(range(len(sizes)), sizes)
    random = np.random.default_rng(0)
    for train, test in _holdout.outer_splits(target, units, random)[:2]:
        assert set(target[test]) == set(target) and not set(units[train]) & set(units[test])
        searched = train[_holdout.thin_out(target[train], units[train], 20)]
        assert len(set(searched)) == len(searched) <= 20
        folds = _holdout.inner_folds(target[searched], units[searched], random)
        assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(searched)))
        assert all(set(target[searched][train]) == set(target) for train, _ in folds)


def test_no_image_stays_in_memory(tmp_path):
    peaks = []
    for n_images in 22, 22, 44:  # The first run compiles, and is not traced.
        for index in range(n_images):
            image = np.random.default_rng(index).integers(256, size=(256, 256), dtype=np.uint8)
            (tmp_path / str(index % 2)).mkdir(exist_ok=True)
            Image.fromarray(image).save(tmp_path / str(index % 2) / f"{index}.bmp")
        if peaks:
            tracemalloc.start()
        compare_classifiers(*load_folder(tmp_path, return_X_y=True))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 22 * 4 * image.size  # One plane of floats for each image more.


def test_the_interval_is_wilsons_and_widens_for_a_rare_class():
    expected = scipy.stats.binomtest(32, 40).proportion_ci(method="wilson")
    even = _comparison.wilson_interval(0.8, np.array([20, 20]))
    assert even == pytest.approx(expected, abs=1e-4)
    assert np.ptp(_comparison.wilson_interval(0.8, np.array([38, 2]))) > 1.8 * np.ptp(even)


def test_effects_recover_what_each_histogram_is_worth():
    worth = {("image", (8, 1)): 0.1, ("image", (16, 2)): 0.2, (0, (8, 1)): -0.04, (0, (16, 2)): 0}
    candidates = list(ParameterGrid(combination_grid(["image", 0], bemd__saddle_radius=[1, 2])))
    scores = []
    for one in candidates:
        groups = zip(one["select__modes"], one["lbp__neighborhoods"], strict=True)
        total = sum(worth[plane, ring] for plane, rings in groups for ring in rings)
        scores.append(total + one["bemd__saddle_radius"] / 10)
    results = {"params": candidates, "mean_test_score": scores}
    effects = combination_effects(Bunch(estimator=make_vsbemd_lbp(), cv_results_=results))
    assert effects.histograms == pytest.approx(worth)
    # A plane comes with either (P, R) or with both, and a (P, R) on either plane or on both.
    assert effects.planes == pytest.approx({"image": 0.3 * 2 / 3, 0: -0.04 * 2 / 3})
    assert effects.neighborhoods == pytest.approx({(8, 1): 0.06 * 2 / 3, (16, 2): 0.2 * 2 / 3})
