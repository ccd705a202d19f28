"""The label-free segmenter on narrow phases, on flawed images, on bands and on many images."""

import pickle
import re
import warnings

import numpy as np
import pytest
import skimage.data
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage.filters import threshold_otsu
from sklearn.exceptions import ConvergenceWarning

from benchmarks import segmentation_scenes as scenes
from skltexture import MultiscalePatternHistogram, TextureSegmenter
from skltexture import segmentation_accuracy as accuracy
from skltexture._input.images import as_picture
from skltexture._prepare.light import even_light
from skltexture.datasets import make_mosaic, make_texture
from skltexture.segmentation import _sheet
from skltexture.segmentation.phases import _features, _mixture, _model

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def alloy(seed=0, threshold=0.6, sigma=3, side=192):
    """Dark grains in a bright matrix, with noise of a fifth of their contrast."""
    random = np.random.default_rng(seed)
    truth = 1 * (scenes.field(random, sigma, side) < threshold)
    return scenes.as_bytes(random.normal(90 + 60 * truth, 12)), truth


@pytest.mark.parametrize(("sigma", "threshold"), [(0.3, 1.5), (1, 0.5), (3, 2.4), (8, 0)])
def test_phases_of_any_size_and_share_are_found_in_order_of_brightness(sigma, threshold):
    image, truth = alloy(0, threshold, sigma)
    segmenter = TextureSegmenter(2).fit(image)
    assert segmenter.labels_.dtype == np.int32
    for phase in 0, 1:
        assert np.mean(segmenter.labels_[truth == phase] == phase) > 0.9
    assert_array_equal(pickle.loads(pickle.dumps(segmenter)).predict(image), segmenter.labels_)


@pytest.mark.parametrize("width", [2, 5, 8, 24])
def test_regular_stripes_are_neither_regions_nor_light(rng, width):
    truth = np.indices((256, 256))[1] // width % 2
    image = scenes.as_bytes(rng.normal(100 + 50 * truth, 12))
    assert np.mean(TextureSegmenter(2).fit_predict(image) == truth) > 0.95


def test_auto_counts_phases():
    image, truth = scenes.grains(1)
    segmenter = TextureSegmenter("auto").fit(image)
    assert segmenter.n_segments_ == 3
    assert accuracy(truth, segmenter.labels_) > 0.93


def test_the_scale_can_be_stated(mosaic):
    image, _ = mosaic
    by_pixels = TextureSegmenter(2, window=1).fit_predict(image)
    assert image[by_pixels == 0].mean() < image[by_pixels == 1].mean() - image.std()
    n_edges = [
        np.count_nonzero(np.diff(TextureSegmenter(3, window=window).fit_predict(image)))
        for window in (1, 4, 7, 24)
    ]
    assert n_edges == sorted(n_edges, reverse=True)
    with warnings.catch_warnings(action="ignore"):  # A wide window is kept to on narrow phases too.
        wide = TextureSegmenter(2, window=16).fit_predict(alloy()[0])
    assert 4 * np.count_nonzero(np.diff(wide)) < np.count_nonzero(np.diff(alloy()[1]))


@pytest.mark.parametrize("flaw", scenes.FLAWS)
def test_no_flaw_makes_regions_of_phases_or_phases_of_regions(flaw):
    for image, truth in alloy(side=256), make_mosaic(3, shape=(256, 256)):
        count = truth.max() + 1
        image, truth = scenes.add_flaw(image, truth, flaw)
        labels = TextureSegmenter(count).fit_predict(image)
        assert np.mean(labels[truth >= 0] >= 0) > 0.85  # A surround takes a margin with it.
        assert accuracy(np.where(labels < 0, -1, truth), labels) > 0.95


@pytest.mark.parametrize("name", ["coins", "astronaut", "retina"])
def test_a_photograph_is_no_mosaic(name):
    image = getattr(skimage.data, name)()
    step = len(image) // 250
    image = image[::step, ::step]
    grey = as_picture(image).planes[0]

    def unexplained(labels):
        return (grey - ndimage.mean(grey, labels, range(3))[labels])[labels >= 0].var()

    found, in_windows = (TextureSegmenter(3, window=one).fit_predict(image) for one in ("auto", 24))
    assert unexplained(found) < unexplained(in_windows)


