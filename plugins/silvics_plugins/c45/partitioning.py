"""Send training rows down a tree whose subtrees are being moved about.

Nodes keep their numbers throughout. A node that is pruned loses its children, and one that gives
way to a descendant points at it in `replacement`. Each node's rows are a range of the entries.
"""

from typing import NamedTuple

import numpy as np

from silvics import Bools, Floats, Ints, Routing, next_node

#: The columns of `Nodes.spans`: a node's entries, and the first that none of its ancestors uses.
START, STOP, FREE = range(3)
#: In place of a child: the row goes no further, or goes on to every child.
_STOPS, _SPREADS = -1, -2


class Entries(NamedTuple):
    """Rows, or fractions of them."""

    values: Floats  #: of each row, with NaN for any that is missing
    y: Ints
    rows: Ints
    weights: Floats
    # Scratch, for the entries of one node.
    places: Ints
    old_rows: Ints
    old_weights: Floats


class Nodes(NamedTuple):
    routing: Routing
    spreads: Bools
    replacement: Ints
    spans: Ints
    counts: Floats  #: `[node, class]` of the rows that reach the node
    ends: Floats  #: the same, of those that go no further
    known: Floats  #: scratch: the weight whose value leads to each node
    stack: Ints  #: scratch


def child_of(nodes: Nodes, node: int, branch: int) -> int:
    return int(nodes.replacement[nodes.routing.first_child[node] + branch])


def partition(nodes: Nodes, entries: Entries, node: int) -> None:
    """Count a node's rows, and give each child its own.

    Whole rows are sorted in place. If some spread, the children's are copies, after `FREE`.
    """
    start, stop, free = nodes.spans[node]
    n_children = nodes.routing.n_children[node]
    n_spread, stopped, known = _route(nodes, entries, node)
    at = free if n_spread else start
    for branch in range(n_children):
        span = nodes.spans[child_of(nodes, node, branch)]
        span[START], span[STOP], at = at, at, at + span[STOP] + n_spread
    if at > len(entries.rows):
        raise OverflowError
    for branch in range(n_children):
        nodes.spans[child_of(nodes, node, branch), FREE] = max(free, at)
    for i in range(stop - start):
        row, weight, place = entries.old_rows[i], entries.old_weights[i], entries.places[i]
        if place >= 0:
            _append(nodes, entries, place, row, weight)
        elif place == _SPREADS:
            for branch in range(n_children):
                child = child_of(nodes, node, branch)
                share = nodes.known[child] / known if known > 0 else 1 / n_children
                _append(nodes, entries, child, row, weight * share)
            if stopped > 0:  # the rows with no branch count as one more leaf
                nodes.ends[node, entries.y[row]] += weight * stopped / known
        elif not n_spread:
            entries.rows[at], entries.weights[at] = row, weight
            at += 1


def _route(nodes: Nodes, entries: Entries, node: int) -> tuple[int, float, float]:
    """Note where each entry goes, and count each child's in its `STOP`.

    Returns how many spread, the weight that stops here, and all the weight that does not spread.
    """
    start, stop, _ = nodes.spans[node]
    for label in range(nodes.counts.shape[1]):
        nodes.counts[node, label] = nodes.ends[node, label] = 0.0
    for branch in range(nodes.routing.n_children[node]):
        child = child_of(nodes, node, branch)
        nodes.spans[child, STOP], nodes.known[child] = 0, 0.0
    spreads = nodes.spreads[node] and nodes.routing.n_children[node] > 0
    n_spread, stopped, known = 0, 0.0, 0.0
    for i in range(stop - start):
        row = entries.old_rows[i] = entries.rows[start + i]
        weight = entries.old_weights[i] = entries.weights[start + i]
        nodes.counts[node, entries.y[row]] += weight
        if spreads and np.isnan(entries.values[row, nodes.routing.feature[node]]):
            entries.places[i] = _SPREADS
            n_spread += 1
            continue
        known += weight
        place = next_node(nodes.routing, node, entries.values[row])
        entries.places[i] = nodes.replacement[place] if place >= 0 else _STOPS
        if place >= 0:
            nodes.spans[entries.places[i], STOP] += 1
            nodes.known[entries.places[i]] += weight
        else:
            nodes.ends[node, entries.y[row]] += weight
            stopped += weight
    return n_spread, stopped, known


def _append(nodes: Nodes, entries: Entries, node: int, row: int, weight: float) -> None:
    at = nodes.spans[node, STOP]
    entries.rows[at], entries.weights[at] = row, weight
    nodes.spans[node, STOP] += 1


def end_of(nodes: Nodes, node: int, row: Floats) -> int:
    """Where a whole row ends, from this node on."""
    place = next_node(nodes.routing, node, row)
    while place >= 0:
        node = nodes.replacement[place]
        place = next_node(nodes.routing, node, row)
    return node
