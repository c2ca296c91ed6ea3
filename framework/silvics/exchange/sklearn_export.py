"""Cut a fitted scikit-learn forest down to some of its trees, with new leaf values."""

import copy
from typing import Any

import numpy as np
from sklearn.ensemble import AdaBoostClassifier

from silvics.arrays import Floats, Ints, as_shares
from silvics.ensemble.rules import AdditiveRule, Rule
from silvics.exchange.sklearn_import import member_classes, node_order

# The private names below are the only use of scikit-learn's private API in Silvics.
_PER_TREE = ("estimators_", "estimators_features_", "estimator_errors_", "_seeds")
_OF_THE_WHOLE = ("oob_score_", "oob_decision_function_", "_sample_weight")


def holds_leaf_values(forest: Any) -> bool:
    """AdaBoost counts its trees' votes, and ignores the class shares in their leaves."""
    return not isinstance(forest, AdaBoostClassifier)


def cut_forest(forest: Any, kept: Ints, rule: Rule) -> Any:
    """A forest of the same type that shares nothing with this one.

    Raises a ValueError that says why, if that type cannot hold the rule.
    """
    if not isinstance(rule, AdditiveRule):
        raise ValueError("its rule looks at each query row")
    if holds_leaf_values(forest) and np.ptp(rule.weights) > 0:
        raise ValueError("its rule weighs the trees unequally")
    small = copy.copy(forest)
    for name in _OF_THE_WHOLE:
        if getattr(small, name, None) is not None:
            delattr(small, name)
    for name in vars(small).keys() & set(_PER_TREE):
        whole = getattr(forest, name)
        setattr(small, name, whole[kept] if hasattr(whole, "shape") else [whole[t] for t in kept])
    small = copy.deepcopy(small)
    small.n_estimators = len(kept)
    if not holds_leaf_values(forest):
        small.estimator_weights_ = rule.weights.copy()
    for member, values in zip(small.estimators_, rule.values):
        _set_leaves(small, member, values)
    return small


def _set_leaves(forest: Any, member: Any, values: Floats) -> None:
    order, stored = node_order(member), member.tree_.value
    is_leaf = member.tree_.children_left[order] < 0
    leaves, vectors = order[is_leaf], values[is_leaf]
    known = vectors[:, member_classes(forest, member)]
    if np.count_nonzero(known) < np.count_nonzero(vectors):
        raise ValueError("its rule gives a tree a share of a class that the tree has never seen")
    if not holds_leaf_values(forest):
        if np.count_nonzero(known) > len(known):
            raise ValueError("its rule has class shares in the leaves, and AdaBoost counts votes")
        changed = known.argmax(axis=1) != stored[leaves, 0].argmax(axis=1)
        leaves, known = leaves[changed], known[changed]
    stored[leaves, 0] = as_shares(known)
