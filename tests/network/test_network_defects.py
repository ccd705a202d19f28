import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skltexture import DefectDetector
from skltexture.datasets import add_flaw, make_texture

pytestmark = pytest.mark.network


@pytest.mark.parametrize("network", [True, "resnet18.a1_in1k"])
def test_a_network_joins_the_detector(network, tmp_path):
    *good, new = (make_texture("pebbles", (224, 224), random_state=seed) for seed in range(6))
    flawed, mask = add_flaw(new, "smear", size=48, center=(80, 150), random_state=0)
    images = [np.ma.array(new, mask=np.indices(new.shape)[0] < 30), new, flawed]
    detector = DefectDetector(network=network, memory=tmp_path).fit(good)
    assert_array_equal(detector.predict(images[1:]), [1, -1])
    maps = detector.defect_maps(images)
    assert_array_equal(np.isnan(maps[0]), images[0].mask)
    assert mask.flat[maps[2].argmax()]
    assert not np.allclose(maps[2], DefectDetector().fit(good).defect_maps([flawed])[0], 0.1)
    assert_array_equal(pickle.loads(pickle.dumps(detector)).defect_maps(images), maps)
