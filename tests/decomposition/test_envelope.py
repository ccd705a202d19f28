import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from skltexture.decomposition._delaunay import triangulate
from skltexture.decomposition._envelope import interpolate
from skltexture.decomposition._order_filter import filter_envelope, window_size
from skltexture.decomposition._scratch import Scratch
from skltexture.decomposition._support import MAXIMUM, MINIMUM
from tests.plain import decomposition as plain


def envelope(plane, marks, cubic=True):
    return interpolate(plane, marks.astype(np.uint8), 1, cubic, Scratch())[1:-1, 1:-1]


@given(st.integers(0, 999), st.integers(5, 60), st.integers(5, 60), st.floats(0, 1), st.booleans())
def test_passes_through_its_points_and_stays_in_their_range(seed, height, width, share, cubic):
    rng = np.random.default_rng(seed)
    plane, marks = rng.normal(size=(height, width)), rng.random((height, width)) < share**3
    marks[rng.integers(height), rng.integers(width)] = True
    surface = envelope(plane, marks, cubic)
    np.testing.assert_array_equal(surface[marks], plane[marks])
    assert plane[marks].min() <= surface.min() <= surface.max() <= plane[marks].max()


@pytest.mark.parametrize("cubic", [True, False])
@pytest.mark.parametrize("density", [0.003, 0.05, 0.5])
def test_reproduces_a_plane(rng, density, cubic):
    rows, columns = np.indices((120, 130))
    plane, marks = 3 + 0.5 * rows - 0.25 * columns, rng.random(rows.shape) < density
    marks[:2], marks[-2:], marks[:, :2], marks[:, -2:] = True, True, True, True
    np.testing.assert_allclose(envelope(plane, marks, cubic), plane, atol=1e-9)


@pytest.mark.parametrize("cubic", [True, False])
@pytest.mark.parametrize("density", [0.04, 0.3])
def test_matches_the_plain_patches(rng, density, cubic):
    plane, marks = rng.normal(size=(40, 44)), rng.random((40, 44)) < density
    marks[::3, [0, -1]] = marks[[0, -1], ::3] = marks[-1, -1] = True
    mesh = triangulate(marks.astype(np.uint8), 1, Scratch())
    x, y = plain.coordinates(mesh.points).clip(0, [43, 39]).T
    expected = plain.surface(mesh, plane[y, x], plane.shape, cubic)
    np.testing.assert_allclose(envelope(plane, marks, cubic), expected, atol=1e-9)


@pytest.mark.parametrize("density", [0.003, 0.05, 0.5])
@pytest.mark.parametrize("margin", [1, 6])
def test_skipping_the_margin_changes_nothing_inside_it(rng, density, margin):
    plane = rng.normal(size=(70, 60))
    marks = np.uint8(rng.random(plane.shape) < density)
    scratch = Scratch()
    scratch.array("envelope 1", (72, 62)).fill(np.nan)
    inner = np.s_[margin:-margin, margin:-margin]
    surface = interpolate(plane, marks, 1, True, scratch, margin)[1:-1, 1:-1]
    np.testing.assert_array_equal(surface[inner], envelope(plane, marks)[inner])


def test_fine_texture_throws_no_waves_across_a_flat_area(rng):
    plane, marks = rng.normal(size=(300, 300)), np.zeros((300, 300), bool)
    marks[:, :10] = marks[:, -10:] = rng.random((300, 10)) < 0.3
    middle = envelope(plane, marks)[:, 50:-50]
    assert middle.std() < 1.5 * plane.std()


@pytest.mark.parametrize("window", [3, 5, 11, 41])
@pytest.mark.parametrize("shape", [(30, 47), (5, 60)])
def test_filter_envelopes_match_scipy(rng, window, shape):
    plane = rng.normal(size=shape)
    for sign, extreme in (1, ndimage.maximum_filter), (-1, ndimage.minimum_filter):
        expected = ndimage.uniform_filter(extreme(plane, window), window, mode="mirror")
        np.testing.assert_allclose(
            filter_envelope(plane, window, sign, Scratch()), expected, atol=1e-12
        )


@pytest.mark.parametrize("density", [0.002, 0.02, 0.2])
def test_filter_window_follows_the_spacing(rng, density):
    marks = rng.choice(3, (90, 70), p=[1 - 2 * density, density, density]).astype(np.uint8)
    distances = ndimage.distance_transform_cdt(marks != MINIMUM)[marks == MAXIMUM]
    assert window_size(marks, Scratch()) == 2 * round(distances.mean()) + 1
