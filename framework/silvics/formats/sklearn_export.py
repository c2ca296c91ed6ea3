"""Build scikit-learn's fitted trees and forests from a model."""

import copy
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.stats import entropy
from sklearn.tree import BaseDecisionTree, DecisionTreeClassifier

from silvics.arrays import Floats, Ints
from silvics.data.schema import Schema
from silvics.ensemble.model import Model
from silvics.formats.sklearn_splits import NumericTree, numeric_trees
from silvics.registry import defaults
from silvics.tree.tree import Tree

Parameters = Mapping[str, Any]

#: The private attributes from which a forest rebuilds its trees' samples.
_OF_THE_SAMPLES = ("_n_samples", "_n_samples_bootstrap", "_sample_weight")
#: In place of a tree's seed. Given None, forestci would take a random sample for the true one.
_NO_SEED = "No seed gives the sample of this converted tree"
_NO_CHILD, _UNDEFINED = -1, -2
_CRITERIA = (
    defaults.CRITERION, defaults.REGRESSION_CRITERION, *defaults.OWN_IMPURITY,
    *defaults.SKLEARN_CRITERIA,
)  # fmt: skip


def sklearn_trees(
    model: Model, parameters: Parameters, kind: type[BaseDecisionTree]
) -> list[BaseDecisionTree]:
    """The model's trees as the members of a forest, with those parameters that `kind` takes.

    Raises a ValueError that says why, if scikit-learn's trees cannot hold the model.
    """
    trees = numeric_trees(model)
    own = {name: value for name, value in parameters.items() if name != "class_weight"}
    template = with_parameters(_fitted_like(model, kind()), own)
    template.random_state = _NO_SEED
    return [_with_tree(copy.copy(template), tree, model.schema) for tree in trees]


def sklearn_estimator(model: Model, parameters: Parameters, kind: type) -> Any:
    """A fitted tree or forest of scikit-learn's class `kind`; or that ValueError."""
    if issubclass(kind, BaseDecisionTree):
        (made,) = sklearn_trees(model, parameters, kind)
        made.random_state = None
    else:
        made = _fitted_like(model, kind(1, bootstrap=False))
        made.estimators_ = sklearn_trees(model, parameters, type(made.estimator_))
        made.set_params(**kind().get_params())
        parameters = {**parameters, "n_estimators": len(model.trees)}
        for name in _OF_THE_SAMPLES:  # which are not known, so that `estimators_samples_` raises
            vars(made).pop(name, None)
    if not model.is_regression:
        classes = model.schema.by_target(model.classes.copy())
        made.classes_ = classes if model.schema.target_widths else classes[0]
    if model.schema.named:
        made.feature_names_in_ = np.array(model.schema.names, dtype=object)
    return with_parameters(made, parameters)


def _fitted_like(model: Model, estimator: Any) -> Any:
    """A real fit sets whatever attributes this version of scikit-learn has."""
    widths = model.schema.target_widths or (max(len(model.classes), 1),)
    rows = _rows_of_shape(len(model.schema.features), widths)
    estimator.set_params(max_depth=1, random_state=0).fit(*rows)
    return estimator.set_params(max_depth=None)


def with_parameters(estimator: Any, parameters: Parameters) -> Any:
    """Set those that it has, and that mean to it what they mean to Silvics."""
    names = estimator.get_params().keys() & parameters.keys()
    names.discard("categorical_features")
    if not (isinstance(criterion := parameters.get("criterion"), str) and criterion in _CRITERIA):
        names.discard("criterion")
    if isinstance(parameters.get("random_state"), np.random.Generator):
        names.discard("random_state")
    return estimator.set_params(**{name: copy.deepcopy(parameters[name]) for name in names})


def _with_tree(member: BaseDecisionTree, numeric: NumericTree, schema: Schema) -> BaseDecisionTree:
    tree, swapped = numeric
    set_splits(member, tree, np.arange(member.n_features_in_))
    written, shown = member.tree_, tree.normalised(tree.values)
    written.children_left[swapped] += 1
    written.children_right[swapped] -= 1
    shown = shown if tree.values is tree.counts else with_inner_means(tree, shown)
    for target, own in enumerate(schema.by_target(shown)):
        written.value[:, target, : own.shape[1]] = own
    if member.criterion in defaults.SKLEARN_ENTROPY:
        has_rows = tree.cover > 0
        each = [entropy(own, base=2, axis=1) for own in schema.by_target(tree.counts[has_rows])]
        written.impurity[has_rows] = np.mean(each, axis=0)
    return member


def with_inner_means(tree: Tree, values: Floats) -> Floats:
    """No row ends in an inner node, so it tells the mean of its leaves, as in a grown tree."""
    leaves = (tree.cover * tree.is_leaf)[:, None]
    beneath, sums = tree.subtree_sums(leaves), tree.subtree_sums(leaves * values)
    return np.divide(sums, beneath, out=values.copy(), where=~tree.is_leaf[:, None] & (beneath > 0))


def set_splits(member: BaseDecisionTree, tree: Tree, columns: Ints) -> None:
    """Give the member this tree's splits and cover. scikit-learn builds one only by unpickling."""
    inner, widths = ~tree.is_leaf, tuple(member.tree_.n_classes.tolist())
    place = np.zeros(columns.max() + 1, np.intp)
    place[columns] = np.arange(len(columns))
    # Copies of a real inner node and a real leaf, so that fields unknown here are right too.
    state = _stump(1, (2,)).__getstate__()
    nodes = state["nodes"][np.where(inner, 0, 1)]
    nodes["left_child"] = np.where(inner, tree.first_child, _NO_CHILD)
    nodes["right_child"] = np.where(inner, tree.first_child + 1, _NO_CHILD)
    nodes["feature"] = np.where(inner, place[tree.feature], _UNDEFINED)
    nodes["threshold"] = np.where(inner, tree.threshold, _UNDEFINED)
    nodes["missing_go_to_left"] = tree.missing_go_to_left
    nodes["impurity"] = tree.impurity
    nodes["n_node_samples"] = np.ceil(tree.cover) if tree.n_rows is None else tree.n_rows
    nodes["weighted_n_node_samples"] = tree.cover
    values = np.zeros((tree.n_nodes, len(widths), max(widths)))
    make, arguments, _ = _stump(len(columns), widths).__reduce__()
    member.tree_ = make(*arguments)  # only an empty one may be given a state
    member.tree_.__setstate__(
        state
        | {"max_depth": tree.depth, "node_count": len(nodes), "nodes": nodes, "values": values}
    )
    member.n_features_in_ = len(columns)


@functools.lru_cache(maxsize=8)
def _stump(n_features: int, widths: tuple[int, ...]) -> Any:
    """A scikit-learn `Tree` of this shape, to tell what its version's trees are made of."""
    stump = DecisionTreeClassifier(max_depth=1, random_state=0)
    return stump.fit(*_rows_of_shape(n_features, widths)).tree_


def _rows_of_shape(n_features: int, widths: tuple[int, ...]) -> tuple[Floats, Ints]:
    """Rows whose targets have so many classes each."""
    y = np.arange(3 * max(widths))[:, None] % widths
    X = np.zeros((len(y), n_features))
    X[:, 0] = y[:, 0]
    return X, y if len(widths) > 1 else y[:, 0]
