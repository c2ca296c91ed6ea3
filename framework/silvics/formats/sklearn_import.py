"""A fitted scikit-learn forest or tree becomes a `Model` that predicts exactly what it does."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    BaggingRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.exceptions import NotFittedError
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from silvics.arrays import Array, Floats, Ints
from silvics.compiler import kernel
from silvics.data.schema import Schema
from silvics.ensemble.model import Model
from silvics.ensemble.pool import Pool
from silvics.formats.float32 import as_if_rounded
from silvics.tree.tree import Tree

TREES = (DecisionTreeClassifier, DecisionTreeRegressor)
FORESTS = (
    RandomForestClassifier, ExtraTreesClassifier, BaggingClassifier, AdaBoostClassifier,
    RandomForestRegressor, ExtraTreesRegressor, BaggingRegressor,
)  # fmt: skip
#: A share times a size is a whole number of rows, or after distilling of such parts of one.
_PARTS_OF_A_ROW = 4096


def import_forest(forest: Any) -> Model:
    """The model of a RandomForest, ExtraTrees or Bagging of trees, or of an AdaBoostClassifier."""
    _check_forest(forest)
    trees = [_import_member(forest, position) for position in range(len(forest.estimators_))]
    pool = Pool(trees)
    if isinstance(forest, AdaBoostClassifier):
        votes = np.eye(len(forest.classes_))
        weights = forest.estimator_weights_[: len(trees)]
        pool = Pool([tree.with_values(votes[tree.labels]) for tree in trees], weights)
    return Model(_schema(forest), _classes(forest), pool)


def import_tree(tree: Any) -> Model:
    """The model of one of scikit-learn's trees."""
    if not hasattr(tree, "tree_"):
        raise not_fitted(tree)
    _check_trees(tree, [tree])
    classes, columns = _classes(tree), np.arange(tree.n_features_in_)
    nodes = _import_nodes(tree, columns, np.arange(len(classes)), len(classes))
    return Model.of_tree(_schema(tree), classes, nodes)


def _schema(estimator: Any) -> Schema:
    names = getattr(estimator, "feature_names_in_", None)
    return Schema.of_numbers(estimator.n_features_in_, None if names is None else list(names))


def _classes(estimator: Any) -> Array:
    return np.asarray(getattr(estimator, "classes_", ()))


def not_fitted(forest: Any) -> ValueError:
    error: ValueError = NotFittedError(
        f"This {type(forest).__name__} is not fitted yet; fit it first"
    )
    return error


def _check_forest(forest: Any) -> None:
    name = type(forest).__name__
    if not isinstance(forest, FORESTS):
        raise TypeError(
            f"A {name} cannot serve as a pool of trees. Give a fitted Silvics ensemble, "
            f"or one of scikit-learn's {', '.join(each.__name__ for each in FORESTS)}: "
            "these predict their trees' mean, as gradient boosting and AdaBoostRegressor do not. "
            "Whole estimators of any kind are pooled as a list: pool=[first, second, ...]"
        )
    if not hasattr(forest, "estimators_"):
        raise not_fitted(forest)
    _check_trees(forest, forest.estimators_)


def _check_trees(owner: Any, members: list[Any]) -> None:
    name = type(owner).__name__
    if getattr(owner, "n_outputs_", 1) != 1:
        raise ValueError(f"This {name} predicts {owner.n_outputs_} targets; Silvics takes one")
    for member in members:
        if not isinstance(member, TREES):
            raise TypeError(
                f"This {name} is made of {type(member).__name__}, not of scikit-learn's trees"
            )
        if getattr(member, "is_categorical_", None) is not None:
            raise ValueError(
                f"This {name} was fitted with categorical_features, whose splits Silvics cannot "
                "read. One-hot code those columns, or fit a Silvics EnsembleClassifier"
            )


def member_classes(forest: Any, member: Any) -> Ints:
    """The forest's class for each of a member's. Only AdaBoost's members know the real labels."""
    if isinstance(forest, AdaBoostClassifier):
        return np.asarray(np.searchsorted(forest.classes_, member.classes_))
    return np.asarray(member.classes_).astype(np.intp)


