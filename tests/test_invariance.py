"""What must change no answer, in every estimator that learns from images."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from sklearn.base import clone

import skltexture as s
from skltexture._base import ImageTransformer
from skltexture.datasets import add_flaw, make_texture

SHAPE = 96, 96
ROWS, COLUMNS = np.indices(SHAPE)
SURROUNDS = {
    "frame": np.minimum(np.minimum(ROWS, COLUMNS), 95 - np.maximum(ROWS, COLUMNS)) < 5,
    "bar": ROWS >= 84,
    "round view": np.hypot(ROWS - 47.5, COLUMNS - 47.5) > 46,
}
examples = settings(max_examples=3, deadline=None, derandomize=True)


def texture(kind, seed, gain=1):
    return np.rint(gain * make_texture(kind, SHAPE, random_state=seed)).astype(np.uint8)


def phases(seed):
    """Return two phases, whose shares and exposure differ from image to image, and their labels."""
    random = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(random.normal(size=SHAPE), 4)
    labels = (field > np.quantile(field, random.uniform(0.3, 0.7))).astype(int)
    image = random.uniform(0.8, 1.2) * random.normal(80 + 70 * labels, 12)
    return np.rint(image).astype(np.uint8), labels


class Job:
    """An estimator, its training images and their targets, and some new images."""

    def __init__(self, estimator, images, targets, new):
        self.estimator, self.images, self.targets, self.new = estimator, images, targets, new

    def fit(self, order=None, change=np.asarray):
        order = range(len(self.images)) if order is None else order
        images = [change(self.images[at]) for at in order]
        if isinstance(self.estimator, s.TextureSegmenter):
            return clone(self.estimator).fit_many(images)
        return clone(self.estimator).fit(images, self.targets and [self.targets[i] for i in order])

    def answers(self, model, change=np.asarray):
        new = list(map(change, self.new))
        if isinstance(model, s.TextureSegmenter):
            return np.array(list(map(model.predict, new)))
        methods = "predict_proba", "decision_function", "transform"
        return next(getattr(model, name) for name in methods if hasattr(model, name))(new)

    def labels(self, model, change=np.asarray):
        is_segmenter = isinstance(model, s.TextureSegmenter)
        return (
            self.answers(model, change) if is_segmenter else model.predict([*map(change, self.new)])
        )


def classes(first, count):
    """Two of the three classes differ only in brightness."""
    kinds = ("sand", 1), ("sand", 0.6), ("weave", 1)
    seeds = iter(range(first, 1000))
    return [texture(kind, next(seeds), gain) for _ in range(count) for kind, gain in kinds]


IMAGES, MASKS = map(list, zip(*map(phases, range(3)), strict=True))
STROKES = [np.where((ROWS % 16 == 8) & (abs(COLUMNS - 48) < 20), mask, -1) for mask in MASKS]
NEW = [phases(seed)[0] for seed in (3, 4)]
GOOD = [texture("weave", seed) for seed in range(8)]
FLAWED = add_flaw(GOOD[7], "spot", center=(40, 50), random_state=0)[0]
HEADS = {
    "classes": Job(s.TextureClassifier(), classes(0, 3), [0, 1, 2] * 3, classes(50, 2)),
    "masks": Job(s.PixelClassifier(), IMAGES, MASKS, NEW),
    "strokes": Job(s.PixelClassifier(), IMAGES, STROKES, NEW),
    "phases": Job(s.TextureSegmenter(2), IMAGES, None, NEW),
    "defects": Job(s.DefectDetector(), GOOD[:6], None, [GOOD[6], FLAWED]),
}
LEARNERS = [
    s.PCAPatternMap(templates="data"),
    s.TextureFeatures("auto"),
    *(
        kind()
        for kind in (getattr(s, name) for name in s.__all__)
        if isinstance(kind, type) and issubclass(kind, ImageTransformer)
        if kind._learns is True and kind is not s.NetworkFeatures
    ),
]
JOBS = HEADS | {repr(one): Job(one, classes(0, 2), [0, 1, 2] * 2, NEW) for one in LEARNERS}


@pytest.fixture(scope="module")
def fitted():
    return {}


def plain(fitted, name):
    if name not in fitted:
        fitted[name] = JOBS[name].fit()
    return JOBS[name], fitted[name]


def test_the_jobs_are_real(fitted):
    assert len(LEARNERS) >= 8
    job, model = plain(fitted, "classes")
    assert model.cues_ == {(0, 1): "brightness"}
    assert job.labels(model).tolist() == [0, 1, 2] * 2
    job, model = plain(fitted, "defects")
    assert job.labels(model).tolist() == [1, -1]


@pytest.mark.parametrize("name", JOBS)
@examples
@given(data=st.data())
def test_order_and_repeats_change_nothing(fitted, name, data):
    job, model = plain(fitted, name)
    positions = range(len(job.images))
    repeats = data.draw(st.lists(st.sampled_from(positions), min_size=1, max_size=9))
    order = data.draw(st.permutations([*positions, *repeats]))
    assert_array_equal(job.answers(job.fit(order[::-1])), job.answers(model))


def at_depth(white):
    if white == 1:
        return lambda image: image / 255
    return lambda image: np.rint(image * (white / 255)).astype(np.uint16)


@pytest.mark.parametrize("name", HEADS)
@pytest.mark.parametrize("white", [1, 255, 1023, 4080, 4095, 16383, 65535])
def test_the_bit_depth_changes_nothing(fitted, name, white):
    job, model = plain(fitted, name)
    expected = job.labels(model)
    assert np.mean(job.labels(model, at_depth(white)) == expected) > 0.995
    deep = job.fit(change=at_depth(white))
    for change in np.asarray, at_depth(white):
        assert np.mean(job.labels(deep, change) == expected) > 0.99


@pytest.mark.parametrize("name", HEADS)
def test_training_images_may_differ_in_depth(fitted, name):
    job, model = plain(fitted, name)
    changes = [np.asarray, at_depth(4095), at_depth(65535), at_depth(1)]
    mixed = job.fit(change=lambda image: changes.append(changes.pop(0)) or changes[0](image))
    assert np.mean(job.labels(mixed) == job.labels(model)) > 0.98


@pytest.mark.parametrize("name", JOBS)
def test_how_grey_is_stored_changes_nothing(fitted, name):
    job, model = plain(fitted, name)

    def as_rgb(image):
        return np.dstack([image] * 3)

    assert_allclose(job.answers(model, as_rgb), job.answers(model), atol=1e-3)
    assert_allclose(job.answers(job.fit(change=as_rgb)), job.answers(model), atol=1e-3)


@pytest.mark.parametrize("name", ["masks", "strokes", "phases"])
@pytest.mark.parametrize("n_channels", [1, 3])
def test_a_model_of_colour_refuses_grey_however_it_is_stored(name, n_channels):
    job = HEADS[name]
    model = job.fit(change=lambda image: np.dstack([image, image // 2, 255 - image]))
    with pytest.raises(ValueError, match="fitted on colour"):
        job.answers(model, lambda image: np.dstack([image] * n_channels))


@pytest.mark.parametrize("name", HEADS)
@pytest.mark.parametrize("surround", SURROUNDS)
@examples
@given(values=st.lists(st.integers(1, 255), min_size=2, max_size=2))
def test_the_value_of_a_surround_changes_nothing(fitted, name, surround, values):
    job, outside = HEADS[name], SURROUNDS[surround]
    if name == "masks":
        job = Job(job.estimator, IMAGES, [np.where(outside, -1, mask) for mask in MASKS], NEW)
    elif name == "strokes":
        job = Job(job.estimator, IMAGES, [np.where(outside, -1, one) for one in STROKES], NEW)

    def with_surround(value):
        return lambda image: np.where(outside, np.uint8(value), image)

    if (name, surround) not in fitted:
        fitted[name, surround] = job.labels(job.fit(change=with_surround(0)), with_surround(0))
    found = job.labels(job.fit(change=with_surround(values[0])), with_surround(values[1]))
    assert np.mean(found == fitted[name, surround]) > 0.98
    assert found.ndim == 1 or (found[:, outside] == -1).all()
