"""Score the search's winner against plain LBP, from 10 training images per class.

    python -m benchmarks.search_accuracy FOLDER... [--splits N]

Each FOLDER has a subfolder per class, or has ``train`` and ``test`` folders that do.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.pipeline import make_pipeline

from benchmarks.timing import print_table
from skltexture import (
    ChiSquareNN,
    CombinationSearchCV,
    FewShotSplit,
    VarianceLBPHistogram,
    make_vsbemd_lbp,
)
from skltexture.datasets import load_folder
from skltexture.model_selection import combination_effects, recommended_grid

MAX_TESTED = 300


def scores(folder, n_splits):
    """Return the mean of two accuracies and their gap, and of what the image and two modes add."""
    is_divided = (folder / "train").is_dir()
    images, labels = load_folder(folder / "train" if is_divided else folder, return_X_y=True)
    random = np.random.default_rng(1)
    rows = []
    for train, rest in FewShotSplit(10, n_splits=n_splits, random_state=1).split(images, labels):
        new = (
            load_folder(folder / "test", return_X_y=True)
            if is_divided
            else (images[rest], labels[rest])
        )
        tested = random.permutation(len(new[1]))[:MAX_TESTED]
        plain = make_pipeline(VarianceLBPHistogram(normalize="l1"), ChiSquareNN())
        search = CombinationSearchCV(make_vsbemd_lbp(), recommended_grid(), cv=5)
        accuracies = [
            model.fit(images[train], labels[train]).score(new[0][tested], new[1][tested])
            for model in (plain, search)
        ]
        gain = accuracies[1] - accuracies[0]
        rows.append([*accuracies, gain, *combination_effects(search).planes.values()])
    return 100 * np.mean(rows, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--splits", type=int, default=5)
    arguments = parser.parse_args()

    def rows():
        table = []
        for folder in arguments.folders:
            table.append(scores(folder, arguments.splits))
            yield folder.name, *map("{:.1f}".format, table[-1])
        yield "Mean", *map("{:.1f}".format, np.mean(table, axis=0))

    header = "Plain LBP", "Winner", "Gain", "The image adds", "Mode 0 adds", "Mode 1 adds"
    print_table(["Set", *header], rows())


if __name__ == "__main__":
    main()
