import csv
import inspect
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

import skltexture as library
from skltexture._base import FeatureExtractor
from skltexture.cli._arguments import DESCRIPTORS
from skltexture.cli._outputs import write_csv
from skltexture.datasets import load_folder, make_texture

IMAGE = "set/maze/0.png"


@pytest.mark.parametrize("extra", [[], ["--scale", 0.8, "--crop", "0,10%,0,0"]])
def test_classify_labels_new_images_however_they_are_stored(skltexture, folder, save, extra):
    maze, sand = (make_texture(kind, (60, 70), random_state=9) for kind in ("maze", "sand"))
    save("new/a.png", maze), save("new/b.tif", maze * np.uint16(257)), save("c.bmp", sand)
    rows = skltexture("classify", folder, "new", "*.bmp", *extra).rows
    assert [(Path(row["file"]).name, row["label"]) for row in rows] == [
        ("a.png", "maze"),
        ("b.tif", "maze"),
        ("c.bmp", "sand"),
    ]
    assert rows[0]["confidence"] == rows[1]["confidence"]
    assert all(1 / 3 < float(row["confidence"]) <= 1 for row in rows)


def test_classify_is_less_sure_of_new_samples_if_samples_differ(skltexture, tmp_path, save):
    samples = {"a/1": "maze", "a/2": "sand", "b/1": "weave", "b/2": "clouds"}
    for name, kind in samples.items():
        for seed in range(4):
            save(tmp_path / name / f"{seed}.png", make_texture(kind, (40, 40), random_state=seed))
    same, new = (
        skltexture("classify", tmp_path, tmp_path / "a/1/0.png", *extra)
        for extra in ([], ["--groups"])
    )
    assert "100.0%" in same.err and "warning" in new.err  # On new samples it is near chance.
    same, new = same.rows[0], new._replace(err="").rows[0]
    assert same["label"] == new["label"] == "a"
    assert float(new["confidence"]) < float(same["confidence"])


def test_classify_looks_only_inside_masks(skltexture, folder, save):
    image = np.hstack([make_texture(kind, (56, 64), random_state=9) for kind in ("maze", "sand")])
    for file in folder.glob("*/*"):
        save("masks" / file.relative_to(folder), np.ones((56, 64), bool))
    left = np.indices(image.shape)[1] < 64
    for name, mask in ("left.png", left), ("right.png", ~left):
        save(name, image), save(f"masks/{name}", mask)
    arguments = "left.png", "right.png", "--masks", "masks", "-o", "labels.csv"
    assert skltexture("classify", folder, *arguments)[:2] == (0, "")
    assert list(pd.read_csv("labels.csv").label) == ["maze", "sand"]


def test_features_equal_the_librarys_in_both_formats(skltexture, folder):
    files = load_folder(folder).images
    lbp = library.VarianceLBPHistogram([(8, 2)], mapping="riu2")
    expected = lbp.fit_transform(library.ImagePreprocessor((0, 6, 0, 0)).transform(files))
    options = "--crop", "0,6,0,0", "--set", "mapping=riu2", "--set", "neighborhoods=[(8, 2)]"
    for name in "new/table.csv", "table.NPZ":
        assert skltexture("features", folder, "-o", name, *options).status == 0
    table = pd.read_csv("new/table.csv", index_col="file")
    np.testing.assert_allclose(table, expected, rtol=1e-12)
    with np.load("table.NPZ") as arrays:
        np.testing.assert_array_equal(arrays["features"], expected)
        assert list(arrays["files"]) == list(table.index) == list(files)
        assert list(arrays["feature_names"]) == list(table) == list(lbp.get_feature_names_out())


@pytest.mark.parametrize("name", sorted(set(DESCRIPTORS) - {"network"}))
def test_every_descriptor_makes_a_table(skltexture, folder, name):
    status, _, err = skltexture("features", IMAGE, "-d", name, "--fit-on", folder, "-o", "a.npz")
    assert (status, err) == (0, "")
    with np.load("a.npz") as arrays:
        assert arrays["features"].shape == (1, len(arrays["feature_names"]))
        assert np.isfinite(arrays["features"]).all() and arrays["features"].any()


def test_no_descriptor_is_missing_from_the_command():
    members = {name: getattr(library.descriptors, name) for name in library.descriptors.__all__}
    classes = {name: value for name, value in members.items() if inspect.isclass(value)}
    public = {name for name, value in classes.items() if issubclass(value, FeatureExtractor)}
    for_windows = {"MultiscalePatternHistogram", "PixelFeatures", "DefectFeatures"}
    assert public - set(DESCRIPTORS.values()) == {"Descriptor", *for_windows}


