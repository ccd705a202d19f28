"""``skltexture segment``."""

import argparse
import functools
from pathlib import Path
from typing import Any

import numpy as np

from .._input.labels import read_labels
from .._operators.copies import find_copies
from .._operators.display import label_colors, overlay
from .._running.stream import Stream
from ..segmentation import PixelClassifier, TextureSegmenter, cross_val_iou
from ._image_files import name_outputs, write_channels, write_image, write_labels
from ._inputs import list_files, pair_labels
from ._messages import say
from ._models import make_estimator, take_apart
from ._outputs import write_csv
from ._runner import Run, running


def run(options: argparse.Namespace) -> None:
    """Run the command."""
    files = list_files(options.images, options, *options.labels)
    drawn, labels = _labelled_images(options)
    outputs = _output_paths(files, options)
    with running(options, files, training=drawn, labels=labels, outputs=outputs) as job:
        if drawn:  # Each label file is first read alone, so that all the bad ones are named.
            job.bad.each(lambda one: _check_labels(labels[one.positions[0]]), job.training)
        job.fit(lambda good: _train(good, labels, options) if drawn else _cluster(good, options))
        if options.probabilities and not hasattr(job.model.head, "predict_proba"):
            raise ValueError(
                f"{options.model} has learnt without labels, so it has no probabilities."
            )
        areas = job.each(functools.partial(_segment, options))
    if files:
        names = _class_names(job.model.head)
        write_csv(
            None,
            ["file", "segment", "pixels", "share", "left_out"],
            [[files[position], name] for position in areas for name in names],
            (
                [str(n), f"{n / sum(counts):.4f}", f"{lost / (lost + sum(counts)):.4f}"]
                for lost, *counts in areas.values()
                for n in counts
            ),
        )


def _output_paths(files: list[Path], options: argparse.Namespace) -> list[Path]:
    """Name each image's labels or overlay, and after all those each one's probabilities."""
    ending = "_overlay.png" if options.overlay else "_labels.png"
    paths = name_outputs(files, options.output, ending)
    if options.probabilities and paths == [options.output]:
        paths.append(options.output.with_name(f"{options.output.stem}_probabilities.tif"))
    elif options.probabilities:
        paths += name_outputs(files, options.output, "_probabilities.tif")
    return paths


def _labelled_images(options: argparse.Namespace) -> tuple[list[Path], list[Path]]:
    """Return the training images that have a label file, and those files."""
    files = list_files(options.train, options, *options.labels)
    pairs = dict(zip(files, pair_labels(files, options.labels), strict=True))
    found = {file: labels for file, labels in pairs.items() if isinstance(labels, Path)}
    problems = [labels for labels in pairs.values() if isinstance(labels, ValueError)]
    if problems and not found:
        raise problems[0]
    if problems:
        say(f"warning: not learning from {len(problems)} image(s). {problems[0]}")
    return list(found), list(found.values())


def _check_labels(file: Path) -> None:
    read_labels([file], unlabeled=-1)


def _train(images: Stream, label_files: list[Path], options: argparse.Namespace) -> Any:
    labels = [label_files[position] for position in images.positions]
    classifier = PixelClassifier(unlabeled=options.unlabeled)
    estimator = make_estimator(classifier, options).fit(images, labels)
    if find_copies(images).any():  # Some image can be held out.
        model = take_apart(estimator)
        labels = estimator.transform_labels(labels) if model.preprocessors else labels
        scores = cross_val_iou(classifier, model.prepare(images), labels)
        names = dict(zip(model.head.classes_, _class_names(model.head), strict=True))
        listed = ", ".join(
            f"{names[label]}: " + ("untested" if np.isnan(score) else f"{score:.1%}")
            for label, score in scores.items()
        )
        say(f"held-out IoU of each class, from {len(images)} images: {listed}")
    return estimator


def _cluster(images: Stream, options: argparse.Namespace) -> Any:
    segmenter = TextureSegmenter(options.segments)
    estimator = make_estimator(segmenter, options)
    segmenter._check_params()
    return estimator.fit_many(images) if len(images) > 1 else images.map(estimator.fit)[0]


def _segment(options: argparse.Namespace, job: Run, image: Stream) -> np.ndarray:
    """Write one image's outputs, and count its pixels of no class and then of each."""
    model = job.model
    drafts = job.drafts[image.positions[0] :: len(job.images)]
    classes = _classes(model.head)
    colors = getattr(model.head, "colors_", None)
    if options.probabilities:
        probabilities = model.call("predict_proba", image)[0]
        write_channels(np.moveaxis(probabilities, 2, 0), drafts[1])
        labels = classes[probabilities.argmax(axis=2)].astype(np.int32)
        labels[np.isnan(probabilities[..., 0])] = -1
    elif not isinstance(model.head, TextureSegmenter):
        labels = model.call("predict", image)[0]
    elif job.estimator and hasattr(model.head, "labels_"):  # It has just been fitted on this one.
        labels = model.head.labels_
    else:
        labels = model.head.predict(model.picture(image))
    if drafts and options.overlay:
        tints = np.zeros((classes.max() + 1, 3), np.uint8)
        tints[classes] = label_colors(len(classes)) if colors is None else colors[classes]
        write_image(overlay(model.picture(image), labels, colors=tints), drafts[0])
    elif drafts:
        write_labels(labels, classes, colors, drafts[0])
    return np.array([np.count_nonzero(labels == label) for label in [-1, *classes]])


def _classes(head: Any) -> np.ndarray:
    return head.classes_ if hasattr(head, "classes_") else np.unique(head.center_labels_)


def _class_names(head: Any) -> list[str]:
    """Name each class by its value, unless it has a name or was painted in a color."""
    if names := getattr(head, "class_names_", None):
        return [names[label] if label < len(names) else str(label) for label in head.classes_]
    if getattr(head, "colors_", None) is None:
        return list(map(str, _classes(head)))
    return [f"#{bytes(color).hex()}" for color in head.colors_[head.classes_]]
