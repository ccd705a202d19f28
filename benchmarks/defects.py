"""Accuracy and false alarms of DefectDetector on real images.

python -m benchmarks.defects accuracy FOLDER ... [--half 1] [--peers] [--network]
python -m benchmarks.defects alarms FOLDER ...
python -m benchmarks.defects changes FOLDER ...

Each folder has MVTec's layout: train/good, test/good, test/<defect> and ground_truth. One with no
train/good is scored by defect_map. --half takes every second test image, from the first or second.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from sklearn.metrics import roc_auc_score

from skltexture import DefectDetector, defect_map

from .timing import print_table

RANDOM = np.random.default_rng(0)
CHANGES = {
    "None": lambda x: x,
    "Exposure x 0.75": lambda x: 0.75 * x,
    "Exposure x 1.2": lambda x: 1.2 * x,
    "Shading of 20% each way": lambda x: (x.T * np.linspace(0.8, 1.2, len(x))).T,
    "Noise of 5 levels": lambda x: x + RANDOM.normal(0, 5, x.shape),
    "Blur of 0.8 pixels": lambda x: ndimage.gaussian_filter(x, 0.8, axes=(0, 1)),
    "Blur of 3 pixels": lambda x: ndimage.gaussian_filter(x, 3, axes=(0, 1)),
    "Blank, with noise": lambda x: RANDOM.normal(x.mean(), 2, x.shape),
    "No light": lambda x: RANDOM.normal(4, 2, x.shape),
}


def load(folder, half=None):
    """Return the training images, the good and the bad test images, and the bad ones' masks."""

    def read(paths):
        return [np.asarray(Image.open(path)) if path.exists() else None for path in paths]

    part = slice(None) if half is None else slice(half, None, 2)
    good = sorted(folder.glob("test/good/*"))
    bad = sorted(set(folder.glob("test/*/*")) - set(good))[part]
    masks = [folder / "ground_truth" / one.parent.name / f"{one.stem}_mask.png" for one in bad]
    return read(sorted(folder.glob("train/good/*"))), read(good[part]), read(bad), read(masks)


def aupro(maps, masks):
    """Return the mean overlap with the defects, up to 30% of the other pixels, in percent."""
    pairs = [(one, mask > 0) for one, mask in zip(maps, masks, strict=True) if mask is not None]
    clean = np.sort(np.concatenate([one[~mask][::3] for one, mask in pairs]))
    overlaps = []
    for scores, mask in pairs:
        labels, _ = ndimage.label(mask, np.ones((3, 3)))
        alarms = 1 - clean.searchsorted(scores[mask]) / len(clean)
        found = np.bincount(labels[mask], (1 - alarms / 0.3).clip(0))[1:]
        overlaps += list(found / np.bincount(labels[mask])[1:])
    return 100 * np.mean(overlaps)


def accuracy_rows(folder, half, methods, n_draws):
    train, good, bad, masks = load(folder, half)
    if not train:
        yield folder.name, "defect_map", "", f"{aupro(map(defect_map, bad), masks):.0f}", ""
        return
    masks = [np.zeros(image.shape[:2]) for image in good] + masks
    is_bad = np.arange(len(masks)) >= len(good)
    for name, method in methods.items():
        results = []
        for seed in range(n_draws if len(train) > 8 else 1):
            chosen = np.random.default_rng(seed).permutation(len(train))[:8]
            maps = method.fit([train[index] for index in chosen]).defect_maps(good + bad)
            scores = np.array([one.max() for one in maps])
            caught = np.mean(scores[is_bad] > getattr(method, "threshold_", np.inf))
            results.append((100 * roc_auc_score(is_bad, scores), aupro(maps, masks), 100 * caught))
        auroc, overlap, caught = (f"{value:.0f}" for value in np.mean(results, axis=0))
        yield folder.name, name, auroc, overlap, caught if hasattr(method, "threshold_") else ""


def alarm_row(folder, n_draws):
    """Draw good images from training and test alike, and count the alarms among the others."""
    train, good, *_ = load(folder)
    images = train + good
    row = [folder.name]
    for count, rate in (4, 0.05), (8, 0.01), (8, 0.05), (8, 0.1), (24, 0.05):
        alarms = []
        for _ in range(n_draws if len(images) > count + 4 else 0):
            drawn = [images[index] for index in RANDOM.permutation(len(images))]
            detector = DefectDetector(false_alarm_rate=rate).fit(drawn[:count])
            alarms.append(np.mean(detector.predict(drawn[count : count + 24]) < 0))
        row.append(f"{100 * np.mean(alarms):.1f}" if alarms else "")
    return row


def change_rows(folders):
    sets = [load(folder)[:2] for folder in folders]
    detectors = [DefectDetector().fit(train[:8]) for train, _ in sets]

    def flagged(detector, images):
        return f"{100 * np.mean(detector.predict(images) < 0):.0f}"

    for name, change in CHANGES.items():
        changed = [[change(image.astype(float)) for image in good] for _, good in sets]
        stored = [[np.uint8(image.round().clip(0, 255)) for image in one] for one in changed]
        yield name, *map(flagged, detectors, stored)
    others = [[x for other in sets if other is not one for x in other[1][:10]] for one in sets]
    if len(sets) > 1:
        yield "Another set's material", *map(flagged, detectors, others)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["accuracy", "alarms", "changes"])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--half", type=int, choices=[0, 1])
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--network", action="store_true")
    arguments = parser.parse_args()
    folders = arguments.folders
    if arguments.job == "alarms":
        header = ["Set", "4 at 5%", "8 at 1%", "8 at 5%", "8 at 10%", "24 at 5%"]
        return print_table(header, (alarm_row(folder, arguments.draws) for folder in folders))
    if arguments.job == "changes":
        return print_table(["Flagged, %", *(one.name for one in folders)], change_rows(folders))

    with tempfile.TemporaryDirectory() as cache:
        methods = {"DefectDetector": DefectDetector()}
        if arguments.network:
            methods["with network"] = DefectDetector(network=True, memory=cache)
        if arguments.peers:
            from .defects_peers import MODELS, NearestPatch

            methods |= {name: NearestPatch(name, remember=True) for name in MODELS}
        rows = (accuracy_rows(one, arguments.half, methods, arguments.draws) for one in folders)
        header = ["Set", "Method", "Image AUROC", "AUPRO", "Caught, %"]
        return print_table(header, (row for part in rows for row in part))


if __name__ == "__main__":
    main()
