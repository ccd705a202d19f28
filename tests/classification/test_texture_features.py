import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage, special
from sklearn.exceptions import NotFittedError

from skltexture import TextureFeatures
from skltexture.descriptors.texture import _color, _jet
from tests.plain import jet as plain

COLOR = ["hue", "color"]


def describe(image, **parameters):
    return TextureFeatures(**parameters).transform([image])[0]


def gap(first, second, **parameters):
    return np.linalg.norm(describe(first, **parameters) - describe(second, **parameters))


@pytest.fixture
def coffee():
    return skimage.data.coffee()[100:197, 200:329]


@pytest.mark.parametrize("shape", [(37, 53), (70, 2100)], ids=["one strip", "three strips"])
@pytest.mark.parametrize("share", [1, 0.7])
def test_sums_match_the_plain_version(rng, shape, share):
    plane = ndimage.gaussian_filter(rng.normal(0, 3, shape), (1, 2)).astype(np.float32)
    counted = rng.random(shape) < share
    sums = _jet.jet_sums(plane, None if share == 1 else counted)

    assert sums.counts.sum() == counted.sum()
    assert abs(sums.counts - plain.shape_counts(plane, counted)).sum() < 0.004 * counted.sum()
    channels = plain.channels(plane, counted)
    expected = np.vstack([np.tril(channels @ channels.T), channels.sum(axis=1)])
    close = {"rtol": 1e-3, "atol": 1e-4 * counted.sum()}
    np.testing.assert_allclose(sums.products, expected, **close)
    for kind, field in enumerate(plain.directions(plane, counted)):
        totals = [plain.turned(field, order).sum() for order in range(5)]
        np.testing.assert_allclose(sums.harmonics[kind] @ [1, 1j], totals, **close)
        lengths = [
            [plain.cell_lengths(plain.turned(field, order), side) for side in _jet.CELLS]
            for order in (1, 2)
        ]
        np.testing.assert_allclose(sums.coherence[kind], lengths, **close)


def test_the_histogram_of_chroma_matches_numpy(rng):
    pixels = rng.normal(0.1, 0.8, (3, 500)).astype(np.float32)
    histogram = np.zeros((10, 10))
    _color._count_chroma(pixels[0], pixels[1], histogram)
    positions = (4 + 3.5 * pixels[:2] / np.sqrt(np.hypot(*pixels[:2]) + 0.02)).clip(0, 8)
    down, across = (1 - abs(positions[..., None] - np.arange(10))).clip(0)
    np.testing.assert_allclose(histogram, down.T @ across, atol=1e-4)


STORED = {
    "uint16": lambda image: image.astype(np.uint16) * 257,
    "float32": lambda image: (image / 255).astype(np.float32),
    "float64": lambda image: image / 255,
    "tiny": lambda image: image * 1e-60,
    "huge": lambda image: image * np.float32(1e25),
    "big-endian": lambda image: image.astype(">i4"),
    "fortran": np.asfortranarray,
    "opaque": lambda image: np.dstack([image, np.full(image.shape[:2], 255, np.uint8)]),
}


