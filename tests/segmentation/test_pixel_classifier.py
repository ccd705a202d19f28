import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.multiclass import OutputCodeClassifier
from sklearn.pipeline import make_pipeline

from skltexture import (
    BEMDDecomposer,
    CLBPHistogram,
    LocalFeatures,
    PixelClassifier,
    PixelFeatures,
    area_fractions,
    cross_val_iou,
    mean_iou,
)
from skltexture._input.images import as_picture
from skltexture.datasets import make_mosaic
from skltexture.segmentation.pixels import _learning, _tiles

HALVES = np.indices((128, 128))[1] // 64
STROKES = np.full(HALVES.shape, -1)
STROKES[30:100, [30, 31, 96, 97]] = [0, 0, 1, 1]


def micrograph(seed, shape=(192, 192)):
    """Three phases of different brightness and noise, from a few pixels wide up."""
    random = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(random.normal(size=shape), 6)
    truth = np.digitize(field / field.std(), [-0.7, 0.6])
    levels = ndimage.gaussian_filter(np.array([60.0, 110, 160])[truth], 0.7)
    return random.normal(levels, 5 + 3 * truth).round().astype(np.uint8), truth


def scribble(truth):
    scribbles = np.full(truth.shape, -1)
    scribbles[10::40] = truth[10::40]
    return scribbles


def accuracy(classifier, image, truth):
    return np.mean(classifier.predict([image])[0] == truth)


IMAGES, TRUTHS = map(list, zip(*map(micrograph, range(4)), strict=True))
SCRIBBLES = [scribble(truth) for truth in TRUTHS]
IMAGE, TRUTH = IMAGES[3], TRUTHS[3]


@pytest.fixture(scope="module", params=["scribbles", "masks"])
def fitted(request):
    labels = SCRIBBLES if request.param == "scribbles" else TRUTHS
    return PixelClassifier().fit(IMAGES[:2], labels[:2])


def test_labels_another_image(fitted):
    labels = fitted.predict([IMAGE])
    assert labels.dtype == np.int32
    assert fitted.score([IMAGE], [TRUTH]) == mean_iou([TRUTH], labels) > 0.92
    assert area_fractions(labels[0]) == pytest.approx(area_fractions(TRUTH), abs=0.02)
    shares = fitted.predict_proba([IMAGE])[0]
    assert shares.min() >= 0
    assert_allclose(shares.sum(axis=2), 1, atol=1e-5)
    assert_array_equal(shares.argmax(axis=2), labels[0])


def with_hot_pixels(image):
    image = image.astype(np.uint16) * 16
    image[::50, ::50] = 65535
    return image


@pytest.mark.parametrize(
    "alter",
    [
        lambda image: (0.7 * image).astype(np.uint8),
        lambda image: image.astype(np.uint16) * 16,
        lambda image: image * 1e-6,
        lambda image: image - 1000.0,
        lambda image: np.dstack([image] * 3),
        with_hot_pixels,
    ],
)
def test_exposure_and_units_do_not_matter(fitted, alter):
    assert fitted.score([alter(IMAGE)], [TRUTH]) > fitted.score([IMAGE], [TRUTH]) - 0.03


def test_uneven_light_is_evened_out():
    truth = (np.hypot(*np.indices((256, 256)) % 64 - 32) < 16).astype(int)
    first, second = np.random.default_rng(0).normal(150 + 15 * truth, 4, (2, *truth.shape))
    classifier = PixelClassifier().fit([first], [scribble(truth)])
    assert accuracy(classifier, second * np.linspace(0.7, 1.3, 256), truth) > 0.97


