"""Monotonic constraints, against scikit-learn's trees and against the definition."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from silvics import EnsembleClassifier, EnsembleRegressor, TreeClassifier, TreeRegressor

DIRECTIONS = [1, -1, 0]


def wavy(n_rows=300):
    """A target that mostly follows the constraints, and in places runs against them."""
    random = np.random.default_rng(0)
    X = random.uniform(-2, 2, (n_rows, 3)).astype(np.float32).astype(float)
    target = X[:, 0] - X[:, 1] + 2 * np.sin(3 * X).sum(axis=1) + random.normal(size=n_rows)
    return X, target, random.uniform(1, 2, n_rows)


def response(model, X):
    return model.predict_proba(X)[:, 1] if hasattr(model, "classes_") else model.predict(X)


def assert_monotonic(model, X):
    for feature, direction in enumerate(DIRECTIONS[:2]):
        rows = np.repeat(X[:40], 30, axis=0)
        rows[:, feature] = np.tile(np.linspace(-2, 2, 30), 40)
        steps = direction * np.diff(response(model, rows).reshape(40, 30))
        assert steps.min() > -1e-12
        assert steps.max() > 0


@pytest.mark.parametrize("limits", [{"max_depth": 4}, {"max_leaf_nodes": 12}])
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
def test_the_tree_is_scikit_learns(criterion, limits):
    X, y, weights = wavy()
    kinds = TreeRegressor, DecisionTreeRegressor
    if criterion in ("gini", "entropy"):
        kinds, y = (TreeClassifier, DecisionTreeClassifier), y > 0
    y = y - y.min() + 1 if criterion == "poisson" else y
    settings = {"criterion": criterion, "monotonic_cst": DIRECTIONS, "min_samples_leaf": 5} | limits
    ours, theirs = (kind(**settings).fit(X, y, weights) for kind in kinds)
    np.testing.assert_allclose(response(ours, X), response(theirs, X), atol=1e-9)


@pytest.mark.parametrize("pool", ["random_forest(n_trees=3)", "extra_trees(n_trees=3)"])
@pytest.mark.parametrize("missing", ["branch", "fractional"])
@pytest.mark.parametrize("regression", [False, True])
def test_forests_on_data_with_gaps_are_monotonic(regression, missing, pool):
    X, y, _ = wavy()
    X[np.random.default_rng(1).random(X.shape) < 0.1] = np.nan
    tree, ensemble = (TreeRegressor, EnsembleRegressor)
    if not regression:
        tree, ensemble, y = TreeClassifier, EnsembleClassifier, y > 0
    model = ensemble(tree(monotonic_cst=DIRECTIONS, missing=missing), pool, random_state=0)
    assert_monotonic(model.fit(X, y), X)


def test_a_pruned_tree_with_a_nominal_feature_is_monotonic():
    X, y, _ = wavy()
    X[:, 2] = X[:, 2].round()
    model = TreeClassifier(
        pruning="error_based", monotonic_cst=DIRECTIONS, categorical_features=[2]
    )
    assert_monotonic(model.fit(X, y > 0), X)


def test_the_constraint_is_on_the_last_of_the_sorted_classes_and_may_name_features():
    X, y, _ = wavy()
    X, labels = pd.DataFrame(X, columns=list("abc")), np.where(y > 0, "yes", "no")
    ordered = pd.Series(pd.Categorical(labels, ["yes", "no"], ordered=True))
    named = TreeClassifier(monotonic_cst={"a": 1, "b": -1}, max_depth=3).fit(X, ordered)
    listed = TreeClassifier(monotonic_cst=DIRECTIONS, max_depth=3).fit(X, labels)
    np.testing.assert_allclose(named.predict_proba(X), listed.predict_proba(X))


@pytest.mark.parametrize(
    ("settings", "n_classes", "message"),
    [
        ({"monotonic_cst": [1, 0]}, 2, "has shape 2 but the input data X has 3 features"),
        ({"monotonic_cst": [2, 0, 0]}, 2, "array-like of -1, 0 or 1"),
        ({"monotonic_cst": {"age": 1}}, 2, "'age', which is no feature"),
        ({"monotonic_cst": DIRECTIONS}, 3, "not supported with multiclass"),
        ({"monotonic_cst": DIRECTIONS, "categorical_features": [1]}, 2, "'x1', which is nominal"),
    ],
)
def test_constraints_that_cannot_hold_are_refused(settings, n_classes, message):
    X = wavy(30)[0].round()
    for model in TreeClassifier(**settings), EnsembleClassifier(TreeClassifier(**settings)):
        with pytest.raises(ValueError, match=message):
            model.fit(X, np.arange(30) % n_classes)


def test_a_criterion_with_values_of_its_own_is_refused():
    class Doubled:
        task = "regression"

        def score(self, sums):
            return sums[0, 1] ** 2

        def value(self, sums):
            return 2 * sums[1] / sums[0]

    with pytest.raises(ValueError, match=r"rules out .*Doubled"):
        TreeRegressor(Doubled(), monotonic_cst=DIRECTIONS).fit(*wavy(30))
