"""Cutting the objects of a label image out of their image."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import ndimage
from sklearn.utils import Bunch

from .._checks import check_integer
from .._input.alpha import missing_pixels
from .._input.images import as_items, item_name
from .._input.labels import read_objects
from .._input.shapes import MAX_CHANNELS, frame_of, has_channels
from ._parts import Source, as_dataset, check_per_image, cut

_MAX_OBJECTS = 10_000_000
_MAX_OVERLAP = 256  # How many times the objects' boxes may cover their image.


def extract_regions(
    images: Any,
    label_images: Any,
    target: Any = None,
    *,
    groups: Any = None,
    background: Any = 0,
    min_size: int = 5,
) -> Bunch:
    """Cut out each labelled object, such as a cell, a grain or a lesion, as a masked image.

    Every descriptor then gives a row per object, from that object's pixels alone. The region of
    a file holds no pixels: an estimator, or ``numpy.asanyarray(region)``, reads them when needed.

    Parameters
    ----------
    images : collection of images
        Paths, arrays or Pillow images.
    label_images : collection of label images
        One for each image, of its size, with a number or a color to each object. In a mask,
        which has only 1, 255 or one color on its background, each connected patch is an object.
    target : array-like of shape (n_images,), optional
        A label per image.
    groups : array-like of shape (n_images,), optional
        A group per image. By default each image is its own.
    background : int or color, default=0
        What is no object, as -1 and transparent pixels never are. 0 is also black.
    min_size : int, default=5
        An object is too small to describe if no square of this side fits in its pixels with data.
        It is left out with a warning. The default suits BEMD, and LBP up to a radius of 2.

    Returns
    -------
    Bunch
        images : ndarray of shape (n_objects,)
            Each object's box, masked outside the object, in the order of images and then labels.
        target : ndarray of shape (n_objects,) or None
            Their images' labels.
        groups : ndarray of shape (n_objects,)
            Pass these to a splitter such as ``GroupKFold`` to keep an image's objects in one fold.
        sources : ndarray of shape (n_objects,)
            The index of the image that each came from.
        labels : ndarray of shape (n_objects,)
            Each one's value in its label image. A color is the number 0xRRGGBB.
        positions : ndarray of shape (n_objects, 2)
            The row and column of the top left pixel of each one's box.
        areas : ndarray of shape (n_objects,)
            Their pixels with data.
        too_small : ndarray of shape (n_left_out, 2)
            The source and the label of each object that was left out.

    Examples
    --------
    >>> import numpy as np
    >>> from skimage.data import gravel
    >>> from skltexture import VarianceLBPHistogram
    >>> from skltexture.datasets import extract_regions
    >>> labels = np.zeros((512, 512), int)
    >>> labels[10:60, 20:90] = 3
    >>> labels[200:300, 100:150] = 8
    >>> regions = extract_regions([gravel()], [labels])
    >>> print(regions.labels, regions.areas, regions.groups)
    [3 8] [3500 5000] [0 0]
    >>> VarianceLBPHistogram().fit_transform(regions.images).shape
    (2, 302)
    """
    items = as_items(images)
    label_items = as_items(label_images, "label_images")
    if len(label_items) != len(items):
        raise ValueError(f"Got {len(label_items)} label images for {len(items)} images.")
    check_per_image(len(items), target=target, groups=groups)
    check_integer("min_size", min_size, 1)

    regions: list[Any] = []
    rows = []
    too_small = []
    for index, (item, label_item) in enumerate(zip(items, label_items, strict=True)):
        source = Source(item)
        try:
            array = source.read()
            for label, window, inside in _objects(array, label_item, background):
                if not _holds_square(inside, min_size):
                    too_small.append((index, label))
                    continue
                packed = np.packbits(inside, axis=1)
                regions.append(source.part(array, window, packed, f"object {label}"))
                area = np.count_nonzero(inside)
                rows.append((index, window[0].start, window[1].start, label, area))
        except ValueError as error:
            raise ValueError(f"{item_name(item, index)}: {error}") from error
    _report(too_small, len(regions), items, min_size)

    table = np.array(rows)
    dataset = as_dataset(regions, table[:, :3], target, groups)
    dataset.update(labels=table[:, 3], areas=table[:, 4])
    dataset.too_small = np.array(too_small, int).reshape(-1, 2)
    return dataset


def _objects(
    array: np.ndarray, label_item: Any, background: Any
) -> Iterator[tuple[int, tuple[slice, ...], np.ndarray]]:
    """Yield each object's label, its box, and its pixels with data in that box."""
    numbers, labels = read_objects(label_item, background)
    if numbers.shape != frame_of(array.shape):
        raise ValueError(
            f"Its label image has shape {numbers.shape}, but it has {frame_of(array.shape)}."
        )
    if len(labels) > _MAX_OBJECTS:
        raise ValueError(f"Its {len(labels):,} objects are past the limit of {_MAX_OBJECTS:,}.")
    boxes = ndimage.find_objects(numbers) if len(labels) else []
    covered = sum((rows.stop - rows.start) * (cols.stop - cols.start) for rows, cols in boxes)
    if covered > _MAX_OVERLAP * numbers.size:
        raise ValueError(
            f"Its objects' boxes cover it {covered // numbers.size:,} times, past the limit of "
            f"{_MAX_OVERLAP}. Give each connected patch a label, as skimage.measure.label does."
        )
    is_stack = array.ndim > 2 and not has_channels(array.shape)
    for number, (label, (rows, columns)) in enumerate(zip(labels.tolist(), boxes, strict=True), 1):
        if is_stack and columns.stop - columns.start <= MAX_CHANNELS:  # As no stack may be.
            left = min(columns.start, numbers.shape[1] - MAX_CHANNELS - 1)
            columns = slice(left, left + MAX_CHANNELS + 1)
        window = rows, columns
        yield label, window, (numbers[window] == number) & ~missing_pixels(cut(array, window))


def _holds_square(inside: np.ndarray, side: int) -> bool:
    """Say whether a square fits, by doubling the run that each pixel stands for."""
    for _ in range(2):
        run = 1
        while run < side:
            shift = min(run, side - run)
            inside = inside[shift:] & inside[:-shift]
            run += shift
        inside = inside.T
    return bool(inside.any())


def _report(too_small: list[tuple[int, int]], n_kept: int, items: list[Any], side: int) -> None:
    if not (too_small or n_kept):
        raise ValueError("The label images hold no objects, only background.")
    reason = f"too small to describe, since no square of {side} x {side} pixels fits"
    if not n_kept:
        raise ValueError(f"All {len(too_small):,} objects are {reason}. Pass a smaller min_size.")
    if too_small:
        index, label = too_small[0]
        warnings.warn(
            f"Left out {len(too_small):,} object(s) that are {reason}, such as object {label} of "
            f"{item_name(items[index], index)}. The result lists them in too_small.",
            stacklevel=3,
        )
