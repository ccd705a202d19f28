"""Accuracy of the segmenters on public mosaics, with and without scribbles.

python -m benchmarks.segmentation OUTEX_US PRAGUE

OUTEX_US holds numbered mosaics and one truth.png; PRAGUE holds NN.png and NN_truth.png.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from threadpoolctl import threadpool_limits

from skltexture.segmentation import TextureSegmenter, make_pattern_segmenter, segmentation_accuracy

from .segmentation_peers import forest_segments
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
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--scribbled", type=int, default=10, help="held-out mosaics per folder")
    arguments = parser.parse_args()
    sets = {folder.name: load_mosaics(folder) for folder in arguments.folders}
    with threadpool_limits(1):
        header = ["Set", "Method", "All, %", "Design half", "Held-out half", "Worst"]
        print_table(header, accuracy_rows(sets))
        header = ["Set", "Mosaics", "Our error, %", "Forest's error, %", "Our speed"]
        print_table(header, scribble_rows(sets, arguments.scribbled))


if __name__ == "__main__":
    main()
