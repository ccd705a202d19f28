import io

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage import measure

from skltexture import (
    PixelClassifier,
    Preprocessed,
    area_fractions,
    class_iou,
    segmentation_accuracy,
)
from skltexture._input.labels import as_labels, read_labels, read_objects
from skltexture._input.masks import read_mask

STROKES = np.full((60, 80), -1)
STROKES[8:16, 5:60] = 0
STROKES[25:50, 10:18] = 1
STROKES[30:40, 40:75] = 2
REGIONS = np.indices((60, 80)).sum(axis=0) // 47
COLORS = np.uint8([[0, 40, 255], [30, 200, 0], [255, 0, 0]])  # In the order of their numbers.
TABLE = np.random.default_rng(0).integers(256, size=(256, 3), dtype=np.uint8)


def png(image, **options):
    file = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(
        file, "PNG", **options
    )
    return Image.open(file)


def with_palette(indices, palette):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(np.uint8(palette).tobytes())
    return image


def layer(labels, colors=COLORS):
    return np.dstack([colors[labels], (labels >= 0) * np.uint8(255)])


EXPORTS = {
    "napari.tif": lambda path, x: tifffile.imwrite(path, x.astype(np.int32), compression="zlib"),
    "napari 64.tif": lambda path, x: tifffile.imwrite(path, x.astype(np.uint64)),
    "float.tif": lambda path, x: tifffile.imwrite(path, x.astype(np.float32)),
    "ilastik.npy": lambda path, x: np.save(path, x[None, None, :, :, None]),
    "ilastik.tif": lambda path, x: tifffile.imwrite(path, x[..., None]),
    "fiji.tif": lambda path, x: tifffile.imwrite(
        path, x, imagej=True, colormap=TABLE.T * np.uint16(256)
    ),
    "inverted.tif": lambda path, x: tifffile.imwrite(path, x, photometric="miniswhite"),
    "2-bit.tif": lambda path, x: tifffile.imwrite(path, x, bitspersample=2),
    "3.pgm": lambda path, x: path.write_bytes(b"P5 80 60 3\n" + x.tobytes()),
    "16-bit.png": lambda path, x: Image.fromarray(x.astype(np.uint16)).save(path),
    "as rgb.png": lambda path, x: Image.fromarray(x).convert("RGB").save(path),
    **{
        f"palette.{kind}": lambda path, x: with_palette(x, TABLE).save(path, optimize=False)
        for kind in ("png", "gif", "bmp", "tif")
    },
}


@pytest.mark.parametrize("name", EXPORTS)
def test_exports_give_their_stored_values_once_zero_is_settled(name, tmp_path):
    path = tmp_path / name
    EXPORTS[name](path, np.uint8(STROKES + 1))
    with pytest.raises(ValueError, match=r"0 covers 79%.*unlabeled=0.*unlabeled=-1"):
        read_labels([path])
    assert_array_equal(read_labels([path], unlabeled=0)[0], np.where(STROKES < 0, -1, STROKES + 1))
    assert_array_equal(read_labels([path], unlabeled=-1)[0], STROKES + 1)
    assert_array_equal(as_labels("truth", path), STROKES + 1)


@pytest.mark.parametrize(
    ("labels", "doubt"),
    [
        (STROKES, None),
        (np.where(STROKES < 0, np.nan, STROKES), None),
        (np.ma.masked_less(STROKES, 0), None),
        (REGIONS, None),
        (REGIONS * 127 + (REGIONS > 0), None),
        (STROKES > 0, None),
        ((STROKES > 0) * 255, None),
        (STROKES.astype(np.uint8), "unlabeled=255"),
        (STROKES.astype(np.uint16), "unlabeled=65535"),
        (np.where(STROKES == 1, 255, REGIONS), "unlabeled=255"),
        (np.repeat([[1, 0, 0, 2]] * 9, 9, axis=1), "unlabeled=0"),
        (np.where(STROKES[..., None] < 0, np.uint8(255), COLORS[STROKES]), "unlabeled='white'"),
        (np.where(STROKES[..., None] < 0, np.uint8(0), COLORS[STROKES]), "unlabeled='black'"),
    ],
)
def test_it_asks_only_where_a_value_could_be_either(labels, doubt):
    if doubt is None:
        expected = np.nan_to_num(np.ma.filled(labels, -1), nan=-1)
        assert_array_equal(read_labels([labels])[0], expected)
        return
    with pytest.raises(ValueError, match=doubt):
        read_labels([labels])
    answer = eval(doubt.partition("=")[2])
    n_values = len(read_labels([labels], unlabeled=-1).classes)
    assert len(read_labels([labels], unlabeled=answer).classes) == n_values - 1


