"""A stored model finds its weights again, and notices when its features have changed."""

import json
import pickle
import shutil
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skltexture import (
    DefectDetector,
    ImagePreprocessor,
    NetworkFeatures,
    PixelClassifier,
    Preprocessed,
    TextureClassifier,
    TextureSegmenter,
)
from skltexture.datasets import make_texture
from skltexture.descriptors.network import _weights
from tests.network.weights import save

pytestmark = pytest.mark.network

QUICK = "resnet18.a1_in1k"
IMAGES = [make_texture(kind, (64, 64), random_state=n) for kind in ("maze", "sand") for n in (0, 1)]
CLASSES = [0, 0, 1, 1]
STORED = Path(__file__).parents[1] / "stored" / "format1"


def as_in_a_new_process():
    _weights._load.cache_clear()
    _weights._find_revision.cache_clear()


def fit_classifier(network, **options):
    return TextureClassifier(views=[], network=network, **options).fit(IMAGES, CLASSES)


def fit_pixels(network, **options):
    labels = np.full((64, 128), -1)
    labels[30, :60], labels[30, 68:] = 0, 1
    return PixelClassifier(network=network, **options).fit([np.hstack(IMAGES[1:3])], [labels])


def fit_detector(network, **options):
    good = [make_texture("maze", (64, 64), random_state=seed) for seed in range(5)]
    return DefectDetector(network=network, **options).fit(good)


def answers(model, images=IMAGES[1:3]):
    return (getattr(model, "predict_proba", None) or model.score_samples)(images)


@pytest.fixture
def network(tmp_path):
    return NetworkFeatures(save(tmp_path / "old", "resnet10t"), scale=1)


@pytest.mark.parametrize("fit", [fit_classifier, fit_pixels, fit_detector])
def test_a_model_is_pointed_at_weights_that_have_moved(fit, network, tmp_path):
    model = pickle.loads(pickle.dumps(fit(network)))
    expected = answers(model)
    moved = network.model.rename(tmp_path / "new")
    with pytest.raises(ValueError, match=r"have moved.*set_params\(network="):
        answers(model)
    with pytest.raises(ValueError, match="not those that this model was fitted with"):
        answers(model.set_params(network=save(tmp_path / "other", "resnet10t", seed=1)))
    for place in moved, str(moved), NetworkFeatures(moved, scale=2):
        pointed = pickle.loads(pickle.dumps(model.set_params(network=place)))
        assert_array_equal(answers(pointed), expected)


def test_a_fitted_model_can_be_fitted_again_with_another_network(network):
    model = fit_classifier(network).set_params(network=QUICK).fit(IMAGES, CLASSES)
    assert_array_equal(answers(model), answers(fit_classifier(QUICK)))


def test_a_model_inside_another_is_pointed_at_its_weights(network, tmp_path):
    inner = TextureClassifier(views=[], network=network)
    pipeline = make_pipeline(ImagePreprocessor(2), inner).fit(IMAGES, CLASSES)
    wrapped = Preprocessed(inner, crop=2).fit(IMAGES, CLASSES)
    search = GridSearchCV(inner, {}, cv=[(range(4), range(4))]).fit(IMAGES, CLASSES)
    models = pipeline, wrapped, search
    expected = list(map(answers, models))
    moved = network.model.rename(tmp_path / "new")
    pipeline.set_params(textureclassifier__network=moved)
    wrapped.set_params(estimator__network=moved)
    search.best_estimator_.set_params(network=moved)
    assert_array_equal(list(map(answers, models)), expected)


@pytest.mark.parametrize("name", ["classifier", "pixels", "detector"])
def test_a_model_of_format_1_is_pointed_at_a_copy_from_the_hub(name, tmp_path):
    from huggingface_hub import hf_hub_download

    for file in "config.json", "model.safetensors":
        shutil.copy(hf_hub_download(f"timm/{QUICK}", file), tmp_path)
    model = joblib.load(STORED / f"network_{name}.joblib")
    images = [IMAGES[0][..., None] * [1, 0.7, 0.5]] if name == "classifier" else IMAGES[:1]
    expected = answers(model, images)
    assert_allclose(answers(model.set_params(network=tmp_path), images), expected, atol=1e-5)
    save(tmp_path, "resnet10t")
    with pytest.raises(ValueError, match="not those that this model was fitted with"):
        answers(model, images)


