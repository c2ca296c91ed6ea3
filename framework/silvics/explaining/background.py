"""Interventional SHAP: an absent feature takes its value from a background row.

A row *fails* a feature on the path to a leaf if its value turns off at some test of that feature.
Let the explained row fail the set B and a background row the set A. If the sets meet, no mixture
of the two rows reaches the leaf. Otherwise a mixture does if it takes A from the explained row and
B from the background row, and the Shapley values of that game are

    value × (|A| − 1)! |B|! / (|A| + |B|)!   for each feature of A,
  − value × (|B| − 1)! |A|! / (|A| + |B|)!   for each feature of B.

So rows that fail the same features, from the same tests on, form a group. One depth-first pass
over a tree refines the groups of both sides, and keeps the pairs of groups that can still reach a
leaf. Within a small subtree, rows of a group that agree in all its tests are merged, and only one
of them is explained.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import beta

from silvics.arrays import Array, Bools, Floats, Ints
from silvics.compiler import kernel
from silvics.compiler.intrinsics import trailing_zeros, unsigned
from silvics.data.table import Table
from silvics.explaining.edges import Edge, Edges, FlatModel, is_nominal
from silvics.tree.routing import next_node

# The most that one workspace holds.
_MOST_ROWS, _MOST_CELLS, _MOST_PAIRS = 1 << 15, 1 << 23, 1 << 24
#: A subtree is small if it has at most this many edges. Each takes a bit of a row's key.
_SMALL_SUBTREE = 31
#: Merging pays if a group has this many rows on average.
_ROWS_TO_MERGE = 8
_TABULATED = 64
#: `[a, b]`: the Shapley weight (a − 1)! b! / (a + b)!
WEIGHTS = beta(np.arange(_TABULATED).clip(1)[:, None], np.arange(_TABULATED) + 1)
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing
_EMPTY = -1


class Side(NamedTuple):
    """The explained rows or the background rows. A first axis is the depth on the current path."""

    columns: Floats  #: `[feature, row]`
    n_rows: Ints
    rows: Ints  #: those that are in some pair
    copies: Ints  #: how many rows each stands for
    group: Ints
    taken: Ints  #: the child that each takes next
    n_groups: Ints
    failed: Ints  #: `[depth, group, word]`: a bit for each feature on the path
    n_failed: Ints
    #: At an edge a group has two halves: 2 × group, plus 1 for the rows that fail the feature.
    half: Ints
    half_size: Ints
    half_group: Ints
    group_size: Ints


class Merging(NamedTuple):
    keys: Ints
    hash_table: Ints
    #: The explained rows at the root of the small subtree, and the row that each is merged into.
    rows: Ints
    merged_into: Ints
    credit: Floats  #: `[feature, output, row]`, within the subtree
    is_credited: Bools


class Workspace(NamedTuple):
    explained: Side
    background: Side
    merging: Merging
    pairs: Ints  #: `[pair, side]`: the groups of each depth in turn
    pairs_end: Ints
    #: The features on the path have slots, in the order of their first tests.
    slot: Ints
    n_slots: Ints
    slot_feature: Ints
    by_group: Floats  #: `[slot, group]`: the values of one leaf, if it predicts 1
    losses: Floats  #: what each feature that a group fails gets of them
    weights: Floats


def rows_at_once(flat: FlatModel, background: Table) -> int:
    """How many rows a workspace of bounded size can explain."""
    most = _side_size(flat, background.n_features)
    n_background = min(len(background), most)
    if _most_pairs(flat, most * n_background) <= _MOST_PAIRS:
        return most
    return max(_MOST_PAIRS // ((flat.depth + 1) * n_background), 1)


def add_values(flat: FlatModel, background: Table, rows: Floats, out: Floats) -> Iterator[None]:
    """Add the values of the rows to `out[feature, output, row]`, pausing after each tree."""
    size = _side_size(flat, background.n_features)
    for start in range(0, len(background), size):
        work = _new_workspace(flat, rows, background.block(slice(start, start + size)))
        for tree in range(flat.n_trees):
            yield _add_tree(flat.edges, tree, work, out)
    out /= len(background)


def _side_size(flat: FlatModel, n_features: int) -> int:
    cells_per_row = n_features + (flat.depth + 1) * (flat.most_features // 64 + 4)
    return max(min(_MOST_ROWS, _MOST_CELLS // cells_per_row), 1)


def _most_pairs(flat: FlatModel, n_row_pairs: int) -> int:
    """An edge makes at most three pairs of each: one group fails, or the other, or neither."""
    return (flat.depth + 1) * (min(n_row_pairs, int(3**flat.depth)) + 3)


def _new_workspace(flat: FlatModel, rows: Floats, background: Floats) -> Workspace:
    n_levels, n_most = flat.depth + 1, max(len(rows), len(background))
    merging = Merging(
        keys=np.empty(n_most, np.int64),
        hash_table=np.empty(4 * n_most, np.int32),
        rows=np.empty(n_most, np.uint32),
        merged_into=np.empty(n_most, np.uint32),
        credit=np.zeros((rows.shape[1], len(flat.base), len(rows))),
        is_credited=np.zeros(rows.shape[1], bool),
    )
    return Workspace(
        explained=_new_side(flat, rows),
        background=_new_side(flat, background),
        merging=merging,
        pairs=np.empty((_most_pairs(flat, len(rows) * len(background)), 2), np.uint32),
        pairs_end=np.zeros(n_levels, np.int64),
        slot=np.zeros(n_levels, np.int64),
        n_slots=np.zeros(n_levels, np.int64),
        slot_feature=np.zeros(n_levels, np.int64),
        by_group=np.empty((flat.most_features, len(rows))),
        losses=np.empty(len(rows)),
        weights=WEIGHTS,
    )


def _new_side(flat: FlatModel, rows: Floats) -> Side:
    n_levels, n = flat.depth + 1, len(rows) + 1  # one spare, for writes without a branch
    return Side(
        columns=np.array(rows.T, order="C"),
        n_rows=np.empty(n_levels, np.int64),
        rows=np.empty((n_levels, n), np.uint32),
        copies=np.empty((n_levels, n), np.uint32),
        group=np.empty((n_levels, n), np.uint32),
        taken=np.empty((n_levels, n), np.int32),
        n_groups=np.ones(n_levels, np.int64),
        failed=np.zeros((n_levels, n, flat.most_features // 64 + 1), np.int64),
        n_failed=np.zeros((n_levels, n), np.uint32),
        half=np.empty(n, np.uint32),
        half_size=np.empty(2 * n, np.uint32),
        half_group=np.empty(2 * n, np.int32),
        group_size=np.empty(n, np.uint32),
    )


@kernel(allocates=False)
def _add_tree(trees: Edges, tree: int, work: Workspace, out: Floats) -> None:
    first_node, first_edge, first_output, _ = trees.starts[tree]
    edges = trees.edges[first_edge : trees.starts[tree + 1, 1]]
    outputs, amounts = trees.outputs[first_output:], trees.amounts[first_output:]
    explained, background, merging = work.explained, work.background, work.merging
    _start(explained)
    _start(background)
    work.pairs[0, 0], work.pairs[0, 1], work.pairs_end[0] = 0, 0, 1
    at = merged_at = n_merged = 0
    while at < len(edges):
        edge = edges[at]
        depth, own = edge.depth, slice(edge.first_output, edge.first_output + edge.n_outputs)
        is_reached = depth == 0 or _follow(edge, work)
        if is_reached and edge.is_end:
            credit = merging.credit if n_merged else out
            _credit_leaf(work, depth, outputs[own], amounts[own], credit)
        elif is_reached:
            n_rows, is_small = explained.n_rows[depth], edge.after - at <= _SMALL_SUBTREE
            if is_small and not n_merged and n_rows >= _ROWS_TO_MERGE * explained.n_groups[depth]:
                merged_at, n_merged = at, n_rows
                for side in (background, explained):  # `merging` keeps the last one's rows
                    _merge(trees, first_node, edges[at : edge.after], side, merging)
            for side in (explained, background):
                _route(trees, first_node + edge.node, side, depth, depth)
        at = at + 1 if is_reached else edge.after
        if n_merged and at == edges[merged_at].after:
            root = edges[merged_at]
            _unmerge(merging, n_merged, outputs[root.first_output :][: root.n_outputs], out)
            n_merged = 0


def _start(side: Side) -> None:
    side.n_rows[0] = side.columns.shape[1]
    for row in range(side.n_rows[0]):
        side.rows[0, row], side.copies[0, row], side.group[0, row] = row, 1, 0


def _route(trees: Edges, node: int, side: Side, rows_depth: int, depth: int) -> None:
    """Find the child of a node, at `depth`, that each of the rows at `rows_depth` takes."""
    routing, rows, taken = trees.routing, side.rows[rows_depth], side.taken[depth]
    column, threshold = side.columns[routing.feature[node]], routing.threshold[node]
    first_child, missing_right = routing.first_child[node], not routing.missing_go_to_left[node]
    if is_nominal(routing, node):
        for at in range(side.n_rows[rows_depth]):
            taken[at] = next_node(routing, node, side.columns[:, rows[at]])
        return
    for at in range(side.n_rows[rows_depth]):
        value = column[rows[at]]
        taken[at] = first_child + ((value > threshold) | (np.isnan(value) & missing_right))


def _follow(edge: Edge, work: Workspace) -> bool:
    """Refine the groups and their pairs along an edge, and tell whether any pair is left."""
    depth, previous = edge["depth"], edge["previous"]
    slot = work.slot[previous] if previous else work.n_slots[depth - 1]
    work.slot[depth], work.n_slots[depth] = slot, work.n_slots[depth - 1] + (previous == 0)
    work.slot_feature[slot] = edge["feature"]
    explained, background, pairs = work.explained, work.background, work.pairs
    for side in (explained, background):
        _halve_groups(side, depth, edge["node"], slot)
    start = end = work.pairs_end[depth - 1]
    for pair in range(work.pairs_end[depth - 2] if depth > 1 else 0, start):
        for own_fails, other_fails in ((0, 0), (0, 1), (1, 0)):
            own, other = 2 * pairs[pair, 0] + own_fails, 2 * pairs[pair, 1] + other_fails
            pairs[unsigned(end), 0], pairs[unsigned(end), 1] = own, other
            end += (explained.half_size[unsigned(own)] > 0) & (
                background.half_size[unsigned(other)] > 0
            )
    work.pairs_end[depth] = end
    if end > start:
        _keep_halves(explained, depth, slot, pairs[start:end, 0])
        _keep_halves(background, depth, slot, pairs[start:end, 1])
    return bool(end > start)


def _halve_groups(side: Side, depth: int, node: int, slot: int) -> None:
    group, taken, copies = side.group[depth - 1], side.taken[depth - 1], side.copies[depth - 1]
    failed, bit = side.failed[depth - 1, :, slot // 64], slot % 64
    for half in range(2 * side.n_groups[depth - 1]):
        side.half_size[half], side.half_group[half] = 0, _EMPTY
    for at in range(side.n_rows[depth - 1]):
        half = 2 * group[at] + ((taken[at] != node) | (failed[group[at]] >> bit & 1))
        side.half[at] = half
        side.half_size[unsigned(half)] += copies[at]


def _keep_halves(side: Side, depth: int, slot: int, paired: Ints) -> None:
    """The halves that are in some pair become this depth's groups, and `paired` their numbers."""
    for pair in range(len(paired)):
        side.half_group[paired[pair]] = 0
    n_groups, failed, word = 0, side.failed[depth], slot // 64
    for half in range(2 * side.n_groups[depth - 1]):
        if side.half_group[half] != _EMPTY:
            for each in range(failed.shape[1]):
                failed[n_groups, each] = side.failed[depth - 1, half // 2, each]
            is_new = half & ~(failed[n_groups, word] >> slot % 64) & 1
            failed[n_groups, word] |= is_new << slot % 64
            side.n_failed[depth, n_groups] = side.n_failed[depth - 1, half // 2] + is_new
            side.half_group[half], side.group_size[n_groups] = n_groups, side.half_size[half]
            n_groups += 1
    for pair in range(len(paired)):
        paired[pair] = side.half_group[paired[pair]]
    rows, copies, groups, n_rows = side.rows[depth], side.copies[depth], side.group[depth], 0
    for at in range(side.n_rows[depth - 1]):
        group, to = side.half_group[side.half[at]], unsigned(n_rows)
        rows[to], copies[to] = side.rows[depth - 1, at], side.copies[depth - 1, at]
        groups[to] = group
        n_rows += group != _EMPTY
    side.n_groups[depth], side.n_rows[depth] = n_groups, n_rows


def _credit_leaf(work: Workspace, depth: int, outputs: Ints, amounts: Floats, out: Floats) -> None:
    explained, background, by_group = work.explained, work.background, work.by_group
    n_slots, n_groups = work.n_slots[depth], explained.n_groups[depth]
    for slot in range(n_slots):
        by_group[slot, :n_groups] = 0.0
    losses = work.losses[:n_groups]
    losses[:] = 0.0
    for pair in range(work.pairs_end[depth - 1] if depth else 0, work.pairs_end[depth]):
        own, other = work.pairs[pair, 0], work.pairs[pair, 1]
        n_own, n_other = explained.n_failed[depth, own], background.n_failed[depth, other]
        size = background.group_size[other]
        losses[own] -= size * shapley_weight(work.weights, n_own, n_other)
        gain = size * shapley_weight(work.weights, n_other, n_own)
        _add_to_slots(by_group[:, own], background.failed[depth, other], gain)
    for group in range(n_groups):
        _add_to_slots(by_group[:, group], explained.failed[depth, group], losses[group])
    rows, groups = explained.rows[depth], explained.group[depth]
    for slot in range(n_slots):
        feature, values = work.slot_feature[slot], by_group[slot]
        work.merging.is_credited[feature] = True
        for place in range(len(outputs)):
            credit, amount = out[feature, outputs[place]], amounts[place]
            for at in range(explained.n_rows[depth]):
                credit[rows[at]] += amount * values[groups[at]]


def shapley_weight(table: Floats, a: int, b: int) -> float:
    """(a − 1)! b! / (a + b)!, or any number if a is 0, since no feature then gets it."""
    if a < _TABULATED and b < _TABULATED:
        return float(table[a, b])
    return math.exp(math.lgamma(max(a, 1)) + math.lgamma(b + 1) - math.lgamma(a + b + 1))


def _add_to_slots(values: Floats, words: Ints, amount: float) -> None:
    for word in range(len(words)):
        bits = words[word]
        while bits:
            values[unsigned(64 * word + trailing_zeros(bits))] += amount
            bits &= bits - 1


def _merge(trees: Edges, first_node: int, subtree: Array, side: Side, merging: Merging) -> None:
    """Of the rows that are in one group and take the same edges of a subtree, keep the first."""
    depth = subtree[0].depth
    n_rows, keys = side.n_rows[depth], merging.keys
    rows, copies, groups = side.rows[depth], side.copies[depth], side.group[depth]
    for at in range(n_rows):
        keys[at], merging.rows[at] = groups[at], rows[at]
    for edge in subtree:
        if edge.depth > depth:
            taken, node = side.taken[edge.depth - 1], edge.node
            for at in range(n_rows):
                keys[at] = 2 * keys[at] + (taken[at] == node)
        if not edge.is_end:
            _route(trees, first_node + edge.node, side, depth, edge.depth)
    n_bits, n_kept = int(math.log2(n_rows)) + 2, 0
    table = merging.hash_table[: 1 << n_bits]
    table[:] = _EMPTY
    for at in range(n_rows):
        key = keys[at]
        place = unsigned(key) * _GOLDEN_RATIO >> unsigned(64 - n_bits)
        while table[place] != _EMPTY and keys[unsigned(table[place])] != key:
            place = (place + unsigned(1)) & unsigned(len(table) - 1)
        if table[place] == _EMPTY:
            table[place], keys[n_kept] = n_kept, key
            rows[n_kept], copies[n_kept], groups[n_kept] = rows[at], copies[at], groups[at]
            n_kept += 1
        else:
            copies[unsigned(table[place])] += copies[at]
        merging.merged_into[at] = rows[unsigned(table[place])]
    side.n_rows[depth] = n_kept
    merging.is_credited[:] = False


def _unmerge(merging: Merging, n_rows: int, outputs: Ints, out: Floats) -> None:
    """Give each merged row the values of the row that stood for it."""
    rows, merged_into = merging.rows, merging.merged_into
    for feature in range(len(out)):
        for output in outputs if merging.is_credited[feature] else outputs[:0]:
            own, credit = merging.credit[feature, output], out[feature, output]
            for at in range(n_rows):
                credit[rows[at]] += own[merged_into[at]]
            own[:] = 0.0
