import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal

from skltexture._operators.filters import gaussian, gaussian_derivatives, moments, standardize
from skltexture._operators.holes import fill_holes
from skltexture._operators.median import MAX_WINDOW, median
from skltexture.descriptors._gabor_bank import gabor_magnitudes
from tests.plain import descriptors as plain

SCIPY_MODES = {"edge": "nearest", "reflect": "mirror", "symmetric": "reflect"}
shapes = st.tuples(st.integers(1, 70), st.integers(1, 70))


@given(shapes, st.integers(1, 30), st.sampled_from(list(SCIPY_MODES)))
def test_gaussian_agrees_with_scipy_at_any_size_and_border(shape, radius, border):
    plane, sigma = np.random.default_rng(radius).random(shape), radius / 2
    expected = ndimage.gaussian_filter(plane, sigma, mode=SCIPY_MODES[border], radius=radius)
    assert np.allclose(gaussian(plane, sigma, 2, border), expected, atol=1e-5)


@given(shapes, st.sampled_from([1, 2, 3.5]), st.integers(1, 5))
def test_gabor_magnitudes_agree_with_scipy(shape, sigma, n_directions):
    plane = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    ours = np.empty((n_directions, *shape), np.float32)
    gabor_magnitudes(plane, 4, sigma, ours)
    radius = int(np.ceil(3 * sigma))
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    bell, padded = (
        np.exp(-(x**2 + y**2) / (2 * sigma**2)) / sigma**2,
        np.pad(plane, radius, "reflect"),
    )
    for magnitude, angle in zip(ours, np.pi * np.arange(n_directions) / n_directions, strict=True):
        wave = np.exp(0.5j * np.pi * (x * np.cos(angle) + y * np.sin(angle)))
        kernel = bell * (wave - np.exp(-2 * (np.pi * sigma / 4) ** 2))
        assert np.allclose(magnitude, abs(signal.fftconvolve(padded, kernel, "valid")), atol=1e-4)


@pytest.mark.parametrize("sigma", [0.5, 1, 2.5, 8])
def test_gaussian_and_its_derivatives(rng, sigma):
    plane = rng.random((41, 67))
    assert np.allclose(
        gaussian(plane, sigma), ndimage.gaussian_filter(plane, sigma, mode="nearest")
    )
    ours = gaussian_derivatives(plane, sigma, 3, zero_sum=False)
    assert np.allclose(ours, plain.derivatives(plane, sigma, 3), atol=1e-6)


def test_flat_planes_stay_exactly_flat():
    flat = np.full((37, 53), 0.7)
    assert np.ptp(gaussian(flat, 3)) == 0
    assert abs(gaussian_derivatives(flat, 2, 3)).max() < 1e-7
    assert moments(flat) == (0.7, 0)
    assert not standardize(flat).any()


@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (1e-20, 0), (1e29, 0), (1, 1e9)])
def test_standardize_ignores_holes_gain_and_offset(rng, gain, offset):
    plane = rng.random((20, 30))
    plane[0, :5] = np.nan
    expected = (plane - np.nanmean(plane)) / np.nanstd(plane)
    ours = np.where(np.isnan(plane), np.nan, standardize(plane * gain + offset))
    assert np.allclose(ours, expected, atol=1e-5, equal_nan=True)


def test_holes_are_filled_like_a_border(rng):
    plane = rng.random((9, 12))
    assert fill_holes(plane) is plane
    assert np.array_equal(
        fill_holes(np.pad(plane, 4, constant_values=np.nan)), np.pad(plane, 4, "edge")
    )


@pytest.mark.parametrize("window", range(3, MAX_WINDOW + 1, 2))
def test_median_agrees_with_scipy(rng, window):
    plane = rng.random((23, 150), np.float32)
    assert np.array_equal(median(plane, window), ndimage.median_filter(plane, window))


@given(shapes, st.sampled_from([3, 5, 7, 9]))
def test_median_at_any_shape_and_with_ties(shape, window):
    plane = np.random.default_rng(0).integers(0, 4, shape).astype(np.float32)
    padded = np.pad(plane, window // 2, "symmetric")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (window, window))
    assert np.array_equal(median(plane, window), np.median(windows, axis=(2, 3)))
