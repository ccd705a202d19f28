"""Files of five bands, whose classes differ only in the last, through every command."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import skltexture as library
from skltexture.datasets import make_texture

RIGHT = np.uint8(np.indices((64, 128))[1] >= 64)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, save):
    monkeypatch.chdir(tmp_path)
    seeds = iter(range(100))

    def stack(last):
        kinds = ["sand"] * 4 + [last]
        return np.array([make_texture(kind, (64, 64), random_state=next(seeds)) for kind in kinds])

    stacks = {f"set/{kind}/{n}.tif": stack(kind) for kind in ("maze", "stripes") for n in range(4)}
    stacks["both.tif"] = np.dstack([stack("maze"), stack("stripes")])
    stacks["new.tif"] = stack("stripes")
    for name, bands in stacks.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(name, bands * np.uint16(16), imagej=True, metadata={"axes": "CYX"})
    save("labels.png", RIGHT + 1)


def test_classify_select_and_surface(skltexture):
    assert skltexture("classify", "set", "new.tif", "--scale", 0.9).rows[0]["label"] == "stripes"
    assert len({Path(row["file"]).parent for row in skltexture("select", "set", "-n", 2).rows}) == 2
    assert skltexture("surface", "new.tif", "-o", "a.png").rows[0]["left_out"] == "0"


def test_features_of_images_and_of_objects(skltexture):
    assert "1 x 1805" in skltexture("features", "new.tif", "-d", "vsbemd-lbp", "-o", "a.csv").out
    assert (
        "2 x 1510"
        in skltexture("features", "both.tif", "--regions", "labels.png", "-o", "a.csv").out
    )


def test_decompose(skltexture):
    rows = skltexture("decompose", "new.tif", "-o", "a.tif").rows
    assert [row["plane"] for row in rows[-2:]] == ["band4_mode1", "band4_residue"]
    np.testing.assert_array_equal(tifffile.imread("a.tif"), library.bemd("new.tif"))
    assert skltexture("decompose", "new.tif", "-o", "a.png").rows == rows


@pytest.mark.parametrize("how", ["-n 2", "--train both.tif --labels labels.png"])
def test_segment(skltexture, how):
    assert skltexture("segment", "both.tif", *how.split(), "-o", ".", "--overlay").rows
    skltexture("segment", "both.tif", *how.split(), "-o", "a.png")
    labels = np.asarray(Image.open("a.png"))
    assert library.segmentation_accuracy(RIGHT, labels) > 0.9


def test_inspect(skltexture):
    assert skltexture("inspect", "set/maze", "new.tif", "--overlays", "out").status == 3
