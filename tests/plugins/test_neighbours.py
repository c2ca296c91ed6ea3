import numpy as np
import pytest
from scipy import sparse

from silvics import Feature, Schema, Table
from silvics_plugins._shared import neighbours
from silvics_plugins._shared.neighbours import Index
from tests.plugins.pools_of import grown
from tests.reference.catalogue import squared_distances


def numbers(values):
    values = np.array(values, float)
    values = values.reshape(len(values), -1)
    return Table(Schema.of_numbers(values.shape[1]), values)


def nearest(rows, query, k, **options):
    return Index.of(numbers(rows), **options).nearest(numbers([query]), k)[0].tolist()


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("n_rows", [1, 5, 64, 65, 700])
def test_the_search_is_exact_on_nominal_missing_and_infinite_cells(n_rows, scale):
    table, queries = grown(1, n_rows).table, grown(1, 130, seed=5).table
    found = Index.of(table, scale).nearest(queries, 7)
    squares = squared_distances(table, queries, scale)
    np.testing.assert_allclose(np.take_along_axis(squares, found, 1), np.sort(squares)[:, :7])


@pytest.mark.parametrize("n_features", [1, 2, 12])
def test_of_equally_near_rows_the_first_is_the_nearer(n_features):
    table = numbers(np.random.default_rng(0).integers(3, size=(900, n_features)))
    squares = squared_distances(table, table, scale=False)
    np.fill_diagonal(squares, np.inf)
    expected = np.argsort(squares, kind="stable")[:, :70]
    assert (Index.of(table, scale=False).nearest_others(table, 70) == expected).all()


def test_numbers_are_standardised_unless_told_otherwise():
    rows = [[0, 0], [1, 30], [0, 1000]]
    assert nearest(rows, [1, 0], 1) == [1]
    assert nearest(rows, [1, 0], 1, scale=False) == [0]


def test_all_other_nominal_values_are_equally_far():
    table = Table(Schema((Feature("c", "nominal", tuple("abcd")),)), np.array([[0.0], [2], [3]]))
    assert Index.of(table).nearest(table.with_values([[3]]), 3).tolist() == [[2, 0, 1]]


def test_a_missing_cell_is_nearest_to_another_and_then_to_the_mean():
    assert nearest([0, 4, 10, np.nan], np.nan, 4) == [3, 1, 0, 2]


@pytest.mark.parametrize("size", [1e-300, 1.0, 5e307])
def test_the_size_of_numbers_does_not_matter(size):
    rows = np.array([-3, -1, 0.5, 3]) * size
    assert nearest(rows, size, 3) == [2, 1, 3]
    assert nearest(rows, np.inf, 2) == [3, 2]


def test_rows_that_are_all_alike_are_taken_in_order():
    table = numbers(np.tile([1, np.inf], (200, 1)))
    found = Index.of(table).nearest_others(table, 2)
    assert found[[0, 1, 199]].tolist() == [[1, 2], [0, 2], [0, 1]]


def test_a_single_row_has_no_others():
    assert Index.of(numbers([1])).nearest_others(numbers([1]), 3).shape == (1, 0)


def as_table(matrix, weights=None):
    return Table(Schema.of_numbers(matrix.shape[1]), matrix, weights=weights)


def words(n_rows, seed, density=0.04):
    """Small counts, so that ties are common, with some empty rows."""
    random = np.random.default_rng(seed)
    counts = random.integers(1, 3, (n_rows, 60)) * (random.random((n_rows, 60)) < density)
    return counts.astype(float)


@pytest.mark.parametrize("density", [0, 0.04, 0.4])
@pytest.mark.parametrize("held", [sparse.csr_matrix, np.array])
@pytest.mark.parametrize("asked", [sparse.csr_matrix, np.array])
def test_sparse_rows_are_found_and_tied_as_dense_ones_are(density, held, asked):
    rows, queries = words(300, 0, density) * 0.1, words(280, 1) * 0.1
    squares = squared_distances(as_table(rows), as_table(queries), scale=False)
    dense = Index.of(as_table(rows), scale=False).nearest(as_table(queries), 6)
    found = Index.of(as_table(held(rows)), scale=False).nearest(as_table(asked(queries)), 6)
    assert (found == dense).all()
    np.testing.assert_allclose(np.take_along_axis(squares, found, 1), np.sort(squares)[:, :6])


def test_sparse_rows_are_standardised_with_their_weights_and_may_be_missing_or_infinite():
    rows, queries, weights = words(200, 0), words(50, 1), np.arange(200.0) % 3 + 1
    rows[::17, 3], rows[5, 4], rows[:, 9] = np.nan, np.inf, np.arange(200) + 1e6
    queries[::7, 3:6] = np.nan
    squares = squared_distances(as_table(rows, weights), as_table(queries))
    index = Index.of(as_table(sparse.csr_matrix(rows), weights))
    found = index.nearest(as_table(sparse.csr_matrix(queries)), 6)
    np.testing.assert_allclose(np.take_along_axis(squares, found, 1), np.sort(squares)[:, :6])


def test_a_sparse_table_is_not_made_dense():
    n = int(neighbours.MAX_CELLS**0.5) + 1
    matrix = sparse.eye(n, format="csr")
    found = Index.of(as_table(matrix)).nearest(as_table(matrix[[7, n - 1]]), 1)
    assert found.tolist() == [[7], [n - 1]]


def test_a_dense_table_that_is_too_large_is_refused():
    n = int(neighbours.MAX_CELLS**0.5) + 1
    with pytest.raises(ValueError, match="cells, but there are 16,385 rows"):
        Index.of(as_table(np.broadcast_to(0.0, (n, n))))


def test_nominal_columns_of_many_values_and_unseen_ones_tie_by_position():
    random = np.random.default_rng(0)
    schema = Schema(tuple(Feature(f"c{n}", "nominal", tuple(range(n))) for n in (2, 3, 40)))
    rows = random.integers([2, 3, 40], size=(400, 3)).astype(float)
    table, queries = Table(schema, rows), Table(schema, random.integers([3, 4, 41], size=(60, 3)))
    expected = np.argsort(squared_distances(table, queries), kind="stable")[:, :9]
    assert (Index.of(table).nearest(queries, 9) == expected).all()


def test_rows_far_from_most_others_are_told_apart_despite_rounding():
    rows = np.zeros((200, 12))
    rows[:, 0], rows[150:, 1] = np.arange(200), 1e12
    assert nearest(rows, rows[170], 3, scale=False) == [170, 169, 171]
