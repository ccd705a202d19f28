import pickle

import numpy as np
import pytest
import skimage.data
from PIL import Image

from skltexture import VarianceLBPHistogram
from skltexture._input import images as _images
from skltexture.datasets import _parts, extract_tiles, load_folder


@pytest.fixture
def files(tmp_path):
    paths = []
    for name in "brick", "grass", "gravel", "coffee":
        paths.append(tmp_path / "set" / name / "1.png")
        paths[-1].parent.mkdir(parents=True)
        Image.fromarray(getattr(skimage.data, name)()[:100, :130]).save(paths[-1])
    return paths


def test_tiles_hold_the_pixels_at_their_positions(files, gravel):
    images = [files[0], Image.open(files[3]), gravel]
    tiles = extract_tiles(images, ["a", "b", "a"], size=(40, 50), stride=30, groups=[7, 8, 7])
    assert list(np.bincount(tiles.sources)) == [9, 9, 6]
    assert list(tiles.target) == list("a" * 9 + "b" * 9 + "a" * 6)
    assert list(tiles.groups) == [7] * 9 + [8] * 9 + [7] * 6
    arrays = [np.asarray(Image.open(files[0])), np.asarray(images[1]), gravel]
    for tile, source, (top, left) in zip(tiles.images, tiles.sources, tiles.positions, strict=True):
        np.testing.assert_array_equal(tile, arrays[source][top : top + 40, left : left + 50])


def test_stacks_are_cut_across_their_planes(gravel):
    stack = np.stack([gravel, gravel[::-1]])
    tiles = extract_tiles([stack], size=48)
    assert tiles.target is None
    np.testing.assert_array_equal(tiles.images[3], stack[:, 48:, 48:96])


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_shuffled_tiles_decode_each_file_about_once(files, monkeypatch, rng, n_jobs):
    monkeypatch.setattr(_parts, "_MAX_DECODED_BYTES", 0)
    tiles = extract_tiles(files, size=16)
    pickled = pickle.dumps(tiles.images[0])
    assert len(pickled) < 1000

    reads, read_image = [], _images.read_image
    monkeypatch.setattr(_images, "read_image", lambda path: reads.append(path) or read_image(path))
    order = rng.permutation(len(tiles.images))
    features = VarianceLBPHistogram(n_jobs=n_jobs).transform(tiles.images[order])
    assert len(reads) <= (4 if n_jobs == 1 else 20) < len(order) / 8  # A thread may fall behind.
    assert len(_parts.Source._decoded) <= 2
    first = VarianceLBPHistogram().transform([pickle.loads(pickled)])
    np.testing.assert_array_equal(features[order == 0], first)


def test_tiles_without_data_are_left_out(files):
    inside = np.zeros((100, 130), bool)
    inside[:40, :70] = True
    masked = load_folder(files[0].parents[1], masks=inside).images[:2]
    transparent = np.dstack([inside, inside]).astype(np.uint8)
    tiles = extract_tiles([*masked, np.where(inside, 1.0, np.nan), transparent], size=40)
    assert tiles.positions.tolist() == [[0, 0], [0, 40]] * 4
    assert np.asanyarray(tiles.images[1]).mask.sum() == 40 * 10
    assert len(extract_tiles(masked, size=40, min_data=1).images) == 2


def test_an_array_past_the_size_limit_can_be_tiled():
    huge = np.broadcast_to(np.uint8(7), (20_000, 20_000))
    assert len(extract_tiles([huge], size=5000).images) == 16
    with pytest.raises(ValueError, match="limit of 10,000,000 tiles"):
        extract_tiles([huge], size=8, stride=1)


def test_bad_input(files):
    with pytest.raises(ValueError, match=r"1\.png: 100 x 130 pixels hold no tile"):
        extract_tiles(files)
    with pytest.raises(ValueError, match="size="):
        extract_tiles(files, 32)
    with pytest.raises(ValueError, match="stride must be"):
        extract_tiles(files, size=32, stride=0)
