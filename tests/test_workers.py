import threading

import joblib
import numpy as np
import pytest
from PIL import Image

from skltexture import VarianceLBPHistogram
from skltexture._cache import open_store
from skltexture._keys import Content
from skltexture._stream import as_stream


def numbered(count):
    return as_stream([np.full((4, 4), number) for number in range(count)]).but(n_jobs=2)


def number_of(picture):
    return int(picture.planes[0, 0, 0])


@pytest.mark.parametrize("kind", [ValueError, OSError])
def test_the_first_bad_image_is_named_though_a_later_one_fails_sooner(kind):
    second_is_over = threading.Event()

    def refuse(picture):
        if number_of(picture) == 0:
            assert second_is_over.wait(60)
        elif number_of(picture) == 2:  # The other worker has reported image 1 and come back.
            second_is_over.set()
        raise kind(f"number {number_of(picture)}")

    with pytest.raises(kind, match="number 0"):
        numbered(3).map(refuse)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_error_cancels_the_rest_without_a_warning(n_jobs):
    started, is_reported = [], threading.Event()

    def work(picture):
        started.append(number_of(picture))
        if number_of(picture) == 0:
            raise ValueError("bad")
        assert is_reported.wait(60)

    with pytest.raises(ValueError, match="bad"):
        numbered(200).but(task_size=1, n_jobs=n_jobs, verbose=1).map(work)
    assert len(started) <= 3
    is_reported.set()


def test_errors_come_back_from_other_processes(gravel, tmp_path):
    paths = [tmp_path / f"{number}.png" for number in range(4)]
    for path, side in zip(paths, [40, 40, 2, 2], strict=True):
        Image.fromarray(gravel[:side, :side]).save(path)
    with joblib.parallel_config("loky"), pytest.raises(ValueError, match=r"2\.png.*too small"):
        VarianceLBPHistogram(n_jobs=2).transform(paths)


def test_the_first_bad_image_is_named_though_another_worker_holds_it(tmp_path, monkeypatch):
    monkeypatch.setattr("skltexture._cache._PATIENCE_SECONDS", 0)
    images = [np.zeros((1, 1)), np.zeros((2, 2))]
    claim = open_store(tmp_path).claim(Content(images[0]).digest, wait=True)
    with claim, pytest.raises(ValueError, match="1 x 1"):
        VarianceLBPHistogram(memory=tmp_path).transform(images)
