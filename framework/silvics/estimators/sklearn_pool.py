"""One of scikit-learn's forests as a pool generator, so that it is grown on the training rows."""

from typing import Any

import attrs
import numpy as np
from sklearn.base import clone

from silvics.data.table import Table
from silvics.ensemble.members import in_columns_of
from silvics.ensemble.pool import Pool
from silvics.formats.sklearn_import import import_forest
from silvics.tree.grow.grower import Grower
from silvics.tree.tree import Tree


@attrs.frozen(repr=False)
class SklearnForest:
    """The forest sees a nominal value as its level's position, as after an `OrdinalEncoder`."""

    combiner = None  # its trees vote as they do in the forest

    forest: Any

    def __repr__(self) -> str:
        # The forest's own is cut short, and equal text must mean an equal pool.
        return f"{type(self.forest).__name__}({self.forest.get_params()})"

    def generate(self, table: Table, grower: Grower, seed: int) -> Pool:
        forest = clone(self.forest)
        if forest.random_state is None:
            forest.set_params(random_state=seed % 2**32)
        weights = None if (table.weights == 1).all() else table.weights
        # The user's own labels, which the forest's `class_weight` may name.
        y = table.target if table.is_regression else table.classes[table.y]
        model = import_forest(forest.fit(table.matrix, y, sample_weight=weights))
        if table.is_regression:
            return Pool([_with_nominal_nodes(tree, table) for tree in model.trees])
        trees = []
        for tree in model.trees:
            counts = in_columns_of(table, tree.counts, model.classes)
            wide = attrs.evolve(tree.with_counts(counts), n_rows=tree.n_rows)
            if tree.values is not tree.counts:
                wide = wide.with_values(in_columns_of(table, tree.values, model.classes))
            trees.append(_with_nominal_nodes(wide, table))
        return Pool(trees, model.pool.weights)


def _with_nominal_nodes(tree: Tree, table: Table) -> Tree:
    """Each cut of a nominal feature's positions becomes the two subsets that it makes."""
    sizes = np.array([len(feature.levels) for feature in table.schema.features])
    n_levels = np.where(tree.is_leaf, 0, sizes[tree.feature])
    level_start = np.append(0, n_levels.cumsum())
    node = np.repeat(np.arange(tree.n_nodes), n_levels)
    levels = np.arange(len(node)) - level_start[node]
    return attrs.evolve(
        tree,
        threshold=np.where(n_levels > 0, np.nan, tree.threshold),
        level_start=level_start,
        levels=levels,
        level_branch=levels > tree.threshold[node],
    )
