"""Monotonic constraints, with the meaning of scikit-learn's `monotonic_cst`.

Each node has a lower and an upper bound on its value. A split on a constrained feature is allowed
only if its two values are in the wanted order and within the bounds. Their midpoint then bounds one
subtree from above and the other from below. Other splits hand their bounds on, and at the end every
value is clipped to its bounds.
"""

from typing import Any

import numpy as np

from silvics.arrays import Array, Floats, Ints
from silvics.compiler import kernel
from silvics.compiler.intrinsics import as_matrix, unsigned
from silvics.data.table import Table
from silvics.registry import describe
from silvics.tree.criterion.compiling import Criterion
from silvics.tree.grow.records import Node, SweepRange
from silvics.tree.grow.scoring import forbid
from silvics.tree.grow.workspace import CLASS_COUNTS, Parameters, Workspace
from silvics.tree.projections import Projections
from silvics.tree.tree import Tree


def directions_of(
    constraints: tuple[Any, ...] | None, table: Table, projections: Projections | None
) -> Array:
    """Each feature's -1, 0 or 1, and a 0 for each projection. Empty if none is constrained."""
    if not constraints:
        return np.empty(0, np.int8)
    features = table.schema.features[: None if projections is None else projections.n_features]
    if isinstance(constraints[0], tuple):
        by_name, names = dict(constraints), [feature.name for feature in features]
        if unknown := [name for name in by_name if name not in names]:
            raise ValueError(f"monotonic_cst names {unknown[0]!r}, which is no feature of X")
        constraints = tuple(by_name.get(name, 0) for name in names)
    if len(constraints) != len(features):
        raise ValueError(
            f"monotonic_cst has shape {len(constraints)} but the input data X has "
            f"{len(features)} features."
        )
    if table.n_targets > 1:
        raise ValueError("Monotonicity constraints are not supported with multiple outputs.")
    if table.n_classes > 2:
        raise ValueError(
            "Monotonicity constraints are not supported with multiclass classification; "
            f"monotonic_cst takes two classes or a number, and y has {table.n_classes} classes"
        )
    for feature, direction in zip(features, constraints):
        if direction and (feature.nominal or feature.ranked):
            raise ValueError(
                f"monotonic_cst constrains {feature.name!r}, which is nominal or discretised and "
                "so has no order. Give it 0, or pass it as numbers or as an ordered category"
            )
    directions = np.array(constraints, np.int8)
    if projections is not None:
        if directions[projections.features].any():
            raise ValueError(
                "monotonic_cst cannot hold in a tree that splits on linear combinations of a "
                "constrained feature; use a pool without projections, such as random_forest"
            )
        directions = np.pad(directions, (0, projections.n_projections))
    return directions if directions.any() else directions[:0]


def target_column_of(criterion: Criterion, table: Table) -> int:
    """The column of the sums whose mean rises with the prediction."""
    if criterion.values is None and criterion.statistics is None:
        return _positive_class(table)
    if criterion.values is None and criterion.statistics is not None:
        target = table.target if table.is_regression else table.y == _positive_class(table)
        for column, statistic in enumerate(criterion.statistics.rows.T):
            if np.allclose(_in_unit_range(statistic), _in_unit_range(1.0 * target), atol=1e-9):
                return column
        if np.ptp(1.0 * target) == 0:  # every value is the same, whatever the splits
            return criterion.statistics.weight_column
    raise ValueError(
        "monotonic_cst constrains the mean of the target, so it takes a criterion that has no "
        "`value` and has the classes or the target among its sums, such as gini or squared_error. "
        f"That rules out {describe('criterion', criterion.component)}, and any pool that uses it"
    )


def _positive_class(table: Table) -> int:
    return int(np.argsort(table.classes)[-1])


def _in_unit_range(values: Floats) -> Floats:
    scaled: Floats = (values - values.min()) / (np.ptp(values) or 1)
    return scaled


def forbid_violations(
    parameters: Parameters, work: Workspace, sweep: SweepRange, n_columns: int
) -> None:
    """Rule out the scored cuts of a sweep that break their feature's constraint."""
    state = work.state[0]
    direction = parameters.directions[work.splits.candidates[sweep.candidate].feature]
    if not direction:
        return
    branches = as_matrix(work.batch.tables, 2 * sweep.stop, n_columns)
    for table in range(sweep.start, sweep.stop):
        left, right = (
            _mean(parameters, branches, 2 * table),
            _mean(parameters, branches, 2 * table + 1),
        )
        low, high = (left, right) if direction > 0 else (right, left)
        if not state.lower_bound <= low <= high <= state.upper_bound:
            forbid(work.batch.scores, table)


def bound_children(
    parameters: Parameters, bounds: Floats, index: int, node: Node, table: Floats
) -> None:
    """Give bounds to the children of a node that has just been split as in `table`."""
    middle = _mean(parameters, table, unsigned(0)) / 2 + _mean(parameters, table, unsigned(1)) / 2
    direction = parameters.directions[node.feature]
    _hand_down(bounds, index, node.first_child, node.n_children, direction, middle)


def _mean(parameters: Parameters, branches: Floats, branch: int) -> float:
    at, column = unsigned(branch), parameters.weight_column
    # Classes are two here, and are added without a loop.
    weight = branches[at, 0] + branches[at, 1] if column == CLASS_COUNTS else branches[at, column]
    return float(branches[at, unsigned(parameters.target_column)] / weight)


def _hand_down(
    bounds: Floats, node: int, first: int, n_children: int, direction: int, middle: float
) -> None:
    for child in range(first, first + n_children):
        bounds[child, 0], bounds[child, 1] = bounds[node, 0], bounds[node, 1]
    if direction:
        lower, upper = (first, first + 1) if direction > 0 else (first + 1, first + 0)
        bounds[lower, 1] = bounds[upper, 0] = middle


def clipped(tree: Tree, directions: Array, table: Table) -> Tree:
    """The tree with each value within its bounds, which makes any tree monotonic."""
    column = 0 if table.is_regression else _positive_class(table)
    values = np.array(tree.normalised(tree.values))
    means, bounds = values[:, column].copy(), np.empty((tree.n_nodes, 2))
    bounds[0] = -np.inf, np.inf
    _clip(tree.feature, tree.first_child, tree.n_children, directions, bounds, means)
    if not table.is_regression:
        values[:] = 1 - means[:, None]
    values[:, column] = means
    return tree.with_values(values)


@kernel(allocates=False)
def _clip(
    feature: Ints,
    first_child: Ints,
    n_children: Ints,
    directions: Array,
    bounds: Floats,
    values: Floats,
) -> None:
    """The midpoints are those of clipped values, so that rounding cannot undo the order."""
    for node in range(len(values)):
        first, lower, upper = first_child[node], bounds[node, 0], bounds[node, 1]
        values[node] = min(max(values[node], lower), upper)
        if n_children[node]:
            left = min(max(values[first], lower), upper)
            right = min(max(values[first + 1], lower), upper)
            middle = min(max(left / 2 + right / 2, lower), upper)
            _hand_down(bounds, node, first, n_children[node], directions[feature[node]], middle)
