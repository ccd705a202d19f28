"""Redo the tables and figures of Pan and Tang's paper, and test its side claims.

    python -m benchmarks.pan_tang kth FOLDER OUTPUT      Tables I, II and III, Figure 6
    python -m benchmarks.pan_tang curet FOLDER OUTPUT    Tables I, II, IV and V, Figure 7

The tables are printed, with the paper's figures in brackets. OUTPUT receives each split's score
(scores.csv), the seed and versions (run.json) and the figure. It also keeps the features, so that
a second run only scores them: use a new folder after changing the library.
"""

import argparse
import csv
import functools
import importlib.metadata
import json
import platform
from pathlib import Path

import joblib
import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from sklearn.base import clone

import skltexture as sk
from skltexture.datasets import load_folder

from . import pan_tang_claims
from .descriptor_scoring import some_of_each_class, split_scores
from .pan_tang_published import COMPARED, DATASETS, DEFAULT
from .timing import print_table

PACKAGES = ("skltexture", "numpy", "scipy", "scikit-learn", "numba")
NEIGHBORHOODS = {"8": (8, 1), "16": (16, 2)}
TWO_SCALES = list(NEIGHBORHOODS.values())
ON_IMAGES = {
    "LBP": sk.VarianceLBPHistogram(normalize="l1"),
    "CLBP": sk.CLBPHistogram(),
    "Gabor-LBP": sk.GaborLBPHistogram(),
    "M-LBP": sk.MonogenicLBPHistogram(TWO_SCALES),
    "BIF": sk.BIFHistogram(),
    "Gabor-LBP, u2": sk.GaborLBPHistogram(mapping="u2"),
    "Gabor-LBP, width 0.5": sk.GaborLBPHistogram(width=0.5),
    "Gabor-LBP, width 0.25": sk.GaborLBPHistogram(width=0.25),
    "BIF, from sigma 0.5": sk.BIFHistogram([0.5, 1, 2, 4]),
}
BIF_BASES = 2 ** (np.arange(-1, 7) / 4)
READINGS = {  # Of the histograms on the modes.
    "VSBEMDLBP": ({}, {}),
    "VBEMD-LBP": ({"saddles": None}, {}),
    "VBEMD-LBP, l1": ({"saddles": None}, {"normalize": "l1"}),
    "VBEMD-LBP, l1, bytes": ({"saddles": None}, {"normalize": "l1", "rectify": True, "step": 1}),
    **{f"T={radius}": ({"saddle_radius": radius}, {}) for radius in (1, 3, 4, 5)},
    "Five modes": ({"n_modes": 5}, {}),
}


def features_of(steps, images, n_jobs, fit_on=None):
    """Return the features of some paths, and their names."""
    named = [(f"step{index}", clone(step)) for index, step in enumerate(steps)]
    pipeline = sk.ImagePipeline(named, n_jobs=n_jobs)
    pipeline.fit(*fit_on or [images[:1]])
    return pipeline.transform(images), pipeline.get_feature_names_out()


def multiscale_distances(histograms, max_shift):
    """Average Bhattacharyya distances over a stack of scales, at the shift that suits best."""
    roots, least = np.sqrt(histograms, dtype=np.float32), 1
    for shift in range(max_shift + 1):
        weights = BIF_BASES[: len(roots) - shift] ** -2
        pairs = zip(np.float32(weights / weights.sum()), roots, roots[shift:], strict=False)
        distances = 1 - sum((weight * finer) @ coarser.T for weight, finer, coarser in pairs)
        least = np.minimum(least, np.minimum(distances, distances.T))
    return least


class Experiment:
    """Scores methods on one data set, each at most once, and keeps every split's score."""

    def __init__(self, images, y, dataset, arguments):
        self.images, self.y, self.dataset, self.arguments = images, y, dataset, arguments
        cached = joblib.Memory(arguments.output / "features", verbose=0).cache
        self.features = functools.partial(
            cached(features_of, ignore=["n_jobs"]), images=images, n_jobs=arguments.n_jobs
        )
        self.scores = {}
        self.distances = functools.lru_cache(maxsize=1)(self._distances)

    def _distances(self, method):
        """Return the distances between all images, and the images that must not be tested."""
        name, _, blocks = method.partition(": ")
        if name in ON_IMAGES:
            return sk.chi2_distances(self.features([ON_IMAGES[name]])[0]), []
        if name.startswith("BIF, eight scales"):
            stack = [sk.BIFHistogram([base * 2**k for k in range(4)]) for base in BIF_BASES]
            histograms = [self.features([bif])[0] for bif in stack]
            return multiscale_distances(histograms, 3 if name.endswith("shifted") else 0), []
        if name.startswith("VZ-MR8"):
            seen = some_of_each_class(self.y, self.dataset.texton_images, self.arguments.seed)
            n_textons = 10 if name.endswith("10 textons") else self.dataset.n_textons
            mr8 = sk.MR8TextonHistogram(n_textons, n_images=len(seen))
            fit_on = [self.images[index] for index in seen], self.y[seen]
            return sk.chi2_distances(self.features([mr8], fit_on=fit_on)[0]), seen

        bemd, lbp = sk.BEMDDecomposer(**READINGS[name][0]), READINGS[name][1]
        lists = [TWO_SCALES] * bemd.n_modes + [[]]
        features, names = self.features([bemd, sk.VarianceLBPHistogram(lists, **lbp)])
        wanted = tuple(
            f"plane{int(mode) - 1}_P{n_points}_"
            for n_points, mode in (block.split("/") for block in blocks.split())
        )
        columns = [name.startswith(wanted) for name in names]
        return sk.chi2_distances(features[:, columns]), []

    def accuracy(self, method, n_train):
        """Return the mean accuracy of a method such as "BIF" or "VSBEMDLBP: 8/1 16/2"."""
        if (method, n_train) not in self.scores:
            distances, untested = self.distances(method)
            self.scores[method, n_train] = split_scores(
                distances, self.y, n_train, self.arguments.splits, self.arguments.seed, untested
            )
        return self.scores[method, n_train].mean()

    def row(self, method, sizes, published=()):
        cells = [f"{self.accuracy(method, size):.1f}" for size in sizes]
        for column, figure in enumerate(published):
            cells[column] += f" ({figure:.1f})"
        return [method, *cells]


