"""Hold a large matrix `[node, class]` that is mostly zeros as its other cells.

With hundreds of classes, most nodes have only a few. Such a matrix is dense only while it is in
use, and for that long it is one and the same array to all who ask.
"""

import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from silvics.arrays import Floats, Ints, as_floats

#: A matrix is packed from so many cells and columns on, if at most this share of them is not 0.
_LEAST_CELLS, _LEAST_COLUMNS, _MOST_FILLED = 1 << 19, 16, 1 / 6
#: So many stay dense after use, or a loop over a tree's nodes would unpack it for each.
_N_KEPT_DENSE = 3

_by_dense_id: "weakref.WeakValueDictionary[int, Packed]" = weakref.WeakValueDictionary()
_kept_dense: "weakref.WeakKeyDictionary[Packed, Floats]" = weakref.WeakKeyDictionary()
_lock = threading.Lock()


class Packed:
    def __init__(self, shape: tuple[int, ...], places: Ints, cells: Floats) -> None:
        self._parts = shape, places, cells
        self._dense: weakref.ref[Floats] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self._parts[0]

    @property
    def n_filled(self) -> int:
        return len(self._parts[2])

    def sparse(self) -> csr_array:
        (n_rows, width), places, cells = self._parts
        start = np.searchsorted(places, np.arange(n_rows + 1) * width)
        return csr_array((cells, places.astype(np.int64) % width, start), (n_rows, width))

    def __reduce__(self) -> tuple[Any, ...]:
        return Packed, self._parts

    def stand_for(self, matrix: Floats) -> None:
        self._dense, _by_dense_id[id(matrix)] = weakref.ref(matrix), self

    def dense(self) -> Floats:
        with _lock:
            matrix = self.in_use()
            if matrix is None:
                matrix = _kept_dense[self] = self._unpacked()
                self.stand_for(matrix)
                for older in list(_kept_dense)[:-_N_KEPT_DENSE]:
                    del _kept_dense[older]
            return matrix

    def in_use(self) -> Floats | None:
        return self._dense() if self._dense else None

    def _unpacked(self) -> Floats:
        shape, places, cells = self._parts
        matrix = np.zeros(shape)
        matrix.ravel()[places] = cells
        return as_floats(matrix)


def packed(given: ArrayLike | Packed | csr_array) -> Floats | Packed:
    """A matrix as it is best held. What was unpacked is not packed a second time."""
    if isinstance(given, Packed):
        return given
    if isinstance(given, csr_array):
        return _of_sparse(given)
    matrix = as_floats(given, "the values [node, class]")
    if matrix.ndim != 2 or matrix.size < _LEAST_CELLS or matrix.shape[1] < _LEAST_COLUMNS:
        return matrix
    if (known := _by_dense_id.get(id(matrix))) is not None and known.in_use() is matrix:
        return known
    is_filled = matrix.ravel() != 0
    if np.count_nonzero(is_filled) > _MOST_FILLED * matrix.size:
        return matrix
    places = np.flatnonzero(is_filled).astype(np.min_scalar_type(matrix.size))
    held = Packed(matrix.shape, places, matrix.ravel()[places])
    held.stand_for(matrix)
    return held


def _of_sparse(matrix: csr_array) -> Floats | Packed:
    size = matrix.shape[0] * matrix.shape[1]
    if size < _LEAST_CELLS or matrix.shape[1] < _LEAST_COLUMNS or matrix.nnz > _MOST_FILLED * size:
        return as_floats(matrix.toarray())
    cells = matrix.tocoo()
    cells.sum_duplicates()
    places = np.ravel_multi_index(cells.coords, matrix.shape)
    return Packed(matrix.shape, places.astype(np.min_scalar_type(size)), cells.data)


def as_sparse(held: Floats | Packed) -> csr_array:
    """The matrix, without unpacking it."""
    return held.sparse() if isinstance(held, Packed) else csr_array(held)


def unpacked(held: Floats | Packed) -> Floats:
    return held.dense() if isinstance(held, Packed) else held


class Matrices(Sequence[Floats]):
    """Some matrices as they are best held. Each is unpacked when it is asked for."""

    held: tuple[Floats | Packed, ...]

    def __init__(self, given: Iterable[ArrayLike | Packed]) -> None:
        each = given.held if isinstance(given, Matrices) else given
        self.held = tuple(map(packed, each))

    def __len__(self) -> int:
        return len(self.held)

    def __getitem__(self, at: Any) -> Any:
        return Matrices(self.held[at]) if isinstance(at, slice) else unpacked(self.held[at])

    def __iter__(self) -> Iterator[Floats]:
        return map(unpacked, self.held)
