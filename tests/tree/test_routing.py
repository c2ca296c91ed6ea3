"""Sending rows down trees, and adding up votes, against the slow twins."""

import tracemalloc

import attrs
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, strategies as st

from silvics import AdditiveRule, Evidence, Pool, TreeClassifier, next_node
from silvics.tree.predict import hot_nodes, router, walking
from tests.reference import routing
from tests.tree.problems import GINI, grower_of, problem_of, problems, scramble, table_of


@pytest.fixture(scope="module", params=["walking", "some hot", "all hot"])
def way(request):
    """Batches and trees that the twin can follow are too small to go every way by themselves."""
    with pytest.MonkeyPatch.context() as patch:
        if request.param != "walking":
            patch.setattr(router, "_LEAST_ROWS_FOR_BITSETS", 1)
            patch.setattr(router.Router, "_should_use_bitsets", lambda self, rows: True)
        if request.param == "some hot":
            patch.setattr(hot_nodes, "_FEW_NODES_PER_STEP", 0)
            patch.setattr(hot_nodes, "_HOT_SHARE", 0.2)
        yield


every_way = pytest.mark.usefixtures("way")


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
    pool = Pool(trees).with_rule(rule)
    ends = routing.end_nodes(trees, X)
    np.testing.assert_array_equal(pool.apply(table, n_jobs), ends)
    sparse = attrs.evolve(table, matrix=scipy.sparse.csr_matrix(X))
    np.testing.assert_array_equal(pool.apply(sparse, n_jobs), ends)
    expected = routing.vote(trees, rule.values, rule.weights, X)
    np.testing.assert_allclose(pool.predict_proba(table, n_jobs), expected)
    np.testing.assert_allclose(Evidence(pool, table).proba(rule, np.arange(len(trees))), expected)


@every_way
@given(problems([GINI, scramble]), st.integers(1, 6), st.booleans(), st.sampled_from([30, 150]))
def test_rows_end_and_vote_as_the_twin_says(problem, n_trees, missing, n_rows):
    random, trees = np.random.default_rng(0), trees_of(problem, n_trees)
    assert_as_twin(random, problem, trees, awkward_rows(random, problem, trees, n_rows, missing))


@every_way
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


@every_way
@pytest.mark.parametrize("nominal_split", ["multiway", "binary"])
def test_nodes_that_know_a_few_of_thousands_of_values(nominal_split):
    random = np.random.default_rng(0)
    X = random.choice([*range(5), *random.integers(70_000, size=20)], (80, 2))
    y = random.integers(3, size=80)
    problem = problem_of(X, y, nominal=[0, 1], nominal_split=nominal_split)
    trees = trees_of(problem, 4)
    assert_as_twin(random, problem, trees, awkward_rows(random, problem, trees, 200))


@every_way
@pytest.mark.parametrize("most_instructions", [50, hot_nodes.MOST_INSTRUCTIONS])
def test_a_deep_tree_with_many_thresholds_on_one_feature(monkeypatch, most_instructions):
    monkeypatch.setattr(hot_nodes, "MOST_INSTRUCTIONS", most_instructions)
    problem = problem_of(np.arange(200)[:, None], np.arange(200) % 2)
    random, trees = np.random.default_rng(0), [grower_of(problem).grow(problem.weights)]
    assert_as_twin(random, problem, trees, awkward_rows(random, problem, trees, 300))


@every_way
def test_more_features_than_are_tested_at_once(monkeypatch):
    monkeypatch.setattr(walking, "_CELLS_MADE_DENSE", 7_000)
    random = np.random.default_rng(0)
    problem = problem_of(random.normal(size=(150, 200)), random.integers(3, size=150))
    trees = trees_of(problem, 4)
    assert_as_twin(random, problem, trees, awkward_rows(random, problem, trees, 100))


@every_way
def test_rows_that_spread_to_every_leaf_take_no_memory_for_each_row_and_leaf():
    X = np.random.default_rng(0).random((1000, 2))
    tree = TreeClassifier(missing="fractional").fit(X, np.arange(1000) % 2)
    gaps = np.vstack([X[:5], np.full((6000, 2), np.nan)])
    tree.predict(gaps[:9])  # compiling takes memory too
    tracemalloc.start()
    proba = tree.predict_proba(gaps)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(gaps) * tree.get_n_leaves()  # less than one number for each
    np.testing.assert_allclose(proba[:, 1], [0, 1, 0, 1, 0] + [0.5] * 6000)


def test_a_row_ends_where_its_missing_value_spreads():
    random = np.random.default_rng(0)
    X = np.where(random.random((200, 3)) < 0.1, np.nan, random.normal(size=(200, 3)))
    problem = problem_of(X, random.integers(2, size=200), missing="fractional", max_depth=5)
    trees = trees_of(problem, 3)
    ends = Pool(trees).apply(table_of(problem))
    np.testing.assert_array_equal(ends, routing.end_nodes(trees, X))
    assert trees[0].n_children[ends[0]].any()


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
