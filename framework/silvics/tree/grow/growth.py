"""The growing kernel: take a waiting node, find its best split, and give it children.

Its last three arguments are None unless the trees need them. numba leaves out the code that a None
guards, so classification on dense numbers compiles, and runs, none of it.
"""

import numpy as np

from silvics.arrays import Array, Floats
from silvics.compiler import kernel
from silvics.compiler.intrinsics import as_matrix, unsigned
from silvics.compiler.references import by_reference
from silvics.tree.grow.codes import Column
from silvics.tree.grow.fractional import partition_fractions
from silvics.tree.grow.gathering import gather, gather_uncommon, index_rows, key_range
from silvics.tree.grow.heap import pop_best, push
from silvics.tree.grow.monotonic import bound_children
from silvics.tree.grow.partition import branches_by_cut, branches_by_level, partition_rows
from silvics.tree.grow.presorting import keep_sorted, presort
from silvics.tree.grow.quantising import quantise_statistics, quantise_weights
from silvics.tree.grow.records import Candidate, Node
from silvics.tree.grow.samples import clear, gather_rows, is_pure, weight_of
from silvics.tree.grow.scoring import choose
from silvics.tree.grow.searching import search
from silvics.tree.grow.workspace import Jobs, NodeRows, Parameters, PartialTrees, Workspace

#: Why the kernel returns. After `DONE` its trees are whole, though some jobs may be left.
DONE, PAUSED, OUT_OF_ROOM, WANTS_COPY = range(4)
#: The cells looked at in one call, which is as long as Ctrl-C has to wait.
_WORK_PER_CALL = 1 << 22
_WORK_PER_FEATURE = 16
#: In a presorted subtree, smaller nodes keep the units of their parent.
_LEAST_TO_QUANTISE = 256
#: A smaller subtree does not repay the trip to Python for a copy of its codes.
_LEAST_COPIED = 2048
_ROUNDING = 1e-6  # of a number of rows that is a sum of fractions


@kernel(allocates=False, large=True)
def grow(
    parameters: Parameters,
    columns: Array,
    uncommon: Array,
    work: Workspace,
    trees: PartialTrees,
    jobs: Jobs,
    statistics: Floats | None,
    fractions: Array | None,
    extended: bool | None,
) -> int:
    """Split waiting nodes for a while. When a tree is whole, start the next job's.

    `statistics` are the criterion's own. `fractions` are the weights of the entries of `rows.order`
    where rows may be fractional. `extended` is True for nominal or sparse columns, random cuts,
    monotonic constraints, features that are always searched, and best-first growth of class counts.
    """
    parameters, work, trees = by_reference(parameters), by_reference(work), by_reference(trees)
    state, effort = work.state[0], 0
    while True:
        if (extended is not None or statistics is not None) and parameters.best_first:
            _accept_best(parameters, work, trees, statistics)
        if state.waiting < 0:
            if state.n_started == len(jobs.seeds) or not _has_room_for_tree(work, trees):
                return DONE
            _start_tree(parameters, work, trees, jobs, statistics, fractions)
            effort += len(work.rows.y)
            continue
        index = state.waiting
        node = trees.nodes[index]
        if not _has_room_for_split(parameters, work, trees, fractions):
            return OUT_OF_ROOM
        if effort > _WORK_PER_CALL:
            return PAUSED
        if _LEAST_COPIED <= node.stop - node.start <= parameters.most_copied:
            return WANTS_COPY
        state.waiting = node.next_waiting
        if extended is not None:
            if parameters.has_sparse:
                index_rows(work.rows.order[node.start : node.stop], work.rows.places)
            if len(parameters.directions):
                state.lower_bound = trees.value_bounds[index, 0]
                state.upper_bound = trees.value_bounds[index, 1]
        sums = trees.sums[index]
        if statistics is not None:
            _prepare_statistics(
                parameters, columns, work, node, sums, statistics, fractions, extended
            )
        samples = gather_rows(parameters, work, node, sums, work.samples.weights, fractions)
        gather_uncommon(uncommon, samples.rows, work.splits)
        n_found, n_considered = search(
            parameters, columns, work, samples, node, statistics, fractions, extended
        )
        effort += (len(samples.rows) + _WORK_PER_FEATURE) * (n_found + 1)
        chosen = choose(parameters, work, trees.nodes, index, n_found, n_considered)
        if chosen < 0:
            continue
        split = work.splits.candidates[chosen]
        column = columns[split.feature]
        _split(parameters, column, work, trees, samples, index, split, fractions, extended)
        if (extended is not None or statistics is not None) and parameters.best_first:
            node.priority = split.score * weight_of(parameters, sums)
            node.provisional = 1
            push(trees.heap, state, trees.nodes, index)
        else:
            _enqueue_children(parameters, work, trees, node, statistics)
        if statistics is not None:
            first = node.first_child
            if node.is_presorted and node.n_children == 2 and state.waiting >= first:
                keep_sorted(work, node, trees.nodes[first], trees.nodes[first + 1])


