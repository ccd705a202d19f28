"""What every image transformer in the package must do. New ones are found automatically."""

import importlib
import pickle
import pkgutil
import warnings

import numpy as np
import pytest
import skimage.data
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import validate_data

import skltexture
from skltexture._base import ImageTransformer

IMAGE, OTHER = skimage.data.gravel()[:72, :80], skimage.data.brick()[:72, :80]
# What a class needs besides its defaults, to take a plain image or to be quick.
SETTINGS = {"BIMFSelector": {"modes": [-1]}, "ImagePreprocessor": {"scale": 0.75}}
TESTED_APART = {skltexture.Descriptor, skltexture.LocalFeatures, skltexture.NetworkFeatures}


def public_transformers():
    values = [getattr(skltexture, name) for name in skltexture.__all__]
    classes = [value for value in values if isinstance(value, type)]
    return [
        kind(**SETTINGS.get(kind.__name__, {}))
        for kind in classes
        if issubclass(kind, ImageTransformer) and kind not in TESTED_APART
    ]


STEPS = [*public_transformers(), skltexture.PCAPatternMap(output="map")]


@pytest.fixture(scope="module", params=STEPS, ids=repr)
def step(request):
    return clone(request.param).fit([IMAGE, OTHER])


@pytest.fixture
def extractor(step):
    if step._makes_images:
        lbp = skltexture.VarianceLBPHistogram(normalize="l1")
        return make_pipeline(step, lbp.fit(step.transform([IMAGE])))
    return step


