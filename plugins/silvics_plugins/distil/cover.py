"""The true sizes of a distilled tree's nodes, and the limits on them."""

from typing import NamedTuple

import attrs
import numpy as np

from silvics import Floats, Ints, Pool, Tree
from silvics_plugins.distil.teacher import is_forest
from silvics_plugins.distil.transfer import TransferSet

_ROUNDING = 1e-9


class Limits(NamedTuple):
    """What every tree of a pool keeps to, and so is within whatever limits it was grown under."""

    depth: int
    n_leaves: int
    leaf_rows: int
    split_rows: int
    leaf_share: float  #: of the tree's weight

    @classmethod
    def of(cls, pool: Pool) -> "Limits":
        if not is_forest(pool):
            return NO_LIMITS
        depths, n_leaves, *least = zip(*map(cls._of_tree, pool.trees))
        leaf_rows, split_rows, leaf_share = map(min, least)
        return cls(max(depths), max(n_leaves), max(leaf_rows, 1), split_rows, leaf_share)

    @classmethod
    def _of_tree(cls, tree: Tree) -> "Limits":
        cover, leaves = tree.cover, tree.is_leaf
        rows = np.ones(tree.n_nodes, int) if tree.n_rows is None else tree.n_rows
        lightest, split_rows = cover[leaves].min(), rows[~leaves].min(initial=rows[0])
        # A leaf of a single draw shows that there was no limit on weight.
        share = 0.0 if lightest in (0, 1) else lightest / cover[0]
        return cls(tree.depth, tree.n_leaves, rows[leaves].min(), split_rows, share)

    def allow(self, tree: Tree) -> bool:
        """Whether the sizes of its nodes, which must be known, are within these."""
        own, cover = self._of_tree(tree), tree.cover
        return own.depth == 0 or bool(
            own.leaf_rows >= self.leaf_rows
            and own.split_rows >= self.split_rows
            and cover.min() >= self.leaf_share * (1 - _ROUNDING) * cover[0]
        )

    def quotas(self, weights: Floats) -> Floats:
        """For each real row, the part of a leaf that it fills. Any sum of 1 is enough for one."""
        by_weight = weights / weights.sum() / self.leaf_share if self.leaf_share else np.inf
        quotas: Floats = np.minimum(np.full(len(weights), 1 / self.leaf_rows), by_weight)
        return quotas


#: Even so, a leaf holds a real row: its cover would be 0 otherwise, which SHAP values divide by.
NO_LIMITS = Limits(depth=1 << 20, n_leaves=1 << 30, leaf_rows=1, split_rows=2, leaf_share=0.0)


def recounted(tree: Tree, nodes: Ints, transfer: TransferSet) -> Tree:
    """The tree with the cover of the real rows. Where they have no labels, the pool's stand in."""
    real, variance = transfer.real, None
    nodes, predicted = nodes[: len(real)], transfer.target[: len(real)]

    def total(per_row: Floats | None) -> Floats:
        return tree.subtree_sums(np.bincount(nodes, per_row, tree.n_nodes))

    if real.is_regression:
        target = real.target if real.labelled else predicted[:, 0]
        target, cover = target - target.mean(), total(real.weights)
        mean, square = (total(real.weights * target**n) / cover.clip(1e-300) for n in (1, 2))
        counts, variance = cover[:, None], (square - mean**2).clip(0)
    else:
        counts = np.zeros((tree.n_nodes, real.n_classes))
        np.add.at(counts, (nodes, real.y if real.labelled else predicted.argmax(1)), real.weights)
        counts = tree.subtree_sums(counts)
    counts.setflags(write=False)  # so that the tree keeps it as one array
    return attrs.evolve(
        tree, counts=counts, sums=counts, values=counts, variance=variance, n_rows=total(None)
    )


def trimmed(tree: Tree, max_nodes: int) -> Tree:
    """The top of a tree: the splits beneath which its values vary most."""
    if tree.n_nodes <= max_nodes:
        return tree
    values, parents = tree.normalised(tree.values), tree.parents[1:]
    falls = tree.cover[1:] * np.square(values[1:] - values[parents]).sum(axis=1)
    # No node comes before its parent, so those that stay are a tree.
    order = np.argsort(-tree.subtree_sums(np.bincount(parents, falls, tree.n_nodes)), kind="stable")
    return tree.pruned(order[1 + np.cumsum(tree.n_children[order]) > max_nodes])
