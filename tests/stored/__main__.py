"""Add the stored models that a format's set lacks: ``python -m tests.stored FORMAT``.

Run it with the code that writes that format, and with the network extra. A model that is in the
set already is left as it is.
"""

import sys
from pathlib import Path

import joblib
import numpy as np
from scipy import ndimage
from skimage.data import gravel
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union

import skltexture as s
from skltexture.datasets import add_flaw, make_mosaic, make_texture

from .answers import answers

KINDS = ["sand", "weave", "pebbles"]
NETWORK = s.NetworkFeatures("resnet18.a1_in1k", scale=1)


def textures(seeds):
    return np.array([make_texture(k, (64, 64), random_state=n) for n in seeds for k in KINDS])


def tinted(image):
    return np.stack([image, image // 2 + 40, 255 - image], axis=-1)


def mosaic(seed):
    return make_mosaic(3, textures=KINDS, shape=(128, 128), random_state=seed)


def stacked(image):
    return np.stack([image, image.T // 2, image[::-1]])


def with_bar(image):
    """Add a data bar with some text."""
    bar = np.zeros((12, image.shape[1]), image.dtype)
    bar[4:8, 10:30:3] = 255
    return np.vstack([image, bar])


def striped(image):
    return (image // 4 + 120 * (np.indices(image.shape)[0] % 12 < 4)).astype(np.uint8)


def weaves(seeds):
    return [make_texture("weave", (64, 64), random_state=seed) for seed in seeds]


def crosses(regions):
    """Scribble a cross in the middle of each region."""
    scribbles = np.full(regions.shape, -1)
    for label in np.unique(regions):
        depth = ndimage.distance_transform_edt(np.pad(regions == label, 1))[1:-1, 1:-1]
        y, x = np.unravel_index(depth.argmax(), depth.shape)
        scribbles[y - 1 : y + 2, x - 25 : x + 25] = label
        scribbles[y - 25 : y + 25, x - 1 : x + 2] = label
    return scribbles


def cue_tiles(cue, top):
    """Return eight tiles each of two textures that differ only in a cue."""
    photo = gravel()
    brushed = ndimage.gaussian_filter(photo, (0, 4))
    pairs = {
        "direction": (brushed, brushed.T),
        "brightness": (photo, np.uint8(0.6 * photo[::-1])),
        "scale": (photo, ndimage.zoom(photo[::-1], 1.3)),
    }
    return [one[top : top + 64, x : x + 64] for one in pairs[cue] for x in range(0, 512, 64)]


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
    phases = striped(image)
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
    yield from classifiers(images, labels)
    yield from pixel_models(image, truth, scribbles, phases)
    yield from detectors(good)


def classifiers(images, labels):
    views = [s.AlteredView(0.7), s.AlteredView(1.4)]
    small = s.TextureFeatures(2, parts=["contrast", "shape", "correlation", "spectrum", "bands"])
    for cue in "direction", "brightness", "scale":
        model = s.TextureClassifier(small, views=views)
        model.fit(cue_tiles(cue, 100), [0] * 8 + [1] * 8)
        assert model.cues_ == {(0, 1): cue}
        yield f"classifier_{cue}", model, cue
    yield "classifier_offsets", s.TextureClassifier(views=[]).fit(images, labels), "offsets"
    stacks = list(map(stacked, images))
    yield "classifier_bands", s.TextureClassifier(small, views=[]).fit(stacks, labels), "stacks"
    joined = s.TextureClassifier(views=[], network=NETWORK)
    yield "network_classifier", joined.fit(tinted(images), labels), "colors_and_greys"


def pixel_models(image, truth, scribbles, phases):
    large, regions = make_mosaic(4, shape=(384, 384), random_state=1)
    wide = s.PixelClassifier().fit([large], [crosses(regions)])
    assert wide.model_["kind"] == "regions"
    yield "pixels_regions", wide, "images"
    own = s.PixelClassifier(estimator=LogisticRegression(max_iter=500))
    yield "pixels_estimator", own.fit([image], [scribbles]), "images"
    yield "pixels_color", s.PixelClassifier().fit([tinted(image)], [scribbles]), "colors"
    yield "pixels_bands", s.PixelClassifier().fit([stacked(image)], [scribbles]), "stacks"
    yield "pixels_framed", s.PixelClassifier().fit([image], [scribbles]), "shaded"
    counted = s.PixelClassifier(s.LBPVHistogram())
    yield "pixels_features", counted.fit([image], [scribbles]), "images"
    yield "network_pixels", s.PixelClassifier(network=NETWORK).fit([image], [scribbles]), "images"

    colored = s.TextureSegmenter(2, window=7).fit(tinted(phases))
    yield "segmenter_color_phases", colored, "color_phases"
    yield "segmenter_bands", s.TextureSegmenter(3, window=24).fit(stacked(image)), "stack"
    yield "segmenter_white", s.TextureSegmenter(3, data_range=255).fit(image), "mosaic"
    yield "segmenter_dimmed", s.TextureSegmenter(2, window=3).fit_many([phases, image]), "dimmed"


def detectors(good):
    good = good[:4]
    yield "detector_features", s.DefectDetector(s.LBPVHistogram()).fit(good), "flawed"
    yield "detector_fixtures", s.DefectDetector().fit(list(map(with_bar, good))), "barred"
    yield "detector_color", s.DefectDetector().fit(list(map(tinted, good))), "colors"
    yield "detector_bands", s.DefectDetector().fit(list(map(stacked, good))), "stacks"
    yield "network_detector", s.DefectDetector(network=NETWORK).fit(good), "flawed"


def make_inputs():
    images = textures([2])
    clean = weaves([20, 21])
    flawed = np.array([clean[0], add_flaw(clean[1], "spot", random_state=0)[0]])
    light = np.linspace(0.6, 1, 128)
    return {
        "images": images,
        "colors": tinted(images),
        "colors_and_greys": np.concatenate([tinted(images), np.stack([images] * 3, axis=-1)]),
        "stacks": np.array(list(map(stacked, images))),
        "offsets": np.concatenate([images + np.uint16(1000), images * np.uint16(4)]),
        "table": s.LBPVHistogram().fit_transform(textures([2, 3])),
        "mosaic": mosaic(1)[0],
        "color_mosaic": tinted(mosaic(1)[0]),
        "color_phases": tinted(striped(mosaic(1)[0])),
        "stack": stacked(mosaic(1)[0]),
        "dimmed": with_bar(np.uint8(0.7 * mosaic(1)[0])),
        "shaded": with_bar(np.uint8(light * mosaic(1)[0]))[None],
        "flawed": flawed,
        "barred": np.array(list(map(with_bar, flawed))),
        **{cue: cue_tiles(cue, 200)[::4] for cue in ("direction", "brightness", "scale")},
    }


def arrays_in(file):
    return dict(np.load(file)) if file.exists() else {}


def main(folder):
    folder.mkdir(exist_ok=True)
    inputs = make_inputs() | arrays_in(folder / "inputs.npz")
    expected = arrays_in(folder / "answers.npz")
    for name, model, kind in fitted_models():
        if not (folder / f"{name}.joblib").exists():
            joblib.dump(model, folder / f"{name}.joblib", compress=9)
            for method, answer in answers(model, inputs[kind]).items():
                expected[f"{name} {kind} {method}"] = answer
    np.savez_compressed(folder / "inputs.npz", **inputs)
    np.savez_compressed(folder / "answers.npz", **expected)


main(Path(__file__).parent / f"format{sys.argv[1]}")
