import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

import skltexture as sk
from skltexture._input.images import as_picture
from skltexture.datasets import make_texture

KINDS = "sand", "weave", "pores"
STACKS = np.array(
    [[make_texture(kind, (56, 60), random_state=seed) for kind in KINDS] for seed in range(4)]
)
Y = [0, 0, 1, 1]


def chain(descriptor, kind=Pipeline):
    steps = sk.BEMDDecomposer(), sk.BIMFSelector([1, 0]), clone(descriptor)
    return kind(make_pipeline(*steps).steps)


@pytest.mark.parametrize(
    "descriptor",
    [
        sk.VarianceLBPHistogram([[(8, 1)], [(8, 2), (4, 1)]]),
        sk.HaralickFeatures(),
        sk.PCAPatternMap(),
    ],
)
@pytest.mark.parametrize("kind", [Pipeline, sk.ImagePipeline])
def test_each_band_is_described_as_if_it_were_alone(descriptor, kind):
    pipeline = chain(descriptor, kind)
    features = pipeline.fit_transform(STACKS, Y)
    alone = chain(descriptor)
    assert_array_equal(features, np.hstack([alone.fit_transform(STACKS[:, b]) for b in range(3)]))
    names = [f"band{band}_{name}" for band in range(3) for name in alone.get_feature_names_out()]
    assert list(pipeline.get_feature_names_out()) == names
    assert list(pipeline[-1].get_feature_names_out()) == names
    assert list(pipeline[:2].get_feature_names_out()[1:3]) == ["band0_mode0", "band1_mode1"]
    with pytest.raises(ValueError, match=r"2 band\(s\).*fitted on 3"):
        pipeline.transform(STACKS[:, :2])


@pytest.mark.parametrize(
    "descriptor",
    [
        sk.DominantLBPHistogram([[(8, 1)], [(8, 2)]]),
        sk.MR8TextonHistogram(2, n_images=4),
        sk.PCAPatternMap(templates="data"),
    ],
)
def test_a_step_learns_from_all_the_bands(descriptor):
    as_images = chain(descriptor).fit_transform(STACKS.reshape(12, 56, 60), np.repeat(Y, 3))
    for kind in Pipeline, sk.ImagePipeline:
        assert_allclose(chain(descriptor, kind).fit_transform(STACKS, Y), as_images.reshape(4, -1))


def test_stacks_of_modes_are_cropped_and_keep_their_holes():
    stack = STACKS[0].astype(float)
    stack[1, :9, :9] = np.nan
    modes = sk.BEMDDecomposer().fit_transform([stack])
    assert modes.shape == (1, 3, 3, 56, 60)
    cropped = sk.ImagePreprocessor(2).fit_transform(modes)
    assert_array_equal(cropped, modes[..., 2:-2, 2:-2])
    assert [band.has_holes for band in as_picture(cropped[0]).stacks()] == [False, True, False]


@pytest.mark.parametrize(
    "shape",
    [(64, 64, 200), (25, 25, 103), (16, 16, 10), (7, 7, 103), (20, 30, 103), (32, 48, 10)],
)
def test_bands_last_is_refused_with_advice_that_works(shape, rng):
    image = rng.random(shape)
    with pytest.raises(ValueError, match=r"bands last.*moveaxis\(image, -1, 0\)\[None\]") as error:
        as_picture(image)
    assert ("at most 64" in str(error.value)) == (shape[2] > 64)
    planes = as_picture(np.moveaxis(image[..., :64], -1, 0)[None]).planes
    assert_array_equal(planes[3], image[..., 3])


@pytest.mark.parametrize(
    "shape", [(100, 200, 200), (100, 100, 100), (70, 2, 20, 20), (9, 20, 20, 3)]
)
def test_slices_are_refused_with_advice_that_works(shape):
    stack = np.zeros(shape, np.uint8)
    with pytest.raises(ValueError, match=r"Slices.*list\(stack\)") as error:
        as_picture(stack)
    assert ("bands last" in str(error.value)) == (shape == (100, 100, 100))
    assert len(sk.VarianceLBPHistogram().fit_transform(list(stack))) == len(stack)


@pytest.mark.parametrize(
    "shape", [(64, 64, 64), (64, 96, 128), (10, 16, 16), (3, 9, 2000), (8, 40, 64), (16, 64, 999)]
)
def test_usual_stacks_pass(shape):
    assert as_picture(np.zeros(shape)).planes.shape == shape


def test_a_stack_stays_one_whatever_shape_a_step_gives_it(rng):
    stack = rng.random((16, 40, 40))
    steps = (
        sk.ImagePreprocessor((0, 24, 0, 0)),
        sk.BEMDDecomposer(1),
        sk.VarianceLBPHistogram([(4, 1)]),
    )
    with pytest.raises(ValueError, match=r"first already.*image\[None\]"):
        as_picture(stack[:, :16])
    assert_array_equal(
        make_pipeline(*steps).fit_transform([stack]),
        make_pipeline(*steps[1:]).fit_transform([stack[:, :16][None]]),
    )


@pytest.mark.parametrize("n_channels", [2, 4])
@pytest.mark.parametrize(
    "kind", ["plain", "saturated", "sparse", "dim", "signed", "smooth", "two levels"]
)
def test_a_last_band_is_never_taken_for_alpha(n_channels, kind, gravel):
    last = {
        "plain": gravel[::-1],
        "saturated": np.clip(gravel * 2.0, 0, 255).astype(np.uint8),
        "sparse": np.clip(gravel * 6.0 - 1000, 0, 255).astype(np.uint8),
        "dim": gravel // 64,
        "smooth": np.broadcast_to(np.uint8([0, 90, 200, 255, 200, 90] * 20), gravel.shape),
        "two levels": (gravel > 128) * np.uint8(40),
        "signed": gravel / 255 - 0.5,
    }[kind]
    image = np.dstack([gravel] * (n_channels - 1) + [last])
    with pytest.raises(ValueError, match=r"numpy.moveaxis\(image, -1, 0\)"):
        as_picture(image)
    assert_array_equal(as_picture(np.moveaxis(image, -1, 0)).planes[-1], last)
    image[..., -1] = image[..., -1] > 0
    assert_array_equal(np.isnan(as_picture(image).planes[0]), last <= 0)


@pytest.mark.parametrize("softness", [0.01, 1, 12])
@pytest.mark.parametrize("white", [np.uint8(255), np.uint16(65535), np.float32(1)])
def test_true_alpha_works_with_soft_edges(softness, white, gravel):
    rows, columns = np.indices(gravel.shape)
    disc = np.clip((40 - np.hypot(rows - 48, columns - 60)) / softness, 0, 1)
    alpha = (disc * white).astype(white.dtype)
    for n_colors in 1, 3:
        picture = as_picture(np.dstack([gravel] * n_colors + [alpha]))
        assert_array_equal(picture.planes[0], np.where(alpha > 0, gravel, np.nan))


def test_alpha_that_was_resampled_is_still_alpha(gravel, rng):
    rgba = np.dstack([gravel / 255] * 3 + [1 + rng.normal(0, 1e-7, gravel.shape)])
    assert_array_equal(as_picture(rgba).planes[0], gravel / 255)
