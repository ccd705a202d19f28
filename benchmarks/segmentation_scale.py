"""Fit the weights by which the segmenter chooses between regions and phases.

python -m benchmarks.segmentation_scale FOLDER

FOLDER holds micrographs, outex_us, prague, kth_tips2a, neu and usptex. Only the tuning micrographs
and every other mosaic are read. Each case weighs as much as the wrong choice would lose on it.
"""

import argparse
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import skimage.data
from PIL import Image
from sklearn.datasets import load_sample_images
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skltexture import TextureSegmenter, segmentation_accuracy
from skltexture.datasets import make_mosaic, make_texture
from skltexture.segmentation.regions import _model, _odds

from . import segmentation_scenes as scenes
from .segmentation import TUNING_SETS, load_micrographs, load_mosaics
from .timing import print_table

KINDS = "sand", "stripes", "pebbles", "maze", "weave", "grains", "fibres", "clouds"
PHOTOGRAPHS = "astronaut camera cell chelsea coffee coins hubble_deep_field"
PHOTOGRAPHS += " immunohistochemistry retina rocket"


def draw_textures(folder, count, random):
    """Return one image from each of some classes."""
    classes = random.choice(sorted(filter(Path.is_dir, folder.iterdir())), count, replace=False)
    return [np.asarray(Image.open(random.choice(sorted(one.rglob("*.*"))))) for one in classes]


