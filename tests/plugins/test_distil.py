from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import minimize
from sklearn.datasets import load_wine, make_classification
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

import silvics
from silvics_plugins import distil
from silvics_plugins.distil import synthetic
from silvics_plugins.distil.gaps import Gaps
from silvics_plugins.distil.output import Output
from silvics_plugins.distil.partners import near_rows
from silvics_plugins.distil.shares import Means, onto_simplex, within
from silvics_plugins.distil.transfer import transfer_set


@pytest.fixture(autouse=True)
def few_synthetic_rows(monkeypatch):
    monkeypatch.setattr(synthetic, "MAX_ROWS", 1500)


def evidence_for(X, y, n_trees=12, **limits):
    tree = silvics.TreeClassifier(**limits)
    forest = silvics.EnsembleClassifier(tree, f"random_forest(n_trees={n_trees})", random_state=0)
    return silvics.evidence(forest.fit(X, y), X)


def all_rows(evidence):
    """The evidence of the rows that trees are fitted to, and the pool's probabilities there."""
    transfer = transfer_set(evidence)
    rows = np.vstack([table.values for table in transfer.tables])
    table = evidence.table.with_values(rows).with_weights(transfer.weights)
    table = table.take(np.delete(np.arange(len(rows)), transfer.held_out))
    return evidence.on(table), evidence.pool.predict_proba(table)


def mixed_rows(evidence):
    return synthetic.mixed_rows(evidence, 1500, np.random.default_rng(0))[0]


@given(arrays(float, st.integers(1, 8), elements=st.floats(-5, 5)))
def test_no_corner_of_the_simplex_is_a_way_to_come_nearer_than_the_projection(vector):
    [shares] = onto_simplex(vector[None])
    assert (shares.min() >= 0, shares.sum()) == (True, pytest.approx(1))
    assert ((np.eye(len(vector)) - shares) @ (vector - shares)).max() < 1e-9


@pytest.mark.parametrize("seed", range(3))
def test_shares_under_bounded_means_are_as_near_as_a_general_solver_finds(seed):
    random = np.random.default_rng(seed)
    wanted, sizes = random.dirichlet(np.ones(3), 6), random.dirichlet(np.full(6, 5))
    slack, highest = random.uniform(0.2, 1, 6), np.array([0.1, 1, 1])
    found = within(Means(np.zeros(3), highest), wanted, sizes, slack)

    def error(flat):
        return sizes / slack @ np.square(flat.reshape(6, 3) - wanted).sum(axis=1)

    rules = [
        {"type": "eq", "fun": lambda flat: flat.reshape(6, 3).sum(axis=1) - 1},
        {"type": "ineq", "fun": lambda flat: highest - sizes @ flat.reshape(6, 3)},
    ]
    best = minimize(error, wanted.ravel(), bounds=[(0, 1)] * 18, constraints=rules, tol=1e-10)
    np.testing.assert_allclose(found.ravel(), best.x, atol=0.01)


def test_a_class_with_too_little_gets_the_rest_unless_the_tree_does_not_know_it():
    wanted, sizes = np.array([[1, 0, 0, -np.inf], [0, 1, 0, -np.inf]]), np.array([0.5, 0.5])
    found = within(Means(np.array([0, 0, 0.1, 0.1]), np.ones(4)), wanted, sizes, np.ones(2))
    np.testing.assert_allclose(found, [[0.9, 0, 0.1, 0], [0, 0.9, 0.1, 0]])


@pytest.mark.parametrize(("n_rows", "least_found"), [(2, 1), (300, 0.999), (2500, 0.85)])
def test_partners_are_the_nearest_rows_or_among_many_rows_most_of_them(n_rows, least_found):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 3)) * [1e-200, 1, 1e200] + [0, 1e9, 0]
    table = silvics.Table(silvics.Schema.of_numbers(3), X, np.arange(2))
    points = scale(X / np.abs(X).max(axis=0) - [0, 1, 0])
    nearest = NearestNeighbors().fit(points).kneighbors(None, min(5, n_rows - 1), False)
    found = near_rows(table, 5, random)
    assert (found[:, :, None] == nearest[:, None]).any(axis=2).mean() >= least_found
    assert (found[:, 0] == nearest[:, 0]).mean() >= least_found


