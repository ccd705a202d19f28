"""``skltexture features``."""

import argparse
import importlib
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import get_tags

from .._input.masks import with_masks
from ..datasets import load_folder
from ._arguments import DESCRIPTORS
from ._inputs import configure, files_behind, list_files, prepare
from ._outputs import check_outputs, staged, write_csv


def run(options: argparse.Namespace) -> None:
    """Run the command."""
    files = list_files(options.images, but_not=options.masks)
    training = load_folder(options.fit_on, masks=options.masks) if options.fit_on else None
    training_files = list(map(Path, training.filenames)) if training else []
    items = with_masks(files + training_files, options.masks)
    check_outputs([options.output], [".csv", ".npz"], files_behind(items))
    descriptor = configure(_make(options.descriptor), options)
    if getattr(descriptor, "_makes_images", False):
        raise ValueError("With these settings the descriptor makes images, not a table.")

    images = prepare(items, options.crop, options.scale, options.jobs)
    if training:
        descriptor.fit(images.take(range(len(files), len(items))), training.target)
        features = descriptor.transform(images.take(range(len(files))))
    else:
        features = descriptor.fit_transform(images)
        if get_tags(descriptor).requires_fit:
            warnings.warn(
                f"{options.descriptor} has learnt from these images, so its features compare "
                "only within this table. Pass --fit-on to learn from training images alone.",
                stacklevel=2,
            )

    names = descriptor.get_feature_names_out().astype(str)
    if options.output.suffix.lower() == ".csv":
        numbers = (map(repr, row.tolist()) for row in features)
        write_csv(options.output, ["file", *names], [[file] for file in files], numbers)
    else:
        with staged([options.output]) as (draft,):
            np.savez(draft, features=features, files=np.array(files, str), feature_names=names)
    print(f"{options.output}: {len(files)} x {len(names)} features")


def _make(name: str) -> Any:
    estimator = getattr(importlib.import_module("skltexture"), DESCRIPTORS[name])()
    return estimator[:-1] if is_classifier(estimator) else estimator
