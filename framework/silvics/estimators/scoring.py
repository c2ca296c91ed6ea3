"""Score a selection of trees on the validation rows, by any of scikit-learn's scorers."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, average_precision_score, check_scoring, r2_score

from silvics.arrays import Array, Floats
from silvics.data.predictions import Predictions
from silvics.data.table import Table
from silvics.ensemble.evidence import Evidence
from silvics.ensemble.selection import Score, Selection
from silvics.estimators.replay import SklearnScorer, replay, weight_arguments
from silvics.registry import signature_of

#: A class is rare if it has less than this part of an even share of the rows.
_RARE = 0.4


class _Known:
    """A fitted estimator that answers for some rows with outputs that are known already."""

    def __init__(self, estimator: Any, rows: Any, outputs: Floats, classes: Array) -> None:
        self._estimator, self._rows = estimator, rows
        self._outputs, self._classes = outputs, classes

    def __getattr__(self, name: str) -> Any:
        if name == "_estimator":  # in a copy that is being made
            raise AttributeError(name)
        return getattr(self._estimator, name)

    def predict_proba(self, X: Any) -> Any:
        return self._outputs if X is self._rows else self._estimator.predict_proba(X)

    def predict(self, X: Any) -> Any:
        if X is not self._rows:
            return self._estimator.predict(X)
        outputs = self._outputs
        return self._classes[outputs.argmax(axis=1)] if len(self._classes) else outputs[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        metric = accuracy_score if len(self._classes) else r2_score
        return metric(y, self.predict(X), sample_weight=sample_weight)


def _accuracy(_: Selection, proba: Floats, table: Table) -> float:
    return float(np.average(proba.argmax(axis=1) == table.y, weights=table.weights))


def accuracy_on(evidence: Evidence) -> Score:
    """Accuracy with the rows weighted as the evidence has them, and so by their classes too."""
    return lambda kept, proba, table: _accuracy(kept, proba, table.with_weights(evidence.weights))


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
        if selection.dynamic is not None or not selection.pool.all_trees:
            # The model may have been fitted to these rows, and `proba` is out of sample.
            estimator = _Known(estimator, X, proba, table.classes)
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
