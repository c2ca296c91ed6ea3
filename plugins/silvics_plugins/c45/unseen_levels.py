"""A raised subtree meets rows for which it has no branch. In C4.5 they fill an empty leaf."""

import numpy as np
from numpy.typing import ArrayLike

from silvics import Array, Table, Tree


def with_leaves_for_unseen_levels(tree: Tree, table: Table) -> Tree:
    """One more leaf under each node where training rows stop. Nodes come breadth first."""
    rows, nodes, _ = tree.ends(table)
    stopped = ~tree.is_leaf[nodes] & (table.weights[rows] > 0)
    if not stopped.any():
        return tree
    features, columns = np.unique(tree.feature[nodes[stopped]], return_inverse=True)
    values = table.columns(features)[rows[stopped], columns].astype(int)
    nodes, values = np.unique([nodes[stopped], values], axis=1)
    parents = np.unique(nodes)
    counts = [tree.counts[node] - tree.counts[tree.children(node)].sum(axis=0) for node in parents]
    after_the_last = tree.first_child[parents] + tree.n_children[parents]

    def with_leaves(per_node: ArrayLike, leaves: ArrayLike) -> Array:
        return np.insert(per_node, after_the_last, leaves, axis=0)

    n_children = with_leaves(tree.n_children + np.isin(np.arange(tree.n_nodes), parents), 0)
    owners = np.append(np.repeat(np.arange(tree.n_nodes), np.diff(tree.level_start)), nodes)
    levels = np.append(tree.levels, values)
    order = np.lexsort((levels, owners))
    return Tree(
        feature=with_leaves(tree.feature, -1),
        threshold=with_leaves(tree.threshold, np.nan),
        missing_go_to_left=with_leaves(tree.missing_go_to_left, False),
        first_child=np.where(n_children > 0, n_children.cumsum() - n_children + 1, 0),
        n_children=n_children,
        level_start=np.append(
            0, with_leaves(np.bincount(owners, minlength=tree.n_nodes), 0).cumsum()
        ),
        levels=levels[order],
        level_branch=np.append(tree.level_branch, tree.n_children[nodes])[order],
        counts=with_leaves(tree.counts, np.clip(counts, 0, None)),
        missing_spreads=n_children > 0,
    )