def test_crops_agree_with_the_whole(fitted):
    assert accuracy(fitted, IMAGE[96:, 96:], fitted.predict([IMAGE])[0, 96:, 96:]) > 0.97
    for phase, level in enumerate([60, 110, 160]):
        for side in 24, 192:
            crop = np.random.default_rng(0).normal(level, 5 + 3 * phase, (side, side))
            assert accuracy(fitted, crop, phase) > 0.99


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("side", [40, 192])
def test_a_dark_phase_is_not_taken_for_fewer_bits(dtype, side):
    random = np.random.default_rng(0)
    image = random.normal(np.array([12, 120, 200])[TRUTH], 2 + 4 * TRUTH).round().clip(0, 255)
    classifier = PixelClassifier().fit([image.astype(np.uint8)], [scribble(TRUTH)])
    assert accuracy(classifier, random.normal(12, 2, (side, side)).round().astype(dtype), 0) == 1
    classifier.fit([image.astype(np.uint16) * 257], [scribble(TRUTH)])
    assert accuracy(classifier, image.astype(np.uint16) * 16, TRUTH) > 0.97


def test_missing_data_and_data_bars_get_no_class(fitted):
    hidden = np.hypot(*np.indices(IMAGE.shape) - 96) > 80
    masked = np.ma.masked_array(IMAGE, hidden)
    barred = np.vstack([IMAGE, np.zeros((30, 192), np.uint8)])
    inside, above = fitted.predict([masked, barred])
    assert_array_equal(inside < 0, hidden)
    assert_array_equal(np.isnan(fitted.predict_proba([masked])[0]).all(axis=2), hidden)
    assert np.mean((inside == TRUTH)[~hidden]) > 0.95
    assert (above[192:] == -1).all()
    assert np.mean(above[:192] == TRUTH) > 0.95


def test_a_labelled_band_is_no_frame():
    image = np.vstack([IMAGE, np.zeros((30, 192), np.uint8)])
    truth = np.vstack([TRUTH, np.full((30, 192), 3)])
    assert accuracy(PixelClassifier().fit([image], [truth]), image, truth) > 0.95


def test_tiles_leave_no_seams(fitted, monkeypatch):
    image, _ = micrograph(5, (40, 1300))
    whole = fitted.predict_proba([image])
    monkeypatch.setattr(_tiles, "_TILE_SIDE", 300)
    tiled = fitted.predict_proba([image])
    assert len(list(_tiles.described_tiles(fitted.features_, as_picture(image), None))) > 1
    assert_allclose(tiled, whole, atol=0.02)


def test_learns_from_tiles_and_from_some_of_their_coarse_copies(monkeypatch):
    monkeypatch.setattr(_tiles, "_TILE_SIDE", 300)
    monkeypatch.setattr(_learning, "_COARSE_PIXELS", 1)
    image, truth = micrograph(5, (60, 1000))
    labels = [scribble(truth), np.full(TRUTH.shape, -1), SCRIBBLES[0]]
    assert PixelClassifier().fit([image, IMAGE, IMAGES[0]], labels).score([IMAGE], [TRUTH]) > 0.9


def test_any_shape_and_a_flat_image(fitted):
    images = [IMAGE[:8, :8], IMAGE[:9], IMAGE.T[::-1], np.zeros((40, 40))]
    assert [one.shape for one in fitted.predict(images)] == [one.shape for one in images]
    assert np.isfinite(fitted.predict_proba(images[-1:])).all()
    with pytest.raises(ValueError, match=r"Image 0.*too small"):
        fitted.predict([IMAGE[:7]])


def test_pickles_threads_and_the_cache_change_nothing(fitted, tmp_path, monkeypatch):
    expected = fitted.predict(IMAGES[2:])
    assert b"skltexture.segmentation" not in pickle.dumps(fitted)
    copy = pickle.loads(pickle.dumps(fitted)).set_params(n_jobs=2, memory=tmp_path)
    assert_array_equal(copy.predict(IMAGES[2:]), expected)
    assert copy.predict_proba(IMAGES[3:]).ndim == 4
    monkeypatch.setattr(PixelFeatures, "_maps", None)
    assert_array_equal(copy.predict(IMAGES[2:]), expected)


def test_fits_are_reproducible():
    first, second = (PixelClassifier(n_jobs=n).fit(IMAGES[:2], SCRIBBLES[:2]) for n in (1, 2))
    assert_allclose(first.predict_proba([IMAGE]), second.predict_proba([IMAGE]), atol=1e-3)


