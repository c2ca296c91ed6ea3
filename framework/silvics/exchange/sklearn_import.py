"""A fitted scikit-learn forest becomes a `Model` that predicts exactly what it does."""

from typing import Any

import numpy as np
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
)
from sklearn.exceptions import NotFittedError
from sklearn.tree import DecisionTreeClassifier

from silvics.arrays import Array, Floats, Ints
from silvics.data.schema import Schema
from silvics.ensemble.model import Model
from silvics.ensemble.rules import AdditiveRule
from silvics.tree.tree import Tree

_SUPPORTED = (RandomForestClassifier, ExtraTreesClassifier, BaggingClassifier, AdaBoostClassifier)


def import_forest(forest: Any) -> Model:
    """The model of a RandomForest, ExtraTrees, Bagging or AdaBoost classifier of trees."""
    _check_forest(forest)
    names = getattr(forest, "feature_names_in_", None)
    schema = Schema.of_numbers(forest.n_features_in_, None if names is None else list(names))
    trees = [_import_member(forest, position) for position in range(len(forest.estimators_))]
    rule = AdditiveRule([tree.counts for tree in trees])
    if isinstance(forest, AdaBoostClassifier):
        votes = np.eye(len(forest.classes_))
        weights = forest.estimator_weights_[: len(trees)]
        rule = AdditiveRule([votes[tree.labels] for tree in trees], weights)
    return Model(schema, np.asarray(forest.classes_), trees, rule)


def not_fitted(forest: Any) -> ValueError:
    error: ValueError = NotFittedError(
        f"This {type(forest).__name__} is not fitted yet. Fit it first. Cross-validation and grid "
        "search unfit what they are given, so there wrap it in sklearn.frozen.FrozenEstimator"
    )
    return error


def _check_forest(forest: Any) -> None:
    name = type(forest).__name__
    if not isinstance(forest, _SUPPORTED):
        raise TypeError(
            f"A {name} cannot serve as a pool of trees. Give a fitted Silvics EnsembleClassifier, "
            f"or one of scikit-learn's {', '.join(each.__name__ for each in _SUPPORTED)}: "
            "in these each tree is a classifier by itself, as it is not in regression or in "
            "gradient boosting"
        )
    if not hasattr(forest, "estimators_"):
        raise not_fitted(forest)
    if getattr(forest, "n_outputs_", 1) != 1:
        raise ValueError(f"This {name} predicts {forest.n_outputs_} targets; Silvics takes one")
    for member in forest.estimators_:
        if not isinstance(member, DecisionTreeClassifier):
            raise TypeError(
                f"This {name} is made of {type(member).__name__}, not of scikit-learn's trees"
            )


def member_classes(forest: Any, member: Any) -> Ints:
    """The forest's class for each of a member's. Only AdaBoost's members know the real labels."""
    if isinstance(forest, AdaBoostClassifier):
        return np.asarray(np.searchsorted(forest.classes_, member.classes_))
    return np.asarray(member.classes_).astype(np.intp)


def node_order(member: Any) -> Ints:
    """The member's node for each of ours: the root, then the children of each inner node."""
    tree = member.tree_
    inner = tree.children_left >= 0
    children = np.column_stack([tree.children_left[inner], tree.children_right[inner]])
    return np.append(0, children)


def _import_member(forest: Any, position: int) -> Tree:
    member = forest.estimators_[position]
    tree, order = member.tree_, node_order(member)
    inner = tree.children_left >= 0
    columns = np.arange(forest.n_features_in_)
    if isinstance(forest, BaggingClassifier):
        columns = forest.estimators_features_[position]
    counts = np.zeros((len(order), len(forest.classes_)))
    counts[:, member_classes(forest, member)] = _counts(tree)[order]
    return Tree.numeric(
        feature=np.where(inner, columns[tree.feature.clip(0)], -1)[order],
        threshold=np.where(inner, _as_if_float32(tree.threshold), np.nan)[order],
        missing_go_to_left=(inner & (tree.missing_go_to_left > 0))[order],
        first_child=np.where(inner, 2 * np.cumsum(inner) - 1, 0)[order],
        n_children=2 * inner[order],
        counts=counts,
    )


def _counts(tree: Any) -> Floats:
    """Counts whose shares are the stored ones to the last bit, so that ties fall the same way."""
    shares, sizes = tree.value[:, 0].clip(0), tree.weighted_n_node_samples[:, None]
    counts = shares * sizes
    whole = np.rint(counts)
    with np.errstate(invalid="ignore"):
        exact = (whole / sizes == shares).all(axis=1, keepdims=True)
    # A node that holds no weight has no shares; every class is then as likely.
    counts = np.where(exact, whole, counts)
    return np.where(counts.sum(axis=1, keepdims=True) > 0, counts, 1e-300)


def _as_if_float32(thresholds: Array) -> Floats:
    """The largest float64 values that, once rounded to float32, are within the thresholds."""
    with np.errstate(over="ignore", invalid="ignore"):
        nearest = thresholds.astype(np.float32)
        low = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
        middle = (low.astype(float) + np.nextafter(low, np.float32(np.inf))) / 2
        rounds_down = middle.astype(np.float32) <= low
    return np.asarray(np.where(rounds_down, middle, np.nextafter(middle, -np.inf)))
