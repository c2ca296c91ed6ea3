"""What the pruners share that judge a tree on rows it has not seen."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from silvics import Floats, Ints, Table, Tree

#: From a weight for each row to an unpruned tree.
Grow: TypeAlias = Callable[[Floats], Tree]


class Losses(NamedTuple):
    """The weighted sums `[node, loss or squared loss]` over some held-out rows.

    A row's loss is 1 for a wrong class, or in regression its squared error.
    """

    as_leaf: Floats  #: of all the rows that reach the node, if it predicted for them
    ending: Floats  #: of those that go no further

    @classmethod
    def of(cls, tree: Tree, held_out: Table) -> "Losses":
        rows, nodes, shares = tree.ends(held_out)
        regression, parents = held_out.is_regression, tree.parents
        truth = (held_out.target if regression else held_out.y)[rows]
        predicted = tree.values[:, 0] if regression else tree.labels
        weights = held_out.weights[rows] * shares
        as_leaf, ending = np.zeros((tree.n_nodes, 2)), None
        while len(nodes):  # all the rows climb to the root together
            loss = np.square(predicted[nodes] - truth) if regression else predicted[nodes] != truth
            np.add.at(as_leaf[:, 0], nodes, weights * loss)
            np.add.at(as_leaf[:, 1], nodes, weights * loss * loss)
            ending = as_leaf.copy() if ending is None else ending
            below_root = nodes > 0
            nodes = parents[nodes[below_root]]
            truth, weights = truth[below_root], weights[below_root]
        return cls(as_leaf, as_leaf if ending is None else ending)


def stratified_order(table: Table, seed: int) -> Ints:
    """The rows that have weight, sorted by class or target and otherwise shuffled."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(table.weights))
    strata = table.target if table.is_regression else table.y
    return rows[np.argsort(strata[rows], kind="stable")]


def validate(table: Table, grow: Grow, held_out: Ints) -> tuple[Tree, Losses]:
    """The tree that is grown without some rows, and its losses on them."""
    weights = table.weights.copy()
    weights[held_out] = 0
    tree = grow(weights)
    return tree, Losses.of(tree, table.take(np.sort(held_out)))