@pytest.mark.parametrize(
    "save",
    [
        lambda rgba: rgba,
        lambda rgba: rgba / 255,
        lambda rgba: rgba * np.uint16(257),
        png,
        lambda rgba: png(Image.fromarray(rgba).quantize(8)),
    ],
)
def test_a_color_is_one_class_in_every_file(save):
    parts = [np.where(np.isin(STROKES, kept), STROKES, -1) for kept in ([2], [0, 2], [1, 2], [1])]
    labels = read_labels([save(layer(part)) for part in parts])
    assert_array_equal(list(labels), parts)
    assert_array_equal(labels.colors, COLORS)
    assert_array_equal(read_labels([save(layer(parts[0]))], colors=COLORS)[0], parts[0])


def test_colors_across_files_may_be_grey_new_or_a_level_off():
    colors = np.uint8([[0, 0, 0], [255, 0, 0], [255, 255, 255]])
    parts = [np.where(np.isin(STROKES, kept), STROKES, -1) for kept in ([0, 2], [1], [1])]
    files = [layer(parts[0], colors), layer(parts[1], colors), layer(parts[2], colors ^ 1)]
    assert_array_equal(list(read_labels(files)), parts)
    later = read_labels([layer(STROKES, colors)], colors=colors[1:])
    assert_array_equal(later[0], np.array([2, 0, 1, -1])[STROKES])
    with pytest.raises(ValueError, match=r"labels\[1\] holds numbers"):
        read_labels([files[1], STROKES])


def test_palettes_go_by_index_unless_each_file_has_its_own():
    tables = [png(with_palette(REGIONS, TABLE)), png(with_palette(REGIONS, TABLE[::-1]))]
    assert_array_equal(list(read_labels(tables)), [REGIONS] * 2)
    own = [png(with_palette(REGIONS, COLORS)), png(with_palette(2 - REGIONS, COLORS[::-1]))]
    assert_array_equal(list(read_labels(own)), [REGIONS] * 2)
    assert_array_equal(read_labels(own[1:])[0], 2 - REGIONS)


def test_a_gif_of_grey_levels_takes_unlabeled_255(tmp_path):
    Image.fromarray(STROKES.astype(np.uint8)).save(tmp_path / "a.gif")
    assert_array_equal(read_labels([tmp_path / "a.gif"], unlabeled=255)[0], STROKES)


def coverage(labels, sigma):
    return np.dstack([ndimage.gaussian_filter((labels == k) * 1.0, sigma) for k in range(3)])


@pytest.mark.parametrize("sigma", [0.6, 1.5])
@pytest.mark.parametrize("opacities", [(1, 1, 1), (0.3, 1, 0.6)])
def test_soft_strokes_on_a_layer_keep_their_core(sigma, opacities):
    cover = coverage(STROKES, sigma)
    alpha = np.rint((cover * opacities).sum(axis=2) * 255)
    rgba = np.dstack([COLORS[cover.argmax(axis=2)], alpha.astype(np.uint8)])
    rounded = Image.fromarray(rgba).convert("RGBa").convert("RGBA")  # As a browser's canvas does.
    labels = read_labels([png(rounded)])
    assert len(labels.colors) == 3
    sure = (cover.max(axis=2) > 0.6) | (cover.max(axis=2) < 0.4)
    assert_array_equal(labels[0][sure], np.where(cover.max(axis=2) > 0.5, STROKES, -1)[sure])


