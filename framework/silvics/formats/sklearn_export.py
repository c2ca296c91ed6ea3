"""Write scikit-learn's trees: cut a fitted forest down to some, or build them from a model."""

import copy
import functools
import numbers
from typing import Any

import numpy as np
from scipy.stats import entropy
from sklearn.base import is_regressor
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_random_state

from silvics.arrays import Array, Floats, Ints
from silvics.ensemble.model import Model
from silvics.ensemble.selection import Selection
from silvics.formats.sklearn_import import member_classes, member_columns, node_order
from silvics.formats.sklearn_splits import NumericTree
from silvics.registry import defaults
from silvics.tree.tree import Tree

# These private names, and the state that `_set_splits` pickles, are all that Silvics uses of
# scikit-learn beyond its public API. `samplers_` and `pipelines_` are imbalanced-learn's.
_PER_TREE = ("estimators_", "estimators_features_", "estimator_errors_", "samplers_", "pipelines_")
_OUT_OF_BAG = ("oob_score_", "oob_decision_function_", "oob_prediction_")
_OF_THE_SAMPLES = ("_n_samples", "_n_samples_bootstrap", "_sample_weight")
_NO_CHILD, _UNDEFINED = -1, -2


def _holds_leaf_values(forest: Any) -> bool:
    """AdaBoost counts its trees' votes, and ignores the class shares in their leaves."""
    return not isinstance(forest, AdaBoostClassifier)


def _sets_any(forest: Any, *parameters: str) -> bool:
    owners = (forest, *getattr(forest, "estimators_", ()))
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
            values = _with_inner_means(tree, values)
        if not tree.has_splits_of(old):
            _set_splits(member, tree, _columns_for(small, position, tree))
            values = values[node_order(member)]
        if tree.is_regression:
            member.tree_.value[node_order(member), 0] = values
        else:
            _set_shares(small, member, values)
    # They tell again which rows each tree drew, but a refitted tree has learned from all rows.
    if is_refitted and hasattr(small, "_sample_weight"):
        small._sample_weight = None
    return small


def new_estimator(
    model: Model, trees: list[NumericTree], is_forest: bool, parameters: dict[str, Any]
) -> Any:
    """A fitted random forest of these trees, or the one tree, with the model's values."""
    # A real fit sets whatever attributes this version of scikit-learn has.
    kind = RandomForestRegressor if model.is_regression else RandomForestClassifier
    forest = kind(1, bootstrap=False, max_depth=1, random_state=0)
    forest.fit(*_rows_of_shape(len(model.schema.features), max(len(model.classes), 1)))
    forest.set_params(**kind(len(trees), **parameters).get_params())
    for name in _OF_THE_SAMPLES:  # which are not known, so that `estimators_samples_` raises
        vars(forest).pop(name, None)
    own = {name: getattr(forest, name) for name in forest.estimator_params}
    template = forest.estimators_[0].set_params(**own)
    forest.estimators_ = [copy.copy(template) for _ in trees]
    for member, numeric, tree in zip(forest.estimators_, trees, model.trees):
        _set_tree(member, numeric, tree.values)
    made = forest if is_forest else forest.estimators_[0]
    if not model.is_regression:
        made.classes_ = model.classes.copy()
    if model.schema.named:
        made.feature_names_in_ = np.array(model.schema.names, dtype=object)
    return made


def _set_tree(member: Any, numeric: NumericTree, values: Floats) -> None:
    tree, swapped = numeric
    _set_splits(member, tree, np.arange(member.n_features_in_))
    written = member.tree_
    written.children_left[swapped] += 1
    written.children_right[swapped] -= 1
    shown = tree.normalised(values)
    written.value[:, 0] = shown if values is tree.counts else _with_inner_means(tree, shown)
    if member.criterion in defaults.SKLEARN_ENTROPY:
        has_rows = tree.cover > 0
        written.impurity[has_rows] = entropy(tree.counts[has_rows], base=2, axis=1)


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


def _with_inner_means(tree: Tree, values: Floats) -> Floats:
    """No row ends in an inner node, so it tells the mean of its leaves, as in a grown tree."""
    leaves = (tree.cover * tree.is_leaf)[:, None]
    beneath, sums = tree.subtree_sums(leaves), tree.subtree_sums(leaves * values)
    return np.divide(sums, beneath, out=values.copy(), where=~tree.is_leaf[:, None] & (beneath > 0))


def _columns_for(forest: Any, position: int, tree: Tree) -> Ints:
    """The forest's columns that a member is to see. Bagging shows it more only if it must."""
    if not np.isin(tree.feature[~tree.is_leaf], member_columns(forest, position)).all():
        forest.estimators_features_[position] = np.arange(forest.n_features_in_)
        forest.max_features, forest.bootstrap_features = 1.0, False
    return member_columns(forest, position)


@functools.lru_cache(maxsize=8)
def _stump(n_features: int, n_classes: int) -> Any:
    """A scikit-learn `Tree` of this shape, to tell what its version's trees are made of."""
    stump = DecisionTreeClassifier(max_depth=1, random_state=0)
    return stump.fit(*_rows_of_shape(n_features, n_classes)).tree_


def _rows_of_shape(n_features: int, n_classes: int) -> tuple[Floats, Ints]:
    X, y = np.zeros((3 * n_classes, n_features)), np.arange(3 * n_classes) % n_classes
    X[:, 0] = y
    return X, y


def _set_splits(member: Any, tree: Tree, columns: Ints) -> None:
    """Give the member this tree's splits and cover. scikit-learn builds one only by unpickling."""
    inner, n_classes = ~tree.is_leaf, member.tree_.max_n_classes
    place = np.zeros(columns.max() + 1, np.intp)
    place[columns] = np.arange(len(columns))
    # Copies of a real inner node and a real leaf, so that fields unknown here are right too.
    state = _stump(1, 2).__getstate__()
    nodes = state["nodes"][np.where(inner, 0, 1)]
    nodes["left_child"] = np.where(inner, tree.first_child, _NO_CHILD)
    nodes["right_child"] = np.where(inner, tree.first_child + 1, _NO_CHILD)
    nodes["feature"] = np.where(inner, place[tree.feature], _UNDEFINED)
    nodes["threshold"] = np.where(inner, tree.threshold, _UNDEFINED)
    nodes["missing_go_to_left"] = tree.missing_go_to_left
    nodes["impurity"] = tree.impurity
    nodes["n_node_samples"] = np.ceil(tree.cover) if tree.n_rows is None else tree.n_rows
    nodes["weighted_n_node_samples"] = tree.cover
    values = np.zeros((tree.n_nodes, 1, n_classes))
    make, arguments, _ = _stump(len(columns), n_classes).__reduce__()
    member.tree_ = make(*arguments)  # only an empty one may be given a state
    member.tree_.__setstate__(
        state
        | {"max_depth": tree.depth, "node_count": len(nodes), "nodes": nodes, "values": values}
    )
    member.n_features_in_ = len(columns)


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
