import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.tree import DecisionTreeClassifier

import silvics
from silvics import shrink
from silvics.estimators.fitted import model_of
from silvics.formats.c_tables import table_bytes

ALL_X, ALL_Y = make_classification(4000, 8, n_informative=6, n_classes=3, random_state=0)
X, y, X_new, y_new = ALL_X[:1000], ALL_Y[:1000], ALL_X[1000:], ALL_Y[1000:]


@pytest.fixture(scope="module")
def forest():
    return RandomForestClassifier(40, random_state=0).fit(X, y)


def n_nodes(model):
    return sum(tree.n_nodes for tree in model_of(model).trees)


@pytest.mark.parametrize("max_nodes", [1, 2, 3, 40, 300])
def test_a_budget_of_nodes_is_kept_and_nearly_filled(forest, max_nodes):
    small = shrink(forest, X, y, max_nodes=max_nodes, random_state=0)
    assert type(small) is RandomForestClassifier
    assert 0.9 * max_nodes - 1 <= n_nodes(small) <= max_nodes


@pytest.mark.parametrize("labels", [y, None])
def test_it_beats_every_forest_retrained_to_that_size(forest, labels):
    small = shrink(forest, X, labels, max_nodes=300, random_state=0)
    for n_trees in (1, 2, 5, 10):
        rival = RandomForestClassifier(n_trees, max_leaf_nodes=150 // n_trees, random_state=0)
        assert small.score(X_new, y_new) > rival.fit(X, y).score(X_new, y_new)
        ours, theirs = (log_loss(y_new, each.predict_proba(X_new)) for each in (small, rival))
        assert ours < theirs


def test_a_link_gives_better_probabilities_in_as_many_nodes(forest):
    plain, linked = (shrink(forest, X, y, max_nodes=200, link=on, random_state=0) for on in (0, 1))
    assert type(linked) is silvics.EnsembleClassifier
    assert (linked.model_.pool.link, n_nodes(linked) <= 200) == ("softmax", True)
    losses = [log_loss(y_new, each.predict_proba(X_new)) for each in (linked, plain)]
    assert losses[0] < 0.9 * losses[1]


def test_an_ensemble_gets_a_link_under_a_budget_and_a_drop_in_forest_keeps_its_mean():
    ensemble = silvics.EnsembleClassifier(pool="random_forest(n_trees=5)").fit(X, y)
    for whole, options, link in [
        (ensemble, {"max_nodes": 30}, "softmax"),
        (ensemble, {"max_nodes": 30, "link": False}, None),
        (ensemble, {"keep": 1}, None),
        (silvics.RandomForestClassifier(5).fit(X, y), {"max_nodes": 30}, None),
    ]:
        small = shrink(whole, X, **options)
        assert (type(small), small.model_.pool.link) == (type(whole), link)


@pytest.mark.parametrize("link", [False, True])
def test_a_budget_is_not_spent_where_fewer_nodes_do_as_well(link):
    rows = np.random.default_rng(0).integers(2, size=(3000, 12)).astype(float)
    labels = (rows[:, 0] * rows[:, 1] + rows[:, 2] * rows[:, 3]) > 0
    whole = RandomForestClassifier(40, random_state=0).fit(rows[:2000], labels[:2000])
    small = shrink(whole, rows[:2000], labels[:2000], max_nodes=2000, link=link, random_state=0)
    assert n_nodes(small) < 700
    assert small.score(rows[2000:], labels[2000:]) == 1


def test_labels_that_encoded_a_column_are_not_learned_from():
    frame = pd.DataFrame(X).add_prefix("x").assign(code=[f"c{row // 2}" for row in range(1000)])
    encoder = make_column_transformer((TargetEncoder(), ["code"]), remainder="passthrough")
    for whole in (
        make_pipeline(encoder, RandomForestClassifier(10, random_state=0)),
        silvics.EnsembleClassifier(pool="random_forest(n_trees=10)", random_state=0),
    ):
        whole.fit(frame, y)
        told, untold = (
            shrink(whole, frame, each, max_nodes=60, random_state=0) for each in (y, None)
        )
        np.testing.assert_array_equal(told.predict_proba(frame), untold.predict_proba(frame))


@pytest.mark.parametrize("max_bytes", [200, 1500])
def test_a_budget_of_bytes_is_that_of_the_c_tables(forest, max_bytes):
    small = shrink(forest, X, y, max_bytes=max_bytes, random_state=0)
    assert 0.8 * max_bytes < table_bytes(model_of(small)) <= max_bytes


def test_both_budgets_and_a_number_of_trees_hold_together(forest):
    small = shrink(forest, X, keep=3, max_nodes=90, max_bytes=5000, random_state=0)
    assert (len(small.estimators_), n_nodes(small) <= 90) == (3, True)


def test_a_regression_forest_fits_a_budget_better_than_one_retrained():
    rows, target = make_friedman1(2000, 6, random_state=0)
    whole = RandomForestRegressor(30, random_state=0).fit(rows[:600], target[:600])
    small = shrink(whole, rows[:600], target[:600], max_bytes=1000, random_state=0)
    assert table_bytes(model_of(small)) <= 1000
    rival = RandomForestRegressor(4, max_leaf_nodes=n_nodes(small) // 8, random_state=0)
    rival.fit(rows[:600], target[:600])
    assert small.score(rows[600:], target[600:]) > rival.score(rows[600:], target[600:])


def test_a_forest_that_fits_comes_back_whole(forest):
    small = shrink(forest, X, max_nodes=n_nodes(forest))
    np.testing.assert_array_equal(small.predict_proba(X_new), forest.predict_proba(X_new))


def test_trees_that_cannot_be_made_smaller_are_kept_whole():
    whole = AdaBoostClassifier(DecisionTreeClassifier(max_depth=1), n_estimators=20).fit(X, y)
    assert len(shrink(whole, X, max_nodes=3 * 7 + 2).estimators_) == 7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_nodes": 0}, "max_nodes must be a whole number"),
        ({"max_bytes": 0.5}, "max_bytes must be a whole number"),
        ({"max_nodes": 99, "max_loss": 0.1}, "either max_loss=0.1 or a budget"),
        ({"max_nodes": 99, "keep": "auto"}, "either keep='auto' or a budget"),
        ({"max_nodes": 99, "combiner": None}, "Nothing fits max_nodes=99"),
        ({"max_nodes": 3, "keep": 5}, "Nothing fits max_nodes=3"),
        ({"max_bytes": 1}, "Nothing fits max_bytes=1"),
    ],
)
def test_a_budget_that_cannot_be_met_says_why(forest, options, message):
    with pytest.raises(ValueError, match=message):
        shrink(forest, X, **options)


def test_a_combiner_that_overspends_is_named(forest):
    @attrs.frozen
    class Spendthrift:
        def fit(self, evidence, kept):
            return evidence.pool.only(kept)

        def n_trees_within(self, evidence, max_nodes):
            return 2

        def fit_within(self, evidence, kept, max_nodes):
            return self.fit(evidence, kept)

    with pytest.raises(silvics.ComponentError, match=r"Spendthrift.*was allowed 50"):
        shrink(forest, X, max_nodes=50, combiner=Spendthrift())
