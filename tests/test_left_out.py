"""What was learnt beats a finder of frames and marks, and a true surround is still left out."""

import numpy as np
import pytest
from scipy import ndimage

from skltexture import PixelClassifier, TextureSegmenter, surface_mask
from skltexture.datasets import make_texture

SHAPE = 192, 192
ROWS, COLUMNS = np.indices(SHAPE)
INSIDE = np.hypot(ROWS - 90, COLUMNS - 100) < 35
ALONG_THE_TOP = ROWS < 40
AROUND = np.hypot(ROWS - 95.5, COLUMNS - 95.5) > 92


def sand(seed):
    return make_texture("sand", SHAPE, random_state=seed)


def with_void(seed, void, noise=1.5):
    quiet = np.random.default_rng(seed).normal(15, noise, SHAPE)
    return np.rint(np.where(void, quiet, sand(seed))).astype(np.uint8)


def with_spots(seed, count, shape):
    """Return sand with saturated discs or squares, and where they are."""
    spots = np.zeros(SHAPE, bool)
    for cell in np.random.default_rng(seed).permutation(25)[:count]:
        down, across = abs(ROWS - 24 - 36 * (cell // 5)), abs(COLUMNS - 24 - 36 * (cell % 5))
        spots |= (np.hypot if shape == "discs" else np.maximum)(down, across) < 9
    return np.where(spots, 255, sand(seed) * 0.7).astype(np.uint8), spots


@pytest.mark.parametrize("gain", [1, 0.7, 16])
@pytest.mark.parametrize("void", [ALONG_THE_TOP, ALONG_THE_TOP | INSIDE], ids=["alone", "as well"])
@pytest.mark.parametrize("job", ["masks", "no labels"])
def test_a_learnt_void_along_a_side_is_that_class(job, void, gain):
    images = [with_void(seed, INSIDE) for seed in range(2)]
    new = np.rint(gain * with_void(5, void).astype(float)).astype(np.uint16)
    assert not surface_mask(new)[:35].any()
    if job == "masks":
        labels = PixelClassifier().fit(images, [INSIDE] * 2).predict([new])[0]
    else:
        segmenter = TextureSegmenter(2).fit_many(images)
        labels = segmenter.predict(new) == segmenter.predict(images[0])[90, 100]
    assert np.mean(labels == void) > 0.97


@pytest.mark.parametrize("value", [0, 15, 128, 255])
def test_a_data_bar_is_no_learnt_void(value):
    model = PixelClassifier().fit([with_void(seed, INSIDE) for seed in range(2)], [INSIDE] * 2)
    labels = model.predict([np.where(ALONG_THE_TOP, np.uint8(value), sand(5))])[0]
    assert np.array_equal(labels == -1, ALONG_THE_TOP)


def test_a_labelled_void_along_a_side_leaves_other_frames_out():
    images = [with_void(seed, ALONG_THE_TOP) for seed in range(2)]
    model = PixelClassifier().fit(images, [ALONG_THE_TOP] * 2)
    labels = model.predict([np.pad(images[0], [(0, 20), (0, 0)], constant_values=255)])[0]
    assert np.mean(labels[:192] == ALONG_THE_TOP) > 0.98
    assert (labels[192:] == -1).all()


@pytest.mark.parametrize("shape", ["discs", "squares"])
@pytest.mark.parametrize("count", [1, 3])
def test_a_few_of_the_learnt_spots_are_no_glare_and_no_marks(shape, count):
    segmenter = TextureSegmenter(2).fit_many([with_spots(seed, 25, shape)[0] for seed in range(2)])
    image, spots = with_spots(7, count, shape)
    assert not surface_mask(image)[spots].any()
    labels = segmenter.predict(image)
    assert labels.min() == 0
    assert np.mean(labels[spots] == 1) > 0.9
    assert np.mean(labels[~spots] == 0) > 0.99


def test_a_scale_bar_beside_a_white_phase_is_left_out():
    image, _ = with_spots(0, 25, "discs")
    image[183:189, 100:170] = 255
    segmenter = TextureSegmenter(2).fit(image)
    for labels in segmenter.labels_, segmenter.predict(image):
        assert (labels[183:189, 100:170] == -1).all()


def test_the_ground_around_a_round_view_is_no_black_pore():
    image = np.where(AROUND | INSIDE, np.uint8(0), sand(0))
    labels = TextureSegmenter(2).fit_many([image, image[::-1]]).predict(image)
    assert (labels[AROUND] == -1).all()
    assert labels[INSIDE].min() >= 0


@pytest.mark.parametrize("value", [0, 128, 255])
def test_strokes_up_to_the_rim_leave_the_surround_out(value):
    truth = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=SHAPE), 5) > 0
    image = np.where(AROUND, value, sand(0) // 2 + 80 * truth).astype(np.uint8)
    strokes = np.where((ROWS % 24 == 0) & ~AROUND, truth, -1)
    assert (strokes[~surface_mask(image)] >= 0).any()
    labels = PixelClassifier().fit([image], [strokes]).predict([image])[0]
    assert (labels[AROUND] == -1).all()
    assert np.mean((labels == truth)[labels >= 0]) > 0.9


@pytest.mark.parametrize("distance", [np.hypot, np.maximum], ids=["round", "square"])
@pytest.mark.parametrize("noise", [0, 2])
def test_the_background_of_a_lone_object_stays(distance, noise):
    background = distance(abs(ROWS - 90), abs(COLUMNS - 100)) > 55
    image = with_void(0, background, noise)
    assert surface_mask(image).all()
    labels = TextureSegmenter(2).fit_predict(image)
    assert np.mean((labels == labels[0, 0]) == background) > 0.95


@pytest.mark.parametrize("noise", [0, 2])
@pytest.mark.parametrize("turns", [0, 1])
def test_wide_stripes_stay(noise, turns):
    levels = np.repeat([70, 20, 130, 200, 40, 70], [40, 50, 12, 30, 10, 50])
    image = np.rint(np.random.default_rng(0).normal(levels, noise, SHAPE)).astype(np.uint8)
    assert surface_mask(np.rot90(image, turns)).all()