def test_learning_from_the_described_images_is_reported(skltexture, folder):
    assert "--fit-on" in skltexture("features", folder, "-d", "dominant-lbp", "-o", "a.csv").err


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    kept = [
        "wool",
        "a,b",
        'a "b"',
        "木材",
        "0",
        "304",
        "316L",
        "1.png",
        "2024/1.png",
        "marble",
        "a\nb",
    ]
    marked = ["=1+1", "+a", "-a.png", "@a", " =a", "\ta", "'a", "007", "1.4301", "1-2", "1E5"]
    marked += ["MAR1", "2-Sep", "TRUE", "12:30", "50%", "123456789012"]
    names = [*kept, *marked, "a;=1+1"]
    write_csv(tmp_path / "a.csv", ["name", "x"], [[name] for name in names], [["-1"]] * len(names))
    data = (tmp_path / "a.csv").read_bytes()
    assert data.startswith(b"\xef\xbb\xbf")
    rows = list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))
    assert [row["name"] for row in rows] == [*kept, *(f"'{name}" for name in marked), "a;'=1+1"]
    assert {row["x"] for row in rows} == {"-1"}


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("a.tif", tifffile.imread),
        ("a.npy", np.load),
        ("a.npz", lambda name: np.load(name)["modes"]),
    ],
)
def test_decompose_loses_nothing(skltexture, folder, name, read):
    rows = skltexture("decompose", IMAGE, "-o", name, "--set", "max_sifts=2").rows
    expected = library.bemd(IMAGE, max_sifts=2)
    np.testing.assert_array_equal(read(name), expected, strict=True)
    assert [row["plane"] for row in rows] == ["mode0", "mode1", "residue"]
    assert float(rows[0]["standard_deviation"]) == pytest.approx(expected[0].std(), rel=1e-4)


def test_decompose_draws_a_picture(skltexture, folder):
    assert len(skltexture("decompose", IMAGE, "-n", 3, "-o", "a.png", "--scale", 2).rows) == 4
    with Image.open("a.png") as picture:
        assert picture.width > 4 * picture.height


def test_segment_labels_agree_across_images(skltexture, tmp_path, monkeypatch, save):
    monkeypatch.chdir(tmp_path)
    layouts = {"a/1": ["maze", "sand"], "b/1": ["stripes", "maze"], "b/2": ["sand", "stripes"]}
    for seed, (name, kinds) in enumerate(layouts.items()):
        halves = [make_texture(kind, (112, 112), random_state=seed) for kind in kinds]
        save(f"in/{name}.tif", np.hstack(halves) * (np.uint16(257) if seed else np.uint8(1)))
    rows = skltexture("segment", "in", "-n", 3, "-o", "out").rows

    found = set()
    for index, (name, kinds) in enumerate(layouts.items()):
        labels = np.asarray(Image.open(f"out/{name}_labels.png"))
        for kind, half in zip(kinds, np.hsplit(labels, 2), strict=True):
            found.add((kind, np.bincount(half.ravel()).argmax()))
        areas = np.bincount(labels.ravel(), minlength=3)
        own = rows[3 * index : 3 * index + 3]
        assert [int(row["pixels"]) for row in own] == list(areas)
        assert [float(row["share"]) for row in own] == pytest.approx(areas / labels.size, abs=1e-4)
    assert len(found) == len({label for _, label in found}) == 3


def test_segment_one_masked_image(skltexture, tmp_path, monkeypatch, save):
    monkeypatch.chdir(tmp_path)
    save("a.png", np.hstack([make_texture(kind, random_state=0) for kind in ("maze", "sand")]))
    save("mask.png", np.indices((128, 256))[0] >= 28)
    arguments = "segment", "a.png", "-n", 2, "--masks", "mask.png", "-o"
    rows = skltexture(*arguments, "labels.tif").rows
    labels = tifffile.imread("labels.tif")
    assert (labels[:28] == 255).all() and set(labels[28:].ravel()) == {0, 1}
    assert [float(row["share"]) for row in rows] == pytest.approx([0.5, 0.5], abs=0.05)
    assert skltexture(*arguments, ".", "--overlay").rows == rows
    tinted = np.asarray(Image.open("a_overlay.png"))
    assert not tinted[:28, :, 3].any()
    assert abs(tinted[labels == 0].mean(axis=0) - tinted[labels == 1].mean(axis=0)).max() > 50


@pytest.mark.parametrize(
    ("name", "setting", "descriptor"),
    [
        ("haralick", "data_range=255", library.HaralickFeatures(data_range=255)),
        ("lbp", "step=8", library.VarianceLBPHistogram(step=8)),
    ],
)
def test_scale_changes_no_parameters_unit(skltexture, folder, save, name, setting, descriptor):
    files = [save("deep.tif", np.asarray(Image.open(IMAGE), np.uint16)), IMAGE, "set/sand/0.png"]
    skltexture("features", *files, "-d", name, "--set", setting, "--scale", 0.5, "-o", "a.npz")
    table = np.load("a.npz")["features"]
    halved = library.ImagePreprocessor(scale=0.5).transform(files[1:])
    np.testing.assert_array_equal(table[1:], descriptor.fit_transform(halved))
    np.testing.assert_array_equal(table[0], table[1])
    assert (table[1] != table[2]).any()


