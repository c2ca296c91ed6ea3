"""Score probabilities that are already known, by any of scikit-learn's scorers."""

import math
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer

from silvics.arrays import Array, Floats
from silvics.data.table import Table
from silvics.ensemble.selection import Score


class _Known(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier whose input is its probabilities."""

    classes_: Array

    def predict_proba(self, proba: Floats) -> Floats:
        return proba

    def predict(self, proba: Floats) -> Array:
        labels: Array = self.classes_[proba.argmax(axis=1)]
        return labels


def _accuracy(proba: Floats, table: Table) -> float:
    return float(np.average(proba.argmax(axis=1) == table.y, weights=table.weights))


def make_score(scoring: Any) -> Score:
    """`scoring` is a scorer's name, such as "balanced_accuracy", or the result of `make_scorer`."""
    if scoring == "accuracy":
        return _accuracy
    scorer = get_scorer(scoring)
    if scorer is None:
        raise ValueError("scoring must be the name of a scorer, or a scorer, not None")

    def score(proba: Floats, table: Table) -> float:
        known = _Known()
        known.classes_ = table.classes
        weights = {} if (table.weights == 1).all() else {"sample_weight": table.weights}
        value = float(scorer(known, proba, table.classes[table.y], **weights))
        if math.isnan(value):
            raise ValueError(f"scoring={scoring!r} is NaN on these rows; do they lack a class?")
        return value

    return score
