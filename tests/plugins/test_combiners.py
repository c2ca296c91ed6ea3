"""Caruana's selection, hierarchical shrinkage and leaf refinement."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import load_wine, make_friedman1
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Lasso, Ridge

import silvics
from silvics import ComponentError, EnsembleClassifier, EnsembleRegressor, Evidence
from silvics_plugins import leaf_values
from tests.plugins.pools_of import grown


def plain_caruana(predictions, loss, rounds):
    chosen, losses = [], []
    for _ in range(rounds):
        tried = [loss(predictions[[*chosen, at]].mean(axis=0)) for at in range(len(predictions))]
        chosen.append(np.argmin(tried))
        losses.append(min(tried))
    counts = np.bincount(chosen[: np.argmin(losses) + 1], minlength=len(predictions))
    return counts / counts.sum()


@pytest.mark.parametrize(
    ("n_classes", "loss"),
    [(0, "squared_error"), (2, "squared_error"), (4, "squared_error"), (3, "log_loss")],
)
def test_caruanas_weights_are_those_of_trying_every_member_in_every_round(n_classes, loss):
    random = np.random.default_rng(n_classes)
    y, weights = np.arange(60) % (n_classes or 7), random.uniform(1, 5, 60)
    truth = np.eye(n_classes)[y] if n_classes else y[:, None]
    predictions = truth + random.normal(size=(12, *truth.shape)) * random.uniform(1, 4, (12, 1, 1))
    predictions = softmax(predictions, axis=2) if n_classes else predictions

    def loss_of(mean):
        by_cell = -truth * np.log(mean) if loss == "log_loss" else (mean - truth) ** 2
        return weights @ by_cell.sum(axis=1)

    evidence = Evidence.of_predictions(predictions, y, weights)
    got = silvics.select(evidence, combiner=f"caruana(rounds=15, loss={loss})")
    assert got / got.sum() == pytest.approx(plain_caruana(predictions, loss_of, 15))


def test_caruana_weighs_trees_as_it_does_their_stored_predictions():
    trees = grown()
    stored = Evidence.of_predictions([trees.shares(at) for at in range(9)], trees.y, trees.weights)
    weights = [silvics.select(each, combiner="caruana") for each in (trees, stored)]
    assert weights[0] == pytest.approx(weights[1])


@pytest.mark.parametrize("loss", ["squared_error", "log_loss"])
def test_caruana_keeps_a_whole_forest_whose_trees_are_all_perfect_on_the_rows(loss):
    model = EnsembleClassifier(
        pool="extra_trees(n_trees=10)", combiner=f"caruana(loss={loss})", validation="training"
    )
    assert len(model.fit(*load_wine(return_X_y=True)).trees_) == 10


@pytest.mark.parametrize("combiner", ["caruana", "leaf_refinement"])
def test_combiners_that_would_spoil_boosted_trees_refuse_them(combiner):
    model = EnsembleClassifier(pool="gradient_boosting(n_trees=2)", combiner=combiner)
    with pytest.raises((ComponentError, ValueError), match=r"boosted|softmax"):
        model.fit(*load_wine(return_X_y=True))


def test_hierarchical_shrinkage_sums_the_shrunk_steps_along_each_path():
    X, y = load_wine(return_X_y=True)
    model = EnsembleClassifier(pool="bagging(n_trees=1)", random_state=0)
    tree = model.fit(X, y).trees_[0]

    def shrunk(node):
        if (parent := tree.parents[node]) < 0:
            return tree.shares[0]
        step = tree.shares[node] - tree.shares[parent]
        return shrunk(parent) + step / (1 + 20 / tree.cover[parent])

    expected = np.array([shrunk(leaf) for leaf in model.apply(X)[:, 0]])
    model.set_params(combiner="hierarchical_shrinkage(strength=20)")
    assert model.fit(X, y).predict_proba(X) == pytest.approx(expected)


def test_hierarchical_shrinkage_predicts_what_imodels_does():
    imodels = pytest.importorskip("imodels")
    X, y = make_friedman1(100, random_state=0)
    forest = RandomForestRegressor(5, random_state=0).fit(X, y)
    model = EnsembleRegressor(pool=forest, combiner="hierarchical_shrinkage(strength=10)")
    got = model.fit(X, y).predict(X)
    assert got == pytest.approx(imodels.HSTreeRegressor(forest, reg_param=10).predict(X))


@pytest.mark.parametrize("kind", [EnsembleClassifier, EnsembleRegressor])
def test_leaf_refinement_is_a_ridge_regression_of_the_errors_on_the_leaves(kind):
    X, y = load_wine(return_X_y=True)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, len(y))
    model = kind(pool="random_forest(n_trees=4)", random_state=0).set_params(tree__max_depth=2)
    model.fit(X, y, weights)
    is_number = kind is EnsembleRegressor
    before = model.predict(X) if is_number else model.predict_proba(X)
    leaves = np.hstack([np.eye(7)[nodes] for nodes in model.apply(X).T])
    errors = (y if is_number else np.eye(3)[y]) - before
    ridge = Ridge(4 * 0.5, fit_intercept=False).fit(leaves, errors, weights / weights.mean())
    expected = before + ridge.predict(leaves)
    model.set_params(combiner="leaf_refinement(l2=0.5)").fit(X, y, weights)
    if is_number:
        assert model.predict(X) == pytest.approx(expected, abs=1e-4)
    else:
        assert model.predict_proba(X) == pytest.approx(softmax(np.log(98) * expected, 1), abs=1e-4)


def test_with_l1_the_trees_weights_are_a_non_negative_lasso(monkeypatch):
    monkeypatch.setattr(leaf_values, "_N_ALTERNATIONS", 1)
    X, y = make_friedman1(200, random_state=0)
    model = EnsembleRegressor(pool="bagging(n_trees=30)", random_state=0)
    model.set_params(tree__max_depth=3).fit(X, y)
    by_tree = np.array([model.get_tree(at).predict(X) for at in range(30)]).T
    lasso = Lasso(0.1 * y.var() / 2, positive=True, fit_intercept=False, tol=1e-10, max_iter=10**5)
    expected = lasso.fit(by_tree - y.mean(), y - y.mean()).coef_
    model.set_params(combiner="leaf_refinement(l1=0.1)").fit(X, y)
    assert model.selected_.tolist() == np.flatnonzero(expected).tolist() != list(range(30))
    assert model.model_.pool.weights == pytest.approx(expected[expected > 0], abs=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {"tree": silvics.TreeClassifier(class_weight="balanced", max_depth=2)},
        {"tree": silvics.TreeClassifier(max_depth=2), "pool": "balanced_forest(n_trees=10)"},
    ],
)
def test_leaf_refinement_keeps_the_weights_that_the_classes_had(options):
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 2))
    y = X[:, 0] + random.normal(size=2000) > 2.2
    options = {"pool": "random_forest(n_trees=10)", "random_state": 0} | options
    model = EnsembleClassifier(combiner="leaf_refinement", **options).fit(X[:1000], y[:1000])
    assert model.predict(X[1000:])[y[1000:]].mean() > 0.6  # unweighted, the recall is under 0.3


@pytest.mark.parametrize("combiner", ["leaf_refinement", "caruana"])
def test_an_uplift_forest_is_not_turned_into_one_of_the_outcome(combiner):
    X, y = make_friedman1(60, random_state=0)
    model = EnsembleRegressor("uplift", "bagging(n_trees=3)", combiner=combiner)
    with pytest.raises(ComponentError, match="undo the aim"):
        model.fit(X, y, extra={"treatment": np.arange(60) % 2})


@pytest.mark.parametrize("combiner", ["leaf_refinement", "distil", "lca"])
def test_a_combiner_that_may_break_a_monotonic_constraint_is_refused(combiner):
    model = EnsembleClassifier(silvics.TreeClassifier(monotonic_cst=[1]), combiner=combiner)
    with pytest.raises(ValueError, match=f"monotonic_cst need not hold under .*{combiner}"):
        model.fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("forest", [RandomForestRegressor, silvics.RandomForestRegressor])
def test_the_constraint_of_a_fitted_pool_is_kept_too(forest):
    X, y = [[0], [1], [2]], [0.0, 1, 2]
    pool = forest(2, monotonic_cst=[1]).fit(X, y)
    with pytest.raises(ValueError, match="monotonic_cst need not hold"):
        EnsembleRegressor(pool=pool, combiner="leaf_refinement").fit(X, y)
