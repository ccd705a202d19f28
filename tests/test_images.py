import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as shapes
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from skltexture import BEMDDecomposer, PCAPatternMap, VarianceLBPHistogram
from skltexture._input.images import as_picture

LBP = VarianceLBPHistogram()


def test_every_kind_of_collection(tiles, tmp_path):
    images, paths = tiles[0][:3], [tmp_path / f"{index}.png" for index in range(3)]
    for image, path in zip(images, paths, strict=True):
        Image.fromarray(image).save(path)
    names = list(map(str, paths))
    for X in [
        tuple(images),
        images.tolist(),
        images[..., None],
        [Image.fromarray(image) for image in images],
        np.fromiter(images, object),
        pd.Series(list(images), index=[7, 3, 5]),
        pd.DataFrame({"file": names}),
        np.array(names),
        iter(paths),
    ]:
        assert_array_equal(VarianceLBPHistogram().fit_transform(X), LBP.transform(images))


def test_grey_is_unrounded_luma_and_exact_where_the_channels_agree(rng):
    rgb = rng.integers(256, size=(6, 7, 3), dtype=np.uint8)
    assert_allclose(as_picture(rgb).planes[0], rgb @ [0.299, 0.587, 0.114], atol=1e-4)
    grey = rng.random((6, 7))
    assert_array_equal(as_picture(np.dstack([grey] * 3)).planes[0], grey)


def test_every_way_to_say_no_data_agrees(gravel):
    hole = np.zeros(gravel.shape, bool)
    hole[20:40, 50:] = True
    alpha = np.uint8(~hole * 255)
    for image in [
        np.ma.array(gravel, mask=hole),
        np.ma.array(np.where(hole, np.inf, gravel), mask=hole),
        np.ma.array(np.dstack([gravel] * 3), mask=np.dstack([hole] * 3)),
        np.dstack([gravel, alpha]),
        np.dstack([gravel, gravel, gravel, alpha]),
    ]:
        assert_array_equal(as_picture(image).planes[0], np.where(hole, np.nan, gravel))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.zeros((20, 20)), r"Pass \[image\]"),
        (np.zeros((20, 20, 3)), r"Pass \[image\]"),
        ("folder", "load_folder"),
        ([], "0 images"),
        (None, "NoneType"),
        ([[1, 2, 3]], "Image 0.*is no image"),
        ([np.zeros((9, 9)), np.zeros((4, 9))], "Image 1: 4 x 9.*at least 5 x 5"),
        ([np.zeros((200, 200, 8))], "bands last"),
        ([np.full((9, 9), np.inf)], "infinite"),
        ([np.full((9, 9, 3), -np.inf)], "infinite"),
        ([np.full((9, 9), np.nan)], "nothing is left"),
        ([np.zeros((9, 9), complex)], "Complex"),
        ([None], "real numbers"),
        ([np.broadcast_to(np.uint8(0), (20_000, 20_000))], "past the limit"),
        ([np.zeros((9, 9)), np.zeros((2, 9, 9))], "number of planes"),
    ],
)
@pytest.mark.parametrize("method", ["fit", "transform"])
def test_bad_input_says_what_to_pass(X, message, method):
    with pytest.raises(ValueError, match=message):
        getattr(VarianceLBPHistogram(), method)(X)


def test_a_damaged_file_is_named(gravel, tmp_path):
    path = tmp_path / "cut.png"
    Image.fromarray(gravel).save(path)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(ValueError, match=r"cut\.png"):
        LBP.transform([gravel, path])


@given(
    shapes.arrays(
        shapes.boolean_dtypes() | shapes.integer_dtypes() | shapes.floating_dtypes(),
        shapes.array_shapes(min_dims=2, max_dims=3, min_side=3, max_side=9),
    ),
    st.sampled_from([LBP, BEMDDecomposer(), PCAPatternMap()]),
)
def test_any_array_gives_a_result_or_a_named_error(array, step):
    try:
        output = step.transform([array])
    except ValueError as error:
        assert str(error).startswith("Image 0: ")
    else:
        assert not np.isinf(output).any()
        assert output.ndim > 2 or np.isfinite(output).all()
