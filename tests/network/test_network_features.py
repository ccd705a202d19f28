"""These run on real weights, with ``pytest -m network``. They need the network extra."""

import itertools
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import skimage.data
from numpy.testing import assert_allclose, assert_array_equal

from skltexture import LocalFeatures, NetworkFeatures, TextureSegmenter, segmentation_accuracy
from skltexture._input.images import as_picture
from skltexture.datasets import make_mosaic, make_texture
from tests.network.weights import save

pytestmark = pytest.mark.network

QUICK = "resnet18.a1_in1k"
IMAGE = skimage.data.gravel()[:112, :112]
OTHER = skimage.data.brick()[:112, :112]


@pytest.fixture(scope="module", params=[NetworkFeatures().model, QUICK])
def features(request):
    return NetworkFeatures(request.param, scale=1).fit([IMAGE])


def gap(one, other):
    return np.linalg.norm(one - other) / np.linalg.norm(one)


def test_the_grid_is_timms_own_layer(features):
    import timm
    import torch

    options = {} if features.model == QUICK else {"dynamic_img_size": True}
    module = timm.create_model(features.model, pretrained=True, **options).eval()
    image = skimage.data.coffee()[:224, :224]
    grey = image @ [0.299, 0.587, 0.114]
    colors = 0.45 + 0.18 * (image - grey.mean()) / grey.std()
    colors = (colors - module.pretrained_cfg["mean"]) / module.pretrained_cfg["std"]
    batch = torch.tensor(colors, dtype=torch.float32).permute(2, 0, 1)[None]
    with torch.no_grad():
        _, layers = module.forward_intermediates(batch, [3 if options == {} else 8], norm=True)
    local = LocalFeatures(features, window=224, stride=224).fit([image])
    ((source, *_),) = local._describe_whole(as_picture(image)).layers()
    assert_allclose(source.values, layers[0][0].numpy(), atol=5e-3)
    assert local.transform([image]).shape == (1, 1, 1, len(local.get_feature_names_out()))


def test_storage_gain_and_offset_change_nothing(features):
    copies = [IMAGE, IMAGE * np.uint16(16) + 1000, IMAGE / 255, np.dstack([IMAGE] * 3), OTHER]
    first, *same, other = features.transform(copies)
    assert len(first) == len(set(features.get_feature_names_out()))
    assert max(gap(first, row) for row in same) < 1e-3
    assert gap(first, other) > 0.1


def test_what_is_masked_has_no_effect(features, rng):
    hole = np.zeros(IMAGE.shape, bool)
    hole[:40, :50] = True
    noisy = np.ma.masked_array(np.where(hole, rng.integers(256, size=hole.shape), IMAGE), hole)
    framed = np.pad(IMAGE * 1.0, 30, constant_values=np.nan)
    rows = features.transform([IMAGE, framed, np.where(hole, np.nan, IMAGE), noisy, OTHER])
    assert gap(*rows[:2]) < 1e-4
    assert gap(*rows[2:4]) < 1e-4
    assert gap(rows[0], rows[2]) < gap(rows[0], rows[4])


def test_any_size_and_a_flat_image(features, rng):
    images = [rng.random((8, 8)), rng.random((9, 700)), np.zeros((40, 40))]
    assert np.isfinite(features.transform(images)).all()
    grids = LocalFeatures(features, window=8, stride=8).fit(images).transform(images)
    assert [grid.shape[:2] for grid in grids] == [(1, 1), (2, 88), (5, 5)]
    assert all(np.isfinite(grid).all() for grid in grids)


def test_a_large_image_keeps_its_fine_texture():
    large = [
        make_texture(kind, (900, 900), scale=0.5, random_state=0) for kind in ("sand", "weave")
    ]
    features = NetworkFeatures(QUICK).fit(large)
    sand, weave, part = features.transform([*large, large[0][:300, :300]])
    assert features.scale_ == 1
    assert gap(sand, part) < gap(sand, weave) / 3


