import pickle
import tracemalloc

import numpy as np
import pytest
import skimage.data
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage
from sklearn.base import clone, is_outlier_detector
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from skltexture import (
    BEMDDecomposer,
    BIMFSelector,
    DefectDetector,
    DefectFeatures,
    HaralickFeatures,
    ImagePreprocessor,
    LocalFeatures,
    VarianceLBPHistogram,
    defect_map,
)
from skltexture.datasets import FLAW_KINDS, add_flaw, make_flawed_textures, make_texture
from skltexture.plot import plot_defects


def textures(count, kind="weave", shape=(128, 128), first=0):
    return [make_texture(kind, shape, random_state=first + seed) for seed in range(count)]


def as_bytes(image):
    return np.uint8(np.rint(image).clip(0, 255))


def flawed(image, kind="spot", center=(60, 70), **options):
    return add_flaw(image, kind, center=center, random_state=0, **options)[0]


def worst_pixel(scores):
    return np.array(np.unravel_index(np.nanargmax(scores), scores.shape))


def assert_finds(detector, image, center=(60, 70)):
    (result,) = detector.inspect([image])
    assert not result.is_good
    assert result.reason is None
    top, left, bottom, right = result.regions[0].box
    assert top - 4 <= center[0] < bottom + 4
    assert left - 4 <= center[1] < right + 4


def assert_passes(detector, images):
    """A twentieth of good images is flagged by design, so one may be."""
    assert np.count_nonzero(detector.predict(images) < 0) <= 1


GOOD = textures(8)
NEW = textures(6, first=8)


@pytest.fixture(scope="module")
def detector():
    return DefectDetector().fit(GOOD)


@pytest.mark.parametrize("kind", FLAW_KINDS)
def test_finds_each_kind_of_flaw(detector, kind):
    assert_finds(detector, flawed(NEW[0], kind))


@pytest.mark.parametrize("shape", [(128, 128), (101, 127), (126, 99)])
def test_inspects_up_to_the_border(detector, shape):
    image = NEW[0][: shape[0], : shape[1]]
    for row, column in np.ndindex(3, 3):
        center = row * (shape[0] - 1) // 2, column * (shape[1] - 1) // 2
        assert_finds(detector, flawed(image, center=center, size=36), center)


def test_the_methods_agree(detector):
    images = [NEW[0], flawed(NEW[1]), NEW[2][:50, :77]]
    scores = detector.score_samples(images)
    maps = detector.defect_maps(images)
    assert [one.shape for one in maps] == [image.shape for image in images]
    assert_array_equal([one.max() for one in maps], -scores)
    assert_array_equal(detector.decision_function(images), scores - detector.offset_)
    assert_array_equal(detector.predict(images), [1, -1, 1])
    assert [result.score for result in detector.inspect(images)] == list(-scores)
    assert [len(regions) for regions in detector.regions(images)] == [0, 1, 0]
    assert detector.defect_maps(NEW[:2]).shape == (2, 128, 128)


def test_regions_have_areas_and_small_ones_are_ignored(detector):
    image = flawed(flawed(NEW[0], "warp", (40, 40), size=36), "spot", (105, 105), size=15)
    (result,) = detector.inspect([image], maps=True)
    small, large = sorted(result.regions, key=lambda region: region.area)
    assert small.area + large.area == pytest.approx((result.map > detector.threshold_).sum(), 0.15)
    assert result.regions[0].score == result.score > result.regions[1].score
    assert detector.regions([image], min_area=small.area + 1) == [[large]]
    assert detector.inspect([image], min_area=large.area + 1)[0].is_good


def test_false_alarms_keep_their_rate(rng):
    images = np.array(textures(60, "grains", (64, 64)))
    alarms = []
    for _ in range(12):
        rng.shuffle(images)
        detector = DefectDetector(false_alarm_rate=0.2).fit(images[:8])
        alarms.append(detector.predict(images[8:38]) < 0)
    assert 0.1 < np.mean(alarms) < 0.3


def test_many_images_set_the_threshold_by_counting():
    detector = DefectDetector(false_alarm_rate=0.1).fit(textures(59, "sand", (48, 48)))
    assert np.count_nonzero(detector.training_scores_ > detector.threshold_) == 5


def test_modest_changes_raise_no_alarms(detector, rng):
    for change in (
        lambda image: 0.7 * image,
        lambda image: 1.2 * image,
        lambda image: image * np.linspace(0.8, 1.2, 128),
        lambda image: image + rng.normal(0, 5, image.shape),
        lambda image: ndimage.gaussian_filter(image, 0.8),
    ):
        images = [as_bytes(change(image.astype(float))) for image in NEW]
        assert_passes(detector, images)
        assert_finds(detector, flawed(images[0]))


