"""The pictures of docs/segmenting.md."""

from pathlib import Path

import numpy as np
from matplotlib import pyplot
from PIL import Image

from skltexture import TextureSegmenter, make_pattern_segmenter, segmentation_accuracy
from skltexture.datasets import make_mosaic, make_texture

COLOURS = {"cmap": "tab10", "vmin": -0.5, "vmax": 9.5, "interpolation": "nearest"}


def draw(folder: Path) -> None:
    """Draw the default at work, and the paper's experiment."""
    image, truth = make_mosaic(7, shading=0.2)
    scribbles = np.full(truth.shape, -1)
    for region in range(7):
        y, x = np.argwhere(truth == region).mean(axis=0).astype(int)
        scribbles[y - 3 : y + 4, x - 20 : x + 20] = region % 2
    results = {
        '"auto"': (truth, TextureSegmenter("auto").fit_predict(image)),
        "Zeng et al.": (truth, make_pattern_segmenter(7).fit_predict(image)),
        "Scribbled": (truth % 2, TextureSegmenter().fit_predict(image, scribbles)),
    }
    figure, axes = pyplot.subplots(1, 5, figsize=(11, 2.5), layout="constrained")
    _row(axes, image, truth, results)
    axes[-1].imshow(np.ma.masked_less(scribbles, 0), cmap="gray", interpolation="nearest")
    _save(figure, folder / "segmenting_default.png")

    figure, rows = pyplot.subplots(2, 6, figsize=(12, 4.5), layout="constrained")
    kinds = {"weave": 0, "sand": 0, "maze": 0, "pores": 0}
    for axes, (scale, window) in zip(rows, [(0.7, 60), (2.5, 100)], strict=True):
        textures = [
            make_texture(kind, (256, 256), scale=scale, angle=angle, random_state=0)
            for kind, angle in [*kinds.items(), ("weave", 45)]
        ]
        image, truth = make_mosaic(textures=textures, layout="disc", shading=[0, 0, 0.5, 0, 0])
        truth %= 4
        results = {
            name: (truth, make_pattern_segmenter(4, window, features=name).fit_predict(image))
            for name in ("patterns", "lbp8", "lbp16", "gabor")
        }
        _row(axes, image, truth, results)
    _save(figure, folder / "segmenting_zeng.png")


def _row(axes, image, truth, results):
    axes[0].imshow(image, cmap="gray")
    axes[1].imshow(truth, **COLOURS)
    titles = ["Mosaic", "Truth"]
    for ax, (name, (expected, labels)) in zip(axes[2:], results.items(), strict=True):
        ax.imshow(labels, **COLOURS)
        titles.append(f"{name}: {segmentation_accuracy(expected, labels):.1%}")
    for ax, title in zip(axes, titles, strict=True):
        ax.set_title(title, fontsize="medium")
        ax.set_axis_off()


def _save(figure, path):
    figure.savefig(path, dpi=90)
    pyplot.close(figure)
    with Image.open(path) as saved:
        small = saved.convert("RGB").quantize(
            48, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE
        )
    small.save(path, optimize=True)
