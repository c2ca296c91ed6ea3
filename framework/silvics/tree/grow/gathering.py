"""Read one feature's codes for the rows of a node.

In many data sets a feature has one common value, such as 0, in most rows. Then only the other rows
are read, and the common ones are folded into as few stand-in rows as have their sums. A bit for
each cell says which rows those are, and also, for 64 features at a time, which are constant here.
"""

from typing import Any

import numpy as np

from silvics.arrays import Array
from silvics.compiler.intrinsics import array_at, signed, unsigned
from silvics.tree.grow.samples import add_row, append_rest, clear, copy_row
from silvics.tree.grow.workspace import Rows, Samples, Splits, Workspace
from silvics.tree.routing import find_level

#: About what a binary search costs, in rows that are looked up directly.
_STEPS_PER_SEARCH = 16


def gather(column: Any, rows: Array, keys: Array, every: Rows) -> None:
    """Put the codes of `rows`, which ascend, in `keys`."""
    if column.width == 1:
        _read_all(array_at(column.address, (column.size,), np.uint8), rows, keys)
    elif column.width == 2:
        _read_all(array_at(column.address, (column.size,), np.uint16), rows, keys)
    elif column.width == 4:
        _read_all(array_at(column.address, (column.size,), np.uint32), rows, keys)
    else:
        spare = every.spare
        n_listed = _read_sparse(column, rows, every.places, keys, spare)
        for i in range(len(rows) - 1, -1, -1):  # backwards, since keys only move further on
            listed = n_listed > 0 and spare[n_listed - 1] == i
            n_listed -= listed
            keys[i] = keys[n_listed] if listed else column.common


def gather_folded(column: Any, samples: Samples, work: Workspace) -> Samples:
    """The node with its common rows folded, whose codes are put in the keys; no row if all are."""
    keys, folded, rows = work.ranking.keys, work.subset, work.rows.spare
    if column.width:
        n_rows = _find_bit(
            work.splits.uncommon[column.bit >> 6, : len(samples.rows)], column.bit & 63, folded.rows
        )
        for i in range(n_rows):
            rows[i], keys[i] = samples.rows[folded.rows[i]], 1 - column.common
        if column.top_code > 1:  # else the bit has told the code, as in one-hot columns
            gather(column, rows[:n_rows], keys, work.rows)
    else:
        n_rows = _read_sparse(column, samples.rows, work.rows.places, keys, folded.rows)
    rest = folded.totals[: len(samples.totals)]
    if not n_rows:
        return Samples(
            folded.rows[:0], folded.labels, folded.weights[:0], rest, folded.shown_totals
        )
    clear(rest)
    for i in range(n_rows):
        folded.labels[i] = samples.labels[folded.rows[i]]
        copy_row(samples.weights, folded.rows[i], folded.weights, i)
        add_row(rest, folded.labels[i], folded.weights, i)
    for at in range(len(rest)):
        rest[at], keys[n_rows + at] = samples.totals[at] - rest[at], column.common
    n = append_rest(rest, folded.labels, folded.weights, n_rows)
    return Samples(
        folded.rows[:n], folded.labels, folded.weights[:n], samples.totals, samples.shown_totals
    )


def note_places(rows: Array, places: Array) -> None:
    for i in range(len(rows)):
        places[rows[i]] = i


def note_uncommon(uncommon: Array, rows: Array, splits: Splits) -> None:
    """Copy the bits of a node's rows, and note those that any of them has."""
    for word in range(len(uncommon)):
        of_all, of_node, in_any = uncommon[word], splits.uncommon[word], 0
        for i in range(len(rows)):
            of_node[i] = of_all[rows[i]]
            in_any |= of_all[rows[i]]
        splits.any_uncommon[word] = in_any


def is_all_common(column: Any, splits: Splits) -> bool:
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


def _read_sparse(column: Any, rows: Array, places: Array, keys: Array, positions: Array) -> int:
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
