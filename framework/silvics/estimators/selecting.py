"""`select`: choose and weigh the members of some evidence, without an estimator."""

from typing import Any

import numpy as np

from silvics.arrays import Floats
from silvics.ensemble.evidence import Evidence
from silvics.ensemble.selection import Chooser, Keep, check_keep
from silvics.ensemble.stages import is_dynamic
from silvics.estimators.scoring import make_score
from silvics.registry import check_task, declared, defaults, describe, resolve


def select(
    evidence: Evidence,
    selector: Any = None,
    keep: Keep = "auto",
    combiner: Any = None,
    *,
    scoring: Any = None,
) -> Floats:
    """Choose members, and weigh them.

    Parameters
    ----------
    evidence : Evidence
        From `Evidence.of_predictions` or `silvics.evidence`, on rows that the members did not see.
    selector : name, spec, instance or function, optional
        None keeps every member, unless `keep` is given, which then uses `greedy`.
    keep : a count, a share, a range of either to search, or "auto"
        "auto" searches 10% to 60% of the members in steps of 5%.
    combiner : name, spec or instance, optional
        Gives the kept members their weights. None leaves them the weights of their pool.
    scoring : name of a scikit-learn scorer, or a scorer, optional
        What a search for `keep` maximises: by default accuracy, or R² in regression.

    Returns
    -------
    array `[member]`
        Each member's weight, which is 0 if it is dropped. Without a link they add up to 1.

    Examples
    --------
    >>> import silvics
    >>> predictions = [[1.0, 2.0, 3.0], [0.0, 0.0, 9.0], [1.2, 2.2, 2.8]]
    >>> evidence = silvics.Evidence.of_predictions(predictions, [1.1, 2.1, 2.9])
    >>> silvics.select(evidence, "greedy", keep=2)
    array([0.5, 0. , 0.5])
    """
    if not isinstance(evidence, Evidence):
        raise TypeError(
            f"select takes an Evidence, not a {type(evidence).__name__}; make one with "
            "silvics.Evidence.of_predictions(predictions, y) or silvics.evidence(forest, X, y)"
        )
    check_keep(keep)
    regression = evidence.table.is_regression
    if selector is None and keep != "auto":
        selector = defaults.SELECTOR_BY_LABELS
    selector = None if selector is None else resolve("selector", selector)
    combiner = None if combiner is None else resolve("combiner", combiner)
    for kind, component in (("selector", selector), ("combiner", combiner)):
        if component is not None:
            check_task(kind, component, regression)
    if is_dynamic(combiner):
        raise ValueError(
            f"The combiner {describe('combiner', combiner)!r} weighs the members anew for each "
            "row, so they have no fixed weights. Give it to an EnsembleClassifier"
        )
    score = make_score(scoring or ("r2" if regression else "accuracy"))
    selection, _ = Chooser(evidence, evidence, selector, combiner).choose(keep, score)
    pool, weights = selection.pool, np.zeros(len(evidence.whole))
    if declared(combiner, "needs_trees") and not set(pool.trees) <= set(evidence.trees):
        raise ValueError(
            f"The combiner {describe('combiner', combiner)!r} changes the trees, which weights "
            "cannot express. Give it to an ensemble, or to silvics.shrink"
        )
    weights[selection.kept] = pool.weights if pool.link else pool.weights / pool.weights.sum()
    return weights[evidence.positions]
