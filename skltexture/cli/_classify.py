"""``skltexture classify``."""

import argparse
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._running.stream import Stream
from ..classification import make_texture_classifier
from ._bad_files import BadFiles
from ._inputs import files_behind, list_classes, list_files, open_images, split
from ._models import Model, check_save, load_model, save_model, take_apart, with_preprocessing
from ._outputs import check_outputs, write_csv


def run(options: argparse.Namespace) -> None:
    """Run the command."""
    model = load_model(options) if options.model else None
    classes = Bunch(files=[]) if model else list_classes(options.folder, options)
    files = list_files(options.images, options)
    with BadFiles(options) as bad:
        # Opened together, so that no image takes the mask of a training image of the same name.
        everything = open_images(classes.files + files, options, bad)
        check_save(options, files_behind(everything.items))
        if options.output:
            check_outputs([options.output], [".csv"], files_behind(everything.items))
        training, images = split(everything, len(classes.files))

        classifier = None
        if model is None:
            classifier = bad.attempt(lambda good: _train(good, classes, options), training)
            model = take_apart(classifier)
        answers = bad.rows(lambda good: _answer(model, good), images) if files else {}

    save_model(classifier, options)
    if files:
        write_csv(
            options.output,
            ["file", "label", "confidence"],
            [[files[position], label] for position, (label, *_) in answers.items()],
            (numbers for _, *numbers in answers.values()),
        )


def _train(images: Stream, classes: Bunch, options: argparse.Namespace) -> Any:
    labels = classes.labels[images.positions]
    if len(set(labels)) < 2:
        raise ValueError(
            f"{options.folder} has one class. Give it a subfolder for each class, or use "
            "'skltexture inspect' to find the images that differ from these."
        )
    groups = {"groups": classes.groups[images.positions]} if options.groups else {}
    return with_preprocessing(make_texture_classifier(), options).fit(images, labels, **groups)


def _answer(model: Model, images: Stream) -> list[tuple[Any, str]]:
    """Return each image's label and confidence."""
    if not hasattr(model.head, "predict_proba"):
        return [(label, "") for label in model.call("predict", images)]
    probabilities = np.asarray(model.call("predict_proba", images))
    labels = model.head.classes_[probabilities.argmax(axis=1)]
    return list(zip(labels, map("{:.3f}".format, probabilities.max(axis=1)), strict=True))