def test_a_frame_a_bar_and_a_wild_pixel_are_left_out():
    image, truth = alloy()
    marked = np.pad(image.astype(float), 6)
    marked[170:174, 20:70] = 255
    marked[50, 50] = -1000
    segmenter = TextureSegmenter(2).fit(marked)
    for labels in segmenter.labels_, segmenter.predict(marked):
        assert (labels[(marked <= 0) | (marked == 255)] == -1).all()
        assert np.mean(labels[6:-6, 6:-6] == truth) > 0.96
    assert segmenter.set_params(leave_out=[]).fit_predict(marked).min() == 0


def test_a_mark_that_is_all_there_is_counts_and_noise_is_reported(rng):
    y, x = np.indices((128, 160))
    crack = abs(y - 60 - 10 * np.sin(x / 15)) < 1.2
    noise = rng.normal(150, 8, crack.shape)
    assert_array_equal(TextureSegmenter(2).fit_predict(np.where(crack, 0, noise)), ~crack)
    with pytest.warns(ConvergenceWarning, match="only cut up noise"):
        TextureSegmenter(2).fit(noise)


def test_fit_many_does_not_sort_images_by_their_focus():
    images, truths = zip(*(scenes.membranes(seed, 192) for seed in range(4)), strict=True)
    images = [*images[:2], *(ndimage.gaussian_filter(image, 0.6) for image in images[2:])]
    segmenter = TextureSegmenter(2).fit_many(images)
    assert accuracy(np.vstack(truths), np.vstack(list(map(segmenter.predict, images)))) > 0.85


COPIES = {
    "darker": lambda image: (0.7 * image).astype(np.uint8),
    "12 bits": lambda image: 16 * image.astype(np.uint16),
    "floats": lambda image: 1.0 * image,
    "offset": lambda image: 1000 + 4 * image.astype(np.uint16),
}


@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
def test_a_label_means_the_same_at_any_exposure(mosaic, copy):
    for image, truth in alloy(), mosaic:
        segmenter = TextureSegmenter(truth.max() + 1)
        for fit, images in (segmenter.fit, image), (segmenter.fit_many, [copy(image), image]):
            labels = fit(images).predict(image)
            assert accuracy(truth, labels) > 0.96
            assert np.mean(segmenter.predict(copy(image)) == labels) > 0.98


def test_a_crop_of_one_phase_keeps_it_though_noise_grows_with_brightness(rng):
    truth = np.digitize(scenes.field(rng, 8, 256), [-0.6, 0.7])
    levels = np.array([60, 110, 160])
    segmenter = TextureSegmenter(3).fit(levels[truth] * rng.normal(1, 0.07, truth.shape))
    for phase, level in enumerate(levels):
        assert np.mean(segmenter.predict(level * rng.normal(1, 0.07, (96, 96))) == phase) > 0.99


def test_the_share_of_a_phase_is_not_taken_for_exposure():
    segmenter = TextureSegmenter(2).fit(alloy()[0])
    for threshold in -9, -1.5, 2, 9:  # The first and the last hold one phase only.
        image, truth = alloy(1, threshold)
        assert np.mean(segmenter.predict(image) == truth) > 0.97


@pytest.mark.parametrize("most_windows", [10_000, 300])
def test_fit_many_sees_the_edge_of_every_image_and_one_odd_image(monkeypatch, most_windows):
    monkeypatch.setattr(_sheet, "_MAX_WINDOWS", most_windows)  # The second leaves room for a sixth.
    images = [make_texture("sand", (160, 160), random_state=seed) for seed in range(36)]
    images[4] = make_texture("weave", (160, 160), random_state=0)
    coating = make_texture("stripes", (28, 160), random_state=0)
    images = [np.vstack([coating, image]) for image in images]
    segmenter = TextureSegmenter(3).fit_many(images)
    truth = np.zeros((2, 188, 160), int)
    truth[1] = 1
    truth[:, :28] = 2
    labels = [segmenter.predict(image) for image in images[3:5]]
    assert accuracy(np.vstack(truth), np.vstack(labels)) > 0.95


