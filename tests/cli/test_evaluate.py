import shutil
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
import skimage.data
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import cross_val_predict
from sklearn.utils import Bunch

from skltexture import make_vsbemd_lbp
from skltexture._input.images import as_picture
from skltexture._running.stream import as_stream
from skltexture.cli import _search, _splits, _study
from skltexture.datasets import load_folder, load_textures, make_texture


@pytest.fixture
def hard():
    """Small crops of four classes, which no candidate gets all right."""
    data = load_textures()
    chosen = np.isin(data.target, [1, 4, 5, 7]) & (np.arange(192) % 16 < 5)
    names, target = np.unique(data.target_names[data.target[chosen]], return_inverse=True)
    return Bunch(images=data.images[chosen, :32, :32], target=target, target_names=names)


@pytest.fixture
def quick(monkeypatch):
    """Try one combination in place of 15, and train on no altered views."""
    grid = _search.combination_grid()
    grid["lbp__neighborhoods"] = grid["lbp__neighborhoods"][-1:]
    monkeypatch.setattr(_search, "combination_grid", lambda *_, **__: grid)
    classifier = _study.make_texture_classifier().set_params(views=())
    monkeypatch.setattr(_study, "make_texture_classifier", lambda: clone(classifier))


def test_three_images_per_class_are_enough(skltexture, folder):
    status, out, err = skltexture("evaluate", folder, "--plot", "report.png")
    assert (status, err) == (0, "")
    assert out.startswith("9 images in 3 classes: 6 to train on, 3 held out.")
    assert "Best of 180" in out and "Misclassified images: none" in out
    for method in "search's winner", "plain LBP", "recommended classifier":
        assert f"{method} 100.0% 43.8% to 100.0%" in " ".join(out.split())
    assert {path.name for path in Path().iterdir()} == {"set", "report.png"}


def test_the_built_in_textures_need_no_folder(skltexture, quick):
    status, out, err = skltexture("evaluate", "--crop", 16)
    assert (status, err) == (0, "")
    assert out.startswith("192 images in 12 classes: 128 to train on, 64 held out.")


