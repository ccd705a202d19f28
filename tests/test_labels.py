import io

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw
from scipy import ndimage

from skltexture._input.labels import as_labels, read_labels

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