@pytest.mark.parametrize(
    "colors", [[[90], [150]], [[150, 100, 100], [100, 125, 100]]], ids=["grey", "hue"]
)
@pytest.mark.parametrize("noise", [0, 12])
def test_stripes_eight_pixels_wide(colors, noise):
    truth = np.indices((128, 128))[1] // 8 % 2
    image = np.random.default_rng(0).normal(np.squeeze(np.array(colors)[truth]), noise)
    scribbles = np.full(truth.shape, -1)
    scribbles[40:80, [51, 52, 59, 60]] = [0, 0, 1, 1]
    assert accuracy(PixelClassifier().fit([image], [scribbles]), image, truth) > 0.98


@pytest.mark.parametrize("classes", [[0, 1, 2, 3], [7, 3, 3, 7]])
def test_a_cross_in_each_region_of_a_mosaic(classes):
    image, regions = make_mosaic(4, shape=(384, 384), random_state=1)
    scribbles = np.full(regions.shape, -1)
    for region, label in enumerate(classes):
        depth = ndimage.distance_transform_edt(np.pad(regions == region, 1))[1:-1, 1:-1]
        y, x = np.unravel_index(depth.argmax(), depth.shape)
        scribbles[y - 1 : y + 2, x - 25 : x + 25] = scribbles[y - 25 : y + 25, x - 1 : x + 2] = (
            label
        )
    classifier = PixelClassifier().fit([image], [scribbles])
    assert accuracy(classifier, image, np.take(classes, regions)) > 0.975


def test_direction_counts_only_where_it_tells_the_classes_apart(fitted):
    assert fitted.score([IMAGE.T], [TRUTH.T]) == pytest.approx(fitted.score([IMAGE], [TRUTH]), 0.01)
    noise = np.random.default_rng(0).normal(size=(2, *HALVES.shape))
    down, across = (ndimage.gaussian_filter(noise, sigma) for sigma in [(0, 3, 0.7), (0, 0.7, 3)])
    first, second = np.where(HALVES, down, across)
    assert accuracy(PixelClassifier().fit([first], [HALVES]), second, HALVES) > 0.93


@pytest.mark.parametrize("n_bands", [2, 14])
@pytest.mark.parametrize("difference", ["mean", "texture", "correlation"])
def test_classes_that_differ_in_one_band_or_pair(n_bands, difference):
    stacks = np.random.default_rng(0).normal(size=(2, n_bands, *HALVES.shape))
    changed = {
        "mean": stacks[:, 1] + 1,
        "texture": 3.5 * ndimage.gaussian_filter(stacks[:, 1], (0, 1, 1)),
        "correlation": 0.6 * stacks[:, 1] + 0.8 * stacks[:, 0],
    }
    stacks[:, 1] = np.where(HALVES, changed[difference], stacks[:, 1])
    assert accuracy(PixelClassifier().fit(stacks[:1], [STROKES]), stacks[1], HALVES) > 0.95


def test_training_images_of_one_class_each_keep_their_brightness():
    dark, bright, mixed = np.random.default_rng(0).normal(0, 10, (3, *HALVES.shape))
    classifier = PixelClassifier().fit([dark + 100, bright + 130], [0 * HALVES, 0 * HALVES + 1])
    assert accuracy(classifier, mixed + 100 + 30 * HALVES, HALVES) > 0.9
    assert accuracy(classifier, mixed + 130, 1) == accuracy(classifier, mixed + 100, 0) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"features": CLBPHistogram()},
        {
            "features": [
                CLBPHistogram(),
                make_pipeline(BEMDDecomposer(n_modes=1), CLBPHistogram([(8, 1)])),
            ]
        },
        {"features": LocalFeatures(window=16, stride=8)},
        {"estimator": LogisticRegression()},
        {"estimator": RidgeClassifier()},
        {"estimator": OutputCodeClassifier(RidgeClassifier(), code_size=4, random_state=0)},
    ],
    ids=repr,
)
def test_other_features_and_classifiers(options):
    noise = np.random.default_rng(0).normal(size=(2, *HALVES.shape))
    first, second = np.where(HALVES, noise, 5 * ndimage.gaussian_filter(noise, (0, 1.5, 1.5)))
    for labels in STROKES, HALVES:
        assert accuracy(PixelClassifier(**options).fit([first], [labels]), second, HALVES) > 0.9


