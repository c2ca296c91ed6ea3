"""How much one tree's loss rises when each feature in turn is permuted among some rows.

The permutation gives each row the value of the next, so the rows must come in random order. A
row's prediction can only change from the first node on its path at which that value takes another
branch. One walk finds those nodes for all features, and only from there does the row walk again.
"""

from typing import NamedTuple

import attrs
import numpy as np

from silvics.arrays import Array, Bools, Floats, Ints, as_floats
from silvics.compiler import kernel
from silvics.compiler.intrinsics import unsigned
from silvics.data.schema import Schema
from silvics.data.table import Table
from silvics.ensemble.pool import Pool
from silvics.tree.predict.steps import ANYTHING, NUMBERS, Steps, lay_out_trees, take_step
from silvics.tree.tree import Tree

_CELLS_PER_BLOCK, _LEAST_ROWS = 1 << 16, 16


class Truth(NamedTuple):
    """What a perfect tree would output: `values[row, target]` in `columns[row, target]`, else 0."""

    columns: Ints
    values: Floats
    #: Subtracted from the values and from every output, so that squares keep their precision.
    offset: Floats

    @classmethod
    def of(cls, table: Table) -> "Truth":
        targets = table.targets
        if table.is_regression:
            columns, mean = np.indices(targets.shape, np.int32)[1], targets.mean(axis=0)
            return cls(columns, np.ascontiguousarray(targets - mean), mean)
        return cls(np.array(targets, np.int32, order="C"), np.ones(targets.shape), np.zeros(1))


