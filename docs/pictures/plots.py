"""The pictures of docs/plots.md and docs/command-line.md."""

import contextlib
import io
from pathlib import Path

import skimage.data
from matplotlib import pyplot
from PIL import Image
from sklearn.model_selection import GridSearchCV

from skltexture import (
    BEMDDecomposer,
    ChiSquareNN,
    LETRISTHistogram,
    PCAPatternMap,
    TextureSegmenter,
    VarianceLBPHistogram,
    make_vsbemd_lbp,
    plot,
)
from skltexture.cli import main
from skltexture.datasets import load_textures, make_mosaic


def draw(folder: Path) -> None:
    """Draw one picture per plotting function, and the report of ``evaluate``."""
    gravel, brick = skimage.data.gravel(), skimage.data.brick()[:160, :160]
    textures = load_textures()
    images, labels = textures.images, textures.target_names[textures.target]

    modes = BEMDDecomposer(3).transform([gravel[:128, :128]])[0]
    _save(plot.plot_modes(gravel[:128, :128], modes)[0], folder / "plot_modes.png")
    _save(plot.plot_support_points(gravel[:32, :48]), folder / "plot_support_points.png")

    patterns = PCAPatternMap().fit([brick])
    _save(plot.plot_templates(patterns)[0], folder / "plot_templates.png")
    _save(plot.plot_pattern_map(brick, patterns), folder / "plot_pattern_map.png")

    mosaic, _ = make_mosaic(4, shape=(256, 256))
    segments = TextureSegmenter(4).fit_predict(mosaic)
    _save(plot.plot_segmentation(mosaic, segments), folder / "plot_segmentation.png")

    pipeline = make_vsbemd_lbp().fit(images[::4], labels[::4])
    axes = plot.plot_neighbors(pipeline, images[49], images[::4], labels[::4])
    _save(axes[0], folder / "plot_neighbors.png")

    grid = {"bemd__saddle_radius": [1, 2, 3], "select__modes": [(0,), (1,), (0, 1)]}
    search = GridSearchCV(make_vsbemd_lbp(), grid, cv=2).fit(images[::2], labels[::2])
    _save(plot.plot_search(search, *grid), folder / "plot_search.png")

    ax = None
    for name, descriptor in ("LBP", VarianceLBPHistogram()), ("LETRIST", LETRISTHistogram()):
        features = descriptor.transform(images)
        ax = plot.plot_few_shot(ChiSquareNN(), features, labels, label=name, ax=ax)
    _save(ax, folder / "plot_few_shot.png")

    with contextlib.redirect_stdout(io.StringIO()):
        main(["evaluate", "--plot", str(folder / "evaluate.png")])
    _shrink(folder / "evaluate.png", 1000)


def _save(ax, path: Path) -> None:
    ax.figure.savefig(path, dpi=80, bbox_inches="tight")
    pyplot.close(ax.figure)
    _shrink(path, 1000)


def _shrink(path: Path, side: int) -> None:
    picture = Image.open(path).convert("RGB")
    picture.thumbnail((side, side))
    picture.quantize(256).save(path, optimize=True)
