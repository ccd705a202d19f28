import errno
import functools
import importlib
import os
import pickle
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import filelock
import imagecodecs
import numpy as np
import PIL
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import skltexture
from skltexture import BEMDDecomposer, ImageCache, combination_grid, make_vsbemd_lbp
from skltexture._base import ImageTransformer
from skltexture._running import keys
from skltexture.decomposition import _bemd


@pytest.fixture
def decompositions(monkeypatch):
    calls, decompose = [], _bemd._decompose
    monkeypatch.setattr(_bemd, "_decompose", lambda *args: calls.append(1) or decompose(*args))
    return calls


def features(images, memory=None, **params):
    return make_vsbemd_lbp(memory=memory)[:-1].set_params(**params).fit_transform(images)


def entries(folder):
    return sorted(folder.rglob("*.array"))


def test_a_search_decomposes_each_image_once_per_setting(tiles, tmp_path, decompositions):
    grid = combination_grid(neighborhoods=[(8, 1)], bemd__saddle_radius=[1, 2])
    cached = GridSearchCV(make_vsbemd_lbp(memory=tmp_path), grid, cv=3).fit(*tiles)
    assert len(decompositions) == 2 * 18
    plain = GridSearchCV(make_vsbemd_lbp(), grid, cv=3).fit(*tiles)
    assert_array_equal(cached.cv_results_["mean_test_score"], plain.cv_results_["mean_test_score"])


def test_workers_that_share_a_cache_share_the_work(tiles, tmp_path, decompositions):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(features, [tiles[0]] * 4, [tmp_path] * 4))
    assert len(decompositions) == 18
    assert_array_equal(results, [features(tiles[0])] * 4)


def test_parameters_without_effect_hit(gravel, tmp_path, decompositions):
    for params in {}, {"tol": 0.5}, {"n_jobs": 2}, {"saddle_radius": np.int64(2)}:
        BEMDDecomposer(memory=tmp_path, **params).fit_transform([gravel])
    assert len(decompositions) == 1


@pytest.mark.parametrize(
    "change",
    [{"bemd__saddles": None}, {"bemd__max_sifts": 2}, {"select__modes": [1, 0]}, {"lbp__step": 2}],
)
def test_another_parameter_misses(gravel, tmp_path, change):
    features([gravel], tmp_path)
    assert_array_equal(features([gravel], tmp_path, **change), features([gravel], **change))


def test_another_mask_shape_or_dtype_misses(gravel, tmp_path):
    masked = np.ma.array(gravel, mask=np.tri(*gravel.shape, dtype=bool))
    images = [gravel, masked, gravel.reshape(120, 96), gravel.view(np.int8), gravel[::-1].T]
    assert_array_equal(features(images, tmp_path), features(images))


def test_an_edited_file_misses_even_with_its_size_and_date(gravel, tmp_path):
    path = tmp_path / "image.bmp"
    for image in gravel, gravel[::-1]:
        Image.fromarray(image).save(path)
        os.utime(path, (0, 0))
        assert_array_equal(features([path], tmp_path), features([image]))


def test_changed_code_misses(gravel, tmp_path, decompositions, monkeypatch):
    features([gravel], tmp_path)
    monkeypatch.setattr(keys, "_package_digest", lambda: "another release")
    features([gravel], tmp_path)
    assert len(decompositions) == 2


class Trap:
    def __reduce__(self):
        return pytest.fail, ("An entry was unpickled.",)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:99] + bytes([data[99] ^ 1]) + data[100:],
        lambda data: data.replace(b"<f", b"<i", 1),
        lambda data: pickle.dumps(Trap()),
    ],
)
def test_a_damaged_entry_is_recomputed(gravel, tmp_path, decompositions, damage):
    expected = features([gravel], tmp_path)
    for file in *entries(tmp_path), *tmp_path.rglob("ledger"):
        file.write_bytes(damage(file.read_bytes().ljust(100)))
    for _ in range(2):
        assert_array_equal(features([gravel], tmp_path), expected)
    assert len(decompositions) == 2


def test_finished_work_outlives_an_error(tiles, tmp_path, decompositions):
    broken = tmp_path / "broken.png"
    broken.write_bytes(b"\x89PNG")
    with pytest.raises(ValueError, match=r"broken\.png"):
        features([*tiles[0], broken], tmp_path)
    features(tiles[0], tmp_path)
    assert len(decompositions) == 18


def test_the_size_is_bounded_and_other_files_are_safe(tiles, tmp_path, decompositions):
    (tmp_path / "notes.array").write_bytes(bytes(10**6))
    cache = ImageCache(tmp_path, max_bytes=200_000)
    for _ in range(2):
        features(tiles[0], cache)
        assert 0 < sum(path.stat().st_size for path in entries(tmp_path)) - 10**6 <= 200_000
    assert len(decompositions) == 18  # The modes went, and their histograms stayed.


def test_a_full_or_vanished_disk_changes_nothing(gravel, tmp_path, monkeypatch):
    expected = features([gravel], tmp_path / "cache")
    shutil.rmtree(tmp_path / "cache")
    assert_array_equal(features([gravel], tmp_path / "cache"), expected)

    def full(path, *args, **kwargs):
        raise OSError(errno.ENOSPC, "No space left on device")

    for owner in Path, os:
        monkeypatch.setattr(owner, "open", full)
        assert_array_equal(features([gravel], tmp_path / "full"), expected)
    assert not entries(tmp_path / "full")


