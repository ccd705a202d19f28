"""``skltexture inspect``."""

import argparse
import functools
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._operators.display import overlay
from .._running.stream import Stream
from ..defects import DefectDetector
from ._image_files import name_outputs, write_image
from ._inputs import list_files
from ._messages import say
from ._models import make_estimator
from ._outputs import write_csv
from ._replacing import DEFECT_COLUMNS
from ._runner import Run, running

_DEFECTIVE = 3  # The exit status. 1 and 2 are for bad input and bad usage.
_N_SCORES_SHOWN = 12
_RED = np.array([[255, 40, 0]], np.uint8)


def run(options: argparse.Namespace) -> int:
    """Run the command, and return its exit status."""
    good = list_files([_training_part(options.folder)], options) if options.folder else []
    files = list_files(options.images, options)
    overlays = name_outputs(files, options.overlays, "_defects.png")
    detector = DefectDetector()
    if options.false_alarm_rate is not None:
        detector.set_params(false_alarm_rate=options.false_alarm_rate)
    with running(options, files, [".csv"], training=good, outputs=overlays) as job:
        job.fit(make_estimator(detector, options).fit)
        found = job.each(functools.partial(_inspect, options.min_area))
    if good:
        learnt = [good[position] for position in job.bad.good(job.training).positions]
        _report_training(job.model.head, learnt, show_all=not files)
    if files:
        _write_tables({files[at]: found[at] for at in found}, job.model.head.threshold_, options)
    if not all(result.is_good for result in found.values()):
        return _DEFECTIVE
    return int(len(found) < len(files))  # What was skipped has not passed.


def _training_part(folder: Path) -> Path:
    """Keep off the defective images of a folder that is laid out as MVTec's are."""
    is_split = (folder / "train").is_dir() and (folder / "test").is_dir()
    return folder / "train" if is_split else folder


def _inspect(min_area: int, job: Run, image: Stream) -> Bunch:
    model, drafts = job.model, job.drafts
    (result,) = model.head.inspect(model.prepare(image), min_area=min_area, maps=bool(drafts))
    scores = result.pop("map")
    if drafts:
        labels = np.full(scores.shape, -1, np.int8)
        for top, left, bottom, right in (region.box for region in result.regions):
            box = np.s_[top:bottom, left:right]
            labels[box][scores[box] > model.head.threshold_] = 0
        del scores  # It is as large as the picture that is read next.
        shown = overlay(model.picture(image), labels, 0.15, colors=_RED)
        write_image(shown, drafts[image.positions[0]])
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
            DEFECT_COLUMNS,
            [[file] for file, _ in regions],
            ([*map(str, [*one.box, one.area]), f"{one.score:.3f}"] for _, one in regions),
        )
    write_csv(
        options.output,
        ["file", "verdict", "score", "threshold", "defects", "whole_frame", "left_out"],
        [[file, "good" if result.is_good else "defective"] for file, result in found.items()],
        (
            [
                f"{result.score:.3f}",
                f"{threshold:.3f}",
                str(len(result.regions)),
                result.reason or "",
                f"{result.left_out:.4f}",
            ]
            for result in found.values()
        ),
    )