def node_order(member: Any) -> Ints:
    """The member's node for each of ours: the root, then the children of each inner node."""
    return _node_order(member.tree_.children_left, member.tree_.children_right)


@kernel
def _node_order(left: Ints, right: Ints) -> Ints:
    order, n_placed = np.zeros(2 * len(left) + 1, np.intp), 1
    for node in range(len(left)):
        order[n_placed], order[n_placed + 1] = left[node], right[node]
        n_placed += 2 * (left[node] >= 0)
    return order[:n_placed]


def member_columns(forest: Any, position: int) -> Ints:
    """The forest's column for each of a member's. Bagging may show it only some."""
    if isinstance(forest, BaggingClassifier | BaggingRegressor):
        return np.asarray(forest.estimators_features_[position], np.intp)
    return np.arange(forest.n_features_in_)


def _import_member(forest: Any, position: int) -> Tree:
    member, columns = forest.estimators_[position], member_columns(forest, position)
    if member.tree_.n_features > len(columns) or not _has_its_classes(forest, member):
        raise ValueError(
            f"Tree {position} of this {type(forest).__name__} has other features or classes than "
            "the forest. Was it added by hand? Fit the forest as a whole"
        )
    classes = np.arange(0) if _is_regressor(forest) else member_classes(forest, member)
    return _import_nodes(member, columns, classes, len(_classes(forest)))


def _import_nodes(member: Any, columns: Ints, classes: Ints, n_classes: int) -> Tree:
    """`columns` and `classes` give the model's position for each of the member's own."""
    tree, order = member.tree_, node_order(member)
    sizes, numbers = tree.weighted_n_node_samples, {}
    if _is_regressor(member):
        counts = sizes[order, None]
        numbers = {"values": tree.value[order, 0], "variance": tree.impurity[order].clip(0)}
    else:
        counts = np.zeros((len(order), n_classes))
        _fill_counts(order, tree.value, sizes, classes, counts)
    inner = tree.children_left[order] >= 0
    place = np.empty(tree.node_count, np.intp)
    place[order] = np.arange(len(order))
    return Tree.numeric(
        feature=np.where(inner, columns[tree.feature[order].clip(0)], -1),
        threshold=np.where(inner, as_if_rounded(tree.threshold[order]), np.nan),
        missing_go_to_left=inner & (tree.missing_go_to_left[order] > 0),
        first_child=np.where(inner, place[tree.children_left[order]], 0),
        n_children=2 * inner,
        counts=counts,
        n_rows=tree.n_node_samples[order],
        **numbers,
    )


def _is_regressor(estimator: Any) -> bool:
    """scikit-learn's own test builds all the tags, which is slow when done for every tree."""
    return isinstance(estimator, RegressorMixin)


def _has_its_classes(forest: Any, member: Any) -> bool:
    if _is_regressor(forest) or _is_regressor(member):
        return _is_regressor(forest) == _is_regressor(member)
    classes = member_classes(forest, member)
    fits = len(classes) == member.tree_.max_n_classes
    return bool(fits and 0 <= classes.min() <= classes.max() < len(forest.classes_))


@kernel(allocates=False)
def _fill_counts(order: Ints, shares: Floats, sizes: Floats, classes: Ints, counts: Floats) -> None:
    """Counts whose shares are the stored ones to the last bit, so that ties fall the same way."""
    for node, theirs in enumerate(order):
        size, total, are_exact = sizes[theirs], 0.0, True
        for label in range(len(classes)):
            share = shares[theirs, 0, label]
            if share > 0:
                count = np.rint(share * size * _PARTS_OF_A_ROW) / _PARTS_OF_A_ROW
                counts[node, classes[label]] = count
                are_exact &= count / size == share
                total += share * size
        if total > 0 and are_exact:
            continue
        for label in range(len(classes)):
            # A node that holds no weight has no shares; every class is then as likely.
            count = max(shares[theirs, 0, label], 0.0) * size
            counts[node, classes[label]] = count if total > 0 else 1e-300
