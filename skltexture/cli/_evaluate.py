"""``skltexture evaluate``: compares the classifiers, and prints what it finds."""

import argparse
import collections
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch

from .._input.images import file_of
from .._running.stream import Stream
from ..datasets import load_textures
from ..model_selection import combination_effects, compare_classifiers
from ._inputs import Classes, keeps_samples_whole, list_classes
from ._messages import printable
from ._outputs import save_figure, start_pictures
from ._runner import running
from ._wording import describe, plane_name, python_for, ring_name

_WINNER = "search's winner"

# Without --all, these keep the report to one screen.
_N_BEST = 3
_N_BEST_WITH_ALL = 20
_N_ERRORS_ON_TERMINAL = 5
_MAX_CLASSES_IN_FULL = 6


def run(options: argparse.Namespace) -> None:
    """Run the command."""
    classes = _list(options)
    with running(options, classes.files) as job:
        if options.plot:
            start_pictures()
        found = job.bad.attempt(lambda good: _compare(good, classes, options), job.images)
        images = job.bad.good(job.images)
        if options.save:
            takes_groups = options.groups and found.chosen != _WINNER
            groups = {"groups": classes.groups[images.positions]} if takes_groups else {}
            model = found.methods[found.chosen].model
            job.estimator = clone(model).fit(images, classes.labels[images.positions], **groups)
    files = [file_of(item) or f"image {at}" for at, item in enumerate(classes.files)]
    used = list(images.positions)
    skipped = [files[index] for index in sorted(set(range(len(files))) - set(used))]
    labels = classes.labels[used]
    _print_scores(found, len(labels), options)
    _print_confusion(found, options)
    _print_errors(found, [files[index] for index in used], labels, options)
    _print_search(found, options)
    for name in dict.fromkeys([found.chosen, _WINNER] if options.all else [found.chosen]):
        print(f"\nThe {name} in Python:")
        for line in python_for(
            found.methods[name].model, found.search.best_params_, options, skipped
        ):
            print(f"  {line}")

    if options.plot:
        from ._report_figure import draw_report

        save_figure(draw_report(found), options.plot)


def _list(options: argparse.Namespace) -> Classes:
    if options.folder is None:
        if options.groups or options.masks:
            raise ValueError("--groups and --masks need a FOLDER.")
        data = load_textures()
        return Classes(list(data.images), data.target_names[data.target], None)
    classes = list_classes(options.folder, options)
    if len(set(classes.labels)) < 2:
        raise ValueError(
            f"{options.folder} has one class. Pass a folder that holds a subfolder for each class."
        )
    if options.groups and not any(classes.subfolders()):
        raise ValueError(
            "--groups needs a subfolder per physical sample, as in "
            f"{options.folder / classes.labels[0] / 'sample_a' / '1.png'}, and there is none."
        )
    options.groups = keeps_samples_whole(classes, options)
    return classes


def _compare(images: Stream, classes: Classes, options: argparse.Namespace) -> Bunch:
    used = list(images.positions)
    samples = {}
    if options.groups:
        samples["groups"] = classes.groups[used]
        # One patient or coil may appear under several classes.
        subfolders = classes.subfolders()
        samples["together"] = [subfolders[at] or classes.groups[at] for at in used]
    return compare_classifiers(
        images,
        classes.labels[used],
        crop=options.crop,
        scale=options.scale,
        network=options.network,
        random_state=options.seed,
        **samples,
    )


def _print_scores(found: Bunch, n_images: int, options: argparse.Namespace) -> None:
    chosen = found.methods[found.chosen]
    print(
        f"Use the {found.chosen}. Expect {chosen.score:.1%} balanced accuracy on new "
        f"{'samples' if options.groups else 'images'}."
    )
    if chosen.interval[0] <= 1 / len(found.classes):
        print(f"That may be no better than chance, which is {1 / len(found.classes):.1%}.")
    train, held_out = found.splits[0]
    if len(found.splits) == 1:
        division = f"{len(train)} to train on, {len(held_out)} held out"
    else:
        division = f"{len(found.splits)} splits, each with about a third held out"
    rows = [
        [
            name,
            "-" if method.training_score is None else f"{method.training_score:.1%}",
            f"{method.score:.1%}",
            "{:.1%} to {:.1%}".format(*method.interval),
        ]
        for name, method in found.methods.items()
    ]
    title = f"{n_images} images in {len(found.classes)} classes: {division}"
    _print_table(title, ["method", "in training", "held out", "95% interval"], rows)
    scores = {name: one.training_score for name, one in found.methods.items() if one.training_score}
    if scores.get(_WINNER, 0) > scores.get(found.chosen, 0):
        print("  The winner's lead in training may be chance, and is too small to act on.")
    if (count := found.choices.count(found.chosen)) < len(found.choices):
        print(
            f"  {count} of the {len(found.choices)} splits made this choice. Each one's own choice "
            f"scored {found.nested_score:.1%}."
        )
    if found.n_copies:
        print(f"  Copies, each kept on its original's side of every split: {found.n_copies}.")


