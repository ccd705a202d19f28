import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skltexture.datasets import make_mosaic


@pytest.mark.parametrize("layout", ["random", "disc"])
@pytest.mark.parametrize("n_regions", [1, 2, 5, 12])
def test_the_truth_says_which_texture_each_pixel_has(layout, n_regions):
    textures = [np.full((5, 7), 10 * index, np.uint16) for index in range(n_regions)]
    image, truth = make_mosaic(
        n_regions, textures=textures, shape=(60, 90), layout=layout, angles=20
    )
    assert image.dtype == np.uint16
    assert_array_equal(image, 10 * truth)
    assert np.bincount(truth.ravel(), minlength=n_regions).min() > 0.2 * truth.size / n_regions


def test_the_seed_decides_a_generated_mosaic():
    first, again, other = (make_mosaic(shape=(40, 50), random_state=seed)[0] for seed in (1, 1, 2))
    assert (first.shape, first.dtype) == ((40, 50), np.uint8)
    assert_array_equal(first, again)
    assert np.mean(first != other) > 0.9


def test_quadrants_go_clockwise_and_the_centre_repeats_a_texture():
    _, truth = make_mosaic(textures=["sand", "maze", "weave"], shape=(32, 32), layout="disc")
    assert truth[[0, 0, -1, -1, 16], [0, -1, -1, 0, 16]].tolist() == [0, 1, 2, 0, 1]


def test_a_texture_is_turned_anticlockwise_and_shaded_rightwards(rng):
    texture = rng.random((33, 33, 3))
    options = {"textures": [texture], "shape": (33, 33)}
    assert_array_equal(make_mosaic(1, **options)[0], texture)
    assert_array_equal(make_mosaic(1, angles=90, **options)[0], np.rot90(texture))
    shaded = make_mosaic(1, shading=0.75, **options)[0]
    assert_allclose(shaded[:, [0, -1]], texture[:, [0, -1]] * [[1], [0.25]])


def test_grey_and_colour_textures_mix():
    red = np.full((4, 4, 3), (200, 0, 0), np.uint8)
    image, truth = make_mosaic(2, textures=["sand", red], shape=(32, 32))
    assert (image[truth == 1] == (200, 0, 0)).all()
    assert not np.ptp(image[truth == 0], axis=1).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_regions": 0}, "n_regions"),
        ({"shape": 64}, "shape"),
        ({"shape": (20000, 20000)}, "limit"),
        ({"layout": "grid"}, "layout"),
        ({"angles": [0, 90]}, "2 values"),
        ({"shading": 2}, "shading"),
        ({"textures": ["velvet"]}, "'weave'"),
        ({"textures": ["sand", np.zeros((9, 9))]}, "one dtype"),
        ({"textures": [[[0, np.nan]]]}, "NaN"),
    ],
)
def test_refusals_name_the_cause(options, message):
    with pytest.raises(ValueError, match=message):
        make_mosaic(**options)
