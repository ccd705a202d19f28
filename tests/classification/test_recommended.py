import pickle

import numpy as np
import pandas as pd
import pytest
import skimage.data
import sklearn
from PIL import Image
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import check_is_fitted, validate_data

from skltexture._base import FeatureExtractor
from skltexture._operators.resampling import rescale
from skltexture.classification import (
    AlteredView,
    TextureClassifier,
    TextureFeatures,
    make_texture_classifier,
)
from skltexture.descriptors import LETRISTHistogram, VarianceLBPHistogram

NAMES = ["brick", "grass", "gravel"]
PHOTOS = [getattr(skimage.data, name)() for name in NAMES]
TRAIN = [photo[:128, :128] for photo in PHOTOS]
TESTS = [photo[300:, 150:290] for photo in PHOTOS]


@pytest.fixture(scope="module")
def model():
    return make_texture_classifier().fit(TRAIN, NAMES)


CHANGES = {
    "none": lambda image: image,
    "turned": np.rot90,
    "dim": lambda image: image // 2,
    "small": lambda image: image[:48, :40],
    "far": lambda image: rescale(image.astype(float), 0.5),
    "near": lambda image: rescale(image.astype(float), 2),
    "noisy": lambda image: image + np.random.default_rng(1).normal(0, 5, image.shape),
    "masked": lambda image: np.ma.MaskedArray(image, np.tri(*image.shape)),
    "tinted": lambda image: image[..., None] * [1, 0.8, 0.5],
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_one_image_per_class_is_enough(model, change):
    assert model.predict(list(map(change, TESTS))).tolist() == NAMES


def test_storage_changes_nothing_in_fit_or_predict(model):
    expected = model.predict_proba(TESTS)
    for store in (
        lambda image: image / 255,
        lambda image: image.astype(np.uint16) * 257,
        lambda image: np.dstack([image] * 3),
    ):
        refitted = make_texture_classifier().fit(list(map(store, TRAIN)), NAMES)
        np.testing.assert_allclose(refitted.predict_proba(TESTS), expected, atol=1e-3)
        np.testing.assert_allclose(model.predict_proba(map(store, TESTS)), expected, atol=1e-3)


def test_other_images_in_the_batch_change_nothing(model, monkeypatch):
    monkeypatch.setattr("skltexture.classification._recommended.BATCH", 2)
    batch = [np.zeros((32, 32)), *TESTS, skimage.data.coffee()[:50]]
    alone = [model.predict_proba([image])[0] for image in batch]
    np.testing.assert_allclose(model.predict_proba(batch), alone, atol=1e-9)
    with pytest.raises(ValueError, match="Image 5"):
        model.predict([*batch, np.zeros((8, 8))])


def test_paths_threads_cache_and_pickles_change_nothing(model, tmp_path):
    paths = pd.Series([tmp_path / f"{name}.png" for name in NAMES], index=[7, 3, 5])
    for path, image in zip(paths, TRAIN, strict=True):
        Image.fromarray(image).save(path)
    for _ in "cold", "warm":
        other = make_texture_classifier(memory=tmp_path / "cache", n_jobs=2)
        with sklearn.config_context(transform_output="pandas"):
            other.fit(paths, pd.Series(NAMES, index=paths.index))
            probabilities = pickle.loads(pickle.dumps(other)).predict_proba(TESTS)
        np.testing.assert_allclose(probabilities, model.predict_proba(TESTS), atol=1e-9)
    assert any((tmp_path / "cache").iterdir())


def test_uneven_classes_and_sizes(tiles):
    images, labels = tiles
    train = [*images[:6], PHOTOS[1][:70, :100], PHOTOS[2][:200, :90]]
    model = make_texture_classifier().set_params(max_viewed=4).fit(train, [*labels[:6], *NAMES[1:]])
    assert len(model.ridge_.landmarks_) == 8 + 4 * len(model.views)
    assert model.predict(TESTS).tolist() == NAMES


@pytest.mark.filterwarnings("error")
def test_many_classes_of_one_image_raise_no_warning(rng):
    images = rng.random((25, 32, 32))
    model = TextureClassifier(TextureFeatures(2)).fit(images, range(25))
    assert model.predict(images).tolist() == list(range(25))


def test_color_alone_tells_classes_apart():
    tints = [0.5, 0.8, 0.4], [0.6, 0.8, 0.4], [0.5, 0.8, 0.5]
    train, tests = ([image[..., None] * tint for tint in tints] for image in (TRAIN[1], TESTS[1]))
    assert make_texture_classifier().fit(train, [5, 3, 9]).predict(tests).tolist() == [5, 3, 9]


def test_flat_and_masked_training_images():
    masked = np.ma.MaskedArray(np.where(np.tri(128), TRAIN[0], TRAIN[1]), np.tri(128))
    model = make_texture_classifier().fit([np.zeros((32, 32)), masked, TRAIN[0]], list("fgb"))
    assert model.predict([np.full((50, 40), 7), TESTS[1], TESTS[0]]).tolist() == list("fgb")


def test_shuffled_labels_give_a_warning_and_unsure_probabilities():
    crops = [
        PHOTOS[1][row : row + 32, column : column + 32]
        for row, column in 32 * np.indices((8, 8)).reshape(2, -1).T
    ]
    with pytest.warns(UserWarning, match="near the 50% of chance"):
        model = make_texture_classifier().fit(
            crops[:48], np.random.default_rng(1).permutation(48) % 2
        )
    assert model.held_out_accuracy_ < 0.65
    assert model.predict_proba(crops[48:]).max(axis=1).mean() < 0.7


def test_groups_change_confidence_and_no_label(tiles):
    images, labels = tiles
    plain, grouped = (make_texture_classifier().fit(*tiles, groups) for groups in (None, labels))
    assert grouped.ridge_.sharpness_ < plain.ridge_.sharpness_
    np.testing.assert_array_equal(grouped.predict(images[:, ::-1]), plain.predict(images[:, ::-1]))


@pytest.mark.filterwarnings("ignore:Held-out")
def test_parameters_can_be_searched(tiles):
    grid = {"features__parts": [["hue"], ["contrast", "shape"]], "ridge__alpha": [0.1]}
    search = GridSearchCV(make_texture_classifier(), grid, cv=2, error_score="raise").fit(*tiles)
    assert search.best_params_["features__parts"] == ["contrast", "shape"]
    assert search.best_score_ > 0.8


def test_no_arguments_give_the_recommended_classifier(model):
    plain = TextureClassifier()
    np.testing.assert_array_equal(
        plain.fit(TRAIN, NAMES).predict_proba(TESTS), model.predict_proba(TESTS)
    )
    plain.set_params(features__n_octaves=2, ridge__gamma=0.5).fit(TRAIN, NAMES)
    assert (plain.features_.n_octaves_, plain.ridge_.gamma) == (2, 0.5)


def test_a_union_keeps_declared_blocks_and_their_weights():
    scaled = make_pipeline(TextureFeatures(2), StandardScaler(with_std=False))
    union = make_union(scaled, LETRISTHistogram(), VarianceLBPHistogram())
    images = [np.dstack([image, image.T, image[::-1]]) for image in TRAIN]
    model = TextureClassifier(union, views=[], block_weights={"shape": 3, "letristhistogram": 2})
    scaler = model.set_params(squeeze=0).fit(images, NAMES).scaler_
    variances = scaler.transform(model.features_.transform(images)).var(axis=0)
    totals = pd.Series(variances).groupby(scaler.blocks).sum()
    assert len(totals) == 9
    names = ["pipeline__contrast", "pipeline__shape", "pipeline__hue", "letristhistogram"]
    np.testing.assert_allclose(totals[[*names, "variancelbphistogram"]], [1, 3, 0.5, 2, 1])


def test_other_features():
    model = TextureClassifier(LETRISTHistogram(), views=[AlteredView(0.5)]).fit(TRAIN, NAMES)
    assert model.predict(TESTS).tolist() == NAMES


class Columns(FeatureExtractor):
    """The quickest of features."""

    def _transform_picture(self, picture):
        return picture.planes[0, 0]

    def _names_out(self, planes):
        return [f"column_{index}" for index in range(16)]


class OnRows(TextureClassifier):
    """Turns each row of a table into stripes, since scikit-learn's checks pass only tables."""

    def fit(self, X, y):
        return super().fit(self._images(X, reset=True), y)

    def assess(self, X):
        check_is_fitted(self)
        return super().assess(self._images(X, reset=False))

    def _images(self, X, reset):
        rows = np.tanh(validate_data(self, X, reset=reset, dtype=float) / 2)
        waves = np.sin(np.outer(np.arange(1, rows.shape[1] + 1), np.arange(16)))
        return np.exp(0.2 * (rows + 1) @ waves)[:, None].repeat(16, axis=1)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.allow_nan = True, False
        return tags


@pytest.mark.filterwarnings("ignore:Held-out")
def test_scikit_learn_checks():
    assert len(check_estimator(OnRows(Columns(), views=[]), on_skip=None)) >= 50


@pytest.mark.parametrize(
    ("parameters", "y", "message"),
    [
        ({}, NAMES[:2], "3 images but 2 values in y"),
        ({}, None, "y is None"),
        ({}, [0.5, 1.5, 2.5], "continuous"),
        ({"views": [0.5]}, NAMES, "AlteredView"),
        ({"features": "lbp"}, NAMES, "features must be"),
        ({}, ["a"] * 3, "one class.*DefectDetector"),
        ({"leave_out": ["borders"]}, NAMES, "leave_out"),
        ({"ridge__alpha": 0}, NAMES, "alpha"),
        ({"block_weights": {"colour": 2}}, NAMES, "keys among"),
    ],
)
def test_bad_input(parameters, y, message):
    model = make_texture_classifier().set_params(**parameters)
    with pytest.raises(ValueError, match=message):
        model.fit(TRAIN, y)
    with pytest.raises(NotFittedError):
        model.predict(TESTS)


@pytest.mark.parametrize("name", ["y", "groups"])
def test_a_table_in_place_of_a_column_is_refused_by_name(tiles, name):
    columns = {"y": tiles[1]} | {name: np.zeros((18, 2))}
    with pytest.raises(ValueError, match=rf"^{name} must have one value per image.*\(18, 2\)"):
        make_texture_classifier().fit(tiles[0], **columns)
