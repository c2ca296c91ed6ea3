"""C4.5's fractional rows: one whose value is missing goes down every branch, a part down each."""

from silvics.arrays import Array
from silvics.compiler.intrinsics import signed
from silvics.tree.grow.codes import Column
from silvics.tree.grow.records import Candidate, Node, State
from silvics.tree.grow.samples import add_row, clear, copy_row, dequantised, weight_of
from silvics.tree.grow.workspace import CLASS_COUNTS, NodeRows, Parameters, PartialTrees, Workspace


def known_rows(column: Column, samples: NodeRows, work: Workspace) -> NodeRows:
    """The rows whose value is known. Their keys are compacted likewise."""
    keys, known, n_known = work.ranking.keys, work.subset, 0
    totals = known.totals[: len(samples.totals)]
    clear(totals)
    for i in range(len(samples.rows)):
        if keys[i] != column.missing_code:
            keys[n_known], known.labels[n_known] = keys[i], samples.labels[i]
            copy_row(samples.weights, i, known.weights, n_known)
            add_row(totals, samples.labels[i], samples.weights, i)
            n_known += 1
    for at in range(len(totals)):
        known.dequantised_totals[at] = dequantised(totals[at], work.state[0].unit)
    rows, labels, weights = known.rows[:n_known], known.labels, known.weights[:n_known]
    return NodeRows(rows, labels, weights, totals, known.dequantised_totals)


def discount(split: Candidate, weight: float) -> None:
    """A score counts for the share of the node's weight whose value is known, whatever its sign."""
    known = weight - split.missing
    split.score *= known / weight if split.score > 0 else weight / known


def partition_fractions(
    parameters: Parameters, work: Workspace, trees: PartialTrees, node: Node, fractions: Array
) -> None:
    """Give each child its rows. The keys are their branches, and one past the last if missing.

    The children's sums are those of their known rows so far. Of statistics, only the weight is
    updated; a node sums the others again before it is searched.
    """
    state, branches, n_rows = work.state[0], work.ranking.keys, node.stop - node.start
    children = trees.nodes[node.first_child : node.first_child + node.n_children]
    sums = trees.sums[node.first_child : node.first_child + node.n_children]
    rows, weights = work.rows.spare, work.rows.spare_weights
    for i in range(n_rows):  # the children may take their parent's place
        rows[i], weights[i] = work.rows.order[node.start + i], fractions[node.start + i]
    _make_room(parameters, state, branches[:n_rows], node, children)
    known, total, heaviest = work.histogram.scores, 0.0, 0
    for branch in range(len(children)):
        known[branch] = weight_of(parameters, sums[branch])
        total += known[branch]
        heaviest = branch if known[branch] > known[heaviest] else heaviest
    for i in range(n_rows):
        row, last, left_over = rows[i], signed(branches[i]), weights[i]
        if last == len(children):
            last = heaviest  # it takes the remainder, so that the parts add up exactly
            column = parameters.weight_column
            column = signed(work.rows.y[row]) if column == CLASS_COUNTS else column
            for branch in range(len(children)):
                part = int(weights[i] * (known[branch] / total))
                if branch != heaviest and part > 0:
                    left_over -= part
                    sums[branch, column] += part * state.unit
                    _append(work, children[branch], row, part, fractions)
            sums[heaviest, column] += left_over * state.unit
        _append(work, children[last], row, left_over, fractions)


def _make_room(
    parameters: Parameters, state: State, branches: Array, node: Node, children: Array
) -> None:
    """Each child gets an empty range, with room for its own rows and all the missing ones."""
    n_missing = 0
    for child in children:
        child.stop, child.n_rows = 0, 0.0
    for branch in branches:
        if branch < len(children):
            children[branch].stop += 1
        else:
            n_missing += 1
    # Depth first, the entries after the node's are no longer needed, and its first child is next.
    free = state.n_entries if parameters.best_first else node.start
    for child in children[::-1]:
        room = child.stop + n_missing
        child.start = child.stop = free
        free += room
    state.n_entries = max(state.n_entries, free)


def _append(work: Workspace, child: Node, row: int, weight: int, fractions: Array) -> None:
    work.rows.order[child.stop], fractions[child.stop] = row, weight
    child.n_rows += weight / work.rows.weights[row]
    child.stop += 1
