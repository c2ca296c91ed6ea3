"""Statistics, best-first growth, fractional rows, random cuts and restricted features."""

import dataclasses
from typing import Any
from unittest import mock

import attrs
import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.tree import DecisionTreeClassifier

from silvics import ComponentError, Pool, gini_gain
from silvics.tree.grow.codes import Codes
from silvics.tree.validity import check_tree
from tests.reference import growing
from tests.tree.problems import (
    ENTROPY,
    GINI,
    assert_same_nodes,
    assert_same_trees,
    grower_of,
    grown,
    problem_of,
    problems,
    table_of,
)


@attrs.frozen(eq=False)
class Given:
    """A smooth score that every cell and its place changes."""

    rows: Any

    def statistics(self, table):
        return self.rows

    def score(self, sums):
        total = 0.0
        for branch in range(sums.shape[0]):
            for column in range(sums.shape[1]):
                total += np.sin(sums[branch, column] * (0.3 + column) + branch)
        return 30 + total

    def choose(self, splits, n_features):
        told = np.array([split.score + np.sin(split.counts.sum()) for split in splits])
        return told.argmax()


@st.composite
def with_statistics(draw):
    """Two or three signed statistics, which often cancel, with or without a column of ones."""
    problem, random = draw(problems([GINI])), np.random.default_rng(draw(st.integers(0, 99)))
    rows = random.choice(
        [-2.0, 0.0, 2.0] if random.random() < 0.5 else random.normal(size=9), (len(problem.y), 2)
    )
    rows = np.column_stack([rows, np.ones(len(rows))]) if draw(st.booleans()) else rows
    return dataclasses.replace(problem, criterion=Given(rows), statistics=rows)


def assert_as_twin(problem, sparse=False):
    tree = grown(problem, sparse)
    check_tree(tree, table_of(problem).schema, problem.n_classes)
    spreading = problem.missing == "fractional"
    assert_same_nodes(growing.unflatten(tree), growing.grow(problem), spreading=spreading)
    return tree


def assert_true_cover(tree, problem):
    ends = tree.ends(table_of(problem))
    one_hot = problem.weights[:, None] * np.eye(problem.n_classes)[problem.y]
    np.testing.assert_allclose(tree.counts, tree.node_sums(ends, one_hot), atol=1e-9)
    assert np.abs(tree.n_rows - tree.node_sums(ends, 1.0 * (problem.weights > 0))).max() < 0.5001


@given(with_statistics())
def test_statistics_give_the_twins_tree_and_the_cover_stays_true(problem):
    tree = assert_as_twin(problem)
    assert_true_cover(tree, problem)
    assert tree.values is tree.counts


def test_statistics_take_the_shortcuts_for_wide_ranges_and_common_values():
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 3)) * (random.random((400, 3)) < [0.02, 0.2, 1])
    rows = random.normal(size=(400, 2))
    problem = problem_of(X, X[:, 2] > 0, Given(rows), statistics=rows, max_depth=2, n_classes=2)
    assert_as_twin(dataclasses.replace(problem, y=problem.y.astype(int)), sparse=True)


@given(problems([GINI]), st.sampled_from([1e-9, 1e9]))
def test_the_scale_of_a_score_changes_no_tree(problem, scale):
    scaled = dataclasses.replace(problem, criterion=Scaled(scale))
    assert_same_trees(grown(problem), grown(scaled))


@attrs.frozen
class Scaled:
    scale: float

    def score(self, counts):
        return self.scale * gini_gain(counts)


@given(problems([GINI, ENTROPY]), st.integers(2, 9))
def test_best_first_growth_gives_the_twins_tree(problem, max_leaf_nodes):
    problem.weights = problem.weights * np.linspace(1, 2, len(problem.y)) ** 0.5  # so nothing ties
    problem.max_leaf_nodes = max_leaf_nodes
    tree = assert_as_twin(problem)
    assert tree.n_leaves <= max_leaf_nodes
    assert_true_cover(tree, problem)


def test_best_first_growth_gives_scikit_learns_tree():
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 4)).astype(np.float32)
    y, weights = (X[:, 0] * X[:, 1] + random.normal(size=500) > 0) * 1, random.uniform(1, 2, 500)
    problem = problem_of(X, y, weights=weights, max_leaf_nodes=12)
    tree, theirs = grown(problem), DecisionTreeClassifier(max_leaf_nodes=12).fit(X, y, weights)
    np.testing.assert_allclose(tree.shares[tree.apply(table_of(problem))], theirs.predict_proba(X))


@given(problems([GINI, ENTROPY]) | with_statistics())
def test_fractional_rows_give_the_twins_tree(problem):
    problem.missing, problem.min_samples_leaf = "fractional", 1
    assert_true_cover(assert_as_twin(problem), problem)


@given(problems([GINI]))
def test_a_missing_value_predicts_the_mean_of_the_branches_by_their_weight(problem):
    def answer(node, row):
        question = node.question
        if question is None:
            return node.counts / node.counts.sum()
        if not len(problem.known(np.array([row]), question.feature)):
            sizes = [child.counts.sum() for child in node.children]
            return np.average([answer(child, row) for child in node.children], 0, sizes)
        value = problem.X[row, question.feature]
        if question.branch_of is None:
            return answer(node.children[int(value > question.threshold)], row)
        if value not in question.branch_of:
            return node.counts / node.counts.sum()
        return answer(node.children[question.branch_of[value]], row)

    problem.missing = "fractional"
    tree = grown(problem)
    expected = [answer(growing.unflatten(tree), row) for row in range(len(problem.y))]
    np.testing.assert_allclose(Pool([tree, tree]).predict_proba(table_of(problem)), expected)


