import matplotlib
import numpy as np
import pytest
from sklearn.model_selection import ParameterGrid
from sklearn.utils import Bunch

from skltexture import combination_effects, combination_grid, make_vsbemd_lbp
from skltexture.plot import plot_search

matplotlib.use("agg")


def searched(grid):
    candidates = list(ParameterGrid(grid))
    scores = np.random.default_rng(0).random(len(candidates))
    return Bunch(
        estimator=make_vsbemd_lbp(), cv_results_={"params": candidates, "mean_test_score": scores}
    )


def test_it_draws_what_each_plane_and_ring_adds():
    search = searched(combination_grid([-1, "image", 0]))
    effects = combination_effects(search)
    ax = plot_search(search)
    table = ax.images[0].get_array() / 100
    assert [text.get_text() for text in ax.get_yticklabels()][:3] == ["image", "mode 0", "residue"]
    assert table[2, 1] == pytest.approx(effects.histograms[-1, (16, 2)])
    assert table[0, -1] == pytest.approx(effects.planes["image"])
    assert table[-1, 0] == pytest.approx(effects.neighborhoods[8, 1])
    with pytest.raises(ValueError, match="Pass x and y"):
        plot_search(searched({"bemd__saddle_radius": [1, 2]}))


def test_a_long_axis_keeps_its_best_values():
    search = searched(combination_grid(["image", 0, 1], bemd__saddle_radius=[1, 2]))
    ax = plot_search(search, "bemd__saddle_radius", "lbp__neighborhoods")
    best = search.cv_results_["mean_test_score"].reshape(2, 63).max(axis=0)
    assert sorted(ax.images[0].get_array().max(axis=1)) == sorted(best)[-20:]
    assert ax.get_ylabel() == "lbp__neighborhoods: the best of 63"
    assert ax.get_yticklabels()[0].get_text().count("|") == 2