@pytest.mark.parametrize("store", STORED.values(), ids=STORED)
def test_storage_and_exposure_change_nothing(gravel, coffee, store):
    x = np.arange(64, dtype=np.uint8)
    ramp, stripes = x[:, None] + 2 * x, np.tile(x // 3 % 2 * 100 + 20, (40, 1))
    clipped = gravel.clip(0, 110)
    for image in gravel, coffee, ramp, stripes, clipped:
        assert gap(image, store(image)) < 0.02  # Two photographs of one texture are 0.5 apart.


def test_grey_as_rgb_is_grey(gravel):
    np.testing.assert_array_equal(describe(np.dstack([gravel] * 3)), describe(gravel))
    assert not describe(gravel, parts=COLOR).any()


def test_color_tells_apart_what_grey_cannot(gravel):
    red, blue = (gravel[..., None] * np.array(tint) for tint in ([1, 0.7, 0.6], [0.6, 0.7, 1]))
    assert gap(red, blue, parts=["contrast", "shape", "correlation", "orientation"]) < 0.02
    assert gap(red, blue, parts=COLOR) > 1
    assert gap(gravel[..., None] * np.array([1, 1, 1.0001]), gravel, parts=COLOR) < 0.1


def test_rotation_matters_less_than_texture():
    brick, grass = skimage.data.brick(), skimage.data.grass()
    middle = slice(127, 384), slice(127, 384)
    apart = gap(brick[middle], grass[middle])
    assert gap(brick[middle], np.rot90(brick[middle])) < 0.03 * apart
    assert gap(brick[middle], ndimage.rotate(brick, 40, reshape=False)[middle]) < 0.2 * apart


def test_a_faint_texture_on_a_high_offset_keeps_its_shape(gravel):
    faint, fainter = gravel + 1e6, gravel + 1e12
    assert gap(faint, fainter, parts=["shape", "correlation", "orientation"]) < 0.05


def test_flat_images_are_all_alike():
    rows = TextureFeatures().transform([np.full((20, 30), k / 255) for k in (-5, 0, 1, 77, 255)])
    assert np.isfinite(rows).all()
    assert (rows == rows[0]).all()


@given(
    arrays(
        np.float32,
        st.tuples(st.integers(16, 40), st.integers(16, 40), st.sampled_from([1, 3])),
        elements=st.floats(-(2.0**90), 2.0**90, width=32),
    )
)
def test_any_image_gives_bounded_features(image):
    assert abs(describe(image, n_octaves=7)).max() < 10


@pytest.mark.parametrize("shape", [(16, 16), (40, 64), (16, 2000), (2000, 17)])
def test_names_fit_every_shape(rng, shape):
    features = TextureFeatures().fit([rng.random(shape)])
    names = features.get_feature_names_out()
    assert len(set(names)) == len(names) == features.transform([rng.random(shape)]).shape[1]


def test_names_say_what_the_columns_hold():
    stripes = np.tile(100 + 50 * np.sin(np.arange(96) / 2), (96, 1))
    features = TextureFeatures().set_output(transform="pandas")
    row = features.fit_transform([stripes]).iloc[0]
    assert row["orientation_plane0_octave0_edges_harmonic1_cell32"] == pytest.approx(0.6, abs=0.01)
    row = features.fit_transform([stripes[..., None] * [1, 0.5, 0.75]]).iloc[0]
    assert row["color_red"] > 0.5 > abs(row["color_yellow"])


def test_periodicity_of_a_wave_and_of_noise(rng):
    features = TextureFeatures(1, parts=["periodicity"]).set_output(transform="pandas")
    wave = np.tile(100 + np.sin(2 * np.pi * np.arange(200) / 4), (200, 1))
    table = features.fit_transform([wave, rng.normal(100, 1, wave.shape)]) / 0.55
    table.columns = table.columns.str.removeprefix("periodicity_plane0_octave0_")
    assert table["lowest_lag2"][0] == pytest.approx(-1, abs=0.01)
    assert table["mean_lag4"][0] == pytest.approx(special.j0(2 * np.pi), abs=0.01)
    # Noise has Rayleigh amplitudes, whose root mean square is 2 / sqrt(pi) times their mean.
    peaks = np.exp(table["peaks_period4"] / 0.7) - 0.05
    assert peaks[1] == pytest.approx(np.log(2 / np.sqrt(np.pi)), abs=0.02)
    assert peaks[0] > 10 * peaks[1]


def test_a_stack_is_described_plane_by_plane(gravel):
    planes = np.array([gravel, gravel[::-1] // 2 + 100])
    expected = np.concatenate([describe(plane, parts=["shape"]) for plane in planes])
    np.testing.assert_array_equal(describe(planes, parts=["shape"]), expected)


def test_a_rectangular_mask_is_a_crop(coffee):
    mask = np.ones(coffee.shape, bool)
    mask[10:80, 31:100] = False
    assert gap(np.ma.MaskedArray(coffee, mask), coffee[10:80, 31:100]) < 1e-5


def test_what_lies_under_a_mask_is_ignored(coffee, rng):
    rows, columns = np.indices(coffee.shape[:2])
    outside = np.hypot(rows - 48, columns - 60) > 45
    alpha = np.where(outside, 0, 255).astype(np.uint8)
    scribbled = np.where(outside[..., None], rng.integers(256, size=coffee.shape), coffee)
    with_nan = np.where(outside[..., None], np.nan, coffee).astype(np.float32)
    assert gap(np.dstack([scribbled.astype(np.uint8), alpha]), with_nan) < 1e-5


def test_holes_matter_less_than_texture(rng):
    gravel, grass = skimage.data.gravel()[:200, :200], skimage.data.grass()[:200, :200]
    disc = np.hypot(*(np.indices(gravel.shape) - 100)) < 50
    for holes in disc, rng.random(gravel.shape) < 0.01:
        assert gap(np.where(holes, np.nan, gravel), gravel) < 0.4 * gap(gravel, grass)


def test_nothing_left_to_count(gravel):
    image = gravel.astype(float)
    image[::2] = np.nan
    with pytest.raises(ValueError, match="Image 1: Nothing is left to count"):
        TextureFeatures().transform([gravel, image])


@pytest.mark.parametrize(("side", "n_octaves"), [(16, 2), (128, 3), (200, 4), (500, 5)])
def test_auto_follows_the_training_images(gravel, side, n_octaves):
    features = TextureFeatures("auto")
    with pytest.raises(NotFittedError):
        features.transform([gravel])
    features.fit([np.zeros((side, side))])
    np.testing.assert_array_equal(
        features.transform([gravel])[0], describe(gravel, n_octaves=n_octaves)
    )


@pytest.mark.parametrize(
    "parameters", [{"n_octaves": 0}, {"n_octaves": "all"}, {"parts": []}, {"parts": ["colour"]}]
)
def test_bad_parameters(gravel, parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        TextureFeatures(**parameters).fit([gravel])


def test_too_small(gravel):
    with pytest.raises(ValueError, match="16 x 16"):
        describe(gravel[:15])
