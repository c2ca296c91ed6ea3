"""The parts of the forests' docstrings that they share, so that `help()` on each is complete."""

import inspect
from collections.abc import Callable
from typing import TypeVar

_T = TypeVar("_T", bound=type)

_PARAMETERS = """n_estimators : int, default=100
        The number of trees.
    criterion : str, function or criterion, default={criterion}
        How a split is scored: {criteria}, or any other Silvics criterion.
    max_depth : int, optional
        The most splits between the root and a leaf.
    min_samples_split : int or float, default=2
        The fewest rows that a node needs to be split. A float is a share of the rows.
    min_samples_leaf : int or float, default=1
        The fewest rows in a leaf. A float is a share of the rows.
    min_weight_fraction_leaf : float, default=0.0
        The least share of the total weight in a leaf.
    max_features : {{"sqrt", "log2"}}, int, float or None, default={max_features}
        How many features are tried at each node. A float is a share, and None is all.
    max_leaf_nodes : int, optional
        The most leaves in a tree, which is then grown best split first.
    min_impurity_decrease : float, default=0.0
        The least that a split must lower the impurity, weighted by its node's share of the rows.
    bootstrap : bool, default={bootstrap}
        Whether each tree grows on rows drawn with replacement, or on all the rows.
    oob_score : bool or function, default=False
        Whether to set `oob_score_`, by {score} or by a function of `y_true` and `y_pred`.
        It needs `bootstrap`.
    n_jobs : int, optional
        Threads; -1 is all cores. None follows `joblib.parallel_config`, and is otherwise 1.
        The result does not depend on it.
    random_state : int or generator, optional
        Makes the fit repeatable.
    verbose : int, default=0
        If not 0, `fit` ends by printing a line to standard error.
    warm_start : bool, default=False
        Whether `fit` keeps the fitted trees, and adds more until there are `n_estimators`.
    ccp_alpha : float, default=0.0
        The cost of a leaf in minimal cost-complexity pruning. 0 prunes nothing.
    max_samples : int or float, optional
        The draws in a bootstrap sample; by default one for each row. A float is a share of the
        rows' total weight.
    monotonic_cst : array of shape (n_features,), optional
        1 where the prediction may only rise with the feature, -1 where it may only fall, else 0.
    categorical_features : names, positions or a mask, optional
        Columns of numbers to treat as categorical. Words, categories and booleans always are."""

_CLASS_WEIGHT = """
    class_weight : dict, list of dicts, "balanced" or "balanced_subsample", optional
        A weight for each class; with several targets, a dict for each. "balanced" gives the
        classes equal total weight, and "balanced_subsample" does so in each tree's sample."""

_ATTRIBUTES = """estimators_ : tuple of scikit-learn trees
        Converted on first use. `get_tree` gives a Silvics tree, for any kind of feature.
    estimators_samples_ : list of arrays
        The rows that each tree drew.
    feature_importances_ : array of shape (n_features,)
        Each feature's share of the fall in impurity. `silvics.oob_importances` is less biased.
    n_features_in_, n_outputs_ : int
        The numbers of features and of targets.
    feature_names_in_ : array of shape (n_features,)
        The names of X's columns, if it had any.
    oob_score_ : float
        The score of the training rows, each predicted by the trees that did not draw it.
    {predictions} : array
        Those predictions; NaN for a row that every tree drew."""

_CLASSES = """
    classes_, n_classes_ : array, int
        The sorted labels, and how many they are. With several targets, each is a list."""


def with_shared_sections(regression: bool, bootstrap: bool) -> Callable[[_T], _T]:
    """A decorator that fills `{parameters}` and `{attributes}` in a forest's docstring."""
    words = {"bootstrap": bootstrap} | (
        {
            "criterion": '"squared_error"',
            "criteria": '"squared_error", "poisson"',
            "max_features": "1.0",
            "score": "R²",
            "predictions": "oob_prediction_",
        }
        if regression
        else {
            "criterion": '"gini"',
            "criteria": '"gini", "entropy", "log_loss"',
            "max_features": '"sqrt"',
            "score": "accuracy",
            "predictions": "oob_decision_function_",
        }
    )
    parameters = _PARAMETERS.format(**words) + ("" if regression else _CLASS_WEIGHT)
    attributes = _ATTRIBUTES.format(**words) + ("" if regression else _CLASSES)

    def fill(forest: _T) -> _T:
        text = inspect.cleandoc(forest.__doc__ or "")
        sections = {"parameters": parameters, "attributes": attributes}
        forest.__doc__ = text.format(**{k: v.replace("\n    ", "\n") for k, v in sections.items()})
        return forest

    return fill
