"""The recommended label maps: patterns by strength at three scales, LBP, brightness and colour."""

from collections.abc import Iterator

import numpy as np

from .._input.images import Picture
from .._operators.borders import mirror
from .._operators.color import opponent_colors
from .._operators.counting import LabelMap
from .._operators.filters import TIE, gaussian, moments
from .._operators.holes import fill_holes
from .._operators.jit import kernel
from .._operators.matching import match_templates
from .._operators.rings import lbp_labels
from .._operators.templates import natural_templates
from ._cells import Layer

# Wider patterns blur boundaries into strips that pass for textures, so they weigh less.
_SCALES = {1: 1.0, 2: 1.0, 4: 0.5}
_N_STRENGTHS = 4
_N_LEVELS = 16
# Lighting changes brightness more than anything else, so it only settles close calls.
_BRIGHTNESS_IMPORTANCE = 0.2
_COLOUR_IMPORTANCE = 0.6
# Narrower bins would blow up a slight tint or gradient. In deviations, and in chromaticity.
_BRIGHTNESS_STEP = 0.5
_COLOUR_STEP = 0.02


def default_maps(
    picture: Picture, unit: float, colour: bool, edges: dict[str, np.ndarray]
) -> Iterator[Layer]:
    """Yield each label map and its importance.

    Pixels are first divided by ``unit``. Bin edges that ``edges`` lacks are learnt from this
    image and stored there, so that another image can be binned alike.
    """
    holes = np.isnan(picture.planes[0]) if picture.has_holes else None

    def bins(name: str, values: np.ndarray, n_bins: int, gap: float = 0.0) -> np.ndarray:
        if name not in edges:
            edges[name] = _quantile_edges(values if holes is None else values[~holes], n_bins, gap)
        labels = np.empty(values.shape, np.int32)
        _digitize(values.ravel(), edges[name].astype(np.float32), labels.ravel())
        return labels

    def counted(labels: np.ndarray, n_labels: int) -> LabelMap:
        labels = labels.astype(np.int8)  # All the maps are held at once.
        if holes is not None:
            labels[holes] = -1
        return LabelMap(labels, n_labels)

    if "grey" not in edges:
        mean, deviation = moments(picture.planes[0])
        edges["grey"] = np.array([mean, deviation or abs(mean) or unit]) / unit
    mean, deviation = (edges["grey"] * unit).tolist()
    grey = fill_holes(picture.planes[0]) - mean
    grey = np.divide(grey, deviation, out=grey).clip(-1e9, 1e9).astype(np.float32, copy=False)

    for scale, importance in _SCALES.items():
        patterns, strengths, n_patterns = _patterns(grey, scale)
        patterns *= _N_STRENGTHS
        patterns += bins(f"strength{scale}", strengths, _N_STRENGTHS)
        yield Layer(counted(patterns, n_patterns * _N_STRENGTHS), importance, is_sharp=scale == 1)
    codes, n_codes, _ = lbp_labels(mirror(grey, 1), 8, 1, "u2", float(TIE))
    yield Layer(counted(codes[1:-1, 1:-1], n_codes))
    del patterns, strengths, codes
    levels = bins("brightness", grey, _N_LEVELS, _BRIGHTNESS_STEP)
    yield Layer(counted(levels, _N_LEVELS), _BRIGHTNESS_IMPORTANCE)
    if colour:
        for name, values in _chromaticities(picture, holes, unit, edges):
            levels = bins(name, values, _N_LEVELS, _COLOUR_STEP)
            yield Layer(counted(levels, _N_LEVELS), _COLOUR_IMPORTANCE)


def _patterns(grey: np.ndarray, scale: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Match templates whose taps lie ``scale`` pixels apart, keeping the winner's sign."""
    templates = natural_templates(4, 15000, 0)[:10]
    smoothed = grey
    if shift := scale // 2:  # A template of even size is centred this far before its pixel.
        smoothed = np.pad(gaussian(grey, scale / 2, 3, "reflect"), (0, shift), "edge")
        smoothed = smoothed[shift:, shift:]
    labels, strengths = np.empty(grey.shape, np.int32), np.empty(grey.shape, np.float32)
    for y, x in np.ndindex(min(scale, grey.shape[0]), min(scale, grey.shape[1])):
        phase = np.s_[y::scale, x::scale]
        pixels = np.ascontiguousarray(smoothed[phase])
        responses = np.empty_like(pixels)
        labels[phase] = match_templates(pixels, templates, "both", responses)
        strengths[phase] = responses
    return labels, strengths, 2 * len(templates)


def _chromaticities(
    picture: Picture, holes: np.ndarray | None, unit: float, edges: dict[str, np.ndarray]
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the two opponent colours over brightness, which shading leaves unchanged."""
    assert picture.rgb is not None
    red, green, blue = (
        np.divide(picture.rgb[..., channel], unit, dtype=np.float32) for channel in range(3)
    )
    if holes is not None:
        red[holes] = green[holes] = blue[holes] = 0
    total = abs(red) + abs(green) + abs(blue)
    if "dark" not in edges:  # The hue of a nearly black pixel is noise.
        edges["dark"] = np.array([0.1 * total.sum(dtype=float) / np.count_nonzero(total)])
    total += float(edges["dark"][0])
    redness, yellowness = opponent_colors(red, green, blue)
    yield "red-green", redness / total
    yield "yellow-blue", 2 * yellowness / total


def _sample(values: np.ndarray) -> np.ndarray:
    """Pick a few thousand values, in steps of the golden ratio, which no texture repeats in."""
    return values.ravel()[(np.arange(8192) * 0.6180339887498949 % 1 * values.size).astype(int)]


def _quantile_edges(values: np.ndarray, n_bins: int, gap: float) -> np.ndarray:
    """Return edges that fill the bins equally, but lie at least ``gap`` apart."""
    sample = np.sort(_sample(values))
    edges = sample[np.arange(1, n_bins) * len(sample) // n_bins] + TIE
    steps = np.concatenate([[0], np.maximum(np.diff(edges), gap).cumsum()])
    middle = len(edges) // 2
    return edges[middle] + steps - steps[middle]


@kernel
def _digitize(values: np.ndarray, edges: np.ndarray, labels: np.ndarray) -> None:
    for start in range(0, len(values), 2048):
        run, bins = values[start : start + 2048], labels[start : start + 2048]
        bins.fill(0)
        for edge in edges:
            for x in range(len(run)):
                bins[x] += np.int32(run[x] > edge)
