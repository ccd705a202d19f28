"""Few-shot accuracy and calibration of make_texture_classifier, beside DINOv2-small.

    python -m benchmarks.classifier --kth FOLDER --neu FOLDER --usptex FOLDER --outex FOLDER
        [--dinov2 CACHE]

Each folder holds class folders; Outex's holds ``train`` and ``test``. DINOv2-small needs torch and
transformers, and its features are kept in the folder CACHE.
"""

from pathlib import Path

import numpy as np
from sklearn.base import clone

from skltexture.classification import KernelRidgeClassifier
from skltexture.model_selection import FewShotSplit

from .classifier_tools import (
    RECIPE,
    blocks_of,
    describe_views,
    dinov2,
    fit_tables,
    parser_with_folders,
    read_folder,
    with_noise,
)
from .timing import print_table

HEADER = "Set", "Training", "Splits", "Accuracy", "Standard error", "Calibration error", "DINOv2"
CONFIDENCE_BINS = 15


class Bench:
    """One set's features, computed once for all its splits."""

    def __init__(self, name, images, y, cache):
        self.name, self.images, self.y = name, images, y
        self.features = clone(RECIPE.features)
        self.tables = describe_views(self.features, images)
        self.tokens = None if cache is None else stored_tokens(Path(cache, f"{name}.npy"), images)

    def rows(self, label, splits, *, groups=None, altered=()):
        """Measure some splits, then again with each (label, images) in place of the test images."""
        tables = {label: self.tables[0]}
        tables |= {f"{label}, {name}": self.features.transform(images) for name, images in altered}
        blocks, scores, peer = blocks_of(self.features), {name: [] for name in tables}, []
        for index, (train, test) in enumerate(splits):
            given = None if groups is None else groups[train]
            predict_proba = fit_tables(self.tables[:, train], self.y[train], blocks, given)
            if index == 0 and len(train) <= 100:
                self.check(train, test[:50], given, predict_proba(self.tables[0, test[:50]]))
            for name, table in tables.items():
                scores[name].append(measure(predict_proba(table[test]), self.y[test]))
            if self.tokens is not None and groups is None:
                ridge = KernelRidgeClassifier().fit(self.tokens[train], self.y[train])
                peer.append(ridge.score(self.tokens[test], self.y[test]))
        for name, pairs in scores.items():
            accuracy, miscalibration = 100 * np.transpose(pairs)
            error = f"{accuracy.std(ddof=1) / len(pairs) ** 0.5:.2f}" if len(pairs) > 1 else ""
            figures = f"{accuracy.mean():.2f}", error, f"{miscalibration.mean():.1f}"
            rival = f"{100 * np.mean(peer):.2f}" if peer and name == label else ""
            yield self.name, name, len(pairs), *figures, rival

    def check(self, train, test, groups, probabilities):
        """Make sure that the stored features give what the estimator gives."""
        model = clone(RECIPE).fit([self.images[index] for index in train], self.y[train], groups)
        expected = model.predict_proba([self.images[index] for index in test])
        np.testing.assert_allclose(probabilities, expected, atol=1e-3)

    def splits(self, n_train, n_splits, groups=None):
        return FewShotSplit(n_train, n_splits=n_splits, random_state=0).split(
            self.y, self.y, groups
        )

    def few_shot_rows(self, n_splits, altered=()):
        for n_train in 1, 3, 7:
            is_dear = n_train * len(set(self.y)) > 80
            splits = self.splits(n_train, max(n_splits // 4, 1) if is_dear else n_splits)
            yield from self.rows(
                f"{n_train} per class", splits, altered=altered if n_train == 3 else ()
            )


def measure(probabilities, y):
    """Return the accuracy, and its mean gap from the confidence over equal bins of confidence."""
    confidence, is_right = probabilities.max(axis=1), probabilities.argmax(axis=1) == y
    bins = np.minimum(confidence * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(int)
    return is_right.mean(), abs(np.bincount(bins, confidence - is_right)).sum() / len(y)


def stored_tokens(path, images):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, [dinov2()(image) for image in images])
    return np.load(path)


def kth_rows(folder, n_splits, cache):
    data = read_folder(folder)
    bench = Bench("KTH-TIPS2-a", data.images, data.target, cache)
    altered = [
        ("tests half as bright", [image // 2 for image in data.images]),
        ("tests noisy", with_noise(data.images)),
    ]
    yield from bench.few_shot_rows(n_splits, altered)
    some, few = max(n_splits // 4, 1), max(n_splits // 25, 1)
    yield from bench.rows("40 per class", bench.splits(40, some))
    yield from bench.rows("1 physical sample", bench.splits(1, some, data.groups))
    for label, n_train, groups in (
        ("1 physical sample, groups given", 1, data.groups),
        ("3 physical samples", 3, None),
        ("3 physical samples, groups given", 3, data.groups),
    ):
        yield from bench.rows(label, bench.splits(n_train, few, data.groups), groups=groups)


def outex_rows(folder, n_splits, cache):
    upright, turned = (read_folder(Path(folder, part)) for part in ("train", "test"))
    y = np.concatenate([upright.target, turned.target])
    bench = Bench("Outex_TC10", upright.images + turned.images, y, cache)
    train, test = np.split(np.arange(len(y)), [len(upright.target)])
    yield from bench.rows("its own split", [(train, test)])
    draws = FewShotSplit(1, n_splits=max(n_splits // 4, 1), random_state=0).split(
        train, upright.target
    )
    yield from bench.rows("1 upright per class", [(drawn, test) for drawn, _ in draws])


def rows(arguments):
    n_splits, cache = arguments.splits, arguments.dinov2
    for name, folder in ("NEU", arguments.neu), ("USPTex", arguments.usptex):
        if folder:
            data = read_folder(folder)
            yield from Bench(name, data.images, data.target, cache).few_shot_rows(n_splits)
    if arguments.kth:
        yield from kth_rows(arguments.kth, n_splits, cache)
    if arguments.outex:
        yield from outex_rows(arguments.outex, n_splits, cache)


def main():
    parser = parser_with_folders(__doc__, "kth", "neu", "usptex", "outex")
    parser.add_argument("--dinov2", metavar="CACHE")
    parser.add_argument("--splits", type=int, default=100)
    print_table(HEADER, rows(parser.parse_args()))


if __name__ == "__main__":
    main()
