"""``skltexture evaluate``: runs the study and prints it."""

import argparse
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import Bunch
from tqdm import tqdm

from ..datasets import load_folder, load_textures
from ._inputs import files_behind
from ._outputs import PICTURE_SUFFIXES, check_outputs, save_figure, start_pictures
from ._study import BASELINE, WINNER, Study, run_study
from ._wording import describe, printable

_N_BEST = 8
_N_ERRORS_ON_TERMINAL = 10


def run(options: argparse.Namespace) -> None:
    """Run the command."""
    data = _load(options)
    if options.plot:
        check_outputs([options.plot], PICTURE_SUFFIXES, files_behind(data.images))
        start_pictures()
    with tqdm(bar_format="{desc}", leave=False, disable=not sys.stderr.isatty()) as status:
        study = run_study(
            data,
            use_groups=options.groups,
            crop=options.crop,
            scale=options.scale,
            seed=options.seed,
            n_jobs=options.jobs,
            announce=status.set_description_str,
        )
    _print_search(data, study)
    _print_scores(study)
    _print_errors(data, study, options.folder)
    if options.plot:
        from ._report_figure import draw_report

        save_figure(draw_report(study, data.target_names), options.plot)


def _load(options: argparse.Namespace) -> Bunch:
    if options.folder is None:
        if options.groups or options.masks:
            raise ValueError("--groups and --masks need a FOLDER.")
        return load_textures()
    data = load_folder(options.folder, masks=options.masks)
    depth = len(options.folder.expanduser().parts)
    has_subfolders = any(len(Path(file).parts) > depth + 2 for file in data.filenames)
    if options.groups and not has_subfolders:
        raise ValueError(
            "--groups needs a subfolder per physical sample, as in "
            f"{options.folder / data.target_names[0] / 'sample_a' / '1.png'}, and there is none."
        )
    if has_subfolders and not options.groups:
        warnings.warn(
            "The classes have subfolders. If each is one physical sample, pass --groups to score "
            "on new samples. This run scores on new images of the same samples.",
            stacklevel=2,
        )
    return data


def _print_search(data: Bunch, study: Study) -> None:
    print(
        f"{len(data.target)} images in {len(data.target_names)} classes: "
        f"{len(study.train)} to train on, {len(study.held_out)} held out."
    )
    if study.n_copies:
        print(f"Copies, each kept on its original's side of every split: {study.n_copies}.")
    _print_table(
        f"Best of {len(study.candidates)} BEMD + LBP candidates, by balanced accuracy in "
        f"{study.n_folds} folds of {len(study.searched)} training images",
        ["score", *describe(study.candidates[0])],
        [[f"{one.score:.1%}", *describe(one).values()] for one in study.candidates[:_N_BEST]],
    )
    parameters = study.candidates[0].parameters
    print("\nThe winner in Python:\n  make_vsbemd_lbp().set_params(")
    for name, value in parameters.items():
        note = "  # x 255 for 8-bit images, x 65535 for 16-bit" if name == "lbp__step" else ""
        print(f"      {name}={value!r},{note}")
    print("  )")


def _print_scores(study: Study) -> None:
    _print_table(
        f"Balanced accuracy on the {len(study.held_out)} held-out images, which the search never "
        "saw",
        ["method", "score", "95% interval"],
        [
            [name, f"{result.score:.1%}", "{:.1%} to {:.1%}".format(*result.interval)]
            for name, result in study.results.items()
        ],
    )


def _print_errors(data: Bunch, study: Study, folder: Path | None) -> None:
    names, confusion = data.target_names, study.results[WINNER].confusion
    _print_table(
        "Confusion matrix of the winner: a row is a true class, a column a predicted one",
        ["", "", *range(len(names))],
        [[label, name, *confusion[label]] for label, name in enumerate(names)],
    )
    methods = {name: result for name, result in study.results.items() if name != BASELINE}
    rows = []
    for position, index in enumerate(study.held_out):
        truth = data.target[index]
        answers = [result.predicted[position] for result in methods.values()]
        if any(answer != truth for answer in answers):
            file = f"image {index}" if folder is None else data.filenames[index]
            said = ["-" if answer == truth else names[answer] for answer in answers]
            rows.append([file, names[truth], *said])
    if not rows:
        print("\nMisclassified images: none")
        return
    shown = rows[:_N_ERRORS_ON_TERMINAL] if sys.stdout.isatty() else rows
    _print_table("Misclassified images (- is right)", ["file", "class", *methods], shown)
    if len(shown) < len(rows):
        print(f"  and {len(rows) - len(shown)} more. Send the output to a file to see them all.")


def _print_table(title: str, header: Sequence[Any], rows: Sequence[Sequence[Any]]) -> None:
    lines = [[printable(str(cell)) for cell in line] for line in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    is_number = [isinstance(cell, np.integer) or str(cell).endswith("%") for cell in rows[0]]
    print(f"\n{title}:")
    for line in lines:
        cells = zip(line, widths, is_number, strict=True)
        padded = (cell.rjust(width) if right else cell.ljust(width) for cell, width, right in cells)
        print(f"  {'  '.join(padded)}".rstrip())