def test_each_band_is_described():
    stack = np.array([IMAGE, OTHER])
    rows = NetworkFeatures(QUICK).fit_transform(stack)
    assert_allclose(NetworkFeatures(QUICK).fit_transform([stack])[0], rows.ravel(), atol=1e-5)


def test_it_segments_across_its_tiles(features):
    image, truth = make_mosaic(2, textures=["sand", "weave"], shape=(200, 500))
    labels = TextureSegmenter(2, features=features).fit_predict(image)
    assert segmentation_accuracy(truth, labels) > 0.93


def test_workers_the_cache_and_a_small_pickle_change_nothing(features, tmp_path):
    stored = pickle.dumps(features)
    assert len(stored) < 2000
    restored = pickle.loads(stored).set_params(n_jobs=2, memory=tmp_path)
    for _ in range(2):
        assert_allclose(
            restored.transform([IMAGE, OTHER]), features.transform([IMAGE, OTHER]), atol=1e-4
        )
    assert len(list(tmp_path.rglob("*.array"))) == 2


@pytest.mark.parametrize("name", ["swin_tiny_patch4_window7_224", "convnext_atto", "densenet121"])
def test_other_architectures_from_a_folder(name, tmp_path):
    features = NetworkFeatures(save(tmp_path, name), scale=1)
    image = skimage.data.gravel()[:100, :300]
    assert np.isfinite(features.fit_transform([image])).all()
    assert np.isfinite(LocalFeatures(features).fit_transform([image])).all()


@pytest.mark.parametrize("name", ["xcit_nano_12_p16_224", "efficientvit_m0", "hiera_tiny_224"])
def test_the_maps_of_unusual_networks_lie_on_the_image(name, tmp_path):
    features = NetworkFeatures(save(tmp_path, name), scale=1)
    image = skimage.data.gravel()[:224, :224].astype(float)
    assert np.isfinite(features.fit_transform([image, image[:9, :9]])).all()
    local = LocalFeatures(features, window=8, stride=8).fit([image])
    plain = local.transform([image])[0]
    errors = []
    for top, left in itertools.product([40, 96, 152], repeat=2):
        marked = image.copy()
        marked[top : top + 32, left : left + 32] = 500 * np.tri(32) - 120
        change = ((local.transform([marked])[0] - plain) ** 2).sum(axis=2)
        center = 8 * np.argwhere(change > change.max() / 2).mean(axis=0) + 4
        errors.append(center - [top + 16, left + 16])
    assert np.median(np.abs(errors)) < 8


def test_a_network_that_trims_its_layers_gives_rows_and_refuses_maps(tmp_path):
    features = NetworkFeatures(save(tmp_path, "inception_v3"), scale=1)
    assert np.isfinite(features.fit_transform([IMAGE, IMAGE[:9, :40]])).all()
    with pytest.raises(ValueError, match="inception_v3 trims the borders"):
        LocalFeatures(features).fit([IMAGE])


def test_a_network_that_fails_is_named(tmp_path, monkeypatch):
    import timm

    monkeypatch.setattr(timm.models.ResNet, "forward_head", lambda self, last: last)
    with pytest.raises(ValueError, match=r"resnet10t cannot be used.*pre_logits"):
        NetworkFeatures(save(tmp_path, "resnet10t")).fit([IMAGE])


def test_other_weights_are_refused(tmp_path):
    features = NetworkFeatures(save(tmp_path, "resnet10t")).fit([IMAGE])
    expected = features.transform([IMAGE])
    save(tmp_path, "resnet10t", seed=1)
    with pytest.raises(ValueError, match="not those that this model was fitted with"):
        features.transform([IMAGE])
    save(tmp_path, "resnet10t")
    assert_array_equal(features.transform([IMAGE]), expected)


def test_an_unknown_model_is_named():
    with pytest.raises(ValueError, match="list_pretrained"):
        NetworkFeatures("resnet_eighteen").fit([IMAGE])


def test_a_failed_download_says_what_to_do(tmp_path):
    code = "import skltexture as s; s.NetworkFeatures().fit([[[0] * 9] * 9])"
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | offline, capture_output=True
    )
    assert b"pass that folder as the model" in done.stderr
