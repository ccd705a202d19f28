"""What each part of make_texture_classifier adds, and what other features would add to it.

    python -m benchmarks.classifier_ablation --kth FOLDER --neu FOLDER --usptex FOLDER

Every row uses the same splits of at most 60 random images per class. Each cell is the accuracy
with 1 and with 3 training images per class.
"""

import numpy as np
from sklearn.base import clone

from skltexture import (
    BEMDDecomposer,
    BIMFSelector,
    CLBPHistogram,
    FewShotSplit,
    LETRISTHistogram,
    PCAPatternMap,
)
from skltexture._images import as_picture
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


def variants(images):
    """Yield each variant's name, feature tables, blocks and any other squeeze."""
    features = clone(RECIPE.features)
    tables, blocks = describe_views(features, images), blocks_of(features)
    yield "The recipe", tables, blocks
    for part in features.parts:
        yield f"without `{part}`", tables[..., blocks != part], blocks[blocks != part]
    for name, is_left_out in LEFT_OUT_VIEWS.items():
        yield f"without {name}", tables[[True, *(not is_left_out(v) for v in RECIPE.views)]], blocks

    yield "without the squeeze", tables, blocks, 0

    def extended(extra):
        extra = extra / np.sqrt(extra.var(axis=(0, 1)).sum())
        return np.concatenate([tables, extra], axis=2), np.append(blocks, ["x"] * extra.shape[2])

    brightness = np.log([as_picture(image).planes.mean() for image in images], dtype=np.float32)
    yield "with mean brightness", *extended(np.tile(brightness[:, None], (len(tables), 1, 1)))
    for name, descriptor in ADDED.items():
        yield f"with {name}", *extended(describe_views(descriptor, images) ** 0.4)


def column(folder, n_splits):
    data = read_folder(folder)
    order = np.random.default_rng(0).permutation(len(data.target))
    kept = np.concatenate([order[data.target[order] == k][:PER_CLASS] for k in set(data.target)])
    y, cells = data.target[kept], {}
    for name, tables, blocks, *squeeze in variants([data.images[index] for index in kept]):
        scores = []
        for n_train, count in (1, n_splits), (3, n_splits // 4):
            # Many classes make each split dearer, and steadier too.
            count = max(count * 10 // max(len(set(y)), 10), 1)
            hits = [
                fit_tables(tables[:, train], y[train], blocks, None, *squeeze)(
                    tables[0, test]
                ).argmax(1)
                == y[test]
                for train, test in FewShotSplit(n_train, n_splits=count, random_state=0).split(y, y)
            ]
            scores.append(f"{100 * np.mean(hits):.1f}")
        cells[name] = " / ".join(scores)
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
