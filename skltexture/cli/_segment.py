"""``skltexture segment``."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from .._operators.display import overlay
from .._running.stream import Stream
from ..segmentation import TextureSegmenter
from ._bad_files import BadFiles
from ._image_files import IMAGE_SUFFIXES, name_outputs, write_image
from ._inputs import files_behind, list_files, open_images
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

_NO_DATA = 255


def run(options: argparse.Namespace) -> None:
    """Run the command."""
    model = load_model(options) if options.model else None
    files = list(dict.fromkeys(list_files(options.images, options)))
    ending = "_overlay.png" if options.overlay else "_labels.png"
    outputs = name_outputs(files, options.output, ending) if options.output else []
    bad = BadFiles(options)
    images = open_images(files, options, bad)
    check_outputs(outputs, IMAGE_SUFFIXES, files_behind(images.items))
    check_save(options, files_behind(images.items))

    with staged(outputs) as drafts, bad:
        segmenter = None
        if model is None:
            segmenter = bad.attempt(lambda good: _fit(good, options), images)
            model = take_apart(segmenter)
        areas = bad.each(lambda image: _segment(model, image, drafts, options), images)

    save_model(segmenter, options)
    write_csv(
        None,
        ["file", "segment", "pixels", "share"],
        [[files[position]] for position, counts in areas.items() for _ in counts],
        (
            [str(label), str(count), f"{count / counts.sum():.4f}"]
            for counts in areas.values()
            for label, count in enumerate(counts)
        ),
    )


def _fit(images: Stream, options: argparse.Namespace) -> Any:
    segmenter = configure(TextureSegmenter(options.segments), options)
    segmenter._check_params()
    segmenter = with_preprocessing(segmenter, options)
    return segmenter.fit_many(images) if len(images) > 1 else images.map(segmenter.fit)[0]


def _segment(
    model: Model, image: Stream, drafts: list[Path], options: argparse.Namespace
) -> np.ndarray:
    (picture,) = model.prepare(image).map(lambda picture: picture)
    labels = model.head.predict(picture)
    stored = np.where(labels < 0, _NO_DATA, labels).astype(np.uint8)
    if drafts:
        write_image(
            overlay(picture, labels) if options.overlay else stored, drafts[image.positions[0]]
        )
    return np.bincount(stored.ravel(), minlength=_NO_DATA)[: model.head.n_segments_]
