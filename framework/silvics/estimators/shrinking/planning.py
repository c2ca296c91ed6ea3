"""Decide from a model's kind what it is taught from, by which methods, and what comes back."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import NotFittedError

from silvics.arrays import Ints
from silvics.ensemble.evidence import Evidence
from silvics.ensemble.model import Model
from silvics.ensemble.selection import Selection
from silvics.ensemble.stages import is_dynamic
from silvics.estimators.base import Estimator
from silvics.estimators.ensemble import EnsembleBase, EnsembleEstimator
from silvics.estimators.fitted import dynamic_combiner_of, last_step, model_of
from silvics.estimators.shrinking.cutting import cannot_hold, cut, in_place_of_last, new_ensemble
from silvics.estimators.shrinking.teachers import (
    as_one_member,
    has_plain_trees,
    is_tabular,
    model_of_any,
    warn_of_constraints,
)
from silvics.estimators.tree import TreeEstimator
from silvics.formats.sklearn_cutting import check_can_be_cut, may_be_refitted, may_be_regrown
from silvics.formats.sklearn_import import TREES
from silvics.protocols import AnySelector, Combiner
from silvics.registry import check_task, defaults, resolve, with_options


class Plan(NamedTuple):
    """How one model is to be shrunk."""

    model: Model
    rows: Any  #: X, as `model` takes it
    rows_val: Any
    wrapper: Any  #: the pipeline or the like, whose last step the result replaces; or None
    own: Any  #: the forest, if the result is to be a copy of it; None for a new ensemble
    selector: AnySelector
    combiner: Combiner | None
    regrows: bool
    may_add_trees: bool  #: whether the result may have more trees than the model has members
    sees_float32: bool  #: as scikit-learn's trees do

    def result(self, selection: Selection) -> Any:
        if self.own is None:
            small = new_ensemble(self.model, selection)
        else:
            small = cut(self.own, self.model, selection, self.combiner)
        return in_place_of_last(self.wrapper, small)


def plan_for(
    forest: Any,
    X: Any,
    X_val: Any,
    has_budget: bool,
    link: bool | None,
    selector: Any,
    combiner: Any,
) -> Plan:
    """The plan for `shrink`'s arguments."""
    is_automatic = selector is None and isinstance(combiner, str) and combiner == "auto"
    if link not in (None, True, False) or (link and not is_automatic):
        raise ValueError("link is True, False or None, and True takes no selector or combiner")
    wrapper, (own, rows, rows_val) = forest, last_step(forest, X, X_val)
    model = _model_of_forest(own, has_budget, is_cut=not link)
    sees_float32 = model is not None and not isinstance(own, Estimator)
    if model is None:
        if is_tabular(X, forest):  # the trees then stand for the whole pipeline
            wrapper, own, rows, rows_val = None, forest, X, X_val
        model = model_of_any(own, rows)
    elif model.dynamic is not None and has_budget and (link or not has_plain_trees(model)):
        model = as_one_member(model)
    is_asked_only = has_budget and not model.pool.all_trees
    if link and not (has_budget or model.pool.all_trees):
        raise ValueError("link=True needs a budget, since this model's members are not trees")
    if link is None:
        holds_link = is_asked_only or (_holds_link(own) and model.dynamic is None)
        link = is_automatic and holds_link and (has_budget or model.pool.link is not None)
    if is_asked_only or (link and not _holds_link(own)):
        warn_of_constraints(own)
        own = None
    regrows = is_automatic and (own is None or _may_regrow(own, model, link))
    if regrows:
        combiner = with_options(
            "combiner", defaults.SHRINK_COMBINER, {"link": True} if link else {}
        )
    else:
        combiner = _combiner_for(own, model, combiner)
    if selector is None:
        # Trees under a link stand for nothing by themselves, and new ones need none to start from.
        is_moot = is_asked_only or model.pool.link is not None or (link and has_budget)
        selector = first_members if is_moot else defaults.SELECTOR
    if selector is not first_members:
        check_task("selector", selector := resolve("selector", selector), model.is_regression)
    if combiner is not None:
        check_task("combiner", combiner, model.is_regression)
    may_add_trees = link or is_asked_only
    return Plan(
        model,
        rows,
        rows_val,
        wrapper,
        own,
        selector,
        combiner,
        regrows,
        may_add_trees,
        sees_float32,
    )


def first_members(evidence: Evidence, size: int) -> Ints:
    return np.arange(size)


def _model_of_forest(estimator: Any, has_budget: bool, is_cut: bool) -> Model | None:
    """None for any other model, which can be shrunk only to a budget."""
    try:
        if isinstance(estimator, (TreeEstimator, *TREES)):
            raise TypeError("shrink takes a forest; a single tree is made smaller by its `pruning`")
        model = model_of(estimator)
        if is_cut and not isinstance(estimator, Estimator):
            check_can_be_cut(estimator)
    except NotFittedError:
        raise
    except (TypeError, ValueError) as reason:
        if has_budget:
            return None
        way_out = "With a budget, max_nodes or max_bytes, shrink takes any fitted model"
        raise type(reason)(f"{reason}. {way_out}") from None
    return model


def _holds_link(forest: Any) -> bool:
    """The forests with scikit-learn's parameters are no such ensembles, and hold only a mean."""
    return isinstance(forest, EnsembleEstimator) and _may_refit(forest)


def _may_refit(forest: Any) -> bool:
    return may_be_refitted(forest._template() if isinstance(forest, EnsembleBase) else forest)


def _may_regrow(forest: Any, model: Model, link: bool) -> bool:
    keeps_promises = _may_refit(forest) and may_be_regrown(forest)
    return keeps_promises and model.pool.all_trees and (link or model.dynamic is None)


def _combiner_for(forest: Any, model: Model, given: Any) -> Combiner | None:
    if given in (None, "auto") and (dynamic := dynamic_combiner_of(forest)) is not None:
        return dynamic
    if given == "auto":
        is_mean_of_trees = model.pool.all_trees and model.pool.link is None
        given = defaults.LEAF_COMBINER if is_mean_of_trees and _may_refit(forest) else None
    combiner = None if given is None else resolve("combiner", given)
    if is_dynamic(combiner) and forest is not None and not isinstance(forest, EnsembleBase):
        raise cannot_hold(forest, combiner, "its rule looks at each query row")
    return combiner