def test_partners_share_their_categories_and_their_gaps():
    random = np.random.default_rng(0)
    kind, is_gap = random.integers(5, size=400), random.random(400) < 0.5
    X = pd.DataFrame({"kind": kind.astype(str), "size": np.where(is_gap, np.nan, 3.0)})
    found = near_rows(evidence_for(X, kind % 2).table, 5, random)
    assert (kind[found.T] == kind).all()
    assert (is_gap[found.T] == is_gap).all()


def test_one_huge_prediction_does_not_round_the_usual_ones_away():
    target = np.append(np.linspace(-2, 2, 999), 1e5)[:, None]
    real = SimpleNamespace(is_regression=True)
    output = Output.of(SimpleNamespace(real=real, target=target, weights=np.ones(1000)), False)
    np.testing.assert_allclose(output.rounded(output.standardised(target)), target, atol=0.01)


def test_distil_finds_the_least_squares_leaves_that_a_general_solver_does():
    evidence = evidence_for(*make_classification(200, 6, random_state=0), max_depth=2)
    kept, (rows, target) = np.array([1, 4, 7]), all_rows(evidence)
    old = [evidence.trees[tree].shares[:, 1] for tree in kept]

    def error(flat):
        new = np.split(flat, np.cumsum([len(each) for each in old])[:-1])
        total = sum(shares[rows.nodes[tree]] for shares, tree in zip(new, kept))
        pulled = np.square(flat - np.hstack(old)).sum()
        return rows.weights @ np.square(total - 3 * target[:, 1]) + pulled

    best = minimize(error, np.hstack(old), bounds=[(0, 1)] * sum(map(len, old)))
    rule = distil.Distil(sweeps=500, focus=0).fit(evidence, kept)
    found = np.hstack([values[:, 1] / values.sum(axis=1) for values in rule.values])
    assert error(found) <= best.fun * (1 + 1e-3)
    assert best.fun < 0.9 * error(np.hstack(old))


def test_mimic_adds_the_tree_that_comes_nearest_to_the_whole_pool():
    evidence = evidence_for(*load_wine(return_X_y=True))
    rows, target = all_rows(evidence)
    order = []
    for _ in range(4):
        errors = {
            tree: rows.weights
            @ np.square(np.mean([rows.shares(t) for t in [*order, tree]], axis=0) - target).sum(
                axis=1
            )
            for tree in range(12)
            if tree not in order
        }
        order.append(min(errors, key=errors.get))
    assert distil.Mimic().select(evidence, [4])[0].tolist() == order


def test_a_shortlist_still_imitates_the_whole_pool():
    evidence = evidence_for(*load_wine(return_X_y=True))
    from_all = distil.Distil().fit(evidence, np.array([2, 5]))
    from_few = distil.Distil().fit(evidence.only(np.array([0, 2, 5])), np.array([1, 2]))
    for a, b in zip(from_all.values, from_few.values):
        np.testing.assert_array_equal(a, b)


def test_synthetic_rows_keep_to_known_values_and_stay_near_the_numbers():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "colour": random.choice(["red", "green", "blue", None], 300),
            "size": np.where(random.random(300) < 0.2, np.nan, random.random(300)),
            "flag": random.integers(2, size=300),
            "extreme": random.choice([-np.inf, 0.0, np.inf], 300),
        }
    )
    colour, size, flag, extreme = mixed_rows(evidence_for(X, random.integers(2, size=300))).values.T
    assert set(colour) == {0, 1, 2, 3}
    assert 0.1 < np.isnan(size).mean() < 0.3
    assert -0.5 < np.nanmin(size) < np.nanmax(size) < 1.5
    assert set(flag) == {0, 1}
    assert set(extreme) == {-np.inf, 0, np.inf}


