"""`to_sklearn`: a plain scikit-learn tree or forest in place of a Silvics one."""

import copy
from typing import Any

import numpy as np

from silvics.ensemble.model import Model
from silvics.estimators.base import Estimator
from silvics.estimators.ensemble import EnsembleEstimator
from silvics.estimators.fitted import last_step, model_of
from silvics.estimators.random_forest import TREE_LIMITS, RandomForest
from silvics.estimators.shrinking.cutting import in_place_of_last
from silvics.formats.sklearn_export import new_estimator
from silvics.formats.sklearn_splits import numeric_trees
from silvics.registry import defaults, describe
from silvics.render.outline import spreads


def to_sklearn(model: Any) -> Any:
    """A fitted scikit-learn `DecisionTree…` or `RandomForest…` that predicts what the model does.

    It has the same nodes, with their true sizes and impurities, and needs no Silvics. A Pipeline
    comes back with its last step converted. A model that scikit-learn cannot hold is a ValueError
    that says why.
    """
    (estimator,) = last_step(model)
    fitted = model_of(estimator)
    if not isinstance(estimator, Estimator):
        return in_place_of_last(model, copy.deepcopy(estimator))
    fitted.require("scikit-learn's forest")
    try:
        _check_vote(fitted)
        trees = numeric_trees(fitted)
    except ValueError as reason:
        name = type(estimator).__name__
        raise ValueError(f"scikit-learn's trees cannot hold this {name}: {reason}") from None
    is_forest = isinstance(estimator, EnsembleEstimator)
    return in_place_of_last(model, new_estimator(fitted, trees, is_forest, _parameters(estimator)))


def _check_vote(model: Model) -> None:
    if model.dynamic is not None:
        name = describe("combiner", model.dynamic.combiner)
        raise ValueError(f"its combiner {name!r} looks at each row anew. Fit it with a fixed vote")
    if np.ptp(model.pool.weights) > 0:
        raise ValueError("it weighs its trees unequally. Fit it with a combiner that does not")
    if any(map(spreads, model.trees)):
        raise ValueError(
            'it spreads a missing value over all branches. Fit it with missing="branch"'
        )


def _parameters(estimator: Estimator) -> dict[str, Any]:
    """Those that scikit-learn has too, and that are known to be true of the trees."""
    if isinstance(estimator, EnsembleEstimator) and not isinstance(estimator, RandomForest):
        return {"n_jobs": estimator.n_jobs}
    given = estimator.get_params(deep=False)
    names = (
        *TREE_LIMITS,
        "bootstrap",
        "max_samples",
        "ccp_alpha",
        "min_impurity_decrease",
        "n_jobs",
    )
    parameters = {name: given[name] for name in names if name in given}
    if isinstance(given["criterion"], str) and given["criterion"] in defaults.SKLEARN_ENTROPY:
        parameters["criterion"] = given["criterion"]
    return parameters
