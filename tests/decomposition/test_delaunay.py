import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.spatial import Delaunay

from skltexture.decomposition._delaunay import triangulate
from skltexture.decomposition._scratch import Scratch
from tests.plain.decomposition import coordinates


def assert_delaunay(marks):
    points, edges, triangles = triangulate(marks.astype(np.uint8), 1, Scratch())
    points, (height, width) = coordinates(points), marks.shape
    np.testing.assert_array_equal(points[2:-2, ::-1], np.argwhere(marks))

    a, b, c = points[triangles].transpose(1, 0, 2)
    areas = cross(b - a, c - a)
    assert areas.min() > 0
    assert areas.sum() == 2 * (height + 1) * (width + 1)
    sides = np.stack([triangles, np.roll(triangles, -1, axis=1)], axis=2).reshape(-1, 2)
    assert len(np.unique(sides, axis=0)) == len(sides)  # No two triangles overlap along an edge.
    assert set(map(frozenset, sides.tolist())) == set(map(frozenset, edges.tolist()))
    assert len(np.unique(triangles)) == len(points)

    a, b, c = (corner[:, None] - points for corner in (a, b, c))
    inside = sum((p * p).sum(2) * cross(q, r) for p, q, r in [(a, b, c), (b, c, a), (c, a, b)])
    assert inside.max() <= 0
    return triangles, inside


def cross(first, second):
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=16), elements=st.booleans()))
def test_any_pixels(marks):
    assert_delaunay(marks)


@pytest.mark.parametrize("density", [0.002, 0.02, 0.2, 0.6])
@pytest.mark.parametrize("shape", [(40, 40), (3, 400), (400, 3)])
def test_random_pixels(rng, density, shape):
    assert_delaunay(rng.random(shape) < density)


ROWS, COLUMNS = np.indices((27, 27)) - 13
DEGENERATE = {
    "row": ROWS == 2,
    "column": COLUMNS == -13,
    "diagonal": ROWS == -COLUMNS,
    "cross": ROWS * COLUMNS == 0,
    "circle": np.isin(ROWS**2 + COLUMNS**2, [25, 65, 125]),
    "lattice": (ROWS % 3 == 0) & (COLUMNS % 3 == 0),
    "full": ROWS == ROWS,
}


@pytest.mark.parametrize("name", DEGENERATE)
def test_collinear_and_cocircular_pixels(name):
    triangles, inside = assert_delaunay(DEGENERATE[name])
    # Among the points on one circle, the last one cuts off an ear and joins no other triangle.
    circles = {tuple(np.flatnonzero(row == 0)) for row in inside}
    for circle in circles:
        within = np.isin(triangles, circle).all(axis=1)
        assert (triangles[within] == circle[-1]).sum() == 1


def test_agrees_with_qhull_where_the_answer_is_unique(rng):
    marks = np.zeros((3000, 3001), np.uint8)
    marks[rng.integers(3000, size=60), rng.integers(3000, size=60)] = 1
    points, _, triangles = triangulate(marks, 1, Scratch())
    expected = Delaunay(coordinates(points)).simplices
    assert set(map(frozenset, triangles.tolist())) == set(map(frozenset, expected.tolist()))


def test_predicates_hold_at_the_longest_side(rng):
    assert_delaunay(rng.random((9, 65_536)) < 0.0005)
