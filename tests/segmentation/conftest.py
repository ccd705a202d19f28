import pytest

from skltexture.datasets import make_mosaic


@pytest.fixture(scope="session")
def mosaic():
    image, truth = make_mosaic(3, textures=["sand", "stripes", "pebbles"], shape=(180, 210))
    image.flags.writeable = truth.flags.writeable = False
    return image, truth


@pytest.fixture(scope="session")
def second_mosaic():
    """Two of the same textures, laid out anew, and their labels in the first mosaic."""
    image, truth = make_mosaic(2, textures=["pebbles", "sand"], shape=(150, 260), random_state=1)
    return image, 2 - 2 * truth
