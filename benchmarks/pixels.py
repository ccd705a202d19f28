"""PixelClassifier against the usual forest, on micrographs.

python -m benchmarks.pixels MICROGRAPHS [--tables accuracy robustness large] [--network]

MICROGRAPHS holds a folder for each set. A set has two draws of training images, a and b, and test.
Each of those has images and labels, and the draws have scribbles, with 255 for unlabelled.
"""

import argparse
import resource
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

from skltexture import PixelClassifier, mean_iou

from .timing import print_table

JOBS = {"scribbles": "Scribbles on 3 images", "labels": "3 full masks"}


class Forest:
    """scikit-image's features of the standardised image, and 50 trees on 8,000 pixels of each."""

    def fit(self, images, labels):
        random = np.random.default_rng(0)
        rows, classes = [], []
        for image, marks in zip(images, labels, strict=True):
            features = self.describe(image)
            pixels = random.permutation(np.flatnonzero(marks >= 0))[:8000]
            rows.append(features[pixels])
            classes += marks.ravel()[pixels].tolist()
        self.forest = RandomForestClassifier(50, random_state=0).fit(np.vstack(rows), classes)
        return self

    def predict(self, images):
        return [self.forest.predict(self.describe(one)).reshape(one.shape[:2]) for one in images]

    def describe(self, image):
        features = multiscale_basic_features(
            ((image - image.mean()) / image.std()).astype(np.float32),
            sigma_min=1,
            sigma_max=16,
            channel_axis=-1 if image.ndim == 3 else None,
            workers=1,
        )
        return features.reshape(-1, features.shape[-1])


def ours(**options):
    return PixelClassifier(unlabeled=-1, **options)


def read(folder, kind):
    arrays = [np.asarray(Image.open(path)) for path in sorted((folder / kind).iterdir())]
    if kind == "images":
        return arrays
    return [np.where(array == 255, -1, array.astype(np.int32)) for array in arrays]


def timed(job, *arguments):
    start = time.process_time()
    return job(*arguments), time.process_time() - start


def print_rows(header, cells, sets, digits=1):
    """Print a row for each key of ``cells``, with the mean for each set and over the sets."""
    rows = []
    for key, by_set in cells.items():
        means = [np.mean(by_set[folder.name]) for folder in sets]
        rows.append([*key, *(f"{mean:.{digits}f}" for mean in [*means, np.mean(means)])])
    print_table([*header, *(folder.name for folder in sets), "Mean"], rows)


def accuracy(sets, methods):
    scores = defaultdict(lambda: defaultdict(list))
    times = defaultdict(lambda: defaultdict(list))
    for folder, draw in ((folder, draw) for folder in sets for draw in "ab"):
        images = read(folder / draw, "images")
        tests, truths = (read(folder / "test", kind) for kind in ("images", "labels"))
        for kind, job in JOBS.items():
            labels = read(folder / draw, kind)
            ours().fit(images[:1], labels[:1]).predict(tests[:1])  # Compiles.
            for name, make in methods.items():
                model, fitting = timed(make().fit, images, labels)
                found, predicting = timed(model.predict, tests)
                scores[job, name][folder.name].append(100 * mean_iou(truths, found))
                times[job, "Fit", name][folder.name].append(1000 * fitting)
                times[job, "Predict one", name][folder.name].append(1000 * predicting / len(tests))
        for name, make in methods.items():
            pairs = zip(images, read(folder / draw, "scribbles"), strict=True)
            found = [make().fit([image], [marks]).predict([image])[0] for image, marks in pairs]
            score = 100 * mean_iou(read(folder / draw, "labels"), found)
            scores["Scribbles, on that image", name][folder.name].append(score)
    print_rows(["Mean IoU, %", "Method"], scores, sets)
    print_rows(["CPU time, ms", "Step", "Method"], times, sets, 0)


FLAWS = {
    "Exposure times 0.7": lambda image: (0.7 * image).round().astype(np.uint8),
    "12 bits stored in 16": lambda image: 16 * image.astype(np.uint16),
    "Light from 0.85 to 1.15": lambda image: (
        image.swapaxes(1, -1) * np.linspace(0.85, 1.15, image.shape[1])
    ).swapaxes(1, -1),
    "A black bar below": lambda image: np.concatenate([image, 0 * image[:60]]),
}


def one_phase_crops(truth):
    """Yield each class's largest square of 48 to 128 pixels a side, if it has one."""
    for label in np.unique(truth):
        depth = ndimage.distance_transform_cdt(np.pad(truth == label, 1))[1:-1, 1:-1]
        y, x = np.unravel_index(depth.argmax(), depth.shape)
        if (half := min(depth.max() - 1, 64)) >= 24:
            yield label, np.s_[y - half : y + half, x - half : x + half]


def robustness(sets):
    cells = defaultdict(lambda: defaultdict(list))
    for folder, draw, kind in ((one, draw, kind) for one in sets for draw in "ab" for kind in JOBS):
        model = ours().fit(read(folder / draw, "images"), read(folder / draw, kind))
        tests, truths = (read(folder / "test", kind) for kind in ("images", "labels"))
        wholes = model.predict(tests)
        results = []
        for name, alter in FLAWS.items():
            pairs = zip(model.predict(map(alter, tests)), tests, strict=True)
            found = [labels[: len(image)] for labels, image in pairs]
            results.append(
                (f"{name}: change in IoU", mean_iou(truths, found) - mean_iou(truths, wholes))
            )
        for image, truth, whole in zip(tests, truths, wholes, strict=True):
            rows, columns = ([np.s_[: side // 2], np.s_[side // 2 :]] for side in truth.shape)
            for box in ((down, across) for down in rows for across in columns):
                agreement = np.mean(model.predict([image[box]])[0] == whole[box])
                results.append(("A quarter: agrees with the whole", agreement))
            for label, box in one_phase_crops(truth):
                alone = model.predict([image[box]])[0]
                results.append(("One phase, cropped: right", np.mean(alone == label)))
                results.append(("The same pixels, uncropped: right", np.mean(whole[box] == label)))
        for name, value in results:
            cells[name,][folder.name].append(100 * value)
    print_rows(["%"], cells, sets)


def large(folder):
    images = read(folder / "a", "images")
    image = np.pad(images[0], [(0, 10_000 - side) for side in images[0].shape], "symmetric")
    rows = []
    for kind, job in JOBS.items():
        model = ours().fit(images, read(folder / "a", kind))
        seconds = timed(model.predict, [image])[1]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts in KiB.
        rows.append([job, f"{seconds:.0f}", f"{peak:.2f}"])
    print_table(["10,000 x 10,000", "CPU time, s", "Peak memory so far, GiB"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", help="by default, all")
    tables = ["accuracy", "robustness", "large"]
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--network", action="store_true", help="score network=True, not the forest")
    arguments = parser.parse_args()
    names = arguments.sets or sorted(path.parent.name for path in arguments.folder.glob("*/test"))
    sets = [arguments.folder / name for name in names]
    peer = (
        {"With the network": lambda: ours(network=True)}
        if arguments.network
        else {"Forest": Forest}
    )
    with threadpool_limits(1):
        if "large" in arguments.tables:
            large(sets[-1])
        if "accuracy" in arguments.tables:
            accuracy(sets, {"PixelClassifier": ours} | peer)
        if "robustness" in arguments.tables:
            robustness(sets)


if __name__ == "__main__":
    main()