@pytest.mark.parametrize("gamma", [1, 2.2])
@pytest.mark.parametrize("colors", [COLORS, np.uint8([[0] * 3, [128] * 3, [255] * 3])])
def test_blended_edges_of_a_full_mask_make_no_classes(gamma, colors):
    cover = coverage(REGIONS, 2)
    rgb = np.rint(255 * (cover @ (colors / 255) ** gamma) ** (1 / gamma)).astype(np.uint8)
    labels = read_labels([rgb])
    assert len(labels.classes) == 3
    sure = cover.max(axis=2) > 0.85
    assert_array_equal(np.searchsorted(labels.classes, labels[0])[sure], REGIONS[sure])


def test_hard_colors_stay_apart_however_near_or_thin():
    labels = REGIONS.copy()
    labels[20, 5:30] = 3
    for reds in [1, 2, 3, 4], [0, 128, 200, 255]:
        rgb = np.uint8(reds)[labels][..., None] * np.uint8([1, 0, 0])
        assert_array_equal(read_labels([rgb])[0], labels)


def test_what_cannot_be_labels_is_named(tmp_path, gravel):
    painted = np.where(STROKES[..., None] < 0, gravel[:60, :80, None], COLORS[STROKES])
    Image.fromarray(np.uint8(REGIONS)).save(tmp_path / "classes.jpg")
    for item, message in [
        (painted, r"labels\[0\].*layer of its own"),
        (tmp_path / "classes.jpg", r"classes\.jpg.*JPEG"),
        (tmp_path / "project.h5", "Export"),
        (np.zeros((3, 60, 80)), "argmax"),
        (REGIONS / 2, "whole numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_labels([item])
    with pytest.raises(ValueError, match="unlabeled must be"):
        read_labels([REGIONS], unlabeled="none")
    Image.fromarray((STROKES > 0) * np.uint8(255)).save(tmp_path / "mask.jpg")
    assert_array_equal(read_labels([tmp_path / "mask.jpg"])[0], (STROKES > 0) * 255)


def drawn(canvas, width, opacity=255):
    """Draw three strokes that cross, with the smooth edges of an editor's brush."""
    image = Image.new("RGBA", (160, 160), canvas)
    paths = [(9, 20, 80, 61, 150, 33), (30, 8, 57, 90, 41, 150), (70, 140, 100, 97, 153, 121)]
    for color, path in zip(COLORS.tolist(), paths, strict=True):
        cover = Image.new("L", (640, 640))
        ImageDraw.Draw(cover).line([4 * place for place in path], opacity, 4 * width)
        stroke = Image.new("RGBA", image.size, tuple(color))
        stroke.putalpha(cover.reduce(4))
        image.alpha_composite(stroke)
    return image


@pytest.mark.parametrize("width", [1, 3, 9])
def test_drawn_strokes_give_their_paints_or_an_error(width):
    for opacity in 255, 128:
        layer = drawn((0, 0, 0, 0), width, opacity)
        assert_array_equal(read_labels([layer]).colors, COLORS)
    if width == 1:
        with pytest.raises(ValueError, match="hard brush"):
            read_labels([drawn("white", width)], unlabeled="white")
    else:
        assert_array_equal(read_labels([drawn("white", width)], unlabeled="white").colors, COLORS)


def test_a_blend_that_fits_no_paint_does_not_settle_the_canvas():
    rgb = np.array(drawn("white", 9))[..., :3]
    rgb[20, 9] = 90, 0, 0
    assert read_labels([rgb], unlabeled=-1)[0][20, 9] == -1
    with pytest.raises(ValueError, match="unlabeled='white'"):
        read_labels([rgb])


def test_an_outline_one_pixel_wide_is_a_class():
    labels = (STROKES >= 0) * 2
    labels[ndimage.binary_dilation(labels) & (labels == 0)] = 1
    assert_array_equal(read_labels([COLORS[labels]], unlabeled=-1)[0], labels)


def blobs(seed, n_classes=3, sigma=8):
    noise = np.random.default_rng(seed).normal(size=(n_classes, 96, 128))
    return ndimage.gaussian_filter(noise, (0, sigma, sigma)).argmax(axis=0)


def resized(values, zoom, method):
    size = round(values.shape[1] * zoom), round(values.shape[0] * zoom)
    return np.asarray(Image.fromarray(values).resize(size, Image.Resampling[method]))


def jpeg(values, quality=75):
    file = io.BytesIO()
    Image.fromarray(values).save(file, "JPEG", quality=quality)
    return Image.open(file)


@pytest.mark.parametrize("method", ["BILINEAR", "BICUBIC", "LANCZOS"])
@pytest.mark.parametrize(("seed", "zoom"), list(enumerate([0.5, 0.8, 1.5, 4])))
@pytest.mark.parametrize(
    "paints", [np.uint8([0, 6, 10]), np.float32([0, 1, 2]), np.uint8([0, 100, 200]), COLORS]
)
def test_resized_labels_and_masks_have_the_classes_of_the_original(method, seed, zoom, paints):
    stored = paints[blobs(seed)]
    covers = [resized(np.float32(blobs(seed) == label), zoom, method) for label in range(3)]
    soft, hard = resized(stored, zoom, method), paints[np.argmax(covers, axis=0)]
    found, right = read_labels([soft]), read_labels([hard])
    assert_array_equal(found.classes, right.classes)
    assert_array_equal(found.colors, right.colors)
    assert np.mean(found[0] == right[0]) > 0.97
    middle = right.classes[1]
    inside = read_mask(soft, hard.shape[:2], paints[1].astype(int).tolist())
    assert_array_equal(inside, found[0] == middle)
    assert segmentation_accuracy(soft, hard) > 0.97


def test_a_blend_that_equals_a_class_does_not_outline_the_others():
    stored = np.zeros((60, 120), np.uint8)
    stored[:, 100:] = 6
    stored[np.hypot(*np.ogrid[-30:30, -40:80]) < 20] = 10
    soft = resized(stored, 2, "BILINEAR")
    assert 6 in soft[:, :180] and 6 not in read_labels([soft], unlabeled=-1)[0][:, :180]
    assert list(read_objects(soft, 0)[1]) == [6, 10]


@pytest.mark.parametrize("top", [np.uint8(255), np.uint16(65535), np.float32(1)])
def test_a_soft_mask_is_cut_halfway(top):
    cover = ndimage.gaussian_filter(blobs(0, 2) * 1.0, 2)
    soft = (cover * top + (top > 1) / 2).astype(top.dtype)
    assert np.mean(read_mask(soft, soft.shape) == (cover > 0.5)) > 0.998


def test_a_photograph_with_a_black_surround_is_a_mask_by_its_zeros(gravel):
    inside = blobs(0, 2)[:, :120] > 0
    for image in gravel, np.where(np.indices(gravel.shape)[0] < 30, np.uint8(210), gravel):
        assert_array_equal(read_mask(image.clip(1) * inside, inside.shape), inside)


@pytest.mark.parametrize("paints", [np.uint8([0, 77, 255]), COLORS])
def test_jpeg_files_agree_on_their_classes(paints):
    maps = [blobs(seed) for seed in range(3)]
    labels = read_labels([jpeg(paints[one], q) for one, q in zip(maps, (40, 75, 90), strict=True)])
    assert len(labels.classes) == 3
    assert np.mean(np.searchsorted(labels.classes, list(labels)) == maps) > 0.97
    with pytest.raises(ValueError, match="JPEG"):
        read_mask(jpeg(np.uint8(maps[0] > 0)), maps[0].shape)


def test_near_values_stay_apart_on_a_soft_canvas_of_255():
    strokes = np.full((90, 90), 255, np.uint8)
    for value in range(3):
        strokes[10 + 25 * value : 14 + 25 * value, 10:80] = value
    labels = read_labels([resized(strokes, 1.7, "BILINEAR")], unlabeled=255)
    assert list(labels.classes) == [0, 1, 2]


def test_a_class_that_resizing_has_lost_is_an_error():
    stored = np.zeros((120, 160), np.uint8)
    stored[np.hypot(*np.ogrid[-40:80, -40:120]) < 30] = 200
    stored[np.arange(10, 110), 100 + np.arange(100) // 2] = 120
    with pytest.raises(ValueError, match="nearest neighbor"):
        read_labels([resized(stored, 0.7, "BILINEAR")], unlabeled=-1)


@pytest.mark.parametrize("seed", range(4))
def test_hard_labels_never_change_however_thin_or_many(seed):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(96, 128)), 1.5)
    levels = np.digitize(field / field.std(), [-0.8, -0.3, 0.3, 0.8])
    depth = ndimage.distance_transform_cdt(blobs(seed, 2), "taxicab")
    for labels in (
        levels,
        levels * 60,
        measure.label(levels, connectivity=1),
        blobs(seed, 12, sigma=0.8),
        depth.clip(0, 2) * 100,
        depth.clip(0, 3),
        np.digitize(depth, [1, 2, 8, 9]),
    ):
        assert_array_equal(read_labels([labels], unlabeled=-1)[0], labels)


@pytest.mark.parametrize("radius", [14, 19, 24])
def test_classes_that_touch_are_a_mask_however_much_background_there_is(radius):
    rows, columns = np.ogrid[-40:40, -40:40]
    disc = np.hypot(rows, columns) < radius
    for labels in disc * (1 + (columns > 3)), disc * (1 + (np.hypot(rows, columns) < 6)):
        assert 0.7 < np.mean(labels == 0) < 0.91
        assert_array_equal(read_labels([labels])[0], labels)


def test_strokes_that_cross_are_no_mask():
    strokes = np.uint8(STROKES + 1)
    strokes[2:55, 45:49] = 2
    with pytest.raises(ValueError, match="unlabeled=0"):
        read_labels([strokes])


def export(folder, names, labels=REGIONS, encoding="utf-8"):
    """Save regions of the classes _background_, crack and pöre as labelme does."""
    folder.mkdir()
    numbers = [names.index(name) if name in names else 0 for name in ("crack", "pöre")]
    with_palette(np.array([0, *numbers])[labels], TABLE).save(folder / "label.png")
    (folder / "label_names.txt").write_text("\n".join(names) + "\n", encoding)
    return folder / "label.png"


def test_the_exports_of_labelme_go_by_name(tmp_path):
    files = [
        export(tmp_path / "a", ["_background_", "pöre", "crack"]),
        export(tmp_path / "b", ["_background_", "crack", "pöre"], encoding="utf-8-sig"),
        export(tmp_path / "c", ["_background_", "pöre"]),
    ]
    right = [REGIONS, REGIONS, REGIONS * (REGIONS == 2)]
    labels = read_labels(files)
    assert_array_equal(list(labels), right)
    assert_array_equal(list(read_labels(files[::-1])), right[::-1])
    assert labels.names == ["_background_", "crack", "pöre"]
    assert_array_equal(read_labels(files[2:], names=labels.names)[0], right[2])
    assert class_iou(files[0], files[1]) == {0: 1, 1: 1, 2: 1}
    with pytest.raises(ValueError, match=r"An array has no label_names\.txt, but .*label\.png"):
        read_labels([*files, REGIONS])


@pytest.mark.parametrize(
    "text", [b"_background_\ncrack", b"Classes\n_background_\na\nb", "a\nb\nc".encode("utf-16")]
)
def test_a_list_that_does_not_fit_its_labels_is_named(text, tmp_path):
    file = export(tmp_path / "a", ["_background_", "crack", "pöre"])
    file.with_name("label_names.txt").write_bytes(text)
    with pytest.raises(ValueError, match=r"label_names\.txt must name each number"):
        read_labels([file])


@pytest.mark.parametrize("crop", [None, 2])
def test_a_model_keeps_the_names_of_labelme(tmp_path, rng, crop):
    full = export(tmp_path / "a", ["_background_", "crack", "pöre"])
    lacking = export(tmp_path / "b", ["_background_", "pöre"])
    images = rng.normal(80 * np.array([REGIONS, REGIONS * (REGIONS == 2)]), 5)
    model = Preprocessed(PixelClassifier(unlabeled=-1), crop=crop) if crop else PixelClassifier()
    model.fit(images[:1], [full])
    assert getattr(model, "estimator_", model).class_names_ == ["_background_", "crack", "pöre"]
    assert model.score(images[1:], [lacking]) > 0.6


def test_a_prediction_is_never_taken_for_blends(rng):
    field = ndimage.gaussian_filter(rng.normal(size=(200, 200)), 2)
    labels = np.digitize(field, np.quantile(field, np.linspace(0.4, 0.6, 11))).astype(np.int32)
    assert list(area_fractions(labels)) == list(range(12))
