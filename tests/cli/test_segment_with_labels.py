from pathlib import Path

import joblib
import numpy as np
import pytest
import tifffile
from PIL import Image

from skltexture import PixelClassifier, Preprocessed
from skltexture.datasets import make_texture

TRUTH = np.uint8(np.indices((96, 128))[1] >= 48)
STROKES = np.zeros((96, 128), np.uint8)  # As napari saves them.
STROKES[20:80, 20:26] = 1
STROKES[20:80, 90:96] = 2
PAINTS = np.array([[0, 0, 0, 0], [255, 0, 0, 255], [0, 0, 255, 255]], np.uint8)


@pytest.fixture(autouse=True)
def images(tmp_path, monkeypatch, save):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["train/1", "train/10", "new"]):
        sand, stripes = (make_texture(k, (96, 128), random_state=seed) for k in ("sand", "stripes"))
        save(f"{name}.png", np.where(TRUTH, sand, stripes))


def train(skltexture, save, labels, *extra):
    save("labels/1_mask.png", labels), save("labels/10_mask.png", labels)
    return skltexture("segment", "new.png", "--train", "train", "--labels", "labels", *extra)


def test_masks_give_labels_probabilities_shares_and_a_held_out_score(skltexture, save):
    outcome = train(skltexture, save, TRUTH * 255, "-o", "out", "--probabilities")
    labels = np.asarray(Image.open("out/new_labels.png"))
    assert np.mean(labels == TRUTH * 255) > 0.95
    assert [(row["segment"], int(row["pixels"])) for row in outcome.rows] == [
        (str(value), np.sum(labels == value)) for value in (0, 255)
    ]
    probabilities = tifffile.imread("out/new_probabilities.tif")
    np.testing.assert_array_equal(probabilities.argmax(axis=0) * 255, labels)
    assert "held-out IoU of each class, from 2 images: 0: 9" in outcome.err


def test_zero_must_be_explained(skltexture, save):
    assert "--unlabeled" in train(skltexture, save, STROKES).err
    rows = train(skltexture, save, STROKES, "--unlabeled", 0).rows
    assert [row["segment"] for row in rows] == ["1", "2"]
    assert float(rows[0]["share"]) == pytest.approx(48 / 128, abs=0.05)


@pytest.mark.parametrize("extra", [[], ["--crop", "0,0,8,0", "--scale", 0.75]])
def test_painted_classes_keep_their_colors_through_a_saved_model(skltexture, save, extra):
    rows = train(skltexture, save, PAINTS[STROKES], "--save", "a.joblib", *extra).rows
    assert [row["segment"] for row in rows] == ["#0000ff", "#ff0000"]
    assert skltexture("segment", "new.png", "--model", "a.joblib", "-o", "a.png").rows == rows
    with Image.open("a.png") as labels:
        np.testing.assert_array_equal(labels, joblib.load("a.joblib").predict(["new.png"])[0])
        assert labels.convert("RGB").getpixel((10, 40)) == (255, 0, 0)


def test_label_files_go_by_name_before_order(skltexture, save):
    save("train/10.png", np.asarray(Image.open("train/10.png"))[:, ::-1])
    files = save("train/10_drawn.png", TRUTH[:, ::-1]), save("train/1_drawn.png", TRUTH)
    arguments = "--train", "train/1.png", "train/10.png", "--labels", *files, "-o", "a.png"
    assert skltexture("segment", "new.png", *arguments).status == 0
    assert np.mean(np.asarray(Image.open("a.png")) == TRUTH) > 0.95


def test_only_some_of_the_images_need_labels(skltexture, save):
    save("labels/1.png", TRUTH)
    status, out, err = skltexture("segment", "train", "--train", "train", "--labels", "labels")
    assert status == 0 and "10.png" in out and "10.png has no label file" in err


def test_bad_label_files_are_named(skltexture, save):
    save("train/2.png", np.asarray(Image.open("new.png")))
    save("labels/1.png", TRUTH), save("labels/10.png", TRUTH[1:]), Path("labels/2.png").touch()
    arguments = "segment", "new.png", "--train", "train", "--labels", "labels"
    status, _, err = skltexture(*arguments)
    assert status == 1 and "10.png: Its labels have shape" in err and "labels/2.png" in err
    assert skltexture(*arguments, "--skip-bad").status == 0


def test_no_data_is_not_taken_for_the_class_255(skltexture, save):
    save("mask.png", np.indices(TRUTH.shape)[0] >= 10)
    assert train(skltexture, save, TRUTH * 255, "--masks", "mask.png", "-o", "a.png").rows
    alpha = np.asarray(Image.open("a.png"))[..., 1]
    assert not alpha[:10].any() and alpha[10:].all()


def test_labels_follow_the_crop_and_scale_in_python():
    model = Preprocessed(PixelClassifier(), crop=(0, 0, 30, 0), scale=0.8)
    assert model.fit(["train/1.png"], [TRUTH]).score(["new.png"], [TRUTH]) > 0.85


def test_a_class_in_one_image_alone_cannot_be_tested(skltexture, save):
    save("a.png", STROKES * (STROKES == 1)), save("b.png", STROKES * (STROKES == 2))
    arguments = "--train", "train", "--labels", "a.png", "b.png", "--unlabeled", 0
    outcome = skltexture("segment", "new.png", *arguments)
    assert outcome.rows and "1: untested, 2: untested" in outcome.err


def test_files_that_go_by_order_are_counted_naturally_and_shown(skltexture, save):
    for number, flip in (1, 1), (2, -1), (10, 1):
        parts = (make_texture(k, (96, 128), random_state=9 * number) for k in ("sand", "stripes"))
        image = np.where(TRUTH, *parts)
        save(f"s/s{number}.png", image[:, ::flip]), save(f"m/mask{number}.png", TRUTH[:, ::flip])
    outcome = skltexture("segment", "new.png", "--train", "s", "--labels", "m/*.png", "-o", "a.png")
    assert outcome.rows and np.mean(np.asarray(Image.open("a.png")) == TRUTH) > 0.95
    assert f"{Path('s/s2.png')} with {Path('m/mask2.png')}\n" in outcome.err
    outcome = skltexture("features", "s", "--regions", "m/*.png", "-o", "a.csv")
    assert outcome.status == 0 and outcome.err.count("paired by order") == 3
