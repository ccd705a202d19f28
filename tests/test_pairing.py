import re
from pathlib import Path

import numpy as np
import pytest

from skltexture._input.pairing import pair_files

SHELLS = [str, lambda path: re.sub(r"[\W_]", "", str(path).lower())]


def paths(names):
    return [Path(name) for name in names.split()]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("image", "label"),
    [
        ("p{:02}.png", "task-{}-annotation-3-by-1.png"),
        ("s{}.tif", "mask{}.png"),
        ("s{}.tif", "s{}_json/label.png"),
        ("{}.png", "{}_drawn.png"),
        ("day{}/a.png", "drawn/{:03}/a.png"),
    ],
)
def test_the_order_of_a_shell_changes_no_pair(seed, image, label):
    numbers = np.random.default_rng(seed).choice(120, 12, replace=False)
    right = {Path(image.format(number)): Path(label.format(number)) for number in numbers}
    files = sorted(right, key=SHELLS[seed % 2])
    labels = sorted(right.values(), key=SHELLS[seed // 2 % 2])
    shown = []
    assert pair_files(files, labels, show=shown.append) == [right[file] for file in files]
    assert len(shown) == (0 if "_drawn" in label else 12)


@pytest.mark.parametrize(
    ("images", "labels"),
    [("s1 s10 s2", "a c b"), ("s2 s1", "first second"), ("s1 s2", "m2 m1"), ("a a", "m10 m2")],
)
def test_an_order_that_was_typed_is_kept(images, labels):
    assert pair_files(paths(images), paths(labels)) == paths(labels)


@pytest.mark.parametrize(
    ("images", "labels"), [("a b", "a_mask x"), ("a b c", "x y"), ("a b", "a_1 a_2"), ("a", "x y")]
)
def test_a_listed_file_that_finds_no_image_is_an_error(images, labels):
    with pytest.raises(ValueError, match="unclear which image"):
        pair_files(paths(images), paths(labels))


@pytest.mark.parametrize("image", ["a.ome.tif", "a.OME.TIFF", "a.tif"])
@pytest.mark.parametrize(
    "name",
    ["a.ome_labels.png", "a.ome_Simple Segmentation.tif", "a_mask.ome.tif", "a.tif-labels.png"],
)
def test_extensions_inside_a_name_are_passed_over(image, name, tmp_path):
    labels = [tmp_path / "a.5_labels.png", tmp_path / name]
    for label in labels:
        label.touch()
    for partners in tmp_path, labels:
        assert pair_files([Path(image), Path("a.5.tif")], partners) == labels[::-1]


def test_a_file_that_two_images_could_own_goes_to_neither(tmp_path):
    (tmp_path / "1.png").touch()
    pairs = pair_files(paths("a/1.png b/1.png"), tmp_path)
    assert all("could belong to" in str(pair) for pair in pairs)
    assert pair_files(paths("a/1.png a/1.png"), tmp_path) == [tmp_path / "1.png"] * 2
