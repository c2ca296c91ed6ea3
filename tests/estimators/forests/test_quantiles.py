import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import silvics
from silvics import RandomForestQuantileRegressor, RandomForestRegressor
from silvics.estimators.forests.leaf_targets import INTERPOLATIONS
from tests.reference import quantiles as reference

RANDOM = np.random.default_rng(0)
X, QUERIES = RANDOM.random((150, 2)), RANDOM.random((20, 2))
Y = (10 * X[:, 0] + RANDOM.normal(size=150)).round(1)
LEVELS = [0.9, 0, 0.05, 0.5, 1]
EXCUSED = {
    f"check_sample_weight_equivalence_on_{kind}_data": "a sample of repeated rows is another sample"
    for kind in ("dense", "sparse")
}


def forest_of(n_trees=7, **options):
    return RandomForestQuantileRegressor(n_trees, random_state=0, **options)


@parametrize_with_checks([forest_of(5)], expected_failed_checks=lambda _: EXCUSED)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", INTERPOLATIONS)
@pytest.mark.parametrize("weights", [None, np.arange(150) % 3], ids=["equal", "some of 0"])
def test_quantiles_are_those_of_the_targets_in_a_rows_leaves(method, weights):
    forest = forest_of(min_samples_leaf=4, max_samples_leaf=None).fit(X, Y, weights)
    wanted = reference.quantiles(forest, X, Y, QUERIES, LEVELS, method)
    np.testing.assert_allclose(forest.predict(QUERIES, LEVELS, method), wanted, atol=1e-12)


def test_by_default_it_predicts_the_median_of_one_target_from_each_tree():
    forest = forest_of().fit(X, Y)
    of_trees = [forest.get_tree(at).predict(QUERIES) for at in range(7)]
    np.testing.assert_allclose(forest.predict(QUERIES), np.median(of_trees, axis=0), atol=1e-12)
    means = RandomForestRegressor(7, random_state=0).fit(X, Y).predict(QUERIES)
    np.testing.assert_array_equal(forest.predict(QUERIES, "mean"), means)
    assert forest.set_params(default_quantiles=[0.1, 0.9]).predict(QUERIES).shape == (20, 2)


@pytest.mark.parametrize("most", [1, 3, 0.03])
def test_a_leaf_keeps_a_uniform_sample_of_its_targets(most):
    forest = forest_of(600, max_samples_leaf=most, bootstrap=False)
    forest.fit(np.zeros((100, 1)), np.arange(100.0))
    assert len(forest._leaf_targets.ranks) == 600 * (1 if most == 1 else 3)
    np.testing.assert_allclose(forest.predict([[0]], [0.1, 0.5, 0.9]), [[10, 50, 90]], atol=6)


def test_weighted_leaves_give_each_tree_the_same_weight():
    forest = forest_of(30, min_samples_leaf=8, max_samples_leaf=None, max_features=1).fit(X, Y)
    medians = forest.predict(QUERIES, weighted_leaves=True)
    for ends, median in zip(forest.apply(QUERIES), medians):
        leaves = reference.neighbours(forest, X, Y, ends)
        below, up_to = (
            np.mean([np.mean(leaf < median + gap) for leaf in leaves]) for gap in (-1e-9, 1e-9)
        )
        assert below - 0.005 <= 0.5 <= up_to + 0.005
    assert (medians != forest.predict(QUERIES)).any()


def test_out_of_bag_quantiles_come_from_the_trees_that_did_not_draw_the_row():
    forest = forest_of(20, min_samples_leaf=4, max_samples_leaf=None).fit(X, Y)
    wanted = reference.quantiles(forest, X, Y, X, LEVELS, out_of_bag=True)
    np.testing.assert_allclose(forest.predict(X, LEVELS, oob_score=True), wanted, atol=1e-12)
    with pytest.raises(ValueError, match="very rows"):
        forest.predict(X[::-1], oob_score=True)


def test_intervals_cover_and_widen_with_the_noise():
    random = np.random.default_rng(1)
    X = random.random((6000, 2))
    y = X[:, 1] + X[:, 0] * random.normal(size=6000)
    forest = forest_of(min_samples_leaf=20, n_trees=100).fit(X[:2000], y[:2000])
    (low, high), X, y = forest.predict(X[2000:], [0.05, 0.95]).T, X[2000:], y[2000:]
    assert np.mean((low <= y) & (y <= high)) == pytest.approx(0.9, abs=0.04)
    assert np.corrcoef(high - low, X[:, 0])[0, 1] > 0.85


def test_intervals_cover_as_those_of_quantile_forest_do():
    peer = pytest.importorskip("quantile_forest").RandomForestQuantileRegressor
    random = np.random.default_rng(1)
    X = random.random((2500, 3))
    y = X[:, 1] + X[:, 0] * random.normal(size=2500)

    def coverage(forest):
        low, high = forest.fit(X[:500], y[:500]).predict(X[500:], quantiles=[0.05, 0.95]).T
        return np.mean((low <= y[500:]) & (y[500:] <= high))

    assert coverage(forest_of(50)) == pytest.approx(coverage(peer(50, random_state=0)), abs=0.02)


