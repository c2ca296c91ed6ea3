"""Growing trees afresh for `distil`: the bins, the grower, and what takes a tree's place."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from sklearn.datasets import load_digits, make_classification

import silvics
from silvics.tree.validity import check_tree
from silvics_plugins.distil import Distil, bins, synthetic
from silvics_plugins.distil.regrow import Sample, regrow
from tests.plugins.test_distil import evidence_for
from tests.reference import regrowing


@pytest.fixture(autouse=True)
def few_synthetic_rows(monkeypatch):
    monkeypatch.setattr(synthetic, "MAX_ROWS", 20_000)


def mixed(random, n_rows, n_levels=4):
    return pd.DataFrame(
        {
            "plain": random.normal(size=n_rows),
            "holed": np.where(random.random(n_rows) < 0.3, np.nan, random.normal(size=n_rows)),
            "extreme": random.choice([-np.inf, 0, 1, np.inf], n_rows),
            "kind": random.integers(n_levels, size=n_rows).astype(str),
        }
    )


@pytest.mark.parametrize("n_rows", [20, 2000])
def test_a_numbers_bin_counts_the_cuts_below_it_and_the_cuts_are_the_pools(n_rows):
    random = np.random.default_rng(0)
    evidence = evidence_for(mixed(random, n_rows), random.integers(2, size=n_rows))
    made = bins.bins_of(evidence, [evidence.table, evidence.table.take(slice(7))])
    values = np.vstack([evidence.table.values, evidence.table.values[:7]])
    for column, feature in enumerate(made.features):
        own, cuts = values[:, feature], made.cuts[column]
        expected = np.where(np.isnan(own), bins.MISSING, (own[:, None] > cuts).sum(axis=1))
        np.testing.assert_array_equal(made.codes[:, column], own if feature == 3 else expected)
        known = {cut for t in evidence.trees for cut in t.threshold[t.feature == feature]}
        assert set(cuts) <= known | {np.inf}


@settings(max_examples=25)
@given(st.sampled_from([2, 3, 5]), st.integers(1, 7), st.integers(1, 5), st.integers(0, 99))
def test_the_grower_finds_the_leaves_that_its_twin_does(n_classes, max_leaves, max_depth, seed):
    random = np.random.default_rng(seed)
    X = mixed(random, 40)
    # Only for two classes is the best subset of nominal values sure to be found.
    evidence = evidence_for(X if n_classes == 2 else X.iloc[:, :3], np.arange(40) % n_classes)
    table, made = evidence.table, bins.bins_of(evidence, [evidence.table])
    targets = random.normal(size=(40, n_classes)).astype(np.float32)
    weights = random.integers(4 if n_classes == 2 else 1, 8, size=40).astype(np.float32)
    tree = regrow(made, Sample(made.codes, targets, weights), 2 * max_leaves - 1, max_depth)
    check_tree(tree, table.schema, n_classes)
    nodes, rows = tree.apply(table), table.values[:, made.features]
    expected = regrowing.leaves(
        rows, targets, weights, made.cuts, made.nominal, max_leaves, max_depth
    )
    assert {frozenset(np.flatnonzero(nodes == node).tolist()) for node in set(nodes)} == expected


def error_of(combiner, evidence, X):
    made = combiner.fit(evidence, np.arange(4))
    pool = made if combiner.regrow else silvics.Pool(evidence.trees[:4], rule=made)
    rows = evidence.table.with_values(X)
    return np.square(pool.predict_proba(rows) - evidence.pool.predict_proba(rows)).mean()


@pytest.mark.parametrize("limits", [{}, {"max_depth": 3}])
def test_regrown_trees_are_nearer_to_the_pool_on_new_rows_and_no_larger(limits):
    X, y = make_classification(2000, 10, n_informative=6, n_classes=3, random_state=0)
    evidence = evidence_for(X[:400], y[:400], 60, **limits)
    regrown, refitted = (error_of(Distil(regrow=on), evidence, X[400:]) for on in (True, False))
    assert regrown < 0.8 * refitted
    for new, old in zip(Distil(regrow=True).fit(evidence, np.arange(4)).trees, evidence.trees):
        assert new.n_nodes <= old.n_nodes
        assert new.depth <= max(tree.depth for tree in evidence.trees)


def test_trees_stay_where_new_ones_cannot_use_the_feature_that_matters():
    random = np.random.default_rng(0)
    X = mixed(random, 3000, n_levels=bins.MAX_LEVELS + 45)
    evidence = evidence_for(X, X["kind"].astype(int) % 2, max_features=None)
    for new, old in zip(Distil(regrow=True).fit(evidence, np.arange(2)).trees, evidence.trees):
        np.testing.assert_array_equal(new.levels, old.levels)


def test_a_pool_of_bare_roots_is_left_as_it_is():
    evidence = evidence_for(np.zeros((99, 2)), np.arange(99) % 2)
    [tree] = Distil(regrow=True).fit(evidence, np.array([1])).trees
    expected = evidence.pool.predict_proba(evidence.table)[:1]
    np.testing.assert_allclose(tree.shares, expected, atol=0.05)


def test_values_that_the_pool_never_saw_get_no_branch():
    random = np.random.default_rng(0)
    X = mixed(random, 300)
    forest = silvics.EnsembleClassifier(random_state=0).fit(X, (X["kind"] < "2") ^ (X["plain"] > 0))
    X.loc[::3, "kind"] = "new"
    small = silvics.shrink(forest, X, random_state=0)
    assert max(tree.levels.max() for tree in small.trees_) == 3
    assert (small.predict(X) == forest.predict(X))[X["kind"] != "new"].mean() > 0.95


@pytest.mark.parametrize("n_rows", [1, 10, 60])
def test_too_few_rows_to_learn_from_leave_the_splits_alone(n_rows):
    X, y = load_digits(return_X_y=True)
    forest = silvics.EnsembleClassifier(random_state=0).fit(X[:1200], y[:1200])
    small = silvics.shrink(forest, X[:n_rows], random_state=0)
    assert all(
        new.n_nodes == forest.trees_[t].n_nodes for new, t in zip(small.trees_, small.selected_)
    )
    assert small.score(X[1200:], y[1200:]) > 0.85


def test_a_class_that_the_rows_lack_is_not_unlearned():
    X, y = load_digits(return_X_y=True)
    forest, nines = silvics.EnsembleClassifier(random_state=0).fit(X[:1200], y[:1200]), y == 9
    default, plain = (
        silvics.shrink(forest, X[:1200][~nines[:1200]], combiner=combiner, random_state=0)
        for combiner in ("auto", None)
    )
    rows, truth = X[1200:][nines[1200:]], y[1200:][nines[1200:]]
    assert default.score(rows, truth) >= plain.score(rows, truth) - 0.05