def _has_room_for_tree(work: Workspace, trees: PartialTrees) -> bool:
    """Whether the nodes are at most half full, so that the next tree seldom enlarges them."""
    state = work.state[0]
    has_room_for_rows = state.n_entries + len(work.rows.y) < len(work.rows.order)
    return bool(has_room_for_rows and 2 * state.n_nodes < len(trees.nodes))


def _start_tree(
    parameters: Parameters,
    work: Workspace,
    trees: PartialTrees,
    jobs: Jobs,
    statistics: Floats | None,
    fractions: Array | None,
) -> None:
    """Make the root of the next job's tree, which holds the rows of positive weight."""
    state, rows = work.state[0], work.rows
    job, index = state.n_started, state.n_nodes
    weights, root, sums = jobs.weights[job], trees.nodes[index], trees.sums[index]
    state.n_started, state.n_nodes = job + 1, index + 1
    state.random, state.least_weight = jobs.seeds[job], jobs.least_weights[job]
    state.n_leaves, state.n_provisional, state.score_scale = 1, 0, 0.0
    state.n_batched = state.n_sweeps = state.presorted_stop = 0
    for at in range(len(work.splits.features)):
        work.splits.features[at] = jobs.features[job, at]
    # With statistics, finishing reads which rows each leaf of the earlier trees has.
    start = stop = state.n_entries if statistics is not None and fractions is None else 0
    for row in range(len(weights)):
        rows.order[unsigned(stop)] = row
        stop += weights[row] > 0
    own_rows, state.n_entries = rows.order[start:stop], stop
    state.unit = quantise_weights(weights, own_rows, rows.weights)
    root.start, root.stop, root.n_rows, root.depth, root.parent = start, stop, stop - start, 0, -1
    root.n_constant = root.n_used_up = parameters.n_excluded
    trees.value_bounds[index, 0], trees.value_bounds[index, 1] = -np.inf, np.inf
    _make_leaf(root)
    if fractions is not None:
        for entry in range(stop):
            fractions[entry] = rows.weights[rows.order[entry]]
    if statistics is None:
        clear(work.samples.totals)
        for row in own_rows:
            work.samples.totals[rows.y[row]] += rows.weights[row]
        for label in range(len(sums)):
            sums[label] = work.samples.totals[label] * state.unit
    else:
        quantise_statistics(parameters, work, root, sums, statistics, fractions)
    _enqueue(parameters, work, trees, index, statistics)


def _prepare_statistics(
    parameters: Parameters,
    columns: Array,
    work: Workspace,
    node: Node,
    sums: Floats,
    statistics: Floats,
    fractions: Array | None,
    extended: bool | None,
) -> None:
    work.state[0].score_scale = 0.0  # such scores can be far smaller in one node than in the next
    n_rows = node.stop - node.start
    keeps_units = parameters.keeps_units or (node.is_presorted and n_rows < _LEAST_TO_QUANTISE)
    if node.depth and not keeps_units:
        quantise_statistics(parameters, work, node, sums, statistics, fractions)
    if n_rows <= parameters.most_presorted and not node.is_presorted:
        presort(columns, work, node, extended)


def _has_room_for_split(
    parameters: Parameters, work: Workspace, trees: PartialTrees, fractions: Array | None
) -> bool:
    state = work.state[0]
    if fractions is not None and state.n_entries + parameters.most_fractions > len(fractions):
        return False
    return bool(
        state.n_nodes + parameters.most_nodes <= len(trees.nodes)
        and state.n_levels + parameters.most_nodes <= len(trees.levels)
    )


