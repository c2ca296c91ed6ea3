"""Turn what the kernel has grown into a `Tree`."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from silvics.arrays import Array, Floats, Ints
from silvics.compiler import kernel
from silvics.compiler.intrinsics import read_only_view, unsigned
from silvics.data.table import Table
from silvics.tree.criterion.compiling import Criterion
from silvics.tree.grow.planning import Plan
from silvics.tree.grow.workspace import PartialTree
from silvics.tree.packing import Packed, packed, unpacked
from silvics.tree.predict.spreading import Ends
from silvics.tree.routing import Routing
from silvics.tree.summaries import node_summaries
from silvics.tree.tree import Tree


class Grown(NamedTuple):
    """What is kept of a tree once the workspace goes on to the next."""

    routing: tuple[Any, ...]
    n_rows: Ints
    #: For the row on either side of each numeric cut: the node, the row and the feature.
    cuts: tuple[Ints, Ints, Ints]
    sums: Floats | Packed
    parents_and_ends: tuple[Ints, Ends] | None  #: for a criterion with statistics
    provisional: Ints | None  #: in best-first growth, the splits that were never accepted


def copy_out(
    tree: PartialTree, state: Any, order: Array, plan: Plan, criterion: Criterion
) -> Grown:
    n_nodes = state["n_nodes"]
    nodes, ends, provisional = tree.nodes[:n_nodes], None, None
    if criterion.statistics is not None and not plan.fractional:
        ends = _parents_and_ends(nodes, order)
    if plan.parameters.best_first:
        provisional = np.flatnonzero(nodes["provisional"])
    arrays = _copy_nodes(tree, n_nodes, state["n_levels"])
    sums = packed(tree.sums[:n_nodes])
    return Grown(*arrays, sums if isinstance(sums, Packed) else sums.copy(), ends, provisional)


def finish(grown: Grown, plan: Plan, criterion: Criterion, table: Table, weights: Floats) -> Tree:
    """The tree, with its thresholds, cover and values."""
    routing, sums, statistics = Routing(*grown.routing), grown.sums, criterion.statistics
    _place_thresholds(routing.threshold, grown.cuts[0], table.cells(*grown.cuts[1:]))
    counts = sums if statistics is None else unpacked(sums)[:, statistics.weight_column, None]
    facts: dict[str, Any] = {"counts": counts, "n_rows": grown.n_rows}
    if plan.spreads:
        facts["missing_spreads"] = routing.n_children > 0
    if statistics is not None and plan.fractional:  # the leaves' rows have made way for others
        tree = recounted(Tree(*routing, **facts), criterion, table.with_weights(weights))
    else:
        if statistics is not None and grown.parents_and_ends is not None:
            facts["sums"] = sums = unpacked(sums)[:, : statistics.rows.shape[1]]
            facts |= node_summaries(*grown.parents_and_ends, table, weights)
        if criterion.values is not None:
            facts["values"] = criterion.values(unpacked(sums), table)
        tree = Tree(*routing, **facts)
    return tree if grown.provisional is None else tree.pruned(grown.provisional)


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


@kernel
def _copy_nodes(grown: PartialTree, n_nodes: int, n_levels: int) -> tuple[Any, Ints, Any]:
    """The first three parts of `Grown`."""
    feature, first_child = np.empty(n_nodes, np.int32), np.empty(n_nodes, np.int32)
    n_children, n_rows = np.empty(n_nodes, np.int32), np.empty(n_nodes, np.int32)
    threshold, missing_left = np.empty(n_nodes), np.empty(n_nodes, np.bool_)
    level_start = np.empty(n_nodes + 1, np.int32)
    levels, level_branch = np.empty(n_levels, np.int32), np.empty(n_levels, np.int32)
    cuts, n_sides, n_levels = np.empty((3, n_nodes + 1), np.int64), 0, 0
    for index in range(n_nodes):
        node = grown.nodes[index]
        feature[index], missing_left[index] = node.feature, node.missing_go_to_left
        first_child[index], n_children[index] = node.first_child, node.n_children
        level_start[index], threshold[index] = n_levels, node.threshold
        n_rows[index] = node.n_rows + 0.5
        if node.n_levels:
            for at in range(node.level_start, node.level_start + node.n_levels):
                levels[n_levels], level_branch[n_levels] = grown.levels[at], grown.level_branch[at]
                n_levels += 1
        below, above = unsigned(n_sides), unsigned(n_sides + 1)
        cuts[0, below], cuts[1, below], cuts[2, below] = index, node.below_row, node.feature
        cuts[1, above], cuts[2, above] = node.above_row, node.feature
        n_sides += 2 * ((node.n_children > 0) & (node.n_levels == 0))
    level_start[-1] = n_levels
    routing = (
        read_only_view(feature), threshold, read_only_view(missing_left),
        read_only_view(first_child), read_only_view(n_children),
        read_only_view(level_start), read_only_view(levels), read_only_view(level_branch),
    )  # fmt: skip
    return (
        routing,
        read_only_view(n_rows),
        (cuts[0, :n_sides], cuts[1, :n_sides], cuts[2, :n_sides]),
    )


@kernel(allocates=False)
def _place_thresholds(thresholds: Floats, nodes: Ints, values: Floats) -> None:
    for side in range(0, len(nodes), 2):
        node, low, high = nodes[side], values[side], values[side + 1]
        middle = low / 2 + high / 2
        if np.isnan(high):  # the missing go right, and all others left
            thresholds[node] = np.inf
        elif np.isnan(thresholds[node]):  # or else it was drawn at random
            thresholds[node] = middle if low <= middle < high else low


@kernel
def _parents_and_ends(nodes: Array, order: Array) -> tuple[Ints, Ends]:
    """Each node's parent, and the leaf in which each row ends whole."""
    n_rows, parents = nodes[0].stop, np.empty(len(nodes), np.int64)
    leaves = np.zeros(n_rows, np.int64)
    for index in range(len(nodes)):  # of the nodes that start at one place, the leaf comes last
        parents[index], leaves[unsigned(nodes[index].start)] = nodes[index].parent, index
    leaf = 0
    for at in range(n_rows):
        leaf = leaves[at] = leaves[at] or leaf
    return parents, Ends(order[:n_rows].astype(np.int64), leaves, np.ones(n_rows))
