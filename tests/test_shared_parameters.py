"""``features``, ``leave_out``, ``n_jobs`` and ``memory`` mean the same in all four jobs."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline

import skltexture as sk
from skltexture.datasets import add_flaw, make_mosaic, make_texture

KINDS = ["sand", "weave", "pebbles"]
MOSAIC, TRUTH = make_mosaic(3, textures=KINDS, shape=(128, 128))
SCRIBBLES = np.where(np.indices(TRUTH.shape)[0] % 16 == 8, TRUTH, -1)
TILES = [make_texture(kind, (64, 64), random_state=seed) for seed in range(3) for kind in KINDS]
GOOD = [make_texture("weave", (64, 64), random_state=seed) for seed in range(6)]


def classify(change=np.asarray, **params):
    model = sk.TextureClassifier(views=[], **params).fit(TILES[:6], KINDS * 2)
    return model.predict_proba(list(map(change, TILES[6:])))


def label_pixels(change=np.asarray, **params):
    return sk.PixelClassifier(**params).fit([MOSAIC], [SCRIBBLES]).predict([change(MOSAIC)])[0]


def segment(change=np.asarray, **params):
    return sk.TextureSegmenter(3, **params).fit(MOSAIC).predict(change(MOSAIC))


def inspect(**params):
    flawed, _ = add_flaw(GOOD[5], "smear", center=(32, 32), random_state=0)
    return sk.DefectDetector(**params).fit(GOOD[:5]).defect_maps([flawed])


JOBS = [classify, label_pixels, segment, inspect]


def lbp8():
    return sk.VarianceLBPHistogram([(8, 1)], mapping="riu2")


@pytest.mark.parametrize("job", JOBS)
def test_a_name_a_list_and_a_pipeline_stand_for_their_descriptor(job):
    expected = job(features=lbp8())
    assert not np.array_equal(job(features="lbp16"), expected)
    for features in "lbp8", ["lbp8"], make_pipeline(lbp8()):
        assert np.allclose(job(features=features), expected)


@pytest.mark.parametrize("job", JOBS)
def test_an_unknown_name_is_refused_alike(job):
    with pytest.raises(ValueError, match="The name of a descriptor in features must be"):
        job(features="lbp9")


@pytest.mark.parametrize("job", JOBS[1:])
def test_local_features_bring_their_window(job):
    narrow, wide = (job(features=sk.LocalFeatures("lbp8", window=side)) for side in (16, 32))
    assert narrow.shape == wide.shape and not np.array_equal(narrow, wide)


def test_the_window_of_a_classifier_is_the_whole_image():
    assert_array_equal(classify(features=sk.LocalFeatures("lbp8")), classify(features="lbp8"))


def test_naming_the_default_features_changes_nothing():
    assert_array_equal(inspect(features=sk.DefectFeatures()), inspect())
    assert_array_equal(label_pixels(features=sk.PixelFeatures()), label_pixels())
    assert_array_equal(classify(features=sk.TextureFeatures("auto")), classify())


def framed(image):
    return np.pad(image, 8)


@pytest.mark.parametrize("job", [label_pixels, segment])
def test_what_is_left_out_gets_no_label(job):
    frame = framed(np.ones(MOSAIC.shape)) == 0
    assert_array_equal(job(framed, leave_out=["frames"]) < 0, frame)
    assert job(framed, leave_out=[]).min() == 0


@pytest.mark.parametrize("job", JOBS[:3])
def test_an_unknown_kind_to_leave_out_is_refused_alike(job):
    with pytest.raises(ValueError, match="Each of leave_out must be"):
        job(leave_out=["labels"])


@pytest.mark.parametrize(
    ("job", "descriptor", "method"),
    [
        (classify, sk.TextureFeatures, "_transform_picture"),
        (label_pixels, sk.PixelFeatures, "_maps"),
        (inspect, sk.DefectFeatures, "_maps"),
    ],
)
def test_the_cache_keeps_features_between_fits(job, descriptor, method, tmp_path, monkeypatch):
    expected = job()
    assert_array_equal(job(memory=tmp_path, n_jobs=2), expected)
    monkeypatch.setattr(descriptor, method, lambda *_: pytest.fail("It was described again."))
    assert_array_equal(job(memory=tmp_path), expected)


def test_each_estimator_says_what_it_leaves_out():
    fitted = [
        sk.TextureClassifier(views=[], leave_out=["marks"]).fit(TILES[:6], KINDS * 2),
        sk.PixelClassifier(leave_out=["marks"]).fit([MOSAIC], [SCRIBBLES]),
        sk.TextureSegmenter(3, leave_out=["marks"]).fit(MOSAIC),
    ]
    assert [list(model.leave_out_) for model in fitted] == [["marks"]] * 3
