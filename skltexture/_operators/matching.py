"""Template matching: which of a set of templates answers most strongly at each pixel."""

import numpy as np

from .borders import mirror
from .jit import inline, kernel, scratch, summing_kernel, unmasked
from .rings import rounding

MATCHES = ("signed", "absolute", "both")

_RUN = 256  # Pixels at a time, so that their patches stay in the first-level cache.
_GROUP = 4  # Taps at a time, so that two templates' weights stay in registers.
_ZERO_SUM = 5e-13  # A template whose sum is below this was meant to sum to 0.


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
        np.array(templates, float, order="C"),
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
def _respond(patches: np.ndarray, pair: np.ndarray, responses: np.ndarray) -> None:
    """Apply two templates to a run of patches. Each load serves both, and loads are the limit."""
    for x in range(2 * _RUN):
        responses[x] = 0
    for start in range(0, pair.shape[1], _GROUP):
        taps, first, second = patches[start * _RUN :], pair[0, start:], pair[1, start:]
        for x in range(_RUN):
            one, other = responses[x], responses[x + _RUN]
            for tap in range(_GROUP):
                one += first[tap] * taps[np.uint64(tap * _RUN + x)]
                other += second[tap] * taps[np.uint64(tap * _RUN + x)]
            responses[x], responses[x + _RUN] = one, other


@kernel
def _keep_best(
    responses: np.ndarray,
    slacks: np.ndarray,
    by_magnitude: bool,
    positive: np.float32,
    negative: np.float32,
    best: np.ndarray,
    winners: np.ndarray,
) -> None:
    """Give a label to the pixels where its response leads by more than the slack."""
    for x in range(_RUN):
        response, record, winner = responses[x], best[x], winners[x]
        score = abs(response) if by_magnitude else response
        label = negative if response < -slacks[x] else positive
        wins = score > record + slacks[x]
        best[x] = unmasked(score if wins else record)
        winners[x] = unmasked(label if wins else winner)


@kernel
def _match(
    padded: np.ndarray,
    templates: np.ndarray,
    by_magnitude: bool,
    negative_shift: int,
    relative_slack: np.floating,
    labels: np.ndarray,
    strengths: np.ndarray,
) -> None:
    n_templates, size, _ = templates.shape
    stride, pixels = padded.shape[1], padded.ravel()
    n_taps = (size * size + _GROUP - 1) // _GROUP * _GROUP
    weights = np.zeros((n_templates + 1, n_taps), padded.dtype)
    for label in range(n_templates):
        total = 0.0
        for tap in range(size * size):
            weights[label, tap] = templates[label, tap // size, tap % size]
            total += templates[label, tap // size, tap % size]
        weights[label, 0] = total if abs(total) > _ZERO_SUM else 0.0

    patches, responses = scratch(n_taps * _RUN, padded), scratch(2 * _RUN, padded)
    slacks, best, winners = scratch(_RUN, padded), scratch(_RUN, padded), scratch(_RUN, padded)
    n_pixels = (labels.shape[0] - 1) * stride + labels.shape[1]
    for start in range(0, n_pixels, _RUN):
        length = min(_RUN, n_pixels - start)
        _load_patches(pixels[start:], stride, size, length, patches)
        for x in range(_RUN):
            slacks[x], best[x], winners[x] = relative_slack * abs(patches[x]), -np.inf, -1
        for label in range(n_templates):
            if label % 2 == 0:
                _respond(patches, weights[label : label + 2], responses)
            positive, negative = np.float32(label), np.float32(label + negative_shift)
            own = responses[label % 2 * _RUN :]
            _keep_best(own, slacks, by_magnitude, positive, negative, best, winners)
        _copy_rows(winners, start, length, stride, labels)
        if strengths.size:
            _copy_rows(best, start, length, stride, strengths)
