import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal

from skltexture import BEMDDecomposer, BIMFSelector, bemd
from tests.plain import decomposition as plain

ENVELOPES = ["cubic", "linear", "filter"]


def correlation(first, second, margin):
    inside = np.s_[margin:-margin, margin:-margin]
    return np.corrcoef(first[inside].ravel(), second[inside].ravel())[0, 1]


@given(
    arrays(
        np.float64,
        array_shapes(min_dims=2, max_dims=2, min_side=5, max_side=24),
        elements=st.sampled_from([0, 1, 2, -7.5, 1e-300, 1e20, np.nan]),
    ),
    st.sampled_from(ENVELOPES),
    st.sampled_from(["hessian", "directional", None]),
    st.integers(1, 3),
)
def test_planes_always_sum_to_the_image(image, envelope, saddles, radius):
    image[0, 0] = 1
    planes = bemd(image, 3, envelope=envelope, saddles=saddles, extrema_radius=radius, max_sifts=2)
    assert_array_equal(np.isfinite(planes), [np.isfinite(image)] * 4)
    assert_allclose(planes.sum(axis=0), image, atol=1e-12 * np.nanmax(abs(image)))


@pytest.mark.parametrize("name", ["brick", "grass", "gravel", "camera"])
@pytest.mark.parametrize("saddles", ["hessian", None])
def test_first_mode_follows_clough_tocher(name, saddles):
    image = getattr(skimage.data, name)()[300:400, 200:300]
    expected = plain.scipy_bemd(image, 1, saddles=saddles)[0]
    assert correlation(bemd(image, saddles=saddles)[0], expected, 10) > 0.93


@pytest.mark.parametrize("envelope", ENVELOPES)
@pytest.mark.parametrize("stripes", [None, "upright", "level"])
def test_separates_two_waves(stripes, envelope):
    y, x = np.indices((200, 200)) * 2 * np.pi
    along = {None: [x, y], "upright": [x], "level": [y]}[stripes]
    waves = [np.sin(np.array(along) / period).prod(axis=0) for period in (6, 40)]
    planes = bemd(sum(waves), saddles=None, envelope=envelope)
    assert correlation(planes[0], waves[0], 20) > 0.95
    assert correlation(planes[1], waves[1], 20) > 0.95