@pytest.mark.parametrize("name", sorted(set(DESCRIPTORS) - {"dominant-lbp", "mr8", "network"}))
def test_only_learning_is_reported(skltexture, folder, name):
    assert skltexture("features", IMAGE, "-d", name, "-o", "a.npz").err == ""


def test_classify_marks_what_is_unlike_its_training_images(skltexture, folder, save, rng):
    save("noise.png", rng.integers(256, size=(56, 64), dtype=np.uint8))
    outcome = skltexture("classify", folder, IMAGE, "noise.png")
    assert [row["unfamiliar"] for row in outcome.rows] == ["no", "yes"]
    assert "held-out accuracy on the training folder: 100.0%" in outcome.err


def test_select_covers_the_textures(skltexture, folder):
    rows = skltexture("select", folder, "-n", 3, "--crop", 2).rows
    assert {Path(row["file"]).parent.name for row in rows} == {"maze", "sand", "stripes"}
    assert len(skltexture("select", folder).rows) == 9


def test_surface_shows_a_frame(skltexture, folder, save):
    clean = make_texture("sand", (100, 100), random_state=0)
    save("in/clean.png", clean), save("in/framed.png", np.pad(clean, 3))
    rows = skltexture("surface", "in", "-o", "in").rows
    assert [int(row["left_out"]) for row in rows] == [0, 106**2 - 100**2]
    shown = np.asarray(Image.open("in/framed_left_out.png"))
    assert shown[0, 0, 0] > shown[0, 0, 1] and (shown[50, :, 1] == np.pad(clean, 3)[50]).all()
    assert skltexture("surface", "in").rows == rows


@pytest.fixture
def cells(folder, save):
    """Label images for the first maze and sand: two large objects and two small ones, and none."""
    labels = np.zeros((56, 64), np.uint16)
    labels[2:30, 4:30] = 7
    labels[30:54, 34:62] = 300
    labels[40:42, 2:4] = 9
    labels[44:50, 10:16] = 11
    save("labels/maze/0.tif", labels), save("labels/sand/0_labels.png", labels * 0)
    return labels


def test_a_row_for_each_object(skltexture, cells):
    arguments = "features", IMAGE, "set/sand/0.png", "--regions", "labels", "--set"
    for name in "a.csv", "a.npz":
        status, _, err = skltexture(*arguments, "neighborhoods=[(8, 3)]", "-o", name)
        assert status == 0 and "describe: 9, 11\n" in err and "0_labels.png has no object" in err
    table = pd.read_csv("a.csv")
    assert list(table.file) == [IMAGE] * 2
    assert list(table.label) == list(np.load("a.npz")["labels"]) == [7, 300]
    image = np.asarray(Image.open(IMAGE))
    boxes = [image[2:30, 4:30], image[30:54, 34:62]]
    np.testing.assert_allclose(
        table.iloc[:, 2:], library.VarianceLBPHistogram([(8, 3)]).transform(boxes)
    )


def test_objects_are_cut_from_the_cropped_and_rescaled_image(skltexture, cells):
    options = "--regions", "labels/maze/0.tif", "--crop", "10,0,0,0", "--scale", 2, "-o", "a.npz"
    assert skltexture("features", IMAGE, *options).status == 0
    image = library.ImagePreprocessor((10, 0, 0, 0), scale=2).transform([IMAGE])[0]
    expected = library.VarianceLBPHistogram().transform([image[:40, 8:60]])
    np.testing.assert_allclose(np.load("a.npz")["features"][:1], expected)


def test_bad_label_images_are_named(skltexture, cells, save):
    save("labels/maze/1.png", cells[1:])
    arguments = "features", "set/maze", "--regions", "labels", "-o", "a.csv"
    status, _, err = skltexture(*arguments)
    assert status == 1 and "1.png: Its label image has shape" in err and "2.png has no label" in err
    assert skltexture(*arguments, "--skip-bad").status == 0
    assert set(pd.read_csv("a.csv").file) == {IMAGE}


def test_a_mask_label_says_what_is_inside(skltexture, folder, save):
    left = np.indices((56, 64))[1] < 30
    save("left.png", left), save("ilastik.png", np.uint8(left + 1))
    arguments = "features", IMAGE, "--masks"
    assert "--mask-label" in skltexture(*arguments, "ilastik.png", "-o", "a.csv").err
    skltexture(*arguments, "ilastik.png", "--mask-label", 2, "-o", "a.csv")
    skltexture(*arguments, "left.png", "-o", "b.csv")
    assert Path("a.csv").read_text() == Path("b.csv").read_text()
