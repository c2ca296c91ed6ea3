"""Read one feature's codes for the rows of a node.

In many data sets a feature has one common value, such as 0, in most rows. Then only the other rows
are read, and the common rows are collapsed into one row for each class, with the same sums. A bit
for each cell tells the two kinds of row apart. The OR of a node's bits also tells, for 64 features
at a time, which features are constant there.
"""

import numpy as np

from silvics.arrays import Array
from silvics.compiler.intrinsics import array_at, signed, unsigned
from silvics.tree.grow.codes import Column
from silvics.tree.grow.samples import add_row, append_collapsed, clear, copy_row
from silvics.tree.grow.workspace import NodeRows, NodeSplits, Rows, Workspace
from silvics.tree.routing import find_level

#: About what a binary search costs, in rows that are looked up directly.
_STEPS_PER_SEARCH = 16


def gather(column: Column, rows: Array, keys: Array, every: Rows, extended: bool | None) -> None:
    """Put the codes of `rows`, which ascend, in `keys`."""
    if column.width == 1:
        _read_all(array_at(column.address, (column.size,), np.uint8), rows, keys)
    elif column.width == 2:
        _read_all(array_at(column.address, (column.size,), np.uint16), rows, keys)
    elif column.width == 4:
        _read_all(array_at(column.address, (column.size,), np.uint32), rows, keys)
    elif extended is not None:
        spare = every.spare
        n_listed = _read_sparse(column, rows, every.places, keys, spare)
        for i in range(len(rows) - 1, -1, -1):  # backwards, since keys only move further on
            listed = n_listed > 0 and spare[n_listed - 1] == i
            n_listed -= listed
            keys[i] = keys[n_listed] if listed else column.common


def gather_collapsed(
    column: Column, samples: NodeRows, work: Workspace, extended: bool | None
) -> NodeRows:
    """The node with its common rows collapsed, or no row if all are common. Fills in the keys."""
    keys, collapsed, rows = work.ranking.keys, work.subset, work.rows.spare
    if extended is not None and not column.width:
        n_rows = _read_sparse(column, samples.rows, work.rows.places, keys, collapsed.rows)
    else:
        n_rows = _find_bit(
            work.splits.uncommon[column.bit >> 6, : len(samples.rows)],
            column.bit & 63,
            collapsed.rows,
        )
        for i in range(n_rows):
            rows[i], keys[i] = samples.rows[collapsed.rows[i]], 1 - column.common
        if column.top_code > 1:  # else the bit has told the code, as in one-hot columns
            gather(column, rows[:n_rows], keys, work.rows, None)
    rest = collapsed.totals[: len(samples.totals)]
    if not n_rows:
        return NodeRows(
            collapsed.rows[:0],
            collapsed.labels,
            collapsed.weights[:0],
            rest,
            collapsed.dequantised_totals,
        )
    clear(rest)
    for i in range(n_rows):
        collapsed.labels[i] = samples.labels[collapsed.rows[i]]
        copy_row(samples.weights, collapsed.rows[i], collapsed.weights, i)
        add_row(rest, collapsed.labels[i], collapsed.weights, i)
    for at in range(len(rest)):
        rest[at], keys[n_rows + at] = samples.totals[at] - rest[at], column.common
    n = append_collapsed(rest, collapsed.labels, collapsed.weights, n_rows)
    return NodeRows(
        collapsed.rows[:n],
        collapsed.labels,
        collapsed.weights[:n],
        samples.totals,
        samples.dequantised_totals,
    )


def index_rows(rows: Array, places: Array) -> None:
    """Record each row's position in the node, by which sparse columns are read."""
    for i in range(len(rows)):
        places[rows[i]] = i


def gather_uncommon(uncommon: Array, rows: Array, splits: NodeSplits) -> None:
    """Copy the bits of a node's rows, and note those that any of them has."""
    for word in range(len(uncommon)):
        of_all, of_node, in_any = uncommon[word], splits.uncommon[word], 0
        for i in range(len(rows)):
            of_node[i] = of_all[rows[i]]
            in_any |= of_all[rows[i]]
        splits.any_uncommon[word] = in_any


def is_all_common(column: Column, splits: NodeSplits) -> bool:
    return column.bit >= 0 and not splits.any_uncommon[column.bit >> 6] >> (column.bit & 63) & 1


def key_range(keys: Array, n_rows: int) -> tuple[int, int]:
    low = high = keys[0]
    for i in range(n_rows):
        low, high = min(low, keys[i]), max(high, keys[i])
    return signed(low), signed(high)


def _read_all(codes: Array, rows: Array, keys: Array) -> None:
    for i in range(len(rows)):
        keys[i] = codes[rows[i]]


def _find_bit(words: Array, bit: int, positions: Array) -> int:
    n_found = 0
    for i in range(len(words)):
        positions[unsigned(n_found)] = i
        n_found += words[i] >> bit & 1
    return n_found


def _read_sparse(column: Column, rows: Array, places: Array, keys: Array, positions: Array) -> int:
    """Look each listed row up in the node; or, if the node has far fewer, the other way round."""
    listed, n_found = array_at(column.address, (2, column.size), np.uint32), 0
    if column.size < _STEPS_PER_SEARCH * len(rows):
        for at in range(column.size):
            row = listed[0, at]
            i = unsigned(min(signed(places[row]), len(rows) - 1))
            keys[unsigned(n_found)], positions[unsigned(n_found)] = listed[1, at], i
            n_found += rows[i] == row
    else:
        for i in range(len(rows)):
            at = find_level(listed[0], 0, column.size, rows[i])
            keys[n_found], positions[n_found] = listed[1, at], i
            n_found += at >= 0
    return n_found
