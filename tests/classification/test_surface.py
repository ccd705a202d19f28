import io
import tracemalloc

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from skltexture._input.images import as_picture
from skltexture._prepare.levels import quantiles
from skltexture._prepare.preparation import Preparation
from skltexture._prepare.surface import KINDS
from skltexture.classification import surface_mask

GRAVEL = skimage.data.gravel()[:160, :180] // 2 + 50
ROWS, COLUMNS = np.indices(GRAVEL.shape)
RADIUS = np.hypot(ROWS - 80, COLUMNS - 90)
EDGE = np.minimum(np.minimum(ROWS, 159 - ROWS), np.minimum(COLUMNS, 179 - COLUMNS))


def where(index):
    mask = np.zeros(GRAVEL.shape, bool)
    mask[index] = True
    return mask


def letters(corner, text):
    sheet = Image.new("L", GRAVEL.shape[::-1])
    ImageDraw.Draw(sheet).text(corner, text, fill=255, font=ImageFont.load_default(16))
    return np.asarray(sheet) > 127


def jpeg(image):
    file = io.BytesIO()
    Image.fromarray(image.astype(np.uint8)).save(file, "JPEG", quality=85)
    return np.asarray(Image.open(file))


TURNED = np.asarray(Image.new("L", GRAVEL.shape[::-1], 1).rotate(20)) == 0
# Each flaw's kind, its pixels and their value.
FLAWS = {
    "thin border": ("frames", EDGE < 1, 0),
    "white frame": ("frames", EDGE < 7, 255),
    "grey frame": ("frames", EDGE < 4, 120),
    "letterbox": ("frames", abs(ROWS - 80) > 40, 16),
    "data bar": ("frames", ROWS >= 135, np.where(letters((5, 139), "15 kV x500 10 um"), 255, 0)),
    "turned": ("frames", TURNED, 0),
    "round view": ("frames", RADIUS > 75, 0),
    "dead column": ("lines", COLUMNS == 70, 0),
    "stuck rows": ("lines", abs(ROWS - 30) < 2, 110),
    "cold pixel": ("pixels", where((50, 60)), -1000),
    "hot pixels": ("pixels", where(([0, 9, 90], [0, 70, 179])), 65535),
    "no-data code": ("pixels", np.hypot(ROWS - 30, COLUMNS - 30) < 9, -9999),
    "scale bar": ("marks", where(np.s_[140:144, 110:160]), 255),
    "grey box": ("marks", where(np.s_[20:50, 30:90]), 120),
    "caption": ("marks", letters((8, 8), "Sample 12"), 255),
    "black caption": ("marks", letters((8, 8), "Sample 12"), 0),
    "glare": ("glare", RADIUS < 18, 255),
}


def assert_found(mask, flaw):
    assert not mask[flaw].any()
    assert mask[~ndimage.maximum_filter(flaw, 17)].all()


@pytest.mark.parametrize(("kind", "flaw", "value"), FLAWS.values(), ids=FLAWS)
def test_flaws_are_left_out_of_grey_color_and_bands_in_any_units(kind, flaw, value):
    image = np.where(flaw, value, GRAVEL.astype(np.float32))
    other = np.where(flaw, value, GRAVEL[::-1].astype(np.float32))
    original = image.copy()
    for version in image, image / 255, np.dstack([image, image, other]), np.array([image, other]):
        assert_found(surface_mask(version), flaw)
    assert_found(surface_mask(image.T, leave_out=[kind]), flaw.T)
    assert surface_mask(image, leave_out=[]).all()
    np.testing.assert_array_equal(image, original)


@pytest.mark.parametrize("name", ["thin border", "white frame", "data bar", "turned", "scale bar"])
def test_flaws_are_found_after_jpeg(name):
    _, flaw, value = FLAWS[name]
    assert_found(surface_mask(jpeg(np.where(flaw, value, GRAVEL))), flaw)


def test_flaws_are_found_together_and_beside_missing_data():
    image, flaws = GRAVEL.astype(np.float32), np.zeros(GRAVEL.shape, bool)
    for name in "caption", "scale bar", "cold pixel", "dead column", "thin border":
        _, flaw, value = FLAWS[name]
        image[flaw] = value
        flaws |= flaw
    assert_found(surface_mask(np.pad(image, 5, constant_values=np.nan))[5:-5, 5:-5], flaws)


