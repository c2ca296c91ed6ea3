"""Check a tree that came from outside the grower, before any kernel trusts its indices."""

import numpy as np
from numpy.typing import ArrayLike

from silvics.arrays import Bools, Floats
from silvics.compiler import kernel
from silvics.data.schema import Schema
from silvics.tree.tree import Tree


def _require(holds: ArrayLike, otherwise: str) -> None:
    if not np.all(holds):
        raise ValueError(otherwise)


def check_tree(tree: Tree, schema: Schema, n_classes: int, signed: bool = False) -> None:
    """Raise a ValueError that says what is wrong, unless `tree` is a sound tree for the schema.

    With no classes, it must be a regression tree. Under a link its values may be `signed`.
    """
    _require(isinstance(tree, Tree), f"it is a {type(tree).__name__}, not a Tree")
    _check_shapes(tree, n_classes)
    _check_links(tree)
    inner = ~tree.is_leaf
    features = tree.feature[inner]
    is_nominal = schema.nominal
    if tree.projections is not None:
        tree.projections.check(schema)
        is_nominal = np.append(is_nominal, np.zeros(tree.projections.n_projections, bool))
    _require((features >= 0) & (features < len(is_nominal)), "a feature is out of range")
    _require(tree.feature[~inner] == -1, "a leaf has a feature")
    nominal = np.zeros(tree.n_nodes, dtype=bool)
    nominal[inner] = is_nominal[features]
    numeric = inner & ~nominal
    _require(tree.n_children[numeric] == 2, "a numeric node does not have two children")
    _require(~np.isnan(tree.threshold[numeric]), "a numeric node has no threshold")
    _check_levels(tree, schema, nominal)
    with np.errstate(over="ignore", invalid="ignore"):
        _check_cover(tree)
        check_values(tree, tree.values, signed)


def check_values(tree: Tree, values: Floats, signed: bool = False) -> None:
    """Raise a ValueError unless these are values that the tree's nodes can predict."""
    _require(values.shape == tree.counts.shape, f"its values have the shape {values.shape}")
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
    if tree.missing_spreads is not None:
        _require(~(tree.missing_spreads & tree.is_leaf), "a leaf spreads its missing values")
        spread_to = tree.missing_spreads[tree.parents[1:]]
        _require(cover[1:][spread_to] > 0, "missing values spread to a node of no weight")


def _check_shapes(tree: Tree, n_classes: int) -> None:
    n = tree.feature.size
    per_node = (tree.feature, tree.threshold, tree.missing_go_to_left, tree.first_child)
    optional = (tree.n_rows, tree.variance, tree.missing_spreads)
    _require(n > 0, "it has no node")
    _require(tree.is_regression == (n_classes == 0), "it is a tree for another task")
    _require(
        all(each is None or each.shape == (n,) for each in (*per_node, tree.n_children, *optional))
        and tree.counts.shape == (n, max(n_classes, 1))
        and tree.sums.shape[:-1] == (n,)
        and tree.level_start.shape == (n + 1,)
        and tree.levels.shape == tree.level_branch.shape == (tree.levels.size,),
        "the sizes of its arrays disagree",
    )


def _check_links(tree: Tree) -> None:
    """Every node but the root must be the child of exactly one earlier node."""
    inner = np.flatnonzero(tree.n_children)
    first, count = (each[inner].astype(np.int64) for each in (tree.first_child, tree.n_children))
    _require(count >= 2, "a node has one child, or a negative number")
    _require((first >= 0) & (first + count <= tree.n_nodes), "a child index is out of range")
    _require(first > inner, "a child comes before its parent, which allows a cycle")
    order = np.argsort(first)
    _require(
        np.append(first[order], tree.n_nodes) == np.append(1, (first + count)[order]),
        "a node has two parents, or none",
    )


def _check_levels(tree: Tree, schema: Schema, nominal: Bools) -> None:
    n_levels = np.subtract(tree.level_start[1:], tree.level_start[:-1], dtype=np.int64)
    _require(
        tree.level_start[0] == 0
        and tree.level_start[-1] == len(tree.levels)
        and n_levels.min() >= 0,
        "its level lists are out of range",
    )
    _require((n_levels > 0) == nominal, "a node's split does not suit its feature's kind")
    if not len(tree.levels):
        return
    node = np.repeat(np.arange(tree.n_nodes), n_levels)
    known = np.array([len(feature.levels) for feature in schema.features])[tree.feature[node]]
    _require((tree.levels >= 0) & (tree.levels < known), "a nominal value is out of range")
    _require((np.diff(tree.levels) > 0) | (np.diff(node) > 0), "a node's values are out of order")
    branch = tree.level_branch
    _require((branch >= 0) & (branch < tree.n_children[node]), "a branch is out of range")
