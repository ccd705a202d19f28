import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import jaccard_score

from skltexture import area_fractions, class_iou, mean_iou


@pytest.mark.parametrize("seed", range(3))
def test_iou_is_scikit_learns_over_the_known_pixels_of_all_images(seed):
    random = np.random.default_rng(seed)
    truth = [random.choice([-1, 1, 5, 9], shape) for shape in [(6, 7), (9, 5)]]
    labels = [random.choice([1, 5, 9, 11], one.shape) for one in truth]
    true, found = (np.concatenate([one.ravel() for one in maps]) for maps in (truth, labels))
    expected = jaccard_score(true[true >= 0], found[true >= 0], average=None)
    assert class_iou(truth, labels) == pytest.approx(
        dict(zip([1, 5, 9, 11], expected, strict=True))
    )
    assert mean_iou(truth, labels) == pytest.approx(expected.mean())


def test_no_prediction_is_a_miss():
    assert class_iou([[0, 0, 1, 1]], [[0, -1, 1, 1]]) == {0: 0.5, 1: 1.0}


def test_a_blank_in_the_truth_is_asked_about():
    truth = np.array([[0, 1, 255, 255]], np.uint8)
    with pytest.raises(ValueError, match="unlabeled=255"):
        mean_iou(truth, [[0, 1, 1, 1]])
    assert mean_iou(truth, [[0, 1, 1, 1]], unlabeled=255) == 1
    background = np.array([[0] * 8 + [1, 2]])
    assert mean_iou(background, background) == 1


@pytest.mark.parametrize(
    ("truth", "labels", "message"),
    [
        ([[0, 1]], [[0, 1, 1]], "shape"),
        ([[-1, -1]], [[0, 1]], "nothing to score"),
        (np.zeros((2, 5, 5)), np.zeros((3, 5, 5)), "one for each"),
        (None, [[0]], "arrays or paths"),
    ],
)
def test_bad_maps_are_refused(truth, labels, message):
    with pytest.raises(ValueError, match=message):
        mean_iou(truth, labels)


def test_area_fractions_of_files_and_collections(tmp_path):
    path = tmp_path / "labels.png"
    Image.fromarray(np.array([[0, 0, 0, 255]], np.uint8)).save(path)
    assert area_fractions(path) == {0: 0.75, 255: 0.25}
    first, second, empty = area_fractions(iter([path, [[3, -1]], [[-1]]]))
    assert first == {0: 0.75, 3: 0, 255: 0.25}
    assert second == {0: 0, 3: 1, 255: 0}
    assert np.isnan(list(empty.values())).all()
