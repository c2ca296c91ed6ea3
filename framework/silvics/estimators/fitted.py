"""Get the model out of any fitted forest: ours or scikit-learn's, frozen or ending a pipeline."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from silvics.ensemble.model import Model
from silvics.estimators.base import Estimator
from silvics.formats.sklearn_import import FORESTS, TREES, import_forest, import_tree, not_fitted
from silvics.protocols import DynamicCombiner


def is_fitted_search(estimator: Any) -> bool:
    """Whether it is a `GridSearchCV` or the like, and has a winner."""
    state = getattr(estimator, "__dict__", {})
    if "cv_results_" in state and "best_estimator_" not in state:
        raise ValueError(f"This {type(estimator).__name__} kept no winner; fit it with refit=True")
    return "best_estimator_" in state


def thawed(estimator: Any) -> Any:
    """What a frozen estimator holds, or the winner of a search."""
    if is_fitted_search(estimator):
        return thawed(estimator.best_estimator_)
    return thawed(estimator.estimator) if isinstance(estimator, FrozenEstimator) else estimator


def learns_from_y(estimator: Any) -> bool:
    """Whether it is a pipeline in which a step, such as a `TargetEncoder`, transforms by y."""
    estimator = thawed(estimator)
    steps = estimator.get_params().values() if isinstance(estimator, Pipeline) else ()
    return any(
        isinstance(step, BaseEstimator)
        and hasattr(step, "transform")
        and get_tags(step).target_tags.required
        for step in steps
    )


def is_unfitted_forest(estimator: Any) -> bool:
    """Whether this is one of scikit-learn's forests, and yet to be grown."""
    is_theirs = isinstance(estimator, FORESTS) and not isinstance(estimator, Estimator)
    return is_theirs and not hasattr(estimator, "estimators_")


def model_of(estimator: Any) -> Model:
    """The model of a fitted Silvics estimator, or of a scikit-learn forest or tree."""
    estimator = thawed(estimator)
    if isinstance(estimator, TREES):
        return import_tree(estimator)
    if not isinstance(estimator, Estimator):
        return import_forest(estimator)
    if not hasattr(estimator, "model_"):
        raise not_fitted(estimator)
    if hasattr(estimator, "_refuse_export"):  # it predicts something else than its model does
        estimator._refuse_export()
    return estimator.model_


def dynamic_combiner_of(estimator: Any) -> DynamicCombiner | None:
    """The combiner of a fitted ensemble whose rule is dynamic, which a new fit has to run again."""
    model = getattr(thawed(estimator), "model_", None)
    if isinstance(model, Model) and model.dynamic is not None:
        return model.dynamic.combiner
    return None


def parameters_of(estimator: Any) -> dict[str, Any]:
    """Those of its parts too."""
    estimator = thawed(estimator)
    return estimator.get_params() if hasattr(estimator, "get_params") else {}


def constraints_of(estimator: Any) -> list[str]:
    """The names of the parameters that make the estimator, or a part of it, monotonic."""
    given, names = parameters_of(estimator), ("monotonic_cst", "monotone_constraints")
    return [name for name in given if name.endswith(names) and np.any(given[name])]


def class_weight_of(forest: Any) -> Any:
    """The `class_weight` of a forest or of its trees, if it has one."""
    given = parameters_of(forest)
    weight = given.get("class_weight", given.get("tree__class_weight"))
    return "balanced" if weight == "balanced_subsample" else weight


def last_step(estimator: Any, *inputs: Any) -> tuple[Any, ...]:
    """The estimator that ends a pipeline, and each input as the steps before it leave it."""
    estimator = thawed(estimator)
    if not isinstance(estimator, Pipeline):
        return estimator, *inputs
    for _, step in estimator.steps[:-1]:
        # A resampling step has no transform, and acts only in fitting.
        if hasattr(step, "transform"):
            inputs = tuple(None if X is None else step.transform(X) for X in inputs)
    return last_step(estimator.steps[-1][1], *inputs)
