"""``skltexture features``."""

import argparse
import importlib
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import Bunch

from .._running.stream import Stream
from ._arguments import DESCRIPTORS
from ._bad_files import BadFiles
from ._inputs import files_behind, list_classes, list_files, open_images, pair_labels, split
from ._messages import say
from ._models import (
    Model,
    check_save,
    configure,
    learns,
    load_model,
    save_model,
    take_apart,
    with_preprocessing,
)
from ._objects import describe_objects
from ._outputs import check_outputs, staged, write_csv


def run(options: argparse.Namespace) -> None:
    """Run the command."""
    model = load_model(options) if options.model else None
    classes = list_classes(options.fit_on, options) if options.fit_on else Bunch(files=[])
    files = list_files(options.images, options, *options.regions)
    label_files = pair_labels(files, options.regions)
    with BadFiles(options) as bad:
        everything = open_images(classes.files + files, options, bad)
        inputs = files_behind([*everything.items, *label_files])
        check_save(options, inputs)
        if options.output:
            check_outputs([options.output], [".csv", ".npz"], inputs)
        training, images = split(everything, len(classes.files))

        descriptor = None
        if model is None:
            descriptor = _fit(training or images, classes.get("labels"), options, bad)
            model = take_apart(descriptor)

        def objects(image: Stream) -> dict[int, np.ndarray]:
            label_file = label_files[image.positions[0]]
            return describe_objects(_describe, model, image, label_file, options)

        table: dict[tuple[Any, ...], np.ndarray] = {}  # By the image's position and any label.
        if options.output and options.regions:
            found = bad.each(objects, images)
            table = {(at, label): row for at in found for label, row in found[at].items()}
        elif options.output:
            rows = bad.rows(lambda good: _describe(model, good), images)
            table = {(at,): row for at, row in rows.items()}

    if options.output:
        _write(options.output, table, files, model)
    save_model(descriptor, options)


def _fit(images: Stream, labels: Any, options: argparse.Namespace, bad: BadFiles) -> Any:
    descriptor = getattr(
        importlib.import_module("skltexture"), DESCRIPTORS[options.descriptor or "lbp"]
    )()
    descriptor = configure(descriptor[:-1] if is_classifier(descriptor) else descriptor, options)
    if getattr(descriptor, "_makes_images", False):
        raise ValueError("With these settings the descriptor makes images, not a table.")
    # All that a network learns is its scale.
    is_fixed = options.descriptor == "network" and descriptor.scale != "auto"
    warns = learns(descriptor) and not (is_fixed or options.fit_on or options.save)
    descriptor = with_preprocessing(descriptor, options)
    bad.attempt(
        lambda good: descriptor.fit(good, None if labels is None else labels[good.positions]),
        images,
    )
    if warns:
        say(
            f"warning: {options.descriptor} has learnt from these images, so its features compare "
            "only within this table. Pass --fit-on to learn from training images alone."
        )
    return descriptor


def _describe(model: Model, images: Stream) -> np.ndarray:
    table = model.call("transform", images)
    table = table.toarray() if hasattr(table, "toarray") else table
    if isinstance(table, list) or table.ndim != 2:
        raise ValueError("The model makes images, not a table of features.")
    return np.asarray(table)


def _feature_names(model: Model, count: int) -> np.ndarray:
    try:
        return model.head.get_feature_names_out().astype(str)
    except AttributeError:  # A step of a model from Python need not name its output.
        return np.array([f"x{index}" for index in range(count)])


def _write(path: Path, table: dict[Any, np.ndarray], files: list[Path], model: Model) -> None:
    if not table:
        raise ValueError("There is no object to describe.")
    rows = list(table.values())
    names = _feature_names(model, len(rows[0]))
    positions, *labels = zip(*table, strict=True)
    keys = {"file": [str(files[at]) for at in positions]} | ({"label": labels[0]} if labels else {})
    if path.suffix.lower() == ".csv":
        numbers = (map(repr, row.tolist()) for row in rows)
        write_csv(path, [*keys, *names], list(zip(*keys.values(), strict=True)), numbers)
    else:
        arrays: dict[str, Any] = {f"{name}s": values for name, values in keys.items()}
        with staged([path]) as (draft,):
            np.savez(draft, features=rows, feature_names=names, **arrays)
    print(f"{path}: {len(rows)} x {len(names)} features")
