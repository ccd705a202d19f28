"""Few-shot accuracy of the recommended classifier, on clean images and on flawed ones.

    python -m benchmarks.classifier DATA [--tables clean changes flaws] [--networks CACHE]

DATA holds a folder of class folders for each set; outex_tc10 holds ``train`` and ``test``.
KTH-TIPS2-a is cut to 60 images of each class. --networks adds DINOv2-small, alone and as
``network=True``. It needs the network extra, and keeps their features in the folder CACHE.
"""

from pathlib import Path

import numpy as np

from skltexture import FewShotSplit, KernelRidgeClassifier, NetworkFeatures, TextureClassifier

from .classifier_flaws import FLAWS
from .classifier_tools import (
    Described,
    dinov2,
    draws,
    parser_with_data,
    percent,
    read_folder,
    with_noise,
)
from .timing import print_table

CONFIDENCE_BINS = 15
CHANGES = {
    "turned 90 degrees": lambda images: list(map(np.rot90, images)),
    "half as bright": lambda images: [image // 2 for image in images],
    "with noise of 5 grey levels": with_noise,
}


def measure(answers, y):
    """Return the accuracy, and its mean gap from the confidence over equal bins of confidence."""
    confidence = answers.probabilities.max(axis=1)
    is_right = answers.labels == y
    bins = np.minimum(confidence * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(int)
    return is_right.mean(), abs(np.bincount(bins, confidence - is_right)).sum() / len(y)


def stored(path, compute):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, compute())
    return np.load(path)


def clean_rows(options):
    for name in options.sets:
        data = read_folder(options.data / name, 60)
        images = Described(data.images)
        y = data.target
        if options.networks:
            folder = options.networks / name
            tokens = stored(
                folder / "tokens.npy", lambda data=data: list(map(dinov2(), data.images))
            )
            features = NetworkFeatures().fit(images.surfaces)
            rows = stored(folder / "rows.npy", lambda f=features, i=images: f.transform(i.surfaces))
        for n_train in 1, 3, 10:
            is_dear = n_train * (y.max() + 1) > 60
            scores = []
            for train, test in draws(y, n_train, options.splits // (5 if is_dear else 1)):
                model = images.fit(train, y[train])
                if not scores and n_train == 3:
                    images.check(model, train, y[train], test[::10])
                scores.append([*measure(images.assess(model, test), y[test])])
                if options.networks:
                    peer = KernelRidgeClassifier().fit(tokens[train], y[train])
                    both = images.fit(train, y[train], network=(features, rows))
                    labels = images.assess(both, test, (features, rows)).labels
                    scores[-1] += [peer.score(tokens[test], y[test]), np.mean(labels == y[test])]
            yield name, n_train, len(scores), *percent(scores)


def change_rows(options):
    kth = read_folder(options.data / "kth_tips2a", 60)
    images = Described(kth.images)
    splits = list(draws(kth.target, 3, options.splits))
    models = [images.fit(train, kth.target[train]) for train, _ in splits]
    for name, change in {"as they are": list, **CHANGES}.items():
        tests = images.like(change(kth.images))
        scores = [
            measure(tests.assess(model, test), kth.target[test])
            for model, (_, test) in zip(models, splits, strict=True)
        ]
        yield "KTH-TIPS2-a", "3 per class", name, len(scores), *percent(scores)
    for count in 1, 3:
        splitter = FewShotSplit(count, n_splits=options.splits // 5 // count, random_state=0)
        scores = []
        for train, test in splitter.split(kth.target, kth.target, kth.groups):
            model = images.fit(train, kth.target[train], kth.groups[train])
            scores.append(measure(images.assess(model, test), kth.target[test]))
        training = f"{count} of 4 physical samples"
        yield "KTH-TIPS2-a", training, "other samples", len(scores), *percent(scores)

    upright, turned = (
        read_folder(options.data / "outex_tc10" / part) for part in ("train", "test")
    )
    images = Described(upright.images)
    tests = images.like(turned.images)
    for count, n_splits in (1, options.splits // 2), (3, options.splits // 5), (20, 1):
        scores = [
            measure(tests.assess(images.fit(train, upright.target[train])), turned.target)
            for train, _ in draws(upright.target, count, n_splits)
        ]
        yield "Outex TC10", f"{count} upright per class", "turned", n_splits, *percent(scores)


def flaw_rows(options):
    """Use the estimator itself, on at most 200 test images of each of two splits."""
    fits = []
    for name in "neu", "kth_tips2a":
        data = read_folder(options.data / name, 60)
        for train, test in draws(data.target, 7, 2):
            test = np.random.default_rng(0).permutation(test)[:200]
            model = TextureClassifier().fit([data.images[i] for i in train], data.target[train])
            fits.append((model, [data.images[index] for index in test], data.target[test]))
    for name, flaw in {"Nothing wrong": np.asarray, **FLAWS}.items():
        scores = [model.score(list(map(flaw, images)), y) for model, images, y in fits]
        yield name, *percent(np.reshape(scores, (2, 2)).T)


def main():
    parser = parser_with_data(__doc__)
    parser.add_argument("--tables", nargs="+", default=["clean", "changes", "flaws"])
    parser.add_argument("--networks", metavar="CACHE", type=Path)
    parser.add_argument("--splits", type=int, default=50)
    options = parser.parse_args()
    figures = ["Splits", "Accuracy", "Calibration error"]
    peers = ["DINOv2-small", "network=True"] if options.networks else []
    tables = {
        "clean": (clean_rows, ["Set", "Per class", *figures, *peers]),
        "changes": (change_rows, ["Set", "Training", "Tests", *figures]),
        "flaws": (flaw_rows, ["New images have", "NEU", "KTH-TIPS2-a"]),
    }
    for name in options.tables:
        rows, header = tables[name]
        print_table(header, rows(options))


if __name__ == "__main__":
    main()
