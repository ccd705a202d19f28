import pickle
import unicodedata
from pathlib import Path

import numpy as np
import pytest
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
    with pytest.raises(ValueError, match="no class folders"):
        load_folder(tmp_path)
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
