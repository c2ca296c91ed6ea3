import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn import ensemble
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

import silvics
from silvics import RandomForestClassifier, RandomForestRegressor, oob_importances
from silvics.estimators.forests import permuting
from silvics.estimators.inputs import Inputs
from tests import samples
from tests.reference import permuting as reference

RANDOM = np.random.default_rng(0)
X = RANDOM.random((600, 3))
Y = X[:, 0] > 0.5


def problems():
    mixed, labels = samples.mixed()
    numbers = pd.factorize(labels)[0] + np.arange(160) / 100
    sparse = scipy.sparse.random(160, 30, 0.3, "csr", random_state=0)
    gaps = sparse.copy()
    gaps.data[::7] = np.nan
    return {
        "sparse gaps": (RandomForestClassifier(2, criterion="c45"), gaps, labels),
        "classes": (RandomForestClassifier(2, min_samples_leaf=2), mixed, labels),
        "numbers far from 0": (RandomForestRegressor(2), mixed, numbers + 1e7),
        "fractional gaps": (RandomForestClassifier(2, criterion="c45"), mixed, labels),
        "sparse": (RandomForestClassifier(2, max_leaf_nodes=9), sparse, labels),
        "several targets": (RandomForestRegressor(2), mixed, np.c_[numbers, numbers**2]),
        "several labels": (RandomForestClassifier(2), mixed, np.c_[labels, labels[::-1]]),
    }


@pytest.mark.parametrize("name", problems())
def test_the_rise_in_loss_is_that_of_predicting_each_permuted_row(name, monkeypatch):
    monkeypatch.setattr(permuting, "_CELLS_PER_BLOCK", 100)
    forest, X, y = problems()[name]
    table = Inputs(X, y).table_for(forest.set_params(random_state=0).fit(X, y).model_)
    random = np.random.default_rng(0)
    rows, weights = random.permutation(160)[:70], random.random(160)
    for tree in forest.trees_:
        found = permuting.rises_in_loss(tree, table, permuting.Truth.of(table), rows, weights)
        wanted = reference.rises_in_loss(tree, table, rows, weights)
        assert wanted.any()
        np.testing.assert_allclose(found, wanted, atol=1e-6)


@pytest.mark.parametrize(
    "forest",
    [
        RandomForestClassifier(20, random_state=0),
        RandomForestClassifier(20, class_weight="balanced", random_state=0),
        silvics.ExtraTreesClassifier(20, bootstrap=True, max_features=None, random_state=0),
        ensemble.RandomForestClassifier(20, random_state=0),
        make_pipeline(StandardScaler(), RandomForestClassifier(20, random_state=0)),
    ],
    ids=lambda forest: type(forest).__name__,
)
def test_permuting_the_only_signal_makes_half_of_the_rows_wrong(forest):
    np.testing.assert_allclose(oob_importances(forest.fit(X, Y), X, Y), [0.5, 0, 0], atol=0.04)


def test_in_regression_it_is_twice_the_variance_that_a_feature_explains():
    y = X @ [2, 1, 0]
    forest = RandomForestRegressor(20, random_state=0).fit(X, y)
    found = oob_importances(forest, X, y)
    np.testing.assert_allclose(found, 2 * np.array([4, 1, 0]) / 12, atol=0.05)
    np.testing.assert_array_equal(oob_importances(forest, X, y, n_jobs=2), found)


def test_noise_of_many_values_gets_nothing_though_impurity_favours_it():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"kind": random.choice(list("abcd"), 3000), "noise": random.random(3000)})
    y = X["kind"].isin(["a", "c"]) ^ (random.random(3000) < 0.25)
    forest = RandomForestClassifier(20, random_state=0).fit(X, y)
    assert forest.feature_importances_.argmax() == 1
    kind, noise = oob_importances(forest, X, y)
    assert abs(noise) < 0.02 < 0.08 < kind


