"""An inverted index, for sparse points: a query visits only the cells on its own axes.

A squared distance is the two points' squared lengths, put right on each axis that they share. That
sum cancels, so it only screens the rows. Those that pass are measured axis by axis, as dense ones
are, and so they tie as dense ones do.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from silvics import Floats, Ints, kernel
from silvics_plugins._shared.neighbours.candidates import Candidates, Distance, offer, term

#: More than rounding can move a screened distance, as a share of the two squared lengths.
_ROUNDING = 1e-9


class Compressed(NamedTuple):
    """A CSR or CSC matrix, with its indices sorted."""

    indptr: Ints
    indices: Ints
    data: Floats

    @classmethod
    def of(cls, matrix: csr_array) -> "Compressed":
        indptr, indices = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
        return cls(indptr, indices, matrix.data.astype(float))


class InvertedIndex(NamedTuple):
    by_row: Compressed
    by_axis: Compressed
    lengths: Floats  #: each row's squared distance from the origin


def build(points: csr_array, metric: Distance) -> InvertedIndex:
    by_row = Compressed.of(points)
    return InvertedIndex(by_row, Compressed.of(points.tocsc()), _lengths(by_row, metric))


def nearest(index: InvertedIndex, metric: Distance, points: csr_array, k: int) -> Ints:
    """The rows `[query, k]` nearest to some CSR points; 1 ≤ k ≤ the number of rows."""
    queries, n_rows = Compressed.of(points), len(index.lengths)
    found = Candidates.empty(points.shape[0], k, n_rows)
    _search(index, metric, queries, _lengths(queries, metric), found, np.zeros(n_rows))
    return found.rows


@kernel
def _lengths(points: Compressed, metric: Distance) -> Floats:
    lengths = np.zeros(len(points.indptr) - 1)
    for row in range(len(lengths)):
        for at in range(points.indptr[row], points.indptr[row + 1]):
            axis = points.indices[at]
            lengths[row] += term(points.data[at], metric.factor[axis], metric.cap[axis])
    return lengths


@kernel(allocates=False)
def _search(
    index: InvertedIndex,
    metric: Distance,
    queries: Compressed,
    lengths: Floats,
    found: Candidates,
    corrections: Floats,
) -> None:
    indptr, rows, values = index.by_axis
    for query in range(len(lengths)):
        for at in range(queries.indptr[query], queries.indptr[query + 1]):
            axis, a = queries.indices[at], queries.data[at]
            factor, cap = metric.factor[axis], metric.cap[axis]
            for cell in range(indptr[axis], indptr[axis + 1]):
                b = values[cell]
                apart = term(a, factor, cap) + term(b, factor, cap)
                corrections[rows[cell]] += term(a - b, factor, cap) - apart
        for row in range(len(corrections)):
            least = (lengths[query] + index.lengths[row]) * (1 - _ROUNDING) + corrections[row]
            corrections[row] = 0.0
            if not least > found.distances[query, -1]:  # NaN passes, if a length overflowed
                offer(found, query, _distance(queries, query, index.by_row, row, metric), row)


def _distance(a: Compressed, row_a: int, b: Compressed, row_b: int, metric: Distance) -> float:
    i, stop_a = a.indptr[row_a], a.indptr[row_a + 1]
    j, stop_b = b.indptr[row_b], b.indptr[row_b + 1]
    distance, past_all = 0.0, len(metric.factor)
    while i < stop_a or j < stop_b:
        axis_a = a.indices[i] if i < stop_a else past_all
        axis_b = b.indices[j] if j < stop_b else past_all
        axis, difference = min(axis_a, axis_b), 0.0
        if axis_a == axis:
            difference, i = a.data[i], i + 1
        if axis_b == axis:
            difference, j = difference - b.data[j], j + 1
        distance += term(difference, metric.factor[axis], metric.cap[axis])
    return distance
