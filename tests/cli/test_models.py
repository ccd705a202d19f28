"""--save and --model, from the command line to Python and back."""

import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import skltexture as library
from skltexture.datasets import load_folder

PREPARATIONS = [[], ["--crop", "0,6,0,0", "--scale", 0.8]]


@pytest.mark.parametrize("extra", PREPARATIONS)
def test_a_saved_classifier(skltexture, folder, extra):
    direct = skltexture("classify", folder, *extra, folder / "maze", folder / "sand").rows
    assert skltexture("classify", folder, "--save", "a.joblib", *extra)[:2] == (0, "")
    loaded = skltexture("classify", folder / "maze", "--model", "a.joblib", folder / "sand")
    assert loaded.rows == direct
    model = joblib.load("a.joblib")
    files = [row["file"] for row in direct]
    assert list(model.predict(files)) == ["maze"] * 3 + ["sand"] * 3
    confidences = [float(row["confidence"]) for row in direct]
    assert model.predict_proba(files).max(axis=1) == pytest.approx(confidences, abs=1e-3)


@pytest.mark.parametrize("extra", PREPARATIONS)
def test_a_saved_descriptor(skltexture, folder, extra):
    skltexture(
        "features", folder, "-d", "dominant-lbp", "--save", "a.joblib", "-o", "a.csv", *extra
    )
    assert skltexture("features", folder / "sand", "--model", "a.joblib", "-o", "b.csv").err == ""
    first, second = (pd.read_csv(name, index_col="file") for name in ("a.csv", "b.csv"))
    pd.testing.assert_frame_equal(second, first[3:6])
    np.testing.assert_allclose(joblib.load("a.joblib").transform(second.index), second)


@pytest.mark.parametrize("extra", PREPARATIONS)
def test_a_saved_segmenter(skltexture, folder, extra):
    direct = skltexture("segment", folder, "-n", 3, "--save", "a.joblib", *extra).rows
    assert skltexture("segment", folder, "--model", "a.joblib", "-o", "out").rows == direct
    expected = joblib.load("a.joblib").predict("set/sand/0.png")
    np.testing.assert_array_equal(Image.open("out/sand/0_labels.png"), expected)


def lbp():
    return library.VarianceLBPHistogram(normalize="l1")


@pytest.mark.parametrize(
    "make",
    [
        library.make_vsbemd_lbp,
        lambda: make_pipeline(library.ImagePreprocessor(4, scale=0.7), lbp(), LogisticRegression()),
        lambda: make_pipeline(lbp(), RidgeClassifier()),
        lambda: GridSearchCV(library.make_vsbemd_lbp(), {"bemd__saddle_radius": [1]}, cv=3),
    ],
)
def test_a_classifier_from_python(skltexture, folder, make):
    images, target = load_folder(folder, return_X_y=True)
    model = make().fit(images, target)
    joblib.dump(model, "a.joblib")
    rows = skltexture("classify", "--model", "a.joblib", folder).rows
    assert [int(row["label"]) for row in rows] == list(model.predict(images))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("classify --model absent.joblib set", "absent.joblib: No such file"),
        ("classify --model cut.joblib set", "cut.joblib cannot be loaded"),
        ("classify --model flipped.joblib set", "flipped.joblib cannot be loaded"),
        ("classify --model set/maze/0.png set", "cannot be loaded"),
        ("classify --model dict.joblib set", "holds a dict"),
        ("classify --model table.joblib set", "holds a RidgeClassifier"),
        ("classify --model unfitted.joblib set", "has not been fitted"),
        ("classify --model lbp.joblib set", "for 'skltexture features'"),
        ("segment --model lbp.joblib set", "needs a segmenter"),
        ("segment --model lbp.joblib set -n 2", "takes no --segments"),
        ("features --model lbp.joblib set -o out.csv --scale 2", "its own crop and scale"),
        ("features --model lbp.joblib set -o out.csv --set step=1", "takes no --set"),
        ("classify set", "at least one IMAGE"),
        ("classify set --save set/maze/0.png", "model.joblib"),
    ],
)
def test_a_wrong_model_is_one_line(skltexture, folder, arguments, message):
    skltexture("features", folder, "--crop", 2, "--save", "lbp.joblib")
    data = Path("lbp.joblib").read_bytes()
    Path("cut.joblib").write_bytes(data[:-40])
    Path("flipped.joblib").write_bytes(data[:-9] + bytes([data[-9] ^ 1]) + data[-8:])
    joblib.dump({}, "dict.joblib")
    joblib.dump(RidgeClassifier().fit([[0], [1]], [0, 1]), "table.joblib")
    joblib.dump(library.make_vsbemd_lbp(), "unfitted.joblib")
    status, out, err = skltexture(*arguments.split())
    assert status in (1, 2) and out == ""
    assert err.startswith("skltexture: error: ") and err.count("\n") == 1 and message in err


def test_a_segmenter_from_scribbles_keeps_its_classes(skltexture, folder, save):
    image = np.hstack([Image.open(f"set/{kind}/0.png") for kind in ("sand", "stripes")])
    scribbles = np.full(image.shape, -1)
    scribbles[10:46, 20:30] = 3
    scribbles[10:46, 90:100] = 7
    joblib.dump(library.TextureSegmenter().fit(image, scribbles), "a.joblib")
    rows = skltexture("segment", save("a.png", image), "--model", "a.joblib").rows
    assert [row["segment"] for row in rows] == ["3", "7"]
    assert sum(int(row["pixels"]) for row in rows) == image.size


def test_a_warning_names_each_image_that_it_is_about(skltexture, folder, monkeypatch):
    predict = library.TextureSegmenter.predict

    def warn_twice(self, image):
        for _ in range(2):
            warnings.warn("It is odd.", stacklevel=1)
        return predict(self, image)

    monkeypatch.setattr(library.TextureSegmenter, "predict", warn_twice)
    lines = skltexture("segment", folder, "-n", 3).err.splitlines()
    assert sorted(lines) == sorted(
        f"skltexture: warning: {file}: It is odd." for file in folder.glob("*/*")
    )
