"""Cut a fitted scikit-learn forest down to some trees, which may have new splits and values."""

import copy
import numbers
from typing import Any

import numpy as np
from scipy.stats import entropy
from sklearn.base import is_regressor
from sklearn.ensemble import AdaBoostClassifier
from sklearn.utils import check_random_state

from silvics.arrays import Array, Floats, Ints
from silvics.ensemble.model import Model
from silvics.ensemble.selection import Selection
from silvics.formats.sklearn_export import set_splits, with_inner_means
from silvics.formats.sklearn_import import member_classes, member_columns, node_order
from silvics.tree.tree import Tree

# `samplers_` and `pipelines_` are imbalanced-learn's.
_PER_TREE = ("estimators_", "estimators_features_", "estimator_errors_", "samplers_", "pipelines_")
_OUT_OF_BAG = ("oob_score_", "oob_decision_function_", "oob_prediction_")


def _holds_leaf_values(forest: Any) -> bool:
    """AdaBoost counts its trees' votes, and ignores the class shares in their leaves."""
    return not isinstance(forest, AdaBoostClassifier)


def _sets_any(forest: Any, *parameters: str) -> bool:
    # Silvics's forests convert their trees when asked for `estimators_`, and may refuse to.
    owners = (forest, *vars(forest).get("estimators_", ()))
    return any(np.any(getattr(owner, name, None)) for owner in owners for name in parameters)


def may_be_refitted(forest: Any) -> bool:
    """Whether new leaves would count, and would break no promise of a monotonic response."""
    return _holds_leaf_values(forest) and not _sets_any(forest, "monotonic_cst")


def may_be_regrown(forest: Any) -> bool:
    """Whether every limit that the forest states shows in its trees, for new ones to keep to."""
    subsets = getattr(forest, "estimators_features_", ())
    hides_columns = any(len(set(columns)) < forest.n_features_in_ for columns in subsets)
    return not hides_columns and not _sets_any(forest, "min_impurity_decrease", "ccp_alpha")


def check_can_be_cut(forest: Any) -> None:
    """Refuse a subclass that keeps its trees, or something for each, where a cut would miss it."""
    members, state = forest.estimators_, vars(forest)
    others = [
        name
        for name, value in state.items()
        if name not in _PER_TREE
        and isinstance(value, list | tuple)
        and any(hasattr(each, "tree_") or hasattr(each, "steps") for each in value)
    ]
    if others or state.get("estimators_") is not members:
        kind, task = type(forest), "Regressor" if is_regressor(forest) else "Classifier"
        raise TypeError(
            f"A {kind.__name__} of {kind.__module__.partition('.')[0]} keeps its trees elsewhere "
            "than in estimators_, so no smaller one can be made of it. Shrink "
            f"silvics.Ensemble{task}(pool=forest).fit(X, y), which has the same trees"
        )


def cut_forest(forest: Any, model: Model, selection: Selection) -> Any:
    """A forest of the same type that shares nothing with this one, whose model is `model`.

    Raises a ValueError that says why, if that type cannot hold the rule.
    """
    kept, pool = selection.kept, selection.pool
    if selection.dynamic is not None:
        raise ValueError("its rule looks at each query row")
    if pool.link is not None or pool.has_projections or not pool.all_trees:
        raise ValueError("it is no plain mean of axis-parallel trees")
    if _holds_leaf_values(forest) and np.ptp(pool.weights) > 0:
        raise ValueError("its rule weighs the trees unequally")
    small, is_refitted = _only(forest, kept), False
    if not _holds_leaf_values(forest):
        small.estimator_weights_ = pool.weights.copy()
    for position, tree in enumerate(pool.trees):
        member, old = small.estimators_[position], model.trees[kept[position]]
        if tree is old:
            continue
        is_refitted = True
        values = pool.node_values(position)
        if _holds_leaf_values(forest):
            values = with_inner_means(tree, values)
        if not tree.has_splits_of(old):
            set_splits(member, tree, _columns_for(small, position, tree))
            values = values[node_order(member)]
        if tree.is_regression:
            member.tree_.value[node_order(member), 0] = values
        else:
            _set_shares(small, member, values)
    # They tell again which rows each tree drew, but a refitted tree has learned from all rows.
    if is_refitted and hasattr(small, "_sample_weight"):
        small._sample_weight = None
    return small


def _only(forest: Any, kept: Ints) -> Any:
    """A deep copy with these trees alone."""
    small = copy.copy(forest)
    state = vars(small)
    for name in _OUT_OF_BAG:
        state.pop(name, None)
    for name in state.keys() & set(_PER_TREE):
        whole = state[name]
        state[name] = whole[kept] if hasattr(whole, "shape") else [whole[t] for t in kept]
    if "_seeds" in state:
        seeds = _bagging_seeds(forest)
        n_unknown = len(forest.estimators_) - len(seeds)
        small._seeds = seeds[kept[kept >= n_unknown] - n_unknown]
    small = copy.deepcopy(small)
    small.n_estimators = len(kept)
    for pipeline, member in zip(getattr(small, "pipelines_", ()), small.estimators_):
        pipeline.steps[-1] = (pipeline.steps[-1][0], member)
    return small


def _bagging_seeds(forest: Any) -> Array:
    """After a warm start Bagging has only the last batch's, but a whole-number seed gives all."""
    last: Array = forest._seeds
    if not isinstance(forest.random_state, numbers.Integral):
        return last
    random = check_random_state(forest.random_state)
    every: Array = random.randint(np.iinfo(np.int32).max, size=len(forest.estimators_))
    return every if np.array_equal(every[-len(last) :], last) else last


def _columns_for(forest: Any, position: int, tree: Tree) -> Ints:
    """The forest's columns that a member is to see. Bagging shows it more only if it must."""
    if not np.isin(tree.feature[~tree.is_leaf], member_columns(forest, position)).all():
        forest.estimators_features_[position] = np.arange(forest.n_features_in_)
        forest.max_features, forest.bootstrap_features = 1.0, False
    return member_columns(forest, position)


def _set_shares(forest: Any, member: Any, values: Floats) -> None:
    """Write what each node predicts, and the impurity that goes with it."""
    order, tree = node_order(member), member.tree_
    known = values[:, member_classes(forest, member)]
    if np.count_nonzero(known) < np.count_nonzero(values):
        raise ValueError("its rule gives a tree a share of a class that the tree has never seen")
    if not _holds_leaf_values(forest):
        at_leaves = known[tree.children_left[order] < 0]
        if np.count_nonzero(at_leaves) > len(at_leaves):
            raise ValueError("its rule has class shares in the leaves, and AdaBoost counts votes")
        old = tree.value[order, 0]
        is_same_vote = (known.argmax(axis=1) == old.argmax(axis=1)) & old.any(axis=1)
        order, known = order[~is_same_vote], known[~is_same_vote]
    tree.value[order, 0] = known
    gini = 1 - np.square(known).sum(axis=1)
    tree.impurity[order] = gini if member.criterion == "gini" else entropy(known, base=2, axis=1)
