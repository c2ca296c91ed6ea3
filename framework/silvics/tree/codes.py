"""Rank-code each feature once, so that growing compares small whole numbers and never floats."""

from typing import Any

import numpy as np
import scipy.sparse

from silvics.arrays import Array, Floats
from silvics.compiler import kernel
from silvics.compiler.intrinsics import unsigned
from silvics.data.table import Table
from silvics.threads import map_threads

#: Where one feature's codes are. Each feature has its own array, as narrow as its values allow.
COLUMN = np.dtype(
    [
        ("address", np.int64),
        ("width", np.int64),  # bytes for a code; 0 for a sparse column, which lists rows and codes
        ("size", np.int64),
        ("missing_code", np.int64),  # above the code of every number
        ("common", np.int64),  # the code of most rows, and of all that are not listed; or -1
        ("n_levels", np.int64),  # 0 for a numeric feature
        ("bit", np.int64),  # its bit in `Codes.uncommon`, or -1
    ]
)
_CELLS_AT_ONCE = 1 << 19
_SPARSE_BELOW = 1 / 32  # the share of stored cells under which a sparse column stays sparse
_COMMON_FROM = 0.7  # the share of rows from which a value counts as common

#: A feature's array, and its fields from `width` to `n_levels`.
_Coded = tuple[Array, tuple[int, ...]]


