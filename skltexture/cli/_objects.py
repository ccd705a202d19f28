"""The rows of ``skltexture features --regions``: one for each object of a label image."""

import argparse
import sys
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from .._input.labels import read_objects
from .._operators.label_maps import follow_image
from .._running.stream import Stream
from ..datasets import extract_regions
from ._bad_files import BadFiles, NothingLeft
from ._messages import say
from ._models import Model

_N_ON_TERMINAL = 20


def describe_objects(
    describe: Callable[[Model, Stream], Iterable[Any]],
    model: Model,
    image: Stream,
    label_file: Path | ValueError,
    options: argparse.Namespace,
) -> dict[int, np.ndarray]:
    """Return a row for each object of one image, by its label. Name those that are too small."""
    if isinstance(label_file, ValueError):
        raise label_file
    item = image.items[0]
    label_image: Any = label_file
    if model.preprocessors:  # They apply to the whole image, before the objects are cut out.
        item = model.prepare(image).outputs()[0]
        numbers, labels = read_objects(label_file, 0)
        for preprocessor in model.preprocessors:
            numbers = follow_image(numbers, preprocessor)
        label_image = np.append(0, labels)[numbers]

    warnings.filterwarnings("ignore", "Left out .* object")
    try:
        regions = extract_regions([item], [label_image])
    except ValueError as error:
        if error.__cause__ is not None:  # A file is at fault, and not just its lack of objects.
            raise
        say(f"warning: {label_file} has no object that is large enough to describe.")
        return {}

    objects = image.but(items=list(regions.images), positions=range(len(regions.images)))
    bare = model._replace(preprocessors=[])
    try:
        rows = BadFiles(options).rows(lambda good: describe(bare, good), objects)
    except NothingLeft as error:
        say(f"warning: no object of {label_file} can be described. {error}")
        return {}
    left_out = [*regions.too_small[:, 1], *np.delete(regions.labels, list(rows))]
    if left_out:
        shown = sorted(left_out)[: _N_ON_TERMINAL if sys.stderr.isatty() else None]
        listed = ", ".join(map(str, shown)) + (", ..." if len(shown) < len(left_out) else "")
        say(f"warning: {label_file} has {len(left_out)} object(s) too small to describe: {listed}")
    return {int(regions.labels[position]): row for position, row in rows.items()}
