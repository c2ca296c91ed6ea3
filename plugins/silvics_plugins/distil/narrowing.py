"""Wide data without the features that no tree tests, on which synthetic rows would be wasted."""

from typing import NamedTuple

import attrs
import numpy as np

from silvics import Evidence, Ints, Pool, Schema
from silvics_plugins.distil.synthetic import WIDE
from silvics_plugins.distil.teacher import is_forest


class Narrowed(NamedTuple):
    """The evidence of the training rows, and the position that each of its features had."""

    evidence: Evidence
    features: Ints | None  #: None if all are left

    def widen(self, pool: Pool) -> Pool:
        return pool if self.features is None else _renumbered(pool, self.features)


def narrowed(evidence: Evidence) -> Narrowed:
    if evidence.training.n_features <= WIDE or not is_forest(evidence.whole):
        return Narrowed(evidence, None)
    return evidence.shared(narrowed, lambda: _narrow(evidence))


def _narrow(evidence: Evidence) -> Narrowed:
    # A leaf's -1 becomes feature 0, so that a pool of bare roots still has a feature.
    used = np.unique(np.concatenate([tree.feature for tree in evidence.whole.trees]).clip(0))
    table, positions = evidence.training, np.zeros(evidence.training.n_features, np.intp)
    positions[used] = np.arange(len(used))
    schema = Schema(tuple(table.schema.features[feature] for feature in used))
    table = attrs.evolve(table, schema=schema, matrix=table.matrix[:, used])
    pool, whole = (_renumbered(each, positions) for each in (evidence.pool, evidence.whole))
    return Narrowed(
        attrs.evolve(evidence, pool=pool, table=table, training=table, whole=whole), used
    )


def _renumbered(pool: Pool, positions: Ints) -> Pool:
    trees = [
        attrs.evolve(tree, feature=np.where(tree.is_leaf, -1, positions[tree.feature]))
        for tree in pool.trees
    ]
    return attrs.evolve(pool, trees=trees)