def test_too_many_features_are_refused():
    features = CLBPHistogram([(32, 3), (32, 4)])
    with pytest.raises(ValueError, match="4,624 numbers a pixel"):
        PixelClassifier(features).fit([HALVES * 1.0], [STROKES])


def test_images_are_scikit_learns_samples():
    images = np.array(IMAGES)[:, :96, :96]
    truths = np.array(TRUTHS)[:, :96, :96]
    classifier = PixelClassifier(estimator=RidgeClassifier())
    assert cross_val_score(classifier, list(images), list(truths), cv=2).min() > 0.8
    search = GridSearchCV(classifier, {"estimator__alpha": [1e12, 1]}, cv=GroupKFold(2))
    assert search.fit(images, truths, groups=[0, 0, 1, 1]).best_params_ == {"estimator__alpha": 1}


def test_held_out_iou_shows_a_class_that_one_image_alone_has():
    labels = [TRUTHS[0], np.where(TRUTHS[1] == 2, -1, TRUTHS[1])]
    scores = cross_val_iou(PixelClassifier(), IMAGES[:2], labels)
    assert scores[0] > 0.85
    assert scores[2] == 0
    with pytest.raises(ValueError, match="at least two"):
        cross_val_iou(PixelClassifier(), IMAGES[:2], labels, groups=[0, 0])


def test_labels_as_tools_save_them(tmp_path):
    expected = PixelClassifier().fit(IMAGES[:1], SCRIBBLES[:1]).predict([IMAGE])
    with pytest.raises(ValueError, match="unlabeled=0"):
        PixelClassifier().fit(IMAGES[:1], [SCRIBBLES[0] + 1])
    napari = PixelClassifier(unlabeled=0).fit(IMAGES[:1], [SCRIBBLES[0] + 1])
    assert_array_equal(napari.predict([IMAGE]), expected + 1)

    paints = np.array([[0, 0, 255, 255], [0, 255, 0, 255], [255, 0, 0, 255], [0] * 4], np.uint8)
    Image.fromarray(IMAGES[0]).save(tmp_path / "image.png")
    Image.fromarray(paints[SCRIBBLES[0]]).save(tmp_path / "layer.png")
    painted = PixelClassifier().fit([tmp_path / "image.png"], [tmp_path / "layer.png"])
    assert_array_equal(painted.predict([IMAGE]), expected)
    assert_array_equal(painted.colors_, paints[:3, :3])
    without_blue = np.where(TRUTH == 0, -1, TRUTH)
    assert painted.score([IMAGE], [paints[without_blue]]) == mean_iou(without_blue, expected)


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ({}, [TRUTH, TRUTH], "1 image.* but 2 label"),
        ({}, [TRUTH[1:]], "Image 0: Its labels have shape"),
        ({}, [0 * TRUTH], "from 2 to 64 classes, got 1"),
        ({"unlabeled": -1}, [IMAGE.astype(int)], "from 2 to 64 classes"),
        ({}, None, "arrays or paths"),
        ({"estimator": LinearRegression()}, [TRUTH], "must be a classifier"),
        ({"features": "lbp"}, [TRUTH], "features must be"),
        ({"leave_out": "frames"}, [TRUTH], "leave_out"),
    ],
)
def test_bad_input_leaves_no_model(options, labels, message):
    classifier = PixelClassifier(**options)
    with pytest.raises(ValueError, match=message):
        classifier.fit([IMAGE], labels)
    with pytest.raises(NotFittedError):
        classifier.predict([IMAGE])


def test_images_must_be_like_the_training_images():
    with pytest.raises(ValueError, match="Class 1 is marked only where"):
        PixelClassifier().fit([np.where(TRUTH == 1, np.nan, IMAGE)], [TRUTH])
    classifier = PixelClassifier().fit([np.dstack([IMAGE, IMAGE, IMAGE // 2])], SCRIBBLES[3:])
    with pytest.raises(ValueError, match="training images have colour"):
        classifier.predict([IMAGE])
    with pytest.raises(ValueError, match="planes"):
        classifier.predict([np.array([IMAGE] * 5)])
