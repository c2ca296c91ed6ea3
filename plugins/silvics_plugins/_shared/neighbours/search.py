"""The nearest points: by bounding boxes if they are dense, by an inverted index if sparse."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from silvics import Floats, Ints
from silvics_plugins._shared.neighbours import boxes, inverted
from silvics_plugins._shared.neighbours.candidates import Distance

#: With more of its cells filled, a sparse matrix is searched faster as a dense one.
_DENSEST = 0.1
_CELLS_AT_ONCE, _QUERIES_AT_ONCE = 1 << 24, 256

Points: TypeAlias = Any  #: `[row, axis]`, as an array or a SciPy sparse matrix
Map = Callable[[Callable[[Any], Any], Sequence[Any]], Any]


def is_sparse(matrix: Points) -> bool:
    """Whether it is a SciPy matrix that is best left so."""
    rows, columns = matrix.shape
    return not isinstance(matrix, np.ndarray) and bool(matrix.nnz < _DENSEST * rows * columns)


def as_dense(matrix: Points) -> Floats:
    dense: Floats = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    return dense


def as_csr(matrix: Points) -> Points:
    """A copy with sorted indices, and no cell stored twice or stored as 0."""
    csr = csr_array(matrix, dtype=float, copy=True)
    csr.sum_duplicates()
    csr.eliminate_zeros()
    return csr


class Search:
    """Points `[row, axis]`, dense or sparse, laid out for finding the nearest. It copies them."""

    def __init__(self, points: Points, metric: Distance) -> None:
        self.n_rows, self._metric = points.shape[0], metric
        self._layout = (
            inverted.build(as_csr(points), metric)
            if is_sparse(points)
            else boxes.build(as_dense(points), metric)
        )

    def nearest(self, points: Points, k: int, map: Map = map) -> Ints:
        """The `k` nearest rows to each point, or all of them if there are fewer."""
        (n_points, n_axes), layout, metric = points.shape, self._layout, self._metric
        found = np.empty((n_points, k := min(k, self.n_rows)), np.int64)
        if k == 0:
            return found
        if isinstance(layout, inverted.InvertedIndex):
            points = as_csr(points)

            def search(rows: slice) -> None:
                found[rows] = inverted.nearest(layout, metric, points[rows], k)

            list(map(search, batches(n_points, _QUERIES_AT_ONCE)))
        else:
            for rows in batches(n_points, _CELLS_AT_ONCE // (n_axes + 1) + 1):
                self._search_dense(layout, as_dense(points[rows]), found[rows], map)
        return found

    def nearest_others(self, points: Points, k: int, map: Map = map) -> Ints:
        """As `nearest`, for the points that were laid out: no row is its own neighbour."""
        found = self.nearest(points, k + 1, map)
        other = found != np.arange(len(found))[:, None]
        other[:, -1] &= ~other.all(axis=1)  # a row with many earlier copies is not in its own list
        return np.reshape(found[other], (len(found), found.shape[1] - 1))

    def _search_dense(self, layout: boxes.Boxes, points: Floats, found: Ints, map: Map) -> None:
        metric, k = self._metric, found.shape[1]

        def search(rows: Ints) -> None:
            found[rows] = boxes.nearest(layout, metric, points[rows], k)

        list(map(search, boxes.compact_groups(points, metric)))


def batches(n: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, n, size)]
