import numpy as np
import pytest

from skltexture.datasets import TEXTURE_KINDS, _textures, load_textures, make_texture


def test_load_textures_is_balanced_and_the_same_every_time():
    first = load_textures()
    assert first.images.shape == (192, 64, 64) and first.images.dtype == np.uint8
    assert list(np.bincount(first.target)) == [16] * len(first.target_names)
    expected = first.images.copy()
    first.images[:] = 0
    np.testing.assert_array_equal(load_textures(return_X_y=True)[0], expected)


def test_a_tile_stays_inside_its_own_cell():
    cell = np.pad(np.full((_textures._CELL - 2,) * 2, 128.0), 1, constant_values=np.nan)
    for seed in range(100):  # Casting a NaN to bytes would warn, and so fail.
        assert _textures._photograph(cell, np.random.RandomState(seed)).min() > 0


@pytest.mark.parametrize("kind", TEXTURE_KINDS)
def test_kinds_share_their_mean_and_contrast(kind):
    texture = make_texture(kind, (60, 81), random_state=0)
    assert texture.shape == (60, 81)
    assert texture.mean() == pytest.approx(128, abs=1) and texture.std() == pytest.approx(32, abs=2)
    np.testing.assert_array_equal(texture, make_texture(kind, (60, 81), random_state=0))
    assert (texture != make_texture(kind, (60, 81), random_state=1)).mean() > 0.8
    assert make_texture(kind, (2, 2), scale=100, random_state=0).shape == (2, 2)


@pytest.mark.parametrize("kind", ["fibres", "stripes"])
def test_angle_turns_anticlockwise_and_scale_magnifies(kind):
    def roughness(down, right, **parameters):
        texture = make_texture(kind, random_state=0, **parameters).astype(float)
        return (texture - np.roll(texture, (down, right), (0, 1))).std()

    assert roughness(-1, 1, angle=45) < 0.6 * roughness(1, 1, angle=45)
    assert roughness(1, 0, scale=2) < 0.8 * roughness(1, 0)


def test_an_unknown_kind_lists_the_choices():
    with pytest.raises(ValueError, match="'weave'"):
        make_texture("wool")