def _accept_best(
    parameters: Parameters,
    work: Workspace,
    trees: PartialTrees,
    statistics: Floats | None,
) -> None:
    """Once every leaf has its provisional split, accept the best that keeps within the limit."""
    state, limit = work.state[0], parameters.max_leaf_nodes
    while state.waiting < 0 and state.n_provisional and state.n_leaves < limit:
        node = trees.nodes[pop_best(trees.heap, state, trees.nodes)]
        if state.n_leaves + node.n_children - 1 > limit:
            continue
        node.provisional = 0
        state.n_leaves += node.n_children - 1
        for child in range(node.first_child, node.first_child + node.n_children):
            # Other nodes have reordered the features since, and only the excluded stay in front.
            trees.nodes[child].n_constant = parameters.n_excluded
        if state.n_leaves < limit:
            _enqueue_children(parameters, work, trees, node, statistics)


def _make_leaf(node: Node) -> None:
    node.feature, node.first_child, node.n_children, node.provisional = -1, 0, 0, 0
    node.is_presorted = 0
    node.missing_go_to_left, node.level_start, node.n_levels, node.threshold = 0, 0, 0, np.nan


def _enqueue(
    parameters: Parameters,
    work: Workspace,
    trees: PartialTrees,
    index: int,
    statistics: Floats | None,
) -> None:
    """Let a leaf wait for a split, if it is impure and within the limits."""
    state, node = work.state[0], trees.nodes[index]
    least = max(parameters.min_samples_split, 2 * parameters.min_samples_leaf)
    if node.depth >= parameters.max_depth or node.n_rows < least - _ROUNDING:
        return
    if not is_pure(trees.sums[index], work.rows.order[node.start : node.stop], statistics):
        node.next_waiting, state.waiting = state.waiting, index


def _enqueue_children(
    parameters: Parameters,
    work: Workspace,
    trees: PartialTrees,
    node: Node,
    statistics: Floats | None,
) -> None:
    for child in range(node.first_child + node.n_children - 1, node.first_child - 1, -1):
        _enqueue(parameters, work, trees, child, statistics)


def _split(
    parameters: Parameters,
    column: Column,
    work: Workspace,
    trees: PartialTrees,
    samples: NodeRows,
    index: int,
    split: Candidate,
    fractions: Array | None,
    extended: bool | None,
) -> None:
    state, node, keys = work.state[0], trees.nodes[index], work.ranking.keys
    first, n_branches, n_columns = state.n_nodes, split.n_branches, len(samples.totals)
    state.n_nodes += n_branches
    node.feature, node.first_child, node.n_children = split.feature, first, n_branches
    table = as_matrix(work.splits.tables[split.first_branch * n_columns :], n_branches, n_columns)
    for branch in range(n_branches):
        child, sums = trees.nodes[first + branch], trees.sums[first + branch]
        _make_leaf(child)
        child.parent, child.depth, child.n_constant = index, node.depth + 1, node.n_constant
        child.n_used_up = node.n_used_up + (column.n_levels > 0 and not parameters.binary)
        if n_columns < len(sums):
            clear(sums)
        for at in range(n_columns):
            sums[work.splits.classes[0, at]] = table[branch, at]
    if extended is not None and len(parameters.directions):
        bound_children(parameters, trees.value_bounds, index, node, table)
    gather(column, samples.rows, keys, work.rows, extended)
    spreads = fractions is not None
    if extended is not None and column.n_levels:
        branches_by_level(work, trees, len(samples.rows), node, split, column.missing_code, spreads)
    else:
        node.missing_go_to_left = split.missing_go_to_left
        if key_range(keys, len(samples.rows))[1] != column.missing_code:
            left, right = weight_of(parameters, table[0]), weight_of(parameters, table[1])
            node.missing_go_to_left = left >= right
        branches_by_cut(keys, samples.rows, node, split, column.missing_code, spreads)
    if fractions is None:
        children = trees.nodes[first : first + n_branches]
        partition_rows(samples.rows, keys, work.rows.spare, node, children, extended)
    else:
        partition_fractions(parameters, work, trees, node, fractions)
