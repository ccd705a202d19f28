import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal
from PIL import Image
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.pipeline import make_pipeline

from skltexture import BEMDDecomposer, BIMFSelector, descriptors
from skltexture.datasets import make_mosaic, make_texture
from skltexture.segmentation import TextureSegmenter, make_pattern_segmenter
from skltexture.segmentation import segmentation_accuracy as accuracy
from skltexture.segmentation.regions._grid import MAX_FITTED_CELLS, Grid, window_for_cells

DESCRIPTORS = [
    kind
    for kind in (getattr(descriptors, name) for name in descriptors.__all__)
    if isinstance(kind, type) and descriptors.Descriptor in kind.__mro__[1:]
    if kind.__name__ not in ("NetworkFeatures", "PixelFeatures", "DefectFeatures")  # No labels.
]


@pytest.fixture(params=["merge", "kmeans"])
def segmenter(request):
    return TextureSegmenter(3, method=request.param, sort=False)


def floor(segmenter):
    return 0.97 if segmenter.method == "merge" else 0.9


def dots(truth, classes):
    """Mark the middle of each region with one pixel."""
    scribbles = np.full(truth.shape, -1)
    for region, label in enumerate(classes):
        scribbles[tuple(np.argwhere(truth == region).mean(axis=0).astype(int))] = label
    return scribbles


def test_finds_the_textures_and_repeats_itself(segmenter, mosaic):
    image, truth = mosaic
    labels = segmenter.fit_predict(image)
    assert accuracy(truth, labels) > floor(segmenter)
    assert (labels.dtype, segmenter.n_segments_, set(labels.flat)) == (np.int32, 3, {0, 1, 2})
    assert_array_equal(clone(segmenter).fit_predict(image), labels)
    assert_array_equal(pickle.loads(pickle.dumps(segmenter)).predict(image), labels)


@pytest.mark.filterwarnings("ignore:One segment covers")
@pytest.mark.parametrize("count", [1, 2, 4, 7])
def test_auto_counts_the_textures(count):
    image, truth = make_mosaic(count, shape=(320, 400), random_state=count)
    if count == 1:  # That one is woven from two plain phases, which count too.
        assert TextureSegmenter("auto").fit(image).n_segments_ == 2
        image = make_texture("fibres", truth.shape, random_state=0)
    segmenter = TextureSegmenter("auto").fit(image)
    assert segmenter.n_segments_ == count
    assert accuracy(truth, segmenter.labels_) > 0.96


def test_a_texture_in_two_places_gets_one_label_whatever_the_light():
    image, truth = make_mosaic(
        5, textures=["sand", "maze", "weave"], shape=(256, 256), layout="disc", shading=0.3
    )
    assert accuracy(truth, TextureSegmenter(3).fit_predict(image)) > 0.96


@pytest.mark.parametrize("tints", [[[1, 0.8, 0.8], [0.75, 0.93, 0.8]], [[1.0] * 3, [0.5] * 3]])
def test_colour_or_brightness_alone_tells_regions_apart(tints):
    sand = make_texture("sand", (128, 128), random_state=0)[..., None]
    image, truth = make_mosaic(2, textures=[sand * tint for tint in tints], shape=(128, 128))
    assert accuracy(truth, TextureSegmenter().fit_predict(image)) > 0.98


def test_a_small_patch_outweighs_a_gradient_of_light():
    patch = np.hypot(*(np.indices((256, 256)) - 90)) < 30
    image = np.where(
        patch, *(make_texture(k, patch.shape, random_state=0) for k in ("grains", "stripes"))
    )
    labels = TextureSegmenter(2).fit_predict(image * np.linspace(1, 0.7, 256))
    assert accuracy(patch, labels) > 0.98


def test_predict_takes_more_cells_than_fit_would(mosaic):
    image, _ = mosaic
    segmenter = TextureSegmenter(3, window=8).fit(image)
    labels = segmenter.predict(np.tile(image, (6, 5)))
    assert np.mean(labels[:180, :210] == segmenter.labels_) > 0.9
    with pytest.raises(ValueError, match="larger window"):
        segmenter.fit(labels)
    with pytest.raises(NotFittedError):
        segmenter.predict(image)


def test_a_small_region_of_a_large_image_gets_a_window_within_the_limit():
    plane = np.full((4000, 4000), np.nan, np.float16)
    plane[:100, :100] = 0
    assert Grid(plane.shape, window_for_cells(plane)).size <= MAX_FITTED_CELLS


