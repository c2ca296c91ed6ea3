"""Growing trees afresh for `distil`: the bins, the criterion, and what takes a tree's place."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings, strategies as st
from scipy.special import logsumexp, softmax
from sklearn.datasets import load_digits, make_classification
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier

import silvics
from silvics_plugins.distil import Distil, bins, synthetic
from silvics_plugins.distil.loss import Loss
from silvics_plugins.distil.regrow import SquaredError, pruned_to
from silvics_plugins.distil.transfer import transfer_set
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
def test_a_numbers_bin_counts_the_cuts_below_it_and_no_cut_is_on_a_value(n_rows):
    random = np.random.default_rng(0)
    X = mixed(random, n_rows).assign(whole=random.integers(30, size=n_rows))
    evidence = evidence_for(X, random.integers(2, size=n_rows))
    made = bins.bins_of(evidence)
    values = np.vstack([table.values for table in transfer_set(evidence).tables])
    for column, feature in enumerate(made.features):
        own, cuts = values[:, feature], made.cuts[column]
        expected = np.where(np.isnan(own), np.nan, (own[:, None] > cuts).sum(axis=1))
        np.testing.assert_array_equal(
            made.table.values[:, column], own if feature == 3 else expected
        )
        if feature != 2:  # beside an infinite value there is no middle
            assert not set(cuts) & set(own[:n_rows])


@settings(max_examples=15)
@given(st.integers(1, 3), st.integers(2, 7), st.integers(1, 4), st.integers(0, 99))
def test_the_criterion_finds_the_leaves_that_brute_force_does(width, max_leaves, least_real, seed):
    random = np.random.default_rng(seed)
    X, is_real = random.integers(9, size=(40, 3)).astype(float), random.random(40) < 0.5
    targets, weights = random.normal(size=(40, width)), random.uniform(4, 8, 40)
    table = silvics.Table(silvics.Schema.of_numbers(3), X, np.arange(2))
    statistics = np.column_stack([np.ones(40), is_real / least_real / weights, targets])
    tree = silvics.Grower(table, SquaredError(statistics, 2.0)).grow(
        weights, max_leaf_nodes=max_leaves
    )
    nodes = tree.apply(table)
    expected = regrowing.leaves(X, targets, weights, is_real, least_real, max_leaves)
    assert {frozenset(np.flatnonzero(nodes == node).tolist()) for node in set(nodes)} == expected


def defined_loss(kind, scores, target):
    """Of each row, less a constant."""
    if kind == "margin":
        entropy = logsumexp(4 * scores, axis=1) - (softmax(4 * target, axis=1) * 4 * scores).sum(1)
        return entropy / 4 + 0.1 / 2 * np.square(scores - target).sum(axis=1)
    if kind == "softmax":
        return logsumexp(scores, axis=1) - (target * scores).sum(axis=1)
    if kind == "exp":
        return (np.exp(scores) - target * scores).sum(axis=1)
    return np.square(scores - target).sum(axis=1) / 2


@pytest.mark.parametrize(
    ("kind", "width", "settings"),
    [
        ("margin", 3, (4.0, 0.1)),
        ("softmax", 3, (1.0, 0.0)),
        ("exp", 1, (1.0, 0.0)),
        ("", 1, (0.0, 1.0)),
    ],
)
def test_the_loss_and_its_derivatives_are_those_of_its_definition(kind, width, settings):
    random = np.random.default_rng(0)
    target, weights = random.dirichlet(np.ones(3), 20)[:, :width], random.uniform(1, 2, 20)
    loss, (here, there) = Loss.of(target, weights, *settings), random.random((2, 20, width), "f4")

    def defined(scores):
        return weights * defined_loss(kind, scores.astype(float), target)

    value, (gradient, curvature) = loss.at(here)
    fall = defined(here).sum() - defined(there).sum()
    assert value - loss.at(there)[0] == pytest.approx(fall, abs=1e-4)
    for label, step in enumerate(1e-3 * np.eye(width)):
        up, down = defined(here + step), defined(here - step)
        np.testing.assert_allclose(gradient[:, label], (up - down) / 2e-3, atol=1e-4)
        assert (curvature[:, label] >= (up - 2 * defined(here) + down) / 1e-6 - 1e-3).all()


def test_rows_of_bins_end_where_the_rows_themselves_do():
    random = np.random.default_rng(0)
    evidence = evidence_for(mixed(random, 300, 9), random.integers(3, size=300))
    made, transfer = bins.bins_of(evidence), transfer_set(evidence)
    statistics = np.column_stack([np.ones((len(made.table), 2)), transfer.target[:, 0]])
    tree = silvics.Grower(made.table, SquaredError(statistics, 2.0)).grow(
        np.ones(len(made.table)), max_leaf_nodes=40, nominal_split="binary"
    )
    ends = np.concatenate([made.unbinned(tree).apply(table) for table in transfer.tables])
    np.testing.assert_array_equal(made.apply(tree), ends)


def test_pruning_keeps_a_weak_split_above_strong_ones_and_tells_where_rows_go():
    X = np.random.default_rng(0).uniform(-1, 1, (400, 3))
    y = ((X[:, 0] > 0) ^ (X[:, 1] > 0)).astype(np.int32)
    table = silvics.Table(silvics.Schema.of_numbers(3), X, np.arange(2), y)
    noise = (2, 0.0, None, None)
    tree = silvics.Tree.of_splits(table, (0, 0.0, (1, 0.0, noise, None), (1, 0.0, noise, noise)))
    small, kept, places = pruned_to(tree, tree.cover * tree.impurity, 4)
    assert small.feature[~small.is_leaf].tolist() == [0, 1, 1]
    np.testing.assert_array_equal(small.counts, tree.counts[kept])
    np.testing.assert_array_equal(places[tree.apply(table)], small.apply(table))


def error_of(combiner, evidence, X):
    made = combiner.fit(evidence, np.arange(4))
    pool = made if combiner.regrow else silvics.Pool(evidence.trees[:4]).with_rule(made)
    rows = evidence.table.with_values(X)
    return np.square(pool.predict_proba(rows) - evidence.pool.predict_proba(rows)).mean()


@pytest.mark.parametrize("limits", [{}, {"max_depth": 3}])
def test_regrown_trees_are_nearer_to_the_pool_on_new_rows_and_no_larger(limits):
    X, y = make_classification(2000, 10, n_informative=6, n_classes=3, random_state=0)
    evidence = evidence_for(X[:400], y[:400], 60, **limits)
    regrown, refitted = (error_of(Distil(regrow=on), evidence, X[400:]) for on in (True, False))
    assert regrown < 0.8 * refitted
    new = Distil(regrow=True).fit(evidence, np.arange(4)).trees
    assert sum(tree.n_nodes for tree in new) <= sum(tree.n_nodes for tree in evidence.trees[:4])
    assert max(tree.depth for tree in new) <= max(tree.depth for tree in evidence.trees)


def test_trees_stay_where_new_ones_cannot_use_the_feature_that_matters(monkeypatch):
    monkeypatch.setattr(bins, "MAX_FEATURES", 1)
    X = np.random.default_rng(0).normal(size=(600, 4))
    evidence = evidence_for(X, X.sum(axis=1) > 0)
    for new, old in zip(Distil(regrow=True).fit(evidence, np.arange(2)).trees, evidence.trees):
        np.testing.assert_array_equal(new.feature, old.feature)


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
def test_too_few_rows_to_learn_from_do_no_harm(n_rows):
    X, y = load_digits(return_X_y=True)
    forest = silvics.EnsembleClassifier(random_state=0).fit(X[:1200], y[:1200])
    small = silvics.shrink(forest, X[:n_rows], random_state=0)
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


def test_a_few_nodes_learn_sets_of_nominal_values_and_missing_numbers():
    X = mixed(np.random.default_rng(0), 3000, 10)
    y = (X["kind"].astype(int) % 2 == 0) & X["holed"].notna()
    X["kind"] = "k" + X["kind"]
    forest = silvics.EnsembleClassifier(random_state=0).fit(X[:1500], y[:1500])
    X.loc[:1499:10, "kind"] = "new"
    small = silvics.shrink(forest, X[:1500], y[:1500], max_nodes=15, random_state=0)
    assert small.score(X[1500:], y[1500:]) > 0.98


def test_the_tops_stay_where_new_trees_cannot_use_the_features_that_matter(monkeypatch):
    monkeypatch.setattr(bins, "MAX_FEATURES", 1)
    X = np.random.default_rng(0).normal(size=(600, 4))
    forest = RandomForestClassifier(20, random_state=0).fit(X, X.sum(axis=1) > 0)
    small = silvics.shrink(forest, X, max_nodes=200, random_state=0)
    assert np.count_nonzero(small.feature_importances_) == 4


def test_a_tree_that_never_saw_a_class_gives_it_no_share():
    X = np.random.default_rng(0).normal(size=(300, 3))
    y = np.append([2, 2], X[2:].sum(axis=1) > 0)
    forest = BaggingClassifier(n_estimators=20, max_samples=0.3, random_state=0).fit(X, y)
    small = silvics.shrink(forest, X, y, max_nodes=100, random_state=0)
    np.testing.assert_allclose(small.predict_proba(X).sum(axis=1), 1)


def test_sparse_text_fits_a_budget():
    X = scipy.sparse.random(1200, 700, density=0.02, format="csr", random_state=0)
    y = X[:, :20].sum(axis=1).A1 > 0
    forest = RandomForestClassifier(20, random_state=0).fit(X[:800], y[:800])
    small = silvics.shrink(forest, X[:800], y[:800], max_nodes=200, random_state=0)
    assert small.score(X[800:], y[800:]) > forest.score(X[800:], y[800:]) - 0.02
