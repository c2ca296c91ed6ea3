"""Sending rows down trees, and adding up votes, against the slow twins."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

from silvics import AdditiveRule, Evidence, Pool, next_node
from tests.reference import routing
from tests.tree.problems import GINI, grower_of, problem_of, problems, scramble, table_of


def trees_of(problem, n_trees):
    def bootstrap(random):
        return random.multinomial(len(problem.y), problem.weights / problem.weights.sum())

    return grower_of(problem).grow_many(n_trees, bootstrap, 0, max_features=1)


def awkward_rows(random, problem, trees, n_rows, missing=True):
    """Rows on and beside the thresholds, infinite, missing, and with values never seen."""
    columns = []
    for feature, nominal in enumerate(problem.nominal):
        seen = problem.X[:, feature]
        cuts = np.concatenate([tree.threshold[tree.feature == feature] for tree in trees])
        others = (
            [0, *np.minimum(seen + 1, seen.max() + 1)]
            if nominal
            else [*cuts, *np.nextafter(cuts, np.inf), np.inf, -np.inf, np.nan]
        )
        values = np.append(seen, others)
        columns.append(random.choice(values if missing else values[~np.isnan(values)], n_rows))
    return np.column_stack(columns)


def random_rule(random, trees):
    values = [random.choice([0, 0, 0.5, 3], tree.counts.shape) for tree in trees]
    for each in values:
        each[~each.any(axis=1), -1] = 2
    return AdditiveRule(values, [1.5, *random.choice([0, 1, 2.5], len(trees) - 1)])


def assert_as_twin(random, problem, trees, X, n_jobs=None):
    rule, table = random_rule(random, trees), table_of(problem).with_values(X)
    pool = Pool(trees, rule=rule)
    np.testing.assert_array_equal(pool.apply(table, n_jobs), routing.end_nodes(trees, X))
    expected = routing.vote(trees, rule.values, rule.weights, X)
    np.testing.assert_allclose(pool.predict_proba(table, n_jobs), expected)
    np.testing.assert_allclose(Evidence(pool, table).proba(rule, np.arange(len(trees))), expected)


@given(problems([GINI, scramble]), st.integers(1, 6), st.booleans(), st.sampled_from([30, 150]))
def test_rows_end_and_vote_as_the_twin_says(problem, n_trees, missing, n_rows):
    """Many rows pass the busy nodes column by column, and a few walk all the way."""
    random, trees = np.random.default_rng(0), trees_of(problem, n_trees)
    assert_as_twin(random, problem, trees, awkward_rows(random, problem, trees, n_rows, missing))


@pytest.mark.parametrize("nominal", [[], [1]], ids=["numeric", "mixed"])
@pytest.mark.parametrize(
    ("n_rows", "n_trees"), [(1, 1), (1, 1100), (7, 300), (513, 3), (1024, 2), (2100, 2)]
)
def test_any_shape_of_batch(n_rows, n_trees, nominal):
    random = np.random.default_rng(0)
    X, y = random.integers(6, size=(25, 2)), random.integers(3, size=25)
    problem = problem_of(X, y, nominal=nominal)
    trees = trees_of(problem, n_trees)
    rows = awkward_rows(random, problem, trees, n_rows, missing=bool(nominal))
    assert_as_twin(random, problem, trees, rows, n_jobs=2)


@pytest.mark.parametrize("nominal_split", ["multiway", "binary"])
def test_nodes_that_know_a_few_of_thousands_of_values(nominal_split):
    random = np.random.default_rng(0)
    X = random.choice([*range(5), *random.integers(70_000, size=20)], (80, 2))
    y = random.integers(3, size=80)
    problem = problem_of(X, y, nominal=[0, 1], nominal_split=nominal_split)
    trees = trees_of(problem, 4)
    assert_as_twin(random, problem, trees, awkward_rows(random, problem, trees, 200))


def test_a_tree_with_more_busy_nodes_than_are_listed():
    problem = problem_of(np.arange(200)[:, None], np.arange(200) % 2)
    random, trees = np.random.default_rng(0), [grower_of(problem).grow(problem.weights)]
    assert_as_twin(random, problem, trees, awkward_rows(random, problem, trees, 300))


def test_a_rows_probabilities_do_not_depend_on_its_batch_or_on_the_threads():
    random = np.random.default_rng(0)
    problem = problem_of(random.normal(size=(200, 3)), random.integers(3, size=200), max_depth=4)
    pool = Pool(trees_of(problem, 150), random.random(150))
    table = table_of(problem).with_values(random.normal(size=(30_000, 3)))
    whole = pool.predict_proba(table)
    np.testing.assert_array_equal(pool.predict_proba(table, n_jobs=3), whole)
    np.testing.assert_array_equal(pool.apply(table, n_jobs=3), pool.apply(table))
    for rows in (slice(0, 1), slice(29_990, None)):
        np.testing.assert_array_equal(pool.predict_proba(table.take(rows)), whole[rows])


@given(problems([scramble]))
def test_next_node_leads_to_the_end_node(problem):
    [tree] = trees_of(problem, 1)
    for row in awkward_rows(np.random.default_rng(0), problem, [tree], 20):
        node = 0
        while (child := next_node(tree.routing, node, row)) >= 0:
            node = child
        assert node == routing.end_node(tree, row)


@given(problems([scramble]))
def test_subtree_sums_add_each_node_to_itself_and_its_ancestors(problem):
    [tree] = trees_of(problem, 1)
    values = np.random.default_rng(0).integers(9, size=(tree.n_nodes, 2))

    def beneath(node):
        return values[node] + sum(beneath(child) for child in tree.children(node))

    np.testing.assert_array_equal(tree.subtree_sums(values), [*map(beneath, range(tree.n_nodes))])
    with pytest.raises(ValueError, match="a value for each of"):
        tree.subtree_sums(values[1:])