def test_flat_regions_are_told_apart(mosaic):
    assert accuracy(mosaic[1], TextureSegmenter(3).fit_predict(100 * mosaic[1])) > 0.95


def test_predict_keeps_the_meaning_of_labels(segmenter, mosaic, second_mosaic):
    (image, truth), (other, other_truth) = mosaic, second_mosaic
    labels = segmenter.fit_predict(image)
    names = np.array([np.bincount(labels[truth == region]).argmax() for region in range(3)])
    for stored in other, other / 255, other * np.uint16(257):
        assert np.mean(segmenter.predict(stored) == names[other_truth]) > floor(segmenter)


def test_predict_refuses_missing_colour_and_takes_data_range_at_its_word(mosaic):
    image, _ = mosaic
    segmenter = TextureSegmenter(3, data_range=255)
    with pytest.raises(NotFittedError):
        segmenter.predict(image)
    labels = segmenter.fit_predict(image)
    assert np.mean(segmenter.predict(image * 1.0) == labels) > 0.999
    assert np.mean(segmenter.predict(image / 40) == labels) < 0.9
    with pytest.raises(ValueError, match="fitted on colour"):
        segmenter.fit(np.dstack([image, image, image // 2])).predict(image)


def test_fit_many_learns_textures_that_no_one_image_holds(segmenter, mosaic, tmp_path):
    sand, stripes, pebbles = (
        make_texture(kind, (120, 100 + 20 * seed), random_state=seed)
        for seed, kind in enumerate(["sand", "stripes", "pebbles"])
    )
    Image.fromarray(pebbles).convert("RGB").save(tmp_path / "pebbles.png")
    segmenter.fit(mosaic[0]).fit_many([sand, stripes / 255, tmp_path / "pebbles.png"])
    assert not hasattr(segmenter, "labels_")
    assert accuracy(mosaic[1], segmenter.predict(mosaic[0])) > floor(segmenter)


def test_scribbles_name_the_regions(segmenter, mosaic, second_mosaic):
    (image, truth), classes = mosaic, np.array([7, 0, 300])
    scribbles = dots(truth, classes)
    scribbles[0, 0] = classes[truth[0, 0] - 1]  # A stray mark is kept too.
    before = scribbles.copy()
    labels = segmenter.set_params(n_segments=2).fit_predict(image, scribbles)
    assert_array_equal(scribbles, before)
    assert_array_equal(labels[scribbles >= 0], scribbles[scribbles >= 0])
    segmenter.fit(image, dots(truth, classes))
    assert np.mean(segmenter.labels_ == classes[truth]) > floor(segmenter) - 0.03
    predicted = segmenter.predict(second_mosaic[0])
    assert np.mean(predicted == classes[second_mosaic[1]]) > floor(segmenter) - 0.03


def test_a_scribbled_class_may_hold_several_textures(mosaic):
    (image, truth), classes = mosaic, np.array([1, 1, 0])
    segmenter = TextureSegmenter().fit(image, dots(truth, classes))
    assert np.mean(segmenter.labels_ == classes[truth]) > 0.9
    assert segmenter.n_segments_ == 2


@pytest.mark.parametrize("mode", ["P", "LA", "RGBA"])
def test_scribbles_from_a_transparent_file(mosaic, tmp_path, mode):
    image, truth = mosaic
    scribbles = dots(truth, [1, 2, 3])
    if mode == "P":
        layer = Image.fromarray(scribbles.clip(0).astype(np.uint8))
        layer.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255])
        layer.info["transparency"] = 0
    else:
        layer = Image.fromarray(np.dstack([scribbles, 255 * (scribbles > 0)]).astype(np.uint8))
    layer.convert(mode).save(tmp_path / "marks.png")
    from_file = TextureSegmenter().fit_predict(image, tmp_path / "marks.png")
    assert_array_equal(from_file, TextureSegmenter().fit_predict(image, scribbles))


def test_bad_scribbles_are_refused(mosaic):
    image, truth = mosaic
    scribbles = dots(truth, [0, 1, 2])
    for picture, marks, message in [
        (image, scribbles[1:], "shape"),
        (image, scribbles + 1, "must be -1"),
        (image, 0 * scribbles - 1, "2 to 64 classes"),
        (image, np.where(truth, image.astype(int), -1), "not a few flat colors"),
        (np.where(scribbles == 2, np.nan, image), scribbles, "Class 2"),
    ]:
        with pytest.raises(ValueError, match=message):
            TextureSegmenter().fit(picture, marks)


@pytest.mark.parametrize("kind", ["disc", "specks"])
def test_no_data_is_minus_one_however_it_is_given(segmenter, mosaic, rng, kind):
    image, truth = mosaic
    y, x = np.indices(image.shape)
    missing = np.hypot(y - 90, x - 105) > 88 if kind == "disc" else rng.random(image.shape) < 0.02
    labels = segmenter.fit_predict(np.where(missing, np.float32("nan"), image))
    assert_array_equal(labels < 0, missing)
    assert accuracy(np.where(missing, -1, truth), labels) > floor(segmenter) - 0.03
    hidden = np.where(missing, 0, image)
    for same in np.ma.masked_array(hidden, missing), np.dstack([hidden, ~missing * np.uint8(255)]):
        assert np.mean(segmenter.fit_predict(same) == labels) > 0.999
    with pytest.raises(ValueError, match="nothing is left"):
        segmenter.fit(np.ma.masked_array(image, True))


def test_storage_does_not_matter(segmenter, mosaic, tmp_path):
    image, _ = mosaic
    labels = segmenter.fit_predict(image)
    Image.fromarray(image + np.uint16(1000)).save(tmp_path / "dim.png")
    for same in [
        np.asfortranarray(image[::-1])[::-1],
        np.ma.masked_array(image, False),
        np.dstack([image] * 3 + [np.full_like(image, 255)]),
        image * np.uint16(257),
        image / 255,
        (image * 1e-20).astype(">f4"),
        image + 1e9,
        tmp_path / "dim.png",
    ]:
        assert accuracy(labels, segmenter.fit_predict(same)) > 0.995


@pytest.mark.parametrize("shape", [(40, 64), (64, 40), (9, 2000), (2000, 9)])
def test_any_shape(segmenter, shape):
    truth = np.indices(shape)[np.argmax(shape)] >= max(shape) // 2
    image = np.where(truth, *(make_texture(k, shape, random_state=0) for k in ("sand", "stripes")))
    assert accuracy(truth, segmenter.set_params(n_segments=2).fit_predict(image)) > 0.88


@pytest.mark.parametrize("value", [0, 77 / 255, (0.1, 0.5, 0.9)])
def test_a_flat_image_is_one_segment(segmenter, value):
    image = np.full((50, 61, np.size(value)), value)
    with pytest.warns(ConvergenceWarning, match="only 1 of 3"):
        assert not segmenter.fit_predict(image).any()
    assert TextureSegmenter("auto").fit(image).n_segments_ == 1


def test_spare_segments_split_textures_and_do_not_mix_them(mosaic):
    image, truth = mosaic
    labels = TextureSegmenter(6).fit_predict(image)
    assert set(labels.flat) == set(range(6))
    assert sum(np.bincount(truth[labels == one]).max() for one in range(6)) > 0.96 * truth.size


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@given(
    arrays(
        np.float32,
        array_shapes(min_dims=2, max_dims=2, min_side=8, max_side=40),
        elements=st.sampled_from([0, 1, 2, -5, 2.0**90, np.nan]),
    ).filter(lambda image: np.isfinite(image).any()),
    st.sampled_from([1, 2, 64, "auto"]),
)
def test_any_image_gets_labels_in_range(image, n_segments):
    segmenter = TextureSegmenter(n_segments, leave_out=()).fit(image)
    assert_array_equal(segmenter.labels_ < 0, np.isnan(image))
    assert set(segmenter.labels_.flat) - {-1} <= set(range(segmenter.n_segments_))


@pytest.mark.parametrize(
    "features", [*(kind() for kind in DESCRIPTORS), "gabor", ["patterns", "lbp16"]], ids=str
)
def test_any_descriptor_serves_as_features(segmenter, features):
    image, truth = make_mosaic(2, textures=["sand", "stripes"], shape=(128, 160))
    labels = segmenter.set_params(n_segments=2, features=features).fit_predict(image)
    assert accuracy(truth, labels) > 0.8
    assert not hasattr(features, "n_planes_in_")


@pytest.mark.parametrize(
    "features",
    [
        descriptors.TextureFeatures(2),
        descriptors.HaralickFeatures(),
        make_pipeline(BEMDDecomposer(), BIMFSelector(), descriptors.VarianceLBPHistogram([(8, 1)])),
    ],
    ids=["texture", "haralick", "modes"],
)
def test_whatever_local_features_takes_serves_too(features):
    image, truth = make_mosaic(2, textures=["sand", "stripes"], shape=(96, 112))
    assert accuracy(truth, TextureSegmenter(features=features).fit_predict(image)) > 0.9


@pytest.mark.parametrize(
    "features",
    [*(kind() for kind in DESCRIPTORS), descriptors.DominantLBPHistogram([(24, 3)])],
    ids=str,
)
def test_a_label_means_the_same_in_a_crop_and_in_a_larger_image(features):
    image, truth = make_mosaic(2, textures=["sand", "stripes"], shape=(160, 200), layout="disc")
    image = np.where(truth, image // 3, image)  # So that a crop has other statistics.
    segmenter = TextureSegmenter(features=features).fit(image)
    corner = segmenter.predict(image[:90, :90])
    assert np.mean(corner[:64, :64] == segmenter.labels_[:64, :64]) > 0.93
    larger = segmenter.predict(np.pad(image, [(0, 40), (0, 0)], "reflect"))
    assert np.mean(larger[:160] == segmenter.labels_) > 0.95


def test_invariant_features_ignore_a_rotation_that_the_default_sees():
    textures, angles = ["fibres", "clouds", "fibres"], [0, 0, 90]
    image, truth = make_mosaic(3, textures=textures, shape=(256, 256), angles=angles)
    assert accuracy(truth, TextureSegmenter(3).fit_predict(image)) > 0.96
    assert accuracy(truth % 2, TextureSegmenter(features="lbp16").fit_predict(image)) > 0.9


def test_memory_is_a_few_copies_of_the_image(segmenter, mosaic):
    image = np.tile(mosaic[0], (12, 10))
    segmenter.fit(mosaic[0])
    tracemalloc.start()
    segmenter.fit(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 70 * image.size


@pytest.mark.parametrize(
    ("segmenter", "shape", "message"),
    [
        (TextureSegmenter(0), (32, 32), "n_segments"),
        (TextureSegmenter(65), (32, 32), "n_segments"),
        (TextureSegmenter("many"), (32, 32), "n_segments"),
        (TextureSegmenter(method="zeng"), (32, 32), "method"),
        (TextureSegmenter(window=0), (32, 32), "window"),
        (TextureSegmenter(leave_out="frames"), (32, 32), "leave_out"),
        (TextureSegmenter(features="lbp8", window=4), (32, 32), "window"),
        (TextureSegmenter(window=8), (1100, 1100), "larger window"),
        (TextureSegmenter(features="lbp"), (32, 32), "'lbp8'"),
        (TextureSegmenter(features=[]), (32, 32), "descriptor"),
        (make_pattern_segmenter(2, 8, features=descriptors.HaralickFeatures()), (32, 32), "merge"),
        (
            TextureSegmenter(features=descriptors.VarianceLBPHistogram([(16, 2)], mapping="raw")),
            (32, 32),
            "65,536 bins",
        ),
        (TextureSegmenter(), (7, 32), "too small"),
        (make_pattern_segmenter("auto"), (64, 64), "method='merge'"),
        (make_pattern_segmenter(2), (32, 48), "larger than the image"),
    ],
)
def test_refusals_name_the_cause(segmenter, shape, message):
    with pytest.raises(ValueError, match=message):
        segmenter.fit(np.zeros(shape))


@pytest.mark.parametrize(
    "options",
    [
        {"data_range": 255},
        {"data_range": 255, "window": 3},
        {"features": descriptors.VarianceLBPHistogram([(8, 1)], step=2)},
    ],
)
def test_fit_many_keeps_the_units_that_parameters_are_given_in(options):
    image, truth = make_mosaic(2, textures=["sand", "weave"], shape=(192, 192), random_state=0)
    if "window" in options:
        image = (image // 2 + 100 * truth).astype(np.uint8)
    segmenter = TextureSegmenter(2, **options).fit_many([image, image[::-1]])
    assert accuracy(truth, segmenter.predict(image)) > 0.95
