"""``skltexture segment``."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from .._input.labels import read_labels
from .._operators.display import label_colors, overlay
from .._running.stream import Stream
from ..segmentation import PixelClassifier, TextureSegmenter, cross_val_iou
from ._bad_files import BadFiles
from ._image_files import IMAGE_SUFFIXES, name_outputs, write_channels, write_image, write_labels
from ._inputs import files_behind, list_files, open_images, pair_labels, split
from ._messages import say
from ._models import (
    Model,
    check_save,
    configure,
    load_model,
    save_model,
    take_apart,
    with_preprocessing,
)
from ._outputs import check_outputs, staged, write_csv


def run(options: argparse.Namespace) -> None:
    """Run the command."""
    model = load_model(options) if options.model else None
    if model and options.probabilities and not hasattr(model.head, "predict_proba"):
        raise ValueError(f"{options.model} has learnt without labels, so it has no probabilities.")
    files = list(dict.fromkeys(list_files(options.images, options, *options.labels)))
    lessons = _lessons(options)
    bad = BadFiles(options)
    everything = open_images([*lessons, *files], options, bad)
    training, images = split(everything, len(lessons))
    outputs = _output_paths(files, options)
    inputs = [*files_behind(everything.items), *lessons.values()]
    check_outputs(outputs, IMAGE_SUFFIXES, inputs)
    check_save(options, inputs)

    with staged(outputs) as drafts, bad:
        estimator = None
        if lessons:
            labels = bad.each(lambda image: _checked_labels(lessons, image), training)
            estimator = bad.attempt(lambda good: _train(good, labels, options), training)
        elif model is None:
            estimator = bad.attempt(lambda good: _cluster(good, options), images)
        model = model or take_apart(estimator)

        def segment(image: Stream) -> np.ndarray:
            return _segment(model, image, drafts[image.positions[0] :: len(files)], options)

        areas = bad.each(segment, images) if files else {}

    save_model(estimator, options)
    if files:
        names = _class_names(model.head)
        write_csv(
            None,
            ["file", "segment", "pixels", "share"],
            [[files[position], name] for position in areas for name in names],
            ([str(n), f"{n / counts.sum():.4f}"] for counts in areas.values() for n in counts),
        )


def _output_paths(files: list[Path], options: argparse.Namespace) -> list[Path]:
    """Name each image's labels or overlay, and after all those each one's probabilities."""
    if options.output is None:
        return []
    ending = "_overlay.png" if options.overlay else "_labels.png"
    paths = name_outputs(files, options.output, ending)
    if options.probabilities and paths == [options.output]:
        paths.append(options.output.with_name(f"{options.output.stem}_probabilities.tif"))
    elif options.probabilities:
        paths += name_outputs(files, options.output, "_probabilities.tif")
    return paths


def _lessons(options: argparse.Namespace) -> dict[Path, Path]:
    """Return the label file of each training image that has one."""
    files = list(dict.fromkeys(list_files(options.train, options, *options.labels)))
    pairs = dict(zip(files, pair_labels(files, options.labels), strict=True))
    lessons = {file: labels for file, labels in pairs.items() if isinstance(labels, Path)}
    problems = [labels for labels in pairs.values() if isinstance(labels, ValueError)]
    if problems and not lessons:
        raise problems[0]
    if problems:
        say(f"warning: not learning from {len(problems)} image(s). {problems[0]}")
    return lessons


def _checked_labels(lessons: dict[Path, Path], image: Stream) -> Path:
    """Read a training image's labels on their own, so that each bad file is named."""
    file = list(lessons.values())[image.positions[0]]
    read_labels([file], unlabeled=-1)
    return file


def _train(images: Stream, label_files: dict[int, Path], options: argparse.Namespace) -> Any:
    labels = [label_files[position] for position in images.positions]
    classifier = configure(PixelClassifier(unlabeled=options.unlabeled), options)
    estimator = with_preprocessing(classifier, options).fit(images, labels)
    if len(images) > 1:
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
    segmenter = configure(TextureSegmenter(options.segments), options)
    segmenter._check_params()
    segmenter = with_preprocessing(segmenter, options)
    return segmenter.fit_many(images) if len(images) > 1 else images.map(segmenter.fit)[0]


def _segment(
    model: Model, image: Stream, drafts: list[Path], options: argparse.Namespace
) -> np.ndarray:
    """Write one image's outputs, and count its pixels of each class."""
    classes = _classes(model.head)
    colors = getattr(model.head, "colors_", None)
    if options.probabilities:
        probabilities = model.call("predict_proba", image)[0]
        write_channels(np.moveaxis(probabilities, 2, 0), drafts[1])
        labels = classes[probabilities.argmax(axis=2)].astype(np.int32)
        labels[np.isnan(probabilities[..., 0])] = -1
    else:
        labels = _predict(model, image, options)
    if drafts and options.overlay:
        tints = np.zeros((classes.max() + 1, 3), np.uint8)
        tints[classes] = label_colors(len(classes)) if colors is None else colors[classes]
        write_image(overlay(model.picture(image), labels, colors=tints), drafts[0])
    elif drafts:
        write_labels(labels, classes, colors, drafts[0])
    return np.array([np.count_nonzero(labels == label) for label in classes])


def _predict(model: Model, image: Stream, options: argparse.Namespace) -> np.ndarray:
    if not isinstance(model.head, TextureSegmenter):
        return model.call("predict", image)[0]
    if options.segments and hasattr(model.head, "labels_"):  # It has just been fitted on this one.
        return model.head.labels_
    return model.head.predict(model.picture(image))


def _classes(head: Any) -> np.ndarray:
    return head.classes_ if hasattr(head, "classes_") else np.unique(head.center_labels_)


def _class_names(head: Any) -> list[str]:
    """Name each class by its value, or by its color if it was painted."""
    if getattr(head, "colors_", None) is None:
        return list(map(str, _classes(head)))
    return [f"#{bytes(color).hex()}" for color in head.colors_[head.classes_]]
