"""Quinlan's reduced-error pruning."""

import attrs
import numpy as np

from silvics import TIE, Table, Tree
from silvics_plugins._shared.held_out import Grow, stratified_order, validate
from silvics_plugins._shared.subtrees import subtree_costs


@attrs.frozen
class ReducedError:
    """Make a leaf of each subtree that makes no fewer errors on held-out rows than a leaf would.

    The tree is grown without the share `held_out` of the rows. Afterwards all count in its leaves.
    """

    citation = "Quinlan (1987), Simplifying decision trees"
    task = "any"

    held_out: float = attrs.field(
        default=1 / 3, validator=[attrs.validators.gt(0), attrs.validators.lt(1)]
    )
    seed: int = attrs.field(default=0, validator=attrs.validators.ge(0))

    def prune(self, tree: Tree, table: Table, grow: Grow) -> Tree:
        rows = stratified_order(table, self.seed)
        held_out = rows[np.diff(np.floor(np.arange(len(rows) + 1) * self.held_out)) > 0]
        if not len(held_out):  # too few rows to spare one
            return tree
        tree, losses = validate(table, grow, held_out)
        as_leaf, ending = losses.as_leaf[:, 0].copy(), losses.ending[:, 0]
        as_subtree = subtree_costs(tree, as_leaf, may_prune=True, own=ending)
        tree = tree.pruned(np.flatnonzero(as_leaf <= as_subtree * (1 + TIE)))
        return tree.with_counts(tree.recounted(table).counts)  # the grower then gives it values
