"""Template matching: which of a set of templates answers most strongly at each pixel."""

import numpy as np

from .._borders import mirror
from .._jit import inline, summing_kernel
from ._ring import rounding

MATCHES = ("signed", "absolute", "both")

_RUN = 256  # Pixels at a time, so that their patches stay in the first-level cache.
_GROUP = 16  # Taps at a time, so that their weights stay in registers.


def match_templates(
    plane: np.ndarray, templates: np.ndarray, match: str, strengths: np.ndarray | None = None
) -> np.ndarray:
    """Label each pixel with its best template (Zeng et al., equations 9 to 11).

    The border is mirrored, and a patch that holds a NaN is labelled -1. ``strengths``, an array
    like the plane, receives the winning responses if it is given.
    """
    size = templates.shape[1]
    labels = np.empty(plane.shape, np.int32)
    _match(
        mirror(plane, size // 2),
        templates.astype(plane.dtype, order="C"),
        templates.sum(axis=(1, 2)).round(12).astype(plane.dtype),
        match != "signed",
        len(templates) if match == "both" else 0,
        rounding(plane.dtype),
        labels,
        np.empty((0, 0), plane.dtype) if strengths is None else strengths,
    )
    return labels


@inline
def _load_patches(corners: np.ndarray, width: int, size: int, length: int, out: np.ndarray) -> None:
    """Store each patch as its first pixel and the others' differences from that one.

    A flat patch then answers exactly 0 to every template that sums to 0.
    """
    for x in range(length):
        out[x] = corners[x]
    for tap in range(1, size * size):
        pixels, row = corners[tap // size * width + tap % size :], out[tap * _RUN :]
        for x in range(length):
            row[x] = pixels[x] - corners[x]


@inline
def _copy_rows(run: np.ndarray, start: int, length: int, stride: int, out: np.ndarray) -> None:
    """Write a run of the flattened padded plane to the rows that it crosses."""
    for y in range(start // stride, (start + length - 1) // stride + 1):
        first, last = max(start, y * stride), min(start + length, y * stride + out.shape[1])
        source, target = run[first - start :], out[y, first - y * stride :]
        for x in range(last - first):
            target[x] = source[x]


@summing_kernel
def _match(
    padded: np.ndarray,
    templates: np.ndarray,
    sums: np.ndarray,
    by_magnitude: bool,
    negative_shift: int,
    relative_slack: np.floating,
    labels: np.ndarray,
    strengths: np.ndarray,
) -> None:
    n_templates, size, _ = templates.shape
    stride, pixels = padded.shape[1], padded.ravel()
    n_groups = (size * size + _GROUP - 1) // _GROUP
    weights = np.zeros((n_templates, n_groups * _GROUP), padded.dtype)
    for label in range(n_templates):
        for tap in range(size * size):
            weights[label, tap] = templates[label, tap // size, tap % size] if tap else sums[label]

    patches = np.zeros(n_groups * _GROUP * _RUN, padded.dtype)
    responses, best = np.zeros(_RUN, padded.dtype), np.empty(_RUN, padded.dtype)
    winners = np.empty(_RUN, np.int32)
    n_pixels = (labels.shape[0] - 1) * stride + labels.shape[1]
    for start in range(0, n_pixels, _RUN):
        length = min(_RUN, n_pixels - start)
        _load_patches(pixels[start:], stride, size, length, patches)
        best.fill(-np.inf)
        winners.fill(-1)
        for label in range(n_templates):
            responses.fill(0)
            for group in range(n_groups):
                taps, by = patches[group * _GROUP * _RUN :], weights[label, group * _GROUP :]
                for x in range(_RUN):
                    total = responses[x]
                    for tap in range(_GROUP):
                        total += by[tap] * taps[np.uint64(tap * _RUN + x)]
                    responses[x] = total
            positive, negative = np.int32(label), np.int32(label + negative_shift)
            for x in range(_RUN):
                response, record, winner = responses[x], best[x], winners[x]
                score = abs(response) if by_magnitude else response
                slack = relative_slack * abs(patches[x])  # Ties go to the lowest label.
                wins = score > record + slack
                best[x] = score if wins else record
                winners[x] = (negative if response < -slack else positive) if wins else winner
        _copy_rows(winners, start, length, stride, labels)
        if strengths.size:
            _copy_rows(best, start, length, stride, strengths)
