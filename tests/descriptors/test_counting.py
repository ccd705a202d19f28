import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skltexture import LabelMap
from skltexture._operators.borders import mirror
from skltexture._operators.counting import histogram, skip_margin


@given(st.sampled_from([1, 7, 1024, 5000]), st.integers(1, 30), st.booleans(), st.integers(0, 99))
def test_matches_bincount(n_labels, width, is_weighted, seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(-1, n_labels, (3, width))
    labels[0, 0] = 0
    weights, counted = rng.random(labels.shape), labels >= 0
    expected = np.bincount(labels[counted], weights[counted] if is_weighted else None, n_labels)
    result = histogram(LabelMap(labels, n_labels, weights if is_weighted else None))
    assert_allclose(result, expected / counted.sum())


def test_nothing_to_count_is_an_error():
    with pytest.raises(ValueError, match="Nothing is left"):
        histogram(LabelMap(np.full((4, 4), -1), 3))


def test_margins_surround_the_border_and_the_holes():
    plane, expected = np.zeros((12, 14)), np.full((12, 14), -1)
    plane[3, 9] = np.nan
    expected[2:-2, 2:-2], expected[1:6, 7:12] = 0, -1
    assert_array_equal(skip_margin(np.zeros(plane.shape, np.int32), plane, 2), expected)


@pytest.mark.parametrize("mode", ["reflect", "symmetric"])
@pytest.mark.parametrize(("longest", "widest"), [(9, 20), (70, 90)])
@given(data=st.data())
def test_mirror_matches_numpy(mode, longest, widest, data):
    height, width = data.draw(st.integers(1, longest)), data.draw(st.integers(1, longest))
    margin = data.draw(st.integers(0, widest))
    plane = np.arange(float(height * width)).reshape(height, width)
    padded = mirror(plane, margin, with_edge=mode == "symmetric")
    assert_array_equal(padded, np.pad(plane, margin, mode))