def test_fractional_rows_may_outnumber_the_rows_many_times_in_best_first_growth():
    random = np.random.default_rng(0)
    X = np.where(random.random((300, 3)) < 0.5, 6, random.integers(6, size=(300, 3)))
    weights = random.uniform(1, 2, 300)
    settings = {"missing": "fractional", "max_leaf_nodes": 60, "nominal": [0, 1, 2]}
    assert_as_twin(problem_of(X, random.integers(2, size=300), weights=weights, **settings))


@given(problems([GINI]), st.integers(0, 99))
def test_random_cuts_part_the_rows_as_their_thresholds_do(problem, seed):
    problem.min_samples_leaf = 1
    tree = grower_of(problem).grow(problem.weights, seed, cuts="random")
    check_tree(tree, table_of(problem).schema, problem.n_classes)
    assert_true_cover(tree, problem)


def test_a_random_threshold_is_even_between_the_ends_whatever_the_values_between():
    problem = problem_of([0, 0.1, 0.2, 0.3, 10], [0, 1, 0, 1, 0], max_depth=1)
    trees = grower_of(problem).grow_many(400, lambda _: np.ones(5), 0, cuts="random")
    quartiles = np.quantile([tree.threshold[0] for tree in trees], [0.25, 0.5, 0.75])
    np.testing.assert_allclose(quartiles, [2.5, 5, 7.5], atol=0.7)


@given(problems([GINI]), st.data())
def test_a_tree_of_some_features_is_the_tree_of_data_whose_others_are_constant(problem, data):
    features = list(data.draw(st.sets(st.integers(0, problem.X.shape[1] - 1), min_size=1)))
    tree = grower_of(problem).grow(problem.weights, features=features)
    problem.X[:, np.setdiff1d(range(problem.X.shape[1]), features)] = 0
    assert_same_trees(tree, grown(problem))


@pytest.mark.parametrize("features", [[], [2], [True, False], [0.0]])
def test_features_must_be_positions(features):
    with pytest.raises(ValueError, match="features must be positions from 0 to 1"):
        grower_of(problem_of(np.eye(2), [0, 1])).grow(np.ones(2), features=features)


@pytest.mark.parametrize(
    ("rows", "message"),
    [([1, 2], "statistics of the shape"), ([[1], [np.nan]], r"statistics \[nan\] for row 1")],
)
def test_unsound_statistics_are_refused_by_name(rows, message):
    with pytest.raises(ComponentError, match=f"'Given' gave.*{message}"):
        grown(problem_of(np.eye(2), [0, 1], Given(rows)))


def test_among_very_many_sparse_features_a_constant_one_uses_up_a_draw_but_no_node_gives_up():
    # Of 1,000 features two vary. Two draws seldom hold both, so the worse is taken half the time.
    y = np.repeat([0, 1], [190, 10])
    X = np.zeros((200, 1000))
    X[-5:, 0], X[-1:, 1] = 1, 1
    grower = grower_of(problem_of(X, y), sparse=True)
    trees = grower.grow_many(200, lambda _: np.ones(200), 0, max_features=2, max_depth=1)
    assert np.mean([tree.feature[0] for tree in trees]) == pytest.approx(0.5, abs=0.1)


@given(problems([GINI]) | with_statistics(), st.sampled_from(["branch", "fractional"]))
def test_trees_grown_in_one_call_are_those_grown_one_by_one(problem, missing):
    problem.missing = missing
    grower = grower_of(problem)

    def draw(random):
        return problem.weights * np.append(1, random.integers(3, size=len(problem.y) - 1))

    together = grower.grow_many(12, draw, 0, max_features=2)
    with mock.patch("silvics.tree.grow.grower._TREES_PER_BATCH", 1):
        for trees in zip(together, grower.grow_many(12, draw, 0, max_features=2), strict=True):
            assert_same_trees(*trees)


@pytest.mark.parametrize("cuts", ["best", "random"])
@pytest.mark.parametrize("has_statistics", [False, True])
def test_subtrees_grown_on_copies_of_their_rows_are_the_same(has_statistics, cuts, monkeypatch):
    random = np.random.default_rng(0)
    X = random.normal(size=(12_000, 4))
    X[::5, 0], X[:, 1], X[:, 2] = np.nan, X[:, 1] > 1, random.integers(3, size=len(X))
    y = (X[:, 1] + X[:, 3] + random.normal(size=len(X)) > 0) * 1
    criterion = Given(random.normal(size=(len(X), 2))) if has_statistics else GINI
    problem = problem_of(X, y, criterion, nominal=[2], max_depth=7)

    def grow():
        return grower_of(problem).grow_many(
            2, lambda random: random.poisson(1, len(X)), 0, cuts=cuts
        )

    whole = grow()
    monkeypatch.setattr("silvics.tree.grow.planning._BYTES_TO_COPY", 0)
    monkeypatch.setattr("silvics.tree.grow.planning._COPIED_CELLS", 4 * 5000)
    with mock.patch.object(Codes, "of_rows", autospec=True, side_effect=Codes.of_rows) as copying:
        for trees in zip(whole, grow()):
            assert_same_trees(*trees)
    assert copying.called


def test_a_feature_that_is_always_searched_is_tried_beside_those_drawn():
    y = np.arange(40) % 2
    X = np.random.default_rng(0).normal(size=(40, 6))
    X[:, 4] = y
    flags = mock.PropertyMock(return_value=np.arange(6) == 4)
    with mock.patch("silvics.Schema.always_searched", flags):
        grower = grower_of(problem_of(X, y))
        trees = grower.grow_many(20, lambda _: np.ones(40), 0, max_features=1)
        others = grower.grow_many(5, lambda _: np.ones(40), 0, features=[0, 1], max_features=1)
    assert {tree.feature[0] for tree in trees} == {4}
    assert not any(4 in tree.feature for tree in others)
