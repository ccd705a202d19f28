import pickle
import tracemalloc

import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage
from skimage.feature import graycomatrix, graycoprops
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

import skltexture as s
from skltexture import LocalFeatures
from skltexture._description import description
from skltexture._operators.windows import Windows, centered_spans, pool

IMAGE = skimage.data.gravel()[:150, :170]
LBP = s.VarianceLBPHistogram([(8, 1)], mapping="riu2", normalize="l1")
MODES = make_pipeline(s.BEMDDecomposer(), s.BIMFSelector(), LBP)
FEATURES = [
    s.VarianceLBPHistogram(tolerance=0.1),
    s.CLBPHistogram([(8, 1), (8, 2.5)]),
    s.LBPFourierHistogram([(8, 2)]),
    s.DominantLBPHistogram([(8, 1), (24, 3)]),
    s.LBPVHistogram(),
    s.GaborLBPHistogram(n_scales=2, n_directions=2),
    s.MonogenicLBPHistogram([(8, 1)], margin=4),
    s.MR8TextonHistogram(),
    s.BIFHistogram([1, 2]),
    s.MRELBPHistogram([2, 5]),
    s.LETRISTHistogram(),
    s.PCAPatternMap(),
    s.HaralickFeatures(),
    s.MultiscalePatternHistogram(),
    MODES,
]
each_descriptor = pytest.mark.parametrize("features", FEATURES, ids=lambda f: type(f).__name__)
planes = array_shapes(min_dims=2, max_dims=2, max_side=12)


class Blurred(s.Descriptor):
    """Real-valued maps, at two resolutions."""

    alignment = 2

    def label_maps(self, plane, index):
        blurred = ndimage.uniform_filter(plane, 3)
        yield s.FeatureMap(np.array([plane, blurred]))
        yield s.FeatureMap(blurred[None, ::2, ::2], step=2)

    def reach(self):
        return 3

    def bin_names(self, index):
        return ["grey", "blurred", "half"]


