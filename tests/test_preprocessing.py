import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from skltexture import HaralickFeatures, VarianceLBPHistogram
from skltexture._operators.resampling import rescale
from skltexture.preprocessing import ImagePreprocessor

SCALES = st.floats(0.01, 4)


def prepare(image, **parameters):
    return ImagePreprocessor(**parameters).fit_transform([image])[0]


def plain_weights(length, new_length):
    ratio = length / new_length
    distances = np.arange(length) + 0.5 - (np.arange(new_length)[:, None] + 0.5) * ratio
    weights = np.maximum(1 - abs(distances) / max(ratio, 1), 0)
    return weights / weights.sum(axis=1, keepdims=True)


@given(st.integers(1, 40), st.integers(1, 40), SCALES | st.tuples(SCALES, SCALES))
def test_rescale_matches_the_plain_version_and_pillow(height, width, scale):
    plane = np.random.default_rng(height).random((height, width), np.float32)
    rescaled = rescale(plane, scale)
    rows, columns = map(plain_weights, plane.shape, rescaled.shape)
    np.testing.assert_allclose(rescaled, rows @ plane @ columns.T, atol=1e-6)
    by_pillow = Image.fromarray(plane).resize(rescaled.shape[::-1], Image.Resampling.BILINEAR)
    np.testing.assert_allclose(rescaled, by_pillow, atol=1e-5)


@pytest.mark.parametrize("scale", [0.5, 0.3, 0.2])
def test_detail_too_fine_for_the_result_does_not_alias(scale):
    checkerboard = np.indices((90, 120)).sum(axis=0) % 2 * 255.0
    assert abs(prepare(checkerboard, scale=scale) - 127.5).max() < 4


def test_flat_stays_exactly_flat():
    for level in range(256):
        flat = np.full((12, 12), level / 255, np.float32)
        assert (rescale(flat, 0.7) == flat[0, 0]).all()


def test_cropping_keeps_pixels_dtype_colour_and_stacks(gravel):
    color, stack = skimage.data.coffee()[:50, :60], np.stack([gravel, gravel[::-1]])
    for image, crop, expected in [
        (gravel, None, gravel),
        (gravel, 3, gravel[3:-3, 3:-3]),
        (gravel, (0, 0.25, 10, 0), gravel[:72, 10:]),
        (color, (1, 2, 3, 4), color[1:-2, 3:-4]),
        (stack, (0, 6, 0, 0), stack[:, :-6]),
    ]:
        np.testing.assert_array_equal(prepare(image, crop=crop), expected, strict=True)


def test_colour_is_rescaled_by_channel():
    color = skimage.data.coffee()[:50, :60]
    expected = np.dstack([prepare(color[..., channel], scale=0.6) for channel in range(3)])
    np.testing.assert_array_equal(prepare(color, scale=0.6), expected)


def test_missing_data_stays_missing_and_never_bleeds(gravel):
    hole = np.zeros(gravel.shape, bool)
    hole[20:40, 30:50] = True
    masked = np.ma.MaskedArray(np.where(hole, 255, gravel).astype(np.uint8), hole)
    transparent = np.dstack([masked.data] * 3 + [np.uint8(~hole)])
    whole = prepare(gravel, scale=0.5)
    for image in masked, np.where(hole, np.nan, gravel), transparent:
        small = np.atleast_3d(prepare(image, scale=0.5))[..., 0]
        assert np.isnan(small[9:21, 14:26]).all() and np.isnan(small).sum() == 12 * 12
        np.testing.assert_allclose(small[~np.isnan(small)], whole[~np.isnan(small)], atol=1e-4)
        cropped = np.ma.masked_invalid(np.ma.atleast_3d(prepare(image, crop=5))[..., 0])
        np.testing.assert_array_equal(cropped.mask, hole[5:-5, 5:-5])


def test_one_picture_is_rescaled_alike_however_it_is_stored(gravel):
    stored = [gravel, gravel * np.uint16(257), gravel / 255]
    step = ImagePreprocessor(scale=0.7).fit(stored)
    images = step.transform(stored)
    np.testing.assert_allclose(images, [images[0]] * 3, atol=1e-4)
    assert images[0].mean() == pytest.approx(gravel.mean(), abs=0.1)
    features = VarianceLBPHistogram(normalize="l1").transform(
        [prepare(image, scale=0.7) for image in stored]
    )
    assert abs(features - features[0]).sum(axis=1).max() < 0.001


@pytest.mark.parametrize("gain", [np.uint8(1), np.uint16(16), np.float32(1), 1 / 255])
def test_rescaling_changes_no_unit(gain, gravel):
    doubled = (gravel * gain).repeat(2, axis=0).repeat(2, axis=1)
    halved = prepare(doubled, scale=0.5)
    assert halved.mean() == pytest.approx(doubled.mean(), rel=1e-3)
    by_hand = rescale(doubled.astype(halved.dtype), 0.5)
    for step in (
        HaralickFeatures(data_range=255 * float(gain)),
        VarianceLBPHistogram(step=float(4 * gain)),
    ):
        np.testing.assert_array_equal(step.transform([halved]), step.transform([by_hand]))


def test_it_is_searchable(tiles):
    pipeline = make_pipeline(ImagePreprocessor(), VarianceLBPHistogram(), KNeighborsClassifier(1))
    pipeline.set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"imagepreprocessor__scale": [0.11, 1]}, cv=3).fit(*tiles)
    assert search.best_params_ == {"imagepreprocessor__scale": 1}


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"scale": 0}, "scale must be"),
        ({"scale": np.nan}, "scale must be"),
        ({"crop": (1, 2)}, "top, bottom, left, right"),
        ({"crop": -1}, "top, bottom, left, right"),
        ({"crop": 2.5}, "top, bottom, left, right"),
        ({"crop": (0, 300, 0, 0)}, "Image 0: .*leaves nothing of 300 x 300"),
        ({"scale": 64}, "past the limit"),
    ],
)
def test_bad_parameters(parameters, message):
    with pytest.raises(ValueError, match=message):
        prepare(np.zeros((300, 300)), **parameters)