@pytest.mark.parametrize("gain", [1 + 1e-5, 1.01])
@pytest.mark.parametrize("part", range(3))
def test_a_change_in_any_layer_is_noticed_but_rounding_is_not(network, monkeypatch, part, gain):
    import timm

    expected = network.fit_transform(IMAGES)
    usual = timm.models.ResNet.forward_intermediates

    def changed(*args, **options):
        last, layers = usual(*args, **options)
        return last, [layer * (gain if at == part else 1) for at, layer in enumerate(layers)]

    monkeypatch.setattr(timm.models.ResNet, "forward_intermediates", changed)
    as_in_a_new_process()
    if gain == 1.01:
        with pytest.raises(ValueError, match="makes other features"):
            network.transform(IMAGES)
    else:
        assert_allclose(network.transform(IMAGES), expected, rtol=1e-3, atol=1e-6)


def test_a_changed_config_is_noticed_even_with_cached_features(network, tmp_path):
    network.set_params(memory=tmp_path / "cache").fit_transform(IMAGES)
    file = network.model / "config.json"
    config = json.loads(file.read_text())
    config["pretrained_cfg"]["mean"] = [0.5] * 3
    file.write_text(json.dumps(config))
    with pytest.raises(ValueError, match="makes other features"):
        network.transform(IMAGES)


def test_a_network_among_the_features_is_pointed_at_its_weights(network, tmp_path):
    image = np.hstack(IMAGES[1:3])
    segmenter = TextureSegmenter(2, features=network).fit(image)
    expected = segmenter.predict(image)
    moved = network.model.rename(tmp_path / "new")
    assert_array_equal(segmenter.set_params(features__model=moved).predict(image), expected)


def test_of_two_networks_only_the_one_that_is_named_moves(network, tmp_path):
    model = TextureClassifier(features=NetworkFeatures(QUICK, scale=1), views=[], network=network)
    expected = answers(model.fit(IMAGES, CLASSES))
    moved = network.model.rename(tmp_path / "new")
    assert_array_equal(answers(model.set_params(network__model=moved)), expected)


@pytest.mark.parametrize(("n_jobs", "threads"), [(1, 1), (2, 1), (8, 2), (None, 4)])
def test_workers_and_torch_share_n_jobs(network, torch_threads, n_jobs, threads):
    network.set_params(n_jobs=n_jobs).fit_transform(IMAGES)
    assert max(torch_threads) == threads


@pytest.mark.parametrize("fit", [fit_classifier, fit_pixels, fit_detector])
def test_an_estimators_n_jobs_holds_for_torch(fit, network, torch_threads):
    answers(fit(network, n_jobs=1))
    assert max(torch_threads) == 1


class Hub:
    """A cache in a folder, and a hub that cannot be reached."""

    def __init__(self, folder):
        self.folder = folder / f"models--timm--{QUICK}"
        self.requests = []

    def add_newest(self, commit, seed):
        (self.folder / "snapshots").mkdir(parents=True, exist_ok=True)
        (self.folder / "refs").mkdir(exist_ok=True)
        (self.folder / "refs" / "main").write_text(commit)
        return save(self.folder / "snapshots" / commit, "resnet18", seed)

    def request(self, url, **options):
        self.requests.append(url)
        raise OSError("There is no internet.")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    import huggingface_hub

    hub = Hub(tmp_path)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.file_download, "get_hf_file_metadata", hub.request)
    as_in_a_new_process()
    yield hub
    as_in_a_new_process()


@pytest.mark.parametrize("name", [QUICK, f"hf-hub:timm/{QUICK}"])
def test_cached_weights_need_no_hub_and_keep_the_revision_of_the_fit(hub, name):
    hub.add_newest("a" * 40, seed=0)
    features = NetworkFeatures(name, scale=1)
    expected = features.fit_transform(IMAGES)
    hub.add_newest("b" * 40, seed=1)
    as_in_a_new_process()
    assert_array_equal(features.transform(IMAGES), expected)
    assert features.fit(IMAGES).revision_ == f"timm/{QUICK}@{'b' * 40}"
    assert not hub.requests


def test_a_missing_revision_is_asked_for_and_another_with_its_weights_will_do(hub):
    fitted = hub.add_newest("a" * 40, seed=0)
    features = NetworkFeatures(QUICK, scale=1)
    expected = features.fit_transform(IMAGES)
    shutil.rmtree(fitted)
    hub.add_newest("b" * 40, seed=0)
    as_in_a_new_process()
    assert_array_equal(features.transform(IMAGES), expected)
    assert hub.requests and all("a" * 40 in url for url in hub.requests)
