"""The growing kernel: take a waiting node, find its best split, and give it children.

Its last four arguments are None unless a tree needs them. numba then leaves out the code that they
guard, so plain classification compiles, and runs, none of it.
"""

from typing import Any

import numpy as np

from silvics.arrays import Array, Floats
from silvics.compiler import kernel
from silvics.compiler.intrinsics import as_matrix, signed
from silvics.compiler.references import by_reference
from silvics.tree.grow.fractional import deal_fractions
from silvics.tree.grow.gathering import gather, key_range, note_places, note_uncommon
from silvics.tree.grow.heap import pop_best, push
from silvics.tree.grow.partition import branches_by_cut, branches_by_level, deal_rows
from silvics.tree.grow.presorting import keep_sorted, presort
from silvics.tree.grow.quantising import quantise_statistics, quantise_weights
from silvics.tree.grow.samples import clear, is_pure, lay_out, weight_of
from silvics.tree.grow.scoring import choose
from silvics.tree.grow.searching import search
from silvics.tree.grow.workspace import Parameters, PartialTree, Samples, Workspace

DONE, PAUSED, OUT_OF_ROOM = range(3)
#: The cells looked at in one call, which is as long as Ctrl-C has to wait.
_WORK_PER_CALL = 1 << 20
_WORK_PER_FEATURE = 16
#: In a presorted subtree, smaller nodes keep the units of their parent.
_LEAST_TO_QUANTISE = 256
_ROUNDING = 1e-6  # of a number of rows that is a sum of fractions


@kernel(allocates=False, large=True)
def grow(
    parameters: Parameters,
    columns: Array,
    uncommon: Array,
    work: Workspace,
    tree: PartialTree,
    weights: Floats,
    statistics: Floats | None,
    fractions: Array | None,
    heap: Array | None,
    distinct: Floats | None,
) -> int:
    """Split waiting nodes for a while. If the tree has no node yet, start it from the `weights`.

    `statistics` are the criterion's own, `fractions` the weights of the entries of `rows.order`
    where rows may be fractional, `heap` is for best-first growth and `distinct` for random cuts.
    """
    parameters, work, tree = by_reference(parameters), by_reference(work), by_reference(tree)
    state, effort = work.state[0], 0
    if not state.n_nodes:
        _start(parameters, work, tree, weights, statistics, fractions)
    while True:
        if heap is not None and parameters.best_first:
            _accept_best(parameters, work, tree, statistics, heap)
        if state.waiting < 0:
            return DONE
        if not _has_room(parameters, work, tree, fractions):
            return OUT_OF_ROOM
        if effort > _WORK_PER_CALL:
            return PAUSED
        index = state.waiting
        node = tree.nodes[index]
        state.waiting = node.next_waiting
        if parameters.has_lists:
            note_places(work.rows.order[node.start : node.stop], work.rows.places)
        if statistics is not None:
            _prepare_statistics(
                parameters, columns, work, node, tree.sums[index], statistics, fractions
            )
        samples = lay_out(parameters, work, node, tree.sums[index], work.samples.weights, fractions)
        note_uncommon(uncommon, samples.rows, work.splits)
        n_found, n_considered = search(
            parameters, columns, work, samples, node, statistics, fractions, distinct
        )
        effort += (len(samples.rows) + _WORK_PER_FEATURE) * (n_found + 1)
        chosen = choose(parameters, work, tree.nodes, index, n_found, n_considered)
        if chosen < 0:
            continue
        split = work.splits.candidates[chosen]
        _split(parameters, columns[split.feature], work, tree, samples, index, split, fractions)
        if heap is not None and parameters.best_first:
            node.priority = split.score * weight_of(parameters, tree.sums[index])
            node.provisional = 1
            push(heap, state, tree.nodes, index)
        else:
            _enqueue_children(parameters, work, tree, node, statistics)
        if statistics is not None:
            first = node.first_child
            if node.is_presorted and node.n_children == 2 and state.waiting >= first:
                keep_sorted(work, node, tree.nodes[first], tree.nodes[first + 1])


def _start(
    parameters: Parameters,
    work: Workspace,
    tree: PartialTree,
    weights: Floats,
    statistics: Floats | None,
    fractions: Array | None,
) -> None:
    """The root holds the rows of positive weight. The excluded features are in front already."""
    state, rows, root, n_rows = work.state[0], work.rows, tree.nodes[0], 0
    for row in range(len(weights)):
        rows.order[n_rows] = row
        n_rows += weights[row] > 0
    state.unit = quantise_weights(weights, rows.order[:n_rows], rows.weights)
    state.n_nodes, state.n_levels, state.waiting = 1, 0, -1
    state.n_leaves, state.n_provisional, state.n_entries, state.score_scale = 1, 0, n_rows, 0.0
    state.n_batched = state.n_sweeps = state.presorted_stop = 0
    root.start, root.stop, root.n_rows, root.depth, root.parent = 0, n_rows, n_rows, 0, -1
    root.n_constant = root.n_used_up = state.n_excluded
    _make_leaf(root)
    if fractions is not None:
        for entry in range(n_rows):
            fractions[entry] = rows.weights[rows.order[entry]]
    if statistics is None:
        clear(work.samples.totals)
        for row in rows.order[:n_rows]:
            work.samples.totals[rows.y[row]] += rows.weights[row]
        for label in range(len(work.samples.totals)):
            tree.sums[0, label] = work.samples.totals[label] * state.unit
    else:
        quantise_statistics(parameters, work, root, tree.sums[0], statistics, fractions)
    _enqueue(parameters, work, tree, signed(0), statistics)


