"""The gate for images of labels: label maps, scribbles and ground truth."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy import ndimage

from .._checks import is_integer
from .images import file_of
from .label_names import number_by_name
from .label_runs import Runs, read_runs
from .marks import BLACK, WHITE, pack, parse_color, unpack

_HIGHEST_VALUES = 255, 65535
_SAME_PAINT = 8  # In levels of 255: one color, picked or compressed again for another file.
_DARKEST_PAINT = 64  # Darker colors may be numbers in one channel.
# The matrix of the micrographs in the benchmark covers up to 56% beside several other phases.
_SHARE_OF_CANVAS = 2 / 3
_MIN_SHARE_OF_CANVAS = 1 / 4
_MAX_STROKES = 30


class Labels:
    """Several label images in which a number means the same class.

    ``labels[i]`` is image i as int32 of shape ``(H, W)``, with -1 where it is unlabelled.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
        The numbers that occur, in order. They are the stored values, or rows of ``colors``.
    colors : ndarray of shape (n_colors, 3) or None
        Each class's color, if the classes were painted.
    names : list of str or None
        Each number's name, if the files list them, as labelme's do.
    """

    def __init__(
        self, images: list[Runs], tables: list[np.ndarray], colors: Any, names: Any = None
    ) -> None:
        self._images = images
        self._tables = [table.astype(np.int32) for table in tables]
        self.classes = _distinct(self._tables)
        self.colors = colors
        self.names = names

    def __len__(self) -> int:
        return len(self._images)

    def __getitem__(self, index: int) -> np.ndarray:
        return self._images[index].paint(self._tables[index])

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[index] for index in range(len(self)))

    def take(self, indices: Iterable[int]) -> "Labels":
        """Keep some images. A number means what it did."""
        indices = list(indices)
        images = [self._images[index] for index in indices]
        return Labels(images, [self._tables[index] for index in indices], self.colors, self.names)


def as_labels(name: str, labels: Any, *, unlabeled: Any = -1) -> np.ndarray:
    """Return one map of codes as int32, with -1 where it is NaN, masked or transparent.

    Numbers are taken as they are, and never as blends. Colors are numbered from 0, in the order of
    their "#rrggbb".
    """
    return _numbered([_read(labels, name, are_numbers_exact=True)], unlabeled, None, name)[0]


def read_labels(
    items: Iterable[Any],
    *,
    unlabeled: Any = None,
    colors: Any = None,
    names: Any = None,
    name: str = "labels",
) -> Labels:
    """Read label images that belong together, from arrays, Pillow images or paths.

    Parameters
    ----------
    items : iterable
        The label images. -1, NaN, masked and transparent pixels are always unlabelled.
    unlabeled : int or color, optional
        One more value or color that is unlabelled, or -1 for none. If it is not given, and 0, 255,
        black or white could be either a class or unlabelled, that is an error.
    colors : ndarray of shape (n_colors, 3), optional
        `Labels.colors` of an earlier call, whose colors then keep their numbers.
    names : list of str, optional
        `Labels.names` of an earlier call, likewise.
    name : str
        What to call the images in a message.
    """
    items = list(items)
    images = [_read(item, f"{name}[{index}]") for index, item in enumerate(items)]
    if not images:
        raise ValueError(f"{name} holds 0 label images. Pass one for each image.")
    images, names = number_by_name(items, images, names)
    return _numbered(images, unlabeled, colors, name, names)


def read_predictions(items: Iterable[Any]) -> Labels:
    """Read label images as `read_labels` does, but take an estimator's own output as it is."""
    items = list(items)
    if not (items and all(getattr(item, "dtype", None) == np.int32 for item in items)):
        return read_labels(items, unlabeled=-1)
    images = [_read(item, f"labels[{at}]", are_numbers_exact=True) for at, item in enumerate(items)]
    return _numbered(images, -1, None, "labels")


