"""Add a set of stored models, fitted by today's code: ``python -m tests.stored FORMAT``.

Run it once for each new format. A set that has been released is never made again.
"""

import sys
from pathlib import Path

import joblib
import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union

import skltexture as s
from skltexture.datasets import make_mosaic, make_texture

from .answers import answers

KINDS = ["sand", "weave", "pebbles"]


def textures(seeds):
    return np.array([make_texture(k, (64, 64), random_state=n) for n in seeds for k in KINDS])


def tinted(image):
    return np.stack([image, image // 2 + 40, 255 - image], axis=-1)


def mosaic(seed):
    return make_mosaic(3, textures=KINDS, shape=(128, 128), random_state=seed)


def fitted_models():
    """Yield each model's name, the fitted model, and the name of the inputs to ask it about."""
    images = textures([0, 1])
    labels = np.array(KINDS * 2)
    descriptors = [
        *(s.BIFHistogram(), s.CLBPHistogram(), s.DominantLBPHistogram(), s.GaborLBPHistogram()),
        *(s.HaralickFeatures(), s.LBPFourierHistogram(), s.LBPVHistogram(), s.LETRISTHistogram()),
        *(s.MonogenicLBPHistogram(), s.MR8TextonHistogram(3), s.MRELBPHistogram()),
        *(s.PCAPatternMap(templates="data"), s.TextureFeatures(), s.VarianceLBPHistogram()),
    ]
    steps = [s.AlteredView(0.5), s.BEMDDecomposer(1), s.ImagePreprocessor(4, scale=0.5)]
    for step in descriptors + steps:
        yield type(step).__name__, step.fit(images, labels), "images"
    yield "dominant_24", s.DominantLBPHistogram([(24, 3)]).fit(images), "images"

    union = make_union(s.VarianceLBPHistogram([(8, 1)]), s.PCAPatternMap())
    batched = s.Batched(make_pipeline(s.BEMDDecomposer(), s.BIMFSelector([0, -1]), union))
    yield "Batched", batched.fit(images), "images"
    paper = s.make_vsbemd_lbp().fit(images, labels)
    yield "vsbemd_lbp", paper, "images"
    search = GridSearchCV(s.make_vsbemd_lbp(), {"lbp__normalize": ["l1", "variance"]}, cv=2)
    yield "GridSearchCV", search.fit(images, labels), "images"
    yield "FewShotSplit", s.FewShotSplit(1, n_splits=3, random_state=0), "table"
    yield "unfitted_cached", s.LETRISTHistogram(memory=s.ImageCache("cache", 10**7)), "images"

    table = s.LBPVHistogram().fit_transform(images)
    for model in s.ChiSquareNN(3), s.KernelRidgeClassifier(), s.BlockScaler(squeeze=0.5):
        yield type(model).__name__, model.fit(table, labels), "table"
    for name, inputs in ("images", images), ("colors", tinted(images)):
        classifier = s.make_texture_classifier().set_params(ridge__max_landmarks=6)
        yield f"classifier_{name}", classifier.fit(inputs, labels), name
    custom = s.TextureClassifier(s.LBPVHistogram(), views=[s.AlteredView(0.5)])
    yield "classifier_custom", custom.fit(images, labels), "images"

    image, truth = mosaic(0)
    scribbles = np.full(truth.shape, -1)
    scribbles[::16, ::16] = truth[::16, ::16] // 2 * 10
    yield "segmenter", s.TextureSegmenter(3).fit(image), "mosaic"
    yield "segmenter_color", s.TextureSegmenter(3).fit(tinted(image)), "color_mosaic"
    yield "segmenter_many", s.TextureSegmenter(3).fit_many([image, images[0]]), "mosaic"
    yield "segmenter_scribbles", s.TextureSegmenter().fit(image, scribbles), "mosaic"
    features = [s.CLBPHistogram([(8, 1)]), "patterns"]
    yield "segmenter_clbp", s.TextureSegmenter(3, features=features).fit(image), "mosaic"
    yield "zeng", s.make_pattern_segmenter(3, 24).fit(image), "mosaic"
    both = s.make_pattern_segmenter(2, 24, features=["patterns", "lbp8"])
    yield "zeng_scribbles", both.fit(image, scribbles), "mosaic"

    # From here on, the estimators came with format 1.
    yield "PixelClassifier", s.PixelClassifier().fit([image], [scribbles]), "images"
    yield "pixels_masks", s.PixelClassifier(unlabeled=-1).fit([image], [truth]), "images"
    rows = np.indices(image.shape)[0]
    phases = (image // 4 + 120 * (rows % 12 < 4)).astype(np.uint8)
    yield "segmenter_phases", s.TextureSegmenter(2, window=1).fit(phases), "mosaic"
    good = [make_texture("weave", (64, 64), random_state=seed) for seed in range(3, 11)]
    yield "DefectDetector", s.DefectDetector().fit(good), "images"
    local = s.LocalFeatures([s.LBPVHistogram(), s.HaralickFeatures(distances=[1])], window=32)
    for step in local, s.MultiscalePatternHistogram(), s.PixelFeatures(), s.DefectFeatures():
        yield type(step).__name__, step.fit(images), "images"
    yield "SurfaceMasker", s.SurfaceMasker().fit(images), "images"
    cropped = s.Preprocessed(s.make_vsbemd_lbp(), crop=4, scale=0.75)
    yield "Preprocessed", cropped.fit(images, labels), "images"
    search = s.CombinationSearchCV(s.make_vsbemd_lbp(), s.combination_grid(["image", 0]), cv=2)
    yield "CombinationSearchCV", search.fit(images, labels), "images"


def main(folder):
    folder.mkdir()
    images = textures([2])
    inputs = {
        "images": images,
        "colors": tinted(images),
        "table": s.LBPVHistogram().fit_transform(textures([2, 3])),
        "mosaic": mosaic(1)[0],
        "color_mosaic": tinted(mosaic(1)[0]),
    }
    expected = {}
    for name, model, kind in fitted_models():
        joblib.dump(model, folder / f"{name}.joblib", compress=9)
        for method, answer in answers(model, inputs[kind]).items():
            expected[f"{name} {kind} {method}"] = answer
    np.savez_compressed(folder / "inputs.npz", **inputs)
    np.savez_compressed(folder / "answers.npz", **expected)


main(Path(__file__).parent / f"format{sys.argv[1]}")