def test_synthetic_rows_keep_one_hot_columns_one_hot_and_still_mix_features():
    random = np.random.default_rng(0)
    codes = random.integers(3, size=(60, 5))
    X = np.eye(3)[codes].reshape(60, -1) * 4 - 1
    rows = mixed_rows(evidence_for(X, random.integers(2, size=60))).values
    assert (np.sort(rows.reshape(-1, 5, 3)) == [-1, -1, 3]).all()
    assert len(np.unique(rows, axis=0)) > 120


def test_focus_on_close_calls_agrees_with_more_of_the_pools_labels(monkeypatch):
    monkeypatch.setattr(synthetic, "MAX_ROWS", 10_000)  # so that the held-out rows can tell
    evidence = evidence_for(*make_classification(400, 8, n_informative=6, random_state=0), 40)
    kept, (rows, target) = np.arange(4), all_rows(evidence)

    def agreement(focus):
        proba = rows.proba(distil.Distil(focus=focus).fit(evidence, kept), kept)
        return (proba.argmax(axis=1) == target.argmax(axis=1)).mean()

    assert agreement(0.96) > agreement(0)


def test_each_cell_of_a_sparse_synthetic_row_is_that_of_one_of_its_two_parents():
    X = scipy.sparse.random_array((200, 3000), density=0.01, format="csr", random_state=0)
    evidence = evidence_for(X, np.arange(200) % 2, 3)
    rows, parents = synthetic.mixed_rows(evidence, 500, np.random.default_rng(0))
    assert scipy.sparse.issparse(rows.matrix)
    cells, (first, second) = rows.values, X.toarray()[parents]
    assert ((cells == first) | (cells == second)).all()
    assert 0.45 < (cells == first)[first != second].mean() < 0.55


def test_the_training_rows_leave_no_gap_and_half_of_them_leave_the_other_half():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(2000, 2)), columns=["a", "b"])
    X = X.assign(kind=random.choice(["p", "q"], 2000), b=X["b"].mask(X["b"] > 1))
    y = (X["a"].abs() > 0.7) ^ (X["kind"] == "p") ^ X["b"].isna()
    forest = silvics.EnsembleClassifier(random_state=0).fit(X, y)
    assert Gaps.of(silvics.evidence(forest, X)).share == 0
    for shown, is_in_gap in [
        (X["a"] < 0, lambda rows: rows[:, 0] > 0),
        (X["kind"] == "p", lambda rows: rows[:, 2] == 1),
        (X["b"].notna(), lambda rows: ~(rows[:, 1] < 1)),
    ]:
        evidence = silvics.evidence(forest, X[shown])
        gaps = Gaps.of(evidence)
        assert 0.5 < gaps.share / (~shown).mean() < 1.1
        assert is_in_gap(gaps.moved(evidence.table, random).values).mean() > 0.8


@pytest.mark.parametrize("n_copies", [0, 25])
def test_real_rows_gain_the_share_of_weight_that_copies_have_among_them(n_copies):
    X = np.arange(300.0).reshape(100, 3)
    X[100 - n_copies :] = X[:n_copies]
    before = transfer_set(evidence_for(X, np.arange(100) % 2))
    synthetic_shares = [
        t.weights[100:].sum() / t.weights.sum() for t in (before, before.with_repeats())
    ]
    assert synthetic_shares[1] == pytest.approx(synthetic_shares[0] * (1 - 2 * n_copies / 100))


def test_leaves_that_would_do_worse_on_the_held_out_rows_are_not_taken(monkeypatch):
    """A few hundred synthetic rows cannot tell what hundreds of leaves should predict."""
    monkeypatch.setattr(synthetic, "MAX_ROWS", 300)
    X, y = make_classification(1000, 8, flip_y=0.3, random_state=0)
    forest = silvics.EnsembleClassifier(pool="random_forest(n_trees=12)", random_state=0).fit(X, y)
    evidence, every = silvics.evidence(forest, X), np.arange(12)
    rule = distil.Distil(pull=1e-9).fit(evidence, every)
    assert all(values is tree.values for values, tree in zip(rule.values, evidence.trees))
