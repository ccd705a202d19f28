"""From the paths and options on a command line to images that are read when needed."""

import argparse
import glob
import itertools
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .._input.files import FORMAT_NAMES
from .._input.listing import find_images, plain_name
from .._input.masks import MaskedImage, with_masks
from .._input.pairing import pair_files
from .._running.stream import Stream
from ..datasets import load_folder
from ._bad_files import BadFiles
from ._image_files import is_own_output
from ._messages import say
from ._replacing import is_ours

_ROW_PER_ARGUMENT = "classify", "features"  # Other commands take a repeated file once.
_ENOUGH_SAMPLES = 3  # Of each class: one to hold out, and two to learn how samples differ.


class Classes(NamedTuple):
    """Labelled images. Each one's group is the physical sample that it shows."""

    files: list[Any]
    labels: Any
    groups: Any

    def subfolders(self) -> list[str | None]:
        """Name the subfolder of its class in which each image lies, if there is one."""
        return [
            None if Path(group).name == plain_name(file.name) else group.partition("/")[2]
            for file, group in zip(self.files, self.groups, strict=True)
        ]


def list_files(
    paths: Sequence[Path], options: argparse.Namespace, *but_not: Path | None
) -> list[Path]:
    """Expand folders, and the patterns that a Windows shell leaves as they are.

    Inside the folders it passes over the masks, ``but_not``, and what our commands have written.
    A file that is missing is listed, and turns out bad when it is read.
    """
    files = []
    for path in paths:
        for match in _matches(path):
            files += _search(match, options, but_not) if match.is_dir() else [match]
    # A shell's pattern may take in the outputs of an earlier run too.
    files = [file for file in files if not _is_earlier_output(file, options)] or files
    return files if options.command in _ROW_PER_ARGUMENT else list(dict.fromkeys(files))


def list_classes(folder: Path | None, options: argparse.Namespace) -> Classes:
    """List the images of a folder of classes, if there is one."""
    if folder is None:
        return Classes([], None, None)
    is_one_mask = options.masks is not None and options.masks.is_file()
    data = load_folder(folder, masks=options.masks if is_one_mask else None)
    files = list(map(Path, data.filenames))
    wanted = set(_without(files, folder.expanduser(), [options.masks]))
    kept = [file in wanted and not is_own_output(file) for file in files]
    labels = data.target_names[data.target]
    return Classes(list(itertools.compress(files, kept)), labels[kept], data.groups[kept])


def keeps_samples_whole(classes: Classes, options: argparse.Namespace) -> bool:
    """Decide what --groups or --no-groups has not, and say so."""
    if options.groups is not None or not any(classes.subfolders()):
        return bool(options.groups)
    count, label = min(
        (len(set(classes.groups[classes.labels == label])), label) for label in set(classes.labels)
    )
    if count < _ENOUGH_SAMPLES:
        say(
            f"{label} has {count} subfolder(s), and keeping them whole as physical samples takes "
            f"{_ENOUGH_SAMPLES}. Scores hold for new images of the same samples, not for new ones."
        )
        return False
    say(
        "each subfolder of a class is kept whole as one physical sample, so scores hold for new "
        "samples. To split them, pass --no-groups."
    )
    return True


def open_images(files: Sequence[Path], options: argparse.Namespace, bad: BadFiles) -> Stream:
    """Apply --masks and --jobs. Work on the result shows its progress on a terminal."""
    if options.masks is not None and options.masks.is_dir():
        items: list[Any] = []
        for file, mask in zip(files, pair_files(files, options.masks), strict=True):
            items.append(MaskedImage(str(file), mask, options.mask_label))
            if isinstance(mask, ValueError):
                bad.note(file, mask)
    else:
        items = with_masks(files, options.masks, options.mask_label)
    images = Stream(items, range(len(items)))
    return images.but(n_jobs=options.jobs, verbose=int(sys.stderr.isatty()))


def pair_labels(files: Sequence[Path], labels: Sequence[Path]) -> list[Any]:
    """Return each image's label file, or an error in its place.

    ``labels`` is one folder or several files. Files go by name, and failing that by order.
    """
    if len(labels) == 1 and labels[0].is_dir():
        return pair_files(files, labels[0], "label file")
    labels = [match for path in labels for match in _matches(path)]
    for file in labels:
        file.stat()
    return pair_files(files, labels, "label file", say) if labels else []


def _matches(path: Path) -> list[Path]:
    matches = [] if path.exists() else sorted(glob.glob(str(path)))  # noqa: PTH207
    return [*map(Path, matches)] or [path]


def _search(
    folder: Path, options: argparse.Namespace, but_not: Sequence[Path | None]
) -> list[Path]:
    found = _without(find_images(folder), folder, [options.masks, *but_not])
    if not found:
        raise ValueError(f"{folder} has no {FORMAT_NAMES} images.")
    return [file for file in found if not is_own_output(file)] or found


def _without(files: list[Path], folder: Path, others: Sequence[Path | None]) -> list[Path]:
    """Leave out of a folder's files those in the ``others``, which may lie inside it."""
    for other in filter(None, others):
        if other.resolve() == folder.resolve():
            raise ValueError(
                f"{folder} cannot hold both the images and their masks or labels. Move those to "
                "another folder, or name the images and the labels by patterns such as *.tif."
            )
        if other.resolve().is_relative_to(folder.resolve()):
            inner = folder / other.resolve().relative_to(folder.resolve())
            files = [file for file in files if not file.is_relative_to(inner)]
    return files


def _is_earlier_output(file: Path, options: argparse.Namespace) -> bool:
    places = [options.output, options.overlays]
    if not (file in places and is_ours(file)) and not is_own_output(file):
        return False
    return any(file.resolve().is_relative_to(place.resolve()) for place in filter(None, places))
