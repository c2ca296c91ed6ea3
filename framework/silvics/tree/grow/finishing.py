"""Turn what one call of the kernel has grown into `Tree`s.

Each step runs once for all the trees, whose arrays are then slices of the same memory.
"""

import itertools
from typing import Any, NamedTuple

import attrs
import numpy as np

from silvics.arrays import Array, Floats, Ints, as_floats, read_only
from silvics.compiler import kernel
from silvics.compiler.intrinsics import signed, unsigned
from silvics.data.table import Table
from silvics.tree.criterion.compiling import Criterion
from silvics.tree.grow.planning import Plan
from silvics.tree.grow.workspace import PartialTrees
from silvics.tree.packing import Packed, packed
from silvics.tree.predict.spreading import Ends
from silvics.tree.routing import Routing
from silvics.tree.summaries import node_summaries
from silvics.tree.tree import Tree, with_sound_routing

#: The first arrays of a `Routing` have one entry for each node.
_N_PER_NODE = Routing._fields.index("level_start")


class Grown(NamedTuple):
    """Some whole trees, still in the kernel's workspace."""

    trees: PartialTrees
    n_nodes: int
    n_levels: int
    order: Array  #: `Rows.order`
    weights: Floats  #: `[tree, row]`


def finish(grown: Grown, plan: Plan, criterion: Criterion, table: Table) -> list[Tree]:
    """The trees, with their thresholds, cover and values."""
    routing, n_rows, starts = _routing(grown, table)
    sums, statistics = grown.trees.sums[: grown.n_nodes], criterion.statistics
    # Fractional rows have overwritten the rows of the leaves, so those must be sent down again.
    needs_recount = statistics is not None and plan.fractional
    facts: dict[str, Any] = {"n_rows": n_rows}
    if plan.spreads:
        facts["missing_spreads"] = routing.n_children > 0
    if statistics is not None:
        facts["counts"] = sums[:, statistics.weight_column, None].copy()
        facts["sums"] = sums = sums[:, : statistics.rows.shape[1]].copy()
    if statistics is not None and statistics.are_class_counts:
        facts["counts"] = facts.pop("sums")
    elif statistics is not None and not needs_recount:
        facts |= node_summaries(*_parents_and_ends(grown), table, np.ones(len(table)))
    if criterion.values is not None and not needs_recount:
        facts["values"] = criterion.values(sums, table)
    if facts.get("values") is facts.get("counts"):
        facts.pop("values", None)  # so that in each tree too the two are one array
    per_node = {name: read_only(each) for name, each in facts.items()}

    trees = []
    for at, ((first, first_level), (stop, stop_level)) in enumerate(itertools.pairwise(starts)):
        own: dict[str, Any] = {name: array[first:stop] for name, array in per_node.items()}
        if statistics is None:
            own["counts"] = _kept(sums[first:stop])
        arrays = [array[first:stop] for array in routing[:_N_PER_NODE]] + [
            routing.level_start[first + at : stop + at + 1],
            routing.levels[first_level:stop_level],
            routing.level_branch[first_level:stop_level],
        ]
        tree = with_sound_routing(Tree(*arrays, n_targets=table.n_targets, **own), Routing(*arrays))
        if needs_recount:
            tree = recounted(tree, criterion, table.with_weights(grown.weights[at]))
        if plan.parameters.best_first:
            tree = tree.pruned(np.flatnonzero(grown.trees.nodes["provisional"][first:stop]))
        trees.append(tree)
    return trees


def _kept(counts: Floats) -> Floats | Packed:
    """Counts that outlive the workspace. A large sparse matrix is packed without a dense copy."""
    held = packed(counts)
    return held if isinstance(held, Packed) else held.copy()


def recounted(tree: Tree, criterion: Criterion, table: Table) -> Tree:
    """The tree with what is known of its nodes worked out from the rows that reach them."""
    ends, weights = tree.ends(table), table.weights
    n_rows = tree.node_sums(ends, (weights > 0).astype(float))
    facts: dict[str, Any] = {"n_rows": n_rows.round()}
    if criterion.statistics is not None:
        facts["sums"] = tree.node_sums(ends, weights[:, None] * criterion.statistics.rows)
        facts |= node_summaries(tree.parents, ends, table, weights)
    reached = tree.nearest_ancestors(n_rows > 0)
    if criterion.values is not None:
        facts["values"] = criterion.values(facts.get("sums", tree.counts)[reached], table)
    elif "values" in facts and not n_rows.all():
        facts["values"] = facts["values"][reached]
    return attrs.evolve(tree, **facts)


