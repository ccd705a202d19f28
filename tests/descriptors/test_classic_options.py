"""What is particular to each of the classic descriptors."""

import tracemalloc

import numpy as np
import pytest
from scipy import ndimage

from skltexture._operators.filters import standardize
from skltexture.descriptors import (
    BIFHistogram,
    CLBPHistogram,
    DominantLBPHistogram,
    GaborLBPHistogram,
    HaralickFeatures,
    LBPFourierHistogram,
    LBPVHistogram,
    LETRISTHistogram,
    MonogenicLBPHistogram,
    MR8TextonHistogram,
    MRELBPHistogram,
    VarianceLBPHistogram,
)
from skltexture.descriptors._mr8 import mr8_responses
from tests.plain import descriptors as plain


@pytest.fixture
def image(rng):
    return ndimage.gaussian_filter(rng.random((70, 83)), 1)


def describe(estimator, image):
    return estimator.fit_transform([image])[0]


def riu2(image, neighborhood):
    return describe(VarianceLBPHistogram([neighborhood], mapping="riu2", normalize="l1"), image)


@pytest.mark.parametrize("neighborhood", [(1, 1), (8, 1), (12, 1.5), (32, 4)])
def test_clbp_variants_are_marginals(gravel, neighborhood):
    size = neighborhood[0] + 2
    joint = describe(CLBPHistogram([neighborhood]), gravel).reshape(2, size, size)
    assert np.allclose(joint.sum(axis=(0, 1)), riu2(gravel, neighborhood))
    for variant, expected in {
        "S/M": joint.sum(axis=0).ravel(),
        "S_M/C": np.concatenate([joint.sum(axis=(0, 1)), joint.sum(axis=2).ravel()]),
    }.items():
        estimator = CLBPHistogram([neighborhood], variant=variant)
        assert np.allclose(describe(estimator, gravel), expected)
        assert len(estimator.get_feature_names_out()) == len(expected)


def test_clbp_names_say_what_a_flat_image_is():
    clbp = CLBPHistogram([(8, 1)])
    busiest = describe(clbp, np.ones((9, 9))).argmax()
    assert clbp.get_feature_names_out()[busiest] == "plane0_clbp_P8_R1_S8_M8_C1"