def test_ranking_by_the_target_leaks_nothing():
    random = np.random.default_rng(0)
    X = random.integers([40, 40, 1000], size=(2000, 3))
    y = random.normal(size=40)[X[:, 0]] + random.logistic(size=2000) > 0
    forest = RandomForestClassifier(30, categorical_features=range(3), random_state=0).fit(X, y)
    signal, *noise = oob_importances(forest, X, y)
    assert np.abs(noise).max() < 0.012 < 0.04 < signal


def test_a_balanced_rare_class_counts_though_every_tree_drew_its_rows():
    y = X[:, 0] > 0.97
    forest = RandomForestClassifier(20, class_weight="balanced", random_state=0).fit(X, y)
    assert oob_importances(forest, X, y)[0] > 0.25


def test_rows_of_no_weight_count_nowhere():
    weights, y = np.arange(600) % 2, np.where(np.arange(600) % 2, Y, ~Y)
    forest = RandomForestClassifier(20, random_state=0).fit(X, y, weights)
    np.testing.assert_allclose(oob_importances(forest, X, y), [0.5, 0, 0], atol=0.05)


@pytest.mark.parametrize(("rows", "labels"), [(X[::-1], Y), (X, ~Y), (X[:300], Y[:300])])
def test_other_rows_than_the_training_rows_are_refused(rows, labels):
    with pytest.raises(ValueError, match="very rows"):
        oob_importances(RandomForestClassifier(2).fit(X, Y), rows, labels)


def test_shuffled_rows_are_refused_for_scikit_learns_forest_too():
    y = np.arange(600) % 2
    with pytest.raises(ValueError, match="very rows"):
        oob_importances(ensemble.RandomForestClassifier(2).fit(X, y), X[::-1], y[::-1])


def test_an_uplift_forest_is_refused_since_it_does_not_predict_y():
    forest = RandomForestRegressor(2, criterion="uplift")
    forest.fit(X, X[:, 1], extra={"treatment": np.arange(600) % 2})
    with pytest.raises(ValueError, match="feature_importances_"):
        oob_importances(forest, X, X[:, 1])


def test_a_forest_that_cannot_be_judged_out_of_bag_is_refused():
    refused = {
        "bootstrap=True": silvics.ExtraTreesClassifier(2).fit(X, Y),
        "save and shrink": silvics.shrink(
            RandomForestClassifier(4).fit(X, Y), X, keep=2, combiner=None
        ),
        "leaks": make_pipeline(TargetEncoder(), RandomForestClassifier(2)).fit(X, Y),
    }
    for reason, forest in refused.items():
        with pytest.raises(ValueError, match=reason):
            oob_importances(forest, X, Y)


NOISY = X[:, 0] + 0.3 * RANDOM.normal(size=600)


@pytest.mark.parametrize("library", [silvics, ensemble])
def test_copied_rows_do_not_make_noise_important(library):
    rows = np.tile(np.arange(300), 2)
    forest = library.RandomForestRegressor(20, random_state=0).fit(X[rows], NOISY[rows])
    signal, *noise = oob_importances(forest, X[rows], NOISY[rows])
    assert max(noise) < signal / 10


def test_an_oversampled_class_is_judged_by_folds():
    is_rare = NOISY > 1.1
    rows = np.repeat(np.arange(600), np.where(is_rare, 12, 1))
    forest = RandomForestClassifier(30, random_state=0).fit(X[rows], is_rare[rows])
    signal, *noise = oob_importances(forest, X[rows], is_rare[rows])
    assert signal > 0.05
    assert max(noise) < signal / 2


def test_scikit_learns_forest_is_refused_if_no_tree_can_judge_its_rare_class():
    is_rare = NOISY > 1.1
    rows = np.repeat(np.arange(600), np.where(is_rare, 12, 1))
    forest = ensemble.RandomForestClassifier(30, random_state=0)
    with pytest.raises(ValueError, match="every tree's sample"):
        oob_importances(forest.fit(X[rows], is_rare[rows]), X[rows], is_rare[rows])
    if hasattr(forest, "_sample_weight"):  # from 1.9 on, rows are drawn by their weights
        with pytest.raises(ValueError, match="every tree's sample"):
            oob_importances(forest.set_params(class_weight="balanced").fit(X, is_rare), X, is_rare)
