"""Rank-code each feature once, so that growing compares small whole numbers and never floats."""

from typing import Any

import numpy as np
import scipy.sparse

from silvics.arrays import Array, Floats
from silvics.compiler import kernel
from silvics.compiler.intrinsics import array_at
from silvics.data.table import Table
from silvics.threads import map_threads
from silvics.tree.tree import find_level

#: Where one feature's codes are. Each feature has its own array, as narrow as its values allow.
COLUMN = np.dtype(
    [
        ("address", np.int64),
        ("width", np.int64),  # bytes for a code; 0 for a sparse column
        ("size", np.int64),
        ("missing_code", np.int64),  # above the code of every number
        ("n_levels", np.int64),  # 0 for a numeric feature
        ("zero_code", np.int64),  # the code of the rows that a sparse column does not list
    ]
)
_CELLS_AT_ONCE = 1 << 19
_SPARSE_BELOW = 1 / 32  # the share of stored cells under which a sparse column stays sparse


class Codes:
    """The order-preserving codes of a table's features."""

    def __init__(self, table: Table, n_jobs: int | None) -> None:
        self.columns = np.zeros(table.n_features, COLUMN)
        self.columns["n_levels"] = [len(feature.levels) for feature in table.schema.features]
        self._arrays: list[Array] = []  # what the addresses point into
        self._sparse = scipy.sparse.issparse(table.matrix)
        self._matrix = table.matrix.tocsc() if self._sparse else table.matrix
        step = max(_CELLS_AT_ONCE // len(table), 1)
        batches = [slice(start, start + step) for start in range(0, table.n_features, step)]
        map_threads(self._code_sparse if self._sparse else self._code_dense, batches, n_jobs)
        del self._matrix

    def _code_dense(self, features: slice) -> None:
        batch = np.require(self._matrix[:, features].T, float, "CW")
        for feature, values in enumerate(batch, features.start):
            self._store_dense(feature, values)

    def _code_sparse(self, features: slice) -> None:
        matrix, n_rows = self._matrix, self._matrix.shape[0]
        for feature in range(matrix.shape[1])[features]:
            stored = slice(matrix.indptr[feature], matrix.indptr[feature + 1])
            rows, values = matrix.indices[stored], matrix.data[stored]
            if len(rows) >= n_rows * _SPARSE_BELOW:
                dense = np.zeros(n_rows)
                dense[rows] = values
                self._store_dense(feature, dense)
            else:
                codes, n_values = _rank(np.append(values, 0.0))
                listed = np.concatenate([rows, codes[:-1]]).astype(np.uint32)
                self._store(feature, listed, 0, len(rows), n_values, codes[-1])

    def _store_dense(self, feature: int, values: Floats) -> None:
        n_levels = self.columns[feature]["n_levels"]
        codes, n_values = (values, n_levels) if n_levels else _rank(values)
        codes = codes.astype(np.min_scalar_type(n_values), copy=False)
        self._store(feature, codes, codes.itemsize, len(codes), n_values, 0)

    def _store(
        self, feature: int, array: Array, width: int, size: int, n_values: int, zero: int
    ) -> None:
        self._arrays.append(array)
        n_levels = self.columns[feature]["n_levels"]
        self.columns[feature] = (array.ctypes.data, width, size, n_values, n_levels, zero)


def _rank(values: Floats) -> tuple[Array, int]:
    """Each value's rank among the distinct numbers, and their count, which is also NaN's code."""
    codes = np.empty(len(values), np.uint32)
    n_values = _rank_whole_numbers(values, codes, np.zeros(len(values) + 256, np.uint32))
    if n_values < 0:
        missing = np.isnan(values)  # NumPy's fast sort is not used where it finds a NaN
        order = np.argsort(np.where(missing, np.inf, values) if missing.any() else values)
        n_values = _rank_in_order(values, order, codes)
    return codes, n_values


@kernel(allocates=False)
def _rank_whole_numbers(values: Floats, codes: Array, rank: Array) -> int:
    """Rank without sorting, if the values are whole numbers in a narrow range. Otherwise -1."""
    low, high = 1 << 62, -(1 << 62)
    for value in values:
        if not (abs(value) < 1e15 and int(value) == value):
            return -1
        low, high = min(low, int(value)), max(high, int(value))
    if high - low >= len(rank):
        return -1
    for row in range(len(values)):
        codes[row] = int(values[row]) - low
        rank[codes[row]] = 1
    n_values = 0
    for offset in range(high - low + 1):
        n_values, rank[offset] = n_values + rank[offset], n_values
    for row in range(len(values)):
        codes[row] = rank[codes[row]]
    return n_values


@kernel(allocates=False)
def _rank_in_order(values: Floats, order: Array, codes: Array) -> int:
    n_values, previous = 0, np.nan
    for row in order:
        if values[row] == values[row]:
            n_values += values[row] != previous
            previous = values[row]
            codes[row] = n_values - 1
    for row in range(len(values)):
        if values[row] != values[row]:
            codes[row] = n_values
    return n_values


def gather(column: Any, rows: Array, keys: Array) -> tuple[int, int]:
    """Put the codes of `rows`, which ascend, in `keys`. Returns the lowest and the highest."""
    if column.width == 1:
        _gather_dense(array_at(column.address, (column.size,), np.uint8), rows, keys)
    elif column.width == 2:
        _gather_dense(array_at(column.address, (column.size,), np.uint16), rows, keys)
    elif column.width == 4:
        _gather_dense(array_at(column.address, (column.size,), np.uint32), rows, keys)
    else:
        _gather_sparse(column, rows, keys)
    low = high = keys[0]
    for i in range(len(rows)):
        low, high = min(low, keys[i]), max(high, keys[i])
    return np.int64(low), np.int64(high)  # type: ignore[return-value]


def _gather_dense(codes: Array, rows: Array, keys: Array) -> None:
    for i in range(len(rows)):
        keys[i] = codes[rows[i]]


def _gather_sparse(column: Any, rows: Array, keys: Array) -> None:
    """Look each row of the shorter list up in the longer one."""
    listed = array_at(column.address, (2, column.size), np.uint32)
    for i in range(len(rows)):
        keys[i] = column.zero_code
    if column.size < len(rows):
        for at in range(column.size):
            i = find_level(rows, 0, len(rows), listed[0, at])
            if i >= 0:
                keys[i] = listed[1, at]
    else:
        for i in range(len(rows)):
            at = find_level(listed[0], 0, column.size, rows[i])
            if at >= 0:
                keys[i] = listed[1, at]
