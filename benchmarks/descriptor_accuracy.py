"""Each descriptor's accuracy with one nearest neighbour, on images and on their first two modes.

    python -m benchmarks.descriptor_accuracy FOLDER [--per-class 100]

A folder that holds ``train`` and ``test``, as Outex does, is scored on that split. Any other is a
folder of classes, and is scored over random splits. There, the descriptors that learn are fitted
on 13 images per class, which are never tested.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.base import clone
from sklearn.metrics import pairwise_distances

import skltexture as sk
from skltexture.datasets import load_folder

from .descriptor_scoring import some_of_each_class, split_scores
from .timing import print_table

DESCRIPTORS = {
    "LBP, u2": sk.VarianceLBPHistogram(normalize="l1"),
    "LBP, riu2": sk.VarianceLBPHistogram(normalize="l1", mapping="riu2"),
    "CLBP": sk.CLBPHistogram(),
    "LBP-HF": sk.LBPFourierHistogram(),
    "Dominant LBP": sk.DominantLBPHistogram(),
    "LBPV": sk.LBPVHistogram(),
    "Gabor-LBP": sk.GaborLBPHistogram(),
    "Monogenic-LBP": sk.MonogenicLBPHistogram(),
    "VZ-MR8": sk.MR8TextonHistogram(),
    "BIF": sk.BIFHistogram(),
    "MRELBP": sk.MRELBPHistogram(),
    "LETRIST": sk.LETRISTHistogram(),
    "Pattern map, sorted": sk.PCAPatternMap(),
    "Pattern map, unsorted": sk.PCAPatternMap(sort=False),
    "Haralick": sk.HaralickFeatures(),
}


def distances_of(descriptor, images, y, seen):
    """Return chi-square distances, or squared Euclidean ones between standardised statistics."""
    fitted = clone(descriptor).fit([images[index] for index in seen], y[seen])
    features = fitted.transform(images)
    if isinstance(descriptor, sk.HaralickFeatures):
        return pairwise_distances(features / features[seen].std(axis=0), metric="sqeuclidean")
    return sk.chi2_distances(features)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--per-class", type=int, help="use only so many random images of a class")
    parser.add_argument("--n-train", type=int, default=7)
    parser.add_argument("--splits", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    if (arguments.folder / "train").is_dir():
        train, test = (load_folder(arguments.folder / part) for part in ("train", "test"))
        images = [*train.images, *test.images]
        y = np.concatenate([part.target_names[part.target] for part in (train, test)])
        seen = np.arange(len(train.images))

        def score(distances):
            return 100 * np.mean(y[distances[seen, len(seen) :].argmin(axis=0)] == y[len(seen) :])
    else:
        images, y = load_folder(arguments.folder, return_X_y=True)
        chosen = some_of_each_class(y, arguments.per_class, arguments.seed)
        images, y = images[chosen], y[chosen]
        seen = some_of_each_class(y, 13, arguments.seed)

        def score(distances):
            protocol = arguments.n_train, arguments.splits, arguments.seed
            return split_scores(distances, y, *protocol, untested=seen).mean()

    modes = [sk.bemd(image)[:2] for image in images]

    def row(name, descriptor):
        plain, on_modes = (distances_of(descriptor, planes, y, seen) for planes in (images, modes))
        # Both distances are sums over the features, so adding them joins the features.
        return [name, *(f"{score(each):.1f}" for each in (plain, on_modes, plain + on_modes))]

    print_table(
        ["Descriptor", "Image", "Modes", "Both"], map(row, DESCRIPTORS, DESCRIPTORS.values())
    )


if __name__ == "__main__":
    main()
