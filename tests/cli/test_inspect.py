from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from skltexture.datasets import make_texture


@pytest.fixture(autouse=True)
def parts(tmp_path, monkeypatch, save):
    """Eight good parts, and new ones of which one has a spot and one is blank."""
    monkeypatch.chdir(tmp_path)
    images = [make_texture("weave", (96, 96), random_state=seed) for seed in range(10)]
    images[9][40:52, 60:72] = 255
    for index in range(8):
        save(f"cloth/train/good/{index}.png", images[index])
    save("cloth/test/fine.png", images[8]), save("cloth/test/spot.png", images[9])
    save("cloth/test/blank.png", images[0] * 0 + 128)


def test_verdicts_overlays_and_defects(skltexture):
    outputs = "-o", "a.csv", "--defects", "b.csv", "--overlays", "cloth/test/marked"
    for _ in range(2):
        status, out, err = skltexture("inspect", "cloth", "cloth/test", *outputs)
        assert (status, out) == (3, "") and err.count("train/good") == 8
        verdicts = pd.read_csv("a.csv", keep_default_na=False)
        assert list(verdicts.verdict) == ["defective", "good", "defective"]
    assert list(verdicts.whole_frame) == ["blank", "", ""]
    assert list(verdicts.score > verdicts.threshold) == [True, False, True]
    found = pd.read_csv("b.csv").query("file == 'cloth/test/spot.png'")
    spot = found.iloc[0]
    assert spot.top < 46 < spot.bottom and spot.left < 66 < spot.right
    assert 0.95 * found.area.sum() < spot.area < 96**2 / 2
    shown = np.asarray(Image.open("cloth/test/marked/spot_defects.png"))
    assert shown[46, 66, 0] > shown[46, 66, 2] and shown[90, 2, 0] == shown[90, 2, 2]


@pytest.mark.parametrize("extra", [[], ["--crop", 4, "--scale", 0.8]])
def test_a_saved_detector_and_the_exit_status(skltexture, extra):
    assert skltexture("inspect", "cloth/train", "--save", "a.joblib", *extra)[:2] == (0, "")
    files = ["cloth/test/fine.png", "cloth/test/spot.png"]
    assert list(joblib.load("a.joblib").predict(files)) == [1, -1]

    def status(*arguments):
        return skltexture("inspect", "--model", "a.joblib", *arguments).status

    assert [status(file) for file in files] == [0, 3]
    assert status(files[1], "--min-area", 5000) == 0
    assert status(files[0], "absent.png") == status(files[0], "absent.png", "--skip-bad") == 1


def test_a_bad_image_among_the_good_ones_is_named(skltexture):
    Path("cloth/test/spot.png").rename("cloth/train/good/spot.png")
    Path("cloth/train/good/!empty.png").touch()
    err = skltexture("inspect", "cloth/train", "--save", "a.joblib", "--skip-bad").err
    assert "warning: cloth/train/good/spot.png is unlike" in err