def read_objects(item: Any, background: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return an image with a label image's objects numbered from 1, and the label of each.

    In a mask, which has only 1, white or one color beside the background,
    the objects are its connected patches.
    """
    if not is_integer(background):
        parse_color("background", background)
    image = _read(item, "The label image")
    (keys,) = _without(background, [image], [image.keys], image.is_color)
    is_object = keys >= 0
    numbers = image.paint((np.cumsum(is_object) * is_object).astype(np.int32))
    if np.count_nonzero(is_object) != 1:
        return numbers, keys[is_object]
    patches, n_patches = ndimage.label(numbers, np.ones((3, 3)))
    is_mask = n_patches > 1 and (image.is_color or keys.max() in (1, *_HIGHEST_VALUES))
    return (patches, np.arange(1, n_patches + 1)) if is_mask else (numbers, keys[is_object])


def _read(item: Any, name: str, *, are_numbers_exact: bool = False) -> Runs:
    try:
        return read_runs(item, are_numbers_exact=are_numbers_exact)
    except ValueError as error:
        raise ValueError(f"{file_of(item) or name} cannot be used as labels. {error}") from error


def _numbered(
    images: list[Runs], unlabeled: Any, colors: Any, name: str, names: Any = None
) -> Labels:
    if not (unlabeled is None or is_integer(unlabeled)):
        parse_color("unlabeled", unlabeled)
    is_numbers = [_holds_small_numbers(image) for image in images]
    by_color = any(image.is_color for image in images) or _palettes_disagree(images)
    by_color = by_color or (colors is not None and not any(is_numbers))
    if by_color and any(is_numbers):
        raise ValueError(
            f"{name}[{is_numbers.index(True)}] holds numbers, but other label images hold colors. "
            "Save them all in one way."
        )
    tables = [image.colors() if by_color else image.keys for image in images]
    known = np.empty(0, np.int32) if colors is None else pack(np.asarray(colors))
    if by_color or all(image.is_lossy for image in images):  # JPEG may move a grey by a level.
        tables = _merge_near_colors(tables, known, _DARKEST_PAINT if by_color else -1)
    if unlabeled is None:
        _ask_if_in_doubt(images, tables, by_color, name)
    elif not (is_integer(unlabeled) and unlabeled == -1):
        tables = _without(unlabeled, images, tables, by_color)
    if not by_color:
        return Labels(images, tables, None, names)

    found = np.concatenate([known, np.setdiff1d(_distinct(tables), known)])
    number_of = {-1: -1} | {color: number for number, color in enumerate(found.tolist())}
    tables = [np.array([number_of[color] for color in table.tolist()]) for table in tables]
    return Labels(images, tables, unpack(found))


def _distinct(tables: list[np.ndarray]) -> np.ndarray:
    keys = np.unique(np.concatenate(tables))
    return keys[keys >= 0]


def _holds_small_numbers(image: Runs) -> bool:
    """Say whether an image has values that nobody would paint as greys."""
    return (
        not image.is_color
        and image.palette is None
        and image.keys[image.keys < 16].max(initial=0) > 0
    )


def _palettes_disagree(images: list[Runs]) -> bool:
    """Say whether indices are an accident of saving, as when each file has its own palette."""
    if all(image.palette is None or image.is_display_table for image in images):
        return False
    # A program that shrinks files leaves no palette in one that is all grey.
    shown = [image for image in images if not _holds_small_numbers(image)]
    pairs = {pair for image in shown for pair in zip(image.keys, image.colors(), strict=True)}
    is_shared = len({b"" if one.palette is None else one.palette.tobytes() for one in shown}) == 1
    return not is_shared and any(len(set(side)) < len(pairs) for side in zip(*pairs, strict=True))


def _merge_near_colors(
    tables: list[np.ndarray], known: np.ndarray, darkest: int
) -> list[np.ndarray]:
    """Replace a color by a nearly equal one of an earlier file, unless some file holds both."""
    merged = []
    for table in tables:
        table = table.copy()
        for place in np.flatnonzero((table >= 0) & ~np.isin(table, known)) if len(known) else ():
            gaps = abs(unpack(known).astype(int) - unpack(table[place])).max(axis=1)
            pair = [known[gaps.argmin()], table[place]]
            is_near = gaps.min() <= _SAME_PAINT and unpack(table[place]).max() > darkest
            if is_near and not any(np.isin(pair, other).all() for other in tables):
                table[place] = pair[0]
        known = np.union1d(known, table[table >= 0])
        merged.append(table)
    return merged


def _without(
    unlabeled: Any, images: list[Runs], tables: list[np.ndarray], by_color: bool
) -> list[np.ndarray]:
    """Put -1 in the place of a value or a color."""
    shown = tables if by_color else [image.colors() for image in images]
    if is_integer(unlabeled):
        # A GIF that was saved from grey levels has them in its palette, under other indices.
        is_shade = by_color or any(image.palette is not None for image in images)
        is_shade = is_shade and 0 <= unlabeled <= 255 and (by_color or unlabeled == 255)
        if not is_shade or (not by_color and unlabeled in _distinct(tables)):
            return [np.where(table == np.int64(unlabeled), -1, table) for table in tables]
    color = parse_color("unlabeled", unlabeled)
    return [np.where(own == color, -1, table) for own, table in zip(shown, tables, strict=True)]


def _ask_if_in_doubt(
    images: list[Runs], tables: list[np.ndarray], by_color: bool, name: str
) -> None:
    """Refuse labels in which the lowest or the highest value may stand for "not labelled"."""
    keys = _distinct(tables)
    if len(keys) < 3:  # With one taken away, nothing would be left to tell apart.
        return
    suspects = [WHITE, BLACK] if by_color else [*_HIGHEST_VALUES, 0]
    for image in images:
        if image.palette is not None and not by_color:
            suspects += image.keys[np.isin(image.colors(), (WHITE, BLACK))].tolist()
    pairs = list(zip(images, tables, strict=True))
    # An image that has a way of its own to say "not labelled" shows what is a class.
    settled = {key for image, table in pairs if image.has_gaps for key in table.tolist()}
    for key in dict.fromkeys(suspects):
        if key not in keys or key in settled:
            continue
        count = sum(image.lengths[(table == key)[image.runs]].sum() for image, table in pairs)
        share = count / sum(np.prod(image.shape) for image in images)
        is_highest = not by_color and key == keys[-1] and key in _HIGHEST_VALUES
        if (is_highest and 4 * keys[-2] < key) or _may_be_canvas(key, share, images, tables):
            value = {WHITE: "'white'", BLACK: "'black'"}[key] if by_color else key
            raise ValueError(
                f"{value} covers {share:.0%} of the {name}, and could be a class or mean that a "
                f"pixel is not labelled. Pass unlabeled={value} if it is not labelled, or "
                "unlabeled=-1 if it is a class. On the command line, that is --unlabeled."
            )


def _may_be_canvas(canvas: int, share: float, images: list[Runs], tables: list[np.ndarray]) -> bool:
    """Say whether the other classes could be strokes. Those of a mask touch along their borders."""
    if share <= _MIN_SHARE_OF_CANVAS:
        return False
    n_patches = n_edges = n_contacts = 0
    for image, table in zip(images, tables, strict=True):
        labels = image.paint(table)
        painted = labels != canvas
        n_patches += ndimage.label(painted)[1]
        for values, marked in (labels, painted), (labels.T, painted.T):
            is_edge = values[1:] != values[:-1]
            n_edges += is_edge.sum()
            n_contacts += (is_edge & marked[1:] & marked[:-1]).sum()
    are_few = n_patches <= _MAX_STROKES * len(images)
    return 10 * n_contacts < n_edges and (are_few or share > _SHARE_OF_CANVAS)
