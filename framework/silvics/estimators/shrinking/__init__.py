"""`shrink`: a fitted forest in, a smaller one of the same type out."""

from typing import Any

import attrs
import numpy as np
from sklearn.utils import _safe_indexing, indexable

from silvics.data.encoding import encode_table
from silvics.data.labels import as_weights
from silvics.data.table import Table
from silvics.ensemble.evidence import Evidence
from silvics.ensemble.selection import Chooser, Selection, is_search, sizes_for
from silvics.ensemble.stages import is_dynamic
from silvics.estimators.base import check_both_or_neither, draw_seed
from silvics.estimators.ensemble import EnsembleEstimator
from silvics.estimators.fitted import dynamic_combiner_of, last_step, learns_from_y, model_of
from silvics.estimators.scoring import make_score, protective_scores, reads_rows, score_on_rows
from silvics.estimators.shrinking.cutting import cannot_hold, cut, in_place_of_last
from silvics.estimators.shrinking.sizes import Budget, fewest_within, most_within, worst_change
from silvics.estimators.tree import TreeEstimator
from silvics.formats.sklearn_cutting import check_can_be_cut, may_be_refitted, may_be_regrown
from silvics.formats.sklearn_import import TREES
from silvics.protocols import AnySelector, BudgetCombiner, Combiner
from silvics.registry import check_task, defaults, resolve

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
    X_val: Any = None,
    y_val: Any = None,
    selector: Any = defaults.SELECTOR,
    combiner: Any = "auto",
    scoring: Any = "auto",
    sample_weight: Any = None,
    sample_weight_val: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Any:
    """A copy of a fitted forest with fewer trees, and of the same type. The original is untouched.

    Parameters
    ----------
    forest : a Silvics ensemble; scikit-learn's RandomForest, ExtraTrees or Bagging of trees, or its
        AdaBoostClassifier; or a Pipeline or fitted search that ends in one of these
        Of a search, the result is the winner.
    X, y, sample_weight
        Rows like those to be predicted; the training set will do. `y` may be left out, but it
        helps with a budget.
    keep : a count, a share, a range of either to search, or "auto"
        By default a tenth of the trees. A search needs `X_val` and `y_val`.
    max_loss : float
        In place of `keep`: the fewest trees whose score on `X_val` is within this of the forest's.
    max_nodes, max_bytes : int
        A budget of nodes in all, or of bytes for the tables of `to_c`. The number of trees is then
        chosen too, unless `keep` gives it.
    X_val, y_val, sample_weight_val
        Rows that the forest was not fitted on. They only judge; trees are chosen on X.
    selector, combiner : name, spec or instance
        The combiner "auto" distils where the type allows, and under the default selector also
        regrows the trees. "distil" keeps their splits, and None leaves them as they are.
    scoring : the name of a scikit-learn scorer, or a scorer
        "auto" is accuracy, or R² in regression. If a class is rare, it is also balanced accuracy
        and that class's average precision, and each must be within `max_loss`.
    """
    if sample_weight_val is not None:
        X_val, y_val, sample_weight_val = _rows_that_count(X_val, y_val, sample_weight_val)
    inner, rows, validation_rows = last_step(forest, X, X_val)
    if isinstance(inner, (TreeEstimator, *TREES)):
        raise TypeError("shrink takes a forest; a single tree is made smaller by its `pruning`")
    model, is_ours = model_of(inner), isinstance(inner, EnsembleEstimator)
    if not is_ours:
        check_can_be_cut(inner)
    has_budget = max_nodes is not None or max_bytes is not None
    _check_size(keep, max_loss, has_budget)
    budget = Budget(model, max_nodes, max_bytes)
    sizes = sizes_for(DEFAULT_SHARE if keep is None else keep, len(model.trees))
    selector = resolve("selector", selector)
    combiner = _combiner_for(inner, combiner, selector)
    check_task("selector", selector, model.is_regression)
    if combiner is not None:
        check_task("combiner", combiner, model.is_regression)
    needs = {"max_loss": max_loss is not None, f"{keep=}": is_search(keep)}
    needs["A dynamic combiner"] = is_dynamic(combiner)
    _require_validation([what for what, needed in needs.items() if needed], X_val, y_val)

    def estimator_of(selection: Selection) -> Any:
        return in_place_of_last(forest, cut(inner, model, selection, combiner))

    table = encode_table(rows, model.schema, model.classes, y, sample_weight)
    if has_budget and isinstance(combiner, BudgetCombiner) and _leaks(forest, selector):
        table = attrs.evolve(table, y=None)
    seed = draw_seed(random_state)
    judge = evidence = Evidence(model.pool, table if is_ours else _as_float32(table), seed, n_jobs)
    if X_val is not None:
        judge = evidence.on(
            encode_table(validation_rows, model.schema, model.classes, y_val, sample_weight_val)
        )
    chooser = Chooser(evidence, judge, selector, combiner)
    if has_budget:
        return estimator_of(most_within(chooser, budget, None if keep is None else sizes[0]))
    if max_loss is None and not is_search(keep):
        return estimator_of(next(chooser.selections(sizes)))
    if reads_rows(scoring):
        scores = [score_on_rows(scoring, X_val, y_val, estimator_of)]
    else:
        scores = protective_scores(judge.table) if scoring == "auto" else [make_score(scoring)]
    change = worst_change(scores, model, model.predict_proba(validation_rows, n_jobs), judge.table)
    if max_loss is None:
        return estimator_of(chooser.best(sizes, change)[0])
    return estimator_of(fewest_within(chooser, change, max_loss, model))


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


def _leaks(forest: Any, selector: AnySelector) -> bool:
    """Whether X may have been encoded by the very labels that new trees would be fitted to."""
    return learns_from_y(forest) and selector == resolve("selector", defaults.SELECTOR)


def _as_float32(table: Table) -> Table:
    """The rows as scikit-learn's trees see them, so that each is counted where it will end."""
    with np.errstate(over="ignore"):
        return attrs.evolve(table, matrix=table.matrix.astype(np.float32, copy=False))


def _combiner_for(forest: Any, given: Any, selector: AnySelector) -> Combiner | None:
    if given in (None, "auto") and (own := dynamic_combiner_of(forest)) is not None:
        return own
    if given == "auto" and not may_be_refitted(forest):
        given = None
    elif given == "auto":  # whoever names another selector wants the very trees that it picks
        regrows = selector == resolve("selector", defaults.SELECTOR) and may_be_regrown(forest)
        given = defaults.SHRINK_COMBINER if regrows else defaults.LEAF_COMBINER
    combiner = None if given is None else resolve("combiner", given)
    if is_dynamic(combiner) and not isinstance(forest, EnsembleEstimator):
        raise cannot_hold(forest, combiner, "its rule looks at each query row")
    return combiner


def _require_validation(needed_by: list[str], X_val: Any, y_val: Any) -> None:
    check_both_or_neither(X_val, y_val)
    if needed_by and X_val is None:
        raise ValueError(
            f"{needed_by[0]} has to estimate accuracy, and on the rows that a forest was fitted on "
            "it is nearly perfect. Pass X_val and y_val: rows that the forest has not seen"
        )
