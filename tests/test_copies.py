"""Whatever holds images out keeps copies together."""

import io

import numpy as np
import pandas as pd
import pytest
import skimage.data
from PIL import Image

import skltexture as s
from skltexture.datasets import extract_tiles, make_texture


def jpeg(image, quality=80):
    stream = io.BytesIO()
    Image.fromarray(image).save(stream, "JPEG", quality=quality)
    return np.asarray(Image.open(stream))


def resized(image, side):
    return np.asarray(Image.fromarray(image).resize((side, side)))


CHANGES = {
    "the same": np.copy,
    "turned": np.rot90,
    "flipped": np.fliplr,
    "JPEG": jpeg,
    "smaller": lambda image: resized(image, len(image) * 3 // 4),
    "all at once": lambda image: jpeg(resized(image.T[::-1], 150), 90),
}
changes = pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)


def textures(kind, count, first=0):
    return [make_texture(kind, (128, 128), random_state=first + seed) for seed in range(count)]


@changes
def test_altered_copies_are_found(change):
    photos = [skimage.data.brick()[:256, :256], skimage.data.grass()[:200, :200]]
    images = [*photos, *textures("sand", 2), *textures("pebbles", 2), *textures("weave", 2)]
    assert s.group_copies([*images, *map(change, images)]).tolist() == [*range(8)] * 2


def test_parts_that_only_look_alike_are_no_copies(rng):
    rows, columns = np.indices((160, 160))
    layout = 60 + 120 * (np.hypot(rows - 80, columns - 80) < 70) - 50 * (columns % 50 < 5)
    parts = layout + rng.normal(0, 4, (8, 160, 160))
    assert np.corrcoef(parts[0].ravel(), parts[1].ravel())[0, 1] > 0.99
    assert s.group_copies(parts).tolist() == [*range(8)]


def test_many_copies_are_one_group(rng):
    image, other = textures("sand", 2)
    copies = [image + rng.normal(0, 0.3, image.shape) for _ in range(40)]
    assert s.group_copies([*copies, other]).tolist() == [0] * 40 + [1]


@changes
def test_copies_do_not_raise_the_held_out_accuracy(change):
    images = textures("sand", 16)
    with pytest.warns(UserWarning, match="chance"):
        model = s.TextureClassifier(views=[]).fit([*images, *map(change, images)], [0, 1] * 16)
    assert model.held_out_accuracy_ < 0.7


@pytest.mark.parametrize("change", [np.copy, jpeg])
@pytest.mark.parametrize("n_images", [5, 20])
def test_copies_do_not_lower_a_detectors_threshold(change, n_images):
    good = textures("pebbles", n_images)
    detector = s.DefectDetector().fit([*good, *map(change, good)])
    assert detector.threshold_ > 0.93 * s.DefectDetector().fit(good).threshold_
    assert np.array_equal(*detector.training_scores_.reshape(2, -1))


def test_copies_of_one_part_are_too_few():
    (part,) = textures("sand", 1)
    with pytest.warns(UserWarning, match="1 good image.*not counting copies"):
        s.DefectDetector().fit([np.rot90(part, turns) for turns in range(4)])


@pytest.mark.parametrize("kind", ["weave", "pebbles"])
@pytest.mark.parametrize("n_good", [6, 8])
def test_two_spotted_parts_do_not_hide_each_other(kind, n_good):
    images = textures(kind, n_good + 2, first=20)
    threshold = s.DefectDetector().fit(images[2:]).threshold_
    spot = np.hypot(*np.indices((128, 128)) - 50) < 6
    images[:2] = (np.where(spot, np.uint8(0), one) for one in images[:2])
    detector = s.DefectDetector().fit(images)
    assert detector.suspects_.tolist() == [0, 1]
    assert detector.threshold_ == pytest.approx(threshold, rel=0.1)


def test_copies_do_not_raise_the_held_out_iou():
    images = textures("sand", 3)
    halves = np.indices((128, 128))[1] // 64
    labels = [halves, halves.T, halves[:, ::-1]]
    model = s.PixelClassifier()
    assert s.cross_val_iou(model, images * 2, labels * 2) == s.cross_val_iou(model, images, labels)
    with pytest.raises(ValueError, match="no copies"):
        s.cross_val_iou(model, [images[0], images[0].T], labels[:2])


@pytest.mark.parametrize("missing", [np.nan, None, pd.NA])
@pytest.mark.parametrize("kind", [list, pd.Series])
def test_a_missing_label_or_group_is_an_error(missing, kind):
    images, table, y = textures("sand", 4), np.eye(4), ["a", "a", "b", "b"]
    gappy = kind(["a", missing, "b", "b"])
    for call in [
        lambda: s.TextureClassifier().fit(images, gappy),
        lambda: s.TextureClassifier().fit(images, y, gappy),
        lambda: s.make_vsbemd_lbp().fit(images, gappy),
        lambda: s.KernelRidgeClassifier().fit(table, gappy),
        lambda: s.compare_classifiers(images, gappy),
        lambda: next(s.FewShotSplit(1).split(table, gappy)),
        lambda: extract_tiles(images, gappy),
    ]:
        with pytest.raises(ValueError, match=r"Input contains NaN or None: \w+\[1\]"):
            call()