def _print_confusion(found: Bunch, options: argparse.Namespace) -> None:
    confusion = found.methods[found.chosen].confusion
    shown = np.arange(len(confusion))
    title = f"Confusion matrix of the {found.chosen}"
    if len(confusion) > _MAX_CLASSES_IN_FULL and not options.all:
        mistakes = confusion - np.diag(confusion.diagonal())
        shown = np.flatnonzero(mistakes.any(axis=0) | mistakes.any(axis=1))
    if not len(shown):
        print(f"\n{title}: no class is taken for another.")
        return
    _print_table(
        f"{title} (a row is a true class)",
        ["", "", *range(len(shown))],
        [[at, found.classes[label], *confusion[label, shown]] for at, label in enumerate(shown)],
    )
    if len(shown) < len(confusion):
        print(f"  The other {len(confusion) - len(shown)} classes are in no mistake.")


def _print_errors(
    found: Bunch, files: Sequence[Any], labels: np.ndarray, options: argparse.Namespace
) -> None:
    predicted = found.methods[found.chosen].predicted
    answers = collections.defaultdict(list)
    for index, answer in zip(found.tested, predicted, strict=True):
        if answer != labels[index]:
            answers[index].append(answer)
    if not answers:
        print("Misclassified images: none")
        return
    header = ["file", "class", "taken for"]
    n_tests = np.bincount(found.tested)
    rows = [
        [
            files[index],
            labels[index],
            ", ".join(dict.fromkeys(answers[index])),
            f"{len(answers[index])} of {n_tests[index]}",
        ]
        for index in sorted(answers, key=lambda index: (-len(answers[index]), index))
    ]
    if n_tests.max() > 1:
        header.append("times")
    shown = rows[:_N_ERRORS_ON_TERMINAL] if sys.stdout.isatty() and not options.all else rows
    _print_table("Misclassified images", header, [row[: len(header)] for row in shown])
    if len(shown) < len(rows):
        print(f"  and {len(rows) - len(shown)} more, which --all lists.")


def _print_search(found: Bunch, options: argparse.Namespace) -> None:
    results = found.search.cv_results_
    order = np.argsort(results["rank_test_score"], kind="stable")
    best = order[: _N_BEST_WITH_ALL if options.all else _N_BEST]
    _print_table(
        f"Best of the search's {len(order):,} candidates, in {found.search.n_splits_} folds of the "
        "training images",
        ["score", *describe(results["params"][0])],
        [
            [
                f"{results['mean_test_score'][index]:.1%}",
                *describe(results["params"][index]).values(),
            ]
            for index in best
        ],
    )
    effects = combination_effects(found.search)
    planes = [f"{plane_name(plane)} {100 * gain:+.1f}" for plane, gain in effects.planes.items()]
    rings = [f"{ring_name(ring)} {100 * gain:+.1f}" for ring, gain in effects.neighborhoods.items()]
    print(f"  Points that a plane adds, on average: {', '.join(planes)}")
    print(f"  Points that a (P,R) adds, on average: {', '.join(rings)}")


def _print_table(title: str, header: Sequence[Any], rows: Sequence[Sequence[Any]]) -> None:
    lines = [[printable(str(cell)) for cell in line] for line in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    is_number = [isinstance(cell, int | np.integer) or str(cell).endswith("%") for cell in rows[0]]
    print(f"\n{title}:")
    for line in lines:
        cells = zip(line, widths, is_number, strict=True)
        padded = (cell.rjust(width) if right else cell.ljust(width) for cell, width, right in cells)
        print(f"  {'  '.join(padded)}".rstrip())
