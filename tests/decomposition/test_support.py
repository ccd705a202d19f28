import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skltexture import support_points
from tests.plain import decomposition as plain


@pytest.mark.parametrize("saddles", ["hessian", "directional", None])
@pytest.mark.parametrize(("saddle_radius", "extrema_radius"), [(1, 1), (2, 1), (5, 2), (64, 3)])
def test_matches_the_plain_rule(gravel, saddles, saddle_radius, extrema_radius):
    rule = {"saddles": saddles, "saddle_radius": saddle_radius, "extrema_radius": extrema_radius}
    image = gravel[:40, :50]
    assert_array_equal(support_points(image, **rule), plain.support_points(image, **rule))


@pytest.mark.parametrize("store", [lambda x: x / 255, lambda x: np.float32(x / 255 * 1e-6)])
def test_rounding_changes_no_point(gravel, store):
    assert_array_equal(support_points(store(gravel)), support_points(gravel))


def test_an_enlarged_image_has_its_peaks_as_plateaus(rng):
    small = rng.random((20, 20))
    peaks, _ = support_points(small, saddles=None)
    plateaus, _ = support_points(np.kron(small, np.ones((2, 2))), saddles=None)
    whole = plateaus.reshape(20, 2, 20, 2).all(axis=(1, 3))
    assert_array_equal(whole[1:-1, 1:-1], peaks[1:-1, 1:-1])


def test_a_staircase_has_no_peaks():
    assert not np.any(support_points(np.tile(np.arange(60) // 4, (20, 1))))


def test_nothing_next_to_missing_data_is_a_support_point(gravel):
    image = gravel.astype(float)
    image[30:50, 30:50] = np.nan
    for saddles in "hessian", "directional":
        assert not np.any(np.array(support_points(image, saddles=saddles))[:, 29:51, 29:51])
