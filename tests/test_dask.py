import os
from concurrent.futures import CancelledError

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV

from skltexture import Batched, make_vsbemd_lbp


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def watched(tiles, tmp_path):
    """Images that note which processes read them. One kills the first worker that does."""
    parent = os.getpid()

    class Watched:  # A local class is sent to the workers whole.
        def __init__(self, image, is_fatal):
            self.image, self.is_fatal = image, is_fatal

        def __array__(self, dtype=None, copy=None):
            if os.getpid() != parent:
                (tmp_path / f"{os.getpid()}.reader").touch()
                if self.is_fatal and not (tmp_path / "killed").exists():
                    (tmp_path / "killed").touch()
                    os._exit(1)
            return np.array(self.image)

    return [Watched(image, index == 9) for index, image in enumerate(tiles[0])]


def test_batched_spreads_and_survives_a_killed_worker(client, tiles, watched, tmp_path):
    batched = Batched(make_vsbemd_lbp()[:-1], n_jobs=-1)
    expected = make_vsbemd_lbp()[:-1].fit_transform(tiles[0])
    with joblib.parallel_config("dask"):
        assert_array_equal(batched.fit_transform(watched), expected)
    assert (tmp_path / "killed").exists()
    assert len(list(tmp_path.glob("*.reader"))) >= 2


def test_a_search_spreads_and_gets_past_a_killed_worker(client, tiles, watched, tmp_path):
    grid = {"bemd__saddle_radius": [1, 2], "lbp__mapping": ["u2", "riu2"]}
    expected = GridSearchCV(make_vsbemd_lbp(), grid, cv=3).fit(*tiles).cv_results_
    search = GridSearchCV(make_vsbemd_lbp(memory=tmp_path), grid, cv=3, n_jobs=-1)
    labels = tiles[1].astype("U100")  # Large enough for joblib to scatter, as real labels are.
    client.wait_for_workers(2, timeout=60)
    with joblib.parallel_config("dask"):
        try:
            search.fit(watched, labels)
        except CancelledError:  # The worker held their only copy. The manual says to fit again.
            client.wait_for_workers(2, timeout=60)
            search.fit(watched, labels)
    assert_array_equal(search.cv_results_["mean_test_score"], expected["mean_test_score"])
    assert (tmp_path / "killed").exists()
    assert len(list(tmp_path.glob("*.reader"))) >= 2