def test_fit_many_takes_any_sizes_and_names_an_image_with_other_bands():
    image, truth = alloy()
    images = [np.tile(image[:20], (1, 12)), np.tile(image[:, :20], (12, 1)), image[:8, :8], image]
    assert np.mean(TextureSegmenter(2).fit_many(images).predict(image) == truth) > 0.97
    with pytest.raises(ValueError, match=r"Image 1.*2 band"):
        TextureSegmenter(2).fit_many([image, np.array([image, image])])
    with pytest.raises(ValueError, match="2 band"):
        TextureSegmenter(2).fit(image).predict(np.array([image, image]))


@pytest.mark.parametrize("cue", ["narrow phase", "texture", "correlation"])
def test_every_band_counts(rng, cue):
    bands = rng.normal(100, 10, (6, 192, 192))
    truth = make_mosaic(2, shape=(192, 192))[1]
    if cue == "narrow phase":
        bands[4], truth = alloy()
    elif cue == "texture":
        bands[4] = np.where(truth, bands[4], 100 + 10 * scenes.field(rng, 1, 192))
    else:
        bands[4] = 100 + np.where(truth, 0.7, -0.7) * (bands[2] - 100) + 0.71 * (bands[4] - 100)
    bands[1, 5, 5] = np.nan
    segmenter = TextureSegmenter(2)
    assert accuracy(truth, segmenter.fit_predict(bands)) > 0.96
    assert segmenter.labels_[5, 5] == -1
    assert accuracy(truth, segmenter.fit_many([bands, 0.7 * bands]).predict(bands)) > 0.96


def test_the_default_descriptor_finds_the_pair_of_bands_that_correlates(rng):
    images = rng.normal(size=(2, 6, 64, 64))
    images[1, 4] = images[1, 2]
    descriptor = MultiscalePatternHistogram().fit(images)
    assert [2, 4] in descriptor.pairs_
    names = descriptor.get_feature_names_out()
    (highest,) = [
        at
        for at, name in enumerate(names)
        if re.fullmatch(r"\D+2_\D+4_bin7", name) and "patterns" not in name
    ]
    unrelated, equal = descriptor.transform(images)[:, highest]
    assert unrelated < 0.01 * equal


def test_one_color_never_comes_silently(mosaic, rng):
    with pytest.warns(ConvergenceWarning, match="One segment covers"):
        TextureSegmenter("auto").fit(rng.normal(size=(128, 128)))
    with pytest.warns(ConvergenceWarning, match="One segment covers"):
        TextureSegmenter(2, window=32).fit(alloy(side=384)[0])
    segmenter = TextureSegmenter(2).fit(alloy()[0])
    with pytest.warns(ConvergenceWarning, match="unlike those in the fit"):
        segmenter.predict(scenes.as_bytes(200 + 2 * np.sin(np.indices((64, 64))[0])))


def test_tiles_leave_no_seams(monkeypatch):
    image, _ = alloy()
    segmenter = TextureSegmenter(3, window=7).fit(image)
    monkeypatch.setattr(_model, "_TILE", 50)
    assert_array_equal(segmenter.predict(image), segmenter.labels_)


def test_light_is_evened_and_a_layer_is_no_light():
    layers = np.where(np.indices((192, 192))[0] < 60, 200, 90) + alloy()[0] / 10
    assert_array_equal(even_light(as_picture(layers)).planes[0], layers)
    lit, _ = scenes.add_flaw(layers, None, "vignetting")
    gains = even_light(as_picture(lit)).planes[0] / layers
    assert gains.std() < 0.2 * np.std(lit / layers)


@pytest.mark.parametrize("radius", [1, 2])
def test_sharpening_is_scipys(rng, radius):
    plane = rng.random((9, 13), np.float32)
    low = ndimage.minimum_filter(plane, 2 * radius + 1)
    high = ndimage.maximum_filter(plane, 2 * radius + 1)
    expected = np.where(high - plane < plane - low, high, low)
    assert_array_equal(_features._sharpen(plane, radius), expected)


def test_the_first_cut_is_otsus():
    values = alloy()[0].ravel()[:4000]
    labels = _mixture.divide(values[:, None] / values.std(), 2)[-1]
    assert_allclose(accuracy([labels], [values > threshold_otsu(values)]), 1)
