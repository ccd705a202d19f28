"""``skltexture classify``."""

import argparse
import functools
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from .._input.images import Picture
from .._prepare.preparation import Preparation
from .._prepare.surface import share_left_out
from .._running.stream import Stream
from ..classification import make_texture_classifier
from ._inputs import Classes, keeps_samples_whole, list_classes, list_files
from ._messages import say
from ._models import Model, make_estimator
from ._outputs import write_csv
from ._runner import running


def run(options: argparse.Namespace) -> None:
    """Run the command."""
    classes = list_classes(options.folder, options)
    if options.folder:
        options.groups = keeps_samples_whole(classes, options)
    files = list_files(options.images, options)
    with running(options, files, [".csv"], training=classes.files) as job:
        job.fit(lambda images: _train(images, classes, options))
        answers = job.rows(_answer)
    _report_training(job.model.head)
    if files:
        write_csv(
            options.output,
            ["file", "label", "confidence", "unfamiliar", "left_out"],
            [[files[position], label] for position, (label, *_) in answers.items()],
            (numbers for _, *numbers in answers.values()),
        )


def _train(images: Stream, classes: Classes, options: argparse.Namespace) -> Any:
    labels = classes.labels[images.positions]
    if len(set(labels)) < 2:
        raise ValueError(
            f"{options.folder} has one class. Give it a subfolder for each class, or use "
            "'skltexture inspect' to find the images that differ from these."
        )
    groups = {"groups": classes.groups[images.positions]} if options.groups else {}
    return make_estimator(make_texture_classifier(), options).fit(images, labels, **groups)


def _report_training(classifier: Any) -> None:
    """Say how far to trust a classifier that has measured it."""
    accuracy = getattr(classifier, "held_out_accuracy_", np.nan)
    if not np.isnan(accuracy):
        say(f"held-out accuracy on the training folder: {accuracy:.1%}")
    for (first, second), cue in getattr(classifier, "cues_", {}).items():
        say(f"{first} and {second} are told apart by {cue}")


def _answer(model: Model, images: Stream) -> list[tuple[Any, str, str, str]]:
    """Return each image's label and confidence, whether it is unfamiliar, and what was left out."""
    head = model.head
    marks = confidences = shares = [""] * len(images)
    if hasattr(head, "assess"):
        found = model.call("assess", images)
        labels = found.labels
        probabilities = found.probabilities
        marks = np.where(found.is_unfamiliar, "yes", "no").tolist()
        shares = model.prepare(images).map(functools.partial(_left_out, head.preparation_))
    else:  # A model from Python, whose label need not be the likeliest one.
        data: Any = model.prepare(images)
        if isinstance(head, Pipeline):
            data = model._replace(head=head[:-1]).call("transform", images)
            head = head[-1]
        labels = Model([], head).call("predict", data)
        probabilities = (
            Model([], head).call("predict_proba", data) if hasattr(head, "predict_proba") else None
        )
    if probabilities is not None:
        is_label = head.classes_ == np.asarray(labels)[:, None]
        confidences = [f"{value:.3f}" for value in np.asarray(probabilities)[is_label]]
    return list(zip(labels, confidences, marks, shares, strict=True))


def _left_out(preparation: Preparation, picture: Picture) -> str:
    return f"{share_left_out(picture, preparation.surface(picture).picture()):.4f}"
