import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skltexture.classification import AlteredView, TextureFeatures, make_texture_classifier

VIEWS = make_texture_classifier().views


def alter(image, *arguments, **parameters):
    return AlteredView(*arguments, **parameters).transform([image])[0]


@pytest.mark.parametrize(("zoom", "stretch"), [(0.5, 1), (2, 1), (1, 0.5), (0.5, 4)])
def test_zoom_and_stretch_scale_a_waves_period(zoom, stretch):
    wave = np.sin(2 * np.pi * np.arange(128) / 16)
    view = alter(wave[:, None] + wave, zoom, stretch=stretch)
    for line, factor in (view[:, 0], zoom), (view[0], zoom * stretch):
        assert len(line) == 128 * min(factor, 1)
        assert len(line) / abs(np.fft.rfft(line - line.mean())).argmax() == 16 * factor


def test_crop(gravel):
    np.testing.assert_array_equal(alter(gravel, crop=0.5, position=0), gravel[:48, :60])
    np.testing.assert_array_equal(alter(gravel, crop=0.5, position=1), gravel[48:, 60:])


def test_light(gravel):
    relative = gravel / gravel.mean()
    np.testing.assert_allclose(alter(gravel, gamma=2), relative**2, rtol=1e-5)
    assert (alter(gravel, noise=0.04) - relative).std() == pytest.approx(0.04, rel=0.05)
    light = alter(gravel, shading=0.3) / relative
    np.testing.assert_allclose(light[-1] / light[0], np.exp(0.6), rtol=1e-5)


def test_warmth(gravel):
    image = gravel[..., None] * np.array([1, 0.9, 0.8])
    np.testing.assert_allclose(alter(image, warmth=0.1), image * np.exp([0.1, 0, -0.1]))


def test_noise_does_not_drown_a_faint_texture(gravel):
    view = alter(gravel + 1e6, noise=0.04, shading=0.3)
    assert np.corrcoef(view.ravel(), gravel.ravel())[0, 1] > 0.1


@pytest.mark.parametrize("view", VIEWS, ids=repr)
def test_grey_stays_grey_and_the_input_is_kept(gravel, view):
    image = gravel.astype(np.float32)
    grey, rgb = (view.transform([each])[0] for each in (image, np.dstack([image] * 3)))
    np.testing.assert_array_equal(rgb, np.dstack([rgb[..., 0]] * 3))
    np.testing.assert_allclose(rgb[..., 0], grey, rtol=1e-5, atol=1e-6)
    np.testing.assert_array_equal(image, gravel)


@given(
    st.integers(16, 70), st.integers(16, 70), st.integers(0, 999), st.floats(0, 1), st.booleans()
)
def test_whatever_can_be_described_has_views_that_can(height, width, seed, share, is_color):
    rng = np.random.default_rng(seed)
    image = rng.normal(size=(height, width, 3 if is_color else 1)).astype(np.float32)
    holes = rng.random((height, width)) < share
    holes[rng.integers(height) :] = True
    top, left = rng.integers(height - 2), rng.integers(width - 2)
    holes[top : top + 3, left : left + 3] = False
    image[holes] = np.nan
    views = [view.transform([image])[0] for view in VIEWS]
    assert np.isfinite(TextureFeatures(2).transform(views)).all()


def test_holes_move_with_the_image(gravel):
    image = gravel.astype(float)
    image[40:60, 20:40] = np.nan
    expected = np.zeros((48, 60), bool)
    expected[20:30, 10:20] = True
    np.testing.assert_array_equal(np.isnan(alter(image, 0.5, noise=0.01)), expected)


@pytest.mark.parametrize("name", ["zoom", "stretch", "crop", "position", "gamma", "noise"])
def test_bad_parameters(gravel, name):
    with pytest.raises(ValueError, match=name):
        alter(gravel, **{name: -1})
