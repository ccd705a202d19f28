import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import skimage.data
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    cross_validate,
    learning_curve,
)
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from skltexture import (
    Batched,
    BEMDDecomposer,
    BIMFSelector,
    ChiSquareNN,
    FewShotSplit,
    ImagePipeline,
    PCAPatternMap,
    VarianceLBPHistogram,
    combination_grid,
    make_vsbemd_lbp,
)

PINNED = [176.8143, 28.30393, 324.01745, 150.05736, 639.66575, 260.78531, 487.74722]
LBP = VarianceLBPHistogram([(8, 1)])
CHAINS = {
    "paper": make_pipeline(BEMDDecomposer(), BIMFSelector(), LBP),
    "learns": make_pipeline(BEMDDecomposer(), PCAPatternMap(templates="data")),
    "union": make_pipeline(BEMDDecomposer(), make_union(LBP, PCAPatternMap(templates="data"))),
    "map": make_pipeline(PCAPatternMap(output="map"), LBP),
    "foreign": make_pipeline(BEMDDecomposer(), FunctionTransformer(np.abs), LBP),
    "nested": make_pipeline(make_pipeline(BEMDDecomposer(), "passthrough"), LBP, StandardScaler()),
    "branches": make_pipeline(make_union(make_pipeline(BEMDDecomposer(), LBP), LBP)),
    "images": make_pipeline(BEMDDecomposer(), BIMFSelector([1])),
}


@pytest.mark.parametrize("name", CHAINS)
def test_streaming_gives_the_answers_of_a_plain_pipeline(tiles, name, tmp_path):
    train, test = tiles[0][::2], tiles[0][1::2]
    plain = clone(CHAINS[name])
    expected = plain.fit_transform(train), plain.transform(test)
    for streamed in [
        ImagePipeline(clone(plain).steps),
        ImagePipeline(clone(plain).steps, memory=tmp_path, n_jobs=2),
        Batched(CHAINS[name], batch_size=2, n_jobs=2, memory=tmp_path),
    ]:
        assert_array_equal(streamed.fit_transform(train), expected[0])
        assert_array_equal(clone(streamed).fit(train).transform(test), expected[1])


def test_the_papers_pipeline(tiles):
    images, names = tiles
    pipeline = make_vsbemd_lbp(n_jobs=2)
    with pytest.raises(NotFittedError):
        pipeline.predict(images)
    pipeline = pickle.loads(pickle.dumps(clone(pipeline).fit(images[::2], names[::2])))
    plain = Pipeline(clone(pipeline).steps).fit(images[::2], names[::2])
    assert list(pipeline.named_steps) == ["bemd", "select", "lbp", "nn"]
    assert_array_equal(pipeline.predict_proba(images), plain.predict_proba(images))
    assert pipeline.score(images, names) == plain.score(images, names) > 0.8
    assert_array_equal(pipeline[3:].predict(pipeline[:3].transform(images)), plain.predict(images))
    assert pipeline[:3].n_jobs == 2
    assert not hasattr(pipeline, "transform")
    assert not hasattr(pipeline, "decision_function")


def test_pandas_output_keeps_names_and_index(tiles):
    images = pd.Series(list(tiles[0][:2]), index=["left", "right"])
    for chain in make_vsbemd_lbp()[:-1], Batched(make_vsbemd_lbp()[:-1]):
        table = chain.set_output(transform="pandas").fit_transform(images)
        assert table.shape == (2, 361)
        assert list(table.columns) == list(chain.get_feature_names_out())
        assert list(table.columns[[0, -1]]) == ["plane0_P8_R1_bin0", "plane1_P8_R1_bin58"]
        assert list(table.index) == ["left", "right"]


def test_fit_parameters_reach_the_last_step(tiles):
    images, names = tiles
    pipeline = ImagePipeline([("lbp", clone(LBP)), ("ridge", RidgeClassifier())])
    pipeline.fit(images, names, ridge__sample_weight=1.0 * (names == "grass"))
    assert set(pipeline.predict(images)) == {"grass"}


def test_searches_and_curves_on_images_of_mixed_sizes(tiles, tmp_path):
    images = [image[: 48 - index] for index, image in enumerate(tiles[0])]
    names, splits = tiles[1], FewShotSplit(3, n_splits=2, random_state=0)
    pipeline, grid = make_vsbemd_lbp(memory=tmp_path), combination_grid([0], [(8, 1), (8, 2)])
    strict = {"error_score": "raise"}
    assert GridSearchCV(pipeline, grid, cv=splits, **strict).fit(images, names).best_score_ > 0.6
    assert HalvingGridSearchCV(pipeline, grid, cv=2, **strict).fit(images, names).best_score_ > 0.6
    assert cross_validate(pipeline, images, names, cv=3, **strict)["test_score"].min() > 0.6
    assert learning_curve(pipeline, images, names, cv=3, train_sizes=[1.0], **strict)[2].min() > 0.6

    batched = make_pipeline(Batched(make_vsbemd_lbp()[:-1]), ChiSquareNN())
    radii = {"batched__transformer__bemd__saddle_radius": [1, 4]}
    best = GridSearchCV(batched, radii, cv=splits, **strict).fit(images, names).best_estimator_
    assert best[0].transformer_["bemd"].saddle_radius in (1, 4)


def peak_bytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("name", ["paper", "learns", "union", "foreign"])
def test_memory_is_flat_in_the_number_of_images(gravel, name):
    batched = Batched(CHAINS[name], batch_size=4).fit([gravel])
    few, many = (peak_bytes(lambda n=n: batched.fit_transform([gravel] * n)) for n in (8, 80))
    assert many - few < 72 * 3 * gravel.size * 4 / 10  # A tenth of the further images' modes.


def drawings():
    y, x = np.indices((80, 90))
    yield np.uint8(127 + 60 * np.sin(x) + 50 * np.sin(x / 6))
    yield np.uint8((x // 5 + y // 7) % 2 * 200 + 13)
    yield np.kron(skimage.data.grass()[:40, :40], np.ones((2, 2), np.uint8))
    yield skimage.data.brick()[:100, :100] // 8 + 60
    yield from (getattr(skimage.data, name)()[:150, :150] for name in ("camera", "grass", "coffee"))


@pytest.mark.parametrize("envelope", ["cubic", "linear", "filter"])
@pytest.mark.parametrize("image", list(drawings()))
def test_storage_changes_no_feature(image, envelope):
    chain = make_vsbemd_lbp()[:-1].set_params(lbp__normalize="l1", bemd__envelope=envelope)
    copies = [image, image.astype(np.uint16) * 257, image / 255, np.float32(image / 255)]
    first, *others = chain.fit_transform(copies)
    gaps = np.add.reduceat(abs(np.array(others) - first), [0, 59, 302], axis=1)
    assert gaps.max() < 0.001


def test_features_are_pinned():
    features = make_vsbemd_lbp()[:-1].fit_transform([skimage.data.gravel()[:200, :200]])[0]
    assert_allclose(features[[0, 20, 58, 59, 301, 302, 360]], PINNED, rtol=1e-6)