def windows_over(shape, window, stride):
    return Windows(*(centered_spans(side, window, stride, stride // 2) for side in shape))


def plain_means(values, windows):
    """Average (H, W, d) values over the pixels of each window that are not NaN."""
    means = np.zeros((*windows.shape, values.shape[2]))
    counts = np.zeros(windows.shape)
    for i, j in np.ndindex(windows.shape):
        inside = values[slice(*windows.rows[i]), slice(*windows.columns[j])]
        inside = inside[~np.isnan(inside[..., 0])]
        counts[i, j] = len(inside)
        means[i, j] = inside.sum(axis=0) / max(len(inside), 1)
    return means, counts


@given(arrays(np.int8, planes, elements=st.integers(-1, 3)), st.integers(1, 15), st.integers(1, 9))
def test_pooling_matches_the_plain_version(labels, window, stride):
    windows = windows_over(labels.shape, window, stride)
    weights = np.arange(labels.size, dtype=np.float32).reshape(labels.shape)
    values = np.where(labels[..., None] < 0, np.nan, np.eye(4)[labels] * weights[..., None])
    expected, counts = plain_means(values, windows)
    for source in s.LabelMap(labels, 4, weights), s.FeatureMap(values.transpose(2, 0, 1)):
        assert_allclose(pool(source, windows)[0], expected, 1e-5, 1e-5)
        assert_allclose(pool(source, windows)[1], counts, 1e-5)


def test_a_coarse_map_is_interpolated():
    ramp = np.add.outer(np.arange(9.0), 2 * np.arange(13))
    means, _ = pool(s.FeatureMap(ramp[None, ::4, ::4], 4), windows_over(ramp.shape, 1, 1))
    assert_allclose(means[..., 0], ramp, atol=1e-5)


@pytest.mark.parametrize("window", [8, 9])
def test_lbp_matches_a_uniform_filter_per_bin(window):
    grid = LocalFeatures(LBP, window=window, stride=1).fit_transform([IMAGE])[0]
    codes = s.lbp_map(IMAGE, mapping="riu2")
    expected = ndimage.uniform_filter(np.eye(10)[codes], window, axes=(0, 1))
    assert_allclose(grid[6:-6, 6:-6], expected[6:-6, 6:-6], atol=1e-6)
    coarse = LocalFeatures(LBP, window=window, stride=4).fit_transform([IMAGE])[0]
    assert coarse.shape == (38, 43, 10)
    assert_allclose(coarse[:37, :42], grid[2::4, 2::4], atol=1e-6)


def test_haralick_maps_match_scikit_image():
    names = ["contrast", "correlation"]
    haralick = s.HaralickFeatures(16, distances=[1], statistics=names, data_range=256)
    grid = LocalFeatures(haralick, window=12, stride=4).fit_transform([IMAGE])[0]
    matrix = graycomatrix(IMAGE[16:28, 24:36] // 16, [1], np.arange(4) * np.pi / 4, 16, True)
    assert_allclose(grid[5, 7], [graycoprops(matrix, name).mean() for name in names], 1e-5)


def test_a_descriptor_without_maps_describes_each_window():
    image = np.ma.masked_array(skimage.data.coffee()[:64, :96])
    image[32:, 64:] = np.ma.masked
    features = s.TextureFeatures(2)
    grid = LocalFeatures(features, window=32, stride=32).fit_transform([image])[0]
    assert_allclose(grid[1, 1], features.transform([image[32:, 32:64]])[0], atol=1e-5)
    assert_array_equal(np.isnan(grid).any(axis=2), [[0, 0, 0], [0, 0, 1]])


@pytest.mark.parametrize("features", [*FEATURES, Blurred()], ids=lambda f: type(f).__name__)
def test_one_window_is_the_descriptors_row(features):
    local = LocalFeatures(features, window=170, stride=170)
    cell = local.fit_transform([IMAGE])[0, 0, 0]
    whole = clone(features).fit([IMAGE])
    row = whole.transform([IMAGE])[0]
    # At P = 24, some patterns share a bin in windows.
    assert abs(cell - row).sum() < (0.1 if "Dominant" in repr(features) else 1e-3) * abs(row).sum()
    assert list(local.get_feature_names_out()) == list(whole.get_feature_names_out())


@each_descriptor
@pytest.mark.parametrize("statistics", ["fit", "image"])
def test_tiles_give_the_whole_images_answer(features, statistics, monkeypatch):
    image = np.ma.masked_array(skimage.data.gravel()[:200, :420])
    if statistics == "fit":
        image[40:130, 150:260] = np.ma.masked
    local = LocalFeatures(features, window=14, stride=6, statistics=statistics).fit([image])
    whole = local.transform([image])
    split = description.split
    monkeypatch.setattr(description, "split", lambda *arguments: split(*arguments[:3], 70))
    assert len(list(local.grid_tiles(image))) > 1
    tiled = local.set_params(n_jobs=2).transform([image])
    assert np.isclose(tiled, whole, 1e-4, 1e-6, equal_nan=True).mean() > 0.9995


@pytest.mark.parametrize("features", [one for one in FEATURES if one not in (MODES, FEATURES[6])])
def test_a_crop_has_the_features_that_it_has_in_the_whole(features):
    image = np.hstack([IMAGE // 4, 255 - IMAGE])
    local = LocalFeatures(features, window=16, stride=8).fit([image])
    whole, crop = local.transform([image, image[:, :144] * np.uint16(257)])
    assert np.isclose(crop[:, :13], whole[:, :13], 1e-3, 1e-5, equal_nan=True).mean() > 0.999


def test_each_images_own_statistics_ignore_exposure():
    local = LocalFeatures(s.CLBPHistogram([(8, 1)]), statistics="image").fit([IMAGE])
    assert_allclose(*local.transform([IMAGE, IMAGE * 0.25]), atol=1e-6)


def test_a_large_images_statistics_come_from_all_of_it():
    image = np.tile(IMAGE, (15, 15))
    image[1125:] //= 2
    (statistics,) = LocalFeatures(s.LBPVHistogram()).fit([image]).statistics_
    assert_allclose(statistics["plane0_moments"], [image.mean(), image.std()], 0.02)


def test_map_tiles_keep_each_maps_resolution():
    local = LocalFeatures([Blurred(), LBP], window=8, stride=4).fit([IMAGE])
    ((_, whole),) = local.map_tiles(IMAGE)
    assert [one.values.shape for one in whole] == [(2, 150, 170), (1, 75, 85), (10, 38, 43)]
    covered = np.zeros(IMAGE.shape, int)
    for tile, maps in local.map_tiles(IMAGE, side=40):
        covered[tile.inner] += 1
        for one, (values, step, _) in zip(whole, maps, strict=True):
            here, there = (
                tuple(slice(span.start // step, -(-span.stop // step)) for span in box)
                for box in (tile.inner_of_outer, tile.inner)
            )
            assert_allclose(values[:, *here], one.values[:, *there], 1e-5)
    assert (covered == 1).all()


def test_lists_unions_and_bands():
    stack = np.array([IMAGE, IMAGE[::-1]])
    parts = [LocalFeatures(one).fit_transform([stack]) for one in (MODES, s.LBPVHistogram())]
    assert [part.shape for part in parts] == [(1, 13, 15, 40), (1, 13, 15, 20)]
    assert_array_equal(parts[0][..., 20:], LocalFeatures(MODES).fit_transform(stack[1:]))
    for both in [MODES, s.LBPVHistogram()], make_union(s.Batched(MODES), s.LBPVHistogram()):
        local = LocalFeatures(both)
        assert_array_equal(local.fit_transform([stack]), np.concatenate(parts, axis=3))
        assert len(set(local.get_feature_names_out())) == 60


def test_files_sizes_workers_the_cache_and_pickles(tmp_path):
    images = [skimage.data.coffee()[:60, :70], skimage.data.coffee()[100:150, :90]]
    Image.fromarray(images[0]).save(tmp_path / "coffee.png")
    local = LocalFeatures().fit(images)
    expected = local.transform(images)
    assert [grid.shape for grid in expected] == [(5, 6, 347), (5, 8, 347)]
    restored = pickle.loads(pickle.dumps(local)).set_params(n_jobs=2, memory=tmp_path)
    for _ in range(2):
        grids = restored.transform([tmp_path / "coffee.png", images[1]])
        assert all(map(np.array_equal, grids, expected))
    assert len(list(tmp_path.rglob("*.array"))) == 2


def test_memory_is_the_image_and_a_tile():
    image = np.tile(IMAGE, (24, 24))
    local = LocalFeatures(s.VarianceLBPHistogram([(8, 1)]), window=32).fit([IMAGE])
    local.transform([IMAGE])
    tracemalloc.start()
    local.transform([image])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 7 * image.size


@pytest.mark.parametrize(
    ("local", "message"),
    [
        (LocalFeatures("lbp"), "descriptor"),
        (LocalFeatures([]), "descriptor"),
        (LocalFeatures(s.BEMDDecomposer()), "end in one descriptor"),
        (LocalFeatures(make_pipeline(LBP, StandardScaler())), "image steps"),
        (LocalFeatures(make_pipeline(s.ImagePreprocessor(4), LBP)), "size"),
        (LocalFeatures(window=0), "window"),
        (LocalFeatures(stride=1.5), "stride"),
        (LocalFeatures(statistics="tile"), "statistics"),
        (LocalFeatures(s.VarianceLBPHistogram([(17, 2)], mapping="raw"), stride=1), "limit"),
    ],
)
def test_refusals_name_the_cause(local, message):
    with pytest.raises(NotFittedError):
        LocalFeatures().transform([IMAGE])
    with pytest.raises(ValueError, match=message):
        local.fit_transform([IMAGE])


def test_other_units_are_refused():
    with pytest.raises(ValueError, match="data_range"):
        LocalFeatures().fit([IMAGE]).transform([IMAGE * 1.0])
