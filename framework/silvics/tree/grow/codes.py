"""Rank-code each feature once, so that growing compares small whole numbers and never floats."""

import copy
import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from silvics.arrays import Array, Floats, Ints
from silvics.compiler import kernel
from silvics.compiler.intrinsics import unsigned
from silvics.data.table import Table
from silvics.threads import map_threads

_CELLS_AT_ONCE, _CELLS_PER_TILE = 1 << 19, 1 << 12
_SPARSE_BELOW = 1 / 32  # the share of stored cells under which a sparse column stays sparse
_SPARSE_FROM = 1 << 26  # cells; with fewer, a byte for each is little, and much faster to read
_WIDE = 1000  # features
_MOSTLY_ZEROS = 4  # rows for each that is not 0, from which the zeros are ranked as one
_LAST_KEY = (1 << 63) - 1
_COMMON_FROM = 0.7  # the share of rows from which a value counts as common


class Column(NamedTuple):
    """Where one feature's codes are. Each has its own array, as narrow as its values allow."""

    address: int
    width: int  #: bytes for a code; 0 for a sparse column, which lists rows and then codes
    size: int
    missing_code: int  #: above the code of every value that is present
    top_code: int  #: no code is higher
    common: int  #: the code of most rows, and of all that are not listed; or -1
    n_levels: int = 0  #: 0 for a numeric feature
    bit: int = -1  #: its bit in `Codes.uncommon`, if it has one
    first_value: int = 0  #: its place in `Codes.distinct`


#: Narrow, since a node of wide data reads hundreds of these at random.
_COLUMN = np.dtype(
    [(name, "i8" if name in ("address", "first_value") else "i4") for name in Column._fields],
    align=True,
)


