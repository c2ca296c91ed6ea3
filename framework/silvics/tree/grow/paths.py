"""Choose the fastest way to search one feature at one node. Every way finds the same split."""

import numpy as np

from silvics.arrays import Array
from silvics.compiler.intrinsics import array_at, signed, unsigned
from silvics.tree.grow.batching import is_full
from silvics.tree.grow.bounding import can_bound, is_large, prune_bins
from silvics.tree.grow.codes import Column
from silvics.tree.grow.fractional import known_rows
from silvics.tree.grow.gathering import gather, gather_collapsed, is_all_common, key_range
from silvics.tree.grow.nominal import best_grouping
from silvics.tree.grow.numeric import batch_cuts
from silvics.tree.grow.presorting import batch_sorted_cuts, code_of, entries_address, row_of
from silvics.tree.grow.random_cuts import batch_one_cut, draw_cut, merge_keys
from silvics.tree.grow.records import Node
from silvics.tree.grow.samples import dequantised, weight_of
from silvics.tree.grow.slots import assign_slots
from silvics.tree.grow.two_values import batch_only_cut, can_count_bits
from silvics.tree.grow.workspace import NodeRows, Parameters, Workspace

#: With fewer rows, collapsing the common ones costs more than it saves.
_LEAST_TO_COLLAPSE = 9
#: As `State.orders_seen`. Two rows make two tables, one for each order.
_BOTH_ORDERS = 0b11


def search_feature(
    parameters: Parameters,
    work: Workspace,
    samples: NodeRows,
    weights: Array,
    node: Node,
    column: Column,
    candidate: int,
    fractions: Array | None,
    extended: bool | None,
) -> bool:
    """Find a candidate's best split, or batch its cuts. Returns whether its feature varies.

    `weights` are the samples' own. From their type numba tells class counts from statistics.
    """
    if weights.ndim == 2:
        feature = work.splits.candidates[unsigned(candidate)].feature
        if node.is_presorted and work.presorted.line_of[unsigned(feature)] >= 0:
            entries = array_at(entries_address(work, node, feature), (len(samples.rows),), np.int64)
            if code_of(entries[0]) == code_of(entries[unsigned(len(entries) - 1)]):
                return False
            batch_sorted_cuts(
                parameters, work, samples, entries, column.missing_code, candidate, extended
            )
            if len(entries) == 2 and parameters.stops_at_both_orders:
                work.state[0].orders_seen |= 1 << (row_of(entries[0]) == samples.rows[0])
            return True
    if is_all_common(column, work.splits):
        return False
    if weights.ndim == 1 and parameters.counts_directly and can_count_bits(column, samples):
        varies = batch_only_cut(work, samples, column, candidate)
        if extended is not None and parameters.random_cuts and varies and column.missing_code > 1:
            split = work.splits.candidates[unsigned(candidate)]
            draw_cut(parameters, work, column, signed(0), signed(1), split, signed(0))
        return varies
    return _search_histogram(
        parameters, work, samples, weights, column, candidate, fractions, extended
    )


def wants_scores(parameters: Parameters, work: Workspace, samples: NodeRows) -> bool:
    """Whether to score the batch before the next feature. Bounds need the best score so far."""
    return is_full(work, len(samples.totals)) or is_large(parameters, samples)


def has_seen_every_table(work: Workspace) -> bool:
    """Whether further features could only tie, which a later feature loses.

    The draws that this spares go to later nodes, so a seeded tree depends on stopping here.
    """
    return bool(work.state[0].orders_seen == _BOTH_ORDERS)


def _search_histogram(
    parameters: Parameters,
    work: Workspace,
    samples: NodeRows,
    weights: Array,
    column: Column,
    candidate: int,
    fractions: Array | None,
    extended: bool | None,
) -> bool:
    split = work.splits.candidates[unsigned(candidate)]
    seen, low, high = _gather_keys(parameters, work, column, samples, fractions, extended)
    if low == high:
        return False
    if fractions is not None:
        unknown = weight_of(parameters, samples.totals) - weight_of(parameters, seen.totals)
        split.missing = dequantised(unknown, work.state[0].unit)
    if extended is not None and parameters.random_cuts and not column.n_levels:
        if high < column.missing_code and parameters.min_samples_leaf == 1:
            cut = draw_cut(parameters, work, column, low, high, split, len(seen.rows))
            batch_one_cut(parameters, work, seen, seen.weights, column, cut, candidate)
            return True
        low, high = merge_keys(parameters, work, column, len(seen.rows), split)
    if weights.ndim == 1 and is_large(parameters, seen) and can_bound(column, seen, low, high):
        seen = prune_bins(parameters, work, seen, low, high)
    n_slots = assign_slots(work.ranking, len(seen.rows), low, high, len(seen.totals))
    if extended is not None and column.n_levels:
        best_grouping(parameters, work, seen, n_slots, split)
    else:
        has_missing = high == column.missing_code
        batch_cuts(parameters, work, seen, n_slots, has_missing, candidate, extended)
    return True


def _gather_keys(
    parameters: Parameters,
    work: Workspace,
    column: Column,
    samples: NodeRows,
    fractions: Array | None,
    extended: bool | None,
) -> tuple[NodeRows, int, int]:
    """Returns the rows that the keys belong to, the lowest key and the highest."""
    # Collapsed rows cannot be counted, which `min_samples_leaf` needs.
    may_collapse = column.common >= 0 and parameters.min_samples_leaf == 1 and fractions is None
    if may_collapse and (len(samples.rows) >= _LEAST_TO_COLLAPSE or not column.width):
        samples = gather_collapsed(column, samples, work, extended)
        if not len(samples.rows):
            return samples, column.common, column.common
    else:
        gather(column, samples.rows, work.ranking.keys, work.rows, extended)
    if fractions is not None:
        samples = known_rows(column, samples, work)
    low, high = key_range(work.ranking.keys, len(samples.rows))
    return samples, low, high
