"""Which models the exports in float32 refuse."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from silvics import EnsembleClassifier, TreeClassifier, load, save, to_c, to_sklearn
from silvics.formats.float32 import for_float32, too_fine_for_float32
from silvics.formats.sklearn_import import import_tree

STEPS = np.arange(1200)
NOISE = np.random.default_rng(0).integers(2, size=len(STEPS))


def fit(column, y, model=None):
    X = np.column_stack([np.zeros(len(y)), column])
    return (model or TreeClassifier()).fit(X, y)


@pytest.mark.parametrize(
    ("column", "y", "model"),
    [
        (1.7e9 + STEPS, NOISE, None),
        (1.7e9 + STEPS, STEPS // 420, None),
        (1.7e9 + STEPS, STEPS > 540, EnsembleClassifier(pool="bagging(n_trees=9)", random_state=0)),
        (2e7 + 3 * STEPS // 2, STEPS > 540, EnsembleClassifier(pool="rotation_forest(n_trees=2)")),
        (1.7e12 + 60_000 * STEPS, STEPS // 7 % 2, None),
        (20240101 + STEPS, NOISE, None),
        (48.1 + STEPS / 1e6, STEPS // 50 % 2, None),
        (1.7e9 + STEPS, STEPS // 100 % 2, TreeClassifier(discretiser="equal_width(bins=12)")),
    ],
)
def test_values_that_float32_merges_are_told_from_the_thresholds(column, y, model):
    assert len(np.unique(column.astype(np.float32))) < len(column)
    assert too_fine_for_float32(fit(column, y, model).model_) == "x1"


@pytest.mark.parametrize("column", [1.7e9 + STEPS, -48.1 + STEPS / 1e7, STEPS + 1_700_000_000])
def test_one_threshold_among_merged_values_is_refused_also_after_saving(column, tmp_path):
    stump = fit(column, STEPS > 540)
    save(stump, tmp_path / "stump.silvics")
    assert stump.get_n_leaves() == 2
    for model in stump, load(tmp_path / "stump.silvics"):
        with pytest.raises(ValueError, match="'x1' is split between values"):
            to_c(model)


def test_merged_values_that_no_tree_splits_do_no_harm():
    X = np.column_stack([STEPS > 540, 1.7e9 + np.random.default_rng(0).permutation(STEPS)])
    assert too_fine_for_float32(TreeClassifier().fit(X, STEPS > 540).model_) is None


@pytest.mark.parametrize(
    "column",
    [
        1.7e9 + 3600 * STEPS,
        1.7e9 + 86400 * STEPS,
        9e6 + STEPS,
        1000 + STEPS / 1000,
        np.float32(1e6 + STEPS / 7).astype(float),
        np.random.default_rng(0).normal(size=len(STEPS)),
        np.random.default_rng(0).lognormal(15, 3, size=len(STEPS)).round(),
    ],
)
def test_large_or_close_values_that_float32_tells_apart_are_exported(column):
    model = fit(column, NOISE)
    assert "model_predict" in to_c(model)
    X = np.column_stack([np.zeros(len(column)), column])
    np.testing.assert_array_equal(to_sklearn(model).predict(X), NOISE)


def test_a_scikit_learn_trees_thresholds_are_for_float32_already():
    model = import_tree(fit(4e7 + 4 * STEPS, NOISE, DecisionTreeClassifier()))
    moved = for_float32(model, way_out="")
    np.testing.assert_array_equal(moved.trees[0].threshold, model.trees[0].threshold)