def test_a_wrong_frame_is_flagged_whole(detector, rng):
    frames = [
        ("blank", np.full((128, 128), 130, np.uint8)),
        ("blank", np.zeros((128, 128))),
        ("blank", as_bytes(rng.normal(128, 2, (128, 128)))),
        ("too dark", as_bytes(rng.normal(3, 2, (128, 128)))),
        ("out of focus", ndimage.gaussian_filter(NEW[0], 2.5)),
        ("wrong material", make_texture("grains", random_state=0)),
        ("wrong material", make_texture("weave", angle=45, random_state=0)),
        ("wrong color", as_bytes(NEW[0][..., None] * [1.1, 1, 0.8])),
    ]
    for reason, image in frames:
        (result,) = detector.inspect([image], min_area=10**6, maps=True)
        assert (result.is_good, result.reason) == (False, reason)
        assert [(one.box, one.area) for one in result.regions] == [((0, 0, 128, 128), 128**2)]
        assert result.map.min() > detector.threshold_


@pytest.mark.parametrize("tint", [(1, 1, 1), (1.2, 0.8, 0.5)])
def test_a_stain_of_color_alone_is_found(tint, rng):
    def colored(image):
        return as_bytes(image[..., None] * tint + rng.normal(0, 1, (128, 128, 3)))

    detector = DefectDetector().fit([colored(image) for image in GOOD])
    assert_passes(detector, [colored(image * np.linspace(0.7, 1.05, 128)) for image in NEW])
    assert_finds(detector, flawed(colored(NEW[0]), "stain"))


@pytest.mark.parametrize("n_bands", [2, 12])
def test_every_band_is_inspected(n_bands):
    def stack(first):
        return np.array(textures(n_bands, shape=(96, 96), first=n_bands * first))

    detector = DefectDetector().fit([stack(first) for first in range(5)])
    assert_passes(detector, [stack(first) for first in range(5, 9)])
    image = stack(5)
    image[-1] = flawed(image[-1])
    assert_finds(detector, image)
    with pytest.raises(ValueError, match="planes"):
        detector.predict([image[1:]])


def test_each_band_may_be_a_stack():
    *good, image = np.reshape(textures(24, shape=(96, 96)), (6, 2, 2, 96, 96))
    image[1, 1] = flawed(image[1, 1])
    assert_finds(DefectDetector().fit(good), image)


@pytest.mark.parametrize("width", [30, 64, 100])
def test_a_frame_that_is_partly_wrong_is_flagged(detector, width):
    for other in 128, make_texture("sand", random_state=0), ndimage.gaussian_filter(NEW[0], 3):
        assert detector.predict([np.where(np.arange(128) < width, other, NEW[0])]) == [-1]


def test_bands_that_part_ways_are_a_defect(rng):
    def stack(image):
        return as_bytes(image + rng.normal(0, 3, (2, 128, 128)))

    image = stack(NEW[0])
    image[1, 50:70, 60:80] = NEW[1][50:70, 60:80]
    assert_finds(DefectDetector().fit([stack(one) for one in GOOD]), image)


def test_masked_pixels_have_no_effect_and_their_edges_raise_no_alarms(detector, rng):
    rows, columns = np.indices((128, 128))
    disc = np.hypot(rows - 60, columns - 64) > 50
    for hole in disc, abs(rows - columns + 10) > 20, rng.random(rows.shape) < 0.01:
        assert_passes(detector, [np.ma.array(image, mask=hole) for image in NEW])
        image = np.ma.array(flawed(NEW[0]), mask=hole)
        assert_finds(detector, image)
        maps = detector.defect_maps([image, np.ma.array(np.where(hole, 0, image), mask=hole)])
        assert_array_equal(maps[0], maps[1])
        assert_array_equal(np.isnan(maps[0]), hole)
        masked = DefectDetector().fit([np.ma.array(one, mask=hole) for one in GOOD])
        assert_finds(masked, image)


def test_a_rim_that_good_parts_have_is_no_defect(rng):
    def with_rim(image):
        image = image.copy()
        image[:, : rng.integers(8, 12)] //= 4
        return image

    detector = DefectDetector().fit([with_rim(image) for image in GOOD])
    assert_passes(detector, [with_rim(image) for image in NEW])
    for center in (60, 70), (0, 70):
        assert_finds(detector, flawed(with_rim(NEW[0]), center=center), center)


