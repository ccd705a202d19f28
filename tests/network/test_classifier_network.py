"""These run on real weights, with ``pytest -m network``. They need the network extra."""

import pickle

import numpy as np
import pytest
import skimage.data

from skltexture import NetworkFeatures, TextureClassifier, make_texture_classifier

pytestmark = pytest.mark.network

PHOTOS = [getattr(skimage.data, name)() for name in ("brick", "grass", "gravel")]
TRAIN = [photo[:96, x : x + 96] for photo in PHOTOS for x in (0, 200)]
TESTS = [np.pad(photo[300:396, 300:396], 2) for photo in PHOTOS]
QUICK = NetworkFeatures("resnet18.a1_in1k", scale=1)


def test_the_network_decides_where_the_features_cannot():
    blind = make_texture_classifier(network=QUICK).set_params(features__parts=["hue"], views=[])
    blind = pickle.loads(pickle.dumps(blind.fit(TRAIN, [0, 0, 1, 1, 2, 2])))
    assert blind.predict(TESTS).tolist() == [0, 1, 2]
    assert blind.held_out_accuracy_ == 1


def test_grey_images_after_color_are_answered_without_the_network():
    color = [image[..., None] * [1, 0.7, 0.5] for image in TRAIN]
    both, alone = (
        TextureClassifier(views=[], network=network).fit(color, [0, 0, 1, 1, 2, 2])
        for network in (QUICK, None)
    )
    np.testing.assert_allclose(both.predict_proba(TESTS), alone.predict_proba(TESTS))
    assert abs(both.predict_proba(color) - alone.predict_proba(color)).max() > 1e-4