def print_tables(experiment, dataset):
    size = dataset.n_train
    methods = [f"T={radius}" if radius != 2 else "VSBEMDLBP" for radius in range(1, 6)]
    print_table(
        ["Table I: T", str(size)],
        (
            [radius, experiment.row(f"{method}: {DEFAULT}", [size], [figure])[1]]
            for radius, (method, figure) in enumerate(zip(methods, dataset.windows, strict=True), 1)
        ),
    )
    print_table(
        ["Table II: P/BIMF", str(size)],
        (
            experiment.row(f"VSBEMDLBP: {blocks}", [size], [figure])
            for blocks, figure in dataset.combinations.items()
        ),
    )
    for title, (sizes, rows) in dataset.comparisons.items():
        print_table(
            [title, *map(str, sizes)],
            (
                experiment.row(*each)
                for each in zip(COMPARED, [sizes] * len(rows), rows, strict=True)
            ),
        )
    sizes = [1, 3, 7, size]
    readings = [
        "LBP",
        f"VSBEMDLBP: {DEFAULT}",
        f"VBEMD-LBP: {DEFAULT}",
        f"VBEMD-LBP, l1: {DEFAULT}",
    ]
    readings += [f"VBEMD-LBP, l1{rest}: 8/1 8/2" for rest in ("", ", bytes")]
    print_table(
        ["Other readings", *map(str, sizes)], (experiment.row(each, sizes) for each in readings)
    )
    variants = ["Gabor-LBP, u2", "Gabor-LBP, width 0.5", "Gabor-LBP, width 0.25"]
    variants += [
        "BIF, from sigma 0.5",
        "BIF, eight scales",
        "BIF, eight scales, shifted",
        "VZ-MR8, 10 textons",
    ]
    print_table(
        ["Variants of the rivals", *map(str, sizes)],
        (experiment.row(each, sizes) for each in variants),
    )
    modes = [" ".join(f"8/{mode}" for mode in range(1, last + 1)) for last in range(1, 6)]
    modes += [f"8/{mode}" for mode in range(2, 6)]
    print_table(
        ["Later modes", *map(str, sizes)],
        (experiment.row(f"Five modes: {blocks}", sizes) for blocks in modes),
    )


def draw_figure(experiment, dataset, path):
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for method in dataset.plotted:
        accuracies = [experiment.accuracy(method, size) for size in dataset.curve]
        axes.plot(dataset.curve, accuracies, marker=".", label=method)
    axes.set(xlabel="Training images per class", ylabel="Accuracy (%)")
    axes.legend()
    figure.savefig(path, dpi=100)


def paper_images(folder):
    """List the 200 x 200 images. Leaving out cracker gives KTH-TIPS2-a the paper's 10 classes."""
    data = load_folder(folder)
    images, y = [], []
    for path, label in zip(data.images, data.target_names[data.target], strict=True):
        with Image.open(path) as image:
            if image.size == (200, 200) and label != "cracker":
                images.append(str(path))
                y.append(label)
    return images, np.unique(y, return_inverse=True)[1]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("dataset", choices=DATASETS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--splits", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--n-jobs", type=int)
    arguments = parser.parse_args()
    dataset, (images, y) = DATASETS[arguments.dataset], paper_images(arguments.folder)
    print(f"{len(images)} images of {y.max() + 1} classes, {arguments.splits} splits")

    experiment = Experiment(images, y, dataset, arguments)
    print_tables(experiment, dataset)
    draw_figure(experiment, dataset, arguments.output / dataset.figure)
    pan_tang_claims.report([images[index] for index in some_of_each_class(y, 10, arguments.seed)])

    with (arguments.output / "scores.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["method", "n_train", "split", "accuracy"])
        for key, scores in experiment.scores.items():
            writer.writerows([*key, *each] for each in enumerate(scores))
    versions = {name: importlib.metadata.version(name) for name in PACKAGES}
    run = vars(arguments) | versions | {"python": platform.python_version(), "images": len(images)}
    (arguments.output / "run.json").write_text(json.dumps(run, indent=2, default=str))


if __name__ == "__main__":
    main()
