"""ImagePipeline and Batched against a plain Pipeline of the same steps."""

import copy

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import skimage.data
import sklearn
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, StandardScaler

from skltexture import (
    Batched,
    BEMDDecomposer,
    HaralickFeatures,
    ImagePipeline,
    ImagePreprocessor,
    PCAPatternMap,
    VarianceLBPHistogram,
)

IMAGES = np.array(
    [
        getattr(skimage.data, name)()[row : row + 28, :28]
        for row in range(0, 200, 40)
        for name in ("brick", "grass")
    ]
)
TARGET = np.arange(10) % 2
WEIGHTS = np.arange(1.0, 11) ** 2


def lbp():
    return VarianceLBPHistogram([(8, 1)], mapping="riu2")


def flatten(images):
    return np.reshape(images, (len(images), -1))[:, :6] * 1.0


def halve_in_place(images):
    for image in images:
        image[::2] = image[::2] / 2
    return images


class WeightedMean(TransformerMixin, BaseEstimator):
    """Learns from images, with weights."""

    def fit(self, X, y=None, sample_weight=None):
        self.mean_ = np.average(X, axis=0, weights=sample_weight)
        return self

    def transform(self, X):
        return X - self.mean_


class SquaredLBP(VarianceLBPHistogram):
    """A user's subclass, whose own method expects an array."""

    def transform(self, X):
        return super().transform(np.flip(X, axis=-1)) ** 2


class Validated(RidgeClassifier):
    def fit(self, X, y, X_val=None):
        self.X_val_ = X_val
        return super().fit(X, y)


IMAGE_STEPS = {
    "crop": lambda: ImagePreprocessor(1),
    "bemd": lambda: BEMDDecomposer(1, max_sifts=1),
    "passthrough": lambda: "passthrough",
    "abs": lambda: FunctionTransformer(np.abs),
    "each": lambda: FunctionTransformer(lambda X: [image[..., ::-1] for image in X]),
    "in_place": lambda: FunctionTransformer(halve_in_place),
    "less_mean": lambda: FunctionTransformer(lambda X: X - np.mean(X, axis=0) / 2),
    "over_max": lambda: FunctionTransformer(lambda X: np.divide(X, np.max(X))),
    "weighted": WeightedMean,
}
FEATURE_STEPS = {
    "lbp": lbp,
    "learns": lambda: PCAPatternMap(templates="data"),
    "subclass": lambda: SquaredLBP([(8, 1)], mapping="riu2"),
    "union": lambda: FeatureUnion(
        [("a", lbp()), ("b", HaralickFeatures()), ("c", "drop")], transformer_weights={"a": 2}
    ),
    "mixed_union": lambda: FeatureUnion([("a", lbp()), ("b", FunctionTransformer(flatten))]),
    "flat": lambda: FunctionTransformer(flatten),
    "sparse": lambda: FunctionTransformer(lambda X: scipy.sparse.csr_matrix(flatten(X))),
    "coo": lambda: FunctionTransformer(lambda X: scipy.sparse.coo_matrix(flatten(X))),
    "frame": lambda: FunctionTransformer(lambda X: pd.DataFrame(flatten(X)).add_prefix("x")),
    "polars": lambda: FunctionTransformer(lambda X: pl.DataFrame(flatten(X), orient="row")),
    "ranks": lambda: FunctionTransformer(lambda X: flatten(X).argsort(axis=0) * 1.0),
}
TABLE_STEPS = {
    "weighted_scaler": lambda: StandardScaler(with_mean=False),
    "scaler": MaxAbsScaler,
    "pca": lambda: PCA(2, random_state=0),
}


@st.composite
def trees(draw):
    """Draw the steps' names, with one run of them nested."""
    names = [
        *draw(st.lists(st.sampled_from(list(IMAGE_STEPS)), max_size=2, unique=True)),
        draw(st.sampled_from(list(FEATURE_STEPS))),
        *draw(st.lists(st.sampled_from(list(TABLE_STEPS)), max_size=2, unique=True)),
    ]
    start = draw(st.integers(0, len(names)))
    stop = draw(st.integers(start, len(names)))
    return [*names[:start], names[start:stop], *names[stop:]] if stop > start else names


def build(tree, nest, is_routed):
    """Return the steps, and the fit parameters that give weights to those that take them."""
    steps = []
    params = {}
    for name in tree:
        if isinstance(name, list):
            inner, inner_params = build(name, nest, is_routed)
            steps.append(("inner", nest(inner)))
            params |= {key if is_routed else f"inner__{key}": WEIGHTS for key in inner_params}
            continue
        step = (IMAGE_STEPS | FEATURE_STEPS | TABLE_STEPS)[name]()
        steps.append((name, step))
        if name.startswith("weighted"):
            params["sample_weight" if is_routed else f"{name}__sample_weight"] = WEIGHTS
            if is_routed:
                step.set_fit_request(sample_weight=True)
    return steps, params


