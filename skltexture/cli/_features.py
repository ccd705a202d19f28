"""``skltexture features``."""

import argparse
import importlib
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from .._running.stream import Stream
from ._arguments import DESCRIPTORS
from ._inputs import list_classes, list_files, pair_labels
from ._messages import say
from ._models import Model, make_estimator
from ._objects import describe_objects
from ._outputs import staged, write_csv
from ._runner import Run, running


def run(options: argparse.Namespace) -> None:
    """Run the command."""
    classes = list_classes(options.fit_on, options)
    files = list_files(options.images, options, *options.regions)
    labels = pair_labels(files, options.regions)

    def objects(job: Run, image: Stream) -> dict[int, np.ndarray]:
        return describe_objects(_describe, job.model, image, labels[image.positions[0]], options)

    table: dict[tuple[Any, ...], np.ndarray] = {}  # By the image's position and any label.
    with running(options, files, [".csv", ".npz"], training=classes.files, labels=labels) as job:
        job.fit(lambda images: _train(images, classes.labels, options))
        if options.output and options.regions:
            found = job.each(objects)
            table = {(at, label): row for at in found for label, row in found[at].items()}
        elif options.output:
            table = {(at,): row for at, row in job.rows(_describe).items()}
        if options.output and not table:
            raise ValueError("There is no object to describe.")
    if options.output:
        _write(options.output, table, files, job.model)


def _train(images: Stream, labels: Any, options: argparse.Namespace) -> Any:
    library = importlib.import_module("skltexture")
    descriptor = getattr(library, DESCRIPTORS[options.descriptor or "lbp"])()
    descriptor = descriptor[:-1] if is_classifier(descriptor) else descriptor
    estimator = make_estimator(descriptor, options)
    if getattr(descriptor, "_makes_images", False):
        raise ValueError("With these settings the descriptor makes images, not a table.")
    estimator.fit(images, None if labels is None else labels[images.positions])
    steps = descriptor if isinstance(descriptor, Pipeline) else [descriptor]
    learns = any(get_tags(step).requires_fit for step in steps)
    # All that a network learns is its scale.
    is_fixed = options.descriptor == "network" and descriptor.scale != "auto"
    if learns and not (is_fixed or options.fit_on or options.save):
        say(
            f"warning: {options.descriptor} has learnt from these images, so its features compare "
            "only within this table. Pass --fit-on to learn from training images alone."
        )
    return estimator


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
