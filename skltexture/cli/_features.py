"""``skltexture features``."""

import argparse
import importlib
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import Bunch

from .._running.stream import Stream
from ._arguments import DESCRIPTORS
from ._bad_files import BadFiles
from ._inputs import files_behind, list_classes, list_files, open_images, split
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
from ._outputs import check_outputs, staged, write_csv


def run(options: argparse.Namespace) -> None:
    """Run the command."""
    model = load_model(options) if options.model else None
    classes = list_classes(options.fit_on, options) if options.fit_on else Bunch(files=[])
    files = list_files(options.images, options)
    with BadFiles(options) as bad:
        everything = open_images(classes.files + files, options, bad)
        check_save(options, files_behind(everything.items))
        if options.output:
            check_outputs([options.output], [".csv", ".npz"], files_behind(everything.items))
        training, images = split(everything, len(classes.files))

        descriptor = None
        if model is None:
            descriptor = _fit(training or images, classes.get("labels"), options, bad)
            model = take_apart(descriptor)
        rows = bad.rows(lambda good: _describe(model, good), images) if options.output else {}

    save_model(descriptor, options)
    if options.output:
        names = _feature_names(model, len(next(iter(rows.values()))))
        _write(options.output, [files[position] for position in rows], names, list(rows.values()))


def _fit(images: Stream, labels: Any, options: argparse.Namespace, bad: BadFiles) -> Any:
    descriptor = getattr(
        importlib.import_module("skltexture"), DESCRIPTORS[options.descriptor or "lbp"]
    )()
    descriptor = configure(descriptor[:-1] if is_classifier(descriptor) else descriptor, options)
    if getattr(descriptor, "_makes_images", False):
        raise ValueError("With these settings the descriptor makes images, not a table.")
    if learns(descriptor) and labels is None and not options.save:
        warnings.warn(
            f"{options.descriptor} has learnt from these images, so its features compare only "
            "within this table. Pass --fit-on to learn from training images alone.",
            stacklevel=2,
        )
    descriptor = with_preprocessing(descriptor, options)
    return bad.attempt(
        lambda good: descriptor.fit(good, None if labels is None else labels[good.positions]),
        images,
    )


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


def _write(path: Path, files: list[Path], names: np.ndarray, rows: list[np.ndarray]) -> None:
    if path.suffix.lower() == ".csv":
        numbers = (map(repr, row.tolist()) for row in rows)
        write_csv(path, ["file", *names], [[file] for file in files], numbers)
    else:
        with staged([path]) as (draft,):
            np.savez(draft, features=rows, files=np.array(files, str), feature_names=names)
    print(f"{path}: {len(files)} x {len(names)} features")
