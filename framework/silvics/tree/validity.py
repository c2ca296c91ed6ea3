"""Check a tree that came from outside the grower, before any kernel trusts its indices."""

import numpy as np
from numpy.typing import ArrayLike

from silvics.arrays import Bools
from silvics.data.schema import Schema
from silvics.tree.tree import Tree


def _require(holds: ArrayLike, otherwise: str) -> None:
    if not np.all(holds):
        raise ValueError(otherwise)


def check_tree(tree: Tree, schema: Schema, n_classes: int) -> None:
    """Raise a ValueError that says what is wrong, unless `tree` is a sound tree for the schema."""
    _require(isinstance(tree, Tree), f"it is a {type(tree).__name__}, not a Tree")
    _check_shapes(tree, n_classes)
    _check_links(tree)
    inner = ~tree.is_leaf
    features = tree.feature[inner]
    _require((features >= 0) & (features < len(schema.features)), "a feature is out of range")
    _require(tree.feature[~inner] == -1, "a leaf has a feature")
    nominal = np.zeros(tree.n_nodes, dtype=bool)
    nominal[inner] = schema.nominal[features]
    numeric = inner & ~nominal
    _require(tree.n_children[numeric] == 2, "a numeric node does not have two children")
    _require(~np.isnan(tree.threshold[numeric]), "a numeric node has no threshold")
    _check_levels(tree, schema, nominal)
    with np.errstate(over="ignore", invalid="ignore"):
        sizes = tree.counts.sum(axis=1)
    _require(tree.counts >= 0, "a class count is negative or NaN")
    _require((sizes > 0) & (sizes < np.inf), "a node's weight is zero or infinite")


def _check_shapes(tree: Tree, n_classes: int) -> None:
    n = tree.feature.size
    per_node = (tree.feature, tree.threshold, tree.missing_go_to_left, tree.first_child)
    _require(n > 0, "it has no node")
    _require(
        all(array.shape == (n,) for array in (*per_node, tree.n_children))
        and tree.counts.shape == (n, n_classes)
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