@pytest.mark.parametrize("decoder", [PIL, tifffile, imagecodecs])
def test_another_version_of_a_decoder_misses(
    gravel, tmp_path, decompositions, monkeypatch, decoder
):
    features([gravel], tmp_path)
    monkeypatch.setattr(decoder, "__version__", "9999")
    features([gravel], tmp_path)
    assert len(decompositions) == 2


@pytest.mark.parametrize("failure", [NotImplementedError(), filelock.Timeout("")])
def test_no_locks_as_older_filelock_reports_it(
    tiles, tmp_path, decompositions, monkeypatch, failure
):
    def acquire(self, timeout, poll_interval):
        assert timeout == 0
        raise failure

    monkeypatch.setattr(filelock.FileLock, "acquire", acquire)
    assert_array_equal(features(tiles[0][:3], tmp_path), features(tiles[0][:3], tmp_path))
    assert len(decompositions) == 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks(tiles, tmp_path, decompositions, monkeypatch, code):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    assert_array_equal(features(tiles[0][:3], tmp_path), features(tiles[0][:3], tmp_path))
    assert len(decompositions) == 3


MINE = """
import numpy as np
import helper
from skltexture import Descriptor, LabelMap

SHIFT = 0

class Mine(Descriptor):
    BIAS = 0

    def __init__(self, function=np.abs, memory=None):
        self.function = function
        self.memory = memory

    def label_maps(self, plane, index):
        yield LabelMap(np.zeros(plane.shape, np.int32), 1)

    def bin_names(self, index):
        return ["bin"]

    def summarize(self, histogram):
        own = getattr(self, "_offset", 0) + self.BIAS + SHIFT
        return self.function(histogram) * helper.gain() + own + 1000
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """A user's module with a descriptor, which calls a helper module."""
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "helper.py").write_text("def gain():\n    return 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield importlib.import_module("mine")
    del sys.modules["mine"], sys.modules["helper"]


def edit(module, old, new):
    path = Path(module.__file__)
    path.write_text(path.read_text().replace(old, new))
    importlib.reload(module)


def times(factor):
    return lambda values: values * factor


@pytest.mark.parametrize(
    "change",
    [
        lambda mine, step: edit(mine, "1000", "2000") or setattr(step, "__class__", mine.Mine),
        lambda mine, step: edit(mine.helper, "1", "2"),
        lambda mine, step: setattr(mine, "SHIFT", 1),
        lambda mine, step: setattr(mine.Mine, "BIAS", 1),
        lambda mine, step: setattr(step, "_offset", 1),
        lambda mine, step: step.set_params(function=times(3)),
        lambda mine, step: step.set_params(function=lambda values: values + 2),
        lambda mine, step: step.set_params(function=functools.partial(np.multiply, 3)),
    ],
)
def test_a_users_descriptor_is_never_stale(gravel, tmp_path, mine, change):
    step = mine.Mine(times(2), memory=tmp_path)
    before = step.transform([gravel])
    change(mine, step)
    after = step.transform([gravel])
    assert_array_equal(after, step.set_params(memory=None).transform([gravel]))
    assert after != before


def test_a_users_descriptor_is_cached_under_the_version_that_it_declares(gravel, tmp_path, mine):
    class Versioned(mine.Mine):
        cache_version = 1

        def __init__(self, gain=1, memory=None):
            self.gain = gain
            self.memory = memory

        def summarize(self, histogram):
            return histogram * self.gain + self.BIAS

    class Child(Versioned):
        BIAS = 7

    def row(kind, gain=1):
        return kind(gain, tmp_path).transform([gravel]).item()

    assert row(Versioned) == row(Versioned) == 1 and len(entries(tmp_path)) == 1
    assert row(Versioned, gain=2) == 2 and len(entries(tmp_path)) == 2
    Versioned.BIAS, Versioned.cache_version = 10, 2
    assert row(Versioned) == 11 and len(entries(tmp_path)) == 3
    assert row(Child) == 8 and row(Versioned, gain=np.array([3], object)) == 13
    assert len(entries(tmp_path)) == 3


def test_all_our_steps_have_keys(gravel):
    skipped = "Descriptor", "NetworkFeatures"  # A network has a key once it has its weights.
    for name in skltexture.__all__:
        kind = getattr(skltexture, name)
        if isinstance(kind, type) and issubclass(kind, ImageTransformer) and name not in skipped:
            assert keys.step_key(None, kind()) == keys.step_key(None, kind()) is not None
            image = np.stack([gravel] * 3) if name == "BIMFSelector" else gravel
            assert keys.step_key(None, kind().fit([image])) is not None, name


def test_the_key_of_a_nested_step_follows_what_decides_its_output(mine):
    def key(descriptor):
        return keys.step_key(None, skltexture.LocalFeatures([descriptor]))

    lbp = skltexture.VarianceLBPHistogram
    assert key(lbp()) == key(lbp(n_jobs=2, memory="cache")) != key(lbp(step=1))
    chains = [make_pipeline(BEMDDecomposer(n_modes), lbp()) for n_modes in (1, 1, 2)]
    assert key(chains[0]) == key(chains[1]) != key(chains[2])
    assert key(mine.Mine()) is None
