"""Check a tree that came from outside the grower, before any kernel trusts its indices."""

import numpy as np
from numpy.typing import ArrayLike

from silvics.arrays import Floats
from silvics.compiler import kernel
from silvics.data.schema import Schema
from silvics.tree.tree import Tree


def _require(holds: ArrayLike, otherwise: str) -> None:
    if not (holds.all() if isinstance(holds, np.ndarray) else holds):
        raise ValueError(otherwise)


def check_tree(tree: Tree, schema: Schema, n_classes: int, signed: bool = False) -> None:
    """Raise a ValueError that says what is wrong, unless `tree` is a sound tree for the schema.

    With no classes, it must be a regression tree. Under a link its values may be `signed`.
    """
    _require(isinstance(tree, Tree), f"it is a {type(tree).__name__}, not a Tree")
    routing, n_targets = tree.routing, schema.n_targets  # which checks the links between nodes
    _require(tree.is_regression == (n_classes == 0), "it is a tree for another task")
    _require(
        (tree.counts.shape[1], tree.n_outputs, tree.n_targets)
        == (max(n_classes, 1), n_classes or n_targets, n_targets),
        f"the sizes of its arrays disagree with {n_classes} classes and {n_targets} target(s)",
    )
    known = schema.n_levels
    if tree.projections is not None:
        tree.projections.check(schema)
        known = np.pad(known, (0, tree.projections.n_projections))
    _require(routing.feature < len(known), "a feature is out of range")
    if known.any() or len(routing.levels):
        known, n_levels = np.append(known, 0)[routing.feature], np.diff(routing.level_start)
        _require(n_levels.sum() == len(routing.levels), "its level lists are out of range")
        _require((n_levels > 0) == (known > 0), "a node's split does not suit its feature's kind")
        _require(routing.levels < known.repeat(n_levels), "a nominal value is out of range")
    with np.errstate(over="ignore", invalid="ignore"):
        _check_cover(tree)
        check_values(tree, tree.values, signed)


def check_values(tree: Tree, values: Floats, signed: bool = False) -> None:
    """Raise a ValueError unless these are values that the tree's nodes can predict."""
    _require(
        values.shape == (tree.n_nodes, tree.n_outputs), f"its values have the shape {values.shape}"
    )
    if tree.is_regression or signed:
        _require(np.isfinite(values), "a node predicts NaN or infinity")
    elif (node := first_unsound(values)) >= 0:
        raise ValueError(
            f"node {node} has the class vector {values[node]}; "
            "each needs finite values, none negative and not all zero, unless there is a link"
        )


@kernel
def first_unsound(vectors: Floats) -> int:
    """The first row that cannot be divided by its sum to give shares, or -1."""
    for row in range(len(vectors)):
        total = 0.0
        for value in vectors[row]:
            total += value if value >= 0 else np.nan
        if not 0 < total < np.inf:
            return row
    return -1


def _check_cover(tree: Tree) -> None:
    cover = tree.cover
    _require(tree.counts >= 0, "a class count is negative or NaN")
    _require(cover < np.inf, "a node's weight is infinite")
    _require(tree.n_rows is None or tree.n_rows >= 0, "a node's number of rows is negative")
    _require(tree.variance is None or tree.variance >= 0, "a variance is negative or NaN")
    _require(tree.gains is None or tree.gains >= 0, "a gain is negative or NaN")
    if tree.missing_spreads is not None:
        _require(~(tree.missing_spreads & tree.is_leaf), "a leaf spreads its missing values")
        spread_to = tree.missing_spreads[tree.parents[1:]]
        _require(cover[1:][spread_to] > 0, "missing values spread to a node of no weight")
