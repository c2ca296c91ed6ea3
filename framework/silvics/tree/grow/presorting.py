"""Finish small subtrees on a copy of their rows that is sorted once by each feature.

A split keeps each order by a stable partition, so no node beneath it ranks anything. That pays
where a node searches most of the features, as in regression. Only criteria with statistics
are presorted.
"""

import numpy as np

from silvics.arrays import Array
from silvics.compiler.intrinsics import address_of, array_at, signed, unsigned
from silvics.compiler.vectors import load, store
from silvics.tree.grow.batching import end_sweep, is_full, score_batch
from silvics.tree.grow.gathering import gather, key_range
from silvics.tree.grow.records import Node
from silvics.tree.grow.samples import add_row, clear
from silvics.tree.grow.slots import assign_slots, count_rows
from silvics.tree.grow.workspace import LANES, NodeRows, Parameters, Workspace

_ENTRY_BYTES, _ROW_BITS = 8, 32
_ROW_MASK = (1 << _ROW_BITS) - 1


def presort(columns: Array, work: Workspace, node: Node, extended: bool | None) -> None:
    """Counting-sort the node's rows by each feature that is not known to be constant."""
    state, ranking, places = work.state[0], work.ranking, work.rows.spare
    rows = work.rows.order[node.start : node.stop]
    if node.start >= state.presorted_stop:  # else it takes its part of an ancestor's room
        state.presorted_start, state.presorted_stop = node.start, node.stop
    node.is_presorted = 1
    for feature in work.splits.features[node.n_constant :]:
        line = work.presorted.line_of[feature]
        if line < 0:
            continue
        gather(columns[feature], rows, ranking.keys, work.rows, extended)
        low, high = key_range(ranking.keys, len(rows))
        n_slots = assign_slots(ranking, len(rows), low, high, signed(1))
        count_rows(ranking.slots, len(rows), n_slots, places)
        place = signed(node.start - state.presorted_start)
        for slot in range(n_slots):
            place, places[slot] = place + places[slot], place
        entries = work.presorted.entries[node.depth & 1, line]
        for i in range(len(rows)):
            entries[places[ranking.slots[i]]] = signed(ranking.keys[i]) << _ROW_BITS | signed(
                rows[i]
            )
            places[ranking.slots[i]] += 1


def code_of(entry: int) -> int:
    return entry >> _ROW_BITS


def row_of(entry: int) -> int:
    return entry & _ROW_MASK


def entries_address(work: Workspace, node: Node, feature: int) -> int:
    """Where the node's range of a presorted feature's line starts. A slice would cost more."""
    entries, line = work.presorted.entries, work.presorted.line_of[unsigned(feature)]
    line += (node.depth & 1) * entries.shape[1]
    first = line * entries.shape[2] + node.start - work.state[0].presorted_start
    return address_of(entries) + signed(first) * _ENTRY_BYTES


def batch_sorted_cuts(
    parameters: Parameters,
    work: Workspace,
    samples: NodeRows,
    entries: Array,
    missing_code: int,
    candidate: int,
    extended: bool | None,
) -> None:
    """Add a feature's allowed cuts to the batch, as `numeric.batch_cuts` does from a histogram."""
    n_rows, n_columns, least = len(entries), len(samples.totals), parameters.min_samples_leaf
    weights, left = work.rows.sums, work.histogram.left[0, :n_columns]
    n_present = n_rows
    while code_of(entries[n_present - 1]) == missing_code:
        n_present -= 1
    for missing_left in range(1 + (n_present < n_rows)):
        if is_full(work, n_columns):
            score_batch(parameters, work, n_columns, extended)
        clear(left)
        first, stop = least, n_rows - least + 1
        if missing_left:
            for entry in entries[n_present:]:
                add_row(left, signed(0), weights, row_of(entry))
            first, stop = max(first - (n_rows - n_present), 1), stop - (n_rows - n_present)
        swept = entries[: max(stop, 0)]
        # numba compiles the function again for a constant.
        if n_columns == 2:
            end = _write_tables(work, samples, swept, first, 0, 2)
        else:
            for column in range(0, n_columns, LANES):
                end = _write_tables(work, samples, swept, first, column, LANES)
        end_sweep(work, candidate, missing_left, end, end - work.state[0].n_batched)


def _write_tables(
    work: Workspace, samples: NodeRows, entries: Array, first: int, column: int, n_lanes: int
) -> int:
    """Write a table at each new code from the entry `first` on, and return where they end.

    One call writes one vector of each branch, from `column` on, so its sums stay in registers. A
    vector that is wider than the branch runs over into cells that are written later.
    """
    left = load(work.histogram.left[0], column, n_lanes)
    totals = load(samples.dequantised_totals, column, n_lanes)
    n_columns = 2 if n_lanes == 2 else len(samples.totals)  # a constant where it can be
    weights = array_at(address_of(work.rows.sums), (work.rows.sums.size,), np.float64)
    batch, table, previous = work.batch, signed(work.state[0].n_batched), 0
    for at in range(len(entries)):
        start = table * 2 * n_columns + column
        store(batch.tables, start, left)
        store(batch.tables, start + n_columns, totals - left)
        left = left + load(weights, row_of(entries[at]) * n_columns + column, n_lanes)
        batch.cuts[unsigned(table)] = code = code_of(entries[at])
        table += (code != previous) & (at >= first)
        previous = code
    return table


def keep_sorted(work: Workspace, node: Node, left: Node, right: Node) -> None:
    """Hand each feature's order down to the node's two children."""
    presorted, n_rows = work.presorted, signed(node.stop - node.start)
    for at in range(node.start, node.stop):
        presorted.goes_right[work.rows.order[at]] = at >= right.start
    for feature in work.splits.features[node.n_constant :]:
        if presorted.line_of[unsigned(feature)] >= 0:
            entries = array_at(entries_address(work, node, feature), (n_rows,), np.int64)
            children = array_at(entries_address(work, left, feature), (n_rows,), np.int64)
            _partition(entries, presorted.goes_right, children, signed(right.start - left.start))
    left.is_presorted = right.is_presorted = 1


def _partition(entries: Array, goes_right: Array, children: Array, n_left: int) -> None:
    """A stable partition into another array, with no branch to mispredict."""
    next_left, next_right = 0, n_left
    for place in range(len(entries)):
        entry = entries[place]
        side = signed(goes_right[unsigned(row_of(entry))])
        children[unsigned(next_left ^ (next_left ^ next_right) & -side)] = entry
        next_left, next_right = next_left + 1 - side, next_right + side
