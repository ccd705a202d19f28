"""Accuracy of the segmenters on public micrographs and mosaics, with no labels or with scribbles.

python -m benchmarks.segmentation FOLDER

FOLDER holds micrographs/SET/PART/{images,labels}; outex_us, with numbered mosaics and one
truth.png; and prague, with NN.png and NN_truth.png.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from skltexture.segmentation import TextureSegmenter, make_pattern_segmenter, segmentation_accuracy

from . import segmentation_scenes as scenes
from .segmentation_peers import forest_segments, otsu_segments
from .timing import print_table

METHODS = {
    "Zeng et al.": make_pattern_segmenter,
    "Zeng et al., unsorted": lambda count: make_pattern_segmenter(count, sort=False),
    "Zeng et al., LBP (8,1)": lambda count: make_pattern_segmenter(count, features="lbp8"),
    "Zeng et al., Gabor 7": lambda count: make_pattern_segmenter(count, features="gabor"),
    "Default": TextureSegmenter,
    'Default, `"auto"`': lambda count: TextureSegmenter("auto"),
}


TUNING_SETS = "steel", "superalloy", "coating", "glands", "sandstone"


def load_micrographs(folder, parts):
    """Return each image of some parts of a set, and its truth."""
    paths = [path for part in parts for path in sorted(folder.glob(f"{part}/images/*"))]
    truths = [next(path.parents[1].glob(f"labels/{path.stem}.*")) for path in paths]
    return [
        (np.asarray(Image.open(path)), np.asarray(Image.open(truth), int))
        for path, truth in zip(paths, truths, strict=True)
    ]


def load_mosaics(folder):
    """Return each mosaic and its truth, with the regions numbered from 0."""
    mosaics = []
    for path in sorted(folder.glob("*[0-9].png")):
        own = path.with_name(f"{path.stem}_truth.png")
        truth = np.asarray(Image.open(own if own.exists() else folder / "truth.png"))
        mosaics.append((np.asarray(Image.open(path)), np.unique(truth).searchsorted(truth)))
    return mosaics


def draw_scribbles(truth):
    """Mark each region with a cross, 3 pixels thick, 70% as wide as its largest inner circle."""
    scribbles = np.full(truth.shape, -1)
    for label in range(truth.max() + 1):
        depth = ndimage.distance_transform_edt(np.pad(truth == label, 1))[1:-1, 1:-1]
        y, x = np.unravel_index(depth.argmax(), depth.shape)
        arm = int(0.7 * depth.max())
        scribbles[y - 1 : y + 2, x - arm : x + arm + 1] = label
        scribbles[y - arm : y + arm + 1, x - 1 : x + 2] = label
    return scribbles


def matched_overlaps(truths, labels, count):
    """Count the pixels of each class and matched label. A last column is for those left out."""
    overlaps = np.zeros((count, count + 1), int)
    for truth, found in zip(truths, labels, strict=True):
        pairs = (truth * (count + 1) + found % (count + 1))[truth >= 0]
        overlaps += np.bincount(pairs, minlength=overlaps.size).reshape(count, -1)
    return overlaps[:, [*linear_sum_assignment(overlaps[:, :-1], maximize=True)[1], count]]


def iou(overlaps):
    right = overlaps.diagonal()
    return 100 * np.mean(right / (overlaps.sum(axis=1) + overlaps.sum(axis=0)[:-1] - right))


def by_segmenter(images, count, window="auto"):
    segmenter = TextureSegmenter(count, window=window)
    if len(images) == 1:
        return [segmenter.fit_predict(images[0])]
    return map(segmenter.fit_many(images).predict, images)


def score_set(pairs, segment, together):
    images, truths = zip(*pairs, strict=True)
    count = int(max(map(np.max, truths))) + 1
    groups = [slice(None)] if together else [slice(at, at + 1) for at in range(len(pairs))]
    return iou(
        sum(matched_overlaps(truths[at], segment(images[at], count), count) for at in groups)
    )


def micrograph_rows(sets):
    methods = {
        "Default": by_segmenter,
        "`window=32`": lambda images, count: by_segmenter(images, count, 32),
        "Multi-Otsu": otsu_segments,
    }
    for together in False, True:
        for method, segment in methods.items():
            scores = [score_set(pairs, segment, together) for pairs in sets.values()]
            figures = (f"{score:.1f}" for score in [*scores, np.mean(scores)])
            yield "Together" if together else "Each alone", method, *figures


def flaw_rows(sets):
    for flaw in scenes.FLAWS:
        flawed = [
            [scenes.add_flaw(*pair, flaw, seed) for seed, pair in enumerate(pairs)]
            for pairs in sets.values()
        ]
        scores = [
            np.mean([score_set(pairs, segment, False) for pairs in flawed])
            for segment in (by_segmenter, otsu_segments)
        ]
        yield flaw, *(f"{score:.1f}" for score in scores)


def exposure_rows(mosaics):
    copies = {
        "Times 0.7": lambda image: (0.7 * image).round().astype(np.uint8),
        "12 bits in 16": lambda image: 16 * image.astype(np.uint16),
    }
    for name, copy in copies.items():
        scores = []
        for image, truth in mosaics:
            one, other = by_segmenter([image, copy(image)], truth.max() + 1)
            right = segmentation_accuracy(np.vstack([truth, truth]), np.vstack([one, other]))
            scores.append([100 * right, 100 * np.mean(one == other)])
        yield name, *(f"{score:.1f}" for score in np.mean(scores, axis=0))


def accuracy_rows(sets):
    for name, mosaics in sets.items():
        for method, make in METHODS.items():
            scores = 100 * np.array(
                [
                    segmentation_accuracy(truth, make(truth.max() + 1).fit_predict(image))
                    for image, truth in mosaics
                ]
            )
            parts = scores, scores[::2], scores[1::2]
            yield name, method, *(f"{part.mean():.1f}" for part in parts), f"{scores.min():.1f}"


def scribble_rows(sets, count):
    for name, mosaics in sets.items():
        chosen = mosaics[1::2][:count]
        errors, times = np.zeros(2), np.zeros(2)
        for image, truth in chosen:
            scribbles = draw_scribbles(truth)
            TextureSegmenter().fit(image, scribbles)  # Compiles.
            for index, job in enumerate([TextureSegmenter().fit_predict, forest_segments]):
                start = time.process_time()
                labels = job(image, scribbles)
                times[index] += time.process_time() - start
                errors[index] += 100 * np.mean(labels != truth) / len(chosen)
        yield (
            name,
            len(chosen),
            f"{errors[0]:.1f}",
            f"{errors[1]:.1f}",
            f"{times[1] / times[0]:.0f}x",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    tables = ["micrographs", "flaws", "mosaics", "exposures", "scribbles"]
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--tuning", action="store_true", help="score the tuning micrographs")
    arguments = parser.parse_args()
    parts = ["a", "b", "more"] if arguments.tuning else ["test"]
    micrographs = {
        name: load_micrographs(arguments.folder / "micrographs" / name, parts)
        for name in (TUNING_SETS if arguments.tuning else [*TUNING_SETS, "neurons"])
    }
    mosaics = {name: load_mosaics(arguments.folder / name) for name in ("outex_us", "prague")}
    contents = [
        (["Mean IoU, %", "Method", *micrographs, "Mean"], micrograph_rows(micrographs)),
        (["Flaw", "Our mean IoU, %", "Multi-Otsu's"], flaw_rows(micrographs)),
        (
            ["Set", "Method", "All, %", "Design half", "Held-out half", "Worst"],
            accuracy_rows(mosaics),
        ),
        (["Copy", "Right, %", "Agreeing, %"], exposure_rows(mosaics["outex_us"][1:20:2])),
        (["Set", "Mosaics", "Our error, %", "Forest's", "Our speed"], scribble_rows(mosaics, 10)),
    ]
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        for name in arguments.tables:
            print_table(*contents[tables.index(name)])


if __name__ == "__main__":
    main()
