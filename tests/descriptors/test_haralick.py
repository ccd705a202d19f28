import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from skimage.feature import graycomatrix, graycoprops

from skltexture.descriptors import HaralickFeatures
from skltexture.descriptors._haralick import STATISTICS

ANGLES = np.arange(4) * np.pi / 4


def reference(matrices):
    """Return graycoprops's ten statistics and Haralick's other six, by distance and direction."""
    table = np.empty((*matrices.shape[2:], 16))
    table[..., :10] = np.stack([graycoprops(matrices, name) for name in STATISTICS[:10]], axis=-1)
    i, j = np.indices(matrices.shape[:2]).reshape(2, -1)
    for where in np.ndindex(matrices.shape[2:]):
        p = matrices[:, :, *where].ravel() / matrices[:, :, *where].sum()
        rest = []
        for values in i + j, abs(i - j):
            rest += [p @ (values - p @ values) ** 2, entropy(np.bincount(values, p))]
        marginal = np.bincount(i, p)
        independent = marginal[i] * marginal[j]
        hxy, hxy1 = entropy(p), -p[p > 0] @ np.log(independent[p > 0])
        imc2 = np.sqrt(max(1 - np.exp(-2 * (entropy(independent) - hxy)), 0))
        table[where][10:] = *rest, (hxy - hxy1) / entropy(marginal), imc2
    return table


@pytest.mark.parametrize("levels", [2, 32, 256])
def test_agrees_with_scikit_image(gravel, levels):
    grey = gravel // (256 // levels)
    expected = reference(graycomatrix(grey, [1, 2, 4], ANGLES, levels, symmetric=True))
    estimator = HaralickFeatures(levels, data_range=255, average=False)
    assert np.allclose(estimator.fit_transform([gravel])[0], expected.ravel())
    assert estimator.get_feature_names_out()[17] == "plane0_haralick_d1_45deg_dissimilarity"
    averaged = HaralickFeatures(levels, data_range=1).transform([gravel / 255])[0]
    assert np.allclose(averaged, expected.mean(axis=1).ravel())


@given(st.integers(12, 40), st.integers(12, 40), st.integers(1, 7))
def test_pairs_with_missing_data_are_left_out(height, width, distance):
    rng = np.random.default_rng(distance)
    grey = rng.integers(0, 9, (height, width))  # Level 8 stands for no data.
    matrices = graycomatrix(grey, [distance], ANGLES, 9, symmetric=True)[:8, :8]
    estimator = HaralickFeatures(8, distances=[distance], average=False)
    ours = estimator.transform([np.ma.masked_equal(grey, 8)])[0]
    assert np.allclose(ours, reference(matrices).ravel())


def test_a_flat_image_agrees_with_scikit_image():
    matrices = graycomatrix(np.zeros((9, 9), np.uint8), [1], [0], 32, symmetric=True)
    ours = HaralickFeatures(distances=[1]).transform([np.full((9, 9), 0.3)])[0]
    assert np.allclose(
        ours, [graycoprops(matrices, name).item() for name in STATISTICS[:10]] + [0] * 6
    )


def test_data_range_keeps_brightness_and_clips():
    estimator = HaralickFeatures(4, distances=[1], statistics=["mean"], data_range=(-8, 8))
    images = [np.full((5, 5), value) for value in (-1e30, -4, 0, 3.9, 1e30)]
    assert estimator.transform(images).ravel().tolist() == [0, 1, 2, 2, 3]
