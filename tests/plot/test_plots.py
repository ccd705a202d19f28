import sys

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from sklearn.model_selection import GridSearchCV, cross_val_score

from skltexture import (
    ChiSquareNN,
    FewShotSplit,
    PCAPatternMap,
    VarianceLBPHistogram,
    bemd,
    make_vsbemd_lbp,
    plot,
    support_points,
)
from skltexture._operators.display import for_display, label_colors

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def render_and_close():
    yield
    for number in pyplot.get_fignums():
        pyplot.figure(number).draw_without_rendering()
    pyplot.close("all")


def drawn(ax):
    return ax.images[0].get_array()


def test_modes_go_on_new_given_or_divided_axes(gravel):
    for ax in None, pyplot.subplots(2, 2)[1], pyplot.subplots(1, 2)[1][1]:
        axes = plot.plot_modes(gravel, ax=ax)
        assert ax is None or axes[0].figure is np.ravel(ax)[0].figure
        np.testing.assert_array_equal(drawn(axes[0])[..., 0], gravel)
        np.testing.assert_array_equal([drawn(panel) for panel in axes[1:]], bemd(gravel))
    with pytest.raises(ValueError, match="or 4 of them"):
        plot.plot_modes(gravel, ax=pyplot.subplots(3)[1])
    with pytest.raises(ValueError, match="this one image"):
        plot.plot_modes(gravel[:50], bemd(gravel))


def test_dim_flat_and_partly_missing_images_are_shown(gravel):
    dim = for_display(np.dstack([gravel] * 3).astype(np.uint16))
    assert (dim[..., 0].min(), dim[..., 0].max()) == (0, 255)
    holed = np.where(gravel > 60, gravel * 1e-9, np.nan)
    np.testing.assert_array_equal(for_display(holed)[..., 3] > 0, gravel > 60)
    for image in holed, np.ones((9, 9)):
        assert len(plot.plot_modes(image)) == 4


def test_every_support_point_is_drawn_where_it_is(gravel):
    ax = plot.plot_support_points(gravel, saddle_radius=1)
    masks = support_points(gravel, saddle_radius=1)
    for mask, name in zip(masks, ["maxima", "minima"], strict=True):
        points = np.vstack([one.get_offsets() for one in ax.collections if name in one.get_label()])
        assert sorted(points[:, ::-1].tolist()) == np.argwhere(mask).tolist()


def test_templates_and_their_map(gravel):
    patterns = PCAPatternMap(6, templates="data").fit([gravel])
    shown = [drawn(ax) for ax in plot.plot_templates(patterns)]
    np.testing.assert_array_equal(shown, patterns.templates_)
    labels = drawn(plot.plot_pattern_map(gravel, patterns))
    counts = np.sort(np.bincount(labels.ravel()))[::-1]
    np.testing.assert_allclose(counts / labels.size, patterns.transform([gravel])[0])
    with pytest.raises(ValueError, match="fitted"):
        plot.plot_templates(PCAPatternMap())


def test_a_segmentation_is_tinted_and_measured(gravel):
    labels = np.zeros(gravel.shape, int)
    labels[:, 90:], labels[:10] = 2, -1
    ax = plot.plot_segmentation(gravel, labels, alpha=1)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["0: 75.0%", "2: 25.0%"]
    np.testing.assert_array_equal(drawn(ax)[10:, :, :3], label_colors(3)[labels[10:]])
    np.testing.assert_array_equal(drawn(ax)[:10, :, 0], gravel[:10])
    assert len(np.unique(label_colors(255), axis=0)) > 240
    with pytest.raises(ValueError, match="the image's shape"):
        plot.plot_segmentation(gravel, labels.T)


def test_the_nearest_image_to_a_training_image_is_itself(tiles):
    images, labels = tiles
    names = [f"${label}^$" for label in labels]  # No valid formula: it must be drawn as text.
    pipeline = make_vsbemd_lbp().fit(images, names)
    axes = plot.plot_neighbors(pipeline, images[7], images, names, n_neighbors=2)
    assert len(axes) == 3 and axes[1].get_title() == "$grass^$\ndistance 0"
    np.testing.assert_array_equal(drawn(axes[1])[..., 0], images[7])
    with pytest.raises(ValueError, match="the 18 images"):
        plot.plot_neighbors(pipeline, images[7], images[:9])


def test_a_heat_map_holds_the_best_over_other_parameters(tiles):
    images, labels = tiles
    grid = {
        "bemd__saddle_radius": [1, 2],
        "lbp__normalize": ["l1", "variance"],
        "select__modes": [(0,), (1,), (0, 1)],
    }
    search = GridSearchCV(make_vsbemd_lbp(), grid, cv=2).fit(images[:, :20, :20], labels)
    ax = plot.plot_search(search, "select__modes", "bemd__saddle_radius")
    expected = search.cv_results_["mean_test_score"].reshape(2, 2, 3).max(axis=1)
    np.testing.assert_array_equal(drawn(ax), expected)
    assert [text.get_text() for text in ax.get_xticklabels()] == ["(0,)", "(1,)", "(0, 1)"]
    with pytest.raises(ValueError, match="two of bemd__saddle_radius"):
        plot.plot_search(search, "T", "select__modes")


def test_few_shot_curves_share_their_axes(tiles):
    features, labels = VarianceLBPHistogram().transform(tiles[0][:, :16, :16]), tiles[1]
    ax = plot.plot_few_shot(ChiSquareNN(), features, labels, n_train=[1, 3], label="all")
    assert plot.plot_few_shot(ChiSquareNN(), features[:, :9], labels, n_train=[1], ax=ax) is ax
    splits = FewShotSplit(3, n_splits=10, random_state=0)
    expected = cross_val_score(ChiSquareNN(), features, labels, cv=splits).mean()
    assert len(ax.lines) == 2 and ax.lines[0].get_xydata()[1] == pytest.approx([3, expected])


def test_without_matplotlib_the_error_names_the_extra(gravel, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    for function in plot.plot_modes, plot.plot_pattern_map, plot.plot_support_points:
        with pytest.raises(ImportError, match=r"skltexture\[plot\]"):
            function(gravel)
