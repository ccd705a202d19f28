import shutil
import sys
import textwrap
from pathlib import Path

import joblib
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from sklearn.base import clone

from skltexture import make_texture_classifier
from skltexture.cli import _evaluate
from skltexture.datasets import load_textures, make_texture
from skltexture.model_selection import _comparison, recommended_grid


@pytest.fixture
def quick(monkeypatch):
    """Try 12 candidates on one split."""
    grid = recommended_grid()
    grid["lbp__neighborhoods"] = grid["lbp__neighborhoods"][::100]
    monkeypatch.setattr(_comparison, "recommended_grid", lambda: grid)
    splits = _comparison.outer_splits
    monkeypatch.setattr(_comparison, "outer_splits", lambda *arguments: splits(*arguments)[:1])


@pytest.fixture
def no_views(monkeypatch):
    classifier = make_texture_classifier().set_params(views=())
    monkeypatch.setattr(_comparison, "make_texture_classifier", lambda network: clone(classifier))


def test_three_images_per_class_are_enough(skltexture, folder, no_views):
    status, out, err = skltexture("evaluate", folder, "--plot", "report.png")
    assert (status, err) == (0, "")
    assert out.startswith("Use the recommended classifier. Expect 100.0% balanced accuracy")
    assert "9 images in 3 classes: 6 splits" in out and "Misclassified images: none" in out
    for method in "recommended classifier 100.0%", "search's winner 100.0%", "plain LBP -":
        assert f"{method} 100.0% 70.1% to 100.0%" in " ".join(out.split())
    assert "1,022 candidates" in out and "a plane adds, on average: image +" in out
    assert {path.name for path in Path().iterdir()} == {"set", "report.png"}


def test_the_built_in_textures_fit_one_screen(skltexture, quick, no_views):
    status, out, err = skltexture("evaluate")
    assert (status, err) == (0, "")
    assert "192 images in 12 classes: 128 to train on, 64 held out" in out
    assert len(out.splitlines()) <= 36 and max(map(len, out.splitlines())) <= 100


@pytest.mark.parametrize("chosen", [_comparison.RECOMMENDED, _comparison.WINNER])
def test_the_printed_python_is_the_model_that_was_scored_and_saved(
    skltexture, tmp_path, monkeypatch, save, quick, chosen
):
    monkeypatch.chdir(tmp_path)
    folder = Path('it\'s "x"\n' if sys.platform != "win32" else "it's")
    images, labels = load_textures(return_X_y=True)
    for index in np.flatnonzero(np.isin(labels, [1, 4]) & (np.arange(192) % 16 < 4)):
        name = Path(f"class{labels[index]}", f"sample{index % 16}", f"{index}.png")
        save(folder / name, images[index, :48, :48] * np.uint16(257))
        save("masks" / name, np.tri(48, k=24 + index % 5, dtype=np.uint8) * 255)
    (folder / name).with_name("bad.png").write_bytes(b"no image")
    shutil.copy("masks" / name, ("masks" / name).with_name("bad.png"))
    seen = []
    compare = _evaluate.compare_classifiers
    monkeypatch.setattr(
        _evaluate, "compare_classifiers", lambda *a, **k: seen.append(compare(*a, **k)) or seen[-1]
    )
    monkeypatch.setattr(_comparison, "_choose", lambda *_: chosen)
    options = "--groups --masks masks --crop 0,10%,2,0 --scale 0.75 --skip-bad --save model.joblib"
    status, out, err = skltexture("evaluate", folder, *options.split())
    assert status == 0 and "bad.png" in err and f"Use the {chosen}." in out

    program = {}
    exec(textwrap.dedent(out.partition(" in Python:\n")[2]), program)
    model, data, kept = program["model"], program["data"], program["kept"]
    files, names = data.images[kept], data.target_names[data.target[kept]]
    saved = joblib.load("model.joblib")
    assert repr(model) == repr(saved)
    assert_array_equal(model.predict_proba(images[::9]), saved.predict_proba(images[::9]))
    ((train, held_out),) = seen[-1].splits
    groups = {"groups": data.groups[kept][train]} if chosen == _comparison.RECOMMENDED else {}
    predicted = model.fit(files[train], names[train], **groups).predict(files[held_out])
    assert_array_equal(predicted, seen[-1].methods[chosen].predicted)
    (row,) = skltexture("classify", "--model", "model.joblib", folder / name).rows
    assert row["label"] == saved.predict([folder / name])[0]