def rises_in_loss(tree: Tree, table: Table, truth: Truth, rows: Ints, weights: Floats) -> Floats:
    """For each feature, the weighted sum over `rows` of the rise in squared error."""
    cycle, features = np.append(rows, rows[:1]), np.arange(table.n_features)
    is_sparse = not isinstance(table.matrix, np.ndarray)
    if is_sparse or tree.missing_spreads is not None:  # only the features in use are copied
        features, renumbered = np.unique(tree.feature.clip(0), return_inverse=True)
        tree = attrs.evolve(tree, feature=np.where(tree.is_leaf, -1, renumbered))
    if tree.missing_spreads is not None:
        schema = Schema(tuple(table.schema.features[at] for at in features))
        narrow = Table(schema, table.take(cycle).columns(features), trusted=True)
        rises = _by_predicting(tree, narrow, truth, rows, weights)
        return np.bincount(features, rises, table.n_features).astype(float)
    steps, outputs = lay_out_trees([tree]), as_floats(tree.normalised(tree.values) - truth.offset)
    rises, size = np.zeros(len(features)), max(_CELLS_PER_BLOCK // len(features), _LEAST_ROWS)
    for start in range(0, len(rows), size):
        some = cycle[start : start + size + 1]
        block = (
            table.matrix[some][:, features].toarray() if is_sparse else table.matrix.take(some, 0)
        )
        ends, detours = _detours(steps, tree.feature, as_floats(block))
        _add_rises(outputs, truth.columns, truth.values, weights, some, ends, detours, rises)
    return np.bincount(features, rises, table.n_features).astype(float)


def _by_predicting(tree: Tree, table: Table, truth: Truth, rows: Ints, weights: Floats) -> Floats:
    """For trees in which a row has several paths. The table holds `rows`, and the first again."""
    pool, values = Pool([tree]), table.values

    def loss(changed: Floats) -> float:
        errors = pool.predict_proba(table.with_values(changed)) - truth.offset
        errors[np.arange(len(rows))[:, None], truth.columns[rows]] -= truth.values[rows]
        return float(weights[rows] @ np.square(errors).sum(axis=1))

    changed, rises = values[:-1].copy(), np.zeros(table.n_features)
    unchanged = loss(changed)
    for feature in range(table.n_features):
        changed[:, feature] = values[1:, feature]
        rises[feature] = loss(changed) - unchanged
        changed[:, feature] = values[:-1, feature]
    return rises


class _Walkers(NamedTuple):
    """Room for the walks of one block. All take a step in turn, without branching."""

    ends: Array  #: each row's node
    detours: Array  #: `[detour, 3]`: a row, a feature and a node
    active: Array  #: the rows, or the detours, that have not ended
    has_left: Bools  #: for each cell of the block, whether it has a detour


def _detours(steps: Steps, feature_of: Ints, block: Floats) -> tuple[Array, Array]:
    """Where each row but the last ends; and for each detour its row, its feature and its end.

    A detour starts where the next row's value of a feature first leaves the row's own path.
    """
    ends, detours = np.zeros(len(block) - 1, np.uint32), np.empty((block.size, 3), np.uint32)
    walkers = _Walkers(ends, detours, np.empty(block.size, np.uint32), np.zeros(block.size, bool))
    is_plain = steps.mode == NUMBERS and not np.isnan(block).any()
    return ends, detours[
        : _walk(steps, feature_of, block.ravel(), block.shape[1], walkers, is_plain)
    ]


@kernel(allocates=False)
def _walk(
    steps: Steps, feature_of: Ints, values: Floats, width: int, walkers: _Walkers, is_plain: bool
) -> int:
    """Returns the number of detours. Each mode is a constant, and so is compiled apart."""
    if is_plain:
        n_detours = _find_detours(steps, feature_of, values, width, walkers, NUMBERS)
        _follow_detours(steps, feature_of, values, width, walkers, n_detours, NUMBERS)
    else:
        n_detours = _find_detours(steps, feature_of, values, width, walkers, ANYTHING)
        _follow_detours(steps, feature_of, values, width, walkers, n_detours, ANYTHING)
    return n_detours


def _find_detours(
    steps: Steps, feature_of: Ints, values: Floats, width: int, walkers: _Walkers, mode: int
) -> int:
    ends, detours, active, has_left = walkers
    n_detours, n_active = 0, len(ends)
    for row in range(n_active):
        active[row] = row
    while n_active:
        n_left = 0
        for at in range(n_active):
            row = active[at]
            node, offset = ends[row], unsigned(row * width)
            feature, place = unsigned(max(feature_of[node], 0)), unsigned(n_detours)
            own = take_step(steps, node, values, offset, mode)
            other = take_step(steps, node, values, offset + unsigned(width), mode)
            detours[place, 0], detours[place, 1], detours[place, 2] = row, feature, other
            n_detours += (own != other) > has_left[offset + feature]
            has_left[offset + feature] |= own != other
            ends[row], active[unsigned(n_left)] = own, row
            n_left += own != node
        n_active = n_left
    return n_detours


def _follow_detours(
    steps: Steps,
    feature_of: Ints,
    values: Floats,
    width: int,
    walkers: _Walkers,
    n_active: int,
    mode: int,
) -> None:
    """Replace each detour's node by the one that it ends in."""
    detours, active = walkers.detours, walkers.active
    for detour in range(n_active):
        active[detour] = detour
    while n_active:
        n_left = 0
        for at in range(n_active):
            detour = active[at]
            node = detours[detour, 2]
            row = detours[detour, 0] + (feature_of[node] == detours[detour, 1])
            after = take_step(steps, node, values, row * width, mode)
            detours[detour, 2], active[unsigned(n_left)] = after, detour
            n_left += after != node
        n_active = n_left


@kernel(allocates=False)
def _add_rises(
    outputs: Floats,
    columns: Ints,
    values: Floats,
    weights: Floats,
    rows: Ints,
    ends: Array,
    detours: Array,
    rises: Floats,
) -> None:
    """|b − y|² − |a − y|² is |b|² − |a|² − 2 y·(b − a), and y is zero in most columns."""
    for detour in range(len(detours)):
        row, before, after = rows[detours[detour, 0]], ends[detours[detour, 0]], detours[detour, 2]
        rise = 0.0
        for column in range(outputs.shape[1]):
            rise += outputs[after, column] ** 2 - outputs[before, column] ** 2
        for target in range(columns.shape[1]):
            column = columns[row, target]
            rise -= 2 * values[row, target] * (outputs[after, column] - outputs[before, column])
        rises[detours[detour, 1]] += weights[row] * rise
