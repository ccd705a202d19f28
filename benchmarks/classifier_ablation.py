"""What each part of make_texture_classifier adds, and what other features would add to it.

    python -m benchmarks.classifier_ablation --kth FOLDER --neu FOLDER --usptex FOLDER

Every row uses the same splits of at most 60 random images per class. Each cell is the accuracy
with 1 training image per class, with 3, and with 3 on slanted test images.
"""

import numpy as np
from scipy import ndimage
from sklearn.base import clone

from skltexture import (
    BEMDDecomposer,
    BIMFSelector,
    CLBPHistogram,
    FewShotSplit,
    LETRISTHistogram,
    PCAPatternMap,
)
from skltexture._input.images import as_picture
from skltexture.pipeline import ImagePipeline

from .classifier_tools import (
    RECIPE,
    blocks_of,
    describe_views,
    fit_tables,
    parser_with_folders,
    read_folder,
)
from .timing import print_table

PER_CLASS = 60
LEFT_OUT_VIEWS = {
    "any views": lambda view: True,
    "zoomed views": lambda view: view.zoom != 1 and view.stretch == 1,
    "stretched views": lambda view: view.stretch != 1,
    "cropped, relit and tinted views": lambda view: view.crop != 1,
    "the shaded view": lambda view: view.shading,
    "the noisy view": lambda view: view.noise and view.zoom == 1,
}
ADDED = {
    "CLBP on two BEMD modes": ImagePipeline(
        [("bemd", BEMDDecomposer()), ("select", BIMFSelector()), ("lbp", CLBPHistogram([(8, 1)]))]
    ),
    "pattern maps": PCAPatternMap(),
    "CLBP": CLBPHistogram(),
    "LETRIST": LETRISTHistogram(),
}


def slanted(image, rng):
    """Return the middle of an image as from a camera tilted by 60 degrees, in any direction."""
    angle, side = rng.uniform(0, np.pi), 0.65 * len(image)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    matrix = turn @ np.diag([1.2, 0.6]) @ turn.T
    offset = len(image) / 2 - matrix @ [side / 2, side / 2]
    channels = [
        ndimage.affine_transform(channel, matrix, offset, (int(side),) * 2, mode="mirror")
        for channel in np.moveaxis(np.atleast_3d(image), 2, 0).astype(np.float32)
    ]
    return np.dstack(channels).clip(0, 255)


def variants(images):
    """Yield each variant's name, tables, blocks and squeeze. The last table is the slants'."""
    rng, squeeze = np.random.default_rng(0), RECIPE.squeeze
    slants = [slanted(image, rng) for image in images]

    def describe(features):
        return np.array([*describe_views(features, images), features.transform(slants)], "f4")

    features = clone(RECIPE.features)
    tables, blocks = describe(features), blocks_of(features)
    yield "The recipe", tables, blocks, squeeze
    for part in features.parts:
        yield f"without `{part}`", tables[..., blocks != part], blocks[blocks != part], squeeze
    for name, is_left_out in LEFT_OUT_VIEWS.items():
        kept = [True, *(not is_left_out(view) for view in RECIPE.views), True]
        yield f"without {name}", tables[kept], blocks, squeeze
    yield "without the squeeze", tables, blocks, 0

    def extended(extra):
        extra = extra / np.sqrt(extra.var(axis=(0, 1)).sum())
        more_blocks = np.append(blocks, ["added"] * extra.shape[2])
        return np.concatenate([tables, extra], axis=2), more_blocks, squeeze

    brightness = np.log([as_picture(image).planes.mean() for image in images], dtype=np.float32)
    yield "with mean brightness", *extended(np.tile(brightness[:, None], (len(tables), 1, 1)))
    for name, descriptor in ADDED.items():
        yield f"with {name}", *extended(describe(descriptor) ** 0.4)


def accuracies(tables, blocks, squeeze, y, n_train, n_splits):
    """Return the percent right of the test images as they are, and slanted."""
    hits = []
    for train, test in FewShotSplit(n_train, n_splits=n_splits, random_state=0).split(y, y):
        predict_proba = fit_tables(tables[:-1, train], y[train], blocks, squeeze=squeeze)
        hits.append([predict_proba(tables[k, test]).argmax(axis=1) == y[test] for k in (0, -1)])
    return 100 * np.mean(hits, axis=(0, 2))


def column(folder, n_splits):
    data = read_folder(folder)
    order = np.random.default_rng(0).permutation(len(data.target))
    kept = np.concatenate([order[data.target[order] == k][:PER_CLASS] for k in set(data.target)])
    y, cells = data.target[kept], {}
    n_splits = n_splits * 10 // max(len(set(y)), 10)  # Many classes make splits dear, and steady.
    for name, *variant in variants([data.images[index] for index in kept]):
        one, _ = accuracies(*variant, y, 1, max(n_splits, 1))
        three, slant = accuracies(*variant, y, 3, max(n_splits // 4, 1))
        cells[name] = f"{one:.1f} / {three:.1f} / {slant:.1f}"
    return cells


def main():
    parser = parser_with_folders(__doc__, "kth", "neu", "usptex")
    parser.add_argument("--splits", type=int, default=40)
    folders = vars(parser.parse_args())
    n_splits = folders.pop("splits")
    columns = {name: column(folder, n_splits) for name, folder in folders.items() if folder}
    names = next(iter(columns.values()), [])
    print_table(["", *columns], ([name, *(c[name] for c in columns.values())] for name in names))


if __name__ == "__main__":
    main()
