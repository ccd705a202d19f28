import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import ParameterGrid

from skltexture import FewShotSplit, combination_grid, make_vsbemd_lbp

LABELS = np.repeat(["oak", "ash", "elm"], [12, 8, 16])


def test_draws_n_images_per_class_and_tests_on_the_rest():
    splitter = FewShotSplit(3, n_splits=30, random_state=0)
    splits = list(splitter.split(LABELS, pd.Series(LABELS, index=range(99, 135))))
    assert len({tuple(train) for train, _ in splits}) == splitter.get_n_splits() == 30
    assert set(np.concatenate([train for train, _ in splits])) == set(range(36))
    for (train, test), (again, _) in zip(splits, splitter.split(LABELS, LABELS), strict=True):
        assert sorted(LABELS[train]) == ["ash"] * 3 + ["elm"] * 3 + ["oak"] * 3
        assert sorted([*train, *test]) == list(range(36))
        assert list(train) == list(again)


@pytest.mark.parametrize("groups", [np.arange(36) // 2, np.arange(36) % 4], ids=["own", "shared"])
def test_draws_whole_groups(groups):
    for train, test in FewShotSplit(2, n_splits=20, random_state=0).split(LABELS, LABELS, groups):
        assert not set(groups[train]) & set(groups[test])
        assert len(train) + len(test) == 36
        for name in set(LABELS):
            assert len(set(groups[train][LABELS[train] == name])) == 2


def test_a_class_that_is_too_small_is_named():
    with pytest.raises(ValueError, match="'ash' has 8 images"):
        next(FewShotSplit(8).split(LABELS, LABELS))


def test_the_grid_holds_every_set_once(gravel):
    pipeline, found = make_vsbemd_lbp(), set()
    for candidate in ParameterGrid(combination_grid()):
        names = pipeline.set_params(**candidate)[:-1].fit([gravel]).get_feature_names_out()
        found.add(frozenset(name.rpartition("_")[0] for name in names))
    assert len(found) == len(ParameterGrid(combination_grid())) == 15
    assert frozenset({"plane1_P8_R1", "plane0_P16_R2"}) in found


def test_the_grid_decomposes_as_far_as_it_selects(gravel):
    grid = ParameterGrid(combination_grid([3, -1], [(8, 1)], lbp__mapping=["riu2"]))
    chains = [make_vsbemd_lbp().set_params(**candidate)[:-1] for candidate in grid]
    assert [chain.fit_transform([gravel]).shape[1] for chain in chains] == [10, 10, 20]