@pytest.mark.parametrize("n_points", [1, 2, 5, 8, 32])
def test_fourier_frequency_zero_is_riu2(gravel, n_points):
    features = describe(LBPFourierHistogram([(n_points, 2)]), gravel)
    circles = features[:-3].reshape(n_points - 1, n_points // 2 + 1)
    assert np.allclose([features[-3], *circles[:, 0], *features[-2:]], riu2(gravel, (n_points, 2)))


@pytest.mark.parametrize("neighborhood", [(8, 1), (24, 3), (32, 4)])
def test_dominant_lbp_keeps_the_mean_count(image, rng, neighborhood):
    images = [image, rng.random((40, 40))]
    lengths = [len(plain.dominant_lbp(each, *neighborhood)) for each in images]
    dominant = DominantLBPHistogram([neighborhood]).fit(images)
    assert dominant.n_patterns_ == [[np.ceil(np.mean(lengths))]]
    busy, flat = dominant.transform([image, np.zeros((9, 9))])
    frequencies = plain.pattern_frequencies(image, *neighborhood)
    assert np.allclose(busy, np.pad(frequencies, (0, len(busy)))[: len(busy)])
    assert flat.tolist() == [1] + [0] * (len(flat) - 1)


@pytest.mark.parametrize("mapping", ["riu2", "u2", "ri", "raw"])
def test_lbpv_sums_to_the_mean_variance(image, mapping):
    variances = plain.inside(plain.ring(20 * plain.standardize(image), 8, 2), 2).var(axis=0)
    total = describe(LBPVHistogram([(8, 2)], mapping=mapping), image).sum()
    assert total == pytest.approx(variances.mean(), rel=1e-5)
    assert not describe(LBPVHistogram(mapping=mapping), np.full((9, 9), 0.1)).any()


@pytest.mark.parametrize(("n_directions", "width"), [(1, 1), (2, 2), (3, 0.25), (6, 0.5)])
def test_gabor_with_other_banks(image, n_directions, width):
    ours = describe(GaborLBPHistogram(n_scales=2, n_directions=n_directions, width=width), image)
    assert np.allclose(ours, plain.gabor_lbp(image, 2, n_directions, width), atol=3e-3)


def test_negation_swaps_dark_and_light_features(image):
    swap = np.ix_(*[[0, 2, 1, 4, 3, 5]] * 4)
    negated = describe(BIFHistogram(), -image).reshape(6, 6, 6, 6)
    assert abs(negated[swap].ravel() - describe(BIFHistogram(), image)).sum() < 1e-3


def test_bif_names_a_dark_line():
    bif = BIFHistogram([1])
    parabola = np.tile((np.arange(21.0) - 10) ** 2, (21, 1))
    label = next(bif.label_maps(parabola, 0)).labels[10, 10]
    assert bif.bin_names(0)[label] == "bif_darkline"


@pytest.mark.parametrize("estimator", [LETRISTHistogram(), BIFHistogram()], ids=repr)
def test_mirror_flip(image, estimator):
    assert abs(describe(estimator, image[::-1]) - describe(estimator, image)).sum() < 1e-3


def test_mrelbp_ignores_an_impulse():
    flat, spoilt = np.full((2, 40, 40), 0.4)
    spoilt[20, 17] = 1
    assert np.array_equal(describe(MRELBPHistogram(), spoilt), describe(MRELBPHistogram(), flat))


@pytest.mark.parametrize(
    ("estimator", "margin"),
    [
        (CLBPHistogram([(8, 2)]), 2),
        (GaborLBPHistogram(n_scales=1, n_directions=1), 4),
        (MonogenicLBPHistogram([(8, 1)]), 4),
        (MR8TextonHistogram(), 12),
        (BIFHistogram(), 8),
        (MRELBPHistogram([6]), 6),
        (LETRISTHistogram(), 4),
    ],
    ids=repr,
)
def test_the_margin_around_a_hole_is_the_documented_one(rng, estimator, margin):
    plane = rng.random((90, 90))
    plane[45, 45] = np.nan
    expected = np.zeros(plane.shape, bool)
    expected[45 - margin : 46 + margin, 45 - margin : 46 + margin] = True
    for label_map in estimator.fit([plane]).label_maps(plane, 0):
        assert np.array_equal(plain.inside(label_map.labels == -1, 24), plain.inside(expected, 24))


@pytest.mark.parametrize(
    "kind",
    [
        CLBPHistogram,
        LBPFourierHistogram,
        DominantLBPHistogram,
        LBPVHistogram,
        GaborLBPHistogram,
        MonogenicLBPHistogram,
    ],
)
def test_neighborhoods_per_plane(image, kind):
    ours = describe(kind([[], [(8, 2)]]), np.array([image**2, image]))
    assert np.array_equal(ours, describe(kind([(8, 2)]), image))


def test_mr8_tiles_join_without_seams(rng):
    image = rng.random((400, 391))
    assert np.allclose(mr8_responses(standardize(image)), plain.mr8_responses(image), atol=1e-4)


def test_mr8_learns_textons_for_each_class(rng):
    x = np.arange(64)
    images = [np.sin(x[:, None] / period + x / period) for period in (1, 1, 6, 6)]
    images += 0.05 * rng.random((4, 64, 64))
    features = MR8TextonHistogram(3).fit_transform(images, ["b", "b", "a", "a"])
    assert np.allclose(features[:2, 3:].sum(axis=1), 1)
    assert np.allclose(features[2:, :3].sum(axis=1), 1)
    assert MR8TextonHistogram(3).fit(images, [0.1, 0.2, 0.7, 0.9]).textons_.shape == (1, 3, 8)
    with pytest.raises(ValueError, match="3 labels for 4 images"):
        MR8TextonHistogram().fit(images, [0, 1, 1])


def test_mr8_fits_in_bounded_memory(image):
    peaks = []
    for n_images in 2, 2, 200:
        tracemalloc.start()
        MR8TextonHistogram(n_images=n_images).fit([image] * n_images)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (CLBPHistogram((8, 1)), "pairs"),
        (CLBPHistogram([]), "neighborhoods"),
        (CLBPHistogram([[]]), "skips every plane"),
        (CLBPHistogram(variant="SMC"), "S/M/C"),
        (LBPFourierHistogram([(33, 1)]), "1 to 32"),
        (DominantLBPHistogram(coverage=80), "coverage"),
        (LBPVHistogram(mapping="uniform"), "'u2'.*'riu2'"),
        (LBPVHistogram([(32, 1)], mapping="raw"), "bins"),
        (GaborLBPHistogram([(16, 1)], mapping="raw"), "bins"),
        (GaborLBPHistogram(n_scales=0), "n_scales"),
        (MonogenicLBPHistogram(scale=100), "scale"),
        (MonogenicLBPHistogram(margin=-1), "margin"),
        (MR8TextonHistogram(0), "n_textons"),
        (BIFHistogram([1] * 7), "1 to 6"),
        (LETRISTHistogram([1, 2]), "3 numbers"),
        (LETRISTHistogram([0, 1, 2]), "sigmas"),
        (MRELBPHistogram([4, 2]), "increase"),
        (MRELBPHistogram([2.5]), "radii"),
        (HaralickFeatures(1), "levels"),
        (HaralickFeatures(distances=1), "distances"),
        (HaralickFeatures(statistics=["asm"]), "'ASM'"),
        (HaralickFeatures(data_range=(5, 5)), "data_range"),
    ],
    ids=repr,
)
def test_bad_parameters(image, estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit([image])