def region_cases(folder, random):
    """Yield a group's name and its (image, truth) pairs, which are segmented together."""
    for name in "outex_us", "prague":
        for index, (image, truth) in enumerate(load_mosaics(folder / name)[::2]):
            yield name, [(image, truth)]
            if index < 8:
                yield name, [scenes.add_flaw(image, truth, scenes.FLAWS[index % 4], index)]
            if image.ndim == 3:
                for part in np.s_[:300, :300], np.s_[-400:, -400:]:
                    yield name, [(image[part], np.unique(truth[part]).searchsorted(truth[part]))]
                yield name, [(np.asarray(Image.fromarray(image).convert("L")), truth)]
    for seed in range(24):
        shape = [128, 200, 256, 384][seed // 6], 256
        count = [2, 2, 3, 4, 5, 7][seed % 6]
        yield "generated", [make_mosaic(count, shape=shape, random_state=seed)]
    for name in "generated", "kth_tips2a", "neu", "usptex":
        for seed in range(24):
            count = 2 + seed % 3
            if name == "generated":
                kinds = random.choice(KINDS, count, replace=False)
                textures = [make_texture(kind, (320, 320), random_state=seed) for kind in kinds]
            else:
                textures = draw_textures(folder / name, count, random)
            y, x = np.indices((256, 256))
            if seed < 12:
                truth = make_mosaic(count, shape=y.shape, random_state=seed)[1]
            elif seed < 17:  # A small patch.
                truth = 1 * (np.hypot(y - 90, x - 150) < random.integers(26, 45))
            elif seed < 20:  # A patchwork.
                truth = (y // random.integers(50, 90) + x // random.integers(50, 90)) % count
            else:  # Images of one texture each, in unequal numbers.
                labels = [*range(count), *[0] * 5 * (seed % 4)]
                tiles = [np.rot90(textures[label], 2 * at) for at, label in enumerate(labels)]
                truths = [np.full(textures[0].shape[:2], label) for label in labels]
                yield name, list(zip(tiles, truths, strict=True))
                continue
            yield name, [(scenes.paint(truth, textures), truth)]


def phase_cases(folder, random):
    """As `region_cases`. Photographs have no truth."""
    sets = {
        name: load_micrographs(folder / "micrographs" / name, ["a", "b", "more"])
        for name in TUNING_SETS
    }
    for make in scenes.membranes, scenes.grains, scenes.pores:
        sets[make.__name__] = [make(seed) for seed in range(8)]
    sets["land"] = [
        scenes.land(draw_textures(folder / "usptex", 3, random), seed) for seed in range(16)
    ]
    for name, pairs in sets.items():
        for index, (image, truth) in enumerate(pairs):
            yield name, [(image, truth)]
            if index < 4:
                yield name, [scenes.add_flaw(image, truth, scenes.FLAWS[index], index)]
            elif index < 6:
                yield name, [(image[:200, :200], truth[:200, :200])]
        if name in TUNING_SETS:
            yield from ((name, pairs[start::3]) for start in range(3))
    photographs = [getattr(skimage.data, name)() for name in PHOTOGRAPHS.split()]
    for image in photographs + load_sample_images().images:
        image = image[:: 1 + len(image) // 700, :: 1 + len(image) // 700]
        top, left = (random.integers(length - 255) for length in image.shape[:2])
        for part in image, image[top : top + 256, left : left + 256], image[::2, ::2]:
            yield "photographs", [(part, None)]


def measure(pairs, random):
    """Return the cues of each try with windows, and the accuracy of regions and of phases."""
    images, truths = zip(*pairs, strict=True)
    count = random.integers(2, 5) if truths[0] is None else max(map(np.max, truths)) + 1
    accuracies = []
    for odds in 0, _odds.LIKELY:  # The second leaves it in doubt, so that it tries even light too.
        segmenter = TextureSegmenter(int(count))
        with mock.patch.object(_model, "region_odds", return_value=odds) as judge:
            segmenter.fit_many(images) if len(images) > 1 else segmenter.fit(images[0])
        if truths[0] is None:
            accuracies.insert(0, 0.85 if odds else 1.0)  # A mild preference for phases.
            continue
        labels = map(segmenter.predict, images) if len(images) > 1 else [segmenter.labels_]
        rows = (np.hstack([one.ravel()[::41] for one in maps])[None] for maps in (truths, labels))
        accuracies.insert(0, segmentation_accuracy(*rows))
    tries = [call.args for call in judge.call_args_list if call.args[1].any()]
    return [_odds.measure_cues(*arguments) for arguments in tries], *accuracies


def measure_cases(folder):
    """Yield each try's group, whether it has regions, its cues, and the two accuracies."""
    random = np.random.default_rng(0)
    for has_regions, cases in (True, region_cases), (False, phase_cases):
        for group, pairs in cases(folder, random):
            tries, *accuracies = measure(pairs, random)
            for cues in tries[-1:]:
                yield group, has_regions, [cues[name] for name in _odds.WEIGHTS], *accuracies


def fit_weights(groups, has_regions, cues, by_regions, by_phases):
    """Return the regression on all cases, and each case's choice when its group is held out."""
    # To lose a mosaic is a step back from windows alone, so it weighs more.
    favor = np.where(np.isin(groups, ["outex_us", "prague"]), 12, 6)
    gain = by_regions - by_phases
    weights = np.where(has_regions, favor * gain.clip(0), 4 * (-gain).clip(0.05))

    def fit(rows):
        model = make_pipeline(StandardScaler(), LogisticRegression(C=3))
        return model.fit(
            cues[rows], has_regions[rows], logisticregression__sample_weight=weights[rows]
        )

    choices = np.empty_like(has_regions)
    for train, test in LeaveOneGroupOut().split(cues, groups=groups):
        choices[test] = fit(train).decision_function(cues[test]) >= _odds.LIKELY
    return fit(slice(None)), choices


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    warnings.simplefilter("ignore", ConvergenceWarning)
    columns = list(map(np.array, zip(*measure_cases(parser.parse_args().folder), strict=True)))
    (scaler, regression), choices = fit_weights(*columns)
    weights = regression.coef_[0] / scaler.scale_
    print("WEIGHTS =", dict(zip(_odds.WEIGHTS, weights.round(2).tolist(), strict=True)))
    print(f"INTERCEPT = {regression.intercept_[0] - weights @ scaler.mean_:.2f}")

    groups, _, _, by_regions, by_phases = columns
    shares = 100 * np.array(
        [choices, by_regions, by_phases, np.where(choices, by_regions, by_phases)]
    )
    print_table(
        ["Held-out group", "Cases", "Regions chosen, %", "Regions right, %", "Phases", "Choice"],
        (
            [group, np.sum(groups == group), *shares[:, groups == group].mean(axis=1).round(1)]
            for group in dict.fromkeys(groups)
        ),
    )


if __name__ == "__main__":
    main()
