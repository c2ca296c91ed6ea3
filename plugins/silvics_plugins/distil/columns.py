"""Bins as ordered columns of small codes, in which every split is `code <= cut`.

A number that can be missing has two columns, with the missing rows at either end. A nominal feature
has one for each of its commonest values, and a few that rank all its values by their mean target.
"""

from typing import NamedTuple

import attrs
import numpy as np

from silvics import Array, Floats, Ints, Tree
from silvics_plugins.distil.bins import N_CUTS, Bins

_COMMONEST_VALUES, _COMMONEST_CLASSES = 12, 4
_MISSING = N_CUTS + 1  # as a number's bin


class Codes(NamedTuple):
    """Some rows, in full and as the cells of a histogram that they fall in.

    Code 0 has no cell in `cell_of`, since no cut sends it right. So one-hot columns cost little.
    """

    dense: Array  #: `[row, column]`
    cell_of: Array  #: for each code above 0, row after row
    row_start: Array  #: in `cell_of`; one entry more than rows
    column_start: Array  #: the cell of each column's code 0; one entry more than columns

    @classmethod
    def of(cls, dense: Array) -> "Codes":
        column_start = np.append(0, np.cumsum(dense.max(axis=0).astype(int) + 1)).astype(np.uint32)
        filled = dense > 0
        row_start = np.append(0, np.cumsum(np.count_nonzero(filled, axis=1))).astype(np.uint32)
        return cls(dense, (dense + column_start[:-1])[filled], row_start, column_start)


@attrs.frozen(eq=False, repr=False)
class Columns:
    bins: Bins
    sources: Ints  #: the column of the bins that each is made from
    ranks: list[Array]  #: for each, the code of every bin or nominal value
    dense: Array  #: `[row, column]`, for the whole transfer set

    @classmethod
    def of(cls, bins: Bins, target: Floats) -> "Columns":
        sources, ranks, columns = [], [], []
        for source, feature in enumerate(bins.table.schema.features):
            values = bins.table.matrix[:, source].copy()
            if bins.table.schema.nominal[source]:
                values = np.where(bins.is_known, values, 0).astype(np.intp)
                own = _nominal_ranks(values, len(feature.levels), target)
            else:
                is_missing = np.isnan(values)
                values[is_missing] = _MISSING
                values, last = values.astype(np.uint8), np.arange(_MISSING + 1)
                own = [last, last % _MISSING] if is_missing.any() else [last]
            for each in own:
                sources.append(source)
                ranks.append(each)
                columns.append(each.astype(np.uint8).take(values))
        return cls(bins, np.array(sources), ranks, np.array(columns).T.copy())

    def decoded(self, tree: Tree, sizes: Floats) -> Tree:
        """The same tree for the rows as they were. `sizes` are the weights of its nodes."""
        sources, cuts = self.sources[tree.feature], np.nan_to_num(tree.threshold).astype(np.intp)
        is_nominal = self.bins.table.schema.nominal[sources] & ~tree.is_leaf
        is_numeric = ~is_nominal & ~tree.is_leaf
        branches = [self.ranks[tree.feature[node]] > cuts[node] for node in is_nominal.nonzero()[0]]
        n_levels = np.zeros(tree.n_nodes, np.intp)
        n_levels[is_nominal] = [len(each) for each in branches]
        # Where no row had a missing value, one goes with the greater weight.
        left_is_heavier = 2 * sizes[tree.first_child] > sizes
        met_missing = np.bincount(self.sources)[sources] > 1
        is_first = np.array([each[-1] == 0 for each in self.ranks])[tree.feature]
        return attrs.evolve(
            tree,
            feature=np.where(tree.is_leaf, -1, self.bins.features[sources]),
            threshold=np.where(is_numeric, self.bins.cuts[sources, cuts], np.nan),
            missing_go_to_left=is_numeric & np.where(met_missing, is_first, left_is_heavier),
            level_start=np.append(0, np.cumsum(n_levels)),
            levels=np.concatenate([[], *(np.arange(len(each)) for each in branches)]),
            level_branch=np.concatenate([[], *branches]),
        )


def _nominal_ranks(values: Ints, n_levels: int, target: Floats) -> list[Array]:
    sizes = np.bincount(values, minlength=n_levels)
    commonest = np.argsort(-sizes, kind="stable")[: _COMMONEST_VALUES if n_levels > 2 else 1]
    ranks = [np.arange(n_levels) == level for level in commonest]
    if n_levels > 3:  # with fewer, every split parts one value from the rest
        labels = np.argsort(-target[:: len(target) // 1000 + 1].sum(axis=0), kind="stable")
        for label in labels[: _COMMONEST_CLASSES if len(labels) > 2 else 1]:
            means = np.bincount(values, target[:, label], n_levels) / sizes.clip(1)
            ranks.append(means.argsort(kind="stable").argsort() * (N_CUTS + 1) // n_levels)
    return ranks
