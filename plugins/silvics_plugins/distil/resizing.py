"""Add leaves to a tree and take them away, by least squares on its rows' statistics."""

from typing import NamedTuple

import numpy as np

from silvics import Array, Bools, Floats, Ints, Tree, kernel
from silvics_plugins.distil.columns import Codes
from silvics_plugins.distil.margins import QUOTA, WANTED, WEIGHT

_ALMOST = 1 - 1e-6  # of a sum of quotas, each of which was rounded


class LeafRule(NamedTuple):
    """What values a node takes for its sums."""

    known: Bools  #: the classes that it may give a share
    bounds: tuple[float, float]  #: in regression
    damping: float = 1.0  #: the weight that holds a node to its present values

    def fitted(self, sums: Floats, present: Floats) -> tuple[Floats, Floats]:
        """Each node's best values, and by how much less they err than zeros."""
        weights = sums[:, [WEIGHT]] + self.damping
        means = (sums[:, WANTED:] + self.damping * present) / weights
        if means.shape[1] == 1:
            values = means.clip(*self.bounds)
        else:
            values = _onto_simplex(np.where(self.known, means, -np.inf))
        falls = values * (2 * sums[:, WANTED:] - sums[:, [WEIGHT]] * values)
        return values, falls.sum(axis=1)


def _onto_simplex(vectors: Floats) -> Floats:
    """The nearest shares of 1: all are lowered by the same amount, but none below 0."""
    excesses = np.sort(vectors, axis=1)[:, ::-1].cumsum(axis=1) - 1
    level = (excesses / np.arange(1, vectors.shape[1] + 1)).max(axis=1, keepdims=True)
    shares: Floats = (vectors - level).clip(0)
    return shares


def binary_tree(column: Array, cut: Array, first_child: Array, values: Floats) -> Tree:
    """A tree on columns. It has no cover until it is finished."""
    return Tree.numeric(
        feature=column,
        threshold=cut,
        missing_go_to_left=np.zeros(len(cut), bool),
        first_child=first_child,
        n_children=2 * (first_child > 0),
        counts=np.zeros(values.shape),
        values=values,
    )


def node_sums(tree: Tree, leaves: Ints, statistics: Array) -> Floats:
    sums = np.zeros((tree.n_nodes, statistics.shape[1]))
    _add_rows(leaves, statistics, sums)
    return tree.subtree_sums(sums)


def without_starved(tree: Tree, quotas: Floats, split_quota: float) -> Tree:
    """The tree less the splits that have too few real rows, given each node's quota."""
    inner = np.flatnonzero(~tree.is_leaf)
    left = tree.first_child[inner]
    is_fed = quotas[left] >= _ALMOST, quotas[left + 1] >= _ALMOST
    ends = (quotas[inner] < _ALMOST * split_quota) | ~(is_fed[0] | is_fed[1])
    lopsided = (is_fed[0] != is_fed[1]) & ~ends
    if not (ends | lopsided).any():
        return tree
    return tree.pruned(inner[ends], dict(zip(inner[lopsided], (left + is_fed[1])[lopsided])))


def without_weakest(tree: Tree, sums: Floats, rule: LeafRule, n_leaves: int) -> Tree:
    """The tree less the least useful of the splits into two leaves, to have so many leaves."""
    left, falls = tree.first_child, rule.fitted(sums, tree.values)[1]
    last = np.flatnonzero(~tree.is_leaf)
    last = last[tree.is_leaf[left[last]] & tree.is_leaf[left[last] + 1]]
    gains = falls[left[last]] + falls[left[last] + 1] - falls[last]
    return tree.pruned(last[np.argsort(gains, kind="stable")[: tree.n_leaves - n_leaves]])


