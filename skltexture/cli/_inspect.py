"""``skltexture inspect``."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._operators.display import overlay
from .._running.stream import Stream
from ..defects import DefectDetector
from ._bad_files import BadFiles
from ._image_files import IMAGE_SUFFIXES, name_outputs, write_image
from ._inputs import files_behind, list_files, open_images, split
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

_DEFECTIVE = 3  # The exit status. 1 and 2 are for bad input and bad usage.
_N_SCORES_SHOWN = 12
_RED = np.array([[255, 40, 0]], np.uint8)


def run(options: argparse.Namespace) -> int:
    """Run the command, and return its exit status."""
    model = load_model(options) if options.model else None
    good = [] if model else list_files([_training_part(options.folder)], options)
    files = list(dict.fromkeys(list_files(options.images, options)))
    bad = BadFiles(options)
    everything = open_images(good + files, options, bad)
    training, images = split(everything, len(good))
    overlays = name_outputs(files, options.overlays, "_defects.png") if options.overlays else []
    inputs = files_behind(everything.items)
    check_outputs(overlays, IMAGE_SUFFIXES, inputs)
    check_outputs(list(filter(None, [options.output, options.defects])), [".csv"], inputs)
    check_save(options, inputs)

    with staged(overlays) as drafts, bad:
        detector = None
        if model is None:
            detector = bad.attempt(lambda images: _train(images, options), training)
            model = take_apart(detector)
            good = [good[position] for position in bad.good(training).positions]
        found = (
            bad.each(lambda image: _inspect(model, image, drafts, options), images) if files else {}
        )

    save_model(detector, options)
    if detector is not None:
        _report_training(model.head, good, show_all=not files)
    if files:
        _write_tables({files[at]: found[at] for at in found}, model.head.threshold_, options)
    if not all(result.is_good for result in found.values()):
        return _DEFECTIVE
    return int(len(found) < len(files))  # What was skipped has not passed.


def _training_part(folder: Path) -> Path:
    """Keep off the defective images of a folder that is laid out as MVTec's are."""
    is_split = (folder / "train").is_dir() and (folder / "test").is_dir()
    return folder / "train" if is_split else folder


def _train(images: Stream, options: argparse.Namespace) -> Any:
    detector = DefectDetector()
    if options.false_alarm_rate is not None:
        detector.set_params(false_alarm_rate=options.false_alarm_rate)
    return with_preprocessing(configure(detector, options), options).fit(images)


def _inspect(model: Model, image: Stream, drafts: list[Path], options: argparse.Namespace) -> Bunch:
    (result,) = model.head.inspect(
        model.prepare(image), min_area=options.min_area, maps=bool(drafts)
    )
    scores = result.pop("map")
    if drafts:
        labels = np.full(scores.shape, -1, np.int8)
        for top, left, bottom, right in (region.box for region in result.regions):
            box = np.s_[top:bottom, left:right]
            labels[box][scores[box] > model.head.threshold_] = 0
        del scores  # It is as large as the picture that is read next.
        write_image(
            overlay(model.picture(image), labels, 0.15, colors=_RED), drafts[image.positions[0]]
        )
    return result


def _report_training(detector: Any, files: list[Path], *, show_all: bool) -> None:
    """Give the good images' scores, each from a model that left it out."""
    scores = detector.training_scores_
    order = np.argsort(-scores)[: None if show_all else _N_SCORES_SHOWN]
    which = "" if len(order) == len(files) else f"highest {len(order)} "
    say(f"the threshold is {detector.threshold_:.3f}. The good images' {which}held-out scores:")
    for index in order:
        say(f"  {scores[index]:.3f} {files[index]}")
    for index in detector.suspects_:
        say(f"warning: {files[index]} is unlike the other good images, and was not learnt from.")


def _write_tables(found: dict[Path, Bunch], threshold: float, options: argparse.Namespace) -> None:
    if options.defects:
        regions = [(file, region) for file in found for region in found[file].regions]
        write_csv(
            options.defects,
            ["file", "top", "left", "bottom", "right", "area", "score"],
            [[file] for file, _ in regions],
            ([*map(str, [*one.box, one.area]), f"{one.score:.3f}"] for _, one in regions),
        )
    write_csv(
        options.output,
        ["file", "verdict", "score", "threshold", "defects", "whole_frame"],
        [[file, "good" if result.is_good else "defective"] for file, result in found.items()],
        (
            [
                f"{result.score:.3f}",
                f"{threshold:.3f}",
                str(len(result.regions)),
                result.reason or "",
            ]
            for result in found.values()
        ),
    )