def test_a_terminal_is_told_each_step(skltexture, folder, quick, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    _, out, err = skltexture("evaluate", folder)
    assert "2/5: searching" in err and "5/5: recommended" in err and "\r" not in out


def test_scores_are_those_of_the_pipeline_itself(hard):
    images = hard.images / np.float32(255)
    halves = np.arange(0, 20, 2), np.arange(1, 20, 2)
    folds = [halves, halves[::-1]]
    candidates = _search.search(as_stream(images), hard.target, folds)
    assert len({str(candidate.parameters) for candidate in candidates}) == 180
    assert candidates[0].score > candidates[-1].score
    for candidate in candidates[::13]:
        pipeline = make_vsbemd_lbp().set_params(**candidate.parameters)
        predicted = cross_val_predict(pipeline, images, hard.target, cv=folds)
        assert candidate.score == pytest.approx(balanced_accuracy_score(hard.target, predicted))


def test_held_out_images_do_not_touch_the_search(hard, quick, rng):
    hard.images //= 2
    first = _study.run_study(hard)
    hard.images[first.held_out] = rng.integers(0, 256, (len(first.held_out), 32, 32))
    second = _study.run_study(hard)
    assert second.candidates == first.candidates
    assert second.results[_study.BASELINE].score < first.results[_study.BASELINE].score


def test_the_report_does_not_depend_on_how_files_are_stored(
    skltexture, hard, quick, tmp_path, monkeypatch
):
    stores = [
        lambda image: image,
        lambda image: image * np.uint16(257),
        lambda image: image / 255,
        lambda image: np.dstack([image / np.float32(255)] * 3),
    ]
    reports = []
    for number, choices in enumerate([stores[:1], stores[1:2], stores[2:3], stores]):
        for index, (image, label) in enumerate(zip(hard.images, hard.target, strict=True)):
            path = tmp_path / str(number) / hard.target_names[label] / f"{index}.tif"
            path.parent.mkdir(parents=True, exist_ok=True)
            stored = choices[index % len(choices)](image)
            tifffile.imwrite(path, stored, photometric="rgb" if stored.ndim == 3 else None)
        monkeypatch.chdir(tmp_path / str(number))
        reports.append(skltexture("evaluate", ".", "--jobs", 1 + number % 2))
    assert reports[0].status == 0 and ".tif" in reports[0].out
    assert reports == reports[:1] * 4


def test_step_follows_dim_data(hard, quick):
    bright = _study.run_study(hard).candidates
    hard.images = hard.images * np.uint16(16)  # A 12-bit camera.
    dim = _study.run_study(hard).candidates
    steps = [max(one.options.get("lbp__step", 0) for one in tried) for tried in (bright, dim)]
    assert steps[0] / steps[1] == pytest.approx(257 / 16, rel=0.001)


def test_a_fingerprint_is_of_the_picture_and_not_of_its_storage(gravel):
    def digest(image):
        return _splits.fingerprint(as_picture(image))

    colour = skimage.data.coffee()[:96, :120]
    for image in gravel, colour:
        copies = [image * np.uint16(257), image * np.uint16(16), image / 255]
        assert set(map(digest, copies)) == {digest(image)}
    assert digest(np.dstack([gravel] * 3)) == digest(gravel)
    red = np.uint8([1, 0, 0])
    others = [gravel, gravel[::-1], gravel.reshape(120, 96), colour * red, colour[::-1] * red]
    assert len(set(map(digest, others))) == 5


@pytest.mark.parametrize("use_groups", [False, True])
def test_copies_and_samples_never_straddle_a_split(tmp_path, save, quick, monkeypatch, use_groups):
    for kind in "maze", "sand":
        for seed in range(10):
            image = make_texture(kind, (32, 32), random_state=seed)
            save(tmp_path / kind / f"sample{seed // 2}" / f"{kind}{seed}.png", image)
            # One copy lies in another sample's folder, which ties the two samples together.
            sample = f"sample{seed // 2 + (seed == 0)}"
            save(tmp_path / kind / sample / f"{kind}{seed}.tif", image * np.uint16(257))
    data = load_folder(tmp_path)
    seen = []
    monkeypatch.setattr(_study, "search", lambda *a: seen.append(a[2]) or _search.search(*a))
    study = _study.run_study(data, use_groups=use_groups)

    assert study.n_copies == 20
    inner = [(study.searched[train], study.searched[test]) for train, test in seen[0]]
    keys = [[Path(file).stem for file in data.filenames]]
    keys += [[Path(file).parent.name for file in data.filenames]] * use_groups
    for train, test in [(study.train, study.held_out), *inner]:
        for key in map(np.array, keys):
            assert len(test) and not set(key[train]) & set(key[test])


@given(st.lists(st.lists(st.integers(1, 30), min_size=3, max_size=7), min_size=2, max_size=4))
def test_every_class_is_on_both_sides_however_uneven(unit_sizes):
    target = np.repeat(range(len(unit_sizes)), [sum(sizes) for sizes in unit_sizes])
    sizes = np.concatenate(unit_sizes)
    units = np.repeat(range(len(sizes)), sizes)
    random = np.random.default_rng(0)
    train, test = _splits.hold_out(target, units, random)
    assert set(target[test]) == set(target) and not set(units[train]) & set(units[test])
    searched = train[_splits.thin_out(target[train], units[train], 20)]
    assert len(set(searched)) == len(searched) <= 20
    folds = _splits.inner_folds(target[searched], units[searched], random)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(searched)))
    assert all(set(target[searched][train]) == set(target) for train, _ in folds)


def test_no_image_stays_in_memory(tmp_path, save, quick, monkeypatch):
    monkeypatch.setattr(_search, "SADDLE_RADII", (1,))
    peaks = []
    for n_images in 6, 6, 24:  # The first run compiles, and is not traced.
        for index in range(n_images):
            image = make_texture("sand", (256, 256), random_state=index)
            save(tmp_path / str(index % 2) / f"{index}.bmp", image)
        if peaks:
            tracemalloc.start()
        _study.run_study(load_folder(tmp_path))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 18 * image.nbytes / 2


def test_copies_do_not_count_as_images(skltexture, folder):
    shutil.copy(folder / "sand" / "0.png", folder / "sand" / "1.png")
    assert "3 different images, but 'sand' has 2" in skltexture("evaluate", folder).err


def test_images_too_small_for_the_recommended_classifier(skltexture, folder, quick):
    status, out, err = skltexture("evaluate", folder, "--crop", 22)
    assert status == 0 and "plain LBP" in out and "recommended" not in out
    assert "recommended classifier is left out" in err


def test_the_interval_is_wilsons_and_widens_for_a_rare_class():
    expected = scipy.stats.binomtest(32, 40).proportion_ci(method="wilson")
    even = _study.wilson_interval(0.8, np.array([20, 20]))
    assert even == pytest.approx(expected, abs=1e-4)
    assert np.ptp(_study.wilson_interval(0.8, np.array([38, 2]))) > 1.8 * np.ptp(even)
