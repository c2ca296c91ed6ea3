"""Trees grow on an ordered target's classes in their order, but a model has its classes sorted.

scikit-learn's metrics and wrappers take the columns of probabilities to be those of sorted labels.
"""

import attrs
import numpy as np

from silvics.arrays import Ints
from silvics.data.table import Table
from silvics.ensemble.members import Member
from silvics.ensemble.pool import Pool
from silvics.tree.tree import Tree


def sorting_order(table: Table) -> Ints | None:
    """The positions of the table's classes once they are sorted; None if they are already."""
    if table.n_targets > 1:  # each target's are always sorted
        return None
    order = np.argsort(table.classes)
    return None if (np.diff(order) > 0).all() else order


def sorted_table(table: Table, order: Ints) -> Table:
    y = np.argsort(order).astype(np.int32)[table.y]
    return attrs.evolve(table, classes=table.classes[order], y=y)


def sorted_tree(tree: Tree, order: Ints) -> Tree:
    counts = np.ascontiguousarray(tree.counts[:, order])
    counts.setflags(write=False)  # so that the three stay one array, where they were
    values = counts if tree.values is tree.counts else tree.values[:, order]
    sums = counts if tree.sums is tree.counts else tree.sums
    return attrs.evolve(tree, counts=counts, values=values, sums=sums)


def sorted_pool(pool: Pool, order: Ints) -> Pool:
    members = [
        sorted_tree(each, order) if isinstance(each, Tree) else _sorted_member(each, order)
        for each in pool.members
    ]
    return attrs.evolve(pool, trees=members, bias=None if pool.bias is None else pool.bias[order])


def _sorted_member(member: Member, order: Ints) -> Member:
    """A whole model needs no change, since its classes are matched by their labels."""
    inner, votes, out_of_sample = member.predictor, member.held_values, member.out_of_sample
    return Member(
        sorted_pool(inner, order) if isinstance(inner, Pool) else inner,
        member.n_classes,
        None if votes is None else votes[np.ix_(order, order)],
        None if out_of_sample is None else lambda: out_of_sample()[:, order],
    )
