"""The recommended classifier on flawed pictures, subtle classes and strangers."""

import pickle

import numpy as np
import pytest
import skimage.data
from scipy import ndimage
from sklearn.metrics import euclidean_distances

from skltexture import KernelRidgeClassifier, TextureClassifier, TextureFeatures
from skltexture.classification import AlteredView, select_examples
from skltexture.classification._examples import medoids

PHOTOS = [getattr(skimage.data, name)() for name in ("brick", "grass", "gravel")]
GRAVEL = PHOTOS[2].astype(np.float32)
FEW_VIEWS = [AlteredView(0.7), AlteredView(1.4), AlteredView(crop=0.6, gamma=0.7)]


def tiles(photo, count, start=0, side=64):
    corners = side * np.indices((len(photo) // side,) * 2).reshape(2, -1).T
    corners = np.random.default_rng(0).permutation(corners)[start : start + count]
    return [photo[y : y + side, x : x + side] for y, x in corners]


def labelled(photos, count, start=0):
    images = [tile for photo in photos for tile in tiles(photo, count, start)]
    return images, np.repeat(range(len(photos)), count)


def quick(**parameters):
    return TextureClassifier(views=FEW_VIEWS, **parameters)


def put(image, where, value):
    image = image.astype(np.float32)
    image[where] = value
    return image


TESTS, TRUTH = labelled(PHOTOS, 8, 4)


@pytest.fixture(scope="module")
def model():
    return TextureClassifier().fit(*labelled(PHOTOS, 4))


FLAWS = {
    "border": lambda image: np.pad(image, 2),
    "wild pixel": lambda image: put(image, (9, 9), -1000),
    "scale bar": lambda image: put(image, np.s_[54:58, 30:60], 255),
    "patch": lambda image: put(image, np.s_[10:30, 10:30], 255),
    "offset": lambda image: image.astype(np.uint16) + 1000,
    "negative offset": lambda image: image - 1000.0,
    "offset and frame": lambda image: np.pad(image + 1000.0, 1),
}


@pytest.mark.parametrize("flaw", FLAWS.values(), ids=FLAWS)
def test_flaws_change_no_label(model, flaw):
    assert model.score(list(map(flaw, TESTS)), TRUTH) == model.score(TESTS, TRUTH) == 1


def test_nothing_is_left_out_on_request():
    framed = list(map(FLAWS["border"], TESTS))
    assert quick(leave_out=[]).fit(*labelled(PHOTOS, 4)).score(framed, TRUTH) < 0.9


@pytest.mark.parametrize("gain", [4, 16])
def test_more_bits_are_not_taken_for_an_offset(model, gain):
    brighter = [image.astype(np.uint16) * gain for image in TESTS]
    np.testing.assert_allclose(model.predict_proba(brighter), model.predict_proba(TESTS), atol=1e-3)


@pytest.mark.parametrize("name", ["border", "scale bar", "offset"])
def test_a_flaw_in_training_is_not_what_tells_classes_apart(name):
    images, y = labelled(PHOTOS[1:], 4)
    model = quick().fit([*map(FLAWS[name], images[:4]), *images[4:]], y)
    tests, truth = labelled(PHOTOS[1:], 8, 4)
    assert model.score([*tests[:8], *map(FLAWS[name], tests[8:])], truth) == 1


def test_texture_features_ignore_a_few_wild_pixels():
    image = np.dstack(PHOTOS)[:96, :96]
    features = TextureFeatures()
    for clean in image, image[..., 0]:
        wild = put(put(clean, (9, 9), -1000), (50, 60), 65535)
        rows = features.transform([clean, wild, clean[::-1] ** 0.9])
        assert np.linalg.norm(rows[0] - rows[1]) < 2 * np.linalg.norm(rows[0] - rows[2])


def test_grey_images_after_color_get_the_answers_of_training_on_grey():
    tints = [1, 0.6, 0.4], [0.5, 1, 0.5], [0.6, 0.7, 1]
    photos = [photo[..., None] * tint for photo, tint in zip(PHOTOS, tints, strict=True)]
    color = quick().fit(*labelled(photos, 4))
    grey = quick().fit(*labelled(PHOTOS, 4))
    np.testing.assert_allclose(color.predict_proba(TESTS), grey.predict_proba(TESTS), atol=0.02)
    assert grey.grey_ is None
    # Here being grey is what marks a class.
    mixed = quick().fit(*labelled([PHOTOS[0], photos[0]], 4))
    assert mixed.score(*labelled([PHOTOS[0], photos[0]], 8, 4)) == 1


def turned(photo, angle):
    return ndimage.rotate(photo, angle, reshape=False)[80:-80, 80:-80]


BRUSHED = ndimage.gaussian_filter(GRAVEL, (0, 4))
WEAVE = 128 + (BRUSHED + BRUSHED.T - 2 * GRAVEL.mean())
WEAVE += 30 * np.cos(np.indices(GRAVEL.shape) * 0.6).sum(axis=0)
CUES = {
    "direction": [BRUSHED, BRUSHED.T],
    "direction of three": [BRUSHED, BRUSHED.T, turned(BRUSHED, 45)],
    "direction of a weave": [turned(WEAVE, 22.5), turned(WEAVE[::-1], -22.5)],
    "brightness": [GRAVEL, 0.6 * GRAVEL[::-1]],
    "scale": [GRAVEL, ndimage.zoom(GRAVEL[::-1], 1.3)],
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", CUES)
def test_the_cue_that_separates_classes_is_found_and_named(name):
    photos = [*CUES[name], PHOTOS[0]]
    model = pickle.loads(pickle.dumps(TextureClassifier().fit(*labelled(photos, 4))))
    assert model.cues_[0, 1] == name.split()[0]
    assert len(photos) - 1 not in {label for pair in model.cues_ for label in pair}
    tests, truth = labelled(photos, 12, 4)
    assert model.score(tests, truth) >= 0.9
    assert model.score([tile / 255 for tile in tests], truth) >= 0.9


def test_no_cue_is_learnt_where_texture_is_enough(model):
    assert model.cues_ == {}
    assert model.score([np.rot90(image) // 2 for image in TESTS], TRUTH) == 1


def test_tiles_of_one_sample_are_no_evidence_for_a_cue():
    photos = [GRAVEL, 0.8 * GRAVEL[::-1], 0.7 * GRAVEL[:, ::-1], 0.56 * GRAVEL.T]
    images, groups = labelled(photos, 6)
    assert quick().fit(images, groups // 2).cues_ == {(0, 1): "brightness"}
    with pytest.warns(UserWarning, match="chance"):
        assert quick().fit(images, groups // 2, groups).cues_ == {}


def test_strangers_are_unfamiliar_and_get_flat_probabilities(model, rng):
    strangers = [rng.integers(256, size=(64, 64)), rng.normal(128, 10, (64, 64))]
    strangers += [
        np.full((64, 64), 9),
        skimage.data.text()[:64, :64],
        skimage.data.moon()[:64, :64],
    ]
    answers = model.assess(strangers)
    assert answers.is_unfamiliar.all()
    assert answers.probabilities.max() < 0.45
    np.testing.assert_array_equal(answers.familiarity, model.score_samples(strangers))
    np.testing.assert_array_equal(answers.labels, model.predict(strangers))
    known = model.assess(TESTS)
    np.testing.assert_array_equal(known.is_unfamiliar, known.familiarity < model.offset_)
    assert known.is_unfamiliar.mean() < 0.15
    assert np.median(known.probabilities.max(axis=1)) > 0.9


def test_held_out_accuracy_goes_by_group(model):
    assert model.held_out_accuracy_ == 1
    assert np.isnan(quick().fit(*labelled(PHOTOS, 1)).held_out_accuracy_)
    images, groups = labelled([*PHOTOS, skimage.data.moon()], 4)
    assert quick().fit(images, groups % 2).held_out_accuracy_ > 0.9
    with pytest.warns(UserWarning, match="chance"):
        assert quick().fit(images, groups % 2, groups).held_out_accuracy_ < 0.7


@pytest.mark.filterwarnings("ignore:Held-out")
def test_many_images_of_one_class_cost_the_other_little():
    photos = [GRAVEL, ndimage.gaussian_filter(GRAVEL[::-1], 0.4)]
    rare = tiles(photos[1], 50, 0, 32)
    recalls = []
    for count in 2, 100:
        model = quick().fit(tiles(photos[0], count, 0, 32) + rare[:2], [0] * count + [1, 1])
        recalls.append(model.predict(rare[2:]).mean())
    assert recalls[1] >= recalls[0] - 0.05


def test_a_weight_of_zero_leaves_an_image_out_and_others_settle_conflicts():
    images, y = labelled(PHOTOS, 3)
    weighted = quick().fit([*images, TESTS[0]], [*y, 7], sample_weight=[1] * 9 + [0])
    expected = quick().fit(images, y).predict_proba(TESTS)
    np.testing.assert_array_equal(weighted.predict_proba(TESTS), expected)
    for weights, label in ([5, 1], 0), ([1, 5], 1):
        model = quick().fit([*images, TESTS[-1], TESTS[-1]], [*y, 0, 1], None, [1] * 9 + weights)
        assert model.predict(TESTS[-1:]) == [label]
    with pytest.raises(ValueError, match="sample_weight"):
        KernelRidgeClassifier().fit([[0], [1]], [0, 1], sample_weight=[1, -1])


@pytest.mark.parametrize("difference", ["texture", "level", "correlation"])
def test_one_band_or_one_pair_among_many_is_enough(difference, rng):
    def stack(label):
        bands = ndimage.gaussian_filter(rng.normal(size=(10, 40, 40)), (0, 1, 1))
        if label and difference == "texture":
            bands[7] = 2 * ndimage.gaussian_filter(bands[7], 1.5)
        if label and difference == "correlation":
            bands[7] = 0.6 * bands[2] + 0.8 * bands[7]
        bands = 100 + 60 * bands
        bands[7] *= 1.3 if label and difference == "level" else 1
        return bands * rng.uniform(0.7, 1.3)

    model = quick().fit(list(map(stack, [0, 1] * 3)), [0, 1] * 3)
    assert model.score(list(map(stack, [0, 1] * 10)), [0, 1] * 10) >= 0.95


def test_a_view_of_a_small_stack_keeps_its_bands_first():
    view = AlteredView(0.6, stretch=2).fit_transform([np.ones((24, 64, 64))])[0]
    assert view.shape == (1, 24, 38, 64)


def test_selected_examples_cover_the_classes_largest_first():
    images = tiles(PHOTOS[0], 4) + tiles(PHOTOS[1], 20) + tiles(PHOTOS[2], 10)
    images[::2] = [np.pad(image, 2) for image in images[::2]]
    y = np.repeat([0, 1, 2], [4, 20, 10])
    assert y[select_examples(images, 3)].tolist() == [1, 2, 0]
    assert sorted(select_examples(images[:1] * 4, 4)) == [0, 1, 2, 3]
    with pytest.raises(ValueError, match="n must be an integer from 1 to 34"):
        select_examples(images, 35)


def test_medoids_are_no_worse_than_plain_greedy_ones(rng):
    distances = euclidean_distances(rng.random((60, 3)))
    greedy = []
    for _ in range(8):
        costs = [distances[[*greedy, row]].min(axis=0).sum() for row in range(60)]
        greedy.append(np.argmin(costs))
    cost = distances[medoids(distances, 8)].min(axis=0).sum()
    assert cost <= distances[greedy].min(axis=0).sum() + 1e-9