def with_best_splits(
    tree: Tree,
    codes: Codes,
    leaves: Ints,
    statistics: Array,
    rule: LeafRule,
    limits: tuple[int, float],
    n_splits: int,
) -> Tree:
    """The tree with up to so many leaves split, within a depth and the quota of a split node."""
    sums, (depth, split_quota) = node_sums(tree, leaves, statistics), limits
    nodes = np.flatnonzero(
        tree.is_leaf & (tree.depths < depth) & (sums[:, QUOTA] >= _ALMOST * split_quota)
    )
    cells, right = best_cuts(codes, leaves, statistics, nodes, sums[nodes], rule.damping)
    whole, *sides = (
        rule.fitted(each, tree.values[nodes]) for each in (sums[nodes], sums[nodes] - right, right)
    )
    gains = np.where(cells > 0, sides[0][1] + sides[1][1] - whole[1], 0)
    best = np.argsort(-gains, kind="stable")[: min(n_splits, np.sum(gains > 0))]
    column, cut, first_child = (
        np.append(old, np.full(2 * len(best), of_leaf))
        for old, of_leaf in ((tree.feature, -1), (tree.threshold, np.nan), (tree.first_child, 0))
    )
    nodes, cells = nodes[best], cells[best]
    column[nodes] = np.searchsorted(codes.column_start, cells, side="right") - 1
    cut[nodes] = cells - codes.column_start[column[nodes]] - 1
    first_child[nodes] = tree.n_nodes + 2 * np.arange(len(best))
    values = np.hstack([side[0][best] for side in sides]).reshape(-1, tree.values.shape[1])
    return binary_tree(column, cut, first_child, np.vstack([tree.values, values]))


def best_cuts(
    codes: Codes, leaves: Ints, statistics: Array, nodes: Ints, sums: Floats, damping: float
) -> tuple[Ints, Floats]:
    """For each of these leaves, the first cell right of its best cut, or 0; and the sums there."""
    rows = np.argsort(leaves.astype(np.min_scalar_type(leaves.max())), kind="stable")
    spans = np.searchsorted(leaves[rows], np.column_stack([nodes, nodes + 1]))
    found = _Found(np.zeros(len(nodes), np.intp), np.zeros(sums.shape))
    histogram = np.empty((codes.column_start[-1], sums.shape[1]))
    _find_cuts(codes, rows.astype(np.uint32), spans, statistics, sums, damping, histogram, found)
    return found


class _Found(NamedTuple):
    first_right: Ints
    right: Floats


@kernel(allocates=False)
def _add_rows(leaves: Ints, statistics: Array, sums: Floats) -> None:
    for row in range(len(leaves)):
        for each in range(statistics.shape[1]):
            sums[leaves[row], each] += statistics[row, each]


@kernel(allocates=False)
def _find_cuts(
    codes: Codes,
    rows: Array,
    spans: Ints,
    statistics: Array,
    sums: Floats,
    damping: float,
    histogram: Floats,
    found: _Found,
) -> None:
    width = statistics.shape[1]
    for leaf in range(len(spans)):
        for cell in range(len(histogram)):
            for each in range(width):
                histogram[cell, each] = 0
        for at in range(spans[leaf, 0], spans[leaf, 1]):
            row = rows[at]
            for entry in range(codes.row_start[row], codes.row_start[row + 1]):
                for each in range(width):
                    histogram[codes.cell_of[entry], each] += statistics[row, each]
        best = 0.0
        for column in range(len(codes.column_start) - 1):
            first, stop = int(codes.column_start[column]), int(codes.column_start[column + 1])
            for cell in range(stop - 1, first, -1):  # each cell becomes the sum of those from it on
                gain = _gain(histogram, cell, sums, leaf, damping)
                if gain > best:
                    best, found.first_right[leaf] = gain, cell
                for each in range(width):
                    histogram[cell - 1, each] += histogram[cell, each]
        for each in range(width):
            found.right[leaf, each] = histogram[found.first_right[leaf], each]


def _gain(histogram: Floats, cell: int, sums: Floats, leaf: int, damping: float) -> float:
    quota, right, whole = histogram[cell, QUOTA], histogram[cell, WEIGHT], sums[leaf, WEIGHT]
    if min(quota, sums[leaf, QUOTA] - quota) < _ALMOST:
        return 0.0
    apart, share = 0.0, right / whole
    for each in range(WANTED, sums.shape[1]):
        apart += (histogram[cell, each] - share * sums[leaf, each]) ** 2
    return float(apart * (1 / (right + damping) + 1 / (whole - right + damping)))
