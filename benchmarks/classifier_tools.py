"""What the recommended classifier's benchmarks share: features computed once, and DINOv2-small."""

import argparse
import functools
from pathlib import Path

import numpy as np
from PIL import Image

from skltexture import TextureClassifier, TextureFeatures
from skltexture._operators.sampling import sample_evenly
from skltexture._prepare.preparation import Preparation
from skltexture._running.stream import as_stream
from skltexture.classification._blocks import table_columns
from skltexture.classification._cues import read_cues
from skltexture.classification._familiarity import form_of, noise_images
from skltexture.classification._training import Training
from skltexture.classification._views import recommended_views
from skltexture.datasets import load_folder

RECIPE = TextureClassifier()
VIEWS = recommended_views()
SETS = "kth_tips2a", "neu", "usptex", "xsdd", "elpv", "lung"


def parser_with_data(description, sets=SETS):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder that holds a folder for each set")
    parser.add_argument("--sets", nargs="+", default=sets)
    return parser


def read_folder(folder, per_class=None):
    """Load a folder of 8-bit images into memory: all, or so many of each class at random."""
    data = load_folder(folder)
    order = np.random.default_rng(0).permutation(len(data.target))
    kept = [order[data.target[order] == index][:per_class] for index in np.unique(data.target)]
    kept = np.sort(np.concatenate(kept))
    for name in "filenames", "target", "groups":
        data[name] = np.asarray(data[name])[kept]
    data.images = [np.asarray(Image.open(path)) for path in data.filenames]
    return data


def percent(values):
    return [f"{100 * value:.1f}" for value in np.mean(values, axis=0)]


def draws(y, counts, n_splits):
    """Yield random splits with so many training images of each class, and the rest to test."""
    rng = np.random.default_rng(0)
    classes = np.unique(y)
    for _ in range(n_splits):
        pairs = zip(classes, np.broadcast_to(counts, len(classes)), strict=True)
        train = [rng.choice(np.flatnonzero(y == label), n, replace=False) for label, n in pairs]
        train = np.sort(np.concatenate(train))
        yield train, np.setdiff1d(np.arange(len(y)), train)


class Described:
    """Images with all that TextureClassifier measures, so that a fit takes only its last steps."""

    def __init__(self, images, features=None):
        self.images = images
        self.surfaces = as_stream(images).then(Preparation(RECIPE.leave_out))
        self.features = features or TextureFeatures("auto").fit(images)
        self.table = self.features.transform(self.surfaces)
        self.viewed = {}

    def like(self, images):
        """Describe other images by the same features."""
        return Described(images, self.features)

    @functools.cached_property
    def readings(self):
        return np.array(self.surfaces.map(read_cues))

    @functools.cached_property
    def noise(self):
        return self.features.transform(noise_images(*self.surfaces.take([0]).map(form_of)[0], 128))

    def views_of(self, index):
        if index not in self.viewed:
            image = as_stream(self.surfaces.take([index]).outputs())
            rows = [self.features.transform(view._queue(image))[0] for view in VIEWS]
            self.viewed[index] = np.float32(rows)
        return self.viewed[index]

    def fit(self, train, y, groups=None, *, views=VIEWS, network=None, **parameters):
        """Return a classifier that `assess` can use, as if fitted to some of the images.

        ``network`` is a fitted NetworkFeatures and its rows for all the images.
        """
        model = TextureClassifier(**parameters)
        model.network_, rows = network or (None, None)
        names, classes = np.unique(y, return_inverse=True)
        groups = np.unique(train if groups is None else groups, return_inverse=True)[1]
        viewed = sample_evenly(classes, model.max_viewed)
        copies = np.stack([self.views_of(index) for index in train[viewed]], axis=1)
        table = np.concatenate([self.table[train], *copies[list(map(VIEWS.index, views))]])
        training = Training(
            table,
            table_columns(self.features),
            classes,
            groups,
            np.ones(len(train)),
            views,
            viewed,
            self.noise,
            lambda: self.readings[train],
        )
        model._learn(training, names, None if rows is None else rows[train])
        return model

    def assess(self, model, test=slice(None), network=None):
        """Return what the classifier's own `assess` would, for 8-bit images."""
        tables = [self.table[test]] if network is None else [self.table[test], network[1][test]]
        return model._report(*model._judge(tables, lambda: self.readings[test]))

    def check(self, model, train, y, test):
        """Make sure that all this gives the labels of the estimator itself."""
        real = TextureClassifier().fit([self.images[index] for index in train], y)
        labels = real.predict([self.images[index] for index in test])
        np.testing.assert_array_equal(self.assess(model, test).labels, labels)


def with_noise(images, deviation=5):
    rng = np.random.default_rng(1)
    noisy = (image + rng.normal(0, deviation, image.shape) for image in images)
    return [image.round().clip(0, 255).astype(np.uint8) for image in noisy]


@functools.cache
def dinov2():
    """Return a function from an 8-bit image to its class token and mean patch token."""
    import timm
    import torch

    torch.set_num_threads(1)
    network = timm.create_model("vit_small_patch14_dinov2.lvd142m", pretrained=True, img_size=224)
    network.eval()

    def describe(image):
        resized = Image.fromarray(image).convert("RGB").resize((224, 224), Image.Resampling.BICUBIC)
        pixels = (np.asarray(resized) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        batch = torch.from_numpy(pixels.astype(np.float32)).permute(2, 0, 1)[None]
        with torch.inference_mode():
            tokens = network.forward_features(batch)[0]
        return torch.cat([tokens[0], tokens[1:].mean(0)]).numpy()

    return describe