def test_only_marks_that_good_images_have_too_are_left_out(detector):
    def marked(image, row=60):
        image = image.copy()
        image[row : row + 4, 30:90] = 255
        return image

    assert_finds(detector, marked(NEW[0]))
    used_to_it = DefectDetector().fit([marked(image) for image in GOOD])
    assert_passes(used_to_it, [marked(image) for image in NEW])
    assert_finds(used_to_it, marked(marked(NEW[0]), 20), (21, 60))
    assert_finds(used_to_it, flawed(marked(NEW[0]), "smear", (95, 70)), (95, 70))


def test_a_bright_spot_is_found_among_dark_ones():
    *good, image = textures(9, "pores")
    image[56:64, 66:74] = 230
    assert_finds(DefectDetector().fit(good), image)


def test_a_saturated_pinhole_is_a_defect():
    images = np.array(textures(9)).astype(np.uint16) * 16
    images[8, 60:62, 70:72] = 65535
    assert_finds(DefectDetector().fit(images[:8]), images[8])


@pytest.mark.parametrize("bad", [flawed(NEW[1]), make_texture("clouds"), 0 * NEW[1]])
@pytest.mark.parametrize("place", [0, 5])
def test_a_bad_training_image_stands_out_and_is_not_learnt(bad, place):
    detector = DefectDetector()
    verdicts = detector.fit_predict([*GOOD[:place], bad, *GOOD[place:7]])
    assert detector.suspects_.tolist() == [place] == np.flatnonzero(verdicts < 0).tolist()
    assert detector.training_scores_.argmax() == place
    assert_passes(detector, NEW)
    assert_finds(detector, flawed(NEW[0]))


@pytest.mark.parametrize("count", [1, 2, 3])
def test_few_images_work_and_say_so(count):
    with pytest.warns(UserWarning, match="false_alarm_rate"):
        detector = DefectDetector().fit(GOOD[:count])
    assert detector.training_scores_.shape == (count,)
    assert_passes(detector, NEW)
    assert_finds(detector, flawed(NEW[0]))


@pytest.mark.parametrize(
    "image", [np.full((96, 96), 100), 50 + 100 * (np.indices((96, 96))[1] % 2)]
)
def test_noiseless_images_work(image):
    detector = DefectDetector().fit([image] * 4)
    assert detector.predict([image]) == [1]
    assert_finds(detector, flawed(image, strength=2))


def test_units_change_nothing(detector):
    image = flawed(NEW[0])
    expected = detector.score_samples([image])[0]
    copies = [image / 255, image * 1e-9, image.astype(np.uint16) * 257, np.dstack([image] * 3)]
    assert_allclose(detector.score_samples(copies), expected, rtol=1e-3)
    assert_finds(DefectDetector().fit([one - 128.0 for one in GOOD]), image - 128.0)
    assert_finds(DefectDetector().fit([one + 30000.0 for one in GOOD]), image + 30000.0)


def test_a_large_image_has_no_seams_and_takes_little_memory(detector):
    image = make_texture("weave", (400, 2400), random_state=20)
    assert detector.predict([image]) == [1]
    for center in (200, 800), (396, 2380):
        assert_finds(detector, flawed(image, center=center), center)
    image[:, 1300:] = 128
    tracemalloc.start()
    (result,) = detector.inspect([image])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * image.size + 48 * 2**20
    assert result.reason is None
    assert result.regions[0].box[1] > 500
    assert result.regions[0].box[2:] == (400, 2400)


def test_features_that_are_not_kept_in_memory_give_the_same_model(detector, monkeypatch):
    monkeypatch.setattr("skltexture.defects._learning._BYTES_KEPT", 0)
    assert_array_equal(DefectDetector().fit(GOOD).training_scores_, detector.training_scores_)


@pytest.mark.parametrize(
    "features",
    [
        [VarianceLBPHistogram(), HaralickFeatures(distances=[1])],
        make_pipeline(BEMDDecomposer(n_modes=1), BIMFSelector([0]), VarianceLBPHistogram()),
        LocalFeatures(VarianceLBPHistogram(), window=15, stride=5),
    ],
)
def test_other_features(features, tmp_path):
    detector = DefectDetector(features, memory=tmp_path).fit(GOOD)
    assert any(tmp_path.iterdir())
    assert_passes(detector, NEW)
    image = flawed(NEW[0], "scratch", size=32)
    assert_finds(detector, image)
    assert detector.inspect([0 * image + 128])[0].reason == "blank"
    scores = defect_map(image, features)
    assert scores[60, 70] > np.quantile(scores, 0.9)


