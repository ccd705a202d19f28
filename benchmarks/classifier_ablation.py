"""What each part of the recommended classifier adds, and what other features would add to it.

    python -m benchmarks.classifier_ablation DATA

Every row uses the same splits, with 3 training images per class, of at most 30 images per class.
Each set is tested as it is, and as from a camera tilted by 60 degrees.
"""

import numpy as np
from scipy import ndimage
from sklearn.pipeline import make_union

from skltexture import (
    BEMDDecomposer,
    BIMFSelector,
    CLBPHistogram,
    ImagePipeline,
    LETRISTHistogram,
    TextureFeatures,
)

from .classifier_tools import VIEWS, Described, draws, parser_with_data, percent, read_folder
from .timing import print_table

PARTS = "contrast", "shape", "correlation", "orientation", "periodicity"
LEFT_OUT_VIEWS = {
    "any views": lambda view: True,
    "zoomed views": lambda view: view.zoom != 1 and view.stretch == 1,
    "stretched views": lambda view: view.stretch != 1,
    "cropped, relit and tinted views": lambda view: view.crop != 1,
    "shaded and noisy views": lambda view: view.shading or (view.noise and view.zoom == 1),
}
ADDED = {
    "CLBP on two BEMD modes": ImagePipeline(
        [("bemd", BEMDDecomposer()), ("select", BIMFSelector()), ("lbp", CLBPHistogram([(8, 1)]))]
    ),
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


def variants():
    """Yield each variant's name, what it adds to the features, and its parameters."""
    yield "The defaults", None, {}
    for part in PARTS:
        yield f"without `{part}`", None, {"block_weights": {part: 0}}
    yield "without `hue` and `color`", None, {"block_weights": {"hue": 0, "color": 0}}
    for name, is_left_out in LEFT_OUT_VIEWS.items():
        yield f"without {name}", None, {"views": [view for view in VIEWS if not is_left_out(view)]}
    yield "without the squeeze", None, {"squeeze": 0}
    for name in ADDED:
        yield f"with {name}", name, {}


def columns(folder, n_splits):
    """Return each variant's accuracy on level and on slanted test images."""
    data = read_folder(folder, 30)
    y = data.target
    rng = np.random.default_rng(0)
    slants = [slanted(image, rng) for image in data.images]
    described = {}
    cells = {}
    for name, added, parameters in variants():
        if added not in described:
            union = added and make_union(TextureFeatures("auto"), ADDED[added]).fit(
                data.images[:15]
            )
            images = Described(data.images, union)
            described[added] = images, images.like(slants)
        hits = []
        for train, test in draws(y, 3, n_splits):
            model = described[added][0].fit(train, y[train], **parameters)
            answers = [tests.assess(model, test) for tests in described[added]]
            hits.append([np.mean(answer.labels == y[test]) for answer in answers])
        cells[name] = percent(hits)
    return cells


def main():
    parser = parser_with_data(__doc__, ["kth_tips2a", "neu", "lung"])
    parser.add_argument("--splits", type=int, default=20)
    options = parser.parse_args()
    sets = [columns(options.data / name, options.splits) for name in options.sets]
    header = ["", *(f"{name}{tests}" for name in options.sets for tests in ("", ", slanted"))]
    print_table(header, ([name, *(cell for one in sets for cell in one[name])] for name in sets[0]))


if __name__ == "__main__":
    main()
