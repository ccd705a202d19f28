import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.spatial.distance import cdist

from skltexture._operators.filters import blur
from skltexture.datasets import make_texture
from skltexture.defects._cues import fit_exemplars
from skltexture.defects._threshold import find_suspects, prediction_bound
from skltexture.descriptors.defect._lines import line_sums, strongest_lines
from skltexture.descriptors.defect._templates import learn_templates, template_energies
from tests.plain import defects as plain


@pytest.mark.parametrize("shape", [(5, 5), (14, 263), (23, 38)])
def test_template_energies(shape, rng):
    plane = rng.random(shape, np.float32)
    templates = learn_templates(rng.random((25, 200), np.float32))
    some = rng.random(np.subtract(shape, 4)) < 0.7
    for given, whole in (some, some), (None, np.ones_like(some)):
        sums, counts = template_energies(plane, templates, given)
        expected_sums, expected_counts = plain.template_energies(plane, templates, whole)
        assert_allclose(sums, expected_sums, rtol=1e-3, atol=1e-3)
        assert_array_equal(counts, expected_counts)


def test_templates_whiten_patches_and_ignore_their_mean():
    image = np.float32(make_texture("fibres", random_state=0) / 255)
    patches = sliding_window_view(image, (5, 5)).reshape(-1, 25).T
    templates = learn_templates(patches)
    assert_allclose(np.cov(templates @ patches), np.eye(24), atol=0.2)
    assert_allclose(templates.sum(axis=1), 0, atol=1e-3)


@pytest.mark.parametrize("shape", [(12, 13), (41, 70)])
def test_lines(shape, rng):
    plane = rng.random(shape, np.float32)
    has_data = rng.random(shape) < 0.9
    sums = line_sums(plane, has_data)
    assert_allclose(sums, plain.line_sums(plane, has_data), atol=1e-4)

    scales = 1 + rng.random(16, np.float32)
    scaled = sums / scales[:, None, None]
    extremes = np.array([scaled.max(axis=0), -scaled.min(axis=0)]).clip(0)
    expected = ndimage.maximum_filter(extremes, (1, 2, 2), origin=(0, -1, -1))[:, ::2, ::2]
    assert_allclose(strongest_lines(sums, scales), expected, rtol=1e-5)


@pytest.mark.parametrize("counts", [(0, 0), (13, 5)])
def test_distances_match_scipy(counts, rng):
    points = np.float32(rng.normal(size=(7, 7)) @ rng.normal(size=(7, 700)))
    model = fit_exemplars(points, 0.01, *counts)
    white = (model.whitening @ points).T - model.origin
    assert_allclose(np.cov(white.T), np.eye(7), atol=0.4)
    assert_allclose(model.nearest_distances(points), cdist(white, model.centers).min(1), atol=0.01)


def test_blur_matches_scipy(rng):
    maps = rng.random((3, 6, 20), np.float32)
    assert_allclose(blur(maps, 4), ndimage.gaussian_filter(maps, (0, 4, 4), truncate=2.5), 1e-5)


@pytest.mark.parametrize(("count", "rate"), [(4, 0.05), (8, 0.05), (8, 0.2), (60, 0.05)])
def test_the_bound_keeps_its_rate(count, rate, rng):
    scores = np.exp(0.13 * rng.gumbel(size=(600, count + 20)))
    alarms = [row[count:] > prediction_bound(row[:count], rate)[0] for row in scores]
    assert abs(np.mean(alarms) - rate) < 0.025


def test_a_suspect_does_not_hide_its_like(rng):
    for score in 2.5, 3.5, 5, 100:
        scores = np.append(np.exp(rng.normal(0, 0.1, 7)), score)
        assert_array_equal(np.flatnonzero(find_suspects(scores)), [7])
        assert prediction_bound(scores, 0.05)[0] < 2.3
