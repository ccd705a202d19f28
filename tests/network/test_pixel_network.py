"""These run on real weights, with ``pytest -m network``. They need the network extra."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skltexture import PixelClassifier
from skltexture.datasets import make_mosaic

pytestmark = pytest.mark.network


@pytest.mark.parametrize("every", [1, 48], ids=["masks", "scribbles"])
def test_a_network_joins_the_features(every):
    options = {"textures": ["sand", "pebbles"], "shape": (192, 192)}
    image, truth = make_mosaic(2, **options)
    other, other_truth = make_mosaic(2, **options, random_state=1)
    labels = np.full(truth.shape, -1)
    labels[::every] = truth[::every]
    alone = PixelClassifier().fit([image], [labels])
    joined = PixelClassifier(network="resnet18.a1_in1k").fit([image], [labels])
    assert joined.score([other], [other_truth]) > 0.85
    shares = joined.predict_proba([other])
    assert abs(shares - alone.predict_proba([other])).max() > 0.05
    stored = pickle.dumps(joined)
    assert len(stored) < 10**6
    assert_array_equal(pickle.loads(stored).predict_proba([other]), shares)
