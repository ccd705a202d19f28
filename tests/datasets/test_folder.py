import pickle
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from skltexture import VarianceLBPHistogram
from skltexture.datasets import load_folder

LBP = VarianceLBPHistogram(normalize="l1")


def save(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path)
    return path


def test_only_images_load_and_in_a_stable_order(tmp_path, gravel):
    decomposed = unicodedata.normalize("NFD", "écorce")
    names = [
        "wool/A.JPG",
        "wool/b.tiff",
        "wool/sample 1/deep/2.png",
        "wool/sample 1/x.bmp",
        f"{decomposed}/1.pgm",
        "木材/sample 1/图.webp",
    ]
    strays = ["wool/._A.JPG", "wool/.ipynb_checkpoints/1.png", "__MACOSX/wool/1.png", ".git/1.png"]
    for name in reversed(names + strays):
        save(tmp_path / name, gravel)
    for name in "README.md", "wool/.DS_Store", "wool/Thumbs.db", "notes/log.txt":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("text")
    (tmp_path / "wool" / "loop").symlink_to(tmp_path)

    data = load_folder(tmp_path)
    assert [Path(image).relative_to(tmp_path).as_posix() for image in data.images] == names
    assert list(data.target_names) == ["wool", "écorce", "木材"]
    assert list(data.target) == [0, 0, 0, 0, 1, 2]
    assert len(set(data.groups)) == 5 and data.groups[2] == data.groups[3] == "wool/sample 1"
    images, target = load_folder(str(tmp_path), return_X_y=True)
    assert LBP.transform(images[target == 0]).shape == (4, 302)


def test_the_current_folder_and_linked_classes(tmp_path, gravel, monkeypatch):
    save(tmp_path / "elsewhere" / "1.png", gravel)
    save(tmp_path / "set" / "a" / "1.png", gravel)
    (tmp_path / "set" / "b").symlink_to(tmp_path / "elsewhere")
    monkeypatch.chdir(tmp_path / "set")
    assert list(load_folder(".").target_names) == ["a", "b"]


def test_what_is_left_out_is_reported(tmp_path, gravel):
    with pytest.raises(FileNotFoundError):
        load_folder(tmp_path / "absent")
    with pytest.raises(ValueError, match="has no PNG"):
        load_folder(tmp_path)
    save(tmp_path / "overview.png", gravel)
    assert list(load_folder(tmp_path).target_names) == [tmp_path.name]
    save(tmp_path / "a" / "1.png", gravel)
    (tmp_path / "a" / "2.HEIC").touch()
    with pytest.warns(UserWarning, match="overview.png"), pytest.warns(UserWarning, match="HEIC"):
        assert len(load_folder(tmp_path).images) == 1


@pytest.fixture
def inside(gravel):
    inside = np.zeros(gravel.shape, bool)
    inside[11:70, 21:90] = True
    return inside


MASKS = {
    "1-bit.png": lambda inside: inside,
    "ones.tif": lambda inside: inside.astype(np.uint16),
    "lossy.jpg": lambda inside: inside * np.uint8(255),
    "red_mask.png": lambda inside: inside[..., None] * np.uint8([255, 0, 0]),
    "opaque.png": lambda inside: (
        inside[..., None] * np.uint8([9, 9, 9, 0]) + np.uint8([0, 0, 0, 255])
    ),
    "layer.png": lambda inside: inside[..., None] * np.uint8([0, 0, 0, 255]),
}


@pytest.mark.parametrize("name", MASKS)
def test_a_mask_gives_the_features_of_its_region(name, tmp_path, gravel, inside):
    save(tmp_path / "a" / f"{Path(name).stem.removesuffix('_mask')}.bmp", np.dstack([gravel] * 3))
    mask = save(tmp_path / "masks" / "a" / name, MASKS[name](inside))
    expected = LBP.transform([gravel[11:70, 21:90]])
    data = load_folder(tmp_path, masks=tmp_path / "masks")
    assert list(data.target_names) == ["a"]
    np.testing.assert_allclose(LBP.transform(pickle.loads(pickle.dumps(data.images))), expected)
    for one_for_all in mask, inside:
        images = load_folder(tmp_path, masks=one_for_all).images
        np.testing.assert_allclose(LBP.transform(images[:1]), expected)


def test_an_edited_mask_misses_the_cache(tmp_path, gravel, inside):
    save(tmp_path / "set" / "a" / "1.png", gravel)
    mask = save(tmp_path / "mask.png", inside)
    images = load_folder(tmp_path / "set", masks=mask).images
    cached = VarianceLBPHistogram(normalize="l1", memory=tmp_path / "cache")
    cached.transform(images)
    save(mask, np.ones_like(inside))
    np.testing.assert_array_equal(cached.transform(images), LBP.transform([gravel]))


def test_masks_that_do_not_fit_are_errors(tmp_path, gravel, inside):
    root, masks = tmp_path / "set", tmp_path / "masks"
    for name in "a/1.png", "b/1.png":
        save(root / name, gravel)
    with pytest.raises(FileNotFoundError, match="no mask"):
        load_folder(root, masks=masks)
    save(masks / "a" / "1.png", inside[:50])
    with pytest.raises(ValueError, match=r"b.1\.png has no masks"):
        load_folder(root, masks=masks)
    save(masks / "b" / "1.png", np.zeros_like(inside))
    images = load_folder(root, masks=masks).images
    with pytest.raises(ValueError, match=r"a.1\.png.*shape \(50, 120\).*\(96, 120\)"):
        LBP.transform(images[:1])
    with pytest.raises(ValueError, match=r"b.1\.png.*zero everywhere"):
        LBP.transform(images[1:])
    with pytest.raises(ValueError, match="could belong to"):
        load_folder(root, masks=masks / "a")
    with pytest.raises(ValueError, match="another folder"):
        load_folder(root, masks=root)


