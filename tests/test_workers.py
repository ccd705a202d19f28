import multiprocessing
import sys
import threading
import time
import warnings

import joblib
import numpy as np
import pytest
import sklearn
from PIL import Image

from skltexture import VarianceLBPHistogram
from skltexture._running import workers
from skltexture._running.cache import open_store
from skltexture._running.keys import Content
from skltexture._running.stream import BadImagesError, as_stream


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
        while not workers._current_run.get().is_over:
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


def threads_used():
    """Count the threads that take part, with warnings as errors."""
    together = threading.Barrier(2, timeout=60)

    def meet(picture):
        together.wait()
        return threading.get_ident()

    with warnings.catch_warnings(action="error"):
        return len(set(numbered(2).map(meet)))


def test_the_multiprocessing_backend_gets_threads():
    with joblib.parallel_config("multiprocessing"):
        assert threads_used() == 2


@pytest.mark.skipif(sys.platform != "linux", reason="The child must inherit this module.")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("config", [{}, {"backend": "loky"}])
def test_a_worker_of_a_pool_uses_threads(config):
    context = multiprocessing.get_context("fork")
    count = context.Value("i")

    def work():
        with joblib.parallel_config(**config):
            count.value = threads_used()

    worker = context.Process(target=work, daemon=True)  # As a Pool starts them.
    worker.start()
    worker.join()
    assert count.value == 2


def test_joblibs_configuration_sets_the_default_count():
    with joblib.parallel_config(n_jobs=3):
        assert [workers.worker_count(n_jobs) for n_jobs in (None, 2)] == [3, 2]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_every_bad_image_can_be_named(n_jobs):
    def refuse_odd(picture):
        if number_of(picture) % 2:
            raise ValueError("It is odd.")

    with pytest.raises(BadImagesError) as caught:
        numbered(6).but(n_jobs=n_jobs, names_all_bad=True).map(refuse_odd)
    assert list(caught.value.problems) == ["Image 1", "Image 3", "Image 5"]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_each_image_gets_its_own_further_arguments(n_jobs):
    images = numbered(9).but(n_jobs=n_jobs)
    pairs = images.map(lambda picture, letter: (number_of(picture), letter), "abcdefghi")
    assert pairs == list(enumerate("abcdefghi"))


def test_threads_leave_the_warning_filters_alone():
    filters = warnings.filters
    assert all(numbered(8).map(lambda picture: warnings.filters is filters))


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_get_scikit_learns_settings(backend):
    with joblib.parallel_config(backend), sklearn.config_context(working_memory=77):
        found = numbered(4).map(lambda picture: sklearn.get_config()["working_memory"])
    assert found == [77] * 4
