"""Zeng et al.'s Tables 1 to 3 and their other claims, on generated mosaics.

python -m benchmarks.zeng [--mosaics 10]

They have the layout of the paper's two images: four quadrants, one of them shaded,
around a disc that is one of their textures, rotated.
"""

import argparse
import functools

import numpy as np

from skltexture import PCAPatternMap, VarianceLBPHistogram
from skltexture.datasets import TEXTURE_KINDS, make_mosaic, make_texture
from skltexture.segmentation import gabor_templates, make_pattern_segmenter, segmentation_accuracy

from .timing import print_table, seconds

WINDOWS = 60, 80, 100
SCALES = {"fine": 0.7, "coarse": 2.5}
DIRECTIONAL = "fibres", "stripes", "weave"
FEATURES = {
    "Patterns": "patterns",
    "LBP (8,1)": "lbp8",
    "LBP (16,2)": "lbp16",
    "Patterns + LBP (8,1)": ["patterns", "lbp8"],
    "Patterns + both": ["patterns", "lbp8", "lbp16"],
    "Gabor 4": PCAPatternMap(templates=gabor_templates(4)),
    "Gabor 7": "gabor",
}


def paper_mosaic(scale, seed, angle=45, shading=0.5, first=None):
    """Return a mosaic whose centre is the top left texture, turned, and its truth."""
    kinds = np.random.default_rng(seed).permutation(TEXTURE_KINDS).tolist()
    kinds = sorted(kinds, key=lambda kind: kind != first)[:4]
    # The centre is generated at its angle, since turning pixels would also blur them.
    textures = [
        make_texture(kind, (256, 256), scale=scale, angle=turn, random_state=seed + index)
        for index, (kind, turn) in enumerate(
            zip([*kinds, kinds[0]], [0, 0, 0, 0, angle], strict=True)
        )
    ]
    image, truth = make_mosaic(5, textures=textures, layout="disc", shading=[0, 0, shading, 0, 0])
    return image, truth % 4


def error(mosaics, **parameters):
    segmenter = make_pattern_segmenter(4, **parameters)
    scores = [segmentation_accuracy(truth, segmenter.fit_predict(im)) for im, truth in mosaics]
    return f"{100 - 100 * np.mean(scores):.1f}"


def milliseconds(function, *arguments):
    return f"{1e3 * seconds(functools.partial(function, *arguments), budget=0.1):.1f}"


def time_row(image, window):
    segmenters = [make_pattern_segmenter(4, window, features=one) for one in FEATURES.values()]
    return window, *(milliseconds(segmenter.fit, image) for segmenter in segmenters)


def size_row(image, size):
    """Time patterns and LBP of the same reach: the labelling alone, then the whole method."""
    pair = (
        PCAPatternMap(patch_size=size),
        VarianceLBPHistogram([(2 * size, size / 4)], mapping="riu2"),
    )
    alone = [milliseconds(features.transform, [image]) for features in pair]
    whole = [milliseconds(make_pattern_segmenter(4, features=one).fit, image) for one in pair]
    return size, f"({2 * size},{size // 4})", alone[0], whole[0], alone[1], whole[1]


def invariance_row(seeds, angle):
    images = [
        paper_mosaic(SCALES["fine"], seed, angle, first=DIRECTIONAL[seed % 3])[0] for seed in seeds
    ]
    cells = []
    for options in {}, {"sort": False}, {"features": "lbp8"}:
        maps = map(make_pattern_segmenter(4, **options).fit_predict, images)
        shares = [
            np.mean(labels[190:322, 190:322] == np.bincount(labels[:128, :128].ravel()).argmax())
            for labels in maps
        ]
        cells.append(f"{100 * np.mean(shares):.0f}")
    return angle, *cells


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mosaics", type=int, default=10)
    seeds = range(parser.parse_args().mosaics)
    sets = {name: [paper_mosaic(scale, seed) for seed in seeds] for name, scale in SCALES.items()}
    image = sets["fine"][0][0]

    print("Table 1: milliseconds")
    print_table(["Window", *FEATURES], (time_row(image, window) for window in WINDOWS))
    for number, (name, mosaics) in enumerate(sets.items(), start=2):
        print(f"\nTable {number}: percent of pixels wrong, {name} textures")
        rows = (
            [window, *(error(mosaics, window=window, features=one) for one in FEATURES.values())]
            for window in WINDOWS
        )
        print_table(["Window", *FEATURES], rows)

    print("\nMilliseconds by the size of the neighbourhood")
    header = ["Template", "LBP", "Pattern map", "Its segmenter", "LBP map", "Its segmenter"]
    print_table(header, (size_row(image, size) for size in (4, 8, 12, 16)))
    print("\nPercent of a directional centre that gets the label of its upright twin")
    rows = (invariance_row(seeds, angle) for angle in (0, 20, 45, 90))
    print_table(["Angle", "Sorted", "Unsorted", "LBP (8,1)"], rows)
    print("\nPercent of pixels wrong by the light that one quadrant loses")
    rows = (
        (loss, error([paper_mosaic(SCALES["fine"], seed, shading=loss) for seed in seeds]))
        for loss in (0, 0.5, 0.9)
    )
    print_table(["Shading", "Patterns"], rows)


if __name__ == "__main__":
    main()
