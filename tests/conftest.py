import os

import numpy as np
import pytest
import skimage.data
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def gravel():
    return skimage.data.gravel()[:96, :120]


@pytest.fixture
def tiles():
    """Eighteen 48 x 48 tiles of three textures, and their names."""
    names = ["brick", "grass", "gravel"]
    images = [
        getattr(skimage.data, name)()[row : row + 48, :48]
        for name in names
        for row in range(0, 288, 48)
    ]
    return np.array(images), np.repeat(names, 6)


def pytest_configure(config):
    """Keep the workers of pytest-xdist from fighting over the cores with threads of their own."""
    if config.getoption("numprocesses", None):
        os.environ.setdefault("OMP_NUM_THREADS", "1")
