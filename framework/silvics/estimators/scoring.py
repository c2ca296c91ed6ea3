"""Score a selection of trees on the validation rows, by any of scikit-learn's scorers."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import average_precision_score, check_scoring

from silvics.arrays import Array, Floats
from silvics.data.predictions import Predictions
from silvics.data.table import Table
from silvics.ensemble.selection import Score, Selection
from silvics.estimators.replay import SklearnScorer, replay, weight_arguments
from silvics.registry import signature_of

#: A class is rare if it has less than this part of an even share of the rows.
_RARE = 0.4


class _Known(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier whose probabilities for some rows are known already."""

    def __init__(self, rows: Any, proba: Floats, classes: Array, others: Any) -> None:
        self.rows, self.proba, self.classes, self.others = rows, proba, classes, others

    @property
    def classes_(self) -> Array:
        return self.classes

    def predict_proba(self, X: Any) -> Floats:
        return self.proba if X is self.rows else self.others.predict_proba(X)

    def predict(self, X: Any) -> Array:
        labels: Array = self.classes[self.predict_proba(X).argmax(axis=1)]
        return labels


def _accuracy(_: Selection, proba: Floats, table: Table) -> float:
    return float(np.average(proba.argmax(axis=1) == table.y, weights=table.weights))


def reads_rows(scoring: Any) -> bool:
    """Whether it is the user's own function `(estimator, X, y)`, which may do anything."""
    return callable(scoring) and not isinstance(scoring, SklearnScorer)


def make_score(scoring: Any) -> Score:
    """For a scorer's name, such as "balanced_accuracy", or the result of `make_scorer`."""
    if scoring == "accuracy":
        return _accuracy
    if not (isinstance(scoring, str) or callable(scoring)):
        raise ValueError(f"scoring must be the name of a scorer, or a scorer, not {scoring!r}")
    scorer = check_scoring(scoring=scoring)

    def score(_: Selection, proba: Floats, table: Table) -> float:
        if table.is_regression:
            known = Predictions(table.target, proba[:, 0], table.weights, table.classes)
        else:
            known = Predictions(
                table.y, proba.argmax(axis=1), table.weights, table.classes, 1, proba
            )
        return _checked(replay(scorer, known), scoring)

    return score


def score_on_rows(scoring: Any, X: Any, y: Any, estimator_of: Callable[[Selection], Any]) -> Score:
    """For a function of the user's. X and y are the validation rows, as they were given."""
    scorer = check_scoring(scoring=scoring)
    takes_weights = any(
        each.name == "sample_weight" or each.kind is each.VAR_KEYWORD
        for each in signature_of(scorer).parameters.values()
    )

    def score(selection: Selection, proba: Floats, table: Table) -> float:
        estimator = estimator_of(selection)
        if selection.dynamic is not None:  # it remembers these rows; `proba` does not
            estimator = _Known(X, proba, table.classes, estimator)
        weights = weight_arguments(table.weights) if takes_weights else {}
        return _checked(scorer(estimator, X, y, **weights), scoring)

    return score


def _checked(value: Any, scoring: Any) -> float:
    if math.isnan(value):
        raise ValueError(f"scoring={scoring!r} is NaN on these rows; do they lack a class?")
    return float(value)


def protective_scores(table: Table) -> list[Score]:
    """Accuracy; and if a class is rare, what accuracy would hardly miss if it were lost."""
    if table.is_regression:
        return [make_score("r2")]
    totals = np.bincount(table.y, table.weights, table.n_classes)
    present = totals > 0
    rare = np.flatnonzero(present & (totals < _RARE * totals[present].mean()))

    def balanced_accuracy(_: Selection, proba: Floats, table: Table) -> float:
        weights = table.weights / totals[table.y]
        return float(np.average(proba.argmax(axis=1) == table.y, weights=weights))

    def average_precision(_: Selection, proba: Floats, table: Table) -> float:
        each = [
            average_precision_score(table.y == at, proba[:, at], sample_weight=table.weights)
            for at in rare
        ]
        return float(np.average(each, weights=totals[rare]))

    return [_accuracy, balanced_accuracy, average_precision] if len(rare) else [_accuracy]
