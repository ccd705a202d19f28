"""labelme's lists of classes. It numbers the classes anew for each image that it exports."""

from pathlib import Path
from typing import Any

import numpy as np

from .images import file_of
from .label_runs import Runs

_LIST = "label_names.txt"
_BACKGROUND = "_background_"
_IGNORED = 255


def number_by_name(items: list[Any], images: list[Runs], known: Any) -> tuple[list[Runs], Any]:
    """Give a name the same number in every image. Also return the names, or None.

    ``known`` names keep their numbers. So do all, if the lists agree. Otherwise they are sorted.
    """
    lists = [_names_beside(item, image) for item, image in zip(items, images, strict=True)]
    if not any(lists):
        return images, known
    names = list(known or max(lists, key=len))
    if all(own == names[: len(own)] for own in lists):
        return images, names
    if not all(lists):
        raise ValueError(
            f"{file_of(items[lists.index([])]) or 'An array'} has no {_LIST}, but "
            f"{file_of(items[lists.index(max(lists))])} and others number their classes in "
            "different ways. Keep each export in its own folder, with its list."
        )
    others = {name for own in lists for name in own}.difference(known or [])
    names = [*(known or []), *sorted(others, key=lambda name: (name != _BACKGROUND, name))]
    renumbered = []
    for image, own in zip(images, lists, strict=True):
        number_of = dict(enumerate(map(names.index, own)))
        keys = np.array([number_of.get(key, key) for key in image.keys.tolist()])
        renumbered.append(image._replace(keys=keys))
    return renumbered, names


def _names_beside(item: Any, image: Runs) -> list[str]:
    file = file_of(item)
    if not file or image.is_color or not (path := Path(file).expanduser().parent / _LIST).is_file():
        return []
    # labelme writes in the system's own encoding. Names need only be told apart.
    lines = path.read_text("utf-8-sig", "backslashreplace").splitlines()
    names = [line.strip() for line in lines if line.strip()]
    is_complete = image.keys[image.keys != _IGNORED].max(initial=0) < len(names)
    if not is_complete or _BACKGROUND in names[1:] or not "".join(names).isprintable():
        raise ValueError(
            f"{path} must name each number of {file} from 0 on, one to a line, in UTF-8. "
            "Export both again."
        )
    return names