def _routing(grown: Grown, table: Table) -> tuple[Routing, Ints, list[list[int]]]:
    """The trees' arrays end to end, their nodes' rows, and each tree's first node and level."""
    n_nodes, n_trees = grown.n_nodes, len(grown.weights)
    feature, first_child, n_children, n_rows = np.empty((4, n_nodes), np.int32)
    levels, level_branch = np.empty((2, grown.n_levels), np.int32)
    routing = Routing(
        feature=feature,
        threshold=np.empty(n_nodes),
        missing_go_to_left=np.empty(n_nodes, bool),
        first_child=first_child,
        n_children=n_children,
        level_start=np.empty(n_nodes + n_trees, np.int32),
        levels=levels,
        level_branch=level_branch,
    )
    starts, cuts = np.empty((n_trees + 1, 2), np.int64), np.empty((n_nodes // 2 + 1, 4), np.int32)
    cuts = cuts[: _copy_nodes(grown.trees, routing, n_rows, starts, cuts)]
    matrix = table.matrix
    if not (isinstance(matrix, np.ndarray) and matrix.dtype == float and matrix.flags.forc):
        # The cells that are needed make a matrix of one column.
        matrix = table.cells(cuts[:, 2:].ravel(), cuts[:, 1].repeat(2))[:, None]
        cuts[:, 1], cuts[:, 2:] = 0, np.arange(len(matrix)).reshape(-1, 2)
    steps = (1, len(matrix)) if np.isfortran(matrix) else (matrix.shape[1], 1)
    _place_thresholds(routing.threshold, cuts, as_floats(matrix.ravel("A")), *steps)
    return Routing._make(map(read_only, routing)), n_rows, starts.tolist()


@kernel(allocates=False)
def _copy_nodes(trees: PartialTrees, out: Routing, n_rows: Ints, starts: Ints, cuts: Ints) -> int:
    """Number each tree's nodes and levels from 0.

    For each numeric cut, `cuts` gets its node, its feature and the rows below and above it. Returns
    their number.
    """
    tree, root, first_level, n_levels, n_cuts = -1, 0, 0, 0, 0
    for index in range(len(n_rows)):
        node = trees.nodes[index]
        if node.parent < 0:
            tree, root, first_level = tree + 1, index, n_levels
            starts[tree, 0], starts[tree, 1], out.level_start[index + tree] = root, first_level, 0
        out.feature[index], out.threshold[index] = node.feature, node.threshold
        out.first_child[index] = max(node.first_child - root, 0)
        out.n_children[index], n_rows[index] = node.n_children, node.n_rows + 0.5
        out.missing_go_to_left[index] = node.missing_go_to_left
        if node.n_levels:
            for at in range(node.level_start, node.level_start + node.n_levels):
                out.levels[n_levels] = trees.levels[at]
                out.level_branch[n_levels] = trees.level_branch[at]
                n_levels += 1
        out.level_start[unsigned(index + tree + 1)] = n_levels - first_level
        cut = unsigned(n_cuts)  # which is overwritten unless the node has a numeric cut
        cuts[cut, 0], cuts[cut, 1] = index, node.feature
        cuts[cut, 2], cuts[cut, 3] = node.below_row, node.above_row
        n_cuts += (node.n_children > 0) & (node.n_levels == 0)
    starts[tree + 1, 0], starts[tree + 1, 1] = len(n_rows), n_levels
    return n_cuts


@kernel(allocates=False)
def _place_thresholds(
    thresholds: Floats, cuts: Ints, cells: Floats, row_step: int, feature_step: int
) -> None:
    for cut in range(len(cuts)):
        node, first = unsigned(cuts[cut, 0]), cuts[cut, 1] * feature_step
        low = cells[unsigned(first + cuts[cut, 2] * row_step)]
        high = cells[unsigned(first + cuts[cut, 3] * row_step)]
        middle = low / 2 + high / 2
        if np.isnan(high):  # the missing go right, and all others left
            thresholds[node] = np.inf
        elif np.isnan(thresholds[node]):  # or else it was drawn at random
            thresholds[node] = middle if low <= middle < high else low


def _parents_and_ends(grown: Grown) -> tuple[Ints, Ends]:
    """The trees as one, under a further node at the end. A row's share is its weight."""
    nodes, most = grown.trees.nodes[: grown.n_nodes], grown.weights.size
    parents, leaves = np.empty(len(nodes) + 1, np.int64), np.zeros(most, np.int64)
    shares = np.empty(most)
    n_entries = _find_leaves(nodes, grown.order, grown.weights, parents, leaves, shares)
    rows = grown.order[:n_entries].astype(np.int64)
    return parents, Ends(rows, leaves[:n_entries], shares[:n_entries])


@kernel(allocates=False)
def _find_leaves(
    nodes: Array, order: Array, weights: Floats, parents: Ints, leaves: Ints, shares: Floats
) -> int:
    """Give each entry of `order` its leaf and weight, and return the number of entries."""
    n_trees = n_entries = 0
    parents[len(nodes)] = len(nodes)
    for index in range(len(nodes)):
        node = nodes[index]
        # Of the nodes that start at one entry, the leaf comes last.
        parents[index], leaves[unsigned(node.start)] = node.parent, index
        if node.parent < 0:
            for at in range(node.start, node.stop):
                shares[unsigned(at)] = weights[n_trees, order[unsigned(at)]]
            parents[index], n_trees, n_entries = len(nodes), n_trees + 1, signed(node.stop)
    leaf = 0
    for at in range(n_entries):
        leaf = leaves[at] = leaves[at] or leaf
    return n_entries