def _prepare_statistics(
    parameters: Parameters,
    columns: Array,
    work: Workspace,
    node: Any,
    sums: Floats,
    statistics: Floats,
    fractions: Array | None,
) -> None:
    work.state[0].score_scale = 0.0  # such scores can be far smaller in one node than in the next
    n_rows = node.stop - node.start
    if node.depth and (n_rows >= _LEAST_TO_QUANTISE or not node.is_presorted):
        quantise_statistics(parameters, work, node, sums, statistics, fractions)
    if n_rows <= parameters.most_presorted and not node.is_presorted:
        presort(columns, work, node)


def _has_room(
    parameters: Parameters, work: Workspace, tree: PartialTree, fractions: Array | None
) -> bool:
    state = work.state[0]
    if fractions is not None and state.n_entries + parameters.most_copies > len(fractions):
        return False
    return bool(
        state.n_nodes + parameters.most_nodes <= len(tree.nodes)
        and state.n_levels + parameters.most_nodes <= len(tree.levels)
    )


def _accept_best(
    parameters: Parameters,
    work: Workspace,
    tree: PartialTree,
    statistics: Floats | None,
    heap: Array,
) -> None:
    """Once every leaf has its provisional split, accept the best that keeps within the limit."""
    state, limit = work.state[0], parameters.max_leaf_nodes
    while state.waiting < 0 and state.n_provisional and state.n_leaves < limit:
        node = tree.nodes[pop_best(heap, state, tree.nodes)]
        if state.n_leaves + node.n_children - 1 > limit:
            continue
        node.provisional = 0
        state.n_leaves += node.n_children - 1
        for child in range(node.first_child, node.first_child + node.n_children):
            # Other nodes have reordered the features since, and only the excluded stay in front.
            tree.nodes[child].n_constant = state.n_excluded
        if state.n_leaves < limit:
            _enqueue_children(parameters, work, tree, node, statistics)


def _make_leaf(node: Any) -> None:
    node.feature, node.first_child, node.n_children, node.provisional = -1, 0, 0, 0
    node.is_presorted = 0
    node.missing_go_to_left, node.level_start, node.n_levels, node.threshold = 0, 0, 0, np.nan


def _enqueue(
    parameters: Parameters, work: Workspace, tree: PartialTree, index: int, statistics: Any
) -> None:
    """Let a leaf wait for a split, if it is impure and within the limits."""
    state, node = work.state[0], tree.nodes[index]
    least = max(parameters.min_samples_split, 2 * parameters.min_samples_leaf)
    if node.depth >= parameters.max_depth or node.n_rows < least - _ROUNDING:
        return
    if not is_pure(tree.sums[index], work.rows.order[node.start : node.stop], statistics):
        node.next_waiting, state.waiting = state.waiting, index


def _enqueue_children(
    parameters: Parameters, work: Workspace, tree: PartialTree, node: Any, statistics: Any
) -> None:
    for child in range(node.first_child + node.n_children - 1, node.first_child - 1, -1):
        _enqueue(parameters, work, tree, child, statistics)


def _split(
    parameters: Parameters,
    column: Any,
    work: Workspace,
    tree: PartialTree,
    samples: Samples,
    index: int,
    split: Any,
    fractions: Array | None,
) -> None:
    state, node, keys = work.state[0], tree.nodes[index], work.ranking.keys
    first, n_branches, n_columns = state.n_nodes, split.n_branches, len(samples.totals)
    state.n_nodes += n_branches
    node.feature, node.first_child, node.n_children = split.feature, first, n_branches
    table = as_matrix(work.splits.tables[split.first_branch * n_columns :], n_branches, n_columns)
    for branch in range(n_branches):
        child, sums = tree.nodes[first + branch], tree.sums[first + branch]
        _make_leaf(child)
        child.parent, child.depth, child.n_constant = index, node.depth + 1, node.n_constant
        child.n_used_up = node.n_used_up + (column.n_levels > 0 and not parameters.binary)
        if n_columns < len(sums):
            clear(sums)
        for at in range(n_columns):
            sums[work.splits.classes[0, at]] = table[branch, at]
    gather(column, samples.rows, keys, work.rows)
    spreads = fractions is not None
    if column.n_levels:
        branches_by_level(work, tree, len(samples.rows), node, split, column.missing_code, spreads)
    else:
        node.missing_go_to_left = split.missing_go_to_left
        if key_range(keys, len(samples.rows))[1] != column.missing_code:
            left, right = weight_of(parameters, table[0]), weight_of(parameters, table[1])
            node.missing_go_to_left = left >= right
        branches_by_cut(keys, samples.rows, node, split, column.missing_code, spreads)
    if fractions is None:
        deal_rows(samples.rows, keys, work.rows.spare, node, tree.nodes[first : first + n_branches])
    else:
        deal_fractions(parameters, work, tree, node, fractions)
