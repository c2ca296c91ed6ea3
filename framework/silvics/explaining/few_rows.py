"""Interventional SHAP for a few rows, with 64 background rows at a time as the bits of a word.

The game is that of `background.py`, whose groups pay only if many rows are explained at once.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from silvics.arrays import Bools, Floats, Ints
from silvics.compiler import kernel
from silvics.compiler.intrinsics import popcount, trailing_zeros, unsigned
from silvics.data.table import Table
from silvics.explaining.background import WEIGHTS, shapley_weight
from silvics.explaining.edges import Edge, Edges, FlatModel, is_nominal
from silvics.tree.routing import next_node

MOST_ROWS = 8
_WORD, _BACKGROUND_PER_CALL = 64, 256


class Path(NamedTuple):
    """The state of each edge from the root down, by depth. A word has a bit for each other row."""

    node: Ints
    feature: Ints
    own_fails: Bools  #: whether the explained row has failed the edge's feature by now
    own_fails_first: Bools  #: whether it does so at this edge
    others_fail: Ints
    others_fail_first: Ints
    n_own_failed: Ints
    reaching: Ints  #: the rows that fail no feature that the explained row fails too
    by_n_failed: Ints  #: `[depth, n]`: the rows that have failed n features
    own_child: Ints  #: the child that the explained row takes next
    go_right: Ints  #: the rows that take the second child of a numeric node
    credit: Floats  #: what the edge's feature gets of one leaf, if that predicts 1
    weights: Floats


def add_values(flat: FlatModel, background: Table, rows: Floats, out: Floats) -> Iterator[None]:
    """Add the values of the rows to `out[feature, output, row]`, pausing now and then."""
    n = flat.depth + 1
    path = Path(
        node=np.zeros(n, np.int64),
        feature=np.zeros(n, np.int64),
        own_fails=np.zeros(n, bool),
        own_fails_first=np.zeros(n, bool),
        others_fail=np.zeros(n, np.int64),
        others_fail_first=np.zeros(n, np.int64),
        n_own_failed=np.zeros(n, np.int64),
        reaching=np.zeros(n, np.int64),
        by_n_failed=np.zeros((n, flat.most_features + 1), np.int64),
        own_child=np.zeros(n, np.int64),
        go_right=np.zeros(n, np.int64),
        credit=np.zeros(n),
        weights=WEIGHTS,
    )
    for start in range(0, len(background), _BACKGROUND_PER_CALL):
        others = background.block(slice(start, start + _BACKGROUND_PER_CALL))
        yield _add_trees(flat.edges, rows, others, path, out)
    out /= len(background)


@kernel(allocates=False, large=True)
def _add_trees(trees: Edges, rows: Floats, background: Floats, path: Path, out: Floats) -> None:
    for tree in range(len(trees.starts) - 1):
        for start in range(0, len(background), _WORD):
            others = background[start : start + _WORD]
            path.reaching[0] = path.by_n_failed[0, 0] = ~(-2 << len(others) - 1)
            for row in range(len(rows)):
                _add_tree(trees, tree, rows[row], others, path, out[:, :, row])


def _add_tree(
    trees: Edges, tree: int, row: Floats, others: Floats, path: Path, out: Floats
) -> None:
    first_node, first_edge, first_output, _ = trees.starts[tree]
    edges, at = trees.edges[first_edge : trees.starts[tree + 1, 1]], 0
    while at < len(edges):
        edge = edges[at]
        is_reached = edge.depth == 0 or _follow(trees, edge, others, path)
        if is_reached and edge.is_end:
            _credit_leaf(path, edge.depth)
            for place in range(edge.n_outputs):
                own = unsigned(first_output + edge.first_output + place)
                output, amount = unsigned(trees.outputs[own]), trees.amounts[own]
                for depth in range(1, edge.depth + 1):
                    out[unsigned(path.feature[depth]), output] += amount * path.credit[depth]
        elif is_reached:
            _route(trees, first_node + edge.node, edge.depth, row, others, path)
        at = at + 1 if is_reached else edge.after


def _route(trees: Edges, node: int, depth: int, row: Floats, others: Floats, path: Path) -> None:
    routing, remaining, go_right = trees.routing, path.reaching[depth], 0
    path.node[depth], path.own_child[depth] = node, next_node(routing, node, row)
    feature, threshold = unsigned(routing.feature[node]), routing.threshold[node]
    missing_right = not routing.missing_go_to_left[node]
    while remaining:
        bit = trailing_zeros(remaining)
        value = others[unsigned(bit), feature]
        go_right |= ((value > threshold) | (np.isnan(value) & missing_right)) << bit
        remaining &= remaining - 1
    path.go_right[depth] = go_right


def _turning_off(trees: Edges, edge: Edge, others: Floats, path: Path) -> int:
    """The rows that reach an edge's parent, and do not take the edge."""
    above = unsigned(edge["depth"] - 1)
    routing, parent, remaining = trees.routing, path.node[above], path.reaching[above]
    if not is_nominal(routing, parent):
        turning: int = path.go_right[above] ^ -(edge["node"] - routing.first_child[parent])
        return turning
    turning = 0
    while remaining:
        bit = trailing_zeros(remaining)
        turning |= (next_node(routing, parent, others[bit]) != edge["node"]) << bit
        remaining &= remaining - 1
    return turning


def _follow(trees: Edges, edge: Edge, others: Floats, path: Path) -> bool:
    """Work out who fails an edge's feature, and tell whether any mixture of rows takes the edge."""
    depth, above = unsigned(edge["depth"]), unsigned(edge["depth"] - 1)
    previous = unsigned(edge["previous"])
    own_fails = path.own_fails[previous] | (path.own_child[above] != edge["node"])
    others_fail = path.others_fail[previous] | _turning_off(trees, edge, others, path)
    path.reaching[depth] = path.reaching[above] & ~(others_fail * own_fails)
    if not path.reaching[depth]:
        return False
    own_first = own_fails != path.own_fails[previous]
    first = others_fail ^ path.others_fail[previous]
    path.feature[depth] = edge["feature"]
    path.own_fails[depth], path.own_fails_first[depth] = own_fails, own_first
    path.others_fail[depth], path.others_fail_first[depth] = others_fail, first
    path.n_own_failed[depth] = path.n_own_failed[above] + own_first
    one_fewer = 0
    for n in range(min(edge["depth"] + 1, path.by_n_failed.shape[1])):
        as_many = path.by_n_failed[above, n]
        path.by_n_failed[depth, n] = as_many & ~first | one_fewer & first
        one_fewer = as_many
    return True


def _credit_leaf(path: Path, depth: int) -> None:
    n_own, remaining, loss = path.n_own_failed[depth], path.reaching[depth], 0.0
    for at in range(depth + 1):
        path.credit[at] = 0.0
    n_other = 0
    while remaining:
        alike = path.by_n_failed[unsigned(depth), unsigned(n_other)] & remaining
        if alike:
            loss += popcount(alike) * shapley_weight(path.weights, n_own, n_other)
            gain = shapley_weight(path.weights, n_other, n_own)
            for at in range(depth + 1):
                path.credit[at] += gain * popcount(alike & path.others_fail_first[at])
        remaining, n_other = remaining ^ alike, n_other + 1
    for at in range(depth + 1):
        path.credit[at] -= loss * path.own_fails_first[at]
