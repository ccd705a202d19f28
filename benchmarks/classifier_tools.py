"""What the recommended classifier's benchmarks share: stored features, and DINOv2-small."""

import argparse
import functools

import numpy as np
from PIL import Image

from skltexture.classification import BlockScaler, KernelRidgeClassifier, make_texture_classifier
from skltexture.classification._ridge import sample_evenly
from skltexture.datasets import load_folder

RECIPE = make_texture_classifier()


def parser_with_folders(description, *names):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in names:
        parser.add_argument(f"--{name}", metavar="FOLDER")
    return parser


def read_folder(folder):
    """Load a folder of 8-bit images into memory."""
    data = load_folder(folder)
    data.images = [np.asarray(Image.open(path)) for path in data.filenames]
    return data


def describe_views(features, images, views=RECIPE.views):
    """Return the features of every image and of its views: (1 + n_views, n_images, n_features)."""
    tables = [features.fit_transform(images).astype(np.float32)]
    tables += [features.transform(view._queue(images)).astype(np.float32) for view in views]
    return np.array(tables)


def blocks_of(features):
    return np.array([name.partition("_")[0] for name in features.get_feature_names_out()])


def fit_tables(tables, y, blocks=None, groups=None, squeeze=RECIPE.squeeze):
    """Fit as TextureClassifier does, but to stored features. Return its ``predict_proba``."""
    viewed = sample_evenly(y, RECIPE.max_viewed)
    sources = np.concatenate([np.arange(len(y))] + [viewed] * (len(tables) - 1))
    rows = np.concatenate([tables[0], *tables[1:, viewed]])
    weights = {
        block: weight
        for block, weight in RECIPE.block_weights.items()
        if blocks is not None and block in blocks
    }
    scaler = BlockScaler(blocks, weights=weights, squeeze=squeeze)
    ridge = KernelRidgeClassifier().fit(
        scaler.fit_transform(rows),
        y[sources],
        sources if groups is None else groups[sources],
        np.arange(len(rows)) >= len(y),
    )
    return lambda table: ridge.predict_proba(scaler.transform(table))


def with_noise(images, deviation=5):
    rng = np.random.default_rng(1)
    noisy = (image + rng.normal(0, deviation, image.shape) for image in images)
    return [image.round().clip(0, 255).astype(np.uint8) for image in noisy]


@functools.cache
def dinov2():
    """Return a function from an 8-bit image to its class token and mean patch token."""
    import torch
    from transformers import AutoModel

    torch.set_num_threads(1)
    network = AutoModel.from_pretrained("facebook/dinov2-small").eval()

    def describe(image):
        resized = Image.fromarray(image).convert("RGB").resize((224, 224), Image.Resampling.BICUBIC)
        pixels = (np.asarray(resized) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        batch = torch.from_numpy(pixels.astype(np.float32)).permute(2, 0, 1)[None]
        with torch.inference_mode():
            tokens = network(pixel_values=batch).last_hidden_state[0]
        return torch.cat([tokens[0], tokens[1:].mean(0)]).numpy()

    return describe
