import threading
import time

import joblib
import numpy as np
import pytest
from PIL import Image

from skltexture import VarianceLBPHistogram
from skltexture._running import workers as _workers
from skltexture._running.cache import open_store
from skltexture._running.keys import Content
from skltexture._running.stream import as_stream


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
@pytest.mark.parametrize("kind", [ValueError, KeyboardInterrupt])
def test_an_error_waits_for_the_images_in_hand_and_starts_no_more(kind):
    started, finished, other_began = [], [], threading.Event()

    def work(picture):
        if number_of(picture) == 0:
            assert other_began.wait(60)
            raise kind("bad")
        started.append(number_of(picture))
        other_began.set()
        while not _workers._current_run.get().is_over:
            time.sleep(0.001)
        time.sleep(0.05)  # Long enough for a caller that does not wait to see it unfinished.
        finished.append(number_of(picture))

    with pytest.raises(kind, match="bad"):
        numbered(200).map(work)
    assert sorted(started) == sorted(finished) and len(started) in (1, 2)


def test_errors_come_back_from_other_processes(gravel, tmp_path):
    paths = [tmp_path / f"{number}.png" for number in range(4)]
    for path, side in zip(paths, [40, 40, 2, 2], strict=True):
        Image.fromarray(gravel[:side, :side]).save(path)
    with joblib.parallel_config("loky"), pytest.raises(ValueError, match=r"2\.png.*too small"):
        VarianceLBPHistogram(n_jobs=2).transform(paths)


def test_the_first_bad_image_is_named_though_another_worker_holds_it(tmp_path, monkeypatch):
    monkeypatch.setattr("skltexture._running.cache._PATIENCE_SECONDS", 0)
    images = [np.zeros((1, 1)), np.zeros((2, 2))]
    claim = open_store(tmp_path).claim(Content(images[0]).digest, wait=True)
    with claim, pytest.raises(ValueError, match="1 x 1"):
        VarianceLBPHistogram(memory=tmp_path).transform(images)
