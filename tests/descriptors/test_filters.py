import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from skltexture.descriptors._filters import (
    as_taps,
    fill_holes,
    filter_columns,
    filter_rows,
    gaussian,
    gaussian_derivatives,
    moments,
    standardize,
)
from skltexture.descriptors._median import MAX_WINDOW, median
from tests.plain import descriptors as plain

SCIPY_MODES = {"edge": "nearest", "reflect": "mirror", "symmetric": "reflect"}
shapes = st.tuples(st.integers(1, 70), st.integers(1, 70))


@given(shapes, st.integers(0, 30), st.booleans(), st.sampled_from(list(SCIPY_MODES)))
def test_separable_filters_agree_with_scipy(shape, radius, odd, border):
    rng = np.random.default_rng(radius)
    plane, half = rng.random(shape), rng.random(radius + 1) / (radius + 1)
    full = np.concatenate([half[:0:-1] * (-1 if odd else 1), half])
    expected = plane
    for axis in 0, 1:
        expected = ndimage.correlate1d(expected, full, axis, mode=SCIPY_MODES[border])
    taps = as_taps(half, odd=odd)
    assert np.allclose(filter_columns(filter_rows(plane, taps, border), taps), expected, atol=1e-5)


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
    ours = standardize(plane * gain + offset, fill=False)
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