class Codes:
    """The order-preserving codes of a table's features."""

    def __init__(self, table: Table, n_jobs: int | None) -> None:
        n_levels = [len(feature.levels) for feature in table.schema.features]
        matrix, dense = table.matrix, np.arange(table.n_features)
        self.columns = np.zeros(table.n_features, _COLUMN)
        self._arrays: dict[int, Array] = {}  # the addresses point into these
        if sparse := scipy.sparse.issparse(matrix):
            matrix = matrix.tocsc()
            is_large = math.prod(matrix.shape) >= _SPARSE_FROM or table.n_features >= _WIDE
            is_listed = is_large & (np.diff(matrix.indptr) < len(table) * _SPARSE_BELOW)
            if is_listed.any():
                self._listed = _code_sparse(matrix, np.flatnonzero(is_listed), self.columns)
            dense = np.flatnonzero(~is_listed)
        # Eight columns of a row fill a cache line.
        step = max(min(_CELLS_AT_ONCE // len(table), 256 if sparse else 8), 1)

        def code_batch(first: int) -> None:
            features = dense[first : first + step].tolist()
            part = matrix[:, features].toarray() if sparse else matrix[:, first : first + step]
            for feature, values in zip(features, _transposed(part)):
                self._arrays[feature], self.columns[feature] = _code_dense(
                    values, n_levels[feature]
                )

        map_threads(code_batch, range(0, len(dense), step), n_jobs)
        #: Whether the table is like a bag of words: very many features, each nearly constant.
        self.is_wide_and_sparse = bool(np.count_nonzero(self.columns["common"] >= 0) >= _WIDE)
        sizes = np.where(table.schema.nominal, 0, self.columns["missing_code"])
        self.columns["first_value"] = sizes.cumsum() - sizes
        for feature in np.flatnonzero(table.schema.nominal):
            self.columns["missing_code"][feature] -= (
                None in table.schema.features[feature].levels[-1:]
            )
        self.uncommon, self._matrix = self._mark_uncommon(len(table)), table.matrix

    def joined(self, further: Floats, matrix: Any) -> "Codes":
        """These codes, and then those of numbers `[column, row]`; `matrix` holds both."""
        codes, n_values = _rank_each(further)
        codes = codes.astype(np.min_scalar_type(n_values.max()), copy=False)
        added = np.zeros(len(codes), _COLUMN)
        added["address"] = codes.ctypes.data + codes.strides[0] * np.arange(len(codes))
        added["width"], added["size"] = codes.itemsize, codes.shape[1]
        added["missing_code"], added["top_code"] = n_values, codes.max(axis=1)
        added["common"] = added["bit"] = -1
        n_distinct = self.columns["missing_code"][self.columns["n_levels"] == 0].sum()
        added["first_value"] = n_distinct + n_values.cumsum() - n_values
        both = copy.copy(self)
        both.columns, both._matrix = np.concatenate([self.columns, added], dtype=_COLUMN), matrix
        both._arrays = self._arrays | dict(enumerate(codes, len(self.columns)))
        for cached in ("distinct", "n_missing"):
            vars(both).pop(cached, None)
        return both

    @cached_property
    def distinct(self) -> Floats:
        """The value of each code, for one numeric feature after another."""
        sparse = scipy.sparse.issparse(self._matrix)
        matrix, parts = self._matrix.tocsc() if sparse else self._matrix, [np.empty(0)]
        for feature in np.flatnonzero(self.columns["n_levels"] == 0).tolist():
            if sparse:
                values = matrix.data[matrix.indptr[feature] : matrix.indptr[feature + 1]]
                values = np.append(values, 0.0) if len(values) < matrix.shape[0] else values
                parts.append(np.unique(values[values == values]))
            else:
                values = np.empty(self.columns["missing_code"][feature] + 1)
                values[self._arrays[feature]] = matrix[:, feature]
                parts.append(values[:-1])
        return np.concatenate(parts)

    @cached_property
    def n_missing(self) -> Ints:
        """The number of missing cells of each feature."""
        n_missing = np.zeros(len(self.columns), np.int64)
        if scipy.sparse.issparse(self._matrix):
            np.add.at(n_missing, self._matrix.indices[np.isnan(self._matrix.data)], 1)
        for feature, codes in self._arrays.items():
            n_missing[feature] = np.count_nonzero(codes == self.columns["missing_code"][feature])
        return n_missing

    def of_rows(self, rows: Ints) -> tuple[Array, list[Array]]:
        """The columns of some rows, none of them sparse, and the arrays that they point into."""
        arrays = [self._arrays[feature].take(rows) for feature in range(len(self.columns))]
        columns = self.columns.copy()
        columns["address"], columns["size"] = [each.ctypes.data for each in arrays], len(rows)
        return columns, arrays

    def _mark_uncommon(self, n_rows: int) -> Array:
        """For each 64 features that have a common value, a word for each row: which it lacks.

        Of two numbers, if neither is common, the higher gets the bit.
        """
        columns, dense = self.columns, self.columns["width"] > 0
        has_two = (columns["top_code"] == 1) & (columns["n_levels"] == 0)
        may_mark = (columns["common"] >= 0) | has_two
        if np.count_nonzero(may_mark) < len(dense) / 4:  # too few to repay reading the bits
            columns["common"][dense], may_mark[:] = -1, False
        marked = np.flatnonzero(dense & may_mark)
        self.columns["bit"][marked] = np.arange(len(marked))
        uncommon = np.zeros((-(-len(marked) // 64), n_rows), np.int64)
        for bit, feature in enumerate(marked.tolist()):
            common = max(int(columns["common"][feature]), 0)
            _set_bit(uncommon[bit // 64], bit % 64, self._arrays[feature], common)
        return uncommon


def _transposed(matrix: Array) -> Floats:
    """Tile by tile, so that each row is fetched from memory once."""
    if matrix.strides[0] < matrix.strides[1]:
        return np.array(matrix.T, float, order="C")
    columns, step = np.empty(matrix.shape[::-1]), max(_CELLS_PER_TILE // matrix.shape[1], 1)
    for start in range(0, len(matrix), step):
        columns[:, start : start + step] = matrix[start : start + step].T
    return columns


def _code_dense(values: Floats, n_levels: int = 0) -> tuple[Array, Column]:
    codes, n_values = (values.astype(np.uint32), n_levels) if n_levels else _rank(values)
    common, top = _common_code(codes), int(codes.max()) if n_values <= 2 else n_values
    codes = codes.astype(np.min_scalar_type(n_values), copy=False)
    address, width = codes.ctypes.data, codes.itemsize
    return codes, Column(address, width, len(codes), n_values, top, common, n_levels)


def _code_sparse(matrix: Any, features: Ints, columns: Array) -> Array:
    """Fill in these features' columns, and return the array of their rows and codes."""
    part, own = matrix[:, features], np.arange(len(features))
    sizes, n_stored = np.diff(part.indptr), part.indptr[-1]
    # All are ranked at once, each with one more value: the 0 of the rows that are not listed.
    owner, values = np.append(np.repeat(own, sizes), own), np.append(part.data, np.zeros(len(own)))
    ranks, n_ranks = _rank(values.astype(float))
    keys, codes = np.unique(owner * (n_ranks + 1) + ranks, return_inverse=True)
    codes -= np.searchsorted(keys, own * (n_ranks + 1))[owner]
    n_values = np.bincount(keys // (n_ranks + 1), keys % (n_ranks + 1) < n_ranks, len(own))
    listed, owner = np.empty(2 * n_stored, np.uint32), owner[:n_stored]
    places = np.arange(n_stored) + part.indptr[owner]
    listed[places], listed[places + sizes[owner]] = part.indices, codes[:n_stored]
    starts = 2 * part.indptr[:-1].astype(np.int64)
    columns["address"][features] = listed.ctypes.data + listed.itemsize * starts
    columns["missing_code"][features] = columns["top_code"][features] = n_values
    columns["size"][features], columns["common"][features] = sizes, codes[n_stored:]
    columns["bit"][features] = -1
    return listed


def _rank(values: Floats) -> tuple[Array, int]:
    """Each value's rank among the distinct numbers, and their count, which is also NaN's code."""
    codes = np.empty(len(values), np.uint32)
    n_values = _rank_whole_numbers(values, codes, np.empty(4 * len(values) + 256, np.uint32))
    if n_values < 0 and _MOSTLY_ZEROS * len(rows := np.flatnonzero(values != 0)) < len(values):
        others, n_values = _rank(np.append(values[rows], 0.0))
        codes[:], codes[rows] = others[-1], others[:-1]
    elif n_values < 0:
        # Sorting keys that end in their row is many times faster than argsort, above all where
        # values repeat. The row displaces low bits; keys that then clash are sorted again.
        row_mask = _row_mask(len(values))
        keys = np.empty(len(values), np.int64)
        _sort_keys(values, row_mask, keys)
        keys.sort()
        while (n_values := _rank_in_order(values, keys, row_mask, codes)) < 0:
            clashes = (keys[1:] ^ keys[:-1]) & ~row_mask == 0
            at = np.flatnonzero(np.append(clashes, False) | np.append(False, clashes))
            keys[at] = keys[at[np.argsort(values[keys[at] & row_mask], kind="stable")]]
    return codes, n_values


def _row_mask(n_rows: int) -> int:
    return (1 << n_rows.bit_length()) - 1


def _rank_each(columns: Floats) -> tuple[Array, Ints]:
    """`_rank` of each `[column, row]`, in few calls, since each tree has its own projections."""
    row_mask, codes = _row_mask(columns.shape[1]), np.empty(columns.shape, np.uint32)
    keys, n_values = np.empty(columns.shape, np.int64), np.empty(len(columns), np.int64)
    _sort_keys_of_each(columns, row_mask, keys)
    keys.sort()
    _rank_each_in_order(columns, keys, row_mask, codes, n_values)
    for column in np.flatnonzero(n_values < 0):
        codes[column], n_values[column] = _rank(columns[column])
    return codes, n_values


@kernel(allocates=False)
def _sort_keys_of_each(columns: Floats, row_mask: int, keys: Array) -> None:
    for column in range(len(columns)):
        _sort_keys(columns[column], row_mask, keys[column])


@kernel(allocates=False)
def _rank_each_in_order(
    columns: Floats, keys: Array, row_mask: int, codes: Array, n_values: Ints
) -> None:
    for column in range(len(columns)):
        n_values[column] = _rank_in_order(columns[column], keys[column], row_mask, codes[column])


@kernel(allocates=False)
def _sort_keys(values: Floats, row_mask: int, keys: Array) -> None:
    """Fill in whole numbers that ascend as the values do, with NaN last."""
    for row in range(len(values)):
        bits = np.float64(values[row] + 0.0).view(np.int64)  # adding 0 takes the sign from -0
        key = bits ^ (bits >> 63 & _LAST_KEY) if values[row] == values[row] else _LAST_KEY
        keys[row] = key & ~row_mask | row


@kernel(allocates=False)
def _rank_whole_numbers(values: Floats, codes: Array, room: Array) -> int:
    """Rank without sorting, if the values are whole numbers in a range that fits `room`; or -1."""
    low, high = 1 << 62, -(1 << 62)
    for row in range(len(values)):
        number = int(values[row] if abs(values[row]) < 1e15 else 0.0)
        if number != values[row]:
            return -1
        low, high = min(low, number), max(high, number)
    if high - low >= len(room):
        return -1
    for row in range(len(values)):
        codes[row] = int(values[row]) - low
    if high - low < 2:
        return high - low + 1
    rank, n_values = room[: high - low + 1], 0
    for offset in range(len(rank)):
        rank[offset] = 0
    for row in range(len(values)):
        rank[codes[row]] = 1
    for offset in range(len(rank)):
        n_values, rank[offset] = n_values + rank[offset], n_values
    if n_values < len(rank):
        for row in range(len(values)):
            codes[row] = rank[codes[row]]
    return n_values


@kernel(allocates=False)
def _rank_in_order(values: Floats, keys: Array, row_mask: int, codes: Array) -> int:
    """Returns the number of distinct values, or -1 if the keys do not sort them."""
    n_values, previous = 0, ~keys[0]
    for key in keys:
        row, present = unsigned(key & row_mask), key | row_mask != _LAST_KEY
        if (key ^ previous) & ~row_mask:
            n_values += present
        elif values[row] < values[unsigned(previous & row_mask)]:
            return -1
        else:
            n_values += values[row] > values[unsigned(previous & row_mask)]
        codes[row], previous = n_values - present, key
    return n_values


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