def test_tiles_of_the_descriptor_match_the_whole():
    image = skimage.data.gravel()[:200, :300]
    local = LocalFeatures(DefectFeatures(), window=4, stride=4).fit([image])
    ((_, whole),) = local.map_tiles(image)
    for tile, maps in local.map_tiles(image, side=100):
        inner, own = (
            [slice(span.start // 4, span.stop // 4) for span in box]
            for box in (tile.inner, tile.inner_of_outer)
        )
        for part, expected in zip(maps, whole, strict=True):
            assert_allclose(part.values[:, *own], expected.values[:, *inner], 1e-3, 1e-4)


def test_works_with_scikit_learn(detector, tmp_path):
    assert is_outlier_detector(detector)
    images = [*NEW[:2], flawed(NEW[2])]
    expected = detector.score_samples(images)
    paths = [tmp_path / f"{index}.png" for index in range(len(GOOD))]
    for image, path in zip(GOOD, paths, strict=True):
        Image.fromarray(image).save(path)
    assert_array_equal(DefectDetector(n_jobs=2).fit(paths).score_samples(images), expected)
    assert_array_equal(pickle.loads(pickle.dumps(detector)).score_samples(iter(images)), expected)
    assert b"skltexture.defects" not in pickle.dumps(detector)
    pipeline = make_pipeline(ImagePreprocessor(scale=0.75), clone(detector))
    assert_array_equal(pipeline.fit(GOOD).predict(images), [1, 1, -1])
    folds = [(range(8), range(8, 11))]
    truth = [1] * 10 + [-1]
    assert cross_val_score(detector, GOOD + images, truth, scoring="roc_auc", cv=folds) == [1]


def test_errors_name_their_cause(detector):
    for name in detector.get_params().keys() - {"random_state"}:
        with pytest.raises(ValueError, match=name):
            DefectDetector(**{name: {"nonsense"}}).fit(GOOD)
    with pytest.raises(NotFittedError):
        DefectDetector().predict(NEW)
    with pytest.raises(ValueError, match=r"Image 1.*at least 28 x 28"):
        detector.predict([NEW[0], NEW[0][:27]])
    with pytest.raises(ValueError, match="too narrow"):
        detector.predict([np.where(np.arange(128) < 3, NEW[0], np.nan)])
    with pytest.raises(ValueError, match="min_area"):
        detector.regions(NEW, min_area=-1)
    assert np.isfinite(detector.defect_maps([NEW[0][:28, :28]])).all()


@pytest.mark.parametrize("kind", FLAW_KINDS)
def test_defect_map_needs_no_good_images(kind):
    image, mask = add_flaw(NEW[0], kind, center=(40, 90), random_state=1)
    image = np.where(np.arange(128) < 20, np.nan, image)
    scores = defect_map(image)
    assert_array_equal(np.isnan(scores), np.isnan(image))
    assert ndimage.binary_dilation(mask, iterations=4)[*worst_pixel(scores)]


@pytest.mark.parametrize("kind", FLAW_KINDS)
def test_a_planted_flaw_keeps_to_its_mask(kind):
    for image in NEW[0], skimage.data.coffee()[:90, :120] / 255:
        before = image.copy()
        changed, mask = add_flaw(image, kind, random_state=0)
        assert_array_equal(image, before)
        assert (changed.shape, changed.dtype) == (image.shape, image.dtype)
        differs = np.atleast_3d(changed != image).any(axis=2)
        assert differs[mask].mean() > 0.8
        assert not differs[~ndimage.binary_dilation(mask, iterations=3)].any()
    if kind == "stain":
        assert_allclose(changed @ [0.299, 0.587, 0.114], image @ [0.299, 0.587, 0.114], atol=1e-3)


def test_the_plot_boxes_each_region(detector):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    image = make_flawed_textures(n_flawed=2, random_state=0).flawed[1]
    photo, scores = plot_defects(image, detector)
    assert len(photo.patches) == len(detector.regions([image])[0]) == 1
    assert photo.get_title().startswith("1 defect,")
    assert_array_equal(scores.images[0].get_array(), detector.defect_maps([image])[0])
    assert not plot_defects(image)[0].patches
    pyplot.close("all")


def test_a_lone_map_is_in_memory_once():
    good = [make_texture("weave", (64, 64), random_state=seed) for seed in range(4)]
    image = np.tile(good[0], (2, 2))
    assert DefectDetector().fit(good).defect_maps([image]).base.shape == image.shape