def batched(steps):
    return Batched(Pipeline(steps), batch_size=3)


def answers(chain, params, images, output):
    train = copy.deepcopy(images)
    test = copy.deepcopy(images[::-1][:7])
    with sklearn.config_context(transform_output=output):
        results = [chain.fit_transform(copy.deepcopy(train), TARGET, **params)]
        return [*results, chain.fit(train, TARGET, **params).transform(test)]


def assert_same(result, expected):
    assert type(result) is type(expected)
    assert list(getattr(result, "columns", [])) == list(getattr(expected, "columns", []))
    if isinstance(expected, pd.DataFrame):
        assert list(result.index) == list(expected.index)
    if scipy.sparse.issparse(expected):
        result = result.toarray()
        expected = expected.toarray()
    assert_allclose(np.asarray(result), np.asarray(expected), rtol=1e-9, atol=1e-9, strict=True)


@settings(max_examples=150)
@given(
    tree=trees(),
    outer=st.sampled_from([ImagePipeline, batched]),
    inner=st.sampled_from([Pipeline, ImagePipeline, batched]),
    is_routed=st.booleans(),
    container=st.sampled_from([np.array, list]),
    output=st.sampled_from(["default", "default", "pandas", "polars"]),
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_any_mix_of_steps(tree, outer, inner, is_routed, container, output):
    images = container(IMAGES)
    with sklearn.config_context(enable_metadata_routing=is_routed):
        steps, params = build(tree, Pipeline, is_routed)
        streamed = outer(build(tree, inner, is_routed)[0])
        try:
            expected = answers(Pipeline(steps), params, images, output)
        except (ValueError, TypeError, AttributeError):
            reject()  # Such as a table's container for images. There is no answer to match.
        for pair in zip(answers(streamed, params, images, output), expected, strict=True):
            assert_same(*pair)


@pytest.mark.parametrize("kind", [ImagePipeline, batched])
def test_mistakes_are_refused_as_in_a_plain_pipeline(kind):
    with pytest.raises(ValueError, match="not unique"):
        kind([("a", ImagePreprocessor()), ("a", lbp())]).fit(IMAGES)
    with pytest.raises(TypeError, match="intermediate steps"):
        kind([("a", RidgeClassifier()), ("b", lbp())]).fit(IMAGES, TARGET)
    with pytest.raises(TypeError, match="sample_weight"):
        kind([("a", lbp())]).fit(IMAGES, a__sample_weight=WEIGHTS)
    with sklearn.config_context(enable_metadata_routing=True), pytest.raises(TypeError):
        kind([("a", lbp())]).fit(IMAGES, sample_weight=WEIGHTS)


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_a_union_gives_the_container_that_was_set(output):
    def run(kind):
        steps = [("bemd", BEMDDecomposer(1)), ("union", FEATURE_STEPS["union"]())]
        steps[1][1].set_output(transform=output)
        return kind(steps).fit_transform(IMAGES)

    assert_same(run(ImagePipeline), run(Pipeline))


def test_transform_input_reaches_the_last_step_as_features():
    with sklearn.config_context(enable_metadata_routing=True):
        ridge = Validated().set_fit_request(X_val=True)
        steps = [("bemd", BEMDDecomposer(1)), ("lbp", lbp()), ("ridge", ridge)]
        pipeline = ImagePipeline(steps, transform_input=["X_val"])
        pipeline.fit(IMAGES[:6], TARGET[:6], X_val=IMAGES[6:])
    assert_array_equal(ridge.X_val_, Pipeline(steps[:2]).transform(IMAGES[6:]))


def test_a_step_that_mixes_images_only_late_is_noticed():
    images = np.concatenate([IMAGES[[0] * 70] // 2, IMAGES[:1]])
    steps = [("over_max", IMAGE_STEPS["over_max"]()), ("lbp", lbp())]
    expected = Pipeline(steps).fit_transform(images)
    assert_array_equal(ImagePipeline(steps, n_jobs=2).fit_transform(iter(images)), expected)


def test_the_first_step_may_take_a_table():
    table = pd.DataFrame({"image": list(IMAGES), "depth": WEIGHTS}, index=range(10, 20))
    columns = ColumnTransformer([("lbp", lbp(), "image"), ("depth", "passthrough", ["depth"])])
    plain = make_pipeline(columns, StandardScaler())
    assert_same(ImagePipeline(plain.steps).fit_transform(table), plain.fit_transform(table))