def test_a_terminal_sees_progress(skltexture, folder, quick, no_views, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    _, out, err = skltexture("evaluate", folder)
    assert "scoring" in err and "recommended classifier" in err and "\r" not in out


def test_the_report_does_not_depend_on_how_files_are_stored(
    skltexture, quick, no_views, tmp_path, monkeypatch
):
    data = load_textures()
    chosen = np.flatnonzero(np.isin(data.target, [1, 4, 5, 7]) & (np.arange(192) % 16 < 5))
    stores = [
        lambda image: image,
        lambda image: image * np.uint16(257),
        lambda image: image / 255,
        lambda image: np.dstack([image / np.float32(255)] * 3),
    ]
    reports = []
    for number, choices in enumerate([stores[:1], stores[1:2], stores[2:3], stores]):
        for index in chosen:
            path = tmp_path / str(number) / data.target_names[data.target[index]] / f"{index}.tif"
            path.parent.mkdir(parents=True, exist_ok=True)
            stored = choices[index % len(choices)](data.images[index, :20, :20])
            tifffile.imwrite(path, stored, photometric="rgb" if stored.ndim == 3 else None)
        monkeypatch.chdir(tmp_path / str(number))
        reports.append(skltexture("evaluate", ".", "--jobs", 1 + number % 2))
    assert reports[0].status == 0 and ".tif" in reports[0].out
    assert reports == reports[:1] * 4


def test_the_mistakes_are_the_chosen_methods(skltexture, folder, save, no_views):
    for index in range(3, 6):
        for kind in "maze", "sand", "stripes":
            shown = "maze" if (kind, index) == ("sand", 5) else kind
            image = make_texture(shown, (56, 64), random_state=index + 9 * (shown != kind))
            save(folder / kind / f"{index}.png", image)
    out = " ".join(skltexture("evaluate", folder).out.split())
    assert f"{folder / 'sand' / '5.png'} sand maze 2 of 2" in out and "1 sand 2 10 0" in out


def test_copies_do_not_count_as_images(skltexture, folder):
    shutil.copy(folder / "sand" / "0.png", folder / "sand" / "1.png")
    assert "3 different images, but 'sand' has 2" in skltexture("evaluate", folder).err


def test_one_small_image_does_not_rule_a_method_out(skltexture, folder, save, quick, no_views):
    save(folder / "sand" / "small.png", make_texture("sand", (12, 12)))
    status, _, err = skltexture("evaluate", folder)
    assert status == 1 and "small.png" in err and "--skip-bad" in err


def test_images_too_small_for_the_recommended_classifier(skltexture, folder, quick):
    status, out, err = skltexture("evaluate", folder, "--crop", 22)
    assert status == 0 and "Use the search's winner" in out and "recommended" not in out
    assert "recommended classifier is left out" in err


@pytest.mark.parametrize("command", ["evaluate", "classify"])
def test_samples_are_kept_whole_where_there_are_enough(
    skltexture, tmp_path, save, quick, no_views, command
):
    kinds = "maze", "sand", "weave", "clouds", "stripes", "pores"
    for number, kind in enumerate(kinds):  # The samples of a class have nothing in common.
        for seed in range(3):
            name = tmp_path / "set" / "ab"[number % 2] / kind / f"{seed}.png"
            save(name, make_texture(kind, (40, 40), random_state=seed))
    arguments = [command, tmp_path / "set", *([name] if command == "classify" else [])]
    default, whole, split = (
        skltexture(*arguments, *o) for o in ([], ["--groups"], ["--no-groups"])
    )
    assert default.out == whole.out != split.out and split.status == 0
    assert "kept whole" in default.err and "whole" not in whole.err + split.err
    shutil.rmtree(tmp_path / "set" / "a" / "maze")
    status, _, err = skltexture(*arguments)
    assert status == 0 and "a has 2 subfolder(s)" in err


def test_train_and_test_folders_are_no_samples(skltexture, folder):
    shutil.copytree(folder, "split/train"), shutil.copytree(folder, "split/test")
    assert "there is none" in skltexture("evaluate", "split", "--groups").err
