"""Partial dependence by weighted tree traversal (Friedman 2001).

scikit-learn asks this of any `RandomForestRegressor`. Its own code reads `estimators_`, which a
forest with categorical features does not have.
"""

import numpy as np

from silvics.arrays import Array, Bools, Floats, Ints
from silvics.compiler import kernel
from silvics.data.columns import encode_column
from silvics.ensemble.model import Model
from silvics.tree.routing import Routing, next_node


def partial_dependence(model: Model, grid: Array, features: Ints) -> Floats:
    """The mean prediction `[target, point]` when `features` have the values `grid[point]`."""
    known = model.schema.features
    points = np.column_stack(
        [encode_column(known[f], grid[:, at]) for at, f in enumerate(features)]
    )
    column_of = np.full(len(known), -1, np.int32)
    column_of[features] = np.arange(len(features))
    total = np.zeros((len(points), model.trees[0].values.shape[1]))
    for tree, weight in zip(model.trees, model.pool.weights / model.pool.weights.sum()):
        columns = column_of[tree.feature]
        is_averaged = ~tree.is_leaf & (columns < 0)
        routing = tree.routing._replace(feature=columns)
        _add_tree(routing, is_averaged, tree.cover, weight * tree.values, points, total)
    return total.T


@kernel
def _add_tree(
    routing: Routing,
    is_averaged: Bools,
    cover: Floats,
    values: Floats,
    points: Floats,
    total: Floats,
) -> None:
    """At a split on another feature, a point takes every branch by its share of the cover."""
    shares = np.empty(len(cover))
    waiting = np.empty(len(cover), np.int64)
    for at in range(len(points)):
        waiting[0], shares[0], n_waiting = 0, 1.0, 1
        while n_waiting:
            n_waiting -= 1
            node = waiting[n_waiting]
            if is_averaged[node]:
                first = routing.first_child[node]
                for child in range(first, first + routing.n_children[node]):
                    waiting[n_waiting] = child
                    shares[child] = shares[node] * cover[child] / cover[node]
                    n_waiting += 1
                continue
            taken = next_node(routing, node, points[at])
            if taken >= 0:
                waiting[n_waiting], shares[taken] = taken, shares[node]
                n_waiting += 1
            else:
                for target in range(values.shape[1]):
                    total[at, target] += shares[node] * values[node, target]
