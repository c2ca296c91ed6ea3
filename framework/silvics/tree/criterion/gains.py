"""What each split of a tree gains by a criterion's own score, from which importances are made."""

import attrs
import numpy as np

from silvics.registry import declared
from silvics.tree.criterion.compiling import Criterion
from silvics.tree.tree import Tree


def with_gains(tree: Tree, criterion: Criterion) -> Tree:
    """The tree with `gains`, if the criterion seeks something else than low impurity.

    A gain is the node's weight × the split's score, less the score of branches just like the node.
    """
    component = criterion.component
    if not declared(component, "statistics") or declared(component, "scores_impurity"):
        return tree
    sums, cover, gains = tree.sums, tree.cover, np.zeros(tree.n_nodes)
    shapes = 2 * tree.n_children + np.isnan(tree.threshold)  # tables of a shape are scored at once
    for shape in np.unique(shapes[~tree.is_leaf]).tolist():
        nodes, (n_branches, is_nominal) = np.flatnonzero(shapes == shape), divmod(shape, 2)
        children = tree.first_child[nodes, None] + np.arange(n_branches)
        shares = cover[children] / cover[nodes, None]
        score, baseline = (
            np.nan_to_num(criterion.scores(tables, bool(is_nominal)), posinf=0, neginf=0)
            for tables in (sums[children], shares[..., None] * sums[nodes, None])
        )
        gains[nodes] = cover[nodes] * (score - baseline).clip(0)
    return attrs.evolve(tree, gains=gains)