def test_colored_ink_is_found_where_it_is_no_brighter_than_the_surface():
    stamp = letters((60, 135), "'21 03 04")
    image = np.where(stamp[..., None], [255, 80, 0], GRAVEL[..., None])
    assert_found(surface_mask(image), stamp)
    assert not surface_mask(jpeg(image))[stamp].any()
    assert surface_mask(np.where((RADIUS < 15)[..., None], [200, 80, 0], GRAVEL[..., None])).all()


def test_the_length_goes_with_its_scale_bar_on_a_surface_that_has_white_too():
    label = letters((115, 122), "5 um") | FLAWS["scale bar"][1]
    assert not surface_mask(np.where(label, 255, pores(255, 2, 40)))[label].any()


def test_a_wild_pixel_in_one_band_is_left_out_of_all():
    bands = np.array([GRAVEL, GRAVEL[::-1] * 100.0, GRAVEL[:, ::-1]])
    bands[2, 5, 7] = 4000
    holes = np.argwhere(np.isnan(Preparation(KINDS).apply(as_picture(bands)).planes))
    assert holes.tolist() == [[band, 5, 7] for band in range(3)]


def pores(value, radius, count):
    centers = np.random.default_rng(count).integers(160, size=(count, 2, 1, 1))
    distances = np.hypot(ROWS - centers[:, 0], COLUMNS - centers[:, 1]).min(axis=0)
    return np.where(distances < radius, value, GRAVEL)


CLEAN = {
    **{name: getattr(skimage.data, name)() for name in ("brick", "grass", "gravel")},
    "stained tissue": skimage.data.immunohistochemistry(),
    "small pores": pores(0, 3, 60),
    "large pores": pores(0, 12, 3),
    "grey pores": pores(110, 8, 12),
    "white pores": pores(255, 7, 15),
    "clipped": np.clip(3.0 * GRAVEL - 250, 0, 130),
    "scratch": np.where(COLUMNS == 50 + ROWS // 70, GRAVEL // 16 + 60, GRAVEL // 16 + 120),
    "flat": np.full((40, 40), 7),
    "ramp": ROWS,
    "stripes": ROWS // 8 % 2,
    "noisy stripes": ROWS // 8 % 2 * 100 + np.random.default_rng(0).normal(0, 3, ROWS.shape),
    "checks": (ROWS // 10 + COLUMNS // 10) % 2,
    "smooth phase": np.where(COLUMNS < 70, 115, GRAVEL),
    "sparse spots": ndimage.gaussian_filter(1e5 * (pores(0, 1, 20) == 0), 1.5) + GRAVEL / 20,
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("image", CLEAN.values(), ids=CLEAN)
def test_clean_images_and_real_flat_regions_are_left_alone(image):
    picture = as_picture(image)
    assert Preparation(KINDS).apply(picture) is picture


@pytest.mark.filterwarnings("error")
def test_any_shape_and_any_holes_leave_some_surface(rng):
    for _ in range(300):
        image = rng.integers(rng.choice([2, 5, 256]), size=rng.choice([1, 16, 17, 30, 300], 2))
        image = image.astype(np.float32)
        for _ in range(rng.integers(5)):
            rows, columns = (np.sort(rng.integers(-9, side + 9, size=2)) for side in image.shape)
            window = slice(*rows.clip(0)), slice(*columns.clip(0))
            image[window] = rng.choice([0, 255, -1e4, np.nan])
        if not np.isnan(image).all():
            mask = surface_mask(image)
            assert mask.any()
            assert not mask[np.isnan(image)].any()


def test_a_large_clean_image_is_not_copied():
    picture = as_picture(np.tile(GRAVEL, (12, 12)))
    Preparation(KINDS).apply(as_picture(GRAVEL))  # Compiles.
    tracemalloc.start()
    Preparation(KINDS).apply(picture)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < picture.planes.nbytes / 2


def test_quantiles_are_numpys(rng):
    values = np.where(rng.random((5, 41)) < 0.3, np.nan, rng.random((5, 41)))
    expected = np.nanquantile(values, [0, 0.31, 1], axis=1, method="nearest")
    np.testing.assert_array_equal(quantiles(values, [0, 0.31, 1]), expected)


@pytest.mark.parametrize("leave_out", ["frames", ["borders"], None])
def test_bad_kinds_are_named(leave_out):
    with pytest.raises(ValueError, match=rf"leave_out.*{KINDS[0]}"):
        surface_mask(GRAVEL, leave_out=leave_out)
