"""C4.5's error-based pruning: a subtree may give way to a leaf, or to its heaviest branch."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from silvics import Floats, Ints, Table, Tree, kernel
from silvics_plugins.c45.error_estimates import Bound, leaf_estimate
from silvics_plugins.c45.partitioning import (
    FREE,
    START,
    STOP,
    Entries,
    Nodes,
    child_of,
    end_of,
    partition,
)
from silvics_plugins.c45.unseen_levels import with_leaves_for_unseen_levels

#: The simpler tree is taken even if it is estimated to make this many more errors.
_ALLOWANCE = 0.1
#: Room for fractional rows is this many times the rows at first, and grows as often if need be.
_ROOM = 8


class _Work(NamedTuple):
    nodes: Nodes
    trial: Nodes  #: the same tree, with counts of its own for a raising that is only considered
    estimate: Floats  #: of the errors of each node's subtree
    bound: Bound
    fractional: bool


def prune_by_estimates(tree: Tree, table: Table, bound: Bound) -> Tree:
    present = np.flatnonzero(table.weights)
    # Only the features in use are made dense, which matters for a wide sparse table.
    used, feature = np.unique(tree.feature.clip(0), return_inverse=True)
    values, fractional = table.columns(used)[present], tree.missing_spreads is not None
    if fractional:
        values[values == table.schema.missing_codes[used]] = np.nan
    n_rows = room = len(present)
    while True:
        room *= _ROOM if fractional else 1
        scratch = (np.empty(n_rows, np.int64), np.empty(n_rows, np.int64), np.empty(n_rows))
        entries = Entries(
            values, table.y[present], np.empty(room, np.int64), np.empty(room), *scratch
        )
        entries.rows[:n_rows], entries.weights[:n_rows] = np.arange(n_rows), table.weights[present]
        nodes = _nodes(tree, feature)
        nodes.spans[0] = 0, n_rows, n_rows
        trial = _nodes(tree, feature)._replace(routing=nodes.routing, replacement=nodes.replacement)
        with suppress(OverflowError):
            _prune(_Work(nodes, trial, np.zeros(tree.n_nodes), bound, fractional), entries)
            break
    raised = {node: top for node, top in enumerate(nodes.replacement.tolist()) if node != top}
    leaves = np.flatnonzero(nodes.routing.n_children == 0)
    if not raised:
        return tree.pruned(leaves)
    pruned = tree.with_counts(nodes.counts).pruned(leaves, raised)
    return with_leaves_for_unseen_levels(pruned, table) if fractional else pruned


def _nodes(tree: Tree, feature: Ints) -> Nodes:
    n_nodes, spreads = tree.n_nodes, tree.missing_spreads
    return Nodes(
        tree.routing._replace(feature=feature, n_children=tree.n_children.copy()),
        spreads=np.zeros(n_nodes, bool) if spreads is None else spreads.copy(),
        replacement=np.arange(n_nodes),
        spans=np.zeros((n_nodes, 3), np.int64),
        counts=tree.counts.copy(),
        ends=np.zeros(tree.counts.shape),
        known=np.zeros(n_nodes),
        stack=np.zeros(n_nodes + 1, np.int64),
    )


@kernel(allocates=False)
def _prune(work: _Work, entries: Entries) -> None:
    """The stack holds places to visit, or their complements if their children are done."""
    nodes, height = work.nodes, 1
    while height:
        height -= 1
        place = nodes.stack[height]
        if place >= 0:
            nodes.stack[height] = ~place
            height = _visit(nodes, entries, nodes.replacement[place], height + 1)
        elif _prune_node(work, entries, ~place):
            nodes.stack[height] = ~place
            height += 1


def _visit(nodes: Nodes, entries: Entries, node: int, height: int) -> int:
    """Partition a node's rows and stack its children's places. Returns the stack's height."""
    partition(nodes, entries, node)
    for branch in range(nodes.routing.n_children[node]):
        nodes.stack[height + branch] = nodes.routing.first_child[node] + branch
    return int(height + nodes.routing.n_children[node])


def _prune_node(work: _Work, entries: Entries, place: int) -> bool:
    """Decide on a node whose children are pruned. True if one was raised, to be pruned again."""
    nodes, node = work.nodes, work.nodes.replacement[place]
    as_subtree, heaviest, most = leaf_estimate(nodes.ends[node], work.bound), -1, 0.0
    for branch in range(nodes.routing.n_children[node]):
        child = child_of(nodes, node, branch)
        as_subtree += work.estimate[child]
        if nodes.counts[child].sum() >= most:
            heaviest, most = child, nodes.counts[child].sum()
    work.estimate[node] = as_subtree
    if heaviest < 0:
        return False
    as_leaf = leaf_estimate(nodes.counts[node], work.bound)
    if work.fractional:
        as_branch = _estimate_from_scratch(work, entries, node, heaviest)
    else:
        as_branch = _estimate_incrementally(work, entries, node, heaviest)
    if as_leaf <= min(as_subtree, as_branch) + _ALLOWANCE:
        nodes.routing.n_children[node], work.estimate[node] = 0, as_leaf
        for label in range(nodes.counts.shape[1]):
            nodes.ends[node, label] = nodes.counts[node, label]
        return False
    if as_branch > as_subtree + _ALLOWANCE:
        return False
    nodes.replacement[place] = heaviest
    for column in (START, STOP, FREE):
        nodes.spans[heaviest, column] = nodes.spans[node, column]
    return True


def _estimate_from_scratch(work: _Work, entries: Entries, node: int, child: int) -> float:
    """The child's estimate with all its parent's rows, which change the shares of the missing."""
    trial, estimate = work.trial, 0.0
    for column in (START, STOP, FREE):
        trial.spans[child, column] = work.nodes.spans[node, column]
    height = 0
    while True:
        height = _visit(trial, entries, child, height)
        estimate += leaf_estimate(trial.ends[child], work.bound)
        if not height:
            return estimate
        height -= 1
        child = trial.replacement[trial.stack[height]]


def _estimate_incrementally(work: _Work, entries: Entries, node: int, child: int) -> float:
    """The same for whole rows, of which only those that the child lacks need be sent down."""
    nodes, n_sent = work.nodes, 0
    before = (nodes.spans[node, START], nodes.spans[child, START])
    after = (nodes.spans[child, STOP], nodes.spans[node, STOP])
    for start, stop in (before, after):
        for at in range(start, stop):
            row = entries.rows[at]
            end = entries.places[n_sent] = end_of(nodes, child, entries.values[row])
            work.trial.ends[end, entries.y[row]] += entries.weights[at]
            n_sent += 1
    estimate: float = work.estimate[child]
    for end in entries.places[:n_sent]:
        more, own = work.trial.ends[end], nodes.ends[end]
        if more.sum() > 0:
            for label in range(len(more)):
                more[label] += own[label]
            estimate += leaf_estimate(more, work.bound) - leaf_estimate(own, work.bound)
            for label in range(len(more)):
                more[label] = 0.0
    return estimate
