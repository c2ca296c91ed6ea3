"""The values of nodes as the rows of a sparse matrix, so that 1,000 classes take little room."""

import numpy as np
from scipy.sparse import csr_array

from silvics.arrays import Array, Floats, Ints
from silvics.tree.packing import as_sparse
from silvics.tree.tree import Tree


def values_at(tree: Tree, nodes: Ints) -> csr_array:
    return as_sparse(tree.held_values)[nodes]


def with_cells(vectors: csr_array, cells: Array) -> csr_array:
    """Other numbers in the same places, less any that are 0."""
    made = csr_array((cells, vectors.indices, vectors.indptr), vectors.shape, copy=True)
    made.eliminate_zeros()
    return made


def for_each_cell(vectors: csr_array, per_row: Array) -> Array:
    return np.repeat(per_row, np.diff(vectors.indptr))


def row_sums(vectors: csr_array) -> Floats:
    """Added from left to right, as in prediction."""
    sums: Floats = vectors @ np.ones(vectors.shape[1])
    return sums


def distinct_rows(vectors: csr_array) -> tuple[csr_array, Ints]:
    """Each distinct row once, and the position of every row among those."""
    lengths = np.diff(vectors.indptr)
    first_equal = np.empty(len(lengths), np.intp)
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        cells = vectors.indptr[rows, None] + np.arange(length)
        parts = lengths[rows], vectors.indices[cells], vectors.data[cells]
        keys = np.ascontiguousarray(np.column_stack(parts))
        as_bytes = keys.view(np.dtype((np.void, keys.strides[0]))).ravel()
        _, firsts, positions = np.unique(as_bytes, return_index=True, return_inverse=True)
        first_equal[rows] = rows[firsts[positions]]
    kept, positions = np.unique(first_equal, return_inverse=True)
    return vectors[kept], positions