def test_an_unseen_category_gets_the_targets_of_all_categories():
    X = pd.DataFrame({"town": ["a"] * 30 + ["b"] * 90})
    forest = forest_of(300).fit(X, np.where(X["town"] == "a", 1.0, 5.0))
    predicted = forest.predict(pd.DataFrame({"town": ["a", "new"]}), [0.15, 0.35, 0.9])
    np.testing.assert_array_equal(predicted, [[1, 1, 1], [1, 5, 5]])


def test_identifiers_do_not_narrow_the_intervals():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.random(3000), "id": random.integers(500, size=3000)})
    y = X["x"] + random.normal(size=3000)
    forest = forest_of(60, min_samples_leaf=10, categorical_features=["id"])

    def coverage(X):
        low, high = forest.fit(X[:1000], y[:1000]).predict(X[1000:], [0.05, 0.95]).T
        return np.mean((low <= y[1000:]) & (y[1000:] <= high))

    assert coverage(X.assign(id=0)) - 0.01 < coverage(X)
    with pytest.raises(ValueError, match="ranked"):
        forest.predict(X[:1000], oob_score=True)


def test_a_budget_makes_a_small_model_of_the_quantile_and_not_of_the_mean():
    X = np.arange(2000)[:, None] % 2
    y = X[:, 0] + np.random.default_rng(0).random(2000)
    forest = forest_of(max_samples_leaf=None, default_quantiles=0.9).fit(X, y)
    small = silvics.shrink(forest, X, max_nodes=10)
    np.testing.assert_allclose(small.predict([[0], [1]]), [0.9, 1.9], atol=0.05)


def test_a_warm_start_and_threads_change_nothing():
    whole = forest_of(min_samples_leaf=3).fit(X, Y)
    forest = forest_of(3, min_samples_leaf=3, warm_start=True, n_jobs=2).fit(X, Y)
    forest.set_params(n_estimators=7).fit(X, Y)
    np.testing.assert_array_equal(forest.predict(X, LEVELS), whole.predict(X, LEVELS))


def test_it_comes_back_from_a_file_or_a_pickle_as_it_was(tmp_path):
    forest = forest_of(min_samples_leaf=3, max_samples_leaf=2, default_quantiles=LEVELS).fit(X, Y)
    silvics.save(forest, tmp_path / "forest.silvics")
    for back in (silvics.load(tmp_path / "forest.silvics"), pickle.loads(pickle.dumps(forest))):
        assert (type(back), back.get_params()) == (type(forest), forest.get_params())
        np.testing.assert_array_equal(back.predict(QUERIES), forest.predict(QUERIES))


@pytest.mark.parametrize(("name", "value"), [("spans", 10**6), ("ranks", -1), ("values", np.nan)])
def test_damaged_targets_in_a_file_are_refused(name, value):
    forest = forest_of().fit(X, Y)
    arrays = {key: array.copy() for key, array in forest._arrays_to_save().items()}
    arrays[name][1] = value
    with pytest.raises(ValueError, match="target"):
        forest._restore_arrays(arrays)


@pytest.mark.parametrize(
    "tool",
    [
        silvics.to_c,
        silvics.to_sklearn,
        lambda forest: forest.export_json(),
        lambda forest: silvics.explain(forest, X),
        lambda forest: silvics.shrink(forest, X, keep=2),
        lambda forest: setattr(forest, "estimators_", forest[:2]),
    ],
)
def test_nothing_passes_off_the_mean_as_what_it_predicts(tool):
    with pytest.raises((TypeError, ValueError), match="RandomForestRegressor"):
        tool(forest_of().fit(X, Y))


@pytest.mark.parametrize(
    "options",
    [{"max_samples_leaf": 0}, {"default_quantiles": 50}, {"monotonic_cst": [1, 0]}],
    ids=str,
)
def test_a_wrong_parameter_is_refused_by_name(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        forest_of(**options).fit(X, Y)


@pytest.mark.parametrize(
    "options",
    [{"quantiles": q} for q in (95, [], "median", np.nan, [[0.5]])] + [{"interpolation": "cubic"}],
    ids=str,
)
def test_a_wrong_request_is_refused_by_name(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        forest_of().fit(X, Y).predict(X, **options)


def test_the_commands_fit_it_and_print_quantiles(cli, tmp_path):
    data, model = tmp_path / "rows.csv", tmp_path / "forest.silvics"
    rows = pd.DataFrame(X.round(3), columns=["a", "b"])
    rows.assign(y=Y).to_csv(data, index=False)
    spec = "quantile_forest(n_estimators=7)"
    assert cli("fit", data, "--regression", "--model", spec, "--out", model).status == 0
    wanted = forest_of().fit(rows, Y).predict(rows, [0.5, 0.05, 0.95])
    lines = cli("predict", model, data, "--quantile", 0.05, "--quantile", 0.95).out.splitlines()
    assert lines[0] == "prediction,quantile_0.05,quantile_0.95"
    np.testing.assert_array_equal(np.loadtxt(lines[1:], delimiter=","), wanted)
    cli("fit", data, "--regression", "--out", model)
    assert "quantile_forest" in cli("predict", model, data, "--quantile", 0.5).err
