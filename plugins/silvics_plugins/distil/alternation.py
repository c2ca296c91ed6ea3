"""Tree alternating optimisation (Carreira-Perpiñán and Tavallali, 2018).

From the root down, each split is chosen anew, given the two subtrees beneath it. The loss of a row
on either side is then known, so the best cut is exact, and the loss never rises.
"""

from typing import Any, NamedTuple

import attrs
import numpy as np

from silvics import Array, Floats, Ints, Tree, kernel
from silvics_plugins.distil.columns import Codes
from silvics_plugins.distil.margins import TreeLoss, fall_in_loss

_LEAST_FALL = 1e-6  # so that rounding alone moves no split


class _Splits(NamedTuple):
    column: Array
    cut: Array
    first_child: Array

    @classmethod
    def of(cls, tree: Tree) -> "_Splits":
        arrays = tree.feature, np.nan_to_num(tree.threshold), tree.first_child
        return cls(*(each.astype(np.uint32) for each in arrays))


class _Scratch(NamedTuple):
    rows: Array  #: with those of each node adjacent
    spans: Ints  #: `[node, 2]`: where its rows start and stop
    others: Array  #: the leaf that each row would reach on the other side
    falls: Floats  #: for each cell, by how much less its rows lose on the right


def leaves_of(tree: Tree, codes: Codes) -> Ints:
    leaves = np.empty(len(codes.dense), np.uint32)
    _route(_Splits.of(tree), codes.dense, leaves)
    return leaves


def realigned(tree: Tree, codes: Codes, loss: TreeLoss, leaves: Ints) -> Tree:
    """The tree with better splits in the same places. `leaves` is kept up to date."""
    splits, spans = _Splits.of(tree), np.tile([0, len(leaves)], (tree.n_nodes, 1))
    rows, falls = np.arange(len(leaves), dtype=np.uint32), np.empty(codes.column_start[-1])
    scratch = _Scratch(rows, spans, np.empty_like(leaves), falls)
    values = tree.values.astype(np.float32)
    _realign(splits, codes, loss, values, loss.powers(tree.values), leaves, scratch)
    threshold = np.where(tree.is_leaf, np.nan, splits.cut)
    return attrs.evolve(tree, feature=splits.column.astype(np.int32), threshold=threshold)


def _descend(splits: _Splits, dense: Array, row: int, node: Any) -> Any:
    node = np.uint32(node)
    while splits.first_child[node]:
        goes_right = dense[row, splits.column[node]] > splits.cut[node]
        node = np.uint32(splits.first_child[node] + goes_right)
    return node


@kernel(allocates=False)
def _route(splits: _Splits, dense: Array, leaves: Ints) -> None:
    for row in range(len(leaves)):
        leaves[row] = _descend(splits, dense, row, 0)


@kernel(allocates=False)
def _realign(
    splits: _Splits,
    codes: Codes,
    loss: TreeLoss,
    values: Array,
    powers: Array,
    leaves: Ints,
    scratch: _Scratch,
) -> None:
    rows, spans, others, falls = scratch
    for node in range(len(spans)):
        left, column, cut = splits.first_child[node], splits.column[node], splits.cut[node]
        if not left:
            continue
        start, stop, present = spans[node, 0], spans[node, 1], 0.0
        for cell in range(len(falls)):
            falls[cell] = 0
        # Apart from the next loop, so that a mispredicted branch here does not stall that work.
        for at in range(start, stop):
            row = rows[at]
            others[row] = _descend(
                splits, codes.dense, row, left + (codes.dense[row, column] <= cut)
            )
        for at in range(start, stop):
            row = rows[at]
            is_right = codes.dense[row, column] > cut
            fall = fall_in_loss(loss, values, powers, row, leaves[row], others[row])
            fall *= 1 - 2 * is_right
            present += fall * is_right
            for entry in range(codes.row_start[row], codes.row_start[row + 1]):
                falls[codes.cell_of[entry]] += fall
        _take_best_cut(splits, node, falls, codes.column_start, present + _LEAST_FALL)
        middle = start
        for at in range(start, stop):
            row = rows[at]
            goes_left = codes.dense[row, splits.column[node]] <= splits.cut[node]
            if goes_left != (codes.dense[row, column] <= cut):
                leaves[row] = others[row]
            rows[at], rows[middle] = rows[middle], row  # Lomuto's partition, with no branch
            middle += goes_left
        spans[left, 0], spans[left, 1] = start, middle
        spans[left + 1, 0], spans[left + 1, 1] = middle, stop


def _take_best_cut(splits: _Splits, node: int, falls: Floats, starts: Ints, best: float) -> None:
    for column in range(len(starts) - 1):
        first, fall = int(starts[column]), 0.0
        for cell in range(int(starts[column + 1]) - 1, first, -1):
            fall += falls[cell]
            if fall > best:
                best, splits.column[node], splits.cut[node] = fall, column, cell - first - 1