class Codes:
    """The order-preserving codes of a table's features."""

    def __init__(self, table: Table, n_jobs: int | None) -> None:
        self._n_levels = [len(feature.levels) for feature in table.schema.features]
        sparse = scipy.sparse.issparse(table.matrix)
        matrix = table.matrix.tocsc() if sparse else table.matrix
        code = self._code_sparse if sparse else self._code_dense
        step = (
            256 if sparse else max(min(_CELLS_AT_ONCE // len(table), 8), 1)
        )  # 8 fill a cache line
        batches = [
            range(table.n_features)[at : at + step] for at in range(0, table.n_features, step)
        ]
        coded = [
            each
            for batch in map_threads(lambda b: code(matrix, b), batches, n_jobs)
            for each in batch
        ]
        self._arrays = [array for array, _ in coded]  # what the addresses point into
        self.columns = np.array([(a.ctypes.data, *fields, -1) for a, fields in coded], COLUMN)
        self.uncommon = self._mark_uncommon(len(table))

    def _code_dense(self, matrix: Array, features: range) -> list[_Coded]:
        batch = np.array(matrix[:, features.start : features.stop].T, float, order="C")
        return [self._dense(feature, values) for feature, values in zip(features, batch)]

    def _code_sparse(self, matrix: Any, features: range) -> list[_Coded]:
        coded, n_rows = [], matrix.shape[0]
        for feature in features:
            stored = slice(matrix.indptr[feature], matrix.indptr[feature + 1])
            rows, values = matrix.indices[stored], matrix.data[stored]
            if len(rows) >= n_rows * _SPARSE_BELOW:
                dense = np.zeros(n_rows)
                dense[rows] = values
                coded.append(self._dense(feature, dense))
            else:
                codes, n_values = _rank(np.append(values, 0.0))
                listed = np.concatenate([rows, codes[:-1]]).astype(np.uint32)
                coded.append((listed, (0, len(rows), n_values, codes[-1], 0)))
        return coded

    def _dense(self, feature: int, values: Floats) -> _Coded:
        n_levels = self._n_levels[feature]
        codes, n_values = (values.astype(np.uint32), n_levels) if n_levels else _rank(values)
        width = 1 if n_values < 1 << 8 else 2 if n_values < 1 << 16 else 4
        common = _common_code(codes) if width < 4 else -1
        return codes.astype(f"u{width}", copy=False), (
            width,
            len(codes),
            n_values,
            common,
            n_levels,
        )

    def _mark_uncommon(self, n_rows: int) -> Array:
        """For each 64 features that have a common value, a word for each row: which it lacks."""
        marked = np.flatnonzero((self.columns["common"] >= 0) & (self.columns["width"] > 0))
        marked = marked if len(marked) >= 8 else marked[:0]  # too few to be worth a look
        self.columns["bit"][marked] = np.arange(len(marked))
        uncommon = np.zeros((-(-len(marked) // 64), n_rows), np.int64)
        for bit, feature in enumerate(marked.tolist()):
            common = self.columns["common"][feature]
            _set_bit(uncommon[bit // 64], bit % 64, self._arrays[feature], common)
        return uncommon


def _rank(values: Floats) -> tuple[Array, int]:
    """Each value's rank among the distinct numbers, and their count, which is also NaN's code."""
    codes = np.empty(len(values), np.uint32)
    n_values = _rank_whole_numbers(values, codes)
    if n_values < 0:
        # Sorting keys that end in their row is many times faster than argsort, above all where
        # values repeat. The bits that the row displaces seldom matter, and timsort then mends it.
        row_mask = (1 << len(values).bit_length()) - 1
        order = _sort_keys(values, row_mask)
        order.sort()
        order &= row_mask
        while (n_values := _rank_in_order(values, order, codes)) < 0:
            order = order[np.argsort(values[order], kind="stable")]
    return codes, n_values


@kernel
def _sort_keys(values: Floats, row_mask: int) -> Array:
    """Whole numbers that ascend as the values do, with NaN last."""
    bits, keys, largest = values.view(np.int64), np.empty(len(values), np.int64), (1 << 63) - 1
    for row in range(len(values)):
        key = bits[row] ^ (bits[row] >> 63 & largest) if values[row] == values[row] else largest
        keys[row] = key & ~row_mask | row
    return keys


@kernel
def _rank_whole_numbers(values: Floats, codes: Array) -> int:
    """Rank without sorting, if the values are whole numbers in a narrow range. Otherwise -1."""
    low, high, whole = 1 << 62, -(1 << 62), True
    for row in range(len(values)):
        number = int(values[row] if abs(values[row]) < 1e15 else 0.0)
        low, high, whole = min(low, number), max(high, number), whole & (number == values[row])
    if not whole or high - low > 4 * len(values) + 256:
        return -1
    for row in range(len(values)):
        codes[row] = int(values[row]) - low
    if high - low < 2:
        return high - low + 1
    rank, n_values = np.zeros(high - low + 1, np.uint32), 0
    for row in range(len(values)):
        rank[codes[row]] = 1
    for offset in range(len(rank)):
        n_values, rank[offset] = n_values + rank[offset], n_values
    for row in range(len(values) if n_values < len(rank) else 0):
        codes[row] = rank[codes[row]]
    return n_values


@kernel(allocates=False)
def _rank_in_order(values: Floats, order: Array, codes: Array) -> int:
    """Returns the number of distinct values, or -1 if `order` does not sort them."""
    n_values, previous, ascending = 0, np.nan, True
    for at in range(len(order)):
        row = unsigned(order[at])
        present = values[row] == values[row]
        ascending &= not values[row] < previous
        n_values += present & (values[row] != previous)
        codes[row], previous = n_values - present, values[row]
    return n_values if ascending else -1


@kernel(allocates=False)
def _common_code(codes: Array) -> int:
    """The code that most of a sample has (by Boyer and Moore's majority vote), or -1."""
    sample, leader, lead = codes[:: len(codes) // 128 + 1], 0, 0
    for code in sample:
        leader = leader if lead else code
        lead += 1 if code == leader else -1
    votes = 0
    for code in sample:
        votes += code == leader
    return leader if votes >= _COMMON_FROM * len(sample) else -1


@kernel(allocates=False)
def _set_bit(words: Array, bit: int, codes: Array, common: int) -> None:
    for row in range(len(words)):
        words[row] |= (codes[row] != common) << bit
