"""``skltexture classify``."""

import argparse
from pathlib import Path

from .._input.masks import with_masks
from ..classification import make_texture_classifier
from ..datasets import load_folder
from ._inputs import files_behind, list_files, prepare
from ._outputs import check_outputs, write_csv


def run(options: argparse.Namespace) -> None:
    """Run the command."""
    data = load_folder(options.train, masks=options.masks)
    if len(data.target_names) < 2:
        raise ValueError(f"{options.train} has one class. Give it a subfolder for each class.")
    queries = list_files(options.images, but_not=options.masks)
    # Paired together, so that no query takes the mask of a training image of the same name.
    items = with_masks([*map(Path, data.filenames), *queries], options.masks)
    if options.output:
        check_outputs([options.output], [".csv"], files_behind(items))

    images = prepare(items, options.crop, options.scale, options.jobs)
    classifier = make_texture_classifier().fit(
        images.take(range(len(data.target))), data.target, data.groups if options.groups else None
    )
    probabilities = classifier.predict_proba(images.take(range(len(data.target), len(items))))
    labels = data.target_names[classifier.classes_[probabilities.argmax(axis=1)]]
    write_csv(
        options.output,
        ["file", "label", "confidence"],
        list(zip(queries, labels, strict=True)),
        ([f"{confidence:.3f}"] for confidence in probabilities.max(axis=1)),
    )