@pytest.mark.parametrize("envelope", ENVELOPES)
def test_flat_images_and_ramps_are_all_residue(gravel, envelope):
    rows, columns = np.indices(gravel.shape)
    images = [np.full(gravel.shape, 0.3), 0.1 * rows + 0.7 * columns, columns // 5, gravel]
    planes = BEMDDecomposer(3, envelope=envelope).fit_transform(images)
    assert planes.shape == (4, 4, *gravel.shape)
    assert not planes[:3, :3].any()
    assert_array_equal(planes[:3, 3], images[:3])
    assert planes[3].std(axis=(1, 2)).min() > 1


def test_clipped_and_enlarged_images_decompose(gravel):
    for image in gravel.clip(110, 130), np.kron(gravel[:30, :30], np.ones((3, 3))), gravel > 128:
        assert bemd(image)[0].std() > 0.2 * image.std()


@pytest.mark.parametrize("centers", [[(1, 1), (1, 70), (78, 3)], [(30, 30), (32, 50), (55, 41)]])
def test_few_extrema_cause_no_overshoot(centers):
    image = np.zeros((80, 80))
    for size, (row, column) in enumerate(centers, start=1):
        image[row, column], image[row, column + 2] = size, -2 * size
    assert abs(bemd(image)).max() <= np.ptp(image)


@pytest.mark.parametrize("envelope", ENVELOPES)
def test_scales_with_the_image_and_leaves_it_alone(gravel, envelope):
    image = gravel.astype(float)
    assert_allclose(
        bemd(image * 1e-6, envelope=envelope), 1e-6 * bemd(image, envelope=envelope), atol=1e-13
    )
    assert_array_equal(image, gravel)


@pytest.mark.parametrize("dtype", [bool, "u1", ">u2", "i4", "f2", "f4", ">f8"])
def test_modes_keep_the_precision(gravel, dtype):
    assert bemd(gravel.astype(dtype)).dtype == np.result_type(dtype, np.float32)


def test_sifting_stops_at_the_tolerance(gravel):
    assert_array_equal(bemd(gravel, 1, max_sifts=9, tol=1e9), bemd(gravel, 1))
    counts = [bemd(gravel, 1, saddles=None, max_sifts=count, tol=0) for count in (4, 5)]
    assert not np.array_equal(*counts)
    assert_array_equal(bemd(gravel, 1, saddles=None, max_sifts=500), counts[1])


@pytest.mark.parametrize("envelope", ENVELOPES)
def test_goes_on_until_nothing_is_left(gravel, envelope):
    planes = bemd(gravel, None, envelope=envelope)
    assert 3 < len(planes) < 40
    assert planes[:-1].any(axis=(1, 2)).all()
    assert not bemd(gravel, len(planes), envelope=envelope)[-2].any()


def test_inverse_transform_sums(gravel):
    decomposer, images = BEMDDecomposer(), [gravel, gravel[:50]]
    restored = decomposer.inverse_transform(decomposer.fit_transform(images))
    for result, image in zip(restored, images, strict=True):
        assert_allclose(result, image, atol=1e-3)


@pytest.mark.parametrize("n_modes", [2, None])
def test_each_band_is_decomposed_on_its_own(gravel, n_modes):
    bands = np.array([gravel, gravel[::-1] // 3, np.zeros_like(gravel)])
    planes = bemd(bands, n_modes)
    for band, result in zip(bands, planes, strict=True):
        assert_array_equal(result, bemd(band, planes.shape[1] - 1))
    decomposer = BEMDDecomposer(planes.shape[1] - 1)
    assert_array_equal(decomposer.fit_transform([bands]), [planes])
    assert_allclose(decomposer.inverse_transform([planes]), [bands], atol=1e-3)
    assert_array_equal(BIMFSelector(["image"]).fit_transform([planes])[0, :, 0], bands)


@pytest.mark.parametrize("n_modes", [1, 2, 6])
def test_the_image_is_selected_exactly(gravel, n_modes):
    dark = np.maximum(gravel, 90) - 90  # The residue is far larger than these zeros and ones.
    for image in dark, dark * np.uint16(257), dark / 255, np.float32(dark / 255), -np.int32(dark):
        selector = BIMFSelector([0, "image"]).fit([planes := bemd(image, n_modes)])
        assert_array_equal(selector.transform([planes])[0], [planes[0], image])
    assert selector.get_feature_names_out()[1] == "image"


@pytest.mark.parametrize("envelope", ENVELOPES)
def test_a_hot_pixel_stays_in_the_residue(gravel, envelope):
    image = gravel * np.uint16(2) + 100
    image[40, 50] = np.median(image[39:42, 49:52])
    hot = image.copy()
    hot[40, 50] = 65535
    clean, planes = bemd(image, envelope=envelope), bemd(hot, envelope=envelope)
    assert np.mean(planes[:2] == clean[:2]) > 0.98
    assert abs(planes[:2]).max() < 512
    assert_array_equal(BIMFSelector(["image"]).transform([planes])[0, 0], hot)


def test_a_glint_stays_in_the_finest_mode(gravel):
    image = gravel // 2
    image[40, 50] = 220
    assert bemd(image)[0, 40, 50] > 50


def test_the_image_keeps_its_holes_and_fractions(rng):
    image = np.float32(rng.normal(size=(40, 50)) * 30)
    image[:9, :7] = np.nan
    assert_allclose(BIMFSelector(["image"]).transform([bemd(image)])[0, 0], image, atol=3e-5)


def test_selector_picks_in_order(gravel):
    planes = bemd(gravel, 3)
    selector = BIMFSelector([2, 0, -1]).fit([planes])
    assert_array_equal(selector.transform([planes])[0], planes[[2, 0, 3]])
    assert list(selector.get_feature_names_out(list("abcr"))) == list("car")


@pytest.mark.parametrize("method", ["fit", "transform"])
def test_the_residue_is_no_mode(gravel, method):
    with pytest.raises(ValueError, match="n_modes=3"):
        getattr(BIMFSelector([0, 2]), method)([bemd(gravel)])
