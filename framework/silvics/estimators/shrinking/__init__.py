"""`shrink`: a fitted model in, a small ensemble of trees out."""

from typing import Any

import attrs
import numpy as np
from sklearn.utils import _safe_indexing, indexable

from silvics.data.encoding import encode_table
from silvics.data.labels import as_weights
from silvics.data.table import Table
from silvics.ensemble.evidence import Evidence
from silvics.ensemble.selection import Chooser, is_search, sizes_for
from silvics.ensemble.stages import is_dynamic
from silvics.estimators.base import check_both_or_neither, draw_seed
from silvics.estimators.fitted import learns_from_y
from silvics.estimators.scoring import make_score, protective_scores, reads_rows, score_on_rows
from silvics.estimators.shrinking.planning import plan_for
from silvics.estimators.shrinking.sizes import Budget, fewest_within, most_within, worst_change

DEFAULT_SHARE = 0.1


def shrink(
    forest: Any,
    X: Any,
    y: Any = None,
    keep: Any = None,
    *,
    max_loss: float | None = None,
    max_nodes: int | None = None,
    max_bytes: int | None = None,
    link: bool | None = None,
    X_val: Any = None,
    y_val: Any = None,
    selector: Any = None,
    combiner: Any = "auto",
    scoring: Any = "auto",
    sample_weight: Any = None,
    sample_weight_val: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Any:
    """A small ensemble of trees that predicts as a fitted model does. The model is untouched.

    Parameters
    ----------
    forest : fitted estimator
        A Silvics ensemble; scikit-learn's RandomForest, ExtraTrees, Bagging of trees or
        AdaBoostClassifier; or a Pipeline or search that ends in one of these. With a budget, also
        any other classifier or regressor that has scikit-learn's `predict`.
    X : array, frame or sparse matrix
        Rows like those to be predicted. The training set is best.
    y : array, optional
        Their labels. Classes are used only if they are what the model predicts.
    keep : int, float, (low, high) or "auto", optional
        The number of trees, a share of them, or a range of either to search on `X_val`. By default
        a tenth of the trees, or what suits the budget.
    max_loss : float, optional
        In place of `keep`: the fewest trees whose score on `X_val` is within this of the model's.
    max_nodes : int, optional
        A budget: the most nodes of all trees together, leaves included.
    max_bytes : int, optional
        A budget: the most bytes for the tables of `to_c`.
    link : bool, optional
        Whether the new trees add up under a link, as boosted trees do, which gives better
        probabilities than a mean of class shares. The result is then a Silvics ensemble. By
        default there is a link if the model has one, or under a budget if the result is such an
        ensemble anyway.
    X_val : array, frame or sparse matrix, optional
        Rows that the model was not fitted on. They only choose the size.
    y_val : array, optional
        Their labels.
    selector : name, spec or instance, optional
        Picks trees of the forest, which then keep their splits. By default new trees are grown.
    combiner : name, spec, instance or None, default "auto"
        "auto" distils where the type allows. "distil" refits the leaves and keeps the splits, and
        None leaves the trees as they are.
    scoring : name of a scikit-learn scorer, or a scorer, default "auto"
        "auto" is accuracy, or R² in regression. If a class is rare, it is also balanced accuracy
        and that class's average precision, and each must be within `max_loss`.
    sample_weight : array, optional
        The weights of the rows of X, as the model was fitted with them.
    sample_weight_val : array, optional
        The weights of the rows of `X_val`.
    random_state : int or generator, optional
        Fixes the result.
    n_jobs : int, optional
        The number of threads. The result does not depend on it.

    Returns
    -------
    estimator
        A forest of the kinds above comes back as its own type, in a copy of its pipeline, unless
        `link=True`. Any other model becomes an `EnsembleClassifier` or `EnsembleRegressor`.

    Examples
    --------
    >>> import silvics
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> forest = RandomForestClassifier(30, random_state=0).fit(X, y)
    >>> len(silvics.shrink(forest, X, y, keep=3, random_state=0).estimators_)
    3
    """
    if sample_weight_val is not None:
        X_val, y_val, sample_weight_val = _rows_that_count(X_val, y_val, sample_weight_val)
    has_budget = max_nodes is not None or max_bytes is not None
    _check_size(keep, max_loss, has_budget)
    plan = plan_for(forest, X, X_val, has_budget, link, selector, combiner)
    model = plan.model
    budget = Budget(model, max_nodes, max_bytes, plan.may_add_trees)
    is_free = has_budget and plan.may_add_trees and isinstance(keep, int) and keep > 0
    sizes = (
        [keep] if is_free else sizes_for(DEFAULT_SHARE if keep is None else keep, len(model.pool))
    )
    needs = {"max_loss": max_loss is not None, f"{keep=}": is_search(keep)}
    needs["A dynamic combiner"] = is_dynamic(plan.combiner)
    _require_validation([what for what, needed in needs.items() if needed], X_val, y_val)

    table = encode_table(plan.rows, model.schema, model.classes, y, sample_weight)
    if plan.regrows and plan.wrapper is not None and learns_from_y(plan.wrapper):
        table = attrs.evolve(table, y=None)  # new trees would learn how y has leaked into X
    table = _as_float32(table) if plan.sees_float32 else table
    judge = evidence = Evidence(model.pool, table, draw_seed(random_state), n_jobs)
    if X_val is not None:
        judge = evidence.on(
            encode_table(plan.rows_val, model.schema, model.classes, y_val, sample_weight_val)
        )
    chooser = Chooser(evidence, judge, plan.selector, plan.combiner)
    if has_budget:
        return plan.result(most_within(chooser, budget, None if keep is None else sizes[0]))
    if max_loss is None and not is_search(keep):
        return plan.result(next(chooser.selections(sizes)))
    if reads_rows(scoring):
        scores = [score_on_rows(scoring, X_val, y_val, plan.result)]
    else:
        scores = protective_scores(judge.table) if scoring == "auto" else [make_score(scoring)]
    change = worst_change(scores, model, model.predict_proba(plan.rows_val, n_jobs), judge.table)
    if max_loss is None:
        return plan.result(chooser.best(sizes, change)[0])
    return plan.result(fewest_within(chooser, change, max_loss, model))


def _rows_that_count(X: Any, y: Any, weights: Any) -> list[Any]:
    """The validation rows less those that weigh 0, so that they match the table made of them."""
    _require_validation(["sample_weight_val"], X, y)
    weights = as_weights(weights, len(y), "sample_weight_val")
    return [_safe_indexing(each, np.flatnonzero(weights)) for each in indexable(X, y, weights)]


def _check_size(keep: Any, max_loss: float | None, has_budget: bool) -> None:
    if max_loss is not None and (keep is not None or not 0 <= max_loss < np.inf):
        raise ValueError(f"Give either keep or a max_loss of 0 or more, not {keep=}, {max_loss=}")
    if has_budget and (max_loss is not None or is_search(keep)):
        given = f"{keep=}" if max_loss is None else f"{max_loss=}"
        raise ValueError(f"Give either {given} or a budget of max_nodes or max_bytes, not both")


def _as_float32(table: Table) -> Table:
    """The rows as scikit-learn's trees see them, so that each is counted where it will end."""
    with np.errstate(over="ignore"):
        return attrs.evolve(table, matrix=table.matrix.astype(np.float32, copy=False))


def _require_validation(needed_by: list[str], X_val: Any, y_val: Any) -> None:
    check_both_or_neither(X_val, y_val)
    if needed_by and X_val is None:
        raise ValueError(
            f"{needed_by[0]} has to estimate accuracy, and on the rows that a forest was fitted on "
            "it is nearly perfect. Pass X_val and y_val: rows that the forest has not seen"
        )
