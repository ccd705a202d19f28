"""These run on real weights, with ``pytest -m network``. They need the network extra."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skltexture import LocalFeatures, NetworkFeatures, PixelClassifier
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


def test_a_network_joins_local_features_and_is_cached(tmp_path, monkeypatch):
    image, truth = make_mosaic(2, textures=["sand", "pebbles"], shape=(128, 128))
    features = LocalFeatures("lbp8", window=16, statistics="image")
    model = PixelClassifier(features, unlabeled=-1, network="resnet18.a1_in1k", memory=tmp_path)
    shares = model.fit([image], [truth]).predict_proba([image])
    assert model.features_.window_ == 16 and model.score([image], [truth]) > 0.85
    monkeypatch.setattr(NetworkFeatures, "_maps", None)
    assert_array_equal(model.fit([image], [truth]).predict_proba([image]), shares)


def test_the_default_network_joins_the_default_local_features():
    image, truth = make_mosaic(2, textures=["sand", "pebbles"], shape=(128, 128))
    model = PixelClassifier(LocalFeatures(window=16), unlabeled=-1, network=True)
    assert model.fit([image], [truth]).score([image], [truth]) > 0.85
