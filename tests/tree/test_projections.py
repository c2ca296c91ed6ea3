"""Trees that split on linear combinations of features."""

import pickle
import tracemalloc

import attrs
import numpy as np
import pytest
import scipy.sparse

from silvics import Feature, Grower, Pool, Schema, Table, resolve
from silvics.tree.grow.projecting import projected
from tests.reference import routing

RANDOM = np.random.default_rng(0)
NUMBERS = np.where(RANDOM.random((300, 3)) < 0.05, np.nan, RANDOM.normal(size=(300, 3)))
VALUES = np.column_stack([NUMBERS, RANDOM.integers(3, size=300)])
Y = ((VALUES[:, 0] - VALUES[:, 1] > 0) ^ (VALUES[:, 3] == 0)).astype(np.int32)
SCHEMA = Schema((*map(Feature, "abc"), Feature("d", "nominal", ("x", "y", "z"))))
TABLE = Table(SCHEMA, VALUES, np.array([0, 1]), Y)
MATRIX = np.array([[0, 0, 0, 0], [1, -1, 0, 0], [0.3, 0, 2, 0]])


def slowly_projected(matrix):
    """The table with a column for each projection, added up term by term."""
    columns = [
        [sum((c * x for c, x in zip(terms, row) if c), 0.0) for terms in matrix] for row in VALUES
    ]
    features = SCHEMA.features + tuple(Feature(f"p{k}") for k in range(len(matrix)))
    return attrs.evolve(TABLE, schema=Schema(features), matrix=np.hstack([VALUES, columns]))


@pytest.mark.parametrize(
    ("criterion", "pruner", "settings"),
    [
        ("gini", None, {}),
        ("gini", "error_based", {}),
        ("gini", None, {"cuts": "random"}),
        ("gini", None, {"missing": "fractional", "max_depth": 4}),
    ],
)
def test_a_tree_is_the_one_grown_on_further_columns(criterion, pruner, settings):
    pruner, wide = pruner and resolve("pruner", pruner), slowly_projected(MATRIX)
    tree = Grower(TABLE, criterion, pruner).grow(TABLE.weights, 1, projections=MATRIX, **settings)
    twin = Grower(wide, criterion, pruner).grow(TABLE.weights, 1, **settings)
    np.testing.assert_array_equal(tree.threshold, twin.threshold)
    assert tree.projections.n_projections == len(set(twin.feature) - {-1, 0, 1, 2, 3}) > 0
    np.testing.assert_array_equal(
        Pool([pickle.loads(pickle.dumps(tree))]).predict_proba(TABLE),
        Pool([twin]).predict_proba(wide),
    )


def test_each_tree_of_a_pool_is_routed_by_its_own_projections_in_any_batch():
    def draw(random, weights):
        return random.normal(size=(2, 4)) * [1, 1, 1, 0]

    trees = Grower(TABLE, "gini").grow_many(3, lambda _: TABLE.weights, 7, projections=draw)
    trees.insert(1, Grower(TABLE, "gini").grow(TABLE.weights))
    ends = Pool(trees).apply(TABLE)
    for position, at in enumerate([0, 2, 3]):
        wide = slowly_projected(draw(np.random.default_rng((7, position)), None))
        assert trees[at].projections.n_projections == 2
        np.testing.assert_array_equal(ends[at], routing.end_nodes([trees[at]], wide.values)[0])
    sparse = attrs.evolve(TABLE, matrix=scipy.sparse.csr_matrix(VALUES))
    many = TABLE.take(np.arange(9000) % 300)
    np.testing.assert_array_equal(Pool(trees).apply(sparse), ends)
    np.testing.assert_array_equal(Pool(trees).apply(many)[:, -300:], ends)
    np.testing.assert_array_equal(Pool(trees).apply(TABLE.take(slice(5, 6))), ends[:, 5:6])


def test_sparse_rows_and_a_sparse_matrix_give_the_same_tree():
    sparse = attrs.evolve(TABLE, matrix=scipy.sparse.csr_matrix(VALUES))
    tree = Grower(sparse, "gini").grow(TABLE.weights, projections=scipy.sparse.coo_array(MATRIX))
    twin = Grower(TABLE, "gini").grow(TABLE.weights, projections=MATRIX)
    np.testing.assert_array_equal(tree.threshold, twin.threshold)


def test_words_of_a_wide_text_are_projected_without_the_others_and_get_their_importance():
    n_rows, n_words = 2000, 20_000
    rows = np.arange(1, 41)
    text = scipy.sparse.csr_array((np.ones(40), (rows, 7 + rows % 2)), (n_rows, n_words))
    table = Table(Schema.of_numbers(n_words), text, [0, 1], text.sum(axis=1))
    grower, both = Grower(table, "gini"), text[[1]] + text[[2]]
    tree = grower.grow(table.weights, features=[n_words], projections=both)
    np.testing.assert_allclose(tree.importances(n_words)[[7, 8]], 0.5)
    tracemalloc.start()
    projected(table, tree.projections)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1e6


def test_importances_go_to_the_features_of_a_projection_whatever_their_units():
    table = attrs.evolve(TABLE, matrix=VALUES * [1000, 1, 1, 1])
    tree = Grower(table, "gini").grow(table.weights, features=[4], projections=[[1e-3, -1, 0, 0]])
    np.testing.assert_allclose(tree.importances(4), [0.5, 0.5, 0, 0], atol=0.05)
    assert tree.pruned([0]).projections is None


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[1, 0, 0, 1]], "nominal feature 'd' cannot be projected"),
        ([[1, 0, 0]], "with 4 columns"),
        ([[np.nan, 0, 0, 0]], "NaN or infinite"),
    ],
)
def test_unsound_projections_are_refused(matrix, message):
    with pytest.raises(ValueError, match=message):
        Grower(TABLE, "gini").grow(TABLE.weights, projections=matrix)