def test_every_transformer_is_exported():
    def leaves(kind):
        children = [child for child in kind.__subclasses__() if "skltexture." in child.__module__]
        return {leaf for child in children for leaf in leaves(child)} or {kind}

    for module in pkgutil.walk_packages(skltexture.__path__, "skltexture."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    public = {kind for kind in leaves(ImageTransformer) if not kind.__name__.startswith("_")}
    assert public - TESTED_APART == {type(step) for step in STEPS}
    assert len(public) >= 16


def test_features_are_finite_named_and_of_one_length(extractor, rng):
    shapes = [(72, 80), (80, 72), (70, 900)]
    images = [np.zeros((72, 72), np.uint8), np.full((72, 72), 0.3)]
    images += [rng.integers(256, size=shape, dtype=np.uint8) for shape in shapes]
    table = extractor.transform(images)
    assert table.shape == (5, len(set(extractor.get_feature_names_out())))
    assert np.isfinite(table).all()


def test_storage_changes_nothing(extractor):
    opaque = np.full_like(IMAGE, 255)
    copies = [
        IMAGE.astype(">u2") * 257,
        IMAGE / 255,
        np.float32(IMAGE / 255),
        np.dstack([IMAGE] * 3),
        np.dstack([IMAGE, opaque]),
        np.dstack([IMAGE] * 3 + [opaque]),
        np.ma.array(IMAGE, mask=False),
    ]
    expected = extractor.transform([IMAGE])[0]
    for copy in copies:
        assert abs(extractor.transform([copy])[0] - expected).sum() < 0.001 * abs(expected).sum()


def test_views_match_their_copies_and_stay_unchanged(step):
    image = np.float32(skimage.data.grass()[:150, :160] / 255)
    read_only = image.copy()
    read_only.flags.writeable = False
    for view in image, image[::2, ::2], image[::-1, ::-1], np.asfortranarray(image), read_only:
        assert_array_equal(step.transform([view]), step.transform([view.copy(order="C")]))
    assert_array_equal(image, read_only)


def test_what_is_masked_has_no_effect(extractor, rng):
    image, hole = skimage.data.gravel()[:120, :130] / 255, np.zeros((120, 130), bool)
    hole[:30, :40] = True
    expected = extractor.transform([np.where(hole, np.nan, image)])
    other = np.ma.array(np.where(hole, rng.random(hole.shape), image), mask=hole)
    assert np.isfinite(expected).all()
    assert_array_equal(extractor.transform([other]), expected)
    assert not np.array_equal(extractor.transform([image]), expected)


def test_nothing_left_to_count_is_an_error(extractor):
    lone = np.full(IMAGE.shape, np.nan)
    images = [lone, np.where(np.indices(IMAGE.shape).sum(axis=0) == 0, 0.5, lone)]
    counts_every_pixel = isinstance(
        extractor, skltexture.MultiscalePatternHistogram | skltexture.PixelFeatures
    )
    for image in images[: 1 if counts_every_pixel else 2]:
        with pytest.raises(ValueError, match="Image 1"):
            extractor.transform([IMAGE, image])


def test_the_smallest_images_work_or_name_the_minimum(step, rng):
    for side in 1, 2, 3, 5, 8, 17, 32, 41, 49:
        try:
            output = step.transform([rng.random((side, 60)), rng.random((60, side))])
        except ValueError as error:
            assert side < 49
            assert "at least" in str(error)
        else:
            assert all(np.isfinite(row).all() for row in output)


def test_workers_cache_batch_and_pickle_change_nothing(step, tmp_path):
    images = [IMAGE, OTHER, IMAGE[::-1], OTHER[::-1]]
    expected = np.concatenate([step.transform([image]) for image in images])
    restored = pickle.loads(pickle.dumps(step))
    if "memory" in restored.get_params():
        restored.set_params(memory=tmp_path, n_jobs=2)
    for _ in range(2):
        assert_array_equal(restored.transform(images), expected)


def test_fitted_state_is_plain(step):
    fitted = [value for name, value in step.__getstate__().items() if name.endswith("_")]
    assert b"sklearn" not in pickle.dumps(fitted)
    assert b"skltexture" not in pickle.dumps(fitted)


def test_descriptors_treat_each_plane_of_a_stack(step):
    if step._makes_images or step._learns or not isinstance(step, skltexture.Descriptor):
        return pytest.skip("Not a stateless descriptor.")
    stack = np.array([IMAGE, OTHER])
    assert_allclose(clone(step).fit_transform([stack])[0], step.transform(stack).ravel())
    with pytest.raises(ValueError, match="2 planes"):
        step.transform([stack])


@pytest.mark.parametrize("method", ["fit", "transform"])
def test_every_bad_parameter_is_named(step, method):
    for name in step.get_params().keys() - {"random_state"}:
        broken = pickle.loads(pickle.dumps(step)).set_params(**{name: {"nonsense"}})
        with pytest.raises(ValueError, match=name):
            getattr(broken, method)([IMAGE])


def test_set_output(extractor):
    table = pickle.loads(pickle.dumps(extractor)).set_output(transform="pandas").transform([IMAGE])
    assert list(table.columns) == list(extractor.get_feature_names_out())


class OnRows:
    """Turns each row of a table into an image, since scikit-learn's checks pass only tables."""

    def fit(self, X, y=None):
        self._fit(self._images(X, reset=True), y)
        return self

    def fit_transform(self, X, y=None):
        return self.fit(X, y).transform(X)

    def transform(self, X):
        output = super().transform(self._images(X, reset=False))
        return np.reshape(output, (len(output), -1)).astype(float)

    def _images(self, X, reset):
        rows = validate_data(self, X, reset=reset, dtype=float)
        side = max(self._min_size() + 3, 16)
        waves = np.sin(np.outer(np.arange(1, rows.shape[1] + 1), np.arange(side * side) ** 1.5))
        return [0.5 + 0.5 * np.tanh(row @ waves).reshape(side, side) for row in rows]

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.allow_nan = True, False
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags


def test_scikit_learn_checks(step):
    name = f"{type(step).__name__}OnRows"
    globals()[name] = kind = type(name, (OnRows, type(step)), {"__module__": __name__})
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Skipping check")
        results = check_estimator(kind(**step.get_params()), on_fail=None)
    assert not [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"]
    assert sum(result["status"] == "passed" for result in results) >= 44
