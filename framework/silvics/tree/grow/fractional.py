"""C4.5's fractional rows: one whose value is missing goes down every branch, a part down each."""

from typing import Any

from silvics.arrays import Array
from silvics.compiler.intrinsics import signed
from silvics.tree.grow.samples import add_row, clear, copy_row, shown, weight_of
from silvics.tree.grow.workspace import CLASS_COUNTS, Parameters, PartialTree, Samples, Workspace


def known_samples(column: Any, samples: Samples, work: Workspace) -> Samples:
    """The rows whose value is known. Their keys are moved up with them."""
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
        known.shown_totals[at] = shown(totals[at], work.state[0].unit)
    rows, labels, weights = known.rows[:n_known], known.labels, known.weights[:n_known]
    return Samples(rows, labels, weights, totals, known.shown_totals)


def discount(split: Any, weight: float) -> None:
    """A score counts for the share of the node's weight whose value is known, whatever its sign."""
    known = weight - split.missing
    split.score *= known / weight if split.score > 0 else weight / known


def deal_fractions(
    parameters: Parameters, work: Workspace, tree: PartialTree, node: Any, fractions: Array
) -> None:
    """Give each child its rows. The keys are their branches, and one past the last if missing.

    The children's sums are those of their known rows so far. Of statistics, only the weight is
    kept up; a node works out the rest when its turn comes.
    """
    state, branches, n_rows = work.state[0], work.ranking.keys, node.stop - node.start
    children = tree.nodes[node.first_child : node.first_child + node.n_children]
    sums = tree.sums[node.first_child : node.first_child + node.n_children]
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
    parameters: Parameters, state: Any, branches: Array, node: Any, children: Array
) -> None:
    """Each child gets an empty stretch, with room for its own rows and all the missing ones."""
    n_missing = 0
    for child in children:
        child.stop, child.n_rows = 0, 0.0
    for branch in branches:
        if branch < len(children):
            children[branch].stop += 1
        else:
            n_missing += 1
    # Depth first, all that lies beyond the node is finished with; its first child is next.
    free = state.n_entries if parameters.best_first else node.start
    for child in children[::-1]:
        room = child.stop + n_missing
        child.start = child.stop = free
        free += room
    state.n_entries = max(state.n_entries, free)


def _append(work: Workspace, child: Any, row: int, weight: int, fractions: Array) -> None:
    work.rows.order[child.stop], fractions[child.stop] = row, weight
    child.n_rows += weight / work.rows.weights[row]
    child.stop += 1
