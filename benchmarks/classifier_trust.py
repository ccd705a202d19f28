"""Whether the recommended classifier finds the right cue, and knows what it does not know.

    python -m benchmarks.classifier_trust DATA [--tables cues unfamiliar imbalance examples]

DATA holds a folder of class folders for each set. KTH-TIPS2-a is cut to 60 images of each class.
"""

import functools

import numpy as np
from sklearn.metrics import roc_auc_score

from skltexture.classification import select_examples

from .classifier_tools import Described, draws, parser_with_data, percent, read_folder
from .timing import print_table


@functools.cache
def described(folder, per_class=60):
    data = read_folder(folder, per_class)
    return Described(data.images), data.target


def cue_rows(options):
    kth = read_folder(options.data / "kth_tips2a")
    neu = read_folder(options.data / "neu", 20)
    rng = np.random.default_rng(0)

    def sample(material, word=""):
        index = list(kth.target_names).index(material)
        is_wanted = (kth.target == index) & [word in str(name) for name in kth.filenames]
        return [kth.images[index] for index in rng.permutation(np.flatnonzero(is_wanted))[:48]]

    pairs = {
        "Wood, and wood turned 90 degrees": (sample("wood"), map(np.rot90, sample("wood"))),
        "Cork, and cork times 0.6": (sample("cork"), (0.6 * image for image in sample("cork"))),
        "Cork at scales 4 and 6": (sample("cork", "scale_4_"), sample("cork", "scale_6_")),
    }
    for name, (first, second) in pairs.items():
        pair = [*first, *second]
        images = Described(pair + neu.images)
        y = np.concatenate([np.arange(len(pair)) >= len(first), 2 + neu.target])
        cells = []
        for labels, n_splits in (y[: len(pair)], 4 * options.splits), (y, 2 * options.splits):
            scores = []
            for train, test in draws(labels, 3, n_splits):
                model = images.fit(train, y[train])
                test = test[y[test] < 2]
                accuracy = np.mean(images.assess(model, test).labels == y[test])
                scores.append([accuracy, (0, 1) in model.cues_])
            cells += percent(scores)
        yield name, *cells


def unfamiliar_rows(options):
    rng = np.random.default_rng(0)
    for name in options.sets:
        images, y = described(options.data / name)
        others = [
            read_folder(options.data / other, 6).images for other in options.sets if other != name
        ]
        others = [images.like(other) for other in others]
        shape = images.images[0].shape
        noise = [rng.integers(256, size=shape) for _ in range(5)]
        noise = images.like(
            noise + [rng.normal(128, spread, shape) for spread in (4, 8, 16, 24, 32)]
        )
        for n_train in 3, 7:
            scores = []
            for index, (train, test) in enumerate(draws(y, n_train, options.splits * 3 // n_train)):
                model = images.fit(train, y[train])
                alarms = images.assess(model, test).is_unfamiliar.mean()
                flagged = np.mean([other.assess(model).is_unfamiliar.mean() for other in others])
                left_out = index % (y.max() + 1)
                train = train[y[train] != left_out]
                familiarity = images.assess(images.fit(train, y[train]), test).familiarity
                area = roc_auc_score(y[test] != left_out, familiarity)
                scores.append([alarms, flagged, noise.assess(model).is_unfamiliar.mean(), area])
            yield name, n_train, *percent(scores)


def imbalance_rows(options):
    rng = np.random.default_rng(0)
    for name in options.sets:
        images, y = described(options.data / name, *([130] if name == "kth_tips2a" else []))
        many = 100 if np.bincount(y).min() >= 130 else 40
        if np.bincount(y).min() <= many:
            continue
        scores = []
        for _ in range(options.splits):
            common, rare = (
                rng.permutation(np.flatnonzero(y == k)) for k in rng.permutation(y.max() + 1)[:2]
            )
            recalls = []
            for count in 2, many:
                train = np.concatenate([common[:count], rare[:2]])
                model = images.fit(train, y[train])
                for test in rare[2:], common[many:]:
                    recalls.append(np.mean(images.assess(model, test).labels == y[test]))
            scores.append(recalls)
        yield name, many, *percent(scores)


def example_rows(options):
    rng = np.random.default_rng(0)
    for name in options.sets:
        images, y = described(options.data / name)
        for per_class in 1, 3:
            count = per_class * (y.max() + 1)
            scores = []
            for _ in range(max(options.splits // 4, 1)):  # Each is a new half with no labels.
                pool, test = np.array_split(rng.permutation(len(y)), 2)
                chosen = pool[select_examples([images.images[index] for index in pool], count)]
                scores.append([])
                for train in rng.choice(pool, count, replace=False), chosen:
                    labels = y[train[0]]
                    if len(set(y[train])) > 1:
                        labels = images.assess(images.fit(train, y[train]), test).labels
                    scores[-1].append(np.mean(labels == y[test]))
            yield name, count, *percent(scores)


TABLES = {
    "cues": (cue_rows, ["Classes", "Accuracy", "Cue found", "Among NEU's", "Cue found"]),
    "unfamiliar": (
        unfamiliar_rows,
        ["Set", "Per class", "False alarms", "Other sets", "Noise", "Left-out class, AUROC"],
    ),
    "imbalance": (
        imbalance_rows,
        ["Set", "Many", "Rare, beside 2", "The other", "Rare, beside many", "The other"],
    ),
    "examples": (example_rows, ["Set", "Labels", "At random", "Selected"]),
}


def main():
    parser = parser_with_data(__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--splits", type=int, default=20)
    options = parser.parse_args()
    for name in options.tables:
        rows, header = TABLES[name]
        print_table(header, rows(options))


if __name__ == "__main__":
    main()
