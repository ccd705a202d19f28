import pickle

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image
from scipy import ndimage

from skltexture import VarianceLBPHistogram
from skltexture._input.images import as_picture
from skltexture.datasets import extract_regions, extract_tiles
from skltexture.datasets._regions import _holds_square

LBP = VarianceLBPHistogram()
ROWS, COLUMNS = np.indices((96, 120))
OBJECTS = np.zeros((96, 120), np.int32)
OBJECTS[5:60, 5:70] = 70_000
OBJECTS[np.hypot(ROWS - 55, COLUMNS - 65) < 25] = 4
OBJECTS[80:, 100:] = 9


def test_each_row_is_that_of_its_object_alone(gravel, tmp_path):
    Image.fromarray(gravel).save(tmp_path / "cells.png")
    tifffile.imwrite(tmp_path / "labels.tif", OBJECTS)
    regions = extract_regions(
        [gravel, tmp_path / "cells.png"], [OBJECTS, tmp_path / "labels.tif"], ["a", "b"]
    )
    assert list(regions.labels) == [4, 9, 70_000] * 2
    assert list(regions.groups) == [0, 0, 0, 1, 1, 1] and list(regions.target) == [*"aaabbb"]
    assert list(regions.positions[1]) == [80, 100] and regions.areas[1] == 16 * 20
    alone = [np.ma.array(gravel, mask=label != OBJECTS) for label in regions.labels]
    assert_array_equal(
        LBP.transform(pickle.loads(pickle.dumps(regions.images))), LBP.transform(alone)
    )
    with pytest.raises(ValueError, match=r"cells\.png, object 9: .*too small"):
        VarianceLBPHistogram([(8, 9)]).transform(regions.images[3:])


def test_small_thin_and_hidden_objects_are_reported(gravel):
    labels = OBJECTS.copy()
    labels[0, 0] = 1
    labels[ROWS == COLUMNS - 75] = 2
    with pytest.warns(UserWarning, match=r"3 object\(s\).*object 1 of Image 0"):
        regions = extract_regions([np.where(labels == 9, np.nan, gravel)], [labels])
    assert regions.too_small.tolist() == [[0, 1], [0, 2], [0, 9]]
    assert LBP.transform(regions.images).shape == (2, 302)


def test_masks_colors_and_other_backgrounds(gravel):
    mask = OBJECTS > 0
    colors = np.uint8([[255, 255, 255], [255, 0, 0], [0, 0, 9]])[mask * 1 + (OBJECTS == 9)]
    for labels, background, expected in [
        (mask, 0, [1, 2]),
        (mask * np.uint8(255), 0, [1, 2]),
        (mask * 7, 0, [7]),
        (OBJECTS + 1, 1, [5, 10, 70_001]),
        (colors, "white", [9, 0xFF0000]),
    ]:
        regions = extract_regions([gravel], [labels], background=background)
        assert list(regions.labels) == expected and regions.areas.sum() == mask.sum()


@pytest.mark.parametrize("from_file", [False, True])
def test_every_band_stays_whatever_the_shape_of_a_part(from_file, rng, tmp_path):
    stack = rng.integers(256, size=(16, 96, 120), dtype=np.uint8)
    tifffile.imwrite(tmp_path / "bands.tif", stack, imagej=True, metadata={"axes": "CYX"})
    images = [tmp_path / "bands.tif" if from_file else stack]
    labels = OBJECTS.copy()
    labels[:9, -2:] = 1
    regions = extract_regions(images, [labels], min_size=1)
    for region, label in zip(regions.images, regions.labels, strict=True):
        planes = as_picture(region).planes
        assert_array_equal(planes[:, ~np.isnan(planes[0])], stack[:, labels == label])
    tiles = extract_tiles(images, size=(16, 40))
    assert_array_equal(as_picture(tiles.images[1]).planes, stack[:, :16, 40:80])


def test_a_tile_on_a_soft_edge_is_still_a_picture(gravel):
    alpha = np.clip((110 - COLUMNS) * 12, 0, 255).astype(np.uint8)
    tiles = extract_tiles([np.dstack([gravel, alpha])], size=16)
    assert len(LBP.transform(tiles.images)) == 6 * 7
    with pytest.raises(ValueError, match="moveaxis"):
        extract_tiles([np.dstack([gravel, gravel])], size=16)


@given(st.integers(0, 99), st.integers(1, 9))
def test_holding_a_square_is_surviving_an_erosion(seed, side):
    inside = np.random.default_rng(seed).random((7, 12)) < 0.9
    assert (
        _holds_square(inside, side) == ndimage.binary_erosion(inside, np.ones((side, side))).any()
    )


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (OBJECTS, "label_images has shape"),
        ([OBJECTS] * 2, "2 label images for 1"),
        ([OBJECTS[1:]], r"Image 0: .*\(95, 120\)"),
        ([0 * OBJECTS], "no objects"),
        ([ROWS], "smaller min_size"),
        ([np.random.default_rng(0).integers(999, size=(96, 120))], "skimage.measure.label"),
    ],
)
def test_bad_label_images(labels, message, gravel):
    with pytest.raises(ValueError, match=message):
        extract_regions([gravel], labels)
