"""Put a selection of trees into a copy of the estimator that they came from."""

import copy
from typing import Any

import attrs
import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from silvics.ensemble.model import Model
from silvics.ensemble.selection import Selection
from silvics.estimators.ensemble import EnsembleBase, EnsembleClassifier, EnsembleRegressor
from silvics.estimators.fitted import is_fitted_search
from silvics.formats.sklearn_cutting import cut_forest
from silvics.protocols import Combiner
from silvics.registry import defaults, describe


def cut(forest: Any, model: Model, selection: Selection, combiner: Combiner | None) -> Any:
    """A forest of the same type, which shares nothing with this one."""
    if not isinstance(forest, EnsembleBase):
        try:
            return cut_forest(forest, model, selection)
        except ValueError as reason:
            raise cannot_hold(forest, combiner, reason) from None
    small = copy.copy(forest)
    small.selected_, small.keep_scores_ = forest.selected_[selection.kept], {}
    if hasattr(getattr(small, "pool", None), "fit"):  # or it would carry the whole fitted forest
        small.pool = defaults.POOL
    return copy.deepcopy(
        small._adopt(attrs.evolve(model, pool=selection.pool, dynamic=selection.dynamic))
    )


def new_ensemble(model: Model, selection: Selection) -> EnsembleBase:
    """A Silvics ensemble, for trees that the teacher's own type cannot hold."""
    small = EnsembleRegressor() if model.is_regression else EnsembleClassifier()
    small.selected_, small.keep_scores_ = np.arange(len(selection.kept)), {}
    return small._adopt(attrs.evolve(model, pool=selection.pool, dynamic=selection.dynamic))


def cannot_hold(forest: Any, combiner: Combiner | None, reason: object) -> ValueError:
    return ValueError(
        f"A {type(forest).__name__} cannot hold the combiner {describe('combiner', combiner)!r}: "
        f"{reason}. Use combiner=None, link=True, or EnsembleClassifier(pool=forest, combiner=...)"
    )


def in_place_of_last(wrapper: Any, small: Any) -> Any:
    """A copy of the pipeline or frozen estimator that ends in `small`.

    A search gives way to its winner, since its scores would describe the whole forest.
    """
    if is_fitted_search(wrapper):
        return in_place_of_last(wrapper.best_estimator_, small)
    if isinstance(wrapper, FrozenEstimator):
        return FrozenEstimator(in_place_of_last(wrapper.estimator, small))
    if not isinstance(wrapper, Pipeline):
        return small
    *before, (name, last) = wrapper.steps
    pipeline = copy.copy(wrapper)
    pipeline.steps = [*copy.deepcopy(before), (name, in_place_of_last(last, small))]
    return pipeline