def with_palette(indices, *colors):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(np.uint8(colors).tobytes())
    return image


INVERTED = np.repeat(255 - np.arange(256), 3)
IMAGEJ = {"description": "ImageJ=1.54f\n", "metadata": None}
SHOWN_OTHERWISE = {
    "boolean.tif": lambda path, inside: tifffile.imwrite(path, inside),
    "imagej.tif": lambda path, inside: tifffile.imwrite(
        path, inside * np.uint8(255), photometric="miniswhite", **IMAGEJ
    ),
    "deep.tif": lambda path, inside: tifffile.imwrite(
        path, inside.astype(np.uint16), photometric="miniswhite"
    ),
    **{
        f"table.{kind}": lambda path, inside: with_palette(inside * 255, INVERTED).save(path)
        for kind in ("png", "tif", "bmp", "gif")
    },
    "colors.png": lambda path, inside: with_palette(inside, [68, 1, 84], [0, 0, 0]).save(path),
    "really a jpeg.png": lambda path, inside: Image.fromarray(inside).save(path, "JPEG"),
    "lossy.webp": lambda path, inside: Image.fromarray(inside).save(path),
}


@pytest.mark.parametrize("name", SHOWN_OTHERWISE)
def test_a_mask_goes_by_its_stored_values(name, tmp_path, gravel, inside):
    save(tmp_path / "set" / "1.png", gravel)
    SHOWN_OTHERWISE[name](tmp_path / name, inside)
    for mask in tmp_path / name, Image.open(tmp_path / name):
        if not (name == "lossy.webp" and isinstance(mask, Image.Image)):
            image = np.asanyarray(load_folder(tmp_path / "set", masks=mask).images[0])
            np.testing.assert_array_equal(image.mask, ~inside)


@pytest.mark.parametrize(
    ("values", "listed", "label"),
    [
        ([1, 2], "1, 2", 2),
        ([255, 128], "128, 255", [128, 7]),
        ([[255, 255, 255], [255, 0, 0]], "#ff0000, #ffffff", "#ff0000"),
        ([[0, 0, 255], [0, 255, 0]], "#0000ff, #00ff00", (0, 255, 0)),
    ],
)
def test_a_mask_with_no_zero_asks_what_is_inside(values, listed, label, tmp_path, gravel, inside):
    save(tmp_path / "set" / "1.png", gravel)
    mask = save(tmp_path / "mask.png", np.uint8(values)[inside * 1])
    with pytest.raises(ValueError, match=f"only {listed}.*mask_label="):
        LBP.transform(load_folder(tmp_path / "set", masks=mask).images)
    with pytest.raises(ValueError, match="3 leaves nothing"):
        LBP.transform(load_folder(tmp_path / "set", masks=mask, mask_label=3).images)
    images = load_folder(tmp_path / "set", masks=mask, mask_label=label).images
    np.testing.assert_array_equal(np.asanyarray(images[0]).mask, ~inside)


def test_a_mask_covers_every_band_and_adds_to_missing_data(tmp_path, gravel, inside):
    bands = np.array([gravel, gravel[::-1]], np.int16)
    bands[1, 30, 30] = -1
    no_data = [(42113, "s", 0, "-1")]
    tifffile.imwrite(tmp_path / "1.tif", bands, planarconfig="separate", extratags=no_data)
    image = np.asanyarray(load_folder(tmp_path, masks=inside).images[0])
    np.testing.assert_array_equal(image.mask, ~inside | (bands < 0))


def test_a_flat_folder_is_one_class(tmp_path, gravel):
    for name in "b.png", "a.png":
        save(tmp_path / "good" / name, gravel)
    data = load_folder(tmp_path / "good")
    assert list(data.target_names) == ["good"] and list(data.groups) == ["a.png", "b.png"]
    with pytest.raises(ValueError, match="is not split"):
        load_folder(tmp_path / "good", subset="train")


def test_splits_and_ground_truth_are_no_classes(tmp_path, gravel):
    root = tmp_path / "tile"
    names = "test/crack/000", "test/good/000", "test/oil/000", "train/good/000", "train/good/001"
    for name in *names, "ground_truth/crack/000_mask", "ground_truth/oil/000_mask":
        save(root / f"{name}.png", gravel)
    data = load_folder(root)
    assert list(data.target_names[data.target]) == ["crack", "good", "oil", "good", "good"]
    assert list(data.split) == ["test"] * 3 + ["train"] * 2 and len(set(data.groups)) == 5
    truth = [mask and Path(mask).parent.name for mask in data.ground_truth]
    assert truth == ["crack", None, "oil", None, None]
    images, target = load_folder(root, subset="train", return_X_y=True)
    assert list(images) == list(data.images[3:]) and list(target) == [1, 1]
    assert list(load_folder(tmp_path).images) == list(data.images)
    with pytest.raises(ValueError, match="has test, train"):
        load_folder(root, subset="val")
